//! `workload-loss`: deleting a Namespace that takes running workloads with it, or a parent that takes many running apps.

use super::apps::Apps;
use super::parent::Initiator;
use super::{Case, unless_held, way_out};
use crate::decision::impact::Goal;
use crate::formats::text::count;
use crate::model::shell::label;
use crate::model::{Finding, Known, RuleId, Scale, names};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let (key, apps) = (&case.object.key, Apps::taken(case, Goal::Running)?);
    let limit = if key.is_namespace() { 1 } else { case.policy.workload_loss.min_apps };
    if apps.count() < limit && apps.gap.is_none() {
        return Ok(None);
    }
    // A parent's prune of its child is for `mass-teardown`.
    if !key.is_namespace() && !matches!(Initiator::of(case)?, Initiator::Requester) {
        return Ok(None);
    }
    if let Some(gap) = apps.gap.clone().filter(|_| apps.count() < limit) {
        return Err(gap);
    }
    let (claims, at_stake) = (case.claims()?, apps.all_workloads());
    let (lost, names, advice) = if key.is_namespace() {
        let ephemeral = label(case.object, &[&format!("{}=true", names::EPHEMERAL)]);
        let advice = format!("If the namespace is meant to be thrown away, run {ephemeral}. ");
        (count(at_stake.len(), "running workload"), at_stake.clone(), advice)
    } else {
        (format!("{} running apps", apps.count()), apps.workloads.keys().cloned().collect(), String::new())
    };
    // An owner that prunes is in its own cluster.
    let first = if claims.is_pruned() {
        unless_held(case, claims).into()
    } else {
        format!("Is this the cluster you mean? {advice}")
    };
    let remedy = format!("{first}{}", way_out(case, claims));
    Ok(Some(Finding {
        owners: claims.summaries(),
        scale: (!key.is_namespace()).then(|| Scale { subject: key.to_string(), apps: apps.count(), limit }),
        at_stake,
        ..Finding::listing(
            RuleId::WorkloadLoss,
            &format!("Deleting {key} would take down {lost}:"),
            &names,
            names.len(),
            remedy,
        )
    }))
}
