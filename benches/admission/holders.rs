//! A cluster that manages a cloud: 1,000 CRDs, with every built-in kind that holds data among them, and 20,000 managed resources.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::{ControlPlane, crds, wait_until};

use crate::{guard, metric, plane};

const CRDS: usize = 1_000;
const RESOURCES: usize = 20_000;
const BUCKETS: &str = "s3.aws.upbound.io";

/// The kinds and groups that the manual lists.
fn data_kinds() -> BTreeSet<(String, String)> {
    let list = include_str!("../../docs/data-kinds.md").lines().filter(|line| line.starts_with("- "));
    let names =
        list.flat_map(|line| line.split('`').skip(1).step_by(2)).filter(|name| name.starts_with(char::is_uppercase));
    names.filter_map(|name| name.split_once('.')).map(|(kind, group)| (kind.into(), group.into())).collect()
}

fn install_crds(plane: &ControlPlane) {
    let others = (0..).map(|number| (format!("Part{number}"), format!("service{}.example.com", number / 10)));
    for (number, (kind, group)) in data_kinds().into_iter().chain(others).take(CRDS).enumerate() {
        let is_namespaced = group.contains(".m.") || (!group.ends_with("upbound.io") && number % 4 != 0);
        plane.api().install_crd(&crds::schemaless(
            &group,
            &kind,
            if is_namespaced { "Namespaced" } else { "Cluster" },
            &["v1"],
        ));
    }
    plane.api().install_crd(&crds::schemaless("example.com", "XStore", "Cluster", &["v1"]));
}

/// Each bucket has a composite and a claim's labels, and about 5 KB of settings and status.
fn store_resources(plane: &ControlPlane) {
    let composite = |number| json!({"apiVersion": "example.com/v1", "kind": "XStore", "metadata": {"name": format!("store-{number}")}});
    let settings: Value =
        (0..40).map(|number| (format!("someSettingOfTheCloud{number}"), json!("a value of a usual length"))).collect();
    let bucket = |number| {
        let name = format!("store-{number}");
        let uid = format!("/registry/example.com/xstores/{name}");
        let metadata = json!({
            "name": format!("{name}-bucket"),
            "finalizers": ["finalizer.managedresource.crossplane.io"],
            "annotations": {"crossplane.io/external-name": name},
            "labels": {
                "crossplane.io/composite": name,
                "crossplane.io/claim-name": name,
                "crossplane.io/claim-namespace": format!("team-{}", number % 200),
            },
            "ownerReferences": [{"apiVersion": "example.com/v1", "kind": "XStore", "name": name, "uid": uid, "controller": true}],
        });
        json!({
            "apiVersion": format!("{BUCKETS}/v1"), "kind": "Bucket", "metadata": metadata,
            "spec": {"deletionPolicy": "Delete", "managementPolicies": ["*"], "forProvider": settings},
            "status": {"atProvider": settings},
        })
    };
    plane.store("example.com/xstores", &(0..RESOURCES).map(composite).collect::<Vec<_>>());
    plane.store(&format!("{BUCKETS}/buckets"), &(0..RESOURCES).map(bucket).collect::<Vec<_>>());
    let last = format!("/apis/{BUCKETS}/v1/buckets/store-{}-bucket?resourceVersion=0", RESOURCES - 1);
    wait_until("the API server has read every object", || plane.api().get_path(&last).is_ok());
}

pub fn report() {
    let plane = plane();
    let api = plane.api();
    install_crds(&plane);
    store_resources(&plane);
    let start = Instant::now();
    let guard = guard().chart_account().start(&plane);
    let ready = start.elapsed();
    guard.register(&plane);
    std::thread::sleep(Duration::from_secs(10));
    println!(
        "{CRDS} CRDs, {} of them holding data, and {} holders: ready in {ready:.1?}, {:.0} MiB resident",
        data_kinds().len(),
        metric(&guard, r#"gcguard_index_records{tool="data""#),
        guard.process.resident(),
    );

    let ordinary =
        api.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "a"}}));
    let before = metric(&guard, "gcguard_live_reads_total");
    api.delete(&ordinary).ok();
    println!("Live reads for an ordinary delete: {}", metric(&guard, "gcguard_live_reads_total") - before);
    let composite = api.get_path("/apis/example.com/v1/xstores/store-7").ok();
    let crd = api.get_path(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/buckets.{BUCKETS}")).ok();
    let deletes = [
        ("A composite", composite),
        ("An empty Namespace", api.namespace("empty")),
        ("A Namespace whose claims have 100 buckets", api.namespace("team-7")),
        ("The buckets' CRD", crd),
    ];
    for (what, object) in deletes {
        let start = Instant::now();
        let answer = api.dry_delete(&object);
        let rule =
            if answer.is_ok() { "allowed" } else { answer.body.split(['[', ']']).nth(1).unwrap_or(&answer.body) };
        println!("{what}: {rule}, in {:.2?}", start.elapsed());
    }
    println!("Peak: {:.0} MiB", guard.process.peak_resident());
}
