//! The things outside the cluster that objects stand for, and what a delete does to each. The object is the thing's *holder*.

use std::sync::Arc;

use serde_json::Value;

use super::impact::{Edge, Impact};
use crate::model::kinds::{Data, Fate, Kinds, Place};
use crate::model::{Facts, Gap, Known, Object, ObjectKey, collect_facts};

pub struct Thing {
    /// With the fields that its row names.
    pub holder: Arc<Object>,
    /// As in "a database".
    pub holds: String,
    /// What the holder's delete does to it.
    pub fate: Fate,
    /// What it is called out there: each field or key, with its value.
    pub identity: Vec<(String, String)>,
    /// The holder, or the other object whose settings decide.
    pub settings_on: Arc<Object>,
    /// The merge patch of that object after which the thing is kept.
    pub keep: Option<Value>,
}

/// `None` if the object is no holder, or has gone.
pub fn thing_of(facts: &dyn Facts, kinds: Kinds, object: &Object) -> Known<Option<Thing>> {
    let Some(data) = kinds.data_of(object) else { return Ok(None) };
    let Some(holder) = with_fields(facts, kinds, object)? else { return Ok(None) };
    let mut thing = Thing {
        holds: data.holds.clone(),
        fate: Fate::Absent,
        identity: Vec::new(),
        settings_on: holder.clone(),
        keep: None,
        holder,
    };
    let Some(settings_on) = settings_of(facts, &data, &thing.holder)? else { return Ok(Some(thing)) };
    let namespace = || {
        // The index keeps none of a Namespace's annotations.
        facts.require_live()?;
        facts.namespace(object.key.namespace())
    };
    let (fate, keep) = data.decide(&settings_on, &namespace)?;
    let named = |place: &Place| Some((place.name().to_owned(), place.first_on(&settings_on)?.to_owned()));
    thing.fate = if fate == Fate::Destroyed && !data.is_attended(&thing.holder) { Fate::Kept } else { fate };
    thing.identity = data.identity.iter().filter_map(named).collect();
    thing.keep = keep.cloned();
    thing.settings_on = settings_on;
    Ok(Some(thing))
}

/// The object with the fields that the table names, which takes a read if it came from a list of metadata.
pub fn with_fields(facts: &dyn Facts, kinds: Kinds, object: &Object) -> Known<Option<Arc<Object>>> {
    if !kinds.lacks_fields(object) {
        return Ok(Some(Arc::new(object.clone())));
    }
    match facts.object(&object.key)? {
        Some(read) if kinds.lacks_fields(&read) => {
            Err(Gap::Unreadable(format!("the settings of {} were not read", read.key)))
        }
        read => Ok(read),
    }
}

fn settings_of(facts: &dyn Facts, data: &Data, holder: &Arc<Object>) -> Known<Option<Arc<Object>>> {
    let Some(via) = &data.via else { return Ok(Some(holder.clone())) };
    let Some(name) = via.name.first_on(holder) else { return Ok(None) };
    facts.object(&ObjectKey::new(&via.kind.group, &via.kind.kind, holder.key.namespace(), name))
}

/// What the delete of `object` destroys: its own thing first, then those of what it takes along. A holder whose settings cannot
/// be read is left out, and becomes one of the impact's gaps.
pub fn destroyed(facts: &dyn Facts, kinds: Kinds, object: &Object, impact: &mut Impact) -> Known<Vec<Thing>> {
    let is_abandoned = |holder: &Object| {
        let goes_with_its_crd = impact.taken.get(&holder.key).is_some_and(|taken| taken.edge == Edge::Instances);
        goes_with_its_crd && kinds.data_of(holder).is_some_and(|data| data.is_abandoned_with_crd)
    };
    let taken = impact.taken.values().map(|taken| &*taken.object).filter(|holder| !is_abandoned(holder));
    let mut gaps = Vec::new();
    let read = std::iter::once(object).chain(taken).map(|holder| match thing_of(facts, kinds, holder) {
        Err(gap @ Gap::Unreadable(_)) => {
            gaps.push(gap);
            Ok(None)
        }
        outcome => outcome,
    });
    let things = collect_facts(read)?;
    impact.gaps.extend(gaps);
    Ok(things.into_iter().flatten().filter(|thing| thing.fate == Fate::Destroyed).collect())
}
