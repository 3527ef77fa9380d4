//! A hub's apps for other clusters, read for a command that is given the hub and one spoke. No Secret of the hub is read,
//! so a destination that only a Secret resolves is matched by the marks on the spoke's objects.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::api::{Api, Collection, Error, PAGE, View, served_version};
use super::index::{Index, Item, Watch};
use crate::formats::json;
use crate::model::{Object, OwnerId, Record, Settings, Tool};
use crate::tools::argocd::{OWN_SERVER, bare_url, is_same_server};
use crate::tools::{RecordKind, Role, adapter, record_kinds};

/// How a kind of record says which cluster it is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    /// `spec.destination`, with a URL or a name.
    Destination,
    /// `spec.kubeConfig`, which names a Secret or a ConfigMap beside the record.
    KubeConfig,
}

impl Addressing {
    fn of(kind: &RecordKind) -> Option<Self> {
        match (kind.role, kind.group) {
            (Role::Anchor, "argoproj.io") => Some(Self::Destination),
            (Role::Anchor, "kustomize.toolkit.fluxcd.io" | "helm.toolkit.fluxcd.io") => Some(Self::KubeConfig),
            _ => None,
        }
    }

    /// Takes the destination out of a record's `spec`, which then reads as that of an app in the spoke itself.
    fn take(self, spec: &mut Value, namespace: &str) -> Option<Destination> {
        if self == Self::KubeConfig {
            let reference = spec.as_object_mut()?.remove("kubeConfig").filter(Value::is_object)?;
            return Some(Destination::Alias(format!("{namespace}/{reference}")));
        }
        let written = spec.get_mut("destination")?;
        let local = json!({"server": OWN_SERVER, "namespace": written["namespace"].as_str().unwrap_or_default()});
        let written = std::mem::replace(written, local);
        let field = |name: &str| written[name].as_str().filter(|text| !text.is_empty());
        match (field("server"), field("name")) {
            (Some(server), _) if is_same_server(server, OWN_SERVER) => None,
            (Some(server), _) => Some(Destination::of_server(server)),
            (None, Some("in-cluster") | None) => None,
            (None, Some(name)) => Some(Destination::Alias(name.into())),
        }
    }
}

/// Apps with equal destinations are for one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    Server(String),
    /// A name that only the hub can resolve.
    Alias(String),
}

impl Destination {
    /// Equal for two URLs of which [`is_same_server`] holds.
    pub fn of_server(url: &str) -> Self {
        Self::Server(bare_url(url).to_ascii_lowercase())
    }
}

pub struct HubApp {
    kind: &'static RecordKind,
    /// As it would be if the tool ran in the destination.
    pub record: Arc<Record>,
    /// `None` for the hub itself.
    pub destination: Option<Destination>,
}

impl HubApp {
    fn read(kind: &'static RecordKind, addressing: Addressing, json: &str) -> Option<Self> {
        let object = Object::parse(kind.group, kind.kind, json).ok()?;
        let mut whole: Value = json::parse(json).ok()?;
        let destination = addressing.take(whole.get_mut("spec")?, object.key.namespace());
        Some(Self { kind, record: kind.read(&object, &whole.to_string())?.into(), destination })
    }

    /// Whether the object's marks may be this app's.
    fn may_have_marked(&self, object: &Object, settings: &Settings) -> bool {
        let Record { key, owner, .. } = &*self.record;
        if Addressing::of(self.kind) == Some(Addressing::KubeConfig) {
            // Many HelmReleases can name one release, each in another cluster. Only Flux's own labels tell them apart.
            let label = |name: &str| object.label(&format!("{}/{name}", self.kind.group));
            return label("namespace") == Some(key.namespace()) && label("name") == Some(key.name());
        }
        // The reader leaves out an owner that it is told of.
        let others = adapter(owner.tool).reader.marked_owners(object, std::slice::from_ref(owner), settings);
        others.is_empty() && !marked_owners(owner.tool, object, settings).is_empty()
    }

    /// Makes the spoke's index take the app for one of its own.
    pub(super) fn put_in(&self, index: &Index) {
        index.put(Watch::Records(self.kind), &self.record.key, Some(Item::Record(self.record.clone())));
    }
}

/// The owners of this tool that the object's marks name, but for those named only by a label that charts set too.
pub fn marked_owners(tool: Tool, object: &Object, settings: &Settings) -> Vec<OwnerId> {
    let declaration = adapter(tool);
    let is_annotated = declaration.mark_annotations.iter().any(|mark| object.annotation(mark).is_some());
    if declaration.has_common_labels && !is_annotated {
        return Vec::new();
    }
    declaration.reader.marked_owners(object, &[], settings)
}

