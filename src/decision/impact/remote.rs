//! What goes with an owner in other clusters. Only its records tell, since a hub's gcguard reads no spoke.

use std::sync::Arc;

use crate::model::{IndexView, ObjectKey, Owner, Record};
use crate::policy::Policy;
use crate::tools::{RemoteEntry, adapter, remote_entries, status};

/// The owner that the object with this key stands for, whichever cluster it deploys to. `own` is the request's copy of that
/// object, which counts over the index's.
pub fn owner_at(index: &dyn IndexView, key: &ObjectKey, own: Option<&Arc<Record>>) -> Option<Owner> {
    let record = own.cloned().or_else(|| index.record_at(key))?;
    if record.anchor.is_none() || adapter(record.owner.tool).hub.is_none() {
        return None;
    }
    Some(match index.anchored_at(key) {
        Some(owner) => owner.with(record),
        None => Owner::of(record),
    })
}

/// Those of its objects that hold data or other objects, and that it deletes when it is deleted.
pub fn deleted_with(owner: &Owner, index: &dyn IndexView, policy: &Policy) -> Vec<RemoteEntry> {
    if !policy.reads(owner.id.tool) || !status(owner).cascades {
        return Vec::new();
    }
    let settings = index.settings();
    let matters =
        |key: &ObjectKey| key.is_pvc() || key.is_namespace() || key.is_crd() || policy.kinds().is_data_kind(key);
    let entries = owner.records().flat_map(|record| remote_entries(record, &settings, &matters));
    entries.filter(|entry| entry.goes_with_owner).collect()
}
