//! Data outside the cluster: snapshots that are real files, and databases with real rows.

mod composed;
mod crossplane;
mod databases;
mod postgres;
mod provider;
mod snapshots;
mod snapshotter;

use std::path::PathBuf;

use serde_json::Value;
use testkit::{Helm, Output, Process, Shell};

use crate::stage::Stage;

const DEFAULT_POLICY: &str = "";
const WITH_UNDO: &str = "undo: {enabled: true}";

/// A controller, as a cluster admin under a ServiceAccount of its own. The fields drop in order: its folder goes last.
struct Daemon {
    process: Process,
    _shell: Shell,
}

impl Daemon {
    /// `KUBECONFIG` in the `arguments` stands for the path of that account's kubeconfig.
    fn start(stage: &Stage, binary: PathBuf, account: &str, arguments: &[&str]) -> Self {
        let (namespace, name) = account.split_once('/').expect("namespace/name");
        stage.api().namespace(namespace);
        let kubeconfig = stage.plane.kubeconfig_for(namespace, name);
        stage.api().grant("cluster-admin", &format!("system:serviceaccount:{namespace}:{name}"));
        let shell = Shell::new(&kubeconfig);
        let arguments = arguments.iter().map(|word| word.replace("KUBECONFIG", kubeconfig.to_str().unwrap()));
        Self { process: Process::spawn(shell.command(binary).args(arguments)), _shell: shell }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("A controller's log ends with:\n{}", self.process.last_words());
        }
    }
}

/// An admin's shell, with Helm and gcguard.
fn admin_shell(stage: &Stage) -> Shell {
    let shell = stage.plane.shell().with_helm(Helm::V4).expect("GCGUARD_HELM4 is set");
    shell.with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")).with_env("POD_NAMESPACE", "default")
}

/// Restores the one ID of this namespace.
#[track_caller]
fn restore(shell: &Shell, namespace: &str, flags: &str) -> Output {
    let listed = shell.run(&format!("gcguard undo list --in {namespace} -o json")).ok();
    let rows: Vec<Value> = serde_json::from_str(&listed).unwrap();
    let [row] = &rows[..] else { panic!("not one ID: {listed}") };
    shell.run(&format!("gcguard undo restore {} {flags}", row["id"]))
}

#[track_caller]
fn assert_incomplete(restore: &Output, words: &str) {
    assert!(restore.code == Some(1) && restore.stdout.contains(words), "{restore:#?}");
}
