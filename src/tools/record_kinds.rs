//! The types of object in which the tools keep their records, and the reads that fetch them.

use std::sync::Arc;

use super::{RecordStatus, adapter, all_tools};
use crate::model::{Change, Entry, Object, ObjectKey, Owner, OwnerId, Record, Tool};

pub fn record_kinds() -> impl Iterator<Item = &'static RecordKind> {
    all_tools().flat_map(|tool| adapter(tool).kinds.iter().copied())
}

/// A type of object in which a tool keeps records.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RecordKind {
    pub tool: Tool,
    pub role: Role,
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// The versions that the adapter reads, the preferred one first.
    pub versions: &'static [&'static str],
    /// A label selector for the objects that matter, or empty.
    pub selector: &'static str,
    /// The one name that matters, or empty.
    pub name: &'static str,
}

/// What deleting a record does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Nothing: the tool forgets.
    Inventory,
    /// It deletes the owner.
    Anchor,
    /// It deletes what the record lists, while the owner stays.
    Tracker,
    /// It makes owners, which name it in an owner reference, and lists nothing.
    Generator,
    /// It is no record of an owner's, but configures the tool.
    Setting,
}

impl Role {
    /// Whether records of this role list no objects, and so make no claim.
    pub fn is_auxiliary(self) -> bool {
        matches!(self, Self::Generator | Self::Setting)
    }

    pub fn deletes_others(self) -> bool {
        matches!(self, Self::Anchor | Self::Tracker)
    }
}

impl RecordKind {
    pub fn holds(&self, key: &ObjectKey) -> bool {
        key.is(self.group, self.kind)
    }

    pub fn read(&self, object: &Object, json: &str) -> Option<Record> {
        let mut record = adapter(self.tool).reader.read(object, json)?;
        record.version = object.meta.resource_version.as_str().into();
        if self.role == Role::Anchor {
            let is_mark = |key: &str| all_tools().any(|tool| adapter(tool).mark_annotations.contains(&key));
            record.anchor = Some(object.trimmed(is_mark));
        }
        Some(record)
    }

    /// Reads the one that is named like `owner`.
    pub(super) fn get(&'static self, owner: &OwnerId) -> Query {
        Query { kind: self, namespace: owner.namespace.to_string(), pick: Pick::Name(owner.name.to_string()) }
    }

    pub(super) fn list(&'static self, namespace: &str, selector: String) -> Query {
        Query { kind: self, namespace: namespace.into(), pick: Pick::Labels(selector) }
    }
}

/// The object of a DELETE as a record, where deleting it would delete other objects.
pub fn doomed_record(object: &Object, json: &str) -> Option<Arc<Record>> {
    let kind = record_kinds().find(|kind| kind.role.deletes_others() && kind.holds(&object.key))?;
    kind.read(object, json).map(Arc::new)
}

/// What the object's metadata tells, if it is a record.
pub fn record_status(object: &Object) -> RecordStatus {
    let kinds = record_kinds().filter(|kind| kind.role != Role::Setting && kind.holds(&object.key));
    let mut statuses = kinds.map(|kind| adapter(kind.tool).reader.record_status(kind, object));
    statuses.find(|status| status.owner.is_some() || status.may_be_trimmed).unwrap_or_default()
}

/// The owner of which the object is a record. `record` is the object as [`doomed_record`] reads it. It takes
/// precedence over the metadata, since a HelmRelease can give its release any name.
pub fn owner_of_record(object: &Object, record: Option<&Record>) -> Option<OwnerId> {
    record.map(|record| record.owner.clone()).or_else(|| record_status(object).owner)
}

/// What a tool begins by storing this object, if it is one of its records.
pub fn change_begun_by(object: &Object, json: &str) -> Option<Arc<Change>> {
    let mut kinds = record_kinds().filter(|kind| kind.holds(&object.key));
    kinds.find_map(|kind| adapter(kind.tool).planner.begun_by(object, json)).map(Arc::new)
}

/// The entries that are owners themselves, such as the Applications of an app of apps.
pub fn children(owner: &Owner) -> impl Iterator<Item = &Entry> {
    let kinds = record_kinds().filter(|kind| kind.role == Role::Anchor);
    kinds.flat_map(|kind| owner.entries_of_kind(kind.group, kind.kind))
}

pub fn is_tracker(key: &ObjectKey) -> bool {
    record_kinds().any(|kind| kind.role == Role::Tracker && kind.holds(key))
}

pub fn has_trackers(tool: Tool) -> bool {
    adapter(tool).trackers.is_some()
}

pub struct Query {
    pub kind: &'static RecordKind,
    /// Empty for the whole cluster.
    pub namespace: String,
    pub pick: Pick,
}

pub enum Pick {
    Name(String),
    Labels(String),
}
