//! Planning for claims and volumes: each claim gets its old volume, and nothing starts before it has.

use serde_json::json;

use super::manifest::manifest;
use super::outcome::{NotBack, Outcome};
use super::plan::Planner;
use super::step::{Action, Stage};
use super::workloads;
use crate::formats::text::prose;
use crate::model::shell::kubectl;
use crate::model::{Message, ObjectKey, message, names};
use crate::undo::FullObject;
use crate::undo::contents::Item;
use crate::undo::receipt::to_annotation;
use crate::undo::volumes::{Mark, State, Volume, command_to_forget};

impl<'a> Planner<'a> {
    /// For a claim that was bound to the volume `name`.
    pub(super) fn claim(
        &mut self,
        item: &'a Item,
        name: &str,
        live: Option<&'a FullObject>,
    ) -> Result<Outcome, NotBack> {
        let key = item.key();
        let volume = self.live.volume(name)?;
        let own = live.filter(|live| live.volume_name() == Some(name));
        if let Some((live, volume)) = own.zip(volume.as_ref())
            && live.phase() == "Bound"
            && volume.claim_uid() == live.uid()
        {
            if volume.state(item.deleted) == Some(State::Rebound) {
                self.step(key, Stage::Bind, Action::Settle { volume: name.into() });
            }
            return self.compare(item, live);
        }
        if let Some(why) = self.why_volume_is_unusable(item, name, volume.as_ref(), own) {
            return self.without_volume(item, why, live);
        }
        if own.is_none()
            && let Some(other) = live
        {
            self.check_replace(other, volume.as_ref())?;
            self.displace(item, other)?;
        } else if own.is_none() && self.live.get(key)?.is_some() {
            self.release_terminating(key)?;
        }
        let is_free = |uid: &str| uid.is_empty() || own.is_some_and(|claim| claim.uid() == uid);
        let is_reserved = volume.as_ref().is_some_and(|volume| is_free(volume.claim_uid()));
        // A replica frees a volume only for a claim that is waiting for it.
        let can_be_reserved = own.map_or(!self.options.is_by_team, |claim| claim.phase() == "Pending");
        if !is_reserved && can_be_reserved {
            let claim_uid = volume.as_ref().map(Volume::claim_uid).unwrap_or_default().into();
            self.step(key, Stage::Reserve, Action::Reserve { volume: name.into(), claim_uid });
        }
        if !self.wait(key, Stage::Bind, format!("{key} is bound")) {
            return Err(NotBack::Failed(message![
                "it has not bound to its volume. See why with ",
                kubectl("describe", key, &[])
            ]));
        }
        if own.is_some() { Ok(Outcome::Restored) } else { self.create(item, manifest(&item.saved)) }
    }

    /// `own` is the live claim, if it names this volume.
    fn why_volume_is_unusable(
        &self,
        item: &Item,
        name: &str,
        volume: Option<&Volume>,
        own: Option<&FullObject>,
    ) -> Option<Message> {
        if self.coming.contains(&ObjectKey::of_volume(name)) {
            return None;
        }
        let gone = Message::from(format!("its volume {} is gone", prose(name)));
        let Some(volume) = volume.filter(|volume| !volume.whole.object.is_terminating()) else { return Some(gone) };
        let holder = volume.claim_key();
        if !holder.name().is_empty() && holder != *item.key() {
            return Some(format!("its volume {} has been given to {holder}", prose(name)).into());
        }
        let is_safe = volume.is_retained()
            || volume.claim_uid().is_empty()
            || own.is_some_and(|claim| claim.uid() == volume.claim_uid());
        // A recycled volume is free, and empty.
        let is_recycled =
            holder.name().is_empty() && volume.whole.text("/spec/persistentVolumeReclaimPolicy") == "Recycle";
        if !is_safe || is_recycled {
            return Some(gone);
        }
        // Someone has set `Retain` again after the wipe began, and the provisioner may or may not have acted by then.
        if volume.mark.as_ref().is_some_and(|mark| mark.wipe_began.is_some()) {
            let forget = command_to_forget(&volume.whole.object);
            return Some(message![
                "the wipe of its volume had begun. If its data is whole, run ",
                forget,
                " and restore again"
            ]);
        }
        None
    }

    fn without_volume(&mut self, item: &Item, why: Message, live: Option<&FullObject>) -> Result<Outcome, NotBack> {
        if !self.options.allow_empty {
            let anyway = self.options.command(&["--allow-empty"]);
            return Err(NotBack::LeftOut(message![why, ". To go on with an empty one, run ", anyway]));
        }
        if live.is_none() {
            let mut empty = manifest(&item.saved);
            empty["spec"]["volumeName"].take();
            self.create(item, empty)?;
        }
        Ok(Outcome::Differs(message![why, ", so it does not have its old data"]))
    }

    /// Fails without `--replace`. The claim that is in the way may be the one with the real data, which only the ages of
    /// the two volumes hint at.
    fn check_replace(&self, other: &FullObject, old: Option<&Volume>) -> Result<(), NotBack> {
        if self.options.replace {
            return Ok(());
        }
        let present = self.live.volume_of(other)?;
        let what = match (&present, old) {
            (Some(present), Some(old)) if present.whole.created() < old.whole.created() => {
                format!(
                    "the claim in its place has an older volume, {}, which may be the one that you want",
                    prose(present.name())
                )
            }
            _ => "a newer claim without this data is in its place".into(),
        };
        let way = self.options.way_to_replace(
            "To stop its Pods and swap it out, keeping its volume",
            "Stop what uses it and what would make it again, delete it",
        );
        Err(NotBack::LeftOut(message![what, ". ", way]))
    }

