//! What a hub has deployed, and is not guarded because the hub's user is not known.

use std::collections::{BTreeMap, BTreeSet};

use super::hazard::{Check, Hazard};
use crate::cluster::index::Index;
use crate::decision::claims::{FoundClaims, Standing};
use crate::formats::text::{count, first_few};
use crate::model::shell::command;
use crate::model::{Message, Object, ObjectKey, OwnerId, Tool, message};

#[derive(Default)]
pub struct UnknownHubs(BTreeMap<Tool, (BTreeSet<OwnerId>, Vec<ObjectKey>)>);

impl UnknownHubs {
    pub fn note(&mut self, object: &Object, claims: &FoundClaims) {
        if let Some(marked) = claims.by_marks.as_ref().filter(|marked| marked.standing == Standing::LacksHub) {
            let (owners, objects) = self.0.entry(marked.claim.owner.id.tool).or_default();
            owners.insert(marked.claim.owner.id.clone());
            objects.push(object.key.clone());
        }
    }

    /// Where the tool runs in this cluster, the marks are more likely those of an owner that has gone, as for a stray.
    pub fn hazard(mut self, index: &Index) -> Option<Hazard> {
        for owner in index.all_owners() {
            self.0.remove(&owner.id.tool);
        }
        let owners: Vec<OwnerId> = self.0.values().flat_map(|(owners, _)| owners).cloned().collect();
        let objects: Vec<ObjectKey> = self.0.into_values().flat_map(|(_, objects)| objects).collect();
        let summary = format!(
            "No record here is of {}, so a hub seems to have deployed {}. Anyone can delete what it has, since its user is not known.",
            first_few(&owners, owners.len()),
            count(objects.len(), "object"),
        );
        let hazard = Hazard::new(Check::UnknownHub, objects.first()?, summary, fix(None));
        Some(Hazard { is_warning: true, objects, owners, ..hazard })
    }
}

/// `entry` names those who have deleted such objects.
pub fn fix(entry: Option<&str>) -> Message {
    match entry {
        Some(entry) => format!("Keep only the hubs' own users, and add this to the policy: {entry}").into(),
        None => message![
            "Once the hub has pruned something, ",
            command(["gcguard", "audit", "--summary"]),
            " names its user. Add that to the policy: hubs: {users: [NAME]}"
        ],
    }
}
