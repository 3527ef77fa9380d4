//! What an adapter reports about an owner, an object or a record. A tool fills in only the fields that it has a notion
//! of.

use jiff::Timestamp;

use crate::model::{Grant, Object, ObjectKey, Override, Owner, OwnerId};

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct OwnerStatus<'a> {
    pub is_deleting: bool,
    /// Whether deleting the owner deletes anything.
    pub cascades: bool,
    /// The record that shows an uninstall under way, and when that was written.
    pub uninstall: Option<(&'a ObjectKey, Option<Timestamp>)>,
    /// When its current sync began. For a tool that sends all deletes at once, this separates one prune from the next.
    pub prune_began: Option<Timestamp>,
    /// It sends a refused delete again, so a delete of one of its children can be refused now and allowed later.
    pub retries: bool,
    /// In its current operation, it would not show its user that a delete was refused.
    pub hides_refusals: bool,
    /// Its children are previews, which come and go with pull requests.
    pub makes_previews: bool,
    /// `Some` while it is trying no delete. The text is a timestamp for a tool whose runs show only as a change of that
    /// timestamp, and otherwise empty.
    pub idle_since: Option<&'a str>,
    /// It is going to apply its source for the first time.
    pub is_new: bool,
    /// Its next run would adopt an object that has its marks.
    pub can_adopt: bool,
    /// Its spec has changed, and it has yet to act on that.
    pub is_outdated: bool,
    pub progress: Option<Progress>,
    /// The objects that it has yet to create or change, in order, for a tool that prunes before it applies.
    pub unapplied: &'a [ObjectKey],
    pub consent: Option<Consent<'a>>,
}

/// How far an owner has got with the repository that it follows.
#[derive(Clone, Copy)]
pub struct Progress {
    /// Fingerprints of the repository, and of the revision that the owner last began to apply.
    pub repository: u64,
    pub revision: u64,
    pub is_applying: bool,
}

/// An override that someone has given to an owner's change as a whole.
pub struct Consent<'a> {
    pub written: &'a Override,
    /// When the change began, if it has.
    pub began: Option<Timestamp>,
}

impl<'a> OwnerStatus<'a> {
    /// The defaults that every adapter starts from.
    pub fn plain(owner: &Owner) -> Self {
        Self { is_deleting: owner.anchor().is_some_and(Object::is_terminating), cascades: true, ..Self::default() }
    }

    pub fn has_yet_to_apply(&self, key: &ObjectKey) -> bool {
        let next = self.unapplied.get(self.unapplied.partition_point(|entry| entry < key));
        next.is_some_and(|entry| key.is_meant_by(entry))
    }

    /// Whether it has yet to act on a change to its own spec, or on the commit that makes `other` prune.
    pub fn is_behind(&self, other: &Self) -> bool {
        let lags = |(own, others): (Progress, Progress)| {
            own.repository == others.repository && (own.revision != others.revision || own.is_applying)
        };
        self.is_outdated || self.progress.zip(other.progress).is_some_and(lags)
    }

    /// The override for the whole change. It stays valid for a change that began before it expired.
    pub fn valid_consent(&self, now: Timestamp) -> Option<&'a Grant> {
        let Consent { written, began } = self.consent.as_ref()?;
        written.is_valid(began.map_or(now, |began| began.min(now))).then_some(&written.grant)
    }
}

/// What one tool's marks and field managers on an object say, whichever owner they name.
#[derive(Default)]
pub struct ObjectStatus {
    /// The tool has marked it as one to delete when it is no longer wanted. Copied marks, and an object that the tool
    /// was told to leave, do not count.
    pub is_prunable: bool,
    /// The tool's controller is deleting it, and it has the tool's marks but none of its writes.
    pub is_pruned_unwritten: bool,
    /// The delete is from a controller that reads keep marks from a cache, and so can miss one that is new.
    pub keep_mark_may_be_missed: bool,
    /// The generator, such as an ApplicationSet, that made the object and is now deleting it.
    pub pruned_by_generator: Option<OwnerId>,
    /// The owner that someone has marked it for by hand, so that the owner can adopt it, and when.
    pub promised_to: Option<(OwnerId, Option<Timestamp>)>,
}

/// What the metadata of a record tells.
#[derive(Default)]
pub struct RecordStatus {
    /// `None` if the object is no record after all.
    pub owner: Option<OwnerId>,
    /// It only tells what its owner once had.
    pub is_history: bool,
    /// The tool may delete it in any upgrade, to keep its history short.
    pub may_be_trimmed: bool,
}
