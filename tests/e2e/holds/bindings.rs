//! Sweeps of bindings, and the RBAC work that looks most like one.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testkit::{Api, Denial, Guard, Helm, PooledPlane, Shell, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{config_map, labelled, name_of, object, owned_by, with};
use crate::support::{GCGUARD, shipped_guard};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const CLUSTER_BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
const SWEEP: &str = "kubectl delete clusterrolebinding --all --wait=false";

/// A RoleBinding, or with no namespace a ClusterRoleBinding.
fn binding(namespace: &str, name: &str, role: &str, grantee: &Value) -> Value {
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
    with(with(object(RBAC, kind, namespace, name), "roleRef", role), "subjects", json!([grantee]))
}

fn user(name: &str) -> Value {
    json!({"kind": "User", "name": name})
}

fn account(api: &Api, namespace: &str, name: &str) -> Value {
    api.namespace(namespace);
    api.put(&object("v1", "ServiceAccount", namespace, name));
    json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
}

fn written_by(api: &Api, manager: &str, binding: &Value) -> Value {
    api.apply(binding, &format!("fieldManager={manager}")).ok()
}

fn by_hand(api: &Api, binding: &Value) -> Value {
    written_by(api, "kubectl", binding)
}

fn names(api: &Api) -> BTreeSet<String> {
    let list = api.get_path(CLUSTER_BINDINGS).ok();
    list["items"].as_array().unwrap().iter().map(|binding| name_of(binding).to_owned()).collect()
}

fn cluster() -> Option<(PooledPlane, Guard)> {
    let plane = PooledPlane::take()?;
    let guard = shipped_guard().start(&plane);
    // Its binding becomes what `helm template | kubectl apply` leaves.
    let own = names(plane.api()).into_iter().find(|name| name.starts_with("gcguard")).unwrap();
    let own = labelled(object(RBAC, "ClusterRoleBinding", "", &own), "app.kubernetes.io/name", "gcguard");
    plane.api().patch_with(&own, &own, "fieldManager=kubectl").ok();
    guard.register(&plane);
    Some((plane, guard))
}

/// Eight add-ons, each with two bindings.
fn install_add_ons(api: &Api) {
    for name in ["backup", "certs", "dns", "edge", "flows", "mesh", "metrics", "secrets"] {
        for part in ["controller", "webhook"] {
            by_hand(api, &binding("", &format!("{name}-{part}"), "view", &account(api, name, part)));
        }
    }
}

/// The shell of someone who is an administrator through this binding alone.
fn shell_of(plane: &PooledPlane, grantee: &Value, binding_name: &str) -> Shell {
    by_hand(plane.api(), &binding("", binding_name, "cluster-admin", grantee));
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let shell = if let Some(namespace) = grantee["namespace"].as_str() {
        shell.with_env("KUBECONFIG", plane.kubeconfig_for(namespace, grantee["name"].as_str().unwrap()))
    } else {
        let mut config: Value = serde_json::from_slice(&std::fs::read(plane.kubeconfig()).unwrap()).unwrap();
        config["users"][0]["user"]["as"] = grantee["name"].clone();
        let file = shell.write("kubeconfig", config.to_string());
        shell.with_env("KUBECONFIG", file)
    };
    wait_until("the binding is in effect", || is_administrator(&shell));
    shell
}

fn is_administrator(shell: &Shell) -> bool {
    shell.run("kubectl auth can-i '*' '*'").is_ok()
}

/// Gives the last denial, and the bindings that were lost.
fn sweep(api: &Api, shell: &Shell, command: &str) -> (Denial, Vec<String>) {
    let before = names(api);
    let denial = shell.run(command).denied("delete-budget");
    assert!(is_administrator(shell));
    (denial, before.difference(&names(api)).cloned().collect())
}

#[test]
fn with_no_guard_a_sweep_locks_its_own_requester_out() {
    let Some(plane) = PooledPlane::take() else { return };
    let shell = shell_of(&plane, &user("alice"), "admins");
    drop(shell.run(SWEEP));
    wait_until("she is locked out", || !is_administrator(&shell));
}

