//! Receiving a review, within a bound on time and on the memory that all reviews take together.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::review::{self, MAX_BYTES};

/// How long a body may take to arrive, the wait for room included.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Nearly every review is smaller, and never waits.
const SMALL: usize = 256 << 10;
/// What the larger ones may take together.
const ROOM: usize = 2 * MAX_BYTES;

/// The memory budget of the large reviews, with one permit for each byte.
pub struct Intake(Semaphore);

/// A large review keeps its room until it has been answered.
pub type Room<'a> = Option<SemaphorePermit<'a>>;

pub type Parser<T> = fn(&[u8]) -> Result<T, review::Error>;

/// Why a request gets an HTTP error, and no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{}", review::Error::TooLarge)]
    TooLarge,
    #[error("the review's body did not arrive within 10 s")]
    TimedOut,
    #[error("the review's body broke off")]
    BrokenOff,
    #[error("other large reviews took all of their {} MiB for 10 s", ROOM >> 20)]
    NoRoom,
    #[error(transparent)]
    Malformed(review::Error),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TimedOut => StatusCode::REQUEST_TIMEOUT,
            Self::BrokenOff | Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::NoRoom => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, format!("{self}\n")).into_response()
    }
}

impl Default for Intake {
    fn default() -> Self {
        Self(Semaphore::new(ROOM))
    }
}

impl Intake {
    pub async fn receive<T>(&self, mut body: Body, parse: Parser<T>) -> Result<(T, Room<'_>), Refusal> {
        let declared = body.size_hint().exact().map_or(Ok(MAX_BYTES), usize::try_from);
        let most = declared.ok().filter(|length| *length <= MAX_BYTES).ok_or(Refusal::TooLarge)?;
        let end = Instant::now() + TIMEOUT;
        let mut bytes = Vec::with_capacity(most.min(SMALL));
        let mut room = None;
        while let Some(frame) = timeout_at(end, body.frame()).await.map_err(|_| Refusal::TimedOut)? {
            let frame = frame.map_err(|_| Refusal::BrokenOff)?;
            let Some(data) = frame.data_ref() else { continue };
            if bytes.len() + data.len() > most {
                return Err(Refusal::TooLarge);
            }
            // Room is taken only once this much has arrived, so that merely announcing a large body holds up nobody.
            if room.is_none() && bytes.len() + data.len() > SMALL {
                room = Some(self.make_room(most, end).await?);
                bytes.reserve_exact(most - bytes.len());
            }
            bytes.extend_from_slice(data);
        }
        let review = parse(&bytes).map_err(Refusal::Malformed)?;
        Ok((review, room))
    }

    async fn make_room(&self, bytes: usize, end: Instant) -> Result<SemaphorePermit<'_>, Refusal> {
        let permits = bytes.try_into().unwrap_or(u32::MAX);
        match timeout_at(end, self.0.acquire_many(permits)).await {
            Ok(Ok(room)) => Ok(room),
            _ => Err(Refusal::NoRoom),
        }
    }
}
