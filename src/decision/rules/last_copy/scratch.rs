//! Scratch: a task's disk, or a backup's temporary clone.

use jiff::SignedDuration;

use super::{Case, is_part_of_an_app, operator, proven};
use crate::model::kinds::{Declaration, Kinds, Role};
use crate::model::{Detail, Known, Object, ObjectKey, User};

/// A stopped VM's disk and a database that was restored from a snapshot look like a temporary clone, but for their age.
const YOUNG: SignedDuration = SignedDuration::from_hours(24);

/// As far as an object of any kind tells by itself. `user` is the one who deletes it.
pub fn is_plain_scratch(kinds: Kinds, object: &Object, user: &User) -> bool {
    object.is_ephemeral_claim()
        || kinds.declares(Declaration::Scratch, object, user)
        || belongs_to_a_task(kinds, object)
}

fn belongs_to_a_task(kinds: Kinds, object: &Object) -> bool {
    let owners = &object.meta.owner_references;
    !owners.is_empty() && owners.iter().all(|owner| kinds.role(&owner.key("")) == Some(Role::Task))
}

pub fn is_scratch(case: &Case, claim: &Object) -> Known<bool> {
    if is_part_of_an_app(case.facts.index(), claim) {
        return Ok(false);
    }
    let user = &case.request.user;
    if claim.is_ephemeral_claim() {
        return Ok(true);
    }
    if is_plain_scratch(case.kinds(), claim, user) {
        return proven(may_go_as_it_is_mounted(case, claim));
    }
    if proven(has_outlived_its_owners(case, claim))? {
        return proven(operator::is_unmounted(case, claim));
    }
    proven(is_temporary_clone(case, claim))
}

/// Argo Workflows and Tekton free a claim before they store that its run has ended, and a run can be cancelled. So only a
/// person's delete of the claim itself has to wait for its Pods.
fn may_go_as_it_is_mounted(case: &Case, claim: &Object) -> Known<bool> {
    if claim.key == case.object.key && case.request.user.service_account().is_none() {
        return operator::is_unmounted(case, claim);
    }
    // Anyone can give a claim to a Job, such as the one that fills it for others.
    let owners = claim.parents();
    if !owners.iter().any(ObjectKey::is_built_in) {
        return Ok(true);
    }
    Ok(operator::pods_of(case, claim)?.iter().all(|pod| pod.parents() == owners))
}

fn has_outlived_its_owners(case: &Case, claim: &Object) -> Known<bool> {
    let owners = claim.parents();
    for owner in &owners {
        if owner.is_workload() || !case.facts.has_ended(owner)? {
            return Ok(false);
        }
    }
    Ok(!owners.is_empty())
}

fn is_temporary_clone(case: &Case, claim: &Object) -> Known<bool> {
    let is_young = claim.meta.creation_timestamp.is_some_and(|created| case.now.duration_since(created) < YOUNG);
    Ok(matches!(claim.detail, Detail::BoundTo { is_copy: true, .. })
        && is_young
        && claim.has_controller()
        && claim.key == case.object.key
        && case.ordinary_account().is_some()
        && operator::is_unmounted(case, claim)?
        && operator::operates_an_owner_of(case, claim)?)
}
