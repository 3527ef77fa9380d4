//! `status`, `pause` and `resume`, and the commands that read an installed policy, on a cluster of their own.

use insta::assert_snapshot;
use serde_json::{Value, json};
use testkit::{ControlPlane, Guard, PooledPlane, Shell, wait_for, wait_until};

use super::{json_of, session};
use crate::support::objects::{config_map, labelled, object, protected, with};
use crate::support::{GCGUARD, shipped_guard};

const POLICY: &str = "guardrails: [{name: ledgers, selector: {matchLabels: {ledger: 'true'}}}]";

fn start_replica(plane: &ControlPlane) -> Guard {
    shipped_guard().policy(POLICY).flag("--namespace", "gcguard").start(plane)
}

/// The `nth` audit line about a pause, as its operation and user.
fn pause_line(guard: &Guard, nth: usize) -> String {
    let line: Value =
        wait_for("the pause is audited", || guard.audit().into_iter().filter(|it| it["rule"] == "pause").nth(nth));
    format!("{} by {}", line["operation"].as_str().unwrap(), line["user"]["name"].as_str().unwrap())
}

#[test]
fn an_operator_can_see_the_guard_pause_it_and_resume_it() {
    let Some(plane) = PooledPlane::take() else { return };
    let (api, shell) = (plane.api(), plane.shell().with_program("gcguard", GCGUARD));
    let mut shown = session(&shell, &["gcguard status"]);
    api.namespace("gcguard");
    api.put(&labelled(protected(config_map("gcguard", "gcguard-canary")), "gcguard.dev/canary", "true"));
    let policy = json!({"policy.yaml": format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{POLICY}\n")});
    api.put(&with(config_map("gcguard", "gcguard"), "data", policy));
    let guard = start_replica(&plane);
    guard.register(&plane);
    let kept = api.put(&protected(config_map("default", "kept")));
    shown += &session(&shell, &["gcguard status | grep -v -e testkit -e ^Version", "gcguard resume"]);
    api.dry_delete(&kept).denied("protected");
    a_guardrail_of_the_installed_policy_holds_for_those_without_the_right(&plane);

    shown += &session(
        &shell,
        &["gcguard pause --for 25h --reason x", "gcguard pause --for 150m --reason 'INC-9: a migration'"],
    );
    shown += &session(&shell, &["gcguard status | grep -e ^gcguard -e ^Mode -e ^Paused"]);
    api.dry_delete(&kept).ok();
    assert_eq!(pause_line(&guard, 0), "PAUSE by admin");
    let would_have = guard.audit().pop().unwrap();
    assert_eq!((&would_have["verdict"], &would_have["enforced"]), (&json!("audit"), &json!("deny")));
    assert!(guard.metrics().contains("gcguard_paused 1"));
    assert_eq!(json_of(&shell.run("gcguard explain cm/kept -o json"))["verdict"], "audit");
    let latecomer = start_replica(&plane);
    assert!(latecomer.metrics().contains("gcguard_paused 1"));

    shown += &session(&shell, &["gcguard resume"]);
    api.dry_delete(&kept).denied("protected");
    assert_eq!([pause_line(&guard, 1), pause_line(&latecomer, 1)], ["RESUME by admin"; 2]);
    drop(latecomer);
    a_pause_ends_by_itself(&shell, &guard);
    api.dry_delete(&kept).denied("protected");

    shown += &aggregated_apis_that_take_writes_are_pointed_out(&plane, &shell);

    drop(guard);
    let down = shell.run("gcguard status");
    assert!(down.code == Some(1) && down.stdout.contains("The API server cannot call it"), "{}", down.text());
    let futile = shell.run("gcguard pause --reason outage");
    assert!(futile.code == Some(1) && futile.stderr.contains("no replica answers"), "{}", futile.text());
    plane.unregister();
    shown += &session(&shell, &["gcguard status"]);
    assert!(api.is_intact(&config_map("gcguard", "gcguard-canary")));
    assert_snapshot!("operate", shown);
}

fn aggregated_apis_that_take_writes_are_pointed_out(plane: &ControlPlane, shell: &Shell) -> String {
    let callers = || json_of(&shell.run("gcguard status -o json"))["aggregatedApis"].take();
    assert_eq!(callers(), json!([]));
    let spec = json!({
        "group": "projectcalico.org", "version": "v3", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "calico-apiserver", "name": "calico-api"},
    });
    let service = with(object("apiregistration.k8s.io/v1", "APIService", "", "v3.projectcalico.org"), "spec", spec);
    plane.api().put(&service);
    let expected =
        json!({"name": "v3.projectcalico.org", "service": "calico-apiserver/calico-api", "failsClosed": true});
    assert_eq!(callers(), json!([expected]));
    let shown = session(shell, &["gcguard status | grep -e ^Caller -e ^Caution"]);
    plane.api().delete(&service).ok();
    shown
}

fn a_pause_ends_by_itself(shell: &Shell, guard: &Guard) {
    shell.run("gcguard pause --for 1h --reason again").ok();
    assert_eq!(pause_line(guard, 2), "PAUSE by admin");
    // On a loaded machine a short pause can be over before the guard has seen it.
    wait_until("a short pause has been seen, and has run out", || {
        shell.run("gcguard pause --for 3s --reason short").ok();
        wait_until("the guard is not paused", || guard.metrics().contains("gcguard_paused 0"));
        guard.audit().iter().any(|line| line["operation"] == "EXPIRE")
    });
    assert_eq!(json_of(&shell.run("gcguard status -o json"))["pausedUntil"], Value::Null);
}

fn a_guardrail_of_the_installed_policy_holds_for_those_without_the_right(plane: &ControlPlane) {
    let api = plane.api();
    let ledger = api.put(&labelled(config_map("default", "ledger"), "ledger", "true"));
    let rules =
        json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "patch", "create", "delete"]}]);
    api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "developer"), "rules", rules));
    let (kubeconfig, user) = (plane.kubeconfig_for("default", "dev"), "system:serviceaccount:default:dev");
    api.grant("developer", user);
    let developer = api.as_user(user, &[]);
    wait_until("the role is in effect", || developer.get(&ledger).is_ok());
    let shell = plane.shell().with_program("gcguard", GCGUARD).with_env("KUBECONFIG", kubeconfig);
    let explained = json_of(&shell.run("gcguard explain cm/ledger -o json"));
    assert_eq!((&explained["rule"], &explained["policy"]), (&json!("protected"), &json!("ConfigMap gcguard/gcguard")));
    let allowed = shell.run("gcguard allow cm/ledger --reason tidy");
    assert!(allowed.code == Some(1) && allowed.stdout.contains("lacks the verb override"), "{}", allowed.text());
    developer.delete(&ledger).denied("protected");
    api.delete(&ledger).ok();
}
