//! What the types cannot say about a policy. Each check refuses an entry that would do nothing, or far more than its
//! writer meant.

use jiff::tz::TimeZone;

use super::matching::{Kind, Operator, Pattern, Place, Selector, Subjects};
use super::node::Node;
use super::problem::Problem;
use super::window::Window;
use super::{Binding, Exemption, Guardrail, Policy, Scope};
use crate::model::ObjectKey;

/// The kinds that are named most, so that a slip in one of them can be told from a custom kind.
pub const COMMON_KINDS: [(&str, &str); 16] = [
    ("ConfigMap", ""),
    ("Secret", ""),
    ("Service", ""),
    ("ServiceAccount", ""),
    ("Namespace", ""),
    ("PersistentVolume", ""),
    ("PersistentVolumeClaim", ""),
    ("Deployment", "apps"),
    ("StatefulSet", "apps"),
    ("DaemonSet", "apps"),
    ("Job", "batch"),
    ("CronJob", "batch"),
    ("Ingress", "networking.k8s.io"),
    ("NetworkPolicy", "networking.k8s.io"),
    ("StorageClass", "storage.k8s.io"),
    ("CustomResourceDefinition", "apiextensions.k8s.io"),
];

/// All of them, in the order of the file.
pub fn problems(policy: &Policy, root: &Node) -> Vec<Problem> {
    let mut check = Check { root, problems: Vec::new() };
    check.settings(policy);
    for (n, Binding { users, groups, service_accounts, owns }) in policy.owners.iter().enumerate() {
        let path = format!("owners.{n}");
        check.subjects(&path, &Subjects { users, groups, service_accounts });
        check.that(!owns.is_empty(), &path, "this entry has no \"owns\", so it binds nothing");
        check.each(&format!("{path}.owns"), owns, pattern_flaw);
    }
    for (n, Scope { rules, namespaces, namespace_selector, kinds, tools }) in policy.scopes.iter().enumerate() {
        let path = format!("scopes.{n}");
        check.that(!rules.is_empty(), &path, "this scope has no \"rules\", so it changes nothing");
        check.place(&path, &Place { namespaces, namespace_selector, kinds, tools });
    }
    for (n, exemption) in policy.exemptions.iter().enumerate() {
        let Exemption { users, groups, service_accounts, namespaces, namespace_selector, kinds, tools, .. } = exemption;
        let path = format!("exemptions.{n}");
        check.subjects(&path, &Subjects { users, groups, service_accounts });
        check.place(&path, &Place { namespaces, namespace_selector, kinds, tools });
    }
    for (n, guardrail) in policy.guardrails.iter().enumerate() {
        let path = format!("guardrails.{n}");
        let mut others = policy.guardrails.iter().take(n);
        let taken = format!("another guardrail is named {:?}", guardrail.name);
        check.that(others.all(|other| other.name != guardrail.name), &format!("{path}.name"), taken);
        check.guardrail(&path, guardrail);
    }
    check.problems.sort_by_key(|problem| problem.line);
    check.problems
}

struct Check<'a> {
    root: &'a Node,
    problems: Vec<Problem>,
}

