//! Wrong deletes of one app's objects, on the spoke and on the hub.

use std::slice::from_ref;

use serde_json::Value;
use testkit::{HostDisk, crds};

use super::app::{App, Tool};
use super::fleet::Fleet;
use crate::objects::uids;
use crate::shapes::In;
use crate::workloads::{claim, until_running};

/// A running app, in a namespace of its name, whose claim is bound to a volume that would be wiped.
fn stateful<'a>(fleet: &'a Fleet, tool: Tool, name: &str) -> (App<'a>, [Value; 3], HostDisk) {
    let ns = fleet.namespace(name);
    let objects = [ns.running("web"), ns.service("web"), claim(name, "data")];
    let app = fleet.install(tool, name, &objects);
    let disk = HostDisk::bound_to(fleet.spoke.api(), &objects[2], name);
    until_running(&fleet.spoke, &objects[..1]);
    (app, objects, disk)
}

pub fn unguarded(fleet: &Fleet, tool: Tool) {
    let name = format!("lost-{tool}");
    let ns = fleet.namespace(&name);
    let objects = [ns.service("front"), ns.config("settings")];
    let _app = fleet.install(tool, &name, &objects);
    fleet.shell.run(&format!("kubectl -n {name} delete service front")).ok();
    fleet.until_gone(&objects[..1]);
    fleet.shell.run(&format!("kubectl delete namespace {name} --wait=false")).ok();

    let (app, stateful, disk) = stateful(fleet, tool, &format!("wiped-{tool}"));
    fleet.argo.shell.run(&app.delete_command()).ok();
    fleet.until_gone(&stateful);
    fleet.until_gone(from_ref(&disk.volume));
    fleet.until_gone(&objects);
}

pub fn stray_deletes(fleet: &Fleet, tool: Tool) {
    let name = format!("stray-{tool}");
    let ns = fleet.namespace(&name);
    let objects = [ns.service("front"), tool.forcing(&ns.config("replaced"))];
    let _app = fleet.install(tool, &name, &objects);
    let before = uids(fleet.spoke.api(), &objects);

    let delete = format!("kubectl -n {name} delete service front");
    let (traffic, denial) = fleet.refused(&delete, "tracked-object");
    let about = "A person deletes a Service that the hub has deployed.";
    traffic.keep("Service/front", "deny tracked-object", &format!("{tool}-by-hand"), about);
    assert_eq!(traffic.audit[0]["owners"][0]["name"], name);

    let (traffic, _) = fleet.refused(&format!("kubectl delete namespace {name} --wait=false"), "namespace-in-use");
    let about = "A person deletes the Namespace of an app that the hub has deployed.";
    traffic.keep(&format!("Namespace/{name}"), "deny namespace-in-use", &format!("{tool}-namespace-by-hand"), about);

    let (traffic, _) = fleet.refused(&format!("kubectl -n {name} delete configmap replaced"), "tracked-object");
    if tool == Tool::Argo {
        let about = "With Replace=true, Argo CD's field manager is the name of its binary.";
        traffic.keep("ConfigMap/replaced", "deny tracked-object", "argocd-replaced-by-hand", about);
    }
    assert_eq!(uids(fleet.spoke.api(), &objects), before);
    denial.run(&fleet.shell, "allow-delete");
    fleet.by_hand(&format!("{tool}: delete a Service after an override"), &delete, &objects[..1]);
}

pub fn app_with_a_claim(fleet: &Fleet, tool: Tool) {
    let name = format!("stateful-{tool}");
    let (app, objects, disk) = stateful(fleet, tool, &name);
    let before = uids(fleet.spoke.api(), &objects);
    let (traffic, denial) = fleet.refused_on_hub(&app.delete_command(), "data-loss");
    let about = "A person deletes an app whose record lists a claim on its spoke.";
    traffic.keep(&format!("{}/{name}", tool.kind()), "deny data-loss", &format!("{tool}-delete-with-claim"), about);
    assert!(fleet.hub.api().is_intact(&app.object));
    assert_eq!(uids(fleet.spoke.api(), &objects), before);

    // The hub's override is not known to the spoke, whose own guard still keeps the claim.
    denial.run(&fleet.argo.shell, "allow-delete");
    let traffic = fleet.spoke.until_denied("data-loss", || drop(fleet.argo.shell.run(&app.delete_command()).ok()));
    let about = "The hub deletes a claim whose volume would be wiped.";
    traffic.keep("PersistentVolumeClaim/data", "deny data-loss", &format!("{tool}-claim"), about);
    assert_eq!(uids(fleet.spoke.api(), &objects[2..]), before[2..]);
    traffic.denial("data-loss").run(&fleet.shell, "allow-delete");
    fleet.hub.until_gone(&[&app.object]);
    fleet.until_gone(&objects);
    fleet.until_gone(from_ref(&disk.volume));
}

