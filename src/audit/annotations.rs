//! What the API server's own audit log is told.

use std::collections::BTreeMap;

use super::shortened;
use crate::model::Decision;

/// The most bytes of one annotation's value.
const MAX_BYTES: usize = 1_024;

/// The API server puts the webhook's name and a slash before each key, and drops a key that has a slash already:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/validating/dispatcher.go>
pub fn annotations(decision: &Decision) -> BTreeMap<&'static str, String> {
    let mut annotations = BTreeMap::new();
    if let Some(top) = decision.rulings.first() {
        annotations.extend([("verdict", top.verdict.as_str().into()), ("rule", top.finding.rule.to_string())]);
    }
    for ruling in &decision.rulings {
        let summary = format!("{}: {}", ruling.verdict.as_str(), ruling.finding.summary);
        annotations.entry(ruling.finding.rule.as_str()).or_insert_with(|| shortened(summary, MAX_BYTES));
        if let Some(grant) = decision.grant_for(ruling) {
            annotations.insert("override-reason", shortened(grant.reason.clone(), MAX_BYTES));
            if let Some(name) = &grant.by {
                annotations.insert("override-by", shortened(name.clone(), MAX_BYTES));
            }
        }
    }
    annotations
}
