//! The round over the saved objects: it removes those whose delete did not happen, whose time is up, or that have no room.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::{Notice, is_settled};
use crate::cluster::api::{Change, Error, Start, View};
use crate::model::{Object, Resource};
use crate::policy::UndoPolicy;
use crate::undo::mistakes::Delete;
use crate::undo::overwritten::superseded;
use crate::undo::parts::{self, Part};
use crate::undo::receipt::survivors;
use crate::undo::room::{PartCache, excess};
use crate::undo::volumes::Volume;
use crate::undo::{CALLS, Mistake, Receipt, Undo};

/// How long a mistake is left alone after it could not be removed.
const BACK_OFF: SignedDuration = SignedDuration::from_mins(1);
/// How many mistakes are removed at once.
const REMOVALS: usize = 4;

#[derive(Default)]
pub struct Memory {
    is_watching: bool,
    /// The deletes that are known to have happened, by time and UID.
    confirmed: HashSet<(Timestamp, String)>,
    /// By ID, when a removal last failed.
    failed: HashMap<String, Timestamp>,
}

impl Undo {
    /// Keeps the cache of parts up to date. It never ends.
    pub async fn follow(&self) {
        let mut listed = PartCache::default();
        // One that cannot be read is left alone, and `undo list` names it.
        let read = |json: &str| Part::parse(json).ok().map(Arc::new);
        let each = |change: Change| {
            match change {
                Change::ListBegan => listed = PartCache::default(),
                Change::Listed(json) => {
                    if let Some(part) = read(json) {
                        listed.insert(part);
                    }
                }
                Change::ListEnded(_) => {
                    *self.part_cache.lock() = std::mem::take(&mut listed);
                    self.sweep.lock().objects.is_watching = true;
                }
                Change::Applied(json) => {
                    if let Some(part) = read(json) {
                        self.part_cache.lock().insert(part);
                    }
                }
                Change::Deleted(json) => {
                    if let Some(part) = read(json) {
                        self.part_cache.lock().remove(&part.name);
                    }
                }
                Change::Expired => self.sweep.lock().objects.is_watching = false,
                Change::Failed { error, is_repeat } => {
                    if !is_repeat {
                        tracing::warn!("cannot watch the saved objects: {}", error.in_detail());
                    }
                    self.sweep.lock().objects.is_watching = false;
                }
            }
            ControlFlow::<()>::Continue(())
        };
        self.api.follow(&parts::secrets(&self.namespace, View::Metadata), Start::List, each).await;
    }

    /// Stores a marker for each delete that could not be saved, so that its mistake says that it is incomplete.
    pub async fn store_losses(&self) -> Result<(), Error> {
        let lost: Vec<(String, Part)> = self.lost.lock().clone().into_iter().collect();
        for (series, part) in lost {
            let is_same = |other: &Arc<Part>| {
                other.of == 0
                    && !other.missing.is_empty()
                    && !is_settled(other.receipt.time)
                    && other.receipt.series() == series
            };
            let is_said = self.part_cache.lock().parts().any(is_same);
            if !is_said {
                part.store(&self.api, &self.namespace, &[]).await?;
            }
            self.lost.lock().remove(&series);
        }
        Ok(())
    }

    pub async fn sweep_objects(&self, policy: &UndoPolicy) -> Vec<Notice> {
        let now = Timestamp::now();
        let Some(mistakes) = self.current_mistakes(now) else { return Vec::new() };
        self.confirm(&mistakes).await;
        self.stop_clocks(&mistakes).await;
        let (over, rest): (Vec<&Mistake>, Vec<&Mistake>) =
            mistakes.iter().partition(|mistake| mistake.has_expired(now) || mistake.parts().any(|part| part.is_end));
        self.remove(over, now).await;
        // Only deletes that have happened count against the caps, or made-up reviews could push real mistakes out.
        let weighed: Vec<_> = {
            let confirmed = &self.sweep.lock().objects.confirmed;
            let weigh = |mistake: &Mistake| {
                let deletes = mistake.deletes.iter().filter(|delete| confirmed.contains(&delete.receipt.identity()));
                deletes.flat_map(|delete| &delete.parts).map(|part| part.weight()).sum()
            };
            rest.into_iter().map(|mistake| (mistake, weigh(mistake))).filter(|(_, weight)| *weight > 0).collect()
        };
        let (changes, weighed): (Vec<_>, Vec<_>) =
            weighed.into_iter().partition(|(mistake, _)| mistake.first.change.is_some());
        let changes: Vec<&Mistake> = changes.into_iter().map(|(mistake, _)| mistake).collect();
        self.remove(superseded(&changes), now).await;
        let mut notices = Vec::new();
        for mistake in self.remove(excess(weighed, policy), now).await {
            self.evictions.inc();
            let summary =
                format!("The objects of {}, saved as {}, were removed to make room.", mistake.title(), mistake.id());
            let object = Object::bare(Resource::namespaces().key("", &self.namespace));
            notices.push(Notice { operation: "EVICT", object, summary });
        }
        notices
    }

