//! Undo never destroys what might be wanted.

use serde_json::{Value, json};
use testkit::{Denial, PooledPlane, wait_until};

use super::stories::{database, secret};
use super::{Cluster, Disk, User};
use crate::support::GCGUARD;
use crate::support::objects::{name_of, object, owned_by, with};
use crate::support::volumes::claim;

/// Ends their time, and returns once a round has passed over them.
fn let_time_pass(user: &User, disks: &[&Disk]) {
    for disk in disks {
        disk.expire();
    }
    let other = user.cluster.user("witness");
    let witness = other.released("witness");
    witness.expire();
    witness.wait_until_wiped();
}

#[test]
fn a_volume_is_not_wiped_while_another_has_its_directory() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("shared")) else { return };
    let api = user.api;
    let old = user.released("data");
    let id = user.only()["id"].take();
    let mut spec = old.volume["spec"].clone();
    spec["claimRef"]["name"] = "data".into();
    let new = api.put(&with(object("v1", "PersistentVolume", "", &user.namespace), "spec", spec));
    let mut again = claim(&user.namespace, "data");
    again["spec"]["volumeName"] = name_of(&new).into();
    api.put(&again);
    wait_until("it is bound", || api.get(&again).ok()["status"]["phase"] == "Bound");

    let_time_pass(&user, &[&old]);
    old.wait_until("Released Retain kept");
    assert_eq!(user.volume(&old)["state"], "shared");
    wait_until("that is audited", || {
        user.cluster.audited(name_of(&old.volume)).iter().any(|it| it["operation"] == "SPARE")
    });
    assert!(user.shell.run(&format!("gcguard undo drop {id}")).ok().contains("has the same storage"));
    old.wait_until("Released Retain kept");

    // Once nobody has the directory, it goes.
    api.delete(&again).ok();
    wait_until("it is released", || api.get(&new).ok()["status"]["phase"] == "Released");
    user.undo("drop", "").ok();
    assert_eq!(api.get(&new).ok()["spec"]["persistentVolumeReclaimPolicy"], "Retain", "the first ID still has it");
    super::expire(api, &new);
    old.wait_until_wiped();
}

#[test]
fn a_person_s_write_pins_a_volume_and_a_controller_s_does_not() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("writes")) else { return };
    let api = user.api;
    let [protected, noted, scripted, provisioned, awaited] =
        ["protected", "noted", "scripted", "provisioned", "awaited"].map(|name| user.released(name));
    let retain =
        json!({"metadata": {"annotations": {"why": "audit"}}, "spec": {"persistentVolumeReclaimPolicy": "Retain"}});
    api.patch(&protected.volume, &json!({"metadata": {"labels": {"gcguard.dev/protect": "true"}}})).ok();
    assert!(api.patch(&noted.volume, &retain).warnings().concat().contains("is now retained for good"));
    let account = api.as_service_account(&user.namespace, "provisioner");
    api.grant("cluster-admin", &format!("system:serviceaccount:{}:provisioner", user.namespace));
    wait_until("it may write", || account.patch_with(&scripted.volume, &retain, "fieldManager=kubectl-patch").is_ok());
    for patch in [json!({}), json!({}), json!({"metadata": {"annotations": {"seen": "true"}}})] {
        assert_eq!(account.patch(&provisioned.volume, &patch).warnings(), [""; 0]);
    }
    let mut by_hand = claim(&user.namespace, "rescue");
    by_hand["spec"]["volumeName"] = name_of(&awaited.volume).into();
    api.put(&by_hand);

    let staying = [&protected, &noted, &scripted, &awaited];
    for disk in staying {
        disk.expire();
    }
    provisioned.expire();
    provisioned.wait_until_wiped();
    for row in user.list() {
        user.shell.run(&format!("gcguard undo drop {}", row["id"])).ok();
    }
    assert_eq!(staying.map(Disk::state), ["Released Retain kept"; 4]);
    assert_eq!(staying.map(|disk| user.volume(disk)["state"].take()), ["pinned", "pinned", "pinned", "wanted"]);

    api.patch(&protected.volume, &json!({"metadata": {"labels": {"gcguard.dev/protect": null}}})).ok();
    protected.wait_until_wiped();
}

