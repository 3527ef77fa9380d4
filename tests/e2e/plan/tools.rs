//! Each tool's own way to place objects, and to spare them.

use serde_json::{Value, json};

use super::{Offline, expect};
use crate::support::objects::{
    annotated, config_map, deployment, labelled, namespace, object, protected, reading, with, with_finalizer,
};
use crate::support::records::{
    argo_application, argo_marked, flux_marked, helm_marked, helm_revision, kpt_marked, kustomization, resource_group,
};

fn parts(namespace: &str) -> Vec<Value> {
    (0..6).map(|number| config_map(namespace, &format!("part-{number}"))).collect()
}

fn state(objects: &[Value], mark: impl Fn(Value) -> Value, records: &[Value]) -> Offline {
    Offline::of(&[&objects.iter().cloned().map(mark).collect::<Vec<_>>(), records].concat())
}

#[test]
fn helm_puts_what_has_no_namespace_in_its_own_and_keeps_no_hook() {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader");
    let mut live = [parts("shop"), vec![role.clone()]].concat();
    live[5] = annotated(live[5].clone(), "helm.sh/resource-policy", "keep");
    let cluster =
        state(&live, |it| helm_marked(it, "shop", "web"), &[helm_revision("shop", "web", 1, "deployed", &live)]);
    let mut source = [&parts("")[..5], &[role]].concat();
    assert_eq!(cluster.plan("helm/web", &source), expect(0, &[]));
    source[0] = annotated(source[0].clone(), "helm.sh/hook", "post-upgrade");
    source[1] = config_map("elsewhere", "part-1");
    assert_eq!(cluster.plan("helm/web", &source), expect(0, &["ConfigMap shop/part-0", "ConfigMap shop/part-1"]));

    let (code, steps) = cluster.plan("helm/web", &source[5..]);
    assert_eq!((code, &*steps[0], steps.len()), (1, "Secret shop/sh.helm.release.v1.web.v2 unsafe-release", 6));
    assert_eq!((cluster.uninstall("helm/web").0, cluster.uninstall("helm/web").1.len()), (0, 6));
}

#[test]
fn flux_moves_everything_to_its_target_namespace_and_prunes_only_what_it_may() {
    let mut live = [parts("shop"), vec![namespace("shop"), reading("shop", "web", "part-0")]].concat();
    live[5] = annotated(live[5].clone(), "kustomize.toolkit.fluxcd.io/prune", "disabled");
    let with_spec = |spec: Value| {
        let owner = with(kustomization("flux-system", "shop", &live), "spec", spec);
        state(&live, |it| flux_marked(it, "flux-system", "shop"), &[owner])
    };
    let source = [&parts("base")[..5], &[namespace("base"), reading("", "web", "part-0")]].concat();
    let cluster = with_spec(json!({"prune": true, "targetNamespace": "shop"}));
    assert_eq!(cluster.plan("flux/shop", &source), expect(0, &[]));
    assert_eq!(
        cluster.plan("flux/shop", &source[2..]),
        expect(1, &["ConfigMap shop/part-0 in-use", "ConfigMap shop/part-1"])
    );
    assert_eq!(cluster.plan("flux/shop", &source[1..6]), expect(0, &["ConfigMap shop/part-0", "Deployment shop/web"]));
    assert_eq!(cluster.uninstall("flux/shop").1.len(), 7);
    assert_eq!(with_spec(json!({"prune": true})).plan("flux/shop", &source).1.len(), 6);
    assert_eq!(with_spec(json!({"prune": false})).plan("flux/shop", &source), expect(0, &[]));

    let renaming = with_spec(json!({"prune": true, "namePrefix": "p"}));
    let refused = renaming.run("--owner flux/shop -f -", &json!(source).to_string());
    assert!(refused.code == Some(2) && refused.stderr.contains("flux build"), "{}", refused.text());
    let built: Vec<Value> = live.iter().map(|it| flux_marked(it.clone(), "flux-system", "shop")).collect();
    assert_eq!(renaming.plan("flux/shop", &built), expect(0, &[]));
}

#[test]
fn a_parents_plan_is_counted_as_the_holds_would_count_it() {
    let (mut objects, mut children) = (Vec::new(), Vec::new());
    for name in ["a", "b", "c", "d", "e", "f"] {
        let web = flux_marked(deployment(name, "web", "shop:1"), "flux-system", name);
        children.push(flux_marked(
            kustomization("flux-system", name, std::slice::from_ref(&web)),
            "flux-system",
            "root",
        ));
        objects.push(web);
    }
    let cluster =
        Offline::of(&[objects, vec![kustomization("flux-system", "root", &children)], children.clone()].concat());
    assert_eq!(cluster.plan("flux/root", &children[1..]), expect(0, &["Kustomization flux-system/a"]));
    let (code, steps) = cluster.plan("flux/root", &children[5..]);
    assert!(code == 1 && steps.len() == 5 && steps.iter().all(|it| it.ends_with(" mass-teardown")), "{steps:?}");
    let shown = cluster.run("--owner flux/root -f -", &json!(children[1..]).to_string()).ok();
    assert!(shown.contains("takes along Deployment a/web"), "{shown}");
}

