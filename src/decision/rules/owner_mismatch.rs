//! `owner-mismatch`: the object's declared owner is not the deleter.

use super::{Case, Rule};
use crate::formats::text::prose;
use crate::model::shell::annotate;
use crate::model::{Finding, Known, RuleId, message, names};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::OwnerMismatch) };

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(case: &Case) -> Known<Option<Finding>> {
    let object = case.object;
    let user = &case.request.user;
    // A ReplicaSet inherits its Deployment's annotations.
    if object.has_controller() {
        return Ok(None);
    }
    let Some(owner) = object.annotation(names::OWNER) else { return Ok(None) };
    let deleter = match object.annotation(names::DELETING_AS) {
        Some(declared) if declared == owner => return Ok(None),
        Some(declared) => format!("the delete is made as {}", prose(declared)),
        None if user.name == owner || case.policy.binds(user, owner) => return Ok(None),
        None => format!("the policy does not bind {} to that owner", prose(&user.name)),
    };
    let summary = format!("{} belongs to {}, and {deleter}.", object.key, prose(owner));
    let remedy = message![
        "If a rename or a move left the deleter with a stale record of it, drop that record (for Pulumi, with pulumi \
         state delete and the old URN). To delete it on its owner's behalf, first run ",
        annotate(object, &[&format!("{}={owner}", names::DELETING_AS)]),
    ];
    Ok(Some(Finding::new(RuleId::OwnerMismatch, summary, remedy)))
}
