//! What `undo list` and `undo show` tell about each ID and its volumes. These types are the JSON output.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use crate::cluster::api::View;
use crate::model::{Object, ObjectKey};
use crate::undo::contents::Summary;
use crate::undo::second_look::{Doubt, Surroundings};
use crate::undo::store::{ReadError, Store};
use crate::undo::volumes::{State, Volume};
use crate::undo::{Mistake, Receipt};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub id: String,
    pub time: Timestamp,
    pub user: String,
    pub what: String,
    pub namespace: String,
    pub objects: usize,
    #[serde(skip)]
    pub has_objects: bool,
    /// When the objects are removed, unless the clock is stopped.
    pub until: Timestamp,
    /// Whether `undo keep` has stopped the clock.
    pub wanted: bool,
    pub complete: bool,
    pub missing: Vec<String>,
    pub volumes: Vec<VolumeRow>,
    /// An older ID that has the volume of a claim of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_after: Option<String>,
    /// Only of a change to a Secret: the keys whose old values it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_keys: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct VolumeRow {
    pub name: String,
    pub claim: String,
    pub size: String,
    pub bytes: u64,
    pub state: VolumeState,
    /// When it is wiped, if ever.
    pub until: Option<Timestamp>,
    /// What keeps it from being wiped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum VolumeState {
    Terminating,
    Shared,
    Wanted,
    Kept,
    Wiping,
    Overdue,
    Pinned,
    Reserved,
    Bound,
    #[serde(rename = "not retained")]
    #[strum(serialize = "not retained")]
    NotRetained,
}

impl VolumeRow {
    fn of(volume: &Volume, doubt: Option<&Doubt>) -> Self {
        let now = Timestamp::now();
        let state = match (volume.state(now), doubt) {
            (Some(State::Claimed), _) => VolumeState::Terminating,
            (_, Some(Doubt::Shared(_))) => VolumeState::Shared,
            (Some(State::Wanted), _) | (_, Some(Doubt::AwaitedBy(_))) => VolumeState::Wanted,
            (Some(State::Kept), _) => VolumeState::Kept,
            (Some(State::Wiping | State::Recycled), _) if !volume.is_wipe_overdue(now) => VolumeState::Wiping,
            (Some(State::Due | State::Wiping | State::Recycled), _) => VolumeState::Overdue,
            (Some(State::Pinned), _) => VolumeState::Pinned,
            (Some(State::Reserved), _) => VolumeState::Reserved,
            (Some(State::Rebound), _) => VolumeState::Bound,
            (Some(State::Abandoned) | None, _) => VolumeState::NotRetained,
        };
        let claim = volume.claim_key();
        let until = if volume.will_expire() && doubt.is_none() {
            volume.until()
        } else if volume.is_retained() {
            None
        } else {
            volume.mark.as_ref().and_then(|mark| mark.wipe_began)
        };
        Self {
            name: volume.name().into(),
            claim: format!("{}/{}", claim.namespace(), claim.name()),
            size: volume.size().into(),
            bytes: volume.bytes(),
            state,
            until,
            because: doubt.map(Doubt::to_string),
        }
    }
}

/// What the rows need to know beyond their own mistakes.
pub struct Context<'a> {
    store: &'a Store,
    /// All of them, the oldest first.
    mistakes: &'a [&'a Mistake],
    /// Why a volume must not be wiped yet, by the volume's name.
    doubts: HashMap<&'a str, Doubt>,
    /// The volumes that exist, or whose object is saved.
    surviving: BTreeSet<String>,
}

impl<'a> Context<'a> {
    pub async fn read(store: &'a Store, mistakes: &'a [&'a Mistake]) -> Result<Self, ReadError> {
        let failed = |cause| ReadError::new("the volumes and their claims", cause);
        let expiring: Vec<&Volume> =
            mistakes.iter().flat_map(|mistake| mistake.volumes()).filter(|volume| volume.will_expire()).collect();
        // Whoever may not list claims still gets the list.
        let surroundings = Surroundings::read(&store.api, &expiring).await.unwrap_or_default();
        let (_, doubted) = surroundings.sort(&expiring);
        let doubts = doubted.into_iter().map(|(volume, doubt)| (volume.name(), doubt)).collect();
        let receipts = || mistakes.iter().flat_map(|mistake| mistake.receipts());
        let named = receipts().filter_map(|receipt| receipt.volume.as_deref()).collect();
        let found = store.find_volumes(&named, View::Metadata).await.map_err(failed)?;
        let keys = found.iter().filter_map(|json| Some(Object::parse("", "PersistentVolume", json).ok()?.key));
        let keys = keys.chain(receipts().map(Receipt::key).filter(ObjectKey::is_volume));
        Ok(Self { store, mistakes, doubts, surviving: keys.map(|key| key.name().into()).collect() })
    }

    pub async fn row(&self, mistake: &Mistake) -> Result<Row, ReadError> {
        let Summary { objects, mut missing } = Summary::read(mistake, self.store).await?;
        let is_wiped = |name: &String| {
            !self.surviving.contains(name)
                || mistake.volumes().any(|volume| volume.name() == name && !volume.is_retained())
        };
        let wiped = mistake.receipts().filter(|receipt| receipt.volume.as_ref().is_some_and(is_wiped));
        missing
            .extend(wiped.map(|receipt| format!("the volume of {} is gone", receipt.key())).collect::<BTreeSet<_>>());
        Ok(Row {
            id: mistake.id(),
            time: mistake.first.time,
            user: mistake.first.user.clone(),
            what: mistake.title(),
            namespace: mistake.home().into(),
            objects,
            has_objects: mistake.parts().next().is_some(),
            until: mistake.until(),
            wanted: mistake.is_wanted(),
            complete: missing.is_empty(),
            missing,
            volumes: mistake.volumes().map(|volume| VolumeRow::of(volume, self.doubts.get(volume.name()))).collect(),
            made_after: self.predecessor(mistake),
            changed_keys: mistake.first.change.as_ref().map(|change| change.keys.clone()),
        })
    }

    /// The latest earlier ID that deleted a claim of the same name, with another volume. That is often the one to
    /// restore: this ID's claim may be the empty one that a tool made after the accident.
    fn predecessor(&self, mistake: &Mistake) -> Option<String> {
        let came_after = |own: &Volume, claim: ObjectKey, volume: &str, deleted: Timestamp| {
            let is_newer = own.whole.created().is_some_and(|made| made.as_second() >= deleted.as_second());
            is_newer && own.claim_key() == claim && own.name() != volume
        };
        let precedes = |other: &Mistake, own: &Volume| {
            other.deletes.iter().any(|delete| {
                let receipt = &delete.receipt;
                delete.volumes.iter().any(|kept| came_after(own, kept.claim_key(), kept.name(), receipt.time))
                    || receipt
                        .volume
                        .as_ref()
                        .is_some_and(|volume| came_after(own, receipt.key(), volume, receipt.time))
            })
        };
        let mut earlier = self.mistakes.iter().filter(|other| other.first.time < mistake.first.time);
        let found = earlier.rfind(|other| mistake.volumes().any(|own| precedes(other, own)));
        found.map(|other| other.id())
    }
}
