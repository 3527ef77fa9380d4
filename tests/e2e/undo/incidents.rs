//! Restores from where people really are: several IDs, a claim in the way, a name that someone else has taken.

use serde_json::{Value, json};
use testkit::{Denial, Helm, wait_until};

use super::stories::{database, secret};
use super::{Cluster, Disk, UNDO};
use crate::support::helm::{Flavour, with_each_helm};
use crate::support::objects::{
    config_map, deployment, labelled, name_of, namespace, object, owned_by, widget, widget_crd,
};
use crate::support::volumes::claim;

/// It leaves its claim behind.
fn plain_database(namespace: &str) -> Value {
    let mut set = database(namespace);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenScaled": "Delete"});
    set
}

#[test]
fn a_release_comes_back_on_the_claim_that_was_deleted_after_it_or_not_at_all() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("two-ids")) else { return };
    let Some(releases) = user.releases(Helm::V4, "secret") else { return };
    let api = user.api;
    let set = plain_database(&user.namespace);
    releases.deploy("db", &[&set], "").ok();
    let disk = Disk::bound_to(api, &claim(&user.namespace, "data-db-0"));
    let fell = || {
        wait_until("it has its Pod", || api.get(&set).ok()["status"]["replicas"] == 1);
        releases.helm("uninstall db").ok();
        let id = user.list()[0]["id"].take();
        api.delete(&disk.claim).ok();
        disk.wait_until("Released Retain kept");
        format!("gcguard undo restore {id}")
    };
    let restore = fell();
    assert!(user.shell.run(&restore.replace("restore", "keep")).ok().contains("with 1 volume"));
    assert_eq!(user.volume(&disk)["state"], "wanted");
    assert!(user.shell.run(&restore).ok().contains("This also needs PersistentVolumeClaim"));
    disk.wait_until("Bound Delete");

    let restore = fell();
    user.undo("drop", "").ok();
    disk.wait_until_wiped();
    let refused = user.shell.run(&restore);
    assert!(refused.code == Some(1) && api.is_gone(&set) && api.is_gone(&disk.claim), "{}", refused.text());
    let anyway = user.shell.run(Denial { message: refused.stdout }.command("--allow-empty"));
    assert!(anyway.code == Some(1) && anyway.stdout.contains("is gone") && api.is_intact(&set), "{}", anyway.text());
}

with_each_helm!(replace_swaps_out_the_claim_of_a_rollback_and_can_be_killed_at_any_step);
fn replace_swaps_out_the_claim_of_a_rollback_and_can_be_killed_at_any_step(Flavour(helm, driver): Flavour) {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("reverted")) else { return };
    let Some(releases) = user.releases(helm, driver) else { return };
    let api = user.api;
    let here = &user.namespace;
    let data = claim(here, "uploads");
    let mut set = plain_database(here);
    set["spec"]["replicas"] = 1.into();
    set["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "uploads", "persistentVolumeClaim": {"claimName": "uploads"}}]);
    let settings = config_map(here, "settings");
    releases.deploy("db", &[&data, &set, &settings], "").ok();
    let [old, own] = [&data, &claim(here, "data-db-0")].map(|claim| Disk::bound_to(api, claim));
    releases.deploy("db", &[&settings], "").ok();
    old.wait_until("Released Retain kept");
    let id = user.only()["id"].take();
    crate::support::wait_for_the_next_second();
    releases.helm("rollback db 1").ok();
    let empty = Disk::bound_to(api, &data);
    let pod = object("v1", "Pod", here, "db-0");
    wait_until("it runs on the empty claim", || api.is_intact(&pod));
    let before = api.get(&set).ok();

    let refused = user.shell.run(&format!("gcguard undo restore {id}"));
    assert_eq!(refused.code, Some(1));
    let replace = Denial { message: refused.stdout }.command("--replace").to_owned();
    assert!(user.shell.run(&format!("{replace} --dry-run")).ok().contains("suspend StatefulSet"));
    assert_eq!(api.get(&set).ok()["spec"], before["spec"]);
    // A finalizer holds it at each of its waits in turn.
    for held in [&pod, &data] {
        api.patch(held, &json!({"metadata": {"finalizers": ["example.com/hold"]}})).ok();
    }
    for held in [&pod, &data] {
        let running = testkit::Process::spawn(user.shell.command("bash").args(["-c", &format!("exec {replace}")]));
        wait_until("it waits", || !api.is_intact(held));
        running.signal("KILL");
        running.wait();
        assert_eq!(api.get(&set).ok()["spec"]["replicas"], 0);
        assert!(user.shell.run("gcguard undo list").stderr.contains(&format!("StatefulSet {here}/db is suspended")));
        assert!(user.shell.run(&format!("gcguard undo drop {id}")).stderr.contains("so nothing was dropped"));
        api.patch(held, &json!({"metadata": {"finalizers": null}})).ok();
    }
    let resumed = user.shell.run(&replace);
    assert!(resumed.is_ok() && resumed.stderr.contains("Resumed StatefulSet"), "{}", resumed.text());

    old.wait_until("Bound Delete");
    empty.wait_until("Released Retain kept");
    assert_eq!(own.state(), "Bound Delete");
    let after = api.get(&set).ok();
    assert_eq!((&after["spec"], &after["metadata"]["labels"]), (&before["spec"], &before["metadata"]["labels"]));
    assert_eq!(user.list()[0]["madeAfter"], id);
    assert!(user.undo("restore", "--dry-run").stdout.contains("has an older volume"));
    // Helm 4 would meet a conflict if the restore still managed the field.
    set["spec"]["replicas"] = 2.into();
    releases.deploy("db", &[&data, &set, &settings], "").ok();
}

