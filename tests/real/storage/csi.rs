//! external-provisioner with the hostpath CSI driver. They talk over a unix socket, and listen on nothing else.
//!
//! The driver must have been linked with a version, as its releases are. Without one it refuses the first call.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use testkit::{Api, Process, Shell, wait_until};

use super::provisioner::{Backend, CLASS, NODE, make_root};
use crate::objects::{object, with};
use crate::path_from;

/// It makes a PersistentVolume wait until its disk is wiped. The provisioner takes it off one that is at `Retain`.
pub const FINALIZER: &str = "external-provisioner.volume.kubernetes.io/finalizer";
pub const DRIVER_NAME: &str = "hostpath.example.com";
pub const SOCKET: &str = "csi.sock";

pub struct Csi {
    _driver: Process,
    socket: PathBuf,
    root: PathBuf,
}

impl Csi {
    pub fn install(api: &Api, shell: &Shell) -> Self {
        let socket = shell.folder().join(SOCKET);
        let root = make_root(shell.folder());
        let mut command = shell.command(path_from("GCGUARD_CSI_HOSTPATH"));
        command.arg(format!("--endpoint=unix://{}", socket.display()));
        command.arg(format!("--statedir={}", root.display()));
        command.args(["--drivername", DRIVER_NAME, "--nodeid", NODE]);
        // With topology, the provisioner would wait for a kubelet to register the driver.
        command.arg("--enable-topology=false");
        let driver = Process::spawn(&mut command);
        wait_until("the CSI driver listens", || {
            driver.assert_running();
            socket.exists()
        });
        api.put(&with(object("storage.k8s.io/v1", "StorageClass", "", CLASS), "/provisioner", DRIVER_NAME));
        Self { _driver: driver, socket, root }
    }
}

impl Backend for Csi {
    fn command(&self, shell: &Shell) -> Command {
        let mut command = shell.command(path_from("GCGUARD_CSI_PROVISIONER"));
        command.arg(format!("--csi-address={}", self.socket.display()));
        command
    }

    fn folder_of(&self, volume: &Value) -> PathBuf {
        self.root.join(volume["spec"]["csi"]["volumeHandle"].as_str().unwrap())
    }
}
