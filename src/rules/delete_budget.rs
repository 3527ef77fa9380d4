//! `delete-budget`: one requester takes down more than a few running apps in a short time. This file says which apps
//! a delete takes down, and the holds do the counting.

use super::Case;
use super::apps::{Apps, target};
use super::parent::{Behalf, arriving};
use crate::claims::Claim;
use crate::impact::Goal;
use crate::model::{Count, EntryState, Finding, Intent, Known, ObjectKey, Question, RuleId, Target};
use crate::text::{first_few, prose};
use crate::tools::Pace;

/// An app's name, and its running workloads.
type App = (String, Vec<ObjectKey>);

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let parent = match Behalf::of(case)? {
        Behalf::Routine => return Ok(None),
        Behalf::Parent(parent) if arriving(case.facts.leads(), &parent.owner) > 0 => return Ok(None),
        Behalf::Parent(parent) => Some(parent.retrying()),
        Behalf::Own => None,
    };
    let claims = case.claims()?;
    let apps = match claims.pruning().min_by_key(|claim| claim.intent != Intent::Dropping) {
        Some(claim) if case.request.record.is_none() => Vec::from_iter(of_owner(case, claim)),
        _ => of_object(case)?,
    };
    if apps.is_empty() {
        return Ok(None);
    }
    let names = first_few(apps.iter().take(2).map(|(name, _)| name), apps.len());
    let summary = format!("Deleting {} takes down {names}.", case.object.key);
    let apps = apps.into_iter().map(|(name, workloads)| {
        let witness = workloads.first().map(ObjectKey::as_str).unwrap_or_default();
        let uid = case.facts.leads().running(witness).unwrap_or_default();
        Target { witness: witness.into(), parent: parent.clone(), ..target(name, &uid, 1, &workloads) }
    });
    let (budget, subject) = (&case.policy.delete_budget, prose(&case.request.user.name).into_owned());
    let count = Count::Budget { apps: apps.collect(), window: budget.window() };
    Ok(Some(Finding {
        owners: claims.summaries(),
        question: Some(Question { subject, limit: budget.apps.saturating_add(1), count }),
        ..Finding::new(RuleId::DeleteBudget, summary, "Is this the cluster you mean?".into())
    }))
}

/// The owner is the app, if it is being uninstalled or keeps nothing that could run. Helm deletes a Service before its
/// Deployment, so there every object counts as the app.
fn of_owner(case: &Case, claim: &Claim) -> Option<App> {
    let (owner, judge, leads) = (&claim.owner, claim.adapter().judge, case.facts.leads());
    let could_run =
        |key: &ObjectKey| key.is_workload() || (key.group().contains('.') && !key.group().ends_with(".k8s.io"));
    let keeps_nothing =
        || owner.entries().all(|it| it.state == EntryState::Hook || !could_run(&it.key) || judge.drops(owner, &it.key));
    let workloads = if claim.is_leaving {
        let deleted = owner.workloads().filter(|entry| entry.state == EntryState::Live).map(|entry| entry.key.clone());
        deleted.filter(|key| leads.running(key.as_str()).is_some()).collect()
    } else if case.object.is_running() && case.pace(claim).map_or_else(keeps_nothing, |pace| pace == Pace::Teardown) {
        vec![case.object.key.clone()]
    } else {
        Vec::new()
    };
    (!workloads.is_empty()).then(|| (owner.id.to_string(), workloads))
}

fn of_object(case: &Case) -> Known<Vec<App>> {
    let (object, request) = (case.object, case.request);
    // An operator scales, replaces and cleans up what it controls. The delete of its resource is what counts.
    if object.has_controller() && request.record.is_none() && request.user.service_account().is_some() {
        return Ok(Vec::new());
    }
    if object.is_running() {
        let app = (ObjectKey::of_namespace(object.key.namespace()).to_string(), vec![object.key.clone()]);
        return Ok(Vec::from_iter((!request.orphans_dependents()).then_some(app)));
    }
    let apps = Apps::taken(case, Goal::Running)?.workloads.into_iter();
    Ok(apps.map(|(app, workloads)| (app.to_string(), workloads)).collect())
}
