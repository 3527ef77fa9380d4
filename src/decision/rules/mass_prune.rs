//! `mass-prune`: a staying owner is dropping most of what it has, as when its source rendered nearly empty.

use super::Case;
use super::apps::target;
use crate::decision::claims::Claim;
use crate::formats::text::prose;
use crate::model::shell::to_delete_anyway;
use crate::model::{Count, Finding, Known, Plan, Question, RuleId};
use crate::tools::PruneStyle;

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let (claims, key) = (case.claims()?, &case.object.key);
    Ok(claims.pruning().filter(|claim| !claim.is_leaving).find_map(|claim: &Claim| {
        let prune_style = case.prune_style(claim);
        if prune_style == Some(PruneStyle::InPasses) {
            return rest_of_run(case, claim).map(|finding| Finding { owners: claims.summaries(), ..finding });
        }
        if prune_style.is_some_and(|prune_style| prune_style != PruneStyle::AllAtOnce) {
            return None;
        }
        let (owner, shrinkage) =
            (&claim.owner.id, claim.owner.shrinkage(|| claim.adapter().judge.shrinkage(&claim.owner))?);
        let (had, limit) = (shrinkage.had, case.policy.mass_prune.limit(shrinkage.had)?);
        let (summary, question) = if prune_style.is_some() {
            let own = Some(target(key.to_string(), &case.object.meta.uid, 1, &[]));
            let began = claim.adapter().judge.prune_began(&claim.owner);
            let subject = began.map_or_else(|| owner.to_string(), |time| format!("{owner}, from {time}"));
            let question = Question { subject, limit, count: Count::Plan { own, plan: Plan::AllAtOnce } };
            (format!("{owner}, which has {had} objects, is pruning {key} with no refresh before."), Some(question))
        } else if shrinkage.dropped >= limit {
            (format!("{owner} is dropping {} of its {had} objects, {key} among them.", shrinkage.dropped), None)
        } else {
            return None;
        };
        let remedy = claim.adapter().advisor.way_back(&claim.owner);
        let remedy = remedy
            .unwrap_or_else(|| format!("Check that its source rendered in full. {}", to_delete_anyway(case.object)));
        Some(Finding { owners: claims.summaries(), question, ..Finding::new(RuleId::MassPrune, summary, remedy) })
    }))
}

/// Flux does not say how much it prunes. But it deletes claims before workloads, so once one is refused, the source is
/// suspect for the rest of that run. It writes nothing during a run, so its record's version tells one from the next.
fn rest_of_run(case: &Case, claim: &Claim) -> Option<Finding> {
    // A child is for `mass-teardown`.
    if case.request.record.is_some() {
        return None;
    }
    let (owner, key) = (&claim.owner.id, &case.object.key);
    let subject = format!("{owner}, at version {}", prose(&claim.owner.records().next()?.version));
    let own = target(key.to_string(), &case.object.meta.uid, 1, &[]);
    let question = Question { subject, limit: 1, count: Count::Run { own, would_wipe_data: false } };
    let summary = format!("{owner} is pruning {key} in the same run as a delete that data-loss has refused.");
    let remedy = "Check that its source rendered in full. This ends by itself once that delete is settled.".into();
    Some(Finding { question: Some(question), ..Finding::new(RuleId::MassPrune, summary, remedy) })
}
