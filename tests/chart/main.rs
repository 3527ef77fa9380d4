//! The Helm chart: what it renders, and what a real API server makes of that. tests/node runs it with real pods.

mod aggregated;
mod cases;
mod fairness;
mod handshake;
mod installed;
mod limits;
mod platforms;
mod render;
mod replay;
mod routing;
#[path = "../real/server.rs"]
mod server;

use std::path::Path;

use serde_json::Value;
use testkit::{Helm, Output, Shell};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/gcguard");

/// `helm template`, for the release `gcguard` in the namespace `gcguard`. `None` means that the test is skipped.
fn template(helm: Helm, values: &str) -> Option<Output> {
    let shell = Shell::new(Path::new("/nonexistent")).with_helm(helm)?.with_env("CHART", CHART);
    Some(shell.run_with_input(r#"helm template gcguard "$CHART" -n gcguard --kube-version 1.34.0 -f -"#, values))
}

struct Rendered(Vec<Value>);

impl Rendered {
    fn with(values: &str) -> Option<Self> {
        let text = template(Helm::V4, values)?.ok();
        Some(Self(text.split("\n---\n").map(testkit::yaml).filter(Value::is_object).collect()))
    }

    #[track_caller]
    fn find(&self, kind: &str) -> &Value {
        self.0.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind} is rendered"))
    }

    fn webhooks(&self) -> &[Value] {
        self.find("ValidatingWebhookConfiguration")["webhooks"].as_array().unwrap()
    }

    /// The validating entry `NAME.gcguard.dev`.
    #[track_caller]
    fn webhook(&self, name: &str) -> &Value {
        let found = self.webhooks().iter().find(|webhook| webhook["name"] == format!("{name}.gcguard.dev"));
        found.unwrap_or_else(|| panic!("no entry {name} is rendered"))
    }

    fn pod(&self) -> &Value {
        &self.find("Deployment")["spec"]["template"]["spec"]
    }
}
