//! The objects of one mistake, and what it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::bundle::unpack;
use super::mistakes::Delete;
use super::outside::{self, Thing};
use super::receipt::OwnerName;
use super::store::{ReadError, Store};
use super::volumes::Volume;
use super::worth::Fate;
use super::{CALLS, FullObject, Mistake, Receipt};
use crate::cluster::api::{self, Collection, View, list_objects, served_version};
use crate::model::{EntryState, ObjectKey, Owner, OwnerId, Resource, Settings};
use crate::tools::{Pick, Query, adapter, doomed_record, owner_of_record, record_kinds, status};

/// One object as it was when it was deleted.
#[derive(Clone)]
pub struct Item {
    pub saved: FullObject,
    pub fate: Fate,
    /// The owner of which it is a record.
    pub record_of: Option<OwnerId>,
    /// Why it cannot come back as it was.
    pub caveat: Option<String>,
    /// The ID of its mistake.
    pub id: String,
    pub deleted: Timestamp,
}

impl Item {
    pub fn new(saved: FullObject, id: &str, deleted: Timestamp) -> Self {
        let json = saved.value.to_string();
        let fate = outside::fate(&saved.object, &json, saved.outside.as_ref());
        let caveat = outside::caveat(&saved.object, &json, saved.outside.as_ref());
        let record_of = owner_of_record(&saved.object, doomed_record(&saved.object, &json).as_deref());
        Self { fate, record_of, caveat, saved, id: id.into(), deleted }
    }

    pub fn key(&self) -> &ObjectKey {
        self.saved.key()
    }

    /// What it stood for outside the cluster.
    pub fn thing(&self) -> Option<&Thing> {
        self.saved.outside.as_ref()?.thing.as_ref()
    }

    /// Whether it is a thing's object, or on the way to one, and `other` took it along.
    pub fn went_with(&self, other: &Self) -> bool {
        self.saved.outside.as_ref().is_some_and(|note| note.went_with.iter().any(|uid| uid == other.saved.uid()))
    }

    /// A time at which it existed, by the API server's clock if that is known.
    pub fn existed_at(&self) -> Timestamp {
        self.saved.created().unwrap_or(self.deleted)
    }
}

pub struct Contents {
    /// By key, and with the records as they were before an uninstall began.
    pub items: Vec<Item>,
    /// What should have been saved, and cannot be had.
    pub missing: Vec<String>,
}

impl Contents {
    /// Downloads those of its deletes that `is_needed` picks.
    pub async fn read(
        mistake: &Mistake,
        store: &Store,
        is_needed: impl Fn(&Delete) -> bool,
    ) -> Result<Self, ReadError> {
        let id = mistake.id();
        let deletes: Vec<&Delete> = mistake.deletes.iter().filter(|delete| is_needed(delete)).collect();
        let downloads = store.download(&deletes).await;
        let downloads = downloads.map_err(|cause| ReadError::new(format!("the Secrets of {id}"), cause))?;
        let mut missing = noted_as_missing(mistake);
        let mut items = BTreeMap::<ObjectKey, Item>::new();
        for (delete, data) in deletes.iter().zip(downloads) {
            let Some(data) = data else {
                missing.push(format!("only whoever runs gcguard can restore {}", delete.receipt.key()));
                continue;
            };
            let (mut objects, is_whole) = unpack(&data);
            if !is_whole && has_all_parts(delete) {
                missing.push(damaged(delete));
            }
            outside::prepare_adoption(&mut objects);
            for mut item in objects.into_iter().map(|object| Item::new(object, &id, delete.receipt.time)) {
                if let Some(earlier) = items.get(item.key()) {
                    outside::inherit(&mut item.saved, &earlier.saved);
                }
                // A workload's name is noted with its owner, which may go after the workload itself was saved.
                if item.fate.counts() || !items.contains_key(item.key()) {
                    items.insert(item.key().clone(), item);
                }
            }
        }
        for delete in deletes {
            for claim in delete.volumes.iter().filter_map(claim_for) {
                items.entry(claim.key().clone()).or_insert_with(|| Item::new(claim, &id, delete.receipt.time));
            }
        }
        let mut items: Vec<Item> = items.into_values().collect();
        revive_records(&mut items);
        Ok(Self { items, missing })
    }
}

/// What `undo list` says of a mistake. Only an uninstall's records are downloaded, and any Namespace or CRD that was
/// saved in format version 1, which has no count of its objects.
pub struct Summary {
    pub objects: usize,
    /// Why a restore would not give all of it back.
    pub missing: Vec<String>,
}

