//! One app that the hub deploys to the spoke, with either tool.

use std::fmt;

use serde_json::{Value, json};

use super::fleet::{ARGO_USER, FLUX_USER, Fleet, SPOKE, Seen};
use crate::argocd::install::OPTIONS;
use crate::flux::kustomization::Kustomization;
use crate::objects::{condition, name, uids};
use crate::shapes::{Edit, In};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Argo,
    Flux,
}

impl Tool {
    /// Who it is on the spoke.
    pub fn user(self) -> &'static str {
        match self {
            Self::Argo => ARGO_USER,
            Self::Flux => FLUX_USER,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Argo => Self::Flux,
            Self::Flux => Self::Argo,
        }
    }

    /// Has the tool delete this object and make it again, when a change cannot be applied.
    pub fn forcing(self, object: &Value) -> Value {
        match self {
            Self::Argo => object.annotated(OPTIONS, "Force=true,Replace=true"),
            Self::Flux => object.annotated("kustomize.toolkit.fluxcd.io/force", "enabled"),
        }
    }

    /// Has the tool leave this object when its app is deleted.
    pub fn keeping(self, object: &Value) -> Value {
        match self {
            Self::Argo => object.annotated(OPTIONS, "Delete=false"),
            Self::Flux => object.annotated("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        }
    }

    /// The kind of its apps on the hub.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Argo => "Application",
            Self::Flux => "Kustomization",
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Argo => "argocd",
            Self::Flux => "flux",
        })
    }
}

pub struct App<'a> {
    fleet: &'a Fleet,
    pub tool: Tool,
    /// Its Application or Kustomization, on the hub.
    pub object: Value,
    kustomization: Option<Kustomization<'a>>,
}

impl Fleet {
    /// An app that is not on the hub yet.
    pub fn declare(&self, tool: Tool, name: &str) -> App<'_> {
        match tool {
            Tool::Argo => {
                let destination = json!({"name": SPOKE, "namespace": "default"});
                let object = self.argo.manifest(name, In("default")).set("/spec/destination", destination);
                App { fleet: self, tool, object, kustomization: None }
            }
            Tool::Flux => {
                let kustomization = Kustomization::declare(&self.flux, "flux-system", name);
                let object = remote(&kustomization.object).set("/spec/retryInterval", "2s");
                App { fleet: self, tool, object, kustomization: Some(kustomization) }
            }
        }
    }

    #[track_caller]
    pub fn install(&self, tool: Tool, name: &str, objects: &[Value]) -> App<'_> {
        self.declare(tool, name).create(objects)
    }
}

/// Points a Kustomization or a HelmRelease at the spoke.
pub fn remote(owner: &Value) -> Value {
    owner.set("/spec/kubeConfig/secretRef/name", SPOKE)
}

