//! How a team with no rights outside its own namespace gets a replica's report and its own holds.
//!
//! The command creates a labelled ConfigMap there as a dry run, and the replica refuses it with the answer as the
//! message. So RBAC has already decided who may ask about which namespace. One that has the name of a stored
//! request goes to [`team_request`].

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::intake::Refusal;
use super::probe::UnknownFormat;
use super::review::{Write, parse_write};
use super::{Guard, Report, answer, team_request, time_to_answer};
use crate::state::holds::Shown;
use crate::team::role;

const PREFIX: &str = "[inquiry] ";

/// What a replica tells a team. Fields may be added; none may change or go.
#[derive(Serialize, Deserialize)]
pub struct Inquiry {
    pub report: Report,
    /// The holds by id, each narrowed to the team's namespace.
    pub holds: BTreeMap<String, Shown>,
    /// Whoever asked may not release a hold.
    #[serde(default, rename = "isSupervised")]
    pub is_supervised: bool,
}

impl Inquiry {
    /// `None` if the API server's message is some other refusal.
    pub fn from_refusal(message: &str) -> Option<Result<Self, UnknownFormat>> {
        let (_, json) = message.split_once(PREFIX)?;
        Some(serde_json::from_str(json).map_err(|_| UnknownFormat))
    }
}

pub async fn inquire(
    State(guard): State<Arc<Guard>>,
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Response, Refusal> {
    let (write, _room) = guard.receive(body, parse_write).await?;
    if write.new.key.name().starts_with(role::NAME_PREFIX) {
        let time = time_to_answer(query.as_deref()).unwrap_or(guard.deadline);
        return Ok(answer::refuse_if(&write.uid, Some(team_request::answer(&guard, &write, time).await)));
    }
    let Write { uid, new, user, .. } = write;
    let stored = guard.engine.holds().shared().map(crate::state::holds::Shared::last_seen);
    let all = stored.iter().flat_map(|stored| &stored.table.0);
    let holds = all.filter_map(|(id, hold)| Some((id.clone(), Shown::of(hold).narrowed_to(new.key.namespace())?)));
    let is_supervised = guard.policy.borrow().supervises(&user);
    let inquiry = Inquiry { report: Report::of(&guard, Timestamp::now()), holds: holds.collect(), is_supervised };
    Ok(answer::refuse_if(&uid, serde_json::to_string(&inquiry).ok().map(|json| format!("{PREFIX}{json}"))))
}
