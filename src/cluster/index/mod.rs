//! The index: which owners list which keys. It keeps keys, never manifests, and it knows when it is stale.

mod ancestors;
mod dependents;
mod fill;
mod holder_watches;
mod holders;
mod owners;
mod protected;
mod users;
mod view;
mod watch;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;
use tokio::sync::Notify;

pub use self::dependents::{Dependents, Parent};
pub use self::fill::{fill_once, keep_filled};
pub use self::holders::Holder;
use self::holders::HolderIndex;
use self::owners::Owners;
pub use self::protected::is_sought;
use self::users::Users;
pub use self::watch::{Item, Watch};
use crate::model::{Object, ObjectKey, Owner, OwnerId, Record, Resource, Settings, Tool};
use crate::policy::Policy;
use crate::tools::{adapter, all_tools};

/// How far a watch can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    /// Not listed yet.
    #[default]
    Empty,
    Fresh,
    /// Its watch has failed, so what it holds only tells live reads where to look.
    Stale,
    /// The tool is not installed, or is switched off.
    Absent,
}

/// A watch's health and size, for the metrics.
pub struct WatchReport {
    pub watch: Watch,
    pub health: Health,
    pub items: usize,
    pub unreadable: usize,
}

#[derive(Default)]
pub struct Index {
    inner: RwLock<Inner>,
    parents_changed: Notify,
    /// The first round of [`ancestors`] has not ended yet.
    awaits_ancestors: AtomicBool,
    data_kinds_changed: Notify,
    /// Discovery has been asked, at least once, which kinds of holder there are.
    has_sought_holders: AtomicBool,
}

#[derive(Default)]
struct Inner {
    watches: HashMap<Watch, Store>,
    /// From the records that are about this cluster, which the settings and the policy decide.
    owners: Owners,
    by_source: HashMap<u64, Vec<Arc<Record>>>,
    /// The keys of the records, about any cluster, by their namespace.
    by_namespace: HashMap<Box<str>, BTreeSet<ObjectKey>>,
    users: Users,
    holders: HolderIndex,
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    /// The owner references of the watched objects, and those of their ancestors.
    dependents: Dependents,
    ancestors: Dependents,
    /// The protected objects that the watches have, and those that the last search found.
    protected: HashSet<ObjectKey>,
    found_protected: HashSet<ObjectKey>,
    /// The parents that have gained a dependent since the ancestors were last read.
    new_parents: HashSet<ObjectKey>,
    /// The tools with no watch that is stale or empty, worked out on each change because every request asks.
    trusted: HashSet<Tool>,
}

#[derive(Default)]
struct Store {
    health: Health,
    /// The version at which it was last listed.
    served_as: Option<Resource>,
    items: HashMap<ObjectKey, Item>,
}

impl Index {
    /// Adds, replaces or, with `None`, removes what is kept under `key`.
    pub fn put(&self, watch: Watch, key: &ObjectKey, item: Option<Item>) {
        let new_record = item.as_ref().and_then(Item::record).cloned();
        let new_parents = item.as_ref().map(Item::parents).unwrap_or_default();
        let using = item.as_ref().and_then(Item::using).cloned();
        let is_protected = item.as_ref().is_some_and(Item::is_protected);
        let mut inner = self.inner.write();
        let items = &mut inner.watches.entry(watch).or_default().items;
        let replaced = match item {
            Some(item) => items.insert(key.clone(), item),
            None => items.remove(key),
        };
        let old_record = replaced.as_ref().and_then(Item::record);
        let old_parents = replaced.as_ref().map(Item::parents).unwrap_or_default();
        if matches!(watch, Watch::Users(_)) {
            inner.users.swap(key, replaced.as_ref().and_then(Item::using), using.as_ref());
        }
        if is_protected {
            inner.protected.insert(key.clone());
        } else if replaced.as_ref().is_some_and(Item::is_protected) {
            inner.protected.remove(key);
        }
        self.swap_parents(&mut inner, key, &old_parents, new_parents);
        if watch == Watch::Crds
            && key.name().split_once('.').is_some_and(|(_, group)| inner.policy.kinds().has_data_in(group))
        {
            self.data_kinds_changed.notify_one();
        }
        if watch.holds_settings() {
            inner.put_setting(watch, key, new_record.as_ref());
        } else {
            inner.swap_record(old_record, new_record.as_ref());
        }
        drop(inner);
        // Warn once. Two faults are not compared by their text, which holds a position that moves with every write.
        let was_faulty = old_record.is_some_and(|record| record.fault.is_some());
        if let Some(record) = new_record
            && record.fault.is_some()
            && !was_faulty
        {
            tracing::warn!("{}. Only that owner is affected", record.describe_fault());
        }
    }

