//! Live lists of a type's objects, a CRD's instances among them. Only metadata is fetched, except of the few kinds whose
//! spec or status the rules read. A Secret's data never is.

use std::sync::Arc;

use tokio::time::{Instant, timeout};

use super::Reading;
use crate::cluster::api::{Api, Collection, Error, Page, View, view_of};
use crate::model::fields::Manager;
use crate::model::{Contents, ContentsOf, Instances, Object, Resource, names};

const PAGE: usize = 2_000;
/// The number of a CRD's instances after which no further page is read. The rest are only counted.
const MAX_INSTANCES: usize = 2_000;

/// The parsed object, if `admits` accepts it.
pub fn admitted(resource: &Resource, admits: impl Fn(&Object) -> bool, json: &str) -> Option<Arc<Object>> {
    let mut object = Object::parse(&resource.group, &resource.kind, json).ok().filter(admits)?;
    // The field sets are the bulk of the metadata, and a claim depends only on the managers' names.
    object.meta.managed_fields.iter_mut().for_each(Manager::forget_fields);
    Some(Arc::new(object))
}

pub async fn of_type(
    api: &Api,
    resource: &Resource,
    namespace: &str,
    of: &ContentsOf,
) -> Result<Vec<Arc<Object>>, Error> {
    let collection = Collection::new(resource.clone(), namespace, view_of(resource));
    let mut objects = Vec::new();
    api.list(&collection, PAGE, |json| objects.extend(admitted(resource, |object| of.admits(object), json))).await?;
    Ok(objects)
}

/// The list is not paged, so that the API server answers from its watch cache and does not scan etcd. With an etcd that
/// sends no progress notifications it scans all the same. If that is slow, a possibly stale list from the cache is used.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/storage/cacher/delegator/interface.go>
async fn with_protect_label(
    api: &Api,
    resource: &Resource,
    of: &ContentsOf,
    reading: Reading<'_>,
) -> Result<Contents, Error> {
    let collection =
        Collection::new(resource.clone(), "", View::Metadata).matching(&format!("{}=true", names::PROTECT));
    let read = async |page: Page| {
        let mut objects = Vec::new();
        page.read(|json| objects.extend(admitted(resource, |object| of.admits(object), json))).await?;
        Ok(Contents { objects, unread: 0 })
    };
    let current = async { read(Page::consistent(api, &collection, 0, "").await?).await };
    match timeout((reading.deadline - reading.asked) / 5, current).await {
        Ok(answer) => answer,
        Err(_) => read(Page::cached(api, &collection).await?).await,
    }
}

pub async fn instances(
    api: &Api,
    resource: &Resource,
    which: Instances,
    of: &ContentsOf,
    reading: Reading<'_>,
) -> Result<Contents, Error> {
    if which == Instances::WithProtectLabel {
        return with_protect_label(api, resource, of, reading).await;
    }
    let collection = Collection::new(resource.clone(), "", View::Metadata);
    // Leave time to read the owners of what was found.
    let stop_at = reading.asked + (reading.deadline - reading.asked).mul_f32(0.7);
    let mut contents = Contents::default();
    let mut token = String::new();
    loop {
        let page = Page::consistent(api, &collection, PAGE, &token).await?;
        let keep = |json: &str| contents.objects.extend(admitted(resource, |object| of.admits(object), json));
        let metadata = page.read(keep).await?;
        token = metadata.r#continue;
        if token.is_empty() {
            return Ok(contents);
        }
        if contents.objects.len() >= MAX_INSTANCES || Instant::now() >= stop_at {
            return Ok(Contents { unread: metadata.remaining_item_count.unwrap_or(1), ..contents });
        }
    }
}
