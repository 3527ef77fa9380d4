//! The thresholds of the rules that count objects or apps, and how long a handover may take.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MassPrune {
    /// The share of its objects that an owner must be dropping.
    #[schemars(range(min = 1, max = 100))]
    pub percent: u8,
    /// An owner with fewer objects than this is not checked.
    #[schemars(range(min = 1))]
    pub min_objects: usize,
}

impl Default for MassPrune {
    fn default() -> Self {
        Self { percent: 80, min_objects: 5 }
    }
}

impl MassPrune {
    /// The number of dropped objects at which the prune of an owner with `had` objects is a mass prune. `None` for an
    /// owner below `min_objects`.
    pub fn limit(&self, had: usize) -> Option<usize> {
        (had >= self.min_objects).then(|| share(had, self.percent))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MassTeardown {
    /// The number of apps at which a plan is held.
    #[schemars(range(min = 2))]
    pub min_apps: usize,
    /// The share of its parent's apps that the plan must also reach.
    #[schemars(range(max = 100))]
    pub percent: u8,
}

impl Default for MassTeardown {
    fn default() -> Self {
        Self { min_apps: 4, percent: 20 }
    }
}

impl MassTeardown {
    /// The number of apps at which a plan is held, for a parent with `has` apps.
    pub fn limit(&self, has: usize) -> usize {
        self.min_apps.max(share(has, self.percent))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WorkloadLoss {
    /// The number of running apps at which their parent's delete is refused.
    #[schemars(range(min = 2))]
    pub min_apps: usize,
}

impl Default for WorkloadLoss {
    fn default() -> Self {
        Self { min_apps: 4 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct DeleteBudget {
    /// How many running apps one requester may take down.
    #[schemars(range(min = 1))]
    pub apps: usize,
    /// The length of the window in which they are counted.
    #[schemars(range(min = 1, max = 1440))]
    pub minutes: u16,
}

impl Default for DeleteBudget {
    fn default() -> Self {
        Self { apps: 4, minutes: 10 }
    }
}

impl DeleteBudget {
    pub fn window(&self) -> SignedDuration {
        SignedDuration::from_mins(self.minutes.into())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Handover {
    /// How long a deleted Kustomization or Application waits for its successor to apply.
    #[schemars(range(min = 1, max = 1440))]
    pub minutes: u16,
}

impl Default for Handover {
    fn default() -> Self {
        Self { minutes: 10 }
    }
}

impl Handover {
    pub fn patience(&self) -> SignedDuration {
        SignedDuration::from_mins(self.minutes.into())
    }
}

/// `percent` of `whole`, rounded up.
fn share(whole: usize, percent: u8) -> usize {
    (whole * usize::from(percent)).div_ceil(100)
}
