//! What either tool rightly deletes on the spoke.

use std::slice::from_ref;

use serde_json::{Value, json};
use testkit::{HostDisk, crds};

use super::app::{App, Tool};
use super::fleet::Fleet;
use crate::objects::{immutable, job, object, uids};
use crate::shapes::{Edit, In};
use crate::stage::Traffic;
use crate::workloads::{binding, claim, cron_job, naming, role, stateful_set, until_running};

/// An app, and what its newest commit holds.
struct Source<'a> {
    app: App<'a>,
    objects: Vec<Value>,
}

impl Source<'_> {
    /// Commits the `added` objects in place of those of the same name, and of the `dropped` ones, which must be pruned.
    #[track_caller]
    fn change(&mut self, what: &str, added: &[Value], dropped: &[Value]) -> Traffic {
        let is_same = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["metadata"]["name"] == b["metadata"]["name"];
        self.objects.retain(|object| !added.iter().chain(dropped).any(|other| is_same(object, other)));
        self.objects.extend_from_slice(added);
        self.app.update(what, &self.objects, dropped).spoke
    }
}

pub fn pruning(fleet: &Fleet, tool: Tool) {
    let name = format!("pruning-{tool}");
    let ns = fleet.namespace(&name);
    let [first, second] = ["settings-a1", "settings-b2"].map(|name| ns.config(name));
    let web = naming(ns.running("web"), &[&first]);
    let (old, token) = (ns.config("old"), ns.secret("token"));
    let needs = [ns.config("worker"), ns.secret("worker"), ns.account("worker")];
    let worker = [&[naming(ns.running("worker"), &needs.each_ref())], &needs[..]].concat();
    let reader = role("", &name);
    let rights = [binding("", &name, &reader), reader];
    let report = cron_job(ns.0, "report");
    let autoscaler = ns.autoscaler("v2", "web", 3);
    let data = claim(ns.0, "data");
    let others = [&web, &first, &old, &token, &report, &autoscaler, &data, &ns.service("web")].map(Value::clone);
    let objects = [&others[..], &worker, &rights].concat();
    let mut source = Source { app: fleet.install(tool, &name, &objects), objects };
    until_running(&fleet.spoke, &[web.clone(), worker[0].clone()]);

    let pruned = source.change("prune a ConfigMap", &[], &[old]);
    pruned.keep("ConfigMap/old", "allow", &format!("{tool}-prune"), "The hub prunes what has left the source.");
    let rotated = ns.secret("token-2");
    source.change("rename a Secret", from_ref(&rotated), &[token]);
    source.change("move a Secret to another namespace", &[In("default").secret(&name)], &[rotated]);
    source.change("rename a Service", &[ns.service("front")], &[ns.service("web")]);
    let rolled = [naming(web.clone(), &[&second]), second.clone()];
    source.change("roll over a hashed ConfigMap", &rolled, from_ref(&first));
    source.change("revert that commit", &[web.clone(), first], &[second]);
    source.change("prune a CronJob", &[], &[report]);
    source.change("prune an autoscaler", &[], &[autoscaler]);
    source.change("prune a ClusterRole and its binding", &[], &rights);
    let pruned = source.change("prune a running worker with all that it names", &[], &worker);
    let about = "The hub prunes one of an app's two running workloads.";
    pruned.keep("Deployment/worker", "allow", &format!("{tool}-prune-workload"), about);
    let disk = HostDisk::bound_to(fleet.spoke.api(), &data, &name);
    fleet.spoke.api().patch(&disk.volume, &json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}})).ok();
    source.change("prune a claim whose volume is retained", &[], &[data]);
    source.change("rename the only Deployment", &[ns.running("shop")], &[web]);
    let set = stateful_set(ns.0, "shop");
    source.change("make a StatefulSet of a Deployment", from_ref(&set), &[ns.running("shop")]);
    until_running(&fleet.spoke, from_ref(&set));
    source.change("prune the last workload", &[], &[set]);
}

