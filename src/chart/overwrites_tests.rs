//! The entry for a Secret's changes on a real API server, held to its Rust form and to what each case expects.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testkit::{Api, ControlPlane, yaml};

use super::routing_tests::{agreed, prepare, register, summary};

const OFF: &str = "{policy: {}, webhook: {systemNamespaces: [], systemUsers: ['eks:*'], failClosedGroups: ['*']}}";
const OPERATOR: &str = "system:serviceaccount:default:operator";
const CHANGE: &str = "{data: {a: bmV3}}";
const CONTROLLED: &str =
    "{metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a, controller: true}]}}";
const OWNED: &str = "{metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a}]}}";
const ISSUED: &str = "{metadata: {annotations: {cert-manager.io/certificate-name: web}}}";
const TOKEN: &str = "{type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: default}}}";

/// The Secret, which has the keys `a` and `b` unless it says otherwise, the user, the patch, and whether that is sent.
const CASES: [(&str, &str, &str, bool); 26] = [
    ("{}", "ann", CHANGE, true),
    ("{}", "ann", "{data: {a: null}}", true),
    ("{}", "ann", "{data: null}", true),
    ("{}", "ann", "{data: {a: ''}}", true),
    ("{}", "ann", "{stringData: {a: new}}", true),
    ("{}", "ann", "{data: {c: bmV3}}", false),
    ("{}", "ann", "{stringData: {a: old}}", false),
    ("{}", "ann", "{metadata: {labels: {new: a}}}", false),
    ("{data: {}}", "ann", CHANGE, false),
    ("{data: {a: ''}}", "ann", "{data: {c: bmV3}}", false),
    ("{}", OPERATOR, CHANGE, true),
    ("{}", "system:serviceaccount:kube-system:generic-garbage-collector", CHANGE, false),
    ("{}", "system:node:a", CHANGE, false),
    ("{}", "eks:addon-manager", CHANGE, false),
    (CONTROLLED, OPERATOR, CHANGE, false),
    (CONTROLLED, "ann", CHANGE, true),
    (OWNED, OPERATOR, CHANGE, true),
    (ISSUED, OPERATOR, CHANGE, false),
    (ISSUED, "ann", CHANGE, true),
    (TOKEN, "ann", CHANGE, false),
    ("{type: helm.sh/release.v1}", "ann", CHANGE, false),
    ("{type: example.com/key}", "ann", CHANGE, true),
    ("{metadata: {labels: {tfstate: 'true'}}}", "ann", CHANGE, false),
    ("{metadata: {namespace: gcguard}}", "ann", CHANGE, false),
    ("{metadata: {namespace: preview}}", "ann", CHANGE, false),
    ("{metadata: {namespace: kube-system}}", "ann", CHANGE, true),
];

fn store(api: &Api, name: &str, mut secret: Value) -> Value {
    secret["apiVersion"] = "v1".into();
    secret["kind"] = "Secret".into();
    secret["metadata"]["name"] = name.into();
    if secret["metadata"]["namespace"].is_null() {
        secret["metadata"]["namespace"] = "default".into();
    }
    if secret["data"].is_null() {
        secret["data"] = json!({"a": "b2xk", "b": "b2xk"});
    }
    api.create(&secret).ok()
}

#[track_caller]
fn is_sent(api: &Api, user: &str, secret: &Value, patch: &Value, query: &str) -> bool {
    let group = if user.starts_with("system:node:") { "system:nodes" } else { "system:masters" };
    let answer = api.as_user(user, &[group]).patch_with(secret, patch, query);
    let called = agreed(&answer).unwrap_or_else(|| panic!("{}: {}", secret["metadata"]["name"], summary(&answer)));
    assert!(called.iter().all(|entry| entry == "secrets"), "{called:?}");
    !called.is_empty()
}

#[test]
fn only_an_update_that_loses_a_value_is_sent_and_only_with_undo_on() {
    let Some(plane) = ControlPlane::start() else { return };
    let api = plane.api();
    prepare(api);
    let Some(()) = register(&plane, OFF, "off") else { return };
    assert!(!is_sent(api, "ann", &store(api, "off", json!({})), &yaml(CHANGE), ""));

    register(&plane, &OFF.replace("policy: {}", "policy: {undo: {enabled: true}}"), "on").unwrap();
    for (number, (secret, user, patch, expected)) in CASES.into_iter().enumerate() {
        let stored = store(api, &format!("case-{number}"), yaml(secret));
        assert_eq!(is_sent(api, user, &stored, &yaml(patch), ""), expected, "{user} patches {secret} with {patch}");
    }
    assert!(!is_sent(api, "ann", &store(api, "dry", json!({})), &yaml(CHANGE), "dryRun=All"));

    // The costliest updates: nearly 1 MiB, and every key has to be compared. A condition that fails would fail the patch.
    for (keys, expected) in [(1, false), (1_000, false), (1_001, true), (20_000, true)] {
        let value = BASE64_STANDARD.encode(vec![b'x'; 1_000_000 / keys / 3 * 3 / (1 + keys / 10_000)]);
        let data: Value = (0..keys).map(|number| (format!("k{number}"), value.clone())).collect();
        let stored = store(api, &format!("keys-{keys}"), json!({"data": data}));
        assert_eq!(is_sent(api, "ann", &stored, &yaml(CHANGE), ""), expected, "a key is added to {keys}");
        assert!(is_sent(api, "ann", &stored, &json!({"data": {"k0": "bmV3"}}), ""));
    }
}
