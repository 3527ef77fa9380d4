//! `mass-prune`: a staying owner is dropping most of what it has, as when its source rendered nearly empty.

use super::{Case, way_out};
use crate::model::{Finding, Intent, Known, RuleId};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let (claims, limit) = (case.claims()?, &case.policy.mass_prune);
    let mut droppers = claims.pruning().filter(|claim| claim.intent == Intent::Dropping && !claim.is_leaving);
    Ok(droppers.find_map(|claim| {
        let shrinkage = claim.owner.shrinkage(|| claim.adapter().judge.shrinkage(&claim.owner))?;
        if shrinkage.had < limit.min_objects || shrinkage.dropped * 100 < shrinkage.had * usize::from(limit.percent) {
            return None;
        }
        let summary = format!(
            "{} is dropping {} of its {} objects, {} among them.",
            claim.owner.id, shrinkage.dropped, shrinkage.had, case.object.key,
        );
        let remedy = format!("Check that its source rendered in full. {}", way_out(case, claims));
        Some(Finding { owners: claims.summaries(), ..Finding::new(RuleId::MassPrune, summary, remedy) })
    }))
}
