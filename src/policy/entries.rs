//! The entries of a policy's `owners`, `scopes` and `exemptions`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matching::{Conditions, Kind, Pattern, Selector, Subjects};
use super::shapes;
use crate::model::{Action, Finding, Object, Request, RuleId, Tool};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("anyOf" = shapes::non_empty(&["users", "groups", "serviceAccounts"])))]
#[schemars(extend("allOf" = shapes::non_empty(&["owns"])))]
pub struct Binding {
    pub users: Vec<Pattern>,
    pub groups: Vec<Pattern>,
    /// As `namespace/name`.
    #[schemars(schema_with = "shapes::accounts")]
    pub service_accounts: Vec<Pattern>,
    /// Values of the owner annotation, by name or prefix: `shop/prod/*`.
    pub owns: Vec<Pattern>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("allOf" = shapes::non_empty(&["rules"])))]
pub struct Scope {
    pub rules: BTreeMap<RuleId, Action>,
    #[schemars(schema_with = "shapes::namespaces")]
    pub namespaces: Vec<Pattern>,
    pub namespace_selector: Selector,
    pub kinds: Vec<Kind>,
    /// Findings that involve an owner of one of these tools.
    pub tools: Vec<Tool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("anyOf" = shapes::non_empty(&["users", "groups", "serviceAccounts"])))]
pub struct Exemption {
    pub users: Vec<Pattern>,
    pub groups: Vec<Pattern>,
    /// As `namespace/name`.
    #[schemars(schema_with = "shapes::accounts")]
    pub service_accounts: Vec<Pattern>,
    /// With none given, every rule but `protected`.
    pub rules: Vec<RuleId>,
    #[schemars(schema_with = "shapes::namespaces")]
    pub namespaces: Vec<Pattern>,
    pub namespace_selector: Selector,
    pub kinds: Vec<Kind>,
    /// Findings that involve an owner of one of these tools.
    pub tools: Vec<Tool>,
}

/// Requesters, by name or by a prefix that ends in `*`. Empty lists name nobody.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Requesters {
    pub users: Vec<Pattern>,
    pub groups: Vec<Pattern>,
    /// As `namespace/name`.
    #[schemars(schema_with = "shapes::accounts")]
    pub service_accounts: Vec<Pattern>,
}

impl Requesters {
    pub fn subjects(&self) -> Subjects<'_> {
        Subjects { users: &self.users, groups: &self.groups, service_accounts: &self.service_accounts }
    }
}

impl Binding {
    pub fn subjects(&self) -> Subjects<'_> {
        Subjects { users: &self.users, groups: &self.groups, service_accounts: &self.service_accounts }
    }
}

impl Scope {
    pub fn conditions(&self) -> Conditions<'_> {
        let Self { namespaces, namespace_selector, kinds, tools, .. } = self;
        Conditions { namespaces, namespace_selector, kinds, tools }
    }
}

impl Exemption {
    pub fn subjects(&self) -> Subjects<'_> {
        Subjects { users: &self.users, groups: &self.groups, service_accounts: &self.service_accounts }
    }

    pub fn conditions(&self) -> Conditions<'_> {
        let Self { namespaces, namespace_selector, kinds, tools, .. } = self;
        Conditions { namespaces, namespace_selector, kinds, tools }
    }

    pub fn includes_rule(&self, rule: RuleId) -> bool {
        if self.rules.is_empty() { rule != RuleId::Protected } else { self.rules.contains(&rule) }
    }

    pub fn covers(&self, finding: &Finding, request: &Request, namespace: Option<&Object>) -> bool {
        // Only an exemption from `protected` lets a protected object go with its Namespace or CRD.
        if finding.takes_protected && !self.includes_rule(RuleId::Protected) {
            return false;
        }
        self.subjects().include(&request.user) && self.conditions().match_finding(finding, request, namespace)
    }
}
