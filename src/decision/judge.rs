//! From a request and facts to an assessment: what is always allowed, then the rules, the policy's actions and overrides.

use std::cell::Cell;
use std::cmp::Reverse;

use jiff::Timestamp;
use tracing::debug;

use super::claims::{Claim, FoundClaims};
use super::rules::{self, Case, Rule, Verdicts};
use super::supervision::objection;
use super::verdict::Assessment;
use crate::formats::text::{plain, prose};
use crate::model::shell::allow;
use crate::model::{
    Action, Decision, Facts, Finding, Gap, Grant, Intent, Known, Object, Proof, Request, Right, RuleId, message,
};
use crate::policy::{Guardrail, Policy};
use crate::tools::{self, is_tracker};

pub struct Judgement {
    /// Each pending fact counts in it as unreadable, so it never allows more than the facts show.
    pub assessment: Assessment,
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
    let _span = tracing::debug_span!("rehearsal", object = %request.object.key).entered();
    let Judgement { assessment, is_final, .. } = judge_with(request, facts, policy, now, None);
    if is_final { Ok(assessment.decision()) } else { Err(Gap::Pending) }
}

fn judge_with(
    request: &Request,
    facts: &dyn Facts,
    policy: &Policy,
    now: Timestamp,
    verdicts: Option<Verdicts>,
) -> Judgement {
    let object = &request.object;
    let mut assessment = Assessment::new(request, policy);
    if let Some(reason) = always_allowed(request) {
        debug!("no rule applies: {reason}");
        return Judgement { assessment, is_final: true, claims: None };
    }
    // An unreadable namespace counts as an ordinary one: a finding that the request alone proves stands.
    let enclosing = facts.namespace(object.key.namespace());
    let namespace =
        if object.key.is_namespace() { Some(object) } else { enclosing.as_ref().ok().and_then(Option::as_deref) };
    if namespace.is_some_and(Object::is_terminating) {
        debug!("no rule applies: its namespace is terminating");
        return Judgement { assessment, is_final: true, claims: None };
    }
    let routine = routine_reason(request, namespace, policy, now);
    if let Some(reason) = routine {
        debug!("only protected applies: {reason}");
    }
    let case = Case::new(request, facts, policy, now, verdicts);
    let evaluation = Evaluation { case: &case, namespace, is_routine: routine.is_some(), is_pending: Cell::new(false) };
    let findings = evaluation.findings();
    let has_findings = !findings.is_empty();
    evaluation.apply_overrides(findings, &mut assessment);
    let awaits_namespace = has_findings && matches!(enclosing, Err(Gap::Pending));
    let is_final = !awaits_namespace && !evaluation.is_pending.get();

    let claims = case.into_claims();
    let all_claims = || claims.iter().flat_map(FoundClaims::with_marks);
    for claim in all_claims() {
        debug!(owner = %claim.owner.id, claim = ?claim.intent, marks = ?claim.marks, is_leaving = claim.is_leaving, "listed");
    }
    if has_findings || assessment.grant.is_some() {
        let hides = |claim: &Claim| claim.intent == Intent::Dropping && tools::status(&claim.owner).hides_refusals;
        assessment.is_hidden =
            all_claims().any(hides) || request.change.as_ref().is_some_and(|change| change.is_uninstall());
        assessment.owners = all_claims().map(Claim::summary).collect();
    }
    Judgement { assessment, is_final, claims }
}

fn always_allowed(Request { object, user, .. }: &Request) -> Option<&'static str> {
    if object.is_terminating() {
        Some("it is terminating already")
    } else if object.key.is_never_intercepted() {
        Some("its kind is never intercepted")
    } else {
        user.is_namespace_controller().then_some("the namespace controller asks")
    }
}

/// Why the request is one that only `protected` may stand in the way of, if it is.
fn routine_reason(
    request: &Request,
    namespace: Option<&Object>,
    policy: &Policy,
    now: Timestamp,
) -> Option<&'static str> {
    if request.user.is_control_plane() {
        Some("the control plane asks")
    } else if namespace.is_some_and(Object::is_ephemeral_namespace) {
        Some("its namespace is ephemeral")
    } else {
        let is_due = request.is_delete() && policy.kinds().is_due_to_go(&request.object, &request.user, now);
        is_due.then_some("it has expired, or has been moved")
    }
}

