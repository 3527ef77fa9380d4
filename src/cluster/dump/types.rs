//! The types of a dump, which has no API server to ask.

use super::Dump;
use crate::cluster::api::{Served, Types};
use crate::model::{ObjectKey, Resource};

/// The short names of common types, for `--state`, where there is no API server to ask.
const SHORT_NAMES: &[(&str, &str, &[&str])] = &[
    ("", "ConfigMap", &["cm"]),
    ("", "Endpoints", &["ep"]),
    ("", "LimitRange", &["limits"]),
    ("", "Namespace", &["ns"]),
    ("", "Node", &["no"]),
    ("", "PersistentVolume", &["pv"]),
    ("", "PersistentVolumeClaim", &["pvc"]),
    ("", "Pod", &["po"]),
    ("", "ReplicationController", &["rc"]),
    ("", "ResourceQuota", &["quota"]),
    ("", "Secret", &[]),
    ("", "Service", &["svc"]),
    ("", "ServiceAccount", &["sa"]),
    ("apiextensions.k8s.io", "CustomResourceDefinition", &["crd", "crds"]),
    ("apps", "DaemonSet", &["ds"]),
    ("apps", "Deployment", &["deploy"]),
    ("apps", "ReplicaSet", &["rs"]),
    ("apps", "StatefulSet", &["sts"]),
    ("argoproj.io", "Application", &["app", "apps"]),
    ("autoscaling", "HorizontalPodAutoscaler", &["hpa"]),
    ("batch", "CronJob", &["cj"]),
    ("batch", "Job", &[]),
    ("core.oam.dev", "Application", &["app", "velaapp"]),
    ("core.oam.dev", "ResourceTracker", &["rt"]),
    ("helm.toolkit.fluxcd.io", "HelmRelease", &["hr"]),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", &["ks"]),
    ("networking.k8s.io", "Ingress", &["ing"]),
    ("networking.k8s.io", "NetworkPolicy", &["netpol"]),
    ("policy", "PodDisruptionBudget", &["pdb"]),
    ("scheduling.k8s.io", "PriorityClass", &["pc"]),
    ("storage.k8s.io", "StorageClass", &["sc"]),
];

/// Those of the common types that have no namespace, for files that hold no object to tell by.
const CLUSTER_SCOPED: &[&str] = &[
    "CustomResourceDefinition",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "ResourceTracker",
    "StorageClass",
];

/// A guess at a kind's plural. It follows `UnsafeGuessKindToResource`, but keeps the `y` after a vowel, as in `gateways`:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apimachinery/pkg/api/meta/restmapper.go>
fn plural_of(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind == "endpoints" => kind,
        None if kind.ends_with('s') => kind + "es",
        None => kind + "s",
    }
}

impl Dump {
    /// Those that its CRDs define, the common ones, and any other that it holds.
    pub fn types(&self) -> Types {
        let mut types = Types(self.defined.clone());
        let common = SHORT_NAMES.iter().copied();
        let held = self.objects().map(|object| (object.key.group(), object.key.kind(), &[] as &[&str]));
        let mut kinds: Vec<_> = common.chain(held).collect();
        // The objects are sorted by kind, so this leaves one look-up for each.
        kinds.dedup();
        for (group, kind, short_names) in kinds {
            if types.of_kind(group, kind).is_some() {
                continue;
            }
            let is_namespaced = match self.of_kind(group, kind).next() {
                Some(object) => !object.key.namespace().is_empty(),
                None => !CLUSTER_SCOPED.contains(&kind),
            };
            let version = self.versions.get(&ObjectKey::kind_prefix(group, kind)).map_or("", String::as_str);
            types.0.push(Served {
                resource: Resource::new(group, version, kind, &plural_of(kind)),
                is_namespaced,
                aliases: short_names.iter().map(|name| (*name).into()).collect(),
            });
        }
        types
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(text: &str) -> Result<Vec<String>, String> {
        let types = Dump::default().types();
        Ok(types.named(text).map_err(|error| error.to_string())?.iter().map(|served| served.full_name()).collect())
    }

    #[test]
    fn a_type_answers_to_each_name_that_kubectl_takes() {
        for name in ["deploy", "Deployment", "deployments", "deployment.apps", "deployments.v1.apps"] {
            assert_eq!(named(name).unwrap(), ["deployments.apps"], "{name}");
        }
        assert_eq!(named("networkpolicies.networking").unwrap(), ["networkpolicies.networking.k8s.io"]);
        assert_eq!(named("configmaps.v1.").unwrap(), ["configmaps"]);
        assert_eq!(named("app").unwrap(), ["applications.argoproj.io", "applications.core.oam.dev"]);
    }

    #[test]
    fn an_entry_keeps_its_namespace_although_the_files_hold_nothing_of_its_type() {
        let types = Dump::default().types();
        let placed = |kind| types.place(&ObjectKey::new("", kind, "shop", "a")).unwrap().1.to_string();
        assert_eq!([placed("ConfigMap"), placed("Namespace")], ["ConfigMap shop/a", "Namespace a"]);
    }

    #[test]
    fn an_unknown_type_gets_the_nearest_one() {
        assert_eq!(named("deploymnet").unwrap_err(), "there is no type deploymnet; did you mean deployments.apps?");
        assert_eq!(named("zebra").unwrap_err(), "there is no type zebra");
    }
}
