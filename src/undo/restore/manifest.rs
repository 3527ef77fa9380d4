//! From a saved object to one that the API server takes.

use serde_json::{Value, json};

use crate::model::{names, signature};
use crate::undo::FullObject;

/// An object that has this field manager was made by a restore, which has yet to give it its old ones.
pub const UNFINISHED: &str = "gcguard-undo";

pub fn is_unfinished(live: &FullObject) -> bool {
    live.object.meta.managed_fields.iter().any(|manager| manager.name == UNFINISHED)
}

/// Each pointer may end in a key that has a slash, written as `~1`.
fn remove(value: &mut Value, pointers: &[&str]) {
    for (parent, key) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        if let Some(fields) = value.pointer_mut(parent).and_then(Value::as_object_mut) {
            fields.remove(&key.replace("~1", "/"));
        }
    }
}

/// The saved object, without all that the API server or a controller gave the old one. Owner references and field managers come later.
pub fn manifest(saved: &FullObject) -> Value {
    let mut value = saved.value.clone();
    if let Some(metadata) = value["metadata"].as_object_mut() {
        let kept = ["name", "generateName", "namespace", "labels", "annotations", "finalizers"];
        metadata.retain(|field, _| kept.contains(&&**field));
    }
    let is_token = value["type"] == "kubernetes.io/service-account-token";
    // The scheduler's choice has no field manager.
    let has_chosen_node =
        || saved.object.meta.managed_fields.iter().any(|manager| manager.below(&["f:spec"]).contains("f:nodeName"));
    let stale: &[&str] = match (saved.key().group(), saved.key().kind()) {
        // The PV controller takes a claim with `bind-completed` for a bound one, and would mark it as lost:
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/volume/persistentvolume/pv_controller.go>
        ("", "PersistentVolumeClaim") => &[
            "/metadata/annotations/pv.kubernetes.io~1bind-completed",
            "/metadata/annotations/pv.kubernetes.io~1bound-by-controller",
            "/metadata/annotations/volume.kubernetes.io~1selected-node",
        ],
        ("", "PersistentVolume") => &["/spec/claimRef/resourceVersion"],
        ("", "Pod") if has_chosen_node() => &["/spec/ephemeralContainers"],
        ("", "Pod") => &["/spec/nodeName", "/spec/ephemeralContainers"],
        ("", "Secret") if is_token => &["/data", "/metadata/annotations/kubernetes.io~1service-account.uid"],
        // The API server generates these from the Job's UID:
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/registry/batch/job/strategy.go>
        ("batch", "Job") if value["spec"]["manualSelector"] != true => &[
            "/spec/selector",
            "/spec/template/metadata/labels/controller-uid",
            "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
            "/metadata/labels/controller-uid",
            "/metadata/labels/batch.kubernetes.io~1controller-uid",
        ],
        // Argo CD would carry out the sync that was under way.
        ("argoproj.io", "Application") => &["/operation"],
        _ => &[],
    };
    remove(&mut value, stale);
    // An override was for the delete that is being undone.
    for mark in signature::KEYS.into_iter().chain([names::DELETING_AS, names::KEPT]) {
        let mark = mark.replace('/', "~1");
        remove(&mut value, &[&format!("/metadata/annotations/{mark}"), &format!("/metadata/labels/{mark}")]);
    }
    remove(&mut value, &["/status"]);
    value
}

/// A Service that leaves its address and its node ports to the API server, for when another has taken them.
pub fn without_addresses(mut service: Value) -> Value {
    if service["spec"]["clusterIP"] != "None" {
        remove(&mut service, &["/spec/clusterIP", "/spec/clusterIPs"]);
    }
    remove(&mut service, &["/spec/healthCheckNodePort"]);
    let ports = service.pointer_mut("/spec/ports").and_then(Value::as_array_mut);
    for port in ports.into_iter().flatten() {
        remove(port, &["/nodePort"]);
    }
    service
}

/// Its field managers, but for those of its status, which is not restored.
pub fn old_managers(saved: &FullObject) -> Vec<Value> {
    let all = saved.items("/metadata/managedFields").iter();
    let mut managers: Vec<Value> = all.filter(|entry| entry["subresource"] != "status").cloned().collect();
    if saved.key().is_namespace() {
        managers.push(trace(saved));
    }
    managers
}

pub fn trace_name(old_namespace: &FullObject) -> String {
    format!("gcguard-restored-{}", old_namespace.uid())
}

/// The field manager by which a restored Namespace says which one it continues. A label would show up as a
/// difference from the saved one.
fn trace(old_namespace: &FullObject) -> Value {
    json!({
        "manager": trace_name(old_namespace), "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:labels": {"f:kubernetes.io/metadata.name": {}}}},
    })
}

/// The value that sets an object's field managers to these. An empty list would leave them as they are, and only
/// a list of one empty entry clears them:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apimachinery/pkg/util/managedfields/internal/fieldmanager.go>
pub fn setting_managers(managers: Vec<Value>) -> Value {
    if managers.is_empty() { json!([{}]) } else { managers.into() }
}
