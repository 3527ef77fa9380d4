//! `data-loss`: the delete takes a bound PVC whose volume is not retained, and is the last copy of its data.

use super::contents::all;
use super::last_copy::is_last_copy;
use super::{Case, way_out};
use crate::impact::{Edge, Goal, Taken};
use crate::model::{Finding, Known, RuleId};
use crate::shell::{kubectl, to_delete_anyway};
use crate::text::prose;

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let impact = case.impact(Goal::Volumes)?;
    let volumes = all(impact.by(Edge::Volume).map(|volume| {
        let claim = impact.taken.get(&volume.with).map_or(case.object, |claim| &claim.object);
        Ok(is_last_copy(case, claim, &volume.object)?.then_some(volume))
    }))?;
    let mut wiped: Vec<&Taken> = volumes.into_iter().flatten().collect();
    wiped.sort_by_key(|volume| &volume.with);
    let Some(first) = wiped.first() else { return impact.require_complete().map(|()| None) };

    let key = &case.object.key;
    let names = wiped.iter().map(|Taken { object, with, .. }| match prose(object.key.name()) {
        volume if with == key => format!("its volume {volume}"),
        volume => format!("{with} (volume {volume})"),
    });
    let start = format!("Deleting {key} would wipe the data of");
    let retain = kubectl("patch", &first.object.key, &["-p", r#"{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}"#]);
    let claims = case.claims()?;
    // A keep mark saves the data too, and leaves it in use.
    let remedy = if first.with == *key && claims.is_pruned() {
        way_out(case, claims)
    } else {
        let each = if wiped.len() > 1 { ", and likewise for the others" } else { "" };
        format!("To keep the data, run {retain}{each}. {}", to_delete_anyway(case.object))
    };
    Ok(Some(Finding {
        owners: claims.summaries(),
        at_stake: wiped.iter().map(|volume| volume.with.clone()).filter(|pvc| pvc != key).collect(),
        ..Finding::listing(RuleId::DataLoss, &start, names, wiped.len(), remedy)
    }))
}
