//! The objects of one mistake, and what it lacks.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::owners::live_records;
use super::store::{CALLS, Store};
use crate::api::Error;
use crate::model::{EntryState, ObjectKey, OwnerId, Record, Settings};
use crate::text::first_few;
use crate::tools::{ToolPolicy, adapter, owner_of_record, record_kinds};
use crate::undo::Mistake;
use crate::undo::parts::{Part, Saved, unpack};
use crate::undo::revival::{claim_for, rank};

pub struct Contents {
    /// In the order of a restore, and with the records as they were before an uninstall began.
    pub objects: Vec<Saved>,
    /// Why it is incomplete.
    pub missing: Vec<String>,
}

impl Contents {
    pub async fn of(mistake: &Mistake, store: &Store<'_>) -> Result<Self, String> {
        let reads = mistake.deletes.iter().map(|delete| read(delete.parts.iter().map(|part| &**part), store));
        let read: Vec<_> =
            stream::iter(reads).buffered(CALLS).try_collect().await.map_err(|error: Error| {
                format!("cannot read the Secrets of {}: {}", mistake.id(), error.in_detail())
            })?;
        let mut missing: Vec<String> = mistake.parts().flat_map(|part| part.missing.clone()).collect();
        let mut objects = BTreeMap::new();
        for (delete, (saved, is_whole)) in mistake.deletes.iter().zip(read) {
            let is_explained = delete.parts.iter().any(|part| part.of == 0);
            if !is_whole && !is_explained {
                missing
                    .push(format!("what was saved of {} is gone, damaged or was never written", delete.receipt.key()));
            }
            objects.extend(saved.into_iter().map(|saved| (saved.object.key.clone(), saved)));
        }
        for claim in mistake.volumes().filter_map(claim_for) {
            objects.entry(claim.object.key.clone()).or_insert(claim);
        }
        let mut objects: Vec<Saved> = objects.into_values().collect();
        missing.extend(unsaved(mistake, &objects, store).await);
        missing.dedup();
        revive_records(&mut objects);
        objects.sort_by_key(|saved| rank(&saved.object));
        Ok(Self { objects, missing })
    }
}

/// The objects of one delete, and whether those are all.
async fn read(parts: impl Iterator<Item = &Part>, store: &Store<'_>) -> Result<(Vec<Saved>, bool), Error> {
    let mut data = Vec::new();
    for part in parts.filter(|part| part.of > 0) {
        data.extend(part.fetch(&store.api, &store.namespace).await?.unwrap_or_default());
    }
    Ok(unpack(&data))
}

fn revive_records(objects: &mut [Saved]) {
    let mut by_owner = BTreeMap::<OwnerId, Vec<&mut Value>>::new();
    for Saved { object, value, .. } in objects {
        if let Some(owner) = owner_of_record(object) {
            by_owner.entry(owner).or_default().push(value);
        }
    }
    for (owner, mut records) in by_owner {
        adapter(owner.tool).reader.revive(&mut records);
    }
}

/// A delete that passes while no replica answers leaves no receipt. But of an uninstall, the owner's record tells what went.
async fn unsaved(mistake: &Mistake, objects: &[Saved], store: &Store<'_>) -> Option<String> {
    let owner = mistake.receipts().find(|receipt| receipt.is_uninstall)?.owner.as_ref()?.id();
    let as_record = |Saved { object, value, .. }: &Saved| {
        record_kinds().filter(|kind| kind.holds(&object.key)).find_map(|kind| kind.read(object, &value.to_string()))
    };
    let records = objects.iter().filter_map(|saved| Some((saved.object.meta.creation_timestamp, as_record(saved)?)));
    let newest = records.filter(|(_, record)| record.owner == owner).max_by_key(|(created, _)| *created);
    let Some((_, record)): Option<(_, Record)> = newest else {
        let is_saved = objects.iter().any(|saved| owner_of_record(&saved.object).as_ref() == Some(&owner));
        let is_gone = !is_saved && live_records(&owner, store).await.is_ok_and(|live| live.is_empty());
        return is_gone.then(|| format!("the record of {owner} was not saved, so more may be missing"));
    };
    if !adapter(owner.tool).reader.is_local(&record, &Settings::new(), &ToolPolicy::default()) {
        return None;
    }
    let saved: BTreeSet<&ObjectKey> = objects.iter().map(|saved| &saved.object.key).collect();
    let listed = record.entries().iter().filter(|entry| entry.state == EntryState::Live).map(|entry| &entry.key);
    // A Job that had finished is left out on purpose.
    let others = listed
        .filter(|key| !saved.contains(key) && !saved.contains(&key.without_namespace()) && !key.is("batch", "Job"));
    let now = tokio::time::Instant::now();
    let lookups = others.map(async |key| matches!(store.catalog.object(key, now).await, Ok(None)).then_some(key));
    let gone: Vec<_> = stream::iter(lookups).buffered(CALLS).filter_map(std::future::ready).collect().await;
    (!gone.is_empty()).then(|| format!("{owner} had {}, of which nothing was saved", first_few(&gone, gone.len())))
}
