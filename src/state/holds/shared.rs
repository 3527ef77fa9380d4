//! The table in the cluster: a watch that keeps a copy, and one writer that takes all waiting questions at a time.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout};

use super::config_map::{self, HoldsConfigMap, NAME};
use super::{Answer, Ask, Enforcement, Hold, HoldTable};
use crate::cluster::api::{self, Api, Error, Start};
use crate::model::{Count, IndexView, Object, OwnerId, Retrying, RuleId};

/// How long a write that nobody waits for is put off, so that a pass over a large plan takes few.
const BATCH: Duration = Duration::from_millis(250);
/// How long one write may take, with its retries after another replica's.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(10);
/// How long a write takes to reach the other replicas through their watches.
const WATCH_LAG: Duration = Duration::from_millis(250);
const MAX_QUEUED: usize = 4_096;

type Reply = oneshot::Sender<Result<Answer, String>>;

enum Job {
    Ask(Ask, Option<Reply>),
    Forget(Retrying, Timestamp),
    EndPass(OwnerId, Reply),
}

/// What a write did to a hold, for the audit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Held,
    Released,
    Ended,
}

pub struct Changed {
    pub change: Change,
    pub id: String,
    pub hold: Hold,
    pub config_map: Object,
}

pub struct Shared {
    api: Api,
    pub namespace: String,
    stored: Mutex<Arc<HoldsConfigMap>>,
    is_fresh: AtomicBool,
    queue: Mutex<VecDeque<Job>>,
    /// The questions that only observe, until they are stored.
    observed: Mutex<VecDeque<Ask>>,
    /// The prunes that this replica has seen. A large one can keep the API server too busy to store its count.
    prunes: Mutex<HoldTable>,
    is_urgent: Notify,
    /// Questions that could not be stored.
    pub failures: Counter,
}

impl Shared {
    pub fn new(api: Api, namespace: String) -> Self {
        let (stored, is_fresh, queue, observed, prunes, is_urgent, failures) = Default::default();
        Self { api, namespace, stored, is_fresh, queue, observed, prunes, is_urgent, failures }
    }

    pub fn last_seen(&self) -> Arc<HoldsConfigMap> {
        self.stored.lock().clone()
    }

    /// Whether the watch is keeping the copy current.
    pub fn is_fresh(&self) -> bool {
        self.is_fresh.load(Ordering::Relaxed)
    }

    pub async fn read(&self) -> Result<HoldsConfigMap, Error> {
        HoldsConfigMap::read(&self.api, &self.namespace).await
    }

    pub(super) async fn ask(&self, ask: Ask, index: &(dyn IndexView + Sync)) -> Result<Answer, String> {
        let stored = self.last_seen();
        if let Some(answer) = stored.table.settled(&ask, index) {
            return Ok(answer);
        }
        if ask.enforcement == Enforcement::Observe {
            return self.observe(stored.table.clone(), &ask, index);
        }
        if let Some(answer @ Answer::TooMany { .. }) = self.count_alone(&ask, index) {
            drop(self.enqueue(Job::Ask(ask, None)));
            return Ok(answer);
        }
        // A refusal need not wait for its write, unless a release may be on its way.
        if stored.table.refuses(&ask) && self.is_fresh() && !stored.has_requests() {
            let mut table = stored.table.clone();
            let answer = table.ask(&ask, index);
            if matches!(answer, Ok(Answer::TooMany { .. })) {
                // The copy may not show yet that a generator's last pass has ended.
                if table != stored.table || ask.question.count.generator().is_some() {
                    drop(self.enqueue(Job::Ask(ask, None)));
                }
                return answer;
            }
        }
        let stops_a_run = matches!(ask.question.count, Count::Run { .. });
        let answer = self.await_write(|reply| Job::Ask(ask, Some(reply))).await;
        // The run's next delete may go to another replica, which answers from its copy.
        if stops_a_run {
            sleep(WATCH_LAG).await;
        }
        answer
    }

