//! Fills the index and keeps it filled: one list and watch a shelf.
//!
//! The loop is ours because the index must know when it is stale. Watches are short, so that a connection which has
//! gone silent is noticed in seconds.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::api::{Api, Collection, Error, View};
use super::dependents::Ancestors;
use super::discovery::served_version;
use super::events::{Event, SILENCE};
use super::index::{Health, Index};
use super::list::Page;
use super::shelf::Shelf;
use crate::model::{Object, ObjectKey, Resource};
use crate::policy::Policy;

/// As kubectl and client-go ask.
const PAGE: usize = 500;
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(10);

/// Lists every shelf once, for a command that asks and ends. Gives why each of the others could not be listed.
pub async fn fill_once(api: &Api, index: &Arc<Index>, policy: &Policy) -> Vec<String> {
    let fill = |shelf: Shelf| async move {
        let follower = Follower { api: api.clone(), index: index.clone(), shelf };
        let listed = if shelf.is_enabled(policy) {
            follower.fill().await.map(drop)
        } else {
            follower.clear();
            Ok(())
        };
        listed.map_err(|error| format!("cannot list {}: {}", follower.name(), error.in_detail()))
    };
    index.set_policy(Arc::new(policy.clone()));
    let outcomes = join_all(Shelf::all().map(fill)).await;
    // What cannot be read here cannot be read for the question either, and its answer then says so.
    drop(Ancestors::new(api, index).read().await);
    Shelf::all()
        .zip(outcomes)
        .filter(|(shelf, _)| !shelf.is_optional())
        .filter_map(|(_, outcome)| outcome.err())
        .collect()
}

/// Starts the tasks that keep the index filled, and that start and stop as the policy switches tools on and off.
pub fn keep_filled(api: &Api, index: &Arc<Index>, policy: &watch::Receiver<Arc<Policy>>) {
    tokio::spawn(Ancestors::new(api, index).follow());
    let (followed, mut changes) = (index.clone(), policy.clone());
    followed.set_policy(changes.borrow_and_update().clone());
    tokio::spawn(async move {
        while changes.changed().await.is_ok() {
            followed.set_policy(changes.borrow_and_update().clone());
        }
    });
    for shelf in Shelf::all() {
        let (follower, mut policy) = (Follower { api: api.clone(), index: index.clone(), shelf }, policy.clone());
        tokio::spawn(async move {
            loop {
                let is_enabled = shelf.is_enabled(&policy.borrow());
                let switched = async {
                    if policy.wait_for(|policy| shelf.is_enabled(policy) != is_enabled).await.is_err() {
                        std::future::pending::<()>().await;
                    }
                };
                if is_enabled {
                    tokio::select! { () = follower.follow() => {}, () = switched => {} }
                } else {
                    follower.clear();
                    switched.await;
                    follower.index.set_health(shelf, Health::Stale);
                }
            }
        });
    }
}

struct Follower {
    api: Api,
    index: Arc<Index>,
    shelf: Shelf,
}

impl Follower {
    fn name(&self) -> String {
        match self.shelf.built_in() {
            Ok(resource) => resource.plural,
            Err(kind) if kind.group.is_empty() => format!("{} of {}", kind.plural, kind.tool.id()),
            Err(kind) => format!("{}.{}", kind.plural, kind.group),
        }
    }

    fn clear(&self) {
        self.index.retain(self.shelf, &HashSet::new());
        self.index.set_health(self.shelf, Health::Absent);
    }

    async fn follow(&self) {
        let (mut pause, mut last_error) = (FIRST_RETRY, None);
        loop {
            let outcome = match self.fill().await {
                Ok(Some((collection, version))) => {
                    if last_error.take().is_some() {
                        tracing::info!("the index of {} is fresh again", self.name());
                    }
                    self.stay_current(&collection, version, &mut pause).await
                }
                Ok(None) => self.wait_for_crd(&mut pause).await,
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                // A tool that was absent stays so while the API server cannot be asked.
                if self.index.health(self.shelf) != Health::Absent || error == Error::Forbidden {
                    self.index.set_health(self.shelf, Health::Stale);
                }
                if last_error.as_ref() != Some(&error) {
                    tracing::warn!(
                        "cannot follow {}, so deletes that depend on them are read live: {}",
                        self.name(),
                        error.in_detail()
                    );
                }
                last_error = Some(error);
            }
            sleep(pause).await;
            pause = (pause * 2).min(LAST_RETRY);
        }
    }