#[test]
fn a_claim_that_its_pod_still_holds_is_restored_by_stopping_that() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("held")) else { return };
    let api = user.api;
    let disk = user.disk("data");
    let mut web = deployment(&user.namespace, "web", "shop:1");
    let pod = &mut web["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    pod["nodeName"] = "a".into();
    pod["terminationGracePeriodSeconds"] = 0.into();
    api.put(&web);
    wait_until("it has its Pod", || api.get(&web).ok()["status"]["replicas"] == 1);
    api.delete(&disk.claim).ok();
    let refused = user.undo("restore", "");
    Denial { message: refused.stdout }.names(&["still terminating"]).run(&user.shell, "--replace");
    assert!(api.is_intact(&disk.claim) && api.get(&web).ok()["spec"]["replicas"] == 1);
    assert!(
        !user
            .shell
            .run(&format!("kubectl get all -n {} -o yaml", user.namespace))
            .ok()
            .contains("gcguard.dev/suspended:")
    );
    disk.wait_until("Bound Delete");
}

#[test]
fn a_second_accident_after_a_swap_does_not_bring_the_empty_disk_back() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("twice")) else { return };
    let api = user.api;
    let real = user.released("data");
    crate::support::wait_for_the_next_second();
    let empty = user.disk("data");
    crate::support::wait_for_the_next_second();
    user.undo("restore", "--replace").ok();
    api.delete(&real.claim).ok();
    real.wait_until("Released Retain kept");
    let rows = user.list();
    assert_eq!(rows.iter().map(|row| row["madeAfter"].is_string()).collect::<Vec<_>>(), [false, true, false]);

    let all = format!("gcguard undo restore --in {}", user.namespace);
    let refused = user.shell.run(&all);
    assert!(refused.code == Some(1) && api.is_gone(&real.claim), "{}", refused.text());
    assert_eq!([&real, &empty].map(|disk| user.volume(disk)["state"].take()), ["wanted", "wanted"]);
    user.undo("restore", "").ok();
    user.shell.run(&all).ok();
    real.wait_until("Bound Delete");
}

#[test]
fn another_team_s_namespace_of_the_same_name_gets_nothing() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("taken")) else { return };
    let api = user.api;
    let of_team = |team| labelled(namespace(&user.namespace), "team", team);
    api.put(&of_team("a"));
    let word = api.put(&secret(&user.namespace, "word"));
    let disk = user.disk("data");
    api.delete(&of_team("a")).ok();
    api.wait_until_gone(&of_team("a"));
    api.put(&of_team("b"));
    let refused = user.undo("restore", "");
    assert!(
        refused.code == Some(1) && refused.stdout.contains("label team") && api.is_gone(&word),
        "{}",
        refused.text()
    );
    disk.wait_until("Released Retain kept");
    api.put(&of_team("a"));
    user.undo("restore", "").ok();
    assert!(api.is_intact(&word));
    disk.wait_until("Bound Delete");
}

