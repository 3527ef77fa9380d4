//! How a live object differs from a saved one. It names fields and keys, and never a value but an address.

use std::collections::BTreeSet;

use serde_json::Value;

use super::manifest::{manifest, without_addresses};
use crate::formats::text::{fits, prose};
use crate::model::kinds::crossplane;
use crate::undo::FullObject;
use crate::undo::outside::composites;

/// The annotations in which clients and controllers count and take notes.
const BOOKKEEPING: [&str; 12] = [
    "argocd.argoproj.io/hydrate",
    "argocd.argoproj.io/refresh",
    "batch.kubernetes.io/job-tracking",
    "control-plane.alpha.kubernetes.io/leader",
    "deployment.kubernetes.io/*",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/last-change-trigger-time",
    "kubectl.kubernetes.io/last-applied-configuration",
    "pv.kubernetes.io/*",
    "reconcile.fluxcd.io/*",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/*",
];

fn differing_keys(one: &Value, other: &Value) -> Vec<String> {
    let keys: BTreeSet<&String> =
        [one, other].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys()).collect();
    keys.into_iter().filter(|key| one[key] != other[key]).cloned().collect()
}

/// The labels and annotations that differ, each in the form "label team".
pub fn in_metadata(saved: &FullObject, live: &FullObject) -> Vec<String> {
    let is_for_adoption = |key: &str| saved.outside.as_ref().is_some_and(|note| note.adopts_by(key));
    let [saved, live] = [saved, live].map(|object| manifest(object)["metadata"].take());
    let labels = differing_keys(&saved["labels"], &live["labels"]);
    let mut annotations = differing_keys(&saved["annotations"], &live["annotations"]);
    annotations.retain(|key| !BOOKKEEPING.iter().any(|pattern| fits(pattern, key)) && !is_for_adoption(key));
    let named =
        |what: &str, keys: Vec<String>| keys.iter().map(|key| format!("{what} {}", prose(key))).collect::<Vec<_>>();
    [named("label", labels), named("annotation", annotations)].concat()
}

/// The fields that differ, each in the form "spec.replicas" or "data". Addresses are left out.
pub fn in_body(saved: &FullObject, live: &FullObject) -> Vec<String> {
    let body = |object: &FullObject| {
        let mut value = manifest(object);
        value["metadata"].take();
        if crossplane::is_composite(&saved.object) {
            composites::forget_composed(&mut value);
        }
        match (object.key().group(), object.key().kind()) {
            ("", "Service") => return without_addresses(value),
            // Binding sets these, and has its own checks.
            ("", "PersistentVolumeClaim") => value["spec"]["volumeName"].take(),
            ("", "PersistentVolume") => {
                value["spec"]["persistentVolumeReclaimPolicy"].take();
                value["spec"]["claimRef"].take()
            }
            // Its holder renews it.
            ("coordination.k8s.io", "Lease") => value["spec"].take(),
            _ => Value::Null,
        };
        value
    };
    let [saved, live] = [saved, live].map(body);
    let mut fields = differing_keys(&saved, &live);
    // A spec is compared field by field below, unless a CRD has made it a list or a scalar.
    let is_spec_a_map = [&saved["spec"], &live["spec"]].iter().all(|spec| spec.is_object() || spec.is_null());
    fields.retain(|field| match field.as_str() {
        "apiVersion" => false,
        "spec" => !is_spec_a_map,
        _ => true,
    });
    fields.extend(differing_keys(&saved["spec"], &live["spec"]).iter().map(|field| format!("spec.{field}")));
    fields.iter().map(|field| prose(field).into()).collect()
}

/// What a load balancer or a gateway has given it.
pub fn outside_addresses(object: &FullObject) -> BTreeSet<String> {
    let entries = object.items("/status/loadBalancer/ingress").iter().chain(object.items("/status/addresses"));
    let addresses = entries.flat_map(|entry| ["ip", "hostname", "value"].map(|field| entry[field].as_str()));
    addresses.flatten().map(|address| prose(address).into()).collect()
}

/// A Service's cluster IP and node ports.
pub fn inside_addresses(object: &FullObject) -> BTreeSet<String> {
    if !object.key().is("", "Service") {
        return BTreeSet::new();
    }
    let ports = object.items("/spec/ports").iter().filter_map(|port| port["nodePort"].as_u64());
    let ips = object.items("/spec/clusterIPs").iter().filter_map(Value::as_str);
    ips.map(|ip| prose(ip).into()).chain(ports.map(|port| format!("node port {port}"))).collect()
}
