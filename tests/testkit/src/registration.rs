//! Pointing the API server at a webhook on loopback.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::{Api, ControlPlane, Guard, Response, wait_until};

pub const VALIDATING: &str = "ValidatingWebhookConfiguration";
pub const MUTATING: &str = "MutatingWebhookConfiguration";
const PROBE_LABEL: &str = "testkit.gcguard.dev/probe";

impl Guard {
    /// Registers this guard with the chart's rules, in place of any other, and waits until the API server calls it.
    pub fn register(&self, plane: &ControlPlane) {
        let (url, ca_bundle) = (self.url(), self.identity.ca_bundle());
        plane.register(MUTATING, &plane.chart_signers(&self.policy), &url, &ca_bundle);
        plane.register(VALIDATING, &plane.chart_webhooks(&self.policy), &url, &ca_bundle);
    }
}

impl ControlPlane {
    /// The `webhooks` of a configuration that sends every delete and update, unlike the chart's.
    pub fn default_webhooks(&self) -> Vec<Value> {
        let ignored = "!(request.resource.resource in ['pods', 'nodes', 'events', 'leases'])";
        vec![json!({
            "name": "all.gcguard.dev", "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun",
            "rules": [{"operations": ["DELETE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}],
            "matchConditions": [{"name": "intercepted", "expression": ignored}],
            "failurePolicy": "Fail", "timeoutSeconds": 30,
        })]
    }

    /// Registers these webhooks at `url`, in place of the last ones, and waits until that is in effect.
    pub fn register_webhooks(&self, webhooks: &[Value], url: &str, ca_bundle: &str) {
        self.register(VALIDATING, webhooks, url, ca_bundle);
    }

    fn register(&self, kind: &str, webhooks: &[Value], url: &str, ca_bundle: &str) {
        static REGISTRATIONS: AtomicU32 = AtomicU32::new(0);
        let mark = format!("registration{}x", REGISTRATIONS.fetch_add(1, Ordering::Relaxed));
        let mut webhooks = webhooks.to_vec();
        webhooks.push(probe_webhook(kind, &mark));
        for webhook in &mut webhooks {
            point_at(webhook, url, ca_bundle);
        }
        let mut configuration = configuration(kind);
        configuration["webhooks"] = webhooks.into();
        self.api().put(&configuration);
        wait_until("the webhook's registration is in effect", || probe(self.api(), kind).body.contains(&mark));
    }

    /// Switches the guard off, and waits until that is in effect.
    pub fn unregister(&self) {
        for kind in [VALIDATING, MUTATING] {
            let response = self.api().delete(&configuration(kind));
            assert!(response.is_ok() || response.status == 404, "{response:?}");
            wait_until("the webhook's registration is gone", || probe(self.api(), kind).is_ok());
        }
    }
}

/// Makes an entry call `url`. One of the chart's keeps its own route.
pub fn point_at(webhook: &mut Value, url: &str, ca_bundle: &str) {
    let route = webhook["clientConfig"]["service"]["path"].as_str().unwrap_or("/validate");
    webhook["clientConfig"] = json!({"url": url.replace("/validate", route), "caBundle": ca_bundle});
}

pub fn configuration(kind: &str) -> Value {
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "gcguard"}})
}

/// The API server takes up a configuration some time after storing it, and all at once. This extra webhook shows when:
/// its condition fails on the probe with an error that quotes `mark`. It calls nobody, so it leaves no audit line.
fn probe_webhook(kind: &str, mark: &str) -> Value {
    json!({
        "name": "probe.testkit.gcguard.dev", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["podtemplates"]}],
        "objectSelector": {"matchLabels": {PROBE_LABEL: kind}},
        "matchConditions": [{"name": "fails", "expression": format!("object.{mark} == 1")}],
        "failurePolicy": "Fail",
    })
}

fn probe(api: &Api, kind: &str) -> Response {
    let template = json!({
        "apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "probe", "labels": {PROBE_LABEL: kind}},
        "template": {"spec": {"containers": [{"name": "probe", "image": "probe"}]}},
    });
    api.send("POST", "/api/v1/namespaces/default/podtemplates?dryRun=All", "application/json", &template)
}
