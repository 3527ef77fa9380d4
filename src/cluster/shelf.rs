//! The parts of the index, and what each keeps of an object.

use std::sync::Arc;

use crate::model::{Object, Record, Tool};
use crate::policy::Policy;
use crate::trackers::{RecordKind, record_kinds};

/// A part of the index that one watch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shelf {
    Namespaces,
    Records(&'static RecordKind),
}

impl Shelf {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Namespaces].into_iter().chain(record_kinds().map(Self::Records))
    }

    pub fn tool(self) -> Option<Tool> {
        match self {
            Self::Namespaces => None,
            Self::Records(kind) => Some(kind.tool),
        }
    }

    /// The group and kind of what it holds.
    pub fn kind(self) -> (&'static str, &'static str) {
        match self {
            Self::Namespaces => ("", "Namespace"),
            Self::Records(kind) => (kind.group, kind.kind),
        }
    }

    pub fn is_enabled(self, policy: &Policy) -> bool {
        self.tool().is_none_or(|tool| policy.reads(tool)) && (self.kind() != ("", "Secret") || policy.reads_secrets())
    }

    /// What is kept of an object, if anything.
    pub fn boil_down(self, object: &Object, json: &str) -> Option<Item> {
        match self {
            Self::Namespaces => Some(Item::Namespace(Arc::new(object.trimmed(|_| false)))),
            Self::Records(kind) => kind.read(object, json).map(|record| Item::Record(Arc::new(record))),
        }
    }
}

#[derive(Clone)]
pub enum Item {
    Namespace(Arc<Object>),
    Record(Arc<Record>),
}
