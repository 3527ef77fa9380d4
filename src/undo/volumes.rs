//! Volumes that are switched to `Retain` for a while. All of a volume's state is in an annotation on it, and each step is one
//! compare-and-swap of it, so a crash or a second replica can come between any two.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::receipt::{from_annotation, to_annotation};
use super::second_look::Wipeable;
use super::{Error, FullObject, Receipt};
use crate::cluster::api::{self, Api, Collection, View, Write};
use crate::model::fields::Manager;
use crate::model::shell::label;
use crate::model::{Command, Detail, Object, ObjectKey, Resource, names};
use crate::team::VolumeStep;

const RETAIN: &str = "Retain";
const POLICY: &str = "persistentVolumeReclaimPolicy";
/// How often a write is tried that loses against another.
const TRIES: usize = 5;
/// How long a provisioner may take over a wipe before that counts as overdue.
const WIPE_TIME: SignedDuration = SignedDuration::from_mins(10);

pub fn collection() -> Collection {
    Collection::new(Resource::volumes(), "", View::Whole).matching(names::KEPT)
}

/// Whether a write under this field manager is by hand, whatever account it came from.
pub fn is_kubectl(manager: &str) -> bool {
    manager.starts_with("kubectl")
}

/// The command that takes a volume off undo's list, and leaves its reclaim policy as it is.
pub fn command_to_forget(volume: &Object) -> Command {
    label(volume, &[&format!("{}-", names::KEPT)])
}

/// The annotation on a kept volume.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    pub receipt: Arc<Receipt>,
    /// The reclaim policy that it had.
    pub policy: String,
    /// The UID of the claim that it had.
    pub claim: String,
    /// When a delete of that claim was last allowed.
    pub reviewed: Timestamp,
    /// A person has written to it, and may take `Retain` to be theirs.
    #[serde(default)]
    pub is_pinned: bool,
    /// A restore has reserved it for the claim that it makes.
    #[serde(default)]
    pub is_restoring: bool,
    /// `undo keep` or a restore has stopped its clock.
    #[serde(default)]
    pub is_wanted: bool,
    /// When it was handed to its provisioner to be wiped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wipe_began: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Its claim has not gone yet, and may never.
    Claimed,
    Kept,
    /// Its time is up.
    Due,
    /// It has its old reclaim policy, and its provisioner has yet to act.
    Wiping,
    /// It was wiped for the next claim, under the policy `Recycle`.
    Recycled,
    /// Its clock is stopped. Only a drop wipes it.
    Wanted,
    /// A person has written to it, or it has the protect label. It is never wiped.
    Pinned,
    /// Freed for another claim, which has not bound. It is never wiped.
    Reserved,
    /// Bound to another claim.
    Rebound,
    /// Someone has taken `Retain` off.
    Abandoned,
}

/// One write of a volume.
pub struct Change {
    mark: Option<Mark>,
    spec: Value,
}

#[derive(Clone)]
pub struct Volume {
    pub whole: FullObject,
    pub mark: Option<Mark>,
}

impl Volume {
    /// The error is for a mark that cannot be read, since nothing may be done to such a volume.
    pub fn of(whole: FullObject) -> Result<Self, Error> {
        let is_marked = whole.object.label(names::KEPT).is_some();
        let mark = if is_marked { Some(from_annotation(&whole.object, names::KEPT)?) } else { None };
        Ok(Self { whole, mark })
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::of(FullObject::parse(&Resource::volumes(), text)?)
    }

    pub async fn read(api: &Api, name: &str) -> Result<Option<Self>, Error> {
        api.get(&collection(), name).await?.as_deref().map(Self::parse).transpose()
    }

    pub fn key(&self) -> &ObjectKey {
        self.whole.key()
    }

    pub fn name(&self) -> &str {
        self.key().name()
    }

    pub fn claim_key(&self) -> ObjectKey {
        Resource::pvcs().key(self.whole.text("/spec/claimRef/namespace"), self.whole.text("/spec/claimRef/name"))
    }

