//! A hub keeps a tool's records, and its spokes have the objects. So a spoke knows an owner only by its marks, and the hub
//! knows an object only by its key.

use jiff::Timestamp;

use super::{adapter, all_tools};
use crate::model::{Object, ObjectKey, OwnerId, Record, Settings};

pub trait Hub: Sync {
    /// On a hub: what the record wants in other clusters, of the keys that `is_meant` picks.
    fn remote_entries(
        &self,
        record: &Record,
        settings: &Settings,
        is_meant: &dyn Fn(&ObjectKey) -> bool,
    ) -> Vec<RemoteEntry>;

    /// On a spoke: what the tool does there.
    fn on_a_spoke(&self, settings: &Settings) -> OnASpoke;
}

pub struct RemoteEntry {
    /// What the hub calls the cluster. It is the same for all of one tool's records that reach it in the same way.
    pub spoke: String,
    pub key: ObjectKey,
    /// As far as the record shows, an owner that deletes anything deletes this.
    pub goes_with_owner: bool,
}

#[derive(Default)]
pub struct OnASpoke {
    /// The account exists that the tool makes for a hub, and so needs no naming.
    pub has_account: bool,
    /// It sends the deletes of an app all at once, and not its workloads' first.
    pub deletes_side_by_side: bool,
    /// Without these labels and annotations an object is nobody's.
    pub labels: &'static [&'static str],
    pub annotations: &'static [&'static str],
}

/// The owner that has applied an object, by the object's marks and field managers alone.
#[derive(Clone)]
pub struct Applier {
    pub owner: OwnerId,
    /// Whether the owner wants the object for as long as it has these marks. If not, they only say which app it is a part of.
    pub is_binding: bool,
    applied: Option<Timestamp>,
}

impl Applier {
    /// `None` unless the tool has written the object, since anyone can copy a mark.
    pub(super) fn written_by(owner: OwnerId, object: &Object, is_own_manager: fn(&str) -> bool) -> Option<Self> {
        let managers = &object.meta.managed_fields;
        // A dump may have no managers. What has an owner reference has then most likely inherited its marks.
        let is_written = object.may_be_written_by(is_own_manager)
            && (!managers.is_empty() || object.meta.owner_references.is_empty());
        let applied = managers.iter().filter(|it| is_own_manager(&it.name)).filter_map(|it| it.time).max();
        is_written.then_some(Self { owner, is_binding: true, applied })
    }
}

/// An object that has moved from one tool to another keeps the marks of both, so the last to write it counts.
pub fn applier(object: &Object, settings: &Settings) -> Option<Applier> {
    if object.inherits_labels() {
        return None;
    }
    let of_each_tool = all_tools().filter_map(|tool| adapter(tool).reader.applier(object, settings));
    of_each_tool.max_by_key(|applier| (applier.applied, applier.is_binding))
}

/// Empty for a tool that deploys only to its own cluster.
pub fn remote_entries(record: &Record, settings: &Settings, is_meant: &dyn Fn(&ObjectKey) -> bool) -> Vec<RemoteEntry> {
    let hub = adapter(record.owner.tool).hub;
    hub.map(|hub| hub.remote_entries(record, settings, is_meant)).unwrap_or_default()
}

/// What all objects that one owner has applied have in common, as a key that can be stored. The settings only change how that
/// owner is named, so they are left out.
pub fn marks_of(object: &Object) -> Option<String> {
    let OwnerId { tool, namespace, name } = applier(object, &Settings::default())?.owner;
    Some(format!("{}/{namespace}/{name}", tool.id()))
}
