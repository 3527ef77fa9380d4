//! From a document to the policy's types, with serde's complaints in words for the policy's writer.

use serde::de::{Expected, Unexpected};
use serde_json::{Value, json};
use serde_path_to_error::Segment;
use serde_value::ValueDeserializer;

use super::document::Policy;
use super::node::Node;
use super::problem::{Problem, advice};

const MAP: &str = "keys with values";

/// A deserialization error. `serde_json`'s errors are only text, so the document goes through `serde_value`, which
/// takes the error type as a parameter.
#[derive(Debug, thiserror::Error)]
enum Mistake {
    #[error("{0:?} is not valid here. {advice}", advice = advice(.0, .1))]
    UnknownWord(String, &'static [&'static str]),
    /// With what serde expected.
    #[error("expected {0}")]
    WrongType(String),
    #[error("the key {0:?} is missing")]
    MissingKey(&'static str),
    #[error("{0}")]
    Other(String),
}

impl serde::de::Error for Mistake {
    fn custom<T: std::fmt::Display>(cause: T) -> Self {
        Self::Other(cause.to_string())
    }

    fn unknown_variant(word: &str, valid: &'static [&'static str]) -> Self {
        Self::UnknownWord(word.into(), valid)
    }

    fn unknown_field(word: &str, valid: &'static [&'static str]) -> Self {
        Self::custom(format!("{word:?} is not a key here. {}", advice(word, valid)))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::WrongType(expected.to_string())
    }

    fn invalid_length(_: usize, _: &dyn Expected) -> Self {
        Self::WrongType(MAP.into())
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Signed(number) => Self::custom(format!("{number} is out of range")),
            Unexpected::Unsigned(_) => Self::custom(format!("{found} is out of range")),
            _ => Self::invalid_type(found, expected),
        }
    }
}

pub fn policy(document: &Value, lines: &Node) -> Result<Policy, Problem> {
    let (path, mistake) = match deserialize(document) {
        Ok(policy) => match shape_mismatch(document, &json!(policy)) {
            Some((path, wanted)) => (path, Mistake::WrongType(wanted.into())),
            None => return Ok(policy),
        },
        Err(failure) => failure,
    };
    let cause = match mistake {
        Mistake::WrongType(expected) => describe_mismatch(document, &path, &expected),
        Mistake::MissingKey(_) if path.is_empty() => {
            "a policy starts with \"apiVersion: gcguard.dev/v1\" and \"kind: Policy\"".into()
        }
        mistake => mistake.to_string(),
    };
    Err(Problem::at(lines.at(&path).line, cause))
}

fn attempt(document: &Value) -> Result<Policy, serde_path_to_error::Error<Mistake>> {
    let value = serde_value::to_value(document).unwrap_or(serde_value::Value::Unit);
    serde_path_to_error::deserialize(ValueDeserializer::<Mistake>::new(value))
}

/// The policy, or the first mistake with the path to it.
fn deserialize(document: &Value) -> Result<Policy, (Vec<String>, Mistake)> {
    attempt(document).map_err(|error| {
        let mut path = Vec::new();
        for segment in error.path() {
            let step = match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                _ => failing_key(document, &path, &error.path().to_string()),
            };
            path.extend(step);
        }
        (path, error.into_inner())
    })
}

/// `serde_path_to_error` does not name a map's key that is an enum, such as a rule's id. This finds it by trying each
/// entry of the map at `path` alone, until one fails at the same place.
fn failing_key(document: &Value, path: &[String], failed_at: &str) -> Option<String> {
    let entries = document.pointer(&pointer(path))?.as_object()?;
    let (key, _) = entries.iter().find(|&(key, value)| {
        let with_one_entry = replaced(document, path, json!({ key: value }));
        attempt(&with_one_entry).is_err_and(|error| error.path().to_string() == failed_at)
    })?;
    Some(key.clone())
}

/// The path as a JSON Pointer.
fn pointer(path: &[String]) -> String {
    path.iter().flat_map(|step| ["/".into(), step.replace('~', "~0").replace('/', "~1")]).collect()
}

/// The document with another value at `path`.
fn replaced(document: &Value, path: &[String], value: Value) -> Value {
    let mut document = document.clone();
    if let Some(place) = document.pointer_mut(&pointer(path)) {
        *place = value;
    }
    document
}

/// serde accepts three shapes that nobody means: a list for a struct, a map for an enum, and null for an option. This
/// compares what was written with what was read, and returns the path of the first such value and what belongs there.
fn shape_mismatch(written: &Value, read: &Value) -> Option<(Vec<String>, &'static str)> {
    let in_child = |step: String, written: &Value, read: &Value| {
        let (mut path, expected) = shape_mismatch(written, read)?;
        path.insert(0, step);
        Some((path, expected))
    };
    match (written, read) {
        (Value::Null, _) => Some((Vec::new(), "one")),
        (Value::Array(_), Value::Object(_)) => Some((Vec::new(), MAP)),
        (Value::Object(_), Value::String(_)) => Some((Vec::new(), "string or map")),
        (Value::Object(entries), _) => {
            // What was read just as it was written is meant. That includes a null in a merge patch, which removes a key.
            let mut differing = entries.iter().filter(|&(key, value)| read.get(key) != Some(value));
            differing.find_map(|(key, value)| in_child(key.clone(), value, &read[key]))
        }
        (Value::Array(items), _) => {
            items.iter().enumerate().find_map(|(n, item)| in_child(n.to_string(), item, &read[n]))
        }
        _ => None,
    }
}

fn describe_mismatch(document: &Value, path: &[String], expected: &str) -> String {
    let found = document.pointer(&pointer(path)).unwrap_or_default();
    // serde lists an enum's variants only for an unknown one, so try an empty string to see whether this is an enum.
    let wanted = match (deserialize(&replaced(document, path, json!(""))), expected) {
        (Err((place, Mistake::UnknownWord(_, words))), _) if place == path => format!("one of {}", words.join(", ")),
        (_, "a string") if found.is_boolean() || found.is_number() => "text (put it in quotes)".into(),
        (_, "a string" | "string or map") => "text".into(),
        (_, "a boolean") => "true or false".into(),
        (_, "a sequence") => "a list such as [a, b]".into(),
        (_, "u8" | "u16" | "u32" | "u64" | "usize") => "a whole number".into(),
        (_, other) if other == "a map" || other.starts_with("struct ") => MAP.into(),
        (_, other) => other.into(),
    };
    let found = match found {
        Value::Null => return format!("there is no value: write {wanted}, or remove it"),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) if number.is_f64() => "a number with a fraction".into(),
        Value::Number(number) => format!("the number {number}"),
        Value::String(text) => format!("the text {:?}", text.chars().take(60).collect::<String>()),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => MAP.into(),
    };
    format!("expected {wanted}, found {found}")
}
