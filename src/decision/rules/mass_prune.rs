//! `mass-prune`: a staying owner is dropping most of what it has, as when its source rendered nearly empty.

use super::{Case, Rule};
use crate::decision::claims::Claim;
use crate::formats::text::prose;
use crate::model::shell::to_delete_anyway;
use crate::model::{Count, Finding, HoldKind, Known, Plan, Question, Recheck, RuleId, Shrinkage, Target, message};
use crate::tools::{PruneStyle, advice, status};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::MassPrune) };

fn check(case: &Case) -> Known<Option<Finding>> {
    let claims = case.claims()?;
    let finding = claims.pruning().filter(|claim| !claim.is_leaving).find_map(|claim| match case.prune_style(claim) {
        None => announced(case, claim),
        Some(PruneStyle::AllAtOnce) => unannounced(case, claim),
        Some(PruneStyle::InPasses) => rest_of_run(case, claim),
        Some(PruneStyle::Unknown | PruneStyle::Teardown) => None,
    });
    Ok(finding.map(|finding| Finding { owners: claims.summaries(), recheck: Recheck::IfItRefuses, ..finding }))
}

/// The owner's records show all that it is dropping.
fn announced(case: &Case, claim: &Claim) -> Option<Finding> {
    let Shrinkage { dropped, had } = shrinkage(claim)?;
    if dropped < case.policy.mass_prune.limit(had)? {
        return None;
    }
    let summary =
        format!("{} is dropping {dropped} of its {had} objects, {} among them.", claim.owner.id, case.object.key);
    Some(finding(case, claim, summary))
}

/// The deletes come side by side with nothing written first, so the holds count them.
fn unannounced(case: &Case, claim: &Claim) -> Option<Finding> {
    let owner = &claim.owner.id;
    let key = &case.object.key;
    let had = shrinkage(claim)?.had;
    let question = Question {
        kind: HoldKind::Prune,
        subject: status(&claim.owner)
            .prune_began
            .map_or_else(|| owner.to_string(), |time| format!("{owner}, from {time}")),
        limit: case.policy.mass_prune.limit(had)?,
        count: Count::Plan { own: Some(Target::object(key, &case.object.meta.uid)), plan: Plan::AllAtOnce },
        report_excess: |finding, _, counted| finding.summary.add(&format!("It is pruning at least {counted}.")),
    };
    let summary = format!("{owner}, which has {had} objects, is pruning {key} with no refresh before.");
    Some(Finding { question: Some(question), ..finding(case, claim, summary) })
}

/// Flux does not say how much it prunes. But it deletes claims before workloads, so once one is refused, the source is
/// suspect for the rest of that run. It writes nothing during a run, so its record's version tells one from the next.
fn rest_of_run(case: &Case, claim: &Claim) -> Option<Finding> {
    // A child is for `mass-teardown`.
    if case.request.record.is_some() {
        return None;
    }
    let owner = &claim.owner.id;
    let key = &case.object.key;
    let question = Question {
        kind: HoldKind::Prune,
        subject: format!("{owner}, at version {}", prose(&claim.owner.records().next()?.version)),
        limit: 1,
        count: Count::Run { own: Target::object(key, &case.object.meta.uid), would_wipe_data: false },
        report_excess: |_, _, _| {},
    };
    let summary = format!("{owner} is pruning {key} in the same run as a delete that data-loss has refused.");
    let remedy = "Check that its source rendered in full. This ends by itself once that delete is settled.";
    Some(Finding { question: Some(question), ..Finding::new(RuleId::MassPrune, summary, remedy) })
}

fn shrinkage(claim: &Claim) -> Option<Shrinkage> {
    claim.owner.shrinkage(|| claim.adapter().judge.shrinkage(&claim.owner))
}

fn finding(case: &Case, claim: &Claim, summary: String) -> Finding {
    let general = || message!["Check that its source rendered in full. ", to_delete_anyway(case.object)];
    Finding::new(RuleId::MassPrune, summary, advice(&claim.owner).after_mass_prune.unwrap_or_else(general))
}
