//! What a rule cannot tell from one request: how many more deletes go with it. It asks the holds, which all replicas share.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Finding, OwnerId, RuleId, Target};

/// What a hold counts. That decides whether it can be held, and for how long it remembers a delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldKind {
    /// The children that a parent is deleting. The parent retries, so a large plan is held until it shrinks or is released.
    Teardown,
    /// The objects of one prune. Its deletes are not sent again, so nothing is left to hold.
    Prune,
    /// The apps that one requester has taken down. Once there are too many, it is held until it is released.
    Budget,
}

impl HoldKind {
    pub const ALL: [Self; 3] = [Self::Teardown, Self::Prune, Self::Budget];

    /// The id under which such a hold is stored and shown.
    pub fn rule(self) -> RuleId {
        match self {
            Self::Teardown => RuleId::MassTeardown,
            Self::Prune => RuleId::MassPrune,
            Self::Budget => RuleId::DeleteBudget,
        }
    }

    pub fn of(rule: RuleId) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.rule() == rule)
    }
}

#[derive(Clone, Debug)]
pub struct Question {
    pub kind: HoldKind,
    /// The parent or the requester whose deletes are counted together, safe to print.
    pub subject: String,
    /// The count at which deletes are refused.
    pub limit: usize,
    pub count: Count,
    /// Completes the finding when the answer is "too many", given how many were counted.
    pub report_excess: fn(&mut Finding, &Question, usize),
}

#[derive(Clone, Debug)]
pub enum Count {
    /// One delete of a parent's plan. `own` is `None` for an object that only goes along, such as a Namespace.
    Plan { own: Option<Target>, plan: Plan },
    /// The running apps that the delete takes down, or takes a part of.
    Budget { apps: Vec<Target>, window: SignedDuration, charge: Charge },
    /// One delete of a run that goes on after a refusal. Once one would have wiped data, the rest of the run is refused.
    Run { own: Target, would_wipe_data: bool },
}

/// What a delete means for a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    /// It takes its apps down.
    Spends,
    /// It leaves them running, and is refused only while the budget is held.
    WaitsWithTheBudget,
    /// The same, but only while its own app is among those that are held, since a hub prunes for many teams at once.
    /// With `may_come_first`, the delete of the app's workload may have been sent beside it, and has yet to be counted.
    WaitsWithItsApp { may_come_first: bool },
}

impl Count {
    /// The namespace whose admin may be able to release the hold. A parent's deletes are not a team's own.
    pub fn team(&self) -> Option<&str> {
        let Self::Budget { apps, .. } = self else { return None };
        apps.first().filter(|app| app.workloads > 0 && app.parent.is_none())?.namespace.as_deref()
    }

    /// The generator that is asking, if one is.
    pub fn generator(&self) -> Option<OwnerId> {
        let target = match self {
            Self::Plan { own, .. } => own.as_ref(),
            Self::Budget { apps, .. } => apps.first(),
            Self::Run { .. } => None,
        };
        target?.generator()
    }

    /// Whether the app's other deletes are refused only once a refusal of this one is stored.
    pub fn decides_the_next(&self) -> bool {
        matches!(self, Self::Budget { charge: Charge::Spends, apps, .. } if apps.iter().any(|app| app.marks.is_some()))
    }

    /// Whether its answer depends on a delete that may have been sent beside it.
    pub fn may_come_too_early(&self) -> bool {
        matches!(self, Self::Budget { charge: Charge::WaitsWithItsApp { may_come_first: true }, .. })
    }

    /// Whether the other deletes of the plan arrive at about the same time as this one, and only once.
    pub fn is_concurrent(&self) -> bool {
        matches!(self, Self::Plan { plan: Plan::AllAtOnce, .. })
    }
}

/// What is known of the rest of a plan.
#[derive(Clone, Debug)]
pub enum Plan {
    /// It cannot reach the limit. The holds are only asked whether a larger version of it has been released.
    Small,
    /// The parent's records list all of it, and it reaches the limit.
    Large(Vec<Target>),
    /// The parent tries every delete and then starts over, so refusing its first pass reveals the plan.
    InPasses,
    /// Its deletes come side by side, and only once.
    AllAtOnce,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Passes,
    Released {
        reason: String,
    },
    /// The plan is not known yet.
    NotYet,
    /// With the hold's id, if one was stored.
    TooMany {
        counted: usize,
        id: Option<String>,
    },
}

/// How a finding measures against its threshold, for `audit --summary`. It is a part of the audit line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scale {
    pub subject: String,
    /// The apps that were counted, as far as they were known.
    pub apps: usize,
    /// The number of apps at which the rule refuses.
    pub limit: usize,
}
