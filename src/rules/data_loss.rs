//! `data-loss`: the delete would have a volume wiped, since it takes a bound PVC whose volume is not retained.

use super::{Case, way_out};
use crate::impact::{Edge, Goal, Taken};
use crate::model::{Finding, Known, RuleId};
use crate::shell::kubectl;
use crate::text::{first_few, prose};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let impact = case.impact(Goal::Volumes)?;
    let mut wiped: Vec<&Taken> = impact.by(Edge::Volume).collect();
    wiped.sort_by_key(|volume| &volume.with);
    let Some(first) = wiped.first() else { return impact.require_complete().map(|()| None) };

    let names = wiped.iter().map(|volume| format!("{} (volume {})", volume.with, prose(volume.object.key.name())));
    let summary = format!("Deleting {} would wipe the data of {}.", case.object.key, first_few(names, wiped.len()));
    let retain = kubectl("patch", &first.object.key, &["-p", r#"{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}"#]);
    let claims = case.claims()?;
    let remedy = format!("To keep the data, retain each volume first, as with {retain}. {}", way_out(case, claims));
    Ok(Some(Finding {
        owners: claims.summaries(),
        at_stake: wiped.iter().map(|volume| volume.with.clone()).filter(|pvc| *pvc != case.object.key).collect(),
        ..Finding::new(RuleId::DataLoss, summary, remedy)
    }))
}
