//! Where on an object a row looks for a value, and the tests that it makes of one.

use std::collections::{BTreeMap, HashMap};
use std::ops::Not;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{Detail, Known, Object};

/// How many items of a list are looked at.
const MAX_ITEMS: usize = 100;

/// Gives the object's Namespace. It is called only if a test needs that.
pub type NamespaceLookup<'a> = &'a dyn Fn() -> Known<Option<Arc<Object>>>;

/// One of these three.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "KindPlace")]
pub struct Place {
    /// A path from the object's root, such as `spec.deletionPolicy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub annotation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub label: Option<String>,
}

/// A field, an annotation, a label or an annotation of the Namespace. With neither `is` nor `absent`, it must be there.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "KindTest")]
pub struct Test {
    /// A path from the object's root, such as `spec.deletionPolicy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub annotation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub namespace_annotation: Option<String>,
    /// The exact value, or one item of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub is: Option<String>,
    #[serde(rename = "absent", skip_serializing_if = "Not::not")]
    pub is_absent: bool,
}

/// `GROUP` in a name stands for the object's API group.
pub(super) fn with_group(name: &str, object: &Object) -> String {
    name.replace("GROUP", object.key.group())
}

impl Place {
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// The field's path, or the key.
    pub fn name(&self) -> &str {
        [&self.field, &self.annotation, &self.label].into_iter().flatten().next().map_or("", String::as_str)
    }

    /// Where it is in this object's JSON.
    pub fn pointer(&self, object: &Object) -> String {
        let escaped = |key: &str| key.replace('~', "~0").replace('/', "~1");
        match (&self.field, &self.annotation) {
            (Some(path), _) => format!("/{}", escaped(path).replace('.', "/")),
            (None, Some(key)) => format!("/metadata/annotations/{}", escaped(&with_group(key, object))),
            (None, None) => format!("/metadata/labels/{}", escaped(self.name())),
        }
    }

    pub fn first_on<'a>(&self, object: &'a Object) -> Option<&'a str> {
        self.values_on(object).into_iter().next()
    }

    fn values_on<'a>(&self, object: &'a Object) -> Vec<&'a str> {
        if let Some(path) = &self.field {
            return object.field(path).iter().map(String::as_str).collect();
        }
        let annotation = self.annotation.as_ref().and_then(|key| object.annotation(&with_group(key, object)));
        let label = self.label.as_ref().and_then(|key| object.label(key));
        annotation.into_iter().chain(label).collect()
    }
}

impl Test {
    /// Its place on the object itself, which is empty for a test of the Namespace.
    pub fn place(&self) -> Place {
        Place { field: self.field.clone(), annotation: self.annotation.clone(), label: self.label.clone() }
    }

    pub(super) fn holds(&self, object: &Object, namespace: NamespaceLookup) -> Known<bool> {
        let Some(key) = &self.namespace_annotation else { return Ok(self.accepts(&self.place().values_on(object))) };
        let namespace = namespace()?;
        let value = namespace.as_ref().and_then(|namespace| namespace.annotation(&with_group(key, object)));
        Ok(self.accepts(value.as_slice()))
    }

    fn accepts(&self, values: &[&str]) -> bool {
        match &self.is {
            Some(wanted) => values.contains(&wanted.as_str()),
            None => values.is_empty() == self.is_absent,
        }
    }
}

/// The values of the few fields that rows name, as text, by their paths. A field that is absent has none.
pub struct FieldValues(BTreeMap<String, Vec<String>>);

impl FieldValues {
    pub(super) fn read(paths: Vec<String>, json: &str) -> Self {
        let mut levels = Levels::default();
        let read = |path: String| {
            let value = levels.at(json, &path).and_then(|text| serde_json::from_str(text).ok());
            (path, value.map(as_text).unwrap_or_default())
        };
        Self(paths.into_iter().map(read).collect())
    }
}

/// The JSON objects on the way to some fields, by their paths. Each is split into its keys once, and its values stay unparsed.
#[derive(Default)]
struct Levels<'a>(HashMap<String, BTreeMap<String, &'a RawValue>>);

impl<'a> Levels<'a> {
    fn at(&mut self, root: &'a str, path: &str) -> Option<&'a str> {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        if !self.0.contains_key(parent) {
            let json = if parent.is_empty() { root } else { self.at(root, parent)? };
            self.0.insert(parent.into(), serde_json::from_str(json).unwrap_or_default());
        }
        self.0.get(parent)?.get(key).map(|value| value.get())
    }
}

fn as_text(value: Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.into_iter().take(MAX_ITEMS).flat_map(as_text).collect(),
        Value::String(text) if !text.is_empty() => vec![text],
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
        // It counts as there, and what it holds is not kept.
        Value::Object(fields) if !fields.is_empty() => vec!["{...}".into()],
        Value::Null | Value::String(_) | Value::Object(_) => Vec::new(),
    }
}

impl Object {
    /// Empty too if it has not been read: see [`Kinds::lacks_fields`](super::Kinds::lacks_fields).
    pub fn field(&self, path: &str) -> &[String] {
        let Detail::Fields(fields) = &self.detail else { return &[] };
        fields.0.get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_read(&self, path: &str) -> bool {
        matches!(&self.detail, Detail::Fields(fields) if fields.0.contains_key(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_any_type_is_read_as_text_and_an_empty_one_as_absent() {
        let json = r#"{"spec":{"a":"x","b":true,"c":["*",3],"d":{"password":"p"},"e":"","f":[],"g":{},"h":null}}"#;
        let read = |name: &str| {
            let path = format!("spec.{name}");
            FieldValues::read(vec![path.clone()], json).0[&path].join(" ")
        };
        assert_eq!(["a", "b", "c", "d"].map(read), ["x", "true", "* 3", "{...}"]);
        assert_eq!(["e", "f", "g", "h", "i", "a.b"].map(read), [""; 6]);
    }
}
