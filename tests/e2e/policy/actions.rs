//! Scopes, exemptions, guardrails and presets, under the chart's rules and RBAC.

use std::sync::OnceLock;

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Guard, Response, crds, wait_until};

use crate::support::objects::{
    annotated, config_map, delete_review, labelled, name_of, namespace, namespace_of, object, outcome, protected,
    service, with,
};
use crate::support::records::{flux_marked, helm_marked, helm_revision, kustomization};
use crate::support::{GCGUARD, shipped_guard};

const POLICY: &str = "
providers: [eks, gke, aks]
scopes:
  - {rules: {tracked-object: warn}, namespaces: [dev-*]}
  - {rules: {tracked-object: deny}, namespaces: [dev-*], kinds: [Service]}
  - {rules: {tracked-object: audit}, namespaceSelector: {matchLabels: {stage: trial}}, tools: [helm]}
exemptions:
  - {serviceAccounts: [backup/*], rules: [tracked-object, namespace-in-use]}
  - {groups: [oncall], namespaces: [exempt]}
  - {users: [janitor], rules: [protected], kinds: [ConfigMap]}
guardrails:
  - {name: ledgers, kinds: [ConfigMap], selector: {matchLabels: {tier: ledger}}, message: ask the finance team first}
  - name: vaults
    kinds: [Service]
    namespaceSelector: {matchExpressions: [{key: stage, operator: In, values: [vault]}]}
";

fn cluster() -> Option<&'static (ControlPlane, Guard)> {
    static CLUSTER: OnceLock<Option<(ControlPlane, Guard)>> = OnceLock::new();
    let start = || {
        let plane = ControlPlane::start()?;
        plane.api().install_crd(&crds::kustomization());
        let guard = shipped_guard().policy(POLICY).start(&plane);
        guard.register(&plane);
        Some((plane, guard))
    };
    let cluster = CLUSTER.get_or_init(start).as_ref();
    if cluster.is_none() {
        testkit::skip("the control plane's programs are missing; scripts/test gets them");
    }
    cluster
}

/// Stores an object that a Flux Kustomization of its own wants, and waits until the guard knows.
fn wanted(api: &Api, guard: &Guard, object: Value) -> Value {
    let owner = format!("{}-{}", namespace_of(&object), name_of(&object));
    let stored = api.put(&flux_marked(object, "default", &owner));
    api.put(&kustomization("default", &owner, std::slice::from_ref(&stored)));
    wait_until_known(api, guard, &stored);
    stored
}

fn wait_until_known(api: &Api, guard: &Guard, stored: &Value) {
    wait_until("the guard has a finding on it", || {
        api.dry_delete(stored);
        guard.audit().iter().any(|line| line["object"]["uid"] == stored["metadata"]["uid"])
    });
}

fn admin(api: &Api, name: &str, group: &str) -> Api {
    api.as_user(name, &[group, "system:masters"])
}

#[track_caller]
fn assert_passes_silently(response: &Response) {
    response.ok();
    assert_eq!(response.warnings(), [""; 0]);
}

#[test]
fn a_scope_sets_an_action_by_namespace_label_kind_and_tool_and_the_last_one_wins() {
    let Some((plane, guard)) = cluster() else { return };
    let api = plane.api();
    api.namespace("dev-a");
    api.put(&labelled(namespace("trial"), "stage", "trial"));
    api.namespace("develop");
    let warned = api.delete(&wanted(api, guard, config_map("dev-a", "web")));
    assert!(warned.is_ok() && warned.warnings()[0].contains("[tracked-object] "), "{warned:?}");
    api.delete(&wanted(api, guard, service("dev-a", "front"))).denied("tracked-object");
    api.delete(&wanted(api, guard, config_map("develop", "web"))).denied("tracked-object");

    let [in_scope, elsewhere] = ["trial", "develop"].map(|namespace| {
        let stored = api.put(&helm_marked(config_map(namespace, "cart"), namespace, "cart"));
        api.put(&helm_revision(namespace, "cart", 1, "deployed", &[config_map(namespace, "cart")]));
        wait_until_known(api, guard, &stored);
        stored
    });
    assert_passes_silently(&api.delete(&in_scope));
    let line = guard.audit().into_iter().rfind(|line| line["object"]["uid"] == in_scope["metadata"]["uid"]).unwrap();
    assert_eq!([&line["verdict"], &line["rule"], &line["enforced"]], ["audit", "tracked-object", "audit"]);
    api.delete(&elsewhere).denied("tracked-object");
    api.delete(&wanted(api, guard, config_map("trial", "web"))).denied("tracked-object");
}

#[test]
fn an_exemption_lifts_its_rules_for_its_requesters_and_protected_only_by_name() {
    let Some((plane, guard)) = cluster() else { return };
    let api = plane.api();
    let [inside, outside] = ["exempt", "strict"].map(|name| {
        api.namespace(name);
        wanted(api, guard, config_map(name, "web"))
    });
    let (oncall, janitor) = (admin(api, "pager", "oncall"), admin(api, "janitor", "staff"));
    assert_passes_silently(&oncall.dry_delete(&inside));
    oncall.dry_delete(&outside).denied("tracked-object");
    janitor.dry_delete(&inside).denied("tracked-object");
    assert_passes_silently(&api.as_service_account("backup", "restore").dry_delete(&outside));
    api.as_service_account("backups", "restore").dry_delete(&outside).denied("tracked-object");

    let kept = api.put(&protected(config_map("exempt", "kept")));
    for manager in ["eks:addon-manager", "system:addon-manager", "aksService"] {
        assert_passes_silently(&admin(api, manager, "staff").dry_delete(&outside));
        admin(api, manager, "staff").dry_delete(&kept).denied("protected");
    }
    admin(api, "eks:support-engineer", "staff").dry_delete(&outside).denied("tracked-object");
    oncall.delete(&kept).denied("protected");
    janitor.delete(&api.put(&protected(service("exempt", "kept")))).denied("protected");
    assert_passes_silently(&janitor.delete(&kept));
}

#[test]
fn an_override_lifts_a_guardrail_only_for_whom_rbac_allows_that_guardrail() {
    let Some((plane, _)) = cluster() else { return };
    let api = plane.api();
    api.namespace("books");
    api.put(&labelled(namespace("vault"), "stage", "vault"));
    let grant = |name: &str, rule: Value| {
        api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", name), "rules", json!([rule])));
        api.grant(name, "clerk");
    };
    grant("deleter", json!({"apiGroups": [""], "resources": ["configmaps", "services"], "verbs": ["delete"]}));
    let clerk = api.as_user("clerk", &[]);
    let plain = api.put(&labelled(config_map("books", "plain"), "tier", "web"));
    wait_until("the clerk may delete", || clerk.delete(&plain).is_ok());
    assert_passes_silently(&clerk.delete(&api.put(&labelled(service("books", "plain"), "tier", "ledger"))));

    let ledger = api.put(&labelled(config_map("books", "ledger"), "tier", "ledger"));
    let safe = api.put(&service("vault", "safe"));
    api.delete(&ledger).denied("protected").names(&["guardrail ledgers", "ask the finance team first"]);
    for object in [&ledger, &safe] {
        api.patch(object, &annotated(json!({}), "gcguard.dev/allow-delete", "closing the year")).ok();
        clerk.delete(object).denied("protected").names(&["clerk lacks the verb override"]);
    }
    let rule = json!({"apiGroups": ["gcguard.dev"], "resources": ["guardrails"], "resourceNames": ["ledgers"], "verbs": ["override"]});
    grant("ledger-keeper", rule);
    wait_until("the clerk's override counts", || clerk.delete(&ledger).is_ok());
    clerk.delete(&safe).denied("protected").names(&["guardrails.gcguard.dev/vaults"]);
    api.delete(&safe).ok();
}

#[test]
fn an_exemption_from_namespace_in_use_does_not_take_a_guardrail_s_object_along() {
    let Some((plane, guard)) = cluster() else { return };
    let (api, backup) = (plane.api(), plane.api().as_service_account("backup", "restore"));
    let home = api.namespace("archive");
    wanted(api, guard, config_map("archive", "web"));
    api.dry_delete(&home).denied("namespace-in-use");
    backup.dry_delete(&home).ok();
    api.put(&labelled(config_map("archive", "ledger"), "tier", "ledger"));
    backup.dry_delete(&home).denied("namespace-in-use").names(&["archive/ledger (protected)"]);
}

#[test]
fn a_built_in_guardrail_guards_cluster_api_clusters_and_no_other_kind_of_that_name() {
    let Some((plane, _)) = cluster() else { return };
    let api = plane.api();
    let [machines, database] = ["cluster.x-k8s.io", "postgresql.example.com"].map(|group| {
        api.install_crd(&crds::schemaless(group, "Cluster", "Namespaced", &["v1"]));
        api.put(&object(&format!("{group}/v1"), "Cluster", "default", "main"))
    });
    api.delete(&machines).denied("protected").names(&["guardrail cluster-api"]);
    assert_passes_silently(&api.delete(&database));
}

#[test]
fn each_preset_sets_its_actions_and_rules_win_over_it() {
    let folder = testkit::Scratch::default();
    let [map, front] = [config_map("shop", "web"), service("shop", "front")].map(|it| flux_marked(it, "shop", "apps"));
    let claim = with(object("v1", "PersistentVolumeClaim", "shop", "data"), "spec", json!({"volumeName": "disk"}));
    let claim = with(claim, "status", json!({"phase": "Bound"}));
    let volume =
        with(object("v1", "PersistentVolume", "", "disk"), "spec", json!({"persistentVolumeReclaimPolicy": "Delete"}));
    let many: Vec<Value> = (0..5).map(|n| config_map("shop", &format!("part-{n}"))).collect();
    let pruned = helm_marked(many[0].clone(), "shop", "cart");
    let revisions =
        [helm_revision("shop", "cart", 1, "deployed", &many), helm_revision("shop", "cart", 2, "pending-upgrade", &[])];
    let items =
        json!([kustomization("shop", "apps", &[map.clone(), front.clone()]), volume, revisions[0], revisions[1]]);
    let state = folder.write("state.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    for (policy, actions) in [
        ("preset: relaxed", ["warn", "deny", "deny", "deny"]),
        ("", ["deny"; 4]),
        ("preset: default", ["deny"; 4]),
        ("preset: production", ["deny"; 4]),
        ("preset: recommended", ["deny"; 4]),
        ("preset: relaxed\nrules: {tracked-object: deny, data-loss: warn}", ["deny", "deny", "warn", "deny"]),
        ("mode: warn", ["warn"; 4]),
    ] {
        let guard = Guard::builder(GCGUARD).flag("--state", &state).policy(policy).spawn();
        let cases =
            [(&map, "tracked-object"), (&front, "tracked-object"), (&claim, "data-loss"), (&pruned, "mass-prune")];
        for ((object, rule), action) in cases.into_iter().zip(actions) {
            assert_eq!(outcome(&guard.review(&delete_review(object, "admin"))), format!("{action} {rule}"), "{policy}");
        }
    }
}
