//! What a rule has found, with all that the engine needs to know about it. The engine never asks which rule that was.

use std::fmt::{self, Display};

use super::{Intent, Message, ObjectKey, OwnerId, Question, RuleId, Scale, Verdict};
use crate::formats::text::{NAMED, first_few, plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    Strong,
    /// A right delete can look the same, so the finding warns at most.
    Weak,
}

/// How the engine confirms a finding that it has from the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recheck {
    /// By running the rule again on live reads.
    Live,
    /// The finding is read from the sender's own record, and comes with each delete of a large prune. So it is worth live
    /// reads only if it refuses. If those fail, the index may lack the sender's last write, and the client is asked to retry.
    IfItRefuses,
    /// As `Live`, and once more after a pause: another controller may be about to make the delete safe.
    AfterAPause,
}

#[derive(Clone, Debug)]
pub struct OwnerClaim {
    pub owner: OwnerId,
    pub intent: Intent,
}

/// A thing outside the cluster that a delete would destroy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destroyed {
    pub holder: ObjectKey,
    /// As in "a database".
    pub holds: String,
}

/// `a database (Instance shop/db)`, safe to print.
impl Display for Destroyed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", plain(&self.holds), self.holder)
    }
}

/// What would be lost, and why. It holds no time or request id: KubeVela copies a denial into a status, and a changed
/// status requeues the app at once.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// What brings `text` about, if that is a prediction.
    cause: Option<String>,
    text: String,
}

impl Summary {
    /// "CAUSE would EFFECT", or "CAUSE will EFFECT" once the request is known to pass.
    pub fn predicting(cause: impl Into<String>, effect: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), text: effect.into() }
    }

    /// The request's delete of this object is the cause.
    pub fn of_deleting(key: &ObjectKey, effect: impl Into<String>) -> Self {
        Self::predicting(format!("Deleting {key}"), effect)
    }

    /// Adds words, after a space.
    pub fn add(&mut self, words: &str) {
        self.text.push(' ');
        self.text.push_str(words);
    }

    pub fn once_allowed(&self) -> String {
        self.with_verb("will")
    }

    fn with_verb(&self, verb: &str) -> String {
        match &self.cause {
            Some(cause) => format!("{cause} {verb} {}", self.text),
            None => self.text.clone(),
        }
    }
}

impl From<String> for Summary {
    fn from(text: String) -> Self {
        Self { cause: None, text }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_verb("would"))
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: RuleId,
    pub proof: Proof,
    pub summary: Summary,
    /// What to run next.
    pub remedy: Message,
    /// Steps that are too long for a denial. The commands that report a finding print them.
    pub more: Message,
    pub owners: Vec<OwnerClaim>,
    /// Other objects that would go with this one.
    pub at_stake: Vec<ObjectKey>,
    /// Whether one of them is protected.
    pub takes_protected: bool,
    /// Whether volumes would be wiped: those of the claims at stake, and that of the object itself if it is a claim.
    pub wipes_data: bool,
    /// The things outside the cluster that would be destroyed. The object's own can be one.
    pub destroys: Vec<Destroyed>,
    /// The sentence of the remedy that says how to keep the first of those, if there is a way.
    pub to_keep: Message,
    /// An override on the request's object does not lift it, since a later delete would be refused all the same.
    pub is_beyond_override: bool,
    /// The policy's guardrails behind it. An override needs RBAC's consent for each.
    pub guardrails: Vec<String>,
    pub recheck: Recheck,
    /// With a question, the finding stands only if the holds count too many deletes.
    pub question: Option<Question>,
    pub scale: Option<Scale>,
}

impl Finding {
    /// The length that a message keeps to, with names of a usual length.
    const LONGEST: usize = 500;

    pub fn new(rule: RuleId, summary: impl Into<Summary>, remedy: impl Into<Message>) -> Self {
        Self {
            rule,
            proof: Proof::Strong,
            summary: summary.into(),
            remedy: remedy.into(),
            more: Message::default(),
            owners: Vec::new(),
            at_stake: Vec::new(),
            takes_protected: false,
            wipes_data: false,
            destroys: Vec::new(),
            to_keep: Message::default(),
            is_beyond_override: false,
            guardrails: Vec::new(),
            recheck: Recheck::Live,
            question: None,
            scale: None,
        }
    }

    /// With a summary that ends in a list of `total` items. It names as many as leave the message short enough to be read.
    pub fn listing(
        rule: RuleId,
        start: impl Into<Summary>,
        items: impl IntoIterator<Item = impl Display>,
        total: usize,
        remedy: Message,
    ) -> Self {
        let mut finding = Self::new(rule, start, remedy);
        let items: Vec<_> = items.into_iter().take(NAMED).collect();
        let list = |named: usize| format!("{}.", first_few(&items[..named], total));
        let room = Self::LONGEST.saturating_sub(finding.message().len() + " ".len());
        let named = (2..=items.len()).rfind(|named| list(*named).len() <= room).unwrap_or(items.len().min(1));
        finding.summary.add(&list(named));
        finding
    }

    pub fn weak_if(self, weak: bool) -> Self {
        Self { proof: if weak { Proof::Weak } else { self.proof }, ..self }
    }

    pub fn loses_data(&self) -> bool {
        self.wipes_data || !self.destroys.is_empty()
    }

    pub fn is_about_protection(&self) -> bool {
        self.rule == RuleId::Protected || self.takes_protected
    }

    pub fn has_intent(&self, intent: Intent) -> bool {
        self.owners.iter().any(|owner| owner.intent == intent)
    }

    /// Whether one write that a watch has yet to bring, the sender's own, could undo the finding. When one owner is seen
    /// dropping what another wants, that write has come.
    pub fn may_be_outdated(&self) -> bool {
        self.recheck == Recheck::IfItRefuses || (self.has_intent(Intent::Wanted) && !self.has_intent(Intent::Dropping))
    }

    pub fn message(&self) -> String {
        format!("{} {}", self.headline(), self.remedy).trim_end().into()
    }

    /// [`Heard::parse`] reads this format back.
    pub fn headline(&self) -> String {
        format!("[{}] {}", self.rule, self.summary)
    }
}

/// A denial or a warning as a client gets it from the webhook. That is all that a client learns of a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heard {
    pub rule: RuleId,
    pub verdict: Verdict,
    pub message: Message,
}

impl Heard {
    /// From `[rule] Text`, as [`Finding::message`] and [`Ruling::warning`](super::Ruling::warning) write it. `None` for
    /// any other text.
    pub fn parse(text: &str, verdict: Verdict) -> Option<Self> {
        let (rule, message) = text.strip_prefix('[')?.split_once("] ")?;
        Some(Self { rule: rule.parse().ok()?, verdict, message: Message::from_stored(&plain(message)) })
    }
}

impl Display for Heard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.rule, self.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::message;
    use crate::model::shell::command;

    #[test]
    fn a_client_hears_the_rule_and_the_commands_of_a_denial() {
        let remedy = message!["Run ", command(["kubectl", "get", "cm/`a] b"])];
        let denial = Finding::new(RuleId::Protected, "It is [x] protected.".to_owned(), remedy.clone()).message();
        let heard = Heard::parse(&denial, Verdict::Deny).unwrap();
        assert_eq!(heard.rule, RuleId::Protected);
        assert_eq!(heard.message, message!["It is [x] protected. ", remedy]);
        assert_eq!(heard.to_string(), denial);
        for other in ["[status] {}", "refused: [protected] It is.", ""] {
            assert_eq!(Heard::parse(other, Verdict::Warn), None);
        }
    }
}
