//! Tools that keep no list, and find their objects by a label. Nothing shows what they want, so they make no claim: their
//! marks only group objects into apps. The object in which such a tool keeps an app's settings gives the app its name.

pub mod apply_set;
pub mod kapp;

use super::{Advice, Advisor, Context, Judge, Midway, Planner, Position, Retry};
use crate::model::{Change, Message, Object, Owner, OwnerId, Record, Settings, Tool};

/// All of an adapter but its reader.
struct Listless;

/// The value of the label that an app's objects have.
struct AppLabel(Box<str>);

fn app_record(object: &Object, owner: OwnerId, label: &str) -> Record {
    Record::new(&object.key, owner, AppLabel(label.into()), Vec::new())
}

/// The app whose objects have this label. If its own object has gone, or cannot be read, the label is its name.
fn app_labelled(tool: Tool, label: &str, settings: &Settings) -> Option<OwnerId> {
    let has_it = |record: &&std::sync::Arc<Record>| {
        record.owner.tool == tool && record.state::<AppLabel>().is_some_and(|own| *own.0 == *label)
    };
    match settings.records.values().find(has_it) {
        Some(record) => Some(record.owner.clone()),
        None => super::is_label_value(label).then(|| OwnerId::new(tool, "", label)),
    }
}

impl Judge for Listless {
    fn claim(&self, _: &Owner, _: &Context) -> Option<Position> {
        None
    }

    fn takes_along(&self, _: &Owner, _: &Object) -> bool {
        false
    }

    fn spares(&self, _: &Owner, _: &Object) -> bool {
        false
    }
}

impl Planner for Listless {
    fn midway(&self, _: &Owner, _: &Change) -> Option<Midway> {
        None
    }

    fn deletes(&self, _: &Owner, _: &Change, _: &Object) -> bool {
        false
    }
}

impl Advisor for Listless {
    fn way_out(&self, _: &Owner, _: &Object) -> Message {
        "To keep it, put it back in the app's files".into()
    }

    fn advice(&self, _: &Owner) -> Advice {
        Advice {
            after_undo: "prunes them again at its next run, unless they are back in its files.",
            ..Advice::new("take it out of the app's files", "apply them again")
        }
    }

    fn retry(&self, _: &OwnerId) -> Retry {
        Retry::by_hand("run the same command again.")
    }
}
