//! `protected`: the object has the protect label, or matches a guardrail in the policy.

mod followers;

use super::at_stake::AtStake;
use super::protection::Protection;
use super::{Case, Rule, upkeep};
use crate::decision::impact::Goal;
use crate::decision::reader::is_reader;
use crate::formats::text::prose;
use crate::model::shell::{allow, label, to_delete_anyway};
use crate::model::{Finding, Gap, Known, Message, Object, Right, RuleId, message, names};
use crate::policy::Guardrail;

pub const RULE: Rule = Rule {
    on_delete: &[check, followers::check],
    on_write: &[followers::check],
    on_routine_delete: &[check_with_contents, followers::check],
    on_routine_write: &[followers::check],
    ..Rule::named(RuleId::Protected)
};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let object = case.object;
    let protection = match Protection::of(case, object) {
        // The label alone proves the finding.
        Err(Gap::Unreadable(_)) if object.has_protect_label() => Some(Protection::default()),
        protection => protection?,
    };
    let Some(mut protection) = protection else { return Ok(None) };
    protection.guardrails.retain(|guardrail| upkeep::is_spared_by(guardrail, case) != Ok(true));
    if protection.guardrails.is_empty() && !object.has_protect_label() {
        return Ok(None);
    }
    let (summary, remedy) = if let Some(guardrail) = protection.guardrails.first() {
        (under(guardrail, case), way_past(&protection, case))
    } else {
        (
            format!("{} is labelled {}=true, so it must never be deleted.", object.key, names::PROTECT),
            take_label_off(object),
        )
    };
    Ok(Some(Finding {
        guardrails: protection.guardrail_names().collect(),
        ..Finding::new(RuleId::Protected, summary, remedy)
    }))
}

fn take_label_off(object: &Object) -> Message {
    message!["If it may go after all, remove its label with ", label(object, &[&format!("{}-", names::PROTECT)])]
}

fn under(guardrail: &Guardrail, case: &Case) -> String {
    let key = &case.object.key;
    let name = &guardrail.name;
    let reason = guardrail.message.as_deref().map(|it| format!(": {}", prose(it.trim().trim_end_matches('.'))));
    let reason = reason.unwrap_or_default();
    match guardrail.window_at(case.now).zip(guardrail.time_zone.as_deref()) {
        Some((window, zone)) => {
            format!("{key} is under the change freeze {name}, until {} ({zone}){reason}.", window.end())
        }
        None => format!("{key} is protected by the guardrail {name}{reason}."),
    }
}

fn way_past(protection: &Protection, case: &Case) -> Message {
    let mut allow = allow(case.object, names::ALLOW_DELETE);
    // `unsafe-release` passes this remedy on, also for a delete that a controller would send.
    if is_reader(&case.request.user, case.policy) {
        allow = allow.needing(protection.guardrail_names().map(Right::Override));
    }
    if protection.guardrails.iter().any(|guardrail| guardrail.two_people) {
        message!["Deleting it takes the right to override that guardrail, and another person who first runs ", allow]
    } else {
        message!["Deleting it takes the right to override that guardrail. If you have it, first run ", allow]
    }
}

/// Where no other rule applies, this one also speaks for the protected objects that a Namespace or a CRD would take
/// with it: once that is terminating, nothing can save them.
fn check_with_contents(case: &Case) -> Known<Option<Finding>> {
    if let Some(finding) = check(case)? {
        return Ok(Some(finding));
    }
    let impact = match &case.object.key {
        key if key.is_namespace() => case.impact(Goal::Contents)?,
        key if key.is_crd() => case.impact(Goal::Instances)?,
        _ => return Ok(None),
    };
    let mut at_stake = AtStake::of(&impact);
    for taken in impact.taken.values() {
        if let Some(protection) = Protection::of(case, &taken.object)? {
            at_stake.add_protected(&taken.object, &protection);
        }
    }
    at_stake.finding(RuleId::Protected, case, false, to_delete_anyway(case.object))
}
