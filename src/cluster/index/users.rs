//! Which workloads and bindings name each object, and which workloads run. Only keys are kept.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{Detail, MarkedWorkload, Object, ObjectKey, Usage};
use crate::tools::marks_of;

/// What is kept of a workload or a binding.
pub struct Using {
    pub uid: Box<str>,
    usage: Usage,
    pub parents: Box<[ObjectKey]>,
    pub is_protected: bool,
    /// Only of a workload.
    marks: Option<Box<str>>,
    created: Option<Timestamp>,
}

impl Using {
    pub fn of(object: &Object) -> Option<Self> {
        let Detail::Uses(usage) = &object.detail else { return None };
        if object.is_terminating() {
            return None;
        }
        let is_protected = object.has_protect_label();
        let is_something_to_lose = object.key.is_workload() || is_protected;
        let parents = if is_something_to_lose { object.parents().into() } else { Box::default() };
        Some(Self {
            uid: object.meta.uid.as_str().into(),
            usage: usage.without_grantees(),
            parents,
            is_protected,
            marks: if object.key.is_workload() { marks_of(object).map(Into::into) } else { None },
            created: object.meta.creation_timestamp,
        })
    }
}

#[derive(Default)]
pub struct Users {
    /// The used key, then the user's. `None` is never stored: it sorts first, and so bounds a range.
    by_used: BTreeSet<(ObjectKey, Option<ObjectKey>)>,
    /// By namespace.
    running: HashMap<Box<str>, HashMap<ObjectKey, Arc<Using>>>,
    by_marks: HashMap<Box<str>, Vec<(ObjectKey, Arc<Using>)>>,
}

impl Users {
    pub fn swap(&mut self, key: &ObjectKey, old: Option<&Arc<Using>>, new: Option<&Arc<Using>>) {
        for used in old.iter().flat_map(|old| &old.usage.uses) {
            self.by_used.remove(&(used.clone(), Some(key.clone())));
        }
        for used in new.iter().flat_map(|new| &new.usage.uses) {
            self.by_used.insert((used.clone(), Some(key.clone())));
        }
        self.swap_marks(key, old, new);
        if let Some(new) = new.filter(|new| new.usage.is_running) {
            self.running.entry(key.namespace().into()).or_default().insert(key.clone(), new.clone());
        } else if let Some(in_namespace) = self.running.get_mut(key.namespace()) {
            in_namespace.remove(key);
            if in_namespace.is_empty() {
                self.running.remove(key.namespace());
            }
        }
    }

    fn swap_marks(&mut self, key: &ObjectKey, old: Option<&Arc<Using>>, new: Option<&Arc<Using>>) {
        if let Some(marks) = old.and_then(|old| old.marks.as_ref())
            && let Some(workloads) = self.by_marks.get_mut(marks)
        {
            workloads.retain(|(other, _)| other != key);
            if workloads.is_empty() {
                self.by_marks.remove(marks);
            }
        }
        if let Some(new) = new
            && let Some(marks) = &new.marks
        {
            self.by_marks.entry(marks.clone()).or_default().push((key.clone(), new.clone()));
        }
    }

    pub fn with_marks(&self, marks: &str) -> Vec<MarkedWorkload> {
        let workloads = self.by_marks.get(marks).into_iter().flatten();
        let seen = workloads.map(|(key, using)| MarkedWorkload {
            key: key.clone(),
            is_running: using.usage.is_running,
            created: using.created,
        });
        seen.collect()
    }

    pub fn of(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let pairs = self.by_used.range((key.clone(), None)..).take_while(|(used, _)| used == key);
        pairs.filter_map(|(_, user)| user.clone()).collect()
    }

    /// The UID of this workload, if it runs.
    pub fn running(&self, key: &str) -> Option<String> {
        Some(self.running.get(ObjectKey::namespace_in(key))?.get(key)?.uid.to_string())
    }

    pub fn has_parent(&self, workload: &ObjectKey) -> bool {
        let using = self.running.get(workload.namespace()).and_then(|in_namespace| in_namespace.get(workload));
        using.is_some_and(|using| !using.parents.is_empty())
    }

    pub fn running_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.running.get(namespace).into_iter().flat_map(HashMap::keys).cloned().collect()
    }
}
