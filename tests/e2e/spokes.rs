//! Owners that are known by their marks: a hub's, and those of `kubectl apply --applyset`.

use serde_json::{Value, json};
use testkit::{Api, Guard, PooledPlane, Shell, wait_until};

use crate::audit;
use crate::support::objects::{config_map, namespace, object, service, with};
use crate::support::records::from_hub;
use crate::support::{GCGUARD, wait_until_guarded};

const ROLE: &str = "arn:aws:sts::1:assumed-role/hub";

#[test]
fn a_spoke_names_its_hub_guards_what_that_deploys_and_undoes_by_app() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let shell = plane.shell().with_program("gcguard", GCGUARD).with_env("POD_NAMESPACE", "default");
    audit::install_crd(&plane);
    let guard = audit::recording("count=99").policy("undo: {enabled: true}").start(&plane);
    guard.register(&plane);
    api.namespace("shop");

    an_unknown_hub_is_not_refused_and_is_named(api, &shell, &guard);
    api.put(&object("v1", "ServiceAccount", "kube-system", "argocd-manager"));
    only_a_known_hub_deletes_until_a_team_takes_the_marks_off(&plane, &shell);
    an_apply_set_is_undone_as_one(api, &shell);
}

fn live_reads(guard: &Guard) -> Vec<String> {
    guard.metrics().lines().filter(|line| line.starts_with("gcguard_live_reads_total")).map(Into::into).collect()
}

/// Each ID's title, with its number of objects.
fn undo_ids(shell: &Shell) -> Vec<(String, u64)> {
    let rows: Vec<Value> = serde_json::from_str(&shell.run("gcguard undo list -o json").ok()).unwrap();
    let mut ids: Vec<_> =
        rows.iter().map(|row| (row["what"].as_str().unwrap().to_owned(), row["objects"].as_u64().unwrap())).collect();
    ids.sort();
    ids
}

fn an_unknown_hub_is_not_refused_and_is_named(api: &Api, shell: &Shell, guard: &Guard) {
    let parts = [("a", "web"), ("b", "api"), ("c", "web")];
    let pruned = parts.map(|(name, app)| from_hub(api, &config_map("shop", name), app));
    from_hub(api, &service("shop", "web"), "web");
    assert!(shell.run("gcguard scan").ok().contains("hubs: {users: [NAME]}"));

    let hub = api.as_user(&format!("{ROLE}/1700000000"), &["system:masters"]);
    let reads = live_reads(guard);
    for object in &pruned {
        assert_eq!(hub.delete(object).warnings(), [""; 0]);
    }
    assert_eq!(live_reads(guard), reads);
    assert_eq!(
        guard.trail()[0]["owners"],
        json!([{"tool": "argocd", "namespace": "argocd", "name": "web", "claim": "unsure"}])
    );
    let ids =
        [("api", 1), ("web", 2)].map(|(app, objects)| (format!("part of Argo CD Application argocd/{app}"), objects));
    assert_eq!(undo_ids(shell), ids);

    let entry = format!(r#"hubs: {{users: ["{ROLE}/*"]}}"#);
    wait_until("the summary names the hub", || shell.run("gcguard audit --summary").ok().contains(&entry));
    assert!(shell.run("gcguard scan").ok().contains(&entry));
    shell.write("policy.yaml", format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{entry}\n"));
    assert!(!shell.run("gcguard scan --policy policy.yaml").ok().contains("unknown-hub"));
}

fn only_a_known_hub_deletes_until_a_team_takes_the_marks_off(plane: &PooledPlane, shell: &Shell) {
    let api = plane.api();
    let web = service("shop", "web");
    let [settings, pruned] = ["settings", "pruned"].map(|name| from_hub(api, &config_map("shop", name), "web"));
    let of_another_app = from_hub(api, &config_map("shop", "other"), "api");
    wait_until_guarded(api, &web);
    api.delete(&namespace("shop")).denied("namespace-in-use");
    api.as_service_account("kube-system", "argocd-manager").delete(&pruned).ok();

    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "shop", "team");
    api.put(&with(rbac("Role"), "rules", json!([{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}])));
    let binding = with(
        rbac("RoleBinding"),
        "roleRef",
        json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "team"}),
    );
    api.put(&with(binding, "subjects", json!([{"kind": "ServiceAccount", "namespace": "shop", "name": "ci"}])));
    let team =
        plane.shell().with_program("gcguard", GCGUARD).with_env("KUBECONFIG", plane.kubeconfig_for("shop", "ci"));
    wait_until("the team has its rights", || team.run("kubectl get service web -n shop").is_ok());
    let denial = team.run("kubectl delete service web -n shop").denied("tracked-object");

    assert!(shell.run("gcguard unmark service/web -n shop --dry-run").ok().contains("Would take"));
    shell.run("kubectl create role getter -n shop --verb get,patch --resource services").ok();
    shell.run("kubectl create rolebinding getter -n shop --role getter --user getter").ok();
    wait_until("one who may list nothing is not told that all is done", || {
        let partial = shell.run("gcguard unmark service/web -n shop --dry-run --as getter");
        partial.code == Some(2) && partial.stdout.ends_with("off 1 object.\n")
    });
    api.delete(&settings).denied("tracked-object");
    assert!(denial.run(&team, "unmark").ends_with("Argo CD Application argocd/web off 2 objects.\n"));
    team.run("kubectl delete service/web configmap/settings -n shop").ok();
    api.delete(&of_another_app).denied("tracked-object");
}

fn an_apply_set_is_undone_as_one(api: &Api, shell: &Shell) {
    api.namespace("tools");
    let members = ["one", "two"].map(|name| config_map("tools", name));
    let apply = |items: &[Value]| {
        shell.write("list.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
        shell.run("KUBECTL_APPLYSET=true kubectl apply --validate=false -f list.json --prune --applyset kit -n tools")
    };
    apply(&members).ok();
    wait_until("the set is known by its name", || {
        shell.run("gcguard explain configmap/two -n tools").text().contains("ApplySet tools/kit")
    });
    apply(&[config_map("tools", "wrong")]).ok();
    assert!(members.iter().all(|member| api.is_gone(member)));
    assert!(undo_ids(shell).contains(&("part of ApplySet tools/kit".into(), 2)), "{:?}", undo_ids(shell));
}
