//! The checks that a policy's types cannot express. Each refuses an entry that would do nothing, or far more than its
//! writer meant.

use jiff::tz::TimeZone;

use super::document::Policy;
use super::guardrail::Guardrail;
use super::matching::{Conditions, Expression, Kind, Operator, Pattern, Selector, Subjects};
use super::node::Node;
use super::problem::Problem;
use super::{rows, syntax};
use crate::model::{ObjectKey, User};

/// Every problem of the policy, in the order of the file.
pub fn problems(policy: &Policy, root: &Node) -> Vec<Problem> {
    let mut check = Check { root, problems: Vec::new() };
    check.thresholds(policy);
    check.undo(policy);
    check.tool_settings(policy);
    for (n, binding) in policy.owners.iter().enumerate() {
        let path = format!("owners.{n}");
        check.subjects(&path, &binding.subjects());
        check.that(!binding.owns.is_empty(), &path, "this entry has no \"owns\", so it binds nothing");
        check.patterns(&format!("{path}.owns"), &binding.owns, syntax::pattern_flaw);
    }
    for (n, scope) in policy.scopes.iter().enumerate() {
        let path = format!("scopes.{n}");
        check.that(!scope.rules.is_empty(), &path, "this scope has no \"rules\", so it changes nothing");
        check.conditions(&path, &scope.conditions());
    }
    for (n, exemption) in policy.exemptions.iter().enumerate() {
        let path = format!("exemptions.{n}");
        check.subjects(&path, &exemption.subjects());
        check.conditions(&path, &exemption.conditions());
    }
    check.names("supervised", &policy.supervised.subjects());
    let has_everyone = policy.supervises(&User::named("", &[]));
    check.that(!has_everyone, "supervised", "with everyone supervised, nobody could set an override or pause");
    for (n, guardrail) in policy.guardrails.iter().enumerate() {
        let path = format!("guardrails.{n}");
        if policy.guardrails.iter().take(n).any(|earlier| earlier.name == guardrail.name) {
            check.report(&format!("{path}.name"), format!("another guardrail is named {:?}", guardrail.name));
        }
        check.guardrail(&path, guardrail);
    }
    for (n, row) in policy.kinds.iter().enumerate() {
        let path = format!("kinds.{n}");
        if policy.kinds.iter().take(n).any(|earlier| earlier.kind == row.kind) {
            check.report(
                &format!("{path}.kind"),
                format!("another row is for {:?}: merge the two", row.kind.to_string()),
            );
        }
        for (field, cause) in rows::flaws(row) {
            check.report(&format!("{path}.{field}"), cause);
        }
    }
    check.problems.sort_by_key(|problem| problem.line);
    check.problems
}

/// Collects problems. A `path` such as `scopes.0.kinds` says which line each is reported on.
struct Check<'a> {
    root: &'a Node,
    problems: Vec<Problem>,
}

