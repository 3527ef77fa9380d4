//! Forms of request, overrides, and the policy's modes.

use serde_json::{Value, json};
use testkit::PooledPlane;

use crate::support::objects::{self, annotated, config_map, labelled, protected, with_finalizer};
use crate::support::{Site, records, seconds_from_now, shipped_guard, wait_until_guarded};

#[test]
fn a_dry_run_is_judged_like_the_real_delete() {
    let Some(site) = Site::guarded("dry-run") else { return };
    let (kept, plain) = (site.api.put(&protected(site.config_map("kept"))), site.api.put(&site.config_map("plain")));
    let dry = site.kubectl("delete configmap kept --dry-run=server").denied("protected");
    assert_eq!(site.audited("deny", "protected")["dryRun"], true);
    assert_eq!(site.api.delete(&kept).denied("protected"), dry);

    site.kubectl("delete configmap plain --dry-run=server").ok();
    assert!(site.api.is_intact(&plain));
}

#[test]
fn a_collection_delete_is_judged_item_by_item_although_its_reviews_have_no_name() {
    let Some(site) = Site::guarded("collection") else { return };
    let put = |name, batch| site.api.put(&labelled(site.config_map(name), "batch", batch));
    let (plain, tracked) = ([put("a", "plain"), put("b", "plain")], [put("c", "tracked")]);
    site.api.put(&records::kustomization(&site.namespace, "shop", &tracked));
    wait_until_guarded(site.api, &tracked[0]);
    let delete = |batch| {
        let path = format!("{}?labelSelector=batch%3D{batch}", site.api.collection(&plain[0]));
        site.api.send("DELETE", &path, "application/json", &Value::Null)
    };

    delete("tracked").denied("tracked-object");
    let line = site.audited("deny", "tracked-object");
    assert_eq!((&line["object"]["name"], &line["dryRun"]), (&json!("c"), &json!(false)));
    assert!(site.api.is_intact(&tracked[0]));
    delete("plain").ok();
    assert!(plain.iter().all(|object| site.api.is_gone(object)));
}

#[test]
fn an_override_holds_until_its_time_and_a_malformed_time_voids_it() {
    let Some(site) = Site::guarded("override") else { return };
    let overridden =
        annotated(protected(site.config_map("kept")), "gcguard.dev/allow-delete", "moving to the new store");
    let until = |time: &str| site.api.put(&annotated(overridden.clone(), "gcguard.dev/allow-until", time));

    site.api.delete(&until(&seconds_from_now(-60))).denied("protected");
    site.api.delete(&until("next tuesday")).denied("protected");
    site.api.delete(&until(&seconds_from_now(3600))).ok();
    assert!(site.audited("override", "protected").to_string().contains("moving to the new store"));

    let expiring = until(&seconds_from_now(2));
    wait_until_guarded(site.api, &expiring);
}

#[test]
fn an_override_for_updates_does_not_allow_a_delete() {
    let Some(site) = Site::guarded("wrong-override") else { return };
    let kept = site.api.put(&annotated(protected(site.config_map("kept")), "gcguard.dev/allow-update", "renaming"));
    site.api.delete(&kept).denied("protected").run(&site.shell, "kubectl");
    site.api.delete(&kept).ok();
}

#[test]
fn an_object_that_is_already_terminating_may_be_deleted_again() {
    let Some(site) = Site::guarded("terminating") else { return };
    let stuck = site.api.put(&with_finalizer(site.config_map("stuck"), "example.com/never"));
    site.api.delete(&stuck).ok();
    site.api.patch(&stuck, &json!({"metadata": {"labels": {"gcguard.dev/protect": "true"}}})).ok();
    site.api.delete(&stuck).ok();
}

#[test]
fn in_an_ephemeral_namespace_only_the_protect_label_counts() {
    let Some(site) = Site::guarded("ephemeral") else { return };
    let (tracked, kept) =
        ([site.api.put(&site.config_map("tracked"))], site.api.put(&protected(site.config_map("kept"))));
    site.api.put(&records::kustomization(&site.namespace, "shop", &tracked));
    wait_until_guarded(site.api, &tracked[0]);

    site.api.put(&labelled(objects::namespace(&site.namespace), "gcguard.dev/ephemeral", "true"));
    site.api.delete(&tracked[0]).ok();
    site.api.delete(&kept).denied("protected");
}

#[test]
fn the_policy_caps_rules_switches_tools_off_and_binds_owners() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&testkit::crds::kustomization());
    let tracked = api.put(&config_map("default", "tracked"));
    api.put(&records::kustomization("default", "shop", std::slice::from_ref(&tracked)));
    let start = |policy| {
        let guard = shipped_guard().policy(policy).start(&plane);
        guard.register(&plane);
        guard
    };

    for (policy, allowed, warned, audited) in [
        ("mode: enforce", false, false, Some("deny")),
        ("mode: warn", true, true, Some("warn")),
        ("mode: audit", true, false, Some("audit")),
        ("rules: {tracked-object: warn}", true, true, Some("warn")),
        ("rules: {tracked-object: disabled}", true, false, None),
        ("tools: {flux: false}", true, false, None),
    ] {
        let guard = start(policy);
        let answer = api.dry_delete(&tracked);
        assert_eq!(answer.is_ok(), allowed, "{policy}: {}", answer.body);
        assert_eq!(answer.warnings().iter().any(|text| text.starts_with("[tracked-object] ")), warned, "{policy}");
        let verdicts: Vec<Value> = guard.audit().iter().map(|line| line["verdict"].clone()).collect();
        assert_eq!(verdicts, Vec::from_iter(audited), "{policy}");
    }

    let _guard = start("owners: [{groups: [shop-deployers], owns: ['shop/prod/*']}]");
    let owned = |name, owner| api.put(&annotated(config_map("default", name), "gcguard.dev/owner", owner));
    let deployer = api.as_user("ci", &["shop-deployers", "system:masters"]);
    deployer.delete(&owned("theirs", "shop/staging/web")).denied("owner-mismatch");
    deployer.delete(&owned("ours", "shop/prod/web")).ok();
}
