//! One adapter a tool. An adapter reads the tool's records and says what an owner means to do with an object. The
//! labels and annotations that name an owner, its marks, are private to it.

mod argocd;
mod flux;
mod helm;
mod inventory_id;
mod kinds;
mod kpt;
mod kubevela;
#[cfg(test)]
mod tests;
mod unpack;

use std::sync::Arc;

use jiff::Timestamp;

pub use self::kinds::{Pick, Query, RecordKind, Role, doomed_record, has_trackers, is_tracker, record_kinds};
use crate::model::{
    Claim, EntryState, Facts, Finding, Known, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings, Shrinkage,
    Tool,
};
use crate::policy::Policy;

pub fn adapter(tool: Tool) -> &'static dyn Adapter {
    match tool {
        Tool::KubeVela => &kubevela::KubeVela,
        Tool::Helm => &helm::Helm,
        Tool::Flux => &flux::Flux,
        Tool::ArgoCd => &argocd::ArgoCd,
        Tool::Kpt => &kpt::Kpt,
    }
}

pub trait Adapter: Sync {
    fn record_kinds(&self) -> &'static [&'static RecordKind];

    /// Boils an object of one of those kinds down to a record. `None` if it says nothing about this cluster.
    fn read(&self, object: &Object, json: &str) -> Option<Record>;

    /// Whether the record is about this cluster, for a tool whose settings decide that.
    fn is_local(&self, _record: &Record, _settings: &Settings, _policy: &Policy) -> bool {
        true
    }

    /// The reads that fetch an owner's records afresh. `known` is the owner as last seen.
    fn queries(&self, owner: &OwnerId, known: Option<&Owner>) -> Vec<Query>;

    /// The annotations among its marks, which are kept on the owners that other owners deploy.
    fn mark_annotations(&self) -> &'static [&'static str] {
        &[]
    }

    /// The owners that the object's marks name. Marks get copied, so these are leads and prove nothing. `listers` are
    /// this tool's owners that are already known to list the object.
    fn leads(&self, object: &Object, listers: &[OwnerId], policy: &Policy) -> Vec<OwnerId>;

    fn is_deleting(&self, owner: &Owner) -> bool {
        owner.anchor().is_some_and(Object::is_terminating)
    }

    /// An unreadable record without which the owner's claims cannot be told.
    fn fault<'a>(&self, owner: &'a Owner) -> Option<&'a Record> {
        owner.records().find(|record| record.fault.is_some())
    }

    /// The claim of an owner that lists the object.
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position>;

    /// How much of what it had the owner is dropping, where its records show that.
    fn shrinkage(&self, _owner: &Owner) -> Option<Shrinkage> {
        None
    }

    /// Whether deleting the owner deletes this object, which it lists as live.
    fn takes_along(&self, owner: &Owner, object: &Object) -> bool;

    /// Whether the owner would leave the object in place, were it taken out of the owner's source.
    fn spares(&self, owner: &Owner, object: &Object) -> bool;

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

    /// Whether the tool itself takes this tracker of the owner for garbage, and will delete it unasked.
    fn collects(&self, _owner: &Owner, _tracker: &ObjectKey) -> bool {
        false
    }

    /// Whether a ServiceAccount of this name is the tool's own controller.
    fn is_controller_account(&self, _name: &str) -> bool {
        false
    }

    /// Judges the delete of a record whose kind is a [`Role::Tracker`].
    fn judge_tracker(&self, _tracker: &Arc<Record>, _object: &Object, _facts: &dyn Facts) -> Known<Option<Finding>> {
        Ok(None)
    }
}

/// What an adapter may look at, besides the owner, to tell a claim.
pub struct Context<'a> {
    pub object: &'a Object,
    /// The request, unless this owner cannot be the one that sent it.
    pub request: Option<&'a Request>,
    /// Every owner that lists the object, this one included.
    pub listers: &'a [Arc<Owner>],
    pub settings: &'a Settings,
    pub policy: &'a Policy,
    pub now: Timestamp,
}

impl Context<'_> {
    /// The request, if this owner could have sent it: a tool prunes only what is not marked for another owner.
    fn sent_by(&self, marks: Marks) -> Option<&Request> {
        self.request.filter(|_| marks != Marks::Other)
    }

    fn sent_by_controller(&self, marks: Marks) -> bool {
        self.sent_by(marks).is_some_and(|request| request.user.service_account().is_some())
    }

    fn rivals<'a>(&'a self, owner: &'a Owner) -> impl Iterator<Item = &'a Owner> {
        self.listers.iter().map(|other| &**other).filter(|other| other.id.tool == owner.id.tool && other.id != owner.id)
    }
}

/// Whom the object's marks of one tool name, as seen by one owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    This,
    Other,
    Nobody,
}

impl Marks {
    fn of<T>(marks: Option<T>, name_this_owner: impl FnOnce(T) -> bool) -> Self {
        marks.map_or(Self::Nobody, |marks| if name_this_owner(marks) { Self::This } else { Self::Other })
    }
}

/// A claim, with what the rules need in order to weigh it against another.
#[derive(Clone, Debug)]
pub struct Position {
    pub claim: Claim,
    pub marks: Marks,
    pub grip: Grip,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grip {
    /// A controller keeps the record true.
    Reconciled,
    /// A command wrote the record once, and it may have outlived its use.
    Leftover,
    /// The owner refuses to take the object over while another's mark stands.
    Waiting,
    /// Wanted through a tracker that is already terminating, with the way to save the app.
    Doomed { tracker: ObjectKey, remedy: String },
}

impl Shrinkage {
    /// From one answer for each object that the owner had: is it dropped?
    fn tally(dropped: impl Iterator<Item = bool>) -> Self {
        dropped.fold(Self { dropped: 0, had: 0 }, |sum, is| Self {
            dropped: sum.dropped + usize::from(is),
            had: sum.had + 1,
        })
    }

    /// For a tool whose one record marks what it is about to remove.
    fn marked_in(owner: &Owner) -> Self {
        let had = owner.entries().filter(|entry| entry.state != EntryState::Hook);
        Self::tally(had.map(|entry| entry.state == EntryState::Dropped))
    }
}

/// Whether text from a mark is safe to put in a label selector or a path.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
        && text.len() <= 253
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && is_name(text)
}

/// The owner that a mark names, unless no owner could have that name.
fn lead(tool: Tool, (namespace, name): (&str, &str)) -> Option<OwnerId> {
    (is_label_value(namespace) && is_name(name)).then(|| OwnerId::new(tool, namespace, name))
}
