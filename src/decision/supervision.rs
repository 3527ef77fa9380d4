//! Supervised requesters, such as agents and scripts, who cannot say yes themselves. Their overrides count for nobody,
//! and they may not write what would switch a rule off.

use jiff::Timestamp;

use crate::formats::text::prose;
use crate::model::kinds::Declaration;
use crate::model::{Detail, Grant, Object, Operation, Override, Request, User, names, signature};
use crate::policy::Policy;

/// What ends each of their refusals, in place of a command.
pub const ASK: &str = "You are supervised, so stop here and ask a person.";

/// Why an override does not count for this requester, to follow the words "the override".
pub fn objection(policy: &Policy, requester: &User, grant: &Grant) -> Option<String> {
    let is_supervised = policy.supervises(requester);
    let cause = match grant.by.as_deref() {
        None if is_supervised => "it is not known who set it".into(),
        Some(by) if is_supervised && by == requester.name => "you set it".into(),
        // A signature names no groups. Those who are supervised by one are stopped when they write the override.
        Some(by) if policy.supervises(&User::named(by, &[])) => format!("{} set it, who is supervised", prose(by)),
        Some(by) if is_supervised && !policy.is_person(by) => format!("{} set it, who is no person", prose(by)),
        _ => return None,
    };
    Some(format!("does not count, because {cause}"))
}

/// How a supervised requester's write would get round the rules, to follow the words "This would".
pub fn way_round(request: &Request, policy: &Policy, now: Timestamp) -> Option<&'static str> {
    const OVERRIDE: &str = "set an override on";
    let old = &request.object;
    let new = match &request.operation {
        Operation::Create => return has_override(old).then_some(OVERRIDE),
        Operation::Update { new, .. } => &**new,
        Operation::Delete { .. } => return None,
    };
    if has_override(new) && signature::changes_overrides(old, new) {
        return Some(OVERRIDE);
    }
    let approves = |it: Override| it.is_valid(now) && objection(policy, &request.user, &it.grant).is_none();
    if request.written_override().is_some_and(approves) {
        return None;
    }
    let kinds = policy.kinds();
    let janitor = User::garbage_collector();
    let begins = |holds: &dyn Fn(&Object) -> bool| holds(new) && !holds(old);
    if begins(&|object| !object.has_protect_label()) {
        Some("take the protect label off")
    } else if new.annotation(names::DELETING_AS).is_some_and(|owner| old.annotation(names::DELETING_AS) != Some(owner))
    {
        Some("let anyone act as the owner of")
    } else if new.label(names::KEPT).is_some() && begins(&|object| matches!(object.detail, Detail::Reclaimed { .. })) {
        Some("wipe the kept data of")
    } else if begins(&Object::is_ephemeral_namespace) {
        Some("put the ephemeral label on")
    } else if begins(&|object| kinds.declares(Declaration::Expiry, object, &janitor))
        || begins(&|object| kinds.is_due_to_go(object, &janitor, now))
    {
        Some("declare an expiry or a move of")
    } else {
        None
    }
}

/// The label that Helm copies from an earlier revision is none.
fn has_override(object: &Object) -> bool {
    [names::ALLOW_DELETE, names::ALLOW_UPDATE].iter().any(|name| Override::on(object, name).is_some())
        || Override::on_revision(object).is_some()
}
