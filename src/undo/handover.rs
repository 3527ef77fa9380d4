//! What a replica gives a namespace's admin of all that undo holds, and what it does to a volume for them.
//!
//! A delete is theirs if it was in this very Namespace, and they may read its type. Its receipt came from a review, so the
//! saved objects are checked again as they are handed over.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::MutexGuard;

use super::bundle::unpack;
use super::parts::{self, Part};
use super::receipt::to_annotation;
use super::store::Listing;
use super::volumes::{Mark, Volume};
use super::{Error, FullObject, Mistake, Notice, Receipt, Undo};
use crate::cluster::api::{Collection, View};
use crate::formats::text::{count, prose};
use crate::model::{ObjectKey, Resource, names};
use crate::team::{Admin, VolumeStep};

/// The most that one answer has.
const MAX_RECEIPTS: usize = 2_000;
pub const MAX_DELETES: usize = 32;
pub const MAX_VOLUMES: usize = 200;
/// No further delete is added to an answer of this size.
const PAGE_BYTES: usize = 512 << 10;
/// The most Secrets that one delete may have. A team gets no Namespace or CRD, and the largest single object needs fewer.
const MAX_PARTS: usize = 4;

const NOT_ALL_THEIRS: &str =
    "a part of it is outside the namespace, or of a type that you may not read. Whoever runs gcguard can restore that";
const NOT_ALL_SAVED: &str = "not all of it is saved. Whoever runs gcguard can see what is missing";

/// One page of a team's listing.
#[derive(Serialize, Deserialize)]
pub struct Receipts {
    /// By the Secret's name.
    pub parts: BTreeMap<String, Part>,
    /// Only the first page has any.
    pub volumes: Vec<Value>,
    /// What the next page comes after, if there is one.
    pub next: Option<String>,
}

pub struct Handover<'a> {
    undo: &'a Undo,
    admin: &'a Admin,
    /// Whether the admin may read a type, by its group and its plural.
    readable: BTreeMap<(String, String), bool>,
    /// The UIDs of the claims that are saved for them, once those were needed.
    saved_claims: Option<BTreeSet<String>>,
    _turn: MutexGuard<'a, ()>,
}

impl Undo {
    /// A replica makes one handover at a time, since each may list all receipts.
    pub async fn handover<'a>(&'a self, admin: &'a Admin) -> Handover<'a> {
        Handover {
            undo: self,
            admin,
            readable: BTreeMap::new(),
            saved_claims: None,
            _turn: self.handovers.lock().await,
        }
    }
}

