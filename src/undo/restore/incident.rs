//! What a restore is to bring back: the objects of one or more IDs, and what other IDs have that those need.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::live::Live;
use super::step::Stage;
use super::values::Changes;
use super::{Error, Selection, copies, workloads};
use crate::cluster::api::Types;
use crate::model::{Detail, ObjectKey, OwnerId};
use crate::undo::Mistake;
use crate::undo::contents::{Contents, Item, unsaved};
use crate::undo::mistakes::Delete;
use crate::undo::store::{Listing, ReadError, Store};

#[derive(Default)]
pub struct Incident {
    /// Each ID with its title, the oldest first.
    pub mistakes: Vec<(String, String)>,
    /// Their objects. A name that was deleted more than once has a copy of each, the oldest first.
    pub(super) chosen: BTreeMap<ObjectKey, Vec<Item>>,
    /// The old values of Secrets that were changed.
    pub(super) changes: Changes,
    /// The claims, volumes and Namespaces of other IDs.
    pub(super) others: Vec<Item>,
    /// What should have been saved, and cannot be had.
    pub(super) missing: Vec<String>,
    /// What `--only` has named.
    pub(super) only: Option<BTreeSet<ObjectKey>>,
    /// What each owner that stays has pruned.
    pub(super) pruned: BTreeMap<OwnerId, Vec<ObjectKey>>,
    pub(super) uninstalled: BTreeSet<OwnerId>,
    /// How long undo keeps a volume.
    pub(super) keep: SignedDuration,
}

impl Incident {
    pub(super) async fn read(store: &Store, selection: &Selection) -> Result<Self, Error> {
        let Listing { mistakes, unreadable } = store.read().await?;
        let (picked, rest) = selection.pick(mistakes, &store.namespace)?;
        let mut incident = Self::default();
        // With no receipt, nothing shows which ID it belongs to.
        incident.missing.extend(unreadable.iter().map(|error| format!("a part may be missing, because {error}")));
        let mut records = Vec::new();
        for mistake in &picked {
            let Contents { items, missing } = Contents::read(mistake, store, |_| true).await?;
            let is_record = |item: &&Item| item.record_of.is_some();
            records.push(items.iter().filter(is_record).cloned().collect::<Vec<_>>());
            incident.missing.extend(missing);
            incident.note_owners(mistake);
            if mistake.first.change.is_some() {
                incident.changes.add(&mistake.first, items);
            } else {
                incident.add(items);
            }
        }
        incident.changes.join(selection, &mut incident.chosen, &rest);
        incident.read_others(&rest, store).await?;
        let claims = incident.others.iter().map(Item::key).filter(|key| key.is_pvc());
        let saved = incident.chosen.keys().chain(claims).cloned().collect();
        for (mistake, records) in picked.iter().zip(&records) {
            incident.missing.extend(unsaved(mistake, records, &saved, store).await);
        }
        if !selection.only.is_empty() {
            let discovered = store.catalog.discovered(None).await;
            let discovered = discovered.map_err(|cause| ReadError::new("the cluster's types", cause))?;
            incident.narrow(&selection.only, &discovered.types)?;
        }
        Ok(incident)
    }

    fn note_owners(&mut self, mistake: &Mistake) {
        self.mistakes.push((mistake.id(), mistake.title()));
        self.keep = self.keep.max(mistake.first.until.duration_since(mistake.first.time));
        for receipt in mistake.receipts() {
            if let Some(pruner) = &receipt.pruner {
                self.pruned.entry(pruner.id()).or_default().push(receipt.key());
            }
            if receipt.is_uninstall
                && let Some(owner) = &receipt.owner
            {
                self.uninstalled.insert(owner.id());
            }
        }
    }

    /// Adds the objects of one ID. The IDs have to come in order, the oldest first.
    pub(super) fn add(&mut self, items: Vec<Item>) {
        for item in items {
            let copies = self.chosen.entry(item.key().clone()).or_default();
            // An item that is left to its controller is only checked for, and not restored. So any other copy replaces it.
            if item.fate.counts() || copies.is_empty() {
                copies.retain(|copy| copy.fate.counts() && copy.saved.uid() != item.saved.uid());
                copies.push(item);
            }
        }
    }

    async fn read_others(&mut self, mistakes: &[Mistake], store: &Store) -> Result<(), ReadError> {
        let homes: BTreeSet<String> = self.everything().map(|item| item.key().namespace().into()).collect();
        let is_near = |delete: &Delete| {
            let key = delete.receipt.key();
            (key.is_pvc() || key.is_namespace()) && homes.contains(delete.receipt.object.home())
        };
        self.read_from(mistakes, store, is_near).await?;
        // A volume's later copy can be in its claim's ID.
        let volumes: BTreeSet<ObjectKey> = self.everything().filter_map(volume_of).collect();
        let is_about_one = |delete: &Delete| {
            let named = delete.receipt.volume.as_deref().map(ObjectKey::of_volume);
            !is_near(delete) && volumes.contains(&named.unwrap_or_else(|| delete.receipt.key()))
        };
        self.read_from(mistakes, store, is_about_one).await
    }

