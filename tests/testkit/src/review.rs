//! Reviews, for a test that plays the API server.

use serde_json::{Value, json};

/// The one that the API server sends when `user` deletes this stored object. `namespace/name` is a ServiceAccount.
pub fn delete_review(object: &Value, user: &str) -> Value {
    let text = |field: &str| object[field].as_str().expect("an apiVersion and a kind");
    let (group, version) = text("apiVersion").split_once('/').unwrap_or(("", text("apiVersion")));
    let kind = json!({"group": group, "version": version, "kind": text("kind")});
    let resource = json!({"group": group, "version": version, "resource": text("kind").to_lowercase() + "s"});
    let account = user.split_once('/').filter(|(space, _)| !space.contains(':'));
    let user = account.map_or(user.into(), |(space, name)| format!("system:serviceaccount:{space}:{name}"));
    let mut request = json!({
        "uid": "7c1f3a52-0b6e-4d0c-9d54-2f3f6a1b8e90", "operation": "DELETE", "name": object["metadata"]["name"],
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "userInfo": {"username": user, "groups": ["system:authenticated"]},
        "object": null, "oldObject": object, "dryRun": false,
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": "DeleteOptions"},
    });
    let namespace = &object["metadata"][if text("kind") == "Namespace" { "name" } else { "namespace" }];
    if !namespace.is_null() {
        request["namespace"] = namespace.clone();
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}
