//! Objects that stand for something outside the cluster, such as a database. Undo cannot keep that. It notes what the delete
//! does to it, so that a restore can have a kept thing adopted again, and can say that a destroyed one is gone.

pub mod composites;
pub mod snapshots;
mod survey;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use self::survey::Survey;
use super::FullObject;
use super::worth::{self, Fate};
use crate::formats::text::prose;
use crate::model::{Object, kinds};

const VERSION: u32 = 1;

/// What is stored beside an object that stands for a thing, or that takes such an object along. It holds all that a restore
/// needs, since the policy's rows may have changed by then.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Note {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thing: Option<Thing>,
    /// The UIDs of the objects that took it along, the nearest first: a composite, and then its claim. Each of them would
    /// make another in its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub went_with: Vec<String>,
    /// How many objects are on the longest way from it to a thing's. The lowest are restored first.
    #[serde(default)]
    pub height: usize,
    /// Of a composite: what else it had composed, which is not saved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_composed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thing {
    /// As "a database".
    pub holds: String,
    pub state: State,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub identity: Vec<Identifier>,
    /// The merge patch that a new object needs in order to adopt it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adopt: Option<Value>,
}

/// What the delete leaves of a thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Destroyed,
    /// The restored object adopts it.
    Kept,
    /// It is kept, but a second object names it, which undo cannot bind to a new one.
    Unbound,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identifier {
    /// A JSON pointer into the object that names the thing.
    pub pointer: String,
    pub value: String,
}

impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&prose(&self.holds))?;
        if self.identity.is_empty() {
            return Ok(());
        }
        let values: Vec<_> = self.identity.iter().map(|identifier| prose(&identifier.value)).collect();
        write!(f, " ({})", values.join(", "))
    }
}

impl Note {
    pub fn to_stored(&self) -> Value {
        let mut value = json!(self);
        value["version"] = VERSION.into();
        value
    }

    /// `None` for one that is damaged or of a later version. Its object is then restored as any other, whose finalizer has run.
    pub fn from_stored(value: Value) -> Option<Self> {
        if value["version"] != VERSION {
            return None;
        }
        serde_json::from_value(value).ok()
    }

    /// Whether the patch that adopts sets or removes this annotation. Its controller then goes on to write it.
    pub fn adopts_by(&self, annotation: &str) -> bool {
        let patch = self.thing.as_ref().and_then(|thing| thing.adopt.as_ref());
        patch.is_some_and(|patch| patch["metadata"]["annotations"].get(annotation).is_some())
    }

    pub fn state(&self) -> Option<State> {
        self.thing.as_ref().map(|thing| thing.state)
    }
}

/// What a restore does with the object. No controller can make one with a note again as it was.
pub fn fate(object: &Object, json: &str, note: Option<&Note>) -> Fate {
    let ordinary = worth::fate(object, json);
    let Some(note) = note else { return ordinary };
    if worth::is_snapshot(&object.key) {
        return if snapshots::is_bound_again(&object.key, note) { Fate::Restored } else { Fate::WouldRunAgain };
    }
    let is_left_to_controller = matches!(ordinary, Fate::LeftToController | Fate::Forgotten);
    let is_workload = kinds::fixed(&object.key).remakes_children;
    if is_left_to_controller && !is_workload && !worth::has_run(object, json) { Fate::Restored } else { ordinary }
}

/// Why a restore cannot give the object back as it was, if it cannot.
pub fn caveat(object: &Object, json: &str, note: Option<&Note>) -> Option<String> {
    let Some(note) = note else { return worth::caveat(object, json) };
    match &note.thing {
        Some(thing) if thing.state == State::Destroyed => Some(format!("its delete destroyed {thing}, which is gone")),
        Some(thing) if thing.state == State::Unbound => {
            Some(format!("{thing} is kept, but undo cannot bind a new object to that"))
        }
        _ if worth::is_snapshot(&object.key) => snapshots::caveat(object, note),
        _ if fate(object, json, Some(note)) == Fate::WouldRunAgain => worth::caveat(object, json),
        // Its finalizers have only let go of the thing.
        Some(_) => None,
        None => composites::caveat(object, json, note),
    }
}

/// Turns the objects of one delete into those that adopt what it has kept.
pub fn prepare_adoption(objects: &mut [FullObject]) {
    for FullObject { value, outside, .. } in objects.iter_mut() {
        if let Some(Note { thing: Some(Thing { state: State::Kept, adopt: Some(patch), .. }), .. }) = outside {
            json_patch::merge(value, patch);
            // ACK adopts nothing for an object that has its finalizer. See `needAdoption` in
            // <https://github.com/aws-controllers-k8s/runtime/blob/v0.61.0/pkg/runtime/reconciler.go>
            json_patch::merge(value, &json!({"metadata": {"finalizers": null}}));
        }
    }
    snapshots::bind_again(objects);
}

/// A composite is saved with its claim, and again at its own delete, which does not show what it went with.
pub fn inherit(later: &mut FullObject, earlier: &FullObject) {
    if later.uid() == earlier.uid()
        && let Some(note) = &mut later.outside
        && let Some(Note { went_with, .. }) = &earlier.outside
        && went_with.len() > note.went_with.len()
    {
        note.went_with.clone_from(went_with);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_whole_and_a_later_one_is_passed_over() {
        let mut stored: Value =
            serde_json::from_str(include_str!("../../../tests/formats/undo-outside-v1.json")).unwrap();
        let note = Note::from_stored(stored.clone()).unwrap();
        assert_eq!(note.to_stored(), stored);
        assert_eq!(note.thing.unwrap().to_string(), "a bucket (arn:aws:s3:::logs)");
        stored["version"] = 2.into();
        assert!(Note::from_stored(stored).is_none());
    }
}
