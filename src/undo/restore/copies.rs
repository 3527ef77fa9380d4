//! Several IDs can each have an object of one name. The first may be the real one, and the second what a tool made in its
//! place. Or the first was replaced on purpose, and the second is what the accident took. Nothing tells these apart, so a
//! restore does not choose.

use std::collections::BTreeSet;

use super::live::Live;
use super::outcome::NotBack;
use super::plan::Planner;
use super::{compare, namespaces};
use crate::formats::text::first_few;
use crate::undo::FullObject;
use crate::undo::contents::Item;

/// Whether `later` is `earlier` made again, so that it does not matter which is restored.
fn is_alike(earlier: &FullObject, later: &FullObject) -> bool {
    if earlier.key().is_namespace() {
        return namespaces::continues(later, earlier);
    }
    if earlier.volume_name().is_some() || later.volume_name().is_some() {
        return earlier.volume_name() == later.volume_name();
    }
    compare::in_body(earlier, later).is_empty() && compare::in_metadata(earlier, later).is_empty()
}

/// The copy that someone has restored already, or else the newest.
pub fn likeliest<'a>(copies: &'a [Item], live: &Live) -> Option<&'a Item> {
    if copies.len() < 2 {
        return copies.first();
    }
    let newest = copies.last()?;
    let present = live.standing(newest.key()).ok().flatten();
    let restored = copies.iter().rfind(|copy| present.is_some_and(|present| is_alike(&copy.saved, present)));
    Some(restored.unwrap_or(newest))
}

impl<'a> Planner<'a> {
    /// The other copies of its name that are not like it.
    pub(super) fn rivals(&self, item: &Item) -> Vec<&'a Item> {
        let copies = self.incident.chosen.get(item.key()).into_iter().flatten();
        copies
            .filter(|copy| copy.id != item.id && !item.key().is_volume() && !is_alike(&copy.saved, &item.saved))
            .collect()
    }

    /// The IDs between which someone has yet to choose. A release's records are chosen together, so that two IDs'
    /// revisions are never mixed.
    pub(super) fn undecided(&self, item: &'a Item) -> BTreeSet<&'a str> {
        let is_present =
            |copy: &Item| matches!(self.live.standing(copy.key()), Ok(Some(live)) if is_alike(&copy.saved, live));
        let mut rivals = self.rivals(item);
        if let Some(owner) = item.record_of.clone() {
            for sibling in self.items {
                if sibling.record_of.as_ref() == Some(&owner) && !is_present(sibling) {
                    rivals.extend(self.rivals(sibling));
                }
            }
        }
        if rivals.is_empty() || is_present(item) {
            return BTreeSet::new();
        }
        rivals.into_iter().chain([item]).map(|copy| copy.id.as_str()).collect()
    }

    pub(super) fn check_decided(&self, item: &'a Item) -> Result<(), NotBack> {
        let ids = self.undecided(item);
        if ids.is_empty() {
            return Ok(());
        }
        Err(NotBack::LeftOut(format!(
            "it was deleted more than once, and is not the same in each ID. First restore the one that you want by itself: see {}",
            first_few(&ids, ids.len())
        ).into()))
    }
}
