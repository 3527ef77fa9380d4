//! VolumeSnapshots that people, Helm and a scheduler of snapshots delete.

use serde_json::json;
use testkit::{Api, wait_until};

use super::snapshotter::{Site, Snapshot, volume_snapshot};
use super::{DEFAULT_POLICY, WITH_UNDO, assert_incomplete, restore};
use crate::helm::deploy;
use crate::objects::{config_map, namespace, with};
use crate::storage::disk::CONTENT;
use crate::workloads::{forget_holds, role};

/// The snapshot `nightly`, of a claim that has gone since. So no verdict is about the claim. The guard must be off.
fn only_copy(site: &Site, home: &str) -> Snapshot {
    let disk = site.cluster.disk(home);
    let snapshot = site.ready(&site.api().put(&volume_snapshot(home, "nightly")));
    disk.delete_claim();
    disk.wait_until_wiped();
    snapshot
}

/// The release `shop` has the snapshot `nightly`.
fn released(site: &Site, home: &str) -> Snapshot {
    site.cluster.disk(home);
    let snapshot = volume_snapshot(home, "nightly");
    deploy(&site.shell, "shop", &[&snapshot, &config_map(home, "settings")], &format!("-n {home}")).ok();
    site.ready(&snapshot)
}

fn upgrade_without_snapshot(site: &Site, home: &str) -> testkit::Output {
    deploy(&site.shell, "shop", &[&config_map(home, "settings")], &format!("-n {home}"))
}

/// An operator that may only manage snapshots.
fn scheduler(admin: &Api) -> Api {
    let rules = json!([{"apiGroups": ["snapshot.storage.k8s.io"], "resources": ["volumesnapshots"], "verbs": ["*"]}]);
    admin.put(&with(role("", "snapshot-scheduler"), "/rules", rules));
    admin.namespace("backups");
    admin.grant("snapshot-scheduler", "system:serviceaccount:backups:scheduler");
    let api = admin.with_token(&admin.service_account_token("backups", "scheduler"));
    wait_until("the role is in effect", || api.get_path("/apis/snapshot.storage.k8s.io/v1/volumesnapshots").is_ok());
    api
}

