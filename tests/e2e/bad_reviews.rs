//! Reviews that are malformed, oversized or deeply nested, and the most extreme ones that are not.

use serde_json::{Value, json};
use testkit::{Guard, PooledPlane, Response, Scratch, crds};

use crate::support::objects::{
    annotated, config_map, delete_review, object, outcome, protected, widget, widget_crd, with,
};
use crate::support::{records, shipped_guard, wait_until_guarded};

const MIB: usize = 1024 * 1024;
const SIZE_LIMIT: usize = 40 * MIB;
/// The API server's own limit, for an object.
const DEPTH_LIMIT: usize = 10_000;
const PLACEHOLDER: &str = "placeholder";

fn guard_without_a_cluster() -> Guard {
    let folder = Scratch::default();
    let guard =
        shipped_guard().flag("--state", folder.write("state.json", config_map("shop", "a").to_string())).spawn();
    guard.wait_until_ready();
    guard
}

fn protected_review() -> Value {
    delete_review(&with(protected(config_map("shop", "kept")), "spec", PLACEHOLDER.into()), "alice")
}

/// The text of `value`, with its placeholder replaced by any JSON.
fn filled(value: &Value, json: &str) -> Vec<u8> {
    value.to_string().replace(&format!("\"{PLACEHOLDER}\""), json).into_bytes()
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// Asserts a short refusal that names its cause, and that the server still does its job.
#[track_caller]
fn assert_refused(guard: &Guard, answer: &Response, status: u16, cause: &str) {
    assert_eq!(answer.status, status, "{:.300}", answer.body);
    assert!(answer.body.contains(cause) && answer.body.len() < 1000, "{cause:?} is not in {:.300}", answer.body);
    guard.webhook.disconnect();
    assert_eq!(outcome(&guard.review(&protected_review())), "deny protected");
}

#[test]
fn a_malformed_review_is_refused_with_its_cause_and_the_server_lives_on() {
    let guard = guard_without_a_cluster();
    let valid = protected_review().to_string();
    let changed = |pointer: &str, value: Value| {
        let mut review = protected_review();
        *review.pointer_mut(pointer).unwrap() = value;
        review.to_string().into_bytes()
    };
    let cases: [(Vec<u8>, &str); 9] = [
        (Vec::new(), "EOF"),
        (b"delete everything".to_vec(), "line 1"),
        (valid.as_bytes()[..valid.len() / 2].to_vec(), "EOF"),
        (format!("{valid} and more").into_bytes(), "trailing"),
        (b"{\"apiVersion\": \"\xff\xfe\"}".to_vec(), "UTF-8"),
        (br#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}"#.to_vec(), "AdmissionReview"),
        (changed("/apiVersion", "admission.k8s.io/v9".into()), "admission.k8s.io/v1"),
        (changed("/request/uid", json!(7)), "wrong type"),
        (changed("/request/oldObject/metadata/labels", json!(["a"])), "oldObject"),
    ];
    for (body, cause) in cases {
        assert_refused(&guard, &guard.post(&body).unwrap(), 400, cause);
    }
    let long_header = format!("POST /validate HTTP/1.1\r\nHost: x\r\nX: {}", "x".repeat(64 * 1024));
    assert_refused(&guard, &guard.webhook.send_raw(long_header.as_bytes()).unwrap(), 431, "");
    assert_eq!(guard.webhook.get("/validate").unwrap().status, 405);
    assert_eq!(guard.webhook.get("/other").unwrap().status, 404);
    // Plain HTTP on the TLS port.
    assert!(!testkit::Client::plain(guard.webhook.address()).get("/validate").is_ok_and(|answer| answer.is_ok()));
    assert_eq!(outcome(&guard.review(&protected_review())), "deny protected");
}

#[test]
fn a_refusal_never_quotes_a_secrets_data() {
    let guard = guard_without_a_cluster();
    let mut review = protected_review();
    review["request"]["oldObject"] = "hunter2".into();
    let answer = guard.post(review.to_string().as_bytes()).unwrap();
    assert_refused(&guard, &answer, 400, "oldObject");
    assert!(!answer.body.contains("hunter2") && !guard.logs().contains("hunter2"), "{}", answer.body);
}

#[test]
fn a_review_is_judged_up_to_40_mib_and_refused_above() {
    let guard = guard_without_a_cluster();
    let padding = SIZE_LIMIT - filled(&protected_review(), "\"\"").len();
    let largest = filled(&protected_review(), &format!("\"{}\"", "x".repeat(padding)));
    assert_eq!(outcome(&guard.post(&largest).unwrap().ok()["response"]), "deny protected");

    // No body follows: the answer must not wait for one.
    let head = "POST /validate HTTP/1.1\r\nHost: gcguard\r\nContent-Type: application/json\r\n";
    let announced = format!("{head}Content-Length: {}\r\n\r\n", SIZE_LIMIT + 1);
    guard.webhook.disconnect();
    assert_refused(&guard, &guard.webhook.send_raw(announced.as_bytes()).unwrap(), 413, "40 MiB");

    let chunk = " ".repeat(SIZE_LIMIT + 1);
    let unannounced = format!("{head}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{chunk}", chunk.len());
    guard.webhook.disconnect();
    assert_refused(&guard, &guard.webhook.send_raw(unannounced.as_bytes()).unwrap(), 413, "40 MiB");
}

#[test]
fn a_review_is_judged_as_deep_as_the_api_server_nests_and_refused_far_deeper() {
    let guard = guard_without_a_cluster();
    let deepest = filled(&protected_review(), &nested(DEPTH_LIMIT - 1));
    assert_eq!(outcome(&guard.post(&deepest).unwrap().ok()["response"]), "deny protected");
    for depth in [DEPTH_LIMIT + 10, 1_000_000] {
        assert_refused(&guard, &guard.post(&filled(&protected_review(), &nested(depth))).unwrap(), 400, "nest");
    }

    // Field sets are the one part of an object that is walked.
    let mut review = protected_review();
    let entry = |manager| json!({"manager": manager, "operation": "Apply", "fieldsV1": PLACEHOLDER});
    review["request"]["oldObject"]["metadata"]["managedFields"] =
        json!([entry("pulumi-kubernetes-0a1b2c3d"), entry("pulumi-kubernetes-4e5f6a7b")]);
    let fields = r#"{"f:a":"#.repeat(DEPTH_LIMIT - 10) + "{}" + &"}".repeat(DEPTH_LIMIT - 10);
    assert_eq!(outcome(&guard.post(&filled(&review, &fields)).unwrap().ok()["response"]), "deny protected");
}

#[test]
fn the_largest_and_the_deepest_objects_that_the_api_server_stores_are_judged() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&widget_crd("deep"));
    api.install_crd(&crds::kustomization());
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);

    // Stored as one byte and sent as six, twice in an update's review.
    let largest = |length: usize| {
        let container = json!({"name": "main", "image": "shop:1", "args": ["<".repeat(length)]});
        let template = annotated(object("v1", "PodTemplate", "default", "largest"), "gcguard.dev/owner", "admin");
        protected(with(template, "template", json!({"spec": {"containers": [container]}})))
    };
    assert!(api.create(&largest(MIB * 3 / 2)).body.contains("too large"));
    let stored = api.create(&largest(MIB * 3 / 2 - 4096)).ok();
    let takeover = json!({"metadata": {"annotations": {"gcguard.dev/owner": "other"}}});
    api.patch_with(&stored, &takeover, "fieldManager=other").denied("takeover");
    api.delete(&stored).denied("protected");
    api.patch(&stored, &json!({"metadata": {"labels": null}})).ok();
    api.delete(&stored).ok();

    let create_nested = |object: &Value, depth: usize| {
        let body = filled(&with(object.clone(), "spec", PLACEHOLDER.into()), &nested(depth - 1));
        api.try_send("POST", &api.collection(object), "application/json", &body).unwrap()
    };
    let [kept, plain] = [protected(widget("deep", "default", "kept")), widget("deep", "default", "plain")];
    assert!(create_nested(&kept, DEPTH_LIMIT + 1).body.contains("max depth"));
    assert!(create_nested(&kept, DEPTH_LIMIT).is_ok() && create_nested(&plain, DEPTH_LIMIT).is_ok());
    api.delete(&kept).denied("protected");
    assert!(api.delete(&plain).is_ok());

    // A record that deep must not hide its neighbours.
    assert!(create_nested(&records::kustomization("default", "deep", &[]), DEPTH_LIMIT - 10).is_ok());
    let tracked = [api.put(&config_map("default", "tracked"))];
    api.put(&records::kustomization("default", "shop", &tracked));
    wait_until_guarded(api, &tracked[0]);
    api.delete(&tracked[0]).denied("tracked-object");
}
