//! The facts as they would be while an owner carries out a change, and the deletes that it would send. The rules then
//! judge those deletes as they would the real ones.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{
    Change, Detail, Fact, Facts, Holders, IndexView, Known, Labels, MarkedWorkload, Need, Object, ObjectKey, Operation,
    Owner, OwnerId, Record, Request, Resource, Series, Settings, User, UsingKind, names,
};
use crate::tools::{Announcement, Midway, Planner, adapter};

pub struct Rehearsal<'a> {
    facts: &'a dyn Facts,
    change: &'a Change,
    /// With the records that it has while it deletes.
    pub owner: Arc<Owner>,
    /// What the owner puts on each object that it applies.
    annotations: Labels,
    pub announcement: Option<Announcement>,
    /// The keys that leave the owner, as its records spell them.
    pub dropped: BTreeSet<ObjectKey>,
}

/// What becomes of one dropped key.
pub enum Fate {
    Deleted(Box<Request>),
    /// The owner lets go of it, and leaves it in place.
    Spared,
    Missing,
    /// It is going already, or the source still has it under another spelling.
    Unaffected,
}

impl<'a> Rehearsal<'a> {
    pub fn of(change: &'a Change, owner: &Owner, facts: &'a dyn Facts, now: Timestamp) -> Option<Self> {
        let Midway { mut owner, had, annotations, announcement } =
            adapter(owner.id.tool).planner.midway(owner, change)?;
        // An owner that has an object of its own is uninstalled by deleting that.
        let anchored = owner.records().find(|record| record.anchor.is_some()).cloned();
        if let Some(mut record) = anchored
            && change.is_uninstall()
            && change.record.is_none()
        {
            record.anchor.iter_mut().for_each(|anchor| anchor.meta.deletion_timestamp = Some(now));
            owner.put(record.into());
        }
        let dropped = had.into_iter().filter(|key| !change.keeps(key)).collect();
        Some(Self { facts, change, owner: owner.into(), annotations, announcement, dropped })
    }

    fn planner(&self) -> &'static dyn Planner {
        adapter(self.owner.id.tool).planner
    }

    pub fn fate(&self, key: &ObjectKey, sender: &User) -> Known<Fate> {
        let Some(object) = self.facts.object(key)? else { return Ok(Fate::Missing) };
        // The registration never sends the real delete of gcguard's own canary.
        if object.is_terminating() || self.change.keeps(&object.key) || object.label(names::CANARY).is_some() {
            return Ok(Fate::Unaffected);
        }
        if !self.planner().deletes(&self.owner, self.change, &object) {
            return Ok(Fate::Spared);
        }
        let record = self.facts.index().record_at(&object.key);
        Ok(Fate::Deleted(Box::new(Request::delete(Object::clone(&object), record, sender.clone()))))
    }

    /// Why the owner might leave an object whose fate is to be deleted.
    pub fn doubt(&self, object: &Object) -> Option<&'static str> {
        self.planner().doubt(&self.owner, self.change, object)
    }

    /// The updates that the new source would send to StatefulSets whose claims go when they are scaled down.
    pub fn scalings(&self, sender: &User) -> Known<Vec<Request>> {
        let has_sets = self.owner.entries_of_kind("apps", "StatefulSet").next().is_some();
        let manifest = match &self.change.manifest {
            Some(manifest) if has_sets => manifest,
            _ => return Ok(Vec::new()),
        };
        // A manifest may leave the namespace open, and the owner's records then have it.
        let listed = self.owner.entries_of_kind("apps", "StatefulSet").map(|entry| &entry.key);
        let placed = manifest.users().keys().filter(|key| !key.namespace().is_empty());
        let may_wipe = |set: &&Object| set.members().is_some_and(|it| it.wipes_claims() && it.replicas.is_some());
        let mut updates = Vec::new();
        for key in listed.chain(placed).collect::<BTreeSet<_>>() {
            let Some(rendered) = manifest.user(key).filter(may_wipe) else { continue };
            let Some(live) = self.facts.object(key)? else { continue };
            let new = Box::new(Object { detail: rendered.detail.clone(), ..Object::clone(&live) });
            let operation = Operation::Update { new, field_manager: None };
            updates.push(Request { operation, ..Request::delete(Object::clone(&live), None, sender.clone()) });
        }
        Ok(updates)
    }

    /// A workload or a binding of the new source, once that has been applied over what there is now.
    fn applied(&self, key: &ObjectKey, live: Option<Arc<Object>>) -> Option<Arc<Object>> {
        let manifest = self.change.manifest.as_ref().filter(|it| UsingKind::of(key).is_some() && it.has(key));
        let Some(manifest) = manifest else { return live };
        let new = manifest.user(key);
        let mut object = live.as_deref().or(new)?.clone();
        object.detail = match (&object.detail, new.map(|new| &new.detail)) {
            (Detail::Uses(old), Some(Detail::Uses(new))) => Detail::Uses(old.updated(new).into()),
            _ => Detail::None,
        };
        object.meta.annotations.extend(self.annotations.clone());
        Some(object.into())
    }
}

