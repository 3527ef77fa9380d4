//! What is wrong with a policy file, and where.

use std::fmt;

use crate::formats::text::plain;

#[derive(Debug, PartialEq, Eq, serde::Serialize)]
pub struct Problem {
    /// Counted from 1.
    pub line: Option<u64>,
    pub cause: String,
}

impl Problem {
    pub fn at(line: u64, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&plain(&self.cause))
    }
}

impl std::error::Error for Problem {}

/// The valid word that `word` was most likely meant to be, or else all of them.
pub fn advice(word: &str, valid: &[&str]) -> String {
    let likeness = |other: &&str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    let nearest = valid.iter().copied().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    match nearest.filter(|nearest| likeness(nearest) > 0.8) {
        Some(nearest) => format!("Did you mean {nearest:?}?"),
        None => format!("Choose from: {}", valid.join(", ")),
    }
}
