//! What a tool's file provides: its declaration, and how to read its records, judge by them, tell its
//! owners' kin, foresee a change and advise its user.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{Context, Position, PruneStyle, Query, RecordKind, ToolPolicy};
use crate::model::{
    Change, EntryState, Facts, Finding, Grant, Known, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings,
    Shrinkage, Tool, User,
};

/// The watches, the live reads, `--state`, the policy's switch and schema, and the chart's RBAC all follow from this.
pub struct Declaration {
    pub tool: Tool,
    /// gcguard gets, lists and watches these, and needs no other right for the tool.
    pub kinds: &'static [&'static RecordKind],
    /// The annotations among its marks, which are kept on the owners that other owners deploy.
    pub mark_annotations: &'static [&'static str],
    /// Whether objects that it never touched often have its labels.
    pub has_common_labels: bool,
    /// Whether a ServiceAccount of this name is the tool's own controller.
    pub is_controller_account: fn(&str) -> bool,
    pub reader: &'static dyn Reader,
    pub judge: &'static dyn Judge,
    pub lineage: &'static dyn Lineage,
    pub planner: &'static dyn Planner,
    pub advisor: &'static dyn Advisor,
}

/// From the cluster's objects to records, and the way to an owner's records.
pub trait Reader: Sync {
    /// Boils an object of one of its kinds down to a record. `None` if it can say nothing about this cluster.
    fn read(&self, object: &Object, json: &str) -> Option<Record>;

    /// Whether the record is about this cluster, for a tool whose settings decide that.
    fn is_local(&self, _record: &Record, _settings: &Settings, _policy: &ToolPolicy) -> bool {
        true
    }

    /// The reads that fetch an owner's records afresh. `known` is the owner as last seen.
    fn queries(&self, owner: &OwnerId, known: Option<&Owner>) -> Vec<Query>;

    /// The owners that the object's marks name. Marks get copied, so these are leads and prove nothing. `listers` are
    /// this tool's owners that are already known to list the object.
    fn marked_owners(&self, object: &Object, listers: &[OwnerId], policy: &ToolPolicy) -> Vec<OwnerId>;

    /// The owner of which this object, of one of the tool's kinds, is a record. Only its metadata is known.
    fn owner_of(&self, kind: &RecordKind, object: &Object) -> Option<OwnerId> {
        let is_selected = kind.selector.is_empty() || object.label(kind.selector).is_some();
        is_selected.then(|| OwnerId::named_after(kind.tool, &object.key))
    }

    /// Whether the tool may delete this record in any upgrade, to keep its history short.
    fn may_trim(&self, _record: &Object) -> bool {
        false
    }

    /// Whether this record only tells what its owner once had.
    fn is_history(&self, _record: &Object) -> bool {
        false
    }

    /// Makes one owner's deleted records, as whole objects, what they were before its uninstall began.
    fn revive(&self, _records: &mut [&mut Value]) {}

    /// An unreadable record without which the owner's claims cannot be told.
    fn fault<'a>(&self, owner: &'a Owner) -> Option<&'a Record> {
        owner.records().find(|record| record.fault.is_some())
    }
}

/// From an owner's records to what the tool means to do.
pub trait Judge: Sync {
    /// The claim of an owner that lists the object.
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position>;

    fn is_deleting(&self, owner: &Owner) -> bool {
        owner.anchor().is_some_and(Object::is_terminating)
    }

    /// The record that shows an uninstall under way, and when that was written.
    fn uninstall_began(&self, _owner: &Owner) -> Option<(ObjectKey, Option<Timestamp>)> {
        None
    }

    /// For a request on which the owner's claim is unsure.
    fn prune_style(&self, _owner: &Owner, _request: &Request) -> PruneStyle {
        PruneStyle::Unknown
    }

    /// What tells one prune whose deletes come all at once from the next.
    fn prune_began(&self, _owner: &Owner) -> Option<Timestamp> {
        None
    }

    /// Whether the owner's records show that it is dropping this key, which they list.
    fn drops(&self, owner: &Owner, key: &ObjectKey) -> bool {
        owner.records().any(|record| record.lists(key) == Some(EntryState::Dropped))
    }

    /// Whether the owner has yet to create or change this object, and prunes first.
    fn has_yet_to_apply(&self, _owner: &Owner, _key: &ObjectKey) -> bool {
        false
    }

    /// Whether the tool's controller sent this delete, of an object that has the tool's marks and none of its writes.
    fn prunes_unwritten(&self, _request: &Request, _policy: &ToolPolicy) -> bool {
        false
    }

    /// Whether the tool itself has marked the object as one to delete when it is no longer wanted. Copied marks, and an
    /// object that it was told to leave, do not count.
    fn is_its_to_delete(&self, _object: &Object) -> bool {
        false
    }

    /// Whether deleting the owner deletes anything.
    fn cascades(&self, _owner: &Owner) -> bool {
        true
    }

    /// Whether deleting the owner deletes this object, which it lists as live.
    fn takes_along(&self, owner: &Owner, object: &Object) -> bool;

    /// Whether the owner would leave the object in place, were it taken out of the owner's source.
    fn spares(&self, owner: &Owner, object: &Object) -> bool;

    /// Whether this delete is from a controller that reads keep marks from a cache, and so can miss one that is new.
    fn may_miss_keep_mark(&self, _request: &Request) -> bool {
        false
    }

    /// How much of what it had the owner is dropping, where its records show that.
    fn shrinkage(&self, _owner: &Owner) -> Option<Shrinkage> {
        None
    }

    /// Whether the tool itself takes this tracker of the owner for garbage, and will delete it unasked.
    fn collects(&self, _owner: &Owner, _tracker: &ObjectKey) -> bool {
        false
    }

