use serde_json::{Value, json};
use testkit::burst::Pipeline;
use testkit::{Helm, delete_review, wait_until};

use super::{Pair, holds_map, running};
use crate::support::objects::{config_map, deployment, job, labelled, namespace, outcome, owned_by, service};
use crate::support::records::{flux_marked, from_hub};

/// A running Deployment in each of these namespaces.
fn scattered(pair: &Pair, prefix: &str, count: usize) -> Vec<Value> {
    let apps = (0..count).map(|n| format!("{prefix}-{n}")).map(|name| {
        pair.api().namespace(&name);
        pair.api().put(&running(deployment(&name, "web", "shop:1")))
    });
    let apps = apps.collect();
    pair.wait_until_workloads_are_seen();
    apps
}

#[test]
fn a_script_that_uninstalls_twenty_releases_through_two_replicas_is_stopped_at_the_fifth_until_it_is_released() {
    let Some(mut pair) = Pair::start("") else { return };
    let Some(helm) = pair.plane.shell().with_helm(Helm::V4) else { return };
    Pipeline::on(&pair.plane);
    let helm = helm.with_env("KUBECONFIG", pair.plane.kubeconfig_for("default", "ci"));
    let parts = |name: &str| [service("shop", name), deployment("shop", name, "shop:1"), job("shop", name)];
    helm.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    helm.write("chart/templates/all.yaml", parts("{{ .Release.Name }}").map(|it| format!("---\n{it}\n")).concat());
    for name in (0..20).map(|n| format!("web-{n}")) {
        helm.run(&format!("helm install {name} ./chart -n shop --disable-openapi-validation")).ok();
        pair.api().set_status(&parts(&name)[1], &running(json!({}))["status"]);
    }
    pair.wait_until_workloads_are_seen();
    let uninstall = |pair: &Pair, n: usize| {
        pair.take_turns(n);
        helm.run(&format!("helm uninstall web-{n} -n shop")).is_ok()
    };
    let is_whole = |pair: &Pair, n: usize| parts(&format!("web-{n}")).iter().all(|part| pair.api().is_intact(part));

    assert_eq!((0..20).filter(|n| uninstall(&pair, *n)).collect::<Vec<_>>(), [0, 1, 2, 3]);
    assert!((4..20).all(|n| is_whole(&pair, n)));
    assert_eq!(helm.run("helm list -n shop --deployed --short").ok().lines().count(), 16);
    pair.api().delete(&namespace("shop")).denied("workload-loss");
    let denial = testkit::Denial::expect(pair.replicas[0].denials()[0]["message"].as_str().unwrap(), "delete-budget");
    denial.names(&["Helm release shop/web-4", "5 running apps for system:serviceaccount:default:ci"]);
    wait_until("all that was refused is listed", || pair.holds()[0]["items"].as_array().unwrap().len() == 20);
    assert_eq!(pair.audited("HOLD").len(), 1);

    pair.restart();
    assert!(!uninstall(&pair, 4) && is_whole(&pair, 4));
    let shown = denial.run(&pair.shell, "holds show");
    assert!(shown.contains("refused   Helm release shop/web-19   Deployment shop/web-19"), "{shown}");
    assert!(denial.run(&pair.shell, "holds release").contains("Released 16 apps"));
    assert!((4..20).all(|n| uninstall(&pair, n)));
    let [release] = &pair.audited("RELEASE")[..] else { panic!("one replica audits a release") };
    assert_eq!((&release["user"]["name"], &release["overrideReason"]), (&json!("admin"), &json!("REASON")));
}

