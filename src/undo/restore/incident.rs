//! What a restore is to bring back: the objects of one or more IDs, and what other IDs have that those need.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Error;
use super::live::Live;
use super::step::Stage;
use super::workloads;
use crate::api::Types;
use crate::model::{Detail, ObjectKey, OwnerId, User};
use crate::shell::command;
use crate::text::prose;
use crate::tools::owner_of_record;
use crate::undo::contents::{Contents, Item, unsaved};
use crate::undo::mistakes::Delete;
use crate::undo::receipt::OwnerName;
use crate::undo::store::{ReadError, Store};
use crate::undo::{Mistake, Receipt};

/// Which IDs, and which of their objects. All that is given must hold.
#[derive(Default)]
pub struct Selection {
    pub ids: Vec<String>,
    pub users: Vec<String>,
    pub since: Option<Timestamp>,
    pub namespaces: Vec<String>,
    /// As `TYPE` or `TYPE/NAME`.
    pub only: Vec<String>,
}

impl Selection {
    pub fn within(length: Duration) -> Timestamp {
        Timestamp::now().checked_sub(length).unwrap_or(Timestamp::MIN)
    }

    pub fn admits(&self, mistake: &Mistake) -> bool {
        let is_there = |receipt: &Receipt| self.namespaces.iter().any(|it| it == receipt.object.home());
        (self.ids.is_empty() || self.ids.iter().any(|id| mistake.answers_to(id)))
            && (self.users.is_empty() || self.users.iter().any(|it| User::is_named_by(&mistake.first.user, it)))
            && self.since.is_none_or(|since| mistake.receipts().any(|receipt| receipt.time >= since))
            && (self.namespaces.is_empty() || mistake.receipts().any(is_there))
    }

    /// Splits off those that it admits, of which there must be one.
    pub fn pick(&self, all: Vec<Mistake>, home: &str) -> Result<(Vec<Mistake>, Vec<Mistake>), Error> {
        let list = command(["gcguard", "undo", "list", "-n", home]);
        if let Some(id) = self.ids.iter().find(|id| !all.iter().any(|mistake| mistake.answers_to(id))) {
            return Err(Error::Selection(format!("there is no ID {}. It may have expired: see {list}", prose(id))));
        }
        let (picked, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|mistake| self.admits(mistake));
        if picked.is_empty() {
            return Err(Error::Selection(format!("no ID matches: see {list}")));
        }
        Ok((picked, others))
    }
}

#[derive(Default)]
pub struct Incident {
    /// Each ID with its title, the oldest first.
    pub mistakes: Vec<(String, String)>,
    /// What was asked for.
    pub(super) chosen: BTreeMap<ObjectKey, Item>,
    /// What `--only` has left out, and the claims, volumes and Namespaces of other IDs.
    pub(super) others: Vec<Item>,
    /// What should have been saved, and cannot be had.
    pub(super) missing: Vec<String>,
    /// Whether `--only` has narrowed it.
    pub(super) is_partial: bool,
    /// The IDs with a later object of a name that an earlier one has too.
    pub(super) later: Vec<(ObjectKey, String)>,
    /// What each owner that stays has pruned.
    pub(super) pruned: BTreeMap<OwnerId, Vec<ObjectKey>>,
    pub(super) uninstalled: BTreeSet<OwnerId>,
    /// How long undo keeps a volume.
    pub(super) keep: SignedDuration,
}

impl Incident {
    pub(super) async fn read(store: &Store, selection: &Selection) -> Result<Self, Error> {
        let (picked, rest) = selection.pick(store.read().await?.mistakes, &store.namespace)?;
        let mut incident = Self::default();
        let mut records = Vec::new();
        for mistake in &picked {
            let Contents { items, missing } = Contents::read(mistake, store, |_| true).await?;
            records.push(
                items.iter().filter(|it| owner_of_record(&it.saved.object).is_some()).cloned().collect::<Vec<_>>(),
            );
            incident.missing.extend(missing);
            incident.note_owners(mistake);
            incident.add(items);
        }
        incident.read_others(&rest, store).await?;
        let claims = incident.others.iter().map(Item::key).filter(|key| key.is_pvc());
        let saved = incident.chosen.keys().chain(claims).cloned().collect();
        for (mistake, records) in picked.iter().zip(&records) {
            incident.missing.extend(unsaved(mistake, records, &saved, store).await);
        }
        if !selection.only.is_empty() {
            let discovered = store.catalog.discovered(None).await;
            let discovered = discovered.map_err(|cause| ReadError { what: "the cluster's types".into(), cause })?;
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
            self.uninstalled.extend(receipt.owner.as_ref().filter(|_| receipt.is_uninstall).map(OwnerName::id));
        }
    }

