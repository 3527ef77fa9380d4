//! A condition on a request, in two forms that are built together: CEL for the API server, and a function to test it by.

use std::ops::Not;

use serde::Deserialize;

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
    /// The object's, or the object itself if it is one.
    pub namespace: Option<&'a Object>,
    pub policy: &'a Policy,
    pub settings: &'a Settings,
    /// The guardrails that RBAC lets the requester override.
    pub overridable: &'a [Pattern],
    /// The one whose own entry is asking.
    pub guardrail: Option<&'a Guardrail>,
}

pub struct Condition {
    /// A Helm template of an expression that can stand beside `&&` as it is.
    pub cel: String,
    holds: Box<dyn Fn(&Case) -> bool>,
}

impl Condition {
    /// Indentation is dropped from `cel`, since an expression's length is limited.
    pub fn new(cel: impl AsRef<str>, holds: impl Fn(&Case) -> bool + 'static) -> Self {
        let cel = cel.as_ref().lines().map(str::trim).collect::<Vec<_>>().join("\n");
        Self { cel, holds: Box::new(holds) }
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

/// The API server stops at the first that is false, so the likeliest to be goes first.
pub fn all<const N: usize>(parts: [Condition; N]) -> Condition {
    Condition::new(joined(&parts, "&&"), move |case| parts.iter().all(|part| part.holds(case)))
}

pub fn any<const N: usize>(parts: [Condition; N]) -> Condition {
    Condition::new(format!("({})", joined(&parts, "||")), move |case| parts.iter().any(|part| part.holds(case)))
}

pub fn either(test: Condition, then: Condition, otherwise: Condition) -> Condition {
    let cel = format!("({} ?\n{} :\n{})", test.cel, then.cel, otherwise.cel);
    Condition::new(cel, move |case| if test.holds(case) { then.holds(case) } else { otherwise.holds(case) })
}

fn joined(parts: &[Condition], operator: &str) -> String {
    parts.iter().map(|part| part.cel.as_str()).collect::<Vec<_>>().join(&format!(" {operator}\n"))
}