    pub fn claim_uid(&self) -> &str {
        self.whole.text("/spec/claimRef/uid")
    }

    fn policy(&self) -> &str {
        self.whole.text(&format!("/spec/{POLICY}"))
    }

    pub fn is_retained(&self) -> bool {
        self.policy() == RETAIN
    }

    pub fn is_bound(&self) -> bool {
        self.whole.phase() == "Bound" && !self.claim_uid().is_empty()
    }

    /// `Failed` is a released volume that a provisioner could not wipe.
    fn is_released(&self) -> bool {
        matches!(self.whole.phase(), "Released" | "Failed")
    }

    pub fn size(&self) -> &str {
        self.whole.text("/spec/capacity/storage")
    }

    /// Its capacity, or 0 if that cannot be read.
    pub fn bytes(&self) -> u64 {
        // In a quantity `m` is milli, and the parser would take it for mega.
        let (size, divisor) = self.size().strip_suffix('m').map_or((self.size(), 1), |millis| (millis, 1_000));
        match parse_size::parse_size(size) {
            Ok(number) => number / divisor,
            Err(parse_size::Error::PosOverflow) => u64::MAX,
            Err(_) => 0,
        }
    }

    /// A Pod can hold a deleted claim for days, so the time counts from when the volume was released. The API server dates that:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/registry/core/persistentvolume/strategy.go>
    pub fn until(&self) -> Option<Timestamp> {
        let Receipt { time, until, .. } = *self.mark.as_ref()?.receipt;
        let released = self.whole.text("/status/lastPhaseTransitionTime").parse().unwrap_or(time).max(time);
        released.checked_add(until.duration_since(time)).ok()
    }

    /// A replica notes a person's write as it reviews it. One that no replica saw shows in the field managers, unless it
    /// changed nothing: as another manager of the reclaim policy, or as a write by kubectl after our own.
    fn was_written_by_hand(&self) -> bool {
        let managers = || self.whole.object.meta.managed_fields.iter().filter(|manager| manager.is_main());
        let is_ours = |manager: &Manager| manager.name == names::FIELD_MANAGER;
        let ours = managers().filter(|manager| is_ours(manager)).filter_map(|manager| manager.time).max();
        let has_set_policy = |manager: &Manager| manager.below(&["f:spec"]).contains(&format!("f:{POLICY}"));
        let came_later = |manager: &Manager| ours.is_some() && manager.time > ours;
        let is_by_hand =
            |manager: &Manager| has_set_policy(manager) || (is_kubectl(&manager.name) && came_later(manager));
        self.mark.as_ref().is_some_and(|mark| mark.is_pinned)
            || managers().any(|manager| !is_ours(manager) && is_by_hand(manager))
    }

    pub fn is_pinned(&self) -> bool {
        self.was_written_by_hand() || self.whole.object.has_protect_label()
    }