#[test]
fn two_replicas_that_race_spend_one_budget_and_dry_runs_and_refused_deletes_spend_none() {
    let Some(pair) = Pair::start("") else { return };
    let apps = scattered(&pair, "team", 16);
    for app in &apps {
        assert_eq!(pair.api().dry_delete(app).warnings(), [""; 0]);
        let guarded = delete_review(&labelled(app.clone(), "gcguard.dev/protect", "true"), "alice");
        assert_eq!(outcome(&pair.replicas[0].review(&guarded)), "deny protected");
    }
    assert!(pair.api().is_gone(&holds_map()));
    for user in ["alice", "bob", "carol"] {
        let outcomes = pair.review_at_once(&apps, user);
        let count = |outcome: &str| outcomes.iter().filter(|it| *it == outcome).count();
        assert_eq!((count("allow"), count("deny delete-budget")), (4, 12), "{outcomes:?}");
    }
    pair.wait_for_metric(r#"gcguard_holds{rule="delete-budget",state="held"} 3"#);
}

#[test]
fn what_is_no_running_app_of_its_own_is_not_counted_and_costs_no_call() {
    let Some(pair) = Pair::start("") else { return };
    let (api, mut harmless) = (pair.api(), Vec::new());
    for name in (0..6).map(|n| format!("case-{n}")) {
        api.put(&labelled(namespace(&format!("preview-{name}")), "gcguard.dev/ephemeral", "true"));
        api.namespace(&name);
        let mut controlled =
            owned_by(running(deployment(&name, "operated", "shop:1")), &api.put(&config_map(&name, "owner")));
        controlled["metadata"]["ownerReferences"][0]["controller"] = true.into();
        let preview = running(deployment(&format!("preview-{name}"), "web", "shop:1"));
        harmless.extend(
            [preview, controlled, deployment(&name, "idle", "shop:1"), config_map(&name, "data")]
                .map(|it| api.put(&it)),
        );
    }
    pair.wait_until_workloads_are_seen();
    let reads = || {
        pair.replicas[0]
            .metrics()
            .lines()
            .filter(|it| it.starts_with("gcguard_live_reads"))
            .map(String::from)
            .collect::<std::collections::BTreeSet<_>>()
    };
    let before = reads();
    for object in &harmless {
        api.as_service_account("ci", "job").delete(object).ok();
    }
    assert!(api.is_gone(&holds_map()) && reads() == before && pair.replicas[0].audit().is_empty());

    // One namespace is one app, and one that runs again was only replaced.
    for n in 0..6 {
        api.delete(&api.put(&running(deployment("shop", &format!("part-{n}"), "shop:1")))).ok();
    }
    for app in scattered(&pair, "replaced", 6) {
        api.delete(&app).ok();
        api.put(&running(deployment(app["metadata"]["namespace"].as_str().unwrap(), "web", "shop:2")));
        pair.wait_until_workloads_are_seen();
    }
}

#[test]
fn dropping_one_workload_of_many_apps_passes_and_taking_the_apps_down_is_held() {
    let Some(pair) = Pair::start("") else { return };
    // All in one namespace, so that only their marks tell the apps apart.
    let of_each_app = |make: &dyn Fn(&str) -> Value| -> Vec<Value> {
        (0..7).map(|n| format!("team-{n}")).map(|app| from_hub(pair.api(), &make(&app), &app)).collect()
    };
    let workloads = |part: &str| of_each_app(&|app| running(deployment("shop", &format!("{app}-{part}"), "shop:1")));
    let [caches, queues, webs] = ["cache", "queue", "web"].map(workloads);
    let services = of_each_app(&|app| service("shop", app));
    pair.wait_until_workloads_are_seen();
    let hub = pair.api().as_service_account("kube-system", "argocd-manager");
    for cache in &caches {
        assert_eq!(hub.delete(cache).warnings(), [""; 0]);
    }
    assert!(caches.iter().all(|cache| pair.api().is_gone(cache)) && pair.holds().is_empty());

    // Each app's only workload is renamed, or made again, and its successor is not ready yet.
    for n in 0..6 {
        let app = format!("renamed-{n}");
        let old = from_hub(pair.api(), &running(deployment("shop", &app, "shop:1")), &app);
        hub.delete(&old).ok();
        from_hub(
            pair.api(),
            &deployment("shop", &if n % 2 == 0 { app.clone() } else { format!("{app}-new") }, "shop:1"),
            &app,
        );
        pair.wait_until_workloads_are_seen();
    }

    // Argo CD prunes an app's workloads side by side.
    let is_down = |(queue, web): &(&Value, &Value)| {
        std::thread::scope(|scope| {
            [queue, web].map(|it| scope.spawn(|| hub.delete(it).is_ok())).map(|it| it.join().unwrap())
        }) == [true; 2]
    };
    assert_eq!(queues.iter().zip(&webs).take(6).filter(is_down).count(), 4);
    assert_eq!(pair.holds()[0]["state"], "held");

    // What is held keeps the rest of its objects, and another team goes on pruning.
    hub.delete(&services[5]).denied("delete-budget").names(&["Argo CD Application argocd/team-5"]);
    hub.delete(&services[6]).ok();
    hub.delete(&queues[6]).ok();

    // Flux sends an app's next delete as soon as its workload's is answered.
    let by_flux = |object: Value| {
        pair.api().apply(&flux_marked(object, "fleet", "last"), "fieldManager=kustomize-controller").ok()
    };
    let [last, settings] = [deployment("shop", "last", "shop:1"), config_map("shop", "last")].map(by_flux);
    pair.api().set_status(&last, &running(json!({}))["status"]);
    pair.wait_until_workloads_are_seen();
    hub.delete(&last).denied("delete-budget");
    hub.delete(&settings).denied("delete-budget");
}

#[test]
fn a_budget_that_only_warns_holds_nothing_and_the_summary_suggests_its_size() {
    let Some(pair) = Pair::start("rules: {delete-budget: warn}") else { return };
    let warned: Vec<bool> = (scattered(&pair, "team", 7).iter().enumerate())
        .map(|(n, app)| {
            pair.take_turns(n);
            let answer = pair.api().delete(app);
            answer.ok();
            // The count is written after the answer.
            wait_until("it is counted", || pair.holds().first().is_some_and(|it| it["items"][n].is_object()));
            answer.warnings().concat().contains("[delete-budget]")
        })
        .collect();
    assert_eq!(warned, [false, false, false, false, true, true, true]);
    assert_eq!(pair.holds()[0]["state"], "counting");
    let summary = pair.summary();
    assert!(summary.contains("\ndeleteBudget: {apps: 7}\n"), "{summary}");
}

#[test]
fn deletes_pass_with_a_warning_while_the_state_cannot_be_written_and_a_damaged_key_is_left_alone() {
    let Some(pair) = Pair::start("rules: {partial-evidence: deny}") else { return };
    let (api, apps) = (pair.api(), scattered(&pair, "team", 11));
    let mut frozen = holds_map();
    (frozen["data"], frozen["immutable"]) = (json!({"later": "{\"version\": 2}"}), true.into());
    api.put(&frozen);
    for app in &apps[..6] {
        let answer = api.delete(app);
        answer.ok();
        assert!(answer.warnings()[0].contains("[partial-evidence]") && answer.warnings()[0].contains("not counted"));
    }
    assert!(pair.replicas[0].metrics().contains("gcguard_hold_failures_total 6"));

    api.delete(&frozen).ok();
    frozen["immutable"].take();
    api.put(&frozen);
    apps[6..10].iter().for_each(|app| drop(api.delete(app).ok()));
    api.delete(&apps[10]).denied("delete-budget");
    assert_eq!(api.get(&frozen).ok()["data"]["later"], frozen["data"]["later"]);
    let listed = pair.shell.run("gcguard holds -n default");
    assert!(!listed.is_ok() && listed.text().contains("the key later is damaged"), "{}", listed.text());
}
