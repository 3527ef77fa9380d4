//! Deletes that take more than their object: Namespaces, CRDs and volumes.

use serde_json::{Value, json};
use testkit::wait_until;

use crate::support::objects::{self, config_map, name_of, object, owned_by, protected, widget, widget_crd, with};
use crate::support::{Site, records, wait_until_guarded};

/// A Namespace whose contents a Kustomization that lives elsewhere wants.
fn tenant(site: &Site, count: usize) -> (Value, Vec<Value>) {
    let namespace = site.api.namespace(&site.name("tenant"));
    let put = |number| site.api.put(&config_map(name_of(&namespace), &format!("part-{number:02}")));
    let contents: Vec<Value> = (0..count).map(put).collect();
    site.api.put(&records::kustomization(&site.namespace, "shop", &contents));
    (namespace, contents)
}

#[test]
fn a_namespace_with_wanted_objects_is_kept_and_an_override_lets_it_empty_completely() {
    let Some(unguarded) = Site::unguarded("tenant") else { return };
    let (namespace, lost) = tenant(&unguarded, 1);
    unguarded.api.delete(&namespace).ok();

    let Some(site) = Site::guarded("tenant") else { return };
    let (namespace, contents) = tenant(&site, 30);
    wait_until_guarded(site.api, &contents[0]);
    let denial =
        site.kubectl(&format!("delete namespace {} --wait=false", name_of(&namespace))).denied("namespace-in-use");
    denial.names(&["part-00", "shop"]);
    let listed = denial.message.matches("part-").count();
    assert!(listed < 10, "only the first few are listed: {}", denial.message);
    denial.names(&[&format!("{} more", 30 - listed)]);
    assert!(site.api.is_intact(&namespace));

    denial.run(&site.shell, "gcguard.dev/allow-delete");
    site.api.delete(&namespace).ok();
    // A denial inside would leave it terminating for ever.
    site.api.wait_until_gone(&namespace);
    unguarded.api.wait_until_gone(&lost[0]);
}

#[test]
fn a_namespace_with_a_protected_object_is_kept_and_an_override_lets_it_empty_completely() {
    let Some(site) = Site::guarded("vault") else { return };
    let namespace = objects::namespace(&site.namespace);
    site.api.dry_delete(&namespace).ok();
    site.api.put(&protected(object("v1", "Secret", &site.namespace, "root-key")));

    site.api
        .delete(&namespace)
        .denied("namespace-in-use")
        .names(&["root-key"])
        .run(&site.shell, "gcguard.dev/allow-delete");
    site.api.delete(&namespace).ok();
    site.api.wait_until_gone(&namespace);
}

#[test]
fn a_crd_with_instances_is_kept_unless_each_has_an_owner_or_the_printed_override_is_run() {
    let with_instance = |site: &Site| {
        let crd = widget_crd(&site.namespace);
        site.api.install_crd(&crd);
        (crd, site.api.put(&widget(&site.namespace, &site.namespace, "orders")))
    };
    let Some(site) = Site::unguarded("crd") else { return };
    let (crd, instance) = with_instance(&site);
    site.api.delete(&crd).ok();
    site.api.wait_until_gone(&instance);

    let Some(site) = Site::guarded("crd") else { return };
    let (crd, instance) = with_instance(&site);
    let denial = site.kubectl(&format!("delete crd {}", name_of(&crd))).denied("crd-in-use");
    denial.names(&["orders"]);
    assert!(site.api.is_intact(&instance));

    let parent = site.api.put(&site.config_map("parent"));
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": parent["metadata"]["uid"]});
    site.api.patch(&instance, &json!({"metadata": {"ownerReferences": [owner]}})).ok();
    site.api.dry_delete(&crd).ok();

    site.api.patch(&instance, &json!({"metadata": {"ownerReferences": null}})).ok();
    denial.run(&site.shell, "gcguard.dev/allow-delete");
    site.api.delete(&crd).ok();
    site.api.wait_until_gone(&crd);
}