    /// Judges the delete of a tracker.
    fn judge_tracker(&self, _tracker: &Arc<Record>, _object: &Object, _facts: &dyn Facts) -> Known<Option<Finding>> {
        Ok(None)
    }
}

/// How the tool's owners make, and succeed, one another. A tool with no controller needs none of it.
pub trait Lineage: Sync {
    /// The generator that made this owner, if it is the one that is deleting it.
    fn generator(&self, _request: &Request) -> Option<OwnerId> {
        None
    }

    /// Whether a delete of one of its children can be refused now and allowed later.
    fn can_be_held(&self, _owner: &Owner) -> bool {
        false
    }

    /// Whether its children are previews, which come and go with pull requests.
    fn makes_previews(&self, _owner: &Owner) -> bool {
        false
    }

    /// `Some` while it is trying no delete. The text differs after a failure, where nothing else shows a run.
    fn rested<'a>(&self, _owner: &'a Owner) -> Option<&'a str> {
        None
    }

    /// Whether it is going to apply its source, and has not done so yet.
    fn is_new(&self, _owner: &Owner) -> bool {
        false
    }

    /// Whether it has yet to act on the change that makes `other` prune, or on a change to its own spec.
    fn is_behind(&self, _owner: &Owner, _other: &Owner) -> bool {
        false
    }

    /// The owner that someone has marked the object for by hand, so that it can adopt it, and when.
    fn promised_to(&self, _object: &Object) -> Option<(OwnerId, Option<Timestamp>)> {
        None
    }

    /// Whether its next run would take an object that is marked for it.
    fn can_adopt(&self, _owner: &Owner) -> bool {
        false
    }

    /// The merge patch that keeps this anchor or generator, given whole, from changing what it has made.
    fn suspension(&self, _record: &Value) -> Option<Value> {
        None
    }
}

/// What the tool would do about a change that it has yet to carry out.
pub trait Planner: Sync {
    /// Whether it stores its whole plan before it acts.
    fn announces(&self) -> bool {
        false
    }

    /// The change that the tool begins by storing this record.
    fn begun_by(&self, _record: &Object, _json: &str) -> Option<Change> {
        None
    }

    /// Where the owner would put an object of its source. `None` for one that it does not keep, such as a hook.
    fn place(&self, _owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, String> {
        Ok(Some(rendered.key.clone()))
    }

    /// Gives an object of the source the marks without which the owner would not want it.
    fn mark(&self, _owner: &Owner, _object: &mut Object) {}

    /// `None` if the owner's records are not those of one that could make the change.
    fn stage(&self, owner: &Owner, change: &Change) -> Option<Stage>;

    /// Whether the staged owner would send the delete of an object that the change drops.
    fn deletes(&self, staged: &Owner, change: &Change, object: &Object) -> bool;

    /// Who sends the deletes in a usual install, unless whoever asks for the change does.
    fn controller(&self, _owner: &Owner, _policy: &ToolPolicy) -> Option<User> {
        None
    }

    /// The override that someone has given the owner's change as a whole.
    fn consent<'a>(&self, _owner: &'a Owner, _now: Timestamp) -> Option<&'a Grant> {
        None
    }
}

/// An owner in the middle of a change.
pub struct Stage {
    /// With the records that it has while it deletes.
    pub owner: Owner,
    /// The keys that it had, of which the change may keep any.
    pub had: Vec<ObjectKey>,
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

impl Stage {
    /// For a tool that announces nothing, and deletes from what its records list.
    pub fn of(owner: Owner) -> Self {
        let had = owner.entries().filter(|entry| entry.state != EntryState::Hook).map(|entry| entry.key.clone());
        Self { had: had.collect(), owner, announcement: None }
    }
}

/// The sentences and commands for whoever was refused.
pub trait Advisor: Sync {
    /// What the refusal does to this owner, and how to make it let go of the object without deleting it.
    fn way_out(&self, owner: &Owner, object: &Object) -> String;

    /// All that there is to say to an owner that has dropped most of what it had, where a way out for each object would
    /// be the wrong advice.
    fn way_back(&self, _owner: &Owner) -> Option<String> {
        None
    }

    /// The command that gives the owner's change as a whole an override.
    fn give_consent(&self, _owner: &Owner) -> Option<String> {
        None
    }

    /// Whether the owner, as it deletes now, would not show its user a refusal.
    fn hides_refusals(&self, _owner: &Owner) -> bool {
        false
    }

    /// How to have this owner delete an object that it wants now, to follow the words "To delete it,".
    fn proper_delete(&self) -> &'static str;

    /// How a deleted object that it wants comes back, to follow the words "delete it, and".
    fn remake(&self, owner: &Owner) -> String;

    /// How to have this owner try a refused delete again, to follow the words "If it was refused,".
    fn retry(&self, owner: &OwnerId) -> String;

    /// What this owner, which stays, does about objects that it has pruned and undo has restored. It follows its name.
    fn after_undo(&self) -> &'static str {
        "no longer lists them, so nothing updates or guards them. Put them back in its source."
    }

    /// What to do when undo has restored the owner's objects, if its records still say that it is uninstalled.
    fn reinstate(&self, _owner: &Owner) -> Option<String> {
        None
    }

    /// The annotation that has this owner try again at once, when it is set to a new value.
    fn wake_mark(&self, _owner: &OwnerId) -> Option<&'static str> {
        None
    }

    /// The command that deletes the owner's records and nothing else, for a tool whose records outlive their use.
    fn forget(&self, _owner: &Owner) -> Option<String> {
        None
    }

    /// The annotation, as `KEY=VALUE`, that makes the tool leave the object in place once it is out of the source.
    fn keep_mark(&self, _object: &Object) -> Option<String> {
        None
    }
}
