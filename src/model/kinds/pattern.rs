//! The patterns in a row.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::model::Labels;

/// `*` stands for any text, and `?` for one character.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(rename = "Glob")]
pub struct Pattern(#[schemars(with = "String")] WildMatch);

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }

    pub fn text(&self) -> String {
        self.0.pattern()
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.pattern()
    }
}

/// Labels or annotations that must all be there, each with a value that matches its pattern.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Globs")]
pub struct Patterns(pub BTreeMap<String, Pattern>);

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fit(&self, present: &Labels) -> bool {
        self.0.iter().all(|(key, pattern)| present.get(key).is_some_and(|value| pattern.matches(value)))
    }
}
