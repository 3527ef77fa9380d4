//! Receiving a review, within a bound on time and on the memory that all reviews take together.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::review::{self, MAX_BYTES};

/// How long a body may take to arrive, the wait for room included.
const PATIENCE: Duration = Duration::from_secs(10);
/// Nearly every review is smaller, and never waits.
const SMALL: usize = 256 << 10;
/// What the larger ones may take together.
const ROOM: usize = 2 * MAX_BYTES;

pub struct Intake(Semaphore);

/// A large review keeps its room until it has been answered.
pub type Room<'a> = Option<SemaphorePermit<'a>>;

pub type Parser<T> = fn(&[u8]) -> Result<T, review::Error>;

pub type Refusal = (StatusCode, String);

impl Default for Intake {
    fn default() -> Self {
        Self(Semaphore::new(ROOM))
    }
}

fn too_large() -> Refusal {
    (StatusCode::PAYLOAD_TOO_LARGE, review::Error::TooLarge.to_string())
}

impl Intake {
    pub async fn receive<T>(&self, mut body: Body, parse: Parser<T>) -> Result<(T, Room<'_>), Refusal> {
        let declared = body.size_hint().exact().map_or(Ok(MAX_BYTES), usize::try_from);
        let most = declared.ok().filter(|length| *length <= MAX_BYTES).ok_or_else(too_large)?;
        let end = Instant::now() + PATIENCE;
        let late = |_| (StatusCode::REQUEST_TIMEOUT, "the review's body did not arrive within 10 s".to_owned());
        let (mut bytes, mut room) = (Vec::with_capacity(most.min(SMALL)), None);
        while let Some(frame) = timeout_at(end, body.frame()).await.map_err(late)? {
            let frame = frame.map_err(|_| (StatusCode::BAD_REQUEST, "the review's body broke off".to_owned()))?;
            let Some(data) = frame.data_ref() else { continue };
            if bytes.len() + data.len() > most {
                return Err(too_large());
            }
            // Not before it has sent this much, so that a client which only announces a large body holds up nobody.
            if room.is_none() && bytes.len() + data.len() > SMALL {
                room = Some(self.make_room(most, end).await?);
                bytes.reserve_exact(most - bytes.len());
            }
            bytes.extend_from_slice(data);
        }
        let review = parse(&bytes).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
        Ok((review, room))
    }

    async fn make_room(&self, bytes: usize, end: Instant) -> Result<SemaphorePermit<'_>, Refusal> {
        let room = timeout_at(end, self.0.acquire_many(bytes.try_into().unwrap_or(u32::MAX))).await;
        let busy = || format!("other large reviews took all of their {} MiB for 10 s", ROOM >> 20);
        room.ok().and_then(Result::ok).ok_or_else(|| (StatusCode::SERVICE_UNAVAILABLE, busy()))
    }
}