    fn swap_parents(&self, inner: &mut Inner, key: &ObjectKey, old: &[ObjectKey], new: Vec<ObjectKey>) {
        if old != new {
            inner.dependents.remove(key, old);
            inner.dependents.add(key, &new);
            inner.new_parents.extend(new);
            self.parents_changed.notify_one();
        }
    }

    /// Removes what a fresh list did not have, since a relist sends no deletes.
    pub fn retain(&self, watch: Watch, listed: &HashSet<ObjectKey>) {
        let inner = self.inner.read();
        let keys = inner.watches.get(&watch).into_iter().flat_map(|store| store.items.keys());
        let gone: Vec<ObjectKey> = keys.filter(|key| !listed.contains(*key)).cloned().collect();
        drop(inner);
        for key in gone {
            self.put(watch, &key, None);
        }
    }

    pub fn health(&self, watch: Watch) -> Health {
        self.inner.read().health(watch)
    }

    pub fn served_as(&self, watch: Watch) -> Option<Resource> {
        self.inner.read().watches.get(&watch)?.served_as.clone()
    }

    pub fn set_listed(&self, watch: Watch, resource: Resource) {
        self.inner.write().watches.entry(watch).or_default().served_as = Some(resource);
        self.set_health(watch, Health::Fresh);
    }

    /// A watch that was never listed does not become stale: it stays empty, unless it is optional.
    pub fn set_health(&self, watch: Watch, health: Health) {
        let mut inner = self.inner.write();
        let store = inner.watches.entry(watch).or_default();
        let stays_empty = store.health == Health::Empty && health == Health::Stale && !watch.is_optional();
        if !stays_empty {
            store.health = health;
        }
        if watch.holds_settings() {
            inner.sort_out_remote_records();
        }
        let is_sound =
            |watch: Watch| watch.is_auxiliary() || matches!(inner.health(watch), Health::Fresh | Health::Absent);
        let is_trusted = |tool: &Tool| Watch::all().filter(|watch| watch.tool() == Some(*tool)).all(is_sound);
        inner.trusted = all_tools().filter(is_trusted).collect();
    }

    pub fn set_policy(&self, policy: Arc<Policy>) {
        let mut inner = self.inner.write();
        policy.configure_tools(Arc::make_mut(&mut inner.settings));
        inner.policy = policy;
        inner.sort_out_remote_records();
        self.data_kinds_changed.notify_one();
    }

    /// Returns once the policy has changed, or a CRD that may be of a kind that holds data.
    async fn data_kinds_changed(&self) {
        self.data_kinds_changed.notified().await;
    }

    fn set_has_sought_holders(&self) {
        self.has_sought_holders.store(true, Ordering::Relaxed);
    }

    /// Whether each watch of holders has been listed, or has failed.
    fn has_listed_holders(&self) -> bool {
        self.has_sought_holders.load(Ordering::Relaxed) && !self.inner.read().holders.is_listing()
    }

    /// Returns once the owner references on the watches have changed.
    pub async fn gained_parents(&self) {
        self.parents_changed.notified().await;
    }

    pub fn take_new_parents(&self) -> HashSet<ObjectKey> {
        std::mem::take(&mut self.inner.write().new_parents)
    }

    /// What the owner references on the watches name.
    pub fn watched_parents(&self) -> Vec<ObjectKey> {
        self.inner.read().dependents.parents("").cloned().collect()
    }

    pub fn set_ancestors(&self, ancestors: Dependents, protected: &[Parent]) {
        let protected = protected.iter().map(|object| object.key.clone()).collect();
        let mut inner = self.inner.write();
        inner.ancestors = ancestors;
        inner.found_protected = protected;
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.inner.read().policy.clone()
    }

    pub fn is_filled(&self) -> bool {
        Watch::all().all(|watch| self.health(watch) != Health::Empty)
    }

