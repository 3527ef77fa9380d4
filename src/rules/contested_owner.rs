//! `contested-owner`: two Pulumi resources both declare the object, or Kusion last applied it under another API version.

use super::{Case, pulumi};
use crate::commands::{kubectl, to_delete_anyway};
use crate::model::fields::{Leaves, Manager};
use crate::model::{Finding, Known, Object, Proof, RuleId};
use crate::text::prose;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(case: &Case) -> Known<Option<Finding>> {
    Ok(between_pulumi_resources(case.object).or_else(|| between_kusion_versions(case)))
}

/// One Pulumi resource's entry in `managedFields`.
struct Declaration<'a> {
    place: usize,
    entry: &'a Manager,
    fields: Leaves,
}

impl Declaration<'_> {
    fn contests(&self, other: &Self) -> Option<Proof> {
        if self.only_restates(other) || other.only_restates(self) {
            return Some(Proof::Strong);
        }
        pulumi::overlap(&self.fields, &other.fields)
    }

    /// A create by POST owns every default too, so an upsert of the same object has a small share of its fields. What
    /// tells that upsert from a Patch resource is that it changed nothing, which leaves its entry without a time.
    fn only_restates(&self, creator: &Self) -> bool {
        pulumi::is_creator(creator.entry)
            && self.entry.time.is_none()
            && self.fields.len() > 1
            && self.fields.is_subset(&creator.fields)
    }
}

fn between_pulumi_resources(object: &Object) -> Option<Finding> {
    let entries = object.meta.managed_fields.iter().enumerate();
    let entries = entries.filter(|(_, entry)| pulumi::has_applied(entry) || pulumi::is_creator(entry));
    entries.clone().nth(1)?;
    let declared =
        entries.take(pulumi::MAX_MANAGERS).map(|(place, entry)| Declaration { place, entry, fields: entry.leaves() });
    let declared: Vec<_> = declared.collect();
    let pairs =
        declared.iter().enumerate().flat_map(|(n, one)| declared[n + 1..].iter().map(move |other| (one, other)));
    // One manager has an Update entry for each API version that it has written.
    let pairs = pairs.filter(|(one, other)| one.entry.name != other.entry.name);
    let overlaps = pairs.filter_map(|(one, other)| Some((one.contests(other)?, one, other)));
    let (proof, one, other) = overlaps.min_by_key(|(proof, ..)| *proof == Proof::Weak)?;
    let summary = format!(
        "{} is declared by two Pulumi resources (field managers {} and {}), as after a rename without an alias. \
         Deleting it for one would take it from the other.",
        object.key, one.entry.name, other.entry.name,
    );
    // The other order would let the retried delete through. Times do not tell which entry is the stale one, and nor
    // does the old resource's state if it was created by POST.
    let remedy = format!(
        "First drop the old resource with pulumi state delete and its URN (after a forced replacement, import a stack \
         export without its entry marked delete). Only then remove the manager that is not the remaining resource's \
         __fieldManager in pulumi stack export: {} with {}, or {} with {}",
        one.entry.name,
        remove_entry(object, one.place, one.entry),
        other.entry.name,
        remove_entry(object, other.place, other.entry),
    );
    Some(Finding { proof, ..Finding::new(RuleId::ContestedOwner, summary, remedy) })
}

/// A JSON patch, because an empty apply would also remove the fields that only this manager has.
fn remove_entry(object: &Object, place: usize, manager: &Manager) -> String {
    let path = format!("/metadata/managedFields/{place}");
    let steps = format!(
        r#"[{{"op":"test","path":"{path}/manager","value":"{}"}},{{"op":"remove","path":"{path}"}}]"#,
        manager.name
    );
    kubectl("patch", &object.key, &["--type=json", "-p", &steps])
}

/// Kusion's ids hold the API version, so a version change is an update and a delete of one object, in no fixed order.
fn between_kusion_versions(case: &Case) -> Option<Finding> {
    let version = |entry: &Manager| entry.api_version.rsplit('/').next().unwrap_or_default().to_owned();
    let entries = || case.object.meta.managed_fields.iter().filter(|entry| entry.name == "kusion" && entry.is_main());
    // Within one second, the later version is taken to be the later write.
    let last = entries().max_by_key(|entry| (entry.time, kube_priority(&version(entry))))?;
    if version(last) == case.request.version || !entries().any(|entry| version(entry) == case.request.version) {
        return None;
    }
    let summary = format!(
        "Kusion last applied {} as {}, and this delete is of the same object under its old version, {}.",
        case.object.key,
        prose(&last.api_version),
        prose(&case.request.version),
    );
    let remedy = format!(
        "Kusion has no command to edit its state: in the newest stored release, remove the resource with the old \
         version's id, and that id from any dependsOn, then apply again. {}",
        to_delete_anyway(case.object),
    );
    Some(Finding::new(RuleId::ContestedOwner, summary, remedy))
}

/// Orders `v1alpha1`, `v1beta1`, `v1`, `v2beta1`, `v2` by age.
fn kube_priority(version: &str) -> (u32, bool, String) {
    let rest = version.trim_start_matches('v');
    let (major, stage) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (major.parse().unwrap_or_default(), stage.is_empty(), stage.into())
}
