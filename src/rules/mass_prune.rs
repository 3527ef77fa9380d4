//! `mass-prune`: a staying owner is dropping most of what it has, as when its source rendered nearly empty.

use super::{Case, way_out};
use crate::model::{Claim, Finding, Known, RuleId};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let (claims, limit) = (case.claims()?, &case.policy.mass_prune);
    let mut droppers = claims.pruning().filter(|stake| stake.position.claim == Claim::Dropping && !stake.is_leaving);
    Ok(droppers.find_map(|stake| {
        let shrinkage = stake.owner.shrinkage(|| stake.adapter().shrinkage(&stake.owner))?;
        if shrinkage.had < limit.min_objects || shrinkage.dropped * 100 < shrinkage.had * usize::from(limit.percent) {
            return None;
        }
        let summary = format!(
            "{} is dropping {} of its {} objects, {} among them.",
            stake.owner.id, shrinkage.dropped, shrinkage.had, case.object.key,
        );
        let remedy = format!("Check that its source rendered in full. {}", way_out(case, claims));
        Some(Finding { owners: claims.summaries(), ..Finding::new(RuleId::MassPrune, summary, remedy) })
    }))
}
