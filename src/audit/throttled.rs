//! Calls to the API server that go out one at a time at a fixed rate, however many findings there are.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::cluster::api::{Api, Collection, Error as ApiError, Write};

/// The time between two calls.
pub const CALL_INTERVAL: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(15);
const PAGE: usize = 250;

pub struct ThrottledApi {
    api: Api,
    next: Instant,
    /// Lifts the rate limit: a replica that is stopping has only seconds left, and a bounded queue to write.
    closing: CancellationToken,
    calls: Counter,
}

impl ThrottledApi {
    pub fn new(api: Api, closing: CancellationToken, calls: Counter) -> Self {
        Self { api, next: Instant::now(), closing, calls }
    }

    /// Takes the next turn. The future ends when it has come.
    fn turn(&mut self) -> impl Future<Output = ()> + use<> {
        let due = self.next.max(Instant::now());
        let closing = self.closing.clone();
        let calls = self.calls.clone();
        self.next = due + CALL_INTERVAL;
        async move {
            closing.run_until_cancelled(sleep_until(due)).await;
            calls.inc();
        }
    }

    pub async fn get(&mut self, collection: &Collection, name: &str) -> Result<Option<String>, ApiError> {
        self.turn().await;
        timeout(TIMEOUT, self.api.get(collection, name)).await.map_err(|_| ApiError::late())?
    }

    pub async fn list(&mut self, collection: &Collection, each: impl FnMut(&str)) -> Result<(), ApiError> {
        let api = self.api.clone();
        api.list_throttled(collection, PAGE, || self.turn(), each).await?;
        Ok(())
    }

    pub async fn write(&mut self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<(), ApiError> {
        self.turn().await;
        self.send(collection, write, body).await
    }

    /// Writes without waiting, for the second half of a compare-and-swap. The next call waits that much longer.
    pub async fn write_now(&mut self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<(), ApiError> {
        self.next += CALL_INTERVAL;
        self.calls.inc();
        self.send(collection, write, body).await
    }

    async fn send(&self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<(), ApiError> {
        let reply = timeout(TIMEOUT, self.api.write(collection, write, body)).await.map_err(|_| ApiError::late())?;
        reply?.checked()?;
        Ok(())
    }
}
