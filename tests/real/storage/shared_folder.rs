//! Two volumes that are one folder, because its path is made from the claim's name. To wipe either is to wipe both.

use std::time::Instant;

use testkit::wait_until;

use super::cluster::{A_DAY, A_WHILE, Cluster};
use super::disk::Disk;
use super::local_path::CLASS_BY_NAME;
use super::provisioner::Driver;
use crate::objects::name;

/// A claim that has been deleted and made again. Each of the two has written a file.
struct Remade<'a> {
    old: Disk<'a>,
    old_id: String,
    new: Disk<'a>,
}

impl<'a> Remade<'a> {
    fn on(cluster: &'a Cluster) -> Self {
        let old = Disk::provision(cluster, "shop", CLASS_BY_NAME, "old-orders");
        old.delete_claim();
        old.wait_until("Released Retain");
        let old_id = cluster.undo.id_of(&old);
        let new = Disk::provision(cluster, "shop", CLASS_BY_NAME, "new-orders");
        assert_ne!(name(&old.volume), name(&new.volume));
        assert_eq!(old.folder, new.folder);
        let remade = Self { old, old_id, new };
        remade.assert_has_both_files();
        remade
    }

    #[track_caller]
    fn assert_has_both_files(&self) {
        self.new.assert_has_its_file();
        self.old.assert_has_its_file();
    }

    /// Returns once the provisioner has acted on that, which the wipe of a volume that is dropped later shows.
    fn drop_old(&self, cluster: &Cluster) {
        let witness = cluster.disk("dropped-later");
        // It may say by its exit code that it has left the volume. What counts here is the files.
        let dropped = cluster.undo.run(&format!("drop {}", self.old_id));
        assert!(matches!(dropped.code, Some(0 | 1)), "{}", dropped.text());
        witness.delete_claim();
        witness.wait_until("Released Retain");
        cluster.undo.run(&format!("drop {}", cluster.undo.id_of(&witness))).ok();
        witness.wait_until_wiped();
    }
}

#[test]
fn a_shared_folder_is_wiped_only_when_the_time_of_both_volumes_is_up() {
    let cluster = Cluster::keeping(Driver::LocalPath, A_WHILE);
    let remade = Remade::on(&cluster);
    cluster.outwait_kept_volumes("witness");
    remade.assert_has_both_files();
    assert_eq!(cluster.undo.state_of(&remade.old), "shared");

    remade.drop_old(&cluster);
    remade.assert_has_both_files();

    let deleted = Instant::now();
    remade.new.delete_claim();
    wait_until("the folder is wiped", || !remade.new.folder.exists());
    assert!(deleted.elapsed() >= A_WHILE, "the old volume has cut the new one's time short");
    remade.new.wait_until_wiped();
}

#[test]
fn dropping_the_old_volume_before_its_time_leaves_the_new_claims_files() {
    let cluster = Cluster::keeping(Driver::LocalPath, A_DAY);
    let remade = Remade::on(&cluster);
    remade.drop_old(&cluster);
    remade.assert_has_both_files();
}

#[test]
fn the_expiry_of_a_displaced_volume_leaves_the_restored_files() {
    let cluster = Cluster::keeping(Driver::LocalPath, A_WHILE);
    let remade = Remade::on(&cluster);
    cluster.undo.run(&format!("restore {} --replace", remade.old_id)).ok();
    remade.old.wait_until_bound_again();
    remade.new.wait_until("Released Retain");

    cluster.outwait_kept_volumes("witness");
    remade.old.wait_until("Bound Delete");
    remade.assert_has_both_files();
}
