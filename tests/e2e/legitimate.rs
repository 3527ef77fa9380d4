//! Everyday work, in which there must be not one denial. Each test also checks that the deletes really happened,
//! since Helm 3 and the controllers swallow errors.

use serde_json::{Value, json};
use testkit::{Helm, wait_until};

use crate::support::Site;
use crate::support::helm::{Flavour, Releases, hook, with_each_helm};
use crate::support::objects::{
    self, deployment, invalid_service, job, name_of, object, service, widget, widget_crd, with_finalizer,
};

const HELM_4: Flavour = Flavour(Helm::V4, "secret");

fn start(name: &str, flavour: Flavour) -> Option<(Site, Releases)> {
    let site = Site::guarded(name)?;
    let releases = Releases::new(&site, flavour)?;
    Some((site, releases))
}

/// The names of the objects of a kind in the test's namespace.
fn names(site: &Site, api_version: &str, kind: &str, query: &str) -> Vec<String> {
    let collection = site.api.collection(&object(api_version, kind, &site.namespace, ""));
    let list = site.api.get_path(&format!("{collection}?{query}")).ok();
    list["items"].as_array().unwrap().iter().map(|item| name_of(item).to_owned()).collect()
}

with_each_helm!(install_upgrade_rollback_history_trimming_and_uninstall, and_storage);
fn install_upgrade_rollback_history_trimming_and_uninstall(flavour: Flavour) {
    let Some((site, releases)) = start("life", flavour) else { return };
    let [kept, removed, added] = ["kept", "removed", "added"].map(|name| site.config_map(name));
    let web = service(&site.namespace, "web");
    releases.deploy("shop", &[&kept, &removed, &web], "").ok();
    releases.deploy("shop", &[&kept, &added], "").ok();
    assert!(site.api.is_gone(&removed) && site.api.is_gone(&web));
    releases.helm("rollback shop 1").ok();
    assert!(site.api.is_gone(&added) && site.api.is_intact(&removed));

    releases.deploy("shop", &[&kept], "--history-max 2").ok();
    let storage = if flavour.1 == "secret" { "Secret" } else { "ConfigMap" };
    assert_eq!(names(&site, "v1", storage, "labelSelector=owner%3Dhelm").len(), 2);
    releases.helm("uninstall shop").ok();
    assert!(site.api.is_gone(&kept) && site.api.is_gone(&removed));
    site.assert_no_denial();
}

with_each_helm!(failed_installs_and_upgrades_clean_up_or_roll_back);
fn failed_installs_and_upgrades_clean_up_or_roll_back(flavour: Flavour) {
    let Some((site, releases)) = start("failure", flavour) else { return };
    let [kept, added] = ["kept", "added"].map(|name| site.config_map(name));
    let invalid = invalid_service(&site.namespace);
    let fails = |objects: &[&Value], flags: &str| {
        let output = releases.deploy("shop", objects, flags);
        assert!(!output.is_ok() && output.stderr.contains("99999"), "{output:?}");
    };
    fails(&[&kept, &invalid], releases.rollback_flag());
    assert!(site.api.is_gone(&kept));

    releases.deploy("shop", &[&kept], "").ok();
    fails(&[&kept, &added, &invalid], "--cleanup-on-fail");
    assert!(site.api.is_gone(&added));
    assert_eq!(releases.status("shop"), "failed");

    fails(&[&kept, &added, &invalid], releases.rollback_flag());
    assert!(site.api.is_gone(&added) && site.api.is_intact(&kept));
    assert_eq!(releases.status("shop"), "deployed");

    // An upgrade from a failed revision, which drops what both it and the deployed one list.
    fails(&[&kept, &invalid], "");
    releases.deploy("shop", &[&added], "").ok();
    assert!(site.api.is_gone(&kept));
    site.assert_no_denial();
}

