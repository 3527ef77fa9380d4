//! From a request and facts to a decision: what is always allowed, then the rules, then the policy. No I/O.

use std::cell::Cell;
use std::cmp::Reverse;

use jiff::Timestamp;

use crate::decision::claims::{Claim, FoundClaims};
use crate::decision::rules::{self, Case, Verdicts};
use crate::formats::text::{plain, prose};
use crate::kinds;
use crate::model::shell::allow;
use crate::model::{
    Action, Decision, Facts, Finding, Gap, Grant, Intent, Known, Object, Proof, Request, Right, RuleId, Ruling, User,
    Verdict,
};
use crate::policy::{Guardrail, Policy};
use crate::tools::is_tracker;

/// What a pending fact is reported as, should the decision be used before the fact has come.
const UNREAD: &str = "a fact was not read";

pub struct Judgement {
    /// Each pending fact counts in it as unreadable, so it never allows more than the facts show.
    pub decision: Decision,
    /// No fact is pending.
    pub is_final: bool,
    /// The claims on the object, if a rule asked for them.
    pub claims: Option<FoundClaims>,
}

pub fn judge(request: &Request, facts: &dyn Facts, policy: &Policy, now: Timestamp) -> Judgement {
    judge_with(request, facts, policy, now, Some(rehearsed))
}

/// A rehearsed delete begins no rehearsal of its own, since owners can list each other.
fn rehearsed(request: &Request, facts: &dyn Facts, policy: &Policy, now: Timestamp) -> Known<Decision> {
    let Judgement { decision, is_final, .. } = judge_with(request, facts, policy, now, None);
    if is_final { Ok(decision) } else { Err(Gap::Pending) }
}

fn judge_with(
    request: &Request,
    facts: &dyn Facts,
    policy: &Policy,
    now: Timestamp,
    verdicts: Option<Verdicts>,
) -> Judgement {
    let (object, allowed) =
        (&request.object, || Judgement { decision: Decision::default(), is_final: true, claims: None });
    if object.is_terminating() || object.key.is_never_intercepted() || request.user.is_namespace_controller() {
        return allowed();
    }
    // An unreadable namespace counts as an ordinary one: a finding that the request alone proves stands.
    let enclosing = facts.namespace(object.key.namespace());
    let namespace =
        if object.key.is_namespace() { Some(object) } else { enclosing.as_ref().ok().and_then(Option::as_deref) };
    if namespace.is_some_and(Object::is_terminating) {
        return allowed();
    }
    let is_routine = request.user.is_control_plane()
        || namespace.is_some_and(Object::is_ephemeral_namespace)
        || (request.is_delete() && kinds::is_due_to_go(object, &request.user, now));
    let evaluation = Evaluation { request, facts, policy, namespace, is_routine, is_pending: Cell::new(false) };

    let case = Case::new(request, facts, policy, now, verdicts);
    let findings = evaluation.findings(&case);
    let awaits_namespace = !findings.is_empty() && matches!(enclosing, Err(Gap::Pending));
    let is_coverable = findings.iter().any(|(finding, _)| rules::is_covered_by_consent(finding));
    let consent = if is_coverable { rules::consent(&case) } else { Ok(None) };
    let consent = consent.map_err(|gap| evaluation.cause(gap)).unwrap_or_default();
    let mut decision = evaluation.decide(findings, consent, now);
    let claims = case.into_claims();
    if !decision.rulings.is_empty() || !decision.tentative.is_empty() {
        let all = || claims.iter().flat_map(|found| &found.claims);
        let hides = |it: &Claim| it.intent == Intent::Dropping && it.adapter().advisor.hides_refusals(&it.owner);
        decision.is_hidden = all().any(hides) || request.change.as_ref().is_some_and(|change| change.is_uninstall());
        decision.owners = all().map(Claim::summary).collect();
    }
    Judgement { decision, is_final: !awaits_namespace && !evaluation.is_pending.get(), claims }
}

/// Whatever the holds may say.
fn refuses(finding: &Finding, action: Action) -> bool {
    action == Action::Deny && finding.question.is_none()
}

/// A rule that lacked a fact.
struct Unjudged {
    rule: RuleId,
    /// Its action, had it found something.
    worst: Action,
    why: String,
}

struct Evaluation<'a> {
    request: &'a Request,
    facts: &'a dyn Facts,
    policy: &'a Policy,
    namespace: Option<&'a Object>,
    is_routine: bool,
    is_pending: Cell<bool>,
}

