//! A very full Namespace and a very popular CRD. `GCGUARD_TEST_INSTANCES=100000` is the full size.

use std::time::Instant;

use serde_json::{Value, json};
use testkit::{ControlPlane, Guard, Response, crds, wait_until};

use crate::support::objects::{config_map, protected, widget, widget_crd};
use crate::support::{GCGUARD, records, setting, shipped_guard, wait_until_guarded};

fn instances() -> u64 {
    setting("GCGUARD_TEST_INSTANCES", 5_000)
}

/// A size that was asked for must fit the default deadline. The everyday size only has to take several pages,
/// and is read by a debug build on a busy machine.
fn guard(plane: &ControlPlane) -> Guard {
    let asked = std::env::var_os("GCGUARD_TEST_INSTANCES").is_some();
    let guard = if asked { Guard::builder(GCGUARD) } else { shipped_guard().flag("--deadline", "25s") }.start(plane);
    guard.register(plane);
    guard
}

/// Stores objects, and waits until the API server's cache has them all.
fn fill(plane: &ControlPlane, resource: &str, objects: &[Value]) {
    plane.store(resource, objects);
    let last = format!("{}?resourceVersion=0", plane.api().path(objects.last().unwrap()));
    wait_until("the API server has read every object", || plane.api().get_path(&last).is_ok());
}

fn judge(plane: &ControlPlane, what: &str, object: &Value) -> Response {
    let start = Instant::now();
    let answer = plane.api().dry_delete(object);
    println!("{what}: {} in {:.2?}", answer.status, start.elapsed());
    answer
}

#[test]
fn a_namespace_of_many_objects_is_judged_within_the_deadline() {
    let Some(plane) = ControlPlane::start() else { return };
    let (api, count) = (plane.api(), instances() / 10);
    api.install_crd(&crds::kustomization());
    let namespace = api.namespace("full");
    let objects: Vec<Value> = (0..count).map(|number| config_map("full", &format!("part-{number:06}"))).collect();
    fill(&plane, "configmaps", &objects);
    let _guard = guard(&plane);
    judge(&plane, &format!("a Namespace of {count} untracked objects"), &namespace).ok();

    let last = api.put(&protected(config_map("full", "zz-last")));
    judge(&plane, "with one protected object after them", &namespace).denied("namespace-in-use").names(&["zz-last"]);
    api.patch(&last, &json!({"metadata": {"labels": null}})).ok();

    api.put(&records::kustomization("default", "shop", &objects));
    wait_until_guarded(api, &objects[0]);
    let denial = judge(&plane, "with all of them wanted", &namespace).denied("namespace-in-use");
    let listed = denial.message.matches("part-").count();
    denial.names(&["part-000000", &format!("{} more", objects.len() - listed)]);
}

#[test]
fn a_crd_with_many_instances_is_judged_within_the_deadline() {
    let Some(plane) = ControlPlane::start() else { return };
    let (api, count) = (plane.api(), instances());
    let _guard = guard(&plane);
    let populate = |word: &str, owners: Value| {
        api.install_crd(&widget_crd(word));
        let instance = |number| {
            let mut instance = widget(word, "default", &format!("part-{number:06}"));
            instance["metadata"]["ownerReferences"] = owners.clone();
            instance
        };
        fill(&plane, &format!("{word}.example.com/widgets"), &(0..count).map(instance).collect::<Vec<_>>());
        widget_crd(word)
    };

    let crd = populate("plain", json!([]));
    let denial = judge(&plane, &format!("a CRD with {count} instances"), &crd).denied("crd-in-use");
    assert!(denial.names(&["part-000000", " more"]).message.len() < 2000, "{}", denial.message);

    // The hard case: none counts, so every one must be read.
    let crd = populate("owned", json!([{"apiVersion": "v1", "kind": "Namespace", "name": "default", "uid": "1"}]));
    judge(&plane, &format!("a CRD with {count} owned instances"), &crd).ok();
    api.put(&widget("owned", "default", "zz-last"));
    judge(&plane, "with one unowned instance after them", &crd).denied("crd-in-use").names(&["zz-last"]);
}
