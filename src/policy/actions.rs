//! From a finding to an action: an exemption, else the last scope that matches, else `rules`, else the preset, else the
//! rule's default.

use super::matching::{Place, Subjects};
use super::{Exemption, Policy, Scope};
use crate::model::{Action, Finding, Object, Request, RuleId};

/// What a policy sets for a rule.
pub struct Outline {
    /// In enforce mode, where no scope or exemption matches.
    pub action: Action,
    pub scopes: usize,
    pub exemptions: usize,
}

impl Exemption {
    fn names(&self, rule: RuleId) -> bool {
        if self.rules.is_empty() { rule != RuleId::Protected } else { self.rules.contains(&rule) }
    }

    fn covers(&self, finding: &Finding, request: &Request, namespace: Option<&Object>) -> bool {
        let Self { users, groups, service_accounts, namespaces, namespace_selector, kinds, tools, .. } = self;
        // Only an exemption from `protected` lets a protected object go with its Namespace or CRD.
        (!finding.takes_protected || self.names(RuleId::Protected))
            && Subjects { users, groups, service_accounts }.include(&request.user)
            && Place { namespaces, namespace_selector, kinds, tools }.has(finding, request, namespace)
    }
}

impl Scope {
    fn place(&self) -> Place<'_> {
        let Self { namespaces, namespace_selector, kinds, tools, .. } = self;
        Place { namespaces, namespace_selector, kinds, tools }
    }
}

impl Policy {
    /// Whether the rule is off everywhere, so that the facts it needs are not worth reading.
    pub fn disables(&self, rule: RuleId) -> bool {
        let finds_guardrails = matches!(rule, RuleId::NamespaceInUse | RuleId::CrdInUse);
        self.rules.get(&rule) == Some(&Action::Disabled)
            && !self.scopes.iter().any(|scope| scope.rules.contains_key(&rule))
            && !(finds_guardrails && self.guardrails().next().is_some())
    }

    /// Whether the rule denies anywhere, in enforce mode.
    #[cfg(test)]
    pub fn may_deny(&self, rule: RuleId) -> bool {
        self.rules.get(&rule).copied().unwrap_or_else(|| rule.default_action()) == Action::Deny
            || self.scopes.iter().any(|scope| scope.rules.get(&rule) == Some(&Action::Deny))
    }

    /// The action in enforce mode. `namespace` is the object's, or the object itself if it is one.
    pub fn action(&self, finding: &Finding, request: &Request, namespace: Option<&Object>) -> Action {
        let under = |rule| {
            if self.all_exemptions().any(|it| it.names(rule) && it.covers(finding, request, namespace)) {
                return Action::Disabled;
            }
            self.unexempted(rule, |scope| scope.place().has(finding, request, namespace))
        };
        // A cascade that would take a guardrail's object is as much a matter for `protected` as the object itself.
        if finding.guardrails.is_empty() {
            under(finding.rule)
        } else {
            under(finding.rule).max(under(RuleId::Protected))
        }
    }

    pub fn outline(&self, rule: RuleId) -> Outline {
        let scopes = self.scopes.iter().chain(self.preset.scopes().iter().filter(|_| !self.rules.contains_key(&rule)));
        Outline {
            action: self.unexempted(rule, |scope| scope.place().is_everywhere()),
            scopes: scopes.filter(|scope| scope.rules.contains_key(&rule) && !scope.place().is_everywhere()).count(),
            exemptions: self.all_exemptions().filter(|exemption| exemption.names(rule)).count(),
        }
    }

    fn all_exemptions(&self) -> impl Iterator<Item = &Exemption> {
        self.exemptions.iter().chain(self.providers.iter().map(|provider| provider.exemption()))
    }

    fn unexempted(&self, rule: RuleId, matches: impl Fn(&Scope) -> bool) -> Action {
        let scoped = |scopes: &[Scope]| {
            scopes.iter().rev().find_map(|scope| scope.rules.get(&rule).copied().filter(|_| matches(scope)))
        };
        scoped(&self.scopes)
            .or_else(|| self.rules.get(&rule).copied())
            .or_else(|| scoped(self.preset.scopes()))
            .unwrap_or_else(|| rule.default_action())
    }
}
