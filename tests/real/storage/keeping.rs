//! A volume whose time is not up: it is kept, restored or dropped.

use serde_json::json;
use testkit::wait_until;

use super::cluster::{A_DAY, Cluster};
use super::csi::FINALIZER;
use super::disk::Disk;
use super::provisioner::Driver;

test_with_each_driver!(
    without_the_guard_a_claims_delete_wipes_the_file,
    a_kept_volume_is_restored_and_is_then_the_provisioners_again,
    a_dropped_volume_is_wiped,
    a_patch_that_the_provisioner_repeats_does_not_pin_a_volume,
);

/// Deletes the claim, and waits until the provisioner has made its own patch, if it has one to make.
fn release(disk: &Disk) {
    disk.delete_claim();
    disk.wait_until("Released Retain");
    wait_until("the provisioner has taken its finalizer off", || !disk.finalizers().contains(FINALIZER));
}

fn without_the_guard_a_claims_delete_wipes_the_file(driver: Driver) {
    let cluster = Cluster::unguarded(driver);
    let disk = cluster.disk("shop");
    disk.delete_claim();
    disk.wait_until_wiped();
}

fn a_kept_volume_is_restored_and_is_then_the_provisioners_again(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_DAY);
    let disk = cluster.disk("shop");
    let finalizers = disk.finalizers();
    assert_eq!(finalizers.contains(FINALIZER), matches!(driver, Driver::Csi));
    release(&disk);
    assert_eq!(cluster.undo.state_of(&disk), "kept");

    cluster.undo.run(&format!("restore {}", cluster.undo.id_of(&disk))).ok();
    disk.wait_until_bound_again();
    disk.wait_until("Bound Delete");
    wait_until("the volume has its old finalizers", || disk.finalizers() == finalizers);

    cluster.stage.guard_off();
    disk.delete_claim();
    disk.wait_until_wiped();
}

fn a_dropped_volume_is_wiped(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_DAY);
    let disk = cluster.disk("shop");
    release(&disk);
    cluster.undo.run(&format!("drop {}", cluster.undo.id_of(&disk))).ok();
    disk.wait_until_wiped();
}

/// A provisioner works from a cache, so it can take its finalizer off twice. The second patch changes nothing.
fn a_patch_that_the_provisioner_repeats_does_not_pin_a_volume(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_DAY);
    let disk = cluster.disk("shop");
    release(&disk);
    assert_eq!(cluster.undo.state_of(&disk), "kept", "after the provisioner's own patches");

    let api = &cluster.provisioner.api;
    let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [FINALIZER]}});
    for _ in 0..2 {
        api.send("PATCH", &api.path(&disk.volume), "application/strategic-merge-patch+json", &patch).ok();
    }
    assert_eq!(cluster.undo.state_of(&disk), "kept", "after patches that change nothing");
}
