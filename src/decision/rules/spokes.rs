//! Checks of `data-loss`, `namespace-in-use` and `crd-in-use` on a hub: the delete takes an owner that deploys to another
//! cluster. They go by the hub's records alone. The spoke sees more, but only once the app is half deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Case;
use crate::decision::impact::{Goal, remote};
use crate::formats::text::prose;
use crate::model::shell::to_delete_anyway;
use crate::model::{
    Finding, Intent, Known, Message, Object, ObjectKey, Owner, OwnerClaim, OwnerId, Recheck, RuleId, Summary, message,
};
use crate::tools::argocd::set_at;
use crate::tools::{RemoteEntry, remote_entries, status};

/// An object on a spoke.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Remote {
    spoke: String,
    key: ObjectKey,
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} on {}", self.key, prose(&self.spoke))
    }
}

impl From<RemoteEntry> for Remote {
    fn from(RemoteEntry { spoke, key, .. }: RemoteEntry) -> Self {
        Self { spoke, key }
    }
}

/// What the delete takes on spokes, of the kinds that hold data or other objects.
#[derive(Default)]
struct Going {
    owners: BTreeSet<OwnerId>,
    objects: BTreeSet<Remote>,
}

pub fn check_data(case: &Case) -> Known<Option<Finding>> {
    let going = Going::of(case)?;
    let kinds = case.kinds();
    let holds_data = |key: &ObjectKey| key.is_pvc() || kinds.is_data_kind(key);
    // These make claims that no record lists, and that go with the Namespace.
    let has_data = |key: &ObjectKey| holds_data(key) || key.is("apps", "StatefulSet") || kinds.may_wipe_claims(key);
    let inside = going.held_by(case, ObjectKey::is_namespace, &has_data).into_keys();
    let listed = going.objects.iter().filter(|object| holds_data(&object.key)).cloned();
    let at_stake: BTreeSet<Remote> = listed.chain(inside).collect();
    if at_stake.is_empty() {
        return Ok(None);
    }
    let start = Summary::of_deleting(&case.object.key, "delete what may hold data:");
    let first = "If that is meant, allow it on the spoke first, or the app stays half deleted. ";
    let finding = Finding::listing(RuleId::DataLoss, start, &at_stake, at_stake.len(), remedy(case, first));
    Ok(Some(going.complete(finding)))
}

pub fn check_namespaces(case: &Case) -> Known<Option<Finding>> {
    check_containers(case, RuleId::NamespaceInUse, ObjectKey::is_namespace)
}

pub fn check_crds(case: &Case) -> Known<Option<Finding>> {
    check_containers(case, RuleId::CrdInUse, ObjectKey::is_crd)
}

fn check_containers(case: &Case, rule: RuleId, is_meant: fn(&ObjectKey) -> bool) -> Known<Option<Finding>> {
    let going = Going::of(case)?;
    let containers: Vec<&Remote> = going.objects.iter().filter(|object| is_meant(&object.key)).collect();
    if containers.is_empty() {
        return Ok(None);
    }
    let key = &case.object.key;
    let mut wanted = going.held_by(case, is_meant, &|_| true);
    wanted.retain(|_, owners| !owners.is_empty());
    // So far the walk has left out the owners that have nothing of note.
    if !wanted.is_empty() {
        let taken = case.impact(Goal::Owners)?.taken;
        let records = taken.keys().filter_map(|key| case.facts.index().record_at(key));
        let going: BTreeSet<OwnerId> = records.map(|record| record.owner.clone()).collect();
        for owners in wanted.values_mut() {
            owners.retain(|owner| !going.contains(owner));
        }
        wanted.retain(|_, owners| !owners.is_empty());
    }
    let finding = if wanted.is_empty() {
        let start = Summary::of_deleting(key, "delete, with whatever else is in there,");
        Finding::listing(rule, start, &containers, containers.len(), Message::default()).weak_if(true)
    } else {
        let names =
            wanted.iter().filter_map(|(object, owners)| Some(format!("{object} (wanted by {})", owners.first()?)));
        let start = Summary::of_deleting(key, "delete what holds");
        Finding::listing(rule, start, names, wanted.len(), remedy(case, "Move or delete those apps first. "))
    };
    Ok(Some(going.complete(finding)))
}