impl App<'_> {
    pub fn name(&self) -> &str {
        name(&self.object)
    }

    /// On the hub.
    pub fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].as_str().unwrap()
    }

    /// With a field of its manifest set.
    pub fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        self.object = self.object.set(pointer, value);
        self
    }

    /// Makes it on the hub, and waits until these objects are on the spoke and in its record.
    #[track_caller]
    pub fn create(self, objects: &[Value]) -> Self {
        let revision = self.commit(objects);
        self.fleet.hub.api().put(&self.object);
        self.apply(&revision);
        self.until_recorded();
        uids(self.fleet.spoke.api(), objects);
        self
    }

    /// Argo CD writes its record some time after a sync, and by itself takes minutes to notice a CRD, which has no mark.
    pub fn until_recorded(&self) {
        if self.tool == Tool::Flux {
            return;
        }
        let api = self.fleet.hub.api();
        let refresh = json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}});
        self.fleet.hub.until("the Application is in sync", || {
            self.fleet.argo.refresh(&self.object);
            let is_synced = self.fleet.argo.status(&self.object)["sync"]["status"] == "Synced";
            if !is_synced {
                api.patch(&self.object, &refresh).ok();
            }
            is_synced
        });
    }

    /// Gives the revision. Flux applies it at once, and Argo CD at the next sync.
    pub fn commit(&self, objects: &[Value]) -> String {
        match &self.kustomization {
            Some(kustomization) => kustomization.commit(objects),
            None => self.fleet.argo.commit(&self.object, &objects.iter().collect::<Vec<_>>()),
        }
    }

    #[track_caller]
    fn apply(&self, revision: &str) {
        match &self.kustomization {
            Some(kustomization) => kustomization.applied(revision),
            // That option spares Argo CD most of its work.
            None => {
                self.fleet.argo.sync_with(&self.object, &json!({"syncOptions": ["ApplyOutOfSyncOnly=true"]})).unwrap();
            }
        }
    }

    #[track_caller]
    pub fn deploy(&self, objects: &[Value]) {
        self.apply(&self.commit(objects));
    }

    /// Deploys these, and gives what the tool shows if that fails.
    pub fn try_deploy(&self, objects: &[Value]) -> Result<(), String> {
        let revision = self.commit(objects);
        if self.tool == Tool::Argo {
            return self.fleet.argo.sync(&self.object);
        }
        let mut ready = Value::Null;
        self.fleet.hub.until("Flux has tried the commit", || {
            let live = self.fleet.hub.api().get(&self.object).ok();
            ready = condition(&live, "Ready").clone();
            live["status"]["lastAttemptedRevision"] == revision && ready["status"] != "Unknown"
        });
        if ready["status"] == "True" { Ok(()) } else { Err(ready["message"].as_str().unwrap().into()) }
    }

    /// A legitimate commit, which must prune the `dropped` objects.
    #[track_caller]
    pub fn update(&self, what: &str, objects: &[Value], dropped: &[Value]) -> Seen {
        self.fleet.legitimate(&format!("{}: {what}", self.tool), || {
            uids(self.fleet.spoke.api(), dropped);
            self.deploy(objects);
            self.fleet.until_gone(dropped);
        })
    }

    /// A legitimate commit, which must delete an object and make it again.
    #[track_caller]
    pub fn replace(&self, what: &str, objects: &[Value], replaced: &Value) -> Seen {
        let uid = || crate::shapes::uid(&self.fleet.spoke, replaced);
        self.fleet.legitimate(&format!("{}: {what}", self.tool), || {
            let before = uid();
            self.deploy(objects);
            assert_ne!(uid(), before, "{what}");
        })
    }

    /// Has the tool try again now, and not after its back-off. The app may have gone.
    pub fn nudge(&self) {
        let annotations = match self.tool {
            Tool::Argo => json!({"argocd.argoproj.io/refresh": "normal"}),
            Tool::Flux => json!({"reconcile.fluxcd.io/requestedAt": jiff::Timestamp::now()}),
        };
        self.fleet.hub.api().patch(&self.object, &json!({"metadata": {"annotations": annotations}}));
    }

    /// The command that deletes it on the hub.
    pub fn delete_command(&self) -> String {
        format!("kubectl delete {} {} -n {} --wait=false", self.tool.kind(), self.name(), self.namespace())
    }

    /// Deletes it on the hub, and waits until it has gone with these objects of the spoke.
    #[track_caller]
    pub fn remove(&self, objects: &[Value]) {
        self.fleet.hub.api().delete(&self.object).ok();
        self.fleet.hub.until_gone(&[&self.object]);
        self.fleet.until_gone(objects);
    }

    /// Deletes it on the hub, in the way that leaves its objects on the spoke.
    #[track_caller]
    pub fn abandon(&self) {
        let patch = match self.tool {
            Tool::Argo => json!({"metadata": {"finalizers": null}}),
            Tool::Flux => json!({"spec": {"prune": false}}),
        };
        self.fleet.hub.api().patch(&self.object, &patch).ok();
        self.remove(&[]);
    }
}
