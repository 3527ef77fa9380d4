//! Findings on their way into the cluster. Handing one in never waits, repeats fold while they queue, and calls to the
//! API server go out one at a time at a fixed pace, however many findings there are.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::Record;
use crate::cluster::{Api, ApiError};
use crate::metrics::Writes;

/// The most different findings that wait.
pub const CAPACITY: usize = 400;
/// The time between two calls.
const PACE: Duration = Duration::from_millis(100);
/// How long repeats gather before a round of writes.
const ROUND: Duration = Duration::from_secs(1);
const CALL_PATIENCE: Duration = Duration::from_secs(15);
/// With pauses that double up to the longest, about five minutes.
const MAX_TRIES: u32 = 16;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Seconds between the tries of a write that gets a 403 or a 404. An API server that is starting answers so until it has
/// loaded its roles and CRDs, and nothing in the answer tells that from a right or a CRD that is really missing.
const REFUSAL_PAUSES: [u64; 5] = [1, 2, 4, 8, 15];

/// Repeats of one finding, and where they go.
pub struct Parcel<A> {
    pub key: String,
    pub record: Record,
    pub address: A,
}

pub trait Sink: Send {
    type Address: Send + Sync;
    const NAME: &'static str;

    /// After a failure it is called again with the same `id`, and must not count the parcel twice: a call that timed
    /// out may have been carried out.
    fn write(
        &mut self,
        calls: &mut Calls,
        parcel: &Parcel<Self::Address>,
        id: &str,
    ) -> impl Future<Output = Result<(), ApiError>> + Send;

    /// Called between rounds. Returns how long it can go without.
    fn tidy(&mut self, calls: &mut Calls) -> impl Future<Output = Duration> + Send;
}

pub struct Outbox<A> {
    queue: Mutex<Queue<A>>,
    arrivals: Notify,
    metrics: Writes,
}

struct Queue<A> {
    order: VecDeque<String>,
    parcels: HashMap<String, Parcel<A>>,
}

impl<A: Send + Sync> Outbox<A> {
    pub fn new(metrics: Writes) -> Self {
        let queue = Queue { order: VecDeque::new(), parcels: HashMap::new() };
        Self { queue: Mutex::new(queue), arrivals: Notify::new(), metrics }
    }

    /// Hands the parcel back if it is no repeat and `room` others wait.
    pub fn offer(&self, parcel: Parcel<A>, room: usize) -> Option<Parcel<A>> {
        let mut queue = self.queue.lock();
        let count = figure(parcel.record.count);
        if let Some(waiting) = queue.parcels.get_mut(&parcel.key) {
            waiting.record.fold(parcel.record);
            waiting.address = parcel.address;
        } else if queue.order.len() < room {
            queue.order.push_back(parcel.key.clone());
            queue.parcels.insert(parcel.key.clone(), parcel);
        } else {
            return Some(parcel);
        }
        self.metrics.pending.inc_by(count);
        self.arrivals.notify_one();
        None
    }

    pub fn put(&self, parcel: Parcel<A>) {
        if let Some(refused) = self.offer(parcel, CAPACITY) {
            self.metrics.dropped.inc_by(refused.record.count);
        }
    }

    /// How many findings are not stored, and are not going to be if the process ends now.
    pub fn missing(&self) -> u64 {
        self.metrics.dropped.get() + self.metrics.pending.get().unsigned_abs()
    }

    fn waiting(&self) -> usize {
        self.queue.lock().order.len()
    }

    fn take(&self) -> Option<Parcel<A>> {
        let mut queue = self.queue.lock();
        let key = queue.order.pop_front()?;
        queue.parcels.remove(&key)
    }

