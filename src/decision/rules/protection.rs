//! Whether an object is protected, which three rules ask.

use super::Case;
use crate::model::{Known, Object};
use crate::policy::Guardrail;

/// What protects an object. With no guardrail, it is the label.
#[derive(Default)]
pub struct Protection<'a> {
    pub guardrails: Vec<&'a Guardrail>,
}

impl<'a> Protection<'a> {
    pub fn of(case: &Case<'a>, object: &Object) -> Known<Option<Self>> {
        // A Namespace's own labels are in the request, for itself and for what it holds.
        let own = case.object.key.is_namespace().then_some(case.object);
        let mut guardrails = Vec::new();
        for guardrail in case.policy.guardrails().filter(|it| it.may_cover(object) && it.holds_at(case.now)) {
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
