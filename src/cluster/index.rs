//! The index: which owners list which keys. It keeps keys, never manifests, and it knows when it is stale.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::RwLock;

use super::shelf::{Item, Shelf};
use crate::model::{Fact, Facts, Gap, Known, Need, Object, ObjectKey, Owner, OwnerId, Record, Resource, Tool};
use crate::trackers::{Role, record_kinds};

/// How far a shelf can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    /// Not listed yet.
    #[default]
    Empty,
    Fresh,
    /// Its watch has failed, so what it holds only serves as leads for live reads.
    Stale,
    /// The tool is not installed, or is switched off.
    Absent,
}

/// A shelf in figures.
pub struct ShelfReport {
    pub shelf: Shelf,
    pub health: Health,
    pub items: usize,
    pub unreadable: usize,
}

#[derive(Default)]
pub struct Index(RwLock<Inner>);

#[derive(Default)]
struct Inner {
    shelves: HashMap<Shelf, Stock>,
    owners: HashMap<OwnerId, Arc<Owner>>,
    /// Nearly every key has one lister, and all such keys of a record share that list.
    listers: BTreeMap<ObjectKey, Arc<[OwnerId]>>,
    /// The tools with no shelf that is stale or empty, worked out on each change because every request asks.
    trusted: HashSet<Tool>,
}

#[derive(Default)]
struct Stock {
    health: Health,
    /// The version at which it was last listed.
    served_as: Option<Resource>,
    items: HashMap<ObjectKey, Item>,
}

impl Index {
    /// Adds, replaces or, with `None`, removes what is kept under `key`.
    pub fn put(&self, shelf: Shelf, key: &ObjectKey, item: Option<Item>) {
        let mut inner = self.0.write();
        let items = &mut inner.shelves.entry(shelf).or_default().items;
        let old = match &item {
            Some(item) => items.insert(key.clone(), item.clone()),
            None => items.remove(key),
        };
        let record = |item| if let Some(Item::Record(record)) = item { Some(record) } else { None };
        let (old, new) = (record(old), record(item));
        inner.swap_record(old.as_deref(), new.as_ref());
        drop(inner);
        // Not compared by its text, which holds a position that moves with every write.
        if let Some(new) = new.filter(|new| new.fault.is_some() && old.is_none_or(|old| old.fault.is_none())) {
            tracing::warn!("{}. Only that owner is affected", new.describe_fault());
        }
    }

    /// Removes what a fresh list did not have, since a relist sends no deletes.
    pub fn retain(&self, shelf: Shelf, listed: &HashSet<ObjectKey>) {
        let inner = self.0.read();
        let keys = inner.shelves.get(&shelf).into_iter().flat_map(|stock| stock.items.keys());
        let gone: Vec<ObjectKey> = keys.filter(|key| !listed.contains(*key)).cloned().collect();
        drop(inner);
        for key in gone {
            self.put(shelf, &key, None);
        }
    }

    pub fn health(&self, shelf: Shelf) -> Health {
        self.0.read().health(shelf)
    }

    pub fn served_as(&self, shelf: Shelf) -> Option<Resource> {
        self.0.read().shelves.get(&shelf)?.served_as.clone()
    }

    pub fn set_listed(&self, shelf: Shelf, resource: Resource) {
        self.0.write().shelves.entry(shelf).or_default().served_as = Some(resource);
        self.set_health(shelf, Health::Fresh);
    }

    /// A shelf that was never listed does not become stale: it stays empty.
    pub fn set_health(&self, shelf: Shelf, health: Health) {
        let mut inner = self.0.write();
        let stock = inner.shelves.entry(shelf).or_default();
        if (stock.health, health) != (Health::Empty, Health::Stale) {
            stock.health = health;
        }
        let is_sound = |shelf| matches!(inner.health(shelf), Health::Fresh | Health::Absent);
        let is_trusted = |tool: &Tool| Shelf::all().filter(|shelf| shelf.tool() == Some(*tool)).all(is_sound);
        inner.trusted = Tool::ALL.into_iter().filter(is_trusted).collect();
    }

    pub fn is_filled(&self) -> bool {
        Shelf::all().all(|shelf| self.health(shelf) != Health::Empty)
    }

    pub fn report(&self) -> Vec<ShelfReport> {
        let inner = self.0.read();
        let report = |shelf| {
            let items = || inner.shelves.get(&shelf).into_iter().flat_map(|stock| stock.items.values());
            let unreadable =
                items().filter(|item| matches!(item, Item::Record(record) if record.fault.is_some())).count();
            ShelfReport { shelf, health: inner.health(shelf), items: items().count(), unreadable }
        };
        Shelf::all().map(report).collect()
    }

    /// How many distinct keys the records list.
    pub fn tracked_objects(&self) -> usize {
        self.0.read().listers.len()
    }

    /// In the order of their ids.
    pub fn all_owners(&self) -> Vec<Arc<Owner>> {
        let mut owners: Vec<_> = self.0.read().owners.values().cloned().collect();
        owners.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        owners
    }

    pub fn last_seen_owner(&self, id: &OwnerId) -> Option<Arc<Owner>> {
        self.0.read().owners.get(id).cloned()
    }

