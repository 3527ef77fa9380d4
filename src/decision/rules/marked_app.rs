//! What a delete does to an app whose owner is known only by its marks. No record says how much of it is going, so the app
//! goes down with the last of its workloads.

use super::Case;
use super::apps::{App, AppId, Apps, any_stays};
use crate::decision::claims::{MarkedOwner, Standing};
use crate::decision::impact::Goal;
use crate::model::{Charge, Intent, Known, Object, ObjectKey, OwnerId};
use crate::tools::{adapter, applier, marks_of};

/// `None` if no budget could stand in the way.
pub fn charged(case: &Case, marked: &MarkedOwner) -> Known<Option<(App, Charge)>> {
    let owner = &marked.claim.owner.id;
    let hub = adapter(owner.tool).hub;
    let Some(marks) = marks_of(case.object) else { return Ok(None) };
    let workloads = case.facts.index().workloads_with_marks(&marks);
    let running: Vec<ObjectKey> = workloads.into_iter().filter(|it| it.is_running).map(|it| it.key).collect();
    let lost = lost_workloads(case)?;
    let (workloads, charge) = if lost.is_empty() {
        let is_by_hub = marked.standing == Standing::Claims && marked.claim.intent == Intent::Unsure;
        let charge = hub.map_or(Charge::WaitsWithTheBudget, |hub| {
            let may_come_first = is_by_hub && hub.on_a_spoke(case.finder.settings()).deletes_side_by_side;
            Charge::WaitsWithItsApp { may_come_first }
        });
        (running, charge)
    } else if !any_stays(case, &lost, running, |_| Ok(true))? && !an_operator_s_stays(case, owner, &lost)? {
        (lost, Charge::Spends)
    } else if hub.is_none() {
        (lost, Charge::WaitsWithTheBudget)
    } else {
        return Ok(None);
    };
    let Some(namespace) = workloads.first().map(|key| key.namespace().to_owned()) else { return Ok(None) };
    Ok(App::losing(AppId::Marked { owner: owner.clone(), marks, namespace }, workloads).map(|app| (app, charge)))
}

fn lost_workloads(case: &Case) -> Known<Vec<ObjectKey>> {
    Ok(if !case.object.is_running() {
        Apps::taken(case, Goal::Running)?.all_workloads()
    } else if case.request.orphans_dependents() {
        Vec::new()
    } else {
        vec![case.object.key.clone()]
    })
}

/// Whether a workload stays beside those that are lost, which an operator runs for one of the owner's objects.
fn an_operator_s_stays(case: &Case, owner: &OwnerId, lost: &[ObjectKey]) -> Known<bool> {
    let index = case.facts.index();
    let Some(first) = lost.first() else { return Ok(false) };
    let mut others = index.running_in(first.namespace());
    others.retain(|key| index.has_parent(key));
    let is_for_the_owner = |workload: &Object| {
        let Some(parent) = workload.parents().into_iter().next() else { return Ok(false) };
        let parent = case.facts.object(&parent)?.filter(|parent| !parent.is_terminating());
        Ok(parent.and_then(|parent| applier(&parent, case.finder.settings())).is_some_and(|it| it.owner == *owner))
    };
    any_stays(case, lost, others, is_for_the_owner)
}