impl Evaluation<'_> {
    /// The action in enforce mode.
    fn action(&self, finding: &Finding) -> Action {
        let cap = if finding.proof == Proof::Weak { Action::Warn } else { Action::Deny };
        self.policy.action(finding, self.request, self.namespace).min(cap)
    }

    fn cause(&self, gap: Gap) -> String {
        match gap {
            Gap::Unreadable(why) => why,
            Gap::Pending => {
                self.is_pending.set(true);
                UNREAD.into()
            }
        }
    }

    /// Every rule runs, also after one has met a pending fact, so that all their needs are met in one round.
    fn findings(&self, case: &Case) -> Vec<(Finding, Action)> {
        let (mut findings, mut gaps) = (Vec::new(), Vec::new());
        for (rule, check) in rules::for_request(self.request, self.is_routine) {
            match if self.policy.disables(*rule) { Ok(None) } else { check(case) } {
                Ok(finding) => findings.extend(finding.map(|finding| (self.action(&finding), finding))),
                Err(gap) => {
                    let worst = self.action(&Finding::new(*rule, String::new(), String::new()));
                    gaps.push(Unjudged { rule: *rule, worst, why: self.cause(gap) });
                }
            }
        }
        if !findings.iter().any(|(action, finding)| refuses(finding, *action)) {
            let gravest = gaps.into_iter().min_by_key(|gap| (Reverse(gap.worst), gap.rule != RuleId::DataLoss));
            findings.extend(gravest.map(|gap| self.lack_of_evidence(gap)));
        }
        let enabled = findings.into_iter().filter(|(action, _)| *action != Action::Disabled);
        enabled.map(|(action, finding)| (finding, action)).collect()
    }

    /// Not knowing is never treated more harshly than the worst that the rule could have found.
    fn lack_of_evidence(&self, Unjudged { rule, worst, why }: Unjudged) -> (Action, Finding) {
        let object = &self.request.object;
        // RBAC cannot grant every custom resource without granting Secrets, so with no Secrets no CRD could be deleted.
        let is_crd = object.key.is_crd() && self.policy.reads_secrets();
        let may_wipe = rule == RuleId::DataLoss && object.key.is_pvc();
        let cannot_be_undone = is_tracker(&object.key) || object.key.is_namespace() || is_crd || may_wipe;
        let rule = if cannot_be_undone && worst == Action::Deny && !self.is_routine {
            RuleId::NoEvidence
        } else {
            RuleId::PartialEvidence
        };
        let summary = format!("Cannot tell whether it is safe to delete {}, because {}.", object.key, plain(&why));
        let remedy = format!(
            "Try again. To delete it unchecked, first run {}",
            allow(object, self.request.override_annotation())
        );
        let finding = Finding::new(rule, summary, remedy);
        let cap = if worst == Action::Warn || worst == Action::Deny { Action::Deny } else { worst };
        (self.action(&finding).min(cap), finding)
    }

    /// `consent` is an override on the whole change that the request is a part of.
    fn decide(&self, findings: Vec<(Finding, Action)>, consent: Option<Grant>, now: Timestamp) -> Decision {
        let written = self.request.written_override();
        let lapse = written.as_ref().and_then(|written| written.flaw(now));
        let grant = written.filter(|_| lapse.is_none()).map(|valid| valid.grant);
        let mut rulings = Vec::with_capacity(findings.len());
        for (mut finding, enforced) in findings {
            let flaw = grant.as_ref().map_or(lapse.map(Into::into), |grant| self.guardrail_flaw(&finding, grant));
            let is_lifted = (grant.is_some() && flaw.is_none() && !finding.is_beyond_override)
                || (consent.is_some() && rules::is_covered_by_consent(&finding));
            let verdict = if is_lifted { Verdict::Override } else { self.policy.mode.verdict(enforced) };
            if let Some(flaw) = flaw {
                finding.summary = format!("{} Its override {flaw}.", finding.summary);
            }
            rulings.push(Ruling { finding, verdict, enforced });
        }
        let tentative = rulings.extract_if(.., |ruling| ruling.finding.question.is_some()).collect();
        if rulings.is_empty() && grant.is_some() && self.request.is_delete() {
            let summary = format!("{} carried an override, though no rule stood in the way.", self.request.object.key);
            let finding = Finding::new(RuleId::Override, summary, String::new());
            rulings.push(Ruling { finding, verdict: Verdict::Override, enforced: Action::Audit });
        }
        let mut decision = Decision { rulings, tentative, grant: grant.or(consent), ..Decision::default() };
        decision.sort();
        decision
    }

    /// Why a valid override does not lift this finding, if it does not.
    fn guardrail_flaw(&self, finding: &Finding, grant: &Grant) -> Option<String> {
        let user = &self.request.user;
        let mut behind = self.policy.guardrails().filter(|guardrail| finding.guardrails.contains(&guardrail.name));
        let cause = behind.find_map(|Guardrail { name, two_people, .. }| {
            Some(match (self.facts.may(user, Right::Override(name.clone())), grant.by.as_deref()) {
                (Err(gap), _) => self.cause(gap),
                (Ok(false), _) => {
                    format!("{} lacks the verb override on guardrails.gcguard.dev/{name}", prose(&user.name))
                }
                (_, None) if *two_people => format!("{name} takes two people, and it is not known who set it"),
                (_, Some(by)) if *two_people && by == user.name => format!("{name} takes two people, and you set it"),
                // Whoever may get a ServiceAccount's token, or commit to what it applies, would be both people.
                (_, Some(by)) if *two_people && !User::names_a_person(by) => {
                    format!("{name} takes two people, and {} set it", prose(by))
                }
                _ => return None,
            })
        })?;
        Some(format!("does not count, because {cause}"))
    }
}