    /// The anchor or the tracker with this key.
    pub fn last_seen_record(&self, key: &ObjectKey) -> Option<Arc<Record>> {
        let kind = record_kinds().find(|kind| kind.role != Role::Ledger && kind.holds(key))?;
        self.record(Shelf::Records(kind), key)
    }

    /// The record that was read from this very version of the object, which then need not be unpacked again.
    pub fn unchanged_record(&self, shelf: Shelf, object: &Object) -> Option<Arc<Record>> {
        let version = &*object.meta.resource_version;
        self.record(shelf, &object.key).filter(|record| !version.is_empty() && &*record.version == version)
    }

    fn record(&self, shelf: Shelf, key: &ObjectKey) -> Option<Arc<Record>> {
        match self.0.read().shelves.get(&shelf)?.items.get(key)? {
            Item::Record(record) => Some(record.clone()),
            Item::Namespace(_) => None,
        }
    }

    pub fn last_seen_namespace(&self, key: &ObjectKey) -> Option<Arc<Object>> {
        match self.0.read().shelves.get(&Shelf::Namespaces)?.items.get(key)? {
            Item::Namespace(namespace) => Some(namespace.clone()),
            Item::Record(_) => None,
        }
    }
}

impl Inner {
    fn health(&self, shelf: Shelf) -> Health {
        self.shelves.get(&shelf).map(|stock| stock.health).unwrap_or_default()
    }

    fn swap_record(&mut self, old: Option<&Record>, new: Option<&Arc<Record>>) {
        // Most changes are to a status, and leave the list as it was.
        let lists_the_same =
            old.zip(new).is_some_and(|(old, new)| old.owner == new.owner && old.entries() == new.entries());
        if let Some(new) = new {
            let owner = self.owners.entry(new.owner.clone()).or_insert_with(|| Arc::new(Owner::new(new.owner.clone())));
            Arc::make_mut(owner).put(new.clone());
            let alone: Arc<[OwnerId]> = Arc::new([owner.id.clone()]);
            for entry in new.entries().iter().filter(|_| !lists_the_same) {
                let listers = self.listers.entry(entry.key.clone()).or_insert_with(|| alone.clone());
                if !listers.contains(&owner.id) {
                    *listers = listers.iter().chain([&owner.id]).cloned().collect();
                }
            }
        }
        let Some(old) = old.filter(|_| !lists_the_same) else { return };
        let Some(owner) = self.owners.get_mut(&old.owner) else { return };
        if new.is_none_or(|new| new.owner != old.owner) {
            Arc::make_mut(owner).remove(&old.key);
        }
        let is_listed =
            |key| owner.records().any(|record| record.entries().binary_search_by_key(&key, |it| &it.key).is_ok());
        for entry in old.entries().iter().filter(|entry| !is_listed(&entry.key)) {
            if let Some(listers) = self.listers.get_mut(&entry.key) {
                *listers = listers.iter().filter(|lister| **lister != old.owner).cloned().collect();
                if listers.is_empty() {
                    self.listers.remove(&entry.key);
                }
            }
        }
        if owner.records().next().is_none() {
            self.owners.remove(&old.owner);
        }
    }

    fn from<'a>(&'a self, start: &str) -> impl Iterator<Item = (&'a ObjectKey, &'a Arc<[OwnerId]>)> + use<'a> {
        self.listers.range::<str, _>((Bound::Included(start), Bound::Unbounded))
    }
}

impl Facts for Index {
    fn listers(&self, key: &ObjectKey) -> Vec<OwnerId> {
        let inner = self.0.read();
        inner
            .from(key.as_str())
            .take_while(|(entry, _)| key.is_meant_by(entry))
            .flat_map(|(_, ids)| ids.iter())
            .cloned()
            .collect()
    }

    fn listed(&self, resource: &Resource) -> Vec<ObjectKey> {
        let (inner, prefix) = (self.0.read(), ObjectKey::kind_prefix(&resource.group, &resource.kind));
        inner.from(&prefix).map(|(key, _)| key).take_while(|key| key.as_str().starts_with(&prefix)).cloned().collect()
    }

    fn anchored_at(&self, key: &ObjectKey) -> Option<OwnerId> {
        let kind = record_kinds().find(|kind| kind.role == Role::Anchor && kind.holds(key))?;
        Some(self.record(Shelf::Records(kind), key)?.owner.clone())
    }

    fn get(&self, need: Need) -> Known<Fact> {
        match need {
            Need::Owners(id) => {
                let inner = self.0.read();
                let owners = || Fact::Owners(inner.owners.get(&id).cloned().into_iter().collect());
                inner.trusted.contains(&id.tool).then(owners).ok_or(Gap::Pending)
            }
            Need::Object(_, key) if key.is_namespace() && self.health(Shelf::Namespaces) == Health::Fresh => {
                Ok(Fact::Object(self.last_seen_namespace(&key)))
            }
            _ => Err(Gap::Pending),
        }
    }

    fn require_live(&self) -> Known<()> {
        Err(Gap::Pending)
    }
}
