//! What a tool's file provides: its declaration, and how to read its records, judge by them and advise its user.

use std::sync::Arc;

use super::{Context, Position, Query, RecordKind, ToolPolicy};
use crate::model::{Facts, Finding, Known, Object, ObjectKey, Owner, OwnerId, Record, Settings, Shrinkage, Tool};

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
    /// It came after the first release. So that an upgrade refuses nothing new, what is found only by its records
    /// warns, except under the preset `recommended`.
    pub is_added_later: bool,
    pub reader: &'static dyn Reader,
    pub judge: &'static dyn Judge,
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
    fn leads(&self, object: &Object, listers: &[OwnerId], policy: &ToolPolicy) -> Vec<OwnerId>;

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

    /// Whether deleting the owner deletes this object, which it lists as live.
    fn takes_along(&self, owner: &Owner, object: &Object) -> bool;

    /// Whether the owner would leave the object in place, were it taken out of the owner's source.
    fn spares(&self, owner: &Owner, object: &Object) -> bool;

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

/// The sentences and commands for whoever was refused.
pub trait Advisor: Sync {
    /// What the refusal does to this owner, and how to make it let go of the object without deleting it.
    fn way_out(&self, owner: &Owner, object: &Object) -> String;

    /// How to have this owner delete an object that it wants now, to follow the words "To delete it,".
    fn proper_delete(&self) -> &'static str;

    /// How to have this owner try a refused delete again, to follow the words "If it was refused,".
    fn retry(&self, owner: &OwnerId) -> String;

    /// The command that deletes the owner's records and nothing else, for a tool whose records outlive their use.
    fn forget(&self, _owner: &Owner) -> Option<String> {
        None
    }

    /// The annotation, as `KEY=VALUE`, that makes the tool leave the object in place once it is out of the source.
    fn keep_mark(&self, _object: &Object) -> Option<String> {
        None
    }
}
