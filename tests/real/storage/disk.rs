//! A claim, the volume that was provisioned for it, and a file in that volume.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::{Api, wait_for, wait_until};

use super::cluster::Cluster;
use crate::objects::{name, object, with};

pub const CONTENT: &str = "all the orders\n";

pub struct Disk<'a> {
    cluster: &'a Cluster,
    pub claim: Value,
    /// As it was when it was first bound.
    pub volume: Value,
    pub folder: PathBuf,
    file: PathBuf,
}

impl<'a> Disk<'a> {
    /// Makes the claim `data`, waits until it is bound, and writes the file.
    pub fn provision(cluster: &'a Cluster, namespace: &str, class: &str, file: &str) -> Self {
        let api = cluster.stage.api();
        let backend = &cluster.provisioner.backend;
        let spec = json!({
            "storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}},
        });
        let claim = with(object("v1", "PersistentVolumeClaim", namespace, "data"), "/spec", spec);
        api.namespace(namespace);
        api.create(&backend.scheduled(claim.clone())).ok();
        let volume = wait_for("the claim is bound", || {
            cluster.provisioner.assert_running();
            volume_of(api, &claim)
        });
        let folder = backend.folder_of(&volume);
        let file = folder.join(file);
        fs::write(&file, CONTENT).expect("the provisioner has made the folder");
        Self { cluster, claim, volume, folder, file }
    }

    fn api(&self) -> &Api {
        self.cluster.stage.api()
    }

    pub fn delete_claim(&self) {
        self.api().delete(&self.claim).ok();
        self.api().wait_until_gone(&self.claim);
    }

    #[track_caller]
    pub fn assert_has_its_file(&self) {
        let content = fs::read_to_string(&self.file).ok();
        assert_eq!(content.as_deref(), Some(CONTENT), "{} is lost", self.file.display());
    }

    /// Waits for a phase and a reclaim policy, as in `Released Retain`. The file must be there all the while.
    #[track_caller]
    pub fn wait_until(&self, state: &str) {
        wait_until(&format!("{} is {state}", name(&self.volume)), || {
            let live = self.api().get(&self.volume).json();
            self.assert_has_its_file();
            let now = format!("{} {}", live["status"]["phase"], live["spec"]["persistentVolumeReclaimPolicy"]);
            now.replace('"', "") == state
        });
    }

    /// Waits until a claim of the old name is bound to this volume, with the file in it.
    #[track_caller]
    pub fn wait_until_bound_again(&self) {
        let volume = wait_for("the claim is bound again", || volume_of(self.api(), &self.claim));
        assert_eq!(name(&volume), name(&self.volume));
        assert_eq!(self.cluster.provisioner.backend.folder_of(&volume), self.folder);
        self.assert_has_its_file();
    }

    #[track_caller]
    pub fn wait_until_wiped(&self) {
        self.api().wait_until_gone(&self.volume);
        assert!(!self.folder.exists(), "{} is left behind", self.folder.display());
    }

    /// Those that the volume has now.
    pub fn finalizers(&self) -> BTreeSet<String> {
        let finalizers = self.api().get(&self.volume).ok()["metadata"]["finalizers"].take();
        serde_json::from_value::<Option<_>>(finalizers).unwrap().unwrap_or_default()
    }

    /// How many audit lines say that the volume was wiped.
    pub fn audited_wipes(&self) -> usize {
        let is_wipe = |line: &&Value| line["rule"] == "undo" && line["operation"] == "WIPE";
        let audit = self.cluster.stage.audit();
        audit.iter().filter(is_wipe).filter(|line| line["object"]["name"] == name(&self.volume)).count()
    }
}

/// `None` until the claim is bound.
fn volume_of(api: &Api, claim: &Value) -> Option<Value> {
    let live = api.get(claim).json();
    if live["status"]["phase"] != "Bound" {
        return None;
    }
    Some(api.get(&object("v1", "PersistentVolume", "", live["spec"]["volumeName"].as_str()?)).ok())
}
