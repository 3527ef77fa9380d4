//! `foreign-metadata`: a listed field manager removes a label, annotation, finalizer or owner reference that it never set.

use std::collections::BTreeSet;

use super::{Case, Rule};
use crate::formats::text::prose;
use crate::model::shell::allow;
use crate::model::{Finding, Known, Object, Operation, RuleId, Summary, message, names, signature};
use crate::tools::kusion;

pub const RULE: Rule = Rule { on_write: &[check], ..Rule::named(RuleId::ForeignMetadata) };

/// Annotations that are no loss, since their writers put them back.
const DISPOSABLE: &[&str] = &[
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// One part of the metadata.
struct Part {
    noun: &'static str,
    field: &'static str,
    /// Each item's step in `managedFields`, and its name for people.
    items: fn(&Object) -> Vec<(String, String)>,
}

fn keys<'a>(keys: impl Iterator<Item = &'a String>) -> Vec<(String, String)> {
    // An override is only ever meant to last a while.
    let is_lasting = |key: &&String| !DISPOSABLE.contains(&key.as_str()) && !signature::KEYS.contains(&key.as_str());
    keys.filter(is_lasting).map(|key| (format!("f:{key}"), key.clone())).collect()
}

const PARTS: [Part; 4] = [
    Part { noun: "label", field: "f:labels", items: |object| keys(object.meta.labels.keys()) },
    Part { noun: "annotation", field: "f:annotations", items: |object| keys(object.meta.annotations.keys()) },
    Part {
        noun: "finalizer",
        field: "f:finalizers",
        items: |object| object.meta.finalizers.iter().map(|name| (format!(r#"v:"{name}""#), name.clone())).collect(),
    },
    Part {
        noun: "owner reference to",
        field: "f:ownerReferences",
        items: |object| {
            let owners = object.meta.owner_references.iter();
            owners
                .map(|owner| (format!(r#"k:{{"uid":"{}"}}"#, owner.uid), format!("{} {}", owner.kind, owner.name)))
                .collect()
        },
    },
];

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(case: &Case) -> Known<Option<Finding>> {
    let Operation::Update { new, field_manager: Some(manager) } = &case.request.operation else { return Ok(None) };
    let old = case.object;
    // With no managedFields, tracking is off and nothing can be known.
    if !case.policy.foreign_metadata.managers.contains(manager) || old.meta.managed_fields.is_empty() {
        return Ok(None);
    }
    let mut lost = Vec::new();
    for part in &PARTS {
        // "Owned by someone else" would not do: what a mutating webhook adds is owned by nobody.
        let own = old.meta.managed_fields.iter().filter(|it| it.name == *manager);
        let mut harmless: BTreeSet<String> = own.flat_map(|it| it.below(&["f:metadata", part.field])).collect();
        harmless.extend((part.items)(new).into_iter().map(|(step, _)| step));
        let removed = (part.items)(old).into_iter().filter(|(step, _)| !harmless.contains(step));
        lost.extend(removed.map(|(_, name)| format!("the {} {}", part.noun, prose(&name))));
    }
    if lost.is_empty() {
        return Ok(None);
    }
    let manager = prose(manager);
    let start = Summary::predicting("This update", format!("strip {} of what {manager} never set:", old.key));
    let remedy = message![
        kusion::KEEP_FOREIGN_METADATA,
        "; or let one write through and add them back afterwards: ",
        allow(old, names::ALLOW_UPDATE)
    ];
    Ok(Some(Finding::listing(RuleId::ForeignMetadata, start, &lost, lost.len(), remedy)))
}
