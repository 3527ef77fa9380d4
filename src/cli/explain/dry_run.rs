//! The webhook's own verdict, for someone who may not read the policy or other teams' records. It is what
//! `kubectl delete --dry-run=server` would be told.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::json;

use crate::cli::probe::{denial_in, inquire, warnings};
use crate::cluster::api::{Api, Collection, View, Write};
use crate::formats::text::plain;
use crate::model::{Action, Decision, Finding, Request, Resource, RuleId, Ruling, Verdict};

/// `None` if gcguard does not answer, or the request ends before it is asked.
pub async fn verdict(api: &Api, resource: &Resource, request: &Request) -> Option<Decision> {
    let key = &request.object.key;
    // A dry run also passes when gcguard is not called at all, so first prove that it answers.
    let namespace = if key.is_namespace() { key.name() } else { key.namespace() };
    let Ok(Some(_)) = inquire(api, namespace).await else { return None };
    let propagation = if request.orphans_dependents() { "Orphan" } else { "Background" };
    let options = json!({"dryRun": ["All"], "propagationPolicy": propagation});
    let collection = Collection::new(resource.clone(), key.namespace(), View::Metadata);
    let reply = api.write(&collection, Write::Delete(key.name()), &options).await.ok()?;
    let mut rulings: Vec<Ruling> =
        warnings(&reply).iter().filter_map(|text| ruling(text, Verdict::Warn, Action::Warn)).collect();
    if let Err(refusal) = reply.success() {
        rulings.insert(0, ruling(denial_in(&refusal.to_string())?, Verdict::Deny, Action::Deny)?);
    }
    Some(Decision { rulings, ..Decision::default() })
}

/// From `[rule] Text`.
fn ruling(message: &str, verdict: Verdict, enforced: Action) -> Option<Ruling> {
    let (rule, text) = message.strip_prefix('[')?.split_once("] ")?;
    let rule = RuleId::deserialize(StrDeserializer::<Error>::new(rule)).ok()?;
    Some(Ruling { finding: Finding::new(rule, plain(text).into_owned(), String::new()), verdict, enforced })
}
