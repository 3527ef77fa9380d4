//! The table of kinds: what is particular to one operator, as rows of data in `table.yaml`. Supporting one more is a row and
//! a scenario. In a pattern, `*` stands for any text and `?` for one character.

mod claims;
mod marks;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

pub use self::claims::{links_of, may_wipe_claims, wipes};
pub use self::marks::{Declaration, declares, is_due_to_go};
use crate::model::{Labels, ObjectKey};

const TEXT: &str = include_str!("table.yaml");

/// A test holds it to being well-formed.
static TABLE: LazyLock<Vec<Row>> = LazyLock::new(|| serde_saphyr::from_str(TEXT).unwrap_or_default());

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    /// `Kind.group`, a bare `Kind` in the core group, or `*` for all.
    kind: String,
    role: Option<Role>,
    /// What, on an object of this kind, declares its delete to be routine.
    #[serde(default)]
    marks: Vec<marks::Mark>,
    /// The claims that belong to an object of this kind, and have no owner reference to say so.
    #[serde(default)]
    claims: Vec<claims::Claims>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It runs once, and what it owns is of use only until then.
    Task,
    /// It stands for one member of a database, whose other members are objects of the same kind.
    Member,
}

impl Row {
    fn group_and_kind(&self) -> (&str, &str) {
        self.kind.split_once('.').map_or(("", &self.kind), |(kind, group)| (group, kind))
    }
}

fn rows_for(key: &ObjectKey) -> impl Iterator<Item = &'static Row> {
    let kind = (key.group(), key.kind());
    TABLE.iter().filter(move |row| row.kind == "*" || row.group_and_kind() == kind)
}

pub fn role(key: &ObjectKey) -> Option<Role> {
    rows_for(key).find_map(|row| row.role)
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

/// Labels or annotations that must all be there, each with a value that fits.
#[derive(Default, Deserialize)]
struct Patterns(BTreeMap<String, Pattern>);

impl Patterns {
    fn fit(&self, present: &Labels) -> bool {
        self.0.iter().all(|(key, Pattern(pattern))| present.get(key).is_some_and(|value| pattern.matches(value)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_table_is_well_formed_and_has_one_row_for_a_kind() {
        let rows: Vec<Row> = serde_saphyr::from_str(TEXT).unwrap();
        assert_eq!(rows.iter().map(|row| &row.kind).collect::<BTreeSet<_>>().len(), rows.len());
    }
}
