//! `data-loss`: the delete is of a bound PVC whose volume would be reclaimed, or of a Namespace or an owner that would
//! take such a PVC with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cascade::all;
use super::{Case, way_out};
use crate::commands::kubectl;
use crate::model::{Detail, EntryState, Finding, Known, Listing, Object, ObjectKey, Owner, Resource, RuleId};
use crate::text::{first_few, prose};
use crate::trackers::{Role, adapter, record_kinds};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let mut claims = Vec::new();
    bound_claims(case, case.object, &mut BTreeSet::new(), &mut claims)?;
    let volumes = all(claims.iter().map(|(_, volume)| case.facts.object(Resource::volumes(), "", volume)))?;
    let reclaimed = claims.into_iter().zip(volumes).filter_map(|((claim, _), volume)| Some((claim, volume?)));
    let lost: Vec<_> = reclaimed.filter(|(_, volume)| matches!(volume.detail, Detail::Reclaimed)).collect();
    let Some((_, first_volume)) = lost.first() else { return Ok(None) };

    let names = lost.iter().map(|(claim, volume)| format!("{claim} (volume {})", prose(volume.key.name())));
    let summary = format!("Deleting {} would wipe the data of {}.", case.object.key, first_few(names, lost.len()));
    let retain = kubectl("patch", &first_volume.key, &["-p", r#"{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}"#]);
    let claims = case.claims()?;
    let remedy = format!("To keep the data, retain each volume first, as with {retain}. {}", way_out(case, claims));
    Ok(Some(Finding {
        owners: claims.summaries(),
        at_stake: lost.into_iter().map(|(claim, _)| claim).filter(|claim| *claim != case.object.key).collect(),
        ..Finding::new(RuleId::DataLoss, summary, remedy)
    }))
}

/// Collects the bound PVCs that go with `object`, each with the name of its volume.
fn bound_claims(
    case: &Case,
    object: &Object,
    seen: &mut BTreeSet<ObjectKey>,
    found: &mut Vec<(ObjectKey, String)>,
) -> Known<()> {
    let is_holder = object.key.is_volume_claim() || object.key.is_namespace() || anchor_resource(&object.key).is_some();
    if !is_holder || object.is_terminating() || !seen.insert(object.key.clone()) {
        return Ok(());
    }
    if let Detail::BoundTo { volume } = &object.detail {
        found.push((object.key.clone(), volume.clone()));
    } else if object.key.is_namespace() {
        let claims = case.facts.contents(Listing::VolumeClaims(object.key.name().into()))?;
        all(claims.objects.iter().map(|claim| bound_claims(case, claim, seen, found)))?;
    } else if let Some(owner) = case.facts.owner_behind(&object.key, case.request)?
        && case.policy.reads(owner.id.tool)
    {
        let taken = taken_along(case, &owner)?;
        all(taken.iter().map(|inner| bound_claims(case, inner, seen, found)))?;
    }
    Ok(())
}

fn anchor_resource(key: &ObjectKey) -> Option<Resource> {
    let kind = record_kinds().find(|kind| kind.role == Role::Anchor && kind.holds(key))?;
    Some(Resource::new(kind.group, kind.versions.first()?, kind.kind, kind.plural))
}

/// The PVCs, Namespaces and further owners that go with an owner.
fn taken_along(case: &Case, owner: &Owner) -> Known<Vec<Arc<Object>>> {
    let live: BTreeSet<&ObjectKey> =
        owner.entries().filter(|it| it.state == EntryState::Live).map(|it| &it.key).collect();
    let holders = live.into_iter().filter_map(|key| {
        if key.is_namespace() {
            return Some(case.facts.namespace(key.name()));
        }
        let resource = if key.is_volume_claim() { Resource::volume_claims() } else { anchor_resource(key)? };
        Some(case.facts.object(resource, key.namespace(), key.name()))
    });
    Ok(all(holders)?.into_iter().flatten().filter(|object| adapter(owner.id.tool).takes_along(owner, object)).collect())
}