/// Whether this tool's apps are read from a hub.
pub fn reads(tool: Tool) -> bool {
    record_kinds().any(|kind| kind.tool == tool && Addressing::of(kind).is_some())
}

#[derive(Default)]
pub struct HubApps {
    pub apps: Vec<HubApp>,
    /// The tools whose list is missing or partial, each with the cause.
    pub unread: Vec<(Tool, String)>,
}

impl HubApps {
    /// Whether the object carries this app's marks. A mark that gives no namespace fits every app of its name, and then
    /// belongs to the one in the tool's own namespace.
    pub fn has_marked(&self, app: &HubApp, object: &Object, settings: &Settings) -> bool {
        let own = &app.record.owner;
        let is_another = |id: &OwnerId| id != own && self.apps.iter().any(|other| other.record.owner == *id);
        app.may_have_marked(object, settings) && !marked_owners(own.tool, object, settings).iter().any(is_another)
    }

    /// What RBAC forbids for the whole hub is listed in `namespace`.
    pub async fn list(api: &Api, namespace: &str) -> Self {
        let list = async |(kind, addressing): (&'static RecordKind, Addressing)| {
            let mut apps = Vec::new();
            let mut list_in = async |namespace: &str| {
                let Some(resource) = served_version(api, kind).await? else { return Ok(()) };
                let keep = |json: &str| apps.extend(HubApp::read(kind, addressing, json));
                api.list(&Collection::new(resource, namespace, View::Whole), PAGE, keep).await.map(drop)
            };
            let error = list_in("").await.err();
            if error == Some(Error::Forbidden) {
                // The first error is the one to report, whether or not this list succeeds.
                let _ = list_in(namespace).await;
            }
            let cause = |error: Error| format!("cannot list all {} of the hub: {}", kind.plural, error.in_detail());
            (apps, error.map(|error| (kind.tool, cause(error))))
        };
        let kinds = record_kinds().filter_map(|kind| Some((kind, Addressing::of(kind)?)));
        let mut all = Self::default();
        for (apps, unread) in join_all(kinds.map(list)).await {
            all.apps.extend(apps);
            all.unread.extend(unread);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_is_the_hub_a_url_in_any_spelling_or_an_alias() {
        let of = |written: Value| Addressing::Destination.take(&mut json!({"destination": written}), "argocd");
        assert_eq!(of(json!({"server": "https://kubernetes.default.svc.cluster.local:443/"})), None);
        assert_eq!(of(json!({"name": "in-cluster", "server": ""})), None);
        assert_eq!(
            of(json!({"server": "https://EU.example.com:443"})),
            Some(Destination::of_server("https://eu.example.com/"))
        );
        assert_eq!(
            of(json!({"server": "https://eu.fleet.svc.cluster.local"})),
            Some(Destination::of_server("https://eu.fleet.svc"))
        );
        assert_eq!(of(json!({"name": "eu"})), Some(Destination::Alias("eu".into())));
        assert_eq!(of(json!("nonsense")), None);
    }

    #[test]
    fn a_mark_with_no_namespace_is_not_that_of_a_team_s_app_of_the_same_name() {
        let kind = record_kinds().find(|kind| Addressing::of(kind) == Some(Addressing::Destination)).unwrap();
        let app = |namespace: &str| {
            let json =
                json!({"metadata": {"name": "web", "namespace": namespace}, "spec": {"destination": {"name": "eu"}}});
            HubApp::read(kind, Addressing::Destination, &json.to_string()).unwrap()
        };
        let mark = json!({"argocd.argoproj.io/tracking-id": "web:/Service:shop/web"});
        let json = json!({"metadata": {"name": "web", "namespace": "shop", "annotations": mark}});
        let object = Object::parse("", "Service", &json.to_string()).unwrap();
        let markers = |namespaces: &[&str]| -> Vec<bool> {
            let hub = HubApps { apps: namespaces.iter().copied().map(app).collect(), unread: Vec::new() };
            hub.apps.iter().map(|app| hub.has_marked(app, &object, &Settings::default())).collect()
        };
        assert_eq!(markers(&["argocd", "team"]), [true, false]);
        assert_eq!(markers(&["openshift-gitops"]), [true]);
    }

    #[test]
    fn secrets_of_one_name_in_two_namespaces_are_two_destinations() {
        let of = |namespace| {
            Addressing::KubeConfig.take(&mut json!({"kubeConfig": {"secretRef": {"name": "a"}}}), namespace)
        };
        assert!(of("eu").is_some() && of("eu") != of("us"));
        assert_eq!(Addressing::KubeConfig.take(&mut json!({"kubeConfig": null}), "eu"), None);
    }
}
