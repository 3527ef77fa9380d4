//! The chart's own webhook rules and RBAC, so that tests run what users install.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{ControlPlane, wait_until, yaml};

pub(crate) const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/gcguard");

impl ControlPlane {
    /// The chart's `webhooks` for a policy's body, all failing closed: a failed call must not look like an allow.
    pub fn chart_webhooks(&self, policy: &str) -> Vec<Value> {
        let mut webhooks = self.shipped_webhooks(policy);
        for webhook in &mut webhooks {
            webhook["failurePolicy"] = "Fail".into();
        }
        webhooks
    }

    /// The same, each with the failure policy that the chart gives it.
    pub fn shipped_webhooks(&self, policy: &str) -> Vec<Value> {
        let configuration = self.rendered(policy, "ValidatingWebhookConfiguration");
        configuration["webhooks"].as_array().expect("the chart has webhooks").clone()
    }

    /// The entries of the chart's mutating configuration.
    pub fn chart_signers(&self, policy: &str) -> Vec<Value> {
        self.rendered(policy, "MutatingWebhookConfiguration")["webhooks"].as_array().expect("it has webhooks").clone()
    }

    /// The kubeconfig of a new ServiceAccount that has the chart's roles for a policy's body, and no more. Its own
    /// namespace is `default`.
    pub fn chart_kubeconfig(&self, policy: &str, has_flow_schema: bool) -> PathBuf {
        static ACCOUNTS: AtomicU32 = AtomicU32::new(0);
        let name = format!("gcguard-{}", ACCOUNTS.fetch_add(1, Ordering::Relaxed));
        let mut role = self.rendered(policy, "ClusterRole");
        role["metadata"]["name"] = name.as_str().into();
        self.api().put(&role);
        self.api().grant(&name, &format!("system:serviceaccount:default:{name}"));
        let mut role = self.rendered(policy, "Role");
        role["metadata"] = json!({"namespace": "default", "name": name});
        let mut binding = self.rendered(policy, "RoleBinding");
        (binding["metadata"], binding["roleRef"]["name"]) = (role["metadata"].clone(), name.as_str().into());
        binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": "default", "name": name}]);
        self.api().put(&role);
        self.api().put(&binding);
        let token = self.api().service_account_token("default", &name);
        let account = self.api().with_token(&token);
        wait_until("the chart's role is in effect", || account.get_path("/api/v1/namespaces/default").is_ok());
        if has_flow_schema {
            self.api().put(&self.rendered(policy, "PriorityLevelConfiguration"));
            let mut schema = self.rendered(policy, "FlowSchema");
            schema["metadata"]["name"] = name.as_str().into();
            schema["spec"]["rules"][0]["subjects"][0]["serviceAccount"] = json!({"namespace": "default", "name": name});
            let uid = self.api().put(&schema)["metadata"]["uid"].take();
            let is_used = || account.get_path("/version").header("x-kubernetes-pf-flowschema-uid") == uid.as_str();
            wait_until("the chart's FlowSchema is in effect", is_used);
        }
        self.write_kubeconfig(self.address(), &token)
    }

    /// The object of this kind that is named after the release.
    fn rendered(&self, policy: &str, kind: &str) -> Value {
        static RENDERED: Mutex<BTreeMap<String, Vec<Value>>> = Mutex::new(BTreeMap::new());
        let mut rendered = RENDERED.lock();
        let objects = rendered.entry(policy.to_owned()).or_insert_with(|| self.render(policy));
        let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == "gcguard");
        found.unwrap_or_else(|| panic!("the chart renders no {kind} gcguard")).clone()
    }

    fn render(&self, policy: &str) -> Vec<Value> {
        let policy = Some(yaml(policy)).filter(Value::is_object).unwrap_or_else(|| json!({}));
        let values = json!({"policy": policy, "webhook": {"timeoutSeconds": 30}});
        let shell = self.shell().with_program("helm", &self.helm).with_env("CHART", CHART);
        let line = r#"helm template gcguard "$CHART" --namespace gcguard --kube-version 1.34.0 --values -"#;
        let manifest = shell.run_with_input(line, &values.to_string()).ok();
        serde_saphyr::from_multiple(&manifest).expect("Helm prints YAML")
    }
}
