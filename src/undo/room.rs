//! The caps on saved objects. Whoever has the most loses first, so one noisy tenant pushes out only their own.

use std::collections::HashMap;

use super::Mistake;
use crate::policy::UndoPolicy;

/// How many go in one round, since each takes a pass over all.
const MAX_EVICTED: usize = 200;

/// Of these mistakes, each with its weight, those that have to go.
pub fn excess<'a>(mut left: Vec<(&'a Mistake, usize)>, policy: &UndoPolicy) -> Vec<&'a Mistake> {
    let mut gone = Vec::new();
    loop {
        let is_too_large = left.iter().map(|(_, weight)| weight).sum::<usize>() > policy.max_bytes();
        if gone.len() == MAX_EVICTED || (!is_too_large && left.len() <= policy.max_count) {
            return gone;
        }
        let (mut by_user, mut by_namespace) = (HashMap::<&str, usize>::new(), HashMap::<&str, usize>::new());
        for (mistake, weight) in &left {
            let share = if is_too_large { *weight } else { 1 };
            *by_user.entry(&mistake.first.user).or_default() += share;
            *by_namespace.entry(mistake.home()).or_default() += share;
        }
        // Tenants can share a controller's account, and one tenant can have many namespaces or many accounts.
        let guilt = |(_, (mistake, _)): &(usize, &(&Mistake, usize))| {
            let (user, namespace) = (by_user.get(&*mistake.first.user), by_namespace.get(mistake.home()));
            (user.max(namespace).copied(), namespace.copied(), std::cmp::Reverse(mistake.first.time))
        };
        let Some((worst, _)) = left.iter().enumerate().max_by_key(guilt) else { return gone };
        gone.push(left.swap_remove(worst).0);
    }
}

/// What is stored, as one replica knows it. Room is made only after a delete has settled, so this holds a burst back.
#[derive(Default)]
pub struct Usage {
    total: usize,
    by_namespace: HashMap<String, usize>,
}

impl Usage {
    pub fn add(&mut self, namespace: &str, weight: usize) {
        self.total += weight;
        *self.by_namespace.entry(namespace.into()).or_default() += weight;
    }

    pub fn has_room_for(&self, namespace: &str, policy: &UndoPolicy) -> bool {
        let (cap, own) = (policy.max_bytes(), self.by_namespace.get(namespace).copied().unwrap_or_default());
        own < cap + cap / 2 && self.total < 2 * cap
    }
}
