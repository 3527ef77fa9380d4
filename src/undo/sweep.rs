//! The round that each replica makes: it switches volumes back, wipes those that are due, and removes saved objects. Two
//! replicas come to the same decisions, and each write is one that may be made twice.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use jiff::Timestamp;

use super::parts::{self, Part};
use super::room::{Usage, excess};
use super::volumes::{self, State, Volume};
use super::{Mistake, SETTLED, Undo};
use crate::api::{Change, Error, Page, Start, View};
use crate::model::{Object, ObjectKey, Resource};
use crate::policy::UndoPolicy;

/// How many deletes one round looks up.
const LOOKUPS: usize = 500;

/// What a replica knows of the saved objects and the kept volumes.
#[derive(Default)]
pub struct Stock {
    /// By name. `None` while the watch is down.
    parts: Option<BTreeMap<String, Arc<Part>>>,
    /// The ids of the receipts whose delete is known to have happened.
    confirmed: HashSet<String>,
    figures: Figures,
}

/// For the metrics.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub mistakes: usize,
    pub bytes: usize,
    pub kept: usize,
    /// Those that should have been wiped or switched back, and could not be.
    pub overdue: usize,
    /// Those that will never be wiped.
    pub left: usize,
    pub volume_bytes: u64,
}

/// Something that the round has done, for the audit trail.
pub struct Notice {
    pub operation: &'static str,
    pub object: Object,
    pub summary: String,
}

impl Undo {
    pub fn figures(&self) -> Figures {
        self.stock.lock().figures
    }

    /// Never ends.
    pub async fn follow(&self) {
        let (secrets, mut listed) = (parts::secrets(&self.namespace, View::Metadata), BTreeMap::new());
        // One that cannot be read is left alone, and `undo list` names it.
        let read = |json: &str| Part::on(&Object::parse("", "Secret", json).ok()?).ok();
        let entry = |json: &str| read(json).map(|part| (part.name.clone(), Arc::new(part)));
        let each = |change: Change| {
            let parts = &mut self.stock.lock().parts;
            match (change, &mut *parts) {
                (Change::ListBegan, _) => listed.clear(),
                (Change::Listed(json), _) => listed.extend(entry(json)),
                (Change::ListEnded(_), _) => *parts = Some(std::mem::take(&mut listed)),
                (Change::Applied(json), Some(parts)) => parts.extend(entry(json)),
                (Change::Deleted(json), Some(parts)) => drop(read(json).map(|part| parts.remove(&part.name))),
                (Change::Failed { error, is_repeat: false }, _) => {
                    tracing::warn!("cannot watch the saved objects: {}", error.in_detail());
                    *parts = None;
                }
                _ => *parts = None,
            }
            ControlFlow::<()>::Continue(())
        };
        self.api.follow(&secrets, Start::List, each).await;
    }

    /// The list may be a moment old, since each write names the version that it was decided on.
    pub async fn sweep_volumes(&self) -> Result<Vec<Notice>, Error> {
        let mut volumes = Vec::new();
        Page::cached(&self.api, &volumes::collection()).await?.read(|json| volumes.push(Volume::parse(json))).await?;
        let (mut notices, mut figures) = (Vec::new(), Figures::default());
        for volume in volumes {
            let Ok(volume) = volume else {
                figures.overdue += 1;
                continue;
            };
            let state = volume.state(Timestamp::now());
            let tally = match self.step(&volume, state).await {
                Ok(Some((operation, what))) => {
                    notices.push(Notice {
                        operation,
                        summary: format!("{} {what}", volume.object.key),
                        object: volume.object,
                    });
                    continue;
                }
                Ok(None) if matches!(state, Some(State::Pinned | State::Reserved)) => &mut figures.left,
                Ok(None) | Err(Error::Status(409) | Error::NotFound) => &mut figures.kept,
                Err(_) => &mut figures.overdue,
            };
            *tally += 1;
            figures.volume_bytes = figures.volume_bytes.saturating_add(volume.bytes());
        }
        let known = &mut self.stock.lock().figures;
        if figures.overdue > known.overdue {
            tracing::warn!(
                "kept volumes that cannot be wiped or switched back: {}. See gcguard undo list",
                figures.overdue
            );
        }
        *known = Figures { mistakes: known.mistakes, bytes: known.bytes, ..figures };
        Ok(notices)
    }

    /// Gives the operation and the rest of a sentence, if the volume is no longer kept.
    async fn step(&self, volume: &Volume, state: Option<State>) -> Result<Option<(&'static str, &'static str)>, Error> {
        let (api, Some(mark)) = (&self.api, &volume.mark) else { return Ok(None) };
        let (done, outcome) = match state {
            Some(State::Due) => {
                (volume.give_back(api).await, ("WIPE", "has been kept for its time, and is now wiped."))
            }
            Some(State::Abandoned) => (volume.let_go(api).await, ("RETURN", "has been given another reclaim policy.")),
            Some(State::Rebound) if mark.is_restoring => (volume.settle(api).await, ("RETURN", "has been restored.")),
            Some(State::Rebound) => (volume.settle(api).await, ("RETURN", "is bound again, and stays at Retain.")),
            Some(State::Claimed)
                if is_settled(mark.reviewed) && self.is_staying(&volume.claim_key(), &mark.claim).await? =>
            {
                (volume.settle(api).await, ("RETURN", "is no longer kept, since its claim was not deleted."))
            }
            _ => return Ok(None),
        };
        done.map(|()| Some(outcome))
    }

