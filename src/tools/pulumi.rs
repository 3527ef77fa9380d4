//! Pulumi keeps its state outside the cluster, and leaves no mark on an object but a field manager, with a random name
//! for each logical resource.
//! <https://github.com/pulumi/pulumi-kubernetes/blob/v4.32.0/provider/pkg/provider/provider.go>

use crate::model::fields::{Leaves, Manager};
use crate::model::shell::{self, kubectl};
use crate::model::{Message, Object, Proof, message, names};

/// The most field managers that are compared pair by pair. No real object has as many.
const MAX_MANAGERS: usize = 16;

pub fn is_resource_manager(name: &str) -> bool {
    let suffix = name.strip_prefix("pulumi-kubernetes-");
    suffix.is_some_and(|hex| hex.len() == 8 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))
}

/// A create by POST (provider 4.29 and later) has this one name for every resource. The resource folds it into a
/// manager of its own at its first real update, but not in that update's preview.
/// <https://github.com/pulumi/pulumi-kubernetes/blob/v4.32.0/provider/pkg/await/await.go>
fn is_creator(manager: &Manager) -> bool {
    manager.name == "pulumi-kubernetes" && manager.is_main() && !manager.is_apply()
}

fn has_applied(manager: &Manager) -> bool {
    manager.is_apply() && is_resource_manager(&manager.name)
}

fn has_written(manager: &Manager) -> bool {
    has_applied(manager) || is_creator(manager)
}

/// The Pulumi resources that have applied the object.
fn appliers(object: &Object) -> impl Iterator<Item = &Manager> {
    object.meta.managed_fields.iter().filter(|manager| has_applied(manager))
}

fn applier<'a>(object: &'a Object, name: &str) -> Option<&'a Manager> {
    appliers(object).find(|manager| manager.name == name)
}

/// Those that have applied the object, and the one that created it.
pub fn writers(object: &Object) -> impl Iterator<Item = &Manager> {
    object.meta.managed_fields.iter().filter(|manager| has_written(manager))
}

/// Whether two sets of fields declare the same object. The share is of the larger set, or a Patch resource that
/// restates one value would count.
fn overlap(one: &Leaves, other: &Leaves) -> Option<Proof> {
    let shared = one.intersection(other).count();
    if shared * 2 >= one.len().max(other.len()) {
        Some(Proof::Strong)
    } else if shared > 0 {
        Some(Proof::Weak)
    } else {
        None
    }
}

/// One Pulumi resource, as `managedFields` has it.
struct Writer<'a> {
    /// Its index in `managedFields`.
    index: usize,
    manager: &'a Manager,
    fields: Leaves,
}

impl Writer<'_> {
    fn contests(&self, other: &Self) -> Option<Proof> {
        if self.only_restates(other) || other.only_restates(self) {
            return Some(Proof::Strong);
        }
        overlap(&self.fields, &other.fields)
    }

    /// A create by POST owns every default too, so an upsert of the same object has a small share of its fields. What
    /// tells that upsert from a Patch resource is that it changed nothing, which leaves it without a time.
    fn only_restates(&self, creator: &Self) -> bool {
        is_creator(creator.manager)
            && self.manager.time.is_none()
            && self.fields.len() > 1
            && self.fields.is_subset(&creator.fields)
    }

    /// A JSON patch, because an empty apply would also remove the fields that only this manager has.
    fn removal(&self, object: &Object) -> Message {
        let path = format!("/metadata/managedFields/{}", self.index);
        let name = &self.manager.name;
        let steps =
            format!(r#"[{{"op":"test","path":"{path}/manager","value":"{name}"}},{{"op":"remove","path":"{path}"}}]"#);
        message![name.as_str(), " with ", kubectl("patch", &object.key, &["--type=json", "-p", &steps])]
    }
}

/// Two Pulumi resources that both declare an object.
pub struct Contest<'a> {
    pub proof: Proof,
    pub managers: [&'a str; 2],
    pub remedy: Message,
    pub more: Message,
}

