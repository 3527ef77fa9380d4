//! From a document to the policy's types, with serde's complaints in words for the policy's writer.

use serde::de::{Expected, Unexpected};
use serde_json::{Value, json};
use serde_path_to_error::Segment;
use serde_value::ValueDeserializer;

use super::Policy;
use super::node::Node;
use super::problem::{Problem, advice};

const MAP: &str = "keys with values";

/// serde tells its errors apart only to an error type of our own, which `serde_value` lets us name.
#[derive(Debug, thiserror::Error)]
enum Mistake {
    #[error("{0:?} is not valid here. {advice}", advice = advice(.0, .1))]
    UnknownWord(String, &'static [&'static str]),
    /// With what serde expected.
    #[error("expected {0}")]
    WrongType(String),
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
        Self::custom(match key {
            "apiVersion" | "kind" => "a policy starts with \"apiVersion: gcguard.dev/v1\" and \"kind: Policy\"".into(),
            _ => format!("the key {key:?} is missing"),
        })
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
        Ok(policy) => match misread(document, &json!(policy)) {
            Some((path, wanted)) => (path, Mistake::WrongType(wanted.into())),
            None => return Ok(policy),
        },
        Err(failure) => failure,
    };
    let cause = match mistake {
        Mistake::WrongType(expected) => mismatch(document, &path, &expected),
        mistake => mistake.to_string(),
    };
    Err(Problem::at(lines.at(&path).line, cause))
}

fn deserialize(document: &Value) -> Result<Policy, (Vec<String>, Mistake)> {
    let attempt = |document: &Value| {
        let value = serde_value::to_value(document).unwrap_or(serde_value::Value::Unit);
        serde_path_to_error::deserialize(ValueDeserializer::<Mistake>::new(value))
    };
    attempt(document).map_err(|error| {
        let (mut path, failed_at) = (Vec::new(), error.path().to_string());
        for segment in error.path() {
            let step = match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                // The crate does not name a key that is an enum, as a rule's id is, so each is tried alone.
                _ => document.pointer(&pointer(&path)).and_then(Value::as_object).and_then(|entries| {
                    let fails = |alone| {
                        attempt(&with(document, &path, alone)).is_err_and(|it| it.path().to_string() == failed_at)
                    };
                    entries.iter().find(|&(key, value)| fails(json!({ key: value }))).map(|(key, _)| key.clone())
                }),
            };
            path.extend(step);
        }
        (path, error.into_inner())
    })
}

fn pointer(path: &[String]) -> String {
    path.iter().flat_map(|step| ["/".into(), step.replace('~', "~0").replace('/', "~1")]).collect()
}

/// The document with another value at `path`.
fn with(document: &Value, path: &[String], value: Value) -> Value {
    let mut document = document.clone();
    if let Some(place) = document.pointer_mut(&pointer(path)) {
        *place = value;
    }
    document
}

/// serde also takes a list for a struct's fields in order, a map for a word, and no value for an option. Nobody means
/// that, so this finds where what was read has another shape than what was written, and what belongs there.
fn misread(written: &Value, read: &Value) -> Option<(Vec<String>, &'static str)> {
    let under = |step: String, (path, wanted): (Vec<String>, _)| ([vec![step], path].concat(), wanted);
    match (written, read) {
        (Value::Null, _) => Some((Vec::new(), "one")),
        (Value::Array(_), Value::Object(_)) => Some((Vec::new(), MAP)),
        (Value::Object(_), Value::String(_)) => Some((Vec::new(), "string or map")),
        (Value::Object(all), _) => all.iter().find_map(|(key, it)| Some(under(key.clone(), misread(it, &read[key])?))),
        (Value::Array(all), _) => (0..).zip(all).find_map(|(n, it)| Some(under(n.to_string(), misread(it, &read[n])?))),
        _ => None,
    }
}

fn mismatch(document: &Value, path: &[String], expected: &str) -> String {
    let found = document.pointer(&pointer(path)).unwrap_or_default();
    // Only for a word that it does not know does serde name the valid ones.
    let wanted = match (deserialize(&with(document, path, json!(""))), expected) {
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
