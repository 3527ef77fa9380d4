//! `metadata.managedFields`: who set what. A manager's fields stay unparsed until a rule asks.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Below this depth a subtree counts as one field, which bounds the work on a hostile object.
const MAX_DEPTH: usize = 32;

/// Fields, each as a hash of its path. The paths themselves would repeat a long key for every field below it.
pub type Leaves = BTreeSet<u64>;

type Node<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manager {
    #[serde(rename = "manager")]
    pub name: String,
    operation: String,
    pub api_version: String,
    pub time: Option<Timestamp>,
    subresource: String,
    fields_v1: Option<Box<RawValue>>,
}

fn children(node: &RawValue) -> Node<'_> {
    serde_json::from_str(node.get()).unwrap_or_default()
}

impl Manager {
    /// Whether it wrote the object itself, not its status or scale.
    pub fn is_main(&self) -> bool {
        self.subresource.is_empty()
    }

    /// Whether it has been edited by hand: the API server writes only the operations `Apply` and `Update`.
    pub fn is_garbled(&self) -> bool {
        !matches!(self.operation.as_str(), "Apply" | "Update" | "")
    }

    /// Frees the fields, and keeps who wrote and when.
    pub fn forget_fields(&mut self) {
        self.fields_v1 = None;
    }

    pub fn is_apply(&self) -> bool {
        self.is_main() && self.operation == "Apply"
    }

    /// The steps that it has right below `path`, as in `["f:metadata", "f:labels"]`.
    pub fn below(&self, path: &[&str]) -> BTreeSet<String> {
        let root = self.fields_v1.as_deref().map(children).unwrap_or_default();
        let node = path.iter().fold(root, |node, step| node.get(*step).copied().map(children).unwrap_or_default());
        node.into_keys().collect()
    }

    pub fn has_annotation(&self, key: &str) -> bool {
        self.below(&["f:metadata", "f:annotations"]).contains(&format!("f:{key}"))
    }

    pub fn has_label(&self, key: &str) -> bool {
        self.below(&["f:metadata", "f:labels"]).contains(&format!("f:{key}"))
    }

    /// The fields that carry a value of this manager's choosing: no `.` markers, list items or list keys, which two
    /// managers share merely by touching the same list item.
    pub fn leaves(&self) -> Leaves {
        let mut leaves = Leaves::new();
        if let Some(root) = &self.fields_v1 {
            collect_leaves(children(root), 0, 0, &mut leaves);
        }
        leaves
    }
}

fn collect_leaves(node: Node<'_>, path: u64, depth: usize, leaves: &mut Leaves) {
    for (step, child) in node {
        if step == "." {
            continue;
        }
        let mut hasher = DefaultHasher::new();
        (path, &step).hash(&mut hasher);
        let path = hasher.finish();
        let mut below = if depth < MAX_DEPTH { children(child) } else { Node::new() };
        if let Some(list_key) = step.strip_prefix("k:") {
            for field in serde_json::from_str::<Node>(list_key).unwrap_or_default().keys() {
                below.remove(&format!("f:{field}"));
            }
        } else if below.is_empty() {
            leaves.insert(path);
            continue;
        }
        collect_leaves(below, path, depth + 1, leaves);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manager(fields: &str) -> Manager {
        serde_json::from_str(&format!(r#"{{"manager":"m","fieldsV1":{fields}}}"#)).unwrap()
    }

    #[test]
    fn markers_and_list_keys_are_not_leaves() {
        let entry = manager(r#"{"f:spec":{".":{},"f:c":{"k:{\"name\":\"web\"}":{".":{},"f:name":{},"f:image":{}}}}}"#);
        let image_of =
            |name| manager(&format!(r#"{{"f:spec":{{"f:c":{{"k:{{\"name\":\"{name}\"}}":{{"f:image":{{}}}}}}}}}}"#));
        assert_eq!((entry.leaves().len(), entry.leaves()), (1, image_of("web").leaves()));
        assert_ne!(entry.leaves(), image_of("api").leaves());
    }

    #[test]
    fn the_deepest_storable_object_has_a_leaf() {
        let fields = format!("{}{{}}{}", r#"{"f:a":"#.repeat(9_000), "}".repeat(9_000));
        assert_eq!(manager(&fields).leaves().len(), 1);
    }
}
