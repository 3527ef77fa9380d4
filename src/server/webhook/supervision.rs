//! The route that refuses a supervised requester's ways round the rules.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;

use super::intake::Refusal;
use super::review::parse_any_write;
use super::{Guard, answer};
use crate::audit::AuditEvent;
use crate::decision::supervision::{ASK, way_round};
use crate::decision::verdict::Assessment;
use crate::model::{Action, Finding, Request, RuleId, names};
use crate::state::{holds, pause};
use crate::undo::parts;

/// A pause does not lift this, since what was written during one would count afterwards.
pub async fn supervise(State(guard): State<Arc<Guard>>, body: Body) -> Result<Response, Refusal> {
    let ((uid, request), _room) = guard.receive(body, parse_any_write).await?;
    let policy = guard.policy.borrow().clone();
    let now = Timestamp::now();
    let key = &request.object.key;
    let mut assessment = Assessment::new(&request, &policy);
    if policy.supervises(&request.user)
        && let Some(effect) = of_own_state(&request).or_else(|| way_round(&request, &policy, now))
    {
        assessment.add(Finding::new(RuleId::Override, format!("This would {effect} {key}."), ASK), Action::Deny);
    }
    let decision = assessment.decision();
    guard.audit(&AuditEvent::Review { uid: &uid, request: &request, decision: &decision }, now).await;
    Ok(answer::respond(&uid, &request, &decision, None))
}

/// What a write of the holds, the pause or undo's Secrets would do. The namespace is not tested, since the registration
/// selects gcguard's own.
fn of_own_state(request: &Request) -> Option<&'static str> {
    let key = &request.object.key;
    // A restore stores Secrets there too, so only those writes count by which an ID is dropped.
    let is_saved = key.is("", "Secret") && request.object.label(names::SAVED).is_some();
    if is_saved && (request.is_delete() || key.name().ends_with(parts::END_SUFFIX)) {
        return Some("drop what undo has saved in");
    }
    match key.name() {
        _ if !key.is("", "ConfigMap") => None,
        holds::config_map::NAME => Some("change the holds in"),
        pause::CONFIG_MAP => Some("change the pause in"),
        _ => None,
    }
}
