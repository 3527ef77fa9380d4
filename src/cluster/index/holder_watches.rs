//! One watch for each kind of holder that the cluster serves. The table has hundreds of kinds, and one that is not installed
//! costs nothing: discovery says which to watch, and is asked again when a CRD of such a group changes.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::holders::Holder;
use super::{Health, Index, Watch};
use crate::cluster::api::{Api, Change, Collection, Error, PAGE, SILENCE, Start, View, served_types};
use crate::model::{Object, ObjectKey, Resource, RuleId};
use crate::policy::Policy;

/// Discovery names a type a moment after its CRD has changed, and a provider's CRDs come by the dozen.
const SETTLING: Duration = Duration::from_millis(500);
/// After a failure, and once more after a change, since discovery may have been behind even then.
const RETRY: Duration = Duration::from_secs(5);
/// For when gcguard may not watch CRDs.
const ASK_AGAIN: Duration = Duration::from_mins(5);
/// How many kinds a command lists at once.
const CALLS: usize = 8;

/// The kinds of holder that the cluster serves.
async fn installed(api: &Api, policy: &Policy) -> Result<Vec<Resource>, Error> {
    if policy.disables(RuleId::DataLoss) && !policy.undo.enabled {
        return Ok(Vec::new());
    }
    let served = timeout(SILENCE, served_types(api)).await.unwrap_or_else(|_| Err(Error::silent()))?;
    let resources = served.into_iter().map(|served| served.resource);
    Ok(resources.filter(|resource| policy.kinds().is_data_kind(&resource.key("", ""))).collect())
}

/// Lists each kind once, for a command. Where RBAC forbids that, the holders of `namespace` are listed. A kind that stays
/// unread is stale, so its holders are read live when a delete names them.
pub async fn list_once(api: &Api, index: &Arc<Index>, namespace: &str) {
    let policy = index.policy();
    let list = async |resource: Resource| {
        let watch = HolderWatch { api: api.clone(), index: index.clone(), policy: policy.clone(), resource };
        let outcome = watch.list("").await;
        if outcome == Err(Error::Forbidden) {
            let _ = watch.list(namespace).await;
        }
        index.set_holders_health(&watch.resource, if outcome.is_ok() { Health::Fresh } else { Health::Stale });
    };
    let lists: Vec<_> = installed(api, &policy).await.unwrap_or_default().into_iter().map(&list).collect();
    stream::iter(lists).buffer_unordered(CALLS).collect::<()>().await;
}

/// Starts and stops the watches as kinds come and go, and as the policy changes.
pub async fn follow(api: Api, index: Arc<Index>) -> Infallible {
    // The first list of CRDs announces each of them, and the first discovery covers all that.
    while index.health(Watch::Crds) == Health::Empty {
        sleep(SETTLING / 20).await;
    }
    index.data_kinds_changed().now_or_never();
    let mut watches = Watches { policy: index.policy(), api, index, running: HashMap::new() };
    let mut follows_a_change = false;
    loop {
        let outcome = watches.update().await;
        if let Err(error) = &outcome {
            tracing::warn!("cannot find out which kinds that hold data are installed: {}", error.in_detail());
        }
        watches.index.set_has_sought_holders();
        let pause = if outcome.is_err() || follows_a_change { RETRY } else { ASK_AGAIN };
        follows_a_change = timeout(pause, watches.index.data_kinds_changed()).await.is_ok();
        sleep(SETTLING).await;
    }
}

struct Watches {
    api: Api,
    index: Arc<Index>,
    /// The one under which the running watches were started.
    policy: Arc<Policy>,
    running: HashMap<Resource, JoinHandle<Infallible>>,
}

impl Watches {
    async fn update(&mut self) -> Result<(), Error> {
        let policy = self.index.policy();
        let resources = installed(&self.api, &policy).await?;
        // What is kept of a holder depends on the policy's rows.
        let has_same_rows = self.policy.has_rows_of(&policy);
        self.policy = policy;
        let outdated = self.running.extract_if(|resource, _| !has_same_rows || !resources.contains(resource));
        for (resource, task) in outdated.collect::<Vec<_>>() {
            task.abort();
            let _ = task.await;
            // A kind that is only served at another version keeps its holders until it has been listed again.
            if !resources.iter().any(|other| other.group == resource.group && other.kind == resource.kind) {
                self.index.retain_holders(&resource, &HashSet::new());
                self.index.set_holders_health(&resource, Health::Absent);
            }
        }
        for resource in resources {
            if !self.running.contains_key(&resource) {
                self.start(resource);
            }
        }
        Ok(())
    }

    fn start(&mut self, resource: Resource) {
        self.index.set_holders_health(&resource, Health::Empty);
        let watch = HolderWatch {
            api: self.api.clone(),
            index: self.index.clone(),
            policy: self.policy.clone(),
            resource: resource.clone(),
        };
        self.running.insert(resource, tokio::spawn(watch.follow()));
    }
}

struct HolderWatch {
    api: Api,
    index: Arc<Index>,
    policy: Arc<Policy>,
    resource: Resource,
}

impl HolderWatch {
    fn collection(&self, namespace: &str) -> Collection {
        let has_fields = !self.policy.kinds().fields_of_kind(&self.resource.group, &self.resource.kind).is_empty();
        Collection::new(self.resource.clone(), namespace, if has_fields { View::Whole } else { View::Metadata })
    }

    async fn list(&self, namespace: &str) -> Result<(), Error> {
        let put = |json: &str| {
            self.put(json);
        };
        self.api.list(&self.collection(namespace), PAGE, put).await.map(drop)
    }

    async fn follow(self) -> Infallible {
        let mut listed = HashSet::new();
        let each = |change: Change| {
            match change {
                Change::ListBegan => listed.clear(),
                Change::Listed(json) => listed.extend(self.put(json)),
                Change::ListEnded(resource) => {
                    self.index.retain_holders(resource, &std::mem::take(&mut listed));
                    self.index.set_holders_health(resource, Health::Fresh);
                }
                Change::Applied(json) => {
                    self.put(json);
                }
                Change::Deleted(json) => self.remove(json),
                Change::Expired => self.index.set_holders_health(&self.resource, Health::Stale),
                Change::Failed { error, is_repeat } => self.fail(error, is_repeat),
            }
            Continue(())
        };
        self.api.follow(&self.collection(""), Start::ListWithLongWatches, each).await
    }

    fn fail(&self, error: &Error, is_repeat: bool) {
        self.index.set_holders_health(&self.resource, Health::Stale);
        // A type that has gone is about to be dropped.
        if !is_repeat && *error != Error::NotFound {
            let Resource { plural, group, .. } = &self.resource;
            tracing::warn!("cannot follow {plural}.{group}, so what owns them may go unnoticed: {}", error.in_detail());
        }
    }

    fn parse(&self, json: &str) -> Option<Object> {
        Object::parse(&self.resource.group, &self.resource.kind, json).ok()
    }

    fn remove(&self, json: &str) {
        if let Some(object) = self.parse(json) {
            self.index.put_holder(&object.key, None);
        }
    }

    /// Returns the object's key, unless it cannot be parsed.
    fn put(&self, json: &str) -> Option<ObjectKey> {
        let kinds = self.policy.kinds();
        let object = kinds.with_fields(self.parse(json)?, json);
        self.index.put_holder(&object.key, Holder::of(&object, kinds));
        Some(object.key)
    }
}