    pub fn set_awaits_ancestors(&self, awaits: bool) {
        self.awaits_ancestors.store(awaits, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.is_filled() && !self.awaits_ancestors.load(Ordering::Relaxed)
    }

    pub fn report(&self) -> Vec<WatchReport> {
        let inner = self.inner.read();
        let report = |watch| {
            let items = || inner.watches.get(&watch).into_iter().flat_map(|store| store.items.values());
            let unreadable =
                items().filter(|item| matches!(item, Item::Record(record) if record.fault.is_some())).count();
            WatchReport { watch, health: inner.health(watch), items: items().count(), unreadable }
        };
        Watch::all().map(report).collect()
    }

    /// How many distinct keys the records list.
    pub fn tracked_objects(&self) -> usize {
        self.inner.read().owners.count_listed()
    }

    /// In the order of their ids.
    pub fn all_owners(&self) -> Vec<Arc<Owner>> {
        let mut owners: Vec<_> = self.inner.read().owners.by_id.values().cloned().collect();
        owners.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        owners
    }

    /// Those whose records are taken to be about another cluster, in the order of their ids.
    pub fn remote_owners(&self) -> Vec<OwnerId> {
        let inner = self.inner.read();
        let records = inner.records().filter(|record| !inner.owners.has(record));
        let mut remote: Vec<_> = records.map(|record| record.owner.clone()).collect();
        remote.sort_unstable();
        remote
    }

    pub fn last_seen_owner(&self, id: &OwnerId) -> Option<Arc<Owner>> {
        self.inner.read().owners.by_id.get(id).cloned()
    }

    /// Whether it has seen this owner being deleted, or gone.
    pub fn has_seen_depart(&self, id: &OwnerId) -> bool {
        self.last_seen_owner(id).is_none_or(|owner| owner.anchor().is_none_or(Object::is_terminating))
    }

    /// The record that was read from this very version of the object, which then need not be unpacked again.
    pub fn unchanged_record(&self, watch: Watch, object: &Object) -> Option<Arc<Record>> {
        let version = &*object.meta.resource_version;
        self.record(watch, &object.key).filter(|record| !version.is_empty() && &*record.version == version)
    }

    fn record(&self, watch: Watch, key: &ObjectKey) -> Option<Arc<Record>> {
        self.inner.read().watches.get(&watch)?.items.get(key)?.record().cloned()
    }

    pub fn last_seen_namespace(&self, key: &ObjectKey) -> Option<Arc<Object>> {
        let inner = self.inner.read();
        let Item::Namespace(namespace) = inner.watches.get(&Watch::Namespaces)?.items.get(key)? else { return None };
        Some(namespace.clone())
    }
}

impl Inner {
    fn health(&self, watch: Watch) -> Health {
        self.watches.get(&watch).map(|store| store.health).unwrap_or_default()
    }

    fn is_local(&self, record: &Record) -> bool {
        adapter(record.owner.tool).reader.is_local(record, &self.settings)
    }

    /// The owners' records, of any cluster.
    fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        let watches = self.watches.iter().filter(|(watch, _)| watch.tool().is_some() && !watch.holds_settings());
        watches.flat_map(|(_, store)| store.items.values().filter_map(Item::record))
    }

    fn swap_record(&mut self, old: Option<&Arc<Record>>, new: Option<&Arc<Record>>) {
        self.swap_source(old, new);
        self.swap_in_namespace(old, new);
        let old_local = old.filter(|old| self.owners.has(old));
        let new_local = new.filter(|new| self.is_local(new));
        self.owners.swap_record(old_local.map(Arc::as_ref), new_local);
    }

    fn swap_source(&mut self, old: Option<&Arc<Record>>, new: Option<&Arc<Record>>) {
        if let Some(old) = old
            && let Some(source) = old.source
            && let Some(records) = self.by_source.get_mut(&source)
        {
            records.retain(|record| record.key != old.key);
            if records.is_empty() {
                self.by_source.remove(&source);
            }
        }
        if let Some(new) = new
            && let Some(source) = new.source
        {
            self.by_source.entry(source).or_default().push(new.clone());
        }
    }

    fn swap_in_namespace(&mut self, old: Option<&Arc<Record>>, new: Option<&Arc<Record>>) {
        if let Some(new) = new {
            self.by_namespace.entry(new.key.namespace().into()).or_default().insert(new.key.clone());
        } else if let Some(old) = old
            && let Some(keys) = self.by_namespace.get_mut(old.key.namespace())
        {
            keys.remove(&old.key);
            if keys.is_empty() {
                self.by_namespace.remove(old.key.namespace());
            }
        }
    }

    fn put_setting(&mut self, watch: Watch, key: &ObjectKey, setting: Option<&Arc<Record>>) {
        let settings = &mut Arc::make_mut(&mut self.settings).records;
        match setting {
            Some(setting) => settings.insert(key.clone(), setting.clone()),
            None => settings.remove(key),
        };
        // During a list, once at its end is enough.
        if self.health(watch) == Health::Fresh {
            self.sort_out_remote_records();
        }
    }

    /// The settings and the policy decide which records are about this cluster. This brings `owners` in line with them.
    fn sort_out_remote_records(&mut self) {
        let is_misplaced = |record: &&Arc<Record>| self.owners.has(record) != self.is_local(record);
        let misplaced: Vec<_> = self.records().filter(is_misplaced).cloned().collect();
        for record in misplaced {
            if self.owners.has(&record) {
                self.owners.swap_record(Some(&record), None);
            } else {
                self.owners.swap_record(None, Some(&record));
            }
        }
    }
}