impl Facts for Rehearsal<'_> {
    fn index(&self) -> &dyn IndexView {
        self
    }

    fn get(&self, need: Need) -> Known<Fact> {
        match need {
            Need::Owners(id) if id == self.owner.id => Ok(Fact::Owners(vec![self.owner.clone()])),
            Need::Departure(id) if id == self.owner.id => Ok(Fact::Arrived),
            Need::Object(key) => Ok(Fact::Object(self.applied(&key, self.facts.object(&key)?))),
            need => self.facts.get(need),
        }
    }

    fn require_live(&self) -> Known<()> {
        self.facts.require_live()
    }
}

impl IndexView for Rehearsal<'_> {
    fn users(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let names_it = |user: &&Object| matches!(&user.detail, Detail::Uses(usage) if usage.uses.contains(key));
        let new = self.change.manifest.iter().flat_map(|manifest| manifest.users().values()).filter(names_it);
        let staying = self.facts.index().users(key).into_iter().filter(|user| !self.dropped.contains(user));
        staying.chain(new.map(|user| user.key.clone())).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn listers(&self, key: &ObjectKey) -> Vec<OwnerId> {
        self.facts.index().listers(key)
    }

    fn listed(&self, resource: &Resource) -> Vec<ObjectKey> {
        self.facts.index().listed(resource)
    }

    fn anchored_at(&self, key: &ObjectKey) -> Option<Arc<Owner>> {
        self.facts.index().anchored_at(key)
    }

    fn anchors_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.facts.index().anchors_in(namespace)
    }

    fn dependents(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        self.facts.index().dependents(key)
    }

    fn with_dependents(&self, prefix: &str) -> Vec<ObjectKey> {
        self.facts.index().with_dependents(prefix)
    }

    fn record_at(&self, key: &ObjectKey) -> Option<Arc<Record>> {
        self.facts.index().record_at(key)
    }

    fn with_source(&self, source: u64) -> Vec<Arc<Record>> {
        self.facts.index().with_source(source)
    }

    fn is_protected(&self, key: &ObjectKey) -> bool {
        self.facts.index().is_protected(key)
    }

    fn holders(&self, which: Holders) -> Vec<ObjectKey> {
        self.facts.index().holders(which)
    }

    fn is_harmless(&self, holder: &ObjectKey) -> bool {
        self.facts.index().is_harmless(holder)
    }

    fn series(&self, member: &ObjectKey, name: &str) -> Option<Series> {
        self.facts.index().series(member, name)
    }

    fn running(&self, key: &str) -> Option<String> {
        self.facts.index().running(key)
    }

    fn uid_of(&self, key: &str) -> Option<String> {
        self.facts.index().uid_of(key)
    }

    fn running_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.facts.index().running_in(namespace)
    }

    fn workloads_with_marks(&self, marks: &str) -> Vec<MarkedWorkload> {
        self.facts.index().workloads_with_marks(marks)
    }

    fn has_parent(&self, workload: &ObjectKey) -> bool {
        self.facts.index().has_parent(workload)
    }

    fn records_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.facts.index().records_in(namespace)
    }

    fn all_records(&self) -> Vec<Arc<Record>> {
        self.facts.index().all_records()
    }

    fn settings(&self) -> Arc<Settings> {
        self.facts.index().settings()
    }

    fn is_local(&self, record: &Record) -> bool {
        self.facts.index().is_local(record)
    }
}
