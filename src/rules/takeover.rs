//! `takeover`: an update changes or removes the owner annotation, by a field manager that does not own it. Or a second
//! Pulumi resource starts to declare an object that has no annotation.

use super::{Case, pulumi};
use crate::commands::allow;
use crate::model::fields::Manager;
use crate::model::{Action, Finding, Known, Object, Operation, Proof, RuleId, names};
use crate::text::prose;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(case: &Case) -> Known<Option<Finding>> {
    let Operation::Update { new, field_manager } = &case.request.operation else { return Ok(None) };
    let (old, manager) = (case.object, field_manager.as_deref());
    let finding = match old.annotation(names::OWNER) {
        // An object with a controller inherits the annotation, and every change to it.
        Some(_) if old.has_controller() => None,
        Some(owner) => of_declared_owner(old, owner, new, manager),
        None => manager.and_then(|manager| by_second_pulumi_resource(case, new, manager)),
    };
    Ok(finding.filter(|_| !manager.is_some_and(|manager| may_be_the_same_pulumi_resource(case, new, manager))))
}

fn holds_annotation(entry: &Manager) -> bool {
    entry.below(&["f:metadata", "f:annotations"]).contains(&format!("f:{}", names::OWNER))
}

/// The resource that has the object does not always write under the name that `managedFields` knows it by. Where only
/// the preview is in doubt it passes, and the real write is judged.
fn may_be_the_same_pulumi_resource(case: &Case, new: &Object, manager: &str) -> bool {
    if !pulumi::is_resource_manager(manager) {
        return false;
    }
    let old = case.object;
    if !old.meta.managed_fields.iter().any(|entry| pulumi::is_creator(entry) && holds_annotation(entry)) {
        return case.request.dry_run && pulumi::changes_data(old, new, manager);
    }
    // A CRD is updated by PUT, with no fold before it. An upsert is always an apply.
    case.request.dry_run || !pulumi::managers(new).any(|entry| entry.name == manager)
}

fn of_declared_owner(old: &Object, owner: &str, new: &Object, manager: Option<&str>) -> Option<Finding> {
    let change = match new.annotation(names::OWNER) {
        Some(same) if same == owner => return None,
        Some(other) => format!("hand it to {}", prose(other)),
        None => "remove that mark".into(),
    };
    let mut own_entries = old.meta.managed_fields.iter().filter(|entry| Some(entry.name.as_str()) == manager);
    if own_entries.any(holds_annotation) {
        return None;
    }
    // A preview's Pulumi manager has a new random name each time, which would say nothing.
    let writer = match manager {
        Some(name) if pulumi::is_resource_manager(name) => "another Pulumi resource".into(),
        Some(name) => format!("field manager {}, which did not set it,", prose(name)),
        None => "a writer that names no field manager".into(),
    };
    let summary = format!(
        "{} belongs to {}, and {writer} would {change}. The old owner could then delete it.",
        old.key,
        prose(owner)
    );
    Some(Finding::new(RuleId::Takeover, summary, remedy(old)).weak_if(manager.is_none()))
}

fn by_second_pulumi_resource(case: &Case, new: &Object, manager: &str) -> Option<Finding> {
    let old = case.object;
    if !pulumi::is_resource_manager(manager) || pulumi::managers(old).any(|entry| entry.name == manager) {
        return None;
    }
    let fields_now = |name: &str| pulumi::managers(new).find(|entry| entry.name == name).map(Manager::leaves);
    let declared = fields_now(manager);
    // A Patch resource is a second manager too. It adds fields or forces a few, so afterwards the two share next to none.
    let first = pulumi::managers(old).take(pulumi::MAX_MANAGERS).find(|first| {
        declared.as_ref().is_none_or(|declared| {
            let kept = fields_now(&first.name).unwrap_or_default();
            declared.is_superset(&first.leaves()) || pulumi::overlap(declared, &kept) == Some(Proof::Strong)
        })
    })?;
    let summary = format!(
        "{} is already declared by a Pulumi resource (field manager {}), and a second one is adopting it. If this is a \
         rename, Pulumi will go on to delete the object.",
        old.key, first.name,
    );
    Some(
        Finding::new(RuleId::Takeover, summary, remedy(old))
            .weak_if(case.policy.second_pulumi_manager() != Action::Deny),
    )
}

fn remedy(old: &Object) -> String {
    format!(
        "For a rename in Pulumi, give the resource an alias of its old name. For a deliberate handover, drop it \
         from the old owner's state and run {}",
        allow(old, names::ALLOW_UPDATE),
    )
}
