//! The records and marks of Helm, Flux, Argo CD and kpt, written as those tools write them.

use serde_json::{Value, json};
use testkit::gzip;
pub use testkit::records::helm_secret;

use super::objects::{annotated, group_version, kind_of, labelled, name_of, namespace_of, object, with};

/// One revision of a Helm release.
pub fn helm_revision(namespace: &str, release: &str, version: u32, status: &str, objects: &[Value]) -> Value {
    let documents: Vec<String> = objects.iter().map(|object| format!("---\n{object}\n")).collect();
    let record = json!({
        "name": release, "namespace": namespace, "version": version, "manifest": documents.concat(),
        "info": {"status": status, "last_deployed": "2020-01-01T00:00:00Z"},
    });
    helm_secret(namespace, release, version, status, &gzip(record.to_string().as_bytes()))
}

pub fn helm_marked(object: Value, namespace: &str, release: &str) -> Value {
    let object = annotated(object, "meta.helm.sh/release-name", release);
    labelled(annotated(object, "meta.helm.sh/release-namespace", namespace), "app.kubernetes.io/managed-by", "Helm")
}

/// A settled Flux Kustomization.
pub fn kustomization(namespace: &str, name: &str, objects: &[Value]) -> Value {
    let entries = objects.iter().map(|object| {
        let (group, version) = group_version(object);
        json!({"id": format!("{}_{}_{group}_{}", namespace_of(object), name_of(object), kind_of(object)), "v": version})
    });
    let status = json!({
        "conditions": [{"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded"}],
        "inventory": {"entries": entries.collect::<Vec<_>>()},
    });
    let kustomization = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", namespace, name);
    with(with(kustomization, "spec", json!({"prune": true, "interval": "10m"})), "status", status)
}

/// The same Kustomization while it applies and prunes.
pub fn reconciling(mut kustomization: Value) -> Value {
    let message = "Detecting drift for revision main@sha1:1a2b3c with a timeout of 9m30s";
    kustomization["status"]["conditions"] = json!([
        {"type": "Reconciling", "status": "True", "reason": "Progressing", "message": message},
        {"type": "Ready", "status": "Unknown", "reason": "Progressing", "message": "Reconciliation in progress"},
    ]);
    kustomization
}

pub fn flux_marked(object: Value, namespace: &str, name: &str) -> Value {
    let object = labelled(object, "kustomize.toolkit.fluxcd.io/name", name);
    labelled(object, "kustomize.toolkit.fluxcd.io/namespace", namespace)
}

fn reference(object: &Value) -> Value {
    let (group, _) = group_version(object);
    json!({"group": group, "kind": kind_of(object), "namespace": namespace_of(object), "name": name_of(object)})
}

/// A synced Argo CD Application.
pub fn argo_application(namespace: &str, name: &str, objects: &[Value]) -> Value {
    let resources: Vec<Value> =
        objects.iter().map(|object| with(reference(object), "status", "Synced".into())).collect();
    let spec = json!({"destination": {"server": "https://kubernetes.default.svc", "namespace": namespace}});
    let application = with(object("argoproj.io/v1alpha1", "Application", namespace, name), "spec", spec);
    with(application, "status", json!({"resources": resources}))
}

pub fn argo_marked(object: Value, namespace: &str, name: &str) -> Value {
    let (group, _) = group_version(&object);
    let id = format!("{namespace}_{name}:{group}/{}:{}/{}", kind_of(&object), namespace_of(&object), name_of(&object));
    annotated(object, "argocd.argoproj.io/tracking-id", &id)
}

/// A kpt package's inventory.
pub fn resource_group(namespace: &str, name: &str, objects: &[Value]) -> Value {
    let group = object("kpt.dev/v1alpha1", "ResourceGroup", namespace, name);
    let group = labelled(group, "cli-utils.sigs.k8s.io/inventory-id", &format!("{namespace}-{name}"));
    with(group, "spec", json!({"resources": objects.iter().map(reference).collect::<Vec<_>>()}))
}

pub fn kpt_marked(object: Value, namespace: &str, name: &str) -> Value {
    annotated(object, "config.k8s.io/owning-inventory", &format!("{namespace}-{name}"))
}

/// Applies the object as a hub's Argo CD does for this app. Gives what is stored.
pub fn from_hub(api: &testkit::Api, object: &Value, app: &str) -> Value {
    let stored = api.apply(&argo_marked(object.clone(), "argocd", app), "fieldManager=argocd-controller").ok();
    if object["status"].is_null() { stored } else { api.set_status(object, &object["status"]) }
}
