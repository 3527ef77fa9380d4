//! Volumes that would be wiped, and their claims.

use serde_json::{Value, json};
use testkit::Api;

use super::objects::{name_of, namespace_of, object, stateful_set, with};

/// A volume that is wiped with its claim, set aside for that claim.
pub fn volume_for(api: &Api, namespace: &str, claim: &str) -> Value {
    named_volume(api, namespace, namespace, claim)
}

fn named_volume(api: &Api, name: &str, namespace: &str, claim: &str) -> Value {
    let spec = json!({
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": "Delete",
        "csi": {"driver": "disks.example.com", "volumeHandle": name}, "claimRef": {"namespace": namespace, "name": claim},
    });
    api.put(&with(object("v1", "PersistentVolume", "", name), "spec", spec))
}

pub fn claim(namespace: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    with(object("v1", "PersistentVolumeClaim", namespace, name), "spec", spec)
}

/// Stores the claim as bound, and gives its volume.
pub fn bind(api: &Api, mut claim: Value) -> Value {
    let volume = volume_for(api, namespace_of(&claim), name_of(&claim));
    claim["spec"]["volumeName"] = name_of(&volume).into();
    api.put(&with(claim, "status", json!({"phase": "Bound"})));
    volume
}

/// As [`bind`], for one of several claims in a namespace. Gives the claim.
pub fn bound(api: &Api, mut claim: Value) -> Value {
    let name = format!("{}-{}", namespace_of(&claim), name_of(&claim));
    named_volume(api, &name, namespace_of(&claim), name_of(&claim));
    claim["spec"]["volumeName"] = name.into();
    api.put(&with(claim, "status", json!({"phase": "Bound"})))
}

pub fn retain(api: &Api, volume: &Value) {
    api.patch(volume, &json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}})).ok();
}

/// For a claim that a tool has made: waits until the control plane has bound it to a new volume, and gives that.
pub fn provision(api: &Api, claim: &Value) -> Value {
    let volume = volume_for(api, namespace_of(claim), name_of(claim));
    api.patch(claim, &json!({"spec": {"volumeName": name_of(&volume)}})).ok();
    testkit::wait_until("the claim is bound", || api.get(claim).ok()["status"]["phase"] == "Bound");
    volume
}

/// The StatefulSet `db`, whose claims go when it is scaled down.
pub fn wiping_set(namespace: &str, replicas: u32) -> Value {
    let mut set = stateful_set(namespace, "db");
    set["spec"]["replicas"] = replicas.into();
    set["spec"]["podManagementPolicy"] = "Parallel".into();
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenScaled": "Delete"});
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim("", "")["spec"]}]);
    set
}
