//! How much is too much, for the rules that count.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MassPrune {
    /// The share of its objects that an owner must be dropping.
    #[schemars(range(min = 1, max = 100))]
    pub percent: u8,
    /// Smaller owners are passed over.
    #[schemars(range(min = 1))]
    pub min_objects: usize,
}

impl Default for MassPrune {
    fn default() -> Self {
        Self { percent: 80, min_objects: 5 }
    }
}

impl MassPrune {
    /// So many dropped objects make a mass prune of an owner that had this many. `None` if it is too small.
    pub fn limit(&self, had: usize) -> Option<usize> {
        (had >= self.min_objects).then(|| share(had, self.percent))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MassTeardown {
    /// A plan of fewer apps is small.
    #[schemars(range(min = 2))]
    pub min_apps: usize,
    /// So is a plan of a smaller share of the parent's apps.
    #[schemars(range(max = 100))]
    pub percent: u8,
}

impl Default for MassTeardown {
    fn default() -> Self {
        Self { min_apps: 4, percent: 20 }
    }
}

impl MassTeardown {
    /// So many apps make a large plan, of a parent that has this many.
    pub fn limit(&self, has: usize) -> usize {
        self.min_apps.max(share(has, self.percent))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WorkloadLoss {
    /// A parent that takes fewer running apps with it may be deleted.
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
    /// Within how long.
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

fn share(whole: usize, percent: u8) -> usize {
    (whole * usize::from(percent)).div_ceil(100)
}
