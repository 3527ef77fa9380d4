//! As much of `validate` as a JSON Schema can say, so that Helm and editors catch the common mistakes. Nothing here may
//! refuse what `validate` takes.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::syntax::{COMMON_KINDS, lower_case_kinds};
use crate::model::names;

pub const NAME_OR_PREFIX: &str = r"^(\*|[^*\s]([^*]*[^*\s])?|[^*\s][^*]*\*)$";
pub const LABEL_KEY: &str = names::LABEL_KEY_PATTERN;
pub const LABEL_VALUE: &str = "^[A-Za-z0-9._-]{0,63}$";
pub const MOMENT: &str =
    "^(([0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|[A-Za-z]{3,9})( [0-9]{1,2}:[0-9]{1,2})?|[0-9]{1,2}:[0-9]{1,2})$";
pub const WEEKDAY: &str = "^[A-Za-z]{3,9}$";
pub const FIELD_MANAGER: &str = "^[^*]+$";

fn list_of(pattern: &str) -> Schema {
    json_schema!({"type": "array", "items": {"type": "string", "pattern": pattern}})
}

pub fn namespaces(_: &mut SchemaGenerator) -> Schema {
    list_of(r"^(\*|[a-z0-9-]{1,63}\*?)$")
}

pub fn accounts(_: &mut SchemaGenerator) -> Schema {
    list_of(r"^([a-z0-9-]+/[a-z0-9.-]+|[a-z0-9.-]*(/[a-z0-9.-]*)?\*)$")
}

pub fn labels(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "propertyNames": {"pattern": LABEL_KEY},
        "additionalProperties": {"type": "string", "pattern": LABEL_VALUE},
    })
}

pub fn kind_pattern() -> String {
    let in_lower_case: Vec<String> = lower_case_kinds().map(|kind| kind.replace('.', r"\.")).collect();
    format!(r"^([A-Z][A-Za-z0-9-]*(\.[a-z0-9-]+)*|{})$", in_lower_case.join("|"))
}

/// For `not`: matches a kind with a version, and a common kind in the plural or in a group where it never is.
pub fn misspelled_kind() -> Value {
    let versioned = r"^[^.]+\.v[0-9]+((alpha|beta)[0-9]*)?(\.|$)".to_owned();
    let typos = COMMON_KINDS.map(|(kind, group)| {
        let own_group = if group.is_empty() { String::new() } else { format!(r"(\.{})?", group.replace('.', r"\.")) };
        format!(r"^{kind}(e?s{own_group}|(e?s)?\.(core|extensions))$")
    });
    json!({"pattern": format!("{versioned}|{}", typos.join("|"))})
}

/// One schema for each key, which requires that key to hold a list or map that is not empty.
pub fn non_empty(keys: &[&str]) -> Vec<Value> {
    keys.iter().map(|key| requiring(key, &json!({"minItems": 1, "minProperties": 1}))).collect()
}

/// For `anyOf`: a guardrail must have at least one condition.
pub fn has_a_condition() -> Vec<Value> {
    let selects = json!({"anyOf": non_empty(&["matchLabels", "matchExpressions"])});
    let selectors = ["namespaceSelector", "selector"].map(|key| requiring(key, &selects));
    [&non_empty(&["kinds", "namespaces"]), &selectors[..]].concat()
}

/// For `anyOf`: `In` and `NotIn` need values, and the other operators take none.
pub fn values_fit_operator() -> Value {
    json!([
        {"required": ["values"], "properties": {"operator": {"enum": ["In", "NotIn"]}, "values": {"minItems": 1}}},
        {"properties": {"operator": {"enum": ["Exists", "DoesNotExist"]}, "values": {"maxItems": 0}}},
    ])
}

fn requiring(key: &str, schema: &Value) -> Value {
    json!({"required": [key], "properties": {key: schema}})
}
