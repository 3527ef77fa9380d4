//! The largest objects and the largest policies. A condition that runs out of its budget is a failed call.

use std::path::Path;

use serde_json::{Value, json};
use testkit::{ControlPlane, Helm, Shell, yaml};

use crate::cases::Cases;
use crate::cases::Route::{Closed, ClosedTwice, Never, Open};
use crate::{Rendered, template};

const MAX_COUNT: usize = 200;
const MAX_SIZE: usize = 80_000;

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

fn map(count: usize) -> Value {
    (0..count).map(|n| (format!("k{n}"), "")).collect()
}

fn owners(count: usize) -> Value {
    list(count, |n| json!({"apiVersion": "v1", "kind": "A", "name": "a", "uid": n.to_string()}))
}

fn managers(count: usize, name: &str) -> Value {
    let fields = json!({"f:data": {"f:kept": {}}});
    list(count, |n| {
        json!({
            "manager": format!("{name}{n:08x}"), "operation": "Apply",
            "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields,
        })
    })
}

/// A Secret, since a create keeps no managedFields of the caller's own, and a patch does.
fn secret(cases: &Cases, namespace: &str, metadata: &Value) -> Value {
    let object = cases.store(yaml("{apiVersion: v1, kind: Secret, data: {kept: ''}}"), namespace, "");
    let mut stored = cases.api.patch(&object, &json!({"metadata": metadata})).ok();
    for (part, sent) in metadata.as_object().unwrap() {
        let length = |value: &Value| value.as_array().map(Vec::len);
        assert!(length(&stored["metadata"][part]) >= length(sent), "the API server dropped some of {part}");
    }
    stored["metadata"]["managedFields"].take();
    stored
}

#[test]
fn no_list_in_an_object_s_metadata_is_too_long_for_the_conditions() {
    let (Some(chart), Some(plane)) = (Rendered::with(""), ControlPlane::start()) else { return };
    let mut cases = Cases::new(plane.api());
    let finalizers = |count| list(count, |n| format!("a.io/{n}").into());
    let parts: [(&str, &dyn Fn(usize) -> Value); 4] =
        [("labels", &map), ("annotations", &map), ("finalizers", &finalizers), ("ownerReferences", &owners)];
    for (part, make) in parts {
        for count in [99, 600, 5_000] {
            let object = secret(&cases, "default", &json!({part: make(count)}));
            cases.delete(Open, &object);
            cases.update(Never, &object, "kusion", "data: {a: ''}");
            cases.update(Open, &object, "kusion", &format!("metadata: {{{part}: null}}"));
            if count < 5_000 {
                // Past 100 items, only the binary can tell that nothing was removed.
                let grown = json!({"metadata": {part: make(count + 1)}}).to_string();
                cases.update(if count < 100 { Never } else { Open }, &object, "kusion", &grown);
                cases.update(Never, &object, "helm", &grown);
            }
        }
    }
    let owned = json!({"gcguard.dev/owner": "x".repeat(250_000)});
    for (route, count) in [(Closed, 1_000), (Open, 1_001)] {
        let object = secret(&cases, "default", &json!({"annotations": owned, "ownerReferences": owners(count)}));
        cases.delete(route, &object);
        cases.update(route, &object, "helm", "metadata: {annotations: null}");
        cases.update(Never, &object, "kusion", "data: {a: ''}");
    }
    for (count, name, deleted, updated) in [
        (990, "other-", Open, Never),
        (990, "pulumi-kubernetes-", Closed, Closed),
        (1_001, "pulumi-kubernetes-", Open, Open),
    ] {
        let object = secret(&cases, "default", &json!({"managedFields": managers(count, name)}));
        cases.delete(deleted, &object);
        // This patch resets the managers. Any other takes the API server seconds, to work out what each of them loses.
        cases.update(updated, &object, "pulumi-kubernetes-ffffffff", "metadata: {managedFields: [{}]}");
    }
    cases.check_routes(&plane, chart.webhooks());
}

/// Guardrails that cover none of the tests' objects, though only their last word shows it. They have exactly this size.
fn filler(count: usize, size: usize, shape: &str) -> Vec<Value> {
    let fill = |(n, size): (usize, usize)| {
        // The name, and the one word that keeps the guardrail from matching.
        let (mut guardrail, left) = match shape {
            "kinds" | "long words" => (json!({"kinds": ["No"]}), size - 10 - 5),
            "patterns" => (json!({"namespaces": ["no"]}), size - 10 - 5),
            "keys" => {
                (json!({"selector": {"matchExpressions": [{"key": "no", "operator": "Exists"}]}}), size - 10 - 32)
            }
            _ => (json!({"kinds": ["No"], "namespaceSelector": {"matchLabels": {"env": "prod"}}}), size - 10 - 45),
        };
        let (path, word, each) = match shape {
            "kinds" => ("/kinds", json!("K"), 4),
            "long words" => ("/kinds", json!("K".repeat(125)), 128),
            "patterns" => ("/namespaces", json!("x*"), 32),
            "keys" => ("/selector/matchExpressions", json!({"key": "x", "operator": "DoesNotExist"}), 31),
            _ => ("/kinds", json!("K".repeat(47)), 50),
        };
        guardrail.pointer_mut(path).unwrap().as_array_mut().unwrap().splice(..0, vec![word; left / each]);
        guardrail["name"] = format!("rail{n:03}{}", "x".repeat(left % each)).into();
        guardrail
    };
    (0..count).map(|n| (n, size / count + usize::from(n < size % count))).map(fill).collect()
}

