//! Live lists of what Namespaces hold. The index has only some objects, so every type has to be listed. But
//! Namespaces that are deleted together share those lists, and most types take one short list for the whole cluster.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::Reading;
use super::contents::{admitted, of_type};
use super::shared_reads::{SharedReads, Subscription};
use crate::cluster::ReadError;
use crate::cluster::api::{Api, Catalog, Collection, Error, Page, view_of};
use crate::model::{ContentsOf, Object, Resource};

/// How many types one Namespace lists at once.
const CONCURRENT_TYPES: usize = 8;
/// How many lists run at once, for all Namespaces together.
const MAX_LISTS: usize = 32;
/// A call costs the API server about as much as this many objects. A type with more for each waiting Namespace is
/// listed in each of them by itself.
const OBJECTS_PER_CALL: usize = 20;
/// How long an aggregated API may take. After that it is skipped, so that a broken one blocks no delete.
const AGGREGATED_TIMEOUT: Duration = Duration::from_secs(1);

/// One type's objects in the Namespaces that were waiting, or `None` if each has to ask for its own.
type Shared = Option<Arc<HashMap<String, Vec<Arc<Object>>>>>;

pub struct NamespaceContents {
    api: Api,
    /// The Namespaces that are being listed, and the number of callers for each.
    waiting: Mutex<HashMap<String, usize>>,
    by_type: SharedReads<Resource, Shared>,
    /// The position of the type whose list began last. A new caller starts there and wraps around, so that it shares
    /// the lists of those ahead of it.
    cursor: AtomicUsize,
    lists: Semaphore,
}

/// Takes a Namespace out of `waiting`, cancelled or not.
struct Waiter<'a> {
    contents: &'a NamespaceContents,
    name: &'a str,
    since: Instant,
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.contents.waiting.lock().retain(|name, callers| {
            *callers -= usize::from(name == self.name);
            *callers > 0
        });
    }
}

impl NamespaceContents {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            waiting: Mutex::default(),
            by_type: SharedReads::default(),
            cursor: AtomicUsize::default(),
            lists: Semaphore::new(MAX_LISTS),
        }
    }

    pub async fn read(
        &self,
        name: &str,
        catalog: &Catalog,
        reading: Reading<'_>,
    ) -> Result<Vec<Arc<Object>>, ReadError> {
        *self.waiting.lock().entry(name.into()).or_default() += 1;
        let waiter = &Waiter { contents: self, name, since: Instant::now() };
        let discovered = catalog.discovered(Some(reading.asked)).await?;
        let reads_secrets = reading.policy.reads_secrets();
        let namespaced = discovered.types.0.iter().filter(|served| served.is_namespaced);
        let types = namespaced.map(|served| &served.resource).filter(|resource| {
            let key = resource.key("", "");
            !key.is_never_intercepted() && (reads_secrets || !key.is("", "Secret"))
        });
        // Subscribing to every type now keeps a shared list in memory until this caller has come to it.
        let mut subscriptions: Vec<_> =
            types.map(|resource| (resource, self.by_type.subscribe(resource))).enumerate().collect();
        let start = self.cursor.load(Ordering::Relaxed).min(subscriptions.len());
        subscriptions.rotate_left(start);
        let aggregated = &discovered.aggregated;
        let lists = subscriptions.into_iter().map(|(position, (resource, subscription))| async move {
            self.cursor.store(position, Ordering::Relaxed);
            let is_aggregated = aggregated.contains(&resource.group);
            match self.of_type(waiter, resource, &subscription, is_aggregated).await {
                Ok(objects) => Ok(objects),
                Err(Error::NotFound) => Ok(Vec::new()),
                Err(_) if is_aggregated => Ok(Vec::new()),
                // RBAC cannot grant every kind but Secrets, so without them only some kinds are granted.
                Err(Error::Forbidden) if !reads_secrets => Ok(Vec::new()),
                Err(cause) => Err(ReadError::ListInNamespace { plural: resource.plural.clone(), cause }),
            }
        });
        stream::iter(lists.collect::<Vec<_>>()).buffer_unordered(CONCURRENT_TYPES).try_concat().await
    }

    async fn of_type(
        &self,
        waiter: &Waiter<'_>,
        resource: &Resource,
        subscription: &Subscription<'_, Resource, Shared>,
        is_aggregated: bool,
    ) -> Result<Vec<Arc<Object>>, Error> {
        if let Some(shared) = subscription.read(waiter.since, self.for_all_waiting(resource, is_aggregated)).await {
            return Ok(shared.get(waiter.name).cloned().unwrap_or_default());
        }
        let of = ContentsOf::Namespace(waiter.name.into());
        self.in_turn(is_aggregated, of_type(&self.api, resource, waiter.name, &of)).await
    }

    async fn for_all_waiting(&self, resource: &Resource, is_aggregated: bool) -> Shared {
        let mut found: HashMap<_, _> = self.waiting.lock().keys().map(|name| (name.clone(), Vec::new())).collect();
        if found.len() < 2 {
            return None;
        }
        let everywhere = Collection::new(resource.clone(), "", view_of(resource));
        let limit = found.len() * OBJECTS_PER_CALL;
        let keep = |json: &str| {
            let is_held = |object: &Object| ContentsOf::Namespace(object.key.namespace().into()).admits(object);
            if let Some(object) = admitted(resource, is_held, json)
                && let Some(objects) = found.get_mut(object.key.namespace())
            {
                objects.push(object);
            }
        };
        let list = async { Page::consistent(&self.api, &everywhere, limit, "").await?.read(keep).await };
        let is_whole = match self.in_turn(is_aggregated, list).await {
            Ok(page) => page.r#continue.is_empty(),
            // An aggregated API that timed out counts as empty, or each Namespace would wait for it again.
            Err(Error::Unreachable(_)) => is_aggregated,
            Err(_) => false,
        };
        is_whole.then(|| Arc::new(found))
    }

    async fn in_turn<T>(&self, is_aggregated: bool, list: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let _permit = self.lists.acquire().await;
        if is_aggregated { timeout(AGGREGATED_TIMEOUT, list).await.map_err(|_| Error::silent())? } else { list.await }
    }
}
