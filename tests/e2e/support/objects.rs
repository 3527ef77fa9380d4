//! Plain Kubernetes objects.

use serde_json::{Value, json};
use testkit::crds;
pub use testkit::delete_review;

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    object
}

/// Sets a top-level field.
pub fn with(mut object: Value, field: &str, value: Value) -> Value {
    object[field] = value;
    object
}

pub fn labelled(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["labels"][key] = value.into();
    object
}

pub fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][key] = value.into();
    object
}

pub fn with_finalizer(mut object: Value, finalizer: &str) -> Value {
    object["metadata"]["finalizers"] = json!([finalizer]);
    object
}

/// `owner` must be as it is stored, with its uid.
pub fn owned_by(mut object: Value, owner: &Value) -> Value {
    let (api_version, uid) = (&owner["apiVersion"], &owner["metadata"]["uid"]);
    let reference = json!({"apiVersion": api_version, "kind": kind_of(owner), "name": name_of(owner), "uid": uid});
    object["metadata"]["ownerReferences"] = json!([reference]);
    object
}

pub fn protected(object: Value) -> Value {
    labelled(object, "gcguard.dev/protect", "true")
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or_default()
}

pub fn kind_of(object: &Value) -> &str {
    object["kind"].as_str().unwrap()
}

/// The API group and version.
pub fn group_version(object: &Value) -> (&str, &str) {
    let api_version = object["apiVersion"].as_str().unwrap();
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", "", name)
}

pub fn config_map(namespace: &str, name: &str) -> Value {
    with(object("v1", "ConfigMap", namespace, name), "data", json!({"colour": "blue", "size": "large"}))
}

pub fn service(namespace: &str, name: &str) -> Value {
    with(object("v1", "Service", namespace, name), "spec", json!({"selector": {"app": name}, "ports": [{"port": 80}]}))
}

/// A Service that passes a client's validation and that the API server refuses.
pub fn invalid_service(namespace: &str) -> Value {
    with(object("v1", "Service", namespace, "invalid"), "spec", json!({"ports": [{"port": 99_999}]}))
}

fn pod_template(name: &str, image: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": image}]}})
}

pub fn deployment(namespace: &str, name: &str, image: &str) -> Value {
    let template = pod_template(name, image);
    let spec = json!({"revisionHistoryLimit": 0, "selector": {"matchLabels": {"app": name}}, "template": template});
    with(object("apps/v1", "Deployment", namespace, name), "spec", spec)
}

/// A Deployment with no Pods, whose template names this ConfigMap.
pub fn reading(namespace: &str, name: &str, config_map: &str) -> Value {
    let mut deployment = deployment(namespace, name, "shop:1");
    deployment["spec"]["replicas"] = 0.into();
    deployment["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
        json!([{"configMapRef": {"name": config_map}}]);
    deployment
}

pub fn stateful_set(namespace: &str, name: &str) -> Value {
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod_template(name, "db:1")});
    with(object("apps/v1", "StatefulSet", namespace, name), "spec", spec)
}

pub fn job(namespace: &str, name: &str) -> Value {
    let mut template = pod_template(name, "task:1");
    template["spec"]["restartPolicy"] = "Never".into();
    with(object("batch/v1", "Job", namespace, name), "spec", json!({"template": template}))
}

/// The CRD of the kind `Widget`, in a group made from `word`.
pub fn widget_crd(word: &str) -> Value {
    crds::schemaless(&format!("{word}.example.com"), "Widget", "Namespaced", &["v1"])
}

pub fn widget(word: &str, namespace: &str, name: &str) -> Value {
    with(object(&format!("{word}.example.com/v1"), "Widget", namespace, name), "spec", json!({"size": 1}))
}

/// `allow`, `warn RULE` or `deny RULE`, from an AdmissionReview's `response`.
pub fn outcome(response: &Value) -> String {
    let rule = |message: &Value| {
        let rule = message.as_str().and_then(|text| text.strip_prefix('[')?.split_once("] "));
        rule.unwrap_or_else(|| panic!("no rule id in {response}")).0.to_owned()
    };
    match (response["allowed"] == true, response["warnings"].get(0)) {
        (false, _) => format!("deny {}", rule(&response["status"]["message"])),
        (true, Some(warning)) => format!("warn {}", rule(warning)),
        (true, None) => "allow".to_owned(),
    }
}
