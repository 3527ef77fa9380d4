//! The audit line: one JSON object a finding. Fields may be added; none may change or go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Action, Decision, Heard, Intent, Object, OwnerClaim, Request, RuleId, Ruling, Scale, Tool, Verdict,
};

pub(super) const SCHEMA_VERSION: u32 = 1;
/// A cascade can involve thousands of owners.
pub(super) const MAX_OWNERS: usize = 20;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub schema_version: u32,
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// A verdict, or `allow`.
    pub verdict: &'static str,
    pub rule: RuleId,
    pub operation: &'static str,
    pub dry_run: bool,
    pub user: Requester,
    pub object: Subject,
    pub owners: Vec<OwnerLine>,
    pub message: String,
    /// The action in enforce mode with no override.
    pub enforced: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_reason: Option<String>,
    /// Who set the override, if the API server has vouched for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    /// The object has a hub's marks, and the requester may be that hub, which the policy does not name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unknown_hub: bool,
    /// The review's uid, the same on all lines of one request.
    pub request_uid: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requester {
    pub name: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnerLine {
    pub tool: Tool,
    pub namespace: String,
    pub name: String,
    pub claim: Intent,
}

impl Requester {
    /// As the policy writes it, `namespace/name`.
    pub fn service_account(&self) -> Option<String> {
        let (namespace, name) = self.name.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        Some(format!("{namespace}/{name}"))
    }
}

impl Subject {
    /// As the policy writes it, `Kind.group`.
    pub fn full_kind(&self) -> String {
        if self.group.is_empty() { self.kind.clone() } else { format!("{}.{}", self.kind, self.group) }
    }

    /// Its namespace. A Namespace counts as being in itself.
    pub fn home(&self) -> &str {
        if self.group.is_empty() && self.kind == "Namespace" { &self.name } else { &self.namespace }
    }
}

impl From<&Object> for Subject {
    fn from(Object { key, meta, .. }: &Object) -> Self {
        Self {
            group: key.group().into(),
            kind: key.kind().into(),
            namespace: key.namespace().into(),
            name: key.name().into(),
            uid: meta.uid.clone(),
        }
    }
}

impl From<&OwnerClaim> for OwnerLine {
    fn from(OwnerClaim { owner, intent }: &OwnerClaim) -> Self {
        Self { tool: owner.tool, namespace: owner.namespace.to_string(), name: owner.name.to_string(), claim: *intent }
    }
}

impl Line {
    pub fn all(request_uid: &str, request: &Request, decision: &Decision, time: Timestamp) -> Vec<Self> {
        let owners_of = |ruling: &Ruling| {
            // Only its owners tie a cluster-scoped object to a namespace, so its line has some even if the finding has none.
            let needs_any = ruling.finding.owners.is_empty() && request.object.key.namespace().is_empty();
            let owners = if needs_any { &decision.owners } else { &ruling.finding.owners };
            owners.iter().take(MAX_OWNERS).map(OwnerLine::from).collect()
        };
        let lines = decision.rulings.iter().map(|ruling| Self {
            owners: owners_of(ruling),
            message: ruling.finding.message(),
            enforced: ruling.enforced,
            override_reason: decision.grant_for(ruling).map(|grant| grant.reason.clone()),
            override_by: decision.grant_for(ruling).and_then(|grant| grant.by.clone()),
            scale: ruling.finding.scale.clone(),
            ..Self::bare(request_uid, request, ruling.finding.rule, ruling.verdict, time)
        });
        lines.collect()
    }

    /// As much of a line as a client can fill in from the webhook's answer.
    pub fn of_heard(request_uid: &str, request: &Request, heard: &Heard, time: Timestamp) -> Self {
        Self { message: heard.to_string(), ..Self::bare(request_uid, request, heard.rule, heard.verdict, time) }
    }

    fn bare(request_uid: &str, request: &Request, rule: RuleId, verdict: Verdict, time: Timestamp) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            time,
            cluster: None,
            verdict: verdict.as_str(),
            rule,
            operation: request.operation_name(),
            dry_run: request.dry_run,
            user: Requester { name: request.user.name.clone(), groups: request.user.groups.clone() },
            object: (&request.object).into(),
            owners: Vec::new(),
            message: String::new(),
            enforced: if verdict == Verdict::Deny { Action::Deny } else { Action::Warn },
            override_reason: None,
            override_by: None,
            scale: None,
            unknown_hub: false,
            request_uid: request_uid.into(),
        }
    }
}
