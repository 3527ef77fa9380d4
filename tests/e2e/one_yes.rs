//! Deliberate work takes one command more than it would without gcguard.

use serde_json::{Value, json};
use testkit::{Api, Guard, Helm, PooledPlane, Shell, crds, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{config_map, deployment, with};
use crate::support::records::{argo_application, argo_marked, flux_marked, kustomization};
use crate::support::volumes::{bound, claim};
use crate::support::{GCGUARD, shipped_guard, wait_until_guarded};

const POLICY: &str = "
deleteBudget: {apps: 1}
guardrails: [{name: freeze, namespaces: [frozen], timeZone: UTC, during: [{from: 2020-01-01, to: 2999-01-01}]}]";

/// Runs a job, whose length is in its type. Each command has to succeed.
fn job<const COMMANDS: usize>(shell: &Shell, lines: [&str; COMMANDS]) {
    for line in lines {
        shell.run(line).ok();
    }
}

fn with_finalizer(mut owner: Value, finalizer: &str) -> Value {
    owner["metadata"]["finalizers"] = json!([finalizer]);
    owner
}

/// A bound claim, as a tool with this field manager has applied it.
fn applied_by(api: &Api, manager: &str, claim: Value) -> Value {
    api.apply(&claim, &format!("fieldManager={manager}")).ok();
    bound(api, claim)
}

fn is_going(api: &Api, object: &Value) -> bool {
    !api.is_intact(object)
}

fn last_override(guard: &Guard) -> [Value; 2] {
    let line = guard.audit().into_iter().rfind(|line| line["verdict"] == "override").unwrap();
    [line["overrideReason"].clone(), line["overrideBy"].clone()]
}

#[test]
fn one_yes_covers_a_helm_job() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let guard = shipped_guard().policy(POLICY).start(&plane);
    guard.register(&plane);
    let [shop, frozen] = ["shop", "frozen"].map(|namespace| {
        api.namespace(namespace);
        Releases::on(&plane, namespace, Flavour(Helm::V4, "secret"))
    });
    let Some((shop, frozen)) = shop.zip(frozen) else { return };
    retire_an_app_and_its_two_volumes(api, &guard, &shop);
    a_yes_that_has_expired_covers_no_uninstall(api, &shop);
    drop_three_objects_in_a_freeze(api, &frozen);
    uninstall_more_than_the_budget(api, &guard, &shop);
}

/// One claim is the chart's. The other is left behind, as a StatefulSet's is.
fn retire_an_app_and_its_two_volumes(api: &Api, guard: &Guard, shop: &Releases) {
    let [own, left] = ["files", "data-db-0"].map(|name| claim("shop", name));
    shop.deploy("db", &[&own], "").ok();
    bound(api, own.clone());
    bound(api, left.clone());
    api.dry_delete(&left).denied("data-loss");

    let listed = || shop.shell.run("gcguard allow list -n shop").ok();
    shop.shell.run("gcguard allow helm/db -n shop --reason 'not yet'").ok();
    assert!(listed().contains("change") && listed().contains("admin    not yet"), "{}", listed());
    shop.shell.run("gcguard allow revoke helm/db -n shop").ok();
    assert_eq!(listed(), "No overrides found.\n");
    shop.helm("uninstall db").denied("unsafe-release");

    job::<3>(
        &shop.shell,
        [
            "gcguard allow helm/db pvc/data-db-0 -n shop --reason 'INC-7: the shop closes'",
            "helm uninstall db -n shop",
            "kubectl delete pvc data-db-0 -n shop --wait=false",
        ],
    );
    assert!(is_going(api, &own) && is_going(api, &left));
    let lines = guard.audit();
    let by_helm = lines.iter().rfind(|line| line["object"]["name"] == "files").unwrap();
    assert_eq!([&by_helm["overrideReason"], &by_helm["overrideBy"]], ["INC-7: the shop closes", "admin"]);
}

fn a_yes_that_has_expired_covers_no_uninstall(api: &Api, shop: &Releases) {
    let data = claim("shop", "late");
    shop.deploy("late", &[&data], "").ok();
    bound(api, data.clone());
    shop.shell.run("gcguard allow helm/late -n shop --reason brief --for 2s").ok();
    wait_until("it has expired", || shop.shell.run("gcguard allow list -n shop").ok().contains("expired"));
    shop.helm("uninstall late").denied("unsafe-release");
    assert!(api.is_intact(&data));

    let allowed = shop.shell.run("gcguard allow helm/late helm/late -n shop --reason again").ok();
    assert_eq!(allowed.matches("the next change of").count(), 1, "{allowed}");
    shop.helm("uninstall late").ok();
}

