//! From a saved object to one that the API server takes, in an order in which each finds what it needs.

use serde_json::{Value, json};

use super::parts::Saved;
use super::volumes::Volume;
use crate::model::{Object, ObjectKey, Resource, names, signature};
use crate::tools::{Role, owner_of_record, record_kinds};

/// The order of a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Namespaces and CRDs.
    Container,
    /// What the API server or the binder looks up by name.
    Prerequisite,
    Data,
    /// All that could make an empty claim or a new Secret comes after the old ones.
    Other,
    /// These would judge, or change, what had been admitted once already.
    Gate,
    /// Helm's revisions, which helm-controller must find in place.
    Inventory,
    /// With these a deploy tool begins to act again.
    Owner,
}

pub fn rank(object: &Object) -> Rank {
    match (object.key.group(), object.key.kind()) {
        _ if object.key.is_namespace() || object.key.is_crd() => Rank::Container,
        _ if record_kinds()
            .any(|kind| kind.holds(&object.key) && matches!(kind.role, Role::Anchor | Role::Generator)) =>
        {
            Rank::Owner
        }
        _ if owner_of_record(object).is_some() => Rank::Inventory,
        (
            _,
            "PersistentVolume" | "StorageClass" | "PriorityClass" | "RuntimeClass" | "ClusterRole" | "Role"
            | "ServiceAccount",
        ) => Rank::Prerequisite,
        ("", "PersistentVolumeClaim" | "Secret" | "ConfigMap" | "Service") | ("rbac.authorization.k8s.io", _) => {
            Rank::Data
        }
        ("", "ResourceQuota" | "LimitRange") | ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => {
            Rank::Gate
        }
        _ => Rank::Other,
    }
}

/// Each pointer may end in a key that has a slash, written as `~1`.
fn remove(value: &mut Value, pointers: &[&str]) {
    for (parent, key) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        if let Some(fields) = value.pointer_mut(parent).and_then(Value::as_object_mut) {
            fields.remove(&key.replace("~1", "/"));
        }
    }
}

/// Without all that the API server or a controller gave the old one. Owner references and field managers come later.
pub fn manifest(Saved { object, value, .. }: &Saved) -> Value {
    let mut value = value.clone();
    if let Some(metadata) = value["metadata"].as_object_mut() {
        metadata.retain(|field, _| ["name", "namespace", "labels", "annotations", "finalizers"].contains(&&**field));
    }
    let is_token = value["type"] == "kubernetes.io/service-account-token";
    let stale: &[&str] = match (object.key.group(), object.key.kind()) {
        ("", "PersistentVolumeClaim") => &[
            "/metadata/annotations/pv.kubernetes.io~1bind-completed",
            "/metadata/annotations/pv.kubernetes.io~1bound-by-controller",
            "/metadata/annotations/volume.kubernetes.io~1selected-node",
        ],
        ("", "PersistentVolume") => &["/spec/claimRef/uid", "/spec/claimRef/resourceVersion"],
        ("", "Pod") => &["/spec/nodeName", "/spec/ephemeralContainers"],
        ("", "Secret") if is_token => &["/data", "/metadata/annotations/kubernetes.io~1service-account.uid"],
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
    ports.into_iter().flatten().for_each(|port| remove(port, &["/nodePort"]));
    service
}

/// Whether a live object has all that the saved one had outside its metadata, and so is that one made again.
pub fn is_same(saved: &Saved, live: &Value) -> bool {
    let substance = |value: &Value| {
        let mut value = manifest(&Saved { value: value.clone(), ..saved.clone() });
        remove(&mut value, &["/metadata", "/apiVersion", "/kind"]);
        if saved.object.key.is("", "Service") { without_addresses(value) } else { value }
    };
    if saved.object.key.is_pvc() {
        let volume = &saved.value["spec"]["volumeName"];
        return volume.is_null() || *volume == live["spec"]["volumeName"];
    }
    saved.object.key.is("", "PersistentVolume") || substance(&saved.value) == substance(live)
}

/// A claim that fits a kept volume whose own was not saved.
pub fn claim_for(volume: &Volume) -> Option<Saved> {
    let (key, spec): (ObjectKey, _) = (volume.claim_key(), &volume.value["spec"]);
    let value = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim",
        "metadata": {"name": key.name(), "namespace": key.namespace(), "uid": volume.mark.as_ref()?.claim},
        "spec": {
            "volumeName": volume.name(), "accessModes": spec["accessModes"], "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"].as_str().unwrap_or_default(),
            "resources": {"requests": {"storage": volume.size()}},
        },
    });
    let object = Object::parse("", "PersistentVolumeClaim", &value.to_string()).ok()?;
    Some(Saved { resource: Resource::pvcs(), object, value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_override_outlives_the_end_that_a_restore_takes_off() {
        let annotations = json!({
            "team": "shop", names::ALLOW_DELETE: "why", names::ALLOW_UPDATE: "why", names::ALLOW_UNTIL: "2026-03-01T12:00:00Z",
        });
        let value = json!({"metadata": {"name": "data", "namespace": "shop", "annotations": annotations}});
        let object = Object::parse("", "PersistentVolumeClaim", &value.to_string()).unwrap();
        let restored = manifest(&Saved { resource: Resource::pvcs(), object, value });
        assert_eq!(restored["metadata"]["annotations"], json!({"team": "shop"}));
    }
}
