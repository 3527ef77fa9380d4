//! What a tool's file provides: a [`Declaration`], and four traits that read its records, judge by them, foresee a
//! change and advise its user. What only some tools have is a field with a default, in [`status`](super::status), and
//! not a method.

use std::sync::Arc;

use serde_json::Value;

use super::hubs::{Applier, Hub};
use super::status::{ObjectStatus, OwnerStatus, RecordStatus};
use super::{Context, Position, PruneStyle, Query, RecordKind};
use crate::model::{
    Change, Command, EntryState, Facts, Finding, Known, Labels, Message, Object, ObjectKey, Owner, OwnerId, Record,
    Request, Settings, Shrinkage, Tool, User,
};

/// The watches, the live reads, `--state`, the policy's switch and schema, and the chart's RBAC all follow from this.
pub struct Declaration {
    pub tool: Tool,
    /// gcguard gets, lists and watches these, and needs no other right for the tool.
    pub kinds: &'static [&'static RecordKind],
    /// The annotations among its marks, which are kept on the owners that other owners deploy.
    pub mark_annotations: &'static [&'static str],
    /// Whether its labels are ones that charts set too, so that objects which it never touched often have them.
    pub has_common_labels: bool,
    /// Whether it stores its whole plan in a record before it acts.
    pub announces: bool,
    /// Whether a ServiceAccount of this name is the tool's own controller.
    pub is_controller_account: fn(&str) -> bool,
    pub reader: &'static dyn Reader,
    pub judge: &'static dyn Judge,
    pub planner: &'static dyn Planner,
    pub advisor: &'static dyn Advisor,
    /// For a tool with a kind of record whose role is `Tracker`.
    pub trackers: Option<&'static dyn Trackers>,
    /// For a tool that can deploy to other clusters, and keep its records in its own.
    pub hub: Option<&'static dyn Hub>,
}

/// From the cluster's objects to records, and the way to an owner's records.
pub trait Reader: Sync {
    /// Reduces an object of one of its kinds to a record. `None` if it can say nothing about this cluster.
    fn read(&self, object: &Object, json: &str) -> Option<Record>;

    /// What the metadata alone tells of such an object.
    fn record_status(&self, kind: &RecordKind, object: &Object) -> RecordStatus {
        let is_selected = kind.selector.is_empty() || object.label(kind.selector).is_some();
        RecordStatus {
            owner: is_selected.then(|| OwnerId::named_after(kind.tool, &object.key)),
            ..RecordStatus::default()
        }
    }

    /// Whether the record is about this cluster, for a tool whose settings decide that.
    fn is_local(&self, _record: &Record, _settings: &Settings) -> bool {
        true
    }

    /// The reads that fetch an owner's records afresh. `known` is the owner as last seen.
    fn queries(&self, owner: &OwnerId, known: Option<&Owner>) -> Vec<Query>;

    /// The owners that the object's marks name. Marks get copied, so these only say where to look. `listers` are this
    /// tool's owners that are already known to list the object.
    fn marked_owners(&self, object: &Object, listers: &[OwnerId], settings: &Settings) -> Vec<OwnerId>;

    /// The owner that has applied this very object, for a tool whose records may be elsewhere, or list nothing.
    fn applier(&self, _object: &Object, _settings: &Settings) -> Option<Applier> {
        None
    }

    /// An unreadable record without which the owner's claims cannot be told.
    fn fault<'a>(&self, owner: &'a Owner) -> Option<&'a Record> {
        owner.records().find(|record| record.fault.is_some())
    }

    /// For undo: makes one owner's deleted records, given whole, what they were before its uninstall began.
    fn revive(&self, _records: &mut [&mut Value]) {}

    /// For undo: the merge patch that keeps this anchor or generator, given whole, from changing what it has made.
    fn suspension(&self, _record: &Value) -> Option<Value> {
        None
    }
}

/// From an owner's records to what the tool means to do.
pub trait Judge: Sync {
    /// The claim of an owner that lists the object.
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position>;

    fn owner_status<'a>(&self, owner: &'a Owner) -> OwnerStatus<'a> {
        OwnerStatus::plain(owner)
    }

    /// `user` is the one who asks for the object's delete.
    fn object_status(&self, _object: &Object, _user: &User, _settings: &Settings) -> ObjectStatus {
        ObjectStatus::default()
    }

    /// For a request on which the owner's claim is unsure.
    fn prune_style(&self, _owner: &Owner, _request: &Request) -> PruneStyle {
        PruneStyle::Unknown
    }

    /// Whether the owner's records show that it is dropping this key, which they list.
    fn drops(&self, owner: &Owner, key: &ObjectKey) -> bool {
        owner.records().any(|record| record.lists(key) == Some(EntryState::Dropped))
    }

    /// Whether deleting the owner deletes this object, which it lists as live.
    fn takes_along(&self, owner: &Owner, object: &Object) -> bool;

    /// Whether the owner would leave the object in place, were it taken out of the owner's source.
    fn spares(&self, owner: &Owner, object: &Object) -> bool;

    /// How much of what it had the owner is dropping, where its records show that.
    fn shrinkage(&self, _owner: &Owner) -> Option<Shrinkage> {
        None
    }
}

