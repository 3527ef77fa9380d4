//! A claim, and a `ReplicationSource` that backs it up with restic.

use serde_json::{Value, json};

use crate::controller::install_crds;
use crate::objects::{condition, object, with};
use crate::operators::operator::Operator;
use crate::operators::provisioner::CLASS;
use crate::operators::site::{NAMESPACE, Site, claim};
use crate::stage::{Stage, Traffic};
use crate::{path_from, workloads};

pub const SOURCE: &str = "data";
pub const CLONE: &str = "volsync-nightly-src";
/// restic's cache, which has the same owner as the clone, and stays between backups.
pub const CACHE: &str = "volsync-src-nightly-cache";

pub struct Backups {
    pub site: Site,
}

impl Backups {
    pub fn set_up(policy: &str) -> Self {
        let site = Site::start(policy, operator, |_, _, _| ());
        site.api().put(&with(workloads::claim(NAMESPACE, SOURCE), "/spec/storageClassName", CLASS));
        let repository = json!({"RESTIC_REPOSITORY": "/repository", "RESTIC_PASSWORD": "unused"});
        site.api().put(&with(object("v1", "Secret", NAMESPACE, "repository"), "/stringData", repository));
        site.until("the source is bound", || site.api().get(&claim(SOURCE)).ok()["status"]["phase"] == "Bound");
        Self { site }
    }

    /// Asks for one backup, and waits until its clone and the clone's volume are gone.
    #[track_caller]
    pub fn run(&self, trigger: &str) -> Traffic {
        let site = &self.site;
        let traffic = site.stage.legitimate(&format!("VolSync's {trigger} backup"), || {
            self.trigger(trigger);
            site.until("the backup has finished", || self.has_finished(trigger));
            site.until("the clone is gone", || site.api().is_gone(&claim(CLONE)));
            site.until("its volume is gone", || !site.volumes().iter().any(|volume| volume.starts_with(CLONE)));
        });
        let mut reviews = traffic.captures.iter().filter(|capture| capture.is_about("PersistentVolumeClaim", CLONE));
        let was_bound = reviews.any(|capture| capture.request["oldObject"]["status"]["phase"] == "Bound");
        assert!(was_bound, "the guard was never asked about a clone that had a volume");
        traffic
    }

    fn trigger(&self, trigger: &str) {
        let restic = json!({"copyMethod": "Clone", "repository": "repository"});
        let spec = json!({"sourcePVC": SOURCE, "trigger": {"manual": trigger}, "restic": restic});
        self.site.api().put(&with(replication_source(), "/spec", spec));
    }

    /// `lastManualSync` is set before the clean-up, and the condition after it.
    fn has_finished(&self, trigger: &str) -> bool {
        let live = self.site.api().get(&replication_source()).ok();
        live["status"]["lastManualSync"] == trigger && condition(&live, "Synchronizing")["reason"] == "WaitingForManual"
    }
}

fn replication_source() -> Value {
    object("volsync.backube/v1alpha1", "ReplicationSource", NAMESPACE, "nightly")
}

fn operator(stage: &Stage) -> Operator {
    let source = path_from("GCGUARD_VOLSYNC_SOURCE");
    // It watches snapshots even if it takes none.
    install_crds(stage, &source.join("hack/crds/snapshot.storage.k8s.io_volumesnapshots.yaml"));
    Operator::start(stage, &source, "volsync-system", |shell| {
        let mut command = shell.command(path_from("GCGUARD_VOLSYNC"));
        // Both addresses default to every interface.
        command.args(["--metrics-bind-address=0", "--health-probe-bind-address=0"]);
        command
    })
}
