//! What one delete would destroy outside the cluster. That is no hazard, since gcguard refuses it. The list tells
//! the user which objects still lack the setting that keeps their data.

use std::collections::BTreeMap;

use crate::model::{Decision, Destroyed, ObjectKey};

/// Each thing, with the other objects whose delete would take its holder along.
#[derive(Default)]
pub struct Exposure(pub BTreeMap<Destroyed, Vec<ObjectKey>>);

impl Exposure {
    pub fn note(&mut self, deleted: &ObjectKey, decision: &Decision) {
        for thing in decision.destroys() {
            let takers = self.0.entry(thing.clone()).or_default();
            if thing.holder != *deleted {
                takers.push(deleted.clone());
            }
        }
    }
}
