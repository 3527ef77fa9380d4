//! Owners, the records that list their objects, and their claims.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Object, ObjectKey, Tool, UsingKind};
use crate::formats::text::prose;

/// One Application, release, Kustomization or package. The namespace is where its records are kept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OwnerId {
    pub tool: Tool,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl OwnerId {
    pub fn new(tool: Tool, namespace: &str, name: &str) -> Self {
        Self { tool, namespace: namespace.into(), name: name.into() }
    }

    /// The owner that is, or is named like, the object with this key.
    pub fn named_after(tool: Tool, key: &ObjectKey) -> Self {
        Self::new(tool, key.namespace(), key.name())
    }

    pub fn is(&self, namespace: &str, name: &str) -> bool {
        &*self.namespace == namespace && &*self.name == name
    }
}

/// `Helm release shop/web`, safe to print.
impl fmt::Display for OwnerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = (self.tool.0.owner_noun)(self);
        match &*self.namespace {
            "" => write!(f, "{noun} {}", prose(&self.name)),
            namespace => write!(f, "{noun} {}/{}", prose(namespace), prose(&self.name)),
        }
    }
}

/// What an owner means to do with an object that it lists. Only `Wanted` blocks a delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Intent {
    Dropping,
    /// It may be pruning the object right now; its records do not say.
    Unsure,
    Wanted,
}

/// How a record lists an object. Where it is listed twice, the earlier variant counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryState {
    /// Marked for removal.
    Dropped,
    /// Made and deleted as the tool sees fit.
    Hook,
    /// Wanted, and left behind when the owner goes.
    Kept,
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub key: ObjectKey,
    pub state: EntryState,
}

/// What is kept of one of a tool's own objects: the keys that it lists, and what its adapter needs to know.
#[derive(Clone)]
pub struct Record {
    pub key: ObjectKey,
    pub owner: OwnerId,
    /// The resource version that it was read from.
    pub version: Box<str>,
    /// The record as an object that other owners can list, if deleting it deletes the owner.
    pub anchor: Option<Object>,
    /// Why the record could not be read. It then lists nothing.
    pub fault: Option<String>,
    /// The same for two owners with one source, path and destination.
    pub source: Option<u64>,
    entries: Box<[Entry]>,
    state: Arc<dyn Any + Send + Sync>,
}

impl Record {
    pub fn new(key: &ObjectKey, owner: OwnerId, state: impl Any + Send + Sync, mut entries: Vec<Entry>) -> Self {
        entries.sort_unstable();
        entries.dedup_by(|later, earlier| later.key == earlier.key);
        Self {
            key: key.clone(),
            owner,
            version: Box::default(),
            anchor: None,
            fault: None,
            source: None,
            entries: entries.into(),
            state: Arc::new(state),
        }
    }

    /// A record whose list may have been unreadable. It then keeps its state, and has a fault in place of entries.
    pub fn from_result(
        key: &ObjectKey,
        owner: OwnerId,
        state: impl Any + Send + Sync,
        entries: Result<Vec<Entry>, impl fmt::Display>,
    ) -> Self {
        match entries {
            Ok(entries) => Self::new(key, owner, state, entries),
            Err(fault) => Self { fault: Some(fault.to_string()), ..Self::new(key, owner, state, Vec::new()) },
        }
    }

    /// A record of which nothing could be read.
    pub fn corrupt(key: &ObjectKey, owner: OwnerId, fault: impl fmt::Display) -> Self {
        Self::from_result(key, owner, (), Err(fault))
    }

    /// The same record after a write by its tool.
    pub fn rewritten(&self, state: impl Any + Send + Sync, entries: impl IntoIterator<Item = Entry>) -> Self {
        let written = Self::new(&self.key, self.owner.clone(), state, entries.into_iter().collect());
        Self { anchor: self.anchor.clone(), source: self.source, ..written }
    }