#[test]
fn the_garbage_collector_takes_no_namespace_or_crd_that_holds_a_protected_object_until_the_label_is_off() {
    let Some(site) = Site::guarded("collected") else { return };
    let (api, here) = (site.api, site.namespace.as_str());
    let owner = api.put(&object("rbac.authorization.k8s.io/v1", "ClusterRole", "", here));
    let namespace = api.put(&owned_by(objects::namespace(&site.name("held")), &owner));
    api.install_crd(&owned_by(widget_crd(here), &owner));
    let kept = [config_map(name_of(&namespace), "kept"), widget(here, here, "kept")].map(|it| api.put(&protected(it)));
    api.patch(&owner, &json!({"metadata": {"annotations": {"gcguard.dev/allow-delete": "retired"}}})).ok();
    api.delete(&owner).ok();
    for kind in ["Namespace", "CustomResourceDefinition"] {
        let is_refusal =
            |line: &Value| line["object"]["kind"] == kind && line["verdict"] == "deny" && line["rule"] == "protected";
        wait_until("the garbage collector is refused", || site.audit().iter().any(is_refusal));
    }
    for object in &kept {
        api.patch(object, &json!({"metadata": {"labels": null}})).ok();
    }
    api.wait_until_gone(&namespace);
    api.wait_until_gone(&widget_crd(here));
}

#[test]
fn a_crd_that_serves_no_version_is_kept_until_it_shows_that_nothing_is_stored() {
    let Some(site) = Site::guarded("unserved") else { return };
    let (api, mut crd) = (site.api, widget_crd(&site.namespace));
    api.install_crd(&crd);
    let instance = api.put(&widget(&site.namespace, &site.namespace, "orders"));
    crd["spec"]["versions"][0]["served"] = false.into();
    api.put(&crd);
    api.delete(&crd).denied("no-evidence").names(&["serves no version"]);

    api.install_crd(&widget_crd(&site.namespace));
    wait_until("the instance is served again", || api.delete(&instance).is_ok());
    api.delete(&crd).ok();
}

#[test]
fn deleting_a_claim_is_refused_until_its_volume_is_retained() {
    let Some(site) = Site::guarded("volume") else { return };
    let (name, space) = (site.name("data"), json!({"storage": "1Gi"}));
    let volume = json!({
        "capacity": space, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": "Delete",
        "csi": {"driver": "disks.example.com", "volumeHandle": name},
    });
    site.api.put(&with(object("v1", "PersistentVolume", "", &name), "spec", volume));
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": space}, "volumeName": name});
    let claim = site.api.put(&with(object("v1", "PersistentVolumeClaim", &site.namespace, "data"), "spec", claim));
    wait_until("the claim is bound", || site.api.get(&claim).ok()["status"]["phase"] == "Bound");

    let namespace = objects::namespace(&site.namespace);
    site.api.dry_delete(&namespace).denied("data-loss");
    site.api.dry_delete(&claim).denied("data-loss").run(&site.shell, "Retain");
    for object in [&namespace, &claim] {
        assert_eq!(site.api.dry_delete(object).warnings(), Vec::<String>::new());
    }
}

#[test]
fn a_broken_aggregated_api_shows_in_a_scan_and_does_not_block_a_namespaces_delete() {
    let Some(plane) = testkit::PooledPlane::take() else { return };
    let api = plane.api();
    let guard = crate::support::shipped_guard().start(&plane);
    guard.register(&plane);
    // Its Service does not exist, so the API server has nowhere to send a request.
    let spec = json!({
        "group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "default", "name": "absent"}, "insecureSkipTLSVerify": true,
    });
    api.put(&with(object("apiregistration.k8s.io/v1", "APIService", "", "v1.broken.example.com"), "spec", spec));
    wait_until("discovery shows the broken API", || api.get_path("/apis").body.contains("broken.example.com"));

    let scan = plane.shell().with_program("gcguard", crate::support::GCGUARD).run("gcguard scan");
    let gap = "Not covered: Cannot list the types of broken.example.com/v1: its APIService is not available.";
    assert!(scan.code == Some(2) && scan.stdout.contains(gap), "{}", scan.text());

    let namespace = api.namespace("shop");
    api.dry_delete(&namespace).ok();
    api.put(&protected(config_map("shop", "kept")));
    api.dry_delete(&namespace).denied("namespace-in-use");
}

#[test]
fn with_no_right_to_read_secrets_namespaces_are_still_judged_and_crds_can_still_go() {
    let Some(plane) = testkit::PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&widget_crd("shop"));
    let guard = crate::support::shipped_guard().policy("readSecrets: false").start(&plane);
    guard.register(&plane);

    let namespace = api.namespace("shop");
    api.put(&object("v1", "Secret", "shop", "password"));
    api.dry_delete(&namespace).ok();
    api.put(&protected(config_map("shop", "kept")));
    api.dry_delete(&namespace).denied("namespace-in-use");

    let answer = api.delete(&widget_crd("shop"));
    assert!(answer.is_ok() && answer.warnings()[0].starts_with("[partial-evidence] "), "{answer:?}");
}
