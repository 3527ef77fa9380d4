//! Prometheus metrics. They are counted after the decision, and no label has more values than a fixed bound.

mod blocked;
mod reads;
mod registry;

use std::time::{Duration, Instant};

use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use self::blocked::Blocked;
pub use self::reads::LiveReads;
pub use self::registry::{Labels, gauge_value, register};
use crate::model::{Decision, Request, RuleId, Verdict};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PREFIX: &str = "gcguard";
const VERDICTS: [Verdict; 4] = [Verdict::Deny, Verdict::Warn, Verdict::Audit, Verdict::Override];
const SECONDS: [f64; 12] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0, 10.0];

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    findings: Family<Labels<3>, Counter>,
    person_denials: Family<Labels<1>, Counter>,
    blocked: Blocked,
    pub invalid_requests: Counter,
    pub refused_callers: Counter,
    pub policy: PolicyLoads,
    pub audit_records: Writes,
    pub local_records: Writes,
    pub events: Writes,
}

#[derive(Clone, Default)]
pub struct PolicyLoads {
    pub reloads: Counter,
    pub failed: Gauge,
}

/// The metrics of one sink that stores findings in the cluster: `AuditRecord`s, their copies in namespaces, or Events.
#[derive(Clone)]
pub struct Writes {
    /// Findings that were stored.
    pub written: Counter,
    /// Findings that were given up on.
    pub dropped: Counter,
    /// Findings that wait.
    pub pending: Gauge,
    /// Calls to the API server.
    pub calls: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix(PREFIX);
        let requests = register(&mut registry, "requests", "Reviews answered, by their most severe verdict");
        let findings = register(&mut registry, "findings", "Findings, one an audit line");
        let person_denials = register(&mut registry, "person_denials", "Real requests of people that were refused");
        let invalid_requests = register(&mut registry, "invalid_requests", "Calls that held no readable review");
        let refused_callers =
            register(&mut registry, "refused_callers", "Connections from tenants' Pods that were closed");
        let durations: Family<_, _, fn() -> Histogram> = Family::new_with_constructor(|| Histogram::new(SECONDS));
        registry.register("request_duration_seconds", "From a review's headers to its answer", durations.clone());
        let policy = PolicyLoads {
            reloads: register(&mut registry, "policy_reloads", "Changed policy files that were taken up"),
            failed: register(&mut registry, "policy_load_failed", "1 while the policy file is bad, and not in force"),
        };
        let [audit_records, local_records, events] = Writes::register(&mut registry, ["record", "local", "event"]);
        let blocked = Blocked::default();
        let metrics = Self {
            registry,
            requests,
            durations,
            findings,
            person_denials,
            blocked,
            invalid_requests,
            refused_callers,
            policy,
            audit_records,
            local_records,
            events,
        };
        metrics.start_at_zero();
        metrics
    }
}

impl Writes {
    fn register<const N: usize>(registry: &mut Registry, sinks: [&'static str; N]) -> [Self; N] {
        type BySink<M> = Family<Labels<1>, M>;
        let written: BySink<Counter> = register(registry, "audit_written", "Findings stored in the cluster");
        let dropped: BySink<Counter> = register(registry, "audit_dropped", "Findings never stored in the cluster");
        let pending: BySink<Gauge> = register(registry, "audit_pending", "Findings that wait to be stored");
        let calls: BySink<Counter> = register(registry, "audit_api_calls", "Calls made to store and expire findings");
        sinks.map(|sink| [("sink", sink)]).map(|labels| Self {
            written: written.get_or_create_owned(&labels),
            dropped: dropped.get_or_create_owned(&labels),
            pending: pending.get_or_create_owned(&labels),
            calls: calls.get_or_create_owned(&labels),
        })
    }
}

impl Metrics {
    /// Creates every series at zero. `increase()` misses a series' first increment otherwise, and that may be the one
    /// denial that an alert is for.
    fn start_at_zero(&self) {
        for verdict in VERDICTS.map(Verdict::as_str).into_iter().chain(["allow"]) {
            for operation in ["CREATE", "DELETE", "UPDATE"] {
                self.requests.get_or_create_owned(&[("operation", operation), ("verdict", verdict)]);
            }
            self.durations.get_or_create_owned(&[("verdict", verdict)]);
        }
        for rule in RuleId::ALL {
            self.person_denials.get_or_create_owned(&[("rule", rule.as_str())]);
            for verdict in VERDICTS {
                self.findings.get_or_create_owned(&finding_labels(rule, verdict, false));
            }
        }
    }

    /// `is_by_hub` says that the requester is a controller, whatever its name.
    pub fn answered(&self, request: &Request, is_by_hub: bool, decision: &Decision, took: Duration) {
        let verdict = ("verdict", decision.rulings.first().map_or("allow", |ruling| ruling.verdict.as_str()));
        self.requests.get_or_create(&[("operation", request.operation_name()), verdict]).inc();
        self.durations.get_or_create(&[verdict]).observe(took.as_secs_f64());
        for ruling in &decision.rulings {
            self.findings.get_or_create(&finding_labels(ruling.finding.rule, ruling.verdict, request.dry_run)).inc();
        }
        if let Some(denial) = decision.denial()
            && !request.dry_run
        {
            // Only a controller retries unnoticed. A person sees the denial.
            if is_by_hub || !request.user.is_person() {
                self.blocked.note(&request.user.name, denial.rule, &request.object.key, Instant::now());
            } else if !decision.is_provisional {
                self.person_denials.get_or_create(&[("rule", denial.rule.as_str())]).inc();
            }
        }
    }

    /// `add_current` registers the metrics that are read off the server at this scrape.
    pub fn render(&self, add_current: impl FnOnce(&mut Registry)) -> Result<String, std::fmt::Error> {
        let mut current = Registry::with_prefix(PREFIX);
        add_current(&mut current);
        self.blocked.register(&mut current, Instant::now());
        let mut text = String::new();
        encode_registry(&mut text, &self.registry)?;
        encode_registry(&mut text, &current)?;
        encode_eof(&mut text)?;
        Ok(text)
    }
}

fn finding_labels(rule: RuleId, verdict: Verdict, is_dry_run: bool) -> Labels<3> {
    [("rule", rule.as_str()), ("verdict", verdict.as_str()), ("dry_run", if is_dry_run { "true" } else { "false" })]
}
