//! When a kept volume is wiped, and when never.

use serde_json::{Value, json};
use testkit::{delete_review, wait_until};

use super::{Cluster, Disk, KEPT, UNDO, obstacle, obstruct};
use crate::support::objects::{name_of, object, with};
use crate::support::volumes::{claim, retain};

fn operations(cluster: &Cluster, disk: &Disk) -> Vec<Value> {
    cluster.audited(name_of(&disk.volume)).iter().map(|line| line["operation"].clone()).collect()
}

#[test]
fn a_volume_is_wiped_when_its_time_is_up_and_not_before() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("timed")) else { return };
    let [due, young, dropped] = ["due", "young", "dropped"].map(|name| user.released(name));
    young.age(23);
    due.age(25);
    due.wait_until_wiped();
    wait_until("the wipe is audited once", || operations(user.cluster, &due) == ["WIPE"]);
    young.wait_until("Released Retain kept");

    let restore = user.undo("restore", "--only pvc/due");
    assert!(
        restore.code == Some(1) && restore.stdout.contains("is gone. To go on with an empty one"),
        "{}",
        restore.text()
    );
    assert!(user.api.is_gone(&due.claim));
    assert!(user.undo("drop", "").ok().contains("1 volume"));
    dropped.wait_until_wiped();
}

#[test]
fn a_volume_that_was_set_to_retain_by_hand_or_bound_again_is_never_wiped() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("by-hand")) else { return };
    let (api, before) = (user.api, user.disk("before"));
    retain(api, &before.volume);
    api.delete(&before.claim).ok();
    let [patched, applied, freed, taken, witness] =
        ["patched", "applied", "freed", "taken", "witness"].map(|name| user.released(name));
    let spec = json!({"persistentVolumeReclaimPolicy": "Retain"});
    let warnings = api.patch(&patched.volume, &json!({"spec": spec})).warnings();
    assert!(warnings.concat().contains("is now retained for good"), "{warnings:?}");
    api.apply(&with(object("v1", "PersistentVolume", "", name_of(&applied.volume)), "spec", spec), "fieldManager=ann")
        .ok();
    for disk in [&freed, &taken] {
        // The class keeps other tests' claims from taking it.
        api.patch(&disk.volume, &json!({"spec": {"claimRef": null, "storageClassName": "by-hand"}})).ok();
    }
    let mut other = claim(&user.namespace, "other");
    (other["spec"]["volumeName"], other["spec"]["storageClassName"]) =
        (name_of(&taken.volume).into(), "by-hand".into());
    api.put(&other);
    taken.wait_until("Bound Retain");

    for disk in [&patched, &applied, &freed, &witness] {
        disk.age(25);
    }
    witness.wait_until_wiped();
    let states = [&before, &patched, &applied, &freed].map(Disk::state);
    assert_eq!(states, ["Released Retain", "Released Retain kept", "Released Retain kept", "Available Retain kept"]);
    let volumes = user
        .list()
        .into_iter()
        .flat_map(|mut row| serde_json::from_value::<Vec<Value>>(row["volumes"].take()).unwrap());
    let mut listed: Vec<String> = volumes.map(|it| format!("{} {}", it["state"], it["until"])).collect();
    listed.sort();
    assert_eq!(listed, [r#""pinned" null"#, r#""pinned" null"#, r#""reserved" null"#]);
    assert!(api.dry_delete(&patched.volume).warnings().is_empty());
    assert!(api.delete(&freed.volume).warnings().concat().contains("leaves its disk behind"));

    let restore = user.undo("restore", "--only pvc/before,pvc/patched,pvc/taken");
    assert!(restore.code == Some(1) && restore.stdout.contains("has been given to"), "{}", restore.text());
    for disk in [&before, &patched] {
        disk.wait_until("Bound Retain");
    }
}

#[test]
fn a_volume_is_switched_back_if_the_delete_does_not_happen() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("vetoed")) else { return };
    let (api, here, disk) = (user.api, &user.namespace, user.disk("data"));
    obstruct(api, here, &[obstacle("DELETE", "*", testkit::free_port(), &format!("{{vetoed: {here}}}"))]);
    api.patch(&disk.claim, &json!({"metadata": {"labels": {"vetoed": here}}})).ok();
    wait_until("the veto holds", || !api.dry_delete(&disk.claim).is_ok());
    assert_eq!(disk.state(), "Bound Delete", "a dry run has switched it");

    assert!(!api.delete(&disk.claim).is_ok());
    assert_eq!((disk.state().as_str(), user.list()), ("Bound Retain kept", Vec::new()));
    disk.age(1);
    disk.wait_until("Bound Delete");
    wait_until("that is audited once", || operations(user.cluster, &disk) == ["RETURN"]);

    // The twin has been deleted, and waits for its finalizer.
    let [held, witness] = ["held", "witness"].map(|name| user.disk(name));
    api.patch(&held.claim, &json!({"metadata": {"finalizers": ["example.com/wait"]}})).ok();
    for disk in [&held, &witness] {
        api.delete(&disk.claim).ok();
    }
    witness.wait_until("Released Retain kept");
    for disk in [&held, &witness] {
        disk.age(25);
    }
    witness.wait_until_wiped();
    assert_eq!(held.state(), "Bound Retain kept");
    api.patch(&held.claim, &json!({"metadata": {"finalizers": null}})).ok();
    held.wait_until("Released Retain kept");
    let volume =
        user.list().into_iter().map(|row| row["volumes"][0].clone()).find(|it| it["name"] == name_of(&held.volume));
    assert_eq!(volume.unwrap()["state"], "kept", "its time counts from its release");
}

