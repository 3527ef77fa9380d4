//! Notes on what a dump lacks. `--state` takes the files as the whole cluster, so a missing record could otherwise turn
//! a denial into a pass unnoticed.

use std::collections::BTreeSet;

use crate::cluster::dump::Dump;
use crate::cluster::index::Index;
use crate::formats::text::{first_few, plain, prose};
use crate::model::{Detail, IndexView, Object, ObjectKey, OwnerId, Tool};
use crate::policy::Policy;
use crate::tools::{adapter, all_tools, is_tracker};

/// Sentences about what is missing for a verdict on `objects`.
pub fn notes<'a>(
    objects: impl Iterator<Item = &'a Object>,
    files: &Dump,
    index: &Index,
    policy: &Policy,
) -> Vec<String> {
    let objects: Vec<&Object> = objects.collect();
    let mut owners = BTreeSet::new();
    let mut volumes = BTreeSet::new();
    for object in &objects {
        owners.extend(unrecorded_owners(object, index, policy));
        if let Detail::BoundTo { volume, .. } = &object.detail {
            let key = ObjectKey::of_volume(volume);
            if files.get(&key).is_none() {
                volumes.insert(key);
            }
        }
    }
    let mut notes: Vec<String> =
        files.empty_files().iter().map(|file| format!("The state file {} is empty.", plain(file))).collect();
    if !objects.is_empty() && objects.iter().all(|object| object.meta.managed_fields.is_empty()) {
        notes.push(
            "The dump has no managedFields, so a contest between Pulumi resources or Kusion versions cannot be seen. \
             Give kubectl get the flag --show-managed-fields."
                .into(),
        );
    }
    if !owners.is_empty() {
        let names = owners.iter().map(|owner| match &*owner.namespace {
            "" => format!("the {} inventory with the id {}", owner.tool.id(), prose(&owner.name)),
            _ => owner.to_string(),
        });
        let records: BTreeSet<String> = owners.iter().flat_map(|owner| record_types(owner.tool)).collect();
        notes.push(format!(
            "Marks point to {}, whose records are not all in the dump, so no claim of theirs is counted. If they still \
             exist, add them: {}.",
            first_few(names, owners.len()),
            Vec::from_iter(records).join(", "),
        ));
    }
    if !volumes.is_empty() {
        let names = first_few(&volumes, volumes.len());
        notes.push(format!("The dump lacks {names}, so it cannot be told whether data would be wiped."));
    }
    notes
}

fn record_types(tool: Tool) -> impl Iterator<Item = String> {
    adapter(tool).kinds.iter().filter(|kind| !kind.role.is_auxiliary()).map(|kind| match (kind.group, kind.selector) {
        ("", selector) => format!("{} labelled {}", kind.plural, selector.split(',').next().unwrap_or_default()),
        (group, _) => format!("{}.{group}", kind.plural),
    })
}

/// The owners that the object's marks name, and of which the dump has too little to tell a claim.
fn unrecorded_owners(object: &Object, index: &Index, policy: &Policy) -> Vec<OwnerId> {
    // These objects copy their parent's labels and annotations, which then name no owner of theirs.
    if object.inherits_labels() || !object.meta.owner_references.is_empty() || object.key.is_never_intercepted() {
        return Vec::new();
    }
    let is_recorded = |id: &OwnerId| {
        index.last_seen_owner(id).is_some_and(|owner| {
            let has_list = owner.records().any(|record| !record.entries().is_empty() || record.fault.is_some());
            has_list && (owner.anchor().is_some() || !owner.records().any(|record| is_tracker(&record.key)))
        })
    };
    let listers = index.listers(&object.key);
    let mut missing = Vec::new();
    for tool in all_tools().filter(|tool| policy.reads(*tool)) {
        // Where most charts set the tool's label, as they do Argo CD's, only its annotation is worth a remark.
        let is_annotated = || adapter(tool).mark_annotations.iter().any(|key| object.annotation(key).is_some());
        let of_tool: Vec<OwnerId> = listers.iter().filter(|id| id.tool == tool).cloned().collect();
        let marked = adapter(tool).reader.marked_owners(object, &of_tool, &index.settings());
        if (!adapter(tool).has_common_labels || is_annotated()) && !marked.iter().any(is_recorded) {
            missing.extend(marked.into_iter().next());
        }
    }
    missing.extend(owner_of_tracker(&object.key, index).filter(|owner| !is_recorded(owner)));
    missing
}

fn owner_of_tracker(key: &ObjectKey, index: &Index) -> Option<OwnerId> {
    let record = index.record_at(key)?;
    (is_tracker(key) && !record.entries().is_empty()).then(|| record.owner.clone())
}