/// In the order that the manual gives: the spoke first.
pub fn retiring_an_app_with_a_claim(fleet: &Fleet, tool: Tool) {
    let name = format!("retired-{tool}");
    let (app, objects, disk) = stateful(fleet, tool, &name);
    fleet.legitimate(&format!("{tool}: retire an app with its data, after an override on each cluster"), || {
        fleet.shell.run(&format!("gcguard allow pvc/data -n {name} --reason retired")).ok();
        let owner = format!("{}/{name} -n {}", tool.kind().to_lowercase(), app.namespace());
        fleet.argo.shell.run(&format!("gcguard allow {owner} --reason retired")).ok();
        app.remove(&objects);
        fleet.until_gone(from_ref(&disk.volume));
    });
}

pub fn app_with_a_namespace(fleet: &Fleet, tool: Tool) {
    let name = format!("home-{tool}");
    let ns = In(&name);
    let objects = [ns.namespace(), ns.service("web")];
    let platform = fleet.install(tool, &name, &objects);
    let owner = format!("{}/{name}", tool.kind());
    let theirs = [ns.config("orders"), claim(ns.0, "orders")];
    let tenant = fleet.install(tool, &format!("tenant-{tool}"), &theirs[..1]);
    let (traffic, _) = fleet.refused_on_hub(&platform.delete_command(), "namespace-in-use");
    let about = "A person deletes an app whose Namespace on the spoke holds another app's object.";
    traffic.keep(&owner, "deny namespace-in-use", &format!("{tool}-delete-with-shared-namespace"), about);

    tenant.deploy(&theirs);
    tenant.until_recorded();
    let refused = fleet.hub.watch(|| assert!(!fleet.argo.shell.run(&platform.delete_command()).is_ok()));
    refused.denial("data-loss").names(&[&name]);
    uids(fleet.spoke.api(), &[&objects[..], &theirs].concat());

    tenant.update("prune a claim that was never bound", &theirs[..1], &theirs[1..]);
    tenant.until_recorded();
    tenant.remove(&theirs);
    let seen = fleet.legitimate(&format!("{tool}: delete an app with its Namespace"), || platform.remove(&objects));
    let about = "A person deletes an app whose Namespace on the spoke no other app uses.";
    seen.hub.keep(&owner, "warn namespace-in-use", &format!("{tool}-delete-with-namespace"), about);
}

/// Flux deletes an app's CRDs, and Argo CD leaves them.
pub fn app_with_a_crd(fleet: &Fleet) {
    let crd = crds::schemaless("example.com", "Widget", "Namespaced", &["v1"]);
    let theirs = In("default").widget("theirs");
    let app = fleet.install(Tool::Argo, "definitions", from_ref(&crd));
    let _tenant = fleet.install(Tool::Flux, "widgets", from_ref(&theirs));
    let seen = fleet.legitimate("argocd: delete an app with a CRD", || app.remove(&[]));
    let about = "An Application whose record lists a CRD is deleted, which leaves the CRD on the spoke.";
    seen.hub.keep("Application/definitions", "allow", "argocd-delete-with-crd", about);

    let app = fleet.install(Tool::Flux, "definitions", from_ref(&crd));
    let (traffic, _) = fleet.refused_on_hub(&app.delete_command(), "crd-in-use");
    let about = "A person deletes a Kustomization whose CRD on the spoke has another app's instance.";
    traffic.keep("Kustomization/definitions", "deny crd-in-use", "flux-delete-with-crd", about);

    let mut shown = String::new();
    let traffic = fleet.spoke.until_denied("crd-in-use", || shown = app.try_deploy(&[]).unwrap_err());
    assert!(shown.contains("[crd-in-use]"), "{shown}");
    let about = "The hub prunes a CRD that has another app's instance.";
    traffic.keep("CustomResourceDefinition/widgets.example.com", "deny crd-in-use", "flux-prune-crd", about);
    uids(fleet.spoke.api(), &[crd.clone(), theirs]);
    app.deploy(&[crd]);
}
