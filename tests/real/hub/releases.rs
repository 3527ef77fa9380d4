//! A HelmRelease on the hub, whose release is stored on the spoke.

use std::slice::from_ref;

use serde_json::{Value, json};
use testkit::HostDisk;

use super::app::remote;
use super::fleet::{Fleet, Seen};
use crate::flux::helm::{Release, values};
use crate::objects::{condition, name, object, uids};
use crate::shapes::{Edit, In, uid};
use crate::workloads::{claim, until_running};

/// It is named after the namespace on the spoke.
fn install<'a>(fleet: &'a Fleet, ns: In, objects: &[Value]) -> Release<'a> {
    let mut release = Release::declare(&fleet.flux, "flux-system", ns.0, objects);
    release.object = remote(&release.object);
    for field in ["targetNamespace", "storageNamespace", "releaseName"] {
        release.object["spec"][field] = ns.0.into();
    }
    release.object["spec"]["install"] = json!({"disableWait": true});
    release.object["spec"]["upgrade"] = json!({"disableWait": true});
    fleet.hub.api().put(&release.object);
    fleet.flux.ready(&release.object, |_| true);
    release
}

fn record(ns: In, revision: u32) -> Value {
    object("v1", "Secret", ns.0, &format!("sh.helm.release.v1.{}.v{revision}", ns.0))
}

#[track_caller]
fn uninstall(fleet: &Fleet, what: &str, release: &Release, objects: &[Value]) -> Seen {
    fleet.legitimate(what, || {
        fleet.hub.api().delete(&release.object).ok();
        fleet.hub.until_gone(&[&release.object]);
        fleet.until_gone(objects);
    })
}

pub fn upgrades(fleet: &Fleet) {
    let ns = fleet.namespace("charted");
    let objects = [ns.running("web"), ns.service("web"), ns.running("worker"), ns.config("old")];
    let release = install(fleet, ns, &objects);
    let upgrade = |what: &str, spec: &Value, dropped: &[Value]| {
        fleet.legitimate(&format!("HelmRelease: {what}"), || {
            uids(fleet.spoke.api(), dropped);
            release.set(spec);
            fleet.flux.ready(&release.object, |_| true);
            fleet.until_gone(dropped);
        })
    };
    let seen = upgrade("drop a ConfigMap", &values(&objects[..3]), &objects[3..]);
    seen.spoke.keep(
        "ConfigMap/old",
        "allow",
        "helm-upgrade",
        "The hub's helm-controller deletes what an upgrade drops.",
    );
    let hook = ns.config("hook").annotated("helm.sh/hook", "pre-upgrade");
    let with_hook = |objects: &[Value]| values(&[objects, from_ref(&hook)].concat());
    upgrade("drop a running workload", &with_hook(&objects[..2]), &objects[2..3]);
    let first_run = uid(&fleet.spoke, &hook);
    upgrade(
        "run a hook again, and trim the history",
        &with_hook(&objects[..1]).set("/maxHistory", 2),
        &[record(ns, 1)],
    );
    assert_ne!(uid(&fleet.spoke, &hook), first_run);
    let seen = uninstall(fleet, "HelmRelease: uninstall", &release, &[objects[0].clone(), record(ns, 4)]);
    seen.spoke.keep("Deployment/web", "allow", "helm-uninstall", "The hub's helm-controller uninstalls a release.");
}

pub fn stray_delete(fleet: &Fleet) {
    let ns = fleet.namespace("stray-helm");
    let front = ns.service("front");
    let _release = install(fleet, ns, from_ref(&front));
    let (traffic, _) = fleet.refused("kubectl -n stray-helm delete service front", "tracked-object");
    let about = "A person deletes part of a release whose HelmRelease is on the hub.";
    traffic.keep("Service/front", "deny tracked-object", "helm-by-hand", about);
    assert!(fleet.spoke.api().is_intact(&front));
}

/// A HelmRelease's delete passes on the hub. The spoke then refuses the uninstall before anything goes.
pub fn with_a_claim(fleet: &Fleet) {
    let ns = fleet.namespace("stateful-helm");
    let objects = [ns.running("web"), ns.service("web"), claim(ns.0, "data")];
    let release = install(fleet, ns, &objects);
    let _disk = HostDisk::bound_to(fleet.spoke.api(), &objects[2], ns.0);
    until_running(&fleet.spoke, &objects[..1]);
    let before = uids(fleet.spoke.api(), &objects);
    let traffic = fleet.spoke.until_denied("unsafe-release", || drop(fleet.hub.api().delete(&release.object).ok()));
    fleet.hub.until("the uninstall has failed", || {
        condition(&fleet.hub.api().get(&release.object).ok(), "Ready")["reason"] == "UninstallFailed"
    });
    assert_eq!(uids(fleet.spoke.api(), &objects), before);
    let about = "The hub's helm-controller begins to uninstall a release whose volume would be wiped.";
    traffic.keep(
        &format!("Secret/{}", name(&record(ns, 1))),
        "deny unsafe-release",
        "helm-uninstall-with-claim",
        about,
    );
    traffic.denial("unsafe-release").run(&fleet.shell, "allow-release");
    fleet.hub.until_gone(&[&release.object]);
    fleet.until_gone(&objects);
}
