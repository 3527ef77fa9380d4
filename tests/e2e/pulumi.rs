//! Incident 2, with Pulumi's requests replayed.

use serde_json::{Value, json};
use testkit::{Api, Denial, Response};

use crate::support::Site;
use crate::support::objects::{annotated, deployment};

const OLD: &str = "fieldManager=pulumi-kubernetes-0a1b2c3d";
const NEW: &str = "fieldManager=pulumi-kubernetes-4e5f6a7b";

/// Pulumi upserts the object under its new logical name, and deletes it under the old one.
fn rename(api: &Api, object: &Value) -> Response {
    api.apply(object, OLD).ok();
    api.apply(object, NEW).ok();
    delete(api, object)
}

fn delete(api: &Api, object: &Value) -> Response {
    api.delete_with(object, &json!({"propagationPolicy": "Foreground"}))
}

#[test]
fn without_the_guard_a_rename_deletes_the_object() {
    let Some(site) = Site::unguarded("rename") else { return };
    let web = deployment(&site.namespace, "web", "shop:1");
    rename(site.api, &web).ok();
    site.api.wait_until_gone(&web);
}

#[test]
fn a_renames_delete_is_refused_and_the_printed_command_clears_the_stale_manager() {
    let Some(site) = Site::guarded("rename") else { return };
    let web = site.config_map("web");
    let denial = rename(site.api, &web).denied("contested-owner");
    denial.names(&["pulumi-kubernetes-0a1b2c3d", "pulumi-kubernetes-4e5f6a7b", "pulumi state delete"]);
    assert!(site.api.is_intact(&web));
    assert_eq!(site.audited("deny", "contested-owner")["object"]["name"], "web");
    assert_eq!(site.audited("warn", "takeover")["operation"], "UPDATE");

    denial.leads_to(&site.shell, "gcguard explain").run(&site.shell, "managedFields");
    assert_eq!(site.api.get(&web).ok()["data"], web["data"]);
    // A later, deliberate delete by the one resource that is left.
    delete(site.api, &web).ok();
    site.api.wait_until_gone(&web);
}

#[test]
fn a_deliberate_delete_passes_even_when_a_patch_resource_added_a_field() {
    let Some(site) = Site::guarded("destroy") else { return };
    let web = site.config_map("web");
    site.api.apply(&web, OLD).ok();
    let mut patch = web.clone();
    patch["data"] = json!({"extra": "field"});
    site.api.apply(&patch, NEW).ok();
    delete(site.api, &web).ok();
    site.api.wait_until_gone(&web);
    site.assert_no_denial();
}

#[test]
fn a_forced_rename_of_an_owned_object_fails_in_preview_with_400_and_for_real_with_403() {
    let Some(site) = Site::guarded("preview") else { return };
    let owned_by = |owner| annotated(site.config_map("web"), "gcguard.dev/owner", owner);
    site.api.apply(&owned_by("shop/prod/old"), OLD).ok();

    let preview = site.api.apply(&owned_by("shop/prod/new"), &format!("{NEW}&force=true&dryRun=All"));
    assert_eq!(preview.status, 400, "Pulumi's preview swallows a 403: {}", preview.body);
    Denial::expect(&preview.body, "takeover");
    assert_eq!(site.audited("deny", "takeover")["dryRun"], true);
    let denial = site.api.apply(&owned_by("shop/prod/new"), &format!("{NEW}&force=true")).denied("takeover");

    // With an alias, the same manager changes the owner.
    site.api.apply(&owned_by("shop/prod/aliased"), OLD).ok();
    denial.run(&site.shell, "gcguard.dev/allow-update");
    site.api.apply(&owned_by("shop/prod/new"), &format!("{NEW}&force=true")).ok();
    site.audited("override", "takeover");
}

#[test]
fn only_the_declared_owner_may_delete_an_owned_object() {
    let Some(site) = Site::guarded("owner") else { return };
    let owned = |name| site.api.put(&annotated(site.config_map(name), "gcguard.dev/owner", "shop-deployer"));
    let (first, second) = (owned("first"), owned("second"));
    let stranger = site.api.as_user("billing-deployer", &["system:masters"]);
    stranger.delete(&first).denied("owner-mismatch").names(&["shop-deployer", "billing-deployer"]);
    site.api.as_user("shop-deployer", &["system:masters"]).delete(&first).ok();

    stranger.delete(&second).denied("owner-mismatch").run(&site.shell, "kubectl annotate");
    stranger.delete(&second).ok();
}