/// Takes snapshots of one claim, each in a later second than the last.
fn series(site: &Site, scheduler: &Api, home: &str, names: &[&str]) -> Vec<Snapshot> {
    let take = |name: &&str| {
        let made = scheduler.create(&volume_snapshot(home, name)).ok();
        let time: jiff::Timestamp = made["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap();
        wait_until("the next second begins", || jiff::Timestamp::now().as_second() > time.as_second());
        site.ready(&made)
    };
    names.iter().map(take).collect()
}

#[test]
fn without_the_guard_each_delete_destroys_the_snapshots_file() {
    let site = Site::start();
    let direct = only_copy(&site, "direct");
    site.api().delete(&direct.object).ok();
    direct.wait_until_destroyed();

    let whole = only_copy(&site, "whole");
    site.api().delete(&namespace("whole")).ok();
    whole.wait_until_destroyed();

    let upgraded = released(&site, "upgraded");
    upgrade_without_snapshot(&site, "upgraded").ok();
    upgraded.wait_until_destroyed();
}

#[test]
fn each_delete_is_refused_until_the_printed_patch_keeps_the_file() {
    let site = Site::start();
    let stage = site.stage();
    let direct = only_copy(&site, "direct");
    let whole = only_copy(&site, "whole");
    let upgraded = released(&site, "upgraded");
    stage.guard_on(DEFAULT_POLICY);

    let traffic = stage.until_denied("data-loss", || drop(site.api().delete(&direct.object).denied("data-loss")));
    traffic.keep("VolumeSnapshot/nightly", "deny data-loss", "snapshot-by-hand", "An admin deletes a VolumeSnapshot.");
    assert!(site.api().is_intact(&direct.object));
    traffic.denial("data-loss").names(&["would destroy a snapshot"]).run(&site.shell, "kubectl patch");
    let traffic = stage.legitimate("delete a VolumeSnapshot whose content is retained", || {
        site.api().delete(&direct.object).ok();
        stage.until_gone(&[&direct.object]);
    });
    let about = "An admin deletes a VolumeSnapshot, after the printed patch of its content.";
    traffic.keep("VolumeSnapshot/nightly", "allow", "snapshot-retained", about);

    let denial = site.shell.run("kubectl delete namespace whole").denied("data-loss");
    assert!(site.api().is_intact(&whole.object));
    denial.names(&["VolumeSnapshot whole/nightly"]).run(&site.shell, "kubectl patch");
    stage.legitimate("delete a Namespace whose snapshot is retained", || {
        site.api().delete(&namespace("whole")).ok();
        stage.until_gone(&[&namespace("whole")]);
    });

    let denial = upgrade_without_snapshot(&site, "upgraded").denied("unsafe-release");
    assert!(site.api().is_intact(&upgraded.object));
    denial.names(&["VolumeSnapshot upgraded/nightly"]).run(&site.shell, "kubectl patch");
    stage.legitimate("an upgrade drops a VolumeSnapshot whose content is retained", || {
        upgrade_without_snapshot(&site, "upgraded").ok();
        stage.until_gone(&[&upgraded.object]);
    });

    // Once a later snapshot's file has gone, the sidecar has had its turn with these too.
    stage.guard_off();
    let witness = only_copy(&site, "witness");
    site.api().delete(&witness.object).ok();
    witness.wait_until_destroyed();
    [direct, whole, upgraded].iter().for_each(Snapshot::assert_has_the_data);
}

#[test]
fn a_scheduler_keeps_the_newest_snapshots_and_removes_the_rest() {
    let site = Site::start();
    let scheduler = scheduler(site.api());
    site.cluster.disk("shop");
    site.stage().guard_on(WITH_UNDO);
    let mut kept = series(&site, &scheduler, "shop", &["monday", "tuesday"]);
    for day in ["wednesday", "thursday", "friday"] {
        kept.extend(series(&site, &scheduler, "shop", &[day]));
        let oldest = kept.remove(0);
        let traffic = site.stage().legitimate("a scheduler removes its oldest snapshot", || {
            scheduler.delete(&oldest.object).ok();
            site.stage().until_gone(&[&oldest.object]);
        });
        oldest.wait_until_destroyed();
        if day == "wednesday" {
            let about = "A scheduler removes the oldest of three snapshots of a claim.";
            traffic.keep("VolumeSnapshot/monday", "allow", "snapshot-retention", about);
        }
    }
    kept.iter().for_each(Snapshot::assert_has_the_data);
    assert_eq!(site.cluster.undo.list(), [json!(null); 0]);
}

#[test]
fn a_scheduler_that_drops_every_snapshot_is_held_before_the_last() {
    let site = Site::start();
    let scheduler = scheduler(site.api());
    let days = ["monday", "tuesday", "wednesday"];
    site.cluster.disk("unguarded");
    for snapshot in series(&site, &scheduler, "unguarded", &days) {
        scheduler.delete(&snapshot.object).ok();
        snapshot.wait_until_destroyed();
    }

    site.stage().guard_on(DEFAULT_POLICY);
    for (home, order) in [("oldest-first", [0, 1, 2]), ("newest-first", [2, 1, 0])] {
        forget_holds(site.api());
        site.cluster.disk(home);
        let snapshots = series(&site, &scheduler, home, &days);
        let answers = order.map(|place| (&snapshots[place], scheduler.delete(&snapshots[place].object)));
        let [.., (last, answer)] = &answers;
        answer.denied("delete-budget").names(&["the newest of a series that has just lost 2 others"]);
        assert!(site.api().is_intact(&last.object));
        last.assert_has_the_data();
    }
}

#[test]
fn undo_binds_a_retained_snapshot_again_and_says_when_one_is_gone() {
    let site = Site::start();
    let kept = only_copy(&site, "kept");
    let lost = only_copy(&site, "lost");
    site.stage().guard_on(WITH_UNDO);
    for (snapshot, remedy) in [(&kept, "kubectl patch"), (&lost, "allow-delete")] {
        site.api().delete(&snapshot.object).denied("data-loss").run(&site.shell, remedy);
        site.api().delete(&snapshot.object).ok();
        site.api().wait_until_gone(&snapshot.object);
    }

    for _ in 0..2 {
        let restored = restore(&site.shell, "kept", "");
        assert_incomplete(&restored, "is kept, but spec.source has to name a new VolumeSnapshotContent");
        assert!(!restored.stdout.contains("Not back"), "{restored:#?}");
    }
    assert_eq!(site.read_back(&site.ready(&kept.object)), CONTENT);

    lost.wait_until_destroyed();
    assert_incomplete(&restore(&site.shell, "lost", "--allow-empty"), "its delete destroyed a snapshot");
    assert!(site.api().is_gone(&lost.object));
}
