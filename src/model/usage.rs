//! Workloads and bindings: whether one runs, and the objects that it names and cannot do without.

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use super::kinds::{self, Row};
use super::{Grantee, ObjectKey, Resource};
use crate::formats::json::{self, or_default};

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// A built-in kind whose objects name others. The table of kinds says which they are.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct UsingKind {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// It keeps Pods running.
    pub is_workload: bool,
}

impl UsingKind {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        static ALL: LazyLock<Vec<UsingKind>> = LazyLock::new(|| {
            let using = |row: &'static Row| {
                let plural = row.fixed.watched_as.as_deref()?;
                Some(UsingKind { group: &row.kind.group, kind: &row.kind.kind, plural, is_workload: row.fixed.runs })
            };
            kinds::built_in().iter().filter_map(using).collect()
        });
        ALL.iter()
    }

    pub fn of(key: &ObjectKey) -> Option<&'static Self> {
        let group = key.group();
        let kind = key.kind();
        Self::all().find(|using| using.kind == kind && using.group == group)
    }

    pub fn resource(&self) -> Resource {
        Resource::new(self.group, "v1", self.kind, self.plural)
    }
}

impl ObjectKey {
    pub fn is_workload(&self) -> bool {
        UsingKind::of(self).is_some_and(|kind| kind.is_workload)
    }
}

pub struct Usage {
    /// It is a workload with a ready Pod.
    pub is_running: bool,
    /// Its template names a ServiceAccount, if only `default`.
    names_account: bool,
    /// In order. Optional references are left out.
    pub uses: Box<[ObjectKey]>,
    /// Of a StatefulSet.
    pub members: Option<Box<Members>>,
    /// Of a binding.
    pub grantees: Box<[Grantee]>,
}

#[derive(Clone)]
pub struct Members {
    /// A Scale leaves out a zero, and a manifest what it leaves to an autoscaler.
    pub replicas: Option<u32>,
    pub first_ordinal: u32,
    /// The names of its claim templates, if it has `whenScaled: Delete`.
    wiped_claims: Vec<String>,
}

impl Members {
    pub fn ordinals(&self) -> Range<u32> {
        self.first_ordinal..self.first_ordinal.saturating_add(self.replicas.unwrap_or_default())
    }

    pub fn wipes_claims(&self) -> bool {
        !self.wiped_claims.is_empty()
    }

    /// Those that go when the member with this ordinal does.
    pub fn wiped_with(&self, set: &ObjectKey, ordinal: u32) -> impl Iterator<Item = ObjectKey> {
        let claim = move |name| Resource::pvcs().key(set.namespace(), &format!("{name}-{}-{ordinal}", set.name()));
        self.wiped_claims.iter().map(claim)
    }

    pub fn scaled_to(&self, replicas: Option<u32>) -> Self {
        Self { replicas, ..self.clone() }
    }
}

/// `None` for a Pod that has ended.
pub(super) fn claims_of_pod(key: &ObjectKey, json: &str) -> Option<Box<[ObjectKey]>> {
    let json::Body::<PodSpec, PodStatus> { spec, status } = json::parse(json).ok()?;
    let claims = spec.uses(key.namespace()).into_iter().filter(ObjectKey::is_pvc);
    (status.phase != "Succeeded" && status.phase != "Failed").then(|| claims.collect())
}

impl Usage {
    pub(super) fn parse(key: &ObjectKey, json: &str) -> Result<Self, json::Error> {
        let Wire { spec, status, role_ref, subjects } = json::parse(json)?;
        let mut uses = spec.job_template.spec.template.spec.uses(key.namespace());
        uses.extend(spec.template.spec.uses(key.namespace()));
        uses.extend(role_ref.map(|RoleRef { kind, name }| {
            ObjectKey::new(RBAC, &kind, if kind == "Role" { key.namespace() } else { "" }, &name)
        }));
        uses.sort_unstable();
        uses.dedup();
        let names_account = [&spec.template, &spec.job_template.spec.template]
            .iter()
            .any(|it| !it.spec.service_account_name.is_empty());
        let members = key.is("apps", "StatefulSet").then(|| {
            let is_wiped = spec.persistent_volume_claim_retention_policy.when_scaled == "Delete";
            let wiped = if is_wiped { spec.volume_claim_templates } else { Vec::new() };
            let wiped_claims = wiped.into_iter().map(|template| template.metadata.name).collect();
            Box::new(Members { replicas: spec.replicas, first_ordinal: spec.ordinals.start, wiped_claims })
        });
        let is_running = status.ready_replicas > 0 || status.number_ready > 0;
        Ok(Self { is_running, names_account, uses: uses.into(), members, grantees: subjects.into() })
    }

