//! Live reads: bounded in number, and shared between requests that need the same fact.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::api::{Api, Collection, Error, View, parse};
use super::discovery::served_version;
use super::index::{Health, Index};
use super::shared_reads::SharedReads;
use super::shelf::Shelf;
use super::{Reading, contents};
use crate::model::{Fact, Listing, Need, Object, ObjectKey, Owner, OwnerId, Record, Resource, User};
use crate::trackers::{Pick, Query, adapter, has_trackers};

/// How many owners, objects and access reviews are read at once.
const MAX_READS: usize = 32;
/// How many Namespaces and CRDs have their contents listed at once.
const MAX_LISTINGS: usize = 4;

pub struct Live {
    api: Api,
    index: Arc<Index>,
    shared: SharedReads<Need, Result<Fact, String>>,
    reads: Semaphore,
    listings: Semaphore,
}

impl Live {
    pub fn new(api: Api, index: Arc<Index>) -> Self {
        let (reads, listings) = (Semaphore::new(MAX_READS), Semaphore::new(MAX_LISTINGS));
        Self { api, index, shared: SharedReads::default(), reads, listings }
    }

    pub async fn read(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, String> {
        // Boxed, or every request would carry the room for a read that few of them make.
        self.shared.read(need, reading.asked, Box::pin(self.fetch(need, reading))).await
    }

    async fn fetch(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, String> {
        let _permit = if matches!(need, Need::Contents(Listing::Namespace(_) | Listing::Instances(..))) {
            &self.listings
        } else {
            &self.reads
        }
        .acquire()
        .await;
        let fact = match need {
            Need::Contents(listing) => {
                return contents::read(&self.api, listing, reading).await.map(Arc::new).map(Fact::Contents);
            }
            Need::Owners(id) => self.owners(id, reading).await.map(Fact::Owners),
            Need::Object(resource, key) => {
                self.object(resource, key).await.map(|object| Fact::Object(object.map(Arc::new)))
            }
            Need::MayOverride(user, guardrail) => self.may_override(user, guardrail).await.map(Fact::Allowed),
        };
        fact.map_err(|error| error.to_string())
    }

    async fn owners(&self, id: &OwnerId, reading: Reading<'_>) -> Result<Vec<Arc<Owner>>, Error> {
        let known = self.index.last_seen_owner(id);
        let queries = adapter(id.tool).queries(id, known.as_deref());
        let enabled = queries.iter().filter(|query| Shelf::Records(query.kind).is_enabled(reading.policy));
        let records = try_join_all(enabled.map(|query| self.records(query)).collect::<Vec<_>>()).await?;
        let mut owners = BTreeMap::new();
        for record in records.into_iter().flatten().filter(|record| id.namespace.is_empty() || record.owner == *id) {
            owners.entry(record.owner.clone()).or_insert_with(|| Owner::new(record.owner.clone())).put(record);
        }
        Ok(owners.into_values().map(Arc::new).collect())
    }

    async fn records(&self, query: &Query) -> Result<Vec<Arc<Record>>, Error> {
        let shelf = Shelf::Records(query.kind);
        let served = match self.index.health(shelf) {
            Health::Fresh => self.index.served_as(shelf),
            // No verdict on a tracker rests on the cache, not even for whether its tool is installed.
            Health::Absent if !has_trackers(query.kind.tool) => None,
            // But an API server that is down does not install a tool.
            Health::Absent => served_version(&self.api, query.kind).await.unwrap_or_default(),
            Health::Empty | Health::Stale => served_version(&self.api, query.kind).await?,
        };
        let Some(resource) = served else { return Ok(Vec::new()) };
        match self.records_at(&resource, query).await {
            Err(Error::NotFound) => Ok(Vec::new()),
            records => records,
        }
    }

    async fn records_at(&self, resource: &Resource, query: &Query) -> Result<Vec<Arc<Record>>, Error> {
        let collection = Collection::new(resource.clone(), &query.namespace, View::Whole);
        let mut records = Vec::new();
        let mut keep = |json: &str| {
            let Ok(object) = Object::parse(query.kind.group, query.kind.kind, json) else { return };
            let unchanged = self.index.unchanged_record(Shelf::Records(query.kind), &object);
            records.extend(unchanged.or_else(|| query.kind.read(&object, json).map(Arc::new)));
        };
        match &query.pick {
            Pick::Name(name) => keep(&self.api.get(&collection, name).await?.ok_or(Error::NotFound)?),
            // Unpaged, so that the API server answers from its cache once that has caught up.
            Pick::Labels(selector) => drop(self.api.list(&collection.matching(selector), 0, keep).await?),
        }
        Ok(records)
    }

    async fn object(&self, resource: &Resource, key: &ObjectKey) -> Result<Option<Object>, Error> {
        let collection = Collection::new(resource.clone(), key.namespace(), contents::view_of(resource));
        let json = self.api.get(&collection, key.name()).await?;
        json.map(|json| Object::parse(&resource.group, &resource.kind, &json).map_err(Error::Malformed)).transpose()
    }

    async fn may_override(&self, user: &User, guardrail: &str) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Review {
            status: Status,
        }
        #[derive(Deserialize)]
        struct Status {
            allowed: bool,
        }
        let review = serde_json::json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {
                "user": user.name,
                "uid": user.uid,
                "groups": user.groups,
                "extra": user.extra,
                "resourceAttributes": { "verb": "override", "group": "gcguard.dev", "resource": "guardrails", "name": guardrail },
            },
        });
        let request = http::Request::post("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        let answer = self
            .api
            .text(request.header(http::header::CONTENT_TYPE, "application/json"), review.to_string().into())
            .await?;
        Ok(parse::<Review>(&answer)?.status.allowed)
    }
}
