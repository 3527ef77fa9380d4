//! Which findings to show. All given flags must hold, and a flag that is given twice takes either value.

use std::time::Duration;

use clap::builder::PossibleValuesParser;
use jiff::Timestamp;

use crate::audit::{AuditRecord, StoredLine};
use crate::cli::flags::{Namespaces, duration};
use crate::formats::text::fits;
use crate::model::{RuleId, User};

#[derive(clap::Args)]
pub struct Filter {
    #[command(flatten)]
    pub namespaces: Namespaces,
    /// Only these clusters, by the name in their audit lines. May end in *
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    cluster: Vec<String>,
    /// Only these rules
    #[arg(long, value_name = "ID", value_delimiter = ',', hide_possible_values = true,
        value_parser = PossibleValuesParser::new(RuleId::ALL.into_iter().chain([RuleId::Pause, RuleId::Trail]).map(RuleId::as_str)))]
    rule: Vec<String>,
    /// Only these verdicts. Only audit lines have allow, which is the trail
    #[arg(long, value_delimiter = ',', value_parser = ["deny", "warn", "audit", "override", "allow"])]
    verdict: Vec<String>,
    /// Only what went through, but would be denied in enforce mode
    #[arg(long)]
    would_deny: bool,
    /// Only these requesters: a user, or a ServiceAccount as namespace/name. May end in *
    #[arg(long, value_name = "NAME")]
    requester: Vec<String>,
    /// Only objects of these kinds, as Kind or Kind.group
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only objects of these names. May end in *
    #[arg(long, value_delimiter = ',')]
    name: Vec<String>,
    /// Only what was last seen within this time, such as 30m or 48h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<Duration>,
    /// Take in dry runs, such as previews and status probes. Only audit lines have them
    #[arg(long)]
    pub dry_runs: bool,
}

impl Filter {
    pub fn admits(&self, AuditRecord { last_time, finding, .. }: &AuditRecord, now: Timestamp) -> bool {
        let StoredLine { object, user, .. } = finding;
        let full_kind = object.full_kind();
        self.namespaces.namespace.as_ref().is_none_or(|namespace| finding.concerns(namespace))
            && any(&self.cluster, |name| fits(name, &finding.cluster))
            && any(&self.rule, |rule| rule == finding.rule)
            && any(&self.verdict, |verdict| verdict == finding.verdict)
            && (!self.would_deny || finding.would_be_denied())
            && any(&self.requester, |pattern| User::is_named_by(&user.name, pattern))
            && any(&self.kind, |kind| kind.eq_ignore_ascii_case(&object.kind) || kind.eq_ignore_ascii_case(&full_kind))
            && any(&self.name, |name| fits(name, &object.name))
            && self.since.and_then(|since| now.checked_sub(since).ok()).is_none_or(|horizon| *last_time >= horizon)
    }
}

/// A flag that was not given admits everything.
fn any(values: &[String], holds: impl Fn(&str) -> bool) -> bool {
    values.is_empty() || values.iter().any(|value| holds(value))
}
