//! `mass-teardown`: a parent that stays is deleting many of its children, and they take workloads along.

use super::apps::Apps;
use super::parent::{Initiator, Parent, arriving, has_successor};
use super::{Case, Rule};
use crate::decision::impact::Goal;
use crate::formats::text::count;
use crate::model::{Count, Finding, Gap, HoldKind, IndexView, Known, ObjectKey, Plan, Question, RuleId, Scale, Target};
use crate::tools::{PruneStyle, adapter};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::MassTeardown) };

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let Initiator::Parent(parent) = Initiator::of(case)? else { return Ok(None) };
    let index = case.facts.index();
    let key = &case.object.key;
    let apps = if case.request.record.is_some() { own_apps(case)? } else { Apps::default() };
    // An object that takes no app along is held only if the parent's records show a large plan. It may be the Namespace that
    // the children's workloads are in.
    if apps.count() == 0 && parent.prune_style.is_some() {
        return Ok(None);
    }
    let children = parent.children(index);
    let has: usize = children.iter().map(|child| Apps::listed_under(index, child).count()).sum();
    let limit = case.policy.mass_teardown.limit(has);
    let own = (apps.count() > 0).then(|| child(&parent, key, &case.object.meta.uid, &apps));
    let plan = match parent.prune_style {
        None => announced(index, &parent, &children, limit),
        Some(_) if has < limit => Plan::Small,
        Some(PruneStyle::AllAtOnce) => Plan::AllAtOnce,
        Some(_) => Plan::InPasses,
    };
    let along = if own.is_some() { format!(", and {} would go with it", apps.name_workloads()) } else { String::new() };
    let summary = format!("{}, which has {has} apps, is deleting {key}{along}.", parent.key);
    let known = if let Plan::Large(targets) = &plan { targets.iter().map(|it| it.weight).sum() } else { apps.count() };
    let subject = parent.key.to_string();
    Ok(Some(Finding {
        owners: case.claims()?.summaries(),
        scale: Some(Scale { subject: subject.clone(), apps: known, limit }),
        question: Some(Question {
            kind: HoldKind::Teardown,
            subject,
            limit,
            count: Count::Plan { own, plan },
            report_excess,
        }),
        ..Finding::new(RuleId::MassTeardown, summary, "If its source is wrong, mend that: nothing is lost.")
    }))
}

fn report_excess(finding: &mut Finding, _: &Question, counted: usize) {
    finding.summary.add(&format!("Its plan takes down at least {}.", count(counted, "app")));
}

/// What cannot be read, or is in another cluster, is taken from the records.
fn own_apps(case: &Case) -> Known<Apps> {
    let index = case.facts.index();
    match Apps::taken(case, Goal::Workloads) {
        Err(Gap::Pending) => Err(Gap::Pending),
        Ok(apps) if apps.gap.is_none() && case.request.record.as_ref().is_some_and(|it| index.is_local(it)) => Ok(apps),
        _ => Ok(Apps::listed_under(index, &case.object.key)),
    }
}

fn child(parent: &Parent, key: &ObjectKey, uid: &str, apps: &Apps) -> Target {
    Target { weight: apps.count(), parent: Some(parent.retrying()), ..Target::object(key, uid) }
        .taking(&apps.all_workloads())
}

/// A child that is dropped while another arrives is taken to be renamed.
fn announced(index: &dyn IndexView, parent: &Parent, children: &[ObjectKey], limit: usize) -> Plan {
    let dropped = children.iter().filter(|key| adapter(parent.owner.id.tool).judge.drops(&parent.owner, key));
    let targets = dropped.filter_map(|key| {
        let record = index.record_at(key).filter(|record| !has_successor(index, record))?;
        let anchor = record.anchor.as_ref().filter(|anchor| !anchor.is_terminating())?;
        Some(child(parent, key, &anchor.meta.uid, &Apps::listed_under(index, key))).filter(|child| child.weight > 0)
    });
    let targets: Vec<Target> = targets.collect();
    let mut weights: Vec<usize> = targets.iter().map(|target| target.weight).collect();
    weights.sort_unstable();
    let lost: usize = weights.iter().rev().skip(arriving(index, &parent.owner)).sum();
    if lost >= limit { Plan::Large(targets) } else { Plan::Small }
}