    async fn await_write(&self, job: impl FnOnce(Reply) -> Job) -> Result<Answer, String> {
        let (reply, answer) = oneshot::channel();
        self.enqueue(job(reply))?;
        self.is_urgent.notify_one();
        answer.await.unwrap_or_else(|_| Err("gcguard is stopping".into()))
    }

    /// Ends a generator's pass. Gives whether a delete of that pass was refused, by any replica.
    pub async fn end_pass(&self, generator: OwnerId) -> bool {
        sleep(WATCH_LAG).await;
        if self.is_fresh() && !self.last_seen().table.parents().iter().any(|it| it.id() == generator) {
            return false;
        }
        self.await_write(|reply| Job::EndPass(generator, reply)).await == Ok(Answer::NotYet)
    }

    /// The answer on a prune by this replica's own count. No release applies to one, so a refusal needs no more.
    pub(super) fn count_alone(&self, ask: &Ask, index: &dyn IndexView) -> Option<Answer> {
        let mut prunes = (ask.rule == RuleId::MassPrune).then(|| self.prunes.lock())?;
        prunes.expire(ask.time);
        prunes.ask(ask, index).ok()
    }

    /// Answers from the copy and from what this replica has yet to write, so that nothing is delayed.
    fn observe(&self, mut table: HoldTable, ask: &Ask, index: &dyn IndexView) -> Result<Answer, String> {
        let mut observed = self.observed.lock();
        for earlier in observed.iter().filter(|earlier| earlier.question.subject == ask.question.subject) {
            drop(table.ask(earlier, index));
        }
        if let Some(answer) = table.settled(ask, index) {
            return Ok(answer);
        }
        self.enqueue(Job::Ask(ask.clone(), None))?;
        self.is_urgent.notify_one();
        observed.push_back(ask.clone());
        table.ask(ask, index)
    }

    /// The parent was seen at rest by a read that began at this time.
    pub fn forget(&self, parent: Retrying, time: Timestamp) {
        drop(self.enqueue(Job::Forget(parent, time)));
    }

    fn enqueue(&self, job: Job) -> Result<(), String> {
        let mut queue = self.queue.lock();
        if queue.len() >= MAX_QUEUED {
            self.failures.inc();
            return Err("too many deletes are waiting to be counted".into());
        }
        queue.push_back(job);
        Ok(())
    }

    /// Keeps the copy current.
    pub async fn follow(&self) -> Infallible {
        let mut listed = None;
        let each = |change: api::Change| {
            let seen = match change {
                api::Change::Listed(json) => {
                    listed = HoldsConfigMap::parse(json).ok();
                    return Continue(());
                }
                api::Change::ListEnded(_) => Some(listed.take().unwrap_or_default()),
                api::Change::Applied(json) => HoldsConfigMap::parse(json).ok(),
                api::Change::Deleted(_) => Some(HoldsConfigMap::default()),
                api::Change::ListBegan | api::Change::Expired | api::Change::Failed { .. } => None,
            };
            self.is_fresh.store(seen.is_some(), Ordering::Relaxed);
            if let Some(stored) = seen {
                *self.stored.lock() = Arc::new(stored);
            }
            Continue(())
        };
        self.api.follow(&config_map::collection(&self.namespace), Start::List, each).await
    }

