//! Volumes that are switched to `Retain` for a while. All that is known of one stands on it, and each step is one
//! compare-and-swap of it, so a crash or a second replica can come between any two.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Receipt;
use super::receipt::{from_annotation, to_annotation};
use crate::api::{Api, Collection, Error, View, Write};
use crate::json;
use crate::model::{Detail, Object, ObjectKey, Resource, names};
use crate::text::prose;

const RETAIN: &str = "Retain";
const POLICY: &str = "persistentVolumeReclaimPolicy";
/// How often a write is tried that loses against another.
const TRIES: usize = 5;

pub fn collection() -> Collection {
    Collection::new(Resource::volumes(), "", View::Whole).matching(names::KEPT)
}

/// The annotation on a kept volume.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    pub receipt: Receipt,
    /// The reclaim policy that it had.
    pub policy: String,
    /// The UID of the claim that it had.
    pub claim: String,
    /// When a delete of that claim was last allowed.
    pub reviewed: Timestamp,
    /// Someone has set `Retain` again, which changes nothing else.
    #[serde(default)]
    pub is_pinned: bool,
    /// A restore has reserved it for the claim that it makes.
    #[serde(default)]
    pub is_restoring: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Its claim has not gone yet, and may never.
    Claimed,
    Kept,
    /// Its time is up.
    Due,
    /// Set to `Retain` by hand. It is never wiped.
    Pinned,
    /// Freed for another claim, which has not bound. It is never wiped.
    Reserved,
    /// Bound to another claim.
    Rebound,
    /// Someone has taken `Retain` off.
    Abandoned,
}

#[derive(Clone)]
pub struct Volume {
    pub object: Object,
    pub value: Value,
    pub mark: Option<Mark>,
}

impl Volume {
    /// The error is also for a mark that cannot be read, since nothing may be done to such a volume.
    pub fn parse(text: &str) -> Result<Self, String> {
        let object = Object::parse("", "PersistentVolume", text)?;
        let is_marked = object.label(names::KEPT).is_some();
        let mark = is_marked.then(|| from_annotation(&object, names::KEPT)).transpose()?;
        Ok(Self { object, value: json::parse(text)?, mark })
    }

    pub async fn read(api: &Api, name: &str) -> Result<Option<Self>, String> {
        api.get(&collection(), name).await.map_err(|error| error.to_string())?.as_deref().map(Self::parse).transpose()
    }

    fn text(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.object.key.name()
    }

    pub fn claim_key(&self) -> ObjectKey {
        Resource::pvcs().key(self.text("/spec/claimRef/namespace"), self.text("/spec/claimRef/name"))
    }

    pub fn claim_uid(&self) -> &str {
        self.text("/spec/claimRef/uid")
    }

    pub fn is_retained(&self) -> bool {
        self.value["spec"][POLICY] == RETAIN
    }

    pub fn is_bound(&self) -> bool {
        self.text("/status/phase") == "Bound" && !self.claim_uid().is_empty()
    }

    pub fn size(&self) -> &str {
        self.text("/spec/capacity/storage")
    }

    /// The API server writes a quantity as a whole number and a suffix.
    pub fn bytes(&self) -> u64 {
        let (number, suffix) = self.size().split_at(self.size().bytes().take_while(u8::is_ascii_digit).count());
        let power = |letter: char| (1..).zip("kMGTPE".chars()).find(|(_, it)| it.eq_ignore_ascii_case(&letter));
        let number: u64 = number.parse().unwrap_or_default();
        match (suffix, suffix.strip_prefix('e').and_then(|it| it.parse().ok()), suffix.chars().next().and_then(power)) {
            ("m", ..) => number / 1_000,
            (_, Some(exponent), _) => number.saturating_mul(10_u64.saturating_pow(exponent)),
            (_, _, Some((power, _))) => {
                number.saturating_mul(if suffix.ends_with('i') { 1_024_u64 } else { 1_000 }.pow(power))
            }
            _ => number,
        }
    }

    /// A Pod can hold a deleted claim for days, so the time counts from when the volume was released.
    pub fn until(&self) -> Option<Timestamp> {
        let Receipt { time, until, .. } = self.mark.as_ref()?.receipt;
        let released = self.text("/status/lastPhaseTransitionTime").parse().unwrap_or(time).max(time);
        released.checked_add(until.duration_since(time)).ok()
    }

    /// A server-side apply of the same value shows in the field's managers. A patch of it shows only in a review.
    pub fn is_pinned(&self) -> bool {
        let mut managers = self.value["metadata"]["managedFields"].as_array().into_iter().flatten();
        let has_set_it = |it: &Value| !it["fieldsV1"]["f:spec"][format!("f:{POLICY}")].is_null();
        self.mark.as_ref().is_some_and(|mark| mark.is_pinned)
            || managers.any(|manager| manager["manager"] != names::FIELD_MANAGER && has_set_it(manager))
    }

