//! The one place where verdicts are made. The rules, the holds and undo each add what they know to an [`Assessment`], and
//! [`Assessment::decision`] works out the answer from all of it. Nothing changes a [`Decision`] afterwards.

use std::cmp::Reverse;

use super::reader;
use super::rules::is_covered_by_consent;
use super::supervision::ASK;
use crate::model::{
    Action, Answer, Decision, Finding, Grant, Message, ObjectKey, OwnerClaim, Question, Request, Right, RuleId, Ruling,
    Verdict, message,
};
use crate::policy::{Mode, Policy};

/// All that is known about one request so far.
#[derive(Clone)]
pub struct Assessment {
    object: ObjectKey,
    mode: Mode,
    is_supervised: bool,
    entries: Vec<Entry>,
    /// The override behind the findings that are lifted.
    pub(super) grant: Option<Grant>,
    /// The uids of the owners that go with the object, and whose finalizers that override covers.
    pub(super) heirs: Vec<String>,
    /// The uids of the terminating owners that send the delete, if an override that they have inherited would lift a finding.
    pub(super) deleted_owners: Vec<String>,
    pub(super) is_hidden: bool,
    pub(super) owners: Vec<OwnerClaim>,
    /// A live read failed, and the index stood in for it.
    pub is_unconfirmed: bool,
    /// Those of [`Self::rights_in_remedies`] that the requester is known to lack.
    pub lacked_rights: Vec<Right>,
}

#[derive(Clone)]
struct Entry {
    finding: Finding,
    /// The policy's action in enforce mode.
    action: Action,
    standing: Standing,
    /// What the holds have said, if the finding has a question.
    counted: Option<Counted>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// The mode decides what becomes of its action.
    Stands,
    Overridden,
    /// The request has to come again, whatever the mode.
    MustWait,
}

/// Whether the same request could get another answer a moment later.
enum Finality {
    Final,
    /// It could, so the client is asked to send it again.
    Provisional,
    /// The rest of its prune is still arriving. That is provisional too, and worth saying only if nothing else refuses it.
    Gathering,
}

/// What came of putting a finding's question to the holds.
#[derive(Clone)]
pub enum Counted {
    /// With how to look at the hold and release it, if there is one.
    Answered(Answer, Message),
    /// With the cause, in words that are the same each time.
    Failed(String),
}

/// A question that has yet to be put to the holds.
pub struct OpenQuestion {
    place: usize,
    pub question: Question,
    /// Whether "too many" would refuse the request.
    pub is_enforced: bool,
}

impl Assessment {
    pub fn new(request: &Request, policy: &Policy) -> Self {
        Self {
            object: request.object.key.clone(),
            mode: policy.mode,
            is_supervised: policy.supervises(&request.user),
            entries: Vec::new(),
            grant: None,
            heirs: Vec::new(),
            deleted_owners: Vec::new(),
            is_hidden: false,
            owners: Vec::new(),
            is_unconfirmed: false,
            lacked_rights: Vec::new(),
        }
    }

    pub fn add(&mut self, finding: Finding, action: Action) {
        self.entries.push(Entry { finding, action, standing: Standing::Stands, counted: None });
    }

    pub(super) fn add_overridden(&mut self, finding: Finding, action: Action) {
        self.entries.push(Entry { finding, action, standing: Standing::Overridden, counted: None });
    }

    /// Refuses the request in every mode, and asks its client to send it again.
    pub fn put_off(&mut self, finding: Finding) {
        self.entries.push(Entry { finding, action: Action::Deny, standing: Standing::MustWait, counted: None });
    }

    /// The override that has to outlast the object, and the uids of the owners that it is for.
    pub fn to_hand_down(&self) -> Option<(&Grant, &[String])> {
        let grant = self.grant.as_ref()?;
        (!self.heirs.is_empty() && self.decision().denial().is_none()).then_some((grant, &self.heirs))
    }

    pub fn deleted_owners(&self) -> &[String] {
        &self.deleted_owners
    }

    pub(super) fn could_use_consent(&self) -> bool {
        self.entries.iter().any(|entry| entry.finding.question.is_none() && is_covered_by_consent(&entry.finding))
    }

    /// Lifts what a consent lifts, by the override that one of the deleted owners has inherited.
    pub fn inherit(&mut self, grant: Grant) {
        for entry in self.entries.iter_mut().filter(|entry| is_covered_by_consent(&entry.finding)) {
            entry.standing = Standing::Overridden;
        }
        self.grant = Some(grant);
    }