#[test]
fn argo_cd_syncs_into_its_destination_and_cascades_only_with_its_finalizer() {
    let mut live = parts("shop");
    live[5] = annotated(live[5].clone(), "argocd.argoproj.io/sync-options", "Prune=false");
    let app = argo_application("shop", "web", &live);
    let with_app = |app: Value| state(&live, |it| argo_marked(it, "shop", "web"), &[app]);
    let (cluster, mut source) = (with_app(app.clone()), parts("")[..5].to_vec());
    source[0] = annotated(source[0].clone(), "argocd.argoproj.io/hook", "PreSync");
    assert_eq!(cluster.plan("argocd/web", &source), expect(0, &["ConfigMap shop/part-0"]));
    assert_eq!(cluster.plan("argocd/web", &source[4..]).1[0], "ConfigMap shop/part-0 mass-prune");
    assert_eq!(cluster.uninstall("argocd/web"), expect(0, &[]));
    let cascading = with_app(with_finalizer(app, "resources-finalizer.argocd.argoproj.io")).uninstall("argocd/web");
    assert_eq!((cascading.0, cascading.1.len()), (0, 6));
}

#[test]
fn kpt_passes_over_local_configuration_and_a_destroy_is_no_mass_prune() {
    let live = [parts("shop"), vec![namespace("shop")]].concat();
    let cluster = state(&live, |it| kpt_marked(it, "shop", "web"), &[resource_group("shop", "web", &live)]);
    let mut source = parts("shop");
    source[0] = annotated(source[0].clone(), "config.kubernetes.io/local-config", "true");
    assert_eq!(cluster.plan("kpt/web", &source), expect(0, &["ConfigMap shop/part-0"]));
    assert_eq!(cluster.plan("kpt/web", &source[5..]).1[0], "ConfigMap shop/part-0 mass-prune");
    assert_eq!((cluster.uninstall("kpt/web").0, cluster.uninstall("kpt/web").1.len()), (0, 7));
}

#[test]
fn flux_operator_prunes_what_has_its_marks() {
    let mut live = parts("shop");
    live[0] = protected(live[0].clone());
    let inventory = kustomization("shop", "web", &live)["status"].take();
    let set = with(object("fluxcd.controlplane.io/v1", "ResourceSet", "shop", "web"), "status", inventory);
    let mark = |it| {
        let named = labelled(it, "resourceset.fluxcd.controlplane.io/name", "web");
        labelled(named, "resourceset.fluxcd.controlplane.io/namespace", "shop")
    };
    let cluster = state(&live, mark, &[set]);
    assert_eq!(cluster.plan("fluxoperator/web", &live[..5]), expect(0, &["ConfigMap shop/part-5"]));
    assert_eq!(cluster.plan("fluxoperator/web", &live[1..]), expect(1, &["ConfigMap shop/part-0 protected"]));
}

#[test]
fn kubevela_collects_what_its_next_run_does_not_apply() {
    let live = parts("shop");
    let mark = |it| labelled(labelled(it, "app.oam.dev/name", "web"), "app.oam.dev/namespace", "shop");
    let entry = |it: &Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": it["metadata"]["name"]});
    let spec = json!({"type": "versioned", "applicationGeneration": 1, "managedResources": live.iter().map(entry).collect::<Vec<_>>()});
    let tracker = mark(with(object("core.oam.dev/v1beta1", "ResourceTracker", "", "web-v1-shop"), "spec", spec));
    let mut app =
        with(object("core.oam.dev/v1beta1", "Application", "shop", "web"), "spec", json!({"components": [{}]}));
    app["metadata"]["generation"] = 1.into();
    let cluster = state(&live, mark, &[app, tracker]);
    assert_eq!(cluster.plan("kubevela/web", &parts("")[1..]), expect(0, &["ConfigMap shop/part-0"]));
    assert_eq!(cluster.plan("kubevela/web", &live[5..]).1[0], "ConfigMap shop/part-0 mass-prune");
    assert_eq!((cluster.uninstall("kubevela/web").0, cluster.uninstall("kubevela/web").1.len()), (0, 6));
}
