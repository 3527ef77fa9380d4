//! Every scenario that a rule objects to, put to the registration's conditions in a real API server.
//!
//! A scenario's request cannot be made to happen, so it travels inside a custom resource, and the conditions are
//! rewritten to read it there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use testkit::{ControlPlane, Identity, crds};

use crate::Rendered;
use crate::cases::{calls, counting_webhook};

fn scenario_files() -> Vec<PathBuf> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    ["scenarios", "recorded"].into_iter().flat_map(|name| entries(tests.join(name))).flat_map(entries).collect()
}

fn merge(target: &mut Value, patch: &Value) {
    let Some(changes) = patch.as_object() else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    changes.iter().for_each(|(key, change)| merge(&mut target[key], change));
    target.as_object_mut().unwrap().retain(|_, value| !value.is_null());
}

/// The request of one case, with the fields that scenarios leave out and an API server does not.
fn request(scenario: &Value, case: &Value) -> Value {
    let mut request = case["review"]["request"].clone();
    if let Some(target) = case["delete"].as_str().or(case["update"].as_str()) {
        let name = |object: &Value| {
            [&object["kind"], &object["metadata"]["name"]].map(|it| it.as_str().unwrap_or_default()).join("/")
        };
        let state = [&scenario["state"], &case["add"]].into_iter().filter_map(Value::as_array).flatten().cloned();
        let mut state = state.map(|mut object| {
            case["patch"].get(name(&object)).into_iter().for_each(|patch| merge(&mut object, patch));
            object
        });
        let (old, kind) = (state.find(|object| name(object) == target).expect(target), target.split('/').next());
        let group = old["apiVersion"].as_str().unwrap().rsplit_once('/').unwrap_or_default().0;
        let user = case["as"].as_str().unwrap_or("alice");
        let user =
            user.split_once('/').map_or(user.into(), |(space, name)| format!("system:serviceaccount:{space}:{name}"));
        request =
            json!({"operation": "DELETE", "kind": {"group": group, "kind": kind}, "userInfo": {"username": user}});
        if let Some(patch) = case.get("with") {
            request["operation"] = "UPDATE".into();
            request["object"] = old.clone();
            merge(&mut request["object"], patch);
        }
        request["oldObject"] = old;
        case.get("request").into_iter().for_each(|patch| merge(&mut request, patch));
    }
    let kind = request["kind"]["kind"].as_str().unwrap().to_lowercase();
    let place = &request["oldObject"]["metadata"][if kind == "namespace" { "name" } else { "namespace" }];
    let resource = json!({"group": request["kind"]["group"], "resource": format!("{}s", kind.trim_end_matches('s'))});
    let mut complete = json!({"resource": resource, "namespace": place});
    merge(&mut complete, &request);
    complete
}

fn reading_the_carrier(webhook: &Value) -> Value {
    let expression = webhook["matchConditions"][0]["expression"].as_str().unwrap();
    let expression = expression.replace("object.metadata", "review.object.metadata");
    let expression = expression.replace("oldObject", "review.oldObject").replace("request.", "review.");
    let operations = &webhook["rules"][0]["operations"];
    let expression = format!("[object.spec].all(review, review.operation in {operations} && {expression})");
    let mut webhook = webhook.clone();
    webhook["matchConditions"][0]["expression"] = expression.into();
    webhook["rules"] = json!([{"operations": ["CREATE"], "apiGroups": ["example.com"], "apiVersions": ["v1"], "resources": ["carriers"]}]);
    webhook["failurePolicy"] = "Fail".into();
    webhook
}

#[test]
fn every_request_that_a_scenario_refuses_or_warns_of_reaches_the_webhook_once() {
    let mut by_values: BTreeMap<String, Vec<(String, Value)>> = BTreeMap::new();
    for path in scenario_files() {
        let options = serde_saphyr::options! { strict_booleans: true, budget: None };
        let scenario: Value =
            serde_saphyr::from_str_with_options(&fs::read_to_string(&path).unwrap(), options).unwrap();
        let cases = scenario["cases"].as_array().into_iter().flatten().chain([&scenario]);
        // Helm's own writes are picked by their labels, which routing.rs tries.
        let is_sent = |expect: &str| expect.contains(' ') && !expect.ends_with("unsafe-release");
        for case in cases.filter(|case| case["expect"].as_str().is_some_and(is_sent)) {
            // Only these keys widen what is sent, so the other policies can share a registration.
            let mut policy = case.get("policy").unwrap_or(&scenario["policy"]).as_object().cloned().unwrap_or_default();
            policy.retain(|key, _| ["guardrails", "preset", "foreignMetadata"].contains(&key.as_str()));
            let about = format!("{}: {}", path.display(), case["about"]);
            by_values.entry(json!({"policy": policy}).to_string()).or_default().push((about, request(&scenario, case)));
        }
    }
    assert!(by_values.values().map(Vec::len).sum::<usize>() > 100);

    let Some(plane) = ControlPlane::start() else { return };
    plane.api().install_crd(&crds::schemaless("example.com", "Carrier", "Cluster", &["v1"]));
    let identity = Identity::new(plane.folder(), "webhook");
    let url = counting_webhook(&identity);
    let mut missed = Vec::new();
    for (values, requests) in by_values {
        let Some(chart) = Rendered::with(&values) else { return };
        let names = ["critical", "ordinary", "critical-update", "ordinary-update"];
        let entries = names.map(|name| reading_the_carrier(chart.webhook(name)));
        plane.register_webhooks(&entries, &url, &identity.ca_bundle());
        for (about, request) in requests {
            let carrier =
                json!({"apiVersion": "example.com/v1", "kind": "Carrier", "metadata": {"name": "a"}, "spec": request});
            let answer =
                plane.api().send("POST", "/apis/example.com/v1/carriers?dryRun=All", "application/json", &carrier);
            if !answer.is_ok() || calls(&answer) != 1 {
                missed.push(format!("{about}: {} calls, {:.200}", calls(&answer), answer.body));
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}
