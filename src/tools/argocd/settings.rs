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
    name: "",
};

pub static PROJECTS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Setting,
    group: "argoproj.io",
    kind: "AppProject",
    plural: "appprojects",
    versions: &["v1alpha1"],
    selector: "",
    name: "",
};

/// How Argo CD addresses the cluster that it runs in.
pub const OWN_SERVER: &str = "https://kubernetes.default.svc";

/// The account that `argocd cluster add` makes on a spoke.
/// <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/clusterauth/clusterauth.go>
pub const HUB_ACCOUNT: (&str, &str) = ("kube-system", "argocd-manager");

pub static HUB_ACCOUNTS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Setting,
    group: "",
    kind: "ServiceAccount",
    plural: "serviceaccounts",
    versions: &["v1"],
    selector: "",
    name: HUB_ACCOUNT.1,
};

fn hub_account() -> ObjectKey {
    let (namespace, name) = HUB_ACCOUNT;
    ObjectKey::new(HUB_ACCOUNTS.group, HUB_ACCOUNTS.kind, namespace, name)
}

pub fn has_hub_account(settings: &Settings) -> bool {
    settings.records.contains_key(&hub_account())
}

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
    let key = &object.key;
    let owner = OwnerId::named_after(TOOL, key);
    if HUB_ACCOUNTS.holds(key) {
        return (*key == hub_account()).then(|| Record::new(key, owner, (), Vec::new()));
    }
    if PROJECTS.holds(key) {
        let project: json::Body<Project, serde::de::IgnoredAny> = json::parse(json).ok()?;
        return Some(Record::new(key, owner, project.spec, Vec::new()));
    }
    if object.label("argocd.argoproj.io/secret-type") != Some("cluster") {
        return None;
    }
    let Secret { data } = json::parse(json).ok()?;
    let text = |field: &str| unpack::base64(field.as_bytes()).and_then(unpack::utf8).ok();
    Some(Record::new(key, owner, Cluster { name: text(&data.name)?, server: text(&data.server)? }, Vec::new()))
}

/// Where an Application deploys to.
#[derive(Clone, Default, Hash, Deserialize)]
#[serde(default)]
pub struct Destination {
    server: Box<str>,
    name: Box<str>,
    pub namespace: Box<str>,
}

/// The namespaces whose cluster Secrets and projects count for an app: its own, which is usually Argo CD's, and the one
/// that the policy names as Argo CD's. So what a tenant writes in its namespace has no effect on others' apps.
fn settings_namespaces<'a>(app: &'a ObjectKey, policy: &'a ArgoCdPolicy) -> [&'a str; 2] {
    [app.namespace(), &policy.namespace]
}

fn clusters_for<'a>(app: &'a ObjectKey, settings: &'a Settings) -> impl Iterator<Item = &'a Cluster> {
    let namespaces = settings_namespaces(app, ArgoCdPolicy::of(settings));
    let records = settings.records.values().filter(move |record| namespaces.contains(&record.key.namespace()));
    records.filter_map(|record| record.state())
}

impl Destination {
    /// The name in the cluster's Secret, or else the destination as the app spells it. `None` if the cluster has been removed.
    /// If no cluster Secret is seen at all, they may just be unreadable. The cluster then counts as removed only if Argo CD
    /// says that the app `is_invalid`.
    pub fn spoke<'a>(&'a self, app: &'a ObjectKey, is_invalid: bool, settings: &'a Settings) -> Option<&'a str> {
        let is_meant = |cluster: &&Cluster| match &*self.server {
            "" => *cluster.name == *self.name,
            server => is_same_server(&cluster.server, server),
        };
        let as_spelled = if self.server.is_empty() { &self.name } else { &self.server };
        match clusters_for(app, settings).find(is_meant) {
            Some(cluster) => Some(if cluster.name.is_empty() { &cluster.server } else { &cluster.name }),
            None if is_invalid || clusters_for(app, settings).next().is_some() => None,
            None => Some(as_spelled),
        }
    }

    pub fn is_local(&self, app: &ObjectKey, settings: &Settings) -> bool {
        let policy = ArgoCdPolicy::of(settings);
        let listed = &policy.local_destinations;
        // A cluster's name can be its URL.
        let is_listed = |name: &str| listed.iter().any(|local| bare_url(local) == bare_url(name));
        let is_here = |server: &str| {
            is_same_server(server, OWN_SERVER) || listed.iter().any(|local| is_same_server(local, server))
        };
        let mut clusters = clusters_for(app, settings);
        if !self.server.is_empty() {
            return is_here(&self.server)
                || clusters.any(|cluster| is_same_server(&cluster.server, &self.server) && is_listed(&cluster.name));
        }
        if is_listed(&self.name) {
            return true;
        }
        let mut named = clusters.filter(|cluster| *cluster.name == *self.name).peekable();
        // `in-cluster` needs no Secret, but a Secret can give that name to another cluster:
        // <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/db/cluster.go>
        if named.peek().is_none() {
            return &*self.name == "in-cluster";
        }
        named.any(|cluster| is_here(&cluster.server))
    }

    /// Whether the project has Argo CD impersonate this ServiceAccount, for any destination.
    pub fn is_reached_as(&self, account: (&str, &str), app: &ObjectKey, project: &str, settings: &Settings) -> bool {
        let policy = ArgoCdPolicy::of(settings);
        let namespace = if self.namespace.is_empty() { app.namespace() } else { &self.namespace };
        let projects = settings_namespaces(app, policy)
            .map(|namespace| ObjectKey::new(PROJECTS.group, PROJECTS.kind, namespace, project));
        let projects = projects.iter().filter_map(|key| settings.records.get(key)?.state::<Project>());
        let mut accounts = projects.flat_map(|project| &project.destination_service_accounts);
        accounts.any(|Account { default_service_account: name }| {
            name.split_once(':').unwrap_or((namespace, name)) == account
        })
    }
}

/// A server's URL without the endings that change nothing.
pub fn bare_url(server: &str) -> &str {
    server.trim_end_matches('/').trim_end_matches(":443").trim_end_matches(".cluster.local")
}

pub fn is_same_server(one: &str, other: &str) -> bool {
    bare_url(one).eq_ignore_ascii_case(bare_url(other))
}
