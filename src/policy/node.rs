//! YAML as a tree that knows its lines, from which the policy's types are read.
//!
//! The step between is what lets a check on the finished policy name a line, lets the policy be picked out from among
//! other documents, and keeps `1.10` from being read as the text `1.1`.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use super::problem::Problem;
use crate::input::paste_mistake;

/// Each level takes tens of kilobytes of stack in a debug build. A policy has seven.
const MAX_DEPTH: usize = 24;

pub struct Node {
    pub line: u64,
    pub value: Value,
}

pub enum Value {
    Null,
    Flag(bool),
    Whole(i128),
    Fraction,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// The documents that hold anything. JSON is YAML too.
    pub fn documents(text: &str) -> Result<Vec<Self>, Problem> {
        let budget = serde_saphyr::budget! { max_depth: MAX_DEPTH };
        let aliases = serde_saphyr::alias_limits! { max_total_replayed_events: 50_000 };
        let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true, budget: budget, alias_limits: aliases };
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
            let line = error.location().map(|location| location.line());
            if let Some((line, cause)) = line.and_then(|line| paste_mistake(text, line.try_into().ok()?)) {
                return Problem::at(line as u64, cause.to_owned());
            }
            let cause = match error {
                serde_saphyr::Error::DuplicateMappingKey { key, .. } => {
                    format!("the key {:?} is there twice: merge the two", key.unwrap_or_default())
                }
                error => {
                    let text = error.to_string();
                    format!("not valid YAML: {}", text.split_once(" at line ").map_or(&*text, |(cause, _)| cause))
                }
            };
            Problem { line, cause }
        })
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    fn entry(&self, key: &str) -> Option<&(Self, Self)> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The line of a path such as `scopes.0.kinds`, or of as much of it as there is.
    pub fn line_of(&self, path: &str) -> u64 {
        let (mut node, mut line) = (self, self.line);
        for step in path.split('.') {
            let item = || node.items().get(step.parse::<usize>().ok()?).map(|item| (item, item.line));
            let Some(next) = node.entry(step).map(|(key, value)| (value, key.line)).or_else(item) else { break };
            (node, line) = next;
        }
        line
    }

    fn mismatch(&self, wanted: &str) -> Problem {
        let found = match &self.value {
            Value::Null => return Problem::at(self.line, format!("there is no value: write {wanted}, or remove it")),
            Value::Flag(flag) => flag.to_string(),
            Value::Whole(number) => format!("the number {number}"),
            Value::Fraction => "a number with a fraction".into(),
            Value::Text(text) => format!("the text {:?}", text.chars().take(60).collect::<String>()),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "keys with values".into(),
        };
        Problem::at(self.line, format!("expected {wanted}, found {found}"))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, referenced, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { line: referenced.line(), value })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain YAML value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Flag(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Whole(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Whole(number.into()))
    }

    fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
        Ok(Value::Fraction)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, mut value)) = map.next_entry::<Node, Node>()? {
            // A value that is not there has no place of its own.
            if matches!(value.value, Value::Null) {
                value.line = key.line;
            }
            entries.push((key, value));
        }
        Ok(Value::Map(entries))
    }
}

impl IntoDeserializer<'_, Problem> for &Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Problem;

    /// Every type that the policy does not name below is a count.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Value::Whole(number) = self.value else { return Err(self.mismatch("a whole number")) };
        let number = u64::try_from(number).map_err(|_| Problem::custom(format!("{number} is out of range")));
        number.and_then(|number| visitor.visit_u64(number)).map_err(|problem| problem.or_at(self.line))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Value::Flag(flag) = self.value else { return Err(self.mismatch("true or false")) };
        visitor.visit_bool(flag)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.value {
            Value::Text(text) => visitor.visit_str(text).map_err(|problem: Problem| problem.or_at(self.line)),
            Value::Flag(_) | Value::Whole(_) | Value::Fraction => Err(self.mismatch("text (put it in quotes)")),
            _ => Err(self.mismatch("text")),
        }
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Value::List(items) = &self.value else { return Err(self.mismatch("a list such as [a, b]")) };
        visitor.visit_seq(SeqDeserializer::new(items.iter())).map_err(|problem| problem.or_at(self.line))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Value::Map(entries) = &self.value else { return Err(self.mismatch("keys with values")) };
        let entries = MapDeserializer::new(entries.iter().map(|(key, value)| (key, value)));
        visitor.visit_map(entries).map_err(|problem| problem.or_at(self.line))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, words: &[&str], visitor: V) -> Result<V::Value, Problem> {
        let word = self.text().ok_or_else(|| self.mismatch(&format!("one of {}", words.join(", "))))?;
        visitor.visit_enum(de::value::StrDeserializer::<Problem>::new(word)).map_err(|problem| problem.or_at(self.line))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct ignored_any
    }
}
