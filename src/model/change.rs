//! A change that an owner has yet to carry out.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::{Entry, EntryState, Object, ObjectKey, OwnerId, Record};

pub struct Change {
    pub owner: OwnerId,
    /// What the owner is to have from now on. `None` for an uninstall.
    pub manifest: Option<Manifest>,
    /// The record with which the tool is announcing it, unless the change is only thought of.
    pub record: Option<Arc<Record>>,
}

impl Change {
    pub fn uninstall(owner: OwnerId) -> Self {
        Self { owner, manifest: None, record: None }
    }

    pub fn is_uninstall(&self) -> bool {
        self.manifest.is_none()
    }

    pub fn keeps(&self, key: &ObjectKey) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.has(key))
    }
}

type Users = BTreeMap<ObjectKey, Object>;

/// The keys that a source renders, and what its workloads and bindings name.
pub struct Manifest {
    /// In order. One with no namespace stands for its namesakes in all of them.
    keys: Box<[ObjectKey]>,
    users: LazyLock<Users, Box<dyn FnOnce() -> Users + Send>>,
}

impl Manifest {
    /// `users` is called only if something is dropped, which most upgrades do not do, or there is a StatefulSet.
    pub fn new(
        keys: impl IntoIterator<Item = ObjectKey>,
        users: impl FnOnce() -> Vec<Object> + Send + 'static,
    ) -> Self {
        let mut keys: Box<[ObjectKey]> = keys.into_iter().collect();
        keys.sort_unstable();
        let by_key = || users().into_iter().map(|user| (user.key.clone(), user)).collect();
        Self { keys, users: LazyLock::new(Box::new(by_key)) }
    }

    pub fn has(&self, key: &ObjectKey) -> bool {
        let next = self.keys.get(self.keys.partition_point(|own| own < key));
        next.is_some_and(|own| key.is_meant_by(own)) || self.keys.binary_search(&key.without_namespace()).is_ok()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.keys.iter().map(|key| Entry { key: key.clone(), state: EntryState::Live })
    }

    pub fn users(&self) -> &Users {
        &self.users
    }

    pub fn user(&self, key: &ObjectKey) -> Option<&Object> {
        self.users.get(key).or_else(|| self.users.get(&key.without_namespace()))
    }
}
