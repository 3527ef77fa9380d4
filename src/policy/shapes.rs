//! As much of `validate` as a JSON Schema can say, so that Helm and editors catch the common mistakes. Nothing here may
//! refuse what `validate` takes.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::matching::Kind;
use super::validate::COMMON_KINDS;
use crate::model::{ObjectKey, names};

pub const NAME_OR_PREFIX: &str = r"^(\*|[^*\s]([^*]*[^*\s])?|[^*\s][^*]*\*)$";
pub const KIND: &str = r"^[A-Z][A-Za-z0-9-]*(\.[a-z0-9-]+)*$";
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

/// A kind with a version, and a common one in the plural or in a group where it never is.
pub fn slips_in_a_kind() -> Value {
    let versioned = r"^[^.]+\.v[0-9]+((alpha|beta)[0-9]*)?(\.|$)".to_owned();
    let slips = COMMON_KINDS.map(|(kind, home)| {
        let at_home = if home.is_empty() { String::new() } else { format!(r"(\.{})?", home.replace('.', r"\.")) };
        format!(r"^{kind}(e?s{at_home}|(e?s)?\.(core|extensions))$")
    });
    json!({"pattern": format!("{versioned}|{}", slips.join("|"))})
}

pub fn guarded_kinds(generator: &mut SchemaGenerator) -> Schema {
    let unseen =
        ObjectKey::NEVER_INTERCEPTED.map(|(group, kind)| format!("{kind}.{group}").trim_end_matches('.').to_owned());
    json_schema!({"type": "array", "items": {"allOf": [generator.subschema_for::<Kind>(), {"not": {"enum": unseen}}]}})
}

/// For each key, a schema by which its list or map has an item.
pub fn filled(keys: &[&str]) -> Vec<Value> {
    keys.iter().map(|key| having(key, &json!({"minItems": 1, "minProperties": 1}))).collect()
}

/// For `anyOf`: a guardrail has a condition.
pub fn narrowed() -> Vec<Value> {
    let selects = json!({"anyOf": filled(&["matchLabels", "matchExpressions"])});
    let selectors = ["namespaceSelector", "selector"].map(|key| having(key, &selects));
    [&filled(&["kinds", "namespaces"]), &selectors[..]].concat()
}

/// For `anyOf`: an operator has values just if it takes them.
pub fn values_fit_operator() -> Value {
    json!([
        {"required": ["values"], "properties": {"operator": {"enum": ["In", "NotIn"]}, "values": {"minItems": 1}}},
        {"properties": {"operator": {"enum": ["Exists", "DoesNotExist"]}, "values": {"maxItems": 0}}},
    ])
}

fn having(key: &str, schema: &Value) -> Value {
    json!({"required": [key], "properties": {key: schema}})
}
