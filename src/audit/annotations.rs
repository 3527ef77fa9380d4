//! What the API server's own audit log is told.

use std::collections::BTreeMap;

use super::shortened;
use crate::model::Decision;

/// The API server puts the webhook's name and a slash before each key, and drops a key that has a slash already.
pub fn annotations(decision: &Decision) -> BTreeMap<&'static str, String> {
    let mut annotations = BTreeMap::new();
    if let Some(top) = decision.rulings.first() {
        annotations.extend([("verdict", top.verdict.as_str().into()), ("rule", top.finding.rule.to_string())]);
    }
    for ruling in &decision.rulings {
        let summary = format!("{}: {}", ruling.verdict.as_str(), ruling.finding.summary);
        annotations.entry(ruling.finding.rule.as_str()).or_insert_with(|| shortened(summary, 1_024));
        if let Some(grant) = decision.grant_for(ruling) {
            annotations.insert("override-reason", shortened(grant.reason.clone(), 1_024));
            annotations.extend(grant.by.clone().map(|name| ("override-by", shortened(name, 1_024))));
        }
    }
    annotations
}
