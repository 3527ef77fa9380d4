//! Live reads: bounded in number, and shared between requests that need the same fact.

mod access;
mod contents;
mod namespace_contents;
mod shared_reads;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use self::namespace_contents::NamespaceContents;
use self::shared_reads::SharedReads;
use crate::cluster::api::{Api, Catalog, Collection, Error, View, served_version};
use crate::cluster::index::{Health, Index, Watch};
use crate::model::{
    Contents, ContentsOf, Fact, Facts, IndexView, Need, Object, ObjectKey, Owner, OwnerId, Record, Resource, task,
};
use crate::policy::Policy;
use crate::tools::{Pick, Query, adapter, has_trackers};

/// How many owners, objects and access reviews are read at once.
const MAX_READS: usize = 32;
/// How many CRDs have their instances listed at once.
const MAX_INSTANCE_LISTS: usize = 4;
/// For an owner that lists more than this, a call to see whether its records have changed is cheaper than reading them.
const LARGE_OWNER: usize = 100;
/// How far a fresh watch may be behind.
const WATCH_LAG: Duration = Duration::from_secs(1);
/// Long enough for deletes that were sent side by side to have been stored.
const PAUSE: Duration = Duration::from_millis(500);

/// The circumstances of one read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub policy: &'a Policy,
    /// When the question came. A read that began earlier may have missed the write that led to it.
    pub asked: Instant,
    pub deadline: Instant,
}

pub struct Live {
    api: Api,
    index: Arc<Index>,
    catalog: Catalog,
    namespaces: NamespaceContents,
    shared: SharedReads<Need, Result<Fact, String>>,
    reads: Semaphore,
    instance_lists: Semaphore,
}

impl Live {
    pub fn new(api: Api, index: Arc<Index>) -> Self {
        let (reads, instance_lists) = (Semaphore::new(MAX_READS), Semaphore::new(MAX_INSTANCE_LISTS));
        let (catalog, namespaces) = (Catalog::new(api.clone()), NamespaceContents::new(api.clone()));
        Self { api, index, catalog, namespaces, shared: SharedReads::default(), reads, instance_lists }
    }

