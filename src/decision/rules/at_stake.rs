//! The objects that speak against deleting the Namespace or CRD that holds them.

use std::collections::BTreeSet;

use super::Case;
use super::protection::Protection;
use crate::decision::claims::{Claim, Claims};
use crate::decision::impact::Impact;
use crate::formats::text::count;
use crate::model::{Finding, Gap, Known, Object, ObjectKey, OwnerClaim, OwnerId, RuleId};

pub struct AtStake {
    /// Each with why, in the order in which they are named.
    items: BTreeSet<(Weight, ObjectKey, Option<OwnerId>)>,
    owners: Vec<OwnerClaim>,
    guardrails: BTreeSet<String>,
    /// How many more objects were not looked at.
    unread: usize,
    /// Why there may be more.
    gaps: Vec<Gap>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Protected,
    Wanted,
    Present,
}

impl AtStake {
    /// None so far, among what this walk found.
    pub fn of(impact: &Impact) -> Self {
        let (items, owners, guardrails) = Default::default();
        Self { items, owners, guardrails, unread: impact.unread, gaps: impact.gaps.clone() }
    }

    /// The fact, or else a note of its gap: the other objects may still prove the finding.
    pub fn known<T>(&mut self, fact: Known<T>) -> Option<T> {
        fact.map_err(|gap| self.add_gap(gap)).ok()
    }

    pub fn add_gap(&mut self, gap: Gap) {
        self.gaps.push(gap);
    }

    pub fn add_protected(&mut self, object: &Object, protection: &Protection) {
        self.items.insert((Weight::Protected, object.key.clone(), None));
        self.guardrails.extend(protection.guardrail_names());
    }

    pub fn add_wanted(&mut self, object: &Object, claim: &Claim) {
        self.items.insert((Weight::Wanted, object.key.clone(), Some(claim.owner.id.clone())));
        if !self.owners.iter().any(|known| known.owner == claim.owner.id) {
            self.owners.push(claim.summary());
        }
    }

    pub fn add_present(&mut self, object: &Object) {
        self.items.insert((Weight::Present, object.key.clone(), None));
    }

    pub fn has_protected_or_wanted(&self) -> bool {
        self.items.first().is_some_and(|(weight, ..)| *weight != Weight::Present)
    }

    /// Only a finding that denies makes up for a gap.
    pub fn finding(self, rule: RuleId, case: &Case, is_weak: bool, remedy: String) -> Known<Option<Finding>> {
        if self.gaps.contains(&Gap::Pending) {
            return Err(Gap::Pending);
        }
        if let Some(gap) = self.gaps.first().filter(|_| self.items.is_empty() || is_weak) {
            return Err(gap.clone());
        }
        let Some((heaviest, ..)) = self.items.first() else { return Ok(None) };
        let names = self.items.iter().map(|(weight, key, owner)| match (weight, owner) {
            (Weight::Protected, _) => format!("{key} (protected)"),
            (_, Some(owner)) => format!("{key} (wanted by {owner})"),
            _ => key.to_string(),
        });
        let total = self.items.len() + self.unread;
        let start = format!(
            "Deleting {} would delete {}{} with it:",
            case.object.key,
            if self.unread > 0 { "up to " } else { "" },
            count(total, "object"),
        );
        let finding = Finding::listing(rule, &start, names, total, remedy);
        let senders = case.claims.get().into_iter().flatten().flat_map(Claims::pruning).map(Claim::summary);
        Ok(Some(Finding {
            owners: senders.chain(self.owners).collect(),
            takes_protected: *heaviest == Weight::Protected,
            at_stake: self.items.into_iter().map(|(_, key, _)| key).collect(),
            guardrails: self.guardrails.into_iter().collect(),
            ..finding.weak_if(is_weak)
        }))
    }
}
