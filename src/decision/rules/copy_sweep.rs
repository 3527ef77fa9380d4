//! `delete-budget`, for an operator's deletes of snapshots and backups. Retention takes the old copies of a series and leaves
//! the newest. An operator that has been given an empty listing takes the newest too, and that of every series.

use jiff::SignedDuration;

use super::Case;
use super::last_copy::is_operators_own;
use crate::decision::outside::thing_of;
use crate::formats::text::{plain, prose};
use crate::model::kinds::{Data, Declaration, Fate};
use crate::model::{Count, Finding, Gap, HoldKind, Known, Object, ObjectKey, Question, RuleId, Series, Target};

/// A series that has just lost this many copies is being emptied.
const EMPTYING: usize = 2;
/// Up to this age, a copy of something that is still there is taken to have served a backup or a clone.
const TEMPORARY: SignedDuration = SignedDuration::from_hours(24);

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let Some(data) = case.kinds().data_of(case.object).filter(|data| data.copy_of.is_some()) else { return Ok(None) };
    let declares = |declaration| case.kinds().declares(declaration, case.object, &case.request.user);
    if !is_operators_own(case, case.object) || [Declaration::Scratch, Declaration::Retirement].into_iter().any(declares)
    {
        return Ok(None);
    }
    let thing = thing_of(case.facts, case.kinds(), case.object)?;
    let Some(copy) = thing.filter(|thing| thing.fate == Fate::Destroyed).map(|thing| thing.holder) else {
        return Ok(None);
    };
    let series = series_of(case, &data, &copy)?;
    let own = (copy.meta.creation_timestamp, copy.key.clone());
    let is_newest = series.members.iter().all(|member| *member <= own);
    // What went before this copy was made says nothing about it.
    let lost = series.departures.iter().filter(|time| Some(**time) > copy.meta.creation_timestamp).count();
    let is_emptying = is_newest && lost >= EMPTYING;
    if is_newest && !is_emptying && is_temporary(case, &data, &copy)? {
        return Ok(None);
    }

    let budget = &case.policy.delete_budget;
    let holds = plain(&data.holds);
    let question = Question {
        kind: HoldKind::Budget,
        subject: format!("{}, deleting {} objects", prose(&case.request.user.name), prose(copy.key.kind())),
        limit: if is_emptying { 1 } else { budget.apps.saturating_add(1) },
        count: Count::Budget {
            apps: vec![Target::object(&copy.key, &copy.meta.uid)],
            window: budget.window(),
            is_partial: !is_newest,
        },
        report_excess,
    };
    let summary = if is_emptying {
        format!("Deleting {} destroys {holds}, the newest of a series that has just lost {lost} others.", copy.key)
    } else if is_newest {
        format!("Deleting {} destroys {holds}, the newest of its series.", copy.key)
    } else {
        format!("Deleting {} destroys {holds}.", copy.key)
    };
    let remedy = "Can the operator still see its storage?";
    Ok(Some(Finding { question: Some(question), ..Finding::new(RuleId::DeleteBudget, summary, remedy) }))
}

/// A copy that names no series is one by itself.
fn series_of(case: &Case, data: &Data, copy: &Object) -> Known<Series> {
    let Some(name) = data.series_of(copy) else { return Ok(Series::default()) };
    let series = case.facts.index().series(&copy.key, name);
    series.ok_or_else(|| Gap::Unreadable("the other copies of its series are not known".into()))
}

fn is_temporary(case: &Case, data: &Data, copy: &Object) -> Known<bool> {
    let is_young = copy.meta.creation_timestamp.is_some_and(|made| case.now.duration_since(made) < TEMPORARY);
    let Some(kind) = data.original.as_ref() else { return Ok(false) };
    if !is_young {
        return Ok(false);
    }
    // One that names no original stands for a copy that was made elsewhere, as in a restore.
    let Some(name) = data.series_of(copy) else { return Ok(true) };
    let original = case.facts.object(&ObjectKey::new(&kind.group, &kind.kind, copy.key.namespace(), name))?;
    Ok(original.is_some())
}

fn report_excess(finding: &mut Finding, Question { subject, .. }: &Question, _: usize) {
    finding.summary.add(&format!("That looks like a sweep, so {subject} is held."));
}
