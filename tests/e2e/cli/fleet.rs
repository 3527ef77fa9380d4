//! The commands that take several contexts.

use serde_json::{Value, json};
use testkit::{PooledPlane, Proxy, Shell, wait_for, wait_until};

use super::{contexts, json_of};
use crate::support::objects::{config_map, protected, with};
use crate::support::{GCGUARD, Site};

/// The exit code, the clusters of the items, and those of the failures.
#[track_caller]
fn clusters(shell: &Shell, arguments: &str) -> (Option<i32>, Value) {
    let output = shell.run(&format!("gcguard {arguments} -o json"));
    let of = |list: &str| -> Value {
        json_of(&output)[list].as_array().unwrap().iter().map(|it| it["cluster"].clone()).collect()
    };
    (output.code, json!([of("items"), of("failures")]))
}

fn holds() -> Value {
    let now = jiff::Timestamp::now();
    let item = json!({"state": "refused", "time": now, "name": "Application argocd/web", "uid": "1", "weight": 1});
    let hold = json!({
        "version": 1, "rule": "mass-teardown", "subject": "ApplicationSet argocd/apps", "limit": 1, "since": now,
        "countedSince": now, "items": [item],
    });
    with(config_map("gcguard", "gcguard-holds"), "data", json!({"teardown-1": hold.to_string()}))
}

#[test]
fn each_cluster_has_its_rows_and_one_that_is_dead_or_hangs_costs_only_its_own() {
    let Some(bare) = Site::unguarded("fleet") else { return };
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let _guard = plane.install(GCGUARD, "undo: {enabled: true}");
    api.delete(&api.put(&protected(config_map("default", "kept")))).denied("protected");
    api.delete(&api.put(&config_map("default", "lost"))).ok();
    let [dead, hung] = [(); 2].map(|()| Proxy::to(plane.address()));
    dead.cut();
    hung.stall();
    let through = |proxy: &Proxy| plane.write_kubeconfig(proxy.address(), plane.admin_token());
    let named = [("eu", plane.kubeconfig()), ("eu,too", plane.kubeconfig()), ("bare", bare.plane.kubeconfig())];
    let shell = contexts(&plane, &[&named[..], &[("dead", &through(&dead)), ("hung", &through(&hung))]].concat());

    // The limit grows until this machine's live clusters meet it.
    let mut seconds = 1;
    let table = wait_for("the live clusters answer in time", || {
        seconds *= 2;
        let output = shell.run(&format!("gcguard status --all-contexts --cluster-timeout {seconds}s"));
        assert_eq!(output.code, Some(2), "{}", output.text());
        (output.stdout.matches("did not answer within").count() == 1).then_some(output.stdout)
    });
    let starts: Vec<String> =
        table.lines().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(starts, ["CLUSTER IN", "bare no", "dead error:", "eu yes", "eu,too yes", "hung error:"], "{table}");
    assert_eq!(clusters(&shell, "status --context eu,bare"), (Some(1), json!([["eu", "bare"], []])));
    assert_eq!(clusters(&shell, "--context eu,too --context eu status"), (Some(0), json!([["eu,too", "eu"], []])));
    assert_eq!(json_of(&shell.run("gcguard status --context eu,too -o json"))["inPath"], true);

    api.put(&holds());
    wait_until("the denial is recorded", || shell.run("gcguard audit --context eu").stdout.contains("ConfigMap/kept"));
    for (command, shown) in [("holds", "teardown-1"), ("audit --name kept", "ConfigMap/kept"), ("undo list", "lost")] {
        assert_eq!(
            clusters(&shell, &format!("{command} --context dead,eu")),
            (Some(2), json!([["eu"], ["dead"]])),
            "{command}"
        );
        let table = shell.run(&format!("gcguard {command} --context eu --context eu,too")).ok();
        let rows: Vec<&str> = table.lines().collect();
        assert!(rows.len() == 3 && rows[2].starts_with("eu,too ") && rows[2].contains(shown), "{table}");
    }
    let summary = json_of(&shell.run("gcguard audit --summary --context dead,eu -o json"));
    assert_eq!(
        (&summary["byCluster"]["eu"]["denied"], &summary["failures"][0]["cluster"]),
        (&json!(1), &json!("dead"))
    );

    for command in
        ["pause --reason why", "undo drop --all", "holds release teardown-1 --reason why", "allow cm/kept --reason why"]
    {
        let output = shell.run(&format!("gcguard {command} --context eu,bare"));
        assert!(output.code == Some(2) && output.stderr.contains("takes one context"), "{}", output.text());
    }
}
