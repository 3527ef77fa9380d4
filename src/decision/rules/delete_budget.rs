//! `delete-budget`: one requester takes down more than a few running apps in a short time. This file says which apps
//! a delete takes down, and the holds do the counting.

use super::Case;
use super::apps::{Apps, target};
use super::contents::all;
use super::parent::{Initiator, arriving};
use crate::decision::claims::Claim;
use crate::decision::impact::Goal;
use crate::formats::text::{first_few, prose};
use crate::model::{
    Count, EntryState, Finding, IndexView, Intent, Known, ObjectKey, Owner, OwnerClaim, Question, Retrying, RuleId,
    Target,
};
use crate::policy::Mode;
use crate::tools::{Backing, PruneStyle, adapter, marked_owners};

/// How many of an app's other workloads are read, to see that it goes on running.
const MAX_CONFIRMED: usize = 4;

struct App {
    name: String,
    /// The running ones that the delete takes.
    workloads: Vec<ObjectKey>,
    /// Others of its workloads stay.
    goes_on_running: bool,
}

impl App {
    fn whole(name: &impl ToString, workloads: Vec<ObjectKey>) -> Option<Self> {
        (!workloads.is_empty()).then(|| Self { name: name.to_string(), workloads, goes_on_running: false })
    }
}

pub fn check(case: &Case) -> Known<Option<Finding>> {
    if !case.request.is_delete() {
        return check_uninstall(case);
    }
    let parent = match Initiator::of(case)? {
        Initiator::Routine => return Ok(None),
        Initiator::Parent(parent) if arriving(case.facts.index(), &parent.owner) > 0 => return Ok(None),
        Initiator::Parent(parent) => Some(parent.retrying()),
        Initiator::Requester => None,
    };
    let (claims, key) = (case.claims()?, &case.object.key);
    let mut apps = match claims.pruning().min_by_key(|claim| claim.intent != Intent::Dropping) {
        Some(claim) if case.request.record.is_none() => Vec::from_iter(of_owner(case, claim)),
        _ => of_object(case)?,
    };
    let is_partial = apps.iter().all(|app| app.goes_on_running);
    // A script whose budget is held would strip each further app down to its last workload. A hub, whose objects have
    // marks and no owner here, prunes for many teams at once.
    let is_from_a_hub = || claims.summaries().is_empty() && !marked_owners(case.object).is_empty();
    if apps.is_empty() || (is_partial && is_from_a_hub()) {
        return Ok(None);
    }
    apps.retain(|app| app.goes_on_running == is_partial);
    let names = first_few(apps.iter().take(2).map(|app| &app.name), apps.len());
    let summary = format!("Deleting {key} takes down {}{names}.", if is_partial { "a part of " } else { "" });
    Ok(Some(Finding { owners: claims.summaries(), ..counted(case, summary, apps, parent.as_ref()) }))
}

/// An uninstall is counted at the write that begins it. Refused there, the release stays deployed, and goes on wanting its
/// objects and their Namespace.
fn check_uninstall(case: &Case) -> Known<Option<Finding>> {
    let change = case.request.change.as_ref().filter(|it| it.is_uninstall() && case.policy.reads(it.owner.tool));
    let Some(change) = change else { return Ok(None) };
    // An anchor's delete has been counted, and its controller's repairs are not anyone's doing.
    let Some(owner) = case.facts.owners(&change.owner)?.pop().filter(|it| it.anchor().is_none()) else {
        return Ok(None);
    };
    let announcement = adapter(owner.id.tool).planner.stage(&owner, change).and_then(|stage| stage.announcement);
    if announcement.is_none_or(|it| it.is_repair) {
        return Ok(None);
    }
    let Some(app) = App::whole(&owner.id, running_workloads(case.facts.index(), &owner)) else { return Ok(None) };
    let summary = format!("This uninstall takes down {}.", owner.id);
    let owners = vec![OwnerClaim { owner: owner.id.clone(), intent: Intent::Dropping }];
    Ok(Some(Finding { owners, ..counted(case, summary, vec![app], None) }))
}

