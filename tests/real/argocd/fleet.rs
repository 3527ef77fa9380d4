//! Many running apps under one parent: an ApplicationSet, or an app of apps.

use std::io::Write;
use std::time::Instant;

use serde_json::{Value, json};
use testkit::Denial;

use super::install::{Argo, automatic};
use crate::objects::{name, object};
use crate::shapes::{Edit, In, uid};
use crate::stage::Traffic;

/// A child Application, and the Deployment that it runs.
#[derive(Clone)]
pub struct Member {
    pub app: Value,
    pub web: Value,
}

impl Member {
    pub fn renamed(&self) -> Self {
        self.with("/metadata/name", format!("{}-new", name(&self.app)))
    }

    /// With a field of its Application changed.
    pub fn with(&self, pointer: &str, value: impl Into<Value>) -> Self {
        Self { app: self.app.set(pointer, value), web: self.web.clone() }
    }

    pub fn annotated(&self, key: &str, value: &str) -> Self {
        Self { app: self.app.annotated(key, value), web: self.web.clone() }
    }
}

/// How a commit reaches the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sync {
    Automated,
    AfterRefresh,
    WithoutRefresh,
}

pub fn apps(members: &[Member]) -> Vec<&Value> {
    members.iter().map(|member| &member.app).collect()
}

/// Prints a measurement. The test harness captures `eprintln!`, but not the stream itself.
pub fn report(text: &str) {
    let _ = writeln!(std::io::stderr(), "MEASURED argocd: {text}");
}

pub fn timed<T>(what: &str, action: impl FnOnce() -> T) -> T {
    let (start, outcome) = (Instant::now(), action());
    report(&format!("{what} took {:.1} s", start.elapsed().as_secs_f64()));
    outcome
}

impl Argo {
    /// Commits the sources of so many apps. Their Applications are not made.
    pub fn members(&self, ns: In, count: usize) -> Vec<Member> {
        self.api().namespace(ns.0);
        let member = |number| {
            let name = format!("{}-{number:02}", ns.0);
            let web = ns.running(&name);
            self.shell.write(&format!("git/{name}/objects.yaml"), web.to_string());
            Member { app: automatic(&self.manifest(&name, ns)), web }
        };
        let members = (0..count).map(member).collect();
        self.announce();
        members
    }

    /// Commits, and has the repo server notice. It keeps a branch's commit for minutes, unless some app is refreshed.
    pub fn announce(&self) {
        self.declare(&self.manifest("announcer", In("default")), &[]);
    }

    /// The ApplicationSet, named after the namespace, that generates these.
    pub fn set(&self, ns: In, members: &[Member]) -> Value {
        let element = |Member { app, .. }: &Member| json!({"name": name(app), "path": app["spec"]["source"]["path"]});
        let spec = json!({
            "generators": [{"list": {"elements": members.iter().map(element).collect::<Vec<_>>()}}],
            "template": {"metadata": {"name": "{{name}}"}, "spec": automatic(&self.manifest("{{path}}", ns))["spec"]},
        });
        object("argoproj.io/v1alpha1", "ApplicationSet", "argocd", ns.0).set("/spec", spec)
    }

    pub fn generate(&self, ns: In, members: &[Member]) -> Value {
        let set = self.set(ns, members);
        self.api().put(&set);
        set
    }

    /// An app of apps, named after the namespace, once all its children run.
    pub fn root(&self, ns: In, members: &[Member]) -> Value {
        let root = self.install(ns.0, In("argocd"), &apps(members));
        self.until_running(members);
        self.wait_until_synced(&root);
        root
    }

    /// Commits these objects, and has them synced. An automated sync is only begun.
    pub fn roll_out(&self, app: &Value, objects: &[&Value], sync: Sync) -> Result<(), String> {
        if sync == Sync::Automated {
            self.api().put(&automatic(app));
        }
        self.commit(app, objects);
        if sync != Sync::WithoutRefresh {
            self.refresh(app);
        }
        if sync == Sync::Automated { Ok(()) } else { self.sync(app) }
    }

    pub fn until_ready(&self, workload: &Value) {
        self.stage.until(&format!("{} runs", name(workload)), || {
            let live = self.api().get(workload).json();
            live["status"]["readyReplicas"] == 1
                && live["status"]["observedGeneration"] == live["metadata"]["generation"]
        });
    }

    pub fn until_running(&self, members: &[Member]) {
        for Member { app, web } in members {
            self.stage.until(&format!("{} is in sync", name(app)), || {
                let live = self.api().get(app).json();
                live["status"]["sync"]["status"] == "Synced" && live["operation"].is_null()
            });
            self.until_ready(web);
        }
    }

    pub fn until_retired(&self, members: &[Member]) {
        for Member { app, web } in members {
            self.stage.until_gone(&[app, web]);
        }
    }

    /// Of their Deployments, which must all be intact.
    #[track_caller]
    pub fn uids(&self, members: &[Member]) -> Vec<Value> {
        members.iter().map(|member| uid(&self.stage, &member.web)).collect()
    }

    /// The holds of `mass-teardown`, in any state.
    pub fn plans(&self) -> Vec<Value> {
        let listed: Value = serde_json::from_str(&self.shell.run("gcguard holds -n default -o json").ok()).unwrap();
        listed["holds"].as_array().unwrap().iter().filter(|hold| hold["rule"] == "mass-teardown").cloned().collect()
    }

    /// Runs `action`, and waits until a plan of so many apps is held. Gives the denial that names the hold.
    pub fn until_held(&self, count: usize, action: impl FnOnce()) -> (Traffic, Denial) {
        let mut id = String::new();
        let traffic = self.stage.until_denied("mass-teardown", || {
            action();
            self.stage.until("the whole plan is held", || {
                let is_whole = |hold: &Value| {
                    let items = hold["items"].as_array().unwrap().iter();
                    hold["state"] == "held" && items.filter(|item| item["state"] != "released").count() == count
                };
                self.plans().into_iter().find(is_whole).map(|hold| id = hold["id"].as_str().unwrap().into()).is_some()
            });
        });
        let mut messages = traffic.audit.iter().rev().filter_map(|line| line["message"].as_str());
        let message = messages.find(|message| message.contains(&format!("holds release {id}")));
        let denial = Denial { message: message.expect("a denial names the hold").into() };
        (traffic, denial)
    }

    pub fn until_no_plan(&self) {
        self.stage.until("the hold has ended", || self.plans().is_empty());
    }
}