    /// Once `new` has been applied over it. A ServiceAccount that is only left out stays, because the API server fills
    /// it in again from the deprecated field.
    pub fn updated(&self, new: &Self) -> Self {
        let stays = self.uses.iter().filter(|key| !new.names_account && key.is("", "ServiceAccount"));
        let mut uses: Box<[ObjectKey]> = new.uses.iter().chain(stays).cloned().collect();
        uses.sort_unstable();
        Self { uses, members: new.members.clone(), grantees: new.grantees.clone(), ..*self }
    }

    /// A copy for the index, which keeps one of every binding.
    pub fn without_grantees(&self) -> Self {
        Self { uses: self.uses.clone(), members: self.members.clone(), grantees: Box::default(), ..*self }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    spec: Spec,
    #[serde(deserialize_with = "or_default")]
    status: Status,
    role_ref: Option<RoleRef>,
    #[serde(deserialize_with = "json::list")]
    subjects: Vec<Grantee>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    ready_replicas: u32,
    number_ready: u32,
}

#[derive(Deserialize)]
struct RoleRef {
    kind: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    template: Template<PodSpec>,
    job_template: Template<JobSpec>,
    replicas: Option<u32>,
    #[serde(deserialize_with = "json::list")]
    volume_claim_templates: Vec<ClaimTemplate>,
    #[serde(deserialize_with = "or_default")]
    persistent_volume_claim_retention_policy: Retention,
    #[serde(deserialize_with = "or_default")]
    ordinals: Ordinals,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimTemplate {
    metadata: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Retention {
    when_scaled: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ordinals {
    start: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
}

#[derive(Default, Deserialize)]
struct Template<S: Default> {
    #[serde(default)]
    spec: S,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobSpec {
    template: Template<PodSpec>,
}

/// `imagePullSecrets` are not read: a Pod starts without them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    service_account_name: String,
    #[serde(deserialize_with = "json::list")]
    volumes: Vec<Source>,
    #[serde(deserialize_with = "json::list")]
    containers: Vec<Container>,
    #[serde(deserialize_with = "json::list")]
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    #[serde(deserialize_with = "json::list")]
    env: Vec<Source>,
    #[serde(deserialize_with = "json::list")]
    env_from: Vec<Source>,
}

/// A volume, a part of a projected one, a variable, or a source of variables. Each has its own word for a reference.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    #[serde(alias = "configMapRef", alias = "configMapKeyRef")]
    config_map: Option<Box<Reference>>,
    #[serde(alias = "secretRef", alias = "secretKeyRef")]
    secret: Option<Box<Reference>>,
    persistent_volume_claim: Option<Box<Reference>>,
    /// One level further in: a volume's `projected`, or a variable's `valueFrom`.
    #[serde(alias = "valueFrom")]
    projected: Option<Box<Source>>,
    #[serde(deserialize_with = "json::list")]
    sources: Vec<Source>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    #[serde(alias = "secretName", alias = "claimName")]
    name: String,
    optional: Option<bool>,
}

impl PodSpec {
    fn uses(&self, namespace: &str) -> Vec<ObjectKey> {
        let containers = self.containers.iter().chain(&self.init_containers);
        let variables = containers.flat_map(|container| container.env.iter().chain(&container.env_from));
        let mut open: Vec<&Source> = self.volumes.iter().chain(variables).collect();
        let mut named = vec![("ServiceAccount", self.service_account_name.as_str())];
        while let Some(Source { config_map, secret, persistent_volume_claim, projected, sources }) = open.pop() {
            for (kind, reference) in
                [("ConfigMap", config_map), ("Secret", secret), ("PersistentVolumeClaim", persistent_volume_claim)]
            {
                named.extend(reference.as_ref().filter(|it| it.optional != Some(true)).map(|it| (kind, &*it.name)));
            }
            open.extend(projected.as_deref().into_iter().chain(sources));
        }
        // The control plane makes these two again at once.
        named.retain(|it| !matches!(it, (_, "") | ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")));
        named.into_iter().map(|(kind, name)| ObjectKey::new("", kind, namespace, name)).collect()
    }
}
