//! What the rules can ask of the index.

use std::sync::Arc;

use super::{Health, Index, Watch};
use crate::model::{
    Fact, Facts, Gap, Holders, IndexView, Known, MarkedWorkload, Need, ObjectKey, Owner, OwnerId, Record, Resource,
    Series, Settings,
};
use crate::tools::{Role, record_kinds};

impl IndexView for Index {
    fn listers(&self, key: &ObjectKey) -> Vec<OwnerId> {
        self.inner.read().owners.listers(key)
    }

    fn listed(&self, resource: &Resource) -> Vec<ObjectKey> {
        self.inner.read().owners.listed(&ObjectKey::kind_prefix(&resource.group, &resource.kind))
    }

    fn anchored_at(&self, key: &ObjectKey) -> Option<Arc<Owner>> {
        let kind = record_kinds().find(|kind| kind.role == Role::Anchor && kind.holds(key))?;
        self.last_seen_owner(&self.record(Watch::Records(kind), key)?.owner)
    }

    fn anchors_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.inner.read().owners.anchors_in(namespace)
    }

    fn dependents(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let inner = self.inner.read();
        inner.dependents.of(key).chain(inner.ancestors.of(key)).cloned().collect()
    }

    fn with_dependents(&self, prefix: &str) -> Vec<ObjectKey> {
        let inner = self.inner.read();
        inner.dependents.parents(prefix).chain(inner.ancestors.parents(prefix)).cloned().collect()
    }

    fn record_at(&self, key: &ObjectKey) -> Option<Arc<Record>> {
        let kind = record_kinds().find(|kind| kind.role.deletes_others() && kind.holds(key))?;
        self.record(Watch::Records(kind), key)
    }

    fn with_source(&self, source: u64) -> Vec<Arc<Record>> {
        self.inner.read().by_source.get(&source).cloned().unwrap_or_default()
    }

    fn users(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        self.inner.read().users.of(key)
    }

    fn is_protected(&self, key: &ObjectKey) -> bool {
        let inner = self.inner.read();
        let has = |key: &ObjectKey| inner.protected.contains(key) || inner.found_protected.contains(key);
        // Records give a cluster-scoped object a namespace.
        has(key) || has(&key.without_namespace())
    }

    fn holders(&self, which: Holders) -> Vec<ObjectKey> {
        self.inner.read().holders.find(which)
    }

    fn is_harmless(&self, holder: &ObjectKey) -> bool {
        self.inner.read().holders.is_harmless(holder)
    }

    fn series(&self, member: &ObjectKey, name: &str) -> Option<Series> {
        self.inner.read().holders.series(member, name)
    }

    fn running(&self, key: &str) -> Option<String> {
        self.inner.read().users.running(key)
    }

    fn uid_of(&self, key: &str) -> Option<String> {
        let inner = self.inner.read();
        let mut stores = inner.watches.iter().filter(|(watch, _)| matches!(watch, Watch::Users(_)));
        stores.find_map(|(_, store)| Some(store.items.get(key)?.using()?.uid.to_string()))
    }

    fn running_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.inner.read().users.running_in(namespace)
    }

    fn workloads_with_marks(&self, marks: &str) -> Vec<MarkedWorkload> {
        self.inner.read().users.with_marks(marks)
    }

    fn has_parent(&self, workload: &ObjectKey) -> bool {
        self.inner.read().users.has_parent(workload)
    }

    fn records_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.inner.read().by_namespace.get(namespace).into_iter().flatten().cloned().collect()
    }

    fn all_records(&self) -> Vec<Arc<Record>> {
        self.inner.read().records().cloned().collect()
    }

    fn settings(&self) -> Arc<Settings> {
        self.inner.read().settings.clone()
    }

    fn is_local(&self, record: &Record) -> bool {
        self.inner.read().is_local(record)
    }
}

impl Facts for Index {
    fn index(&self) -> &dyn IndexView {
        self
    }

    fn get(&self, need: Need) -> Known<Fact> {
        match need {
            Need::Owners(id) => {
                let inner = self.inner.read();
                if !inner.trusted.contains(&id.tool) {
                    return Err(Gap::Pending);
                }
                Ok(Fact::Owners(inner.owners.by_id.get(&id).cloned().into_iter().collect()))
            }
            Need::Departure(id) if self.has_seen_depart(&id) => Ok(Fact::Arrived),
            Need::Object(key) if key.is_namespace() && self.health(Watch::Namespaces) == Health::Fresh => {
                Ok(Fact::Object(self.last_seen_namespace(&key)))
            }
            _ => Err(Gap::Pending),
        }
    }

    fn require_live(&self) -> Known<()> {
        Err(Gap::Pending)
    }
}
