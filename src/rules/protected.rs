//! `protected`: the object has the protect label, or matches a guardrail in the policy.

use super::cascade::AtStake;
use super::{Case, cascade};
use crate::commands::{label, to_delete_anyway};
use crate::model::{Finding, Gap, Known, Object, RuleId, names};
use crate::policy::Guardrail;
use crate::text::prose;

/// What protects an object. With no guardrail, it is the label.
pub struct Protection<'a> {
    guardrails: Vec<&'a Guardrail>,
}

impl<'a> Protection<'a> {
    pub fn of(case: &Case<'a>, object: &Object) -> Known<Option<Self>> {
        // A Namespace's own labels are in the request, for itself and for what it holds.
        let own = case.object.key.is_namespace().then_some(case.object);
        let mut guardrails = Vec::new();
        for guardrail in case.policy.guardrails().filter(|guardrail| guardrail.may_cover(object)) {
            let namespace = match own {
                None if guardrail.needs_namespace() => case.facts.namespace(object.key.namespace())?,
                _ => None,
            };
            if guardrail.covers_namespace(own.or(namespace.as_deref())) {
                guardrails.push(guardrail);
            }
        }
        Ok((object.has_protect_label() || !guardrails.is_empty()).then_some(Self { guardrails }))
    }

    pub fn guardrail_names(&self) -> impl Iterator<Item = String> {
        self.guardrails.iter().map(|guardrail| guardrail.name.clone())
    }
}

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let object = case.object;
    let protection = match Protection::of(case, object) {
        // The label alone proves the finding.
        Err(Gap::Unreadable(_)) if object.has_protect_label() => Some(Protection { guardrails: Vec::new() }),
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

/// Where no other rule applies, this one also speaks for the protected objects that a Namespace would take with it:
/// once the Namespace is terminating, nothing can save them.
pub fn check_with_contents(case: &Case) -> Known<Option<Finding>> {
    if let Some(finding) = check(case)? {
        return Ok(Some(finding));
    }
    if !case.object.key.is_namespace() {
        return Ok(None);
    }
    let (contents, mut at_stake) = (cascade::namespace_contents(case)?, AtStake::default());
    for object in &contents.objects {
        if let Some(protection) = Protection::of(case, object)? {
            at_stake.add_protected(object, &protection);
        }
    }
    Ok(at_stake.finding(RuleId::Protected, case, 0, to_delete_anyway(case.object)))
}
