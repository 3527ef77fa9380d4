//! Exit 0 means that things are as they were. A cluster is noted, deleted from in each way, restored and compared.

use serde_json::{Value, json};
use testkit::{Census, Helm, wait_until, yaml};

use super::{Cluster, Disk, UNDO, User};
use crate::support::objects::{config_map, kind_of, name_of, namespace, owned_by, widget, widget_crd};
use crate::support::volumes::claim;

const HERE: &str = "every";

fn every_kind() -> Vec<Value> {
    let mut objects: Vec<Value> = serde_json::from_value(yaml(include_str!("every-kind.yaml"))).unwrap();
    for object in objects.iter_mut().filter(|object| name_of(object) != HERE) {
        object["metadata"]["namespace"] = HERE.into();
    }
    objects
}

fn start() -> Option<Cluster> {
    Cluster::start(&format!("{UNDO}\nrules: {{delete-budget: disabled}}"), 1)
}

/// Gives the StatefulSet's disk, once the controllers have done what they will.
fn settle<'a>(user: &'a User) -> Disk<'a> {
    let disk = Disk::bound_to(user.api, &claim(HERE, "data-db-0"));
    wait_until("the Job has finished", || {
        user.api.get_path("/apis/batch/v1/namespaces/every/jobs/done").ok()["status"]["completionTime"].is_string()
    });
    disk
}

/// Restores all that was deleted, and gives what is not as it was.
fn restore(user: &User, before: &Census) -> Vec<String> {
    let restore = user.shell.run("gcguard undo restore --user admin --timeout 20s");
    before.assert_restored(&Census::of(user.api, HERE), &restore)
}

#[test]
fn a_namespace_with_every_kind_is_as_it_was_or_the_difference_is_named() {
    let Some(cluster) = start() else { return };
    let user = cluster.user_in(HERE);
    let api = user.api;
    for object in &every_kind() {
        api.put(object);
    }
    api.install_crd(&widget_crd(HERE));
    let mut child = owned_by(config_map(HERE, "operator-s"), &api.put(&widget(HERE, HERE, "a")));
    child["metadata"]["ownerReferences"][0]["controller"] = true.into();
    api.put(&child);
    let disk = settle(&user);
    let before = Census::of(api, HERE);
    assert!(before.titles().filter(|title| title.contains(" every/")).count() > 35);

    api.delete(&namespace(HERE)).ok();
    api.wait_until_gone(&namespace(HERE));
    assert_eq!(user.only()["complete"], false);
    assert_eq!(restore(&user, &before), ["ConfigMap every/operator-s", "Job every/done", "Service every/public"]);
    assert!(disk.has_its_file());
}

#[test]
fn every_kind_that_is_deleted_by_hand_is_as_it_was() {
    let Some(cluster) = start() else { return };
    let user = cluster.user_in(HERE);
    let mut objects = every_kind();
    for object in &objects {
        user.api.put(object);
    }
    let disk = settle(&user);
    let before = Census::of(user.api, HERE);

    // No webhook hears of the first four. The rest are cleared away all day, and the manual says that they are not saved.
    objects.retain(|it| {
        !["Pod", "Lease", "Namespace"].contains(&kind_of(it)) && it["apiVersion"] != "admissionregistration.k8s.io/v1"
    });
    objects.retain(|it| !["done", "hook", "public"].contains(&name_of(it)));
    // Kubernetes deletes them with their Service.
    objects.retain(|it| kind_of(it) != "Endpoints");
    objects.push(disk.claim.clone());
    for object in &objects {
        user.api.delete_with(object, &json!({"propagationPolicy": "Background"})).ok();
    }
    // Nothing here takes off the finalizer that the API server gives a VolumeAttributesClass.
    let class = objects.iter().find(|it| kind_of(it) == "VolumeAttributesClass").unwrap();
    user.api.patch(class, &json!({"metadata": {"finalizers": null}}));
    disk.wait_until("Released Retain kept");
    assert_eq!(restore(&user, &before), [""; 0]);
    disk.wait_until("Bound Delete");
}

#[test]
fn a_release_with_every_kind_is_as_it_was_or_the_difference_is_named() {
    let Some(cluster) = start() else { return };
    let user = cluster.user_in(HERE);
    let Some(releases) = user.releases(Helm::V3, "secret") else { return };
    let mut objects = every_kind();
    objects.retain(|it| !["Namespace", "VolumeAttributesClass"].contains(&kind_of(it)) && name_of(it) != "default");
    for object in &mut objects {
        object["status"].take();
        object["metadata"]["generateName"].take();
    }
    releases.deploy("all", &Vec::from_iter(&objects), "").ok();
    let disk = settle(&user);
    let before = Census::of(user.api, HERE);

    releases.helm("uninstall all").ok();
    user.api.delete(&disk.claim).ok();
    disk.wait_until("Released Retain kept");
    let expected = [
        "Job every/done",
        "Lease every/a",
        "MutatingWebhookConfiguration every",
        "Pod every/a",
        "ValidatingAdmissionPolicy every",
        "ValidatingAdmissionPolicyBinding every",
        "ValidatingWebhookConfiguration every",
    ];
    assert_eq!(restore(&user, &before), expected);
    assert_eq!(releases.status("all"), "deployed");
}
