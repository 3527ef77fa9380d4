//! `workload-loss`: deleting a Namespace that takes running workloads with it, or a parent that takes many running apps.

use super::apps::Apps;
use super::parent::Initiator;
use super::{Case, Rule, unless_held, way_out};
use crate::decision::claims::Claims;
use crate::decision::impact::Goal;
use crate::formats::text::count;
use crate::model::shell::label;
use crate::model::{Finding, Known, Message, RuleId, Scale, Summary, message, names};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::WorkloadLoss) };

fn check(case: &Case) -> Known<Option<Finding>> {
    let key = &case.object.key;
    let apps = Apps::taken(case, Goal::Running)?;
    let limit = if key.is_namespace() { 1 } else { case.policy.workload_loss.min_apps };
    if apps.count() < limit && apps.gap.is_none() {
        return Ok(None);
    }
    // A parent's prune of its child is for `mass-teardown`.
    if !key.is_namespace() && !matches!(Initiator::of(case)?, Initiator::Requester) {
        return Ok(None);
    }
    if let Some(gap) = &apps.gap
        && apps.count() < limit
    {
        return Err(gap.clone());
    }
    let claims = case.claims()?;
    let at_stake = apps.all_workloads();
    let remedy = message![first_advice(case, claims), way_out(case, claims)];
    let finding = if key.is_namespace() {
        let start = Summary::of_deleting(key, format!("take down {}:", count(at_stake.len(), "running workload")));
        let finding = Finding::listing(RuleId::WorkloadLoss, start, &at_stake, at_stake.len(), remedy);
        Finding { recheck: case.recheck_of_contents(), ..finding }
    } else {
        let start = Summary::of_deleting(key, format!("take down {} running apps:", apps.count()));
        Finding {
            scale: Some(Scale { subject: key.to_string(), apps: apps.count(), limit }),
            ..Finding::listing(RuleId::WorkloadLoss, start, apps.all.iter().map(|app| &app.id), apps.count(), remedy)
        }
    };
    Ok(Some(Finding { owners: claims.summaries(), at_stake, ..finding }))
}

fn first_advice(case: &Case, claims: &Claims) -> Message {
    // An owner that prunes cannot have mistaken the cluster.
    if claims.is_pruned() {
        return unless_held(case, claims).into();
    }
    let doubt = "Is this the cluster you mean? ";
    if !case.object.key.is_namespace() {
        return doubt.into();
    }
    let ephemeral = label(case.object, &[&format!("{}=true", names::EPHEMERAL)]);
    message![doubt, "If the namespace is meant to be thrown away, run ", ephemeral, ". "]
}
