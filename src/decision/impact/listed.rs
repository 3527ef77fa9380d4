//! What goes with an owner, by its records alone. It reads no object, so it does not see keep marks. That serves where the
//! objects are not to be read: the owner is one of many, or they are in another cluster.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::{EntryState, IndexView, ObjectKey, Owner};
use crate::tools::{children, status};

/// The keys that the owner deletes when it is deleted.
pub fn deployed(owner: &Owner) -> impl Iterator<Item = &ObjectKey> {
    owner.entries().filter(|entry| entry.state == EntryState::Live).map(|entry| &entry.key)
}

/// The workloads among those.
pub fn workloads(owner: &Owner) -> impl Iterator<Item = &ObjectKey> {
    owner.workloads().filter(|entry| entry.state == EntryState::Live).map(|entry| &entry.key)
}

/// The owner that `anchor` stands for, and those below it, as far as each deletes what it has deployed.
pub fn owners_under(index: &dyn IndexView, anchor: &ObjectKey) -> Vec<Arc<Owner>> {
    let mut owners = Vec::new();
    let mut open = vec![anchor.clone()];
    let mut seen = HashSet::new();
    while let Some(key) = open.pop() {
        let local = index.anchored_at(&key);
        let is_local = local.is_some();
        let Some(owner) = local.or_else(|| index.record_at(&key).map(|record| Owner::of(record).into())) else {
            continue;
        };
        if !status(&owner).cascades || !seen.insert(key) {
            continue;
        }
        // A remote owner's children are in the other cluster, and only share their names with ours.
        if is_local {
            open.extend(children(&owner).map(|child| child.key.clone()));
        }
        owners.push(owner);
    }
    owners
}
