//! Kyverno as a peer, on the same rule as OPA and with the same ready-made map, in its global context.
//!
//! It runs as a replica that is not the leader, with no reports, events or metrics. It has a cluster of its own, since
//! its CRDs would add to the kinds that a Namespace can hold.

use std::collections::BTreeMap;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};
use testkit::{ControlPlane, Identity, wait_until};

use crate::webhook::Webhook;
use crate::{load, throughput};

const FLAGS: [&str; 10] = [
    "--caSecretName=ca",
    "--tlsSecretName=tls",
    "--serverIP=127.0.0.1",
    "--webhookServerHost=127.0.0.1",
    "--controllerRuntimeMetricsAddress=0",
    "--autoUpdateWebhooks=false",
    "--admissionReports=false",
    "--disableMetrics",
    "--omitEvents=PolicyApplied,PolicyViolation,PolicySkipped",
    "-v=0",
];

const KEY: &str = "request.kind.group + '_' + request.kind.kind + '_' + oldObject.metadata.name";

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, field: &str, value: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    object[field] = value;
    object
}

/// One ConfigMap for each namespace, from key to owner.
fn store_inventory(plane: &ControlPlane, owners: usize) {
    let mut maps = BTreeMap::<String, Map<String, Value>>::new();
    for owner in 0..owners {
        let keys = load::references(owner).map(|it| format!("{}_{}_{}", it.group, it.kind, it.name));
        maps.entry(load::namespace(owner)).or_default().extend(keys.map(|key| (key, load::name(owner).into())));
    }
    plane.api().namespace("inventory");
    for (name, map) in maps {
        plane.api().put(&object("v1", "ConfigMap", "inventory", &name, "data", map.into()));
    }
}

fn install(plane: &ControlPlane, identity: &Identity) {
    let api = plane.api();
    api.namespace("kyverno");
    let [cert, key] =
        [&identity.cert_file, &identity.key_file].map(|it| BASE64_STANDARD.encode(std::fs::read(it).unwrap()));
    for name in ["ca", "tls"] {
        let mut secret = object("v1", "Secret", "kyverno", name, "data", json!({"tls.crt": cert, "tls.key": key}));
        secret["type"] = "kubernetes.io/tls".into();
        api.put(&secret);
    }
    let held = json!({"holderIdentity": "another-replica", "leaseDurationSeconds": 86_400});
    api.put(&object("coordination.k8s.io/v1", "Lease", "kyverno", "kyverno", "spec", held));

    let entry = json!({
        "kubernetesResource": {"group": "", "version": "v1", "resource": "configmaps", "namespace": "inventory"},
        "projections": [{"name": "all", "jmesPath": "object_from_lists([].metadata.name, [].data)"}],
    });
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["DELETE"]});
    let policy = json!({
        "validationActions": ["Deny"],
        "evaluation": {"background": {"enabled": false}},
        "matchConstraints": {"resourceRules": [rule]},
        "variables": [
            {"name": "owners", "expression": "globalContext.Get('tracked', 'all')[request.namespace]"},
            {"name": "key", "expression": KEY},
        ],
        "validations": [{
            "expression": "!(variables.key in variables.owners)",
            "messageExpression": "'[tracked-object] wanted by ' + variables.owners[variables.key]",
        }],
    });
    let objects = [
        object("kyverno.io/v2", "GlobalContextEntry", "", "tracked", "spec", entry),
        object("policies.kyverno.io/v1", "ValidatingPolicy", "", "tracked", "spec", policy),
    ];
    let file =
        plane.folder().write("policy.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    wait_until("Kyverno's CRDs are served", || {
        plane.shell().run(&format!("kubectl apply -f '{}'", file.display())).is_ok()
    });
}

pub fn start(owners: usize) -> Option<Webhook> {
    let Some((kyverno, crds)) = std::env::var_os("GCGUARD_KYVERNO").zip(std::env::var("GCGUARD_KYVERNO_CRDS").ok())
    else {
        println!("\nSKIPPED: the comparison with Kyverno. Set GCGUARD_KYVERNO and GCGUARD_KYVERNO_CRDS.");
        return None;
    };
    let plane = ControlPlane::start()?;
    plane.shell().run(&format!("kubectl create --recursive -f '{crds}'")).ok();
    store_inventory(&plane, owners);
    let mut webhook = Webhook::start("Kyverno", "/vpol/tracked", |folder, address, identity| {
        install(&plane, identity);
        let mut command = Command::new(kyverno);
        let names = ["NAMESPACE", "SERVICEACCOUNT_NAME", "DEPLOYMENT", "POD_NAME"];
        command.env_clear().env("HOME", folder.path()).envs(names.map(|name| (format!("KYVERNO_{name}"), "kyverno")));
        command.envs([("INIT_CONFIG", "kyverno"), ("METRICS_CONFIG", "kyverno-metrics")]);
        command.args(FLAGS).arg("--kubeconfig").arg(plane.kubeconfig());
        command.args(["--webhookServerPort", address.rsplit(':').next().unwrap()]);
        command
    });
    // It allows everything until it has the policy.
    let tracked = throughput::review(&load::references(1).next().unwrap());
    wait_until("Kyverno refuses a tracked object", || {
        throughput::post(&webhook.client, webhook.path, &tracked).body.contains("[tracked-object] wanted by payments-1")
    });
    // It works its projection out again for each ConfigMap that it finds.
    wait_until("Kyverno is idle", || {
        let used = webhook.process.cpu_seconds();
        std::thread::sleep(std::time::Duration::from_secs(1));
        webhook.process.cpu_seconds() - used < 0.05
    });
    webhook.plane = Some(plane);
    Some(webhook)
}
