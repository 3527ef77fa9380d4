//! `protected`: the object has the protect label, or matches a guardrail in the policy.

use super::Case;
use super::at_stake::AtStake;
use super::protection::Protection;
use crate::impact::Goal;
use crate::model::{Finding, Gap, Known, RuleId, names};
use crate::shell::{label, to_delete_anyway};
use crate::text::prose;

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let object = case.object;
    let protection = match Protection::of(case, object) {
        // The label alone proves the finding.
        Err(Gap::Unreadable(_)) if object.has_protect_label() => Some(Protection::default()),
        protection => protection?,
    };
    let Some(protection) = protection else { return Ok(None) };
    let (summary, remedy) = if let Some(guardrail) = protection.guardrails.first() {
        let reason =
            guardrail.message.as_deref().map(|message| format!(": {}", prose(message.trim().trim_end_matches('.'))));
        (
            format!("{} is protected by the guardrail {}{}.", object.key, guardrail.name, reason.unwrap_or_default()),
            format!(
                "Only someone whom RBAC allows to override that guardrail can delete it. {}",
                to_delete_anyway(object)
            ),
        )
    } else {
        (
            format!("{} is labelled {}=true, so it must never be deleted.", object.key, names::PROTECT),
            format!(
                "If that no longer holds, remove the label with {}",
                label(&object.key, &[&format!("{}-", names::PROTECT)])
            ),
        )
    };
    Ok(Some(Finding {
        guardrails: protection.guardrail_names().collect(),
        ..Finding::new(RuleId::Protected, summary, remedy)
    }))
}

/// Where no other rule applies, this one also speaks for the protected objects that a Namespace or a CRD would take
/// with it: once that is terminating, nothing can save them.
pub fn check_with_contents(case: &Case) -> Known<Option<Finding>> {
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
