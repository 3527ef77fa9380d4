//! One row of the table. The doc comments are also the descriptions in the policy's schema.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::claims::ClaimSelector;
use super::data::Data;
use super::marks::Mark;

/// What gcguard is to know about one kind.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "KindRow")]
pub struct Row {
    pub kind: KindName,
    /// Stand in place of the built-in row for this kind. Otherwise this row adds to that one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replace: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Role")]
    pub role: Option<Role>,
    /// What, on an object of this kind, declares its delete to be routine.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
    /// The volume claims that belong to an object of this kind, and have no owner reference to say so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<ClaimSelector>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Data")]
    pub data: Option<Data>,
    /// Its controller makes and deletes these all day. A freeze, and a guardrail that names no kinds, let that pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    pub churns: Option<bool>,
    /// False if undo is not to save these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    pub saved: Option<bool>,
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub fixed: Fixed,
}

/// What only a built-in row can say. The watches, the chart's registration and a restore rest on it, and none of those
/// follows the policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is a column of the table")]
pub struct Fixed {
    /// These come and go too fast to guard, so the chart does not register them.
    pub never_intercepted: bool,
    /// Its plural, if the index watches it for the objects that its Pod template or its `roleRef` names.
    pub watched_as: Option<String>,
    /// It keeps Pods running, which makes it a workload.
    pub runs: bool,
    /// Kubernetes copies every label of its Service to it, so a label on it says nothing.
    pub inherits_labels: bool,
    /// It holds no data and no address, so its owner's next run makes it again as it was. The preset `relaxed` reads this.
    pub remakeable: bool,
    /// Its controller comes with Kubernetes, and makes its children again, so undo need not.
    pub remakes_children: bool,
    /// When a restore makes it. With none, that is after `data` and before `gate`.
    pub restored: Option<RestoreOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RestoreOrder {
    /// It holds other objects.
    Container,
    /// The API server or the volume binder looks it up by name.
    Prerequisite,
    /// A workload or an operator must find it in place.
    Data,
    /// It would judge, or change, what had been admitted once already.
    Gate,
}

/// What an object of this kind is to the claims that it owns. A `task` runs once, and they are of use only until then. A
/// `member` stands for one member of a database, whose other members are objects of the same kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "KindRole")]
pub enum Role {
    Task,
    Member,
}

/// `Kind.group`, a bare `Kind` in the core group, `*.group` for a whole group, or `*` for every kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct KindName {
    pub group: String,
    pub kind: String,
}

impl KindName {
    pub fn is_wildcard(&self) -> bool {
        self.kind == "*"
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn covers(&self, group: &str, kind: &str) -> bool {
        if self.is_wildcard() { self.group.is_empty() || self.group == group } else { self.is(group, kind) }
    }
}

impl From<String> for KindName {
    fn from(text: String) -> Self {
        let (kind, group) = text.split_once('.').filter(|(_, group)| !group.is_empty()).unwrap_or((&text, ""));
        Self { group: group.into(), kind: kind.into() }
    }
}

impl From<KindName> for String {
    fn from(name: KindName) -> Self {
        name.to_string()
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { f.write_str(&self.kind) } else { write!(f, "{}.{}", self.kind, self.group) }
    }
}

impl JsonSchema for KindName {
    fn schema_name() -> Cow<'static, str> {
        "KindName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "`Kind.group`, a bare `Kind` in the core group, `*.group` for a whole group, or `*` for every kind.",
            "type": "string",
            "pattern": r"^([A-Za-z][A-Za-z0-9-]*|\*)(\.[a-z0-9.-]+)?$",
        })
    }
}
