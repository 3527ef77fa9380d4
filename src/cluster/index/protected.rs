//! Protected objects of the kinds that no watch covers. A watch on every kind would cost too much, so they are searched for.

use futures::{StreamExt, stream};

use super::dependents::Parent;
use super::watch::Watch;
use crate::cluster::api::{Api, Catalog, Collection, Error, Page, View};
use crate::model::{Object, Resource, RuleId, names};
use crate::policy::{Guardrail, Policy};

/// How many types are listed at once.
const CALLS: usize = 4;

/// Whether the search is to find this object.
pub fn is_sought(object: &Object, policy: &Policy) -> bool {
    let is_guarded = |guardrail: &Guardrail| guardrail.names_kinds() && guardrail.may_cover(object);
    object.has_protect_label() || (!object.parents().is_empty() && policy.guardrails().any(is_guarded))
}

/// From the API server's cache. A type that cannot be listed is passed over: its objects are still judged when their turn comes.
pub async fn search(api: &Api, catalog: &Catalog, policy: &Policy) -> Result<Vec<Parent>, Error> {
    if policy.disables(RuleId::Protected) {
        return Ok(Vec::new());
    }
    let discovered = catalog.discovered(Some(tokio::time::Instant::now())).await?;
    let types = discovered.types.0.iter().map(|served| &served.resource);
    let types = types.filter(|resource| !discovered.aggregated.contains(&resource.group));
    let collections: Vec<Collection> = types.filter_map(|resource| to_list(resource, policy)).collect();
    let list = async |collection: Collection| {
        let Resource { group, kind, .. } = &collection.resource;
        let mut found = Vec::new();
        let keep = |json: &str| {
            let object = Object::parse(group, kind, json).ok().filter(|object| is_sought(object, policy));
            found.extend(object.as_ref().map(Parent::from));
        };
        if let Ok(page) = Page::cached(api, &collection).await {
            drop(page.read(keep).await);
        }
        found
    };
    let lists: Vec<_> = collections.into_iter().map(&list).collect();
    Ok(stream::iter(lists).buffer_unordered(CALLS).concat().await)
}

fn to_list(resource: &Resource, policy: &Policy) -> Option<Collection> {
    let sample = resource.key("", "");
    if sample.is_never_intercepted() || Watch::has_parents_of(&sample) {
        return None;
    }
    let all = Collection::new(resource.clone(), "", View::Metadata);
    let is_guarded =
        policy.guardrails().any(|it| it.names_kinds() && it.may_cover_kind(&resource.group, &resource.kind));
    if is_guarded {
        return Some(all);
    }
    // Taking the label off shows at once on a watch.
    let is_watched = Watch::all().any(|it| it.sees_labels_of(&sample) && it.is_enabled(policy));
    (!is_watched).then(|| all.matching(&format!("{}=true", names::PROTECT)))
}
