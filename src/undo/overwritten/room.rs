//! How many old values are kept. A chart with a random value changes its Secret at every sync, and it is the first old value
//! that the stored data needs. So changes have room of their own, apart from deletes, and no change pushes out a first value.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::{Change, NotSaved};
use crate::policy::UndoPolicy;
use crate::undo::parts::Part;
use crate::undo::room::PartCache;
use crate::undo::{Error, Mistake, Receipt, SETTLED};

/// How many old values of a key stay besides its first and its latest.
const LONGEST_LASTING: usize = 2;
/// How many changes of a key are saved while the sweep cannot yet tell whether they have happened, and so removes none.
const MAX_UNSETTLED: usize = 5;

fn changes(cache: &PartCache) -> impl Iterator<Item = (&Part, &Change)> {
    cache.parts().filter_map(|part| Some((&**part, part.receipt.change.as_ref()?)))
}

/// For each key of this change, the times of its saved changes.
fn histories(cache: &PartCache, uid: &str, change: &Change) -> Vec<BTreeSet<Timestamp>> {
    let of_secret: Vec<_> = changes(cache).filter(|(part, _)| part.receipt.object.uid == uid).collect();
    let history = |key| {
        let of_key = of_secret.iter().filter(|(_, earlier)| earlier.compared_keys().any(|other| other == key));
        of_key.map(|(part, _)| part.receipt.time).collect()
    };
    change.compared_keys().map(history).collect()
}

/// How long the oldest of the values that this change replaces has been in place. `None` if a key has no saved change.
pub fn time_in_place(cache: &PartCache, uid: &str, change: &Change, now: Timestamp) -> Option<SignedDuration> {
    let written: Option<Vec<Timestamp>> =
        histories(cache, uid, change).iter().map(|times| times.last().copied()).collect();
    Some(now.duration_since(written?.into_iter().min()?))
}

/// Whether a change of this weight may be saved. All together get a quarter of the cap, and a namespace three quarters of
/// what the others leave of that. A repeated change gets only the first half of that share.
pub fn check(cache: &PartCache, receipt: &Receipt, weight: usize, policy: &UndoPolicy) -> Result<(), NotSaved> {
    let Some(change) = &receipt.change else { return Ok(()) };
    let mut own = weight;
    let mut others = 0;
    for (part, _) in changes(cache) {
        if part.receipt.object.namespace == receipt.object.namespace {
            own += part.weight();
        } else {
            others += part.weight();
        }
    }
    let share = (policy.max_bytes() / 4).saturating_sub(others) / 4 * 3;
    let histories = histories(cache, &receipt.object.uid, change);
    if histories.iter().any(BTreeSet::is_empty) {
        return if own <= share { Ok(()) } else { Err(Error::NoRoom.into()) };
    }
    let is_unsettled = |time: &&Timestamp| receipt.time.duration_since(**time) <= SETTLED;
    let is_in_a_loop = histories.iter().all(|times| times.iter().filter(is_unsettled).count() >= MAX_UNSETTLED);
    if is_in_a_loop || own > share / 2 { Err(NotSaved::TooOften) } else { Ok(()) }
}

/// Of these changes, the oldest first, those that can go. Each key keeps its first old value, its latest, and those in between
/// that were in place the longest, since the most data was written with them. What a restore has replaced stays too.
pub fn superseded<'a>(mistakes: &[&'a Mistake]) -> Vec<&'a Mistake> {
    let mut by_key = BTreeMap::<(&str, &str), Vec<(usize, &Change)>>::new();
    let mut staying = BTreeSet::new();
    for (place, mistake) in mistakes.iter().enumerate() {
        match &mistake.first.change {
            Some(change) if !change.is_restore => {
                for key in change.compared_keys() {
                    by_key.entry((&mistake.first.object.uid, key)).or_default().push((place, change));
                }
            }
            _ => {
                staying.insert(place);
            }
        }
    }
    for mut history in by_key.into_values() {
        if let [_first, between @ .., _latest] = &mut history[..] {
            between.sort_by_key(|(_, change)| Reverse(change.lasted.unwrap_or(SignedDuration::MAX)));
        }
        staying.extend(history.iter().take(1 + LONGEST_LASTING).chain(history.last()).map(|(place, _)| *place));
    }
    let going = mistakes.iter().enumerate().filter(|(place, mistake)| !staying.contains(place) && !mistake.is_wanted());
    going.map(|(_, mistake)| *mistake).collect()
}
