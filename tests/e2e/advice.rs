//! What gcguard tells someone who has few rights: a namespace's admin, and a pipeline with the manual's role for `plan`.

use serde_json::json;
use testkit::manual::Page;
use testkit::{Helm, PooledPlane, crds, wait_until};

use crate::support::GCGUARD;
use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{config_map, labelled, object, protected, service, with};
use crate::support::volumes::{bound, claim};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const POLICY: &str = "guardrails: [{name: fronts, kinds: [Service]}]";

fn a_guardrail_that_she_cannot_read_still_counts(plane: &PooledPlane, tenant: &testkit::Shell) {
    let Some(releases) = Releases::on(plane, "shop", Flavour(Helm::V4, "secret")) else { return };
    releases.deploy("gate", &[&service("shop", "gate"), &service("shop", "door")], "").ok();
    releases.deploy("notes", &[&config_map("shop", "notes")], "").ok();
    for (release, code) in [("gate", 1), ("notes", 0)] {
        for line in [format!("plan --owner helm/{release} --uninstall"), format!("allow helm/{release} --reason mine")]
        {
            let told = tenant.run(&format!("gcguard {line} -n shop"));
            assert_eq!(
                (told.code, told.stdout.contains("guardrail fronts")),
                (Some(code), code == 1),
                "{}",
                told.text()
            );
        }
    }
    let denial = tenant.run("helm uninstall gate -n shop").denied("unsafe-release");
    assert!(denial.names(&["You may not override the guardrail fronts"]).commands().is_empty(), "{denial:?}");
    tenant.run("helm uninstall notes -n shop").ok();
}

#[test]
fn advice_and_exit_codes_fit_the_rights_of_whoever_asks() {
    let Some(plane) = PooledPlane::with_controllers("clusterrole-aggregation-controller") else { return };
    let api = plane.api();
    crds::install_all(api);
    let guard = plane.install(GCGUARD, POLICY);
    let tenant = plane.team("shop", "admin").with_program("gcguard", GCGUARD);
    let reviews =
        || guard.metrics().lines().find(|line| line.contains(r#"fact="access",result="ok""#)).unwrap().to_owned();

    // An allowed delete costs no access review.
    let before = reviews();
    api.put(&config_map("shop", "scratch"));
    tenant.run("kubectl delete cm/scratch -n shop").ok();
    assert_eq!(reviews(), before);

    // She is told whom to ask for the volume's patch, and can run the other command herself.
    let ledger = bound(api, claim("shop", "ledger"));
    api.dry_delete(&ledger).denied("data-loss").names(&["To keep the data, run `kubectl patch"]);
    let denial = tenant.run("kubectl delete pvc/ledger -n shop").denied("data-loss");
    denial.names(&["To keep the data, ask an administrator to run `kubectl patch", "anyway, first run `"]);
    assert_ne!(reviews(), before);
    assert!(tenant.run(denial.command("patch")).stderr.contains("forbidden"));
    denial.run(&tenant, "allow-delete");
    tenant.run("kubectl delete pvc/ledger -n shop --wait=false").ok();

    // No override of hers lifts a guardrail. One does lift the label.
    api.put(&service("shop", "front"));
    let denial = tenant.run("kubectl delete svc/front -n shop").denied("protected");
    assert!(denial.names(&["You may not override the guardrail fronts"]).commands().is_empty(), "{denial:?}");
    let allowed = tenant.run("gcguard allow svc/front -n shop --reason mine");
    assert!(allowed.code == Some(1) && allowed.stdout.contains("lacks the verb override"), "{}", allowed.text());
    api.put(&protected(config_map("shop", "kept")));
    assert!(tenant.run("gcguard allow cm/kept -n shop --reason mine").ok().contains("kubectl delete configmap/kept"));

    assert!(tenant.run("gcguard allow list -n shop").ok().contains("configmap/kept"));
    a_guardrail_that_she_cannot_read_still_counts(&plane, &tenant);

    // The label is the one by which Argo CD tracks, and that most charts set.
    let Some(releases) = Releases::on(&plane, "shop", Flavour(Helm::V4, "secret")) else { return };
    let parts = [config_map("shop", "settings"), object(RBAC, "Role", "shop", "reader"), claim("shop", "data")]
        .map(|part| labelled(part, "app.kubernetes.io/instance", "web"));
    releases.deploy("web", &parts.each_ref(), "").ok();
    bound(api, parts[2].clone());
    let plan = |shell: &testkit::Shell, kept: &[usize]| {
        let manifest: Vec<_> = kept.iter().map(|place| &parts[*place]).collect();
        let planned =
            shell.run_with_input("gcguard plan --owner helm/web -n shop -f -", &format!("{}\n", json!(manifest)));
        (planned.code.unwrap(), planned.text())
    };
    let assert_is_told = |shell: &testkit::Shell| {
        for (kept, code, words) in [
            (&[0, 1, 2][..], 0, "would delete nothing"),
            (&[0, 2], 0, "would delete 1 object"),
            (&[0, 1], 1, "[data-loss]"),
        ] {
            let (exit, text) = plan(shell, kept);
            assert!(exit == code && text.contains(words) && !text.contains("Application"), "{exit}: {text}");
        }
    };
    assert_is_told(&tenant);
    assert!(plan(&tenant, &[0, 1]).1.contains("volume is taken to be wiped"));

    // A role that lacks the dropped kind cannot tell. The manual's can.
    let pipeline = releases.shell.with_env("KUBECONFIG", plane.kubeconfig_for("default", "ci"));
    let rules = json!([{"apiGroups": [""], "resources": ["*"], "verbs": ["get", "list"]}]);
    api.put(&with(object(RBAC, "ClusterRole", "", "gcguard-plan"), "rules", rules));
    api.grant("gcguard-plan", "system:serviceaccount:default:ci");
    wait_until("the role is in effect", || pipeline.run("kubectl get namespaces").is_ok());
    let (exit, text) = plan(&pipeline, &[0, 2]);
    assert!(
        exit == 2 && text.starts_with("could not tell: not all that") && text.contains("Role shop/reader"),
        "{text}"
    );

    let manual = std::fs::read_to_string(Page::path("docs/plan.md")).unwrap();
    let role = manual.split("```yaml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    api.put(&testkit::yaml(role));
    wait_until("the role is in effect", || pipeline.run("kubectl get roles -n shop").is_ok());
    assert_is_told(&pipeline);
    let (_, text) = plan(&pipeline, &[0, 1]);
    assert!(!text.contains("Note:") && text.contains("ask an administrator to run `kubectl label"), "{text}");
}
