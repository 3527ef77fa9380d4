//! Incident 3, and a change of API version, with Kusion's requests replayed.

use serde_json::{Value, json};
use testkit::Response;

use crate::support::objects::{labelled, object, with};
use crate::support::{Site, wait_for_the_next_second};

/// The first apply, and a label that nobody owns, as a mutating webhook leaves it.
fn first_apply(site: &Site) -> Value {
    let settings = labelled(site.config_map("settings"), "aaa", "declared");
    let path = format!("{}?fieldManager=kusion", site.api.collection(&settings));
    let created = site.api.send("POST", &path, "application/json", &settings).ok();
    site.api.patch_with(&settings, &json!({"metadata": {"labels": {"bbb": "injected"}}}), "fieldManager=injector").ok();
    site.api.patch(&settings, &json!({"metadata": {"managedFields": created["metadata"]["managedFields"]}})).ok();
    settings
}

/// A dry run that names no manager, then the write.
fn apply_without(site: &Site, object: &Value, label: &str) -> Response {
    let patch = json!({"metadata": {"labels": {label: null}}});
    site.api.patch_with(object, &patch, "dryRun=All").ok();
    site.api.patch_with(object, &patch, "fieldManager=kusion")
}

fn labels(site: &Site, object: &Value) -> Value {
    site.api.get(object).ok()["metadata"]["labels"].take()
}

#[test]
fn without_the_guard_the_third_apply_strips_a_webhooks_label() {
    let Some(site) = Site::unguarded("kusion") else { return };
    let settings = first_apply(&site);
    apply_without(&site, &settings, "bbb").ok();
    assert_eq!(labels(&site, &settings), json!({"aaa": "declared"}));
}

#[test]
fn the_third_apply_may_not_strip_a_webhooks_label_until_the_printed_command_allows_it() {
    let Some(site) = Site::guarded("kusion") else { return };
    let settings = first_apply(&site);
    let denial = apply_without(&site, &settings, "bbb").denied("foreign-metadata");
    denial.names(&["bbb", "kusion"]);
    assert_eq!(labels(&site, &settings), json!({"aaa": "declared", "bbb": "injected"}));
    assert_eq!(site.audited("deny", "foreign-metadata")["operation"], "UPDATE");

    denial.run(&site.shell, "gcguard.dev/allow-update");
    apply_without(&site, &settings, "bbb").ok();
    site.audited("override", "foreign-metadata");
}

#[test]
fn kusion_may_drop_its_own_label_and_a_person_may_drop_any() {
    let Some(site) = Site::guarded("kusion-own") else { return };
    let settings = first_apply(&site);
    apply_without(&site, &settings, "aaa").ok();
    site.kubectl("label configmap settings bbb-").ok();
    assert!(labels(&site, &settings).is_null());
    site.assert_no_denial();
}

#[test]
fn after_a_change_of_api_version_the_delete_at_the_old_version_is_refused() {
    let Some(site) = Site::guarded("kusion-version") else { return };
    let at = |version| object(version, "HorizontalPodAutoscaler", &site.namespace, "web");
    let (v1, v2) = (at("autoscaling/v1"), at("autoscaling/v2"));
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let body = with(v1.clone(), "spec", json!({"maxReplicas": 3, "scaleTargetRef": target}));
    site.api.send("POST", &format!("{}?fieldManager=kusion", site.api.collection(&v1)), "application/json", &body).ok();
    site.api.dry_delete(&v1).ok();
    wait_for_the_next_second();
    site.api.patch_with(&v2, &json!({"spec": {"maxReplicas": 5}}), "fieldManager=kusion").ok();

    site.api.delete(&v1).denied("contested-owner").names(&["autoscaling/v2"]);
    site.api.delete(&v2).ok();
}