#[test]
fn a_person_s_sweep_loses_four_grantees_and_goes_on_once_released_but_for_what_the_cluster_needs() {
    let Some((plane, _guard)) = cluster() else { return };
    let api = plane.api();
    install_add_ons(api);
    let shell = shell_of(&plane, &user("alice"), "the-admins");
    let (denial, lost) = sweep(api, &shell, SWEEP);
    let first_four = ["backup", "certs", "dns", "edge"].map(|it| [format!("{it}-controller"), format!("{it}-webhook")]);
    assert_eq!(lost, first_four.concat());

    let is_listed = || shell.run(denial.command("holds show")).stdout.contains("ClusterRoleBinding the-admins");
    wait_until("all that was refused is listed", is_listed);
    let shown = denial.run(&shell, "holds show");
    assert!(shown.contains("alice, deleting bindings, has lately spent 4") && shown.contains("ITEM"), "{shown}");
    assert!(denial.run(&shell, "holds release").contains(" items on alice, deleting bindings."));
    shell.run("kubectl delete clusterrolebinding flows-controller mesh-webhook system:basic-user").ok();
    shell.run("kubectl delete clusterrolebinding system:kube-scheduler").denied("protected");
}

#[test]
fn a_pipeline_s_sweep_is_held_at_its_own_binding_and_so_is_a_delete_of_the_collection() {
    let Some((plane, _guard)) = cluster() else { return };
    let api = plane.api();
    install_add_ons(api);
    let pipeline = shell_of(&plane, &account(api, "ci", "deployer"), "a-pipeline");
    let (denial, lost) = sweep(api, &pipeline, SWEEP);
    assert_eq!(lost, [""; 0]);
    denial.run(&pipeline, "holds release");
    pipeline.run("kubectl delete clusterrolebinding secrets-webhook").ok();

    let person = shell_of(&plane, &user("bob"), "bob");
    let (denial, lost) = sweep(api, &person, &format!("kubectl delete --raw {CLUSTER_BINDINGS}"));
    denial.names(&["ClusterRoleBinding bob", "may lock you out"]);
    assert_eq!(lost, ["a-pipeline", "backup-controller", "backup-webhook"]);
}

#[test]
fn a_sweep_of_cluster_roles_is_held_as_one_of_their_bindings_is() {
    let Some((plane, _guard)) = cluster() else { return };
    let api = plane.api();
    let install = |name: &str| {
        by_hand(api, &binding("", name, name, &account(api, name, "controller")));
        by_hand(api, &object(RBAC, "ClusterRole", "", name))
    };
    let unbound = by_hand(api, &object(RBAC, "ClusterRole", "", "aardvark"));
    let roles = ["backup", "certs", "dns", "edge", "flows", "mesh"].map(install);
    let shell = shell_of(&plane, &user("alice"), "the-admins");
    shell.run("kubectl delete clusterrole --all --wait=false").denied("delete-budget");
    assert_eq!(roles.map(|role| api.is_intact(&role)), [false, false, false, false, true, true]);
    assert!(api.is_gone(&unbound) && api.is_intact(&object(RBAC, "ClusterRole", "", "system:discovery")));
}

#[test]
fn bindings_that_are_made_again_with_another_role_are_not_counted() {
    let Some((plane, guard)) = cluster() else { return };
    let people = |role: &str| -> Vec<Value> {
        let names = (0..12).map(|n| format!("person-{n}"));
        names.map(|name| binding("", &name, role, &user(&name))).collect()
    };
    for binding in people("view") {
        by_hand(plane.api(), &binding);
    }
    let changed = json!({"apiVersion": "v1", "kind": "List", "items": people("edit")});
    plane.shell().run_with_input("kubectl auth reconcile -f -", &changed.to_string()).ok();
    assert_eq!(guard.denials(), [Value::Null; 0]);
}

#[test]
fn a_sweep_of_role_bindings_loses_four_namespaces_and_a_team_is_shown_its_own_part() {
    let Some((plane, _guard)) = cluster() else { return };
    let api = plane.api();
    let of_team = |team: usize| {
        let namespace = format!("app-{team}");
        api.namespace(&namespace);
        let member = |n| format!("member-{team}-{n}");
        [0, 1, 2, 3, 4, 5].map(|n| by_hand(api, &binding(&namespace, &member(n), "cluster-admin", &user(&member(n)))))
    };
    let teams: Vec<_> = (0..6).map(of_team).collect();
    plane.shell().run("kubectl delete rolebinding --all -A --wait=false").denied("delete-budget");
    let left: Vec<_> = teams.iter().map(|team| team.iter().filter(|it| api.is_intact(it)).count()).collect();
    assert_eq!(left, [0, 0, 0, 0, 6, 6]);

    by_hand(api, &binding("app-5", "robot", "cluster-admin", &account(api, "app-5", "robot")));
    let team =
        plane.shell().with_program("gcguard", GCGUARD).with_env("KUBECONFIG", plane.kubeconfig_for("app-5", "robot"));
    let is_shown = || team.run("gcguard holds -n app-5").stdout.contains("held    delete-budget   1 item ");
    wait_until("the team sees its part", is_shown);
}