with_each_helm!(hooks_and_helm_test_replace_and_remove_their_objects);
fn hooks_and_helm_test_replace_and_remove_their_objects(flavour: Flavour) {
    let Some((site, releases)) = start("hooks", flavour) else { return };
    let replaced = hook(site.config_map("replaced"), "pre-install,pre-upgrade,pre-delete,test", "before-hook-creation");
    let removed = hook(site.config_map("removed"), "post-install,post-upgrade,post-delete,test", "hook-succeeded");
    let chart = [&site.config_map("settings"), &replaced, &removed];
    let mut uids = Vec::new();
    let mut after = |output: testkit::Output| {
        output.ok();
        assert!(site.api.is_gone(&removed));
        let uid = site.api.get(&replaced).ok()["metadata"]["uid"].take();
        assert!(!uids.contains(&uid), "`{}` did not replace its hook", output.line);
        uids.push(uid);
    };
    after(releases.deploy("shop", &chart, ""));
    after(releases.deploy("shop", &chart, ""));
    after(releases.helm("test shop"));
    after(releases.helm("uninstall shop"));
    site.assert_no_denial();
}

with_each_helm!(a_hooks_service_account_may_delete_its_own_releases_object);
fn a_hooks_service_account_may_delete_its_own_releases_object(flavour: Flavour) {
    let Some((site, releases)) = start("hook-account", flavour) else { return };
    let account =
        hook(object("v1", "ServiceAccount", &site.namespace, "migrate"), "pre-install", "before-hook-creation");
    let settings = site.config_map("settings");
    releases.deploy("shop", &[&account, &settings], "").ok();
    crate::support::wait_until_guarded(site.api, &settings);

    site.api.as_service_account(&site.namespace, "stranger").delete(&settings).denied("tracked-object");
    site.api.as_service_account(&site.namespace, "migrate").delete(&settings).ok();
}

with_each_helm!(an_operator_chart_is_uninstalled_with_its_crd_and_instances);
fn an_operator_chart_is_uninstalled_with_its_crd_and_instances(flavour: Flavour) {
    let Some((site, releases)) = start("operator", flavour) else { return };
    let namespace = site.namespace.as_str();
    let (crd, operator) = (widget_crd(namespace), deployment(namespace, "operator", "operator:1"));
    releases.deploy("operator", &[&crd, &operator], "").ok();
    site.api.apply(&widget(namespace, namespace, "made-by-the-operator"), "fieldManager=operator").ok();
    releases.deploy("operator", &[&crd, &operator, &widget(namespace, namespace, "default")], "").ok();

    releases.helm("uninstall operator").ok();
    site.api.wait_until_gone(&crd);
    site.audited("warn", "crd-in-use");
    site.assert_no_denial();
}

#[test]
fn a_deployment_rolls_out_and_drops_its_old_replica_sets() {
    let Some((site, releases)) = start("rollout", HELM_4) else { return };
    let web = service(&site.namespace, "web");
    let mut seen = Vec::new();
    for image in ["shop:1", "shop:2", "shop:3"] {
        releases.deploy("shop", &[&deployment(&site.namespace, "web", image), &web], "").ok();
        wait_until("only the new ReplicaSet is left", || {
            site.set_pods("Running");
            matches!(&names(&site, "apps/v1", "ReplicaSet", "")[..], [only] if !seen.contains(only))
        });
        seen.extend(names(&site, "apps/v1", "ReplicaSet", ""));
    }
    releases.helm("uninstall shop").ok();
    let children = [("apps/v1", "ReplicaSet"), ("v1", "Endpoints"), ("discovery.k8s.io/v1", "EndpointSlice")];
    wait_until("the children are gone", || children.iter().all(|(api, kind)| names(&site, api, kind, "").is_empty()));
    site.assert_no_denial();
}

#[test]
fn a_finished_job_of_a_release_expires() {
    let Some((site, releases)) = start("ttl", HELM_4) else { return };
    let mut migrate = job(&site.namespace, "migrate");
    migrate["spec"]["ttlSecondsAfterFinished"] = 0.into();
    releases.deploy("shop", &[&migrate], "").ok();
    wait_until("the Job has expired", || {
        site.set_pods("Succeeded");
        site.api.is_gone(&migrate)
    });
    site.assert_no_denial();
}

