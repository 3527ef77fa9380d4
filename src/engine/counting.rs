//! Puts the rules' questions to the holds, and makes rulings of the answers.

use std::fmt::Write;

use tokio::time::{Instant, timeout_at};

use super::{Engine, RequestContext};
use crate::cluster::api::LATE;
use crate::formats::text::count;
use crate::model::{Action, Count, Decision, Finding, Grant, Plan, Question, Request, RuleId, Ruling, Scale, Verdict};
use crate::state::holds::{Answer, Ask, Enforcement};

/// Whether the denial only means that the rest of a prune may still be arriving.
pub fn is_gathering(decision: &Decision) -> bool {
    decision.is_provisional && decision.denial().is_some_and(|finding| finding.question.is_some())
}

impl Engine {
    /// A plan is asked about first, since its release also covers what would be counted after it.
    pub(super) async fn count(&self, request: &Request, mut decision: Decision, ctx: RequestContext<'_>) -> Decision {
        let (deadline, tentative) = (Instant::now() + ctx.deadline, std::mem::take(&mut decision.tentative));
        for mut ruling in tentative.into_iter().filter(|ruling| ruling.verdict != Verdict::Override) {
            let Some(mut question) = ruling.finding.question.clone() else { continue };
            if let Count::Run { would_wipe_data, .. } = &mut question.count {
                *would_wipe_data = decision.with_verdict(Verdict::Deny).any(|it| it.rule == RuleId::DataLoss);
            }
            let (rule, is_budget) = (ruling.finding.rule, matches!(question.count, Count::Budget { .. }));
            // What is refused anyway spends nothing, but it is a part of its plan.
            if is_budget && decision.denial().is_some() {
                continue;
            }
            let enforcement = if ruling.verdict == Verdict::Deny { Enforcement::Enforce } else { Enforcement::Observe };
            let ask = Ask { rule, question: question.clone(), enforcement, time: ctx.now };
            let index = self.source.index();
            let answer = timeout_at(deadline, self.holds.ask(ask.clone(), request.dry_run, index)).await;
            let answer = answer.unwrap_or_else(|_| Err(LATE.into()));
            let alone = || if request.dry_run { None } else { self.holds.refusal_alone(&ask, index) };
            match answer.or_else(|cause| alone().ok_or(cause)) {
                Ok(Answer::Released { reason }) => {
                    lift(&mut decision, ruling, reason);
                    break;
                }
                Ok(Answer::NotYet) => put_off(&mut decision, ruling, &question),
                Ok(Answer::TooMany { counted, id }) => {
                    self.explain_excess(&mut ruling.finding, &question, counted, id.as_deref());
                    if enforcement == Enforcement::Enforce && is_gathering(&decision) {
                        decision.rulings.retain(|earlier| earlier.finding.question.is_none());
                        decision.is_provisional = false;
                    }
                    decision.rulings.push(ruling);
                }
                Err(cause) if enforcement == Enforcement::Enforce => {
                    decision.rulings.push(fail_open(request, rule, &cause))
                }
                Ok(Answer::Passes) | Err(_) => {}
            }
        }
        decision.sort();
        decision
    }

    fn explain_excess(&self, finding: &mut Finding, question: &Question, counted: usize, id: Option<&str>) {
        let _ = match &question.count {
            Count::Run { .. } => Ok(()),
            Count::Budget { is_partial: true, .. } => {
                write!(finding.summary, " The budget of {} is held, for taking down too many apps.", question.subject)
            }
            Count::Budget { window, .. } => {
                let (minutes, allowed) = (window.as_mins(), question.limit - 1);
                finding.scale = Some(Scale { subject: question.subject.clone(), apps: counted, limit: question.limit });
                write!(
                    finding.summary,
                    " That makes {counted} running apps for {}, and the budget is {allowed} in {minutes} minutes.",
                    question.subject
                )
            }
            Count::Plan { .. } if finding.rule == RuleId::MassPrune => {
                write!(finding.summary, " It is pruning at least {counted}.")
            }
            Count::Plan { .. } => write!(finding.summary, " Its plan takes down at least {}.", count(counted, "app")),
        };
        if let Some(id) = id {
            finding.remedy = format!("{} {}", finding.remedy, self.holds.advice(id));
        }
    }
}

/// A release covers its plan also against the other rules that only count it.
fn lift(decision: &mut Decision, ruling: Ruling, reason: String) {
    decision.rulings.push(ruling);
    for ruling in &mut decision.rulings {
        if RuleId::COUNTING.contains(&ruling.finding.rule) {
            ruling.verdict = Verdict::Override;
        }
    }
    decision.grant = Some(Grant { reason, by: None });
}

/// The plan is not known yet.
fn put_off(decision: &mut Decision, mut ruling: Ruling, question: &Question) {
    if ruling.verdict != Verdict::Deny {
        ruling.finding.summary += " If this rule denied, it would refuse the first try, to see how much else goes.";
    } else if matches!(question.count, Count::Plan { plan: Plan::AllAtOnce, .. }) {
        if decision.denial().is_some() {
            return;
        }
        ruling.finding.summary += " The rest of that prune is still being counted.";
        ruling.finding.remedy = "Try again.".into();
        decision.is_provisional = true;
    } else {
        ruling.finding.summary += " The first try is refused, to see how much else goes.";
        ruling.finding.remedy = "A small plan passes unaided, once it has stopped growing.".into();
    }
    decision.rulings.push(ruling);
}

/// Whatever the policy says of `partial-evidence`: no release could be stored either.
fn fail_open(request: &Request, rule: RuleId, cause: &str) -> Ruling {
    let summary = format!("The delete of {} was not counted for {rule}, because {cause}.", request.object.key);
    let finding = Finding::new(RuleId::PartialEvidence, summary, String::new());
    Ruling { finding, verdict: Verdict::Warn, enforced: Action::Warn }
}
