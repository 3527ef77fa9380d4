//! What the rules find, and what the policy makes of it.

use std::cmp::Reverse;
use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Grant, Intent, ObjectKey, OwnerId, Question, RuleId, Scale};
use crate::formats::text::{NAMED, first_few};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Override,
    Audit,
    Warn,
    Deny,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Override => "override",
            Self::Audit => "audit",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    Strong,
    /// A right delete can look the same, so the finding warns at most.
    Weak,
}

#[derive(Clone, Debug)]
pub struct OwnerClaim {
    pub owner: OwnerId,
    pub intent: Intent,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: RuleId,
    pub proof: Proof,
    /// What would be lost, and why. It holds no time or request id: KubeVela copies a denial into a status, and a
    /// changed status requeues the app at once.
    pub summary: String,
    /// What to run next.
    pub remedy: String,
    /// Steps that are too long for a message. The commands that report a finding print them.
    pub more: String,
    pub owners: Vec<OwnerClaim>,
    /// Other objects that would go with this one.
    pub at_stake: Vec<ObjectKey>,
    /// Whether one of them is protected.
    pub takes_protected: bool,
    /// An override on the request's object does not lift it, since a later delete would be refused all the same.
    pub is_beyond_override: bool,
    /// The policy's guardrails behind it. An override needs RBAC's consent for each.
    pub guardrails: Vec<String>,
    /// It stands only if the holds say so.
    pub question: Option<Question>,
    pub scale: Option<Scale>,
    /// Another controller may be just about to do what would undo it.
    pub deserves_second_look: bool,
}

impl Finding {
    /// The length that a message keeps to, with names of a usual length.
    const LONGEST: usize = 500;

    pub fn new(rule: RuleId, summary: String, remedy: String) -> Self {
        Self {
            rule,
            proof: Proof::Strong,
            summary,
            remedy,
            more: String::new(),
            owners: Vec::new(),
            at_stake: Vec::new(),
            takes_protected: false,
            is_beyond_override: false,
            guardrails: Vec::new(),
            question: None,
            scale: None,
            deserves_second_look: false,
        }
    }

    /// With a summary that ends in a list of `total` items. It names as many as leave the message short enough to be read.
    pub fn listing(
        rule: RuleId,
        start: &str,
        items: impl IntoIterator<Item = impl Display>,
        total: usize,
        remedy: String,
    ) -> Self {
        let items: Vec<_> = items.into_iter().take(NAMED).collect();
        let summary = |named: usize| format!("{start} {}.", first_few(&items[..named], total));
        let room = Self::LONGEST.saturating_sub(rule.as_str().len() + remedy.len() + "[]  ".len());
        let named = (2..=items.len()).rfind(|named| summary(*named).len() <= room).unwrap_or(items.len().min(1));
        Self::new(rule, summary(named), remedy)
    }

    pub fn weak_if(self, weak: bool) -> Self {
        Self { proof: if weak { Proof::Weak } else { self.proof }, ..self }
    }

    pub fn is_about_protection(&self) -> bool {
        self.rule == RuleId::Protected || self.takes_protected
    }

    pub fn has_intent(&self, intent: Intent) -> bool {
        self.owners.iter().any(|owner| owner.intent == intent)
    }

    pub fn message(&self) -> String {
        format!("{} {}", self.headline(), self.remedy).trim_end().into()
    }

    pub fn headline(&self) -> String {
        format!("[{}] {}", self.rule, self.summary)
    }
}

#[derive(Clone, Debug)]
pub struct Ruling {
    pub finding: Finding,
    pub verdict: Verdict,
    /// The action in enforce mode with no override, which tells a rollout what it would block.
    pub enforced: Action,
}

impl Ruling {
    /// For a request that goes through. A remedy would come too late, and what the request would do, it will.
    pub fn warning(&self) -> String {
        let Finding { rule, summary, .. } = &self.finding;
        let is_forecast = summary.starts_with("Deleting ") || summary.starts_with("This update ");
        let summary = if is_forecast { summary.replacen(" would ", " will ", 1) } else { summary.clone() };
        let outlook = if self.denies_when_enforced() { " Enforce mode would refuse this." } else { "" };
        format!("[{rule}] Allowed, with a warning: {summary}{outlook}")
    }

    pub fn denies_when_enforced(&self) -> bool {
        self.enforced == Action::Deny && self.verdict != Verdict::Override
    }
}

/// All rulings on one request, the most severe first. None means a plain allow.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub rulings: Vec<Ruling>,
    /// Those whose finding has a question that has yet to be put to the holds.
    pub tentative: Vec<Ruling>,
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
    pub fn sort(&mut self) {
        self.rulings.sort_by_key(|ruling| (Reverse(ruling.verdict), Reverse(ruling.enforced), ruling.finding.rule));
    }

    pub fn grant_for(&self, ruling: &Ruling) -> Option<&Grant> {
        self.grant.as_ref().filter(|_| ruling.verdict == Verdict::Override)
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

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        self.rulings.iter().filter(move |ruling| ruling.verdict == verdict).map(|ruling| &ruling.finding)
    }
}
