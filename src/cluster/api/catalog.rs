//! A cache of discovery, and reads of an object of any type by its key.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::api_services::api_services;
use super::client::{Api, Collection, Error, View, view_of_one};
use super::discovery::served_types;
use super::types::Types;
use crate::model::kinds::Kinds;
use crate::model::{Object, ObjectKey, Resource};

pub struct Discovered {
    pub types: Types,
    /// The groups that another server answers for. Empty if RBAC forbids listing `APIService` objects.
    pub aggregated: HashSet<String>,
    /// Those of them whose server is down, and whose types are therefore unknown.
    pub unavailable: BTreeSet<String>,
}

pub struct Catalog {
    api: Api,
    /// The last discovery, and when it began.
    last: Mutex<Option<(Instant, Arc<Discovered>)>>,
}

impl Catalog {
    pub fn new(api: Api) -> Self {
        Self { api, last: Mutex::default() }
    }

    /// A discovery that began after `since`. With `None`, any cached one will do.
    pub async fn discovered(&self, since: Option<Instant>) -> Result<Arc<Discovered>, Error> {
        let mut last = self.last.lock().await;
        if let Some((_, discovered)) = last.as_ref().filter(|(began, _)| Some(*began) > since) {
            return Ok(discovered.clone());
        }
        let began = Instant::now();
        let (types, services) = futures::join!(served_types(&self.api), api_services(&self.api));
        let services = services.unwrap_or_default();
        let aggregated = services.iter().map(|service| service.group.clone()).collect();
        let unavailable =
            services.into_iter().filter(|service| !service.is_available).map(|service| service.group).collect();
        let discovered = Arc::new(Discovered { types: Types(types?), aggregated, unavailable });
        *last = Some((began, discovered.clone()));
        Ok(discovered)
    }

    /// Calls `read` with the type of `key` and the object's own key. `None` if no such type is served.
    ///
    /// A type or version that is no longer served answers 404, which says nothing about the object. So if the cached
    /// discovery lacks the type or leads to a 404, the read is tried again with a discovery that began after `since`.
    pub async fn with_type_of<T, Read: Future<Output = Result<T, Error>>>(
        &self,
        key: &ObjectKey,
        since: Instant,
        read: impl Fn(Resource, ObjectKey) -> Read,
    ) -> Result<Option<T>, Error> {
        for since in [None, Some(since)] {
            if let Some((resource, key)) = self.discovered(since).await?.types.place(key) {
                match read(resource.clone(), key).await {
                    Err(Error::NotFound) if since.is_none() => {}
                    outcome => return outcome.map(Some),
                }
            }
        }
        Ok(None)
    }

    pub async fn object(&self, key: &ObjectKey, since: Instant) -> Result<Option<Object>, Error> {
        self.read(key, since, None).await
    }

    /// With the fields that the table of kinds names. Of a Crossplane claim, only its metadata shows that there are any.
    pub async fn object_with_fields(
        &self,
        key: &ObjectKey,
        since: Instant,
        kinds: Kinds<'_>,
    ) -> Result<Option<Object>, Error> {
        if kinds.fields_of_kind(key.group(), key.kind()).is_empty() {
            let found = self.object(key, since).await?;
            if !found.as_ref().is_some_and(|object| kinds.lacks_fields(object)) {
                return Ok(found);
            }
        }
        self.read(key, since, Some(kinds)).await
    }

    async fn read(&self, key: &ObjectKey, since: Instant, fields: Option<Kinds<'_>>) -> Result<Option<Object>, Error> {
        if key.name().is_empty() {
            return Ok(None);
        }
        let parse = |json: &str| {
            let object = Object::parse(key.group(), key.kind(), json)?;
            Ok::<_, Error>(if let Some(kinds) = fields { kinds.with_fields(object, json) } else { object })
        };
        let built_in = [Resource::namespaces(), Resource::volumes(), Resource::crds(), Resource::pvcs()];
        if let Some(resource) = built_in.into_iter().find(|resource| key.is(&resource.group, &resource.kind)) {
            let namespace = if key.is_pvc() { key.namespace() } else { "" };
            let view = view_of_one(&resource);
            let json = self.api.get(&Collection::new(resource, namespace, view), key.name()).await?;
            return json.as_deref().map(parse).transpose();
        }
        // `list` is the only verb that RBAC gives gcguard on every type.
        let list = async |resource: Resource, key: ObjectKey| {
            let view = if fields.is_some() { View::Whole } else { view_of_one(&resource) };
            let named = Collection::new(resource, key.namespace(), view).named(key.name());
            let mut listed = Vec::new();
            self.api.list(&named, 0, |json| listed.push(parse(json))).await?;
            // An aggregated API may ignore the selector.
            for object in listed {
                let object = object?;
                if object.key == key {
                    return Ok(Some(object));
                }
            }
            Ok(None)
        };
        Ok(self.with_type_of(key, since, list).await?.flatten())
    }
}
