//! A spoke with 100,000 objects that a hub's Argo CD has deployed, and no record of them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::wait_until;

use crate::{OWNERS, guard, metric, plane};

/// What each app has. A workload is what costs memory, so it has many.
const DEPLOYMENTS: usize = 4;
const CONFIG_MAPS: usize = 16;
const NAMESPACES: usize = 500;

fn marked(api_version: &str, kind: &str, app: usize, part: usize) -> Value {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let namespace = format!("team-{}", app % NAMESPACES);
    let name = format!("some-service-{app}-part-{part}");
    let metadata = json!({
        "namespace": namespace,
        "name": name,
        "annotations": {"argocd.argoproj.io/tracking-id": format!("eu-some-service-{app}:{group}/{kind}:{namespace}/{name}")},
        "managedFields": [{"manager": "argocd-controller", "operation": "Update", "apiVersion": api_version}],
    });
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

fn deployment(app: usize, part: usize) -> Value {
    let mut deployment = marked("apps/v1", "Deployment", app, part);
    let name = deployment["metadata"]["name"].clone();
    let container = json!({"name": "main", "image": "shop:1", "envFrom": [{"configMapRef": {"name": name}}]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    deployment["spec"] = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    deployment["status"] = json!({"replicas": 1, "readyReplicas": 1});
    deployment
}

fn of_each_app(parts: usize, make: impl Fn(usize, usize) -> Value) -> Vec<Value> {
    (0..OWNERS * parts).map(|number| make(number / parts, number % parts)).collect()
}

pub fn report() {
    let plane = plane();
    let api = plane.api();
    for number in 0..NAMESPACES {
        api.namespace(&format!("team-{number}"));
    }
    let deployments = of_each_app(DEPLOYMENTS, deployment);
    let config_maps = of_each_app(CONFIG_MAPS, |app, part| marked("v1", "ConfigMap", app, part));
    for (resource, objects) in [("deployments", &deployments), ("configmaps", &config_maps)] {
        plane.store(resource, objects);
        let last = format!("{}?resourceVersion=0", api.path(&objects[objects.len() - 1]));
        wait_until("the API server has read every object", || api.get_path(&last).is_ok());
    }
    let start = Instant::now();
    let guard = guard().chart_account().policy("hubs: {users: [hub]}").start(&plane);
    let ready = start.elapsed();
    guard.register(&plane);
    std::thread::sleep(Duration::from_secs(10));
    println!(
        "{} marked objects, {} of them running workloads: ready in {ready:.1?}, {:.0} MiB resident",
        deployments.len() + config_maps.len(),
        deployments.len(),
        guard.process.resident(),
    );

    let before = metric(&guard, "gcguard_live_reads_total");
    api.as_user("hub", &["system:masters"]).delete(&config_maps[CONFIG_MAPS - 1]).ok();
    println!("Live reads for the hub's prune: {}", metric(&guard, "gcguard_live_reads_total") - before);
    api.delete(&config_maps[0]).denied("tracked-object");
    println!("Peak: {:.0} MiB", guard.process.peak_resident());
}