    /// The mistakes that have objects. `None` while either the objects or the volumes are not known.
    /// It also forgets what it remembers of mistakes that have gone, and updates the metrics.
    fn current_mistakes(&self, now: Timestamp) -> Option<Vec<Mistake>> {
        let volumes = {
            let sweep = self.sweep.lock();
            if !sweep.objects.is_watching {
                return None;
            }
            sweep.volumes.kept.clone()?
        };
        let parts: Vec<_> = self.part_cache.lock().parts().cloned().collect();
        let mut mistakes = Mistake::all(parts, volumes);
        mistakes.retain(|mistake| mistake.parts().next().is_some());
        self.part_cache.lock().close_series(&mistakes, now);
        let stored: HashSet<_> = mistakes.iter().flat_map(Mistake::receipts).map(Receipt::identity).collect();
        let sweep = &mut *self.sweep.lock();
        sweep.objects.confirmed.retain(|delete| stored.contains(delete));
        sweep.objects.failed.retain(|_, time| now.duration_since(*time) < BACK_OFF);
        sweep.figures.mistakes = mistakes.len();
        sweep.figures.bytes = mistakes.iter().map(Mistake::weight).sum();
        Some(mistakes)
    }

    /// A volume can join a mistake after `undo keep`. What fails here is tried again in the next round.
    async fn stop_clocks(&self, mistakes: &[Mistake]) {
        let wanted = mistakes.iter().filter(|mistake| mistake.parts().any(|part| part.is_wanted));
        let running: Vec<&Volume> = wanted.flat_map(Mistake::volumes).filter(|volume| volume.will_expire()).collect();
        for volume in running {
            if let Some(change) = volume.stopping_the_clock() {
                let _ = volume.write(&self.api, change).await;
            }
        }
    }

    /// Gives those that have gone. One that cannot be removed holds up no other.
    async fn remove<'a>(&self, mut mistakes: Vec<&'a Mistake>, now: Timestamp) -> Vec<&'a Mistake> {
        mistakes.retain(|mistake| !self.sweep.lock().objects.failed.contains_key(&mistake.id()));
        let removals = mistakes.into_iter().map(|mistake| async move {
            let Err(error) = mistake.remove_objects(&self.api, &self.namespace).await else { return Some(mistake) };
            tracing::warn!("undo cannot remove the Secrets of {}: {}", mistake.id(), error.in_detail());
            self.sweep.lock().objects.failed.insert(mistake.id(), now);
            None
        });
        let removed: Vec<_> = stream::iter(removals.collect::<Vec<_>>()).buffer_unordered(REMOVALS).collect().await;
        removed.into_iter().flatten().collect()
    }

    /// Removes what was saved for deletes that did not happen.
    async fn confirm(&self, mistakes: &[Mistake]) {
        let due: Vec<&Delete> = {
            let confirmed = &self.sweep.lock().objects.confirmed;
            let deletes = mistakes.iter().flat_map(|mistake| &mistake.deletes);
            deletes
                .filter(|delete| is_settled(delete.receipt.time) && !confirmed.contains(&delete.receipt.identity()))
                .collect()
        };
        let receipts: Vec<_> = due.iter().map(|delete| &*delete.receipt).collect();
        let survivors = survivors(&self.api, &self.catalog, &receipts).await;
        let removals = due.into_iter().map(|delete| async {
            let parts = if survivors.has_happened(&delete.receipt) { &[] } else { &delete.parts[..] };
            for part in parts {
                match part.remove(&self.api, &self.namespace).await {
                    Ok(()) => {
                        self.part_cache.lock().remove(&part.name);
                    }
                    Err(error) if error.is_transient() => return,
                    // It then stays for its time, like any other.
                    Err(_) => {}
                }
            }
            self.sweep.lock().objects.confirmed.insert(delete.receipt.identity());
        });
        stream::iter(removals.collect::<Vec<_>>()).buffer_unordered(CALLS).collect::<()>().await;
    }
}
