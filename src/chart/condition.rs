//! A condition on a request, in two forms that are built together: CEL for the API server, and a Rust function that the tests
//! compare it with.
//!
//! An entry gets one `matchCondition`, not a list. The API server evaluates every item of a list, whereas `&&` stops early:
//! <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/admission/plugin/cel/condition.go>.

use std::ops::Not;

use serde::Deserialize;

use super::overwrites::SecretCase;
use crate::model::{Object, Request};
use crate::policy::{Guardrail, Pattern, Policy};

/// The release's name and namespace, wherever a condition is tested.
pub const RELEASE: &str = "gcguard";

/// The chart's values under `webhook`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub system_users: Vec<Pattern>,
    pub system_namespaces: Vec<Pattern>,
    pub fail_closed_groups: Vec<Pattern>,
}

/// All that a request's route depends on.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub request: &'a Request,
    /// The object's Namespace, or the object itself if it is a Namespace.
    pub namespace: Option<&'a Object>,
    pub policy: &'a Policy,
    pub settings: &'a Settings,
    /// The guardrails that RBAC lets the requester override.
    pub overridable: &'a [Pattern],
    /// Set while the condition of this guardrail's own entry is tested.
    pub guardrail: Option<&'a Guardrail>,
    /// Set for the update of a Secret.
    pub secret: Option<&'a SecretCase>,
}

pub struct Condition {
    /// A Helm template of an expression that can stand beside `&&` as it is.
    pub cel: String,
    holds: Box<dyn Fn(&Case) -> bool>,
}

impl Condition {
    /// Indentation is dropped from `cel`, since an expression's length is limited.
    pub fn new(cel: impl AsRef<str>, holds: impl Fn(&Case) -> bool + 'static) -> Self {
        let lines: Vec<_> = cel.as_ref().lines().map(str::trim).collect();
        Self { cel: lines.join("\n"), holds: Box::new(holds) }
    }

    pub fn holds(&self, case: &Case) -> bool {
        (self.holds)(case)
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(format!("!({})", self.cel), move |case| !self.holds(case))
    }
}

/// The API server stops at the first part that is false, so put first the one that most requests fail.
pub fn all(parts: impl IntoIterator<Item = Condition>) -> Condition {
    let parts: Vec<_> = parts.into_iter().collect();
    Condition::new(joined(&parts, "&&"), move |case| parts.iter().all(|part| part.holds(case)))
}

pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
    let parts: Vec<_> = parts.into_iter().collect();
    Condition::new(format!("({})", joined(&parts, "||")), move |case| parts.iter().any(|part| part.holds(case)))
}

pub fn either(test: Condition, then: Condition, otherwise: Condition) -> Condition {
    let cel = format!("({} ?\n{} :\n{})", test.cel, then.cel, otherwise.cel);
    Condition::new(cel, move |case| if test.holds(case) { then.holds(case) } else { otherwise.holds(case) })
}

/// `condition` under some policies, and false under the rest. Helm decides that as it renders, so it costs a request nothing.
/// `helm_test` and `applies` are the same test of the policy.
pub fn if_policy(helm_test: &str, applies: impl Fn(&Policy) -> bool + 'static, condition: Condition) -> Condition {
    let cel = format!("{{{{ if {helm_test} }}}}{}{{{{ else }}}}false{{{{ end }}}}", condition.cel);
    Condition::new(cel, move |case| applies(case.policy) && condition.holds(case))
}

fn joined(parts: &[Condition], operator: &str) -> String {
    parts.iter().map(|part| part.cel.as_str()).collect::<Vec<_>>().join(&format!(" {operator}\n"))
}
