//! Findings in the cluster.

use serde_json::{Value, json};
use testkit::{ControlPlane, Helm, PooledPlane, Proxy, Scratch, crds, wait_for, wait_until};

use super::{CHART, install_crd, items, metric, protected_role, record_of, recording, records};
use crate::support::objects::{annotated, config_map, delete_review, namespace, outcome, protected};
use crate::support::records::{flux_marked, helm_marked, helm_revision, kustomization};
use crate::support::{GCGUARD, wait_until_guarded};

const FIRST_RELEASE: &str = include_str!("../../formats/record-v1.json");

#[test]
fn a_denial_reaches_the_api_server_s_log_the_object_its_owner_and_a_record_and_a_dry_run_leaves_nothing() {
    let folder = Scratch::default();
    let rules = json!([{"level": "Metadata", "verbs": ["delete"], "namespaces": ["shop"]}]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    let log = folder.path().join("audit.log");
    let builder = ControlPlane::builder()
        .api_server_flag(&format!("--audit-policy-file={}", folder.write("policy", policy.to_string()).display()))
        .api_server_flag(&format!("--audit-log-path={}", log.display()));
    let Some(plane) = builder.start() else { return };
    let (api, shell) = (plane.api(), plane.shell().with_program("gcguard", GCGUARD));
    install_crd(&plane);
    api.install_crd(&crds::kustomization());
    api.namespace("shop");
    let [web, preview] =
        ["web", "preview"].map(|name| api.put(&flux_marked(config_map("shop", name), "default", "apps")));
    api.put(&kustomization("default", "apps", &[web.clone(), preview.clone()]));
    let cart = api.put(&helm_marked(config_map("shop", "cart"), "shop", "cart"));
    for (revision, status) in [(9, "superseded"), (10, "deployed")] {
        api.put(&helm_revision("shop", "cart", revision, status, &[config_map("shop", "cart")]));
    }
    let guard = recording("count=100").start(&plane);
    guard.register(&plane);
    let follower = testkit::Process::spawn(shell.command("gcguard").args(["audit", "-f", "--name", "web"]));

    wait_until_guarded(api, &preview);
    api.delete(&api.put(&config_map("shop", "scratch"))).ok();
    api.delete(&api.put(&protected_role("reader"))).denied("protected");
    api.delete(&cart).denied("tracked-object");
    for count in 1..=2 {
        api.delete(&web).denied("tracked-object");
        record_of(api, "web", count);
        wait_until("the follower has printed it", || follower.stdout().lines().count() as u64 == count);
    }
    assert!(follower.stdout().contains(" deny DELETE by admin (x2): [tracked-object] "), "{}", follower.stdout());
    let record = record_of(api, "web", 2);
    assert_eq!(&record["finding"], guard.audit().last().unwrap());
    assert_eq!(record["firstTime"], guard.audit().iter().rev().nth(1).unwrap()["time"]);

    api.patch(&web, &annotated(json!({}), "gcguard.dev/allow-delete", "moving house")).ok();
    wait_until("all Events are written", || metric(&guard, r#"gcguard_audit_pending{sink="event"}"#) == 0);
    for target in ["-n shop configmap/web", "-n default kustomization/apps"] {
        let described = shell.run(&format!("kubectl describe {target}")).ok();
        assert!(described.contains("GuardDenied") && described.contains("(x2 over"), "{described}");
        assert!(described.contains("DELETE by admin: [tracked-object] "), "{described}");
    }
    api.delete(&web).ok();
    let events = wait_for("the override has its Events", || Some(events(api)).filter(|events| events.len() == 7));
    let listed =
        wait_for("and its record", || Some(shell.run("gcguard audit").ok()).filter(|it| it.contains("override")));
    let got = shell.run("kubectl get auditrecords --sort-by .lastTime").ok();
    insta::assert_snapshot!([events.join("\n"), without_ages(&got), without_ages(&listed)].join("\n\n"));
    assert_eq!(shell.run("kubectl get gcaudit -o name -l gcguard.dev/namespace=shop").ok().lines().count(), 3);

    let logged = std::fs::read_to_string(log).unwrap();
    let last = |name: &str| -> Value {
        let line = logged.lines().rfind(|line| line.contains(&format!("/configmaps/{name}\""))).unwrap();
        serde_json::from_str::<Value>(line).unwrap()["annotations"].take()
    };
    assert_eq!(last("cart")["ordinary.gcguard.dev/verdict"], "deny");
    assert_eq!(last("cart")["ordinary.gcguard.dev/rule"], "tracked-object");
    assert!(last("cart")["ordinary.gcguard.dev/tracked-object"].as_str().unwrap().contains("Helm release shop/cart"));
    assert_eq!(last("web")["ordinary.gcguard.dev/override-reason"], "moving house");
    assert!(!last("scratch").to_string().contains("gcguard"));
}

fn events(api: &testkit::Api) -> Vec<String> {
    let all = items(api, "/api/v1/events?fieldSelector=source=gcguard");
    let describe = |event: &Value| {
        let on = &event["involvedObject"];
        let fields = [
            &event["metadata"]["namespace"],
            &on["apiVersion"],
            &on["name"],
            &event["type"],
            &event["reason"],
            &event["count"],
        ];
        fields.map(|field| field.to_string().replace('"', "")).join(" ")
    };
    let mut lines: Vec<String> = all.iter().map(describe).collect();
    lines.sort();
    lines
}

/// A table without the column that tells an age.
fn without_ages(table: &str) -> String {
    let start = |title| table.find(title).unwrap();
    table
        .lines()
        .map(|line| format!("{}{}", &line[..start("LAST")], &line[start("COUNT")..]))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn records_outlive_the_replica_the_namespace_and_an_uninstall_and_then_expire_by_count_and_by_age() {
    let Some(plane) = PooledPlane::with_controllers("namespace-controller") else { return };
    let Some(shell) = plane.shell().with_env("CHART", CHART).with_helm(Helm::V4) else { return };
    let api = plane.api();
    shell.run(r#"helm install trial "$CHART" -n trial --create-namespace"#).ok();
    api.namespace("shop");
    let guard = recording("count=100").start(&plane);
    let review = delete_review(&protected(config_map("shop", "web")), "admin");
    assert_eq!(outcome(&guard.review(&review)), "deny protected");
    record_of(api, "web", 1);
    guard.review(&review);
    guard.terminate();
    assert!(guard.process.wait().success());
    shell.run("helm uninstall trial -n trial").ok();
    wait_until("the registration is gone", || api.delete(&namespace("shop")).is_ok());
    api.wait_until_gone(&namespace("shop"));
    assert_eq!(records(api)[0]["count"], 2, "a stopping replica writes what it holds");

    let names = || {
        let name = |record: &Value| record["finding"]["object"]["name"].as_str().unwrap().to_owned();
        let mut names: Vec<_> = records(api).iter().map(name).collect();
        names.sort();
        names
    };
    let guard = recording("count=2").start(&plane);
    for name in ["a", "b", "c"] {
        guard.review(&delete_review(&protected_role(name), "admin"));
    }
    wait_until("only the latest two are left", || names() == ["b", "c"]);
    drop(guard);

    let old: Value = serde_json::from_str(FIRST_RELEASE).unwrap();
    assert_eq!(api.create(&old).ok()["finding"], old["finding"], "the CRD takes the first release's records whole");
    let _guard = recording("age=1h").start(&plane);
    wait_until("the old one has expired", || names() == ["b", "c"]);
}

#[test]
fn answers_never_wait_for_the_cluster_and_what_cannot_be_stored_is_counted() {
    let Some(plane) = PooledPlane::take() else { return };
    let proxy = Proxy::to(plane.address());
    let guard =
        recording("count=100").kubeconfig(&plane.write_kubeconfig(proxy.address(), plane.admin_token())).start(&plane);
    let deny =
        || assert_eq!(outcome(&guard.review(&delete_review(&protected_role("reader"), "admin"))), "deny protected");
    let figure = |name: &str| metric(&guard, &format!(r#"gcguard_audit_{name}{{sink="record"}}"#));

    deny();
    wait_until("the finding is counted as dropped, for want of the CRD", || figure("dropped_total") == 1);
    let missing = plane.shell().with_program("gcguard", GCGUARD).run("gcguard audit");
    assert!(missing.code == Some(2) && missing.stderr.contains("no such CRD"), "{missing:?}");

    install_crd(&plane);
    proxy.stall();
    let calls = figure("api_calls_total");
    deny();
    wait_until("a write hangs", || figure("api_calls_total") > calls);
    (0..4).for_each(|_| deny());
    assert_eq!((guard.denials().len(), figure("pending"), figure("written_total")), (6, 5, 0));
    proxy.cut();
    wait_until("the write is tried again", || figure("api_calls_total") > calls + 1);
    proxy.open();
    record_of(plane.api(), "reader", 5);
    assert_eq!(figure("dropped_total"), 1);
}

/// A starting API server gives these answers too briefly to be caught, so the right and the CRD really come late.
#[test]
fn a_403_or_a_404_that_passes_loses_no_finding_and_one_that_lasts_is_logged_and_holds_up_no_other() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let guard = recording("count=100").kubeconfig(&plane.kubeconfig_for("default", "late")).spawn();
    let figure = |name: &str, sink: &str| metric(&guard, &format!(r#"gcguard_audit_{name}{{sink="{sink}"}}"#));
    let is_tried_again = |sink: &str| {
        let calls = figure("api_calls_total", sink);
        wait_until("the write is tried", || figure("api_calls_total", sink) > calls);
    };
    wait_until("a sweep has failed", || guard.logs().contains("cannot expire auditrecords.gcguard.dev: RBAC"));
    for object in [protected(config_map("nowhere", "lost")), protected_role("reader")] {
        assert_eq!(outcome(&guard.review(&delete_review(&object, "admin"))), "deny protected");
    }
    wait_until("each Event has been refused, and tried again", || figure("api_calls_total", "event") > 2);
    plane
        .shell()
        .run("kubectl create clusterrolebinding late --clusterrole cluster-admin --serviceaccount default:late")
        .ok();
    is_tried_again("record");
    install_crd(&plane);

    record_of(api, "reader", 1);
    record_of(api, "lost", 1);
    wait_until("the Event is written", || figure("written_total", "event") == 1);
    assert_eq!(events(api), ["default rbac.authorization.k8s.io/v1 reader Warning GuardDenied 1"]);
    wait_until("the Event with no Namespace is given up", || guard.logs().contains("cannot write an Event"));
    assert_eq!((figure("dropped_total", "event"), figure("dropped_total", "record")), (1, 0));
}