    /// `None` for one that is not kept.
    pub fn state(&self, now: Timestamp) -> Option<State> {
        let has_its_claim = self.claim_uid() == self.mark.as_ref()?.claim;
        Some(match () {
            () if !self.is_retained() => State::Abandoned,
            () if !has_its_claim && self.is_bound() => State::Rebound,
            () if !has_its_claim => State::Reserved,
            () if self.text("/status/phase") != "Released" => State::Claimed,
            () if self.is_pinned() => State::Pinned,
            () if self.until().is_some_and(|until| until <= now) => State::Due,
            () => State::Kept,
        })
    }

    /// It fails with 409 if the volume has changed since it was read.
    async fn change(&self, api: &Api, mark: Option<&Mark>, spec: Value) -> Result<(), Error> {
        let metadata = json!({
            "resourceVersion": self.object.meta.resource_version,
            "labels": {names::KEPT: mark.map(|_| "true")},
            "annotations": {names::KEPT: mark.map(to_annotation)},
        });
        let patch = json!({"metadata": metadata, "spec": spec});
        api.write(&collection(), Write::MergePatch(self.name()), &patch).await?.checked().map(drop)
    }

    /// Gives it its old reclaim policy. If it is released, that wipes it.
    pub async fn give_back(&self, api: &Api) -> Result<(), Error> {
        let Some(mark) = &self.mark else { return Ok(()) };
        self.change(api, None, json!({POLICY: mark.policy})).await
    }

    /// Leaves it to whoever has changed it.
    pub async fn let_go(&self, api: &Api) -> Result<(), Error> {
        self.change(api, None, json!({})).await
    }

    /// For one that has a claim again. It gets its old policy only where that claim is ours, or the old one.
    pub async fn settle(&self, api: &Api) -> Result<(), Error> {
        let is_ours = self.mark.as_ref().is_some_and(|mark| mark.is_restoring || mark.claim == self.claim_uid());
        if is_ours && !self.is_pinned() { self.give_back(api).await } else { self.let_go(api).await }
    }

    pub async fn pin(&self, api: &Api) -> Result<(), Error> {
        self.change(api, self.mark.clone().map(|mark| Mark { is_pinned: true, ..mark }).as_ref(), json!({})).await
    }

    /// Frees it for a new claim of the old one's name, and for no other.
    pub async fn reserve(&self, api: &Api) -> Result<(), Error> {
        let mark = self.mark.clone().map(|mark| Mark { is_restoring: true, ..mark });
        self.change(api, mark.as_ref(), json!({"claimRef": {"uid": null, "resourceVersion": null}})).await
    }

    /// The mark for a delete of its claim. `None` if it would not be wiped anyway.
    fn mark_for(&self, receipt: &Receipt) -> Option<Mark> {
        let (claim, reviewed) = (self.claim_uid().to_owned(), receipt.time);
        let new = |policy: &str| {
            let (receipt, claim, policy) = (receipt.clone(), claim.clone(), policy.into());
            Mark { receipt, policy, claim, reviewed, is_pinned: false, is_restoring: false }
        };
        match &self.mark {
            _ if !self.is_retained() => Some(new(self.text(&format!("/spec/{POLICY}")))),
            // A Namespace's claims are reviewed with it, and again when their turn comes.
            Some(old) if old.claim == claim && !receipt.parents.is_empty() => Some(Mark { reviewed, ..old.clone() }),
            Some(old) if old.claim == claim || old.is_restoring => {
                Some(Mark { is_pinned: old.is_pinned, ..new(&old.policy) })
            }
            _ => None,
        }
    }
}

/// Keeps the volume of a claim that has been read from the API server. One that is marked already is written all the same,
/// so that a replica which is about to switch it back loses.
pub async fn keep(api: &Api, claim: &Object, receipt: &Receipt) -> Result<(), String> {
    let Detail::BoundTo { volume: name } = &claim.detail else { return Ok(()) };
    for _ in 0..TRIES {
        let volume = Volume::read(api, name).await?.filter(|volume| volume.claim_uid() == claim.meta.uid);
        let Some((mark, volume)) = volume.and_then(|it| Some((it.mark_for(receipt)?, it))) else { return Ok(()) };
        if volume.object.is_terminating() {
            return Err(format!("the volume {} is being deleted too", prose(name)));
        }
        match volume.change(api, Some(&mark), json!({POLICY: RETAIN})).await {
            Err(Error::Status(409)) => {}
            outcome => return outcome.map_err(|error| error.to_string()),
        }
    }
    Err(format!("the volume {} keeps changing", prose(name)))
}
