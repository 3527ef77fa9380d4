//! The policy's `undo` section: whether deleted objects are saved, for how long, and up to what size.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Action;

const LONGEST: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct UndoPolicy {
    /// Saves what is deleted, and keeps volumes that would be wiped. It needs more rights.
    pub enabled: bool,
    /// How long they are kept, as in 30m or 72h.
    #[schemars(regex(pattern = "^([0-9]+[hms])+$"))]
    keep: String,
    /// How many mistakes have their objects saved.
    #[schemars(range(min = 1))]
    pub max_count: usize,
    /// The most space that saved objects may take, in MiB.
    #[serde(rename = "maxMiB")]
    #[schemars(range(min = 1, max = 1024))]
    pub max_mib: u16,
    /// What to do about a PVC's delete when its volume cannot be kept.
    if_not_kept: IfNotKept,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum IfNotKept {
    Warn,
    Deny,
}

impl Default for UndoPolicy {
    fn default() -> Self {
        Self { enabled: false, keep: "24h".into(), max_count: 1_000, max_mib: 128, if_not_kept: IfNotKept::Warn }
    }
}

impl UndoPolicy {
    /// `None` unless it is from 1 s to 90 days.
    pub(super) fn valid_keep(&self) -> Option<SignedDuration> {
        self.keep.parse().ok().filter(|keep| (SignedDuration::from_secs(1)..=LONGEST).contains(keep))
    }

    pub fn keep(&self) -> SignedDuration {
        self.valid_keep().unwrap_or(LONGEST)
    }

    pub fn max_bytes(&self) -> usize {
        usize::from(self.max_mib) << 20
    }

    pub fn if_not_kept(&self) -> Action {
        match self.if_not_kept {
            IfNotKept::Warn => Action::Warn,
            IfNotKept::Deny => Action::Deny,
        }
    }
}
