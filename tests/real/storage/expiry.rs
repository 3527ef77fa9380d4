//! What happens when a kept volume's time is up.

use testkit::wait_until;

use super::cluster::{A_MOMENT, A_WHILE, Cluster};
use super::provisioner::Driver;

test_with_each_driver!(
    an_expired_volume_is_wiped_and_that_is_audited_once,
    a_wipe_is_audited_only_after_the_volume_has_gone,
    a_wanted_volume_outlives_its_time_until_it_is_dropped,
);

fn an_expired_volume_is_wiped_and_that_is_audited_once(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_MOMENT);
    let disk = cluster.disk("shop");
    disk.delete_claim();
    disk.wait_until_wiped();
    wait_until("the wipe is audited", || disk.audited_wipes() > 0);
    cluster.outwait_kept_volumes("witness");
    assert_eq!(disk.audited_wipes(), 1);
}

fn a_wipe_is_audited_only_after_the_volume_has_gone(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_MOMENT);
    let disks = ["shop", "witness"].map(|namespace| cluster.disk(namespace));
    cluster.provisioner.stop();
    // The second is given back in a later round, so by then all that the first one's round had to say is written.
    for disk in &disks {
        disk.delete_claim();
        disk.wait_until("Released Delete");
    }
    assert_eq!(disks[0].audited_wipes(), 0, "a wipe is audited while the file is still there");

    cluster.provisioner.start();
    for disk in &disks {
        disk.wait_until_wiped();
        wait_until("the wipe is audited", || disk.audited_wipes() > 0);
    }
    cluster.outwait_kept_volumes("later");
    assert_eq!(disks.map(|disk| disk.audited_wipes()), [1, 1]);
}

fn a_wanted_volume_outlives_its_time_until_it_is_dropped(driver: Driver) {
    let cluster = Cluster::keeping(driver, A_WHILE);
    let disk = cluster.disk("shop");
    disk.delete_claim();
    disk.wait_until("Released Retain");
    let id = cluster.undo.id_of(&disk);
    cluster.undo.run(&format!("keep {id}")).ok();
    assert_eq!(cluster.undo.state_of(&disk), "wanted");

    cluster.outwait_kept_volumes("witness");
    disk.wait_until("Released Retain");
    assert_eq!(cluster.undo.state_of(&disk), "wanted");

    cluster.undo.run(&format!("drop {id}")).ok();
    disk.wait_until_wiped();
}
