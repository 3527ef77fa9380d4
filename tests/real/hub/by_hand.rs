//! What people and operators rightly delete on the spoke, among the hub's objects.

use std::slice::from_ref;

use serde_json::{Value, json};

use super::app::Tool;
use super::fleet::Fleet;
use crate::objects::{job, name, object};
use crate::record::list;
use crate::shapes::{Edit, In};
use crate::workloads::{cron_job, stateful_set, until_running};

/// The Pods of a workload, once it has so many that all run.
fn pods(fleet: &Fleet, ns: In, app: &str, count: usize) -> Vec<Value> {
    let mut pods = Vec::new();
    fleet.hub.until(&format!("{app} has {count} Pods"), || {
        pods = list(fleet.spoke.api(), &format!("/api/v1/namespaces/{}/pods?labelSelector=app%3D{app}", ns.0));
        pods.len() == count && pods.iter().all(|pod| pod["status"]["phase"] == "Running")
    });
    pods
}

pub fn workloads(fleet: &Fleet, tool: Tool) {
    let app = format!("by-hand-{tool}");
    let ns = fleet.namespace(&app);
    let migration = job(ns.0, "migration", "example.com/migrate:1");
    let objects = [ns.running("web"), stateful_set(ns.0, "cache"), cron_job(ns.0, "report"), migration.clone()];
    let _app = fleet.install(tool, &app, &objects);
    let kubectl = |what: &str, arguments: &str, deleted: &[Value]| {
        fleet.by_hand(&format!("{tool}: {what}"), &format!("kubectl -n {app} {arguments}"), deleted)
    };
    kubectl("restart a Deployment", "rollout restart deployment/web", &pods(fleet, ns, "web", 1));
    kubectl("restart a StatefulSet", "rollout restart statefulset/cache", &pods(fleet, ns, "cache", 1));
    kubectl("delete a Pod", "delete pod -l app=web --wait=false", &pods(fleet, ns, "web", 1));
    pods(fleet, ns, "web", 1);
    let sets = list(fleet.spoke.api(), &format!("/apis/apps/v1/namespaces/{app}/replicasets"));
    kubectl("delete a Deployment's ReplicaSets", "delete replicaset --all --wait=false", &sets);
    kubectl("scale a Deployment to nothing", "scale deployment/web --replicas=0", &pods(fleet, ns, "web", 1));

    fleet.shell.run(&format!("kubectl -n {app} create job once --from=cronjob/report")).ok();
    kubectl("delete a Job made from a CronJob", "delete job once", &[object("batch/v1", "Job", ns.0, "once")]);
    fleet
        .hub
        .until("the Job has ended", || !fleet.spoke.api().get(&migration).ok()["status"]["completionTime"].is_null());
    let deleted = kubectl("delete the hub's finished Job", "delete job migration", &[migration]);
    deleted.keep(
        "Job/migration",
        "allow",
        &format!("{tool}-finished-job"),
        "A person clears away the hub's finished Job.",
    );
}

pub fn copies(fleet: &Fleet, tool: Tool) {
    let app = format!("copies-{tool}");
    let ns = fleet.namespace(&app);
    let api = fleet.spoke.api();
    let settings = ns.config("settings");
    let objects = [ns.running("web"), ns.service("web"), settings.clone()];
    let _app = fleet.install(tool, &app, &objects);
    until_running(&fleet.spoke, &objects[..1]);
    let endpoints = object("v1", "Endpoints", ns.0, "web");
    fleet.hub.until("the Service has Endpoints", || api.is_intact(&endpoints));
    let line = format!("kubectl -n {app} delete endpoints web --wait=false");
    fleet.by_hand(&format!("{tool}: delete a Service's Endpoints"), &line, &[endpoints]);

    let slices = || list(api, &format!("/apis/discovery.k8s.io/v1/namespaces/{app}/endpointslices"));
    fleet.hub.until("the Service has an EndpointSlice", || !slices().is_empty());
    let line = format!("kubectl -n {app} delete endpointslice --all --wait=false");
    fleet.by_hand(&format!("{tool}: delete a Service's EndpointSlice"), &line, &slices());

    let debugger = api.put(&ns.running("debugger"));
    until_running(&fleet.spoke, from_ref(&debugger));
    let line = format!("kubectl -n {app} delete deployment debugger");
    fleet.by_hand(&format!("{tool}: delete a person's own Deployment beside the hub's"), &line, &[debugger]);

    let original = api.get(&settings).ok();
    let with_marks = |object: Value| {
        let marks = &original["metadata"];
        object
            .set("/metadata/labels", marks["labels"].clone())
            .set("/metadata/annotations", marks["annotations"].clone())
    };
    let operator = api.as_service_account("operators", "reflector");
    let parent = json!([{
        "apiVersion": "v1", "kind": "ConfigMap", "name": name(&settings), "uid": original["metadata"]["uid"], "controller": true,
    }]);
    let child = with_marks(ns.secret("child")).set("/metadata/ownerReferences", parent);
    operator.create(&child).ok();
    let seen = fleet.legitimate(&format!("{tool}: an operator deletes a child that copied the marks"), || {
        operator.delete(&child).ok();
        fleet.until_gone(from_ref(&child));
    });
    let about = "An operator deletes a child that has its parent's marks.";
    seen.spoke.keep("Secret/child", "allow", &format!("{tool}-operators-child"), about);

    let copy = ns.config("copy");
    let rename = "sed 's/^  name: settings$/  name: copy/'";
    fleet.shell.run(&format!("kubectl -n {app} get configmap settings -o yaml | {rename} | kubectl create -f -")).ok();
    let line = format!("kubectl -n {app} delete configmap copy");
    let deleted = fleet.by_hand(&format!("{tool}: delete a copy that a person made"), &line, &[copy]);
    deleted.keep("ConfigMap/copy", "allow", &format!("{tool}-copy"), "A person deletes a copy of the hub's object.");

    let trial = format!("trial-{tool}");
    let copy = with_marks(fleet.namespace(&trial).config("settings"));
    api.create(&copy).ok();
    let line = format!("kubectl delete namespace {trial} --wait=false");
    let deleted = fleet.by_hand(&format!("{tool}: delete a Namespace that holds only a copy"), &line, &[copy]);
    let about = "A person deletes a Namespace that holds only a copy of the hub's object.";
    deleted.keep(&format!("Namespace/{trial}"), "allow", &format!("{tool}-namespace-of-copies"), about);
}
