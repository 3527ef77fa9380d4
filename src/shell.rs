//! The shell commands that messages print. Each stands in backticks, and every word from the cluster is quoted.

use std::collections::BTreeMap;

use crate::model::{Object, ObjectKey, names};
use crate::text::quoted;

/// A command from its words.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    format!("`{}`", words.into_iter().map(quoted).collect::<Vec<_>>().join(" "))
}

/// `TYPE/NAME`, not yet quoted.
pub fn target(key: &ObjectKey) -> String {
    let kind = key.kind().to_lowercase();
    match key.group() {
        "" => format!("{kind}/{}", key.name()),
        group => format!("{kind}.{group}/{}", key.name()),
    }
}

/// `kubectl VERB TYPE/NAME -n NAMESPACE ARGUMENTS`.
pub fn kubectl(verb: &str, key: &ObjectKey, arguments: &[&str]) -> String {
    let target = target(key);
    let namespace = ["-n", key.namespace()].into_iter().filter(|_| !key.namespace().is_empty());
    command(["kubectl", verb, &target].into_iter().chain(namespace).chain(arguments.iter().copied()))
}

fn edit(verb: &str, key: &ObjectKey, changes: &[&str]) -> String {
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
    kubectl(verb, key, &[&[manager.as_str(), "--overwrite"], changes].concat())
}

/// Each change is `KEY=VALUE`, or `KEY-` to remove it.
pub fn annotate(key: &ObjectKey, changes: &[&str]) -> String {
    edit("annotate", key, changes)
}

/// Each change is `KEY=VALUE`, or `KEY-` to remove it.
pub fn label(key: &ObjectKey, changes: &[&str]) -> String {
    edit("label", key, changes)
}

/// Sets an override, and clears an old end time that would void it.
pub fn allow(object: &Object, annotation: &str) -> String {
    let (set, clear) = (format!("{annotation}=REASON"), format!("{}-", names::ALLOW_UNTIL));
    if object.meta.annotations.contains_key(names::ALLOW_UNTIL) {
        annotate(&object.key, &[&set, &clear])
    } else {
        annotate(&object.key, &[&set])
    }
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
