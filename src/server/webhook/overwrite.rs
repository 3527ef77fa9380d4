//! The route on which undo hears that a Secret's key is changed. It runs no rule, and never refuses.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use jiff::Timestamp;
use tracing::{Instrument, debug_span};

use super::intake::Refusal;
use super::review::parse_secret_update;
use super::{Guard, answer, time_to_answer};
use crate::audit::AuditEvent;
use crate::engine::RequestContext;
use crate::formats::text::prose;
use crate::model::RuleId;
use crate::undo::overwritten::NotSaved;

pub async fn save(State(guard): State<Arc<Guard>>, RawQuery(query): RawQuery, body: Body) -> Result<Response, Refusal> {
    let arrived = Instant::now();
    let ((uid, update), _room) = guard.receive(body, parse_secret_update).await?;
    let policy = guard.policy.borrow().clone();
    let undo = if policy.undo.enabled { guard.undo.as_ref() } else { None };
    let (Some(update), Some(undo)) = (update, undo) else {
        return Ok(answer::allow(&uid, None));
    };
    let left = time_to_answer(query.as_deref()).map(|time| time.saturating_sub(arrived.elapsed()));
    let ctx = RequestContext { policy: &policy, now: Timestamp::now(), deadline: left.unwrap_or(guard.deadline) };
    let key = &update.old.key;
    let span = debug_span!("change", uid = %prose(&uid), object = %key, user = %prose(&update.user.name));
    let Err(why) = undo.save_old_values(&update, &guard.engine, ctx).instrument(span).await else {
        return Ok(answer::allow(&uid, None));
    };
    let summary = format!("This change to {key} cannot be undone, because {why}.");
    if matches!(why, NotSaved::Failed(_)) {
        guard.audit(&AuditEvent::Undo { operation: "UNSAVED", object: &update.old, summary: &summary }, ctx.now).await;
    }
    Ok(answer::allow(&uid, Some(format!("[{}] {summary}", RuleId::Undo))))
}
