//! Findings on their way into the cluster. Handing one in never waits, and repeats fold while they queue.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::AuditRecord;
use super::throttled::{CALL_INTERVAL, ThrottledApi};
use crate::cluster::api::{Api, Error as ApiError};
use crate::metrics::{Writes, gauge_value};

/// The most different findings that wait.
pub const CAPACITY: usize = 400;
/// How long repeats gather before a round of writes.
const ROUND: Duration = Duration::from_secs(1);
/// With pauses that double up to the longest, about five minutes.
const MAX_TRIES: u32 = 16;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Seconds between the tries of a write that gets a 403 or a 404. An API server that is starting answers so until it
/// has loaded its roles and CRDs, and nothing in the answer tells that from a right or a CRD that is really missing.
const REFUSAL_PAUSES: [u64; 5] = [1, 2, 4, 8, 15];

/// Repeats of one finding, and where they go.
pub struct Batch<A> {
    pub key: String,
    pub audit_record: AuditRecord,
    pub address: A,
}

pub trait Sink: Send {
    type Address: Send + Sync;

    /// What it writes, for the log.
    fn noun(&self) -> String;

    /// After a failure it is called again with the same `id`, and must not count the batch twice: a call that timed
    /// out may have been carried out.
    fn write(
        &mut self,
        api: &mut ThrottledApi,
        batch: &Batch<Self::Address>,
        id: &str,
    ) -> impl Future<Output = Result<(), ApiError>> + Send;

    /// Housekeeping between two rounds of writes. Returns the time until it is due again.
    fn tidy(&mut self, api: &mut ThrottledApi) -> impl Future<Output = Duration> + Send;
}

pub struct Outbox<A> {
    queue: Mutex<Queue<A>>,
    arrivals: Notify,
    metrics: Writes,
}

struct Queue<A> {
    order: VecDeque<String>,
    batches: HashMap<String, Batch<A>>,
}

impl<A: Send + Sync> Outbox<A> {
    pub fn new(metrics: Writes) -> Self {
        let queue = Queue { order: VecDeque::new(), batches: HashMap::new() };
        Self { queue: Mutex::new(queue), arrivals: Notify::new(), metrics }
    }

    /// Queues the batch, or folds it into a waiting one of the same key. If it is new and `room` batches wait already,
    /// it is handed back.
    pub fn offer(&self, batch: Batch<A>, room: usize) -> Option<Batch<A>> {
        let mut queue = self.queue.lock();
        let count = gauge_value(batch.audit_record.count);
        if let Some(waiting) = queue.batches.get_mut(&batch.key) {
            waiting.audit_record.fold(batch.audit_record);
            waiting.address = batch.address;
        } else if queue.order.len() < room {
            queue.order.push_back(batch.key.clone());
            queue.batches.insert(batch.key.clone(), batch);
        } else {
            return Some(batch);
        }
        self.metrics.pending.inc_by(count);
        self.arrivals.notify_one();
        None
    }

    pub fn put(&self, batch: Batch<A>) {
        if let Some(refused) = self.offer(batch, CAPACITY) {
            self.metrics.dropped.inc_by(refused.audit_record.count);
        }
    }

    /// How many findings are not stored, and are not going to be if the process ends now.
    pub fn missing(&self) -> u64 {
        self.metrics.dropped.get() + self.metrics.pending.get().unsigned_abs()
    }

    fn waiting(&self) -> usize {
        self.queue.lock().order.len()
    }

    fn take(&self) -> Option<Batch<A>> {
        let mut queue = self.queue.lock();
        let key = queue.order.pop_front()?;
        queue.batches.remove(&key)
    }

