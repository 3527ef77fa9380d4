//! The cluster of the tour and of the manual's examples: the release `web` in the namespace `shop`, with its data.

use serde_json::{Value, json};
use testkit::{Guard, Helm, HostDisk, PooledPlane, Shell};

pub const GCGUARD: &str = env!("CARGO_BIN_EXE_gcguard");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const CONTROLLERS: &str = "namespace-controller,garbage-collector-controller,clusterrole-aggregation-controller,\
    persistentvolume-binder-controller,persistentvolumeclaim-protection-controller,persistentvolume-protection-controller";

pub struct Shop {
    /// Its folder has `chart`, `values.yaml`, and `typo.yaml` with one key misspelt.
    pub shell: Shell,
    pub plane: PooledPlane,
}

impl Shop {
    /// `None` means that a program is missing.
    pub fn start() -> Option<Self> {
        let plane = PooledPlane::with_controllers(CONTROLLERS)?;
        let shell = plane.shell().with_helm(Helm::V4)?.with_program("gcguard", GCGUARD).with_env("ROOT", ROOT);
        shell.run(r#"cp -r "$ROOT/tests/tour/chart" chart"#).ok();
        shell.write("values.yaml", "persistence:\n  enabled: true\n");
        shell.write("typo.yaml", "persistance:\n  enabled: true\n");
        plane.api().namespace("shop");
        Some(Self { shell, plane })
    }

    /// With undo on.
    pub fn install_gcguard(&self) -> Guard {
        self.plane.install(GCGUARD, "undo: {enabled: true}")
    }

    /// Plays the provisioner, for the claim that the release has made.
    pub fn provision(&self, volume: &str) -> HostDisk {
        HostDisk::bound_to(self.plane.api(), &claim(), volume)
    }
}

pub fn claim() -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"namespace": "shop", "name": "data"}})
}
