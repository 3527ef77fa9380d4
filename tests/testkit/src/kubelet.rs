//! Plays the kubelet, for a control plane with no nodes: every Pod becomes ready.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Api;

/// It stops when it is dropped.
pub struct Kubelet {
    _running: Sender<()>,
}

impl Kubelet {
    /// What makes Pods of Deployments and StatefulSets, for `PlaneBuilder::controllers`.
    pub const CONTROLLERS: &str =
        "deployment-controller,replicaset-controller,statefulset-controller,serviceaccount-controller";

    pub fn start(api: &Api) -> Self {
        let (api, (running, stopped)) = (api.clone(), mpsc::channel());
        std::thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout) {
                start_pods(&api);
            }
        });
        Self { _running: running }
    }
}

/// A call may fail: the Pod has gone, or the control plane has.
fn start_pods(api: &Api) -> Option<()> {
    let pending =
        api.try_send("GET", "/api/v1/pods?fieldSelector=status.phase%3DPending", "application/json", &[]).ok()?;
    for pod in serde_json::from_str::<Value>(&pending.body).ok()?["items"].as_array()? {
        // A Job's Pod ends at once.
        let (phase, ready) =
            if pod["spec"]["restartPolicy"] == "Always" { ("Running", "True") } else { ("Succeeded", "False") };
        let ready = json!({"type": "Ready", "status": ready, "lastTransitionTime": "2020-01-01T00:00:00Z"});
        let status = json!({"status": {"phase": phase, "conditions": [ready]}}).to_string();
        let [namespace, name] = ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap_or_default());
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/status");
        api.try_send("PATCH", &path, "application/merge-patch+json", status.as_bytes()).ok()?;
    }
    Some(())
}
