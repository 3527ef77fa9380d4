//! Real deletes with undo on, beside the same deletes behind the floor.

use std::time::Instant;

use serde_json::{Value, json};
use testkit::burst::{Adoption, Pipeline};
use testkit::{Api, ControlPlane, wait_until};

use crate::latency::{LABEL, register, register_chart};
use crate::{floor, guard, load, metric, percentile, plane};

const POLICY: &str = "rules: {data-loss: disabled}\nundo: {enabled: true}";
const ARMS: [&str; 2] = ["floor", "undo"];
const UNINSTALLED: usize = 500;
const SWEPT: usize = 8_400;

pub fn report() {
    let (plane, floor) = (plane(), floor::start());
    let (api, guard) = (plane.api(), guard().policy(POLICY).chart_account().start(&plane));
    let mut plain = plane.default_webhooks();
    plain[0]["matchConditions"].take();
    register(&plane, "floor", plain, &floor.url(), &floor.identity.ca_bundle());
    register_chart(&plane, "undo", POLICY, &guard);
    api.namespace(&load::namespace(1));
    wait_until("deletes are saved", || {
        api.delete(&deployment(api, "undo", "probe")).ok();
        metric(&guard, "gcguard_undo_mistakes") > 0.0
    });
    println!("\n| A real delete | p50 ms behind the floor | with undo | ratio | p99 ratio |\n|---|---|---|---|---|");
    compare(api, "of a Deployment", 1_000, deployment);
    compare(api, "of a bound PVC", 200, claim);
    assert!(guard.audit().is_empty(), "not all was saved");
    println!(
        "\nResident with {:.0} MiB saved: {:.0} MiB",
        metric(&guard, "gcguard_undo_saved_bytes") / 1_048_576.0,
        guard.process.resident()
    );
    drop((guard, plane));
    uninstall(&crate::plane());
    large_accident(&crate::plane());
}

fn deployment(api: &Api, arm: &str, name: &str) -> Value {
    let mut object = load::references(1).next().unwrap().manifest(15);
    (object["metadata"]["name"], object["metadata"]["labels"][LABEL]) = (name.into(), arm.into());
    api.create(&object).ok()
}

fn claim(api: &Api, arm: &str, name: &str) -> Value {
    let (namespace, modes, size) = (load::namespace(1), ["ReadWriteOnce"], json!({"storage": "1Gi"}));
    let claim = api.put(&json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "namespace": namespace, "labels": {LABEL: arm}},
        "spec": {"accessModes": modes, "resources": {"requests": size}, "volumeName": name}, "status": {"phase": "Bound"},
    }));
    api.put(&json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
        "spec": {
            "accessModes": modes, "capacity": size, "persistentVolumeReclaimPolicy": "Delete",
            "csi": {"driver": "disks.example.com", "volumeHandle": name},
            "claimRef": {"namespace": namespace, "name": name, "uid": claim["metadata"]["uid"]},
        },
    }));
    claim
}

fn compare(api: &Api, title: &str, rounds: usize, make: fn(&Api, &str, &str) -> Value) {
    let turns = (0..rounds).flat_map(|round| [(round, round % 2), (round, 1 - round % 2)]);
    let objects: Vec<_> =
        turns.map(|(round, arm)| (arm, make(api, ARMS[arm], &format!("{}-{round}", ARMS[arm])))).collect();
    let mut samples = [Vec::new(), Vec::new()];
    for (arm, object) in objects {
        let start = Instant::now();
        let answer = api.delete(&object);
        samples[arm].push(start.elapsed().as_secs_f64() * 1e3);
        assert!(answer.is_ok(), "{answer:?}");
    }
    let [[floor, undo], [slow_floor, slow_undo]] =
        [50, 99].map(|at| samples.each_ref().map(|times| percentile(times, at)));
    println!(
        "| {title}, {rounds} each | {floor:.2} | {undo:.2} | {:.2}x | {:.2}x |",
        undo / floor,
        slow_undo / slow_floor
    );
}

fn uninstall(plane: &ControlPlane) {
    let adoption = Adoption::new(plane, &Pipeline::on(plane), "shop", UNINSTALLED).expect("Helm 3");
    let shell =
        plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")).with_env("POD_NAMESPACE", "default");
    shell.run("kubectl delete secret -n shop -l name=old").ok();
    let guard = guard().policy(POLICY).chart_account().start(plane);
    let mut webhooks = plane.chart_webhooks(POLICY);
    for webhook in &mut webhooks {
        webhook["timeoutSeconds"] = 10.into();
    }
    plane.register_webhooks(&webhooks, &guard.url(), &guard.identity.ca_bundle());
    let start = Instant::now();
    adoption.uninstall("new").ok();
    let (uninstall, start) = (start.elapsed().as_secs_f64(), Instant::now());
    drop(shell.run("gcguard undo restore $(gcguard undo list | awk '/shop.new/ {print $1}')"));
    println!(
        "\nAn uninstall of {UNINSTALLED} objects by a ServiceAccount: {uninstall:.1} s, peak resident {:.0} MiB. Restored {} in {:.1} s",
        guard.process.peak_resident(),
        adoption.left(),
        start.elapsed().as_secs_f64()
    );
}

/// One command deletes thousands of small objects.
fn large_accident(plane: &ControlPlane) {
    let api = plane.api();
    api.namespace("shop");
    let make = |number| {
        let metadata = json!({"name": format!("tiny-{number}"), "namespace": "shop"});
        api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b"}})).ok()
    };
    let objects: Vec<Value> = (0..SWEPT).map(make).collect();
    let guard = guard().policy(POLICY).chart_account().start(plane);
    guard.register(plane);
    let shell =
        plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")).with_env("POD_NAMESPACE", "default");
    let timed = |what: &str, line: &str| {
        let start = Instant::now();
        let output = shell.run(line).ok();
        println!("| {what} | {:.1} |", start.elapsed().as_secs_f64());
        output
    };
    println!("\n| {SWEPT} ConfigMaps | s |\n|---|---|");
    let start = Instant::now();
    for object in &objects {
        api.delete(object).ok();
    }
    println!("| deleted one by one | {:.1} |", start.elapsed().as_secs_f64());
    assert!(timed("`undo list`, at once", "gcguard undo list").contains(&format!(" {SWEPT} ")));
    // Past the time in which a list looks whether each delete has happened, and in which a replica makes room.
    std::thread::sleep(std::time::Duration::from_secs(95));
    assert!(timed("`undo list`, later", "gcguard undo list").contains(&format!(" {SWEPT} ")));
    let saved = metric(&guard, "gcguard_undo_saved_bytes") / 1_048_576.0;
    timed("`undo restore`", "gcguard undo restore --in shop");
    timed("`undo drop`", "gcguard undo drop --all");
    println!("\nThey count as {saved:.0} MiB. The replica peaks at {:.0} MiB", guard.process.peak_resident());
}
