//! Objects that two owners have. Nothing happens until one of them lets go, and then it deletes what the other runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::hazard::{Check, Hazard};
use crate::cluster::index::Index;
use crate::decision::claims::{Claim, FoundClaims};
use crate::formats::text::{count, first_few};
use crate::model::shell::annotate;
use crate::model::{IndexView, Object, ObjectKey, Owner, OwnerId, RuleId, message};
use crate::tools::{Backing, Marks, adapter, advice};

#[derive(Default)]
pub struct SharedObjects {
    /// The objects, by the set of owners that claim them.
    shared: BTreeMap<BTreeSet<OwnerId>, Vec<Object>>,
    /// The owners that no controller reconciles, such as Helm releases, whose records can therefore be out of date.
    records: BTreeMap<OwnerId, Unattended>,
}

struct Unattended {
    owner: Arc<Owner>,
    /// What its uninstall would delete, though other owners have taken it over.
    lost: Vec<(BTreeSet<OwnerId>, Object)>,
    has_own_objects: bool,
}

impl SharedObjects {
    pub fn note(&mut self, object: &Object, claims: &FoundClaims, index: &Index) {
        let mut wanting: Vec<&Claim> = claims.wanting().collect();
        let listers = index.listers(&object.key).into_iter().collect::<BTreeSet<_>>();
        for owner in listers.iter().filter_map(|id| index.last_seen_owner(id)) {
            let is_going = claims.pruning().any(|claim| claim.owner.id == owner.id);
            if owner.anchor().is_some() || is_going || !adapter(owner.id.tool).judge.takes_along(&owner, object) {
                continue;
            }
            let still_wants = wanting.iter().any(|claim| claim.owner.id == owner.id);
            let has_taken_over = |claim: &&Claim| {
                claim.owner.id != owner.id
                    && (!still_wants || (claim.marks == Marks::This && claim.backing != Backing::Leftover))
            };
            let new_owners: BTreeSet<OwnerId> =
                claims.wanting().filter(has_taken_over).map(|claim| claim.owner.id.clone()).collect();
            let new = || Unattended { owner: owner.clone(), lost: Vec::new(), has_own_objects: false };
            let record = self.records.entry(owner.id.clone()).or_insert_with(new);
            if new_owners.is_empty() {
                record.has_own_objects = true;
            } else {
                record.lost.push((new_owners, object.clone()));
                wanting.retain(|claim| claim.owner.id != owner.id);
            }
        }
        if wanting.len() > 1 && !is_shared_on_purpose(object, &wanting, index) {
            self.shared
                .entry(wanting.iter().map(|claim| claim.owner.id.clone()).collect())
                .or_default()
                .push(object.clone());
        }
    }

    pub fn hazards(mut self) -> Vec<Hazard> {
        let mut hazards = Vec::new();
        for record in self.records.into_values() {
            if !record.has_own_objects {
                hazards.extend(leftover(&record));
                continue;
            }
            // It is still in use, so it must not be forgotten.
            for (mut owners, object) in record.lost {
                owners.insert(record.owner.id.clone());
                self.shared.entry(owners).or_default().push(object);
            }
        }
        hazards.extend(self.shared.iter().filter_map(|(owners, objects)| double_claim(owners, objects)));
        hazards
    }
}

/// The marks of one tool name them all, as KubeVela's do for a shared resource. That tool deletes it with the last.
fn is_shared_on_purpose(object: &Object, wanting: &[&Claim], index: &Index) -> bool {
    let Some(first) = wanting.first() else { return false };
    let marked = first.adapter().reader.marked_owners(object, &[], &index.settings());
    wanting.iter().all(|claim| marked.contains(&claim.owner.id) && claim.backing != Backing::Leftover)
}

fn names<'a>(keys: impl ExactSizeIterator<Item = &'a ObjectKey>) -> String {
    let total = keys.len();
    first_few(keys, total)
}

fn double_claim(owners: &BTreeSet<OwnerId>, objects: &[Object]) -> Option<Hazard> {
    let first = objects.first()?;
    let summary = format!(
        "{} each have {}. The first to drop {} will delete what the others still run.",
        first_few(owners, owners.len()),
        names(objects.iter().map(|object| &object.key)),
        if objects.len() == 1 { "it" } else { "them" },
    );
    let keeps: BTreeSet<String> =
        owners.iter().filter_map(|owner| adapter(owner.tool).advisor.keep_mark(first)).collect();
    let mut fix = message!["Leave each object in one source only."];
    if !keeps.is_empty() {
        let keep = annotate(first, &keeps.iter().map(String::as_str).collect::<Vec<_>>());
        fix = message![
            fix,
            " Before you take one out of the others, tell the tools to leave it in place, as with ",
            keep
        ];
    }
    Some(Hazard {
        rule: Some(RuleId::SharedObject),
        objects: objects.iter().map(|object| object.key.clone()).collect(),
        owners: owners.iter().cloned().collect(),
        ..Hazard::new(Check::DoubleClaim, &first.key, summary, fix)
    })
}

fn leftover(Unattended { owner, lost, .. }: &Unattended) -> Option<Hazard> {
    let forget = advice(owner).forget?;
    let (_, first) = lost.first()?;
    let new_owners: BTreeSet<&OwnerId> = lost.iter().flat_map(|(new_owners, _)| new_owners).collect();
    let summary = format!(
        "{} looks left over: {} took over {} that it lists, and uninstalling it would delete {}.",
        owner.id,
        first_few(&new_owners, new_owners.len()),
        count(lost.len(), "object"),
        names(lost.iter().map(|(_, object)| &object.key)),
    );
    let fix = message!["If nobody upgrades the release any more, delete only its records, with ", forget];
    Some(Hazard {
        rule: Some(RuleId::SharedObject),
        objects: lost.iter().map(|(_, object)| object.key.clone()).collect(),
        owners: [&owner.id].into_iter().chain(new_owners).cloned().collect(),
        ..Hazard::new(Check::LeftoverRecord, &first.key, summary, fix)
    })
}
