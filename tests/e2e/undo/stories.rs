//! Whole mistakes, each undone with one command.

use serde_json::{Value, json};
use testkit::{Helm, wait_until};

use super::{Cluster, Disk};
use crate::support::helm::{Flavour, with_each_helm};
use crate::support::objects::{
    config_map, deployment, labelled, namespace, object, owned_by, service, stateful_set, widget, widget_crd, with,
};
use crate::support::volumes::claim;

pub fn secret(namespace: &str, name: &str) -> Value {
    with(object("v1", "Secret", namespace, name), "data", json!({"password": "aHVudGVyMg=="}))
}

/// Its claim goes with it.
pub fn database(namespace: &str) -> Value {
    let mut set = stateful_set(namespace, "db");
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim("", "")["spec"]}]);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenDeleted": "Delete"});
    set
}

with_each_helm!(an_uninstall_comes_back_with_its_data_and_can_be_upgraded, and_storage);
fn an_uninstall_comes_back_with_its_data_and_can_be_upgraded(Flavour(helm, driver): Flavour) {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("uninstall")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let Some(releases) = user.releases(helm, driver) else { return };
    let mut chart =
        [claim(here, "backups"), secret(here, "db"), service(here, "db"), database(here), config_map(here, "db")];
    for _ in 0..2 {
        releases.deploy("db", &chart.each_ref(), "").ok();
    }
    let disks = [&chart[0], &claim(here, "data-db-0")].map(|claim| Disk::bound_to(api, claim));
    wait_until("the set owns its claim", || api.get(&disks[1].claim).ok()["metadata"]["ownerReferences"].is_array());
    let before = chart.each_ref().map(|object| api.get(object).ok());

    releases.helm("uninstall db").ok();
    for disk in &disks {
        disk.wait_until("Released Retain kept");
    }
    let row = user.only();
    let expected = json!(["admin", format!("Helm release {here}/db"), 8, true]);
    assert_eq!(json!([row["user"], row["what"], row["objects"], row["complete"]]), expected, "{:?}", user.items());
    let outputs =
        ["show", "show -o json", "restore --dry-run", "restore --dry-run -o json"].map(|verb| user.undo(verb, "").ok());
    let printed = outputs.concat() + &user.shell.run("gcguard undo").ok();
    assert!(
        printed.contains("2 (2.00 GiB)") && !printed.contains("aHVudGVy") && !printed.contains("hunter"),
        "{printed}"
    );
    assert!(api.is_gone(&chart[1]) && disks[0].state() == "Released Retain kept", "a dry run has changed something");

    assert_eq!(user.undo("restore", "").ok(), format!("Restored 8 objects of Helm release {here}/db.\n"));
    for disk in &disks {
        assert_eq!((disk.state().as_str(), disk.has_its_file()), ("Bound Delete", true));
        assert_eq!(api.get(&disk.claim).ok()["spec"]["volumeName"], disk.volume["metadata"]["name"]);
    }
    for old in &before {
        let new = api.get(old).ok();
        assert_eq!((&new["spec"], &new["data"]), (&old["spec"], &old["data"]));
    }
    let owner = api.get(&disks[1].claim).ok()["metadata"]["ownerReferences"][0]["uid"].take();
    assert_eq!(owner, api.get(&chart[3]).ok()["metadata"]["uid"]);
    assert!(user.undo("restore", "").ok().contains("There already: 8."));

    assert!(releases.status("db") == "deployed" && releases.helm("list --deployed -q").ok() == "db\n");
    // Helm 4 would meet a conflict if the field had another manager now.
    chart[4]["data"] = json!({"colour": "green"});
    releases.deploy("db", &chart.each_ref(), "").ok();
    releases.helm("rollback db 1").ok();
    assert_eq!(api.get(&chart[4]).ok()["data"], before[4]["data"]);

    releases.helm("uninstall db").ok();
    for disk in &disks {
        disk.wait_until("Released Retain kept");
    }
    assert_eq!(user.list().iter().map(|row| row["volumes"].as_array().unwrap().len()).collect::<Vec<_>>(), [2, 0]);
}

