//! What becomes of the objects that a Namespace or a CRD holds. Its own DELETE is the only chance: a CRD's instances
//! go with no admission call, and a denial inside a terminating Namespace only leaves it stuck.

use super::Case;
use crate::decision::claims::{Claims, Senders};
use crate::model::{Gap, Known, Object, ObjectKey, OwnerId};

/// How many owner references up to look for an object that is going.
const MAX_ANCESTORS: usize = 4;

/// The claims on each of `objects`. Only the owners that are pruning the container can be pruning what is in it.
pub fn claims_on<'o>(case: &Case, objects: impl Iterator<Item = &'o Object>) -> Known<Vec<(&'o Object, Claims)>> {
    let senders: Vec<OwnerId> = case.claims()?.pruning().map(|claim| claim.owner.id.clone()).collect();
    all(objects.map(|object| Ok((object, case.finder.claims(object, Senders::Only(case.request, &senders))?))))
}

/// Whether the object has owner references, and each is to an object that has gone or is going: one that is
/// terminating, that `is_taken` by this delete, that its own owner is dropping, or that loses its owners in turn.
pub fn loses_its_owners(case: &Case, object: &Object, is_taken: &dyn Fn(&ObjectKey) -> bool) -> Known<bool> {
    loses_owners_within(case, object, is_taken, MAX_ANCESTORS)
}

fn loses_owners_within(
    case: &Case,
    object: &Object,
    is_taken: &dyn Fn(&ObjectKey) -> bool,
    depth: usize,
) -> Known<bool> {
    let references = &object.meta.owner_references;
    for reference in references {
        if is_taken(&reference.key(object.key.namespace())) {
            continue;
        }
        let Some(parent) = case.facts.referent(object, reference)? else { continue };
        let is_dropped =
            || claims_on(case, [&*parent].into_iter())?.iter().try_fold(false, |_, it| it.1.is_abandoned());
        if !(is_taken(&parent.key)
            || is_dropped()?
            || (depth > 1 && loses_owners_within(case, &parent, is_taken, depth - 1)?))
        {
            return Ok(false);
        }
    }
    Ok(!references.is_empty())
}

/// As `collect`, but it asks for every fact before it reports a gap, so that they are fetched in one round.
pub fn all<T>(items: impl Iterator<Item = Known<T>>) -> Known<Vec<T>> {
    let items: Vec<Known<T>> = items.collect();
    if items.iter().any(|item| matches!(item, Err(Gap::Pending))) {
        Err(Gap::Pending)
    } else {
        items.into_iter().collect()
    }
}
