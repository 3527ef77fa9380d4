//! What the deploy tools have done since a mistake, and what they will make of its restore.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::contents::Contents;
use super::store::Store;
use crate::api::{Collection, Error, View, list_objects, served_version};
use crate::model::{EntryState, Object, ObjectKey, OwnerId};
use crate::text::first_few;
use crate::tools::{Pick, Query, adapter, owner_of_record, record_kinds};
use crate::undo::parts::Saved;
use crate::undo::revival::is_same;
use crate::undo::{Mistake, OwnerName};

/// The records that an owner of this name has now.
pub async fn live_records(owner: &OwnerId, store: &Store<'_>) -> Result<Vec<(Object, Value)>, Error> {
    let mut records = Vec::new();
    for Query { kind, namespace, pick } in adapter(owner.tool).reader.queries(owner, None) {
        let Some(resource) = served_version(&store.api, kind).await? else { continue };
        let collection = match (Collection::new(resource, &namespace, View::Whole), &pick) {
            (all, Pick::Name(name)) => all.named(name),
            (all, Pick::Labels(selector)) => all.matching(selector),
        };
        let keep = |object, json: &str| records.push((object, serde_json::from_str(json).unwrap_or_default()));
        list_objects(&store.api, &collection, keep).await?;
    }
    Ok(records)
}

/// The owners that have been installed again. Old revisions beside the new ones would take such a release over.
pub async fn replaced(all: &[Saved], store: &Store<'_>) -> BTreeSet<OwnerId> {
    let mut by_owner = BTreeMap::<OwnerId, Vec<&Saved>>::new();
    for (owner, saved) in all.iter().filter_map(|saved| Some((owner_of_record(&saved.object)?, saved))) {
        by_owner.entry(owner).or_default().push(saved);
    }
    let mut replaced = BTreeSet::new();
    for (owner, saved) in by_owner {
        let is_foreign = |(record, live): &(Object, Value)| {
            let is_ours = |it: &&Saved| {
                it.object.key == record.key && (it.object.meta.uid == record.meta.uid || is_same(it, live))
            };
            saved.iter().any(|it| it.object.key.is(record.key.group(), record.key.kind())) && !saved.iter().any(is_ours)
        };
        if live_records(&owner, store).await.unwrap_or_default().iter().any(is_foreign) {
            replaced.insert(owner);
        }
    }
    replaced
}

pub async fn notes(mistake: &Mistake, contents: &Contents, store: &Store<'_>) -> Vec<String> {
    let mut pruned = BTreeMap::<OwnerId, Vec<ObjectKey>>::new();
    for (pruner, receipt) in mistake.receipts().filter_map(|receipt| Some((receipt.pruner.as_ref()?, receipt))) {
        pruned.entry(pruner.id()).or_default().push(receipt.key());
    }
    let mut notes = Vec::new();
    for (owner, mut keys) in pruned {
        let live = live_records(&owner, store).await;
        let read = |(object, value): &(Object, Value)| {
            record_kinds().filter(|kind| kind.holds(&object.key)).find_map(|kind| kind.read(object, &value.to_string()))
        };
        let records: Vec<_> = live.iter().flatten().filter_map(read).collect();
        // Its source may have been mended since, or the owner have gone.
        keys.retain(|key| !records.iter().any(|record| record.lists(key) == Some(EntryState::Live)));
        if !keys.is_empty() && !live.is_ok_and(|live| live.is_empty()) {
            let (names, advice) = (first_few(&keys, keys.len()), adapter(owner.tool).advisor.after_undo());
            notes.push(format!("{owner} pruned {names}. It {advice}"));
        }
    }
    let uninstalled = mistake.receipts().find(|receipt| receipt.is_uninstall).and_then(|it| it.owner.as_ref());
    let has_record = |id: &OwnerId| contents.objects.iter().any(|it| owner_of_record(&it.object).as_ref() == Some(id));
    if let Some(owner) = uninstalled.map(OwnerName::id).filter(|id| !has_record(id))
        && let Some(advice) = adapter(owner.tool).advisor.reinstate(&owner)
    {
        notes.push(format!("The records of {owner} were not deleted, or not saved. {advice}"));
    }
    notes
}
