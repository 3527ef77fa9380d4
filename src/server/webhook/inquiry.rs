//! How a team hears from a replica, with no right outside its own namespace. It asks for a dry run that creates a ConfigMap
//! there, and the answer comes as that request's refusal. So RBAC has decided who may ask about which namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::intake::Refusal;
use super::review::{Write, parse_write};
use super::{Guard, Report, answer};
use crate::state::holds::Shown;

const PREFIX: &str = "[inquiry] ";

/// What a replica tells a team. Fields may be added; none may change or go.
#[derive(Serialize, Deserialize)]
pub struct Inquiry {
    pub report: Report,
    /// By id, each with only what it has of that namespace.
    pub holds: BTreeMap<String, Shown>,
}

impl Inquiry {
    pub fn heard_in(refusal: &str) -> Option<Self> {
        serde_json::from_str(refusal.split_once(PREFIX)?.1).ok()
    }
}

pub async fn inquire(State(guard): State<Arc<Guard>>, body: Body) -> Result<Response, Refusal> {
    let (Write { uid, new, .. }, _room) = guard.receive(body, parse_write).await?;
    let stored = guard.engine.holds().shared().map(crate::state::holds::Shared::last_seen);
    let all = stored.iter().flat_map(|stored| &stored.table.0);
    let holds = all.filter_map(|(id, hold)| Some((id.clone(), Shown::of(hold).narrowed_to(new.key.namespace())?)));
    let inquiry = Inquiry { report: Report::of(&guard, Timestamp::now()), holds: holds.collect() };
    Ok(answer::refuse_if(&uid, serde_json::to_string(&inquiry).ok().map(|json| format!("{PREFIX}{json}"))))
}
