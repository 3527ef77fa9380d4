//! Fills the index and keeps it filled: one list-and-watch loop for each [`Watch`].

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::watch;
use tokio::time::timeout;

use super::ancestors::Ancestors;
use super::watch::Watch;
use super::{Health, Index, holder_watches};
use crate::cluster::api::{Api, Change, Collection, Error, PAGE, Page, SILENCE, Start, View, served_version};
use crate::formats::text::first_few;
use crate::model::{Object, ObjectKey, Resource, names};
use crate::policy::Policy;

/// Lists each chosen watch once, for a command that asks and ends. What RBAC forbids for the whole cluster is listed in `namespace`.
/// Gives a sentence for each cause by which a list is missing or partial.
pub async fn fill_once(
    api: &Api,
    index: &Arc<Index>,
    policy: &Policy,
    namespace: &str,
    is_chosen: fn(Watch) -> bool,
) -> Vec<String> {
    let fill = |watch: Watch| async move {
        let follower = Follower { api: api.clone(), index: index.clone(), watch };
        if !watch.is_enabled(policy) || !is_chosen(watch) {
            follower.clear();
            return None;
        }
        let Err(error) = follower.fill("").await else { return None };
        if error == Error::Forbidden {
            // The first error is the one to report, whether or not this list succeeds.
            let _ = follower.fill(namespace).await;
        }
        if watch.is_optional() { None } else { Some((error.in_detail(), follower.name())) }
    };
    index.set_policy(Arc::new(policy.clone()));
    let mut by_cause = BTreeMap::<String, Vec<String>>::new();
    for (cause, name) in join_all(Watch::all().map(fill)).await.into_iter().flatten() {
        by_cause.entry(cause).or_default().push(name);
    }
    holder_watches::list_once(api, index, namespace).await;
    // An ancestor that cannot be read now is read again for the verdict, which then reports the failure.
    let _ = Ancestors::new(api, index).read().await;
    by_cause.iter().map(|(cause, names)| format!("cannot list {}: {cause}", first_few(names, names.len()))).collect()
}

/// Starts the tasks that keep the index filled, and that start and stop as the policy switches tools on and off.
pub fn keep_filled(api: &Api, index: &Arc<Index>, policy: &watch::Receiver<Arc<Policy>>) {
    index.set_awaits_ancestors(true);
    tokio::spawn(Ancestors::new(api, index).follow());
    let shared = index.clone();
    let mut changes = policy.clone();
    shared.set_policy(changes.borrow_and_update().clone());
    tokio::spawn(async move {
        while changes.changed().await.is_ok() {
            shared.set_policy(changes.borrow_and_update().clone());
        }
    });
    tokio::spawn(holder_watches::follow(api.clone(), index.clone()));
    for watch in Watch::all() {
        let follower = Follower { api: api.clone(), index: index.clone(), watch };
        tokio::spawn(follower.follow_while_enabled(policy.clone()));
    }
}

struct Follower {
    api: Api,
    index: Arc<Index>,
    watch: Watch,
}

impl Follower {
    fn name(&self) -> String {
        match self.watch.built_in() {
            Ok(resource) => resource.plural,
            Err(kind) if kind.group.is_empty() => format!("{} of {}", kind.plural, kind.tool.id()),
            Err(kind) => format!("{}.{}", kind.plural, kind.group),
        }
    }

    fn clear(&self) {
        self.index.retain(self.watch, &HashSet::new());
        self.index.set_health(self.watch, Health::Absent);
    }

    /// Follows the watch while the policy enables it, and keeps it empty while the policy does not.
    async fn follow_while_enabled(self, mut policy: watch::Receiver<Arc<Policy>>) -> Infallible {
        loop {
            let is_enabled = self.watch.is_enabled(&policy.borrow());
            let switched = async {
                if policy.wait_for(|policy| self.watch.is_enabled(policy) != is_enabled).await.is_err() {
                    std::future::pending::<()>().await;
                }
            };
            if is_enabled {
                tokio::select! { _ = self.follow() => {}, () = switched => {} }
            } else {
                self.clear();
                switched.await;
                self.index.set_health(self.watch, Health::Stale);
            }
        }
    }

