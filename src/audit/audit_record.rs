//! The `AuditRecord`: a finding, how often it came and when. Fields may be added; none may change or go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::line::{Requester, SCHEMA_VERSION, Subject};
use super::{Line, shortened};
use crate::cluster::api::{Collection, View};
use crate::formats::text::digest;
use crate::model::{Resource, Scale};

/// Stands for the names of all the objects in an `AuditRecord` that a storm has folded together.
pub(super) const MANY: &str = "*";
const MAX_GROUPS: usize = 50;

pub fn collection() -> Collection {
    Collection::new(Resource::new("gcguard.dev", "v1", "AuditRecord", "auditrecords"), "", View::Whole)
}

/// The copies that are kept in the namespaces, for their teams. An empty name is for all of them.
pub fn local_collection(namespace: &str) -> Collection {
    Collection::new(Resource::new("gcguard.dev", "v1", "LocalAuditRecord", "localauditrecords"), namespace, View::Whole)
}

/// An audit line as any release wrote it. Rules and verdicts are text, since a later release may have more.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredLine {
    pub time: Timestamp,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    pub verdict: String,
    pub rule: String,
    pub operation: String,
    #[serde(default)]
    pub dry_run: bool,
    pub user: Requester,
    pub object: Subject,
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub enforced: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub override_reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub override_by: String,
    /// All other fields, which are written back unchanged.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("a damaged audit line: {}", without_position(.0))]
    Damaged(serde_json::Error),
    #[error("a damaged audit line: its schemaVersion is not a whole number")]
    VersionNotANumber,
    #[error("schemaVersion {0} needs a later release of gcguard")]
    UnknownVersion(u64),
}

/// The position is within the one line, and would be mistaken for one in the file.
fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

impl StoredLine {
    pub fn parse(json: &str) -> Result<Self, LineError> {
        let line: Value = serde_json::from_str(json).map_err(LineError::Damaged)?;
        match line["schemaVersion"].as_u64() {
            Some(version) if version == u64::from(SCHEMA_VERSION) => {
                serde_json::from_value(line).map_err(LineError::Damaged)
            }
            Some(version) => Err(LineError::UnknownVersion(version)),
            None => Err(LineError::VersionNotANumber),
        }
    }

    /// The line at a size that can be held in a queue and stored.
    pub(super) fn abridged(line: &Line) -> serde_json::Result<Self> {
        let mut stored_line: Self = serde_json::from_value(serde_json::to_value(line)?)?;
        stored_line.message = shortened(stored_line.message, 4_096);
        stored_line.override_reason = shortened(stored_line.override_reason, 1_024);
        stored_line.user.groups.truncate(MAX_GROUPS);
        Ok(stored_line)
    }

    /// Whether only the mode or a pause let the request through.
    pub fn would_be_denied(&self) -> bool {
        self.enforced == "deny" && matches!(self.verdict.as_str(), "warn" | "audit")
    }

    /// Whether its object is in this namespace, or is in none and has an owner there.
    pub fn concerns(&self, namespace: &str) -> bool {
        let mut owners = self.rest.get("owners").and_then(Value::as_array).into_iter().flatten();
        self.object.home() == namespace
            || (self.object.namespace.is_empty() && owners.any(|owner| owner["namespace"] == namespace))
    }

    /// A clause such as `, overridden by ann because "..."`, or nothing. The caller has to escape it before printing.
    pub fn about_override(&self, longest_reason: usize) -> String {
        let by = if self.override_by.is_empty() { String::new() } else { format!(" by {}", self.override_by) };
        let reason = shortened(self.override_reason.clone(), longest_reason);
        if reason.is_empty() { String::new() } else { format!(", overridden{by} because \"{reason}\"") }
    }

    pub fn is_of_unknown_hub(&self) -> bool {
        self.rest.get("unknownHub") == Some(&Value::Bool(true))
    }

    pub fn scale(&self) -> Option<Scale> {
        Scale::deserialize(self.rest.get("scale")?).ok()
    }

    /// The same for all repeats of a finding, on every replica and in every release. The object's UID is left out,
    /// so a recreated object counts as the same one.
    pub fn fingerprint(&self) -> String {
        let Self { verdict, rule, operation, user, object, enforced, override_reason, .. } = self;
        let dry_run = if self.dry_run { "dry run" } else { "" };
        let Subject { group, kind, namespace, name, .. } = object;
        let mut words: Vec<&str> = vec![
            verdict,
            rule,
            operation,
            dry_run,
            &user.name,
            group,
            kind,
            namespace,
            name,
            enforced,
            override_reason,
        ];
        // Earlier releases lack these two fields. Leaving them out when empty keeps the names of stored records valid.
        if !(self.cluster.is_empty() && self.override_by.is_empty()) {
            words.extend([&*self.cluster, &self.override_by]);
        }
        digest(&words)
    }

    /// Makes it a repeat of the same finding on any other object of its kind and namespace.
    pub(super) fn wildcard_name(&mut self) {
        self.object.name = MANY.into();
        self.object.uid.clear();
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditRecord {
    pub count: u64,
    pub first_time: Timestamp,
    pub last_time: Timestamp,
    /// The latest repeat.
    pub finding: StoredLine,
}

impl From<StoredLine> for AuditRecord {
    fn from(finding: StoredLine) -> Self {
        Self { count: 1, first_time: finding.time, last_time: finding.time, finding }
    }
}

impl AuditRecord {
    pub fn name(&self) -> String {
        format!("{}-{}", self.finding.rule, self.finding.fingerprint())
    }

    /// Takes in repeats, which may be older than what it has.
    pub fn fold(&mut self, repeats: Self) {
        self.count = self.count.saturating_add(repeats.count);
        self.first_time = self.first_time.min(repeats.first_time);
        if repeats.last_time >= self.last_time {
            self.last_time = repeats.last_time;
            self.finding = repeats.finding;
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    const STORED: &str = include_str!("../../tests/formats/record-v1.json");

    pub fn stored() -> AuditRecord {
        serde_json::from_str(STORED).unwrap()
    }

    #[test]
    fn a_record_of_an_earlier_release_opens_whole_and_its_repeats_still_find_it() {
        for text in [STORED, include_str!("../../tests/formats/local-record-v1.json")] {
            let audit_record: AuditRecord = serde_json::from_str(text).unwrap();
            let stored: Value = text.parse().unwrap();
            assert_eq!(audit_record.name(), stored["metadata"]["name"]);
            assert_eq!(audit_record.count, 3);
            assert_eq!(serde_json::to_value(&audit_record.finding).unwrap(), stored["finding"]);
        }
    }

    #[test]
    fn repeats_that_arrive_out_of_order_keep_the_first_and_last_times() {
        let at = |time: &str| {
            AuditRecord::from(StoredLine { time: time.parse().unwrap(), message: time.into(), ..stored().finding })
        };
        let mut audit_record = at("2026-01-02T00:00:00Z");
        audit_record.fold(at("2026-01-03T00:00:00Z"));
        audit_record.fold(at("2026-01-01T00:00:00Z"));
        assert_eq!((audit_record.count, audit_record.first_time.to_string()), (3, "2026-01-01T00:00:00Z".into()));
        assert_eq!(audit_record.finding.message, "2026-01-03T00:00:00Z");
        assert_eq!(audit_record.last_time, audit_record.finding.time);
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(shortened("ééééé".into(), 8), "éé...");
        assert_eq!(shortened("éééé".into(), 8), "éééé");
    }
}
