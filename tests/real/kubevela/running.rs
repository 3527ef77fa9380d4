//! Applications whose Pods run.

use std::slice::from_ref;

use serde_json::{Value, json};

use super::app::{App, spec};
use super::{Turn, Vela, turn};
use crate::objects::{config_map, deployment, name, object, uids, with};

/// Starts with an unspent budget, as if ten minutes had passed since the last scenario.
fn strict_turn() -> Turn {
    let vela = turn();
    vela.stage.guard_on("");
    forget_holds(&vela);
    vela
}

fn forget_holds(vela: &Vela) {
    vela.stage.api().delete(&object("v1", "ConfigMap", "default", "gcguard-holds"));
}

fn running(namespace: &str, name: &str) -> Value {
    with(deployment(namespace, name), "/spec/replicas", 1)
}

fn until_running(vela: &Vela, workloads: &[Value]) {
    let runs = |workload| vela.stage.api().get(workload).json()["status"]["readyReplicas"] == 1;
    vela.stage.until("the workloads run", || workloads.iter().all(runs));
}

/// Applications that are not deployed yet, and a workload for each.
fn fleet<'a>(vela: &'a Vela, namespace: &str, size: usize) -> (Vec<App<'a>>, Vec<Value>) {
    let names = (0..size).map(|number| format!("app-{number}"));
    names.map(|name| (App::new(vela, namespace, &name), running(namespace, &name))).unzip()
}

#[test]
fn a_hashed_config_map_rolls_out_and_one_that_is_still_named_is_kept() {
    let vela = strict_turn();
    let app = App::new(&vela, "hashed", "shop");
    let settings = |hash: u32| config_map("hashed", &format!("settings-{hash}"));
    let web = |hash: u32| {
        let mut web = running("hashed", "web");
        let source = json!([{"configMapRef": {"name": name(&settings(hash))}}]);
        web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = source;
        web
    };
    app.deploy(&spec(&[settings(1), web(1)]));
    until_running(&vela, &[web(1)]);
    app.update("roll out a hashed ConfigMap", &spec(&[settings(2), web(2)]), &[&settings(1)]);

    let before = uids(app.api(), &[settings(2)]);
    let refused = vela.stage.until_denied("in-use", || app.edit(&spec(&[web(2)])));
    let about = "An update drops a ConfigMap that its Deployment still names.";
    refused.keep("ConfigMap/settings-2", "deny in-use", &vela.recording("in-use"), about);
    app.deploy(&spec(&[settings(2), web(2)]));
    assert_eq!(uids(app.api(), &[settings(2)]), before);

    let other = running("hashed", "other");
    app.update("drop a ConfigMap with its Deployment", &spec(from_ref(&other)), &[&settings(2), &web(2)]);
    app.deploy(&spec(&[settings(3), web(3)]));
    app.delete("delete an application whose ConfigMap is in use", &[&settings(3), &web(3), &other]);
}

#[test]
fn renames_cost_nothing_and_the_fifth_application_in_a_row_is_kept() {
    let vela = strict_turn();
    let (apps, workloads) = fleet(&vela, "fleet", 5);
    let first = |app: &App| running("fleet", &format!("{}-first", name(&app.object)));
    for app in &apps {
        app.edit(&spec(&[first(app)]));
    }
    until_running(&vela, &apps.iter().map(first).collect::<Vec<_>>());
    for (app, workload) in apps.iter().zip(&workloads) {
        app.settle();
        app.update("rename a running workload", &spec(from_ref(workload)), &[&first(app)]);
    }
    until_running(&vela, &workloads);
    for (app, workload) in apps.iter().zip(&workloads).take(4) {
        app.delete("retire a running application", &[workload]);
    }
    let denial = vela.stage.api().delete(&apps[4].object).denied("delete-budget");
    uids(vela.stage.api(), &workloads[4..]);
    let shell = vela.stage.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
    denial.run(&shell, "holds release");
    apps[4].delete("retire it after the printed release", &[&workloads[4]]);
}

#[test]
fn a_parent_of_running_applications_is_asked_about_once() {
    let vela = strict_turn();
    let parent = App::new(&vela, "clan", "parent");
    let (children, workloads) = fleet(&vela, "clan", 7);
    let child = |(app, workload): (&App, &Value)| with(app.object.clone(), "/spec", spec(from_ref(workload)));
    let listed: Vec<_> = children.iter().zip(&workloads).map(child).collect();
    parent.deploy(&spec(&listed));
    until_running(&vela, &workloads);
    children.iter().for_each(App::settle);
    parent.update("retire one running child", &spec(&listed[1..]), &[&listed[0], &workloads[0]]);

    let denial = vela.stage.api().delete(&parent.object).denied("workload-loss");
    uids(vela.stage.api(), &workloads[1..]);
    denial.run(&vela.stage.plane.shell(), "kubectl annotate");
    parent.delete("delete that parent after the printed override", &workloads.iter().collect::<Vec<_>>());
}
