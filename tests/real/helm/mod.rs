//! Real Helm and kubectl. tests/e2e has more of Helm.

mod charts;
mod examples;
mod incidents;
mod legitimate;
mod undo;

use std::sync::LazyLock;

use parking_lot::Mutex;
use serde_json::{Value, json};
use testkit::{Helm, Output, Shell};

use crate::stage::{Stage, Traffic};
use crate::workloads::forget_holds;

/// Helm then gets as far as its deletes.
const HALFWAY: &str = "rules: {unsafe-release: warn}";

/// Installs or upgrades a chart that renders these objects.
pub fn deploy(shell: &Shell, release: &str, objects: &[&Value], flags: &str) -> Output {
    shell.write("chart/Chart.yaml", "apiVersion: v2\nname: objects\nversion: 1.0.0\n");
    shell.write("chart/templates/all.yaml", "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n");
    shell.write("values.json", json!({"objects": objects}).to_string());
    shell.run(&format!("helm upgrade --install {release} ./chart -f values.json --create-namespace {flags}"))
}

/// One version of Helm, working in one namespace of a cluster where Pods run.
struct Cli<'a> {
    stage: &'a Stage,
    shell: Shell,
    major: u8,
    namespace: String,
}

impl Cli<'_> {
    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.shell.run(line).ok()
    }

    #[track_caller]
    fn deploy(&self, release: &str, objects: &[&Value]) {
        deploy(&self.shell, release, objects, "").ok();
    }

    /// A legitimate action, before which the `dropped` objects must exist, and after which they must be gone.
    #[track_caller]
    fn legitimate(&self, what: &str, dropped: &[&Value], action: impl FnOnce()) -> Traffic {
        self.stage.legitimate(&format!("{what} (Helm {})", self.major), || {
            let api = self.stage.api();
            for object in dropped {
                assert!(api.is_intact(object), "there is no {}", api.path(object));
            }
            action();
            self.stage.until_gone(dropped);
        })
    }
}

/// Plays a scenario with Helm 3 and then 4. The scenarios share a cluster and take
/// turns. Each starts as if ten minutes had passed since the last, since all have one requester.
fn with_each_helm(id: &str, scenario: impl Fn(&Cli)) {
    static STAGE: LazyLock<Mutex<Stage>> = LazyLock::new(|| Mutex::new(Stage::with_pods("helm")));
    let stage = STAGE.lock();
    for (major, version) in [(3, Helm::V3), (4, Helm::V4)] {
        stage.new_scenario();
        stage.guard_on("");
        forget_holds(stage.api());
        let namespace = format!("{id}-{major}");
        stage.api().namespace(&namespace);
        let shell = stage.plane.shell().with_helm(version).expect("GCGUARD_HELM3 and GCGUARD_HELM4 are set");
        let shell = shell.with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")).with_env("HELM_NAMESPACE", &namespace);
        scenario(&Cli { stage: &stage, shell, major, namespace });
    }
}
