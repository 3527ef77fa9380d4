//! One parent's plan or one requester's budget, as it is stored. Fields may be added; none may change or go.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use crate::model::{HoldKind, OwnerId, RuleId, Target};

pub const VERSION: u32 = 1;
/// How long a release lasts, and how long a small plan waits for its next try.
const A_DAY: SignedDuration = SignedDuration::from_hours(24);
/// How long the deletes of a prune are remembered. Its sync waves are seconds apart.
const A_PRUNE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub version: u32,
    /// It stands for the hold's [`HoldKind`].
    pub rule: RuleId,
    /// The parent or the requester.
    pub subject: String,
    /// The count at which deletes are refused.
    pub limit: usize,
    pub since: Timestamp,
    /// When the plan last began to be counted afresh.
    pub counted_since: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
    pub items: Vec<Item>,
    /// The uids of the owners that have inherited its one item's override.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heirs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub reason: String,
    /// As the releaser gave it, and empty if they gave none.
    pub by: String,
    pub time: Timestamp,
}

/// One delete that a hold has counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub state: State,
    /// When it came to be in that state.
    pub time: Timestamp,
    /// For one that has been spent: when it stops counting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// When its generator was refused, if that pass has not ended yet. One item says so for the whole pass.
    #[serde(default, rename = "refusedInPass", skip_serializing_if = "Option::is_none")]
    pub refused_in_pass: Option<Timestamp>,
    #[serde(flatten)]
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Refused in the current count. By its next try, the parent has made a whole pass over its plan.
    Refused,
    /// Refused in an earlier count of the plan, and not tried since.
    Earlier,
    /// Tried once in this count, which may have begun in the middle of a pass.
    Recounted,
    Released,
    /// It went through, and counts against a budget.
    Spent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HoldState {
    Held,
    Released,
    /// A small plan, or a budget with room.
    Counting,
}

impl Item {
    pub fn is_waiting(&self) -> bool {
        matches!(self.state, State::Refused | State::Earlier | State::Recounted)
    }

    pub fn is_of(&self, parent: &OwnerId) -> bool {
        self.target.parent.as_ref().is_some_and(|it| it.id() == *parent)
    }
}

impl Hold {
    pub fn is(&self, kind: HoldKind) -> bool {
        self.rule == kind.rule()
    }

    /// It only keeps an override, and has never held anything.
    pub fn is_inheritance(&self) -> bool {
        !self.heirs.is_empty()
    }

    /// How many apps the items that `counts` picks stand for.
    pub fn weight(&self, counts: impl Fn(&Item) -> bool) -> usize {
        self.items.iter().filter(|item| counts(item)).map(|item| item.target.weight).fold(0, usize::saturating_add)
    }

    /// Whether its deletes are refused until a person releases it, or its parent's source recovers.
    pub fn is_held(&self) -> bool {
        match HoldKind::of(self.rule) {
            Some(HoldKind::Budget) => self.items.iter().any(Item::is_waiting),
            Some(HoldKind::Teardown) => self.weight(Item::is_waiting) >= self.limit,
            Some(HoldKind::Prune) | None => false,
        }
    }

    pub fn state(&self) -> HoldState {
        let is_released = self.items.iter().any(|item| item.state == State::Released);
        if self.is_held() {
            HoldState::Held
        } else if is_released {
            HoldState::Released
        } else {
            HoldState::Counting
        }
    }

    /// Covers what waits now, if anything does. A budget also starts afresh.
    pub fn release(&mut self, release: Release) {
        if !self.items.iter().any(Item::is_waiting) {
            return;
        }
        self.items.retain(|item| item.state != State::Spent);
        for item in self.items.iter_mut().filter(|item| item.is_waiting()) {
            item.state = State::Released;
            item.time = release.time;
        }
        self.release = Some(release);
    }

    /// Controllers retry for ever, so nothing ends by time while it is held.
    pub fn has_expired(&self, item: &Item, now: Timestamp) -> bool {
        let age = now.duration_since(item.time);
        match (item.state, item.until) {
            (State::Released, _) => age > A_DAY,
            (_, Some(until)) => until <= now,
            _ => age > if self.is(HoldKind::Prune) { A_PRUNE } else { A_DAY },
        }
    }

    pub fn expire(&mut self, now: Timestamp) {
        if !self.is_held() {
            self.items = self.items.iter().filter(|item| !self.has_expired(item, now)).cloned().collect();
        }
    }
}
