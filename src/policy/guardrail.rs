//! A guardrail: objects that `protected` covers without a label.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::cluster_access::Named;
use super::matching::{Conditions, Kind, Pattern, Selector};
use super::window::Window;
use super::{shapes, syntax};
use crate::model::kinds::built_in_where;
use crate::model::{Object, ObjectKey};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("anyOf" = shapes::has_a_condition(), "dependencies" = {"during": ["timeZone"], "timeZone": ["during"]}))]
pub struct Guardrail {
    /// What RBAC calls it: verb `override` on `guardrails.gcguard.dev`.
    #[schemars(regex(pattern = "^[a-z0-9.-]{1,63}$"))]
    pub name: String,
    #[serde(default)]
    #[schemars(schema_with = "guarded_kinds")]
    pub(super) kinds: Vec<Kind>,
    #[serde(default)]
    #[schemars(schema_with = "shapes::namespaces")]
    pub(super) namespaces: Vec<Pattern>,
    #[serde(default)]
    pub(super) namespace_selector: Selector,
    /// On the object's own labels.
    #[serde(default)]
    pub(super) selector: Selector,
    /// Shown in the denial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub message: Option<String>,
    /// An override counts only if someone other than the deleter has set it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub two_people: bool,
    /// Makes it a change freeze, which holds only in these windows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Vec<Window>", length(min = 1))]
    pub(super) during: Option<Vec<Window>>,
    /// The clock that the windows go by, such as `Europe/Berlin` or `UTC`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub time_zone: Option<String>,
    #[serde(skip)]
    pub is_built_in: bool,
    /// A built-in guardrail may name its objects, in place of all conditions.
    #[serde(skip)]
    pub(super) objects: &'static [Named],
}

/// The schema of `kinds`: any kind whose deletes reach the webhook.
fn guarded_kinds(generator: &mut SchemaGenerator) -> Schema {
    let any_kind = generator.subschema_for::<Kind>();
    let never_seen = built_in_where(|fixed| fixed.never_intercepted);
    let never_seen: Vec<String> = never_seen.map(|(group, kind)| syntax::qualified(kind, group)).collect();
    json_schema!({"type": "array", "items": {"allOf": [any_kind, {"not": {"enum": never_seen}}]}})
}

impl Guardrail {
    pub(super) fn conditions(&self) -> Conditions<'_> {
        Conditions {
            namespaces: &self.namespaces,
            namespace_selector: &self.namespace_selector,
            kinds: &self.kinds,
            tools: &[],
        }
    }

    pub fn may_cover_kind(&self, group: &str, kind: &str) -> bool {
        if self.is_about_access() {
            return self.objects.iter().any(|named| named.is_of_kind(group, kind));
        }
        self.conditions().match_kind(group, kind)
    }

    pub fn may_cover_key(&self, key: &ObjectKey) -> bool {
        if self.is_about_access() {
            return self.objects.iter().any(|named| named.has_key(key));
        }
        self.conditions().match_key(key)
    }

    /// Whether the object meets every condition but the namespace selector and the freeze windows.
    pub fn may_cover(&self, object: &Object) -> bool {
        if self.is_about_access() {
            return self.objects.iter().any(|named| named.has(object));
        }
        // Labels that were copied from a parent select an object only if the guardrail also names kinds.
        let is_inherited = object.inherits_labels() && !self.selector.is_empty() && self.kinds.is_empty();
        self.conditions().match_key(&object.key) && self.selector.matches(&object.meta.labels) && !is_inherited
    }

    /// Whether it is the built-in `cluster-access`. Its objects are the platform's, which replaces them as it upgrades a
    /// cluster, and so while gcguard may be down. It lets the platform pass, and is left out of the registration.
    pub fn is_about_access(&self) -> bool {
        !self.objects.is_empty()
    }

    pub fn names_kinds(&self) -> bool {
        !self.kinds.is_empty()
    }

    pub fn is_freeze(&self) -> bool {
        self.during.is_some()
    }

    pub fn holds_at(&self, now: Timestamp) -> bool {
        !self.is_freeze() || self.window_at(now).is_some()
    }

    /// The first of a freeze's windows that holds.
    pub fn window_at(&self, now: Timestamp) -> Option<&Window> {
        let clock = self.clock(now)?;
        self.during.iter().flatten().find(|window| window.holds(clock))
    }

    /// Whether it is a freeze that will never hold again.
    pub fn is_over(&self, now: Timestamp) -> bool {
        self.clock(now).is_some_and(|clock| self.during.iter().flatten().all(|window| window.is_over(clock)))
    }

    /// The wall-clock time in the freeze's time zone.
    fn clock(&self, now: Timestamp) -> Option<DateTime> {
        Some(TimeZone::get(self.time_zone.as_deref()?).ok()?.to_datetime(now))
    }

    pub fn needs_namespace(&self) -> bool {
        !self.namespace_selector.is_empty()
    }

    pub fn covers_namespace(&self, namespace: Option<&Object>) -> bool {
        self.conditions().match_namespace(namespace)
    }
}