    async fn follow(&self) -> Infallible {
        let mut listed = HashSet::new();
        let mut has_failed = false;
        let locate = || async {
            let collection = self.locate().await?;
            if collection.is_none() {
                self.wait_for_crd().await?;
            }
            Ok(collection)
        };
        let each = |change: Change| {
            match change {
                Change::ListBegan => listed.clear(),
                Change::Listed(json) => listed.extend(self.put(json)),
                Change::ListEnded(resource) => {
                    self.finish_list(resource.clone(), &std::mem::take(&mut listed));
                    if std::mem::take(&mut has_failed) {
                        tracing::info!("the index of {} is fresh again", self.name());
                    }
                }
                Change::Applied(json) => {
                    self.put(json);
                }
                Change::Deleted(json) => self.remove(json),
                Change::Expired => self.index.set_health(self.watch, Health::Stale),
                Change::Failed { error, is_repeat } => {
                    has_failed = true;
                    self.fail(error, is_repeat);
                }
            }
            Continue(())
        };
        self.api.follow_located(locate, Start::List, each).await
    }

    fn fail(&self, error: &Error, is_repeat: bool) {
        // A tool that was absent stays so while the API server cannot be asked.
        if self.index.health(self.watch) != Health::Absent || *error == Error::Forbidden {
            self.index.set_health(self.watch, Health::Stale);
        }
        if !is_repeat {
            let name = self.name();
            let cause = error.in_detail();
            tracing::warn!("cannot follow {name}, so deletes that depend on them are read live: {cause}");
        }
    }

    /// Lists once. A list of one namespace only tells live reads where to look, and does not make the watch fresh.
    async fn fill(&self, namespace: &str) -> Result<(), Error> {
        let Some(collection) = self.locate().await? else { return Ok(()) };
        let collection = Collection { namespace: namespace.into(), ..collection };
        let mut listed = HashSet::new();
        self.api.list(&collection, PAGE, |json| listed.extend(self.put(json))).await?;
        if namespace.is_empty() {
            self.finish_list(collection.resource, &listed);
        }
        Ok(())
    }

    /// Removes what a complete list did not have, and marks the watch fresh.
    fn finish_list(&self, resource: Resource, listed: &HashSet<ObjectKey>) {
        self.index.retain(self.watch, listed);
        self.index.set_listed(self.watch, resource);
    }

    /// What to list. If its tool is not installed, the watch is cleared.
    async fn locate(&self) -> Result<Option<Collection>, Error> {
        let collection = match self.watch.built_in() {
            Ok(resource) if matches!(self.watch, Watch::Users(_)) => Some(Collection::new(resource, "", View::Whole)),
            Ok(resource) if matches!(self.watch, Watch::Protected(_)) => {
                Some(Collection::new(resource, "", View::Metadata).matching(&format!("{}=true", names::PROTECT)))
            }
            Ok(resource) => Some(Collection::new(resource, "", View::Metadata)),
            Err(kind) => {
                let discovered = timeout(SILENCE, served_version(&self.api, kind)).await;
                let served = match discovered.unwrap_or_else(|_| Err(Error::silent()))? {
                    Some(resource) => Some(resource),
                    None => self.still_served().await?,
                };
                served
                    .map(|resource| Collection::new(resource, "", View::Whole).matching(kind.selector).named(kind.name))
            }
        };
        if collection.is_none() {
            self.clear();
        }
        Ok(collection)
    }

    /// An API server that is starting serves a CRD before its discovery names it, and to take the tool for uninstalled
    /// would leave its objects unguarded. So the resource that was listed last has to be gone too.
    async fn still_served(&self) -> Result<Option<Resource>, Error> {
        let Some(resource) = self.index.served_as(self.watch) else { return Ok(None) };
        match Page::consistent(&self.api, &Collection::new(resource.clone(), "", View::Metadata), 1, "").await {
            Ok(_) => Ok(Some(resource)),
            // Discovery has just answered, so the roles are loaded, and a 403 is one for a type that has gone.
            Err(Error::NotFound | Error::Forbidden) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn parse(&self, json: &str) -> Option<Object> {
        let (group, kind) = self.watch.kind();
        Object::parse(group, kind, json).ok()
    }

    /// Returns the object's key, unless it cannot be parsed.
    fn put(&self, json: &str) -> Option<ObjectKey> {
        let object = self.parse(json)?;
        if self.index.unchanged_record(self.watch, &object).is_none() {
            self.index.put(self.watch, &object.key, self.watch.boil_down(&object, json));
        }
        Some(object.key)
    }

    fn remove(&self, json: &str) {
        if let Some(object) = self.parse(json) {
            self.index.put(self.watch, &object.key, None);
        }
    }

    /// Returns when the watch's CRD may have come to be served.
    async fn wait_for_crd(&self) -> Result<(), Error> {
        let crd = Collection::new(Resource::crds(), "", View::Metadata).named(&self.name());
        let each = |change: Change| match change {
            // With no right to watch CRDs, discovery is polled instead.
            Change::Failed { error, .. } if *error != Error::Forbidden => Break(Err(error.clone())),
            _ => Break(Ok(())),
        };
        self.api.follow(&crd, Start::Cache, each).await
    }
}
