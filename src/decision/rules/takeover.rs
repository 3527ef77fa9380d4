//! `takeover`: an update changes or removes the owner annotation, by a field manager that does not own it. Or a second
//! Pulumi resource starts to declare an object that has no annotation.

use super::{Case, Rule};
use crate::formats::text::prose;
use crate::model::shell::allow;
use crate::model::{Action, Finding, Known, Message, Object, Operation, RuleId, message, names};
use crate::tools::pulumi;

pub const RULE: Rule = Rule { on_write: &[check], ..Rule::named(RuleId::Takeover) };

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(case: &Case) -> Known<Option<Finding>> {
    let Operation::Update { new, field_manager } = &case.request.operation else { return Ok(None) };
    let old = case.object;
    let manager = field_manager.as_deref();
    let finding = match old.annotation(names::OWNER) {
        // An object with a controller inherits the annotation, and every change to it.
        Some(_) if old.has_controller() => None,
        Some(owner) => of_declared_owner(old, owner, new, manager),
        None => manager.and_then(|manager| by_second_pulumi_resource(case, new, manager)),
    };
    let is_the_same = |manager| pulumi::may_be_the_same_resource(old, new, manager, case.request.dry_run);
    if finding.is_some() && manager.is_some_and(is_the_same) {
        return Ok(None);
    }
    Ok(finding)
}

fn of_declared_owner(old: &Object, owner: &str, new: &Object, manager: Option<&str>) -> Option<Finding> {
    let change = match new.annotation(names::OWNER) {
        Some(same) if same == owner => return None,
        Some(other) => format!("hand it to {}", prose(other)),
        None => "remove that mark".into(),
    };
    if old.meta.managed_fields.iter().any(|it| Some(it.name.as_str()) == manager && it.has_annotation(names::OWNER)) {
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
    let first = pulumi::adopted_from(old, new, manager)?;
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

fn remedy(old: &Object) -> Message {
    message![
        "For a rename in Pulumi, give the resource an alias of its old name. For a deliberate handover, drop it \
         from the old owner's state and run ",
        allow(old, names::ALLOW_UPDATE),
    ]
}
