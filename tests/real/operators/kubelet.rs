//! Plays the scheduler and the kubelet of one node.
//!
//! Unlike the testkit's, it starts a Pod only once its claims are bound. Otherwise a Job could end before its claim has a
//! volume, and the delete of that claim would pass because there is nothing to lose.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use testkit::Api;

use crate::objects::{name, object, with};
use crate::record::list;
use crate::routine::Routine;

const NODE: &str = "worker";

/// What stands in for the containers of a Pod that keeps running. It is called before the Pod is reported ready.
pub type Containers = fn(&Api, &Value, Ipv4Addr);

pub fn start(api: &Api, containers: Containers) -> Routine {
    // VolSync asks for its mover's log. Since the Node has no address, the API server dials nothing for it.
    api.put(&object("v1", "Node", "", NODE));
    let api = api.clone();
    Routine::start(move || {
        for pod in list(&api, "/api/v1/pods") {
            if !pod["metadata"]["deletionTimestamp"].is_null() {
                let preconditions = json!({"uid": pod["metadata"]["uid"]});
                api.delete_with(&pod, &json!({"gracePeriodSeconds": 0, "preconditions": preconditions}));
            } else if pod["status"]["phase"] == "Pending" && has_its_volumes(&api, &pod) {
                schedule(&api, &pod);
                run(&api, &pod, containers);
            }
        }
    })
}

fn has_its_volumes(api: &Api, pod: &Value) -> bool {
    let namespace = pod["metadata"]["namespace"].as_str().unwrap();
    let volumes = pod["spec"]["volumes"].as_array().into_iter().flatten();
    let mut claims = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    claims.all(|claim| {
        api.get(&object("v1", "PersistentVolumeClaim", namespace, claim)).json()["status"]["phase"] == "Bound"
    })
}

/// Only a Pod that is on a node keeps its claims from going.
fn schedule(api: &Api, pod: &Value) {
    let binding = with(object("v1", "Binding", "", name(pod)), "/target/name", NODE);
    api.send("POST", &format!("{}/binding", api.path(pod)), "application/json", &binding);
}

fn run(api: &Api, pod: &Value, containers: Containers) {
    let status = if pod["spec"]["restartPolicy"] == "Always" {
        let address = next_address();
        containers(api, pod, address);
        let conditions = ["ContainersReady", "Ready"].map(|kind| json!({"type": kind, "status": "True"}));
        json!({"phase": "Running", "podIP": address, "conditions": conditions})
    } else {
        json!({"phase": "Succeeded"})
    };
    api.send("PATCH", &format!("{}/status", api.path(pod)), "application/merge-patch+json", &json!({"status": status}));
}

/// A loopback address that no other Pod of this test process has.
fn next_address() -> Ipv4Addr {
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 1, 0, 1).to_bits());
    NEXT.fetch_add(1, Ordering::Relaxed).into()
}
