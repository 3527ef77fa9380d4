//! The shell commands that messages print. Each stands in backticks, and every word from the cluster is quoted.

use std::collections::BTreeMap;

use crate::formats::text::quoted;
use crate::model::{Object, ObjectKey, names};

/// A command from its words.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    format!("`{}`", words.into_iter().map(quoted).collect::<Vec<_>>().join(" "))
}

/// `TYPE/NAME`, not yet quoted.
pub fn target(key: &ObjectKey) -> String {
    let kind = key.kind().to_lowercase();
    // The full names of these two would be a fifth of a message.
    if key.is_crd() || key.is_pvc() {
        return format!("{}/{}", if key.is_crd() { "crd" } else { "pvc" }, key.name());
    }
    match key.group() {
        "" => format!("{kind}/{}", key.name()),
        group => format!("{kind}.{group}/{}", key.name()),
    }
}

pub fn kubectl(verb: &str, key: &ObjectKey, arguments: &[&str]) -> String {
    about("kubectl", verb, key, arguments)
}

/// `PROGRAM VERB TYPE/NAME -n NAMESPACE ARGUMENTS`.
pub fn about(program: &str, verb: &str, key: &ObjectKey, arguments: &[&str]) -> String {
    let target = target(key);
    let namespace = ["-n", key.namespace()].into_iter().filter(|_| !key.namespace().is_empty());
    command([program, verb, &target].into_iter().chain(namespace).chain(arguments.iter().copied()))
}

fn edit(verb: &str, Object { key, meta, .. }: &Object, changes: &[&str]) -> String {
    let manager = format!("--field-manager={}", names::FIELD_MANAGER);
    // `kubectl annotate` and `kubectl label` would take such a name for one of the changes. RBAC objects can have one.
    if key.name().contains('=') || key.name().ends_with('-') {
        let changes = changes.iter().map(|change| match change.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (change.trim_end_matches('-'), None),
        });
        let field = if verb == "label" { "labels" } else { "annotations" };
        let patch = serde_json::json!({"metadata": {field: changes.collect::<BTreeMap<_, _>>()}});
        return kubectl("patch", key, &[&manager, "--type=merge", "-p", &patch.to_string()]);
    }
    let present = if verb == "label" { &meta.labels } else { &meta.annotations };
    let overwrites =
        changes.iter().any(|change| change.split_once('=').is_some_and(|(it, _)| present.contains_key(it)));
    let flags = [manager.as_str()].into_iter().chain(overwrites.then_some("--overwrite"));
    kubectl(verb, key, &flags.chain(changes.iter().copied()).collect::<Vec<_>>())
}

/// Each change is `KEY=VALUE`, or `KEY-` to remove it.
pub fn annotate(object: &Object, changes: &[&str]) -> String {
    edit("annotate", object, changes)
}

/// Each change is `KEY=VALUE`, or `KEY-` to remove it.
pub fn label(object: &Object, changes: &[&str]) -> String {
    edit("label", object, changes)
}

/// As `KEY=VALUE`, where `present` is the value now. A write that changes nothing would not start the hour again.
pub fn for_an_hour(present: Option<&str>) -> String {
    format!("{}={}", names::ALLOW_FOR, if present == Some("1h") { "60m" } else { "1h" })
}

/// Sets an override for an hour, and clears an old end. A message holds no time, so it gives the length.
pub fn allow(object: &Object, annotation: &str) -> String {
    let has_end = object.meta.annotations.contains_key(names::ALLOW_UNTIL);
    let (set, length) =
        (format!("{annotation}=REASON"), for_an_hour(object.annotation(names::ALLOW_FOR).filter(|_| !has_end)));
    let clear = format!("{}-", names::ALLOW_UNTIL);
    annotate(object, &[&*set, &length].into_iter().chain(has_end.then_some(&*clear)).collect::<Vec<_>>())
}

/// The closing sentence of most denials.
pub fn to_delete_anyway(object: &Object) -> String {
    format!("To delete it anyway, first run {}", allow(object, names::ALLOW_DELETE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_stays_one_argument() {
        let key = ObjectKey::new("rbac.authorization.k8s.io", "ClusterRole", "", "a; rm -rf $HOME");
        assert_eq!(kubectl("get", &key, &[]), "`kubectl get 'clusterrole.rbac.authorization.k8s.io/a; rm -rf $HOME'`");
    }
}
