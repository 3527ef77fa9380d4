//! The table in the cluster: a watch that keeps a copy, and one writer that takes all waiting questions at a time.

use std::collections::{BTreeSet, VecDeque};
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
use super::hold::Release;
use super::{Ask, Enforcement, Error, HEAD_START, Hold, HoldTable, Inheritance};
use crate::cluster::api::{self, Api, Start};
use crate::model::{Answer, Count, HoldKind, IndexView, Object, OwnerId, Retrying};

/// How long a write that nobody waits for is put off, so that a pass over a large plan takes few.
const BATCH: Duration = Duration::from_millis(250);
/// How long one write may take, with its retries after another replica's.
const PATIENCE: Duration = Duration::from_secs(5);
/// After a failed write, how long releases and expiry wait before they are tried again.
const RETRY: Duration = Duration::from_secs(10);
/// How long a write takes to reach the other replicas through their watches.
const WATCH_LAG: Duration = Duration::from_millis(250);
const MAX_QUEUED: usize = 4_096;

type Reply = oneshot::Sender<Result<Answer, Error>>;

enum Job {
    Ask(Box<Ask>, Option<Reply>),
    Release { id: String, namespaces: BTreeSet<String>, release: Release, reply: Reply },
    Forget(Retrying, Timestamp),
    EndPass(OwnerId, Reply),
    HandDown(Box<Inheritance>, Reply),
}

impl Job {
    fn apply(&self, table: &mut HoldTable, index: &dyn IndexView) -> Result<Answer, Error> {
        match self {
            Self::Release { id, namespaces, release, .. } => Ok(table.release_within(id, namespaces, release)),
            Self::Ask(ask, _) => table.ask(ask, index),
            Self::EndPass(generator, _) => Ok(if table.end_pass(generator) { Answer::NotYet } else { Answer::Passes }),
            Self::HandDown(inheritance, _) => table.hand_down(inheritance).map(|()| Answer::Passes),
            Self::Forget(parent, time) => {
                table.forget(parent, *time);
                Ok(Answer::Passes)
            }
        }
    }
}

