//! The verdict on a tracker's delete.

use std::sync::Arc;

use super::remedy;
use super::table::{App, Dependence, Place, PlacedTracker};
use crate::formats::text::{count, prose};
use crate::model::{Facts, Finding, Gap, Intent, Known, Object, Owner, OwnerClaim, Record, RuleId, Summary, message};

pub fn judge_delete(record: &Arc<Record>, object: &Object, facts: &dyn Facts) -> Known<Option<Finding>> {
    // Both facts are asked for before either is needed, so that they are fetched together.
    let owners = facts.owners(&record.owner);
    let namespace = facts.namespace(&record.owner.namespace);
    if namespace.as_ref().is_ok_and(|namespace| namespace.as_deref().is_some_and(Object::is_terminating)) {
        return Ok(None);
    }
    let Some(mut owner) = owners?.first().map(|owner| Owner::clone(owner)) else { return Ok(None) };
    if owner.anchor().is_none_or(Object::is_terminating) {
        return Ok(None);
    }
    owner.put(record.clone());
    let unreadable = |record: &Record| Gap::Unreadable(record.describe_fault());
    let Some(app) = App::of(&owner) else {
        return match owner.records().find(|record| record.fault.is_some()) {
            Some(faulty) => Err(unreadable(faulty)),
            None => Ok(None),
        };
    };
    let Some(placed) = app.trackers().find(|placed| placed.record.key == record.key) else { return Ok(None) };
    if record.fault.is_some() {
        return Err(unreadable(record));
    }
    let Some(dependence) = app.dependence(&placed) else { return Ok(None) };
    // An unreadable sibling may list everything that seems to be at risk.
    if let Some(sibling) = app.fault() {
        return Err(unreadable(sibling));
    }
    // The finding stands only once the namespace is known not to be terminating.
    namespace?;
    Ok(Some(finding(&app, &placed, dependence, object)))
}

fn finding(app: &App, placed: &PlacedTracker, dependence: Dependence, object: &Object) -> Finding {
    let at_risk: Vec<_> = app.at_risk(placed).collect();
    let names = at_risk.iter().map(|(cluster, key)| match *cluster {
        "" => key.to_string(),
        cluster => format!("{key} in cluster {}", prose(cluster)),
    });
    let why = match dependence {
        Dependence::InUse if placed.place == Place::Root => "It is the app's root tracker.",
        Dependence::InUse => "It is the app's current tracker.",
        Dependence::RestartScheduled => "A scheduled restart holds the workflow back.",
        Dependence::SameRun => "The app has not run since, as after a reverted edit.",
        Dependence::StaleSteps => "The latest workflow run skipped its steps.",
        Dependence::RunUnfinished => "The workflow has not yet applied them again.",
    };
    let objects = count(at_risk.len(), "object");
    let start = Summary::of_deleting(&object.key, format!("delete {objects} that {} still needs:", app.owner.id));
    let remedy = message![why, " ", remedy::for_tracker(app, dependence, object)];
    Finding {
        owners: vec![OwnerClaim { owner: app.owner.id.clone(), intent: Intent::Wanted }],
        at_stake: at_risk.iter().filter(|(cluster, _)| cluster.is_empty()).map(|(_, key)| (*key).clone()).collect(),
        ..Finding::listing(RuleId::CurrentTracker, start, names, at_risk.len(), remedy)
    }
}
