//! `data-loss`, for what lies outside the cluster: the delete takes a holder whose controller would destroy a database, a
//! bucket, a snapshot or the like.

use serde_json::Value;

use super::Case;
use super::last_copy::is_last_thing;
use crate::decision::impact::Goal;
use crate::decision::outside::{self, Thing};
use crate::formats::text::plain;
use crate::model::shell::{merge_patch, to_delete_anyway};
use crate::model::{Destroyed, Finding, Known, Message, RuleId, Summary, collect_facts, message};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let mut impact = case.impact(Goal::Data)?;
    let destroyed = outside::destroyed(case.facts, case.kinds(), case.object, &mut impact)?;
    let lost =
        collect_facts(destroyed.into_iter().map(|thing| Ok(is_last_thing(case, &thing, &impact)?.then_some(thing))))?;
    let lost: Vec<Thing> = lost.into_iter().flatten().collect();
    let Some(first) = lost.first() else { return impact.require_complete().map(|()| None) };

    let key = &case.object.key;
    let destroyed = |thing: &Thing| Destroyed { holder: thing.holder.key.clone(), holds: thing.holds.clone() };
    let destroys: Vec<Destroyed> = lost.iter().map(destroyed).collect();
    let names =
        destroys.iter().map(|thing| if thing.holder == *key { plain(&thing.holds).into() } else { thing.to_string() });
    let claims = case.claims()?;
    let check_source = if claims.is_pruned() { "Check the source first. " } else { "" };
    let keep = first.keep.as_ref().map(|patch| to_keep(first, patch, lost.len())).unwrap_or_default();
    let remedy = message![check_source, keep.clone(), to_delete_anyway(case.object)];
    let start = Summary::of_deleting(key, "destroy");
    let finding = Finding::listing(RuleId::DataLoss, start, names, lost.len() + impact.unread, remedy);
    let at_stake = destroys.iter().map(|thing| thing.holder.clone()).filter(|holder| holder != key).collect();
    Ok(Some(Finding { owners: claims.summaries(), at_stake, destroys, to_keep: keep, ..finding }))
}

fn to_keep(first: &Thing, patch: &Value, things: usize) -> Message {
    let end = if things > 1 { ", and likewise for the others. " } else { ". " };
    message![
        "To keep ",
        if things > 1 { "the first" } else { "it" },
        ", run ",
        merge_patch(&first.settings_on, patch),
        end
    ]
}
