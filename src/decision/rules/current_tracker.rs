//! `current-tracker`: a live app still depends on the tracker. If that tracker is already terminating, the rule stops
//! its finalizer from deleting the app's objects instead.

use super::{Case, Rule};
use crate::model::{Finding, Known, RuleId};
use crate::tools::{self, adapter, has_trackers};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::CurrentTracker) };

pub fn check(case: &Case) -> Known<Option<Finding>> {
    if tools::is_tracker(&case.object.key) { check_tracker(case) } else { check_finalizer(case) }
}

fn check_tracker(case: &Case) -> Known<Option<Finding>> {
    let Some(record) = case.request.record.as_ref().filter(|record| case.policy.reads(record.owner.tool)) else {
        return Ok(None);
    };
    let Some(trackers) = adapter(record.owner.tool).trackers else { return Ok(None) };
    // Not even an allow may come from the index: the write that makes this delete unsafe may be milliseconds old.
    case.facts.require_live()?;
    trackers.judge_delete(record, case.object, case.facts)
}

fn check_finalizer(case: &Case) -> Known<Option<Finding>> {
    let claims = case.claims()?;
    let doomed = claims.wanting_among(|owner| has_trackers(owner.tool), |claim| claim.doomed_tracker().is_some())?;
    Ok(doomed.iter().find_map(|claim| {
        let (tracker, remedy) = claim.doomed_tracker()?;
        let summary = format!(
            "{} is still needed by {}, and only the terminating {tracker} lists it.",
            case.object.key, claim.owner.id,
        );
        Some(Finding { owners: claims.summaries(), ..Finding::new(RuleId::CurrentTracker, summary, remedy.clone()) })
    }))
}
