//! `delete-budget`: one requester takes down more than a few running apps in a short time. This file says which apps
//! a delete takes down, and the holds do the counting.

use super::apps::{App, AppId, Apps};
use super::parent::{Initiator, arriving};
use super::{Case, Rule};
use crate::decision::claims::Claim;
use crate::decision::impact::Goal;
use crate::formats::text::{first_few, prose};
use crate::model::{
    Count, EntryState, Finding, HoldKind, Intent, Known, ObjectKey, OwnerClaim, Question, Retrying, RuleId, Scale,
    Target, collect_facts,
};
use crate::policy::Mode;
use crate::tools::{Backing, PruneStyle, adapter, marked_owners};

pub const RULE: Rule = Rule {
    on_delete: &[check, super::binding_sweep::check, super::copy_sweep::check],
    on_write: &[check_uninstall],
    ..Rule::named(RuleId::DeleteBudget)
};

/// How many of an app's other workloads are read, to see that it goes on running.
const MAX_CONFIRMED: usize = 4;

fn check(case: &Case) -> Known<Option<Finding>> {
    let parent = match Initiator::of(case)? {
        Initiator::Routine => return Ok(None),
        Initiator::Parent(parent) if arriving(case.facts.index(), &parent.owner) > 0 => return Ok(None),
        Initiator::Parent(parent) => Some(parent.retrying()),
        Initiator::Requester => None,
    };
    let claims = case.claims()?;
    let mut apps = match claims.pruning().min_by_key(|claim| claim.intent != Intent::Dropping) {
        Some(claim) if case.request.record.is_none() => Vec::from_iter(of_pruner(case, claim)),
        _ => of_object(case)?,
    };
    let is_partial = apps.iter().all(|app| app.goes_on_running);
    // A partial delete is refused while the budget is held, or a script would strip each further app down to its last
    // workload. Not so for a hub, whose objects have marks and no owner here: it prunes for many teams at once.
    let is_from_a_hub = || claims.summaries().is_empty() && !marked_owners(case.object).is_empty();
    if apps.is_empty() || (is_partial && is_from_a_hub()) {
        return Ok(None);
    }
    apps.retain(|app| app.goes_on_running == is_partial);
    let names = first_few(apps.iter().take(2).map(|app| &app.id), apps.len());
    let summary =
        format!("Deleting {} takes down {}{names}.", case.object.key, if is_partial { "a part of " } else { "" });
    Ok(Some(Finding { owners: claims.summaries(), ..counted(case, summary, &apps, parent.as_ref()) }))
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
    Ok(Some(Finding { owners, ..counted(case, summary, &[app], None) }))
}

fn counted(case: &Case, summary: String, apps: &[App], parent: Option<&Retrying>) -> Finding {
    let budget = &case.policy.delete_budget;
    let is_partial = apps.iter().all(|app| app.goes_on_running);
    let targets = apps.iter().map(|app| Target { parent: parent.cloned(), ..app.target(case.facts.index()) });
    let question = Question {
        kind: HoldKind::Budget,
        subject: prose(&case.request.user.name).into_owned(),
        limit: budget.apps.saturating_add(1),
        count: Count::Budget { apps: targets.collect(), window: budget.window(), is_partial },
        report_excess,
    };
    Finding { question: Some(question), ..Finding::new(RuleId::DeleteBudget, summary, "Is this the cluster you mean?") }
}

fn report_excess(finding: &mut Finding, Question { subject, limit, count, .. }: &Question, counted: usize) {
    if let Count::Budget { is_partial: false, window, .. } = count {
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
    // An operator scales, replaces and cleans up what it controls. The delete of its resource is what counts.
    if object.has_controller() && request.record.is_none() && request.user.service_account().is_some() {
        return Ok(Vec::new());
    }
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

/// Whether a workload of the same namespace and owners goes on running. The index may not have heard of a delete that
/// came just before, so they are read.
fn others_stay(case: &Case, lost: &[ObjectKey]) -> Known<bool> {
    let index = case.facts.index();
    let Some(first) = lost.iter().min() else { return Ok(false) };
    let owners = index.listers(first);
    let mut others = index.running_in(first.namespace());
    others.retain(|key| !lost.contains(key) && index.listers(key) == owners);
    others.sort_unstable();
    if case.policy.mode == Mode::Enforce && others.first().is_some_and(|other| first < other) {
        case.facts.let_others_go_first()?;
    }
    let read = collect_facts(others.iter().take(MAX_CONFIRMED).map(|key| case.facts.object(key)))?;
    Ok(read.iter().flatten().any(|other| other.is_running() && !other.is_terminating()))
}