    pub fn is_wanted(&self) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.is_wanted)
    }

    /// `None` for one that is not kept.
    pub fn state(&self, now: Timestamp) -> Option<State> {
        let mark = self.mark.as_ref()?;
        let has_its_claim = self.claim_uid() == mark.claim;
        Some(if !self.is_retained() {
            match mark.wipe_began {
                None => State::Abandoned,
                Some(_) if has_its_claim => State::Wiping,
                Some(_) => State::Recycled,
            }
        } else if !has_its_claim {
            if self.is_bound() { State::Rebound } else { State::Reserved }
        } else if !self.is_released() {
            State::Claimed
        } else if self.is_pinned() {
            State::Pinned
        } else if mark.is_wanted {
            State::Wanted
        } else if self.until().is_some_and(|until| until <= now) {
            State::Due
        } else {
            State::Kept
        })
    }

    /// Whether its provisioner has failed to wipe it, or is not there.
    pub fn is_wipe_overdue(&self, now: Timestamp) -> bool {
        let began = self.mark.as_ref().and_then(|mark| mark.wipe_began);
        let is_late = self.is_released() && began.is_some_and(|began| now.duration_since(began) > WIPE_TIME);
        self.state(now) == Some(State::Wiping) && (is_late || self.whole.phase() == "Failed")
    }

    /// It fails with 409 if the volume has changed since it was read. Gives the volume as it is then.
    pub async fn write(&self, api: &Api, Change { mark, spec }: Change) -> Result<Self, Error> {
        let metadata = json!({
            "resourceVersion": self.whole.object.meta.resource_version,
            "labels": {names::KEPT: mark.as_ref().map(|_| "true")},
            "annotations": {names::KEPT: mark.as_ref().map(to_annotation)},
        });
        let patch = json!({"metadata": metadata, "spec": spec});
        let reply = api.write(&collection(), Write::MergePatch(self.name()), &patch).await?;
        Self::parse(&reply.checked()?)
    }

    /// Reads the volume and writes what `decide` says, again if another write comes between. `None` if nothing was written.
    pub async fn update(
        api: &Api,
        name: &str,
        decide: impl Fn(&Self) -> Option<Change>,
    ) -> Result<Option<Self>, Error> {
        let conflict = Error::Api(api::Error::Status(409));
        for _ in 0..TRIES {
            let Some(volume) = Self::read(api, name).await? else { return Ok(None) };
            let Some(change) = decide(&volume) else { return Ok(None) };
            match volume.write(api, change).await {
                Err(error) if error == conflict => {}
                outcome => return outcome.map(Some),
            }
        }
        Err(conflict)
    }

    /// A change to its mark. After this write, an earlier one by kubectl is no longer the latest in `managedFields`, so
    /// the mark has to record it.
    fn edited(&self, edit: impl FnOnce(&mut Mark), spec: Value) -> Change {
        let mut mark = self.mark.clone();
        if let Some(mark) = &mut mark {
            mark.is_pinned = self.was_written_by_hand();
            edit(mark);
        }
        Change { mark, spec }
    }

    /// Removes the mark, and leaves the reclaim policy as it is.
    pub fn letting_go() -> Change {
        Change { mark: None, spec: json!({}) }
    }

    /// Removes the mark of a volume that has a claim again. It gets its old reclaim policy back only if that claim is the
    /// old one or a restore's, and nobody has written to the volume by hand.
    pub fn settling(&self) -> Change {
        match &self.mark {
            Some(mark) if (mark.is_restoring || mark.claim == self.claim_uid()) && !self.was_written_by_hand() => {
                Change { mark: None, spec: json!({POLICY: mark.policy}) }
            }
            _ => Self::letting_go(),
        }
    }

    /// Whether its clock runs, or will once its claim has gone.
    pub fn will_expire(&self) -> bool {
        matches!(self.state(Timestamp::now()), Some(State::Claimed | State::Kept | State::Due))
            && !self.is_pinned()
            && !self.is_wanted()
    }

    /// Whether `undo drop` may wipe it.
    pub fn is_ours_to_wipe(&self) -> bool {
        matches!(self.state(Timestamp::now()), Some(State::Claimed | State::Kept | State::Due | State::Wanted))
            && !self.is_pinned()
    }

    pub fn pinning(&self) -> Option<Change> {
        self.is_ours_to_wipe().then(|| self.edited(|mark| mark.is_pinned = true, json!({})))
    }

    pub fn stopping_the_clock(&self) -> Option<Change> {
        let is_running = self.mark.is_some() && self.is_retained() && !self.is_wanted();
        is_running.then(|| self.edited(|mark| mark.is_wanted = true, json!({})))
    }

    /// Frees it for a new claim of the old one's name, and for no other. To the PV controller, a `claimRef` with no UID
    /// is a reservation:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/volume/persistentvolume/pv_controller.go>
    pub fn reserving(&self) -> Change {
        self.edited(|mark| mark.is_restoring = true, json!({"claimRef": {"uid": null, "resourceVersion": null}}))
    }

    /// The write of a restore's step, if that is still to be taken. `claim` is the one that is being restored.
    pub fn taking(&self, step: VolumeStep, claim: &ObjectKey) -> Option<Change> {
        match step {
            VolumeStep::StopClock => self.stopping_the_clock(),
            VolumeStep::Reserve => {
                let is_free_to_take = self.is_retained() && self.claim_key() == *claim && !self.claim_uid().is_empty();
                is_free_to_take.then(|| self.reserving())
            }
            VolumeStep::Settle => (self.state(Timestamp::now()) == Some(State::Rebound)).then(|| self.settling()),
        }
    }

    /// For a delete of its claim. `None` if it would not be wiped anyway.
    fn keeping(&self, receipt: &Arc<Receipt>) -> Option<Change> {
        let new = |policy: &str| Mark {
            receipt: receipt.clone(),
            policy: policy.into(),
            claim: self.claim_uid().into(),
            reviewed: receipt.time,
            is_pinned: false,
            is_restoring: false,
            is_wanted: false,
            wipe_began: None,
        };
        let mark = match &self.mark {
            _ if !self.is_retained() => new(self.policy()),
            // A Namespace's claims are reviewed with it, and again when their turn comes.
            Some(old) if old.claim == self.claim_uid() && receipt.is_follower() => {
                Mark { reviewed: receipt.time, is_pinned: self.was_written_by_hand(), ..old.clone() }
            }
            Some(old) if old.claim == self.claim_uid() || old.is_restoring => {
                Mark { is_pinned: self.was_written_by_hand(), ..new(&old.policy) }
            }
            _ => return None,
        };
        Some(Change { mark: Some(mark), spec: json!({POLICY: RETAIN}) })
    }
}

