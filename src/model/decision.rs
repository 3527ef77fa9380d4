//! What becomes of a request's findings. Only `decision::verdict` makes a [`Decision`].

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Destroyed, Finding, Grant, OwnerClaim};

/// What the policy says to do about a rule's findings, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Disabled,
    Audit,
    Warn,
    Deny,
}

/// What was done about a finding, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Override,
    Audit,
    Warn,
    Deny,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A finding with its verdict.
#[derive(Clone, Debug)]
pub struct Ruling {
    pub finding: Finding,
    pub verdict: Verdict,
    /// The action in enforce mode with no override, which tells a rollout what it would block.
    pub enforced: Action,
}

impl Ruling {
    /// For a request that goes through, when a remedy would come too late.
    pub fn warning(&self) -> String {
        let Finding { rule, summary, .. } = &self.finding;
        let outlook = if self.denies_when_enforced() { " Enforce mode would refuse this." } else { "" };
        format!("[{rule}] Allowed, with a warning: {}{outlook}", summary.once_allowed())
    }

    pub fn denies_when_enforced(&self) -> bool {
        self.enforced == Action::Deny && self.verdict != Verdict::Override
    }
}

/// The answer to one request.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// The most severe first. None means a plain allow.
    pub rulings: Vec<Ruling>,
    /// Behind the rulings with the verdict `override`.
    pub grant: Option<Grant>,
    /// The denial rests on what could not be confirmed or counted yet, so the client is asked to send the request again.
    pub is_provisional: bool,
    /// The sender would keep a denial from its user, though it prints warnings.
    pub is_hidden: bool,
    /// The claims on the object, as far as a rule asked for them.
    pub owners: Vec<OwnerClaim>,
}

impl Decision {
    pub fn grant_for(&self, ruling: &Ruling) -> Option<&Grant> {
        if ruling.verdict == Verdict::Override { self.grant.as_ref() } else { None }
    }

    pub fn denial(&self) -> Option<&Finding> {
        self.with_verdict(Verdict::Deny).next()
    }

    /// Whether it is refused by a rule, and not for lack of evidence.
    pub fn is_refused(&self) -> bool {
        self.denial().is_some_and(|denial| !denial.rule.is_about_evidence())
    }

    pub fn lacks_evidence(&self) -> bool {
        self.rulings.iter().any(|ruling| ruling.verdict != Verdict::Override && ruling.finding.rule.is_about_evidence())
    }

    /// What the delete would destroy outside the cluster, whether or not it is refused.
    pub fn destroys(&self) -> impl Iterator<Item = &Destroyed> {
        self.rulings.iter().flat_map(|ruling| &ruling.finding.destroys)
    }

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        self.rulings.iter().filter(move |ruling| ruling.verdict == verdict).map(|ruling| &ruling.finding)
    }
}
