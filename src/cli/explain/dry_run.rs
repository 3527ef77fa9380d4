//! The webhook's own verdict, for someone who may not read the policy or other teams' records. It is what
//! `kubectl delete --dry-run=server` would be told.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::json;

use crate::cli::install::inquire;
use crate::cluster::api::{Api, Collection, View, Write};
use crate::formats::text::plain;
use crate::model::{Action, Decision, Finding, Request, Resource, RuleId, Ruling, Verdict};

const REFUSAL: &str = ".gcguard.dev\" denied the request: ";

/// `None` if gcguard does not answer, or the request ends before it is asked.
pub async fn verdict(api: &Api, resource: &Resource, request: &Request) -> Option<Decision> {
    let key = &request.object.key;
    // A delete that passes says nothing of who has seen it.
    inquire(api, if key.is_namespace() { key.name() } else { key.namespace() }).await.ok()??;
    let propagation = if request.orphans_dependents() { "Orphan" } else { "Background" };
    let options = json!({"dryRun": ["All"], "propagationPolicy": propagation});
    let collection = Collection::new(resource.clone(), key.namespace(), View::Metadata);
    let reply = api.write(&collection, Write::Delete(key.name()), &options).await.ok()?;
    // Each header is `299 - "TEXT"`, and that is quoted as JSON is.
    let warnings =
        reply.warnings.iter().filter_map(|header| serde_json::from_str::<String>(header.split_once(" - ")?.1).ok());
    let mut rulings: Vec<Ruling> = warnings.filter_map(|text| ruling(&text, Verdict::Warn, Action::Warn)).collect();
    if let Err(refusal) = reply.success().map_err(|error| error.to_string()) {
        rulings.insert(0, ruling(refusal.split_once(REFUSAL)?.1, Verdict::Deny, Action::Deny)?);
    }
    Some(Decision { rulings, ..Decision::default() })
}

/// From `[rule] Text`.
fn ruling(message: &str, verdict: Verdict, enforced: Action) -> Option<Ruling> {
    let (rule, text) = message.strip_prefix('[')?.split_once("] ")?;
    let rule = RuleId::deserialize(StrDeserializer::<Error>::new(rule)).ok()?;
    Some(Ruling { finding: Finding::new(rule, plain(text).into(), String::new()), verdict, enforced })
}