impl Handover<'_> {
    async fn may_get(&mut self, resource: &Resource) -> Result<bool, Error> {
        let type_name = (resource.group.clone(), resource.plural.clone());
        if let Some(known) = self.readable.get(&type_name) {
            return Ok(*known);
        }
        let may = self.admin.may_get(&self.undo.api, resource).await?;
        self.readable.insert(type_name, may);
        Ok(may)
    }

    fn is_of_this_namespace(&self, receipt: &Receipt) -> bool {
        receipt.object.namespace == self.admin.namespace
            && receipt.namespace_uid.as_ref() == Some(&self.admin.namespace_uid)
            && !receipt.is_container()
    }

    async fn is_theirs(&mut self, receipt: &Receipt) -> Result<bool, Error> {
        if !self.is_of_this_namespace(receipt) {
            return Ok(false);
        }
        let discovered = self.undo.catalog.discovered(None).await?;
        let Some((resource, _)) = discovered.types.place(&receipt.key()) else { return Ok(false) };
        self.may_get(resource).await
    }

    async fn mistakes(&self) -> Result<Vec<Mistake>, Error> {
        let Undo { api, catalog, namespace, .. } = self.undo;
        Ok(Listing::read(api, catalog, namespace).await.map_err(|error| error.cause)?.mistakes)
    }

    pub async fn receipts(&mut self, after: &str) -> Result<Receipts, Error> {
        let mut parts = BTreeMap::new();
        let mut volumes = Vec::new();
        for mistake in &self.mistakes().await? {
            let mut theirs = Vec::new();
            for delete in &mistake.deletes {
                if self.is_theirs(&delete.receipt).await? {
                    theirs.push(delete);
                }
            }
            let is_partial = theirs.len() < mistake.deletes.len();
            for delete in theirs {
                parts.extend(delete.parts.iter().map(|part| (part.name.clone(), censored(part, is_partial))));
                let kept = delete.volumes.iter().filter(|volume| self.is_for_this_namespace(volume));
                volumes.extend(kept.map(|volume| self.outline(volume)));
            }
        }
        if !after.is_empty() {
            volumes.clear();
        }
        let (parts, next) = page_after(parts, after, MAX_RECEIPTS);
        Ok(Receipts { parts, volumes, next })
    }

    /// The data of the first few of these deletes, in base64. `None` for one that is not theirs to restore.
    pub async fn objects(&mut self, deletes: &[Vec<String>]) -> Result<Vec<Option<String>>, Error> {
        let mut page = Vec::new();
        let mut bytes = 0;
        for names in deletes.iter().take(MAX_DELETES) {
            let data = self.data_of(names).await?;
            bytes += data.as_ref().map_or(0, Vec::len);
            page.push(data.map(|data| BASE64_STANDARD.encode(data)));
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        let handed = count(page.iter().flatten().filter(|data| !data.is_empty()).count(), "saved delete");
        tracing::info!("handed {handed} of {} to {}", prose(&self.admin.namespace), prose(&self.admin.user.name));
        Ok(page)
    }

    /// Empty if the data has gone or is damaged, since what cannot be read cannot be checked.
    async fn data_of(&mut self, names: &[String]) -> Result<Option<Vec<u8>>, Error> {
        if names.len() > MAX_PARTS {
            return Ok(None);
        }
        let secrets = parts::secrets(&self.undo.namespace, View::Whole);
        let mut data = Vec::new();
        for name in names {
            let found = self.undo.api.find_all(&secrets, &[name.as_str()].into()).await?;
            // Another team's looks like one that has gone.
            let Some(secret) = found.first() else { return Ok(Some(Vec::new())) };
            let Ok(part) = Part::parse(secret) else { return Ok(Some(Vec::new())) };
            if !self.is_theirs(&part.receipt).await? {
                return Ok(Some(Vec::new()));
            }
            data.extend(Part::data_in(secret)?);
        }
        let (objects, is_whole) = unpack(&data);
        if !is_whole {
            return Ok(Some(Vec::new()));
        }
        for saved in &objects {
            // The note on a thing outside the cluster is made from objects that a team may not read.
            let is_plain = saved.key().namespace() == self.admin.namespace && saved.outside.is_none();
            if !is_plain || !self.may_get(&saved.resource).await? {
                return Ok(None);
            }
        }
        Ok(Some(data))
    }

    /// Those of them that are theirs.
    pub async fn volumes(&mut self, names: &[String]) -> Result<Vec<Value>, Error> {
        let names = names.iter().take(MAX_VOLUMES).map(String::as_str).collect();
        let found = self.undo.api.find_all(&Collection::new(Resource::volumes(), "", View::Whole), &names).await?;
        let mut outlines = Vec::new();
        for json in &found {
            let Ok(volume) = Volume::parse(json) else { continue };
            if self.is_their_volume(&volume).await? {
                outlines.push(self.outline(&volume));
            }
        }
        Ok(outlines)
    }

    fn is_for_this_namespace(&self, volume: &Volume) -> bool {
        volume.claim_key().namespace() == self.admin.namespace
    }

    fn their_mark<'v>(&self, volume: &'v Volume) -> Option<&'v Mark> {
        volume.mark.as_ref().filter(|mark| self.is_of_this_namespace(&mark.receipt))
    }

    /// Whether its claim is one of this very Namespace, live or deleted, or any such claim of that name could bind it.
    async fn is_their_volume(&mut self, volume: &Volume) -> Result<bool, Error> {
        if !self.is_for_this_namespace(volume) || !self.may_get(&Resource::pvcs()).await? {
            return Ok(false);
        }
        let uid = volume.claim_uid();
        if uid.is_empty() || self.their_mark(volume).is_some_and(|mark| mark.claim == uid) {
            return Ok(true);
        }
        if self.live_claim(&volume.claim_key()).await?.is_some_and(|claim| claim.uid() == uid) {
            return Ok(true);
        }
        // One that was at `Retain` already has no mark. A part with data shows that the API server had that claim here.
        if self.saved_claims.is_none() {
            let mistakes = self.mistakes().await?;
            let saved = mistakes.iter().flat_map(Mistake::parts).filter(|part| part.of > 0).map(|part| &part.receipt);
            let claims = saved.filter(|receipt| receipt.key().is_pvc() && self.is_of_this_namespace(receipt));
            self.saved_claims = Some(claims.map(|receipt| receipt.object.uid.clone()).collect());
        }
        Ok(self.saved_claims.as_ref().is_some_and(|saved| saved.contains(uid)))
    }

    async fn live_claim(&self, key: &ObjectKey) -> Result<Option<FullObject>, Error> {
        let claims = Collection::new(Resource::pvcs(), key.namespace(), View::Whole);
        let found = self.undo.api.get(&claims, key.name()).await?;
        Ok(found.map(|json| FullObject::parse(&Resource::pvcs(), &json)).transpose()?)
    }

    /// Only the fields that a restore needs. The source, which says where the storage is, is left out: a team may not read volumes.
    fn outline(&self, volume: &Volume) -> Value {
        let only = |part: &str, fields: &[&str]| -> Value {
            let values = fields.iter().filter_map(|field| Some((*field, volume.whole.value[part].get(field)?.clone())));
            values.collect()
        };
        let spec =
            ["capacity", "accessModes", "volumeMode", "storageClassName", "claimRef", "persistentVolumeReclaimPolicy"];
        let mut outline = json!({
            "metadata": only("metadata", &["name", "uid", "creationTimestamp", "deletionTimestamp"]),
            "spec": only("spec", &spec),
            "status": only("status", &["phase", "lastPhaseTransitionTime"]),
        });
        if let Some(mark) = self.their_mark(volume) {
            let mark = Mark { is_pinned: volume.is_pinned(), ..mark.clone() };
            outline["metadata"]["labels"] = json!({names::KEPT: "true"});
            outline["metadata"]["annotations"] = json!({names::KEPT: to_annotation(&mark)});
        }
        outline
    }

    /// Does nothing to a volume that is not theirs, or that no longer needs the step.
    pub async fn change_volume(&mut self, name: &str, step: VolumeStep) -> Result<Option<Notice>, Error> {
        let Some(checked) = Volume::read(&self.undo.api, name).await? else { return Ok(None) };
        let claim = checked.claim_key();
        if !self.is_their_volume(&checked).await? {
            return Ok(None);
        }
        let is_allowed = match step {
            // A reservation is by name. Made for a claim that never comes, it would be open to a later Namespace's.
            VolumeStep::Reserve => self.live_claim(&claim).await?.is_some_and(|live| {
                live.volume_name() == Some(name) && live.uid() != checked.claim_uid() && !live.object.is_terminating()
            }),
            VolumeStep::StopClock | VolumeStep::Settle => self.their_mark(&checked).is_some(),
        };
        if !is_allowed {
            return Ok(None);
        }
        let decide = |volume: &Volume| {
            let is_as_checked = volume.claim_key() == claim && volume.claim_uid() == checked.claim_uid();
            if is_as_checked { volume.taking(step, &claim) } else { None }
        };
        let Some(changed) = Volume::update(&self.undo.api, name, decide).await? else { return Ok(None) };
        let what = match step {
            VolumeStep::StopClock => "has its clock stopped",
            VolumeStep::Reserve => "is freed",
            VolumeStep::Settle => "is no longer kept",
        };
        let summary =
            format!("{} {what} for the restore of {claim} by {}.", changed.key(), prose(&self.admin.user.name));
        Ok(Some(Notice { operation: "RESTORE", object: changed.whole.object, summary }))
    }
}

