//! Whether a claim that a delete takes holds the last copy of something that is still alive. `data-loss` refuses only
//! those, and undo keeps all but scratch.
//!
//! Each way out rests on evidence. What cannot be read is no evidence, so the claim then counts as the last copy.

pub mod copy;
mod member;
mod operator;
mod scratch;
mod thing;

pub use self::scratch::{is_plain_scratch, is_scratch};
pub use self::thing::{is_last_thing, is_operators_own};
use super::Case;
use crate::decision::impact::garbage;
use crate::model::kinds::Declaration;
use crate::model::{ContentsOf, Detail, Gap, IndexView, Known, Object};

pub fn is_last_copy(case: &Case, claim: &Object, volume: &Object) -> Known<bool> {
    let reason = why_it_may_go(case, claim, volume)?;
    if let Some(reason) = reason {
        tracing::debug!("{} is no data loss: {reason}", claim.key);
    }
    Ok(reason.is_none())
}

fn why_it_may_go(case: &Case, claim: &Object, volume: &Object) -> Known<Option<&'static str>> {
    Ok(if is_scratch(case, claim)? {
        Some("it is scratch")
    } else if proven(is_made_anew(case, claim))? {
        Some("each run of its deploy tool makes it anew")
    } else if proven(has_lost_its_node(case, claim, volume))? {
        Some("its local disk has left with its node")
    } else if is_deployed(case.facts.index(), claim) || case.ordinary_account().is_none() {
        // The other reasons take an operator's word, on a claim that is the operator's own.
        None
    } else if case.kinds().declares(Declaration::Retirement, claim, &case.request.user) {
        Some("it is marked for retirement")
    } else if proven(follows_its_owner(case, claim))? {
        Some("it follows a resource that has been deleted")
    } else if proven(member::is_one_of_several(case, claim))? {
        Some("its operator drops it, and another member stays")
    } else {
        None
    })
}

/// What cannot be read proves nothing.
fn proven(evidence: Known<bool>) -> Known<bool> {
    match evidence {
        Err(Gap::Unreadable(_)) => Ok(false),
        evidence => evidence,
    }
}

/// Whether a deploy tool has it in its source, or a workload names it. It is then not scratch, whatever marks it has.
pub fn is_part_of_an_app(index: &dyn IndexView, object: &Object) -> bool {
    is_deployed(index, object) || is_named_by_a_workload(index, object)
}

/// Argo CD also lists an operator's claim that has inherited its label, so one with an owner reference does not count.
fn is_deployed(index: &dyn IndexView, object: &Object) -> bool {
    object.meta.owner_references.is_empty() && !index.listers(&object.key).is_empty()
}

fn is_named_by_a_workload(index: &dyn IndexView, object: &Object) -> bool {
    !index.users(&object.key).is_empty()
}

/// A hook's disk, which each run deletes first. A chart can also use a hook to make the claim of its database.
fn is_made_anew(case: &Case, claim: &Object) -> Known<bool> {
    let is_declared =
        claim.is_marked_as_hook() || case.kinds().declares(Declaration::Recreation, claim, &case.request.user);
    Ok(claim.key == case.object.key
        && is_declared
        && !is_named_by_a_workload(case.facts.index(), claim)
        && operator::is_unmounted(case, claim)?)
}

/// A local disk goes with its node, and the claim then only keeps its Pod from starting elsewhere.
fn has_lost_its_node(case: &Case, claim: &Object, volume: &Object) -> Known<bool> {
    let Detail::Reclaimed { host: Some(host) } = &volume.detail else { return Ok(false) };
    Ok(claim.key == case.object.key && case.facts.contents(ContentsOf::Hosts(host.clone()))?.objects.is_empty())
}

/// An operator cleans up after its resource. The resource's delete was the one to judge, and to refuse now would only leave
/// a database half deleted.
fn follows_its_owner(case: &Case, claim: &Object) -> Known<bool> {
    if garbage::is_collected(case.facts, case.object, |_| false, |_| Ok(false))? {
        return Ok(true);
    }
    for link in case.kinds().links_of(claim) {
        let is_being_wiped = match case.facts.object(&link.resource)? {
            Some(resource) => resource.is_terminating() && case.kinds().wipes(&resource, claim),
            None => link.is_wiped_afterwards,
        };
        if is_being_wiped && operator::operates(case, &link.resource)? {
            return Ok(true);
        }
    }
    Ok(false)
}
