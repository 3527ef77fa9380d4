//! The printed commands that no other story runs. Each must work as printed, and leave the mark that its tool honours.

use serde_json::{Value, json};
use testkit::{Denial, Helm};

use crate::support::helm::{Flavour, Releases, with_each_helm};
use crate::support::objects::{annotated, deployment, object, with_finalizer};
use crate::support::vela::{App, CONTROLLER};
use crate::support::volumes::{claim, provision};
use crate::support::{Site, records, seconds_from_now, wait_for_the_next_second, wait_until_guarded};

/// The denial that a controller meets when it prunes an object that a Kustomization has adopted.
fn prune(site: &Site, object: &Value) -> Denial {
    let controller = site.api.as_service_account("deploy", "controller");
    site.api.put(&records::kustomization(&site.namespace, "adopter", std::slice::from_ref(object)));
    testkit::wait_until("both owners are known", || controller.dry_delete(object).body.contains("[shared-object] "));
    controller.delete(object).denied("shared-object")
}

fn metadata(site: &Site, object: &Value) -> Value {
    site.api.get(object).ok()["metadata"].take()
}

#[test]
fn flux_is_told_to_disable_pruning_under_a_field_manager_that_it_does_not_strip() {
    let Some(site) = Site::guarded("flux") else { return };
    let moved = [site.api.put(&records::flux_marked(site.config_map("moved"), &site.namespace, "old"))];
    site.api.put(&records::reconciling(records::kustomization(&site.namespace, "old", &moved)));

    prune(&site, &moved[0]).run(&site.shell, "prune");
    let metadata = metadata(&site, &moved[0]);
    assert_eq!(metadata["annotations"]["kustomize.toolkit.fluxcd.io/prune"], "disabled");
    assert!(metadata["managedFields"].as_array().unwrap().iter().any(|entry| entry["manager"] == "gcguard"));
}

#[test]
fn argo_cd_is_told_not_to_prune_and_keeps_its_other_sync_options() {
    const OPTIONS: &str = "argocd.argoproj.io/sync-options";
    let Some(site) = Site::guarded("argocd") else { return };
    let moved = annotated(site.config_map("moved"), OPTIONS, "Validate=false");
    let moved = [site.api.put(&records::argo_marked(moved, &site.namespace, "old"))];
    let mut application = records::argo_application(&site.namespace, "old", &moved);
    application["status"]["resources"][0]["requiresPruning"] = true.into();
    site.api.put(&application);

    prune(&site, &moved[0]).run(&site.shell, "sync-options");
    assert_eq!(metadata(&site, &moved[0])["annotations"][OPTIONS], "Validate=false,Prune=false");
}

#[test]
fn kpt_is_told_to_keep_the_object() {
    let Some(site) = Site::guarded("kpt") else { return };
    let moved = [site.api.put(&records::kpt_marked(site.config_map("moved"), &site.namespace, "old"))];
    let mut group = records::resource_group(&site.namespace, "old", &moved);
    group["status"]["resourceStatuses"] = group["spec"]["resources"].clone();
    group["status"]["resourceStatuses"][0]["strategy"] = "Delete".into();
    group["status"]["resourceStatuses"][0]["actuation"] = "Pending".into();
    site.api.put(&group);

    prune(&site, &moved[0]).run(&site.shell, "on-remove");
    assert_eq!(metadata(&site, &moved[0])["annotations"]["cli-utils.sigs.k8s.io/on-remove"], "keep");
}

#[test]
fn kubevela_is_made_to_let_go_by_removing_its_labels() {
    let Some(site) = Site::guarded("kubevela") else { return };
    let app = App::create(site.api, &site.namespace, "old");
    let moved = [site.api.put(&app.marked(site.config_map("moved")))];
    site.api.put(&app.tracker(1, 1, &moved));
    app.edit("shop:b");
    site.api.put(&app.tracker(2, 2, &[]));
    app.finish_revision(2);

    prune(&site, &moved[0]).run(&site.shell, "kubectl label");
    assert_eq!(metadata(&site, &moved[0])["labels"], Value::Null);
}

#[test]
fn helm_may_not_uninstall_what_flux_has_adopted_and_is_told_how_to_finish() {
    let Some(site) = Site::guarded("helm-to-flux") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V4, "secret")) else { return };
    let moved = [site.config_map("moved")];
    releases.deploy("old", &[&moved[0]], "").ok();
    site.api.put(&records::flux_marked(moved[0].clone(), &site.namespace, "new"));
    site.api.put(&records::kustomization(&site.namespace, "new", &moved));

    assert!(!releases.helm("uninstall old").is_ok());
    site.audited_denial("shared-object").names(&["/old", "/new"]).run(&site.shell, "owner=helm");
    assert!(releases.helm("status old").text().contains("not found"));
    assert!(site.api.is_intact(&moved[0]));
}

