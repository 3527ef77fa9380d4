//! An object as the rules see it: its metadata, and for some kinds a few fields. Never its data.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fields::Manager;
use super::node_affinity::NodeAffinity;
use super::{Members, ObjectKey, Resource, Usage, UsingKind, address, kinds, names, usage};
use crate::formats::json::{self, or_default};

pub type Labels = BTreeMap<String, String>;

/// kubectl keeps a copy of the whole manifest here, a Secret's data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Debug, thiserror::Error)]
#[error("an operation in the managedFields of {0} is neither Apply nor Update")]
pub struct GarbledManager(ObjectKey);

#[derive(Clone)]
pub struct Object {
    pub key: ObjectKey,
    pub meta: Meta,
    pub detail: Detail,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    name: String,
    namespace: String,
    pub uid: String,
    pub generation: i64,
    pub resource_version: String,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "or_default")]
    pub labels: Labels,
    #[serde(deserialize_with = "or_default")]
    pub annotations: Labels,
    #[serde(deserialize_with = "or_default")]
    pub finalizers: Vec<String>,
    #[serde(deserialize_with = "json::list")]
    pub owner_references: Vec<OwnerReference>,
    #[serde(deserialize_with = "json::list")]
    pub managed_fields: Vec<Manager>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: Option<bool>,
}

impl OwnerReference {
    /// The owner's key if its kind has namespaces, given the dependent's.
    pub fn key(&self, namespace: &str) -> ObjectKey {
        ObjectKey::from_api_version(&self.api_version, &self.kind, namespace, &self.name)
    }
}

/// What a rule needs from the body of an object.
#[derive(Clone, Default)]
pub enum Detail {
    #[default]
    None,
    /// A PersistentVolumeClaim that is bound. A copy was filled from a snapshot or from another claim.
    BoundTo { volume: String, is_copy: bool },
    /// A Pod that has not ended, with its claims.
    Mounts(Box<[ObjectKey]>),
    /// A PersistentVolume whose storage is wiped when its claim goes. With the host name of the one node that has the disk, if one has.
    Reclaimed { host: Option<String> },
    /// A ConfigMap or a Secret that can only be changed by making it anew.
    Immutable,
    /// A LoadBalancer Service, with an address that is not reserved.
    UnreservedAddress(String),
    /// A CRD.
    Defines(Box<Resource>),
    /// A workload, a CronJob or a binding.
    Uses(Arc<Usage>),
    /// A custom resource, with the fields that the table of kinds names. Only `Kinds::with_fields` reads those.
    Fields(Arc<kinds::FieldValues>),
}

impl Object {
    /// Reads the metadata and skips the rest. The group and kind come from outside, as list items carry none.
    pub fn parse(group: &str, kind: &str, json: &str) -> Result<Self, json::Error> {
        let mut meta = json::metadata::<Meta>(json)?.unwrap_or_default();
        if meta.name.is_empty() {
            return Err("it has no metadata.name".to_owned().into());
        }
        if let Some(manifest) = meta.annotations.get_mut(LAST_APPLIED) {
            *manifest = String::new();
        }
        let mut namespace = std::mem::take(&mut meta.namespace);
        let name = std::mem::take(&mut meta.name);
        if (group, kind) == ("", "Namespace") {
            namespace.clear();
        }
        let key = ObjectKey::new(group, kind, &namespace, &name);
        let detail = if key.is_service() {
            address::unreserved(&meta.annotations, json).map_or(Detail::None, Detail::UnreservedAddress)
        } else {
            Detail::parse(&key, json)?
        };
        Ok(Self { key, meta, detail })
    }

    /// An object of a manifest, where a tool would put it. Only its key and what it names are kept.
    pub fn placed(key: ObjectKey, json: &str) -> Self {
        let key = if key.kind() == "ClusterRoleBinding" { key.without_namespace() } else { key };
        Self { detail: Detail::parse(&key, json).unwrap_or_default(), ..Self::bare(key) }
    }

    /// One of which only the key is known.
    pub fn bare(key: ObjectKey) -> Self {
        Self { key, meta: Meta::default(), detail: Detail::None }
    }

    /// The label's value, unless it is absent or empty.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta.labels.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The annotation's value, unless it is absent or empty.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.meta.annotations.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// For an object from a file, where a garbled entry would silently hide a contest.
    pub fn check_managers(&self) -> Result<(), GarbledManager> {
        if self.meta.managed_fields.iter().any(Manager::is_garbled) {
            return Err(GarbledManager(self.key.clone()));
        }
        Ok(())
    }

