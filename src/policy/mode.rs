//! The policy's mode, which caps the action of every rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Action, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Audit,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// What becomes of an action in this mode.
    pub fn verdict(self, action: Action) -> Verdict {
        match action.min(self.cap()) {
            Action::Deny => Verdict::Deny,
            Action::Warn => Verdict::Warn,
            Action::Audit | Action::Disabled => Verdict::Audit,
        }
    }

    /// The strongest action that this mode takes.
    pub fn cap(self) -> Action {
        match self {
            Self::Enforce => Action::Deny,
            Self::Warn => Action::Warn,
            Self::Audit => Action::Audit,
        }
    }
}
