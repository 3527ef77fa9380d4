//! Reads all that a plan may ask about.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::incident::{Incident, volume_of};
use super::live::Live;
use super::namespaces::{self, RBAC};
use super::plan::Options;
use super::{suspend, workloads};
use crate::cluster::api::{Collection, Error, PAGE, View, served_version};
use crate::model::{ObjectKey, Resource, names};
use crate::undo::contents::live_records;
use crate::undo::store::Store;
use crate::undo::volumes::Volume;
use crate::undo::{self, CALLS, FullObject};

struct Reader<'a> {
    store: &'a Store,
    live: Live,
}

/// Objects to read by name, each collection under a key with no name.
#[derive(Default)]
struct Names(BTreeMap<ObjectKey, (Resource, BTreeSet<String>)>);

impl Names {
    fn add(&mut self, resource: &Resource, key: &ObjectKey) {
        if !key.name().is_empty() {
            let entry = self.0.entry(resource.key(key.namespace(), ""));
            let (_, names) = entry.or_insert_with(|| (resource.clone(), BTreeSet::new()));
            names.insert(key.name().into());
        }
    }
}

pub async fn observe(store: &Store, incident: &Incident, options: &Options) -> Live {
    let mut reader = Reader { store, live: Live::default() };
    reader.find(reader.named_by(incident).await).await;
    let mut volumes = Names::default();
    for key in reader.live.objects().filter_map(FullObject::volume_name).map(ObjectKey::of_volume) {
        if !matches!(reader.live.get(&key), Ok(Some(_))) {
            volumes.add(&Resource::volumes(), &key);
        }
    }
    reader.find(volumes).await;
    reader.read_records(incident).await;
    reader.read_role_bindings(incident).await;
    reader.read_users_of_claims(incident, options).await;
    reader.live
}

