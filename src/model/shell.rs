//! The shell commands that messages print.

use std::collections::BTreeMap;

use super::{Command, Message, Object, ObjectKey, Right, message, names};

/// From its words, of which the first is the program.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> Command {
    let mut words = words.into_iter();
    let program = words.next().unwrap_or_default();
    Command::new(program, words)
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

pub fn kubectl(verb: &str, key: &ObjectKey, arguments: &[&str]) -> Command {
    let right = match verb {
        "patch" if arguments.contains(&"--subresource=status") => Some(Right::WriteStatus(key.clone())),
        "annotate" | "label" | "patch" => Some(Right::Patch(key.clone())),
        "delete" => Some(Right::Delete(key.clone())),
        _ => None,
    };
    about("kubectl", verb, key, arguments).needing(right)
}

/// `PROGRAM VERB TYPE/NAME -n NAMESPACE ARGUMENTS`.
pub fn about(program: &str, verb: &str, key: &ObjectKey, arguments: &[&str]) -> Command {
    let target = target(key);
    let mut words = vec![program, verb, &target];
    if !key.namespace().is_empty() {
        words.extend(["-n", key.namespace()]);
    }
    words.extend(arguments);
    command(words)
}

fn field_manager_flag() -> String {
    format!("--field-manager={}", names::FIELD_MANAGER)
}

/// `verb` is `annotate` or `label`.
fn edit(verb: &str, object: &Object, changes: &[&str]) -> Command {
    let Object { key, meta, .. } = object;
    // `kubectl annotate` and `kubectl label` would take such a name for one of the changes. RBAC objects can have one.
    if key.name().contains('=') || key.name().ends_with('-') {
        let changes = changes.iter().map(|change| match change.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (change.trim_end_matches('-'), None),
        });
        let field = if verb == "label" { "labels" } else { "annotations" };
        let patch = serde_json::json!({"metadata": {field: changes.collect::<BTreeMap<_, _>>()}});
        return merge_patch(object, &patch);
    }
    let present = if verb == "label" { &meta.labels } else { &meta.annotations };
    let overwrites =
        changes.iter().any(|change| change.split_once('=').is_some_and(|(it, _)| present.contains_key(it)));
    let manager = field_manager_flag();
    let mut arguments = vec![manager.as_str()];
    if overwrites {
        arguments.push("--overwrite");
    }
    arguments.extend(changes);
    kubectl(verb, key, &arguments)
}

/// Each change is `KEY=VALUE`, or `KEY-` to remove it.
pub fn annotate(object: &Object, changes: &[&str]) -> Command {
    edit("annotate", object, changes)
}

/// Each change is `KEY=VALUE`, or `KEY-` to remove it.
pub fn label(object: &Object, changes: &[&str]) -> Command {
    edit("label", object, changes)
}

/// With gcguard's field manager, since Flux takes off what kubectl's has set.
pub fn merge_patch(object: &Object, patch: &serde_json::Value) -> Command {
    let manager = field_manager_flag();
    kubectl("patch", &object.key, &[&manager, "--type=merge", "-p", &patch.to_string()])
}

/// As `KEY=VALUE`, where `present` is the value now. A write that changes nothing would not start the hour again.
pub fn for_an_hour(present: Option<&str>) -> String {
    format!("{}={}", names::ALLOW_FOR, if present == Some("1h") { "60m" } else { "1h" })
}

/// Sets an override for an hour, and clears an old end. A message holds no time, so it gives the length.
pub fn allow(object: &Object, annotation: &str) -> Command {
    let set = format!("{annotation}=REASON");
    if object.meta.annotations.contains_key(names::ALLOW_UNTIL) {
        annotate(object, &[&set, &for_an_hour(None), &format!("{}-", names::ALLOW_UNTIL)])
    } else {
        annotate(object, &[&set, &for_an_hour(object.annotation(names::ALLOW_FOR))])
    }
}

/// The closing sentence of most denials.
pub fn to_delete_anyway(object: &Object) -> Message {
    message!["To delete it anyway, first run ", allow(object, names::ALLOW_DELETE)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_stays_one_argument() {
        let key = ObjectKey::new("rbac.authorization.k8s.io", "ClusterRole", "", "a; rm -rf $HOME");
        assert_eq!(
            kubectl("get", &key, &[]).line(),
            "kubectl get 'clusterrole.rbac.authorization.k8s.io/a; rm -rf $HOME'"
        );
    }
}