    pub async fn read(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, String> {
        // Boxed, or every request would carry the room for a read that few of them make.
        self.shared.visit(need).read(reading.asked, Box::pin(self.fetch(need, reading))).await
    }

    async fn fetch(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, String> {
        let _permit = match need {
            // The first take turns a list at a time, so that they can share them. The second make no call.
            Need::Contents(ContentsOf::Namespace(_)) | Need::Departure(_) | Need::Pause => None,
            Need::Contents(ContentsOf::Instances(..)) => self.instance_lists.acquire().await.ok(),
            _ => self.reads.acquire().await.ok(),
        };
        let fact = match need {
            Need::Departure(id) => Ok(self.departure(id).await),
            Need::Contents(of) => return self.contents(of, reading).await.map(Arc::new).map(Fact::Contents),
            Need::Owners(id) => self.owners(id, reading).await.map(Fact::Owners),
            Need::Object(key) => self.catalog.object(key, reading.asked).await.map(|it| Fact::Object(it.map(Arc::new))),
            Need::HasEnded(key) => self.has_ended(key, reading).await.map(Fact::Holds),
            Need::May(user, right) => {
                access::may(&self.api, &self.catalog, user, right, reading.asked).await.map(Fact::Holds)
            }
            Need::Pause => {
                tokio::time::sleep(PAUSE.min((reading.deadline - reading.asked) / 8)).await;
                Ok(Fact::Arrived)
            }
        };
        fact.map_err(|error| error.to_string())
    }

    /// One watch brings a tool's owners in the order in which they were written. A stale one is not waited for.
    async fn departure(&self, id: &OwnerId) -> Fact {
        let end = Instant::now() + WATCH_LAG;
        while self.index.get(Need::Owners(id.clone())).is_ok()
            && !self.index.has_seen_depart(id)
            && Instant::now() < end
        {
            tokio::time::sleep(WATCH_LAG / 100).await;
        }
        Fact::Arrived
    }

    async fn contents(&self, of: &ContentsOf, reading: Reading<'_>) -> Result<Contents, String> {
        let whole = |objects| Contents { objects, unread: 0 };
        let listed = match of {
            ContentsOf::Namespace(name) => Ok(whole(self.namespaces.read(name, &self.catalog, reading).await?)),
            ContentsOf::Pvcs(name) => contents::of_type(&self.api, &Resource::pvcs(), name, of).await.map(whole),
            ContentsOf::Pods(name) => contents::of_type(&self.api, &Resource::pods(), name, of).await.map(whole),
            ContentsOf::Hosts(_) => contents::of_type(&self.api, &Resource::nodes(), "", of).await.map(whole),
            ContentsOf::Instances(resource, _) if !resource.is_served() => return Err(Resource::UNSERVED.into()),
            ContentsOf::Instances(resource, which) => {
                contents::instances(&self.api, resource, *which, of, reading).await
            }
        };
        match listed {
            // A CRD that was never established has no endpoint, and no instances.
            Err(Error::NotFound) => Ok(Contents::default()),
            listed => listed.map_err(|error| error.to_string()),
        }
    }

    async fn owners(&self, id: &OwnerId, reading: Reading<'_>) -> Result<Vec<Arc<Owner>>, Error> {
        let known = self.index.last_seen_owner(id);
        let is_large = known.as_ref().is_some_and(|owner| owner.entries().nth(LARGE_OWNER).is_some());
        let queries = adapter(id.tool).reader.queries(id, known.as_deref());
        let enabled = queries.iter().filter(|query| Watch::Records(query.kind).is_enabled(reading.policy));
        let records = try_join_all(enabled.map(|query| self.records(query, is_large)).collect::<Vec<_>>()).await?;
        let is_meant =
            |record: &Arc<Record>| (id.namespace.is_empty() || record.owner == *id) && self.index.is_local(record);
        let mut owners = BTreeMap::new();
        for record in records.into_iter().flatten().filter(is_meant) {
            owners.entry(record.owner.clone()).or_insert_with(|| Owner::new(record.owner.clone())).put(record);
        }
        let reused =
            |owner| known.clone().filter(|known| known.has_same_records(&owner)).unwrap_or_else(|| Arc::new(owner));
        Ok(owners.into_values().map(reused).collect())
    }

    async fn records(&self, query: &Query, is_large: bool) -> Result<Vec<Arc<Record>>, Error> {
        let watch = Watch::Records(query.kind);
        let served = match self.index.health(watch) {
            Health::Fresh => self.index.served_as(watch),
            // No verdict on a tracker rests on the cache, not even for whether its tool is installed.
            Health::Absent if !has_trackers(query.kind.tool) => None,
            // But an API server that is down does not install a tool.
            Health::Absent => served_version(&self.api, query.kind).await.unwrap_or_default(),
            Health::Empty | Health::Stale => served_version(&self.api, query.kind).await?,
        };
        let Some(resource) = served else { return Ok(Vec::new()) };
        if is_large {
            let versions = self.records_at(&resource, query, View::Metadata).await?;
            if let Some(unchanged) = versions.into_iter().collect() {
                return Ok(unchanged);
            }
        }
        Ok(self.records_at(&resource, query, View::Whole).await?.into_iter().flatten().collect())
    }

    /// One item for each object. From its metadata alone, only a record that the index has as it is now can be told.
    async fn records_at(
        &self,
        resource: &Resource,
        query: &Query,
        view: View,
    ) -> Result<Vec<Option<Arc<Record>>>, Error> {
        let (collection, mut records) = (Collection::new(resource.clone(), &query.namespace, view), Vec::new());
        let mut keep = |json: &str| {
            let Ok(object) = Object::parse(query.kind.group, query.kind.kind, json) else { return };
            let unchanged = self.index.unchanged_record(Watch::Records(query.kind), &object);
            let read = || query.kind.read(&object, json).map(Arc::new);
            records.push(if view == View::Whole { unchanged.or_else(read) } else { unchanged });
        };
        match &query.pick {
            Pick::Name(name) => self.api.get(&collection, name).await?.as_deref().into_iter().for_each(&mut keep),
            // Unpaged, so that the API server answers from its cache once that has caught up.
            Pick::Labels(selector) => match self.api.list(&collection.matching(selector), 0, keep).await {
                Ok(_) | Err(Error::NotFound) => {}
                Err(error) => return Err(error),
            },
        }
        Ok(records)
    }

    async fn has_ended(&self, key: &ObjectKey, reading: Reading<'_>) -> Result<bool, Error> {
        let read = async |resource: Resource, key: ObjectKey| {
            let all = Collection::new(resource, key.namespace(), View::Whole);
            Ok(self.api.find_all(&all, &[key.name()].into()).await?.iter().any(|json| task::has_ended(json)))
        };
        Ok(self.catalog.with_type_of(key, reading.asked, read).await?.unwrap_or_default())
    }
}