    /// Writes whatever is due, and returns once a write of this replica's has changed what is held.
    pub async fn write(&self, index: &(dyn IndexView + Sync)) -> Vec<Changed> {
        let (mut next_chore, mut last_error) = (Instant::now(), None);
        loop {
            drop(timeout(BATCH, self.is_urgent.notified()).await);
            let (jobs, observed) = {
                let observed = self.observed.lock();
                (Vec::from(std::mem::take(&mut *self.queue.lock())), observed.len())
            };
            if jobs.is_empty() && !(Instant::now() >= next_chore && self.has_chores()) {
                continue;
            }
            let outcome = timeout(PATIENCE, self.commit(&jobs, index)).await.unwrap_or_else(|_| Err(Error::late()));
            self.observed.lock().drain(..observed);
            let mut answers = outcome.as_ref().map(|(.., answers)| answers.iter());
            for job in jobs {
                let reply = match job {
                    Job::Ask(_, reply) => reply,
                    Job::EndPass(_, reply) => Some(reply),
                    Job::Forget(..) => continue,
                };
                let unusable =
                    |error: &&Error| format!("the ConfigMap {}/{NAME} could not be written: {error}", self.namespace);
                let answer = answers
                    .as_mut()
                    .map_err(|error| unusable(error))
                    .and_then(|all| all.next().cloned().unwrap_or(Ok(Answer::Passes)));
                self.failures.inc_by(answer.is_err().into());
                drop(reply.map(|reply| reply.send(answer)));
            }
            match &outcome {
                Ok((before, after, _)) => match changes(before, after) {
                    none if none.is_empty() => {}
                    changes => return changes,
                },
                Err(error) if last_error.as_ref() == Some(error) => {}
                Err(error) => tracing::warn!(
                    "cannot write the ConfigMap {}/{NAME}, so nothing is held: {}",
                    self.namespace,
                    error.in_detail()
                ),
            }
            last_error = outcome.err();
            next_chore = Instant::now() + if last_error.is_some() { RETRY } else { Duration::ZERO };
        }
    }

    fn has_chores(&self) -> bool {
        let (stored, now) = (self.last_seen(), Timestamp::now());
        let has_expired = |hold: &Hold| !hold.is_held() && hold.items.iter().any(|item| hold.has_expired(item, now));
        stored.has_requests() || stored.table.0.values().any(has_expired)
    }

    /// Gives what was stored before and after, and an answer for each question.
    async fn commit(
        &self,
        jobs: &[Job],
        index: &(dyn IndexView + Sync),
    ) -> Result<(HoldsConfigMap, Arc<HoldsConfigMap>, Vec<Result<Answer, String>>), Error> {
        loop {
            let (before, now) = (self.read().await?, Timestamp::now());
            let (mut table, mut answers) = (before.with_releases(now), Vec::new());
            for job in jobs {
                match job {
                    Job::Ask(ask, _) => answers.push(table.ask(ask, index)),
                    Job::Forget(parent, time) => table.forget(parent, *time),
                    Job::EndPass(generator, _) => {
                        answers.push(Ok(if table.end_pass(generator) { Answer::NotYet } else { Answer::Passes }));
                    }
                }
            }
            table.expire(now);
            let after = if table == before.table && !before.has_requests() {
                Ok(before.clone())
            } else {
                before.replace(&self.api, &self.namespace, &table).await
            };
            if let Err(Error::Status(409)) = after {
                // By the clock's last digits, so that two replicas do not meet again.
                sleep(Duration::from_micros(u64::from(now.subsec_microsecond().unsigned_abs()) % 10_000)).await;
                continue;
            }
            let after = Arc::new(after?);
            *self.stored.lock() = after.clone();
            return Ok((before, after, answers));
        }
    }
}

fn changes(before: &HoldsConfigMap, after: &HoldsConfigMap) -> Vec<Changed> {
    let mut changes = Vec::new();
    for (id, hold) in &after.table.0 {
        let old = before.table.0.get(id);
        let is_released = hold.release != old.and_then(|old| old.release.clone());
        changes.extend(is_released.then_some((Change::Released, id, hold)));
        let is_newly_held = hold.is_held() && (is_released || !old.is_some_and(Hold::is_held));
        changes.extend(is_newly_held.then_some((Change::Held, id, hold)));
    }
    for (id, old) in before.table.0.iter().filter(|(_, old)| old.is_held()) {
        let has_ended = after.table.0.get(id).is_none_or(|hold| !hold.is_held() && hold.release == old.release);
        changes.extend(has_ended.then_some((Change::Ended, id, old)));
    }
    let report = |(change, id, hold): (_, &String, &Hold)| {
        Some(Changed { change, id: id.clone(), hold: hold.clone(), config_map: after.object.clone()? })
    };
    changes.into_iter().filter_map(report).collect()
}
