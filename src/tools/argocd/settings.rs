//! Argo CD's own configuration: which destinations are this cluster, and as whom each project acts.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TOOL;
use crate::formats::json::{self, or_default};
use crate::model::{Object, ObjectKey, OwnerId, Record, Settings, names};
use crate::tools::{RecordKind, Role, unpack};

pub static CLUSTERS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Setting,
    group: "",
    kind: "Secret",
    plural: "secrets",
    versions: &["v1"],
    selector: "argocd.argoproj.io/secret-type=cluster",
};

pub static PROJECTS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Setting,
    group: "argoproj.io",
    kind: "AppProject",
    plural: "appprojects",
    versions: &["v1alpha1"],
    selector: "",
};

// The `argocd` section of the policy.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "ArgoCd")]
pub struct ArgoCdPolicy {
    /// Argo CD's own namespace.
    #[schemars(regex(pattern = names::NAMESPACE_PATTERN))]
    pub namespace: String,
    /// Argo CD's `application.instanceLabelKey`.
    #[schemars(regex(pattern = names::LABEL_KEY_PATTERN))]
    pub tracking_label: String,
    /// Names and server URLs by which Argo CD knows this cluster, besides its own address inside it.
    pub local_destinations: Vec<String>,
}

impl ArgoCdPolicy {
    pub(super) fn of(settings: &Settings) -> &Self {
        static DEFAULT: LazyLock<ArgoCdPolicy> = LazyLock::new(ArgoCdPolicy::default);
        settings.section().unwrap_or(&DEFAULT)
    }
}

impl Default for ArgoCdPolicy {
    fn default() -> Self {
        Self {
            namespace: "argocd".into(),
            tracking_label: "app.kubernetes.io/instance".into(),
            local_destinations: Vec::new(),
        }
    }
}

/// Of a cluster Secret. Its credentials are never decoded.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Cluster {
    name: String,
    server: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Project {
    #[serde(deserialize_with = "or_default")]
    destination_service_accounts: Vec<Account>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Account {
    /// `NAME`, in the destination's namespace, or `NAMESPACE:NAME`.
    default_service_account: String,
}

/// `None` for one that Argo CD could not use either.
pub fn read(object: &Object, json: &str) -> Option<Record> {
    #[derive(Deserialize)]
    struct Secret {
        data: Cluster,
    }
    let (key, owner) = (&object.key, OwnerId::named_after(TOOL, &object.key));
    if PROJECTS.holds(key) {
        let project: json::Body<Project, serde::de::IgnoredAny> = json::parse(json).ok()?;
        return Some(Record::new(key, owner, project.spec, Ok(Vec::new())));
    }
    object.label("argocd.argoproj.io/secret-type").filter(|kind| *kind == "cluster")?;
    let Secret { data } = json::parse(json).ok()?;
    let text = |field: &str| unpack::base64(field.as_bytes()).and_then(unpack::utf8).ok();
    Some(Record::new(key, owner, Cluster { name: text(&data.name)?, server: text(&data.server)? }, Ok(Vec::new())))
}

/// Where an Application deploys to.
#[derive(Clone, Default, Hash, Deserialize)]
#[serde(default)]
pub struct Destination {
    server: Box<str>,
    name: Box<str>,
    pub namespace: Box<str>,
}

/// Argo CD reads its settings in its own namespace. An Application is either there too, or in a tenant's, where the
/// policy has to name Argo CD's. What a tenant writes beside its Applications bears on no others.
fn homes<'a>(app: &'a ObjectKey, policy: &'a ArgoCdPolicy) -> [&'a str; 2] {
    [app.namespace(), &policy.namespace]
}

impl Destination {
    pub fn is_local(&self, app: &ObjectKey, settings: &Settings) -> bool {
        let policy = ArgoCdPolicy::of(settings);
        let is_listed = |it: &str| policy.local_destinations.iter().any(|local| bare(local) == bare(it));
        let is_here = |server: &str| bare(server) == "https://kubernetes.default.svc" || is_listed(server);
        let clusters = |matches: fn(&Self, &Cluster) -> bool| {
            let found = settings.records.values().filter_map(|record| Some((record, record.state::<Cluster>()?)));
            let found = found.filter(move |(it, cluster)| {
                matches(self, cluster) && homes(app, policy).contains(&it.key.namespace())
            });
            found.map(|(_, cluster)| cluster)
        };
        if !self.server.is_empty() {
            return is_here(&self.server)
                || clusters(|to, it| bare(&it.server) == bare(&to.server)).any(|it| is_listed(&it.name));
        }
        let mut named = clusters(|to, it| *it.name == *to.name).peekable();
        // `in-cluster` needs no Secret, but one can give that name to another cluster.
        is_listed(&self.name)
            || named.peek().map(drop).map_or(&*self.name == "in-cluster", |()| named.any(|it| is_here(&it.server)))
    }

    /// Whether the project has Argo CD impersonate this ServiceAccount, for any destination.
    pub fn is_reached_as(&self, account: (&str, &str), app: &ObjectKey, project: &str, settings: &Settings) -> bool {
        let policy = ArgoCdPolicy::of(settings);
        let namespace = if self.namespace.is_empty() { app.namespace() } else { &self.namespace };
        let projects = homes(app, policy).map(|home| ObjectKey::new(PROJECTS.group, PROJECTS.kind, home, project));
        let projects = projects.iter().filter_map(|key| settings.records.get(key)?.state::<Project>());
        let names = projects.flat_map(|it| &it.destination_service_accounts).map(|it| &*it.default_service_account);
        names.map(|name| name.split_once(':').unwrap_or((namespace, name))).any(|named| named == account)
    }
}

/// A server's URL without the endings that change nothing.
fn bare(server: &str) -> &str {
    server.trim_end_matches('/').trim_end_matches(":443").trim_end_matches(".cluster.local")
}
