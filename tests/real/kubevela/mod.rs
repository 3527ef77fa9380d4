//! KubeVela's controller. The scenarios share one cluster and take turns, since some stop the controller or the guard.

mod app;
mod finalizers;
mod incidents;
mod policies;
mod running;
mod updates;

use std::ops::Deref;
use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};
use serde_json::json;

use crate::controller::{Controller, install_crds};
use crate::path_from;
use crate::stage::Stage;

/// The built-in definitions that the scenarios use. Older versions lack some files.
const DEFINITIONS: [&str; 8] =
    ["k8s-objects", "webservice", "scaler", "expose", "apply-component", "apply-object", "suspend", "clean-jobs"];

/// What the chart turns on from v1.7.
const CHART_GATES: &str = "--feature-gates=ZstdResourceTracker=true,ZstdApplicationRevision=true,\
    MultiStageComponentApply=true,PreDispatchDryRun=true";

struct Vela {
    controller: Controller,
    stage: Stage,
    /// As in `v1.5.2`. It starts the name of each recording.
    version: String,
}

impl Vela {
    fn install() -> Self {
        let (binary, chart) = (path_from("GCGUARD_VELA_CORE"), path_from("GCGUARD_VELA_CHART"));
        let version = std::env::var("GCGUARD_VELA_VERSION").expect("GCGUARD_VELA_VERSION is set, as in v1.5.2");
        let stage = Stage::with_pods("kubevela");
        install_crds(&stage, &chart.join("crds"));
        // With keepLegacyResource it would otherwise collect in only one pass of ten.
        let mut flags = vec!["--optimize-mark-with-prob=1"];
        if minor(&version) >= 7 {
            flags.extend([CHART_GATES, "--optimize-disable-component-revision"]);
        }
        let controller = Controller::new(&stage, binary, "vela-system", "kubevela-vela-core", &flags);
        let files = DEFINITIONS.map(|name| chart.join(format!("templates/defwithtemplate/{name}.yaml")));
        for text in files.iter().filter_map(|file| std::fs::read_to_string(file).ok()) {
            stage
                .api()
                .put(&testkit::yaml(&text.replace(r#"{{ include "systemDefinitionNamespace" . }}"#, "vela-system")));
        }
        Self { controller, stage, version }
    }

    /// Whether this is v1.`minor` or later. If not, the scenario is reported as skipped.
    fn has(&self, feature: &str, since: u32) -> bool {
        let has = minor(&self.version) >= since;
        if !has {
            testkit::skip(&format!("KubeVela {} has no {feature}", self.version));
        }
        has
    }

    fn recording(&self, name: &str) -> String {
        format!("{}-{name}", self.version)
    }

    /// Installs a definition of our own.
    fn define(&self, kind: &str, name: &str, template: &str) {
        self.stage.api().put(&json!({
            "apiVersion": "core.oam.dev/v1beta1", "kind": kind, "metadata": {"name": name, "namespace": "vela-system"},
            "spec": {"schematic": {"cue": {"template": template}}},
        }));
    }
}

fn minor(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).expect("a version such as v1.5.2")
}

/// One scenario's turn. It starts with the controller running and the guard on.
struct Turn(MutexGuard<'static, Vela>);

fn turn() -> Turn {
    static VELA: LazyLock<Mutex<Vela>> = LazyLock::new(|| Mutex::new(Vela::install()));
    let vela = VELA.lock();
    vela.stage.new_scenario();
    vela.stage.guard_on("");
    vela.controller.start();
    Turn(vela)
}

impl Deref for Turn {
    type Target = Vela;

    fn deref(&self) -> &Vela {
        &self.0
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // It may have been started with other flags.
            self.controller.stop();
        }
    }
}
