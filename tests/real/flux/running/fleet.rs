//! A root Kustomization whose children each run one Deployment, in a namespace each.

use std::slice::from_ref;

use serde_json::{Value, json};
use testkit::Denial;

use super::super::Flux;
use super::super::helm::Release;
use super::super::kustomization::Kustomization;
use super::plans;
use crate::objects::{condition, name, namespace, object, uids, with};
use crate::stage::Traffic;
use crate::workloads::{running, until_running};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Kustomizations,
    /// The root also holds their Namespaces.
    WithNamespaces,
    HelmReleases,
}

pub struct Fleet<'a> {
    flux: &'a Flux,
    pub root: Kustomization<'a>,
    pub children: Vec<Value>,
    pub workloads: Vec<Value>,
    /// Those that the root holds.
    pub namespaces: Vec<Value>,
}

impl<'a> Fleet<'a> {
    #[track_caller]
    pub fn create(flux: &'a Flux, id: &str, size: usize, shape: Shape) -> Self {
        let api = flux.stage.api();
        let apps: Vec<String> = (0..size).map(|number| format!("{id}-{number}")).collect();
        let workloads: Vec<Value> = apps.iter().map(|app| running(app, "web")).collect();
        let folders: Vec<_> = apps.iter().zip(&workloads).map(|(app, web)| (app.as_str(), from_ref(web))).collect();
        let repository = format!("{id}-apps");
        flux.artifacts.commit(api, &repository, &folders);
        let child = |(app, objects): &(&str, &[Value])| match shape {
            Shape::HelmReleases => Release::declare(flux, app, app, objects).object.clone(),
            _ => kustomization(app, &repository, app),
        };
        let mut namespaces: Vec<Value> = apps.iter().map(|app| namespace(app)).collect();
        if shape != Shape::WithNamespaces {
            namespaces.drain(..).for_each(|space| drop(api.put(&space)));
        }
        let (root, children) = (Kustomization::create(flux, id, &[]), folders.iter().map(child).collect());
        let fleet = Self { flux, root, children, workloads, namespaces };
        fleet.deploy();
        fleet
    }

    /// The root's source, with the children from this one on.
    pub fn source_from(&self, first: usize) -> Vec<Value> {
        self.namespaces.iter().skip(first).chain(&self.children[first..]).cloned().collect()
    }

    #[track_caller]
    pub fn deploy(&self) {
        self.root.deploy(&self.source_from(0));
        self.children.iter().for_each(|child| self.flux.ready(child, |_| true));
        until_running(&self.flux.stage, &self.workloads);
    }

    #[track_caller]
    pub fn uids(&self) -> Vec<Value> {
        uids(self.flux.stage.api(), &[self.source_from(0), self.workloads.clone()].concat())
    }

    /// Waits until so many of the first apps are gone, with all that is theirs.
    #[track_caller]
    pub fn until_gone(&self, apps: usize) {
        let parts = [&self.children, &self.workloads, &self.namespaces].map(|all| all.iter().take(apps));
        self.flux.stage.until_gone(&parts.into_iter().flatten().collect::<Vec<_>>());
    }

    /// Commits a source, and waits for the end of the pass whose prune is refused.
    #[track_caller]
    pub fn refused(&self, source: &[Value]) -> Traffic {
        self.flux.stage.watch(|| {
            let revision = self.root.commit(source);
            self.flux.stage.until("the root's prune is refused", || {
                let root = self.flux.stage.api().get(&self.root.object).ok();
                assert_ne!(root["status"]["lastAppliedRevision"], revision, "the prune went through");
                root["status"]["lastAttemptedRevision"] == revision
                    && condition(&root, "Ready")["reason"] == "PruneFailed"
            });
        })
    }

    /// Waits until a plan of so many apps is held. Gives its id, and the denial that the root's status shows.
    #[track_caller]
    pub fn held(&self, apps: usize) -> (Value, Denial) {
        let is_whole = |plan: &Value| {
            let refused = plan["items"].as_array().unwrap().iter().filter(|item| item["state"] != "released");
            plan["state"] == "held" && refused.count() == apps
        };
        let plan = testkit::wait_for("the whole plan is held", || plans(self.flux).into_iter().find(is_whole));
        let root = self.flux.stage.api().get(&self.root.object).ok();
        (plan["id"].clone(), Denial::expect(condition(&root, "Ready")["message"].as_str().unwrap(), "mass-teardown"))
    }

    /// Gives so many of the first children new names in the root's source.
    pub fn rename(&mut self, apps: usize) -> Vec<Value> {
        let old = self.children[..apps].to_vec();
        for child in &mut self.children[..apps] {
            child["metadata"]["name"] = format!("{}-new", name(child)).into();
        }
        old
    }
}

/// The manifest of one that reads a folder of a repository.
pub fn kustomization(name: &str, repository: &str, folder: &str) -> Value {
    let source = json!({"kind": "GitRepository", "name": repository});
    let spec = json!({"interval": "1h", "retryInterval": "1h", "prune": true, "path": folder, "sourceRef": source});
    with(object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name), "/spec", spec)
}
