//! The caps on saved objects. What would not fit is not saved, so that its sender is told. What is saved is evicted only
//! for newer deletes, and first from the user or the namespace that has the most.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::parts::Part;
use super::{Mistake, Receipt};
use crate::policy::UndoPolicy;

/// How many mistakes are evicted in one round, since each takes a pass over all.
const MAX_EVICTED: usize = 200;

/// Of these mistakes, each with its weight, those that have to go.
///
/// The largest is the likeliest to be a real accident, so it stays. It counts with a quarter of its weight, which leaves
/// room for new deletes below twice the cap, and does not push all others out.
pub fn excess<'a>(mut left: Vec<(&'a Mistake, usize)>, policy: &UndoPolicy) -> Vec<&'a Mistake> {
    let largest = (0..left.len()).max_by_key(|place| (left[*place].1, left[*place].0.first.time));
    let Some((_, largest)) = largest.map(|place| left.swap_remove(place)) else { return Vec::new() };
    let wanted: Vec<_> = left.extract_if(.., |(mistake, _)| mistake.is_wanted()).collect();
    let max_bytes = policy.max_bytes().saturating_sub(largest / 4 + total(&wanted));
    let max_count = policy.max_count.saturating_sub(1 + wanted.len());
    let mut gone = Vec::new();
    while gone.len() < MAX_EVICTED {
        let is_too_large = total(&left) > max_bytes;
        if !is_too_large && left.len() <= max_count {
            break;
        }
        let mut by_user = HashMap::<&str, usize>::new();
        let mut by_namespace = HashMap::<&str, usize>::new();
        for (mistake, weight) in &left {
            let share = if is_too_large { *weight } else { 1 };
            *by_user.entry(&mistake.first.user).or_default() += share;
            *by_namespace.entry(mistake.home()).or_default() += share;
        }
        // Tenants can share a controller's account, and one tenant can have many namespaces or many accounts.
        let usage = |mistake: &Mistake| {
            let namespace = by_namespace.get(mistake.home());
            (by_user.get(&*mistake.first.user).max(namespace), namespace, Reverse(mistake.first.time))
        };
        let Some(worst) = (0..left.len()).max_by_key(|place| usage(left[*place].0)) else { break };
        gone.push(left.swap_remove(worst).0);
    }
    gone
}

fn total(mistakes: &[(&Mistake, usize)]) -> usize {
    mistakes.iter().map(|(_, weight)| weight).sum()
}

/// One replica's cache of the stored parts. A part is added before it is written, so that a burst cannot outrun the watch.
#[derive(Default)]
pub struct PartCache {
    /// By name.
    parts: BTreeMap<String, Arc<Part>>,
    total: usize,
    by_namespace: HashMap<String, usize>,
    /// The weight of the mistake that each series is adding to.
    by_series: HashMap<String, usize>,
}

impl PartCache {
    pub fn parts(&self) -> impl Iterator<Item = &Arc<Part>> {
        self.parts.values()
    }

    pub fn insert(&mut self, part: Arc<Part>) {
        // Changes have room of their own, and are in none of the sums.
        if part.receipt.change.is_some() {
            self.parts.insert(part.name.clone(), part);
            return;
        }
        // The watch reports a part that was reserved already. `remove` leaves its series as it is, so that counts it only once.
        let was_cached = self.remove(&part.name);
        if !was_cached {
            *self.by_series.entry(part.receipt.series()).or_default() += part.weight();
        }
        self.total += part.weight();
        *self.by_namespace.entry(part.receipt.object.home().into()).or_default() += part.weight();
        self.parts.insert(part.name.clone(), part);
    }

    /// Gives whether it was there.
    pub fn remove(&mut self, name: &str) -> bool {
        let Some(part) = self.parts.remove(name) else { return false };
        if part.receipt.change.is_some() {
            return true;
        }
        let home = part.receipt.object.home();
        self.total -= part.weight();
        match self.by_namespace.get_mut(home) {
            Some(weight) if *weight > part.weight() => *weight -= part.weight(),
            _ => {
                self.by_namespace.remove(home);
            }
        }
        true
    }

    /// Starts the count anew for each series whose mistake is over.
    pub fn close_series(&mut self, mistakes: &[Mistake], now: Timestamp) {
        let open = mistakes.iter().filter(|mistake| mistake.is_open(now));
        self.by_series = open.map(|mistake| (mistake.first.series(), mistake.weight())).collect();
    }

    /// How much this delete may save. One mistake gets at most the cap. A namespace gets three quarters of what the others
    /// leave of twice the cap, so that it can never take the last of it.
    pub fn room_for(&self, receipt: &Receipt, policy: &UndoPolicy) -> usize {
        let cap = policy.max_bytes();
        let own = self.by_namespace.get(receipt.object.home()).copied().unwrap_or_default();
        let share = (2 * cap).saturating_sub(self.total - own) / 4 * 3;
        let mistake = self.by_series.get(&receipt.series()).copied().unwrap_or_default();
        share.saturating_sub(own).min(cap.saturating_sub(mistake))
    }
}

/// Holds room in the cache for parts that are being written. Dropping it before [`Self::confirm`] gives the room back.
pub struct Reservation<'a> {
    cache: &'a Mutex<PartCache>,
    parts: Vec<Arc<Part>>,
}

impl<'a> Reservation<'a> {
    /// `check_room` gets the cache and the weight of the parts. It runs under the lock, so two saves cannot take the same room.
    pub fn new<E>(
        cache: &'a Mutex<PartCache>,
        parts: &[(Part, Vec<u8>)],
        check_room: impl FnOnce(&PartCache, usize) -> Result<(), E>,
    ) -> Result<Self, E> {
        let parts: Vec<Arc<Part>> = parts.iter().map(|(part, _)| Arc::new(part.clone())).collect();
        let weight: usize = parts.iter().map(|part| part.weight()).sum();
        let mut locked = cache.lock();
        check_room(&locked, weight)?;
        for part in &parts {
            locked.insert(part.clone());
        }
        Ok(Self { cache, parts })
    }

    /// For when all of the parts have been written.
    pub fn confirm(mut self) {
        self.parts.clear();
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut cache = self.cache.lock();
        for part in &self.parts {
            // If the watch has replaced the entry, its Secret was written. It must stay, or the sweep would never remove that.
            if cache.parts.get(&part.name).is_some_and(|cached| Arc::ptr_eq(cached, part)) {
                cache.remove(&part.name);
            }
        }
    }
}
