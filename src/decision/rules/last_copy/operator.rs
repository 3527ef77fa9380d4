//! What tells an operator from a clean-up job with a wrong selector: RBAC lets only the first write a resource's status.

use std::sync::Arc;

use super::Case;
use crate::model::{ContentsOf, Detail, Known, Object, ObjectKey, Right};

/// How many built-in controllers can stand between a Pod and an operator's resource.
const MAX_BUILT_IN: usize = 3;

pub fn operates(case: &Case, resource: &ObjectKey) -> Known<bool> {
    case.facts.may(&case.request.user, Right::WriteStatus(resource.clone()))
}

/// Whether the requester operates a resource that the object belongs to, by way of built-in controllers or by its labels.
pub fn operates_an_owner_of(case: &Case, object: &Object) -> Known<bool> {
    let links = if object.key.is_pvc() { case.kinds().links_of(object) } else { Vec::new() };
    for link in links {
        if case.facts.object(&link.resource)?.is_some() && operates(case, &link.resource)? {
            return Ok(true);
        }
    }
    let mut owners = object.parents();
    for _ in 0..=MAX_BUILT_IN {
        for owner in std::mem::take(&mut owners) {
            if !owner.is_built_in() {
                if operates(case, &owner)? {
                    return Ok(true);
                }
            } else if let Some(owner) = case.facts.object(&owner)? {
                owners.extend(owner.parents());
            }
        }
    }
    Ok(false)
}

/// The Pods that have neither ended nor been deleted, and mount the claim.
pub fn pods_of(case: &Case, claim: &Object) -> Known<Vec<Arc<Object>>> {
    let pods = case.facts.contents(ContentsOf::Pods(claim.key.namespace().into()))?;
    let mounts_it = |pod: &&Arc<Object>| matches!(&pod.detail, Detail::Mounts(claims) if claims.contains(&claim.key));
    Ok(pods.objects.iter().filter(mounts_it).cloned().collect())
}

pub fn is_unmounted(case: &Case, claim: &Object) -> Known<bool> {
    Ok(pods_of(case, claim)?.is_empty())
}
