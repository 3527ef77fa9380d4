//! The built-in rows of the kinds that hold data. `data.yaml` has them by family, since a controller treats all of its
//! kinds alike. This file also answers what the table says of data, with a policy's rows on top.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::data::Data;
use super::place::{FieldValues, Place};
use super::row::KindName;
use super::{Kinds, crossplane};
use crate::model::{Detail, Object, ObjectKey};

const TEXT: &str = include_str!("data.yaml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "only the manual's list of kinds is made from some fields"))]
pub struct Family {
    pub name: String,
    pub title: String,
    /// The files of the project's source that the row rests on.
    pub source: Vec<String>,
    pub proof: Proof,
    /// By what they hold.
    pub kinds: BTreeMap<String, Vec<KindName>>,
    /// Those keys of `kinds` that are copies, in a family that has others too. Each such kind is one series.
    #[serde(default)]
    copies: Vec<String>,
    pub data: Data,
}

impl Family {
    fn data_holding(&self, holds: &String) -> Data {
        let mut data = Data { holds: holds.clone(), ..self.data.clone() };
        if self.copies.contains(holds) {
            data.copy_of = Some(Place { field: Some("kind".into()), ..Place::default() });
        }
        data
    }
}

#[derive(Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Proof {
    /// A test runs the real controller.
    Run,
    /// Its source was only read.
    Read,
}

pub fn families() -> &'static [Family] {
    // A test checks that the text parses.
    static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| serde_saphyr::from_str(TEXT).unwrap_or_default());
    &FAMILIES
}

pub fn family(name: &str) -> Option<&'static Family> {
    families().iter().find(|family| family.name == name)
}

pub fn built_in_data_kinds() -> impl Iterator<Item = &'static KindName> {
    families().iter().flat_map(|family| family.kinds.values().flatten())
}

/// There are several only for a kind whose families go by a label.
fn built_in_data(group: &str, kind: &str) -> &'static [Data] {
    static BY_GROUP: LazyLock<HashMap<&str, HashMap<&str, Vec<Data>>>> = LazyLock::new(|| {
        let mut by_group: HashMap<_, HashMap<_, Vec<_>>> = HashMap::new();
        for family in families() {
            for (holds, names) in &family.kinds {
                for KindName { group, kind } in names {
                    let rows = by_group.entry(group.as_str()).or_default().entry(kind.as_str()).or_default();
                    rows.push(family.data_holding(holds));
                }
            }
        }
        by_group
    });
    BY_GROUP.get(group).and_then(|kinds| kinds.get(kind)).map_or(&[], Vec::as_slice)
}

impl<'a> Kinds<'a> {
    /// What the table says of the data behind the objects of a kind. It is empty for nearly every kind.
    pub fn data_of_kind(self, group: &str, kind: &str) -> Vec<Cow<'a, Data>> {
        let is_replaced = self.own.iter().any(|row| row.replace && row.kind.is(group, kind));
        let built_in = if is_replaced { &[] } else { built_in_data(group, kind) };
        let mut all: Vec<Cow<Data>> = built_in.iter().map(Cow::Borrowed).collect();
        let own = self.own_rows().filter(|row| row.kind.covers(group, kind)).filter_map(|row| row.data.as_ref());
        // The row for the kind comes first, and counts over the one for its group.
        let Some(own) = own.cloned().reduce(Data::over) else { return all };
        let built_in = all.iter().position(|data| data.label == own.label).map(|place| all.remove(place).into_owned());
        let like = own.like.as_deref().and_then(family).map(|family| family.data.clone());
        let data = [like, built_in].into_iter().flatten().fold(own, Data::over);
        if !data.holds.is_empty() {
            all.push(Cow::Owned(data));
        }
        all
    }

    /// `None` unless the object stands for something that cannot be made again.
    pub fn data_of(self, object: &Object) -> Option<Cow<'a, Data>> {
        self.data_of_kind(object.key.group(), object.key.kind()).into_iter().find(|data| data.is_about(object))
    }

    /// Whether objects of this kind hold data whatever their labels. The index watches these kinds.
    pub fn is_data_kind(self, key: &ObjectKey) -> bool {
        self.data_of_kind(key.group(), key.kind()).iter().any(|data| data.label.is_none())
    }

    /// Whether a kind of this group may hold data.
    pub fn has_data_in(self, group: &str) -> bool {
        self.own.iter().any(|row| row.data.is_some() && row.kind.group == group)
            || built_in_data_kinds().any(|name| name.group == group)
    }

    /// The fields that rows name of every object of this kind.
    pub fn fields_of_kind(self, group: &str, kind: &str) -> Vec<String> {
        let mut fields = Vec::new();
        for data in self.data_of_kind(group, kind) {
            fields.extend(data.own_fields().into_iter().map(String::from));
        }
        // A policy's row can add a clause about the object that a built-in row's `via` names.
        let own = self.own.iter().filter_map(|row| row.data.as_ref());
        let all = || own.clone().chain(families().iter().map(|family| &family.data));
        let names_this = |data: &&Data| data.via.as_ref().is_some_and(|via| via.kind.is(group, kind));
        if all().any(|data| names_this(&data)) {
            let about_it = all().filter(names_this).chain(own.clone());
            fields.extend(about_it.flat_map(Data::setting_fields).map(String::from));
        }
        fields
    }

    fn fields_of(self, object: &Object) -> Vec<String> {
        // The body of a Secret is never looked at, and the other built-in kinds have details of their own.
        if object.key.is_built_in() {
            return Vec::new();
        }
        let mut fields = self.fields_of_kind(object.key.group(), object.key.kind());
        fields.extend(crossplane::fields_of(object));
        fields
    }

    /// Whether a row names a field that has not been read of this object, as when only its metadata was listed.
    pub fn lacks_fields(self, object: &Object) -> bool {
        self.fields_of(object).iter().any(|path| !object.has_read(path))
    }

    /// With the fields that rows name. `json` must be the whole object.
    pub fn with_fields(self, object: Object, json: &str) -> Object {
        let paths = self.fields_of(&object);
        if paths.is_empty() {
            return object;
        }
        Object { detail: Detail::Fields(Arc::new(FieldValues::read(paths, json))), ..object }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_families_are_well_formed_and_no_two_are_about_one_object() {
        let families: Vec<Family> = serde_saphyr::from_str(TEXT).unwrap();
        let mut seen = HashSet::new();
        for family in &families {
            assert!(!family.source.is_empty() && family.data.holds.is_empty(), "{}", family.name);
            assert!(family.copies.iter().all(|holds| family.kinds.contains_key(holds)), "{}", family.name);
            for name in family.kinds.values().flatten() {
                assert!(seen.insert((name.to_string(), &family.data.label)), "{name}");
            }
        }
    }
}
