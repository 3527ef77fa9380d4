//! `data-loss`: the delete takes a bound PVC whose volume is not retained, and is the last copy of its data.

use std::sync::Arc;

use super::last_copy::{is_last_copy, is_scratch};
use super::scale_down::ScaleDown;
use super::{Case, Rule, way_out};
use crate::decision::impact::{Edge, Goal, Taken};
use crate::decision::supervision::objection;
use crate::formats::text::prose;
use crate::model::shell::{allow, kubectl, to_delete_anyway};
use crate::model::{
    Detail, Finding, Known, Message, Object, ObjectKey, Override, RuleId, Summary, collect_facts, message, names,
};
use crate::tools::PruneStyle;

pub const RULE: Rule = Rule {
    on_delete: &[check, super::destruction::check, super::spokes::check_data, super::lost_address::check],
    on_write: &[check_scale_down],
    guards_data: true,
    ..Rule::named(RuleId::DataLoss)
};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let impact = case.impact(Goal::Volumes)?;
    let volumes = collect_facts(impact.by(Edge::Volume).map(|volume| {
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
    let start = Summary::of_deleting(key, "wipe the data of");
    let claims = case.claims()?;
    // A keep mark saves the data too, and leaves it in use.
    let remedy = if first.with == *key && claims.is_pruned() {
        let holds_the_rest = claims.pruning().any(|claim| case.prune_style(claim) == Some(PruneStyle::InPasses));
        let warning =
            if holds_the_rest { "Check the source first: once this is settled, the rest is pruned. " } else { "" };
        message![warning, way_out(case, claims)]
    } else {
        message![to_keep(&first.object, wiped.len()), " ", to_delete_anyway(case.object)]
    };
    Ok(Some(Finding {
        owners: claims.summaries(),
        wipes_data: true,
        at_stake: wiped.iter().map(|volume| volume.with.clone()).filter(|pvc| pvc != key).collect(),
        ..Finding::listing(RuleId::DataLoss, start, names, wiped.len(), remedy)
    }))
}

/// A scale-down that leaves no member. An autoscaler's or an operator's is what `whenScaled: Delete` was set for. Helm's
/// pipeline can have such an account too, so its upgrade is judged when it is rehearsed.
pub fn check_scale_down(case: &Case) -> Known<Option<Finding>> {
    let is_rehearsed = case.verdicts.is_none();
    if case.ordinary_account().is_some() && !is_rehearsed {
        return Ok(None);
    }
    let Some(ScaleDown { set, claims, takes_all: true }) = ScaleDown::of(case)? else { return Ok(None) };
    let counts =
        |it: Override| it.is_valid(case.now) && objection(case.policy, &case.request.user, &it.grant).is_none();
    if case.request.is_by_scale && Override::on(&set, names::ALLOW_UPDATE).is_some_and(counts) {
        return Ok(None);
    }
    let wiped =
        collect_facts(claims.into_iter().map(|claim| Ok(wiped_volume(case, &claim)?.map(|volume| (claim, volume)))))?;
    let (claims, volumes): (Vec<ObjectKey>, Vec<Arc<Object>>) = wiped.into_iter().flatten().unzip();
    let Some(first) = volumes.first() else { return Ok(None) };
    let start = Summary::predicting("This update", format!("leave {} no member, and wipe the data of", set.key));
    let remedy =
        message![to_keep(first, volumes.len()), " To scale it anyway, first run ", allow(&set, names::ALLOW_UPDATE)];
    let finding = Finding::listing(RuleId::DataLoss, start, &claims, claims.len(), remedy);
    Ok(Some(Finding { at_stake: claims, wipes_data: true, ..finding }))
}

fn wiped_volume(case: &Case, claim: &ObjectKey) -> Known<Option<Arc<Object>>> {
    let Some(claim) = case.facts.object(claim)? else { return Ok(None) };
    let Detail::BoundTo { volume, .. } = &claim.detail else { return Ok(None) };
    let Some(volume) = case.facts.object(&ObjectKey::of_volume(volume))? else { return Ok(None) };
    let is_lost = matches!(volume.detail, Detail::Reclaimed { .. }) && !is_scratch(case, &claim)?;
    Ok(is_lost.then_some(volume))
}

fn to_keep(first: &Object, volumes: usize) -> Message {
    let retain = kubectl("patch", &first.key, &["-p", r#"{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}"#]);
    message!["To keep the data, run ", retain, if volumes > 1 { ", and likewise for the others." } else { "." }]
}
