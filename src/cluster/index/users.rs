//! Which workloads and bindings name each object, and which workloads run. Only keys are kept.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::model::{Detail, Object, ObjectKey, OwnerId, Settings, Usage};
use crate::tools::applier;

/// What is kept of a workload or a binding.
pub struct Using {
    pub uid: Box<str>,
    usage: Usage,
    pub parents: Box<[ObjectKey]>,
    pub is_protected: bool,
    /// Of a workload that runs, by its [`marks`].
    applier: Option<Box<OwnerId>>,
}

/// What all objects of one owner have in common. The settings only change how that owner is named, so they are left out.
fn marks(object: &Object) -> Option<OwnerId> {
    applier(object, &Settings::default()).map(|applier| applier.owner)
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
        let applier = if usage.is_running { marks(object).map(Box::new) } else { None };
        let uid = object.meta.uid.as_str().into();
        Some(Self { uid, usage: usage.without_grantees(), parents, is_protected, applier })
    }
}

#[derive(Default)]
pub struct Users {
    /// The used key, then the user's. `None` is never stored: it sorts first, and so bounds a range.
    by_used: BTreeSet<(ObjectKey, Option<ObjectKey>)>,
    /// By namespace.
    running: HashMap<Box<str>, HashMap<ObjectKey, Arc<Using>>>,
    running_by_marks: HashMap<OwnerId, BTreeSet<ObjectKey>>,
}

impl Users {
    pub fn swap(&mut self, key: &ObjectKey, old: Option<&Arc<Using>>, new: Option<&Arc<Using>>) {
        for used in old.iter().flat_map(|old| &old.usage.uses) {
            self.by_used.remove(&(used.clone(), Some(key.clone())));
        }
        for used in new.iter().flat_map(|new| &new.usage.uses) {
            self.by_used.insert((used.clone(), Some(key.clone())));
        }
        self.swap_marks(key, old.and_then(|old| old.applier.as_deref()), new.and_then(|new| new.applier.as_deref()));
        if let Some(new) = new.filter(|new| new.usage.is_running) {
            self.running.entry(key.namespace().into()).or_default().insert(key.clone(), new.clone());
        } else if let Some(in_namespace) = self.running.get_mut(key.namespace()) {
            in_namespace.remove(key);
            if in_namespace.is_empty() {
                self.running.remove(key.namespace());
            }
        }
    }

    fn swap_marks(&mut self, key: &ObjectKey, old: Option<&OwnerId>, new: Option<&OwnerId>) {
        if let Some(old) = old
            && let Some(keys) = self.running_by_marks.get_mut(old)
        {
            keys.remove(key);
            if keys.is_empty() {
                self.running_by_marks.remove(old);
            }
        }
        if let Some(new) = new {
            self.running_by_marks.entry(new.clone()).or_default().insert(key.clone());
        }
    }

    pub fn running_with_marks_of(&self, object: &Object) -> Vec<ObjectKey> {
        marks(object).and_then(|owner| self.running_by_marks.get(&owner)).into_iter().flatten().cloned().collect()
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
