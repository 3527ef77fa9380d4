//! `gcguard scan`, on a cluster of its own with no gcguard installed.

use insta::assert_snapshot;
use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Shell, crds, wait_until};

use super::{command_in, json_of, session, transcript};
use crate::support::objects::{annotated, config_map, labelled, object, protected, with, with_finalizer};
use crate::support::records::{argo_application, flux_marked, helm_marked, helm_revision, kustomization};
use crate::support::vela::App;
use crate::support::{GCGUARD, Site, seconds_from_now};

const SCANNER: &str = "system:serviceaccount:default:scanner";

/// The nearest harmless neighbour of each hazard.
fn fill_with_healthy_things(api: &Api) {
    api.namespace("fine");
    let map = |name| config_map("fine", name);
    let (app, sharer) = (App::create(api, "fine", "app"), App::create(api, "fine", "sharer"));
    let common = api.put(&annotated(app.marked(map("shared")), "app.oam.dev/shared-by", "fine/app,fine/sharer"));
    api.put(&app.tracker(1, 1, &[api.put(&app.marked(map("by-vela"))), common.clone()]));
    api.put(&sharer.tracker(1, 1, &[common]));
    api.put(&helm_revision("fine", "web", 1, "deployed", &[map("by-helm")]));
    api.put(&helm_marked(map("by-helm"), "fine", "web"));
    api.put(&kustomization("fine", "apps", &[api.put(&flux_marked(map("by-flux"), "fine", "apps"))]));
    api.apply(&map("by-pulumi"), "fieldManager=pulumi-kubernetes-0a1b2c3d").ok();
    let patch = with(object("v1", "ConfigMap", "fine", "by-pulumi"), "data", json!({"extra": "1"}));
    api.apply(&patch, "fieldManager=pulumi-kubernetes-4e5f6a7b").ok();
    api.put(&annotated(protected(map("kept")), "gcguard.dev/protect", "true"));
    api.put(&with_finalizer(map("finalized"), "example.com/clean-up"));
}

/// Gives the app that is in the A→B→A state.
fn fill_with_hazards(api: &Api) -> App {
    api.namespace("shop");
    let map = |name| config_map("shop", name);
    let app = App::create(api, "shop", "store");
    api.put(&app.tracker(1, 1, &[api.put(&app.marked(map("store")))]));
    app.edit_and_revert();
    for manager in ["0a1b2c3d", "4e5f6a7b"] {
        api.apply(&map("renamed"), &format!("fieldManager=pulumi-kubernetes-{manager}")).ok();
    }
    let twice = api.put(&flux_marked(map("twice"), "shop", "apps"));
    let adopted = api.put(&flux_marked(helm_marked(map("adopted"), "shop", "old"), "shop", "apps"));
    api.put(&kustomization("shop", "apps", &[twice.clone(), adopted]));
    api.put(&argo_application("shop", "site", &[twice]));
    api.put(&helm_revision("shop", "old", 1, "deployed", &[map("adopted")]));
    api.delete(&api.put(&with_finalizer(map("stuck"), "example.com/clean-up"))).ok();
    api.put(&annotated(map("open"), "gcguard.dev/allow-delete", "migration \u{1b}[2J`id`"));
    let lapsed = annotated(map("lapsed"), "gcguard.dev/allow-delete", "done");
    api.put(&annotated(lapsed, "gcguard.dev/allow-until", "2020-01-01T00:00:00Z"));
    api.put(&annotated(map("precious"), "gcguard.dev/protect", "true"));
    api.put(&labelled(map("misspelt"), "gcguard.dev/protected", "true"));
    app
}

/// Plays KubeVela's controller, which runs the workflow again once its status has been cleared.
fn rerun(api: &Api, app: &App, objects: &[Value]) {
    assert!(api.get(&app.object).ok()["status"]["workflow"].is_null());
    api.put(&app.tracker(3, 1, objects));
    app.finish_revision(1);
}

fn scan_json(shell: &Shell, flags: &str) -> Value {
    json_of(&shell.run(&format!("gcguard scan -o json --at \"$LATER\" {flags}")))
}