    /// Runs until `closing`, and then until nothing waits.
    pub async fn deliver<S: Sink<Address = A>>(&self, mut sink: S, api: Api, closing: CancellationToken) {
        let mut calls = Calls { api, next: Instant::now(), closing: closing.clone(), metrics: self.metrics.clone() };
        let (mut refused, mut last_error) = (Vec::<Delivery<A>>::new(), None);
        while !closing.is_cancelled() || self.waiting() + refused.len() > 0 {
            let idle = async {
                let rest = sink.tidy(&mut calls).await;
                if self.waiting() + refused.len() == 0 {
                    drop(timeout(rest, self.arrivals.notified()).await);
                }
                sleep(ROUND).await;
            };
            closing.run_until_cancelled(idle).await;
            let due: Vec<_> = refused.extract_if(.., |it| closing.is_cancelled() || it.due <= Instant::now()).collect();
            let new = (0..self.waiting()).map_while(|_| self.take()).map(Delivery::new);
            for mut delivery in due.into_iter().chain(new) {
                let error = write(&mut sink, &mut calls, &delivery).await.err();
                // It waits apart, so that an Event for a Namespace that is going holds up no other.
                let is_refused = matches!(error, Some(ApiError::Forbidden | ApiError::NotFound));
                if is_refused && !closing.is_cancelled() && refused.len() < CAPACITY && delivery.put_off() {
                    refused.push(delivery);
                    continue;
                }
                let count = delivery.parcel.record.count;
                if error.is_none() { &self.metrics.written } else { &self.metrics.dropped }.inc_by(count);
                self.metrics.pending.dec_by(figure(count));
                if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                    tracing::warn!("cannot write {}, so a finding is on stdout alone: {}", S::NAME, error.in_detail());
                }
                last_error = error;
            }
        }
    }
}

/// A parcel that has left the queue. It takes no more repeats, since an earlier try may have stored it.
struct Delivery<A> {
    parcel: Parcel<A>,
    id: String,
    refusals: usize,
    due: Instant,
}

impl<A> Delivery<A> {
    fn new(parcel: Parcel<A>) -> Self {
        Self { parcel, id: format!("{:016x}", random()), refusals: 0, due: Instant::now() }
    }

    /// Returns whether it has a try left.
    fn put_off(&mut self) -> bool {
        let Some(pause) = REFUSAL_PAUSES.get(self.refusals) else { return false };
        (self.refusals, self.due) = (self.refusals + 1, Instant::now() + Duration::from_secs(*pause));
        true
    }
}

async fn write<S: Sink>(sink: &mut S, calls: &mut Calls, delivery: &Delivery<S::Address>) -> Result<(), ApiError> {
    let mut tries = 0;
    loop {
        tries += 1;
        let pause = match sink.write(calls, &delivery.parcel, &delivery.id).await {
            outcome if tries == MAX_TRIES => return outcome,
            // Another replica was faster. Chance breaks the tie, as both keep the same pace.
            Err(ApiError::Status(409)) => Duration::from_millis(random() % (20 * u64::from(tries))),
            Err(ApiError::Unreachable(_) | ApiError::Status(401 | 408 | 429 | 500..)) => {
                (PACE * (1 << tries)).min(LONGEST_PAUSE)
            }
            outcome => return outcome,
        };
        sleep(pause).await;
    }
}

fn random() -> u64 {
    RandomState::new().hash_one(0)
}

fn figure(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// The API server, at a pace.
pub struct Calls {
    api: Api,
    next: Instant,
    /// A replica that is stopping has seconds left, and what it has to write is bounded.
    closing: CancellationToken,
    metrics: Writes,
}

impl Calls {
    /// Waits for the next turn, and takes it.
    pub async fn send(&mut self, method: &str, url: &str, body: &Value) -> Result<String, ApiError> {
        self.closing.run_until_cancelled(sleep_until(self.next)).await;
        self.next = Instant::now() + PACE;
        self.send_now(method, url, body).await
    }

    /// For a write that rests on the read before it, which any wait would make stale. It puts off the next turn.
    pub async fn send_on(&mut self, method: &str, url: &str, body: &Value) -> Result<String, ApiError> {
        self.next += PACE;
        self.send_now(method, url, body).await
    }

    async fn send_now(&self, method: &str, url: &str, body: &Value) -> Result<String, ApiError> {
        self.metrics.calls.inc();
        let content = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(url).header(http::header::CONTENT_TYPE, content);
        let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
        let late = || Err(ApiError::Unreachable("it did not answer in time".into()));
        timeout(CALL_PATIENCE, self.api.text(request, body)).await.unwrap_or_else(|_| late())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::record::tests::stored;
    use crate::metrics::Metrics;

    #[test]
    fn a_full_outbox_still_takes_repeats_and_counts_what_it_drops() {
        let metrics = Metrics::default().records;
        let outbox = Outbox::new(metrics.clone());
        for key in (0..CAPACITY + 7).chain([0]) {
            outbox.put(Parcel { key: key.to_string(), record: stored().finding.into(), address: () });
        }
        assert_eq!((outbox.waiting(), metrics.pending.get(), metrics.dropped.get()), (400, 401, 7));
        assert_eq!(outbox.take().unwrap().record.count, 2);
    }
}