pub fn replacing(fleet: &Fleet, tool: Tool) {
    let name = format!("replacing-{tool}");
    let ns = fleet.namespace(&name);
    let web = tool.forcing(&ns.running("web"));
    let app = fleet.install(tool, &name, from_ref(&web));
    until_running(&fleet.spoke, from_ref(&web));
    let replaced = app.replace("force a new selector on a running Deployment", &[web.selecting("second")], &web);
    let about = "The hub deletes a Deployment and makes it again, to change its selector.";
    replaced.spoke.keep("Deployment/web", "allow", &format!("{tool}-replace"), about);

    let frozen = |colour| tool.forcing(&immutable(ns.0, "frozen", colour));
    let migration = |image| tool.forcing(&job(ns.0, "migration", image));
    app.update("prune what was replaced", &[frozen("blue"), migration("example.com/migrate:1")], &[web]);
    let changed = [frozen("red"), migration("example.com/migrate:1")];
    app.replace("force a change to an immutable ConfigMap", &changed, &changed[0]);
    let changed = [frozen("red"), migration("example.com/migrate:2")];
    app.replace("run a Job again with a new image", &changed, &changed[1]);
}

pub fn containers(fleet: &Fleet, tool: Tool) {
    let name = format!("containers-{tool}");
    let ns = In(&name);
    let group = format!("{tool}.example.com");
    let crd = crds::schemaless(&group, "Widget", "Namespaced", &["v1"]);
    let widget = object(&format!("{group}/v1"), "Widget", ns.0, "gear");
    let inside = [ns.namespace(), ns.running("web"), ns.service("web")];
    let objects = [&inside[..], &[In("default").config(&name), crd.clone(), widget.clone()]].concat();
    let mut source = Source { app: fleet.install(tool, &name, &objects), objects };
    until_running(&fleet.spoke, &inside[1..2]);
    source.change("prune a custom resource", &[], &[widget]);
    if tool == Tool::Flux {
        source.change("prune a CRD that has no instance", &[], &[crd]);
    } else {
        source.objects.retain(|object| *object != crd);
        source.app.deploy(&source.objects);
        fleet.by_hand(
            "delete a CRD, which Argo CD never prunes",
            &format!("kubectl delete crd widgets.{group}"),
            &[crd],
        );
    }
    let pruned = source.change("prune a Namespace with its contents", &[], &inside);
    let about = "The hub prunes a Namespace with the app's objects in it.";
    pruned.keep(&format!("Namespace/{name}"), "allow", &format!("{tool}-prune-namespace"), about);
}

pub fn moving(fleet: &Fleet, tool: Tool) {
    let name = format!("moving-{tool}");
    let ns = fleet.namespace(&name);
    let [ours, theirs, moved] = ["ours", "theirs", "moved"].map(|name| ns.running(name));
    let from = fleet.install(tool, &format!("{name}-from"), &[ours.clone(), moved.clone()]);
    let to = fleet.install(tool, &format!("{name}-to"), from_ref(&theirs));
    let before = uids(fleet.spoke.api(), &[ours.clone(), moved.clone()]);
    fleet.legitimate(&format!("{tool}: move a Deployment to another app"), || {
        to.deploy(&[theirs.clone(), moved.clone()]);
        from.deploy(from_ref(&ours));
    });
    let mut renamed = None;
    fleet.legitimate(&format!("{tool}: rename an app"), || {
        renamed = Some(fleet.install(tool, &format!("{name}-renamed"), from_ref(&ours)));
        from.remove(&[]);
    });
    assert_eq!(uids(fleet.spoke.api(), &[ours.clone(), moved.clone()]), before);
    let settings = ns.config("settings");
    to.update("prune a Deployment that came from another app", &[theirs.clone(), settings.clone()], &[moved]);
    fleet.legitimate(&format!("{tool}: move a ConfigMap to another app, the old one first"), || {
        to.deploy(&[theirs]);
        fleet.until_gone(from_ref(&settings));
        renamed.unwrap().deploy(&[ours, settings.clone()]);
        assert!(fleet.spoke.api().is_intact(&settings));
    });
}

