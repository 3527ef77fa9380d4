//! The webhook's own verdict, for someone who may not read the policy or other teams' records. It is what
//! `kubectl delete --dry-run=server` would be told.

use serde_json::json;

use crate::cli::probe::{denial_in, inquire, warnings};
use crate::cluster::api::{Api, Collection, View, Write};
use crate::model::{Heard, Request, Resource, Verdict};

/// The denial, if there is one, and then the warnings. `None` if gcguard does not answer, or the request ends before it
/// is asked.
pub async fn verdict(api: &Api, resource: &Resource, request: &Request) -> Option<Vec<Heard>> {
    let key = &request.object.key;
    // A dry run also passes when gcguard is not called at all, so first prove that it answers.
    let Ok(Some(_)) = inquire(api, key.home()).await else { return None };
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
