//! The table of kinds: all that gcguard knows about a kind, as rows of data. The built-in rows are in `table.yaml` and
//! `data.yaml`, and a policy can bring more. [`Row`] says what each field means.

mod claims;
pub mod crossplane;
mod data;
mod families;
mod marks;
mod pattern;
mod place;
mod row;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use self::claims::{ClaimSelector, Link};
pub use self::data::{Data, Fate};
pub use self::families::{built_in_data_kinds, families, family};
pub use self::marks::{Declaration, Mark};
pub use self::pattern::{Pattern, Patterns};
pub use self::place::{FieldValues, Place, Test};
pub use self::row::{Fixed, KindName, RestoreOrder, Role, Row};
use super::ObjectKey;

const TEXT: &str = include_str!("table.yaml");

pub fn built_in() -> &'static [Row] {
    // A test checks that the text parses.
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| serde_saphyr::from_str(TEXT).unwrap_or_default());
    &ROWS
}

/// What no policy can change about the kind of this object.
pub fn fixed(key: &ObjectKey) -> &'static Fixed {
    // This is asked of every object that is listed, so it does not scan the table.
    static BY_KIND: LazyLock<HashMap<(&str, &str), &Fixed>> = LazyLock::new(|| {
        built_in().iter().map(|row| ((row.kind.group.as_str(), row.kind.kind.as_str()), &row.fixed)).collect()
    });
    static NOTHING: LazyLock<Fixed> = LazyLock::new(Fixed::default);
    BY_KIND.get(&(key.group(), key.kind())).or_else(|| BY_KIND.get(&(key.group(), "*"))).copied().unwrap_or(&NOTHING)
}

/// The group and kind of each built-in row that `is_meant` picks.
pub fn built_in_where(is_meant: fn(&Fixed) -> bool) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = built_in().iter().filter(move |row| is_meant(&row.fixed));
    rows.map(|row| (row.kind.group.as_str(), row.kind.kind.as_str()))
}

impl ObjectKey {
    pub fn is_never_intercepted(&self) -> bool {
        fixed(self).never_intercepted
    }
}

/// The built-in rows together with those of a policy.
#[derive(Clone, Copy, Default)]
pub struct Kinds<'a> {
    pub own: &'a [Row],
}

impl<'a> Kinds<'a> {
    /// Where one value is asked for, the first row that has one counts. So the policy's come first, and of those, a row for
    /// one kind comes before a row for its group.
    fn rows(self) -> impl Iterator<Item = &'a Row> {
        let is_replaced = move |row: &Row| self.own.iter().any(|own| own.replace && own.kind == row.kind);
        self.own_rows().chain(built_in().iter().filter(move |row| !is_replaced(row)))
    }

    fn own_rows(self) -> impl Iterator<Item = &'a Row> {
        let exact = self.own.iter().filter(|row| !row.kind.is_wildcard());
        exact.chain(self.own.iter().filter(|row| row.kind.is_wildcard()))
    }

    fn rows_for(self, key: &ObjectKey) -> impl Iterator<Item = &'a Row> {
        let group = key.group();
        let kind = key.kind();
        self.rows().filter(move |row| row.kind.covers(group, kind))
    }

    pub fn role(self, key: &ObjectKey) -> Option<Role> {
        self.rows_for(key).find_map(|row| row.role)
    }

    pub fn churns(self, key: &ObjectKey) -> bool {
        self.rows_for(key).find_map(|row| row.churns).unwrap_or(false)
    }

    pub fn is_worth_saving(self, key: &ObjectKey) -> bool {
        self.rows_for(key).find_map(|row| row.saved).unwrap_or(true)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_table_is_well_formed_and_has_one_row_for_a_kind() {
        let rows: Vec<Row> = serde_saphyr::from_str(TEXT).unwrap();
        assert_eq!(rows.iter().map(|row| row.kind.to_string()).collect::<BTreeSet<_>>().len(), rows.len());
    }

    #[test]
    fn a_row_for_a_kind_counts_over_one_for_its_group_in_either_order() {
        let text = "[{kind: '*.example.com', saved: false}, {kind: Db.example.com, saved: true}]";
        let mut own: Vec<Row> = serde_saphyr::from_str(text).unwrap();
        for _ in 0..2 {
            let is_saved = |kind| Kinds { own: &own }.is_worth_saving(&ObjectKey::new("example.com", kind, "a", "b"));
            assert_eq!(["Db", "Run"].map(is_saved), [true, false]);
            own.reverse();
        }
    }

    #[test]
    fn a_row_for_a_group_covers_the_kinds_that_have_none_of_their_own() {
        let order = |kind| fixed(&ObjectKey::new("admissionregistration.k8s.io", kind, "", "a")).restored;
        assert_eq!(order("ValidatingAdmissionPolicy"), Some(RestoreOrder::Gate));
        assert_eq!(fixed(&ObjectKey::new("example.com", "Role", "", "a")).restored, None);
    }
}