    async fn is_staying(&self, claim: &ObjectKey, uid: &str) -> Result<bool, Error> {
        let (now, namespace) = (tokio::time::Instant::now(), ObjectKey::of_namespace(claim.namespace()));
        let namespace = self.catalog.object(&namespace, now).await?.filter(|it| !it.is_terminating());
        let claim = self.catalog.object(claim, now).await?.filter(|it| it.meta.uid == uid && !it.is_terminating());
        Ok(namespace.and(claim).is_some())
    }

    /// Stores what could not be saved, so that its mistake says that it is incomplete.
    pub async fn store_losses(&self) -> Result<(), Error> {
        let lost: Vec<(String, Part)> = self.lost.lock().clone().into_iter().collect();
        for (series, part) in lost {
            let is_same = |other: &Arc<Part>| {
                other.of == 0 && !is_settled(other.receipt.time) && other.receipt.series() == series
            };
            let is_said = self.stock.lock().parts.iter().flat_map(BTreeMap::values).any(is_same);
            if !is_said {
                part.store(&self.api, &self.namespace, &[]).await?;
            }
            self.lost.lock().remove(&series);
        }
        Ok(())
    }

    pub async fn sweep_objects(&self, policy: &UndoPolicy) -> Result<Vec<Notice>, Error> {
        let Some(parts) = self.stock.lock().parts.clone() else { return Ok(Vec::new()) };
        let (now, mistakes) = (Timestamp::now(), Mistake::all(parts.into_values(), []));
        self.take_stock(&mistakes);
        self.confirm(&mistakes).await?;
        let (over, rest): (Vec<&Mistake>, Vec<&Mistake>) =
            mistakes.iter().partition(|it| it.until() <= now || it.parts().any(|part| part.is_end));
        for mistake in over {
            mistake.remove_objects(&self.api, &self.namespace).await?;
        }
        // Only deletes that have happened weigh, or made-up reviews could push real mistakes out.
        let confirmed = self.stock.lock().confirmed.clone();
        let weigh = |mistake: &&Mistake| {
            let deletes = mistake.deletes.iter().filter(|delete| confirmed.contains(&delete.receipt.id()));
            deletes.flat_map(|delete| &delete.parts).map(|part| part.weight()).sum()
        };
        let weighed = rest.iter().map(|mistake| (*mistake, weigh(mistake))).filter(|(_, weight)| *weight > 0);
        let mut notices = Vec::new();
        for mistake in excess(weighed.collect(), policy) {
            mistake.remove_objects(&self.api, &self.namespace).await?;
            self.evictions.inc();
            let summary =
                format!("The objects of {}, saved as {}, were removed to make room.", mistake.title(), mistake.id());
            let object = Object::bare(Resource::namespaces().key("", &self.namespace));
            notices.push(Notice { operation: "EVICT", object, summary });
        }
        Ok(notices)
    }

    fn take_stock(&self, mistakes: &[Mistake]) {
        let mut usage = Usage::default();
        mistakes.iter().flat_map(Mistake::parts).for_each(|part| usage.add(part.receipt.object.home(), part.weight()));
        *self.usage.lock() = usage;
        let ids: HashSet<String> = mistakes.iter().flat_map(Mistake::receipts).map(super::Receipt::id).collect();
        let stock = &mut *self.stock.lock();
        stock.confirmed.retain(|id| ids.contains(id));
        (stock.figures.mistakes, stock.figures.bytes) = (mistakes.len(), mistakes.iter().map(Mistake::weight).sum());
    }

    /// Removes what was saved for deletes that did not happen.
    async fn confirm(&self, mistakes: &[Mistake]) -> Result<(), Error> {
        let confirmed = self.stock.lock().confirmed.clone();
        let deletes = mistakes.iter().flat_map(|mistake| &mistake.deletes);
        let due = deletes.filter(|it| is_settled(it.receipt.time) && !confirmed.contains(&it.receipt.id()));
        for delete in due.take(LOOKUPS).collect::<Vec<_>>() {
            // What cannot be looked up, as under an API that is down, is kept, and must not hold up the rest.
            if delete.receipt.has_happened(&self.catalog).await.unwrap_or(true) {
                self.stock.lock().confirmed.insert(delete.receipt.id());
                continue;
            }
            for part in &delete.parts {
                part.remove(&self.api, &self.namespace).await?;
            }
        }
        Ok(())
    }
}

fn is_settled(reviewed: Timestamp) -> bool {
    Timestamp::now().duration_since(reviewed) > SETTLED
}