impl Reader<'_> {
    async fn named_by(&self, incident: &Incident) -> Names {
        let mut names = Names::default();
        // Without the types, an owner counts as gone, and its dependent is then named as lacking it.
        let discovered = self.store.catalog.discovered(None).await.ok();
        for item in incident.everything() {
            let key = item.key();
            names.add(&item.saved.resource, key);
            names.add(&Resource::namespaces(), &ObjectKey::of_namespace(key.namespace()));
            if let Some(volume) = &volume_of(item) {
                names.add(&Resource::volumes(), volume);
            }
            for claim in &workloads::claims(&item.saved) {
                names.add(&Resource::pvcs(), claim);
            }
            if key.is_volume() {
                names.add(&Resource::pvcs(), &Volume { whole: item.saved.clone(), mark: None }.claim_key());
            }
            let Some(discovered) = &discovered else { continue };
            for reference in &item.saved.object.meta.owner_references {
                if let Some((resource, owner)) = discovered.types.place(&reference.key(key.namespace())) {
                    names.add(resource, &owner);
                }
            }
        }
        names
    }

    fn take(&mut self, resource: &Resource, namespace: &str, found: Result<Vec<String>, undo::Error>) {
        let parse = |found: Vec<String>| {
            Ok(found.iter().map(|json| FullObject::parse(resource, json)).collect::<Result<Vec<_>, _>>()?)
        };
        match found.and_then(parse) {
            Ok(objects) => self.live.add(objects),
            Err(undo::Error::Api(Error::NotFound)) => {}
            Err(error) => self.live.add_failure(resource, namespace, error),
        }
    }

    async fn find(&mut self, names: Names) {
        let store = self.store;
        let reads = names.0.iter().map(async |(of, (resource, names))| {
            let names = names.iter().map(String::as_str).collect();
            let found = if of.is_volume() {
                store.find_volumes(&names, View::Whole).await
            } else {
                let all = Collection::new(resource.clone(), of.namespace(), View::Whole);
                store.api.find_all(&all, &names).await.map_err(undo::Error::from)
            };
            (resource, of.namespace(), found)
        });
        for (resource, namespace, found) in stream::iter(reads).buffer_unordered(CALLS).collect::<Vec<_>>().await {
            self.take(resource, namespace, found);
        }
    }

    /// A list with a label selector only looks for what an earlier restore has suspended. A 403 for it is ignored, since a
    /// user who may not list a type cannot have suspended any of it.
    async fn list(&mut self, collections: Vec<Collection>) {
        let api = &self.store.api;
        let reads = collections.iter().map(async |collection| {
            let mut found = Vec::new();
            let listed = api.list(collection, PAGE, |json| found.push(json.to_owned())).await;
            (collection, listed.map(|_version| found))
        });
        for (collection, found) in stream::iter(reads).buffer_unordered(CALLS).collect::<Vec<_>>().await {
            if collection.selector.is_empty() || found != Err(Error::Forbidden) {
                self.take(&collection.resource, &collection.namespace, found.map_err(undo::Error::from));
            }
        }
    }

    async fn read_records(&mut self, incident: &Incident) {
        let mut owners: BTreeSet<_> =
            incident.chosen.values().flatten().filter_map(|item| item.record_of.clone()).collect();
        owners.extend(incident.pruned.keys().chain(&incident.uninstalled).cloned());
        let reads = owners.into_iter().map(async |owner| {
            let records = live_records(&owner, self.store).await;
            (owner, records)
        });
        self.live.records = stream::iter(reads).buffer_unordered(CALLS).collect().await;
    }

    /// In the Namespaces that have been made again.
    async fn read_role_bindings(&mut self, incident: &Incident) {
        let mut remade = BTreeSet::new();
        for item in incident.everything() {
            let name = if item.key().is_namespace() { item.key().name() } else { item.key().namespace() };
            if let Ok(Some(namespace)) = self.live.standing(&ObjectKey::of_namespace(name))
                && namespaces::is_newer(namespace, item)
            {
                remade.insert(name);
            }
        }
        let bindings = Resource::new(RBAC, "v1", "RoleBinding", "rolebindings");
        self.list(remade.into_iter().map(|name| Collection::new(bindings.clone(), name, View::Whole)).collect()).await;
    }

    async fn reconcilers(&mut self, lists_all: bool) -> Vec<Collection> {
        let mut collections = Vec::new();
        for kind in suspend::reconciler_kinds() {
            match served_version(&self.store.api, kind).await {
                Ok(served) => collections.extend(served.map(|resource| listing(resource, "", lists_all))),
                Err(error) => {
                    self.live.add_failure(&Resource::new(kind.group, "", kind.kind, kind.plural), "", error);
                }
            }
        }
        collections
    }

    /// Workloads and owners: all of them where a claim is in the way, and else only those that a restore has suspended.
    async fn read_users_of_claims(&mut self, incident: &Incident, options: &Options) {
        // For each namespace that has a saved claim: whether a live claim is in the way of one.
        let mut by_namespace = BTreeMap::<&str, bool>::new();
        for item in incident.items(&self.live).into_iter().filter(|item| item.saved.volume_name().is_some()) {
            let present = self.live.get(item.key()).ok().flatten();
            let is_blocked = present.is_some_and(|claim| {
                claim.object.is_terminating() || (options.replace && claim.volume_name() != item.saved.volume_name())
            });
            *by_namespace.entry(item.key().namespace()).or_default() |= is_blocked;
        }
        let mut collections = Vec::new();
        for (namespace, has_obstacle) in &by_namespace {
            let lists_all = *has_obstacle || options.replace;
            collections.extend(suspend::stoppable().map(|resource| listing(resource, namespace, lists_all)));
            if *has_obstacle {
                collections.push(listing(Resource::new("", "v1", "Pod", "pods"), namespace, lists_all));
            }
        }
        if !by_namespace.is_empty() {
            let will_swap = options.replace && by_namespace.values().any(|has_obstacle| *has_obstacle);
            collections.extend(self.reconcilers(will_swap).await);
        }
        self.list(collections).await;
        // A suspension can be for more claims than this restore has.
        let mut claims = Names::default();
        for claim in self.live.objects().flat_map(suspend::claims_awaited_by) {
            claims.add(&Resource::pvcs(), &claim);
        }
        self.find(claims).await;
    }
}

/// All of a type, or only those that a restore has suspended.
fn listing(resource: Resource, namespace: &str, lists_all: bool) -> Collection {
    let all = Collection::new(resource, namespace, View::Whole);
    if lists_all { all } else { all.matching(names::SUSPENDED) }
}

/// What a restore has suspended and not resumed, each with the claims that it waits for. As far as the caller may see.
pub async fn suspended(store: &Store) -> Vec<(ObjectKey, Vec<ObjectKey>)> {
    let mut reader = Reader { store, live: Live::default() };
    let mut collections = reader.reconcilers(false).await;
    collections.extend(suspend::stoppable().map(|resource| listing(resource, "", false)));
    reader.list(collections).await;
    reader.live.objects().map(|object| (object.key().clone(), suspend::claims_awaited_by(object))).collect()
}
