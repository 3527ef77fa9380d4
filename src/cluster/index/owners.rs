//! The owners that the index has seen, and which of them list each key.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use crate::model::{Object, ObjectKey, Owner, OwnerId, Record};

#[derive(Default)]
pub struct Owners {
    pub by_id: HashMap<OwnerId, Arc<Owner>>,
    /// Nearly every key has one lister, and all such keys of a record share that list.
    listers: BTreeMap<ObjectKey, Arc<[OwnerId]>>,
    /// By namespace.
    anchors: HashMap<Box<str>, BTreeSet<ObjectKey>>,
}

impl Owners {
    pub fn has(&self, record: &Record) -> bool {
        self.by_id.get(&record.owner).is_some_and(|owner| owner.records().any(|own| own.key == record.key))
    }

    pub fn listers(&self, key: &ObjectKey) -> Vec<OwnerId> {
        let entries = self.starting_at(key.as_str()).take_while(|(entry, _)| key.is_meant_by(entry));
        entries.flat_map(|(_, ids)| ids.iter()).cloned().collect()
    }

    /// The listed keys that start with `prefix`.
    pub fn listed(&self, prefix: &str) -> Vec<ObjectKey> {
        let keys = self.starting_at(prefix).map(|(key, _)| key);
        keys.take_while(|key| key.as_str().starts_with(prefix)).cloned().collect()
    }

    pub fn count_listed(&self) -> usize {
        self.listers.len()
    }

    pub fn anchors_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.anchors.get(namespace).into_iter().flatten().cloned().collect()
    }

    fn swap_anchor(&mut self, old: Option<&Object>, new: Option<&Object>) {
        if let Some(Object { key, .. }) = old
            && let Some(keys) = self.anchors.get_mut(key.namespace())
        {
            keys.remove(key);
            if keys.is_empty() {
                self.anchors.remove(key.namespace());
            }
        }
        if let Some(Object { key, .. }) = new {
            self.anchors.entry(key.namespace().into()).or_default().insert(key.clone());
        }
    }

    /// Replaces one version of a record with the next. Either may be missing.
    pub fn swap_record(&mut self, old: Option<&Record>, new: Option<&Arc<Record>>) {
        self.swap_anchor(old.and_then(|old| old.anchor.as_ref()), new.and_then(|new| new.anchor.as_ref()));
        if let Some(new) = new {
            let owner = self.by_id.entry(new.owner.clone()).or_insert_with(|| Arc::new(Owner::new(new.owner.clone())));
            Arc::make_mut(owner).put(new.clone());
            // Most changes are to a status, and leave the entries as they were.
            if old.is_some_and(|old| old.owner == new.owner && old.entries() == new.entries()) {
                return;
            }
            self.add_entries(new);
        }
        let Some(old) = old else { return };
        let is_replaced = new.is_some_and(|new| new.owner == old.owner);
        if !is_replaced && let Some(owner) = self.by_id.get_mut(&old.owner) {
            Arc::make_mut(owner).remove(&old.key);
        }
        self.remove_entries(old);
    }

    fn add_entries(&mut self, record: &Record) {
        let Some(owner) = self.by_id.get(&record.owner) else { return };
        let alone: Arc<[OwnerId]> = Arc::new([owner.id.clone()]);
        for entry in record.entries() {
            let listers = self.listers.entry(entry.key.clone()).or_insert_with(|| alone.clone());
            if !listers.contains(&owner.id) {
                *listers = listers.iter().chain([&owner.id]).cloned().collect();
            }
        }
    }

    /// Forgets the entries of `old` that its owner lists no longer, and the owner too if it has no record left.
    fn remove_entries(&mut self, old: &Record) {
        let Some(owner) = self.by_id.get(&old.owner) else { return };
        let is_listed =
            |key| owner.records().any(|record| record.entries().binary_search_by_key(&key, |entry| &entry.key).is_ok());
        for entry in old.entries().iter().filter(|entry| !is_listed(&entry.key)) {
            if let Some(listers) = self.listers.get_mut(&entry.key) {
                *listers = listers.iter().filter(|lister| **lister != old.owner).cloned().collect();
                if listers.is_empty() {
                    self.listers.remove(&entry.key);
                }
            }
        }
        if owner.records().next().is_none() {
            self.by_id.remove(&old.owner);
        }
    }

    fn starting_at<'a>(&'a self, start: &str) -> impl Iterator<Item = (&'a ObjectKey, &'a Arc<[OwnerId]>)> + use<'a> {
        self.listers.range::<str, _>((Bound::Included(start), Bound::Unbounded))
    }
}
