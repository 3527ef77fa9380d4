//! What the deploy tools have done since a mistake, and what they will make of its restore.

use std::sync::Arc;

use super::compare;
use super::outcome::NotBack;
use super::plan::Planner;
use crate::formats::text::first_few;
use crate::model::{EntryState, Message, Owner, OwnerId, message};
use crate::tools::advice;
use crate::undo::FullObject;
use crate::undo::contents::Item;

impl Planner<'_> {
    fn live_records(&self, owner: &OwnerId) -> Result<&[FullObject], NotBack> {
        match self.live.records.get(owner) {
            Some(Ok(records)) => Ok(records),
            Some(Err(error)) => {
                Err(NotBack::Failed(format!("the records of {owner} cannot be read: {}", error.in_detail()).into()))
            }
            None => Ok(&[]),
        }
    }

    /// Fails for a record whose owner has been installed again. Old revisions beside the new ones would take it over.
    pub(super) fn check_not_reinstalled(&self, item: &Item) -> Result<(), NotBack> {
        let Some(owner) = item.record_of.clone() else { return Ok(()) };
        let is_ours = |live: &FullObject| {
            let mut saved = self.incident.everything().filter(|copy| copy.key() == live.key());
            saved.any(|copy| copy.saved.uid() == live.uid() || compare::in_body(&copy.saved, live).is_empty())
        };
        let is_saved_kind = |live: &&FullObject| {
            let key = live.key();
            let mut saved = self.incident.everything().filter(|other| other.key().is(key.group(), key.kind()));
            saved.any(|other| other.record_of.as_ref() == Some(&owner))
        };
        if self.live_records(&owner)?.iter().filter(is_saved_kind).all(is_ours) {
            return Ok(());
        }
        Err(NotBack::LeftOut(format!("{owner} has been installed again, and keeps its own records").into()))
    }

    /// For each owner that has pruned what is now back, and still does not want it.
    pub(super) fn notes_on_pruners(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (owner, keys) in &self.incident.pruned {
            let live = self.live_records(owner);
            let records: Vec<_> = live.iter().copied().flatten().filter_map(FullObject::as_record).collect();
            let is_wanted = |key| records.iter().any(|record| record.lists(key) == Some(EntryState::Live));
            let unwanted: Vec<_> =
                keys.iter().filter(|key| self.outcomes.contains_key(*key) && !is_wanted(key)).collect();
            if !unwanted.is_empty() && !live.is_ok_and(<[FullObject]>::is_empty) {
                let advice = advice(&Owner::new(owner.clone())).after_undo;
                notes.push(format!("{owner} pruned {}. It {advice}", first_few(&unwanted, unwanted.len())));
            }
        }
        notes
    }

    /// For each owner whose records have outlived its uninstall, and still say so.
    pub(super) fn still_uninstalled(&self) -> Vec<Message> {
        let of_owner = |id: &OwnerId| {
            let mut owner = Owner::new(id.clone());
            for record in self.live_records(id).ok()?.iter().filter_map(FullObject::as_record) {
                owner.put(Arc::new(record));
            }
            Some(message![format!("{id} is not installed. "), advice(&owner).reinstate?])
        };
        self.incident.uninstalled.iter().filter_map(of_owner).collect()
    }
}