#[test]
fn a_made_up_review_plants_nothing_and_switches_no_other_volume() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("forged")) else { return };
    let (here, disk) = (&user.namespace, user.disk("data"));
    let own = user.api.put(&claim(here, "own"));
    let mut pointing = with(own.clone(), "status", json!({"phase": "Bound"}));
    pointing["spec"]["volumeName"] = name_of(&disk.volume).into();
    let mut other_uid = disk.claim.clone();
    other_uid["metadata"]["uid"] = "made-up".into();
    for object in [super::stories::secret(here, "planted"), pointing, other_uid] {
        assert_eq!(user.cluster.replicas[1].review(&delete_review(&object, "admin"))["allowed"], true);
    }
    assert_eq!((disk.state().as_str(), user.list()), ("Bound Delete", Vec::new()));

    // What is saved of a real object is the API server's copy.
    user.api.delete(&own).ok();
    user.api.wait_until_gone(&own);
    user.undo("restore", "").ok();
    assert!(user.api.get(&own).ok()["spec"]["volumeName"].is_null());
}

#[test]
fn a_new_claim_in_the_old_ones_place_is_left_alone_until_the_printed_command_is_run() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("remade")) else { return };
    let disk = user.released("data");
    let stand_in = user.api.put(&claim(&user.namespace, "data"));
    let refused = user.undo("restore", "");
    assert_eq!(
        (refused.code, user.api.get(&stand_in).ok()["metadata"]["uid"].take()),
        (Some(1), stand_in["metadata"]["uid"].clone())
    );
    assert_eq!(disk.state(), "Released Retain kept");
    testkit::Denial { message: refused.stdout }.names(&["without this data"]).run(&user.shell, "--replace");
    disk.wait_until("Bound Delete");
}

#[test]
fn neither_a_shorter_time_nor_switching_off_wipes_a_volume_early_or_hides_it() {
    let Some(mut cluster) = Cluster::start(UNDO, 1) else { return };
    let plane_api = cluster.api().clone();
    cluster.api().namespace("shop");
    let disk = |name| Disk::bound_to(&plane_api, &plane_api.put(&claim("shop", name)));
    let [old, new] = ["old", "new"].map(disk);
    plane_api.delete(&old.claim).ok();
    cluster.restart("undo: {enabled: true, keep: 1s}", 2);
    plane_api.delete(&new.claim).ok();
    new.wait_until_wiped();
    old.wait_until("Released Retain kept");
    cluster.wait_for_metric(r#"gcguard_undo_volumes{state="kept"} 1"#);
    cluster.wait_for_metric("gcguard_undo_volume_bytes 1073741824");

    cluster.restart("", 0);
    old.age(25);
    cluster.restart("", 1);
    cluster.wait_for_metric(r#"gcguard_undo_volumes{state="overdue"} 1"#);
    let user = cluster.user("admin");
    assert!(user.shell.run("gcguard undo").ok().contains("Kept in all: 1 volume, of 1.00 GiB"));
    assert!(!plane_api.get(&old.volume).ok()["metadata"]["annotations"][KEPT].is_null() && old.has_its_file());
    user.shell.run("gcguard undo drop --all").ok();
    old.wait_until_wiped();
    assert_eq!(user.shell.run("gcguard undo list -o json; kubectl get secrets -o name").ok().trim(), "[]");
}
