//! The admission endpoint: request, facts, findings, policy, audit, answer.

mod answer;
mod callers;
mod health;
mod holds;
mod inquiry;
mod intake;
mod listener;
mod overwrite;
mod pass;
mod pause;
mod probe;
pub mod review;
mod scrape;
mod signature;
mod supervision;
mod team_request;
mod undo;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use axum::routing::post;
use jiff::Timestamp;
use tokio::sync::watch;
use tracing::{Instrument, debug, debug_span};

pub use self::callers::Callers;
pub use self::health::health_routes;
pub use self::holds::keep_holds;
pub use self::inquiry::Inquiry;
pub use self::intake::Intake;
use self::intake::{Parser, Refusal, Room};
pub use self::listener::{Shutdown, serve};
pub use self::pause::follow_pause;
pub use self::probe::Report;
pub use self::undo::sweep_undo;
use crate::audit::{self, AuditEvent};
use crate::engine::{Engine, RequestContext};
use crate::formats::text::prose;
use crate::metrics::Metrics;
use crate::model::{Decision, Request};
use crate::policy::Policy;

/// What the handlers share.
pub struct Guard {
    pub intake: Intake,
    pub engine: Engine,
    pub policy: watch::Receiver<Arc<Policy>>,
    pub trail: audit::Trail,
    pub metrics: Metrics,
    pub deadline: Duration,
    pub pause: crate::state::pause::Switch,
    /// `None` with no cluster.
    pub undo: Option<crate::undo::Undo>,
    /// `None` with no cluster.
    pub api: Option<crate::cluster::api::Api>,
}

impl Guard {
    async fn audit(&self, event: &AuditEvent<'_>, time: Timestamp) {
        self.trail.write(event, time, self.engine.source().index()).await;
    }

    async fn receive<T>(&self, body: Body, parse: Parser<T>) -> Result<(T, Room<'_>), Refusal> {
        self.intake.receive(body, parse).await.inspect_err(|cause| {
            tracing::warn!("refused a review: {cause}");
            self.metrics.invalid_requests.inc();
        })
    }
}

pub fn admission_routes(guard: Arc<Guard>) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .route("/sign", post(signature::sign))
        .route("/verify", post(signature::verify))
        .route("/supervise", post(supervision::supervise))
        .route("/inquire", post(inquiry::inquire))
        .route("/save", post(overwrite::save))
        .with_state(guard)
}

async fn validate(State(guard): State<Arc<Guard>>, RawQuery(query): RawQuery, body: Body) -> Result<Response, Refusal> {
    let arrived = Instant::now();
    let (review, _room) = guard.receive(body, review::parse).await?;
    if let Some(write) = &review.status_write {
        return Ok(answer::refuse_if(&review.uid, pass::end_of_pass(&guard, write).await));
    }
    let Some(request) = &review.request else { return Ok(answer::allow(&review.uid, None)) };
    let is_team_request_role = request.is_delete() && crate::team::role::is_one(&request.object);
    if is_team_request_role || guard.undo.as_ref().is_some_and(|undo| undo.is_tidying(request)) {
        return Ok(answer::allow(&review.uid, None));
    }
    let span = debug_span!(
        "review",
        uid = %prose(&review.uid),
        operation = %request.operation_name(),
        object = %request.object.key,
        user = %prose(&request.user.name),
        dry_run = request.dry_run,
    );
    let left = time_to_answer(query.as_deref()).map(|time| time.saturating_sub(arrived.elapsed()));
    let now = Timestamp::now();
    let decision = decide(&guard, &review.uid, request, now, left).instrument(span).await;
    guard.audit(&AuditEvent::Review { uid: &review.uid, request, decision: &decision }, now).await;
    let is_by_hub = guard.policy.borrow().is_hub(&request.user);
    guard.metrics.answered(request, is_by_hub, &decision, arrived.elapsed());
    let report = Report::answering(request, &guard, now).map(|report| report.warning());
    Ok(answer::respond(&review.uid, request, &decision, report))
}

/// The rules, the holds, and then undo. `left` is how long the API server will wait, if it has said so.
async fn decide(guard: &Guard, uid: &str, request: &Request, now: Timestamp, left: Option<Duration>) -> Decision {
    let began = Instant::now();
    let policy = guard.pause.cap(guard.policy.borrow().clone(), now);
    let ctx =
        RequestContext { policy: &policy, now, deadline: left.map_or(guard.deadline, |left| left.min(guard.deadline)) };
    let mut assessment = guard.engine.assess(request, ctx).await;
    let rest = left.map_or(guard.deadline, |left| left.saturating_sub(began.elapsed()));
    undo::before_it_passes(guard, uid, request, &mut assessment, RequestContext { deadline: rest, ..ctx }).await;
    guard.engine.review_rights(request, &mut assessment, ctx.after(began)).await;
    let decision = assessment.decision();
    for ruling in &decision.rulings {
        debug!(rule = %ruling.finding.rule, verdict = %ruling.verdict.as_str(), "ruling");
    }
    let is_paused = guard.pause.lasts_until(now).is_some();
    debug!(mode = ?policy.mode, is_paused, "{}", if decision.denial().is_some() { "refused" } else { "allowed" });
    decision
}

/// 80% of the time that the API server will wait, which it sends as `timeout=10s`. An answer that comes after it has
/// stopped waiting is a failed call.
fn time_to_answer(query: Option<&str>) -> Option<Duration> {
    let seconds = query?.split('&').find_map(|pair| pair.strip_prefix("timeout=")?.strip_suffix('s'))?;
    let seconds = seconds.parse::<u16>().ok().filter(|seconds| *seconds > 0)?;
    Some(Duration::from_secs(seconds.into()).mul_f32(0.8))
}
