//! What is audited. Each kind of event says which lines it leaves, and on which object.

use jiff::Timestamp;

use super::line::{Line, Requester, SCHEMA_VERSION};
use crate::model::{Action, Decision, Finding, Object, Request, RuleId, Verdict};

pub enum AuditEvent<'a> {
    /// An admission review, with a line for each finding.
    Review { uid: &'a str, request: &'a Request, decision: &'a Decision },
    /// `by` is what the ConfigMap says, and may be empty.
    Pause { change: PauseChange, config_map: &'a Object, by: &'a str, summary: &'a str },
}

#[derive(Clone, Copy)]
pub enum PauseChange {
    Started,
    Resumed,
    Expired,
}

impl PauseChange {
    fn operation(self) -> &'static str {
        match self {
            Self::Started => "PAUSE",
            Self::Resumed => "RESUME",
            Self::Expired => "EXPIRE",
        }
    }
}

impl AuditEvent<'_> {
    /// The object that it is about, and the version of its API.
    pub(super) fn object(&self) -> (&Object, &str) {
        match self {
            Self::Review { request, .. } => (&request.object, &request.version),
            Self::Pause { config_map, .. } => (config_map, "v1"),
        }
    }

    pub(super) fn lines(&self, time: Timestamp) -> Vec<Line> {
        match *self {
            Self::Review { uid, request, decision } => Line::all(uid, request, decision, time),
            Self::Pause { change, config_map, by, summary } => vec![Line {
                schema_version: SCHEMA_VERSION,
                time,
                verdict: Verdict::Audit,
                rule: RuleId::Pause,
                operation: change.operation(),
                dry_run: false,
                user: Requester { name: if by.is_empty() { "unknown" } else { by }.into(), groups: Vec::new() },
                object: config_map.into(),
                owners: Vec::new(),
                message: Finding::new(RuleId::Pause, summary.to_owned(), String::new()).message(),
                enforced: Action::Audit,
                override_reason: None,
                request_uid: String::new(),
            }],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_s_line_is_that_of_the_first_release_byte_for_byte() {
        let json = r#"{"metadata": {"name": "gcguard-pause", "namespace": "gcguard", "uid": "u"}}"#;
        let config_map = &Object::parse("", "ConfigMap", json).unwrap();
        let event = AuditEvent::Pause { change: PauseChange::Resumed, config_map, by: "", summary: "It has ended." };
        let line = concat!(
            r#"[{"schemaVersion":1,"time":"1970-01-01T00:00:00Z","verdict":"audit","rule":"pause","#,
            r#""operation":"RESUME","dryRun":false,"user":{"name":"unknown","groups":[]},"#,
            r#""object":{"group":"","kind":"ConfigMap","namespace":"gcguard","name":"gcguard-pause","uid":"u"},"#,
            r#""owners":[],"message":"[pause] It has ended.","enforced":"audit","requestUid":""}]"#,
        );
        assert_eq!(serde_json::to_string(&event.lines(Timestamp::UNIX_EPOCH)).unwrap(), line);
    }
}