fn checks(report: &Value) -> Vec<&str> {
    report["hazards"].as_array().unwrap().iter().map(|hazard| hazard["check"].as_str().unwrap()).collect()
}

#[test]
fn scan_finds_each_hazard_and_no_other_and_each_printed_fix_works() {
    let Some(plane) = ControlPlane::builder().audit_user(SCANNER).start() else { return };
    let api = plane.api();
    crds::install_all(api);
    let shell = plane.shell().with_program("gcguard", GCGUARD).with_env("LATER", seconds_from_now(3_600));
    fill_with_healthy_things(api);
    assert_eq!(shell.run("gcguard scan").code, Some(0));
    let app = fill_with_hazards(api);
    let lines = ["gcguard scan -n fine", "gcguard scan -n shop --at \"$LATER\"", "gcguard scan -n shpo"];
    // The API server orders the two managers by the second in which each wrote.
    let shown = session(&shell, &lines).replace("0a1b2c3d", "HEX").replace("4e5f6a7b", "HEX");
    assert_snapshot!("scan", shown);
    let everywhere = scan_json(&shell, "");
    assert_eq!(everywhere["hazards"], scan_json(&shell, "-n shop")["hazards"]);
    assert!(!checks(&json_of(&shell.run("gcguard scan -o json"))).contains(&"stuck-finalizer"), "it is not stuck yet");

    let types = "ns,cm,secrets,resourcetrackers,applications.core.oam.dev,applications.argoproj.io,kustomizations";
    shell.run(&format!("kubectl get {types} -A -o yaml --show-managed-fields > dump.yaml")).ok();
    assert_eq!(scan_json(&shell, "--state dump.yaml")["hazards"], everywhere["hazards"]);

    it_only_lists_and_says_what_it_may_not(&plane);

    for hazard in everywhere["hazards"].as_array().unwrap().iter().chain(everywhere["warnings"].as_array().unwrap()) {
        let fix = hazard["fix"].as_str().unwrap();
        if hazard["check"] == "stuck-finalizer" {
            shell.run(command_in(fix, "kubectl describe")).ok();
        }
        shell.run(command_in(fix, if fix.contains("kubectl patch") { "kubectl patch" } else { "kubectl" })).ok();
    }
    rerun(api, &app, &[config_map("shop", "store")]);
    let after = scan_json(&shell, "");
    // Only a change of source ends a double claim. Its fix makes that change safe.
    assert_eq!((checks(&after), &after["warnings"]), (vec!["double-claim"], &json!([])));
    let marks = api.get(&config_map("shop", "twice")).ok()["metadata"]["annotations"].take();
    let keep =
        json!({"argocd.argoproj.io/sync-options": "Prune=false", "kustomize.toolkit.fluxcd.io/prune": "disabled"});
    assert_eq!(marks, keep);
    assert!(api.is_intact(&config_map("shop", "adopted")));
}

fn it_only_lists_and_says_what_it_may_not(plane: &ControlPlane) {
    let api = plane.api();
    let role = |groups: Value, resources: Value| {
        let rules = json!([{"apiGroups": groups, "resources": resources, "verbs": ["get", "list"]}]);
        api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "scanner"), "rules", rules));
    };
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let shell = shell.with_env("KUBECONFIG", plane.kubeconfig_for("default", "scanner"));
    role(json!([""]), json!(["namespaces", "configmaps"]));
    api.grant("scanner", SCANNER);
    let scanner = api.as_user(SCANNER, &[]);
    wait_until("the role is in effect", || scanner.get_path("/api/v1/namespaces").is_ok());
    let partial = shell.run("gcguard scan -n fine");
    assert_eq!(partial.code, Some(2), "{}", transcript(&partial));
    let gaps: Vec<&str> = partial.stdout.lines().filter(|line| line.starts_with("Not covered: ")).collect();
    assert!(
        gaps[0].contains("secrets") && gaps[1].contains("kustomizations.kustomize.toolkit.fluxcd.io (flux)"),
        "{gaps:?}"
    );
    assert!(gaps[2].ends_with("more: RBAC forbids it."), "{gaps:?}");
    assert!(partial.stdout.contains("The scan is incomplete."));

    role(json!(["*"]), json!(["*"]));
    wait_until("the role is in effect", || scanner.get_path("/api/v1/secrets").is_ok());
    let before = plane.audited_requests().len();
    assert_eq!(shell.run("gcguard scan").code, Some(1));
    let requests = plane.audited_requests().split_off(before);
    assert!(requests.iter().any(|request| request["objectRef"]["resource"] == "resourcetrackers"));
    for request in requests.iter().filter(|request| request["verb"] != "list" && request["objectRef"].is_object()) {
        assert_eq!((&request["verb"], &request["objectRef"]["name"]), (&json!("get"), &json!("gcguard-pause")));
    }
}

