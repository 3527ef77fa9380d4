//! Live lists of what a Namespace holds and of a CRD's instances. Only metadata is fetched, so never a Secret's data.

use std::collections::HashSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use super::Reading;
use super::api::{Api, Collection, Error, View, parse};
use super::discovery::served_types;
use super::list::Page;
use crate::model::{Contents, Detail, Instances, Listing, Object, Resource, names};

const PAGE: usize = 2_000;
/// So many instances are evidence enough. The rest are only counted.
const MAX_INSTANCES: usize = 2_000;
const CONCURRENT_LISTS: usize = 8;
/// How long an aggregated API gets. One that is broken blocks nothing.
const AGGREGATED_PATIENCE: Duration = Duration::from_secs(1);

pub async fn read(api: &Api, listing: &Listing, reading: Reading<'_>) -> Result<Contents, String> {
    let mut contents = match listing {
        Listing::Namespace(name) => of_namespace(api, name, listing, reading).await?,
        Listing::VolumeClaims(name) => {
            let objects = of_type(api, &Resource::volume_claims(), name, listing).await;
            Contents { objects: objects.map_err(|error| error.to_string())?, unread: 0 }
        }
        Listing::Instances(resource, which) => match instances(api, resource, *which, listing, reading).await {
            // A CRD that was never established has no endpoint, and no instances.
            Err(Error::NotFound) => Contents::default(),
            listed => listed.map_err(|error| error.to_string())?,
        },
    };
    contents.objects.sort_unstable_by(|one, other| one.key.cmp(&other.key));
    Ok(contents)
}

/// The view that holds all that the rules read of this type.
pub fn view_of(resource: &Resource) -> View {
    if Detail::exists_for(&resource.key("", "")) { View::Whole } else { View::Metadata }
}

fn admitted(resource: &Resource, listing: &Listing, json: &str) -> Option<Object> {
    let mut object =
        Object::parse(&resource.group, &resource.kind, json).ok().filter(|object| listing.admits(object))?;
    // The bulk of the metadata, and no rule reads it of contents.
    object.meta.managed_fields = Vec::new();
    Some(object)
}

async fn of_type(api: &Api, resource: &Resource, namespace: &str, listing: &Listing) -> Result<Vec<Object>, Error> {
    let (collection, mut objects) = (Collection::new(resource.clone(), namespace, view_of(resource)), Vec::new());
    api.list(&collection, PAGE, |json| objects.extend(admitted(resource, listing, json))).await?;
    Ok(objects)
}

async fn of_namespace(api: &Api, name: &str, listing: &Listing, reading: Reading<'_>) -> Result<Contents, String> {
    let (types, aggregated) = futures::join!(served_types(api), aggregated_groups(api));
    let reads_secrets = reading.policy.reads_secrets();
    let types =
        types.map_err(|error| error.to_string())?.into_iter().filter(|it| it.is_namespaced).map(|it| it.resource);
    let types = types.filter(|resource| {
        let key = resource.key("", "");
        !key.is_never_intercepted() && (reads_secrets || !key.is("", "Secret"))
    });
    let list = |resource: Resource| {
        let is_aggregated = aggregated.contains(&resource.group);
        async move {
            let listed = of_type(api, &resource, name, listing);
            if is_aggregated {
                return Ok(timeout(AGGREGATED_PATIENCE, listed).await.ok().and_then(Result::ok).unwrap_or_default());
            }
            match listed.await {
                Ok(objects) => Ok(objects),
                Err(Error::NotFound) => Ok(Vec::new()),
                // RBAC cannot grant every kind but Secrets, so without them only some kinds are granted.
                Err(Error::Forbidden) if !reads_secrets => Ok(Vec::new()),
                Err(error) => Err(format!("listing {}: {error}", crate::text::prose(&resource.plural))),
            }
        }
    };
    let lists: Vec<_> = types.map(list).collect();
    Ok(Contents { objects: stream::iter(lists).buffered(CONCURRENT_LISTS).try_concat().await?, unread: 0 })
}

/// The groups that another server answers for. With no right to ask, none are known.
async fn aggregated_groups(api: &Api) -> HashSet<String> {
    #[derive(Deserialize)]
    struct ApiService {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        group: String,
        service: Option<serde::de::IgnoredAny>,
    }
    let services = Resource::new("apiregistration.k8s.io", "v1", "APIService", "apiservices");
    let mut groups = HashSet::new();
    let collect =
        |json: &str| groups.extend(parse(json).ok().and_then(|ApiService { spec }| spec.service.map(|_| spec.group)));
    drop(api.list(&Collection::new(services, "", View::Whole), PAGE, collect).await);
    groups
}

/// Selecting by label in pages would have the API server walk its storage; whole, it answers from memory. On an etcd
/// that cannot confirm that memory is current it walks all the same, and then its cache has to do.
async fn selected(api: &Api, collection: &Collection, reading: Reading<'_>) -> Result<Page, Error> {
    match timeout((reading.deadline - reading.asked) / 5, Page::consistent(api, collection, 0, "")).await {
        Ok(answer) => answer,
        Err(_) => Page::cached(api, collection).await,
    }
}

async fn instances(
    api: &Api,
    resource: &Resource,
    which: Instances,
    listing: &Listing,
    reading: Reading<'_>,
) -> Result<Contents, Error> {
    let selector =
        if which == Instances::WithProtectLabel { format!("{}=true", names::PROTECT) } else { String::new() };
    let collection = Collection::new(resource.clone(), "", View::Metadata).matching(&selector);
    // Leave time to read the owners of what was found.
    let enough = reading.asked + (reading.deadline - reading.asked).mul_f32(0.7);
    let (mut contents, mut token) = (Contents::default(), String::new());
    loop {
        let page = if selector.is_empty() {
            Page::consistent(api, &collection, PAGE, &token).await?
        } else {
            selected(api, &collection, reading).await?
        };
        let metadata = page.read(|json| contents.objects.extend(admitted(resource, listing, json))).await?;
        token = metadata.r#continue;
        if token.is_empty() {
            return Ok(contents);
        }
        if contents.objects.len() >= MAX_INSTANCES || Instant::now() >= enough {
            return Ok(Contents { unread: metadata.remaining_item_count.unwrap_or(1), ..contents });
        }
    }
}