/// A tracker is a record whose own delete takes the objects that it lists, while its owner stays.
pub trait Trackers: Sync {
    /// Whether the tool itself takes this tracker of the owner for garbage, and will delete it unasked.
    fn is_garbage(&self, owner: &Owner, tracker: &ObjectKey) -> bool;

    fn judge_delete(&self, tracker: &Arc<Record>, object: &Object, facts: &dyn Facts) -> Known<Option<Finding>>;
}

/// What the tool would do about a change that it has yet to carry out.
pub trait Planner: Sync {
    /// The change that the tool begins by storing this record, if it announces its changes.
    fn begun_by(&self, _record: &Object, _json: &str) -> Option<Change> {
        None
    }

    /// Where the owner would put an object of its source. `None` for one that it does not keep, such as a hook.
    fn place(&self, _owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, Renamed> {
        Ok(Some(rendered.key.clone()))
    }

    /// `None` if the owner's records are not those of one that could make the change.
    fn midway(&self, owner: &Owner, change: &Change) -> Option<Midway>;

    /// Whether the owner, as it is midway, would send the delete of an object that the change drops.
    fn deletes(&self, midway: &Owner, change: &Change, object: &Object) -> bool;

    /// Why it might leave the object after all, where that depends on something which its records do not show.
    fn doubt(&self, _midway: &Owner, _change: &Change, _object: &Object) -> Option<&'static str> {
        None
    }

    /// Who sends the deletes in a usual install, unless whoever asks for the change does.
    fn controller(&self, _owner: &Owner, _settings: &Settings) -> Option<User> {
        None
    }
}

/// The owner gives its objects other names than those in the manifests, so they cannot be compared.
#[derive(Debug, thiserror::Error)]
#[error("{owner} changes the name of {key}: give what {renderer} prints")]
pub struct Renamed {
    pub owner: OwnerId,
    pub key: ObjectKey,
    /// The command that prints them under their final names.
    pub renderer: &'static str,
}

/// An owner in the middle of a change: it has applied its new source, and is about to prune.
pub struct Midway {
    /// The owner, with its records as they are at that point.
    pub owner: Owner,
    /// The keys that it listed before the change, whether the change keeps them or not.
    pub had: Vec<ObjectKey>,
    /// The annotations that it has put on each object of its source, if it claims only objects that have them.
    pub annotations: Labels,
    /// Present if the tool stores its whole plan before it acts.
    pub announcement: Option<Announcement>,
}

pub struct Announcement {
    /// The record that holds the plan.
    pub record: ObjectKey,
    /// Such as "upgrade".
    pub noun: &'static str,
    /// The change takes back one that failed. Refusing it would leave things broken.
    pub is_repair: bool,
}

impl Midway {
    /// For a tool that announces nothing, and deletes from what its records list.
    pub fn of(owner: Owner) -> Self {
        let had = owner.entries().filter(|entry| entry.state != EntryState::Hook).map(|entry| entry.key.clone());
        Self { had: had.collect(), owner, annotations: Labels::new(), announcement: None }
    }
}

/// The sentences and commands for whoever was refused.
pub trait Advisor: Sync {
    /// What the refusal does to this owner, and how to make it let go of the object without deleting it.
    fn way_out(&self, owner: &Owner, object: &Object) -> Message;

    fn advice(&self, owner: &Owner) -> Advice;

    fn retry(&self, owner: &OwnerId) -> Retry;

    /// The annotation, as `KEY=VALUE`, that makes the tool leave the object in place once it is out of the source.
    fn keep_mark(&self, _object: &Object) -> Option<String> {
        None
    }
}

/// What to tell the user of one owner.
pub struct Advice {
    /// How to have it delete an object that it wants now. It follows the words "To delete it,".
    pub proper_delete: &'static str,
    /// How a deleted object that it wants comes back. It follows the words "delete it, and".
    pub remake: Message,
    /// What it does about objects that it has pruned and undo has restored. It follows the word "It".
    pub after_undo: &'static str,
    /// What to do when it has dropped most of what it had, where a way out for each object would be the wrong advice.
    pub after_mass_prune: Option<Message>,
    /// What to do when undo has restored its objects, if its records still say that it is uninstalled.
    pub reinstate: Option<Message>,
    /// Sets an override for the whole change, in place of one on each object.
    pub give_consent: Option<Command>,
    /// The records that take such an override, so that it counts for the next change, of whichever sort that is.
    pub takes_consent: Vec<ObjectKey>,
    /// Deletes its records and nothing else, for a tool whose records outlive their use.
    pub forget: Option<Command>,
}

impl Advice {
    pub fn new(proper_delete: &'static str, remake: impl Into<Message>) -> Self {
        Self {
            proper_delete,
            remake: remake.into(),
            after_undo: "no longer lists them, so nothing updates or guards them. Put them back in its source.",
            after_mass_prune: None,
            reinstate: None,
            give_consent: None,
            takes_consent: Vec::new(),
            forget: None,
        }
    }
}

/// How to have an owner try a refused delete again.
pub struct Retry {
    /// It follows the words "If it was refused,".
    pub advice: Message,
    /// The annotation that has it try at once, when it is set to a new value.
    pub wake_mark: Option<&'static str>,
}

impl Retry {
    pub fn by_hand(advice: impl Into<Message>) -> Self {
        Self { advice: advice.into(), wake_mark: None }
    }
}
