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
/// Each rule's key in the policy, and how far above the largest count that passes its value is.
const KEYS: [(RuleId, &str, &str, usize); 3] = [
    (RuleId::MassTeardown, "massTeardown", "minApps", 1),
    (RuleId::WorkloadLoss, "workloadLoss", "minApps", 1),
    (RuleId::DeleteBudget, "deleteBudget", "apps", 0),
];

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
    let threshold = |(rule, section, key, above): (RuleId, _, _, usize)| {
        let of_rule = audit_records.iter().filter(|it| it.finding.rule == rule.as_str());
        let mut seen: Vec<_> =
            of_rule.filter_map(|it| Some((it.last_time, &it.finding.cluster, it.finding.scale()?))).collect();
        seen.sort_by_key(|(time, ..)| *time);
        // Where nothing is held, each line of a plan knows only its own child.
        let mut plans = BTreeMap::<_, (Timestamp, usize)>::new();
        let sizes = seen.into_iter().map(|(time, cluster, scale)| {
            let (last, sum) = plans.entry((cluster, scale.subject.clone())).or_insert((time, 0));
            let is_part = rule == RuleId::MassTeardown && scale.apps < scale.limit;
            let before = if is_part && time.duration_since(*last) <= ONE_PLAN { *sum } else { 0 };
            (*last, *sum) = (time, before.saturating_add(scale.apps));
            (*sum, scale)
        });
        let (largest, scale) = sizes.max_by_key(|(size, _)| *size)?;
        let suggested = (largest >= scale.limit).then(|| largest.saturating_add(above));
        Some(Threshold { rule, section, key, largest, subject: scale.subject, suggested })
    };
    KEYS.into_iter().filter_map(threshold).collect()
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
