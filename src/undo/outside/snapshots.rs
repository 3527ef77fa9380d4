//! A VolumeSnapshot whose content was retained. A new VolumeSnapshot can only be bound to a content that gives the snapshot's
//! handle as its source, and a content's source cannot be changed. So a restore makes a second content. See
//! `getPreprovisionedContentFromStore` in
//! <https://github.com/kubernetes-csi/external-snapshotter/blob/v8.6.0/pkg/common-controller/snapshot_controller.go>

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{Note, State};
use crate::formats::text::prose;
use crate::model::{Object, ObjectKey};
use crate::undo::FullObject;

const GROUP: &str = "snapshot.storage.k8s.io";
/// The annotations that name the driver's credentials begin so. The others are about the old content's own life.
const SECRET_ANNOTATIONS: &str = "snapshot.storage.kubernetes.io/deletion-secret-";

pub fn is_volume_snapshot(key: &ObjectKey) -> bool {
    key.is(GROUP, "VolumeSnapshot")
}

pub fn is_content(key: &ObjectKey) -> bool {
    key.is(GROUP, "VolumeSnapshotContent")
}

/// Whether it is such a snapshot, or the content that was saved with one.
pub fn is_bound_again(key: &ObjectKey, note: &Note) -> bool {
    match note.state() {
        Some(state) => state == State::Kept && is_volume_snapshot(key),
        None => is_content(key),
    }
}

fn new_content_name(snapshot: &Object) -> String {
    format!("restored-{}", snapshot.meta.uid)
}

pub(super) fn caveat(object: &Object, note: &Note) -> Option<String> {
    let thing = note.thing.as_ref()?;
    let content = new_content_name(object);
    Some(format!(
        "{thing} is kept, but spec.source has to name a new VolumeSnapshotContent for it, {}",
        prose(&content)
    ))
}

/// Gives each kept snapshot its new content, in place of the old one.
pub(super) fn bind_again(objects: &mut [FullObject]) {
    let mut contents = HashMap::new();
    let mut snapshots = Vec::new();
    for object in objects {
        let Some(note) = object.outside.as_ref().filter(|note| is_bound_again(object.key(), note)) else { continue };
        if is_content(object.key()) {
            contents.insert(note.went_with.first().cloned().unwrap_or_default(), object);
        } else {
            snapshots.push(object);
        }
    }
    for snapshot in snapshots {
        if let Some(content) = contents.remove(snapshot.uid())
            && let Some(new) = new_content(content, snapshot)
        {
            json_patch::merge(&mut snapshot.value, &json!({"spec": {"source": null}}));
            let source = json!({"spec": {"source": {"volumeSnapshotContentName": new.key().name()}}});
            json_patch::merge(&mut snapshot.value, &source);
            *content = new;
        } else if let Some(Note { thing: Some(thing), .. }) = &mut snapshot.outside {
            thing.state = State::Unbound;
        }
    }
}

fn new_content(old: &FullObject, snapshot: &FullObject) -> Option<FullObject> {
    let handle = old.value.pointer("/status/snapshotHandle")?.as_str()?;
    let mut annotations: Map<String, Value> =
        old.value["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| key.starts_with(SECRET_ANNOTATIONS));
    let mut spec = old.value["spec"].as_object()?.clone();
    spec.insert("source".into(), json!({"snapshotHandle": handle}));
    let reference = json!({"namespace": snapshot.key().namespace(), "name": snapshot.key().name()});
    spec.insert("volumeSnapshotRef".into(), reference);
    let metadata = json!({"name": new_content_name(&snapshot.object), "uid": old.uid(), "annotations": annotations});
    let new = FullObject::parse(&old.resource, &json!({"metadata": metadata, "spec": spec}).to_string()).ok()?;
    Some(FullObject { outside: old.outside.clone(), ..new })
}

/// The VolumeSnapshot that a content is for.
pub fn snapshot_of(content: &FullObject) -> ObjectKey {
    let namespace = content.text("/spec/volumeSnapshotRef/namespace");
    ObjectKey::new(GROUP, "VolumeSnapshot", namespace, content.text("/spec/volumeSnapshotRef/name"))
}