    /// Lists the shelf. Returns where to watch from, or `None` if its tool is not installed.
    async fn fill(&self) -> Result<Option<(Collection, String)>, Error> {
        let collection = match self.shelf.built_in() {
            Ok(resource) => Some(Collection::new(resource, "", View::Metadata)),
            Err(kind) => {
                let served = timeout(SILENCE, served_version(&self.api, kind)).await.map_err(|_| Error::silent())??;
                let served = if served.is_some() { served } else { self.still_served().await? };
                served.map(|resource| Collection::new(resource, "", View::Whole).matching(kind.selector))
            }
        };
        let Some(collection) = collection else {
            self.clear();
            return Ok(None);
        };
        let mut listed = HashSet::new();
        let version = self.api.list(&collection, PAGE, |json| listed.extend(self.put(json, true))).await?;
        self.index.retain(self.shelf, &listed);
        self.index.set_listed(self.shelf, collection.resource.clone());
        Ok(Some((collection, version)))
    }

    /// An API server that is starting serves a CRD before its discovery names it, and to take the tool for uninstalled
    /// would leave its objects unguarded. So the resource that was listed last has to be gone too.
    async fn still_served(&self) -> Result<Option<Resource>, Error> {
        let Some(resource) = self.index.served_as(self.shelf) else { return Ok(None) };
        match Page::consistent(&self.api, &Collection::new(resource.clone(), "", View::Metadata), 1, "").await {
            Ok(_) => Ok(Some(resource)),
            // Discovery has just answered, so the roles are loaded, and a 403 is one for a type that has gone.
            Err(Error::NotFound | Error::Forbidden) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn put(&self, json: &str, exists: bool) -> Option<ObjectKey> {
        let (group, kind) = self.shelf.kind();
        let object = Object::parse(group, kind, json).ok()?;
        if !exists {
            self.index.put(self.shelf, &object.key, None);
        } else if self.index.unchanged_record(self.shelf, &object).is_none() {
            self.index.put(self.shelf, &object.key, self.shelf.boil_down(&object, json));
        }
        Some(object.key)
    }

    /// Watches until that fails. `Ok` means that a new list is due for an ordinary reason.
    async fn stay_current(
        &self,
        collection: &Collection,
        mut version: String,
        pause: &mut Duration,
    ) -> Result<(), Error> {
        loop {
            let began = tokio::time::Instant::now();
            let apply = |event: &Event| {
                self.put(event.object.get(), event.r#type != "DELETED");
                ControlFlow::Continue(())
            };
            match self.api.changes(collection, &mut version, apply).await {
                Ok(()) if began.elapsed() > FIRST_RETRY * 5 => *pause = FIRST_RETRY,
                // A server that ends each watch at once must not be asked in a tight loop.
                Ok(()) => sleep(FIRST_RETRY).await,
                // The CRD has gone, or the version has been compacted away.
                Err(Error::NotFound | Error::Status(410)) => {
                    self.index.set_health(self.shelf, Health::Stale);
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns when the shelf's CRD may have come to be served.
    async fn wait_for_crd(&self, pause: &mut Duration) -> Result<(), Error> {
        let crds = Resource::new("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions");
        let (crds, name) = (Collection::new(crds, "", View::Metadata), format!("metadata.name={}", self.name()));
        let mut exists = false;
        while !exists {
            let began = tokio::time::Instant::now();
            let see = |_: &Event| {
                exists = true;
                ControlFlow::Break(())
            };
            // With no version, the API server would first wait for its cache to catch up with etcd, which can time out.
            match self.api.watch(&crds, &[("fieldSelector", &name), ("resourceVersion", "0")], see).await {
                // With no right to watch CRDs, discovery is polled instead.
                Err(Error::Forbidden) => return Ok(()),
                outcome => outcome?,
            }
            if began.elapsed() > FIRST_RETRY * 5 {
                *pause = FIRST_RETRY;
            } else if !exists {
                return Ok(());
            }
        }
        Ok(())
    }
}
