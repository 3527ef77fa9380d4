//! An operator's controller, under a ServiceAccount that has the role which the operator ships, and no more.

use std::path::Path;
use std::process::Command;

use testkit::{Process, Shell};

use super::requesters;
use crate::controller::install_crds;
use crate::objects::name;
use crate::stage::Stage;

/// The fields drop in order: the process first, its folder last.
pub struct Operator {
    process: Process,
    _shell: Shell,
}

impl Operator {
    /// Installs the CRDs and the role from a source tree in Kubebuilder's layout, and starts `command`.
    pub fn start(stage: &Stage, source: &Path, namespace: &str, command: impl FnOnce(&Shell) -> Command) -> Self {
        install_crds(stage, &source.join("config/crd/bases"));
        let role = testkit::yaml(&std::fs::read_to_string(source.join("config/rbac/role.yaml")).unwrap());
        stage.api().put(&role);
        requesters::account(stage.api(), namespace, "manager", name(&role));

        let shell = Shell::new(&stage.plane.kubeconfig_for(namespace, "manager"));
        Self { process: Process::spawn(&mut command(&shell)), _shell: shell }
    }

    #[track_caller]
    pub fn assert_running(&self) {
        self.process.assert_running();
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The operator's log ends with:\n{}", self.process.last_words());
        }
    }
}
