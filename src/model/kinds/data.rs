//! A row's `data`: the kind stands for something that no manifest can make again, and these settings decide whether its
//! controller destroys that. The doc comments are also the descriptions in the policy's schema.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::marks::Mark;
use super::pattern::Pattern;
use super::place::{NamespaceLookup, Place, Test, with_group};
use super::row::KindName;
use crate::model::{Known, Object};

/// What an object of this kind stands for, and whether its delete destroys that.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "KindData")]
pub struct Data {
    /// What would be destroyed, as in "a database".
    #[serde(skip_serializing_if = "String::is_empty")]
    pub holds: String,
    /// The built-in family whose settings this kind has too, such as `crossplane`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub like: Option<String>,
    /// Only an object with this label holds data.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub label: Option<String>,
    /// The delete of an object without this finalizer destroys nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub finalizer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Via")]
    pub via: Option<Via>,
    /// The first of these whose tests all hold decides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Clause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Fate")]
    pub otherwise: Option<Fate>,
    /// The merge patch after which the thing is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub keep: Option<Value>,
    /// Where the thing's own name is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub identity: Vec<Place>,
    /// The merge patch that an object needs, when it is made again, to take over a thing that was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub adopt: Option<Value>,
    /// These are snapshots or backups. Those of one namespace with the same value here are a series.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Place")]
    pub copy_of: Option<Place>,
    /// The kind of object that the value of `copyOf` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "KindName")]
    pub original: Option<KindName>,
    /// These are parts of a whole, which this value names. One may go while another stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Place")]
    pub part_of: Option<Place>,
    /// The object itself is the data, so undo can bring it back.
    #[serde(rename = "inside", skip_serializing_if = "Not::not")]
    pub is_inside: bool,
    /// The things stay when the CRD is deleted.
    #[serde(rename = "abandonedWithCrd", skip_serializing_if = "Not::not")]
    pub is_abandoned_with_crd: bool,
    /// The marks of a whole family. A policy's row has `marks` for that.
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub routine: Vec<Mark>,
}

/// The other object that has the settings: `when`, `keep` and `identity` are about that one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "KindVia")]
pub struct Via {
    pub kind: KindName,
    pub name: Place,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "KindClause")]
pub struct Clause {
    #[serde(rename = "if")]
    pub tests: Vec<Test>,
    pub then: Fate,
    /// In place of the row's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub keep: Option<Value>,
}

/// What a delete does to the thing. It is `absent` if it has never been made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "KindFate")]
pub enum Fate {
    Destroyed,
    Kept,
    Absent,
}

impl Data {
    /// With `base` for all that this one leaves unsaid. Its own clauses are tried first.
    pub(super) fn over(self, base: Self) -> Self {
        Self {
            holds: if self.holds.is_empty() { base.holds } else { self.holds },
            like: self.like.or(base.like),
            label: self.label.or(base.label),
            finalizer: self.finalizer.or(base.finalizer),
            via: self.via.or(base.via),
            when: [self.when, base.when].concat(),
            otherwise: self.otherwise.or(base.otherwise),
            keep: self.keep.or(base.keep),
            identity: [self.identity, base.identity].concat(),
            adopt: self.adopt.or(base.adopt),
            copy_of: self.copy_of.or(base.copy_of),
            original: self.original.or(base.original),
            part_of: self.part_of.or(base.part_of),
            is_inside: self.is_inside || base.is_inside,
            is_abandoned_with_crd: self.is_abandoned_with_crd || base.is_abandoned_with_crd,
            routine: [self.routine, base.routine].concat(),
        }
    }

    pub(super) fn is_about(&self, object: &Object) -> bool {
        self.label.as_ref().is_none_or(|label| object.meta.labels.contains_key(label))
    }

    /// Whether a controller will act on the object's delete.
    pub fn is_attended(&self, object: &Object) -> bool {
        self.finalizer.as_ref().is_none_or(|name| {
            let pattern = Pattern::from(with_group(name, object));
            object.meta.finalizers.iter().any(|present| pattern.matches(present))
        })
    }

    /// The fate that the settings on this object give, with the patch that would keep the thing.
    pub fn decide(&self, settings_on: &Object, namespace: NamespaceLookup) -> Known<(Fate, Option<&Value>)> {
        'clauses: for clause in &self.when {
            for test in &clause.tests {
                if !test.holds(settings_on, namespace)? {
                    continue 'clauses;
                }
            }
            return Ok((clause.then, clause.keep.as_ref().or(self.keep.as_ref())));
        }
        Ok((self.otherwise.unwrap_or(Fate::Destroyed), self.keep.as_ref()))
    }

    /// The name of the series of copies, or of the whole, that the object belongs to.
    pub fn series_of<'a>(&self, object: &'a Object) -> Option<&'a str> {
        self.copy_of.as_ref().or(self.part_of.as_ref())?.first_on(object)
    }

    /// The fields that are read of the object itself.
    pub(super) fn own_fields(&self) -> Vec<&str> {
        let places = [self.via.as_ref().map(|via| &via.name), self.copy_of.as_ref(), self.part_of.as_ref()];
        let mut fields: Vec<&str> = places.into_iter().flatten().filter_map(Place::field).collect();
        if self.via.is_none() {
            fields.extend(self.setting_fields());
        }
        fields
    }

    /// The fields that are read of whichever object has the settings.
    pub(super) fn setting_fields(&self) -> impl Iterator<Item = &str> {
        let tested = self.when.iter().flat_map(|clause| &clause.tests).filter_map(|test| test.field.as_deref());
        tested.chain(self.identity.iter().filter_map(Place::field))
    }
}
