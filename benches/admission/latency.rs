//! Dry-run deletes and updates through the API server. A label sends each object to its arm's webhook, so the arms take turns on
//! one connection under the same conditions.

use std::time::Instant;

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Guard, Response, crds, point_at, wait_until};

use crate::webhook::Webhook;
use crate::{load, metric, percentile};

pub const LABEL: &str = "bench.gcguard.dev/arm";

struct Arm {
    name: String,
    object: Value,
    /// The rule that must refuse it.
    rule: Option<&'static str>,
}

fn arm(api: &Api, name: &str, webhook: &str, mut object: Value, rule: Option<&'static str>) -> Arm {
    object["metadata"]["labels"][LABEL] = webhook.into();
    Arm { name: name.into(), object: api.put(&object), rule }
}

fn configure(plane: &ControlPlane, kind: &str, name: &str, mut webhooks: Vec<Value>, url: &str, ca_bundle: &str) {
    for webhook in &mut webhooks {
        point_at(webhook, url, ca_bundle);
        webhook["objectSelector"]["matchLabels"][LABEL] = name.into();
    }
    plane.api().put(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "webhooks": webhooks,
    }));
}

pub fn register(plane: &ControlPlane, name: &str, webhooks: Vec<Value>, url: &str, ca_bundle: &str) {
    configure(plane, "ValidatingWebhookConfiguration", name, webhooks, url, ca_bundle);
}

/// Both of the chart's configurations.
pub fn register_chart(plane: &ControlPlane, name: &str, policy: &str, guard: &Guard) {
    let (url, ca_bundle) = (guard.url(), guard.identity.ca_bundle());
    configure(plane, "MutatingWebhookConfiguration", name, plane.chart_signers(policy), &url, &ca_bundle);
    register(plane, name, plane.chart_webhooks(policy), &url, &ca_bundle);
}

/// The chart's entries, each with a condition that is plainly false: what they cost before any CEL is evaluated.
fn register_empty_conditions(plane: &ControlPlane, name: &str, guard: &Guard) {
    for (kind, mut webhooks) in [
        ("MutatingWebhookConfiguration", plane.chart_signers("")),
        ("ValidatingWebhookConfiguration", plane.chart_webhooks("")),
    ] {
        for webhook in &mut webhooks {
            webhook["matchConditions"] = json!([{"name": "never", "expression": "false"}]);
        }
        configure(plane, kind, name, webhooks, &guard.url(), &guard.identity.ca_bundle());
    }
}