    /// The fault, with the record's name.
    pub fn describe_fault(&self) -> String {
        let key = self.key.to_string();
        let owner = self.owner.to_string();
        let record = if owner.ends_with(&key) { owner } else { format!("{key} of {owner}") };
        format!("{record} is unreadable: {}", self.fault.as_deref().unwrap_or_default())
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// How it lists the object with this key, if it does.
    pub fn lists(&self, key: &ObjectKey) -> Option<EntryState> {
        let start = self.entries.partition_point(|entry| entry.key < *key);
        self.entries[start..].iter().take_while(|entry| key.is_meant_by(&entry.key)).map(|entry| entry.state).min()
    }

    pub fn entries_of_kind(&self, group: &str, kind: &str) -> &[Entry] {
        let prefix = ObjectKey::kind_prefix(group, kind);
        let from = &self.entries[self.entries.partition_point(|entry| entry.key.as_str() < prefix.as_str())..];
        &from[..from.partition_point(|entry| entry.key.as_str().starts_with(&prefix))]
    }

    /// The adapter's own state, if it is of this type.
    pub fn state<T: Any>(&self) -> Option<&T> {
        self.state.downcast_ref()
    }
}

/// How much of what it had an owner is dropping.
#[derive(Clone, Copy, Debug)]
pub struct Shrinkage {
    pub dropped: usize,
    pub had: usize,
}

/// An owner with all its records, in the order of their keys.
#[derive(Clone)]
pub struct Owner {
    pub id: OwnerId,
    records: Vec<Arc<Record>>,
    shrinkage: OnceLock<Option<Shrinkage>>,
}

impl Owner {
    pub fn new(id: OwnerId) -> Self {
        Self { id, records: Vec::new(), shrinkage: OnceLock::new() }
    }

    /// One that has only this record.
    pub fn of(record: Arc<Record>) -> Self {
        Self { id: record.owner.clone(), records: vec![record], shrinkage: OnceLock::new() }
    }

    /// Adds the record, or replaces the one with its key.
    pub fn put(&mut self, record: Arc<Record>) {
        self.shrinkage.take();
        match self.records.binary_search_by(|known| known.key.cmp(&record.key)) {
            Ok(place) => self.records[place] = record,
            Err(place) => self.records.insert(place, record),
        }
    }

    /// A copy that has this record.
    pub fn with(&self, record: impl Into<Arc<Record>>) -> Self {
        let mut owner = self.clone();
        owner.put(record.into());
        owner
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.shrinkage.take();
        self.records.retain(|record| record.key != *key);
    }

    /// Counting takes a pass over every entry, and each delete of a prune asks, so the result of `count` is cached.
    pub fn shrinkage(&self, count: impl FnOnce() -> Option<Shrinkage>) -> Option<Shrinkage> {
        *self.shrinkage.get_or_init(count)
    }

    pub fn has_same_records(&self, other: &Self) -> bool {
        self.records.iter().map(Arc::as_ptr).eq(other.records.iter().map(Arc::as_ptr))
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().map(|record| &**record)
    }

    /// The records whose state is a `T`, with that state.
    pub fn records_of<T: Any>(&self) -> impl Iterator<Item = (&Record, &T)> {
        self.records().filter_map(|record| Some((record, record.state()?)))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.records().flat_map(Record::entries)
    }

    /// In no order, and a key may come twice.
    pub fn entries_of_kind<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.records().flat_map(move |record| record.entries_of_kind(group, kind))
    }

    pub fn workloads(&self) -> impl Iterator<Item = &Entry> {
        let kinds = UsingKind::all().filter(|kind| kind.is_workload);
        kinds.flat_map(|kind| self.entries_of_kind(kind.group, kind.kind))
    }

    pub fn lists(&self, key: &ObjectKey) -> bool {
        self.records().any(|record| record.lists(key).is_some())
    }

    /// The object that stands for this owner. A plain Helm release has none.
    pub fn anchor(&self) -> Option<&Object> {
        self.records().find_map(|record| record.anchor.as_ref())
    }

    /// The namespace whose deletion takes the owner with it.
    pub fn home(&self) -> &str {
        self.anchor().map_or(&self.id.namespace, |anchor| anchor.key.namespace())
    }
}
