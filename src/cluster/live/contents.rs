//! Live lists of a type's objects, a CRD's instances among them. Only metadata is fetched, so never a Secret's data.

use std::sync::Arc;

use tokio::time::{Instant, timeout};

use super::Reading;
use crate::cluster::api::{Api, Collection, Error, Page, View, view_of};
use crate::model::fields::Manager;
use crate::model::{Contents, ContentsOf, Instances, Object, Resource, names};

const PAGE: usize = 2_000;
/// So many instances are evidence enough. The rest are only counted.
const MAX_INSTANCES: usize = 2_000;

pub fn admitted(resource: &Resource, admits: impl Fn(&Object) -> bool, json: &str) -> Option<Arc<Object>> {
    let mut object = Object::parse(&resource.group, &resource.kind, json).ok().filter(admits)?;
    // The bulk of the metadata. Only who wrote bears on a claim.
    object.meta.managed_fields.iter_mut().for_each(Manager::forget_fields);
    Some(Arc::new(object))
}

pub async fn of_type(
    api: &Api,
    resource: &Resource,
    namespace: &str,
    of: &ContentsOf,
) -> Result<Vec<Arc<Object>>, Error> {
    let (collection, mut objects) = (Collection::new(resource.clone(), namespace, view_of(resource)), Vec::new());
    api.list(&collection, PAGE, |json| objects.extend(admitted(resource, |it| of.admits(it), json))).await?;
    Ok(objects)
}

/// Selecting by label in pages would have the API server walk its storage; whole, it answers from memory. On an etcd
/// that cannot confirm that memory is current it walks all the same, and then its cache has to do.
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
        page.read(|json| objects.extend(admitted(resource, |it| of.admits(it), json))).await?;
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
    let enough = reading.asked + (reading.deadline - reading.asked).mul_f32(0.7);
    let (mut contents, mut token) = (Contents::default(), String::new());
    loop {
        let page = Page::consistent(api, &collection, PAGE, &token).await?;
        let metadata = page.read(|json| contents.objects.extend(admitted(resource, |it| of.admits(it), json))).await?;
        token = metadata.r#continue;
        if token.is_empty() {
            return Ok(contents);
        }
        if contents.objects.len() >= MAX_INSTANCES || Instant::now() >= enough {
            return Ok(Contents { unread: metadata.remaining_item_count.unwrap_or(1), ..contents });
        }
    }
}
