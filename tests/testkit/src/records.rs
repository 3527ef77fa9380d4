//! What both the tests and the benchmark store in a tool's name.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

/// A Helm release Secret that holds these bytes.
pub fn helm_secret(namespace: &str, release: &str, version: u32, status: &str, packed: &[u8]) -> Value {
    let labels = json!({"owner": "helm", "name": release, "status": status, "version": version.to_string()});
    json!({
        "apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1",
        "metadata": {"name": format!("sh.helm.release.v1.{release}.v{version}"), "namespace": namespace, "labels": labels},
        "data": {"release": BASE64_STANDARD.encode(BASE64_STANDARD.encode(packed))},
    })
}