impl Check<'_> {
    fn that(&mut self, holds: bool, path: &str, cause: impl Into<String>) {
        if !holds {
            self.problems.push(Problem::at(self.root.line_of(path), cause));
        }
    }

    /// Checks each item of the list at `path`.
    fn each<T>(&mut self, path: &str, items: &[T], flaw: impl Fn(&T) -> Option<String>) {
        for (n, cause) in items.iter().enumerate().filter_map(|(n, item)| Some((n, flaw(item)?))) {
            self.that(false, &format!("{path}.{n}"), cause);
        }
    }

    fn settings(&mut self, policy: &Policy) {
        let (mass_prune, argocd) = (&policy.mass_prune, &policy.argocd);
        self.that((1..=100).contains(&mass_prune.percent), "massPrune.percent", "percent must be from 1 to 100");
        self.that(mass_prune.min_objects > 0, "massPrune.minObjects", "minObjects must be at least 1");
        let Policy { mass_teardown, workload_loss, delete_budget, handover, .. } = policy;
        self.that(mass_teardown.percent <= 100, "massTeardown.percent", "percent must be from 0 to 100");
        self.that(mass_teardown.min_apps > 1, "massTeardown.minApps", "minApps must be at least 2");
        self.that(workload_loss.min_apps > 1, "workloadLoss.minApps", "minApps must be at least 2");
        self.that(delete_budget.apps > 0, "deleteBudget.apps", "apps must be at least 1");
        for (path, minutes) in [("deleteBudget.minutes", delete_budget.minutes), ("handover.minutes", handover.minutes)]
        {
            self.that((1..=1440).contains(&minutes), path, "minutes must be from 1 to 1440");
        }
        let undo = &policy.undo;
        self.that(undo.valid_keep().is_some(), "undo.keep", "write a time from 1s to 2160h, such as 30m or 72h");
        self.that(undo.max_count > 0, "undo.maxCount", "maxCount must be at least 1");
        self.that((1..=1024).contains(&undo.max_mib), "undo.maxMiB", "maxMiB must be from 1 to 1024");
        let has_rights = !undo.enabled || policy.reads_secrets();
        self.that(has_rights, "undo.enabled", "undo saves Secrets, so it needs readSecrets: true");
        self.that(is_name(&argocd.namespace, "-"), "argocd.namespace", "that is not the name of a namespace");
        self.that(is_label_key(&argocd.tracking_label), "argocd.trackingLabel", "that is not the key of a label");
        self.each("deployAccounts", &policy.deploy_accounts, account_flaw);
        self.each("foreignMetadata.managers", &policy.foreign_metadata.managers, |name| {
            (name.is_empty() || name.contains('*')).then(|| "write a field manager's whole name".into())
        });
    }

    fn subjects(&mut self, path: &str, Subjects { users, groups, service_accounts }: &Subjects) {
        let is_anyone = !(users.is_empty() && groups.is_empty() && service_accounts.is_empty());
        self.that(is_anyone, path, "this entry names nobody: give it users, groups or serviceAccounts");
        self.each(&format!("{path}.users"), users, pattern_flaw);
        self.each(&format!("{path}.groups"), groups, pattern_flaw);
        self.each(&format!("{path}.serviceAccounts"), service_accounts, account_flaw);
    }

    fn place(&mut self, path: &str, place: &Place) {
        self.each(&format!("{path}.namespaces"), place.namespaces, |Pattern(text)| {
            let is_sound = text == "*" || is_name(text.strip_suffix('*').unwrap_or(text), "-");
            (!is_sound).then(|| format!("{text:?} is not a namespace's name, or the start of one followed by *"))
        });
        self.each(&format!("{path}.kinds"), place.kinds, kind_flaw);
        self.selector(&format!("{path}.namespaceSelector"), place.namespace_selector);
    }

    fn selector(&mut self, path: &str, selector: &Selector) {
        for (key, value) in &selector.match_labels {
            let flaw = label_flaw(key, std::slice::from_ref(value));
            self.that(flaw.is_none(), &format!("{path}.matchLabels"), flaw.unwrap_or_default());
        }
        self.each(&format!("{path}.matchExpressions"), &selector.match_expressions, |expression| {
            let operator = expression.operator;
            match (operator, expression.values.is_empty()) {
                (Operator::In | Operator::NotIn, true) => Some(format!("the operator {operator:?} needs values")),
                (Operator::Exists | Operator::DoesNotExist, false) => {
                    Some(format!("the operator {operator:?} takes no values"))
                }
                _ => label_flaw(&expression.key, &expression.values),
            }
        });
    }

    fn guardrail(&mut self, path: &str, guardrail: &Guardrail) {
        let Guardrail { name, kinds, namespaces, namespace_selector, selector, .. } = guardrail;
        let cause = "a guardrail's name is for RBAC: use up to 63 lower-case letters, digits, dashes and dots";
        self.that(is_name(name, "-."), &format!("{path}.name"), cause);
        let is_narrowed =
            !(kinds.is_empty() && namespaces.is_empty() && namespace_selector.is_empty() && selector.is_empty());
        let cause =
            "this guardrail would protect everything: give it kinds, namespaces, a namespaceSelector or a selector";
        self.that(is_narrowed, path, cause);
        self.place(path, &guardrail.place());
        self.selector(&format!("{path}.selector"), selector);
        self.each(&format!("{path}.kinds"), kinds, |Kind(text)| {
            let (kind, group) = text.split_once('.').unwrap_or((text, ""));
            let is_unseen = ObjectKey::new(group, kind, "", "").is_never_intercepted();
            is_unseen.then(|| format!("gcguard never sees the delete of a {kind}, so no guardrail can protect one"))
        });
        self.freeze(path, guardrail);
    }

    fn freeze(&mut self, path: &str, Guardrail { during, time_zone, .. }: &Guardrail) {
        let (windows_at, zone_at) = (format!("{path}.during"), format!("{path}.timeZone"));
        match (during, time_zone) {
            (Some(_), None) => self.that(false, &windows_at, "a freeze needs a timeZone, such as Europe/Berlin or UTC"),
            (None, Some(_)) => self.that(false, &zone_at, "timeZone does nothing without \"during\""),
            (_, Some(zone)) if !TimeZone::get(zone).is_ok_and(|zone| !zone.is_unknown()) => {
                let cause = format!("{zone:?} is not the name of a time zone, such as Europe/Berlin or UTC");
                self.that(false, &zone_at, cause);
            }
            _ => {}
        }
        let Some(windows) = during else { return };
        self.that(!windows.is_empty(), &windows_at, "this freeze has no window, so it never holds");
        self.each(&windows_at, windows, Window::flaw);
    }
}