fn listed(mut rules: Vec<RuleId>) -> String {
    rules.dedup();
    rules.into_iter().map(RuleId::as_str).collect::<Vec<_>>().join(",")
}

/// A rule that lacked a fact.
struct Unjudged {
    rule: &'static Rule,
    /// Its action, had it found something.
    worst: Action,
    why: String,
}

struct Evaluation<'a> {
    case: &'a Case<'a>,
    namespace: Option<&'a Object>,
    is_routine: bool,
    is_pending: Cell<bool>,
}

impl Evaluation<'_> {
    /// The action in enforce mode.
    fn action(&self, finding: &Finding) -> Action {
        let cap = if finding.proof == Proof::Weak { Action::Warn } else { Action::Deny };
        self.case.policy.action(finding, self.case.request, self.namespace).min(cap)
    }

    fn cause(&self, gap: &Gap) -> String {
        if *gap == Gap::Pending {
            self.is_pending.set(true);
        }
        gap.to_string()
    }

    /// Every rule runs, also after one has met a pending fact, so that all their needs are met in one round.
    fn findings(&self) -> Vec<(Finding, Action)> {
        let mut findings = Vec::new();
        let mut unjudged = Vec::new();
        let mut silent = Vec::new();
        for (rule, check) in rules::for_request(self.case.request, self.is_routine) {
            if self.case.policy.disables(rule.id) {
                debug!(rule = %rule.id, "the policy switches it off");
                continue;
            }
            match check(self.case) {
                Ok(None) => silent.push(rule.id),
                Ok(Some(finding)) => {
                    let action = self.action(&finding);
                    debug!(rule = %rule.id, ?action, proof = ?finding.proof, counts = finding.question.is_some(), "finding");
                    findings.push((finding, action));
                }
                Err(gap) => {
                    let why = self.cause(&gap);
                    if gap != Gap::Pending {
                        debug!(rule = %rule.id, "cannot tell: {}", plain(&why));
                    }
                    unjudged.push(Unjudged {
                        rule,
                        worst: self.action(&Finding::new(rule.id, String::new(), "")),
                        why,
                    });
                }
            }
        }
        // While a fact is pending, the rules run again.
        if !self.is_pending.get() {
            debug!(rules = %listed(silent), "found nothing");
        }
        let is_refused = findings.iter().any(|(finding, action)| *action == Action::Deny && finding.question.is_none());
        if !is_refused {
            // One gap is reported: that of the strictest rule, and of two such, the one that guards data.
            let gravest = unjudged.into_iter().min_by_key(|gap| (Reverse(gap.worst), !gap.rule.guards_data));
            findings.extend(gravest.map(|gap| self.lack_of_evidence(gap)));
        }
        findings.retain(|(_, action)| *action != Action::Disabled);
        findings
    }

    /// What cannot be told is refused only if the delete could not be undone, and the rule could have refused it.
    fn lack_of_evidence(&self, Unjudged { rule, worst, why }: Unjudged) -> (Finding, Action) {
        let Case { object, request, policy, .. } = self.case;
        // RBAC cannot grant every custom resource without granting Secrets, so with no Secrets no CRD could be deleted.
        let is_crd = object.key.is_crd() && policy.reads_secrets();
        let may_wipe = rule.guards_data && (object.key.is_pvc() || policy.kinds().data_of(object).is_some());
        let cannot_be_undone = is_tracker(&object.key) || object.key.is_namespace() || is_crd || may_wipe;
        let outcome = if cannot_be_undone && worst == Action::Deny && !self.is_routine {
            RuleId::NoEvidence
        } else {
            RuleId::PartialEvidence
        };
        let summary = format!("Cannot tell whether it is safe to delete {}, because {}.", object.key, plain(&why));
        let remedy =
            message!["Try again. To delete it unchecked, first run ", allow(object, request.override_annotation())];
        let finding = Finding::new(outcome, summary, remedy);
        // A rule that would only have audited, or is switched off here, must not speak up because it lacks a fact.
        let action = if worst < Action::Warn { self.action(&finding).min(worst) } else { self.action(&finding) };
        (finding, action)
    }

    /// Adds each finding to the assessment, as standing or as overridden. There are two kinds of override: the annotation on
    /// the object itself, and a *consent* to the whole change, such as a Helm upgrade, that the request is a part of.
    fn apply_overrides(&self, findings: Vec<(Finding, Action)>, assessment: &mut Assessment) {
        let Case { request, now, policy, .. } = *self.case;
        let annotation = request.written_override();
        let why_void = annotation.as_ref().and_then(|annotation| {
            annotation.flaw(now).map(Into::into).or_else(|| objection(policy, &request.user, &annotation.grant))
        });
        let on_object = if why_void.is_none() { annotation.map(|valid| valid.grant) } else { None };
        let consent = self.consent(&findings);
        // Each use of an override is audited. A finding that waits for a count leaves no line when it is overridden.
        let is_used = if request.is_delete() { on_object.is_some() } else { consent.is_some() };
        if is_used && findings.iter().all(|(finding, _)| finding.question.is_some()) {
            let summary = format!("{} carried an override, though no rule stood in the way.", request.object.key);
            assessment.add_overridden(Finding::new(RuleId::Override, summary, ""), Action::Audit);
        }
        for (mut finding, action) in findings {
            let why_not_enough = match &on_object {
                Some(grant) => self.guardrail_flaw(&finding, grant),
                None => why_void.clone(),
            };
            let is_granted = on_object.is_some() && why_not_enough.is_none() && !finding.is_beyond_override;
            let is_consented = consent.is_some() && rules::is_covered_by_consent(&finding);
            if let Some(why) = why_not_enough {
                finding.summary.add(&format!("Its override {why}."));
            }
            if !is_granted && !is_consented {
                assessment.add(finding, action);
                continue;
            }
            if !self.is_pending.get() {
                debug!(rule = %finding.rule, "an override on {} lifts it", if is_granted { "the object" } else { "its change" });
            }
            assessment.add_overridden(finding, action);
        }
        if request.is_delete() {
            self.note_lineage(on_object.is_some(), consent.is_some(), assessment);
        }
        assessment.grant = on_object.or(consent);
    }

    /// An override goes with its object, so the holds keep it for the owners that outlive that.
    fn note_lineage(&self, has_own: bool, has_consent: bool, assessment: &mut Assessment) {
        if has_own || has_consent {
            assessment.heirs = rules::owners_below(self.case);
            if !has_own && self.case.request.record.is_some() {
                assessment.heirs.push(self.case.object.meta.uid.clone());
            }
        } else if assessment.could_use_consent() {
            assessment.deleted_owners = rules::deleted_owners(self.case);
        }
    }

    /// It is looked for only if it would lift something.
    fn consent(&self, findings: &[(Finding, Action)]) -> Option<Grant> {
        if !findings.iter().any(|(finding, _)| rules::is_covered_by_consent(finding)) {
            return None;
        }
        let consent = rules::consent(self.case).map_err(|gap| self.cause(&gap)).ok()?;
        consent.filter(|grant| objection(self.case.policy, &self.case.request.user, grant).is_none())
    }

    /// Why a valid override does not lift this finding, if it does not.
    fn guardrail_flaw(&self, finding: &Finding, grant: &Grant) -> Option<String> {
        let Case { request: Request { user, .. }, facts, policy, .. } = self.case;
        let mut behind = policy.guardrails().filter(|guardrail| finding.guardrails.contains(&guardrail.name));
        let cause = behind.find_map(|Guardrail { name, two_people, .. }| {
            Some(match (facts.may(user, Right::Override(name.clone())), grant.by.as_deref()) {
                (Err(gap), _) => self.cause(&gap),
                (Ok(false), _) => {
                    format!("{} lacks the verb override on guardrails.gcguard.dev/{name}", prose(&user.name))
                }
                (_, None) if *two_people => format!("{name} takes two people, and it is not known who set it"),
                (_, Some(by)) if *two_people && by == user.name => format!("{name} takes two people, and you set it"),
                // Whoever may get a ServiceAccount's token, or commit to what it applies, would be both people.
                (_, Some(by)) if *two_people && !policy.is_person(by) => {
                    format!("{name} takes two people, and {} set it", prose(by))
                }
                _ => return None,
            })
        })?;
        Some(format!("does not count, because {cause}"))
    }
}
