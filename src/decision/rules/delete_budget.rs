//! `delete-budget`: one requester takes down more than a few running apps in a short time. This file says which apps
//! a delete takes down, and the holds do the counting.

use super::apps::{App, AppId, Apps, any_stays};
use super::parent::{Initiator, arriving};
use super::{Case, Rule, marked_app};
use crate::decision::claims::Claim;
use crate::decision::impact::Goal;
use crate::formats::text::{first_few, prose};
use crate::model::{
    Charge, Count, EntryState, Finding, HoldKind, Intent, Known, ObjectKey, OwnerClaim, Question, Retrying, RuleId,
    Scale, Target, collect_facts,
};
use crate::tools::{Backing, PruneStyle, adapter};

pub const RULE: Rule = Rule {
    on_delete: &[check, super::binding_sweep::check, super::copy_sweep::check],
    on_write: &[check_uninstall],
    ..Rule::named(RuleId::DeleteBudget)
};

fn check(case: &Case) -> Known<Option<Finding>> {
    let parent = match Initiator::of(case)? {
        Initiator::Routine => return Ok(None),
        Initiator::Parent(parent) if arriving(case.facts.index(), &parent.owner) > 0 => return Ok(None),
        Initiator::Parent(parent) => Some(parent.retrying()),
        Initiator::Requester => None,
    };
    let Some((apps, charge)) = charged(case)? else { return Ok(None) };
    let names = first_few(apps.iter().take(2).map(|app| &app.id), apps.len());
    let part = if charge == Charge::Spends { "" } else { "a part of " };
    let summary = format!("Deleting {} takes down {part}{names}.", case.object.key);
    Ok(Some(Finding { owners: case.claims()?.summaries(), ..counted(case, summary, &apps, charge, parent.as_ref()) }))
}

/// The apps that the delete takes down, or else those that it takes a part of. The latter is refused while the budget is
/// held, or a script would strip each further app down to its last workload.
fn charged(case: &Case) -> Known<Option<(Vec<App>, Charge)>> {
    let claims = case.claims()?;
    let pruner = claims.pruning().filter(|claim| claim.backing != Backing::Marks);
    let mut apps = match (pruner.min_by_key(|claim| claim.intent != Intent::Dropping), claims.by_marks()) {
        _ if case.request.record.is_some() => of_object(case)?,
        (Some(claim), _) => Vec::from_iter(of_pruner(case, claim)),
        // An operator scales, replaces and cleans up what it controls. The delete of its resource is what counts.
        _ if case.object.has_controller() && case.request.user.service_account().is_some() => Vec::new(),
        (None, Some(marked)) => return Ok(marked_app::charged(case, marked)?.map(|(app, charge)| (vec![app], charge))),
        (None, None) => of_object(case)?,
    };
    let is_partial = apps.iter().all(|app| app.goes_on_running);
    apps.retain(|app| app.goes_on_running == is_partial);
    let charge = if is_partial { Charge::WaitsWithTheBudget } else { Charge::Spends };
    Ok((!apps.is_empty()).then_some((apps, charge)))
}

/// An uninstall is counted at the write that begins it. Refused there, the release stays deployed, and goes on wanting its
/// objects and their Namespace.
fn check_uninstall(case: &Case) -> Known<Option<Finding>> {
    let change =
        case.request.change.as_ref().filter(|change| change.is_uninstall() && case.policy.reads(change.owner.tool));
    let Some(change) = change else { return Ok(None) };
    // An anchor's delete has been counted, and its controller's repairs are not anyone's doing.
    let Some(owner) = case.facts.owners(&change.owner)?.pop().filter(|owner| owner.anchor().is_none()) else {
        return Ok(None);
    };
    let announcement = adapter(owner.id.tool).planner.midway(&owner, change).and_then(|midway| midway.announcement);
    if announcement.is_none_or(|announcement| announcement.is_repair) {
        return Ok(None);
    }
    let Some(app) = App::running(&owner, case.facts.index()) else { return Ok(None) };
    let summary = format!("This uninstall takes down {}.", owner.id);
    let owners = vec![OwnerClaim { owner: owner.id.clone(), intent: Intent::Dropping }];
    Ok(Some(Finding { owners, ..counted(case, summary, &[app], Charge::Spends, None) }))
}