    /// Runs until `closing`, and then until nothing waits.
    pub async fn deliver<S: Sink<Address = A>>(&self, mut sink: S, api: Api, closing: CancellationToken) {
        let mut api = ThrottledApi::new(api, closing.clone(), self.metrics.calls.clone());
        let mut refused: Vec<Delivery<A>> = Vec::new();
        let mut last_error = None;
        while !closing.is_cancelled() || self.waiting() + refused.len() > 0 {
            let idle = async {
                let rest = sink.tidy(&mut api).await;
                if self.waiting() + refused.len() == 0 {
                    let _ = timeout(rest, self.arrivals.notified()).await;
                }
                sleep(ROUND).await;
            };
            closing.run_until_cancelled(idle).await;
            let is_due = |delivery: &mut Delivery<A>| closing.is_cancelled() || delivery.due <= Instant::now();
            let due: Vec<_> = refused.extract_if(.., is_due).collect();
            let new = (0..self.waiting()).map_while(|_| self.take()).map(Delivery::new);
            for mut delivery in due.into_iter().chain(new) {
                let error = write(&mut sink, &mut api, &delivery).await.err();
                // A refused write waits outside the queue, so that an Event in a terminating Namespace holds up no other.
                let is_refused = matches!(error, Some(ApiError::Forbidden | ApiError::Refused(_) | ApiError::NotFound));
                if is_refused && !closing.is_cancelled() && refused.len() < CAPACITY && delivery.put_off() {
                    refused.push(delivery);
                    continue;
                }
                let count = delivery.batch.audit_record.count;
                let counter = if error.is_none() { &self.metrics.written } else { &self.metrics.dropped };
                counter.inc_by(count);
                self.metrics.pending.dec_by(gauge_value(count));
                if error != last_error
                    && let Some(error) = &error
                {
                    tracing::warn!(
                        "cannot write {}, so a finding is on stdout alone: {}",
                        sink.noun(),
                        error.in_detail()
                    );
                }
                last_error = error;
            }
        }
    }
}

/// A batch that has left the queue. It takes no more repeats, since an earlier try may have stored it.
struct Delivery<A> {
    batch: Batch<A>,
    id: String,
    refusals: usize,
    due: Instant,
}

impl<A> Delivery<A> {
    fn new(batch: Batch<A>) -> Self {
        Self { batch, id: format!("{:016x}", random()), refusals: 0, due: Instant::now() }
    }

    /// Schedules the next try. Returns false if there is none left.
    fn put_off(&mut self) -> bool {
        let Some(pause) = REFUSAL_PAUSES.get(self.refusals) else { return false };
        self.refusals += 1;
        self.due = Instant::now() + Duration::from_secs(*pause);
        true
    }
}

async fn write<S: Sink>(sink: &mut S, api: &mut ThrottledApi, delivery: &Delivery<S::Address>) -> Result<(), ApiError> {
    let mut tries = 0;
    loop {
        tries += 1;
        let pause = match sink.write(api, &delivery.batch, &delivery.id).await {
            outcome if tries == MAX_TRIES => return outcome,
            // Another replica was faster. Both retry at the same rate, so jitter keeps them from colliding again.
            Err(ApiError::Status(409)) => Duration::from_millis(random() % (20 * u64::from(tries))),
            Err(ApiError::Unreachable(_) | ApiError::Status(401 | 408 | 429 | 500..)) => {
                (CALL_INTERVAL * (1 << tries)).min(LONGEST_PAUSE)
            }
            outcome => return outcome,
        };
        sleep(pause).await;
    }
}

fn random() -> u64 {
    RandomState::new().hash_one(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::audit_record::tests::stored;
    use crate::metrics::Metrics;

    #[test]
    fn a_full_outbox_still_takes_repeats_and_counts_what_it_drops() {
        let metrics = Metrics::default().audit_records;
        let outbox = Outbox::new(metrics.clone());
        for key in (0..CAPACITY + 7).chain([0]) {
            outbox.put(Batch { key: key.to_string(), audit_record: stored().finding.into(), address: () });
        }
        assert_eq!((outbox.waiting(), metrics.pending.get(), metrics.dropped.get()), (400, 401, 7));
        assert_eq!(outbox.take().unwrap().audit_record.count, 2);
    }
}