    /// Adds a sentence to each finding that `is_meant` picks. No verdict rests on a finding's words.
    pub fn remark(&mut self, sentence: &str, is_meant: impl Fn(&Finding) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| is_meant(&entry.finding)) {
            entry.finding.summary.add(sentence);
        }
    }

    /// In the order of the rules. An override leaves nothing to ask.
    pub fn open_questions(&self) -> Vec<OpenQuestion> {
        let standing = self.entries.iter().enumerate().filter(|(_, entry)| entry.standing == Standing::Stands);
        let open = standing.filter_map(|(place, entry)| {
            let question = entry.finding.question.clone()?;
            Some(OpenQuestion { place, question, is_enforced: self.verdict(entry) == Verdict::Deny })
        });
        open.collect()
    }

    pub fn answer(&mut self, open: &OpenQuestion, counted: Counted) {
        self.entries[open.place].counted = Some(counted);
    }

    /// Whether the only thing against the request is that the rest of its prune may still be arriving.
    pub fn is_gathering(&self) -> bool {
        let decision = self.decision();
        decision.is_provisional && decision.denial().is_some_and(|finding| finding.question.is_some())
    }

    /// What it takes to follow the remedies of a final denial. There are none for a request that passes.
    pub fn rights_in_remedies(&self) -> Vec<Right> {
        let decision = self.decision();
        if decision.is_provisional {
            return Vec::new();
        }
        decision.with_verdict(Verdict::Deny).flat_map(reader::rights_for).collect()
    }

    /// A question that has no answer yet counts for nothing.
    pub fn decision(&self) -> Decision {
        let mut decision = Decision {
            grant: self.release().or_else(|| self.grant.clone()),
            is_hidden: self.is_hidden,
            owners: self.owners.clone(),
            ..Decision::default()
        };
        let mut if_alone = None;
        for (ruling, finality) in self.entries.iter().filter_map(|entry| self.ruling(entry)) {
            match finality {
                Finality::Final => decision.rulings.push(ruling),
                Finality::Provisional => {
                    decision.rulings.push(ruling);
                    decision.is_provisional = true;
                }
                Finality::Gathering => if_alone = if_alone.or(Some(ruling)),
            }
        }
        if let Some(ruling) = if_alone
            && decision.denial().is_none()
        {
            decision.rulings.push(ruling);
            decision.is_provisional = true;
        }
        if self.is_supervised {
            decision.rulings.iter_mut().for_each(|ruling| withhold_commands(&mut ruling.finding));
        } else if !self.lacked_rights.is_empty() {
            for Ruling { finding, .. } in &mut decision.rulings {
                finding.remedy = reader::remedy_without(finding, &self.lacked_rights);
            }
        }
        decision.rulings.sort_by_key(|ruling| (Reverse(ruling.verdict), Reverse(ruling.enforced), ruling.finding.rule));
        decision
    }

    /// `None` for a finding that the count does not bear out.
    fn ruling(&self, entry: &Entry) -> Option<(Ruling, Finality)> {
        let mut ruling =
            Ruling { finding: entry.finding.clone(), verdict: self.verdict(entry), enforced: entry.action };
        if let Some(question) = &entry.finding.question {
            return self.after_count(ruling, question, entry.counted.as_ref()?);
        }
        if ruling.verdict == Verdict::Deny && self.is_in_doubt() {
            ruling.finding.summary.add("The API server did not confirm that, so try again.");
            return Some((ruling, Finality::Provisional));
        }
        Some((ruling, if entry.standing == Standing::MustWait { Finality::Provisional } else { Finality::Final }))
    }

    fn after_count(&self, mut ruling: Ruling, question: &Question, counted: &Counted) -> Option<(Ruling, Finality)> {
        let denies = ruling.verdict == Verdict::Deny;
        let mut finality = Finality::Final;
        match counted {
            // Its verdict is `override` already.
            Counted::Answered(Answer::Released { .. }, _) => {}
            Counted::Answered(Answer::TooMany { counted, .. }, advice) => {
                (question.report_excess)(&mut ruling.finding, question, *counted);
                if !advice.is_empty() {
                    ruling.finding.remedy = message![ruling.finding.remedy, " ", advice.clone()];
                }
            }
            Counted::Answered(Answer::NotYet, _) => {
                explain_wait(&mut ruling.finding, question, denies);
                if denies && question.count.is_concurrent() {
                    finality = Finality::Gathering;
                }
            }
            Counted::Failed(cause) if denies => ruling = self.not_counted(ruling.finding.rule, cause),
            Counted::Answered(Answer::Passes, _) | Counted::Failed(_) => return None,
        }
        Some((ruling, finality))
    }

    fn verdict(&self, entry: &Entry) -> Verdict {
        match entry.standing {
            Standing::Overridden => Verdict::Override,
            Standing::MustWait => Verdict::Deny,
            // A hold's release covers its plan against every rule that only counts.
            Standing::Stands if entry.finding.rule.counts() && self.release().is_some() => Verdict::Override,
            Standing::Stands => self.mode.verdict(entry.action),
        }
    }

    fn release(&self) -> Option<Grant> {
        self.entries.iter().find_map(|entry| match &entry.counted {
            Some(Counted::Answered(Answer::Released { reason }, _)) => Some(Grant { reason: reason.clone(), by: None }),
            _ => None,
        })
    }

    /// Whether each denial that needs no count rests on an index that may lack the sender's last write.
    fn is_in_doubt(&self) -> bool {
        let mut denials = self
            .entries
            .iter()
            .filter(|entry| entry.finding.question.is_none() && self.verdict(entry) == Verdict::Deny);
        self.is_unconfirmed && denials.all(|entry| entry.finding.may_be_outdated())
    }

    /// It only warns, whatever the policy says of `partial-evidence`: no release could be stored either.
    fn not_counted(&self, rule: RuleId, cause: &str) -> Ruling {
        let summary = format!("The delete of {} was not counted for {rule}, because {cause}.", self.object);
        Ruling {
            finding: Finding::new(RuleId::PartialEvidence, summary, ""),
            verdict: Verdict::Warn,
            enforced: Action::Warn,
        }
    }
}

/// An agent or a script runs whatever it is shown.
fn withhold_commands(finding: &mut Finding) {
    if finding.remedy.has_command() {
        let advice = finding.remedy.without_commands();
        let space = if advice.is_empty() { "" } else { " " };
        finding.remedy = message![advice, space, ASK];
    }
    finding.more = Message::default();
}

/// For a delete whose plan is not known yet.
fn explain_wait(finding: &mut Finding, question: &Question, denies: bool) {
    if !denies {
        finding.summary.add("If this rule denied, it would refuse the first try, to see how much else goes.");
    } else if question.count.is_concurrent() {
        finding.summary.add("The rest of that prune is still being counted.");
        finding.remedy = "Try again.".into();
    } else {
        finding.summary.add("The first try is refused, to see how much else goes.");
        finding.remedy = "A small plan passes unaided, once it has stopped growing.".into();
    }
}
