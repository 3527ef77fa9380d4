//! The patch that `data-loss` prints to keep a thing, run as printed, for each family of `data.yaml` that has one.
//!
//! The objects are those of the family's scenario file, and the cases are its denials that promise a `kubectl patch`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use testkit::{Api, PooledPlane, Shell, crds};

use crate::support::objects::{group_version, kind_of, name_of};
use crate::support::{shipped_guard, wait_until_guarded};

const PATCH: &str = "kubectl patch";

/// A scenario file, with only the objects that these cases need.
struct Family {
    name: String,
    objects: Vec<Value>,
    denials: Vec<Value>,
}

#[test]
fn the_printed_patch_of_each_family_lets_its_delete_pass() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let families = families_with_a_keep_setting();
    prepare_for(api, families.iter().flat_map(|family| &family.objects).collect());
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);

    let shell = plane.shell();
    for family in &families {
        assert!(!family.denials.is_empty(), "no denial in the scenario of {} says {PATCH}", family.name);
        for denial in &family.denials {
            println!("{}: {}", family.name, denial["about"]);
            keep_and_delete(api, &shell, family, denial);
        }
    }
}

fn keep_and_delete(api: &Api, shell: &Shell, family: &Family, denial: &Value) {
    for object in &family.objects {
        reset(api, object);
        if let Some(patch) = denial["patch"].get(kind_and_name(object)) {
            api.patch(object, patch).ok();
        }
    }
    let holder = family.objects.iter().find(|object| denial["delete"] == kind_and_name(object)).unwrap();
    wait_until_guarded(api, holder);
    api.delete(holder).denied("data-loss").run(shell, PATCH);
    assert!(api.is_intact(holder));
    api.delete(holder).ok();
    assert!(!api.is_intact(holder));

    // As its controller would.
    if !api.is_gone(holder) {
        api.patch(holder, &json!({"metadata": {"finalizers": null}})).ok();
    }
}

/// Makes the object, or takes back what an earlier case has changed.
fn reset(api: &Api, object: &Value) {
    if api.is_gone(object) {
        api.create(object).ok();
        return;
    }
    let mut replacement = object.clone();
    replacement["metadata"]["resourceVersion"] = api.get(object).ok()["metadata"]["resourceVersion"].take();
    api.send("PUT", &api.path(object), "application/json", &replacement).ok();
}

/// Makes the objects' namespaces, and a CRD for each of their kinds.
fn prepare_for(api: &Api, objects: Vec<&Value>) {
    let mut definitions = BTreeMap::new();
    for object in objects.into_iter().filter(|object| kind_of(object) != "Namespace") {
        let namespace = object["metadata"]["namespace"].as_str().map(|name| api.namespace(name));
        let scope = if namespace.is_some() { "Namespaced" } else { "Cluster" };
        let (group, version) = group_version(object);
        let mut crd = crds::schemaless(group, kind_of(object), scope, &[version]);
        // Groups under k8s.io need this.
        crd["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved, for a test"});
        // So that one write stores the status too.
        crd["spec"]["versions"][0]["subresources"] = json!({});
        definitions.insert(name_of(&crd).to_owned(), crd);
    }
    // All are sent first, so that the API server sets them up side by side.
    for crd in definitions.values() {
        api.put(crd);
    }
    for crd in definitions.values() {
        api.install_crd(crd);
    }
}

fn families_with_a_keep_setting() -> Vec<Family> {
    let rows = list(&read("src/model/kinds/data.yaml"));
    let families: Vec<Family> = rows.iter().filter(|row| row["data"]["keep"].is_object()).map(scenario_of).collect();
    assert!(families.len() > 15, "{}", families.len());
    families
}

fn scenario_of(row: &Value) -> Family {
    let name = row["name"].as_str().unwrap().to_owned();
    let scenario = read(&format!("tests/scenarios/data/{name}.yaml"));
    let mut denials = list(&scenario["cases"]);
    denials.retain(|case| list(&case["says"]).contains(&PATCH.into()));

    let has_the_settings =
        |object: &Value| row["data"]["via"]["kind"] == format!("{}.{}", kind_of(object), group_version(object).0);
    let is_named = |object: &Value| {
        let name = kind_and_name(object);
        denials.iter().any(|case| case["delete"] == name || case["patch"].get(&name).is_some())
    };
    let mut objects = list(&scenario["state"]);
    objects.retain(|object| is_named(object) || has_the_settings(object));
    Family { name, objects, denials }
}

fn read(path: &str) -> Value {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path));
    let text = text.unwrap_or_else(|error| panic!("{path}: {error}"));
    serde_saphyr::from_str_with_options(&text, serde_saphyr::options! { strict_booleans: true }).unwrap()
}

fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

fn kind_and_name(object: &Value) -> String {
    format!("{}/{}", kind_of(object), name_of(object))
}
