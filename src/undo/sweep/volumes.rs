//! The round over the kept volumes: it switches back those whose claim stays, and wipes those that are due.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::{Figures, Notice, is_settled};
use crate::cluster::api::{self, Page};
use crate::model::{Object, ObjectKey};
use crate::undo::second_look::Surroundings;
use crate::undo::store::{Listing, ReadError};
use crate::undo::volumes::{self, State, Volume};
use crate::undo::{Error, Mistake, Undo};

/// A second look lists every volume, so one that is in doubt gets it only this often.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_mins(1);

#[derive(Default)]
pub struct Memory {
    /// The kept volumes, as the last round found them. `None` before the first.
    pub(super) kept: Option<Vec<Volume>>,
    /// The UIDs of those that stayed at the last second look, and when that was.
    doubted: HashSet<String>,
    looked: Timestamp,
    /// By UID, those whose wipe this replica will report.
    wiping: HashMap<String, Object>,
}

/// How a volume counts in the metrics.
#[derive(Clone, Copy)]
enum Tally {
    Kept,
    Left,
    Overdue,
}

fn notice(operation: &'static str, volume: &Object, what: &str) -> Notice {
    Notice { operation, object: volume.clone(), summary: format!("{} {what}", volume.key) }
}

fn version_of(volume: &Volume) -> (String, String) {
    (volume.whole.uid().into(), volume.whole.object.meta.resource_version.clone())
}

impl Tally {
    /// A write that has lost against another is decided anew in the next round.
    fn after(error: &Error) -> Self {
        if matches!(error, Error::Api(api::Error::Status(409) | api::Error::NotFound)) {
            Self::Kept
        } else {
            Self::Overdue
        }
    }
}

impl Undo {
    /// The list may be a moment old, since each write names the version that it was decided on.
    pub async fn sweep_volumes(&self) -> Result<Vec<Notice>, api::Error> {
        let mut listed = Vec::new();
        let page = Page::cached(&self.api, &volumes::collection()).await?;
        page.read(|json| listed.push(Volume::parse(json))).await?;
        let unreadable = listed.iter().filter(|volume| volume.is_err()).count();
        let mut figures = Figures { overdue: unreadable, ..Figures::default() };
        let kept: Vec<Volume> = listed.into_iter().flatten().collect();
        let now = Timestamp::now();
        let mut notices = self.finished_wipes(&kept, now).await;
        let (due, rest): (Vec<&Volume>, Vec<&Volume>) =
            kept.iter().partition(|volume| volume.state(now) == Some(State::Due));
        let mut tallies = self.wipe(&due, now, &mut notices).await;
        for volume in rest {
            let tally = match self.step(volume, now).await {
                Ok(Some(notice)) => {
                    notices.push(notice);
                    continue;
                }
                Ok(None) if volume.is_wipe_overdue(now) => Tally::Overdue,
                Ok(None) if matches!(volume.state(now), Some(State::Wanted | State::Pinned | State::Reserved)) => {
                    Tally::Left
                }
                Ok(None) => Tally::Kept,
                Err(error) => Tally::after(&error),
            };
            tallies.push((volume, tally));
        }
        for (volume, tally) in tallies {
            figures.volume_bytes = figures.volume_bytes.saturating_add(volume.bytes());
            match tally {
                Tally::Kept => figures.kept += 1,
                Tally::Left => figures.left += 1,
                Tally::Overdue => figures.overdue += 1,
            }
        }
        let sweep = &mut *self.sweep.lock();
        if figures.overdue > sweep.figures.overdue {
            tracing::warn!(
                "kept volumes that cannot be wiped or switched back: {}. See gcguard undo list",
                figures.overdue
            );
        }
        sweep.figures = Figures { mistakes: sweep.figures.mistakes, bytes: sweep.figures.bytes, ..figures };
        sweep.volumes.kept = Some(kept);
        Ok(notices)
    }

