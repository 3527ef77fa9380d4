//! A volume with a real file in it.

use std::fs;

use serde_json::{Value, json};

use crate::{Api, Scratch, wait_for, wait_until};

/// The controller manager wipes a released `hostPath` under `/tmp` as a provisioner would.
pub struct HostDisk {
    pub volume: Value,
    /// As it is stored once it is bound.
    pub claim: Value,
    pub folder: Scratch,
}

impl HostDisk {
    pub const CONTENT: &str = "all the orders\n";

    /// Makes the volume with the file `orders`, and waits until the controller manager has bound the claim to it.
    pub fn bound_to(api: &Api, claim: &Value, name: &str) -> Self {
        let folder = Scratch::under("/tmp".as_ref());
        folder.write("orders", Self::CONTENT);
        let reference = json!({"namespace": claim["metadata"]["namespace"], "name": claim["metadata"]["name"]});
        let spec = json!({
            "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": "Delete",
            "hostPath": {"path": folder.path()}, "claimRef": reference,
        });
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec});
        let volume = api.create(&volume).ok();
        // A claim that names a volume which the controller has not seen waits for its next resync.
        wait_until("both are known", || api.is_intact(claim) && api.get(&volume).ok()["status"]["phase"] != "Pending");
        api.patch(claim, &json!({"spec": {"volumeName": name}})).ok();
        let claim =
            wait_for("the claim is bound", || Some(api.get(claim).ok()).filter(|it| it["status"]["phase"] == "Bound"));
        Self { volume, claim, folder }
    }

    pub fn has_its_file(&self) -> bool {
        fs::read_to_string(self.folder.path().join("orders")).is_ok_and(|text| text == Self::CONTENT)
    }
}