fn remedy(case: &Case, first: &str) -> Message {
    message![first, to_delete_anyway(case.object)]
}

impl Going {
    fn of(case: &Case) -> Known<Self> {
        let index = case.facts.index();
        let key = &case.object.key;
        let mut going = Self::default();
        if case.request.record.is_none() && !key.is_namespace() && index.dependents(key).is_empty() {
            return Ok(going);
        }
        let impact = case.impact(Goal::Spokes)?;
        for anchor in impact.taken.values().map(|taken| &*taken.object).chain([case.object]) {
            let own = case.request.record.as_ref().filter(|record| record.key == anchor.key);
            let Some(owner) = remote::owner_at(index, &anchor.key, own) else { continue };
            let entries = remote::deleted_with(&owner, index, case.policy);
            if !entries.is_empty() && !is_preview(case, anchor)? {
                going.objects.extend(entries.into_iter().map(Remote::from));
            }
            going.owners.insert(owner.id);
        }
        Ok(going)
    }

    /// What the hub's records list inside the Namespaces or CRDs that go, each with the other owners that want it.
    fn held_by(
        &self,
        case: &Case,
        is_container: fn(&ObjectKey) -> bool,
        is_meant: &dyn Fn(&ObjectKey) -> bool,
    ) -> BTreeMap<Remote, BTreeSet<OwnerId>> {
        let containers: Vec<&Remote> = self.objects.iter().filter(|object| is_container(&object.key)).collect();
        let mut held = BTreeMap::new();
        if containers.is_empty() {
            return held;
        }
        let index = case.facts.index();
        let keys: BTreeSet<&ObjectKey> = containers.iter().map(|container| &container.key).collect();
        let may_be_held = |key: &ObjectKey| is_meant(key) && keys.iter().any(|container| holds(container, key));
        for record in index.all_records() {
            for entry in remote_entries(&record, case.finder.settings(), &may_be_held) {
                if containers.iter().any(|it| it.spoke == entry.spoke && holds(&it.key, &entry.key)) {
                    let is_leaving = record.anchor.as_ref().is_some_and(Object::is_terminating);
                    let stays = !is_leaving && !self.owners.contains(&record.owner);
                    let wanted_by: &mut BTreeSet<OwnerId> = held.entry(entry.into()).or_default();
                    if stays {
                        wanted_by.insert(record.owner.clone());
                    }
                }
            }
        }
        held
    }

    /// A parent deletes its children one by one, and a cluster's Secret goes a moment before its apps.
    fn complete(&self, finding: Finding) -> Finding {
        let owners = self.owners.iter().map(|owner| OwnerClaim { owner: owner.clone(), intent: Intent::Dropping });
        Finding { owners: owners.collect(), recheck: Recheck::AfterAPause, ..finding }
    }
}

/// A record does not give a CRD's kind, so that is taken from its name: the plural nearly always starts as the kind does.
fn holds(container: &ObjectKey, key: &ObjectKey) -> bool {
    if container.is_namespace() {
        return key.namespace() == container.name() && !key.is_namespace() && !key.is_crd();
    }
    container.name().split_once('.').is_some_and(|(plural, group)| {
        let kind = key.kind().to_lowercase();
        let ending = plural.strip_prefix(kind.trim_end_matches('y'));
        group == key.group() && ending.is_some_and(|ending| ["", "s", "es", "ys", "ies"].contains(&ending))
    })
}

/// Previews come and go with pull requests. The spoke tells their namespaces by a label, which the hub cannot see.
fn is_preview(case: &Case, anchor: &Object) -> Known<bool> {
    let generators = anchor.parents().into_iter().filter_map(|key| set_at(&key));
    for parent in generators.chain(case.facts.index().listers(&anchor.key)) {
        if case.facts.owners(&parent)?.iter().any(|parent: &Arc<Owner>| status(parent).makes_previews) {
            return Ok(true);
        }
    }
    Ok(false)
}
