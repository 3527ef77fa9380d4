//! `delete-budget`, for an operator's deletes of snapshots and backups. Retention takes the old copies of a series and leaves
//! the newest. An operator that has been given an empty listing takes the newest too, and that of every series.

use super::Case;
use super::last_copy::copy::{is_temporary, newer_than, series_of};
use super::last_copy::is_operators_own;
use crate::decision::outside::thing_of;
use crate::formats::text::{plain, prose};
use crate::model::kinds::{Declaration, Fate};
use crate::model::{Charge, Count, Finding, HoldKind, Known, Question, RuleId, Target};

/// A series that has just lost this many copies is being emptied.
const EMPTYING: usize = 2;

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
    let is_newest = newer_than(&series, &copy).next().is_none();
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
            charge: if is_newest { Charge::Spends } else { Charge::WaitsWithTheBudget },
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

fn report_excess(finding: &mut Finding, Question { subject, .. }: &Question, _: usize) {
    finding.summary.add(&format!("That looks like a sweep, so {subject} is held."));
}
