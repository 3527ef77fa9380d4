//! Plays a CSI provisioner: each claim gets a volume, which is deleted once it is released, unless it is retained.

use serde_json::{Value, json};
use testkit::Api;

use super::requesters;
use crate::objects::{annotated, object, with};
use crate::record::list;
use crate::routine::Routine;

pub const CLASS: &str = "standard";
const DRIVER: &str = "disks.example.com";

pub fn start(admin: &Api) -> Routine {
    admin.put(&with(object("storage.k8s.io/v1", "StorageClass", "", CLASS), "/provisioner", DRIVER));
    let api = requesters::account(admin, "storage", "provisioner", "system:persistent-volume-provisioner");
    Routine::start(move || {
        // A call that fails is made again in the next round.
        for claim in list(&api, "/api/v1/persistentvolumeclaims") {
            if claim["spec"]["volumeName"].is_null() {
                api.create(&volume_for(&claim));
            }
        }
        for volume in list(&api, "/api/v1/persistentvolumes") {
            if volume["status"]["phase"] == "Released" && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" {
                api.delete(&volume);
            }
        }
    })
}

fn volume_for(claim: &Value) -> Value {
    let metadata = &claim["metadata"];
    let name = format!("pvc-{}", metadata["uid"].as_str().unwrap());
    let spec = json!({
        "storageClassName": CLASS,
        "persistentVolumeReclaimPolicy": "Delete",
        "accessModes": claim["spec"]["accessModes"],
        "capacity": claim["spec"]["resources"]["requests"],
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "claimRef": {
            "apiVersion": "v1", "kind": "PersistentVolumeClaim",
            "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"],
        },
    });
    let volume = with(object("v1", "PersistentVolume", "", &name), "/spec", spec);
    annotated(volume, "pv.kubernetes.io/provisioned-by", DRIVER)
}