impl Check<'_> {
    fn report(&mut self, path: &str, cause: impl Into<String>) {
        self.problems.push(Problem::at(self.root.line_of(path), cause));
    }

    fn that(&mut self, is_valid: bool, path: &str, cause: impl Into<String>) {
        if !is_valid {
            self.report(path, cause);
        }
    }

    /// Checks each item of the list at `path`.
    fn each<T>(&mut self, path: &str, items: &[T], flaw: impl Fn(&T) -> Option<String>) {
        for (n, item) in items.iter().enumerate() {
            if let Some(cause) = flaw(item) {
                self.report(&format!("{path}.{n}"), cause);
            }
        }
    }

    fn patterns(&mut self, path: &str, patterns: &[Pattern], flaw: fn(&str) -> Option<String>) {
        self.each(path, patterns, |Pattern(text)| flaw(text));
    }

    fn thresholds(&mut self, policy: &Policy) {
        let Policy { mass_prune, mass_teardown, workload_loss, delete_budget, handover, .. } = policy;
        self.that((1..=100).contains(&mass_prune.percent), "massPrune.percent", "percent must be from 1 to 100");
        self.that(mass_prune.min_objects > 0, "massPrune.minObjects", "minObjects must be at least 1");
        self.that(mass_teardown.percent <= 100, "massTeardown.percent", "percent must be from 0 to 100");
        self.that(mass_teardown.min_apps > 1, "massTeardown.minApps", "minApps must be at least 2");
        self.that(workload_loss.min_apps > 1, "workloadLoss.minApps", "minApps must be at least 2");
        self.that(delete_budget.apps > 0, "deleteBudget.apps", "apps must be at least 1");
        self.minutes("deleteBudget.minutes", delete_budget.minutes);
        self.minutes("handover.minutes", handover.minutes);
    }

    fn minutes(&mut self, path: &str, minutes: u16) {
        self.that((1..=1440).contains(&minutes), path, "minutes must be from 1 to 1440");
    }

    fn undo(&mut self, policy: &Policy) {
        let undo = &policy.undo;
        self.that(undo.valid_keep().is_some(), "undo.keep", "write a time from 1s to 2160h, such as 30m or 72h");
        self.that(undo.max_count > 0, "undo.maxCount", "maxCount must be at least 1");
        self.that((1..=1024).contains(&undo.max_mib), "undo.maxMiB", "maxMiB must be from 1 to 1024");
        if undo.enabled && !policy.reads_secrets() {
            self.report("undo.enabled", "undo saves Secrets, so it needs readSecrets: true");
        }
    }

    fn tool_settings(&mut self, policy: &Policy) {
        let argocd = &policy.argocd;
        self.that(syntax::is_name(&argocd.namespace, "-"), "argocd.namespace", "that is not the name of a namespace");
        self.that(
            syntax::is_label_key(&argocd.tracking_label),
            "argocd.trackingLabel",
            "that is not the key of a label",
        );
        self.patterns("deployAccounts", &policy.deploy_accounts, syntax::account_flaw);
        self.names("hubs", &policy.hubs.subjects());
        let is_anyone = policy.is_hub(&User::named("", &[]));
        self.that(!is_anyone, "hubs", "this takes everyone for a hub, so nothing that a hub deploys would be guarded");
        self.each("foreignMetadata.managers", &policy.foreign_metadata.managers, |name| {
            syntax::field_manager_flaw(name)
        });
    }

    fn subjects(&mut self, path: &str, subjects: &Subjects) {
        self.that(!subjects.is_empty(), path, "this entry names nobody: give it users, groups or serviceAccounts");
        self.names(path, subjects);
    }

    fn names(&mut self, path: &str, Subjects { users, groups, service_accounts }: &Subjects) {
        self.patterns(&format!("{path}.users"), users, syntax::pattern_flaw);
        self.patterns(&format!("{path}.groups"), groups, syntax::pattern_flaw);
        self.patterns(&format!("{path}.serviceAccounts"), service_accounts, syntax::account_flaw);
    }

    fn conditions(&mut self, path: &str, conditions: &Conditions) {
        self.patterns(&format!("{path}.namespaces"), conditions.namespaces, syntax::namespace_flaw);
        self.each(&format!("{path}.kinds"), conditions.kinds, |Kind(text)| syntax::kind_flaw(text));
        self.selector(&format!("{path}.namespaceSelector"), conditions.namespace_selector);
    }

    fn selector(&mut self, path: &str, selector: &Selector) {
        for (key, value) in &selector.match_labels {
            if let Some(cause) = syntax::label_flaw(key, std::slice::from_ref(value)) {
                self.report(&format!("{path}.matchLabels"), cause);
            }
        }
        self.each(&format!("{path}.matchExpressions"), &selector.match_expressions, expression_flaw);
    }

    fn guardrail(&mut self, path: &str, guardrail: &Guardrail) {
        let Guardrail { name, kinds, selector, .. } = guardrail;
        if !syntax::is_name(name, "-.") {
            let cause = "a guardrail's name is for RBAC: use up to 63 lower-case letters, digits, dashes and dots";
            self.report(&format!("{path}.name"), cause);
        }
        if guardrail.conditions().match_everything() && selector.is_empty() {
            let cause =
                "this guardrail would protect everything: give it kinds, namespaces, a namespaceSelector or a selector";
            self.report(path, cause);
        }
        self.conditions(path, &guardrail.conditions());
        self.selector(&format!("{path}.selector"), selector);
        self.each(&format!("{path}.kinds"), kinds, guarded_kind_flaw);
        self.freeze(path, guardrail);
    }

    fn freeze(&mut self, path: &str, Guardrail { during, time_zone, .. }: &Guardrail) {
        let during_path = format!("{path}.during");
        let zone_path = format!("{path}.timeZone");
        match (during, time_zone) {
            (Some(_), None) => self.report(&during_path, "a freeze needs a timeZone, such as Europe/Berlin or UTC"),
            (None, Some(_)) => self.report(&zone_path, "timeZone does nothing without \"during\""),
            (_, Some(zone)) if !is_time_zone(zone) => {
                let cause = format!("{zone:?} is not the name of a time zone, such as Europe/Berlin or UTC");
                self.report(&zone_path, cause);
            }
            _ => {}
        }
        let Some(windows) = during else { return };
        self.that(!windows.is_empty(), &during_path, "this freeze has no window, so it never holds");
        self.each(&during_path, windows, |window| window.flaw().map(|flaw| flaw.to_string()));
    }
}

fn expression_flaw(Expression { key, operator, values }: &Expression) -> Option<String> {
    match operator {
        Operator::In | Operator::NotIn if values.is_empty() => Some(format!("the operator {operator:?} needs values")),
        Operator::Exists | Operator::DoesNotExist if !values.is_empty() => {
            Some(format!("the operator {operator:?} takes no values"))
        }
        _ => syntax::label_flaw(key, values),
    }
}

fn guarded_kind_flaw(Kind(text): &Kind) -> Option<String> {
    let (kind, group) = text.split_once('.').unwrap_or((text, ""));
    let is_never_seen = ObjectKey::new(group, kind, "", "").is_never_intercepted();
    is_never_seen.then(|| format!("gcguard never sees the delete of a {kind}, so no guardrail can protect one"))
}

fn is_time_zone(name: &str) -> bool {
    TimeZone::get(name).is_ok_and(|zone| !zone.is_unknown())
}
