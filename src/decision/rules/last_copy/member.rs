//! One member of several: its operator drops or replaces it, while another keeps the data.

use std::sync::Arc;

use super::{Case, operator};
use crate::model::kinds::{Link, Role};
use crate::model::{ContentsOf, Detail, Known, Object, OwnerReference, Right, collect_facts};

/// How many of the other members are read again.
const MAX_CONFIRMED: usize = 8;

pub fn is_one_of_several(case: &Case, claim: &Object) -> Known<bool> {
    // Whatever else takes a claim along, such as a StatefulSet, stands for the whole database.
    if claim.key != case.object.key && case.kinds().role(&case.object.key) != Some(Role::Member) {
        return Ok(false);
    }
    let claims = case.facts.contents(ContentsOf::Pvcs(claim.key.namespace().into()))?;
    let is_other_member = |other: &&Arc<Object>| {
        matches!(other.detail, Detail::BoundTo { .. })
            && other.key != claim.key
            && are_members_of_one(case, claim, other)
    };
    let others: Vec<&Arc<Object>> = claims.objects.iter().filter(is_other_member).collect();
    if others.is_empty() || !is_by_its_operator(case, claim, &others)? {
        return Ok(false);
    }
    if others.iter().any(|other| other.key < claim.key) {
        return Ok(true);
    }
    case.facts.let_others_go_first()?;
    let others = collect_facts(others.iter().take(MAX_CONFIRMED).map(|other| case.facts.object(&other.key)))?;
    Ok(others.iter().flatten().any(|other| !other.is_terminating()))
}

/// Whether the requester is the operator of the database that the claim is a member of.
fn is_by_its_operator(case: &Case, claim: &Object, others: &[&Arc<Object>]) -> Known<bool> {
    if operator::operates_an_owner_of(case, claim)? {
        return Ok(true);
    }
    if !claim.meta.owner_references.is_empty() {
        return Ok(false);
    }
    // A StatefulSet's claim mostly has no owner, and is known by its Pod.
    let pods = operator::pods_of(case, claim)?;
    if let Some(pod) = pods.first() {
        return operator::operates_an_owner_of(case, pod);
    }
    // No Pod mounts it, so its member has left if another member still runs. That one's claim is named after its Pod. If none
    // runs, only a requester who could make such claims again is taken for the operator.
    for other in others {
        if operator::pods_of(case, other)?.iter().any(|pod| other.key.name().ends_with(pod.key.name())) {
            return Ok(true);
        }
    }
    case.facts.may(&case.request.user, Right::MakeClaims(claim.key.namespace().into()))
}

fn are_members_of_one(case: &Case, one: &Object, other: &Object) -> bool {
    let (one_stem, one_end) = one.key.name().rsplit_once('-').unwrap_or(("", one.key.name()));
    let (other_stem, other_end) = other.key.name().rsplit_once('-').unwrap_or(("", other.key.name()));
    let are_numbered = [one_end, other_end].iter().all(|end| end.parse::<u64>().is_ok());
    if have_one_owner(case, one, other) {
        // A name ends in a number, a random word or the disk's purpose. `db-1-wal` is no copy of `db-1`.
        return are_numbered || one_end.len() == other_end.len();
    }
    are_numbered && one_stem == other_stem && (one.parents().is_empty() || other.parents().is_empty())
}

fn have_one_owner(case: &Case, one: &Object, other: &Object) -> bool {
    let is_shared = |owner: &OwnerReference| other.meta.owner_references.iter().any(|it| are_one(case, owner, it));
    let is_linked = |link: &Link| case.kinds().links_of(other).iter().any(|others| others.resource == link.resource);
    one.meta.owner_references.iter().any(is_shared) || case.kinds().links_of(one).iter().any(is_linked)
}

/// Where each member is a resource of its own, those are named after their group.
fn are_one(case: &Case, one: &OwnerReference, other: &OwnerReference) -> bool {
    let group = |owner: &OwnerReference| Some((owner.kind.clone(), owner.name.rsplit_once('-')?.0.to_owned()));
    one.uid == other.uid || (case.kinds().role(&one.key("")) == Some(Role::Member) && group(one) == group(other))
}
