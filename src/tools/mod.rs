//! One module for each deploy tool. Its adapter reads the tool's records and says what an owner means to do with an
//! object. Only the adapter knows the tool's marks: the labels and annotations by which an object names its owner.
//!
//! Pulumi and Kusion keep no records in the cluster, so their files have no adapter.

mod adapter;
pub mod argocd;
pub mod flux;
mod flux_operator;
mod helm;
mod hubs;
mod inventory_id;
mod kpt;
mod kubevela;
pub mod kusion;
mod listless;
pub mod pulumi;
mod record_kinds;
mod status;
#[cfg(test)]
mod tests;
mod unpack;

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub use self::adapter::{
    Advice, Advisor, Announcement, Declaration, Judge, Midway, Planner, Reader, Renamed, Retry, Trackers,
};
pub use self::hubs::{Applier, Hub, OnASpoke, RemoteEntry, applier, marks_of, remote_entries};
pub use self::record_kinds::{
    Pick, Query, RecordKind, Role, change_begun_by, children, doomed_record, has_trackers, is_tracker, owner_of_record,
    record_kinds, record_status,
};
use self::status::{Consent, Progress, RecordStatus};
pub use self::status::{ObjectStatus, OwnerStatus};
use crate::model::kinds::Kinds;
use crate::model::{
    Change, Entry, EntryState, Intent, Message, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings,
    Shrinkage, Tool,
};

/// Indexed by each tool's `place`.
static ADAPTERS: &[&Declaration] = &[
    &kubevela::DECLARATION,
    &helm::DECLARATION,
    &flux::DECLARATION,
    &argocd::DECLARATION,
    &kpt::DECLARATION,
    &flux_operator::DECLARATION,
    &listless::kapp::DECLARATION,
    &listless::apply_set::DECLARATION,
];

pub fn all_tools() -> impl Iterator<Item = Tool> + Clone {
    ADAPTERS.iter().map(|adapter| adapter.tool)
}

/// The owners that the object's marks name, with each tool set up as it usually is. Marks get copied, and prove
/// nothing.
pub fn marked_owners(object: &Object) -> Vec<OwnerId> {
    all_tools().flat_map(|tool| adapter(tool).reader.marked_owners(object, &[], &Settings::default())).collect()
}

pub fn keeps_a_list(tool: Tool) -> bool {
    adapter(tool).kinds.iter().any(|kind| !kind.role.is_auxiliary())
}

pub fn status(owner: &Owner) -> OwnerStatus<'_> {
    adapter(owner.id.tool).judge.owner_status(owner)
}

pub fn advice(owner: &Owner) -> Advice {
    adapter(owner.id.tool).advisor.advice(owner)
}

pub fn adapter(tool: Tool) -> &'static Declaration {
    ADAPTERS[tool.0.place]
}

pub static TOOL_IDS: LazyLock<Vec<&str>> = LazyLock::new(|| all_tools().map(Tool::id).collect());

impl<'de> Deserialize<'de> for Tool {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let id = String::deserialize(input)?;
        all_tools().find(|tool| tool.id() == id).ok_or_else(|| D::Error::unknown_variant(&id, &TOOL_IDS))
    }
}

impl JsonSchema for Tool {
    fn schema_name() -> Cow<'static, str> {
        "Tool".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let description = "A deploy tool whose records gcguard reads.";
        schemars::json_schema!({"description": description, "type": "string", "enum": *TOOL_IDS})
    }
}

/// What an adapter may look at, besides the owner, to work out the owner's claim on an object.
pub struct Context<'a> {
    pub object: &'a Object,
    /// The request, unless this owner cannot be the one that sent it.
    pub request: Option<&'a Request>,
    /// Every owner that lists the object, this one included.
    pub listers: &'a [Arc<Owner>],
    pub settings: &'a Settings,
    pub kinds: Kinds<'a>,
    pub now: Timestamp,
    /// The request is from a hub's user, which a tool also acts as in its own cluster if it reaches that as it does the others.
    pub is_from_hub: bool,
}

impl Context<'_> {
    /// The request, if this owner could have sent it: a tool prunes only what is not marked for another owner.
    fn sent_by(&self, marks: Marks) -> Option<&Request> {
        if marks == Marks::Other { None } else { self.request }
    }

    fn sent_by_controller(&self, marks: Marks) -> bool {
        self.sent_by(marks).is_some_and(|request| self.is_from_hub || request.user.service_account().is_some())
    }

    /// The other owners of the same tool that list the object.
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
        match marks.map(name_this_owner) {
            Some(true) => Self::This,
            Some(false) => Self::Other,
            None => Self::Nobody,
        }
    }
}

/// A claim, with what the rules need in order to weigh it against another.
#[derive(Clone, Debug)]
pub struct Position {
    pub intent: Intent,
    pub marks: Marks,
    pub backing: Backing,
}

/// What stands behind a claim, and so how far it can be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backing {
    /// A controller keeps the record true.
    Reconciled,
    /// A command wrote the record once, and it may have outlived its use.
    Leftover,
    /// There is no record here, only the object's marks, and those may have outlived their owner.
    Marks,
    /// The owner refuses to take the object over while another's mark stands.
    Waiting,
    /// Wanted through a tracker that is already terminating, with the way to save the app.
    Doomed { tracker: ObjectKey, remedy: Message },
}

/// What an owner whose claim is `Unsure` is doing, if it is the sender of the delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PruneStyle {
    /// Anything: it also deletes in order to make an object anew, or to clean up.
    Unknown,
    /// Pruning, after it has applied. It tries every delete, and after a refusal starts over.
    InPasses,
    /// Pruning, with all deletes side by side, and no second try.
    AllAtOnce,
    /// Being uninstalled.
    Teardown,
}

impl Shrinkage {
    /// `dropped` has an item for each object that the owner had, which is true if the owner is dropping it.
    fn tally(dropped: impl Iterator<Item = bool>) -> Self {
        let mut sum = Self { dropped: 0, had: 0 };
        for is_dropped in dropped {
            sum.had += 1;
            sum.dropped += usize::from(is_dropped);
        }
        sum
    }

    /// For a tool whose one record marks what it is about to remove.
    fn marked_in(owner: &Owner) -> Self {
        let had = owner.entries().filter(|entry| entry.state != EntryState::Hook);
        Self::tally(had.map(|entry| entry.state == EntryState::Dropped))
    }
}

/// For a tool whose one record marks what it is about to remove: that record's entries during a change.
fn entries_during(change: &Change, record: &Record) -> impl Iterator<Item = Entry> {
    record.entries().iter().map(|Entry { key, state }| {
        let state = match state {
            EntryState::Hook => EntryState::Hook,
            _ if change.keeps(key) => EntryState::Live,
            _ => EntryState::Dropped,
        };
        Entry { key: key.clone(), state }
    })
}

/// A hash of the fields that say what an owner deploys and where to. It is only compared within one process.
fn fingerprint(fields: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(fields)
}

/// A path in a repository, without a leading `./` or a trailing slash.
fn bare_path(path: &str) -> &str {
    let bare = path.trim_start_matches("./").trim_matches('/');
    if bare == "." { "" } else { bare }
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
fn marked(tool: Tool, (namespace, name): (&str, &str)) -> Option<OwnerId> {
    (is_label_value(namespace) && is_name(name)).then(|| OwnerId::new(tool, namespace, name))
}
