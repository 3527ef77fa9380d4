//! The parts of the index, and what each keeps of an object.

use std::sync::Arc;

use super::users::Using;
use crate::model::{Object, ObjectKey, Record, Resource, RuleId, Tool, UsingKind};
use crate::policy::Policy;
use crate::tools::{RecordKind, Role, record_kinds};

/// A part of the index that one watch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watch {
    Namespaces,
    /// Of PVCs, CRDs and protected objects, only the owner references and the protect label are kept.
    Pvcs,
    Crds,
    /// The objects of a core kind that have the protect label.
    Protected(&'static CoreKind),
    Users(&'static UsingKind),
    Records(&'static RecordKind),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct CoreKind {
    kind: &'static str,
    pub plural: &'static str,
}

/// The kinds that operators create most often, apart from those that are watched anyway.
const OFTEN_PROTECTED: &[CoreKind] = &[
    CoreKind { kind: "ConfigMap", plural: "configmaps" },
    CoreKind { kind: "Secret", plural: "secrets" },
    CoreKind { kind: "Service", plural: "services" },
];

impl Watch {
    pub fn all() -> impl Iterator<Item = Self> {
        let built_in = [Self::Namespaces, Self::Pvcs, Self::Crds].into_iter().chain(UsingKind::all().map(Self::Users));
        built_in.chain(OFTEN_PROTECTED.iter().map(Self::Protected)).chain(record_kinds().map(Self::Records))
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
            Self::Protected(kind) => ("", kind.kind),
            Self::Users(kind) => (kind.group, kind.kind),
            Self::Records(kind) => (kind.group, kind.kind),
        }
    }

    /// Its type, if that is built into Kubernetes. Otherwise `Err` has the tool's kind, whose version has to be discovered.
    pub fn built_in(self) -> Result<Resource, &'static RecordKind> {
        match self {
            Self::Namespaces => Ok(Resource::namespaces()),
            Self::Pvcs => Ok(Resource::pvcs()),
            Self::Crds => Ok(Resource::crds()),
            Self::Protected(kind) => Ok(Resource::new("", "v1", kind.kind, kind.plural)),
            Self::Users(kind) => Ok(kind.resource()),
            Self::Records(kind) => Err(kind),
        }
    }

    /// Whether the owner references of this kind of object are watched.
    pub fn has_parents_of(key: &ObjectKey) -> bool {
        let keeps_them = |watch: &Self| match watch {
            // That watch can be off while `data-loss` still has to see through a StatefulSet.
            Self::Users(_) | Self::Protected(_) => false,
            Self::Records(kind) => kind.role == Role::Anchor,
            _ => true,
        };
        Self::all().filter(keeps_them).any(|watch| watch.kind() == (key.group(), key.kind()))
    }

    /// Whether it tells which objects of this kind have the protect label.
    pub fn sees_labels_of(self, key: &ObjectKey) -> bool {
        self.tool().is_none() && self.kind() == (key.group(), key.kind())
    }

    pub fn holds_settings(self) -> bool {
        matches!(self, Self::Records(kind) if kind.role == Role::Setting)
    }

    /// Whether it holds what bears on no claim, so that the tool's other records can be trusted without it.
    pub fn is_auxiliary(self) -> bool {
        matches!(self, Self::Records(kind) if kind.role.is_auxiliary())
    }

    /// Whether it only serves some rules. It then keeps no replica from being ready, since RBAC that is not the chart's
    /// may not grant it.
    pub fn is_optional(self) -> bool {
        (self.tool().is_none() && self != Self::Namespaces) || self.is_auxiliary()
    }

    /// The rules that need it. Empty if all do.
    pub fn rules(self) -> &'static [RuleId] {
        match self {
            Self::Pvcs => &[RuleId::DataLoss],
            Self::Protected(_) => &[RuleId::Protected],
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
        self.tool().is_none_or(|tool| policy.reads(tool)) && (self.kind() != ("", "Secret") || policy.reads_secrets())
    }

    /// What is kept of an object, if anything.
    pub fn boil_down(self, object: &Object, json: &str) -> Option<Item> {
        match self {
            Self::Namespaces => Some(Item::Namespace(Arc::new(object.trimmed(|_| false)))),
            Self::Pvcs | Self::Crds | Self::Protected(_) => {
                let parents = object.parents();
                let is_protected = object.has_protect_label();
                let is_dependent = !parents.is_empty() && !matches!(self, Self::Protected(_));
                (is_dependent || is_protected).then(|| Item::Dependent { parents: parents.into(), is_protected })
            }
            Self::Users(_) => Using::of(object).map(|using| Item::Using(Arc::new(using))),
            Self::Records(kind) => kind.read(object, json).map(|record| Item::Record(Arc::new(record))),
        }
    }
}

#[derive(Clone)]
pub enum Item {
    Namespace(Arc<Object>),
    Dependent { parents: Arc<[ObjectKey]>, is_protected: bool },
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

    pub fn is_protected(&self) -> bool {
        match self {
            Self::Namespace(namespace) => namespace.has_protect_label(),
            Self::Dependent { is_protected, .. } => *is_protected,
            Self::Using(using) => using.is_protected,
            Self::Record(record) => record.anchor.as_ref().is_some_and(Object::has_protect_label),
        }
    }

    /// What the object's owner references name.
    pub fn parents(&self) -> Vec<ObjectKey> {
        match self {
            Self::Namespace(namespace) => namespace.parents(),
            Self::Dependent { parents, .. } => parents.to_vec(),
            Self::Using(using) => using.parents.to_vec(),
            Self::Record(record) => record.anchor.as_ref().map(Object::parents).unwrap_or_default(),
        }
    }
}
