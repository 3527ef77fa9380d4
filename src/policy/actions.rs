//! From a finding to an action: an exemption, else the last scope that matches, else `rules`, else the preset, else the
//! rule's default.

use super::document::Policy;
use super::entries::{Exemption, Scope};
use crate::model::{Action, Finding, Object, Request, RuleId};

/// What a policy sets for a rule.
pub struct RuleSummary {
    /// In enforce mode, where no scope or exemption matches.
    pub action: Action,
    /// How many scopes set another action for some objects.
    pub scopes: usize,
    /// How many exemptions include the rule.
    pub exemptions: usize,
}

impl Policy {
    /// Whether the rule is off everywhere, so that the facts it needs are not worth reading.
    pub fn disables(&self, rule: RuleId) -> bool {
        // These two also find the guardrails' objects that a cascade would take, and every policy has guardrails.
        let finds_guardrails = matches!(rule, RuleId::NamespaceInUse | RuleId::CrdInUse);
        self.rules.get(&rule) == Some(&Action::Disabled)
            && !self.scopes.iter().any(|scope| scope.rules.contains_key(&rule))
            && !finds_guardrails
    }

    /// Whether the rule denies anywhere, in enforce mode.
    #[cfg(test)]
    pub fn may_deny(&self, rule: RuleId) -> bool {
        self.rules.get(&rule).copied().unwrap_or_else(|| rule.default_action()) == Action::Deny
            || self.scopes.iter().any(|scope| scope.rules.get(&rule) == Some(&Action::Deny))
    }

    /// The action in enforce mode. `namespace` is the object's, or the object itself if it is one.
    pub fn action(&self, finding: &Finding, request: &Request, namespace: Option<&Object>) -> Action {
        let action_of = |rule| {
            let exempts =
                |exemption: &Exemption| exemption.includes_rule(rule) && exemption.covers(finding, request, namespace);
            if let Some(place) = self.all_exemptions().position(exempts) {
                let entry =
                    if place < self.exemptions.len() { format!("exemptions.{place}") } else { "providers".into() };
                tracing::debug!(%rule, "{entry} of the policy exempts the requester");
                return Action::Disabled;
            }
            self.action_without_exemptions(rule, |scope| scope.conditions().match_finding(finding, request, namespace))
        };
        let action = action_of(finding.rule);
        // A cascade that would take a guardrail's object is treated at least as strictly as that object's own delete.
        if finding.guardrails.is_empty() { action } else { action.max(action_of(RuleId::Protected)) }
    }

    pub fn summary(&self, rule: RuleId) -> RuleSummary {
        let is_global = |scope: &Scope| scope.conditions().match_everything();
        // An entry in `rules` hides the preset's scopes.
        let preset_scopes = if self.rules.contains_key(&rule) { &[] } else { self.preset.scopes() };
        let scopes = self.scopes.iter().chain(preset_scopes);
        RuleSummary {
            action: self.action_without_exemptions(rule, is_global),
            scopes: scopes.filter(|scope| scope.rules.contains_key(&rule) && !is_global(scope)).count(),
            exemptions: self.all_exemptions().filter(|exemption| exemption.includes_rule(rule)).count(),
        }
    }

    fn all_exemptions(&self) -> impl Iterator<Item = &Exemption> {
        self.exemptions.iter().chain(self.providers.iter().map(|provider| provider.exemption()))
    }

    fn action_without_exemptions(&self, rule: RuleId, matches: impl Fn(&Scope) -> bool) -> Action {
        let last_match = |scopes: &[Scope]| {
            let scope = scopes.iter().rfind(|scope| scope.rules.contains_key(&rule) && matches(scope))?;
            scope.rules.get(&rule).copied()
        };
        last_match(&self.scopes)
            .or_else(|| self.rules.get(&rule).copied())
            .or_else(|| last_match(self.preset.scopes()))
            .unwrap_or_else(|| rule.default_action())
    }
}
