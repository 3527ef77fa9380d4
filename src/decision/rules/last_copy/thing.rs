//! The same question for a thing outside the cluster.

use super::copy::{is_temporary, newer_than, series_of};
use super::operator::operates;
use super::{Case, is_deployed, is_part_of_an_app, proven};
use crate::decision::claims::Senders;
use crate::decision::impact::{Impact, garbage};
use crate::decision::outside::{Thing, thing_of, with_fields};
use crate::model::kinds::{Data, Declaration, Fate, crossplane};
use crate::model::{Detail, Gap, Known, Object, ObjectKey};

/// How many of a whole's other parts are read, to see that one stays.
const MAX_CONFIRMED: usize = 8;

pub fn is_last_thing(case: &Case, thing: &Thing, impact: &Impact) -> Known<bool> {
    let reason = why_it_may_go(case, &thing.holder, impact)?;
    if let Some(reason) = reason {
        tracing::debug!("{} is no data loss: {reason}", thing.holder.key);
    }
    Ok(reason.is_none())
}

fn why_it_may_go(case: &Case, holder: &Object, impact: &Impact) -> Known<Option<&'static str>> {
    let Some(data) = case.kinds().data_of(holder) else { return Ok(None) };
    let declares = |declaration| case.kinds().declares(declaration, holder, &case.request.user);
    let is_made_anew = declares(Declaration::Recreation) || holder.is_marked_as_hook();
    Ok(if declares(Declaration::Scratch) && !is_part_of_an_app(case.facts.index(), holder) {
        Some("it is scratch")
    } else if data.copy_of.is_some() && holder.key == case.object.key && is_made_anew {
        Some("each run of its deploy tool takes this copy anew")
    } else if proven(follows_its_owner(case))? {
        Some("it follows a resource that has been deleted")
    } else if data.part_of.is_some() && proven(another_part_stays(case, &data, holder, impact))? {
        Some("another part of the same whole stays")
    } else if !is_operators_own(case, holder) {
        None
    } else if declares(Declaration::Retirement) {
        Some("it is marked for retirement")
    } else if data.copy_of.is_none() {
        None
    } else if holder.key == case.object.key {
        Some("an operator thins out its copies, which delete-budget counts")
    } else {
        proven(is_spare_copy(case, &data, holder, impact))?.then_some("an operator's delete takes a spare copy along")
    })
}

/// For a copy that goes with its parent, as with a Backup. The garbage collector's delete of it can no longer be held.
fn is_spare_copy(case: &Case, data: &Data, copy: &Object, impact: &Impact) -> Known<bool> {
    let series = series_of(case, data, copy)?;
    let newer_stays = newer_than(&series, copy).any(|newer| !impact.taken.contains_key(newer));
    Ok(newer_stays || is_temporary(case, data, copy)?)
}

/// Whether an operator asks, and no deploy tool has the holder, or what takes it along, in its source.
pub fn is_operators_own(case: &Case, holder: &Object) -> bool {
    let index = case.facts.index();
    let takes_a_whole_place = case.object.key.is_namespace() || case.object.key.is_crd();
    case.ordinary_account().is_some()
        && !takes_a_whole_place
        && !is_deployed(index, holder)
        && !is_deployed(index, case.object)
}

/// The delete of the owner, or of a Crossplane claim or definition, was the one to judge. Now the thing goes whoever asks.
fn follows_its_owner(case: &Case) -> Known<bool> {
    if garbage::is_collected(case.facts, case.object, |_| false, |_| Ok(false))? {
        return Ok(true);
    }
    if crossplane::is_claim(case.object) {
        return follows_its_definition(case);
    }
    if !crossplane::is_composite(case.object) {
        return Ok(false);
    }
    Ok(follows_its_claim(case)? || follows_its_definition(case)?)
}

fn follows_its_claim(case: &Case) -> Known<bool> {
    let composite = with_fields(case.facts, case.kinds(), case.object)?;
    let Some(claim) = composite.as_deref().and_then(crossplane::claim_of) else { return Ok(false) };
    // A claim's finalizer keeps it there until it has deleted its composite. One that has gone has left it on purpose.
    match case.facts.object(&claim) {
        // Where gcguard may not read the claim, refusing Crossplane would leave every claim's delete hanging.
        Err(Gap::Unreadable(_)) if case.ordinary_account().is_some() => operates(case, &case.object.key),
        claim => Ok(claim?.is_some_and(|claim| claim.is_terminating())),
    }
}

/// A definition's finalizer deletes its claims and composites, and then the CRDs that it owns.
fn follows_its_definition(case: &Case) -> Known<bool> {
    let index = case.facts.index();
    let key = &case.object.key;
    let is_of_its_group = |crd: &ObjectKey| crd.name().split_once('.').is_some_and(|(_, group)| group == key.group());
    for definition in index.with_dependents(crossplane::DEFINITIONS).into_iter().filter(is_of_its_group) {
        if !case.facts.object(&definition)?.is_some_and(|definition| definition.is_terminating()) {
            continue;
        }
        for crd in index.dependents(&definition) {
            let crd = case.facts.object(&crd)?;
            if crd.is_some_and(|crd| matches!(&crd.detail, Detail::Defines(resource) if resource.kind == key.kind())) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn another_part_stays(case: &Case, data: &Data, part: &Object, impact: &Impact) -> Known<bool> {
    let series = data.series_of(part).and_then(|name| case.facts.index().series(&part.key, name));
    let is_taken = |key: &ObjectKey| *key == case.object.key || impact.taken.contains_key(key);
    let members = series.into_iter().flat_map(|series| series.members);
    let others: Vec<ObjectKey> = members.map(|(_, key)| key).filter(|key| !is_taken(key)).collect();
    if others.iter().any(|other| part.key < *other) {
        case.facts.let_others_go_first()?;
    }
    for key in others.iter().rev().take(MAX_CONFIRMED) {
        if let Some(other) = case.facts.object(key)?
            && !other.is_terminating()
            && thing_of(case.facts, case.kinds(), &other)?.is_some_and(|thing| thing.fate != Fate::Absent)
            && !case.finder.claims(&other, Senders::Nobody)?.is_abandoned()?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