#[test]
fn keep_and_a_blocked_restore_stop_the_clock_until_the_id_is_dropped() {
    let Some(cluster) = Cluster::start("undo: {enabled: true, keep: 1h}", 1) else { return };
    let [keeper, blocked, idle] = ["keeper", "blocked", "idle"].map(|name| cluster.user(name));
    let [kept, wanted, forgotten] = [&keeper, &blocked, &idle].map(|user| user.released("data"));
    let advice = Denial { message: keeper.undo("keep", "").ok() };
    let latecomer = keeper.released("late");
    wait_until("it is wanted too", || keeper.volume(&latecomer)["state"] == "wanted");
    cluster.api().put(&claim(&blocked.namespace, "data"));
    assert_eq!(blocked.undo("restore", "").code, Some(1));

    let_time_pass(&idle, &[&kept, &wanted]);
    assert!(idle.shell.run("gcguard undo drop --all").ok().contains("since its clock is stopped"));
    forgotten.wait_until_wiped();
    for (user, disk) in [(&keeper, &kept), (&blocked, &wanted)] {
        disk.wait_until("Released Retain kept");
        let volume = user.volume(disk);
        assert_eq!((&volume["state"], &volume["until"]), (&json!("wanted"), &Value::Null));
    }
    advice.run(&keeper.shell, "undo drop");
    kept.wait_until_wiped();
    blocked.undo("restore", "--replace").ok();
    wanted.wait_until("Bound Delete");
}

#[test]
fn the_protect_label_on_an_id_s_secret_counts_though_no_replica_ran_when_it_was_set() {
    const POLICY: &str = "undo: {enabled: true}";
    let Some(mut cluster) = Cluster::start(POLICY, 1) else { return };
    let [kept, forgotten] = ["keeper", "idle"].map(|name| cluster.user_in(name).released("data").volume.clone());
    cluster.restart(POLICY, 0);
    let api = cluster.api();
    let saved = api.get_path("/api/v1/namespaces/default/secrets?labelSelector=gcguard.dev/saved").ok();
    let is_kept = |secret: &&Value| secret["metadata"]["annotations"].to_string().contains("keeper");
    let name = name_of(saved["items"].as_array().unwrap().iter().find(is_kept).unwrap());
    api.patch(&secret("default", name), &json!({"metadata": {"labels": {"gcguard.dev/protect": "true"}}})).ok();
    for volume in [&kept, &forgotten] {
        super::expire(api, volume);
    }

    cluster.restart(POLICY, 1);
    let api = cluster.api();
    api.wait_until_gone(&forgotten);
    let keeper = cluster.user_in("keeper");
    let refused = keeper.undo("drop", "");
    assert_eq!(refused.code, Some(2));
    assert_eq!(api.get(&kept).ok()["spec"]["persistentVolumeReclaimPolicy"], "Retain");

    Denial { message: refused.stderr }.run(&keeper.shell, "kubectl label");
    keeper.undo("drop", "").ok();
    api.wait_until_gone(&kept);
}

#[test]
fn a_supervised_requester_may_keep_and_restore_and_may_not_drop() {
    let Some(plane) = PooledPlane::with_controllers(super::CONTROLLERS) else { return };
    let api = plane.api();
    api.namespace("shop");
    let _guard =
        plane.install(GCGUARD, "undo: {enabled: true}\nsupervised: {users: [agent]}\nrules: {data-loss: warn}");
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let undo =
        |words: &str, user: &str| shell.run(&format!("gcguard undo {words} --as {user} --as-group system:masters"));
    let id_of = |what: &str| {
        let rows: Vec<Value> = serde_json::from_str(&undo("list -o json", "agent").ok()).unwrap();
        rows.iter().find(|row| row["what"].to_string().contains(what)).unwrap()["id"].to_string()
    };
    let disk = Disk::bound_to(api, &api.put(&claim("shop", "data")));
    api.delete(&disk.claim).ok();
    disk.wait_until("Released Retain kept");
    api.delete(&api.put(&secret("default", "word"))).ok();
    let [with_volume, without] = ["data", "word"].map(id_of);

    for id in [&with_volume, &without] {
        undo(&format!("keep {id}"), "agent").ok();
        let refused = undo(&format!("drop {id}"), "agent");
        assert!(refused.code == Some(2) && refused.stderr.contains("ask a person"), "{}", refused.text());
    }
    undo(&format!("restore {with_volume} {without}"), "agent").ok();
    disk.wait_until("Bound Delete");
    undo(&format!("drop {without}"), "alice").ok();

    let moved = undo(&format!("restore {with_volume} --into default"), "alice");
    assert!(moved.code == Some(2) && moved.stderr.contains("--into moves nothing"), "{}", moved.text());
    for command in ["allow pvc/data -n shop --reason x --dry-run", "unmark pvc/data -n shop"] {
        let refused = shell.run(&format!("gcguard {command} --as agent --as-group system:masters"));
        assert!(refused.code == Some(2) && refused.stderr.contains("ask a person"), "{}", refused.text());
    }
}

