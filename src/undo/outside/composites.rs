//! Crossplane's composites and claims. A composite takes over each object that its `resourceRefs` name and that has no
//! other controller, and makes the rest under new names. So a composed resource is restored before it, with no owner. See
//! `ObserveComposedResources` in
//! <https://github.com/crossplane/crossplane/blob/v2.3.4/internal/controller/apiextensions/composite/composition_functions.go>

use serde_json::Value;

use super::Note;
use crate::formats::json;
use crate::formats::text::{first_few, prose};
use crate::model::Object;
use crate::model::kinds::crossplane::{CLAIM_FINALIZER, COMPOSITE_FINALIZER};
use crate::undo::worth;

/// Where a composite has its `resourceRefs`: in Crossplane 1, and in 2.
const MACHINERY: [&str; 2] = ["/spec", "/spec/crossplane"];
/// These remove only what is saved with their objects.
const FINALIZERS: [&str; 2] = [COMPOSITE_FINALIZER, CLAIM_FINALIZER];

/// What a composite has composed, each as its kind and its name.
pub fn composed(json: &str) -> Vec<(String, String)> {
    let composite: Value = json::parse(json).unwrap_or_default();
    let lists = MACHINERY.iter().filter_map(|pointer| composite.pointer(pointer)?["resourceRefs"].as_array());
    let read = |reference: &Value| Some((reference["kind"].as_str()?.into(), reference["name"].as_str()?.into()));
    lists.flatten().filter_map(read).collect()
}

/// Crossplane rewrites the list when it makes a resource again, which [`caveat`] tells better than a comparison.
pub fn forget_composed(composite: &mut Value) {
    for pointer in MACHINERY {
        if let Some(fields) = composite.pointer_mut(pointer).and_then(Value::as_object_mut) {
            fields.remove("resourceRefs");
        }
    }
}

pub(super) fn caveat(object: &Object, json: &str, note: &Note) -> Option<String> {
    if !note.also_composed.is_empty() {
        let others = first_few(note.also_composed.iter().map(|other| prose(other)), note.also_composed.len());
        return Some(format!("it had also composed {others}, which Crossplane makes anew"));
    }
    let mut object = object.clone();
    object.meta.finalizers.retain(|finalizer| !FINALIZERS.contains(&finalizer.as_str()));
    worth::caveat(&object, json)
}
