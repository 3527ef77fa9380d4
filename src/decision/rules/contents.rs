//! What becomes of the objects that a Namespace or a CRD holds. Its own DELETE is the only chance: a CRD's instances
//! go with no admission call, and a denial inside a terminating Namespace only leaves it stuck.

use super::Case;
use crate::decision::claims::{Claims, Senders};
use crate::decision::impact::garbage;
use crate::model::{Known, Object, ObjectKey, OwnerId, OwnerReference, collect_facts};

/// How many owner references up to look for an object that is going.
const MAX_ANCESTORS: usize = 4;

/// The claims on each of `objects`.
pub fn claims_on<'o>(case: &Case, objects: impl Iterator<Item = &'o Object>) -> Known<Vec<(&'o Object, Claims)>> {
    let senders = senders(case)?;
    collect_facts(
        objects.map(|object| Ok((object, case.finder.claims(object, Senders::Only(case.request, &senders))?))),
    )
}

pub fn claims_on_one(case: &Case, object: &Object) -> Known<Claims> {
    case.finder.claims(object, Senders::Only(case.request, &senders(case)?))
}

/// Only the owners that are pruning the container can be pruning what is in it.
fn senders(case: &Case) -> Known<Vec<OwnerId>> {
    Ok(case.claims()?.pruning().map(|claim| claim.owner.id.clone()).collect())
}

/// Whether the garbage collector is going to delete the object anyway. An owner of it is going if it `is_taken` by this
/// delete, if its deploy tool is dropping it, or if it loses its owners in turn.
pub fn loses_its_owners(case: &Case, object: &Object, is_taken: &dyn Fn(&ObjectKey) -> bool) -> Known<bool> {
    loses_owners_within(case, object, is_taken, MAX_ANCESTORS)
}

fn loses_owners_within(
    case: &Case,
    object: &Object,
    is_taken: &dyn Fn(&ObjectKey) -> bool,
    depth: usize,
) -> Known<bool> {
    let names_one_taken = |reference: &OwnerReference| is_taken(&reference.key(object.key.namespace()));
    let is_about_to_go = |owner: &Object| {
        Ok(is_taken(&owner.key)
            || claims_on_one(case, owner)?.is_abandoned()?
            || (depth > 1 && loses_owners_within(case, owner, is_taken, depth - 1)?))
    };
    garbage::is_collected(case.facts, object, names_one_taken, is_about_to_go)
}