pub fn contest(object: &Object) -> Option<Contest<'_>> {
    let written = object.meta.managed_fields.iter().enumerate().filter(|(_, manager)| has_written(manager));
    if written.clone().count() < 2 {
        return None;
    }
    let writers =
        written.take(MAX_MANAGERS).map(|(index, manager)| Writer { index, manager, fields: manager.leaves() });
    let writers: Vec<_> = writers.collect();
    let pairs = writers.iter().enumerate().flat_map(|(n, one)| writers[n + 1..].iter().map(move |other| (one, other)));
    // One manager appears once for each API version that it has updated.
    let pairs = pairs.filter(|(one, other)| one.manager.name != other.manager.name);
    let overlaps = pairs.filter_map(|(one, other)| Some((one.contests(other)?, one, other)));
    let (proof, one, other) = overlaps.min_by_key(|(proof, ..)| *proof == Proof::Weak)?;
    // Removing the manager first would let the retried delete through. Times do not tell which manager is stale, and
    // nor does the old resource's state if it was created by POST.
    let remedy = message![
        "First drop the old resource with pulumi state delete and its URN (after a forced replacement, import a stack \
         export without its entry marked delete). Then remove its field manager, as ",
        shell::about("gcguard", "explain", &object.key, &[]),
        " shows."
    ];
    let more = message![
        "Remove the one that is not the remaining resource's __fieldManager in pulumi stack export: ",
        one.removal(object),
        ", or ",
        other.removal(object)
    ];
    Some(Contest { proof, managers: [&one.manager.name, &other.manager.name], remedy, more })
}

/// The resource that already declares the object, if this update by `manager` is a second one adopting it.
pub fn adopted_from<'a>(old: &'a Object, new: &Object, manager: &str) -> Option<&'a Manager> {
    if !is_resource_manager(manager) || applier(old, manager).is_some() {
        return None;
    }
    let fields_now = |name: &str| applier(new, name).map(Manager::leaves);
    let declared = fields_now(manager);
    // A Patch resource is a second manager too. It adds fields or forces a few, so afterwards the two share next to
    // none.
    appliers(old).take(MAX_MANAGERS).find(|first| {
        declared.as_ref().is_none_or(|declared| {
            let kept = fields_now(&first.name).unwrap_or_default();
            declared.is_superset(&first.leaves()) || overlap(declared, &kept) == Some(Proof::Strong)
        })
    })
}

/// The resource that has the object does not always write under the name that `managedFields` knows it by. Where only
/// the preview is in doubt it passes, and the real write is judged.
pub fn may_be_the_same_resource(old: &Object, new: &Object, manager: &str, is_preview: bool) -> bool {
    if !is_resource_manager(manager) {
        return false;
    }
    if !old.meta.managed_fields.iter().any(|writer| is_creator(writer) && writer.has_annotation(names::OWNER)) {
        return is_preview && changes_data(old, new, manager);
    }
    // A CRD is updated by PUT, with no fold before it. An upsert is always an apply.
    is_preview || applier(new, manager).is_none()
}

/// Whether an apply by a new manager changes the data of a ConfigMap or Secret. Pulumi replaces those for that, and
/// previews the replacement as an upsert, just as it does a rename. Most others fail validation first.
/// <https://github.com/pulumi/pulumi-kubernetes/blob/v4.32.0/provider/pkg/provider/diff.go>
fn changes_data(old: &Object, new: &Object, manager: &str) -> bool {
    let keys = |object: &Object, name: &str| {
        let data_keys = |writer: &Manager| ["f:data", "f:binaryData"].map(|field| writer.below(&[field]));
        applier(object, name).map(data_keys).unwrap_or_default()
    };
    let declared = keys(new, manager);
    // A changed value moves its key to the new manager.
    let is_unchanged_for = |first: &Manager| keys(old, &first.name) == declared && keys(new, &first.name) == declared;
    let holds_data = old.key.is("", "ConfigMap") || old.key.is("", "Secret");
    holds_data && appliers(old).next().is_some() && !appliers(old).take(MAX_MANAGERS).any(is_unchanged_for)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn its_writers_are_its_appliers_and_its_creator() {
        let managers = [("pulumi-kubernetes", "Update"), ("pulumi-kubernetes-0000000a", "Apply"), ("kubectl", "Apply")];
        let managers = managers.map(|(manager, operation)| json!({"manager": manager, "operation": operation}));
        let json = json!({"metadata": {"name": "data", "managedFields": managers}}).to_string();
        let object = Object::parse("", "ConfigMap", &json).unwrap();
        let names: Vec<_> = writers(&object).map(|manager| manager.name.as_str()).collect();
        assert_eq!(names, ["pulumi-kubernetes", "pulumi-kubernetes-0000000a"]);
    }
}