#[test]
fn a_prune_on_its_way_and_a_terminating_tracker_are_each_reported_once() {
    let Some(site) = Site::unguarded("scan") else { return };
    let (api, here) = (site.api, site.namespace.as_str());
    let app = App::create(api, here, "store");
    let objects = ["a", "b"].map(|name| api.put(&app.marked(site.config_map(name))));
    let tracker = api.put(&with_finalizer(app.tracker(1, 1, &objects), "resourcetracker.core.oam.dev/finalizer"));
    app.edit_and_revert();
    api.delete(&tracker).ok();
    let objects = ["1", "2", "3", "4", "5"].map(|name| api.put(&site.config_map(name)));
    let mut emptied = argo_application(here, "site", &objects);
    emptied["status"]["resources"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|it| it["requiresPruning"] = true.into());
    api.put(&emptied);

    let line = format!("gcguard scan -n {here} -o json --at {}", seconds_from_now(3_600));
    let report = json_of(&site.shell.run(&line));
    let found: Vec<_> = report["hazards"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["rule"].as_str().unwrap(), it["objects"].as_array().unwrap().len()))
        .collect();
    assert_eq!(
        (checks(&report), found),
        (vec!["doomed-tracker", "pending-prune"], vec![("current-tracker", 2), ("mass-prune", 5)])
    );
    site.shell.run(command_in(report["hazards"][0]["fix"].as_str().unwrap(), "kubectl patch")).ok();
    rerun(api, &app, &["a", "b"].map(|name| site.config_map(name)));
    api.patch(&tracker, &json!({"metadata": {"finalizers": null}})).ok();
    assert_eq!(checks(&json_of(&site.shell.run(&line))), ["pending-prune"]);
}

#[test]
fn a_release_that_still_has_an_object_of_its_own_is_never_called_left_over() {
    let Some(site) = Site::unguarded("scan") else { return };
    let (api, here) = (site.api, site.namespace.as_str());
    let [moved, own] = ["moved", "own"].map(|name| site.config_map(name));
    api.put(&helm_marked(moved.clone(), here, "new"));
    api.put(&helm_marked(own.clone(), here, "old"));
    api.put(&helm_revision(here, "new", 1, "deployed", std::slice::from_ref(&moved)));
    api.put(&helm_revision(here, "old", 1, "deployed", &[moved.clone(), own.clone()]));
    let scan = || json_of(&site.shell.run(&format!("gcguard scan -n {here} -o json")));
    assert_eq!(checks(&scan()), ["double-claim"]);

    api.put(&helm_revision(here, "old", 2, "pending-upgrade", &[own]));
    let report = scan();
    assert_eq!(checks(&report), ["pending-prune"]);
    site.shell.run(command_in(report["hazards"][0]["fix"].as_str().unwrap(), "annotate")).ok();
    assert_eq!(api.get(&moved).ok()["metadata"]["annotations"]["helm.sh/resource-policy"], "keep");
    assert_eq!(checks(&scan()), [""; 0]);

    // An uninstall does not read that mark.
    api.put(&helm_revision(here, "old", 2, "uninstalling", &[moved]));
    assert_eq!(checks(&scan()), ["pending-prune", "stuck-uninstall"]);
}
