//! Schemaless stand-ins for the deploy tools' CRDs. Install one with [`crate::Api::install_crd`].
//!
//! Each has a status subresource, so that writing a status does not move `metadata.generation`.

use serde_json::{Value, json};

/// A CRD that accepts any object. The first version is the stored one; `scope` is `Namespaced` or `Cluster`.
pub fn schemaless(group: &str, kind: &str, scope: &str, versions: &[&str]) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let versions = versions.iter().enumerate().map(|(position, name)| {
        json!({
            "name": name, "served": true, "storage": position == 0, "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        })
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        // A group that ends in `k8s.io` needs the annotation.
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": versions.collect::<Vec<_>>(),
        },
    })
}

pub fn resource_tracker() -> Value {
    schemaless("core.oam.dev", "ResourceTracker", "Cluster", &["v1beta1"])
}

pub fn vela_application() -> Value {
    schemaless("core.oam.dev", "Application", "Namespaced", &["v1beta1"])
}

pub fn argo_application() -> Value {
    schemaless("argoproj.io", "Application", "Namespaced", &["v1alpha1"])
}

pub fn kustomization() -> Value {
    schemaless("kustomize.toolkit.fluxcd.io", "Kustomization", "Namespaced", &["v1"])
}

pub fn helm_release() -> Value {
    schemaless("helm.toolkit.fluxcd.io", "HelmRelease", "Namespaced", &["v2"])
}

pub fn resource_group() -> Value {
    schemaless("kpt.dev", "ResourceGroup", "Namespaced", &["v1alpha1"])
}

/// Installs every stand-in.
pub fn install_all(api: &crate::Api) {
    // All are sent first, so that the API server sets them up side by side.
    for crd in all() {
        api.put(&crd);
    }
    for crd in all() {
        api.install_crd(&crd);
    }
}

pub fn all() -> [Value; 6] {
    [resource_tracker(), vela_application(), argo_application(), kustomization(), helm_release(), resource_group()]
}