impl Summary {
    pub async fn read(mistake: &Mistake, store: &Store) -> Result<Self, ReadError> {
        // Helm deletes its newest revision last.
        let record = mistake.receipts().filter(|receipt| is_record(receipt)).last();
        let is_uncounted = |delete: &Delete| delete.receipt.is_container() && counted(delete).is_none();
        let is_needed =
            |delete: &Delete| is_uncounted(delete) || record.is_some_and(|record| record.time == delete.receipt.time);
        let Contents { items, mut missing } = Contents::read(mistake, store, is_needed).await?;
        let with_objects = mistake.deletes.iter().filter(|delete| has_all_parts(delete) || !delete.volumes.is_empty());
        // Count each object once. A delete can be reviewed twice, and a claim is saved both with its Namespace and alone.
        let mut by_key: BTreeMap<ObjectKey, &Delete> =
            with_objects.map(|delete| (delete.receipt.key(), delete)).collect();
        let saved: BTreeSet<ObjectKey> = by_key.keys().cloned().collect();
        let times: BTreeMap<ObjectKey, _> = by_key.iter().map(|(key, it)| (key.clone(), it.receipt.time)).collect();
        // What was still there when its Namespace was deleted is in the Namespace's count.
        by_key.retain(|key, Delete { receipt, .. }| {
            let of_namespace = times.get(&ObjectKey::of_namespace(key.namespace()));
            of_namespace.is_none_or(|time| receipt.time < *time && !receipt.is_follower())
        });
        // A Crossplane composite is saved twice too: with its claim, and at its own delete.
        let taken: BTreeSet<&String> = mistake.receipts().flat_map(|receipt| receipt.takes.iter().flatten()).collect();
        by_key.retain(|_, delete| !taken.contains(&delete.receipt.object.uid));
        let count = |delete: &Delete| match counted(delete) {
            Some(objects) => objects,
            None if is_uncounted(delete) => {
                items.iter().filter(|item| item.deleted == delete.receipt.time && item.fate.counts()).count()
            }
            None => 1,
        };
        missing.extend(unsaved(mistake, &items, &saved, store).await);
        let mut seen = BTreeSet::new();
        missing.extend(mistake.parts().flat_map(|part| &part.caveats).filter(|line| seen.insert(*line)).cloned());
        Ok(Self { objects: by_key.into_values().map(count).sum(), missing })
    }
}

/// How many objects the delete has saved. `None` in format version 1, and if it has no part with data.
fn counted(delete: &Delete) -> Option<usize> {
    delete.parts.iter().find_map(|part| part.objects)
}

fn is_record(receipt: &Receipt) -> bool {
    receipt.is_inventory || record_kinds().any(|kind| kind.role.deletes_others() && kind.holds(&receipt.key()))
}

fn has_all_parts(delete: &Delete) -> bool {
    let mut with_data = delete.parts.iter().filter(|part| part.of > 0);
    with_data.next().is_some_and(|first| first.of == 1 + with_data.count())
}

fn damaged(delete: &Delete) -> String {
    format!("what was saved of {} is gone, damaged or was never written", delete.receipt.key())
}

/// What the receipts alone show to be missing.
fn noted_as_missing(mistake: &Mistake) -> Vec<String> {
    let mut missing: Vec<String> = mistake.parts().flat_map(|part| part.missing.clone()).collect();
    // Version 1 has the same list on each part.
    let mut seen = BTreeSet::new();
    missing.retain(|line| seen.insert(line.clone()));
    // A delete can be reviewed twice, and one copy is enough.
    let complete = mistake.deletes.iter().filter(|delete| has_all_parts(delete));
    let whole: BTreeSet<&String> = complete.map(|delete| &delete.receipt.object.uid).collect();
    let is_explained = |delete: &Delete| {
        whole.contains(&delete.receipt.object.uid)
            || delete.parts.iter().any(|part| part.of == 0 && !part.missing.is_empty())
    };
    let first = &mistake.first;
    if first.follows_its_namespace() {
        missing.push(format!(
            "the delete of {} was not saved, so only its claims are",
            ObjectKey::of_namespace(&first.object.namespace)
        ));
    }
    let unexplained = mistake.deletes.iter().filter(|delete| !has_all_parts(delete) && !is_explained(delete));
    missing.extend(unexplained.map(damaged));
    missing
}

