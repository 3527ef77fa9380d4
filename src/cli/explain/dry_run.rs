//! The webhook's own verdict, for someone who may not read the policy or other teams' records. It is what
//! `kubectl delete --dry-run=server` would be told.

use serde_json::json;

use crate::cli::probe::{denial_in, inquire, warnings};
use crate::cluster::api::{Api, Collection, View, Write};
use crate::model::{Heard, Request, Resource, RuleId, Verdict};

/// The denial, if there is one, and then the warnings. `None` if gcguard does not answer, or the request ends before it
/// is asked.
pub async fn verdict(api: &Api, resource: &Resource, request: &Request) -> Option<Vec<Heard>> {
    // A dry run also passes when gcguard is not called at all, so first prove that it answers.
    let Ok(Some(_)) = inquire(api, request.object.key.home()).await else { return None };
    send(api, resource, request).await
}

/// The denial, if the rule `protected` refuses the delete. That rule is named before any other, and does not ask whether an
/// owner is dropping the object, so this holds for a delete that an owner has yet to send.
pub async fn protection(api: &Api, resource: &Resource, request: &Request) -> Option<Heard> {
    let gravest = send(api, resource, request).await?.into_iter().next();
    gravest.filter(|heard| heard.verdict == Verdict::Deny && heard.rule == RuleId::Protected)
}

async fn send(api: &Api, resource: &Resource, request: &Request) -> Option<Vec<Heard>> {
    let key = &request.object.key;
    let propagation = if request.orphans_dependents() { "Orphan" } else { "Background" };
    let options = json!({"dryRun": ["All"], "propagationPolicy": propagation});
    let collection = Collection::new(resource.clone(), key.namespace(), View::Metadata);
    let reply = api.write(&collection, Write::Delete(key.name()), &options).await.ok()?;
    let mut heard: Vec<Heard> = warnings(&reply).iter().filter_map(|text| Heard::parse(text, Verdict::Warn)).collect();
    if let Err(refusal) = reply.success() {
        heard.insert(0, Heard::parse(denial_in(&refusal.to_string())?, Verdict::Deny)?);
    }
    Some(heard)
}
