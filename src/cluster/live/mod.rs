//! Live reads: bounded in number, and shared between requests that need the same fact.

pub mod access;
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
use crate::cluster::ReadError;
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

/// The policy and the time limits of one read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub policy: &'a Policy,
    /// When the request arrived. A read that began earlier may have missed the write that led to the request.
    pub asked: Instant,
    pub deadline: Instant,
}

pub struct Live {
    api: Api,
    index: Arc<Index>,
    catalog: Catalog,
    namespaces: NamespaceContents,
    shared: SharedReads<Need, Result<Fact, ReadError>>,
    reads: Semaphore,
    instance_lists: Semaphore,
}

impl Live {
    pub fn new(api: Api, index: Arc<Index>) -> Self {
        Self {
            catalog: Catalog::new(api.clone()),
            namespaces: NamespaceContents::new(api.clone()),
            api,
            index,
            shared: SharedReads::default(),
            reads: Semaphore::new(MAX_READS),
            instance_lists: Semaphore::new(MAX_INSTANCE_LISTS),
        }
    }

    pub async fn read(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, ReadError> {
        // Boxed, because this future is large and few requests get here.
        let fetch = Box::pin(self.fetch(need, reading));
        self.shared.subscribe(need).read(reading.asked, fetch).await
    }

    async fn fetch(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, ReadError> {
        let _permit = match need {
            // A Namespace takes a permit for each of its lists instead. The other two make no API call.
            Need::Contents(ContentsOf::Namespace(_)) | Need::Departure(_) | Need::Pause => None,
            Need::Contents(ContentsOf::Instances(..)) => self.instance_lists.acquire().await.ok(),
            _ => self.reads.acquire().await.ok(),
        };
        Ok(match need {
            Need::Departure(id) => {
                self.wait_for_departure(id).await;
                Fact::Arrived
            }
            Need::Contents(of) => Fact::Contents(Arc::new(self.contents(of, reading).await?)),
            Need::Owners(id) => Fact::Owners(self.owners(id, reading).await?),
            Need::Object(key) => {
                let found = self.catalog.object_with_fields(key, reading.asked, reading.policy.kinds()).await?;
                Fact::Object(found.map(Arc::new))
            }
            Need::HasEnded(key) => Fact::Truth(self.has_ended(key, reading).await?),
            Need::May(user, right) => {
                Fact::Truth(access::may(&self.api, &self.catalog, user, right, reading.asked).await?)
            }
            Need::Pause => {
                tokio::time::sleep(PAUSE.min((reading.deadline - reading.asked) / 8)).await;
                Fact::Arrived
            }
        })
    }

    /// Waits until the index has seen this owner's deletion. A watch delivers writes in order, so by then the index
    /// also has every earlier change to the tool's other owners. A stale watch is not waited for.
    async fn wait_for_departure(&self, id: &OwnerId) {
        let end = Instant::now() + WATCH_LAG;
        let is_fresh = || self.index.get(Need::Owners(id.clone())).is_ok();
        while is_fresh() && !self.index.has_seen_depart(id) && Instant::now() < end {
            tokio::time::sleep(WATCH_LAG / 100).await;
        }
    }

    async fn contents(&self, of: &ContentsOf, reading: Reading<'_>) -> Result<Contents, ReadError> {
        let whole = |objects| Contents { objects, unread: 0 };
        let listed = match of {
            ContentsOf::Namespace(name) => return self.namespaces.read(name, &self.catalog, reading).await.map(whole),
            ContentsOf::Pvcs(name) => contents::of_type(&self.api, &Resource::pvcs(), name, of).await.map(whole),
            ContentsOf::Pods(name) => contents::of_type(&self.api, &Resource::pods(), name, of).await.map(whole),
            ContentsOf::Hosts(_) => contents::of_type(&self.api, &Resource::nodes(), "", of).await.map(whole),
            ContentsOf::Instances(resource, _) if !resource.is_served() => return Err(ReadError::CrdNotServed),
            ContentsOf::Instances(resource, which) => {
                contents::instances(&self.api, resource, *which, of, reading).await
            }
        };
        match listed {
            // A CRD that was never established has no endpoint, and no instances.
            Err(Error::NotFound) => Ok(Contents::default()),
            listed => Ok(listed?),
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
        // An owner that has not changed shares the index's copy.
        let reused = |owner: Owner| match &known {
            Some(known) if known.has_same_records(&owner) => known.clone(),
            _ => Arc::new(owner),
        };
        Ok(owners.into_values().map(reused).collect())
    }

    async fn records(&self, query: &Query, is_large: bool) -> Result<Vec<Arc<Record>>, Error> {
        let watch = Watch::Records(query.kind);
        let served = match self.index.health(watch) {
            Health::Fresh => self.index.served_as(watch),
            // Verdicts on trackers never rely on the index, not even for whether the tool is installed. But if discovery
            // fails, a tool that was absent is taken to be absent still.
            Health::Absent if !has_trackers(query.kind.tool) => None,
            Health::Absent => served_version(&self.api, query.kind).await.unwrap_or_default(),
            Health::Empty | Health::Stale => served_version(&self.api, query.kind).await?,
        };
        let Some(resource) = served else { return Ok(Vec::new()) };
        if is_large {
            let versions = self.records_at(&resource, query, View::Metadata).await?;
            // `Some` only if the index has the current version of every record.
            if let Some(unchanged) = versions.into_iter().collect::<Option<Vec<_>>>() {
                return Ok(unchanged);
            }
        }
        Ok(self.records_at(&resource, query, View::Whole).await?.into_iter().flatten().collect())
    }

    /// One item for each object. With `View::Metadata` it is `None` unless the index has that version of the record.
    async fn records_at(
        &self,
        resource: &Resource,
        query: &Query,
        view: View,
    ) -> Result<Vec<Option<Arc<Record>>>, Error> {
        let collection = Collection::new(resource.clone(), &query.namespace, view);
        let mut records = Vec::new();
        let mut keep = |json: &str| {
            let Ok(object) = Object::parse(query.kind.group, query.kind.kind, json) else { return };
            let unchanged = self.index.unchanged_record(Watch::Records(query.kind), &object);
            let read = || query.kind.read(&object, json).map(Arc::new);
            records.push(if view == View::Whole { unchanged.or_else(read) } else { unchanged });
        };
        match &query.pick {
            Pick::Name(name) => {
                if let Some(json) = self.api.get(&collection, name).await? {
                    keep(&json);
                }
            }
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
            let found = self.api.find_all(&all, &[key.name()].into()).await?;
            Ok(found.iter().any(|json| task::has_ended(json)))
        };
        Ok(self.catalog.with_type_of(key, reading.asked, read).await?.unwrap_or_default())
    }
}
