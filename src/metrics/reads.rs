//! Counting live reads.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use super::registry::Labels;
use crate::model::Need;

pub struct LiveReads(Family<Labels<2>, Counter>);

/// Counts a read when it is dropped. That includes a read whose future is cancelled at the deadline, as a timeout.
struct Attempt<'a> {
    reads: &'a LiveReads,
    fact: &'static str,
    result: &'static str,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.reads.0.get_or_create(&[("fact", self.fact), ("result", self.result)]).inc();
    }
}

impl Default for LiveReads {
    fn default() -> Self {
        let family = Family::<_, Counter>::default();
        for fact in ["owner", "object", "contents", "access"] {
            for result in ["ok", "error", "timeout"] {
                family.get_or_create_owned(&[("fact", fact), ("result", result)]);
            }
        }
        Self(family)
    }
}

impl LiveReads {
    pub async fn count<T, E>(&self, need: &Need, read: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let fact = match need {
            Need::Owners(_) | Need::Departure(_) => "owner",
            Need::Object(_) | Need::HasEnded(_) => "object",
            Need::Contents(_) => "contents",
            Need::May(..) => "access",
            Need::Pause => return read.await,
        };
        let mut attempt = Attempt { reads: self, fact, result: "timeout" };
        let outcome = read.await;
        attempt.result = if outcome.is_ok() { "ok" } else { "error" };
        drop(attempt);
        outcome
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("live_reads", "Facts read afresh for a decision", self.0.clone());
    }
}