    pub fn is_terminating(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    /// Whether `is_meant` picks one of its field managers. An object from a dump may list none, and then anyone may have
    /// written it.
    pub fn may_be_written_by(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        let managers = &self.meta.managed_fields;
        managers.is_empty() || managers.iter().any(|manager| is_meant(&manager.name))
    }

    /// Whether it is a workload with a ready Pod.
    pub fn is_running(&self) -> bool {
        matches!(&self.detail, Detail::Uses(usage) if usage.is_running)
    }

    pub fn is_immutable(&self) -> bool {
        matches!(self.detail, Detail::Immutable)
    }

    pub fn members(&self) -> Option<&Members> {
        if let Detail::Uses(usage) = &self.detail { usage.members.as_deref() } else { None }
    }

    /// Helm and Argo CD delete a hook, and make it again, at each run. Argo CD's `Skip` is none: it means that the object is not applied.
    pub fn is_marked_as_hook(&self) -> bool {
        ["helm.sh/hook", "argocd.argoproj.io/hook"]
            .iter()
            .any(|hook| self.annotation(hook).is_some_and(|it| it != "Skip"))
    }

    pub fn has_controller(&self) -> bool {
        self.meta.owner_references.iter().any(|owner| owner.controller == Some(true))
    }

    /// The keys that its owner references name, but for Pods: an ephemeral volume is meant to go with its Pod.
    pub fn parents(&self) -> Vec<ObjectKey> {
        let keys = self.meta.owner_references.iter().map(|reference| reference.key(self.key.namespace()));
        keys.filter(|key| !key.is_never_intercepted()).collect()
    }

    /// Endpoints and EndpointSlices inherit every label of their Service.
    pub fn inherits_labels(&self) -> bool {
        kinds::fixed(&self.key).inherits_labels
    }

    pub fn has_protect_label(&self) -> bool {
        self.label(names::PROTECT) == Some("true") && !self.inherits_labels()
    }

    /// A Pod's ephemeral volume is named `POD-VOLUME`. A StatefulSet that scales down also gives a claim to its Pod, but
    /// that one is named `VOLUME-POD`.
    pub fn is_ephemeral_claim(&self) -> bool {
        let is_its_pod = |it: &OwnerReference| it.kind == "Pod" && !self.key.name().ends_with(&format!("-{}", it.name));
        self.key.is_pvc() && self.meta.owner_references.iter().any(is_its_pod)
    }

    pub fn is_ephemeral_namespace(&self) -> bool {
        self.label(names::EPHEMERAL) == Some("true") && self.key.is_namespace()
    }

    /// A copy small enough to keep in the index, with its owner references, all labels and only the annotations that `keep` picks.
    pub fn trimmed(&self, keep: impl Fn(&str) -> bool) -> Self {
        let kept = self.meta.annotations.iter().filter(|(key, _)| keep(key));
        let meta = Meta {
            uid: self.meta.uid.clone(),
            creation_timestamp: self.meta.creation_timestamp,
            deletion_timestamp: self.meta.deletion_timestamp,
            labels: self.meta.labels.clone(),
            owner_references: self.meta.owner_references.clone(),
            annotations: kept.map(|(key, value)| (key.clone(), value.clone())).collect(),
            ..Meta::default()
        };
        Self { key: self.key.clone(), meta, detail: Detail::None }
    }
}

#[derive(Deserialize)]
struct Data {
    immutable: Option<bool>,
}

type Body = json::Body<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    volume_name: String,
    data_source: Option<IgnoredAny>,
    data_source_ref: Option<IgnoredAny>,
    persistent_volume_reclaim_policy: String,
    #[serde(deserialize_with = "or_default")]
    node_affinity: NodeAffinity,
    group: String,
    names: Names,
    #[serde(deserialize_with = "json::list")]
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Names {
    kind: String,
    plural: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    name: String,
    served: bool,
    storage: bool,
}

impl Detail {
    /// Whether objects of this kind have a detail, so that a list of their metadata alone would not do.
    pub fn exists_for(key: &ObjectKey) -> bool {
        key.is_pvc()
            || key.is_volume()
            || key.is_crd()
            || key.is_pod()
            || key.is_service()
            || UsingKind::of(key).is_some()
    }

    /// ConfigMaps and Secrets can have the detail [`Self::Immutable`]. It bears only on their own delete, so they are read
    /// whole one at a time, and never in a list.
    pub fn may_be_immutable(key: &ObjectKey) -> bool {
        key.is("", "ConfigMap") || key.is("", "Secret")
    }

    fn parse(key: &ObjectKey, json: &str) -> Result<Self, json::Error> {
        if UsingKind::of(key).is_some() {
            // A manifest among the files of `--state` can have any shape, and its metadata still counts.
            return Ok(Usage::parse(key, json).map_or(Self::None, |usage| Self::Uses(Arc::new(usage))));
        }
        if key.is_pod() {
            return Ok(usage::claims_of_pod(key, json).map_or(Self::None, Self::Mounts));
        }
        if Self::may_be_immutable(key) {
            let is_immutable = json::parse(json).is_ok_and(|data: Data| data.immutable == Some(true));
            return Ok(if is_immutable { Self::Immutable } else { Self::None });
        }
        if !Self::exists_for(key) {
            return Ok(Self::None);
        }
        let Body { spec, status } = json::parse(json)?;
        Ok(if key.is_crd() {
            // The storage version needs no conversion webhook, which may have left with its operator.
            let version = spec.versions.iter().filter(|version| version.served).max_by_key(|version| version.storage);
            let version = version.map_or("", |version| &version.name);
            Self::Defines(Box::new(Resource::new(&spec.group, version, &spec.names.kind, &spec.names.plural)))
        } else if key.is_pvc() && status.phase == "Bound" {
            Self::BoundTo { is_copy: spec.data_source.or(spec.data_source_ref).is_some(), volume: spec.volume_name }
        } else if matches!(spec.persistent_volume_reclaim_policy.as_str(), "Delete" | "Recycle") {
            Self::Reclaimed { host: spec.node_affinity.only_host() }
        } else {
            Self::None
        })
    }
}
