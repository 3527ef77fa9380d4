//! Pulumi leaves no mark on an object but a field manager, with a random name for each logical resource.

use crate::model::fields::{Leaves, Manager};
use crate::model::{Object, Proof};

/// More entries than any real object has. Pairs are compared, so the rest are passed over.
pub const MAX_MANAGERS: usize = 16;

pub fn is_resource_manager(name: &str) -> bool {
    let suffix = name.strip_prefix("pulumi-kubernetes-");
    suffix.is_some_and(|hex| hex.len() == 8 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))
}

/// The entry of a create by POST (provider 4.29 and later), which has this one name for every resource. The resource
/// folds it into an entry of its own at its first real update, but not in that update's preview.
pub fn is_creator(entry: &Manager) -> bool {
    entry.name == "pulumi-kubernetes" && entry.is_main() && !entry.is_apply()
}

/// The entries of the Pulumi resources that have applied the object.
pub fn managers(object: &Object) -> impl Iterator<Item = &Manager> {
    object.meta.managed_fields.iter().filter(|entry| has_applied(entry))
}

/// As [`managers`], and the entry of the resource that created the object.
pub fn writers(object: &Object) -> impl Iterator<Item = &Manager> {
    object.meta.managed_fields.iter().filter(|entry| has_applied(entry) || is_creator(entry))
}

pub fn has_applied(entry: &Manager) -> bool {
    entry.is_apply() && is_resource_manager(&entry.name)
}

/// Whether two sets of fields declare the same object. The share is of the larger set, or a Patch resource that
/// restates one value would count.
pub fn overlap(one: &Leaves, other: &Leaves) -> Option<Proof> {
    let shared = one.intersection(other).count();
    if shared * 2 >= one.len().max(other.len()) { Some(Proof::Strong) } else { (shared > 0).then_some(Proof::Weak) }
}

/// Whether an apply by a new manager changes the data of a ConfigMap or Secret. Pulumi replaces those for that, and
/// previews the replacement as an upsert, just as it does a rename. Most others fail validation first.
pub fn changes_data(old: &Object, new: &Object, manager: &str) -> bool {
    let keys = |object: &Object, name: &str| {
        let entry = managers(object).find(|entry| entry.name == name);
        entry.map(|entry| ["f:data", "f:binaryData"].map(|field| entry.below(&[field]))).unwrap_or_default()
    };
    let declared = keys(new, manager);
    // A changed value moves its key to the new manager.
    (old.key.is("", "ConfigMap") || old.key.is("", "Secret"))
        && managers(old).next().is_some()
        && !managers(old)
            .take(MAX_MANAGERS)
            .any(|first| keys(old, &first.name) == declared && keys(new, &first.name) == declared)
}
