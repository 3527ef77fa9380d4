//! The thresholds that would have let through the most that a cluster was seen to do at once.

use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::audit::AuditRecord;
use crate::formats::text::plain;
use crate::model::RuleId;

/// A parent's deletes are taken for one plan while they are no further apart than this.
const ONE_PLAN: SignedDuration = SignedDuration::from_mins(1);
const SETTINGS: [Setting; 3] = [
    Setting { rule: RuleId::MassTeardown, section: "massTeardown", key: "minApps", is_exclusive: true },
    Setting { rule: RuleId::WorkloadLoss, section: "workloadLoss", key: "minApps", is_exclusive: true },
    Setting { rule: RuleId::DeleteBudget, section: "deleteBudget", key: "apps", is_exclusive: false },
];

/// Where the policy has a rule's threshold.
struct Setting {
    rule: RuleId,
    section: &'static str,
    key: &'static str,
    /// Whether the value is the first count that is refused, and not the last that passes.
    is_exclusive: bool,
}

#[derive(Serialize)]
pub struct Threshold {
    rule: RuleId,
    /// The policy's section, and the key in it.
    section: &'static str,
    key: &'static str,
    /// The most apps that were counted at once, and for whom.
    largest: usize,
    subject: String,
    /// `None` if the threshold in force lets that through.
    suggested: Option<usize>,
}

pub fn of(audit_records: &[AuditRecord]) -> Vec<Threshold> {
    SETTINGS.into_iter().filter_map(|setting| threshold(&setting, audit_records)).collect()
}

/// `None` if the rule has counted nothing.
fn threshold(
    &Setting { rule, section, key, is_exclusive }: &Setting,
    audit_records: &[AuditRecord],
) -> Option<Threshold> {
    let mut of_rule: Vec<_> = audit_records.iter().filter(|record| record.finding.rule == rule.as_str()).collect();
    of_rule.sort_by_key(|record| record.last_time);
    // The time and the running total of each parent's latest plan.
    let mut plans = BTreeMap::<_, (Timestamp, usize)>::new();
    let mut sizes = Vec::new();
    for AuditRecord { last_time, finding, .. } in of_rule {
        let Some(scale) = finding.scale() else { continue };
        let plan = (&finding.cluster, scale.subject.clone());
        // Below the threshold, each audit line of a teardown counts only its own app, so the lines are added up.
        let is_part = rule == RuleId::MassTeardown && scale.apps < scale.limit;
        let earlier = match plans.get(&plan) {
            Some((time, total)) if is_part && last_time.duration_since(*time) <= ONE_PLAN => *total,
            _ => 0,
        };
        let total = earlier.saturating_add(scale.apps);
        plans.insert(plan, (*last_time, total));
        sizes.push((total, scale));
    }
    let (largest, scale) = sizes.into_iter().max_by_key(|(total, _)| *total)?;
    let suggested = (largest >= scale.limit).then(|| largest.saturating_add(usize::from(is_exclusive)));
    Some(Threshold { rule, section, key, largest, subject: scale.subject, suggested })
}

/// YAML that can be pasted into a policy.
pub fn render(thresholds: &[Threshold]) -> String {
    let mut text = String::new();
    for Threshold { rule, section, key, largest, subject, suggested } in thresholds {
        let seen = format!("\n# The most that {rule} counted at once is {largest}, for {}.", plain(subject));
        let _ = match suggested {
            Some(value) => {
                writeln!(text, "{seen} If that was meant, this lets it through.\n{section}: {{{key}: {value}}}")
            }
            None => writeln!(text, "{seen} The policy lets that through."),
        };
    }
    text
}
