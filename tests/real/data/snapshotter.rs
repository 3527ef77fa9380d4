//! external-snapshotter's controller and sidecar, with the hostpath driver. A snapshot is a tar file of its volume.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use testkit::{Api, Shell, wait_for, wait_until};

use super::{Daemon, admin_shell};
use crate::controller::install_crds;
use crate::objects::{object, with};
use crate::path_from;
use crate::stage::Stage;
use crate::storage::cluster::Cluster;
use crate::storage::csi::DRIVER_NAME;
use crate::storage::disk::CONTENT;
use crate::storage::provisioner::{CLASS, Driver};

const VERSION: &str = "snapshot.storage.k8s.io/v1";

pub struct Site {
    daemons: [Daemon; 2],
    pub shell: Shell,
    pub cluster: Cluster,
}

/// A VolumeSnapshot that is ready, and its file.
pub struct Snapshot {
    pub object: Value,
    file: PathBuf,
}

impl Site {
    /// The guard is off.
    pub fn start() -> Self {
        let cluster = Cluster::unguarded(Driver::Csi);
        let stage = &cluster.stage;
        let crds = path_from("GCGUARD_SNAPSHOTTER_SOURCE").join("client/config/crd");
        for plural in ["volumesnapshotclasses", "volumesnapshotcontents", "volumesnapshots"] {
            install_crds(stage, &crds.join(format!("snapshot.storage.k8s.io_{plural}.yaml")));
        }
        let class = with(object(VERSION, "VolumeSnapshotClass", "", CLASS), "/driver", DRIVER_NAME);
        stage.api().put(&with(class, "/deletionPolicy", "Delete"));

        let kubeconfig = "--kubeconfig=KUBECONFIG";
        let socket = format!("--csi-address={}", cluster.provisioner.csi_socket().display());
        let daemons = [
            Daemon::start(
                stage,
                path_from("GCGUARD_SNAPSHOT_CONTROLLER"),
                "storage/snapshot-controller",
                &[kubeconfig],
            ),
            Daemon::start(
                stage,
                path_from("GCGUARD_CSI_SNAPSHOTTER"),
                "storage/csi-snapshotter",
                &[kubeconfig, &socket],
            ),
        ];
        Self { daemons, shell: admin_shell(stage), cluster }
    }

    pub fn stage(&self) -> &Stage {
        &self.cluster.stage
    }

    pub fn api(&self) -> &Api {
        self.stage().api()
    }

    /// Waits until the VolumeSnapshot is ready, and finds the volume's file in it.
    #[track_caller]
    pub fn ready(&self, snapshot: &Value) -> Snapshot {
        let content = wait_for("the snapshot is ready", || {
            self.daemons.iter().for_each(|daemon| daemon.process.assert_running());
            let status = self.api().get(snapshot).json()["status"].take();
            let name = status["boundVolumeSnapshotContentName"].as_str()?;
            (status["readyToUse"] == true)
                .then(|| self.api().get(&object(VERSION, "VolumeSnapshotContent", "", name)).ok())
        });
        // The driver keeps a snapshot where it would keep a volume of this handle.
        let handle = format!("{}.snap", content["status"]["snapshotHandle"].as_str().unwrap());
        let file = self.cluster.provisioner.backend.folder_of(&json!({"spec": {"csi": {"volumeHandle": handle}}}));
        let snapshot = Snapshot { object: snapshot.clone(), file };
        snapshot.assert_has_the_data();
        snapshot
    }

    /// What a new volume holds that is made from the snapshot.
    pub fn read_back(&self, snapshot: &Snapshot) -> String {
        let metadata = &snapshot.object["metadata"];
        let spec = json!({
            "storageClassName": CLASS, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}},
            "dataSource": {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": metadata["name"]},
        });
        let claim = object("v1", "PersistentVolumeClaim", metadata["namespace"].as_str().unwrap(), "recovered");
        self.api().put(&with(claim.clone(), "/spec", spec));
        let volume = wait_for("the claim is bound", || {
            let name = self.api().get(&claim).ok()["spec"]["volumeName"].take();
            Some(self.api().get(&object("v1", "PersistentVolume", "", name.as_str()?)).ok())
        });
        std::fs::read_to_string(self.cluster.provisioner.backend.folder_of(&volume).join("orders")).unwrap()
    }
}

impl Snapshot {
    #[track_caller]
    pub fn assert_has_the_data(&self) {
        let tar = Command::new("tar").arg("-xzOf").arg(&self.file).arg("./orders").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&tar.stdout), CONTENT, "{} is lost", self.file.display());
    }

    #[track_caller]
    pub fn wait_until_destroyed(&self) {
        wait_until("the snapshot's file is gone", || !self.file.exists());
    }
}

/// Of the claim `data`.
pub fn volume_snapshot(namespace: &str, name: &str) -> Value {
    let spec = json!({"volumeSnapshotClassName": CLASS, "source": {"persistentVolumeClaimName": "data"}});
    with(object(VERSION, "VolumeSnapshot", namespace, name), "/spec", spec)
}
