//! Deletes of the PersistentVolume itself, by a user and by its provisioner.

use serde_json::Value;
use testkit::PATIENCE;

use super::cluster::{A_DAY, Cluster};
use super::disk::Disk;
use super::provisioner::Driver;
use crate::objects::name;

test_with_each_driver!(a_volume_that_its_provisioner_deletes_leaves_no_id);

fn a_volume_that_its_provisioner_deletes_leaves_no_id(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_DAY);
    let disk = cluster.disk("shop");
    disk.delete_claim();
    disk.wait_until("Released Retain");
    cluster.undo.run(&format!("drop {}", cluster.undo.id_of(&disk))).ok();
    disk.wait_until_wiped();
    assert_eq!(cluster.undo.list(), Vec::<Value>::new());
}

#[test]
fn deleting_the_volume_and_then_its_claim_can_be_undone() {
    delete_both_and_restore(|disk| format!("pv/{} pvc/{}", name(&disk.volume), name(&disk.claim)));
}

#[test]
fn deleting_the_claim_and_then_its_volume_can_be_undone() {
    delete_both_and_restore(|disk| format!("pvc/{} pv/{}", name(&disk.claim), name(&disk.volume)));
}

fn delete_both_and_restore(targets: fn(&Disk) -> String) {
    let cluster = Cluster::unguarded(Driver::Csi);
    let shell = cluster.stage.plane.shell();
    // kubectl waits until both have gone, and the provisioner lets a volume go only when it is done with the disk.
    let delete_both = |disk: &Disk| {
        shell.run(&format!("kubectl delete {} -n shop --timeout={}s", targets(disk), PATIENCE.as_secs())).ok();
    };
    let lost = cluster.disk("shop");
    delete_both(&lost);
    lost.wait_until_wiped();

    cluster.keep_for(A_DAY);
    let disk = cluster.disk("shop");
    delete_both(&disk);
    disk.assert_has_its_file();
    cluster.undo.run(&format!("restore {}", cluster.undo.id_with_claim_of(&disk))).ok();
    disk.wait_until_bound_again();
}
