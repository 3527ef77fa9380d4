//! `shared-object`: one owner wants the object while another is dropping it, or may be.

use super::{Case, Rule, owner_names, way_out};
use crate::model::{Finding, Intent, Known, RuleId, message};
use crate::tools::{Backing, Marks};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::SharedObject) };

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let claims = case.claims()?;
    if !claims.is_pruned() {
        return Ok(None);
    }
    let wanting = claims.wanting(|_| true)?;
    let firm = claims.wanting(|claim| !claims.gives_way(claim))?;
    if wanting.is_empty() {
        return Ok(None);
    }
    let is_certain = claims.pruning().any(|claim| claim.intent == Intent::Dropping);
    let summary = format!(
        "{} is still wanted by {}, while {} {} it.",
        case.object.key,
        owner_names(wanting.into_iter()),
        owner_names(claims.pruning()),
        match (is_certain, claims.pruning().count()) {
            (false, _) => "may be pruning",
            (true, 1) => "is dropping",
            (true, _) => "are dropping",
        },
    );
    // Its sync marks the object as its own, and the old owner then skips it.
    let is_moving = firm.iter().any(|it| it.backing == Backing::Reconciled && it.marks != Marks::This)
        && claims.pruning().all(|it| it.backing != Backing::Leftover);
    let first = if is_moving { "If it is moving, sync the new owner first. " } else { "" };
    let remedy = message![first, way_out(case, claims)];
    let finding = Finding { owners: claims.summaries(), ..Finding::new(RuleId::SharedObject, summary, remedy) };
    Ok(Some(finding.weak_if(firm.is_empty())))
}