/// One write of the ConfigMap.
struct Commit {
    before: HoldsConfigMap,
    after: Arc<HoldsConfigMap>,
    /// One for each job.
    answers: Vec<Result<Answer, Error>>,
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
        Self {
            api,
            namespace,
            stored: Mutex::default(),
            is_fresh: AtomicBool::new(false),
            queue: Mutex::default(),
            observed: Mutex::default(),
            prunes: Mutex::default(),
            is_urgent: Notify::new(),
            failures: Counter::default(),
        }
    }

    pub fn last_seen(&self) -> Arc<HoldsConfigMap> {
        self.stored.lock().clone()
    }

    /// Whether the watch is keeping the copy current.
    pub fn is_fresh(&self) -> bool {
        self.is_fresh.load(Ordering::Relaxed)
    }

    pub async fn read(&self) -> Result<HoldsConfigMap, api::Error> {
        HoldsConfigMap::read(&self.api, &self.namespace).await
    }

    pub(super) async fn ask(&self, ask: Ask, index: &(dyn IndexView + Sync)) -> Result<Answer, Error> {
        let stored = self.last_seen();
        if let Some(answer) = stored.table.settled(&ask, index) {
            return Ok(answer);
        }
        if ask.enforcement == Enforcement::Observe {
            return self.observe(stored.table.clone(), &ask, index);
        }
        if let Some(answer @ Answer::TooMany { .. }) = self.count_alone(&ask, index) {
            self.write_later(Job::Ask(Box::new(ask), None));
            return Ok(answer);
        }
        // A refusal need not wait for its write, unless a release may be on its way.
        if stored.table.refuses(&ask) && self.is_fresh() && !stored.has_requests() {
            let mut table = stored.table.clone();
            let answer = table.ask(&ask, index);
            if matches!(answer, Ok(Answer::TooMany { .. })) {
                if table != stored.table && ask.question.count.decides_the_next() {
                    // The refusal stands whatever becomes of the write.
                    let _ = timeout(HEAD_START, self.await_write(|reply| Job::Ask(Box::new(ask), Some(reply)))).await;
                    sleep(WATCH_LAG).await;
                } else if table != stored.table || ask.question.count.generator().is_some() {
                    // The copy may not show yet that a generator's last pass has ended.
                    self.write_later(Job::Ask(Box::new(ask), None));
                }
                return answer;
            }
        }
        let stops_a_run = matches!(ask.question.count, Count::Run { .. });
        let decides_the_next = ask.question.count.decides_the_next();
        let answer = self.await_write(|reply| Job::Ask(Box::new(ask), Some(reply))).await;
        // The next delete may go to another replica, which answers from its copy.
        if stops_a_run || (decides_the_next && matches!(answer, Ok(Answer::TooMany { .. }))) {
            sleep(WATCH_LAG).await;
        }
        answer
    }

    /// A team's release. Gives false if the hold has come to count an app outside these namespaces, or has ended.
    pub async fn release_within(
        &self,
        id: &str,
        namespaces: BTreeSet<String>,
        release: Release,
    ) -> Result<bool, Error> {
        let answer = self.await_write(|reply| Job::Release { id: id.into(), namespaces, release, reply }).await?;
        // The refused command is run again at once, and may go to another replica.
        sleep(WATCH_LAG).await;
        Ok(matches!(answer, Answer::Released { .. }))
    }

    async fn await_write(&self, job: impl FnOnce(Reply) -> Job) -> Result<Answer, Error> {
        let (reply, answer) = oneshot::channel();
        self.enqueue(job(reply))?;
        self.is_urgent.notify_one();
        answer.await.unwrap_or(Err(Error::Stopping))
    }

    pub(super) async fn hand_down(&self, inheritance: Inheritance) -> Result<(), Error> {
        if self.last_seen().table.has_handed_down(&inheritance) {
            return Ok(());
        }
        self.await_write(|reply| Job::HandDown(Box::new(inheritance), reply)).await.map(drop)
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
        if ask.question.kind != HoldKind::Prune {
            return None;
        }
        let mut prunes = self.prunes.lock();
        prunes.expire(ask.time);
        prunes.ask(ask, index).ok()
    }

    /// Answers from the copy and from what this replica has yet to write, so that nothing is delayed.
    fn observe(&self, mut table: HoldTable, ask: &Ask, index: &dyn IndexView) -> Result<Answer, Error> {
        let mut observed = self.observed.lock();
        for earlier in observed.iter().filter(|earlier| earlier.question.subject == ask.question.subject) {
            let _ = table.ask(earlier, index);
        }
        if let Some(answer) = table.settled(ask, index) {
            return Ok(answer);
        }
        self.enqueue(Job::Ask(Box::new(ask.clone()), None))?;
        self.is_urgent.notify_one();
        observed.push_back(ask.clone());
        table.ask(ask, index)
    }

    /// The parent was seen idle by a read that began at this time.
    pub fn forget(&self, parent: Retrying, time: Timestamp) {
        self.write_later(Job::Forget(parent, time));
    }

    /// For a job whose outcome nobody waits for. If the queue is full, only the counter of failures shows that.
    fn write_later(&self, job: Job) {
        let _ = self.enqueue(job);
    }

    fn enqueue(&self, job: Job) -> Result<(), Error> {
        let mut queue = self.queue.lock();
        if queue.len() >= MAX_QUEUED {
            self.failures.inc();
            return Err(Error::QueueFull);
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
        let mut next_chore = Instant::now();
        let mut last_error = None;
        loop {
            let _ = timeout(BATCH, self.is_urgent.notified()).await;
            let (jobs, observed) = self.take_jobs();
            if jobs.is_empty() && !(Instant::now() >= next_chore && self.has_chores()) {
                continue;
            }
            let outcome =
                timeout(PATIENCE, self.commit(&jobs, index)).await.unwrap_or_else(|_| Err(api::Error::late()));
            self.observed.lock().drain(..observed);
            match outcome {
                Ok(Commit { before, after, answers }) => {
                    self.reply(jobs, answers);
                    let changes = changes(&before, &after);
                    if !changes.is_empty() {
                        return changes;
                    }
                    last_error = None;
                    next_chore = Instant::now();
                }
                Err(error) => {
                    let unwritable = Error::Unwritable { namespace: self.namespace.clone(), cause: error.clone() };
                    self.reply(jobs, std::iter::repeat(Err(unwritable)));
                    if last_error.as_ref() != Some(&error) {
                        let namespace = &self.namespace;
                        tracing::warn!(
                            "cannot write the ConfigMap {namespace}/{NAME}, so nothing is held: {}",
                            error.in_detail()
                        );
                    }
                    last_error = Some(error);
                    next_chore = Instant::now() + RETRY;
                }
            }
        }
    }

    /// Empties the queue. Also gives how many of the observed questions were in it.
    fn take_jobs(&self) -> (Vec<Job>, usize) {
        let observed = self.observed.lock();
        (std::mem::take(&mut *self.queue.lock()).into(), observed.len())
    }

    fn reply(&self, jobs: Vec<Job>, answers: impl IntoIterator<Item = Result<Answer, Error>>) {
        for (job, answer) in jobs.into_iter().zip(answers) {
            let reply = match job {
                Job::Ask(_, reply) => reply,
                Job::EndPass(_, reply) | Job::HandDown(_, reply) | Job::Release { reply, .. } => Some(reply),
                Job::Forget(..) => continue,
            };
            self.failures.inc_by(answer.is_err().into());
            if let Some(reply) = reply {
                // Its request may have run out of time.
                let _ = reply.send(answer);
            }
        }
    }

    /// Whether there is a release to apply, or an item to expire.
    fn has_chores(&self) -> bool {
        let stored = self.last_seen();
        let now = Timestamp::now();
        let has_expired = |hold: &Hold| !hold.is_held() && hold.items.iter().any(|item| hold.has_expired(item, now));
        stored.has_requests() || stored.table.0.values().any(has_expired)
    }

    /// Reads the ConfigMap, applies the jobs and writes it back. It starts over if another replica has written since.
    async fn commit(&self, jobs: &[Job], index: &(dyn IndexView + Sync)) -> Result<Commit, api::Error> {
        loop {
            let copy_at_start = self.last_seen();
            let before = self.read().await?;
            let now = Timestamp::now();
            let mut table = before.with_releases(now);
            let answers = jobs.iter().map(|job| job.apply(&mut table, index)).collect();
            table.expire(now);
            let after = if table == before.table && !before.has_requests() {
                Ok(before.clone())
            } else {
                before.replace(&self.api, &self.namespace, &table).await
            };
            if let Err(api::Error::Status(409)) = after {
                // The clock's last digits serve as jitter, so that two replicas do not collide again.
                sleep(Duration::from_micros(u64::from(now.subsec_microsecond().unsigned_abs()) % 10_000)).await;
                continue;
            }
            let after = Arc::new(after?);
            update_copy(&self.stored, &copy_at_start, &after);
            return Ok(Commit { before, after, answers });
        }
    }
}