    async fn read_from(
        &mut self,
        mistakes: &[Mistake],
        store: &Store,
        is_needed: impl Fn(&Delete) -> bool,
    ) -> Result<(), ReadError> {
        for mistake in mistakes.iter().filter(|mistake| mistake.deletes.iter().any(&is_needed)) {
            let items = Contents::read(mistake, store, &is_needed).await?.items.into_iter();
            self.others.extend(items.filter(|item| {
                let key = item.key();
                key.is_pvc() || key.is_volume() || key.is_namespace() || key.kind() == "RoleBinding"
            }));
        }
        Ok(())
    }

    pub(super) fn narrow(&mut self, picks: &[String], types: &Types) -> Result<(), Error> {
        let chosen: Vec<&Item> = self.chosen.values().flatten().collect();
        let needed_claims = || self.other_claims().filter(|claim| is_needed_by(claim, &chosen));
        let mut keys = BTreeSet::new();
        for pick in picks {
            let (kind, name) = pick.split_once('/').map_or((&**pick, None), |(kind, name)| (kind, Some(name)));
            // A type whose CRD is gone has no short names.
            let served = types.named(kind).unwrap_or_default();
            let is_meant = |item: &&Item| {
                let resource = &item.saved.resource;
                let has_type = [&resource.kind, &resource.plural].iter().any(|own| own.eq_ignore_ascii_case(kind))
                    || served.iter().any(|served| item.key().is(&served.resource.group, &served.resource.kind));
                has_type && name.is_none_or(|name| name == item.key().name())
            };
            let candidates = chosen.iter().copied().chain(needed_claims()).chain(self.changes.items());
            let found: Vec<ObjectKey> = candidates.filter(is_meant).map(|item| item.key().clone()).collect();
            if found.is_empty() {
                return Err(Error::NoSuchObject { pick: pick.clone() });
            }
            keys.extend(found);
        }
        self.only = Some(keys);
        Ok(())
    }

    fn other_claims(&self) -> impl Iterator<Item = &Item> {
        self.others.iter().filter(|item| item.key().is_pvc())
    }

    pub(super) fn everything(&self) -> impl Iterator<Item = &Item> {
        self.chosen.values().flatten().chain(&self.others).chain(self.changes.items())
    }

    /// The Namespace that held this object, if that was saved.
    pub(super) fn namespace_of(&self, item: &Item) -> Option<&Item> {
        let key = ObjectKey::of_namespace(item.key().namespace());
        let chosen = self.chosen.get(&key).into_iter().flatten();
        let copies = chosen.chain(self.others.iter().filter(|other| *other.key() == key));
        let time = item.existed_at();
        let of_that_time = copies.filter(|copy| copy.saved.created() <= Some(time) && time <= copy.deleted);
        of_that_time.max_by_key(|copy| copy.saved.created())
    }

    /// What was asked for and what that needs, in the order in which it is made.
    pub(super) fn items(&self, live: &Live) -> Vec<&Item> {
        let chosen = self.chosen.values().filter_map(|copies| copies::likeliest(copies, live));
        let mut items: BTreeMap<&ObjectKey, &Item> = chosen.map(|item| (item.key(), item)).collect();
        let claims: Vec<&Item> = self.other_claims().collect();
        let is_there = |key: &ObjectKey| !matches!(live.standing(key), Ok(None));
        for item in items.values().copied().collect::<Vec<_>>() {
            let namespace = self.namespace_of(item).filter(|namespace| !is_there(namespace.key()));
            for needed in workloads::saved_claims(item, &claims, live).into_iter().chain(namespace) {
                items.entry(needed.key()).or_insert(needed);
            }
        }
        if let Some(only) = &self.only {
            let named: Vec<&Item> = items.values().copied().filter(|item| only.contains(item.key())).collect();
            items.retain(|key, item| only.contains(*key) || is_needed_by(item, &named));
        }
        // The last copy of a volume shows whether its disk was kept.
        let volumes: BTreeSet<ObjectKey> = items.values().copied().filter_map(volume_of).collect();
        for copy in self.everything().filter(|item| volumes.contains(item.key())) {
            let known = items.entry(copy.key()).or_insert(copy);
            if copy.deleted > known.deleted {
                *known = copy;
            }
        }
        in_order(items.into_values())
    }
}

/// Whether `item` is the Namespace, the CRD or a claim of one of the `named` objects, or a thing's object that went with one.
fn is_needed_by(item: &Item, named: &[&Item]) -> bool {
    if named.iter().any(|other| item.went_with(other)) {
        return true;
    }
    let key = item.key();
    let mut named = named.iter().map(|other| &other.saved);
    match &item.saved.object.detail {
        Detail::Defines(resource) => named.any(|object| object.key().is(&resource.group, &resource.kind)),
        _ if key.is_namespace() => named.any(|object| object.key().namespace() == key.name()),
        _ => {
            let uses_it = |user| workloads::claims(user).contains(key) || workloads::may_belong_to(&item.saved, user);
            key.is_pvc() && named.any(uses_it)
        }
    }
}

/// In the order in which a restore makes them.
pub fn in_order<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<&'a Item> {
    let mut items: Vec<&Item> = items.collect();
    items.sort_by_cached_key(|item| Stage::of_saved(&item.saved));
    items
}

/// The volume that the item is, or was bound to.
pub(super) fn volume_of(item: &Item) -> Option<ObjectKey> {
    if item.key().is_volume() { Some(item.key().clone()) } else { item.saved.volume_name().map(ObjectKey::of_volume) }
}
