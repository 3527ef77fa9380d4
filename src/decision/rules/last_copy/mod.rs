//! Whether a claim that a delete takes holds the last copy of something that is still alive. `data-loss` refuses only
//! those, and undo keeps all but scratch.
//!
//! Each way out rests on evidence. What cannot be read is no evidence, so the claim then counts as the last copy.

mod member;
mod operator;
mod scratch;

pub use self::scratch::{is_plain_scratch, is_scratch};
use super::Case;
use crate::decision::impact::garbage;
use crate::model::kinds::Declaration;
use crate::model::{ContentsOf, Detail, Gap, Known, Object};

pub fn is_last_copy(case: &Case, claim: &Object, volume: &Object) -> Known<bool> {
    if is_scratch(case, claim)? || proven(is_made_anew(case, claim))? || proven(has_lost_its_node(case, claim, volume))?
    {
        return Ok(false);
    }
    if is_deployed(case, claim) || case.ordinary_account().is_none() {
        return Ok(true);
    }
    let is_routine = case.kinds().declares(Declaration::Retirement, claim, &case.request.user)
        || proven(follows_its_owner(case, claim))?
        || proven(member::is_one_of_several(case, claim))?;
    Ok(!is_routine)
}

/// What cannot be read proves nothing.
fn proven(evidence: Known<bool>) -> Known<bool> {
    match evidence {
        Err(Gap::Unreadable(_)) => Ok(false),
        evidence => evidence,
    }
}

/// Whether it is in a deploy tool's source. Argo CD also lists an operator's claim that has inherited its label.
fn is_deployed(case: &Case, claim: &Object) -> bool {
    claim.meta.owner_references.is_empty() && !case.facts.index().listers(&claim.key).is_empty()
}

fn is_named_by_a_workload(case: &Case, claim: &Object) -> bool {
    !case.facts.index().users(&claim.key).is_empty()
}

/// A hook's disk, which each run deletes first. A chart can also use a hook to make the claim of its database.
fn is_made_anew(case: &Case, claim: &Object) -> Known<bool> {
    let is_declared =
        claim.is_marked_as_hook() || case.kinds().declares(Declaration::Recreation, claim, &case.request.user);
    Ok(claim.key == case.object.key
        && is_declared
        && !is_named_by_a_workload(case, claim)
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
