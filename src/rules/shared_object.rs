//! `shared-object`: one owner wants the object while another is dropping it, or may be.

use super::{Case, owner_names, way_out};
use crate::model::{Finding, Intent, Known, RuleId};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let claims = case.claims()?;
    if !claims.is_pruned() {
        return Ok(None);
    }
    let (wanting, firm) = (claims.wanting(|_| true)?, claims.wanting(|claim| !claims.gives_way(claim))?);
    if wanting.is_empty() {
        return Ok(None);
    }
    let is_certain = claims.pruning().any(|claim| claim.intent == Intent::Dropping);
    let summary = format!(
        "{} is still wanted by {}, while {} {} it.",
        case.object.key,
        owner_names(wanting.into_iter()),
        owner_names(claims.pruning()),
        if is_certain { "is dropping" } else { "may be pruning" },
    );
    let finding =
        Finding { owners: claims.summaries(), ..Finding::new(RuleId::SharedObject, summary, way_out(case, claims)) };
    Ok(Some(finding.weak_if(firm.is_empty())))
}
