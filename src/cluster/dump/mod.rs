//! A cluster held in memory: the files of `--state`, or one listing of a live cluster.

mod read;
mod snapshot;
#[cfg(test)]
mod tests;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

pub use self::snapshot::{Snapshot, Unread};
use crate::cluster::ReadError;
use crate::cluster::api::Served;
use crate::cluster::index::{Dependents, Health, Holder, Index, Item, Parent, Watch, is_sought};
use crate::model::fields::Manager;
use crate::model::{Contents, ContentsOf, Fact, Need, Object, ObjectKey, Record, Right, task};
use crate::policy::Policy;
use crate::tools::record_kinds;

/// The objects. Their bodies are dropped once any record has been read from them.
#[derive(Default)]
pub struct Dump {
    objects: BTreeMap<ObjectKey, Arc<Object>>,
    by_namespace: HashMap<String, BTreeSet<ObjectKey>>,
    items: BTreeMap<ObjectKey, Vec<(Watch, Item)>>,
    /// The tasks that are over.
    ended: BTreeSet<ObjectKey>,
    /// The types that the CRDs among the objects define.
    defined: Vec<Served>,
    /// The API version in which the files have each kind, by its key prefix. kubectl deletes in the version that it gets in.
    versions: HashMap<String, String>,
    /// The files that hold no document, as a `kubectl get` that failed leaves them.
    empty: Vec<String>,
}

impl Dump {
    /// Keeps what the watches keep of an object, from its whole JSON.
    fn add_index_items(&mut self, object: &Object, json: &str) {
        let watches = Watch::all().filter(|watch| watch.kind() == (object.key.group(), object.key.kind()));
        let items: Vec<_> = watches.filter_map(|watch| Some((watch, watch.boil_down(object, json)?))).collect();
        if !items.is_empty() {
            self.items.insert(object.key.clone(), items);
        }
        if task::has_ended(json) {
            self.ended.insert(object.key.clone());
        }
    }

    fn keep(&mut self, mut object: Object) {
        // The field sets in `managedFields` are the bulk of the metadata, and are only needed to compare two managers.
        let managers = &mut object.meta.managed_fields;
        if managers.iter().filter(|manager| manager.is_main()).count() < 2 {
            managers.iter_mut().for_each(Manager::forget_fields);
        }
        self.by_namespace.entry(object.key.namespace().into()).or_default().insert(object.key.clone());
        self.objects.insert(object.key.clone(), Arc::new(object));
    }

    /// In the order of their keys.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values()
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    pub fn of_kind(&self, group: &str, kind: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        let prefix = ObjectKey::kind_prefix(group, kind);
        let from = self.objects.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.take_while(move |(key, _)| key.as_str().starts_with(&prefix)).map(|(_, object)| object)
    }

    /// The object as a tool's record, where deleting it would delete other objects.
    pub fn doomed_record(&self, key: &ObjectKey) -> Option<Arc<Record>> {
        let kind = record_kinds().find(|kind| kind.role.deletes_others() && kind.holds(key))?;
        self.items.get(key)?.iter().find_map(|(watch, item)| match item {
            Item::Record(record) if *watch == Watch::Records(kind) => Some(record.clone()),
            _ => None,
        })
    }

    pub fn empty_files(&self) -> &[String] {
        &self.empty
    }

    pub fn index(&self, policy: &Policy) -> Index {
        let index = Index::default();
        index.set_policy(Arc::new(policy.clone()));
        for (key, items) in &self.items {
            for (watch, item) in items.iter().filter(|(watch, _)| watch.is_enabled(policy)) {
                index.put(*watch, key, Some(item.clone()));
            }
        }
        for watch in Watch::all() {
            index.set_health(watch, if watch.is_enabled(policy) { Health::Fresh } else { Health::Absent });
        }
        for object in self.objects().filter(|object| policy.kinds().is_data_kind(&object.key)) {
            index.put_holder(&object.key, Holder::of(object, policy.kinds()));
        }
        let sought = self.objects().filter(|object| is_sought(object, policy));
        let protected: Vec<Parent> = sought.map(|object| Parent::from(object.as_ref())).collect();
        let look_up = |key: &ObjectKey| self.meant_by(key).map(|object| Parent::from(object.as_ref()));
        index.set_ancestors(Dependents::above(index.watched_parents(), &protected, look_up), &protected);
        index
    }

    /// The object that a record's entry or an owner reference names. Both may give a cluster-scoped one a namespace.
    fn meant_by(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.get(key).or_else(|| self.get(&key.without_namespace()))
    }

    fn contents(&self, of: &ContentsOf) -> Contents {
        let candidates: Vec<&Arc<Object>> = match of {
            ContentsOf::Namespace(name) | ContentsOf::Pvcs(name) | ContentsOf::Pods(name) => {
                self.by_namespace.get(name).into_iter().flatten().filter_map(|key| self.objects.get(key)).collect()
            }
            ContentsOf::Hosts(_) => self.of_kind("", "Node").collect(),
            ContentsOf::Instances(resource, _) => self.of_kind(&resource.group, &resource.kind).collect(),
        };
        let admitted = candidates.into_iter().filter(|object| of.admits(object));
        Contents { objects: admitted.cloned().collect(), unread: 0 }
    }

    fn has_any(&self, group: &str, kind: &str) -> bool {
        self.of_kind(group, kind).next().is_some()
    }

    pub fn read(&self, need: &Need, index: &Index) -> Result<Fact, ReadError> {
        Ok(match need {
            Need::Owners(id) => Fact::Owners(index.last_seen_owner(id).into_iter().collect()),
            Need::Departure(_) | Need::Pause => Fact::Arrived,
            Need::HasEnded(key) => Fact::Truth(self.ended.contains(key)),
            Need::Object(key) => Fact::Object(self.meant_by(key).cloned()),
            // kubectl cannot list a CRD that serves no version, so a dump without its instances proves nothing.
            Need::Contents(ContentsOf::Instances(resource, _))
                if !resource.is_served() && !self.has_any(&resource.group, &resource.kind) =>
            {
                return Err(ReadError::CrdNotServed);
            }
            Need::Contents(ContentsOf::Hosts(_)) if !self.has_any("", "Node") => {
                return Err(ReadError::NoNodesInDump);
            }
            Need::Contents(of) => Fact::Contents(Arc::new(self.contents(of))),
            Need::May(user, _) if user.is_superuser() => Fact::Truth(true),
            Need::May(_, Right::Override(_) | Right::Patch(_) | Right::Delete(_)) => {
                return Err(ReadError::NeedsLiveCluster);
            }
            // A requester that acts like an operator is taken for one.
            Need::May(_, Right::WriteStatus(_) | Right::MakeClaims(_)) => Fact::Truth(true),
        })
    }
}
