//! Writing the AdmissionReview that answers.

use std::collections::BTreeMap;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::Value;

use crate::audit;
use crate::model::{Decision, Request, Verdict};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Answer<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Details>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    retry_after_seconds: u8,
}

impl Status {
    /// Never 404, which most tools take for success.
    fn of(decision: &Decision, request: &Request) -> Option<Self> {
        let (code, reason, details) = if decision.is_provisional {
            // client-go sends the request again, ten times, before the tool sees an error. That outlasts the 20 s in
            // which a watch that has gone silent is noticed.
            (429, "TooManyRequests", Some(Details { retry_after_seconds: 2 }))
        } else if request.dry_run && !request.is_delete() {
            // Pulumi's preview swallows a 403.
            (400, "BadRequest", None)
        } else {
            (403, "Forbidden", None)
        };
        Some(Self { code, reason, message: decision.denial()?.message(), details })
    }
}

/// `report` is one more warning, for `gcguard status`.
pub fn respond(uid: &str, request: &Request, decision: &Decision, report: Option<String>) -> Response {
    let status = Status::of(decision, request);
    let hidden = match decision.denial() {
        Some(denial) if decision.is_hidden => Some(format!("refused: {}", denial.message())),
        _ => None,
    };
    let warned = decision.rulings.iter().filter(|ruling| ruling.verdict == Verdict::Warn);
    let warned = warned.map(|ruling| if status.is_some() { ruling.finding.headline() } else { ruling.warning() });
    let warnings = hidden.into_iter().chain(warned).chain(report).collect();
    let audit_annotations = audit::annotations(decision);
    send(Answer { uid, allowed: status.is_none(), status, warnings, audit_annotations, ..Answer::default() })
}

pub fn refuse_if(uid: &str, refusal: Option<String>) -> Response {
    let status = refusal.map(|message| Status { code: 403, reason: "Forbidden", message, details: None });
    send(Answer { uid, allowed: status.is_none(), status, ..Answer::default() })
}

pub fn allow(uid: &str, warning: Option<String>) -> Response {
    send(Answer { uid, allowed: true, warnings: Vec::from_iter(warning), ..Answer::default() })
}

/// `steps` are those of a JSON patch.
pub fn patch(uid: &str, steps: Vec<Value>) -> Response {
    let patch = (!steps.is_empty()).then(|| BASE64_STANDARD.encode(Value::from(steps).to_string()));
    send(Answer { uid, allowed: true, patch_type: patch.is_some().then_some("JSONPatch"), patch, ..Answer::default() })
}

fn send(response: Answer) -> Response {
    let envelope = Envelope { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response };
    // Strings and numbers always serialize.
    ([(header::CONTENT_TYPE, "application/json")], serde_json::to_vec(&envelope).unwrap_or_default()).into_response()
}
