//! Owner references, reversed, as keys. The API server cannot be asked for an object's dependents, and only the few
//! that lead to something costly are kept: to a PVC, a CRD, a Namespace or an owner.
//!
//! Those four are watched. What stands above them, such as a StatefulSet and the database that owns it, can be of any
//! type, and is read once in a while.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::api::{Api, Collection, Error, View};
use super::catalog::Catalog;
use super::files::list_objects;
use super::index::Index;
use super::shelf::Shelf;
use crate::model::{Object, ObjectKey};

/// How many owner references above a watched object are followed.
const MAX_DEPTH: usize = 8;
/// For more objects of one type than this, the whole type is listed.
const MAX_BY_NAME: usize = 8;
/// Owner references hardly ever change once they are set.
const READ_AGAIN: Duration = Duration::from_mins(5);
/// Between two rounds of reads, and after one that failed.
const REST: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_mins(1);

/// The dependents of each parent. A parent's key has its dependent's namespace even if it has none itself.
#[derive(Default)]
pub struct Dependents(BTreeMap<ObjectKey, BTreeSet<ObjectKey>>);

impl Dependents {
    pub fn add(&mut self, dependent: &ObjectKey, parents: &[ObjectKey]) {
        // What a Pod owns, an ephemeral volume above all, is meant to last no longer than the Pod.
        for parent in parents.iter().filter(|parent| !parent.is_never_intercepted()) {
            self.0.entry(parent.clone()).or_default().insert(dependent.clone());
        }
    }

    pub fn remove(&mut self, dependent: &ObjectKey, parents: &[ObjectKey]) {
        for parent in parents {
            if self.0.get_mut(parent).is_some_and(|dependents| dependents.remove(dependent) && dependents.is_empty()) {
                self.0.remove(parent);
            }
        }
    }

    pub fn of<'a>(&'a self, key: &'a ObjectKey) -> impl Iterator<Item = &'a ObjectKey> {
        self.from(key.as_str()).take_while(|(parent, _)| key.is_meant_by(parent)).flat_map(|(_, dependents)| dependents)
    }

    /// Those whose keys start so.
    pub fn parents<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a ObjectKey> {
        self.from(prefix).map(|(parent, _)| parent).take_while(move |parent| parent.as_str().starts_with(prefix))
    }

    fn from<'a>(&'a self, start: &str) -> impl Iterator<Item = (&'a ObjectKey, &'a BTreeSet<ObjectKey>)> + use<'a> {
        self.0.range::<str, _>((Bound::Included(start), Bound::Unbounded))
    }

    /// The references above `parents`. `look_up` gives an object's own key and its parents.
    pub fn above(mut parents: Vec<ObjectKey>, mut look_up: impl FnMut(&ObjectKey) -> Option<Parent>) -> Self {
        let (mut above, mut seen) = (Self::default(), HashSet::new());
        for _ in 0..MAX_DEPTH {
            parents
                .retain(|key| !key.is_never_intercepted() && !Shelf::has_parents_of(key) && seen.insert(key.clone()));
            for Parent { key, parents: next } in std::mem::take(&mut parents).iter().filter_map(&mut look_up) {
                above.add(&key, &next);
                parents.extend(next);
            }
        }
        above
    }
}

#[derive(Clone)]
pub struct Parent {
    key: ObjectKey,
    parents: Vec<ObjectKey>,
}

impl From<&Object> for Parent {
    fn from(object: &Object) -> Self {
        Self { key: object.key.clone(), parents: object.parents() }
    }
}

/// Reads the objects above the watched ones, for the index.
pub struct Ancestors {
    api: Api,
    catalog: Catalog,
    index: Arc<Index>,
    /// By the key that a reference gives. `None` for one that is gone, or that may not be read.
    known: HashMap<ObjectKey, Option<Parent>>,
}

impl Ancestors {
    pub fn new(api: &Api, index: &Arc<Index>) -> Self {
        Self { api: api.clone(), catalog: Catalog::new(api.clone()), index: index.clone(), known: HashMap::new() }
    }

    pub async fn follow(mut self) {
        let mut expiry = Instant::now() + READ_AGAIN;
        loop {
            if timeout_at(expiry, self.index.gained_parents()).await.is_err() {
                self.known.clear();
                expiry = Instant::now() + READ_AGAIN;
            }
            if let Err(error) = self.read().await {
                tracing::warn!("cannot read the owners of PVCs and CRDs: {}", error.in_detail());
                expiry = expiry.min(Instant::now() + RETRY);
            }
            sleep(REST).await;
        }
    }

    /// Brings the index up to date. One type that fails does not hold up the others.
    pub async fn read(&mut self) -> Result<(), Error> {
        // A namesake may have taken a parent's place.
        for parent in self.index.take_new_parents() {
            self.known.remove(&parent);
        }
        let (since, mut outcome) = (Instant::now(), Ok(()));
        loop {
            let (mut used, mut missing) = (HashMap::new(), BTreeMap::<String, Vec<ObjectKey>>::new());
            let above = Dependents::above(self.index.watched_parents(), |key| {
                let Some(known) = self.known.get(key) else {
                    missing.entry(ObjectKey::kind_prefix(key.group(), key.kind())).or_default().push(key.clone());
                    return None;
                };
                used.insert(key.clone(), known.clone());
                known.clone()
            });
            if missing.is_empty() {
                self.known = used;
                self.index.set_ancestors(above);
                return outcome;
            }
            for keys in missing.into_values() {
                let found = timeout(PATIENCE, self.fetch(&keys, since)).await.unwrap_or_else(|_| Err(Error::silent()));
                let found = found.unwrap_or_else(|error| {
                    // Without Secrets, most custom resources may not be listed either.
                    if error != Error::Forbidden {
                        outcome = Err(error);
                    }
                    HashMap::new()
                });
                for key in keys {
                    let parent = found.get(&key).or_else(|| found.get(&key.without_namespace())).cloned();
                    self.known.insert(key, parent);
                }
            }
        }
    }

    /// These objects of one type, by their own keys, and maybe more of it.
    async fn fetch(&self, keys: &[ObjectKey], since: Instant) -> Result<HashMap<ObjectKey, Parent>, Error> {
        let entry = |object: &Object| (object.key.clone(), Parent::from(object));
        let Some(sample) = keys.get(MAX_BY_NAME) else {
            let objects = futures::future::try_join_all(keys.iter().map(|key| self.catalog.object(key, since))).await?;
            return Ok(objects.iter().flatten().map(entry).collect());
        };
        let list = async |resource, _| {
            let (all, mut found) = (Collection::new(resource, "", View::Metadata), HashMap::new());
            list_objects(&self.api, &all, |object, _| found.extend([entry(&object)])).await.map(|()| found)
        };
        Ok(self.catalog.with_type_of(sample, since, list).await?.unwrap_or_default())
    }
}