#[test]
fn a_crd_s_id_has_what_its_instances_owned() {
    let Some(cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user_in("shop");
    let api = user.api;
    let crd = widget_crd("shop");
    api.install_crd(&crd);
    // The garbage collector can take half a minute to learn of a new type. This namespace is gcguard's own, and not saved.
    let probe = api.put(&widget("shop", "default", "probe"));
    let dependent = api.put(&owned_by(config_map("default", "probe"), &probe));
    api.delete_with(&probe, &json!({"propagationPolicy": "Foreground"})).ok();
    api.wait_until_gone(&dependent);
    api.wait_until_gone(&probe);
    let mut words = Vec::new();
    let mut disks = Vec::new();
    for name in ["a", "b", "c"] {
        let instance = api.put(&widget("shop", "shop", name));
        words.push(api.put(&owned_by(secret("shop", name), &instance)));
        disks.push(Disk::bound_to(api, &api.put(&owned_by(claim("shop", name), &instance))));
    }
    let mut operated = owned_by(deployment("shop", "a", "shop:1"), &api.get(&widget("shop", "shop", "a")).ok());
    operated["metadata"]["ownerReferences"][0]["controller"] = true.into();
    api.put(&operated);
    api.delete(&crd).denied("crd-in-use").run(&user.shell, "allow-delete");
    api.delete(&crd).ok();
    for disk in &disks {
        disk.wait_until("Released Retain kept");
    }
    for secret in &words {
        api.wait_until_gone(secret);
    }
    let row = user.only();
    assert_eq!(
        json!([row["user"], row["objects"], row["what"]]),
        json!(["admin", 10, format!("CustomResourceDefinition {}", name_of(&crd))])
    );
    api.wait_until_gone(&operated);
    let restore = user.undo("restore", "");
    assert!(
        restore.code == Some(1) && restore.stdout.contains("Deployment shop/a: its controller"),
        "{}",
        restore.text()
    );
    api.put(&deployment("shop", "a", "shop:1"));
    user.undo("restore", "").ok();
    for disk in &disks {
        disk.wait_until("Bound Delete");
    }
    let owner = api.get(&widget("shop", "shop", "a")).ok();
    assert_eq!(api.get(&words[0]).ok()["metadata"]["ownerReferences"][0]["uid"], owner["metadata"]["uid"]);
}

#[test]
fn one_command_on_an_operator_s_workloads_is_one_id_in_its_sender_s_name() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("operated")) else { return };
    let api = user.api;
    let here = &user.namespace;
    let operator = api.put(&config_map(here, "operator"));
    let disks = ["a", "b", "c"].map(|name| {
        let mut set = owned_by(database(here), &operator);
        set["metadata"]["name"] = name.into();
        set["metadata"]["ownerReferences"][0]["controller"] = true.into();
        api.put(&set);
        let disk = Disk::bound_to(api, &claim(here, &format!("data-{name}-0")));
        wait_until("the index has the claim", || !api.dry_delete(&set).warnings().is_empty());
        disk
    });
    user.shell.run(&format!("kubectl delete statefulsets --all -n {here}")).ok();
    for disk in &disks {
        disk.wait_until("Released Retain kept");
    }
    let row = user.only();
    assert_eq!(json!([row["user"], row["objects"]]), json!(["admin", 3]));
}

#[test]
fn an_incident_is_picked_by_who_when_and_where() {
    let Some(cluster) = Cluster::shared() else { return };
    let [one, two] = ["one", "two"].map(|name| cluster.user(name));
    let api = one.api;
    let script = format!("{}/script", one.namespace);
    api.grant("cluster-admin", &format!("system:serviceaccount:{}:script", one.namespace));
    let [first, second, by_hand] =
        [(&one, "a"), (&two, "a"), (&two, "b")].map(|(user, name)| api.put(&config_map(&user.namespace, name)));
    for object in [&first, &second] {
        wait_until("it may delete", || api.as_service_account(&one.namespace, "script").delete(object).is_ok());
    }
    api.delete(&by_hand).ok();
    let count = |flags: &str| one.shell.run(&format!("gcguard undo list {flags} -o json | jq length")).ok();
    assert_eq!(count(&format!("--user {script} --since 1h")), "2\n");
    assert_eq!(count(&format!("--in {}", two.namespace)), "2\n");
    assert_eq!(count(&format!("--in {} --user admin", two.namespace)), "1\n");
    assert_eq!(count(&format!("--in {} --since 0s", two.namespace)), "0\n");

    for verb in ["list", "drop --all"] {
        let mistaken = one.shell.run(&format!("gcguard undo {verb} -n {}", two.namespace));
        assert_eq!(mistaken.code, Some(2));
        assert_eq!(Denial { message: mistaken.stderr }.run(&one.shell, "--in").matches("ConfigMap").count(), 2);
    }
    for (flags, cause) in [("", "required"), ("--user nobody", "no ID matches")] {
        let refused = one.shell.run(&format!("gcguard undo restore {flags}"));
        assert!(refused.code == Some(2) && refused.stderr.contains(cause), "{}", refused.text());
    }
    assert!(one.shell.run(&format!("gcguard undo restore --user {script}")).ok().starts_with("Restored 2 objects"));
    assert!(api.is_intact(&first) && api.is_intact(&second) && api.is_gone(&by_hand));
    let ids = two.list().iter().map(|row| row["id"].to_string()).collect::<Vec<_>>().join(" ");
    assert!(one.shell.run(&format!("gcguard undo restore {ids}")).ok().contains("There already: 1."));
    assert!(api.is_intact(&by_hand));
}

#[test]
fn an_id_of_the_first_format_is_restored() {
    let Some(cluster) = Cluster::start(UNDO, 0) else { return };
    let user = cluster.user_in("shop");
    let stored: Value = serde_json::from_str(include_str!("../../formats/undo-v1.json")).unwrap();
    for mut object in serde_json::from_value::<Vec<Value>>(stored["items"].clone()).unwrap() {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|field, _| ["name", "labels", "annotations"].contains(&field.as_str()));
        metadata.insert("namespace".into(), "default".into());
        user.api.apply(&object, "fieldManager=gcguard").ok();
    }
    // This Namespace is younger than the ID, and the ID is a part of an uninstall.
    let restore = user.undo("restore", "--into shop");
    assert!(restore.stdout.ends_with("Restored 1 object of Helm release shop/db.\n"), "{}", restore.text());
    let volume = user.api.get(&object("v1", "PersistentVolume", "", "disk")).ok();
    assert_eq!(
        json!([volume["status"]["phase"], volume["spec"]["persistentVolumeReclaimPolicy"]]),
        json!(["Bound", "Delete"])
    );
}