#[test]
fn one_requester_s_ordinary_work_on_many_bindings_is_never_held() {
    let Some((plane, guard)) = cluster() else { return };
    let api = plane.api();
    let Some(releases) = Releases::on(&plane, "default", Flavour(Helm::V4, "secret")) else { return };
    let people = |prefix: &str| -> Vec<Value> {
        let names = (0..6).map(|n| format!("{prefix}-{n}"));
        names.map(|name| binding("", &name, "view", &user(&name))).collect()
    };
    let mut going = Vec::new();
    // Four grantees: an add-on, one in kube-system, a person who leaves, and everyone.
    for n in 0..6 {
        let part = account(api, "certs", &format!("part{n}"));
        going.push(by_hand(api, &binding("", &format!("certs-{n}"), "view", &part)));
        going.push(by_hand(api, &binding("kube-system", &format!("certs-{n}"), "view", &part)));
        let part = account(api, "kube-system", &format!("disk-part{n}"));
        going.push(by_hand(api, &binding("", &format!("disk-{n}"), "view", &part)));
        api.namespace(&format!("team-{n}"));
        going.push(by_hand(api, &binding(&format!("team-{n}"), "bob", "edit", &user("bob"))));
    }
    going.extend(["system:basic-user", "system:discovery"].map(|name| object(RBAC, "ClusterRoleBinding", "", name)));
    // None: what operators have made, and what is left of accounts that have gone.
    let parent = api.put(&object(RBAC, "ClusterRole", "", "definition"));
    going.extend(people("managed").into_iter().map(|it| by_hand(api, &owned_by(it, &parent))));
    going.extend(people("member").iter().map(|it| written_by(api, "rancher", it)));
    for name in (0..6).map(|n| format!("gone-{n}")) {
        let gone = json!({"kind": "ServiceAccount", "namespace": name, "name": "old"});
        going.push(by_hand(api, &binding("", &name, "view", &gone)));
    }
    for binding in &going {
        assert_eq!(api.delete(binding).ok()["status"], "Success");
    }
    for prefix in ["old", "renamed"] {
        releases.deploy("access", &people(prefix).iter().chain(&people("kept")).collect::<Vec<_>>(), "").ok();
    }
    releases.helm("uninstall access").ok();
    assert_eq!(guard.denials(), [Value::Null; 0]);

    api.delete(&by_hand(api, &people("fifth")[0])).denied("delete-budget").names(&["5 unrelated grantees"]);
}

#[test]
fn what_access_rests_on_takes_the_right_to_override_and_an_outage_blocks_none_of_it() {
    let Some((plane, guard)) = cluster() else { return };
    let api = plane.api();
    let aws_auth = api.put(&config_map("kube-system", "aws-auth"));
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]);
    api.put(&with(object(RBAC, "ClusterRole", "", "terraform"), "rules", rules));
    api.grant("terraform", "terraform");
    let terraform = api.as_user("terraform", &[]);
    wait_until("the role is in effect", || terraform.get(&aws_auth).is_ok());
    let shell = shell_of(&plane, &user("alice"), "admins");
    terraform.delete(&aws_auth).denied("protected").names(&["You may not override the guardrail cluster-access"]);
    shell.run("kubectl delete configmap aws-auth -n kube-system").denied("protected").run(&shell, "kubectl annotate");
    terraform.delete(&aws_auth).denied("protected").names(&["lacks the verb override"]);
    shell.run("kubectl delete configmap aws-auth -n kube-system").ok();

    let stock = object(RBAC, "ClusterRoleBinding", "", "cluster-admin");
    api.dry_delete(&stock).denied("protected");
    plane.register_webhooks(&plane.shipped_webhooks(""), &guard.url(), &guard.identity.ca_bundle());
    drop(guard);
    api.delete(&stock).ok();
}
