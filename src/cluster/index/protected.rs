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

/// From the API server's cache. Of a type whose list fails for now, it gives what the `previous` search found. One that may not
/// be listed is passed over: its objects are still judged when their turn comes.
pub async fn search(api: &Api, catalog: &Catalog, policy: &Policy, previous: &[Parent]) -> Result<Vec<Parent>, Error> {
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
        let listed = async { Page::cached(api, &collection).await?.read(keep).await }.await;
        if listed.is_err_and(|error| error.is_transient()) {
            return previous.iter().filter(|parent| parent.key.is(group, kind)).cloned().collect();
        }
        found
    };
    let lists: Vec<_> = collections.into_iter().map(&list).collect();
    Ok(stream::iter(lists).buffer_unordered(CALLS).concat().await)
}

/// What to list of this type, unless a watch covers it.
fn to_list(resource: &Resource, policy: &Policy) -> Option<Collection> {
    let sample = resource.key("", "");
    if sample.is_never_intercepted() || Watch::has_parents_of(&sample) {
        return None;
    }
    if sample.is("", "Secret") && !policy.reads_secrets() {
        return None;
    }
    let all = Collection::new(resource.clone(), "", View::Metadata);
    let guards_kind =
        |guardrail: &Guardrail| guardrail.names_kinds() && guardrail.may_cover_kind(&resource.group, &resource.kind);
    if policy.guardrails().any(guards_kind) {
        return Some(all);
    }
    // A watch sees the label's removal at once, and a search's older result would outlast that.
    if Watch::all().any(|watch| watch.sees_labels_of(&sample) && watch.is_enabled(policy)) {
        return None;
    }
    Some(all.matching(&format!("{}=true", names::PROTECT)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use testkit::{ControlPlane, crds, wait_until};

    use super::*;
    use crate::cluster::api::Login;

    #[test]
    fn what_was_found_is_remembered_while_its_type_cannot_be_listed() {
        let Some(plane) = ControlPlane::start() else { return };
        let crd = crds::schemaless("example.com", "Thing", "Cluster", &["v1", "v2"]);
        plane.api().install_crd(&crd);
        let metadata = json!({"name": "kept", "labels": {names::PROTECT: "true"}});
        let thing = plane.api().put(&json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata}));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let login = Login { kubeconfig: Some(plane.kubeconfig()), ..Login::default() };
        let api = runtime.block_on(login.connect()).unwrap();
        let (catalog, policy) = (Catalog::new(api.clone()), Policy::default());
        let after = |previous: &[Parent]| runtime.block_on(search(&api, &catalog, &policy, previous)).unwrap();
        wait_until("it is found", || after(&[]).len() == 1);
        let found = after(&[]);

        // The Service does not exist, so nothing can be converted to v2.
        let config = json!({"service": {"namespace": "default", "name": "absent"}});
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": config});
        plane.api().patch(&crd, &json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}})).ok();
        wait_until("the list fails", || after(&[]).is_empty());
        assert_eq!(after(&found).len(), 1);

        plane.api().patch(&crd, &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}})).ok();
        plane.api().delete(&thing).ok();
        wait_until("a list that works has the last word", || after(&found).is_empty());
    }

    #[test]
    fn a_policy_that_reads_no_secrets_has_none_searched_for() {
        let policy = crate::policy::parse("apiVersion: gcguard.dev/v1\nkind: Policy\nreadSecrets: false\n").unwrap();
        assert!(to_list(&Resource::new("", "v1", "Secret", "secrets"), &policy).is_none());
        assert!(to_list(&Resource::new("example.com", "v1", "Thing", "things"), &policy).is_some());
    }
}