    async fn wipe<'a>(
        &self,
        due: &[&'a Volume],
        now: Timestamp,
        notices: &mut Vec<Notice>,
    ) -> Vec<(&'a Volume, Tally)> {
        let all_as = |tally| due.iter().map(|volume| (*volume, tally)).collect();
        let doubted = self.sweep.lock().volumes.doubted.clone();
        let looked = self.sweep.lock().volumes.looked;
        let has_news = due.iter().any(|volume| !doubted.contains(volume.whole.uid()));
        if due.is_empty() || (!has_news && now.duration_since(looked) < LOOK_AGAIN) {
            return all_as(Tally::Left);
        }
        let Ok(unwanted) = self.unwanted_volumes().await else { return all_as(Tally::Overdue) };
        let is_unwanted = |volume: &&Volume| unwanted.contains(&version_of(volume));
        let (going, wanted): (Vec<&Volume>, Vec<&Volume>) = due.iter().copied().partition(is_unwanted);
        let Ok(surroundings) = Surroundings::read(&self.api, &going).await else { return all_as(Tally::Overdue) };
        let (wipeable, staying) = surroundings.sort(&going);
        let mut tallies: Vec<_> = wanted.into_iter().map(|volume| (volume, Tally::Left)).collect();
        for wipeable in wipeable {
            let volume = wipeable.volume();
            let tally = match volumes::wipe(&self.api, &wipeable).await {
                Ok(()) => {
                    self.sweep.lock().volumes.wiping.insert(volume.whole.uid().into(), volume.whole.object.clone());
                    Tally::Kept
                }
                Err(error) => Tally::after(&error),
            };
            tallies.push((volume, tally));
        }
        let memory = &mut self.sweep.lock().volumes;
        memory.looked = now;
        memory.doubted = staying.iter().map(|(volume, _)| volume.whole.uid().into()).collect();
        for (volume, doubt) in staying {
            if !doubted.contains(volume.whole.uid()) {
                notices.push(notice("SPARE", &volume.whole.object, &format!("is not wiped, because {doubt}.")));
            }
            tallies.push((volume, Tally::Left));
        }
        tallies
    }

    /// The present versions of the kept volumes whose IDs nobody has asked to keep. That wish can be on one of an ID's
    /// Secrets, and reaches its volumes only in a round that a replica may never have made.
    async fn unwanted_volumes(&self) -> Result<HashSet<(String, String)>, ReadError> {
        let Listing { mistakes, .. } = Listing::read(&self.api, &self.catalog, &self.namespace).await?;
        let unwanted = mistakes.iter().filter(|mistake| !mistake.parts().any(|part| part.is_wanted));
        Ok(unwanted.flat_map(Mistake::volumes).map(version_of).collect())
    }

    /// A provisioner deletes a volume once it has destroyed the disk, and only then is that reported.
    async fn finished_wipes(&self, kept: &[Volume], now: Timestamp) -> Vec<Notice> {
        let unlisted: Vec<Object> = {
            let memory = &mut self.sweep.lock().volumes;
            // In its first round a replica adopts the wipes that are under way, since whoever began them may have stopped.
            if memory.kept.is_none() {
                let begun = kept.iter().filter(|volume| volume.state(now) == Some(State::Wiping));
                memory.wiping.extend(begun.map(|volume| (volume.whole.uid().into(), volume.whole.object.clone())));
            }
            let is_listed = |wiping: &Object| kept.iter().any(|volume| volume.whole.uid() == wiping.meta.uid);
            memory.wiping.values().filter(|wiping| !is_listed(wiping)).cloned().collect()
        };
        let mut notices = Vec::new();
        for volume in unlisted {
            let Ok(live) = Volume::read(&self.api, volume.key.name()).await else { continue };
            self.sweep.lock().volumes.wiping.remove(&volume.meta.uid);
            if live.is_none_or(|live| live.whole.uid() != volume.meta.uid) {
                notices.push(notice("WIPE", &volume, "was kept for its time, and its provisioner has now removed it."));
            }
        }
        notices
    }

    /// Gives a notice if the volume is no longer kept.
    async fn step(&self, volume: &Volume, now: Timestamp) -> Result<Option<Notice>, Error> {
        let Some(mark) = &volume.mark else { return Ok(None) };
        let (change, operation, what) = match volume.state(now) {
            Some(State::Recycled) => {
                (Volume::letting_go(), "WIPE", "was kept for its time, and has now been recycled.")
            }
            Some(State::Abandoned) => (Volume::letting_go(), "RETURN", "has been given another reclaim policy."),
            Some(State::Rebound) if mark.is_restoring => (volume.settling(), "RETURN", "has been restored."),
            Some(State::Rebound) => (volume.settling(), "RETURN", "is bound again, and stays at Retain."),
            Some(State::Claimed)
                if is_settled(mark.reviewed) && self.is_staying(&volume.claim_key(), &mark.claim).await? =>
            {
                (volume.settling(), "RETURN", "is no longer kept, since its claim was not deleted.")
            }
            _ => return Ok(None),
        };
        volume.write(&self.api, change).await?;
        Ok(Some(notice(operation, &volume.whole.object, what)))
    }

    async fn is_staying(&self, claim: &ObjectKey, uid: &str) -> Result<bool, Error> {
        let now = tokio::time::Instant::now();
        let namespace = self.catalog.object(&ObjectKey::of_namespace(claim.namespace()), now).await?;
        let claim = self.catalog.object(claim, now).await?;
        Ok(namespace.is_some_and(|namespace| !namespace.is_terminating())
            && claim.is_some_and(|claim| claim.meta.uid == uid && !claim.is_terminating()))
    }
}