#[test]
fn the_garbage_collector_works_in_every_propagation_mode_even_on_tracked_children() {
    let Some((site, releases)) = start("collect", HELM_4) else { return };
    let modes = ["background", "foreground", "orphan"];
    let children = modes.map(|mode| {
        let parent = site.api.put(&site.config_map(mode));
        let mut child = site.config_map(&format!("{mode}-child"));
        child["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "v1", "kind": "ConfigMap", "name": mode, "uid": parent["metadata"]["uid"],
            "blockOwnerDeletion": true,
        }]);
        child
    });
    releases.deploy("shop", &children.each_ref(), "").ok();
    for mode in modes {
        site.kubectl(&format!("delete configmap {mode} --cascade={mode} --timeout=3m")).ok();
    }
    site.api.wait_until_gone(&children[0]);
    site.api.wait_until_gone(&children[1]);
    assert!(site.api.get(&children[2]).ok()["metadata"]["ownerReferences"].is_null());
    site.assert_no_denial();
    site.api.delete(&children[2]).denied("tracked-object");
}

with_each_helm!(an_uninstall_cascades_in_every_mode);
fn an_uninstall_cascades_in_every_mode(flavour: Flavour) {
    let Some((site, releases)) = start("cascade", flavour) else { return };
    for mode in ["background", "foreground", "orphan"] {
        let web = deployment(&site.namespace, mode, "shop:1");
        let replica_sets = || names(&site, "apps/v1", "ReplicaSet", &format!("labelSelector=app%3D{mode}")).len();
        releases.deploy(mode, &[&web], "").ok();
        wait_until("the Deployment has a ReplicaSet", || replica_sets() == 1);
        releases.helm(&format!("uninstall {mode} --cascade {mode}")).ok();
        site.api.wait_until_gone(&web);
        wait_until("the garbage collector is done", || replica_sets() == usize::from(mode == "orphan"));
    }
    site.assert_no_denial();
}

#[test]
fn a_preview_namespace_is_torn_down_with_its_own_release_and_app_inside() {
    let Some((site, releases)) = start("preview", HELM_4) else { return };
    let namespace = site.namespace.as_str();
    releases.deploy("shop", &[&deployment(namespace, "web", "shop:1"), &service(namespace, "web")], "").ok();
    let app = crate::support::vela::App::create(site.api, namespace, "shop");
    site.api.put(&app.tracker(1, 1, &[site.api.put(&app.marked(site.config_map("settings")))]));

    site.kubectl(&format!("delete namespace {namespace} --wait=false")).ok();
    site.api.wait_until_gone(&objects::namespace(namespace));
    site.assert_no_denial();
}

with_each_helm!(an_object_stuck_on_a_finalizer_stalls_nothing);
fn an_object_stuck_on_a_finalizer_stalls_nothing(flavour: Flavour) {
    let Some((site, releases)) = start("stuck", flavour) else { return };
    let namespace = site.namespace.as_str();
    let crd = widget_crd(namespace);
    let stuck = with_finalizer(widget(namespace, namespace, "stuck"), "example.com/never");
    let [kept, later] = ["kept", "later"].map(|name| site.config_map(name));
    site.api.install_crd(&crd);
    releases.deploy("shop", &[&kept, &later, &stuck], "").ok();
    releases.deploy("shop", &[&kept, &later], "").ok();
    assert!(!site.api.is_intact(&stuck) && !site.api.is_gone(&stuck));

    // Even while a release wants it again, a second delete of it passes, and so does everything around it.
    releases.deploy("shop", &[&kept, &later, &stuck], "").ok();
    site.api.delete(&stuck).ok();
    releases.deploy("shop", &[&kept], "").ok();
    assert!(site.api.is_gone(&later));
    site.api.delete(&crd).ok();
    site.api.patch(&stuck, &json!({"metadata": {"finalizers": null}})).ok();
    site.api.wait_until_gone(&crd);
    site.assert_no_denial();
}
