//! The parts of the index, and what each keeps of an object.

use std::sync::Arc;

use super::users::Using;
use crate::model::{Object, ObjectKey, Record, Resource, RuleId, Tool, UsingKind};
use crate::policy::Policy;
use crate::tools::{RecordKind, Role, adapter, record_kinds};

/// A part of the index that one watch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watch {
    Namespaces,
    /// Of these two, only the owner references.
    Pvcs,
    Crds,
    Users(&'static UsingKind),
    Records(&'static RecordKind),
}

impl Watch {
    pub fn all() -> impl Iterator<Item = Self> {
        let built_in =
            [Self::Namespaces, Self::Pvcs, Self::Crds].into_iter().chain(UsingKind::ALL.iter().map(Self::Users));
        built_in.chain(record_kinds().map(Self::Records))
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
            Self::Users(kind) => (kind.group, kind.kind),
            Self::Records(kind) => (kind.group, kind.kind),
        }
    }

    /// Its type, unless that is a tool's, whose version has to be discovered.
    pub fn built_in(self) -> Result<Resource, &'static RecordKind> {
        match self {
            Self::Namespaces => Ok(Resource::namespaces()),
            Self::Pvcs => Ok(Resource::pvcs()),
            Self::Crds => Ok(Resource::crds()),
            Self::Users(kind) => Ok(kind.resource()),
            Self::Records(kind) => Err(kind),
        }
    }

    /// Whether the owner references of this kind of object are watched.
    pub fn has_parents_of(key: &ObjectKey) -> bool {
        let keeps_them = |watch: &Self| match watch {
            // That watch can be off while `data-loss` still has to see through a StatefulSet.
            Self::Users(_) => false,
            Self::Records(kind) => kind.role == Role::Anchor,
            _ => true,
        };
        Self::all().filter(keeps_them).any(|watch| watch.kind() == (key.group(), key.kind()))
    }

    pub fn holds_settings(self) -> bool {
        matches!(self, Self::Records(kind) if kind.role == Role::Setting)
    }

    /// Whether it holds what bears on no claim, so that the tool's other records can be trusted without it.
    pub fn is_auxiliary(self) -> bool {
        matches!(self, Self::Records(kind) if kind.role.is_auxiliary())
    }

    /// Whether the first release did without it. It then keeps no replica from being ready, since RBAC that is not the
    /// chart's may not grant it.
    pub fn is_optional(self) -> bool {
        let is_added_later = self.tool().is_some_and(|tool| adapter(tool).is_added_later);
        matches!(self, Self::Pvcs | Self::Crds | Self::Users(_)) || self.is_auxiliary() || is_added_later
    }

    /// The rules that it is there for, unless that is all of them.
    pub fn rules(self) -> &'static [RuleId] {
        match self {
            Self::Pvcs => &[RuleId::DataLoss],
            Self::Crds => &[RuleId::DataLoss, RuleId::CrdInUse],
            Self::Users(kind) if kind.is_workload => &[RuleId::InUse, RuleId::WorkloadLoss, RuleId::DeleteBudget],
            Self::Users(_) => &[RuleId::InUse],
            Self::Records(kind) if kind.role == Role::Generator => {
                &[RuleId::MassTeardown, RuleId::WorkloadLoss, RuleId::DeleteBudget]
            }
            Self::Namespaces | Self::Records(_) => &[],
        }
    }

    pub fn is_enabled(self, policy: &Policy) -> bool {
        let rules = self.rules();
        if !rules.is_empty() && rules.iter().all(|rule| policy.disables(*rule)) {
            return false;
        }
        match self {
            Self::Records(kind) => policy.reads(kind.tool) && (self.kind() != ("", "Secret") || policy.reads_secrets()),
            _ => true,
        }
    }

    /// What is kept of an object, if anything.
    pub fn boil_down(self, object: &Object, json: &str) -> Option<Item> {
        match self {
            Self::Namespaces => Some(Item::Namespace(Arc::new(object.trimmed(|_| false)))),
            Self::Pvcs | Self::Crds => Some(object.parents())
                .filter(|parents| !parents.is_empty())
                .map(|parents| Item::Parents(parents.into())),
            Self::Users(_) => Using::of(object).map(|using| Item::Using(Arc::new(using))),
            Self::Records(kind) => kind.read(object, json).map(|record| Item::Record(Arc::new(record))),
        }
    }
}

#[derive(Clone)]
pub enum Item {
    Namespace(Arc<Object>),
    Parents(Arc<[ObjectKey]>),
    Using(Arc<Using>),
    Record(Arc<Record>),
}

impl Item {
    pub fn record(&self) -> Option<&Arc<Record>> {
        if let Self::Record(record) = self { Some(record) } else { None }
    }

    pub fn using(&self) -> Option<&Arc<Using>> {
        if let Self::Using(using) = self { Some(using) } else { None }
    }

    /// What the object's owner references name.
    pub fn parents(&self) -> Vec<ObjectKey> {
        match self {
            Self::Namespace(namespace) => namespace.parents(),
            Self::Parents(parents) => parents.to_vec(),
            Self::Using(using) => using.parents.to_vec(),
            Self::Record(record) => record.anchor.as_ref().map(Object::parents).unwrap_or_default(),
        }
    }
}