    /// For a volume that was deleted itself.
    pub(super) fn volume(&mut self, item: &Item, live: Option<&FullObject>) -> Result<Outcome, NotBack> {
        let key = item.key();
        let saved = Volume::of(item.saved.clone()).map_err(|error| NotBack::Failed(error.to_string().into()))?;
        let claim = self.live.standing(&saved.claim_key())?.filter(|claim| claim.volume_name() == Some(key.name()));
        if let Some(live) = live {
            if let Some(claim) = claim.filter(|claim| claim.phase() == "Lost")
                && !self.wait(key, Stage::Bind, format!("{} is bound again", claim.key()))
            {
                return Ok(Outcome::Differs(format!("{} has not bound to it again", claim.key()).into()));
            }
            return self.compare(item, live);
        }
        let still_has_its_claim = claim.is_some_and(|claim| claim.uid() == saved.claim_uid());
        if still_has_its_claim
            && let Some(claim) = claim
            && self.live.get(key)?.is_some()
        {
            return Err(NotBack::LeftOut(
                format!(
                    "its delete cannot be taken back, but it stays with its data for as long as {} does",
                    claim.key()
                )
                .into(),
            ));
        }
        if !saved.is_retained() && !saved.claim_uid().is_empty() && !still_has_its_claim {
            return Err(NotBack::LeftOut(
                "its claim went while it was not retained, so its disk has been wiped".into(),
            ));
        }
        let mut value = manifest(&item.saved);
        // A claim that has been bound takes its volume back only if `claimRef` has its UID. See `syncBoundClaim` in
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/volume/persistentvolume/pv_controller.go>
        if let Some(claim) = claim.filter(|claim| claim.phase() != "Pending") {
            value["spec"]["claimRef"]["uid"] = claim.uid().into();
        }
        // The mark is restored since it holds the old reclaim policy, but with its clock stopped: its time may be up.
        if let Some(mark) = saved.mark {
            value["metadata"]["labels"][names::KEPT] = json!("true");
            value["metadata"]["annotations"][names::KEPT] = to_annotation(&Mark { is_wanted: true, ..mark }).into();
        }
        self.create(item, value)
    }

    /// Keeps a claim's volume from expiring, whether or not the claim can be restored. That lasts until the restore has
    /// finished, or until `undo drop`.
    pub(super) fn stop_clock(&mut self, item: &'a Item) {
        let key = item.key();
        if !key.is_pvc() || self.progress.tries(key, Stage::StopClock) > 0 {
            return;
        }
        let rivals = if self.undecided(item).is_empty() { Vec::new() } else { self.rivals(item) };
        for name in rivals.into_iter().chain([item]).filter_map(|claim| claim.saved.volume_name()) {
            if matches!(self.live.volume(name), Ok(Some(volume)) if volume.will_expire()) {
                self.step(key, Stage::StopClock, Action::StopClock { volume: name.into() });
            }
        }
    }

    /// Fails for what could start without its data, or make an empty claim or a new Secret.
    pub(super) fn check_claims(&mut self, item: &'a Item) -> Result<(), NotBack> {
        let stage = Stage::of(&item.saved.object);
        if stage <= Stage::Data {
            return Ok(());
        }
        let checked = match self.blocker_of(item, stage) {
            Some(blocked) => Err(blocked),
            None => self.check_unsaved_claims(item),
        };
        if checked.is_err() {
            self.blocked_ids.insert(&item.id);
        }
        checked
    }

    fn blocker_of(&self, item: &Item, stage: Stage) -> Option<NotBack> {
        let mounted = workloads::claims(&item.saved);
        let blocks = |blocker: &&&Item| {
            let has_failed = matches!(self.outcomes.get(blocker.key()), Some(Outcome::Failed(_)));
            (has_failed && blocker.key().namespace() == item.key().namespace())
                || (stage == Stage::Owner && blocker.id == item.id)
                || mounted.contains(blocker.key())
                || (blocker.key().is_pvc() && workloads::may_belong_to(&blocker.saved, &item.saved))
        };
        if let Some(blocker) = self.blockers.iter().find(blocks) {
            return Some(NotBack::Failed(
                format!("it waits for {}, or it could start without that", blocker.key()).into(),
            ));
        }
        if stage == Stage::Owner && self.blocked_ids.contains(&*item.id) {
            return Some(NotBack::Failed(
                "it waits for its workloads, or it would start them without their data".into(),
            ));
        }
        None
    }

    fn check_unsaved_claims(&self, workload: &Item) -> Result<(), NotBack> {
        match self.lost_claim(workload)? {
            Some(why) if !self.options.allow_empty => {
                let anyway = self.options.command(&["--allow-empty"]);
                Err(NotBack::LeftOut(message![why, ", and it would start on an empty disk. To let it, run ", anyway]))
            }
            _ => Ok(()),
        }
    }

    /// Says which of a workload's claims, of those that were not saved, is missing or has a new disk.
    pub(super) fn lost_claim(&self, workload: &Item) -> Result<Option<String>, NotBack> {
        let is_old = |object: &FullObject| object.created() <= Some(workload.deleted);
        let made = workloads::made_claims(&workload.saved);
        let named = workloads::named_claims(&workload.saved);
        for key in made.iter().chain(&named).filter(|key| !self.outcomes.contains_key(*key)) {
            let is_lost = if let Some(claim) = self.live.standing(key)? {
                let volume = self.live.volume_of(claim)?;
                !is_old(claim) && !volume.is_some_and(|volume| is_old(&volume.whole))
            } else {
                // One that did not run may never have had it.
                made.contains(key) || workload.saved.object.is_running()
            };
            if is_lost {
                return Ok(Some(format!("the data of {key} is gone")));
            }
        }
        Ok(None)
    }
}
