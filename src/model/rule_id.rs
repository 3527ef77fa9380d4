//! The ids of the rules. They are a promise: never rename one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::{Action, HoldKind};

/// A rule or an outcome, in the order that settles which of two equally severe findings is shown.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RuleId {
    Protected,
    CurrentTracker,
    OwnerMismatch,
    ContestedOwner,
    SharedObject,
    TrackedObject,
    NamespaceInUse,
    CrdInUse,
    Takeover,
    ForeignMetadata,
    DataLoss,
    MassTeardown,
    MassPrune,
    Handover,
    InUse,
    ForeignPrune,
    WorkloadLoss,
    DeleteBudget,
    UnsafeRelease,
    NoEvidence,
    PartialEvidence,
    // Only ever audited: a delete that carried an override which no finding needed.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Override,
    // Only ever audited: the start or the end of a pause.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Pause,
    // What undo could not save, and what it does to volumes.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Undo,
    // Only ever audited: a delete that passed.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Trail,
}

impl RuleId {
    /// Those that a request can meet.
    pub const ALL: [Self; 23] = [
        Self::Protected,
        Self::CurrentTracker,
        Self::OwnerMismatch,
        Self::ContestedOwner,
        Self::SharedObject,
        Self::TrackedObject,
        Self::NamespaceInUse,
        Self::CrdInUse,
        Self::Takeover,
        Self::ForeignMetadata,
        Self::DataLoss,
        Self::MassTeardown,
        Self::MassPrune,
        Self::Handover,
        Self::InUse,
        Self::ForeignPrune,
        Self::WorkloadLoss,
        Self::DeleteBudget,
        Self::UnsafeRelease,
        Self::NoEvidence,
        Self::PartialEvidence,
        Self::Override,
        Self::Undo,
    ];

    /// Whether it counts deletes, in the holds.
    pub fn counts(self) -> bool {
        HoldKind::of(self).is_some()
    }

    /// Whether it only says that a request could not be judged.
    pub fn is_about_evidence(self) -> bool {
        matches!(self, Self::NoEvidence | Self::PartialEvidence)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn default_action(self) -> Action {
        match self {
            Self::PartialEvidence | Self::Undo => Action::Warn,
            Self::Override | Self::Pause | Self::Trail => Action::Audit,
            _ => Action::Deny,
        }
    }
}