#[test]
fn a_scale_down_does_not_join_a_delete_that_came_just_before() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("near")) else { return };
    let api = user.api;
    let here = &user.namespace;
    let mut set = database(here);
    set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] = "Delete".into();
    api.put(&set);
    let disk = Disk::bound_to(api, &claim(here, "data-db-0"));
    api.delete(&api.put(&secret(here, "word"))).ok();
    let id = user.only()["id"].take();
    api.patch(&set, &json!({"spec": {"replicas": 0}})).ok();
    disk.wait_until("Released Retain kept");
    assert!(user.shell.run(&format!("gcguard undo drop {id}")).ok().contains("0 volumes"));
    assert_eq!(user.items(), ["PersistentVolumeClaim/data-db-0"]);
    assert_eq!(user.volume(&disk)["state"], "kept");
}

#[test]
fn a_volume_that_is_deleted_with_its_claim_keeps_its_disk_and_a_wiped_one_is_not_saved() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("both")) else { return };
    let api = &user.api.as_user(&user.namespace, &["system:masters"]);
    let [first, second] = ["first", "second"].map(|name| user.disk(name));
    api.delete(&first.volume).ok();
    assert!(api.delete(&first.claim).warnings().concat().contains("Undo keeps its disk"));
    api.delete(&second.claim).ok();
    second.wait_until("Released Retain kept");
    api.delete(&second.volume).ok();
    for disk in [&first, &second] {
        api.wait_until_gone(&disk.volume);
        assert!(disk.has_its_file());
    }
    user.undo("restore", "").ok();
    first.wait_until("Bound Delete");
    second.wait_until("Bound Delete");

    // A provisioner of its own wipes this one, and then deletes it.
    let unowned = api.put(&claim(&user.namespace, "wiped"));
    let volume = crate::support::volumes::provision(api, &unowned);
    api.delete(&unowned).ok();
    wait_until("it is released", || api.get(&volume).ok()["status"]["phase"] == "Released");
    super::expire(api, &volume);
    wait_until("it is handed over", || api.get(&volume).ok()["spec"]["persistentVolumeReclaimPolicy"] == "Delete");
    let row = &user.list()[0];
    let state = &row["volumes"][0]["state"];
    assert!((state == "wiping" || state == "overdue") && row["complete"] == false, "{row}");
    let wipes = || user.cluster.audited(&format!("PersistentVolume {} ", name_of(&volume))).len();
    assert_eq!(wipes(), 0);
    assert_eq!(api.delete(&volume).warnings(), [""; 0]);
    wait_until("the wipe is audited", || wipes() == 1);
    let restore = user.undo("restore", "--only pvc/wiped");
    assert!(
        restore.code == Some(1) && restore.stdout.contains("is gone") && api.is_gone(&volume),
        "{}",
        restore.text()
    );
}

#[test]
fn a_volume_that_was_removed_under_its_claim_is_bound_to_it_again() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("lost")) else { return };
    let api = user.api;
    let disk = user.disk("data");
    // What one user deletes outside of namespaces is one ID, so each test has a user of its own for that.
    api.as_user(&user.namespace, &["system:masters"]).delete(&disk.volume).ok();
    let rows: Vec<Value> = serde_json::from_str(&user.shell.run("gcguard undo list -o json").ok()).unwrap();
    let restore = format!(
        "gcguard undo restore {} --only pv/{}",
        rows.iter().find(|it| it["user"] == *user.namespace).unwrap()["id"],
        name_of(&disk.volume)
    );
    assert!(user.shell.run(&restore).stdout.contains("cannot be taken back"));
    api.patch(&disk.volume, &json!({"metadata": {"finalizers": null}})).ok();
    wait_until("the claim is lost", || api.get(&disk.claim).ok()["status"]["phase"] == "Lost");
    user.shell.run(&restore).ok();
    assert_eq!(api.get(&disk.claim).ok()["status"]["phase"], "Bound");
    disk.wait_until("Bound Delete");
}

#[test]
fn undo_is_promised_only_for_a_volume_that_it_keeps() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("promised")) else { return };
    let api = user.api;
    for (namespace, is_kept) in [("default", false), (&*user.namespace, true)] {
        let owner = api.put(&crate::support::objects::config_map(namespace, &user.namespace));
        let alone = Disk::bound_to(api, &api.put(&claim(namespace, &user.namespace)));
        let dependent = Disk::bound_to(api, &api.put(&owned_by(claim(namespace, "owned"), &owner)));
        wait_until("the index has the claim", || !api.dry_delete(&owner).warnings().is_empty());
        for (deleted, disk) in [(&alone.claim, &alone), (&owner, &dependent)] {
            let warning = api.delete(deleted).warnings().concat();
            assert!(warning.contains("[data-loss]") && warning.contains("Undo puts that off") == is_kept, "{warning}");
            if is_kept { disk.wait_until("Released Retain kept") } else { disk.wait_until_wiped() }
        }
    }
}
