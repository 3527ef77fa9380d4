//! Before 1.9, kustomize-controller stores its new inventory even when the prune has failed, and so never tries again.
//! It writes its conditions first, in a call of their own, and there it quotes each refusal.
//! <https://github.com/fluxcd/kustomize-controller/blob/v1.8.5/internal/controller/kustomization_controller.go>

use super::{KUSTOMIZATIONS, Wire};
use crate::formats::json;
use crate::model::{ObjectKey, RuleId};
use crate::tools::record_kinds;

/// What stands between an object's name and the webhook's, and between that and its message.
const DELETE_FAILED: &str = " delete failed: admission webhook \"";
const DENIED: &str = "gcguard.dev\" denied the request: [";

/// The rule behind a refused prune that this write of a Kustomization's status would drop from the inventory.
///
/// Only two kinds of refusal count: one by a counting rule, which a release of the hold lifts, and one of a child
/// owner, which would go on deploying. Other refusals can last for good, and while the write is refused the inventory
/// does not learn of new objects either.
pub fn forgotten_refusal(key: &ObjectKey, old: &str, new: &str) -> Option<RuleId> {
    if !KUSTOMIZATIONS.holds(key) {
        return None;
    }
    let old = json::parse::<Wire>(old).ok()?.status;
    let new = json::parse::<Wire>(new).ok()?.status;
    let failure =
        new.conditions.iter().find(|condition| condition.r#type == "Ready" && condition.reason == "PruneFailed")?;
    let had = old.entries().ok()?;
    let has = new.entries().ok()?;
    refusals(&failure.message).find_map(|(name, rule)| {
        let refused = &had.iter().find(|entry| as_flux_names(&entry.key) == name)?.key;
        let is_child = record_kinds().any(|kind| kind.role.deletes_others() && kind.holds(refused));
        let is_forgotten = has.iter().all(|entry| entry.key != *refused);
        (is_forgotten && (is_child || rule.counts())).then_some(rule)
    })
}

/// Each object that the message says gcguard has refused, with the rule.
fn refusals(message: &str) -> impl Iterator<Item = (&str, RuleId)> {
    message.match_indices(DELETE_FAILED).filter_map(|(start, _)| {
        let name = message[..start].rsplit([' ', ';']).next()?;
        let (_, words) = message[start + DELETE_FAILED.len()..].split_once('.')?;
        let (id, _) = words.strip_prefix(DENIED)?.split_once(']')?;
        Some((name, id.parse().ok()?))
    })
}

fn as_flux_names(key: &ObjectKey) -> String {
    match key.namespace() {
        "" => format!("{}/{}", key.kind(), key.name()),
        namespace => format!("{}/{namespace}/{}", key.kind(), key.name()),
    }
}
