//! What a scan finds.

use crate::model::{Finding, Message, ObjectKey, OwnerId, Proof, RuleId, message};

/// What scan looks for, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    DoomedTracker,
    StaleTracker,
    ContestedObject,
    PendingPrune,
    StuckUninstall,
    UnknownHub,
    StrayObject,
    DoubleClaim,
    LeftoverRecord,
    IdleProtection,
    StandingOverride,
    StuckFinalizer,
}

/// Its text is safe to print.
pub struct Hazard {
    pub check: Check,
    /// The rule that would refuse the accident.
    pub rule: Option<RuleId>,
    /// Worth a look, but no reason for the scan to fail.
    pub is_warning: bool,
    /// At least one.
    pub objects: Vec<ObjectKey>,
    pub owners: Vec<OwnerId>,
    pub summary: String,
    pub fix: Message,
}

impl Hazard {
    pub(super) fn new(check: Check, object: &ObjectKey, summary: String, fix: Message) -> Self {
        Self { check, rule: None, is_warning: false, objects: vec![object.clone()], owners: Vec::new(), summary, fix }
    }

    pub(super) fn found(check: Check, object: &ObjectKey, finding: &Finding) -> Self {
        Self {
            rule: Some(finding.rule),
            is_warning: finding.proof == Proof::Weak,
            owners: finding.owners.iter().map(|claim| claim.owner.clone()).collect(),
            ..Self::new(
                check,
                object,
                finding.summary.to_string(),
                message![finding.remedy.clone(), " ", finding.more.clone()].trim_end(),
            )
        }
    }
}