    /// For each ID, the oldest first. Where two have an object of one name, the first is from before the incident, and the
    /// second is what someone made in its place.
    pub(super) fn add(&mut self, items: Vec<Item>) {
        let recorded: BTreeSet<OwnerId> =
            self.chosen.values().filter_map(|it| owner_of_record(&it.saved.object)).collect();
        for item in items {
            let is_reinstall = owner_of_record(&item.saved.object).is_some_and(|owner| recorded.contains(&owner));
            match self.chosen.entry(item.key().clone()) {
                Entry::Vacant(place) if !is_reinstall => drop(place.insert(item)),
                Entry::Occupied(mut earlier) if earlier.get().saved.uid() == item.saved.uid() => {
                    drop(earlier.insert(item));
                }
                _ => self.later.push((item.key().clone(), item.id)),
            }
        }
    }

    async fn read_others(&mut self, mistakes: &[Mistake], store: &Store) -> Result<(), ReadError> {
        let homes: BTreeSet<String> = self.chosen.keys().map(|key| key.namespace().into()).collect();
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
            self.others.extend(items.filter(|it| {
                it.key().is_pvc() || it.key().is_volume() || it.key().is_namespace() || it.key().kind() == "RoleBinding"
            }));
        }
        Ok(())
    }

    fn narrow(&mut self, picks: &[String], types: &Types) -> Result<(), Error> {
        let mut keys = BTreeSet::new();
        for pick in picks {
            let (kind, name) = pick.split_once('/').map_or((&**pick, None), |(kind, name)| (kind, Some(name)));
            // A type whose CRD is gone has no short names.
            let served = types.named(kind).unwrap_or_default();
            let is_meant = |item: &&Item| {
                let resource = &item.saved.resource;
                let has_type = [&resource.kind, &resource.plural].iter().any(|own| own.eq_ignore_ascii_case(kind))
                    || served.iter().any(|it| item.key().is(&it.resource.group, &it.resource.kind));
                has_type && name.is_none_or(|name| name == item.key().name())
            };
            let found: Vec<ObjectKey> = self.chosen.values().filter(is_meant).map(|item| item.key().clone()).collect();
            if found.is_empty() {
                return Err(Error::Selection(format!("this ID has no {}", prose(pick))));
            }
            keys.extend(found);
        }
        let is_needed = |key: &ObjectKey, item: &Item| match &item.saved.object.detail {
            _ if keys.contains(key) => true,
            Detail::Defines(resource) => keys.iter().any(|it| it.is(&resource.group, &resource.kind)),
            _ => key.is_namespace() && keys.iter().any(|it| it.namespace() == key.name()),
        };
        self.others.extend(self.chosen.extract_if(.., |key, item| !is_needed(key, item)).map(|(_, item)| item));
        self.is_partial = true;
        Ok(())
    }

    pub(super) fn everything(&self) -> impl Iterator<Item = &Item> {
        self.chosen.values().chain(&self.others)
    }

    /// The Namespace that held this object, if that was saved.
    pub(super) fn namespace_of(&self, item: &Item) -> Option<&Item> {
        let key = ObjectKey::of_namespace(item.key().namespace());
        let candidates = self.chosen.get(&key).into_iter().chain(self.others.iter().filter(|it| *it.key() == key));
        candidates.filter(|it| it.saved.created() <= Some(item.existed_at())).max_by_key(|it| it.saved.created())
    }

    /// What was asked for and what that needs, in the order in which it is made.
    pub(super) fn items(&self, live: &Live) -> Vec<&Item> {
        let mut items: BTreeMap<&ObjectKey, &Item> = self.chosen.iter().collect();
        let is_there = |key: &ObjectKey| !matches!(live.standing(key), Ok(None));
        for item in self.chosen.values() {
            let claims = workloads::saved_claims(item, &self.others, live);
            let namespace = self.namespace_of(item).filter(|namespace| !is_there(namespace.key()));
            for needed in claims.into_iter().chain(namespace) {
                items.entry(needed.key()).or_insert(needed);
            }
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

/// In the order in which a restore makes them.
pub fn in_order<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<&'a Item> {
    let mut items: Vec<&Item> = items.collect();
    items.sort_by_cached_key(|item| Stage::of(&item.saved.object));
    items
}

/// The volume that the item is, or was bound to.
pub(super) fn volume_of(item: &Item) -> Option<ObjectKey> {
    if item.key().is_volume() { Some(item.key().clone()) } else { item.saved.volume_name().map(ObjectKey::of_volume) }
}
