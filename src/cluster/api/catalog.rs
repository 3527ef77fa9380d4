//! The cluster's types as last discovered, and through them any object by its key.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::api_services::api_services;
use super::client::view_of;
use super::client::{Api, Collection, Error};
use super::discovery::served_types;
use super::types::Types;
use crate::model::{Object, ObjectKey, Resource};

pub struct Discovered {
    pub types: Types,
    /// The groups that another server answers for. With no right to ask, none are known.
    pub aggregated: HashSet<String>,
    /// Those of them whose server is down, and whose types are therefore unknown.
    pub unavailable: BTreeSet<String>,
}

pub struct Catalog {
    api: Api,
    /// With when it was asked for.
    last: Mutex<Option<(Instant, Arc<Discovered>)>>,
}

impl Catalog {
    pub fn new(api: Api) -> Self {
        Self { api, last: Mutex::default() }
    }

    /// Discovered after `since`, or with `None` at any time.
    pub async fn discovered(&self, since: Option<Instant>) -> Result<Arc<Discovered>, Error> {
        let mut last = self.last.lock().await;
        if let Some((_, discovered)) = last.as_ref().filter(|(began, _)| Some(*began) > since) {
            return Ok(discovered.clone());
        }
        let began = Instant::now();
        let (types, services) = futures::join!(served_types(&self.api), api_services(&self.api));
        let services = services.unwrap_or_default();
        let discovered = Discovered {
            types: Types(types?),
            aggregated: services.iter().map(|it| it.group.clone()).collect(),
            unavailable: services.into_iter().filter(|it| !it.is_available).map(|it| it.group).collect(),
        };
        Ok(last.insert((began, Arc::new(discovered))).1.clone())
    }

    /// Calls `read` with the type of `key` and the object's own key. `None` if no such type is served.
    ///
    /// A type or version that has gone answers 404, which says nothing of the object. So only a discovery made after
    /// `since` is believed that there is none.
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
        if key.name().is_empty() {
            return Ok(None);
        }
        let parse = |json: &str| Object::parse(key.group(), key.kind(), json).map_err(Error::from);
        let built_in = [Resource::namespaces(), Resource::volumes(), Resource::crds(), Resource::pvcs()];
        if let Some(resource) = built_in.into_iter().find(|it| key.is(&it.group, &it.kind)) {
            let (namespace, view) = (if key.is_pvc() { key.namespace() } else { "" }, view_of(&resource));
            return self
                .api
                .get(&Collection::new(resource, namespace, view), key.name())
                .await?
                .as_deref()
                .map(parse)
                .transpose();
        }
        // By a list, since that is the one verb that gcguard has on every type.
        let list = async |resource: Resource, key: ObjectKey| {
            let view = view_of(&resource);
            let (named, mut found) = (Collection::new(resource, key.namespace(), view).named(key.name()), Vec::new());
            self.api.list(&named, 0, |json| found.push(parse(json))).await?;
            found.into_iter().find(|object| object.as_ref().map_or(true, |object| object.key == key)).transpose()
        };
        Ok(self.with_type_of(key, since, list).await?.flatten())
    }
}
