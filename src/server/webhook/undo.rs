//! What follows the verdict on a real request that passes: the trail and undo. And the task behind undo.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Guard;
use crate::audit::AuditEvent;
use crate::audit::attribution::Attribution;
use crate::cluster::api::Error;
use crate::decision::verdict::Assessment;
use crate::engine::RequestContext;
use crate::model::{Action, Request};
use crate::undo::{Notice, Passing, Undo};

const ROUND: Duration = Duration::from_secs(3);
/// While undo is off, and volumes are left from when it was on.
const IDLE_ROUND: Duration = Duration::from_secs(30);

/// Undo can add findings, and put a claim's delete off. `ctx` has all the time that the API server will wait.
pub async fn before_it_passes(
    guard: &Guard,
    uid: &str,
    request: &Request,
    assessment: &mut Assessment,
    ctx: RequestContext<'_>,
) {
    let undo = if ctx.policy.undo.enabled { guard.undo.as_ref() } else { None };
    if request.dry_run || assessment.decision().denial().is_some() || (undo.is_none() && !ctx.policy.has_trail()) {
        return;
    }
    if let Some(undo) = undo
        && let Some(finding) = undo.review_kept_volume(request, ctx).await
    {
        assessment.add(finding, Action::Warn);
    }
    if !request.is_delete() {
        return;
    }
    let whose = Attribution::of(request, guard.engine.source().index(), ctx.policy, ctx.now);
    if let Some(undo) = undo {
        let is_paused = guard.pause.lasts_until(ctx.now).is_some();
        undo.prepare(&Passing { request, whose: &whose, engine: &guard.engine, ctx, is_paused }, assessment).await;
    }
    if ctx.policy.has_trail() && assessment.decision().denial().is_none() {
        guard.audit(&AuditEvent::Passed { uid, request, whose: &whose }, ctx.now).await;
    }
}

pub fn sweep_undo(guard: Arc<Guard>) {
    tokio::spawn(async move {
        let Some(undo) = &guard.undo else { return };
        let mut policy = guard.policy.clone();
        loop {
            let is_on = policy.borrow().undo.enabled;
            // A policy that is not a file never changes, which disables that branch.
            let switched = async { policy.wait_for(|it| it.undo.enabled != is_on).await.is_ok() };
            tokio::select! {
                () = while_on(&guard, undo), if is_on => {}
                () = while_off(&guard, undo), if !is_on => {}
                true = switched => {}
            }
        }
    });
}

/// Volumes have a round of their own, since removing a large ID takes a while.
async fn while_on(guard: &Guard, undo: &Undo) {
    let volumes = in_rounds(|| async { audit(guard, undo.sweep_volumes().await).await });
    let objects = in_rounds(|| async {
        let policy = guard.policy.borrow().clone();
        let stored = undo.store_losses().await;
        audit(guard, Ok(undo.sweep_objects(&policy.undo).await)).await;
        stored.err()
    });
    tokio::join!(undo.follow(), volumes, objects);
}

/// It never ends, and logs an error once for as long as it lasts.
async fn in_rounds<Round: Future<Output = Option<Error>>>(round: impl Fn() -> Round) {
    let mut last_error = None;
    loop {
        let error = round().await;
        if let Some(error) = error.as_ref().filter(|error| Some(*error) != last_error.as_ref()) {
            tracing::warn!("undo cannot tidy up: {}", error.in_detail());
        }
        last_error = error;
        tokio::time::sleep(ROUND).await;
    }
}

/// Lists the volumes once, and goes on only while some are left from when undo was on. Those expire as usual if gcguard still
/// has the right to patch them, and else count as overdue.
async fn while_off(guard: &Guard, undo: &Undo) {
    loop {
        let error = audit(guard, undo.sweep_volumes().await).await;
        let figures = undo.figures();
        if matches!(error, None | Some(Error::Forbidden)) && figures.kept + figures.overdue + figures.left == 0 {
            return std::future::pending().await;
        }
        tokio::time::sleep(IDLE_ROUND).await;
    }
}

async fn audit(guard: &Guard, outcome: Result<Vec<Notice>, Error>) -> Option<Error> {
    for Notice { operation, object, summary } in outcome.as_deref().unwrap_or_default() {
        guard.audit(&AuditEvent::Undo { operation, object, summary }, Timestamp::now()).await;
    }
    outcome.err()
}
