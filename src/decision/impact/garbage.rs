//! Kubernetes' garbage collector, as the walk and the rules see it. It deletes an object once all of its owners have gone:
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/controller/garbagecollector/garbagecollector.go>

use crate::model::{Facts, Known, Object, OwnerReference, collect_facts};

#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnerFate {
    Stays,
    Goes,
    /// It is being deleted so as to leave its dependents in place, which takes its references off them.
    Orphans,
}

/// Whether the garbage collector deletes `dependent`. Its owners that have gone or are terminating count as going. So do
/// those that `is_taken` knows to go without a read, and those of which `is_about_to_go` says so once they are read.
pub fn is_collected(
    facts: &dyn Facts,
    dependent: &Object,
    is_taken: impl Fn(&OwnerReference) -> bool,
    is_about_to_go: impl Fn(&Object) -> Known<bool>,
) -> Known<bool> {
    let fate = |reference: &OwnerReference| {
        if is_taken(reference) {
            return Ok(OwnerFate::Goes);
        }
        let named = facts.object(&reference.key(dependent.key.namespace()))?;
        let Some(owner) = named.filter(|owner| owner.meta.uid == reference.uid) else { return Ok(OwnerFate::Goes) };
        Ok(if owner.is_terminating() && owner.meta.finalizers.iter().any(|name| name == "orphan") {
            OwnerFate::Orphans
        } else if owner.is_terminating() || is_about_to_go(&owner)? {
            OwnerFate::Goes
        } else {
            OwnerFate::Stays
        })
    };
    let fates: Vec<Known<OwnerFate>> = dependent.meta.owner_references.iter().map(fate).collect();
    // One owner that stays settles it, whatever else cannot be read.
    if fates.contains(&Ok(OwnerFate::Stays)) {
        return Ok(false);
    }
    Ok(collect_facts(fates.into_iter())?.contains(&OwnerFate::Goes))
}
