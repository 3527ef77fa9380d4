//! The deploy tools whose records gcguard reads. Each is declared beside its adapter.

use std::fmt;

use serde::{Serialize, Serializer};

use super::OwnerId;

pub struct ToolName {
    /// As in the policy, the audit line and metric labels. It is a promise: never change one.
    pub id: &'static str,
    /// Its place among the adapters, which is the order in which tools are shown.
    pub place: usize,
    /// What one of its owners is called: `Helm release`.
    pub owner_noun: fn(&OwnerId) -> &'static str,
}

#[derive(Clone, Copy)]
pub struct Tool(pub &'static ToolName);

impl Tool {
    pub fn id(self) -> &'static str {
        self.0.id
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.0.place == other.0.place
    }
}

impl Eq for Tool {}

impl PartialOrd for Tool {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Tool {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.place.cmp(&other.0.place)
    }
}

impl std::hash::Hash for Tool {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.place.hash(state);
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.id())
    }
}
