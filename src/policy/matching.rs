//! The conditions that a policy is written in. An empty list or selector sets no condition.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes;
use crate::formats::text::fits;
use crate::model::{Finding, Labels, Object, ObjectKey, Request, Tool, User};

/// A name, or a prefix that ends in `*`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(extend("pattern" = shapes::NAME_OR_PREFIX))]
pub struct Pattern(pub(super) String);

impl Pattern {
    pub fn any(patterns: &[Self], text: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(text))
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        fits(&self.0, text)
    }
}

/// `Kind.group`, or a bare `Kind` for that kind in any group.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(extend("pattern" = shapes::kind_pattern(), "not" = shapes::misspelled_kind()))]
pub struct Kind(pub(super) String);

impl Kind {
    fn is(&self, group: &str, kind: &str) -> bool {
        match self.0.split_once('.') {
            Some((own_kind, own_group)) => own_kind == kind && own_group == group,
            None => self.0 == kind,
        }
    }
}

/// A Kubernetes label selector.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    #[schemars(schema_with = "shapes::labels")]
    pub(super) match_labels: Labels,
    pub(super) match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("anyOf" = shapes::values_fit_operator()))]
pub struct Expression {
    #[schemars(regex(pattern = shapes::LABEL_KEY))]
    pub(super) key: String,
    pub(super) operator: Operator,
    #[serde(default)]
    #[schemars(inner(regex(pattern = shapes::LABEL_VALUE)))]
    pub(super) values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let holds = |Expression { key, operator, values }: &Expression| match (operator, labels.get(key)) {
            (Operator::In, value) => value.is_some_and(|value| values.contains(value)),
            (Operator::NotIn, value) => value.is_none_or(|value| !values.contains(value)),
            (Operator::Exists, value) => value.is_some(),
            (Operator::DoesNotExist, value) => value.is_none(),
        };
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(holds)
    }
}

/// Requesters. Unlike a condition, an empty list names nobody.
pub struct Subjects<'a> {
    pub users: &'a [Pattern],
    pub groups: &'a [Pattern],
    pub service_accounts: &'a [Pattern],
}

impl Subjects<'_> {
    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && self.groups.is_empty() && self.service_accounts.is_empty()
    }

    pub fn include(&self, user: &User) -> bool {
        Pattern::any(self.users, &user.name)
            || user.groups.iter().any(|group| Pattern::any(self.groups, group))
            || user
                .service_account()
                .is_some_and(|(namespace, name)| Pattern::any(self.service_accounts, &format!("{namespace}/{name}")))
    }
}

/// Which objects an entry of the policy is about. All conditions must hold.
pub struct Conditions<'a> {
    pub namespaces: &'a [Pattern],
    pub namespace_selector: &'a Selector,
    pub kinds: &'a [Kind],
    pub tools: &'a [Tool],
}

impl Conditions<'_> {
    pub fn match_everything(&self) -> bool {
        self.namespaces.is_empty()
            && self.namespace_selector.is_empty()
            && self.kinds.is_empty()
            && self.tools.is_empty()
    }

    pub fn match_kind(&self, group: &str, kind: &str) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|listed| listed.is(group, kind))
    }

    /// A Namespace counts as being in itself.
    pub fn match_key(&self, key: &ObjectKey) -> bool {
        let namespace = key.home();
        self.match_kind(key.group(), key.kind())
            && (self.namespaces.is_empty() || (!namespace.is_empty() && Pattern::any(self.namespaces, namespace)))
    }

    pub fn match_namespace(&self, namespace: Option<&Object>) -> bool {
        self.namespace_selector.is_empty()
            || namespace.is_some_and(|namespace| self.namespace_selector.matches(&namespace.meta.labels))
    }

    pub fn match_finding(&self, finding: &Finding, request: &Request, namespace: Option<&Object>) -> bool {
        self.match_key(&request.object.key)
            && self.match_namespace(namespace)
            && (self.tools.is_empty() || finding.owners.iter().any(|claim| self.tools.contains(&claim.owner.tool)))
    }
}
