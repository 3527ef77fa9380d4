//! Owner references, reversed, as keys. The API server cannot be asked for an object's dependents, and only the few
//! that lead to something costly are kept: to a PVC, a CRD, a Namespace, an owner, a holder or what is protected.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;

use super::watch::Watch;
use crate::model::{Object, ObjectKey};

/// How many owner references above a watched object are followed.
const MAX_DEPTH: usize = 8;

/// The dependents of each parent. An owner reference has no namespace, so a parent's key has its dependent's, even if
/// the parent is cluster-scoped. The garbage collector starts from the same key:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/garbagecollector/operations.go>
#[derive(Default)]
pub struct Dependents(BTreeMap<ObjectKey, BTreeSet<ObjectKey>>);

impl Dependents {
    pub fn add(&mut self, dependent: &ObjectKey, parents: &[ObjectKey]) {
        for parent in parents {
            self.0.entry(parent.clone()).or_default().insert(dependent.clone());
        }
    }

    pub fn remove(&mut self, dependent: &ObjectKey, parents: &[ObjectKey]) {
        for parent in parents {
            let Some(dependents) = self.0.get_mut(parent) else { continue };
            dependents.remove(dependent);
            if dependents.is_empty() {
                self.0.remove(parent);
            }
        }
    }

    pub fn of<'a>(&'a self, key: &'a ObjectKey) -> impl Iterator<Item = &'a ObjectKey> {
        let entries = self.starting_at(key.as_str()).take_while(|(parent, _)| key.is_meant_by(parent));
        entries.flat_map(|(_, dependents)| dependents)
    }

    /// The parents whose keys start with `prefix`.
    pub fn parents<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a ObjectKey> {
        self.starting_at(prefix).map(|(parent, _)| parent).take_while(move |parent| parent.as_str().starts_with(prefix))
    }

    fn starting_at<'a>(
        &'a self,
        start: &str,
    ) -> impl Iterator<Item = (&'a ObjectKey, &'a BTreeSet<ObjectKey>)> + use<'a> {
        self.0.range::<str, _>((Bound::Included(start), Bound::Unbounded))
    }

    /// The references above `parents`, and from `protected` up. `look_up` gives an object's own key and its parents.
    pub fn above(
        mut parents: Vec<ObjectKey>,
        protected: &[Parent],
        mut look_up: impl FnMut(&ObjectKey) -> Option<Parent>,
    ) -> Self {
        let mut above = Self::default();
        let mut seen = HashSet::new();
        for object in protected {
            above.add(&object.key, &object.parents);
            parents.extend(object.parents.iter().cloned());
        }
        for _ in 0..MAX_DEPTH {
            parents.retain(|key| !Watch::has_parents_of(key) && seen.insert(key.clone()));
            for Parent { key, parents: next } in std::mem::take(&mut parents).iter().filter_map(&mut look_up) {
                above.add(&key, &next);
                parents.extend(next);
            }
        }
        above
    }
}

/// An object's key, and the keys that its owner references name.
#[derive(Clone)]
pub struct Parent {
    pub(super) key: ObjectKey,
    parents: Vec<ObjectKey>,
}

impl From<&Object> for Parent {
    fn from(object: &Object) -> Self {
        Self { key: object.key.clone(), parents: object.parents() }
    }
}
