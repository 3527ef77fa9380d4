//! The two routes behind an override's signature. One writes the requester's name on it, and the other refuses a write
//! that would put someone else's there.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::intake::Refusal;
use super::review::{Write, parse_write};
use super::{Guard, answer};
use crate::formats::text::prose;
use crate::model::{Labels, names, signature};

pub async fn sign(State(guard): State<Arc<Guard>>, body: Body) -> Result<Response, Refusal> {
    let (Write { uid, old, new, user, .. }, _room) = guard.receive(body, parse_write).await?;
    let Some(old) = old else { return Ok(answer::patch(&uid, Vec::new())) };
    let signed = signature::signed(&old, &new, &user.name, Timestamp::now());
    let mut patch = steps("labels", &new.meta.labels, &signed.meta.labels);
    patch.extend(steps("annotations", &new.meta.annotations, &signed.meta.annotations));
    Ok(answer::patch(&uid, patch))
}

/// The JSON Patch operations that turn `before` into `after`. `part` is `labels` or `annotations`.
fn steps(part: &str, before: &Labels, after: &Labels) -> Vec<Value> {
    if before.is_empty() && !after.is_empty() {
        return vec![json!({"op": "add", "path": format!("/metadata/{part}"), "value": after})];
    }
    let step = |(key, value): (&str, Option<&String>)| {
        let path = format!("/metadata/{part}/{}", key.replace('/', "~1"));
        match value {
            Some(value) => json!({"op": "add", "path": path, "value": value}),
            None => json!({"op": "remove", "path": path}),
        }
    };
    signature::changes(before, after).into_iter().map(step).collect()
}

/// In every mode and during a pause, since a name that was forged then would count afterwards.
pub async fn verify(State(guard): State<Arc<Guard>>, body: Body) -> Result<Response, Refusal> {
    let (Write { uid, old, new, user, .. }, _room) = guard.receive(body, parse_write).await?;
    if !old.is_some_and(|old| signature::is_forged(&old, &new, &user.name)) {
        return Ok(answer::allow(&uid, None));
    }
    let key = &new.key;
    tracing::warn!("refused a write by {} that would put another's name on the override of {key}", prose(&user.name));
    let refusal = format!(
        "[override] This write would put another's name on the override of {key}. Leave out the annotation {} and \
         the label {}.",
        names::ALLOWED_BY,
        names::ALLOW_SEAL,
    );
    Ok(answer::refuse_if(&uid, Some(refusal)))
}
