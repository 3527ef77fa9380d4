//! What a rule cannot tell from one request: how many more go with it. It asks the holds, which all replicas share.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{OwnerId, Tool};

#[derive(Clone, Debug)]
pub struct Question {
    /// The parent or the requester whose deletes are counted together, safe to print.
    pub subject: String,
    /// So many are too many.
    pub limit: usize,
    pub count: Count,
}

#[derive(Clone, Debug)]
pub enum Count {
    /// One delete of a parent's plan. `own` is `None` for an object that only goes along, such as a Namespace.
    Plan { own: Option<Target>, plan: Plan },
    /// The running apps that the delete takes down. A partial delete leaves them running, and so spends nothing. It is
    /// refused only while the budget is held.
    Budget { apps: Vec<Target>, window: SignedDuration, is_partial: bool },
    /// One delete of a run that goes on after a refusal. Once one would have wiped data, the rest of the run is refused.
    Run { own: Target, would_wipe_data: bool },
}

impl Count {
    /// The generator that is asking, if one is.
    pub fn generator(&self) -> Option<OwnerId> {
        let target = match self {
            Self::Plan { own, .. } => own.as_ref(),
            Self::Budget { apps, .. } => apps.first(),
            Self::Run { .. } => None,
        };
        target?.generator()
    }
}

/// What is known of the rest of a plan.
#[derive(Clone, Debug)]
pub enum Plan {
    /// It cannot be large. Only a release of an earlier, larger state of it matters.
    Small,
    /// The parent's records show it.
    Large(Vec<Target>),
    /// It shows itself when refused, since the parent tries every delete and then starts over.
    InPasses,
    /// Its deletes come side by side, and only once.
    AllAtOnce,
}

/// What one delete is aimed at. It is stored in a hold: fields may be added, and none may change or go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    /// Safe to print.
    pub name: String,
    /// In a plan, the object's. In a budget, that of the `witness`.
    pub uid: String,
    /// How many it counts for: a child can be the parent of many apps.
    pub weight: usize,
    /// The first few workloads that go with it, safe to print.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub takes: Vec<String>,
    /// How many there are in all.
    pub workloads: usize,
    /// The key of one of them. Once that has another uid, the app has been installed again.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub witness: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Retrying>,
}

impl Target {
    pub fn generator(&self) -> Option<OwnerId> {
        self.parent.as_ref().filter(|parent| parent.is_generator).map(Retrying::id)
    }
}

/// The parent that goes on trying a delete until its source recovers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retrying {
    pub tool: Tool,
    pub namespace: String,
    pub name: String,
    /// What its status said of being at rest when it asked, for a tool that writes its status afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rested: Option<String>,
    /// It makes its children from a generator. Its plan can grow from one pass to the next, and each pass has a known end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_generator: bool,
}

impl Retrying {
    pub fn id(&self) -> OwnerId {
        OwnerId::new(self.tool, &self.namespace, &self.name)
    }
}

/// How a finding measures against its threshold, for `audit --summary`. It is a part of the audit line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scale {
    pub subject: String,
    /// The apps that were counted, as far as they were known.
    pub apps: usize,
    /// So many are too many.
    pub limit: usize,
}