fn is_name(text: &str, marks: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || marks.contains(c))
}

fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("k8s.io", text));
    prefix.split('.').all(|part| is_name(part, "-")) && !name.is_empty() && is_label_value(name)
}

fn label_flaw(key: &str, values: &[String]) -> Option<String> {
    if !is_label_key(key) {
        return Some(format!("{key:?} is not the key of a label"));
    }
    let odd = values.iter().find(|value| !is_label_value(value))?;
    Some(format!("{odd:?} is not a value that a label can have"))
}

/// Whether a policy can name this requester, and no other, by its name as it is.
pub fn is_valid_name(name: &str) -> bool {
    !name.contains('*') && pattern_flaw(&Pattern(name.into())).is_none()
}

pub fn is_valid_kind(kind: &str) -> bool {
    kind_flaw(&Kind(kind.into())).is_none()
}

fn pattern_flaw(Pattern(text): &Pattern) -> Option<String> {
    if text.is_empty() || text.trim() != text {
        return Some(format!("{text:?} is empty, or has a space at one end"));
    }
    text.strip_suffix('*').unwrap_or(text).contains('*').then(|| format!("{text:?} may have a * only at its end"))
}

fn account_flaw(pattern @ Pattern(text): &Pattern) -> Option<String> {
    let is_sound = match text.strip_suffix('*') {
        Some(prefix) => prefix.splitn(2, '/').all(|part| part.is_empty() || is_name(part, "-.")),
        None => text.split_once('/').is_some_and(|(namespace, name)| {
            is_name(namespace, "-") && name.split('.').all(|part| part.len() > 63 || is_name(part, "-"))
        }),
    };
    let meant = text.trim_start_matches("system:serviceaccount:").replace(':', "/");
    let example = if meant == *text { "flux-system/helm-controller" } else { &meant };
    pattern_flaw(pattern).or_else(|| (!is_sound).then(|| format!("write {text:?} as namespace/name: {example}")))
}

fn kind_flaw(Kind(text): &Kind) -> Option<String> {
    let (kind, group) = text.split_once('.').map_or((&**text, None), |(kind, group)| (kind, Some(group)));
    for (common, home) in COMMON_KINDS {
        let is_like = |ending| kind.eq_ignore_ascii_case(&format!("{common}{ending}"));
        let is_astray = group.is_some_and(|group| matches!(group, "core" | "extensions") || is_version(group));
        if ["", "s", "es"].into_iter().any(is_like)
            && (is_astray || (kind != common && group.is_none_or(|it| it == home)))
        {
            let meant = format!("{common}.{home}");
            return Some(format!("{text:?} is not a kind. Did you mean {:?}?", meant.trim_end_matches('.')));
        }
    }
    let is_sound = kind.starts_with(|c: char| c.is_ascii_uppercase())
        && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && group.is_none_or(|group| !is_version(group) && group.split('.').all(|part| is_name(part, "-")));
    let advice = "write it as in a manifest, then a dot and its group, with no version: ConfigMap, Deployment.apps";
    (!is_sound).then(|| format!("{text:?} is not a kind: {advice}"))
}

/// Whether it starts as in kubectl's `Deployment.v1.apps`.
fn is_version(group: &str) -> bool {
    let first = group.split('.').next().and_then(|first| first.strip_prefix('v')).unwrap_or_default();
    first.starts_with(|c: char| c.is_ascii_digit())
        && ["", "alpha", "beta"].contains(&first.trim_matches(char::is_numeric))
}
