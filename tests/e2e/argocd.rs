//! Argo CD's own configuration, as it changes under a running guard.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use testkit::{Guard, PooledPlane, crds, wait_until};

use crate::support::objects::{config_map, labelled, object, with};
use crate::support::records::{argo_application, argo_marked};
use crate::support::{GCGUARD, shipped_guard, wait_until_guarded};

#[test]
fn a_named_destination_follows_its_cluster_secret_and_the_policy_and_scan_names_the_others() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&crds::argo_application());
    api.install_crd(&crds::schemaless("argoproj.io", "AppProject", "Namespaced", &["v1alpha1"]));
    api.namespace("argocd");
    let data = api.put(&argo_marked(config_map("default", "data"), "argocd", "web"));
    let spec = json!({"project": "team", "destination": {"name": "prod", "namespace": "default"}});
    api.put(&with(argo_application("argocd", "web", std::slice::from_ref(&data)), "spec", spec));
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);
    let scan = || plane.shell().with_program("gcguard", GCGUARD).run("gcguard scan").ok();
    api.dry_delete(&data).ok();
    assert!(scan().contains("Not covered: Taken to deploy to another cluster: Argo CD Application argocd/web."));

    let cluster = |server: &str| {
        let [name, server, config] = ["prod", server, "hunter2"].map(|text| BASE64_STANDARD.encode(text));
        let secret = labelled(object("v1", "Secret", "argocd", "prod"), "argocd.argoproj.io/secret-type", "cluster");
        api.put(&with(secret, "data", json!({"name": name, "server": server, "config": config})));
    };
    cluster("https://kubernetes.default.svc");
    wait_until_guarded(api, &data);
    assert!(!scan().contains("Not covered"));

    let deployer = api.as_service_account("default", "deployer");
    deployer.dry_delete(&data).denied("tracked-object");
    let spec = json!({"destinationServiceAccounts": [{"server": "*", "defaultServiceAccount": "deployer"}]});
    api.put(&with(object("argoproj.io/v1alpha1", "AppProject", "argocd", "team"), "spec", spec));
    wait_until("the project's account may delete", || deployer.dry_delete(&data).is_ok());

    cluster("https://prod.example");
    wait_until("the app is another cluster's", || api.dry_delete(&data).is_ok());
    let listed = shipped_guard().policy("readSecrets: false").start(&plane);
    listed.register(&plane);
    let policy = "{apiVersion: gcguard.dev/v1, kind: Policy, readSecrets: false, argocd: {localDestinations: [prod]}}";
    listed.folder.write("policy.yaml", policy);
    wait_until_guarded(api, &data);
    api.delete(&data).denied("tracked-object");
    assert!(!format!("{}{}", guard.logs(), guard.process.stdout()).contains("hunter2"));
}

/// As with RBAC that was written for an earlier release.
#[test]
fn with_no_right_to_projects_or_to_watch_claims_it_is_ready_and_judges() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&crds::argo_application());
    api.install_crd(&crds::schemaless("argoproj.io", "AppProject", "Namespaced", &["v1alpha1"]));
    let data = api.put(&config_map("default", "data"));
    api.put(&argo_application("default", "web", std::slice::from_ref(&data)));
    let resources = ["namespaces", "applications", "customresourcedefinitions"];
    let rules = json!([{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]}]);
    api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "old"), "rules", rules));
    api.grant("old", "system:serviceaccount:default:old");
    let guard = Guard::builder(GCGUARD).policy("tools: {helm: false, kpt: false}");
    let guard = guard.kubeconfig(&plane.kubeconfig_for("default", "old")).start(&plane);
    guard.register(&plane);

    api.delete(&data).denied("tracked-object");
    api.delete(&api.put(&config_map("default", "plain"))).ok();
    assert!(guard.metrics().contains(r#"gcguard_index_health{tool="argocd",kind="AppProject",state="stale"} 1"#));
}
