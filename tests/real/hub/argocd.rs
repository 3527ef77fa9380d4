//! What only Argo CD does on a spoke.

use std::slice::from_ref;

use serde_json::{Value, json};

use super::app::Tool;
use super::fleet::Fleet;
use crate::argocd::install::{CASCADE, OPTIONS, automatic};
use crate::objects::{job, object};
use crate::shapes::{Edit, In, uid};
use crate::workloads::until_running;

const HOOK: &str = "argocd.argoproj.io/hook";

pub fn hooks(fleet: &Fleet) {
    let ns = fleet.namespace("hooks");
    let main = ns.config("main");
    let before = job(ns.0, "before", "example.com/migrate:1").annotated(HOOK, "PreSync");
    let app = fleet.install(Tool::Argo, "hooks", &[main.clone(), before.clone()]);
    let seen = app.replace("run a hook again", &[main.clone(), before.clone()], &before);
    seen.spoke.keep(
        "Job/before",
        "allow",
        "argocd-hook",
        "The hub deletes the last sync's hook before it runs it again.",
    );
    let note = ns.config("note").annotated(HOOK, "Sync");
    let after =
        ns.config("after").annotated(HOOK, "PostSync").annotated(&format!("{HOOK}-delete-policy"), "HookSucceeded");
    let seen = fleet.legitimate("argocd: a hook is deleted when it succeeds", || {
        app.deploy(&[main.clone(), note.clone(), after.clone()]);
        fleet.until_gone(from_ref(&after));
    });
    assert!(seen.spoke.captures.iter().any(|capture| capture.is_about("ConfigMap", "after")));
    let deleted = fleet.by_hand("argocd: delete a finished hook", "kubectl -n hooks delete configmap note", &[note]);
    deleted.keep(
        "ConfigMap/note",
        "allow",
        "argocd-hook-by-hand",
        "A person clears away a finished hook of the hub's.",
    );
}

pub fn sync_options(fleet: &Fleet) {
    let ns = fleet.namespace("options");
    let options = ["ServerSideApply=true", "PruneLast=true", "PrunePropagationPolicy=orphan", "Replace=true"];
    let mut objects: Vec<_> = (0..=options.len()).map(|number| ns.config(&format!("part-{number}"))).collect();
    let app = fleet.install(Tool::Argo, "options", &objects);
    for option in options {
        let dropped = objects.pop().unwrap();
        fleet.legitimate(&format!("argocd: prune with {option}"), || {
            app.commit(&objects);
            fleet.argo.sync_with(&app.object, &json!({"syncOptions": [option]})).unwrap();
            fleet.until_gone(&[dropped]);
        });
    }

    fleet.hub.api().namespace("team");
    let ns = In("made-by-argocd");
    let objects = [ns.config("stays"), ns.config("goes").annotated(OPTIONS, "Replace=true")];
    let mut app = fleet.declare(Tool::Argo, "automated").with("/metadata/namespace", "team");
    app.object = automatic(&app.object).set("/spec/syncPolicy/syncOptions", json!(["CreateNamespace=true"]));
    let app = app.with("/spec/destination/namespace", ns.0);
    fleet.argo.wait_until_synced(&fleet.argo.declare(&app.object, &objects.each_ref()));
    fleet.legitimate("argocd: an automated prune, by an Application in a team's namespace", || {
        assert!(fleet.spoke.api().is_intact(&objects[1]));
        app.commit(&objects[..1]);
        fleet.argo.refresh(&app.object);
        fleet.until_gone(&objects[1..]);
    });
    let app = app.with("/metadata/finalizers", json!([format!("{CASCADE}/background")]));
    fleet.hub.api().put(&app.object);
    fleet.legitimate("argocd: delete an app in the background", || app.remove(&objects));
    let line = format!("kubectl delete namespace {}", ns.0);
    fleet.by_hand("argocd: delete the Namespace that CreateNamespace has left", &line, &[ns.namespace()]);
}

pub fn through_the_server(fleet: &Fleet) {
    let ns = fleet.namespace("served");
    let web = ns.running("web");
    let [old, new] = ["old", "new"].map(|name| ns.config(name));
    let app = fleet.install(Tool::Argo, "served", &[web.clone(), ns.service("web"), old.clone()]);
    until_running(&fleet.spoke, from_ref(&web));
    let argocd = |what: &str, arguments: &str, deleted: &[Value]| {
        fleet.legitimate(&format!("argocd: {what}"), || {
            fleet.argo.shell.run(&format!("argocd app {arguments}")).ok();
            fleet.until_gone(deleted);
        })
    };
    app.commit(&[web.clone(), ns.service("web"), new.clone()]);
    fleet.argo.refresh(&app.object);
    argocd("sync with the CLI", "sync served --prune", from_ref(&old));
    argocd("roll back", "rollback served 0 --prune", &[new]);
    uid(&fleet.spoke, &old);
    let seen =
        argocd("delete a resource", "delete-resource served --kind Service --resource-name web", &[ns.service("web")]);
    let about = "A person deletes a resource through Argo CD's server, which reaches the spoke as the hub.";
    seen.spoke.keep("Service/web", "allow", "argocd-delete-through-server", about);
    argocd("delete an app with the CLI", "delete served --yes", &[web, old]);
}

pub fn application_set(fleet: &Fleet) {
    let ns = fleet.namespace("generated");
    let names = ["generated-a", "generated-b", "generated-c"];
    let workloads = names.map(|name| ns.running(name));
    for (name, web) in names.iter().zip(&workloads) {
        fleet.declare(Tool::Argo, name).commit(from_ref(web));
    }
    // The repo server keeps a branch's commit for minutes, so the template names the commit.
    let template =
        automatic(&fleet.declare(Tool::Argo, "{{name}}").object).set("/spec/source/targetRevision", fleet.argo.head());
    let set = |names: &[&str]| {
        let elements: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        let spec = json!({
            "generators": [{"list": {"elements": elements}}],
            "template": {"metadata": {"name": "{{name}}"}, "spec": template["spec"]},
        });
        fleet.hub.api().put(&object("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "generated").set("/spec", spec))
    };
    set(&names);
    until_running(&fleet.spoke, &workloads);
    fleet.legitimate("argocd: an ApplicationSet drops one app", || {
        set(&names[..2]);
        fleet.until_gone(&workloads[2..]);
    });
    fleet.legitimate("argocd: delete an ApplicationSet of two apps", || {
        fleet.hub.api().delete(&set(&names[..2])).ok();
        fleet.until_gone(&workloads);
    });
}
