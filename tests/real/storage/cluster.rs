//! A control plane with one provisioner. Each test has its own, since they differ in policy and stop the provisioner.

use std::time::Duration;

use super::disk::Disk;
use super::provisioner::{CLASS, Driver, Provisioner};
use super::undo::Undo;
use crate::stage::Stage;

/// Values of `undo.keep`. This one is for a test that only waits for the end.
pub const A_MOMENT: Duration = Duration::from_secs(2);
/// Time for a few steps before the end, even on a loaded machine.
pub const A_WHILE: Duration = Duration::from_secs(30);
/// Longer than any test.
pub const A_DAY: Duration = Duration::from_hours(24);

pub struct Cluster {
    pub provisioner: Provisioner,
    pub undo: Undo,
    pub stage: Stage,
}

impl Cluster {
    pub fn unguarded(driver: Driver) -> Self {
        let stage = Stage::with_volumes("storage");
        Self { provisioner: Provisioner::install(&stage, driver), undo: Undo::on(&stage), stage }
    }

    pub fn keeping(driver: Driver, keep: Duration) -> Self {
        let cluster = Self::unguarded(driver);
        cluster.keep_for(keep);
        cluster
    }

    pub fn keep_for(&self, keep: Duration) {
        self.stage.guard_on(&format!("undo: {{enabled: true, keep: {}s}}\nrules: {{data-loss: warn}}", keep.as_secs()));
    }

    /// Each disk needs a namespace of its own, since deletes in one namespace share an ID.
    pub fn disk(&self, namespace: &str) -> Disk<'_> {
        Disk::provision(self, namespace, CLASS, "orders")
    }

    /// Returns once the time of everything that has been deleted so far is up, and the provisioner has acted on that.
    pub fn outwait_kept_volumes(&self, witness_namespace: &str) {
        let witness = self.disk(witness_namespace);
        witness.delete_claim();
        witness.wait_until_wiped();
    }
}