/// Makes up a claim for a kept volume whose real claim was not saved. It has no creation time.
fn claim_for(volume: &Volume) -> Option<FullObject> {
    let key = volume.claim_key();
    let spec = &volume.whole.value["spec"];
    let claim = json!({
        "metadata": {"name": key.name(), "namespace": key.namespace(), "uid": volume.mark.as_ref()?.claim},
        "spec": {
            "volumeName": volume.name(), "accessModes": spec["accessModes"], "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"].as_str().unwrap_or_default(),
            "resources": {"requests": {"storage": volume.size()}},
        },
    });
    FullObject::parse(&Resource::pvcs(), &claim.to_string()).ok()
}

fn revive_records(items: &mut [Item]) {
    let mut by_owner = BTreeMap::<OwnerId, Vec<&mut FullObject>>::new();
    for Item { saved, record_of, .. } in items {
        if let Some(owner) = record_of.clone() {
            by_owner.entry(owner).or_default().push(saved);
        }
    }
    for (owner, mut records) in by_owner {
        let mut values: Vec<&mut Value> = records.iter_mut().map(|record| &mut record.value).collect();
        adapter(owner.tool).reader.revive(&mut values);
    }
}

/// The records that an owner of this name has now.
pub async fn live_records(owner: &OwnerId, store: &Store) -> Result<Vec<FullObject>, api::Error> {
    let mut records = Vec::new();
    for Query { kind, namespace, pick } in adapter(owner.tool).reader.queries(owner, None) {
        let Some(resource) = served_version(&store.api, kind).await? else { continue };
        let all = Collection::new(resource.clone(), &namespace, View::Whole);
        let collection = match &pick {
            Pick::Name(name) => all.named(name),
            Pick::Labels(selector) => all.matching(selector),
        };
        list_objects(&store.api, &collection, |_, json| records.push(FullObject::parse(&resource, json))).await?;
    }
    Ok(records.into_iter().collect::<Result<_, _>>()?)
}

/// What an uninstall deleted without its being saved, as its owner's record tells. No webhook is called for a Pod, a
/// Lease or an admission policy, nor while no replica answers. `items` has that record, and `saved` is all that can be
/// restored.
pub async fn unsaved(mistake: &Mistake, items: &[Item], saved: &BTreeSet<ObjectKey>, store: &Store) -> Vec<String> {
    let uninstall = mistake.receipts().find(|receipt| receipt.is_uninstall);
    let Some(owner) = uninstall.and_then(|receipt| receipt.owner.as_ref()).map(OwnerName::id) else {
        return Vec::new();
    };
    unsaved_of(&owner, items, saved, store).await.unwrap_or_else(|error| {
        vec![format!("it is not known whether all of {owner} was saved: {}", error.in_detail())]
    })
}

async fn unsaved_of(
    owner: &OwnerId,
    items: &[Item],
    saved: &BTreeSet<ObjectKey>,
    store: &Store,
) -> Result<Vec<String>, api::Error> {
    let records = items.iter().filter_map(|item| Some((item.saved.created(), item.saved.as_record()?)));
    let newest = records.filter(|(_, record)| record.owner == *owner).max_by_key(|(created, _)| *created);
    let Some((_, record)) = newest else {
        let is_saved = items.iter().any(|item| item.record_of.as_ref() == Some(owner));
        if is_saved || !live_records(owner, store).await?.is_empty() {
            return Ok(Vec::new());
        }
        return Ok(vec![format!("the record of {owner} was not saved, so more may be missing")]);
    };
    let tool = adapter(owner.tool);
    let has_deleted_here = record.entries().iter().any(|entry| saved.contains(&entry.key));
    if !has_deleted_here && !tool.reader.is_local(&record, &Settings::default()) {
        if !status(&Owner::of(Arc::new(record))).cascades {
            return Ok(Vec::new());
        }
        return Ok(vec![format!("what {owner} had deployed to another cluster was not saved here")]);
    }
    let discovered = store.catalog.discovered(None).await?;
    let listed = record.entries().iter().filter(|entry| entry.state == EntryState::Live);
    let listed =
        listed.map(|entry| discovered.types.place(&entry.key).map_or_else(|| entry.key.clone(), |(_, key)| key));
    // A Job may have gone long before, when its time to live was up.
    let others = listed
        .filter(|key| !saved.contains(key) && !saved.contains(&key.without_namespace()) && !key.is("batch", "Job"));
    let now = tokio::time::Instant::now();
    let lookups = others.map(async |key| {
        let is_gone = store.catalog.object(&key, now).await?.is_none();
        Ok::<_, api::Error>(is_gone.then(|| format!("{key} was not saved")))
    });
    let gone: Vec<Option<String>> = stream::iter(lookups).buffered(CALLS).try_collect().await?;
    Ok(gone.into_iter().flatten().collect())
}
