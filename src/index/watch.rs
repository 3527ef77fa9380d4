//! The parts of the index, and what each keeps of an object.

use std::sync::Arc;

use crate::model::{Object, ObjectKey, Record, Resource, RuleId, Tool};
use crate::policy::Policy;
use crate::tools::{RecordKind, Role, adapter, record_kinds};

/// A part of the index that one watch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watch {
    Namespaces,
    /// Of these two, only the owner references.
    Pvcs,
    Crds,
    Records(&'static RecordKind),
}

impl Watch {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Namespaces, Self::Pvcs, Self::Crds].into_iter().chain(record_kinds().map(Self::Records))
    }

    pub fn tool(self) -> Option<Tool> {
        if let Self::Records(kind) = self { Some(kind.tool) } else { None }
    }

    /// The group and kind of what it holds.
    pub fn kind(self) -> (&'static str, &'static str) {
        match self {
            Self::Namespaces => ("", "Namespace"),
            Self::Pvcs => ("", "PersistentVolumeClaim"),
            Self::Crds => ("apiextensions.k8s.io", "CustomResourceDefinition"),
            Self::Records(kind) => (kind.group, kind.kind),
        }
    }

    /// Its type, unless that is a tool's, whose version has to be discovered.
    pub fn built_in(self) -> Result<Resource, &'static RecordKind> {
        match self {
            Self::Namespaces => Ok(Resource::namespaces()),
            Self::Pvcs => Ok(Resource::pvcs()),
            Self::Crds => Ok(Resource::crds()),
            Self::Records(kind) => Err(kind),
        }
    }

    /// Whether the owner references of this kind of object are watched.
    pub fn has_parents_of(key: &ObjectKey) -> bool {
        let keeps_them = |watch: &Self| watch.built_in().err().is_none_or(|kind| kind.role == Role::Anchor);
        Self::all().filter(keeps_them).any(|watch| watch.kind() == (key.group(), key.kind()))
    }

    pub fn holds_settings(self) -> bool {
        matches!(self, Self::Records(kind) if kind.role == Role::Setting)
    }

    /// Whether the first release did without it. It then keeps no replica from being ready, since RBAC that is not the
    /// chart's may not grant it.
    pub fn is_optional(self) -> bool {
        let is_added_later = self.tool().is_some_and(|tool| adapter(tool).is_added_later);
        matches!(self, Self::Pvcs | Self::Crds) || self.holds_settings() || is_added_later
    }

    pub fn is_enabled(self, policy: &Policy) -> bool {
        match self {
            Self::Namespaces => true,
            Self::Pvcs => !policy.disables(RuleId::DataLoss),
            Self::Crds => !(policy.disables(RuleId::DataLoss) && policy.disables(RuleId::CrdInUse)),
            Self::Records(kind) => policy.reads(kind.tool) && (self.kind() != ("", "Secret") || policy.reads_secrets()),
        }
    }

    /// What is kept of an object, if anything.
    pub fn boil_down(self, object: &Object, json: &str) -> Option<Item> {
        match self {
            Self::Namespaces => Some(Item::Namespace(Arc::new(object.trimmed(|_| false)))),
            Self::Pvcs | Self::Crds => Some(object.parents())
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