const SHAPES: [&str; 5] = ["kinds", "long words", "patterns", "keys", "entries"];

#[test]
fn the_largest_policies_leave_room_for_the_largest_object_and_two_overrides() {
    let Some(plane) = ControlPlane::start() else { return };
    let mut cases = Cases::new(plane.api());
    let namespace = "n".repeat(63);
    cases.object("Namespace", "", &format!("name: {namespace}, labels: {{env: prod}}"));
    let large = |key: &str| {
        let annotations = json!({key: "x".repeat(250_000)});
        let (owners, managers) = (owners(1_000), managers(990, "other-"));
        secret(
            &cases,
            &namespace,
            &json!({"annotations": annotations, "ownerReferences": owners, "managedFields": managers}),
        )
    };
    let (held, lifted) = (large("note"), large("gcguard.dev/allow-delete"));
    cases.delete(Closed, &held);
    cases.delete(Open, &lifted);
    cases.delete(ClosedTwice, &cases.object("ServiceAccount", &namespace, ""));
    cases.delete(Open, &cases.object("ConfigMap", &namespace, ""));
    for (shape, count) in SHAPES.map(|shape| (shape, MAX_COUNT - 3)).into_iter().chain([("keys", 1)]) {
        // These three have a size of 13, 13 and 61.
        let mut guardrails = filler(count, MAX_SIZE - 87, shape);
        guardrails.extend(["a", "b"].map(|name| json!({"name": name, "kinds": ["Secret"]})));
        guardrails.push(yaml("{name: c, kinds: [ServiceAccount], namespaceSelector: {matchLabels: {env: prod}}}"));
        let policy = json!({"guardrails": guardrails});
        let users = if shape == "long words" { list(90, |n| format!("{n:097}").into()) } else { json!([]) };
        let values = json!({"policy": policy, "webhook": {"systemUsers": users}});
        let Some(chart) = Rendered::with(&values.to_string()) else { return };
        cases.check_routes(&plane, chart.webhooks());
    }
}

#[test]
fn helm_and_policy_check_refuse_at_the_same_count_and_size_and_other_commands_still_load_the_policy() {
    let shell = Shell::new(Path::new("/nonexistent")).with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
    shell.write("state.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}");
    let too_large = "the guardrails have a size of 80001, and the registration takes 80000";
    let by_size = SHAPES.map(|shape| [(MAX_COUNT, MAX_SIZE, shape, ""), (MAX_COUNT, MAX_SIZE + 1, shape, too_large)]);
    let too_many = (MAX_COUNT + 1, 5_000, "kinds", "the policy has 201 guardrails, and the registration takes 200");
    for (count, size, shape, cause) in by_size.into_iter().flatten().chain([too_many]) {
        let guardrails = filler(count, size, shape);
        let policy = json!({"apiVersion": "gcguard.dev/v1", "kind": "Policy", "guardrails": guardrails});
        let Some(helm) = template(Helm::V3, &json!({"policy": policy}).to_string()) else { return };
        shell.write("policy.json", policy.to_string());
        let check = shell.run("gcguard policy check policy.json");
        for (code, said) in [(helm.code, helm.stderr), (check.code, check.stdout)] {
            assert!(code == Some((!cause.is_empty()).into()) && said.contains(cause), "{shape}, {size}: {said:.300}");
        }
        shell.run("gcguard explain cm/a -n default --state state.yaml --policy policy.json").ok();
    }
}

/// The API server's time to compile an expression grows with the square of its terms.
#[test]
fn a_guardrail_adds_one_string_to_the_shared_conditions_and_its_own_entry_does_not_grow_with_the_others() {
    let conditions = |count: usize| {
        let guardrails =
            [filler(1, 400, "entries"), filler(count + 1, (count + 1) * 400, "keys").split_off(1)].concat();
        let chart = Rendered::with(&json!({"policy": {"guardrails": guardrails}}).to_string())?;
        let expressions = chart.webhooks().iter().map(|webhook| webhook["matchConditions"][0]["expression"].as_str());
        // Each row is in double quotes, with a comma and a line break after it.
        let terms = |text: &str| text.split('"').step_by(2).collect::<String>().replace([',', '\n'], "");
        Some(expressions.map(|text| terms(text.unwrap())).collect::<Vec<_>>())
    };
    assert_eq!(conditions(1), conditions(MAX_COUNT - 1));
}
