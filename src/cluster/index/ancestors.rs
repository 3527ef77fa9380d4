//! The ancestors, by owner reference, of PVCs, CRDs, Namespaces, owners and holders: a StatefulSet, say, and the database that
//! owns it. They can be of any type, so they are not watched. Each is read when a reference to it appears, and then
//! periodically.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::dependents::{Dependents, Parent};
use super::{Index, protected};
use crate::cluster::api::{Api, Catalog, Collection, Error, View, list_objects};
use crate::model::{Object, ObjectKey};

/// For more objects of one type than this, the whole type is listed.
const MAX_BY_NAME: usize = 8;
/// Owner references hardly ever change once they are set.
const READ_AGAIN: Duration = Duration::from_mins(5);
/// The least time between two rounds of reads.
const ROUND_INTERVAL: Duration = Duration::from_millis(250);
/// How soon a round that failed is repeated.
const RETRY: Duration = Duration::from_secs(10);
/// How long the first round may keep a replica from being ready.
const FIRST_READ: Duration = Duration::from_secs(5);
/// How long the first lists of holders may do so before that.
const FIRST_HOLDERS: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_mins(1);

/// Reads the objects above the watched ones, for the index.
pub struct Ancestors {
    api: Api,
    catalog: Catalog,
    index: Arc<Index>,
    /// By the key that a reference gives. `None` for one that is gone, or that may not be read.
    known: HashMap<ObjectKey, Option<Parent>>,
    /// What the last search for protected objects found.
    protected: Vec<Parent>,
    is_search_due: bool,
}

impl Ancestors {
    pub fn new(api: &Api, index: &Arc<Index>) -> Self {
        Self {
            api: api.clone(),
            catalog: Catalog::new(api.clone()),
            index: index.clone(),
            known: HashMap::new(),
            protected: Vec::new(),
            is_search_due: true,
        }
    }

    pub async fn follow(mut self) {
        // Starting earlier would list a whole type of parents again for each page of the index's first list.
        while !self.index.is_filled() {
            sleep(ROUND_INTERVAL / 10).await;
        }
        let end = Instant::now() + FIRST_HOLDERS;
        while !self.index.has_listed_holders() && Instant::now() < end {
            sleep(ROUND_INTERVAL / 10).await;
        }
        let index = self.index.clone();
        tokio::spawn(async move {
            sleep(FIRST_READ).await;
            index.set_awaits_ancestors(false);
        });
        let mut expiry = Instant::now() + READ_AGAIN;
        loop {
            if let Err(error) = self.read().await {
                tracing::warn!("cannot read the owners of PVCs and CRDs: {}", error.in_detail());
                expiry = expiry.min(Instant::now() + RETRY);
            }
            self.index.set_awaits_ancestors(false);
            sleep(ROUND_INTERVAL).await;
            let _ = timeout_at(expiry, self.index.gained_parents()).await;
            // In a busy cluster the wait never runs out, since some parent has always been gained.
            if Instant::now() >= expiry {
                self.known.clear();
                self.is_search_due = true;
                expiry = Instant::now() + READ_AGAIN;
            }
        }
    }

    /// Brings the index up to date. The search is the slower part, so what the watches have brought comes first.
    pub async fn read(&mut self) -> Result<(), Error> {
        let outcome = self.read_parents().await;
        if !std::mem::take(&mut self.is_search_due) {
            return outcome;
        }
        let policy = self.index.policy();
        let search = timeout(TIMEOUT, protected::search(&self.api, &self.catalog, &policy, &self.protected));
        self.protected = search.await.unwrap_or_else(|_| Err(Error::silent()))?;
        self.read_parents().await.and(outcome)
    }

    /// One type that fails does not hold up the others.
    async fn read_parents(&mut self) -> Result<(), Error> {
        // A parent that has gained a dependent may be a new object of the same name, so it is read again.
        for parent in self.index.take_new_parents() {
            self.known.remove(&parent);
        }
        let since = Instant::now();
        let mut outcome = Ok(());
        // Each pass reads one more level of ancestors, until none is missing.
        loop {
            let mut used = HashMap::new();
            let mut missing: BTreeMap<String, Vec<ObjectKey>> = BTreeMap::new();
            let above = Dependents::above(self.index.watched_parents(), &self.protected, |key| {
                let Some(known) = self.known.get(key) else {
                    missing.entry(ObjectKey::kind_prefix(key.group(), key.kind())).or_default().push(key.clone());
                    return None;
                };
                used.insert(key.clone(), known.clone());
                known.clone()
            });
            if missing.is_empty() {
                self.known = used;
                self.index.set_ancestors(above, &self.protected);
                return outcome;
            }
            for keys in missing.into_values() {
                let found = timeout(TIMEOUT, self.fetch(&keys, since)).await.unwrap_or_else(|_| Err(Error::silent()));
                let found = found.unwrap_or_else(|error| {
                    // Expected where gcguard may not read Secrets: its role then has no wildcard, and lacks most types.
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

    /// Reads these objects, which are all of one type. If they are many, the result has every object of that type.
    async fn fetch(&self, keys: &[ObjectKey], since: Instant) -> Result<HashMap<ObjectKey, Parent>, Error> {
        let entry = |object: &Object| (object.key.clone(), Parent::from(object));
        let Some(sample) = keys.get(MAX_BY_NAME) else {
            let objects = futures::future::try_join_all(keys.iter().map(|key| self.catalog.object(key, since))).await?;
            return Ok(objects.iter().flatten().map(entry).collect());
        };
        let list = async |resource, _| {
            let all = Collection::new(resource, "", View::Metadata);
            let mut found = HashMap::new();
            list_objects(&self.api, &all, |object, _| found.extend([entry(&object)])).await?;
            Ok(found)
        };
        Ok(self.catalog.with_type_of(sample, since, list).await?.unwrap_or_default())
    }
}