fn counted(case: &Case, summary: String, apps: &[App], charge: Charge, parent: Option<&Retrying>) -> Finding {
    let budget = &case.policy.delete_budget;
    let targets = apps.iter().map(|app| Target { parent: parent.cloned(), ..app.target(case.facts.index()) });
    let question = Question {
        kind: HoldKind::Budget,
        subject: prose(case.policy.lasting_name(&case.request.user)).into_owned(),
        limit: budget.apps.saturating_add(1),
        count: Count::Budget { apps: targets.collect(), window: budget.window(), charge },
        report_excess,
    };
    Finding { question: Some(question), ..Finding::new(RuleId::DeleteBudget, summary, "Is this the cluster you mean?") }
}

fn report_excess(finding: &mut Finding, Question { subject, limit, count, .. }: &Question, counted: usize) {
    if let Count::Budget { charge: Charge::Spends, window, .. } = count {
        finding.scale = Some(Scale { subject: subject.clone(), apps: counted, limit: *limit });
        let budget = format!("{} in {} minutes", limit - 1, window.as_mins());
        finding.summary.add(&format!("That makes {counted} running apps for {subject}, and the budget is {budget}."));
    } else {
        finding.summary.add(&format!("The budget of {subject} is held, for taking down too many apps."));
    }
}

/// The owner's app goes down if the owner is being uninstalled, or keeps nothing that could run. Helm deletes a Service
/// before its Deployment, so in an uninstall every object counts as the app.
fn of_pruner(case: &Case, claim: &Claim) -> Option<App> {
    let owner = &claim.owner;
    if claim.is_leaving {
        return App::running(owner, case.facts.index());
    }
    // An operator may run something for any custom resource.
    let could_run = |key: &ObjectKey| key.is_workload() || !(key.is_built_in() || key.group().ends_with(".k8s.io"));
    let keeps_nothing = || {
        let mut runnable = owner.entries().filter(|entry| entry.state != EntryState::Hook && could_run(&entry.key));
        runnable.all(|entry| claim.adapter().judge.drops(owner, &entry.key))
    };
    let is_last = || case.prune_style(claim).map_or_else(keeps_nothing, |style| style == PruneStyle::Teardown);
    if case.object.is_running() && is_last() {
        App::losing(AppId::Owner(owner.id.clone()), vec![case.object.key.clone()])
    } else {
        None
    }
}

/// For an object that no owner is pruning, and for an owner itself.
fn of_object(case: &Case) -> Known<Vec<App>> {
    let Case { object, request, .. } = case;
    if let Some(app) = part_of_a_release(case)? {
        return Ok(vec![app]);
    }
    let apps = if !object.is_running() {
        Apps::taken(case, Goal::Running)?.all
    } else if request.orphans_dependents() {
        Vec::new()
    } else {
        Vec::from_iter(App::losing(AppId::Namespace(object.key.namespace().into()), vec![object.key.clone()]))
    };
    collect_facts(apps.into_iter().map(|app| {
        let may_leave_some =
            matches!(app.id, AppId::Namespace(_)) && request.record.is_none() && !object.key.is_namespace();
        Ok(App { goes_on_running: may_leave_some && others_stay(case, &app.workloads)?, ..app })
    }))
}

/// Helm sends its deletes even when its uninstall was refused, and `tracked-object` lets some through, such as a Job's.
fn part_of_a_release(case: &Case) -> Known<Option<App>> {
    if case.request.record.is_some() || case.object.key.is_namespace() {
        return Ok(None);
    }
    let wanting = case.claims()?.wanting(|claim| claim.backing == Backing::Leftover).unwrap_or_default();
    let app = wanting.first().and_then(|claim| App::running(&claim.owner, case.facts.index()));
    Ok(app.map(|app| App { goes_on_running: app.workloads.iter().any(|key| *key != case.object.key), ..app }))
}

/// Whether a workload of the same namespace and owners goes on running.
fn others_stay(case: &Case, lost: &[ObjectKey]) -> Known<bool> {
    let index = case.facts.index();
    let Some(first) = lost.iter().min() else { return Ok(false) };
    let owners = index.listers(first);
    let mut others = index.running_in(first.namespace());
    others.retain(|key| index.listers(key) == owners);
    any_stays(case, lost, others, |_| Ok(true))
}
