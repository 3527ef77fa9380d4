//! The index of holders: where they are, what stands above them, and which belong to one series.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::ops::Bound;

use jiff::{SignedDuration, Timestamp};

use super::{Health, Index};
use crate::model::kinds::crossplane::Origin;
use crate::model::kinds::{Fate, Kinds};
use crate::model::{Gap, Holders, Object, ObjectKey, Resource, Series};

/// For how long a series remembers a member's delete.
const REMEMBERED: SignedDuration = SignedDuration::from_mins(10);

/// What is kept of a holder.
#[derive(PartialEq)]
pub struct Holder {
    parents: Box<[ObjectKey]>,
    origin: Option<Box<Origin>>,
    /// Its series, as a key of the holder's kind and namespace.
    series: Option<ObjectKey>,
    created: Option<Timestamp>,
    is_harmless: bool,
}

impl Holder {
    /// `object` must have its fields. `None` if it is no holder, or is being deleted.
    pub fn of(object: &Object, kinds: Kinds) -> Option<Self> {
        let data = kinds.data_of(object)?;
        if object.is_terminating() {
            return None;
        }
        // Settings on another object, or on the Namespace, are read when they matter.
        let own_settings_keep = || {
            data.via.is_none()
                && data.decide(object, &|| Err(Gap::Pending)).is_ok_and(|(fate, _)| fate != Fate::Destroyed)
        };
        Some(Self {
            parents: object.parents().into(),
            origin: Origin::of(object).map(Box::new),
            series: data.series_of(object).map(|name| series_key(&object.key, name)),
            created: object.meta.creation_timestamp,
            is_harmless: !data.is_attended(object) || own_settings_keep(),
        })
    }
}

fn series_key(member: &ObjectKey, name: &str) -> ObjectKey {
    ObjectKey::new(member.group(), member.kind(), member.namespace(), name)
}

#[derive(Default)]
pub struct HolderIndex {
    all: BTreeMap<ObjectKey, Holder>,
    /// By their own namespace, or else by their claim's.
    by_namespace: HashMap<String, BTreeSet<ObjectKey>>,
    /// By the namespace and the name of their Crossplane claim.
    by_claim: HashMap<String, BTreeSet<ObjectKey>>,
    by_series: HashMap<ObjectKey, BTreeSet<ObjectKey>>,
    /// The series that have lost a member, the earliest first.
    departures: VecDeque<(Timestamp, ObjectKey)>,
    /// Of each watch that has been started, by its kind's key prefix.
    health: HashMap<String, Health>,
}

impl HolderIndex {
    fn insert(&mut self, key: &ObjectKey, holder: Holder) {
        self.by_namespace.entry(home_of(key, &holder).into()).or_default().insert(key.clone());
        if let Some(series) = &holder.series {
            self.by_series.entry(series.clone()).or_default().insert(key.clone());
        }
        if let Some(origin) = &holder.origin {
            self.by_claim.entry(claim_id(&origin.namespace, &origin.claim)).or_default().insert(key.clone());
        }
        self.all.insert(key.clone(), holder);
    }

    fn remove(&mut self, key: &ObjectKey) -> Option<Holder> {
        let holder = self.all.remove(key)?;
        take_out(&mut self.by_namespace, &home_of(key, &holder).to_owned(), key);
        if let Some(series) = &holder.series {
            take_out(&mut self.by_series, series, key);
        }
        if let Some(origin) = &holder.origin {
            take_out(&mut self.by_claim, &claim_id(&origin.namespace, &origin.claim), key);
        }
        Some(holder)
    }

    fn note_departure(&mut self, series: ObjectKey) {
        let now = Timestamp::now();
        let outdated = self.departures.partition_point(|(time, _)| now.duration_since(*time) > REMEMBERED);
        self.departures.drain(..outdated);
        self.departures.push_back((now, series));
    }

    fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a ObjectKey> {
        let from = self.all.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map(|(key, _)| key).take_while(move |key| key.as_str().starts_with(prefix))
    }