fn counted(case: &Case, summary: String, apps: Vec<App>, parent: Option<&Retrying>) -> Finding {
    let is_partial = apps.iter().all(|app| app.goes_on_running);
    let apps = apps.into_iter().map(|App { name, workloads, .. }| {
        let witness = workloads.first().map(ObjectKey::as_str).unwrap_or_default();
        let uid = case.facts.index().running(witness).unwrap_or_default();
        Target { witness: witness.into(), parent: parent.cloned(), ..target(name, &uid, 1, &workloads) }
    });
    let budget = &case.policy.delete_budget;
    let question = Question {
        subject: prose(&case.request.user.name).into_owned(),
        limit: budget.apps.saturating_add(1),
        count: Count::Budget { apps: apps.collect(), window: budget.window(), is_partial },
    };
    let remedy = "Is this the cluster you mean?".into();
    Finding { question: Some(question), ..Finding::new(RuleId::DeleteBudget, summary, remedy) }
}

fn running_workloads(index: &dyn IndexView, owner: &Owner) -> Vec<ObjectKey> {
    let deleted = owner.workloads().filter(|entry| entry.state == EntryState::Live).map(|entry| entry.key.clone());
    deleted.filter(|key| index.running(key.as_str()).is_some()).collect()
}

/// The owner is the app, if it is being uninstalled or keeps nothing that could run. Helm deletes a Service before its
/// Deployment, so there every object counts as the app.
fn of_owner(case: &Case, claim: &Claim) -> Option<App> {
    let (owner, judge, index) = (&claim.owner, claim.adapter().judge, case.facts.index());
    let could_run =
        |key: &ObjectKey| key.is_workload() || (key.group().contains('.') && !key.group().ends_with(".k8s.io"));
    let keeps_nothing =
        || owner.entries().all(|it| it.state == EntryState::Hook || !could_run(&it.key) || judge.drops(owner, &it.key));
    let workloads = if claim.is_leaving {
        running_workloads(index, owner)
    } else if case.object.is_running()
        && case.prune_style(claim).map_or_else(keeps_nothing, |prune_style| prune_style == PruneStyle::Teardown)
    {
        vec![case.object.key.clone()]
    } else {
        Vec::new()
    };
    App::whole(&owner.id, workloads)
}

fn of_object(case: &Case) -> Known<Vec<App>> {
    let (object, request) = (case.object, case.request);
    // An operator scales, replaces and cleans up what it controls. The delete of its resource is what counts.
    if object.has_controller() && request.record.is_none() && request.user.service_account().is_some() {
        return Ok(Vec::new());
    }
    if let Some(app) = part_of_a_release(case)? {
        return Ok(vec![app]);
    }
    let taken = if !object.is_running() {
        Apps::taken(case, Goal::Running)?.workloads
    } else if request.orphans_dependents() {
        return Ok(Vec::new());
    } else {
        [(ObjectKey::of_namespace(object.key.namespace()), vec![object.key.clone()])].into()
    };
    all(taken.into_iter().map(|(app, workloads)| {
        let may_leave_some = app.is_namespace() && request.record.is_none() && !object.key.is_namespace();
        let goes_on_running = may_leave_some && others_stay(case, &workloads)?;
        Ok(App { name: app.to_string(), workloads, goes_on_running })
    }))
}

/// Helm sends its deletes even when its uninstall was refused, and `tracked-object` lets some through, such as a Job's.
fn part_of_a_release(case: &Case) -> Known<Option<App>> {
    if case.request.record.is_some() || case.object.key.is_namespace() {
        return Ok(None);
    }
    let wanting = case.claims()?.wanting(|claim| claim.backing == Backing::Leftover).unwrap_or_default();
    Ok(wanting.first().and_then(|Claim { owner, .. }| {
        let running = running_workloads(case.facts.index(), owner);
        let goes_on_running = running.iter().any(|key| *key != case.object.key);
        Some(App { goes_on_running, ..App::whole(&owner.id, running)? })
    }))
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
    let read = all(others.iter().take(MAX_CONFIRMED).map(|key| case.facts.object(key)))?;
    Ok(read.iter().flatten().any(|other| other.is_running() && !other.is_terminating()))
}