/// Gives the volume its old reclaim policy, so that its provisioner wipes it. It stays listed until that has happened.
/// A provisioner deletes any released volume whose policy is `Delete`, however long ago it was released:
/// <https://github.com/kubernetes-csi/external-provisioner/blob/v6.3.0/vendor/sigs.k8s.io/sig-storage-lib-external-provisioner/v13/controller/controller.go>
pub async fn wipe(api: &Api, wipeable: &Wipeable<'_>) -> Result<(), Error> {
    let volume = wipeable.volume();
    let Some(mark) = &volume.mark else { return Ok(()) };
    let change = volume.edited(|mark| mark.wipe_began = Some(Timestamp::now()), json!({POLICY: mark.policy}));
    volume.write(api, change).await?;
    Ok(())
}

/// Switches a claim's volume to `Retain`, and returns it unless there was nothing to keep. The claim must have been read
/// from the API server. A volume that is marked already is written all the same, so that a replica which is about to
/// switch it back gets a conflict.
pub async fn keep(api: &Api, claim: &Object, receipt: &Arc<Receipt>) -> Result<Option<Volume>, Error> {
    let Detail::BoundTo { volume: name, .. } = &claim.detail else { return Ok(None) };
    let decide = |volume: &Volume| if volume.claim_uid() == claim.meta.uid { volume.keeping(receipt) } else { None };
    Volume::update(api, name, decide).await
}

/// As [`keep`], for a command. A replica's receipt stays on the volume, since that is the one with the saved claim.
pub async fn keep_unless_kept(api: &Api, claim: &Object, receipt: &Arc<Receipt>) -> Result<Option<Volume>, Error> {
    let Detail::BoundTo { volume: name, .. } = &claim.detail else { return Ok(None) };
    let decide = |volume: &Volume| match &volume.mark {
        _ if volume.claim_uid() != claim.meta.uid => None,
        Some(mark) if mark.claim == claim.meta.uid && volume.is_retained() => {
            Some(volume.edited(|mark| mark.reviewed = receipt.time, json!({})))
        }
        _ => volume.keeping(receipt),
    };
    Volume::update(api, name, decide).await
}