#[test]
fn an_app_is_rescued_from_a_tracker_that_was_deleted_while_the_guard_was_away() {
    let Some(site) = Site::unguarded("rescue") else { return };
    let app = App::create(site.api, &site.namespace, "shop");
    let web = [site.api.put(&app.marked(site.config_map("web")))];
    let tracker = site.api.put(&with_finalizer(app.tracker(1, 1, &web), "resourcetracker.core.oam.dev/finalizer"));
    app.edit_and_revert();
    site.api.delete(&tracker).ok();

    let guard = crate::support::shipped_guard().start(site.plane);
    let controller = format!("system:serviceaccount:{}:{}", CONTROLLER.0, CONTROLLER.1);
    let response = guard.review(&crate::support::objects::delete_review(&web[0], &controller));
    let denial = Denial::expect(response["status"]["message"].as_str().unwrap_or_default(), "current-tracker");
    denial.run(&site.shell, "--subresource=status");
    // The tracker must keep its finalizer until a new run lists its objects.
    assert!(!site.api.is_gone(&tracker) && site.api.is_intact(&web[0]));
    assert_eq!(site.api.get(&app.object).ok()["status"]["workflow"], Value::Null);
}

#[test]
fn an_app_with_a_scheduled_restart_is_told_to_restart_by_annotation() {
    let Some(site) = Site::guarded("scheduled") else { return };
    let app = App::create(site.api, &site.namespace, "shop");
    let tracker = site.api.put(&app.tracker(1, 1, &[site.config_map("web")]));
    let mut status = app.object["status"].clone();
    status["workflowRestartScheduledAt"] = seconds_from_now(3600).into();
    site.api.set_status(&app.object, &status);
    app.edit_and_revert();

    site.api.delete(&tracker).denied("current-tracker").run(&site.shell, "restart-workflow");
    assert_eq!(metadata(&site, &app.object)["annotations"]["app.oam.dev/restart-workflow"], "true");
}

#[test]
fn the_printed_override_clears_an_end_time_that_has_passed() {
    let Some(site) = Site::guarded("expired") else { return };
    let expired = annotated(site.config_map("tracked"), "gcguard.dev/allow-delete", "last week");
    let expired = [site.api.put(&annotated(expired, "gcguard.dev/allow-until", &seconds_from_now(-60)))];
    site.api.put(&records::kustomization(&site.namespace, "shop", &expired));
    wait_until_guarded(site.api, &expired[0]);

    site.api.delete(&expired[0]).denied("tracked-object").run(&site.shell, "gcguard.dev/allow-delete");
    site.api.delete(&expired[0]).ok();
}

#[test]
fn a_printed_command_works_for_any_name_that_the_api_server_accepts() {
    let Some(site) = Site::guarded("names") else { return };
    let names = ["system:it's $(touch ran) `touch ran`; a", "two\nlines", "a=b", "ends-", "--help", "a,b", "naïve.v1"];
    for name in names {
        let role = object("rbac.authorization.k8s.io/v1", "Role", &site.namespace, name);
        site.api.create(&crate::support::objects::protected(role.clone())).ok();
        let escaped = percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        let path = format!("{}/{escaped}", site.api.collection(&role));
        let delete = || site.api.send("DELETE", &path, "application/json", &json!({}));

        delete().denied("protected").run(&site.shell, "kubectl");
        delete().ok();
    }
    assert!(!site.shell.folder().join("ran").exists());
}

fn a_deployment_s_selector_is_changed_as_the_denial_says(flavour: Flavour) {
    let Some(site) = Site::guarded("remake") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let old = deployment(&site.namespace, "web", "shop:1");
    let mut new = deployment(&site.namespace, "front", "shop:1");
    new["metadata"]["name"] = "web".into();
    releases.deploy("web", &[&old], "").ok();
    // Or the failed upgrade might have made it, and be cleaning it up.
    wait_for_the_next_second();
    assert!(releases.deploy("web", &[&new], "").text().contains("field is immutable"));

    let denial = site.kubectl("delete deployment web").denied("tracked-object");
    denial.names(&["To have it made again", "run helm upgrade"]).run(&site.shell, "gcguard.dev/allow-for=1h");
    site.kubectl("delete deployment web").ok();
    releases.deploy("web", &[&new], "").ok();
    assert_eq!(site.api.get(&new).ok()["spec"]["selector"], new["spec"]["selector"]);
    // The override went with the old object.
    site.kubectl("delete deployment web").denied("tracked-object");
}
with_each_helm!(a_deployment_s_selector_is_changed_as_the_denial_says);

#[test]
fn a_warning_says_that_the_delete_was_allowed_and_names_the_claim_once() {
    let Some(site) = Site::guarded("warned") else { return };
    let data = site.api.put(&claim(&site.namespace, "data"));
    provision(site.api, &data);
    let told = site.api.delete(&data).warnings();
    let expected = "[data-loss] Allowed, with a warning: Deleting PersistentVolumeClaim shop/data will wipe the data of its volume shop.";
    assert_eq!(told, [expected.replace("shop", &site.namespace)]);
}