/// The nearest that the API server gets by itself: refuse to delete what has the protect label.
fn register_admission_policy(api: &Api) {
    let rules = json!([{"operations": ["DELETE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}]);
    let constraints = json!({"resourceRules": rules, "objectSelector": {"matchLabels": {LABEL: "policy"}}});
    let check = json!({"expression": "!('gcguard.dev/protect' in oldObject.metadata.labels)"});
    for (kind, spec) in [
        ("ValidatingAdmissionPolicy", json!({"matchConstraints": constraints, "validations": [check]})),
        ("ValidatingAdmissionPolicyBinding", json!({"policyName": "policy", "validationActions": ["Deny"]})),
    ] {
        api.put(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "policy"}, "spec": spec}));
    }
}

/// What a deploy tool does all day. The chart's conditions look at it, and do not send it.
fn scale(api: &Api, object: &Value) -> Response {
    api.patch_with(object, &json!({"spec": {"replicas": 3}}), "dryRun=All&fieldManager=helm")
}

/// Prints each arm against the first.
fn compare(api: &Api, title: &str, send: fn(&Api, &Value) -> Response, arms: &[Arm], rounds: usize) {
    let time = |arm: &Arm| {
        let start = Instant::now();
        let answer = send(api, &arm.object);
        let elapsed = start.elapsed().as_secs_f64() * 1e3;
        match arm.rule {
            Some(rule) => assert!(!answer.is_ok() && answer.body.contains(&format!("[{rule}] ")), "{answer:?}"),
            None => assert!(answer.is_ok() && answer.warnings().is_empty(), "{}: {answer:?}", arm.name),
        }
        elapsed
    };
    let mut order: Vec<_> = (0..arms.len()).collect();
    let mut samples = vec![Vec::new(); arms.len()];
    let warm_up = rounds / 10;
    for round in 0..warm_up + rounds {
        fastrand::shuffle(&mut order);
        for &index in &order {
            let elapsed = time(&arms[index]);
            if round >= warm_up {
                samples[index].push(elapsed);
            }
        }
    }
    println!("\n| {title}, {rounds} each | p50 ms | of the first | p99 ms | of the first |\n|---|---|---|---|---|");
    for (arm, times) in arms.iter().zip(&samples) {
        let [p50, p99] = [50, 99].map(|percent| {
            let value = percentile(times, percent);
            format!("{value:.2} | {:.2}x", value / percentile(&samples[0], percent))
        });
        println!("| {} | {p50} | {p99} |", arm.name);
    }
}

pub fn report(plane: &ControlPlane, guard: &Guard, floor: &Webhook, peers: &[Webhook]) {
    let api = plane.api();
    let mut plain = plane.default_webhooks();
    plain[0]["matchConditions"].take();
    register_admission_policy(api);
    register(plane, "floor", plain.clone(), &floor.url(), &floor.identity.ca_bundle());
    for peer in peers {
        register(plane, &peer.name.to_lowercase(), plain.clone(), &peer.url(), &peer.identity.ca_bundle());
    }
    register_chart(plane, "chart", "", guard);
    register(plane, "unsigned", plane.chart_webhooks(""), &guard.url(), &guard.identity.ca_bundle());
    register_empty_conditions(plane, "empty", guard);
    register(plane, "gcguard", plain, &guard.url(), &guard.identity.ca_bundle());

    let tracked = |owner: usize| load::marked(load::references(owner).next().unwrap().manifest(15), owner);
    let stray = |name: &str, webhook: &str| {
        let mut object = tracked(1);
        object["metadata"]["name"] = format!("stray-{webhook}").into();
        arm(api, name, webhook, object, None)
    };
    let mut denied = vec![stray("floor, allowed", "floor")];
    let tools = load::TOOLS.iter().enumerate();
    denied.extend(
        tools.map(|(owner, tool)| {
            arm(api, &format!("gcguard, {tool}"), "gcguard", tracked(owner), Some("tracked-object"))
        }),
    );
    // Owners that no other arm has.
    denied.extend(peers.iter().zip(load::TOOLS.len()..).map(|(peer, owner)| {
        let name = format!("{}, from its cache", peer.name);
        arm(api, &name, &peer.name.to_lowercase(), tracked(owner), Some("tracked-object"))
    }));
    wait_until("the webhooks are registered", || !api.dry_delete(&denied[1].object).is_ok());

    let mut allowed = vec![
        stray("floor", "floor"),
        stray("gcguard", "gcguard"),
        stray("gcguard with the chart's match conditions", "chart"),
        stray("no admission", "none"),
        stray("ValidatingAdmissionPolicy", "policy"),
    ];
    allowed.extend(peers.iter().map(|peer| stray(peer.name, &peer.name.to_lowercase())));
    let reads = metric(guard, "gcguard_live_reads_total");
    compare(api, "Allowed", Api::dry_delete, &allowed, 3_000);
    println!("\nLive reads during the allowed deletes: {}", metric(guard, "gcguard_live_reads_total") - reads);
    let updated = [
        stray("no admission", "none"),
        stray("the chart", "chart"),
        stray("the chart without the signer", "unsigned"),
        stray("the chart's entries with empty conditions", "empty"),
        stray("floor, which is sent every update", "floor"),
    ];
    compare(api, "An ordinary update", scale, &updated, 3_000);
    compare(api, "Denied", Api::dry_delete, &denied, 100);
    list_trackers(api);
    cascades(api);
}

/// The one live read whose cost grows with the cluster, with no webhook in between.
fn list_trackers(api: &Api) {
    let selector = format!("app.oam.dev/name%3D{},app.oam.dev/namespace%3D{}", load::name(0), load::namespace(0));
    let time = |_| {
        let start = Instant::now();
        assert!(api.get_path(&format!("/apis/core.oam.dev/v1beta1/resourcetrackers?labelSelector={selector}")).is_ok());
        start.elapsed().as_secs_f64() * 1e3
    };
    println!("\nListing one app's trackers: {:.2} ms", percentile(&(0..100).map(time).collect::<Vec<_>>(), 50));
}

/// Allowed deletes that are always judged on live reads.
fn cascades(api: &Api) {
    let both = |title: &str, make: &dyn Fn(&str) -> Value| {
        compare(
            api,
            title,
            Api::dry_delete,
            &["floor", "gcguard"].map(|name| arm(api, name, name, make(name), None)),
            50,
        );
    };
    both("A tracker whose objects the current one has", &|name| {
        let mut tracker = load::tracker(0);
        (tracker["metadata"]["name"], tracker["spec"]["applicationGeneration"]) = (name.into(), 0.into());
        tracker
    });
    both("A Namespace of 100 objects", &|name| {
        let namespace = api.namespace(name);
        for n in 0..100 {
            api.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": n.to_string(), "namespace": name}}));
        }
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace["metadata"]["name"]}})
    });
    both("A CRD with no instances", &|name| {
        let crd = crds::schemaless(&format!("{name}.example.com"), "Widget", "Namespaced", &["v1"]);
        api.install_crd(&crd);
        crd
    });
}
