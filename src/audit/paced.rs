//! Calls to the API server that go out one at a time at a fixed pace, however many findings there are.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::cluster::api::{Api, Collection, Error as ApiError, Write};

/// The time between two calls.
pub const PACE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(15);
const PAGE: usize = 250;

pub struct PacedApi {
    api: Api,
    next: Instant,
    /// A replica that is stopping has seconds left, and what it has to write is bounded.
    closing: CancellationToken,
    calls: Counter,
}

impl PacedApi {
    pub fn new(api: Api, closing: CancellationToken, calls: Counter) -> Self {
        Self { api, next: Instant::now(), closing, calls }
    }

    /// Takes the next turn. The future ends when it has come.
    fn turn(&mut self) -> impl Future<Output = ()> + use<> {
        let (due, closing, calls) = (self.next.max(Instant::now()), self.closing.clone(), self.calls.clone());
        self.next = due + PACE;
        async move {
            closing.run_until_cancelled(sleep_until(due)).await;
            calls.inc();
        }
    }

    pub async fn get(&mut self, collection: &Collection, name: &str) -> Result<Option<String>, ApiError> {
        self.turn().await;
        timeout(PATIENCE, self.api.get(collection, name)).await.map_err(|_| ApiError::late())?
    }

    pub async fn list(&mut self, collection: &Collection, each: impl FnMut(&str)) -> Result<(), ApiError> {
        self.api.clone().list_paced(collection, PAGE, || self.turn(), each).await.map(drop)
    }

    pub async fn write(&mut self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<(), ApiError> {
        self.turn().await;
        self.send(collection, write, body).await
    }

    /// For a write that rests on the read before it, which any wait would make stale. It puts off the next turn.
    pub async fn write_now(&mut self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<(), ApiError> {
        self.next += PACE;
        self.calls.inc();
        self.send(collection, write, body).await
    }

    async fn send(&self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<(), ApiError> {
        let reply = timeout(PATIENCE, self.api.write(collection, write, body)).await.map_err(|_| ApiError::late())?;
        reply?.checked().map(drop)
    }
}
