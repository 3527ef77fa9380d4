//! The tools that keep no list, whose labels group objects into apps.

use serde_json::{Value, json};

use super::{Pair, running};
use crate::support::objects::{annotated, config_map, deployment, kind_of, labelled, name_of, with};

const APPS: usize = 6;

/// All apps share one namespace, so that only their labels tell them apart.
fn parts(app: usize) -> [Value; 3] {
    let [web, cache] = ["web", "cache"].map(|part| deployment("shop", &format!("{part}-{app}"), "shop:1"));
    [config_map("shop", &format!("settings-{app}")), web, cache]
}

fn start_all(pair: &Pair) {
    for [_, web, cache] in (0..APPS).map(parts) {
        for workload in [web, cache] {
            pair.api().set_status(&workload, &running(json!({}))["status"]);
        }
    }
    pair.wait_until_workloads_are_seen();
}

#[test]
fn apply_sets_are_pruned_freely_and_held_when_a_fifth_is_emptied() {
    let Some(pair) = Pair::start("") else { return };
    let apply = |app: usize, items: &[Value]| {
        pair.shell.write("list.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
        let flags = format!("--validate=false -f list.json --prune --applyset set-{app} -n shop");
        pair.shell.run(&format!("KUBECTL_APPLYSET=true kubectl apply {flags}"))
    };
    for app in 0..APPS {
        apply(app, &parts(app)).ok();
    }
    start_all(&pair);
    pair.wait_for_metric(&format!(r#"gcguard_index_records{{tool="applyset",kind="Secret"}} {APPS}"#));

    for app in 0..APPS {
        apply(app, &parts(app)[..2]).ok();
        assert!(pair.api().is_gone(&parts(app)[2]));
    }
    assert!(pair.holds().is_empty());

    let empty = |app| apply(app, &[config_map("shop", &format!("wrong-{app}"))]);
    for app in 0..4 {
        empty(app).ok();
    }
    let denial = empty(4).denied("delete-budget");
    denial.names(&["ApplySet shop/set-4"]);
    empty(5).denied("delete-budget");
    assert!(pair.api().is_intact(&parts(4)[1]) && parts(5)[..2].iter().all(|part| pair.api().is_intact(part)));

    denial.run(&pair.shell, "holds release");
    empty(4).ok();
    assert!(pair.api().is_gone(&parts(4)[1]));
}

/// Stores an app as kapp does: its ConfigMap with the value of a label, and its objects with that label and their own identity.
fn deploy_with_kapp(pair: &Pair, app: usize) -> Value {
    let label = format!("176700000000000000{app}");
    let spec = json!({"labelKey": "kapp.k14s.io/app", "labelValue": label}).to_string();
    let own = labelled(config_map("shop", &format!("app-{app}")), "kapp.k14s.io/is-app", "");
    pair.api().apply(&with(own, "data", json!({"spec": spec})), "fieldManager=kapp").ok();
    let [settings, ..] = parts(app).map(|part| {
        let version = part["apiVersion"].as_str().unwrap();
        let group = version.strip_suffix("/v1").unwrap_or_default();
        let identity = format!("v1;shop/{group}/{}/{};{version}", kind_of(&part), name_of(&part));
        let marked = annotated(labelled(part, "kapp.k14s.io/app", &label), "kapp.k14s.io/identity", &identity);
        pair.api().apply(&marked, "fieldManager=kapp").ok()
    });
    settings
}

#[test]
fn kapp_s_apps_are_pruned_freely_and_held_when_a_fifth_is_deleted() {
    let Some(pair) = Pair::start("") else { return };
    let api = pair.api();
    let settings: Vec<Value> = (0..APPS).map(|app| deploy_with_kapp(&pair, app)).collect();
    start_all(&pair);
    pair.wait_for_metric(&format!(r#"gcguard_index_records{{tool="kapp",kind="ConfigMap"}} {APPS}"#));

    for [_, _, cache] in (0..APPS).map(parts) {
        assert_eq!(api.delete(&cache).warnings(), [""; 0]);
        assert!(api.is_gone(&cache));
    }
    assert!(pair.holds().is_empty());

    for [settings, web, _] in (0..4).map(parts) {
        api.delete(&settings).ok();
        api.delete(&web).ok();
    }
    api.delete(&parts(4)[1]).denied("delete-budget").names(&["kapp app shop/app-4"]);
    api.delete(&settings[5]).denied("delete-budget").names(&["a part of kapp app shop/app-5"]);
}
