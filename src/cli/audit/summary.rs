//! The figures that a rollout is decided on.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::Timestamp;
use serde::Serialize;

use super::hubs::Candidates;
use super::suggestions::Suggestions;
use super::thresholds::{self, Threshold};
use crate::audit::{AuditRecord, StoredLine};
use crate::cli::output::{Style, table};

/// How many rows of each table are printed. JSON has them all.
const ROWS: usize = 15;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    first_time: Option<Timestamp>,
    last_time: Option<Timestamp>,
    total: Tally,
    by_cluster: BTreeMap<String, Tally>,
    by_rule: BTreeMap<String, Tally>,
    by_requester: BTreeMap<String, Tally>,
    by_namespace: BTreeMap<String, Tally>,
    #[serde(flatten)]
    suggestions: Suggestions,
    thresholds: Vec<Threshold>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hubs: Option<Candidates>,
}

/// Each finding counts in exactly one column.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    would_deny: u64,
    denied: u64,
    warned: u64,
    overridden: u64,
    audited: u64,
}

impl Tally {
    fn add(&mut self, audit_record: &AuditRecord) {
        let column = match audit_record.finding.verdict.as_str() {
            _ if audit_record.finding.would_be_denied() => &mut self.would_deny,
            "deny" => &mut self.denied,
            "warn" => &mut self.warned,
            "override" => &mut self.overridden,
            _ => &mut self.audited,
        };
        *column = column.saturating_add(audit_record.count);
    }

    fn columns(self) -> [u64; 5] {
        [self.would_deny, self.denied, self.warned, self.overridden, self.audited]
    }
}

impl Summary {
    pub fn of(all: &[AuditRecord]) -> Self {
        let findings: Vec<AuditRecord> = all.iter().filter(|it| it.finding.verdict != "allow").cloned().collect();
        let audit_records = &findings[..];
        let by = |key: fn(&StoredLine) -> &str| {
            let mut tallies = BTreeMap::<String, Tally>::new();
            for audit_record in audit_records {
                tallies.entry(key(&audit_record.finding).into()).or_default().add(audit_record);
            }
            tallies
        };
        Self {
            first_time: audit_records.iter().map(|audit_record| audit_record.first_time).min(),
            last_time: audit_records.iter().map(|audit_record| audit_record.last_time).max(),
            total: by(|_| "").into_values().next().unwrap_or_default(),
            by_cluster: by(|finding| &finding.cluster),
            by_rule: by(|finding| &finding.rule),
            by_requester: by(|finding| &finding.user.name),
            by_namespace: by(|finding| finding.object.home()),
            suggestions: Suggestions::of(audit_records),
            thresholds: thresholds::of(audit_records),
            hubs: Candidates::of(all),
        }
    }

    pub fn render(&self) -> String {
        let hubs = self.hubs.as_ref().map(Candidates::render).unwrap_or_default();
        let (Some(first), Some(last)) = (self.first_time, self.last_time) else {
            return format!("No findings.\n{hubs}");
        };
        let total = self.total.columns().into_iter().fold(0, u64::saturating_add);
        let outlook = match self.total.would_deny {
            0 => Style::Good.paint("Enforce mode would have denied nothing that went through."),
            n => Style::Caution.paint(&format!("Enforce mode would have denied {n} that went through.")),
        };
        let noun = if total == 1 { "finding" } else { "findings" };
        let mut text = format!("{total} {noun} from {first:.0} to {last:.0}. {outlook}\n");
        let mut tables =
            vec![("RULE", &self.by_rule), ("REQUESTER", &self.by_requester), ("NAMESPACE", &self.by_namespace)];
        if self.by_cluster.keys().any(|name| !name.is_empty()) {
            tables.insert(0, ("CLUSTER", &self.by_cluster));
        }
        for (title, tallies) in tables {
            let mut rows: Vec<_> = tallies.iter().collect();
            rows.sort_by_key(|(_, tally)| Reverse(**tally));
            let rows = rows.into_iter().take(ROWS).map(|(name, tally)| {
                let [would_deny, denied, warned, overridden, audited] = tally.columns().map(|n| n.to_string());
                [if name.is_empty() { "<none>" } else { name }.into(), would_deny, denied, warned, overridden, audited]
            });
            let _ =
                write!(text, "\n{}", table([title, "WOULD DENY", "DENIED", "WARNED", "OVERRIDDEN", "AUDITED"], rows));
            if tallies.len() > ROWS {
                let _ = writeln!(text, "and {} more, in -o json", tallies.len() - ROWS);
            }
        }
        text + &self.suggestions.render() + &thresholds::render(&self.thresholds) + &hubs
    }
}