/// Makes a commit's result the copy, unless the watch has brought a later version during the commit. The watch would not
/// bring that again, so a release in it would be missed until the next write.
fn update_copy(copy: &Mutex<Arc<HoldsConfigMap>>, copy_at_start: &Arc<HoldsConfigMap>, result: &Arc<HoldsConfigMap>) {
    let mut copy = copy.lock();
    let is_later = resource_version(&copy).zip(resource_version(result)).is_some_and(|(watched, own)| watched > own);
    // Versions alone would not do: they go back when etcd is restored.
    if !is_later || Arc::ptr_eq(&copy, copy_at_start) {
        *copy = Arc::clone(result);
    }
}

fn resource_version(stored: &HoldsConfigMap) -> Option<u64> {
    stored.object.as_ref()?.meta.resource_version.parse().ok()
}

fn changes(before: &HoldsConfigMap, after: &HoldsConfigMap) -> Vec<Changed> {
    let Some(config_map) = &after.object else { return Vec::new() };
    let mut changes = Vec::new();
    let mut report = |change, id: &String, hold: &Hold| {
        changes.push(Changed { change, id: id.clone(), hold: hold.clone(), config_map: config_map.clone() });
    };
    for (id, hold) in after.table.0.iter().filter(|(_, hold)| !hold.is_inheritance()) {
        let old = before.table.0.get(id);
        let is_released = hold.release != old.and_then(|old| old.release.clone());
        if is_released {
            report(Change::Released, id, hold);
        }
        if hold.is_held() && (is_released || !old.is_some_and(Hold::is_held)) {
            report(Change::Held, id, hold);
        }
    }
    for (id, old) in before.table.0.iter().filter(|(_, old)| old.is_held()) {
        if after.table.0.get(id).is_none_or(|hold| !hold.is_held() && hold.release == old.release) {
            report(Change::Ended, id, old);
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_version(version: u64) -> Arc<HoldsConfigMap> {
        let json = serde_json::json!({"metadata": {"name": NAME, "resourceVersion": version.to_string()}});
        Arc::new(HoldsConfigMap::parse(&json.to_string()).unwrap())
    }

    #[test]
    fn a_commit_does_not_overwrite_a_later_version_that_the_watch_has_brought_meanwhile() {
        let at_start = at_version(8);
        let copy_after = |watched: Arc<HoldsConfigMap>, written: u64| {
            let copy = Mutex::new(watched);
            update_copy(&copy, &at_start, &at_version(written));
            resource_version(&copy.into_inner())
        };
        assert_eq!(copy_after(at_version(10), 9), Some(10));
        assert_eq!(copy_after(at_version(9), 10), Some(10));
        assert_eq!(copy_after(Arc::clone(&at_start), 9), Some(9));
        assert_eq!(copy_after(Arc::clone(&at_start), 3), Some(3), "etcd was restored");
    }
}
