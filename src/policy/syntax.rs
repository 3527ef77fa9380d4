//! The syntax of the names, labels, patterns and kinds in a policy. Each `*_flaw` says what is wrong, if anything is.

use crate::model::kinds::{self, KindName};

const MAX_NAME_LENGTH: usize = 63;

/// The kinds that policies name most, with their groups. A near miss of one of these is a typo, not a custom kind.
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

/// Whether `text` is 1 to 63 lower-case letters, digits and characters of `punctuation`.
pub fn is_name(text: &str, punctuation: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || punctuation.contains(c))
}

fn is_domain(text: &str) -> bool {
    text.split('.').all(|part| is_name(part, "-"))
}

fn is_label_value(text: &str) -> bool {
    text.len() <= MAX_NAME_LENGTH && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn is_label_key(text: &str) -> bool {
    let is_key_name = |name: &str| !name.is_empty() && is_label_value(name);
    match text.split_once('/') {
        Some((prefix, name)) => is_domain(prefix) && is_key_name(name),
        None => is_key_name(text),
    }
}

pub fn label_flaw(key: &str, values: &[String]) -> Option<String> {
    if !is_label_key(key) {
        return Some(format!("{key:?} is not the key of a label"));
    }
    let invalid = values.iter().find(|value| !is_label_value(value))?;
    Some(format!("{invalid:?} is not a value that a label can have"))
}

/// Whether this user name, written into a policy as it is, would match that user and no other.
pub fn is_valid_name(name: &str) -> bool {
    !name.contains('*') && pattern_flaw(name).is_none()
}

pub fn is_valid_kind(kind: &str) -> bool {
    kind_flaw(kind).is_none()
}

pub fn pattern_flaw(text: &str) -> Option<String> {
    if text.is_empty() || text.trim() != text {
        return Some(format!("{text:?} is empty, or has a space at one end"));
    }
    let prefix = text.strip_suffix('*').unwrap_or(text);
    prefix.contains('*').then(|| format!("{text:?} may have a * only at its end"))
}

pub fn namespace_flaw(text: &str) -> Option<String> {
    let prefix = text.strip_suffix('*').unwrap_or(text);
    if text == "*" || is_name(prefix, "-") {
        return None;
    }
    Some(format!("{text:?} is not a namespace's name, or the start of one followed by *"))
}

pub fn field_manager_flaw(name: &str) -> Option<String> {
    (name.is_empty() || name.contains('*')).then(|| "write a field manager's whole name".into())
}

/// For a ServiceAccount as `namespace/name`, or a prefix of that.
pub fn account_flaw(text: &str) -> Option<String> {
    if let Some(flaw) = pattern_flaw(text) {
        return Some(flaw);
    }
    if is_account_pattern(text) {
        return None;
    }
    let corrected = text.trim_start_matches("system:serviceaccount:").replace(':', "/");
    let example = if corrected == text { "flux-system/helm-controller" } else { &corrected };
    Some(format!("write {text:?} as namespace/name: {example}"))
}

fn is_account_pattern(text: &str) -> bool {
    if let Some(prefix) = text.strip_suffix('*') {
        return prefix.splitn(2, '/').all(|part| part.is_empty() || is_name(part, "-."));
    }
    let Some((namespace, name)) = text.split_once('/') else { return false };
    // Unlike a namespace's name, a ServiceAccount's may be longer than 63 characters.
    is_name(namespace, "-") && name.split('.').all(|part| part.len() > MAX_NAME_LENGTH || is_name(part, "-"))
}

pub fn built_in_kinds() -> impl Iterator<Item = &'static KindName> {
    kinds::built_in().iter().map(|row| &row.kind).chain(kinds::built_in_data_kinds())
}

/// The few that really are in lower case, as Zalando's `postgresql` is. Any other such word is taken for a resource's name.
pub fn lower_case_kinds() -> impl Iterator<Item = String> {
    built_in_kinds().filter(|name| name.kind.starts_with(char::is_lowercase)).map(KindName::to_string)
}

/// For `Kind` or `Kind.group`.
pub fn kind_flaw(text: &str) -> Option<String> {
    if let Some(meant) = lower_case_kinds().find(|known| known.eq_ignore_ascii_case(text)) {
        return (meant != text).then(|| format!("{text:?} is not a kind. Did you mean {meant:?}?"));
    }
    let (kind, group) = match text.split_once('.') {
        Some((kind, group)) => (kind, Some(group)),
        None => (text, None),
    };
    if let Some(corrected) = corrected_kind(kind, group) {
        return Some(format!("{text:?} is not a kind. Did you mean {corrected:?}?"));
    }
    let is_valid = kind.starts_with(|c: char| c.is_ascii_uppercase())
        && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && group.is_none_or(|group| !starts_with_version(group) && is_domain(group));
    if is_valid {
        return None;
    }
    let advice = "write it as in a manifest, then a dot and its group, with no version: ConfigMap, Deployment.apps";
    Some(format!("{text:?} is not a kind: {advice}"))
}

/// The common kind that was meant, if this is one in the plural, in the wrong case or in a group where it never is.
fn corrected_kind(kind: &str, group: Option<&str>) -> Option<String> {
    let has_wrong_group =
        group.is_some_and(|group| matches!(group, "core" | "extensions") || starts_with_version(group));
    for (common_kind, common_group) in COMMON_KINDS {
        let is_similar =
            ["", "s", "es"].iter().any(|ending| kind.eq_ignore_ascii_case(&format!("{common_kind}{ending}")));
        let is_misspelled = kind != common_kind && group.is_none_or(|group| group == common_group);
        if is_similar && (has_wrong_group || is_misspelled) {
            return Some(qualified(common_kind, common_group));
        }
    }
    None
}

/// `Kind.group`, or `Kind` alone in the core group.
pub fn qualified(kind: &str, group: &str) -> String {
    if group.is_empty() { kind.to_owned() } else { format!("{kind}.{group}") }
}

/// Whether the text after the kind starts with an API version, as in kubectl's `Deployment.v1.apps`.
fn starts_with_version(group: &str) -> bool {
    let first_part = group.split('.').next().unwrap_or_default();
    let Some(version) = first_part.strip_prefix('v') else { return false };
    let maturity = version.trim_matches(char::is_numeric);
    version.starts_with(|c: char| c.is_ascii_digit()) && ["", "alpha", "beta"].contains(&maturity)
}