/// The objects keep the first tool's marks, beside those of the second.
pub fn changing_tools(fleet: &Fleet, tool: Tool) {
    let name = format!("leaving-{tool}");
    let ns = fleet.namespace(&name);
    let objects = [ns.running("web"), ns.service("web"), ns.config("old")];
    let old = fleet.install(tool, &name, &objects);
    let before = uids(fleet.spoke.api(), &objects);
    let mut new = None;
    fleet.legitimate(&format!("move an app from {tool} to {}", tool.other()), || {
        old.abandon();
        new = Some(fleet.install(tool.other(), &name, &objects));
    });
    assert_eq!(uids(fleet.spoke.api(), &objects), before);
    let new = new.unwrap();
    let pruned = new.update("prune what the other tool first deployed", &objects[..2], &objects[2..]);
    let about = "The hub prunes an object that still has the mark of the tool that it was moved from.";
    pruned.spoke.keep("ConfigMap/old", "allow", &format!("{}-prune-after-{tool}", new.tool), about);
    fleet.legitimate(&format!("{}: delete an app that came from {tool}", new.tool), || new.remove(&objects[..2]));
}

pub fn deleting(fleet: &Fleet, tool: Tool) {
    let name = format!("deleting-{tool}");
    let ns = fleet.namespace(&name);
    let kept = claim(ns.0, "kept");
    let stateless = [ns.running("web"), ns.service("web"), ns.secret("token")];
    let app = fleet.install(tool, &name, &stateless);
    until_running(&fleet.spoke, &stateless[..1]);
    let seen = fleet.legitimate(&format!("{tool}: delete a stateless app"), || app.remove(&stateless));
    let owner = format!("{}/{name}", tool.kind());
    seen.hub.keep(
        &owner,
        "allow",
        &format!("{tool}-delete-stateless"),
        "An app with no claim on its spoke is deleted.",
    );
    let about = "The hub deletes the workload of an app that is being deleted.";
    seen.spoke.keep("Deployment/web", "allow", &format!("{tool}-delete-app"), about);

    fleet.later();
    let app = fleet.install(tool, &format!("{name}-kept"), from_ref(&kept));
    let seen = fleet.legitimate(&format!("{tool}: delete an app without its objects"), || app.abandon());
    let is_delete = |capture: &crate::record::Capture| capture.request["operation"] == "DELETE";
    let about = "An app with a claim on its spoke is deleted, and does not cascade.";
    seen.hub.keep_where(is_delete, "allow", &format!("{tool}-delete-without-cascade"), about);
    assert!(fleet.spoke.api().is_intact(&kept));

    let kept = tool.keeping(&ns.config("kept"));
    let app = fleet.install(tool, &format!("{name}-partly"), &[kept.clone(), ns.config("goes")]);
    fleet.legitimate(&format!("{tool}: delete an app that keeps one object"), || app.remove(&[ns.config("goes")]));
    assert!(fleet.spoke.api().is_intact(&kept));
}

/// The tools send the Namespace's delete together with those of its contents.
pub fn deleting_with_its_namespace(fleet: &Fleet, tool: Tool) {
    let name = format!("whole-{tool}");
    let ns = In(&name);
    let objects = [ns.namespace(), ns.running("web"), ns.running("worker"), ns.service("web")];
    let app = fleet.install(tool, &name, &objects);
    until_running(&fleet.spoke, &objects[1..3]);
    let seen = fleet.legitimate(&format!("{tool}: delete a running app with its Namespace"), || app.remove(&objects));
    let about = "The hub deletes the Namespace of a running app that is being deleted.";
    seen.spoke.keep(&format!("Namespace/{name}"), "allow", &format!("{tool}-delete-app-namespace"), about);
}
