//! Writing the AdmissionReview that answers.

use std::collections::BTreeMap;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::review::Review;
use crate::audit;
use crate::model::{Decision, Finding, Request, Verdict};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Answer<'a>,
}

#[derive(Serialize)]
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
pub fn respond(review: &Review, decision: &Decision, report: Option<String>) -> Response {
    let status = review.request.as_ref().and_then(|request| Status::of(decision, request));
    let hidden =
        decision.denial().filter(|_| decision.is_hidden).map(|denial| format!("refused: {}", denial.message()));
    let warnings =
        hidden.into_iter().chain(decision.with_verdict(Verdict::Warn).map(Finding::warning)).chain(report).collect();
    let audit_annotations = audit::annotations(decision);
    let response = Answer { uid: &review.uid, allowed: status.is_none(), status, warnings, audit_annotations };
    send(response)
}

pub fn respond_to_status(review: &Review, refusal: Option<String>) -> Response {
    let status = refusal.map(|message| Status { code: 403, reason: "Forbidden", message, details: None });
    let (warnings, audit_annotations) = Default::default();
    send(Answer { uid: &review.uid, allowed: status.is_none(), status, warnings, audit_annotations })
}

fn send(response: Answer) -> Response {
    let envelope = Envelope { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response };
    // Strings and numbers always serialize.
    ([(header::CONTENT_TYPE, "application/json")], serde_json::to_vec(&envelope).unwrap_or_default()).into_response()
}