fn drop_three_objects_in_a_freeze(api: &Api, frozen: &Releases) {
    let parts = ["a", "b", "c", "d", "e", "f", "g"].map(|name| config_map("frozen", name));
    frozen.deploy("web", &parts.each_ref(), "").ok();
    let denial = frozen.deploy("web", &parts.each_ref()[3..], "").denied("unsafe-release");
    denial.names(&["ConfigMap frozen/a is under", "Also in the way: ConfigMap frozen/b and ConfigMap frozen/c."]);
    let in_vain = frozen.shell.run("gcguard allow helm/web -n frozen --reason hotfix");
    assert!(in_vain.code == Some(1) && in_vain.stdout.contains("under the change freeze"), "{}", in_vain.text());

    job::<2>(&frozen.shell, [denial.command("gcguard allow"), "helm upgrade web ./chart -n frozen -f values.json"]);
    assert!(parts[..3].iter().all(|part| api.is_gone(part)));
    frozen.deploy("web", &parts.each_ref()[4..], "").denied("unsafe-release");
}

fn uninstall_more_than_the_budget(api: &Api, guard: &Guard, shop: &Releases) {
    let apps = ["one", "two", "three", "four"].map(|name| {
        let app = deployment("shop", name, "shop:1");
        shop.deploy(name, &[&app], "").ok();
        api.set_status(&app, &json!({"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}))
    });
    // A watch keeps its order, so one that is made last shows that the statuses before it have come.
    api.put(&deployment("shop", "last", "shop:1"));
    wait_until("the apps are seen", || guard.metrics().contains(r#"tool="kubernetes",kind="Deployment"} 5"#));

    let allow = "gcguard allow helm/one helm/two -n shop --reason 'a batch'";
    job::<3>(&shop.shell, [allow, "helm uninstall one -n shop", "helm uninstall two -n shop"]);
    assert_eq!(last_override(guard), ["a batch", "admin"]);

    // The batch has spent nothing, and has not lifted the budget for others.
    shop.helm("uninstall three").ok();
    let denial = shop.helm("uninstall four").denied("delete-budget");
    let id = denial.command("holds release").split(' ').nth(3).unwrap();
    shop.shell.run(&format!("gcguard allow --hold {id} -n default --reason 'that one too'")).ok();
    shop.helm("uninstall four").ok();
    assert!(apps.iter().all(|app| api.is_gone(app)));
}

/// The test plays the controllers.
#[test]
fn one_yes_covers_an_owner_s_finalizer_and_those_of_its_children() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    crds::install_all(api);
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    api.namespace("shop");
    let data = applied_by(api, "argocd-controller", argo_marked(claim("shop", "data"), "shop", "db"));
    let app = argo_application("shop", "db", std::slice::from_ref(&data));
    let app = api.put(&with_finalizer(app, "resources-finalizer.argocd.argoproj.io"));
    let [(meant, meant_child), (other, other_child)] = ["meant", "other"].map(|name| {
        let data = applied_by(api, "kustomize-controller", flux_marked(claim("shop", name), "shop", name));
        let child = flux_marked(kustomization("shop", name, std::slice::from_ref(&data)), "shop", "root");
        let child = with_finalizer(child, "finalizers.fluxcd.io");
        api.apply(&child, "fieldManager=kustomize-controller").ok();
        (data, api.put(&child))
    });
    let root = kustomization("shop", "root", std::slice::from_ref(&meant_child));
    let root = api.put(&with_finalizer(root, "finalizers.fluxcd.io"));
    // As when its delete has passed in an outage.
    api.delete(&other_child).ok();
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);

    api.delete(&app).denied("data-loss");
    job::<2>(
        &shell,
        ["gcguard allow argocd/db -n shop --reason retired", "kubectl delete application db -n shop --wait=false"],
    );
    api.as_user("system:serviceaccount:argocd:argocd-application-controller", &["system:masters"]).delete(&data).ok();

    wait_until_guarded(api, &root);
    job::<2>(
        &shell,
        [
            "gcguard allow flux/root -n shop --reason 'all of it'",
            "kubectl delete kustomization root -n shop --wait=false",
        ],
    );
    let flux = api.as_user("system:serviceaccount:flux-system:kustomize-controller", &["system:masters"]);
    flux.delete(&meant_child).ok();
    api.patch(&root, &with(json!({}), "metadata", json!({"finalizers": null}))).ok();
    api.wait_until_gone(&root);

    let guard = shipped_guard().start(&plane);
    guard.register(&plane);
    flux.delete(&other).denied("data-loss");
    flux.delete(&meant).ok();
    assert_eq!(last_override(&guard), ["all of it", "admin"]);
    assert!(shell.run("gcguard holds -n default").ok().starts_with("Nothing is held"));
}
