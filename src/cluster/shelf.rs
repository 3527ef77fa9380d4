//! The parts of the index, and what each keeps of an object.

use std::sync::Arc;

use crate::model::{Object, ObjectKey, Record, Resource, RuleId, Tool};
use crate::policy::Policy;
use crate::trackers::{RecordKind, Role, record_kinds};

/// A part of the index that one watch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shelf {
    Namespaces,
    /// Of these two, only the owner references.
    VolumeClaims,
    Crds,
    Records(&'static RecordKind),
}

impl Shelf {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Namespaces, Self::VolumeClaims, Self::Crds].into_iter().chain(record_kinds().map(Self::Records))
    }

    pub fn tool(self) -> Option<Tool> {
        if let Self::Records(kind) = self { Some(kind.tool) } else { None }
    }

    /// The group and kind of what it holds.
    pub fn kind(self) -> (&'static str, &'static str) {
        match self {
            Self::Namespaces => ("", "Namespace"),
            Self::VolumeClaims => ("", "PersistentVolumeClaim"),
            Self::Crds => ("apiextensions.k8s.io", "CustomResourceDefinition"),
            Self::Records(kind) => (kind.group, kind.kind),
        }
    }

    /// Its type, unless that is a tool's, whose version has to be discovered.
    pub fn built_in(self) -> Result<Resource, &'static RecordKind> {
        match self {
            Self::Namespaces => Ok(Resource::namespaces()),
            Self::VolumeClaims => Ok(Resource::volume_claims()),
            Self::Crds => Ok(Resource::crds()),
            Self::Records(kind) => Err(kind),
        }
    }

    /// Whether the owner references of this kind of object are watched.
    pub fn has_parents_of(key: &ObjectKey) -> bool {
        let keeps_them = |shelf: &Self| shelf.built_in().err().is_none_or(|kind| kind.role == Role::Anchor);
        Self::all().filter(keeps_them).any(|shelf| shelf.kind() == (key.group(), key.kind()))
    }

    pub fn holds_settings(self) -> bool {
        matches!(self, Self::Records(kind) if kind.role == Role::Setting)
    }

    /// Whether verdicts can do without it. It then keeps no replica from being ready, as when RBAC that is not the
    /// chart's does not grant it.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::VolumeClaims | Self::Crds) || self.holds_settings()
    }

    pub fn is_enabled(self, policy: &Policy) -> bool {
        match self {
            Self::Namespaces => true,
            Self::VolumeClaims => !policy.disables(RuleId::DataLoss),
            Self::Crds => !(policy.disables(RuleId::DataLoss) && policy.disables(RuleId::CrdInUse)),
            Self::Records(kind) => policy.reads(kind.tool) && (self.kind() != ("", "Secret") || policy.reads_secrets()),
        }
    }

    /// What is kept of an object, if anything.
    pub fn boil_down(self, object: &Object, json: &str) -> Option<Item> {
        match self {
            Self::Namespaces => Some(Item::Namespace(Arc::new(object.trimmed(|_| false)))),
            Self::VolumeClaims | Self::Crds => Some(object.parents())
                .filter(|parents| !parents.is_empty())
                .map(|parents| Item::Parents(parents.into())),
            Self::Records(kind) => kind.read(object, json).map(|record| Item::Record(Arc::new(record))),
        }
    }
}

#[derive(Clone)]
pub enum Item {
    Namespace(Arc<Object>),
    Parents(Arc<[ObjectKey]>),
    Record(Arc<Record>),
}

impl Item {
    pub fn record(&self) -> Option<&Arc<Record>> {
        if let Self::Record(record) = self { Some(record) } else { None }
    }

    /// What the object's owner references name.
    pub fn parents(&self) -> Vec<ObjectKey> {
        match self {
            Self::Namespace(namespace) => namespace.parents(),
            Self::Parents(parents) => parents.to_vec(),
            Self::Record(record) => record.anchor.as_ref().map(Object::parents).unwrap_or_default(),
        }
    }
}