    pub fn find(&self, which: Holders) -> Vec<ObjectKey> {
        match which {
            Holders::StartingWith(prefix) => self.starting_with(prefix).cloned().collect(),
            Holders::In(namespace) => self.by_namespace.get(namespace).into_iter().flatten().cloned().collect(),
            Holders::ClaimedBy { claim, composite } => {
                let composite_of = |key: &ObjectKey| Some(&*self.all.get(key)?.origin.as_ref()?.composite);
                let keys = self.by_claim.get(&claim_id(claim.namespace(), claim.name())).into_iter().flatten();
                keys.filter(|key| composite.is_none() || composite_of(key) == composite).cloned().collect()
            }
        }
    }

    pub fn is_harmless(&self, key: &ObjectKey) -> bool {
        // Records give a cluster-scoped object a namespace.
        let holder = self.all.get(key).or_else(|| self.all.get(&key.without_namespace()));
        self.is_fresh(key) && holder.is_some_and(|holder| holder.is_harmless)
    }

    pub fn is_listing(&self) -> bool {
        self.health.values().any(|health| *health == Health::Empty)
    }

    /// A kind has no health in an index that was made from files.
    fn is_fresh(&self, key: &ObjectKey) -> bool {
        let health = self.health.get(&ObjectKey::kind_prefix(key.group(), key.kind()));
        health.is_none_or(|health| *health == Health::Fresh)
    }

    pub fn series(&self, member: &ObjectKey, name: &str) -> Option<Series> {
        if !self.is_fresh(member) {
            return None;
        }
        let series = series_key(member, name);
        let keys = self.by_series.get(&series).into_iter().flatten();
        let mut members: Vec<_> = keys.filter_map(|key| Some((self.all.get(key)?.created, key.clone()))).collect();
        members.sort_unstable();
        let now = Timestamp::now();
        let recent =
            self.departures.iter().filter(|(time, of)| *of == series && now.duration_since(*time) <= REMEMBERED);
        Some(Series { members, departures: recent.map(|(time, _)| *time).collect() })
    }
}

fn take_out<K: Hash + Eq>(groups: &mut HashMap<K, BTreeSet<ObjectKey>>, group: &K, key: &ObjectKey) {
    let Some(keys) = groups.get_mut(group) else { return };
    keys.remove(key);
    if keys.is_empty() {
        groups.remove(group);
    }
}

fn claim_id(namespace: &str, name: &str) -> String {
    format!("{namespace}/{name}")
}

fn home_of<'a>(key: &'a ObjectKey, holder: &'a Holder) -> &'a str {
    match &holder.origin {
        Some(origin) if key.namespace().is_empty() => &origin.namespace,
        _ => key.namespace(),
    }
}

impl Index {
    /// Adds, replaces or, with `None`, removes a holder.
    pub fn put_holder(&self, key: &ObjectKey, new: Option<Holder>) {
        let mut inner = self.inner.write();
        if inner.holders.all.get(key) == new.as_ref() {
            return;
        }
        let old = inner.holders.remove(key);
        let parents_of = |holder: Option<&Holder>| holder.map(|holder| holder.parents.to_vec()).unwrap_or_default();
        self.swap_parents(&mut inner, key, &parents_of(old.as_ref()), parents_of(new.as_ref()));
        if let Some(new) = new {
            inner.holders.insert(key, new);
        } else if let Some(series) = old.and_then(|old| old.series) {
            inner.holders.note_departure(series);
        }
    }

    /// Removes the holders of this kind that a fresh list did not have.
    pub fn retain_holders(&self, resource: &Resource, listed: &HashSet<ObjectKey>) {
        let prefix = ObjectKey::kind_prefix(&resource.group, &resource.kind);
        let known = self.inner.read().holders.find(Holders::StartingWith(&prefix));
        for key in known.iter().filter(|key| !listed.contains(*key)) {
            self.put_holder(key, None);
        }
    }

    pub fn set_holders_health(&self, resource: &Resource, health: Health) {
        let prefix = ObjectKey::kind_prefix(&resource.group, &resource.kind);
        let mut inner = self.inner.write();
        if health == Health::Absent {
            inner.holders.health.remove(&prefix);
        } else {
            inner.holders.health.insert(prefix, health);
        }
    }

    /// The health of the least healthy watch of holders, and how many holders there are.
    pub fn report_holders(&self) -> (Health, usize) {
        let holders = &self.inner.read().holders;
        let has = |state: &Health| holders.health.values().any(|health| health == state);
        let worst = [Health::Stale, Health::Empty, Health::Fresh].into_iter().find(has);
        (worst.unwrap_or(Health::Absent), holders.all.len())
    }
}