#[test]
fn a_namespace_comes_back_with_all_that_no_controller_makes() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("felled")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let Some(releases) = user.releases(Helm::V4, "secret") else { return };
    api.install_crd(&widget_crd(here));
    let (web, front) = (deployment(here, "web", "shop:1"), service(here, "web"));
    releases.deploy("web", &[&web, &front], "").ok();
    let (disk, orders) = (user.disk("data"), api.put(&widget(here, here, "orders")));
    let mut generated = owned_by(secret(here, "generated"), &orders);
    generated["metadata"]["ownerReferences"][0]["controller"] = true.into();
    api.put(&generated);
    let pod = with(object("v1", "Pod", here, "by-hand"), "spec", json!({"containers": [{"name": "a", "image": "a"}]}));
    wait_until("a Pod can be made", || api.create(&pod).is_ok());
    let address = api.get(&front).ok()["spec"]["clusterIP"].take();

    user.shell.run(&format!("kubectl delete namespace {here} --wait=false")).ok();
    assert!(disk.state().ends_with("Retain kept"));
    // It waits until the Namespace has gone.
    user.undo("restore", "").ok();
    let expected = [
        &format!("Namespace/{here}"),
        "PersistentVolumeClaim/data",
        "Secret/generated",
        "Service/web",
        "Pod/by-hand",
        "Deployment/web",
        "Widget/orders",
        "Secret/sh.helm.release.v1.web.v1",
    ];
    assert_eq!(
        (user.only()["what"].as_str(), user.items()),
        (Some(&*format!("Namespace {here}")), expected.map(String::from).into())
    );
    assert_eq!((disk.state().as_str(), disk.has_its_file()), ("Bound Delete", true));
    assert_eq!(api.get(&front).ok()["spec"]["clusterIP"], address);
    assert_eq!(
        api.get(&generated).ok()["metadata"]["ownerReferences"][0]["uid"],
        api.get(&orders).ok()["metadata"]["uid"]
    );
    assert!(api.is_intact(&pod) && releases.status("web") == "deployed");
    releases.deploy("web", &[&web], "").ok();
}

#[test]
fn a_crd_comes_back_with_its_instances_and_without_the_override() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("defined")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let (crd, orders) = (widget_crd(here), with(widget(here, here, "orders"), "spec", json!({"empty": {}, "size": 3})));
    api.install_crd(&crd);
    api.put(&orders);
    api.delete(&crd).denied("crd-in-use").run(&user.shell, "allow-delete");
    api.delete(&crd).ok();
    let rows: Vec<Value> = serde_json::from_str(&user.shell.run("gcguard undo list -o json").ok()).unwrap();
    let row = rows.iter().find(|row| row["what"].to_string().contains(here)).unwrap();
    user.shell.run(&format!("gcguard undo restore {} --only widget/orders", row["id"])).ok();
    assert_eq!(api.get(&orders).ok()["spec"], orders["spec"]);
    api.delete(&crd).denied("crd-in-use");
}

#[test]
fn what_the_garbage_collector_takes_joins_its_cause_and_finds_its_owner_again() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("collected")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let cluster = api.put(&config_map(here, "cluster"));
    let mut set = owned_by(database(here), &cluster);
    set["metadata"]["ownerReferences"][0]["controller"] = true.into();
    let (set, note) = (api.put(&set), api.put(&owned_by(config_map(here, "note"), &cluster)));
    let disk = Disk::bound_to(api, &claim(here, "data-db-0"));
    wait_until("the set owns its claim", || api.get(&disk.claim).ok()["metadata"]["ownerReferences"].is_array());
    wait_until("the index has both", || !api.dry_delete(&cluster).warnings().is_empty());
    api.delete(&cluster).ok();
    disk.wait_until("Released Retain kept");
    api.wait_until_gone(&note);
    assert_eq!(user.only()["what"], format!("ConfigMap {here}/cluster"));

    let restore = user.undo("restore", "");
    assert!(restore.code == Some(1) && restore.stdout.contains("its owner StatefulSet"), "{}", restore.text());
    assert_eq!(api.get(&note).ok()["metadata"]["ownerReferences"][0]["uid"], api.get(&cluster).ok()["metadata"]["uid"]);
    // The set is its operator's to make, so the claim has no owner until then.
    assert!(api.is_gone(&set) && api.get(&disk.claim).ok()["metadata"]["ownerReferences"].is_null());
    disk.wait_until("Bound Delete");
    api.put(&database(here));
    user.undo("restore", "").ok();
}

#[test]
fn an_ephemeral_namespace_and_an_ephemeral_volume_are_left_out() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("ephemeral")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let pod = with(object("v1", "Pod", here, "db-1"), "spec", json!({"containers": [{"name": "a", "image": "a"}]}));
    let pod = testkit::wait_for("a Pod can be made", || Some(api.create(&pod)).filter(testkit::Response::is_ok)).ok();
    // The twin is a StatefulSet's, which gives a claim to its Pod when it scales down.
    let [scratch, twin] =
        ["db-1-scratch", "data-db-1"].map(|name| Disk::bound_to(api, &api.put(&owned_by(claim(here, name), &pod))));
    api.delete(&pod).ok();
    scratch.wait_until_wiped();
    twin.wait_until("Released Retain kept");

    let preview = user.disk("preview");
    api.put(&labelled(namespace(here), "gcguard.dev/ephemeral", "true"));
    api.delete(&namespace(here)).ok();
    preview.wait_until_wiped();
    assert_eq!(user.items(), ["PersistentVolumeClaim/data-db-1"]);
}