/// A part without the lines that can name other objects than its own.
fn censored(part: &Part, is_partial: bool) -> Part {
    let own = format!("{}: ", part.receipt.key());
    let gaps = [(!part.missing.is_empty(), NOT_ALL_SAVED), (is_partial, NOT_ALL_THEIRS)];
    Part {
        missing: gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, line)| line.into()).collect(),
        // Those of a delete that takes more along can be about a thing outside the cluster.
        caveats: part
            .caveats
            .iter()
            .filter(|line| part.objects == Some(1) && line.starts_with(&own))
            .cloned()
            .collect(),
        ..part.clone()
    }
}

/// The first `most` entries whose keys follow `after`, and the last of those keys if more are left.
fn page_after<T>(all: BTreeMap<String, T>, after: &str, most: usize) -> (BTreeMap<String, T>, Option<String>) {
    let mut rest = all.into_iter().filter(|(name, _)| name.as_str() > after);
    let page: BTreeMap<String, T> = rest.by_ref().take(most).collect();
    let next = rest.next().and_then(|_| page.keys().next_back().cloned());
    (page, next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_part_names_its_namespace_by_uid_and_tells_a_team_of_no_other_object() {
        let part = Part::parse(include_str!("../../tests/formats/undo-v2-namespace.json")).unwrap();
        assert_eq!(part.receipt.namespace_uid.as_deref(), Some("822d9d3e-4cd5-49d7-9175-c2467f496d6d"));
        assert!(part.missing[0].contains("bank"));
        assert_eq!(censored(&part, false).missing, [NOT_ALL_SAVED]);
        assert_eq!(censored(&part, true).missing, [NOT_ALL_SAVED, NOT_ALL_THEIRS]);
    }

    #[test]
    fn pages_have_each_entry_once_and_the_last_names_no_next() {
        let all = || BTreeMap::from(["a", "b", "c", "d"].map(|name| (name.to_owned(), 0)));
        let page = |after| {
            let (page, next) = page_after(all(), after, 2);
            (page.into_keys().collect::<String>(), next)
        };
        assert_eq!(page(""), ("ab".into(), Some("b".into())));
        assert_eq!(page("b"), ("cd".into(), None));
    }
}
