//! Flux's kustomize-controller and helm-controller. The scenarios share one cluster and take turns.
//!
//! source-controller deletes nothing, so it is not run: [`source`] serves the artifacts and writes the sources' status.

mod conflicts;
pub mod helm;
pub mod kustomization;
mod pruning;
mod reverted;
mod running;
mod source;
mod teardown;

use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use self::source::Artifacts;
use crate::controller::{Controller, install_crds};
use crate::objects::condition;
use crate::path_from;
use crate::stage::Stage;

pub struct Flux {
    _controllers: [Controller; 2],
    artifacts: Artifacts,
    stage: Arc<Stage>,
}

impl Flux {
    fn install(stage: fn(&'static str) -> Stage) -> Self {
        Self::sharing(Arc::new(stage("flux")))
    }

    /// On a stage that another tool may share.
    pub fn sharing(stage: Arc<Stage>) -> Self {
        let binaries = [
            ("kustomize-controller", path_from("GCGUARD_KUSTOMIZE_CONTROLLER")),
            ("helm-controller", path_from("GCGUARD_HELM_CONTROLLER")),
        ];
        let crds = path_from("GCGUARD_FLUX_CRDS");
        install_crds(&stage, &crds);
        let controllers = binaries.map(|(account, binary)| {
            let controller = Controller::new(&stage, binary, "flux-system", account, &["--requeue-dependency=2s"]);
            controller.start();
            controller
        });
        Self { _controllers: controllers, artifacts: Artifacts::serve(), stage }
    }

    /// As `flux reconcile` does: asks for a pass over a Kustomization or HelmRelease, and waits for its end.
    #[track_caller]
    pub fn reconcile(&self, owner: &Value) -> Value {
        let (api, token) = (self.stage.api(), jiff::Timestamp::now().to_string());
        api.patch(owner, &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": token}}})).ok();
        self.stage.until(&format!("{} is reconciled", api.path(owner)), || {
            let owner = api.get(owner).ok();
            owner["status"]["lastHandledReconcileAt"] == token.as_str()
                && condition(&owner, "Ready")["status"] != "Unknown"
        });
        api.get(owner).ok()
    }

    /// Waits until it is ready at its newest generation, and `also` holds of its status.
    #[track_caller]
    pub fn ready(&self, owner: &Value, also: impl Fn(&Value) -> bool) {
        let api = self.stage.api();
        self.stage.until(&format!("{} is ready", api.path(owner)), || {
            let owner = api.get(owner).json();
            let ready = condition(&owner, "Ready");
            ready["status"] == "True"
                && ready["observedGeneration"] == owner["metadata"]["generation"]
                && condition(&owner, "Reconciling").is_null()
                && also(&owner["status"])
        });
    }

    /// Deletes an object as a person, legitimately, and waits until it and the `dropped` objects are gone.
    #[track_caller]
    fn delete(&self, what: &str, object: &Value, dropped: &[&Value]) -> crate::stage::Traffic {
        self.stage.legitimate(what, || {
            self.stage.api().delete(object).ok();
            self.stage.until_gone(&[object]);
            self.stage.until_gone(dropped);
        })
    }
}

/// One scenario's turn. It starts with the guard on.
fn turn() -> MutexGuard<'static, Flux> {
    static FLUX: LazyLock<Mutex<Flux>> = LazyLock::new(|| Mutex::new(Flux::install(Stage::start)));
    let flux = FLUX.lock();
    flux.stage.new_scenario();
    flux.stage.guard_on("");
    flux
}

/// On failure, shows an owner. Then suspends it, so that its retries add nothing to the next scenario's traffic.
fn retire(flux: &Flux, owner: &Value) {
    if std::thread::panicking() {
        eprintln!("{}", flux.stage.api().get(owner).json()["status"]);
    }
    flux.stage.api().patch(owner, &json!({"spec": {"suspend": true}}));
}
