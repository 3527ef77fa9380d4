//! The audit trail: annotations, Events, records, metrics and `gcguard audit`.

mod command;
mod monitoring;
mod records;
mod storm;

use serde_json::Value;
use testkit::{Api, ControlPlane, Guard, GuardBuilder, wait_for, yaml};

use crate::support::objects::{object, protected};
use crate::support::shipped_guard;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/gcguard");

pub fn install_crd(plane: &ControlPlane) {
    for name in ["auditrecords", "localauditrecords"] {
        plane.api().install_crd(&yaml(&std::fs::read_to_string(format!("{CHART}/crds/{name}.yaml")).unwrap()));
    }
}

/// A guard that keeps records, under one limit such as `count=5`.
pub fn recording(limit: &str) -> GuardBuilder {
    shipped_guard().flag("--record", format!("--record-max-{limit}"))
}

/// An object whose delete is refused with no read of the cluster.
fn protected_role(name: &str) -> Value {
    protected(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", name))
}

fn items(api: &Api, path: &str) -> Vec<Value> {
    api.get_path(path).ok()["items"].as_array().unwrap().clone()
}

fn records(api: &Api) -> Vec<Value> {
    items(api, "/apis/gcguard.dev/v1/auditrecords")
}

/// Waits for the record of this object to reach this count.
#[track_caller]
fn record_of(api: &Api, name: &str, count: u64) -> Value {
    wait_for(&format!("the record of {name} counts {count}"), || {
        records(api).into_iter().find(|record| record["finding"]["object"]["name"] == name && record["count"] == count)
    })
}

/// The value of one series, written as in the scrape.
#[track_caller]
pub fn metric(guard: &Guard, series: &str) -> u64 {
    let text = guard.metrics();
    let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {series} in:\n{text}")).parse().unwrap()
}
