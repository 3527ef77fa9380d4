//! Reviews a second, sent straight to each webhook.

use std::time::{Duration, Instant};

use serde_json::json;
use testkit::{Client, Guard, Process, Response};

use crate::webhook::Webhook;
use crate::{load, percentile};

const CONNECTIONS: usize = 8;
const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(1);

/// The delete of a 10 KB Deployment that has an owner's marks.
pub fn review(reference: &load::Reference) -> String {
    let object = load::marked(reference.manifest(190), 1);
    assert!((9_500..10_500).contains(&object.to_string().len()), "{} bytes", object.to_string().len());
    let kind = json!({"group": "apps", "version": "v1", "kind": "Deployment"});
    let resource = json!({"group": "apps", "version": "v1", "resource": "deployments"});
    let request = json!({
        "uid": "7c1f3a52-0b6e-4d0c-9d54-2f3f6a1b8e90", "operation": "DELETE", "dryRun": false,
        "namespace": reference.namespace, "name": reference.name,
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "userInfo": {"username": "alice", "groups": ["system:authenticated"]}, "oldObject": object,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
}

pub fn post(client: &Client, path: &str, body: &str) -> Response {
    client.send("POST", path, &[("Content-Type", "application/json")], body.as_bytes()).unwrap()
}

/// Reviews a second, and the webhook's CPU time for each.
fn round(client: &Client, path: &str, process: &Process, body: &str) -> (f64, f64) {
    let (start, used) = (Instant::now(), process.cpu_seconds());
    let call = || {
        let mut calls = 0_u32;
        while start.elapsed() < ROUND {
            let answer = post(client, path, body);
            assert!(answer.body.contains(r#""allowed":true"#), "{answer:?}");
            calls += 1;
        }
        calls
    };
    let calls: u32 = std::thread::scope(|scope| {
        [(); CONNECTIONS].map(|()| scope.spawn(call)).map(|it| it.join().unwrap()).iter().sum()
    });
    (f64::from(calls) / start.elapsed().as_secs_f64(), (process.cpu_seconds() - used) * 1e6 / f64::from(calls))
}

pub fn report(guard: &Guard, floor: &Webhook, peers: &[Webhook]) {
    let mut arms = vec![
        ("floor", &floor.client, floor.path, &floor.process),
        ("gcguard", &guard.webhook, "/validate", &guard.process),
    ];
    arms.extend(peers.iter().map(|peer| (peer.name, &peer.client, peer.path, &peer.process)));
    let unlisted = load::Reference { name: "stray".into(), ..load::references(1).next().unwrap() };
    let (body, mut results) = (review(&unlisted), vec![(Vec::new(), Vec::new()); arms.len()]);
    for _ in 0..ROUNDS {
        for ((_, client, path, process), result) in arms.iter().zip(&mut results) {
            result.extend([round(client, path, process, &body)]);
        }
    }
    println!(
        "\n| Straight to the webhook | reviews/s | of the floor | CPU µs a review | resident MiB |\n|---|---|---|---|---|"
    );
    for ((name, .., process), (rates, costs)) in arms.iter().zip(&results) {
        let (rate, cost) = (percentile(rates, 50), percentile(costs, 50));
        let share = rate / percentile(&results[0].0, 50);
        println!("| {name} | {rate:.0} | {share:.2}x | {cost:.0} | {:.1} |", process.resident());
    }
}
