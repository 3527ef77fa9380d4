//! Supervised requesters, who have every right that RBAC can give, and still cannot say yes themselves.

use serde_json::{Value, json};
use testkit::{Api, Helm, PooledPlane, Response, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{annotated, config_map, labelled, namespace, protected};
use crate::support::shipped_guard;
use crate::support::volumes::{bound, claim};

const POLICY: &str = "supervised: {users: [agent-*], groups: [robots], serviceAccounts: [ci/*]}";
const AS_AGENT: &str = "--kube-as-user agent-1 --kube-as-group system:masters";

fn with_annotation(key: &str, value: &str) -> Value {
    annotated(json!({}), key, value)
}

fn allow() -> Value {
    with_annotation("gcguard.dev/allow-delete", "why")
}

fn unprotect() -> Value {
    json!({"metadata": {"labels": {"gcguard.dev/protect": null}}})
}

#[track_caller]
fn is_told_to_ask(response: &Response, rule: &str, words: &str) {
    assert_eq!(response.denied(rule).names(&[words, "ask a person"]).commands(), [""; 0]);
}

#[test]
fn a_supervised_requester_does_ordinary_work_and_needs_a_person_for_the_rest() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.namespace("shop");
    api.namespace("gcguard");
    let guard = shipped_guard().policy(POLICY).start(&plane);
    guard.register(&plane);
    let Some(releases) = Releases::on(&plane, "shop", Flavour(Helm::V4, "secret")) else { return };
    let agent = api.as_user("agent-1", &["system:masters"]);

    let kept = agent.create(&protected(config_map("shop", "kept"))).ok();
    is_told_to_ask(&agent.delete(&kept), "protected", "must never be deleted");
    for supervised in [
        &agent,
        &api.as_user("bob", &["system:masters", "robots"]),
        &api.as_user("system:serviceaccount:ci:deployer", &["system:masters"]),
    ] {
        is_told_to_ask(&supervised.patch(&kept, &allow()), "override", "set an override on ConfigMap shop/kept");
    }
    assert_eq!(guard.denials().last().unwrap()["user"]["name"], "system:serviceaccount:ci:deployer");
    no_way_round(api, &agent, &kept);
    a_person_says_yes(api, &agent, &kept);
    a_whole_change(api, &releases);

    drop(guard);
    let plain = agent.create(&config_map("shop", "plain")).ok();
    agent.patch(&plain, &labelled(json!({}), "tier", "web")).ok();
    assert!(agent.patch(&plain, &allow()).body.contains(r#"failed calling webhook \"supervised.gcguard.dev"#));
}

/// Each refusal is followed by the nearest write that passes.
fn no_way_round(api: &Api, agent: &Api, kept: &Value) {
    is_told_to_ask(&agent.patch(kept, &unprotect()), "override", "take the protect label off");
    api.patch_with(kept, &unprotect(), "dryRun=All").ok();

    let born_allowed = annotated(config_map("shop", "born"), "gcguard.dev/allow-delete", "why");
    is_told_to_ask(&agent.create(&born_allowed), "override", "set an override");
    api.create(&born_allowed).ok();

    let owned = api.put(&annotated(config_map("shop", "owned"), "gcguard.dev/owner", "stack"));
    let as_its_owner = with_annotation("gcguard.dev/deleting-as", "stack");
    is_told_to_ask(&agent.delete(&owned), "owner-mismatch", "belongs to stack");
    is_told_to_ask(&agent.patch(&owned, &as_its_owner), "override", "act as the owner of ConfigMap shop/owned");
    api.patch(&owned, &as_its_owner).ok();
    agent.patch(&owned, &labelled(json!({}), "tier", "old")).ok();
    agent.delete(&owned).ok();

    let ephemeral = |object| labelled(object, "gcguard.dev/ephemeral", "true");
    for path in ["/api/v1/namespaces/shop", "/api/v1/namespaces/shop/status"] {
        let response = agent.send("PATCH", path, "application/merge-patch+json", &ephemeral(json!({})));
        is_told_to_ask(&response, "override", "ephemeral label on Namespace shop");
    }
    agent.delete(&agent.create(&ephemeral(namespace("preview"))).ok()).ok();

    let moved = with_annotation("clusterctl.cluster.x-k8s.io/delete-for-move", "");
    for mark in [with_annotation("janitor/ttl", "1h"), moved] {
        is_told_to_ask(&agent.patch(kept, &mark), "override", "an expiry or a move");
    }
    let passing = agent.create(&annotated(config_map("shop", "passing"), "janitor/ttl", "1h")).ok();
    agent.patch(&passing, &with_annotation("janitor/ttl", "2h")).ok();
    agent.delete(&passing).ok();

    is_told_to_ask(&agent.create(&config_map("gcguard", "gcguard-pause")), "override", "change the pause");
    agent.create(&config_map("shop", "gcguard-pause")).ok();
    let holds = api.put(&config_map("gcguard", "gcguard-holds"));
    let release = with_annotation("release.gcguard.dev/budget-3f9a1c2e", "why");
    is_told_to_ask(&agent.patch(&holds, &release), "override", "change the holds");
    is_told_to_ask(&agent.delete(&holds), "override", "change the holds");
    api.patch(&holds, &release).ok();
}

fn a_person_says_yes(api: &Api, agent: &Api, kept: &Value) {
    api.as_user("system:serviceaccount:shop:other", &["system:masters"]).patch(kept, &allow()).ok();
    is_told_to_ask(&agent.delete(kept), "protected", "shop:other set it, who is no person");
    api.patch(kept, &with_annotation("gcguard.dev/allow-until", "2999-01-01T00:00:00Z")).ok();
    agent.patch(kept, &labelled(json!({}), "tier", "old")).ok();
    agent.dry_delete(kept).ok();
    let for_ever = json!({"metadata": {"annotations": {"gcguard.dev/allow-until": null}}});
    is_told_to_ask(&agent.patch(kept, &for_ever), "override", "set an override");

    api.patch(kept, &with_annotation("gcguard.dev/allow-update", "it is a copy now")).ok();
    agent.patch(kept, &unprotect()).ok();
}

fn a_whole_change(api: &Api, releases: &Releases) {
    let settings = config_map("shop", "settings");
    let data = claim("shop", "data");
    releases.deploy("db", &[&settings, &data], AS_AGENT).ok();
    bound(api, data.clone());
    let denial = releases.deploy("db", &[&settings], AS_AGENT).denied("unsafe-release");
    assert_eq!(denial.names(&["ask a person"]).commands(), [""; 0]);
    let label = "kubectl label secret -l owner=helm -n shop gcguard.dev/allow-release=1.why";
    releases.shell.run(&format!("{label} --as agent-1 --as-group system:masters")).denied("override");

    releases.shell.run("gcguard allow helm/db -n shop --reason 'it is meant'").ok();
    releases.deploy("db", &[&settings], AS_AGENT).ok();
    wait_until("the claim goes", || !api.is_intact(&data));
    // Helm has copied the label to each later revision.
    releases.deploy("db", &[&settings], AS_AGENT).ok();
    releases.helm(&format!("uninstall db {AS_AGENT}")).ok();
}
