//! The objects that speak against deleting the Namespace or CRD that holds them.

use std::collections::BTreeSet;

use super::protection::Protection;
use super::{Case, if_marks_are_stale};
use crate::decision::claims::{Claim, Claims};
use crate::decision::impact::Impact;
use crate::formats::text::count;
use crate::model::{
    Finding, Gap, Intent, Known, Message, Object, ObjectKey, OwnerClaim, OwnerId, Recheck, RuleId, Summary, message,
};
use crate::tools::Backing;

pub struct AtStake {
    /// Each with its weight and the owner that wants it, in the order in which they are named.
    items: BTreeSet<(Weight, ObjectKey, Option<OwnerId>)>,
    owners: Vec<OwnerClaim>,
    /// One of them that is wanted only by its marks.
    marked: Option<ObjectKey>,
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
        Self {
            items: BTreeSet::new(),
            owners: Vec::new(),
            marked: None,
            guardrails: BTreeSet::new(),
            unread: impact.unread,
            gaps: impact.gaps.clone(),
        }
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
        if claim.backing == Backing::Marks {
            self.marked.get_or_insert_with(|| object.key.clone());
        }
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

    /// With a gap, only a finding that can deny is reported. A weak one, or none, gives way to the gap.
    pub fn finding(self, rule: RuleId, case: &Case, is_weak: bool, remedy: Message) -> Known<Option<Finding>> {
        if self.gaps.contains(&Gap::Pending) {
            return Err(Gap::Pending);
        }
        if let Some(gap) = self.gaps.first()
            && (self.items.is_empty() || is_weak)
        {
            return Err(gap.clone());
        }
        let Some((heaviest, ..)) = self.items.first() else { return Ok(None) };
        let names = self.items.iter().map(|(weight, key, owner)| match (weight, owner) {
            (Weight::Protected, _) => format!("{key} (protected)"),
            (_, Some(owner)) => format!("{key} (wanted by {owner})"),
            _ => key.to_string(),
        });
        let total = self.items.len() + self.unread;
        let up_to = if self.unread > 0 { "up to " } else { "" };
        let start =
            Summary::of_deleting(&case.object.key, format!("delete {up_to}{} with it:", count(total, "object")));
        let remedy = message![self.marked.as_ref().map(if_marks_are_stale).unwrap_or_default(), remedy];
        let finding = Finding::listing(rule, start, names, total, remedy);
        let senders = case.claims.get().into_iter().flatten().flat_map(Claims::pruning).map(Claim::summary);
        let mut finding = Finding {
            owners: senders.chain(self.owners).collect(),
            takes_protected: *heaviest == Weight::Protected,
            at_stake: self.items.into_iter().map(|(_, key, _)| key).collect(),
            guardrails: self.guardrails.into_iter().collect(),
            recheck: case.recheck_of_contents(),
            ..finding.weak_if(is_weak)
        };
        // A parent deletes its children one by one, and the first one's controller may get to a Namespace or CRD before the
        // parent has got to what is in it. No record shows that yet, so only a second look tells it from a real loss.
        if finding.has_intent(Intent::Dropping) && finding.has_intent(Intent::Wanted) {
            finding.recheck = Recheck::AfterAPause;
        }
        Ok(Some(finding))
    }
}
