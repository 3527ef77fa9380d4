//! Either provisioner, under a ServiceAccount of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde_json::Value;
use testkit::{Api, Process, Shell};

use super::csi::{Csi, SOCKET};
use super::local_path::LocalPath;
use crate::stage::Stage;

pub const NAMESPACE: &str = "storage";
pub const ACCOUNT: &str = "provisioner";
/// The StorageClass in which each volume has a folder of its own.
pub const CLASS: &str = "standard";
pub const NODE: &str = "worker";

#[derive(Clone, Copy)]
pub enum Driver {
    Csi,
    LocalPath,
}

/// What differs between the provisioners.
pub trait Backend {
    /// The command line of the provisioner.
    fn command(&self, shell: &Shell) -> Command;

    /// Where a PersistentVolume's files are.
    fn folder_of(&self, volume: &Value) -> PathBuf;

    /// A claim for a StorageClass, as it is by the time that the provisioner acts on it.
    fn scheduled(&self, claim: Value) -> Value {
        claim
    }
}

/// The fields drop in order: processes first, their folder last.
pub struct Provisioner {
    process: Mutex<Option<Process>>,
    pub backend: Box<dyn Backend>,
    /// The API as its ServiceAccount.
    pub api: Api,
    shell: Shell,
}

impl Provisioner {
    /// Installs its StorageClasses, and starts it.
    pub fn install(stage: &Stage, driver: Driver) -> Self {
        let admin = stage.api();
        admin.namespace(NAMESPACE);
        let shell = Shell::new(&stage.plane.kubeconfig_for(NAMESPACE, ACCOUNT));
        admin.grant("cluster-admin", &format!("system:serviceaccount:{NAMESPACE}:{ACCOUNT}"));
        let backend: Box<dyn Backend> = match driver {
            Driver::Csi => Box::new(Csi::install(admin, &shell)),
            Driver::LocalPath => Box::new(LocalPath::install(admin, &shell)),
        };
        let api = admin.with_token(&admin.service_account_token(NAMESPACE, ACCOUNT));
        let provisioner = Self { process: Mutex::default(), backend, api, shell };
        provisioner.start();
        provisioner
    }

    /// Where the CSI driver listens.
    pub fn csi_socket(&self) -> PathBuf {
        self.shell.folder().join(SOCKET)
    }

    pub fn start(&self) {
        *self.process.lock() = Some(Process::spawn(&mut self.backend.command(&self.shell)));
    }

    pub fn stop(&self) {
        self.process.lock().take();
    }

    #[track_caller]
    pub fn assert_running(&self) {
        self.process.lock().as_ref().expect("the provisioner is started").assert_running();
    }
}

impl Drop for Provisioner {
    fn drop(&mut self) {
        if let Some(process) = self.process.get_mut()
            && std::thread::panicking()
        {
            eprintln!("The provisioner's log ends with:\n{}", process.last_words());
        }
    }
}

/// Makes the folder that holds all of a provisioner's volumes.
pub fn make_root(scratch: &Path) -> PathBuf {
    let root = scratch.join("volumes");
    std::fs::create_dir(&root).unwrap();
    root
}
