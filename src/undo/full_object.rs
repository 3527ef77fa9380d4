//! An object with its body, which only undo needs.

use jiff::Timestamp;
use serde_json::Value;

use super::outside::Note;
use crate::cluster::api::{Collection, View};
use crate::formats::json;
use crate::model::{Object, ObjectKey, Record, Resource};
use crate::tools::record_kinds;

/// It can hold a Secret's data, so it has no `Debug`.
#[derive(Clone)]
pub struct FullObject {
    pub resource: Resource,
    pub object: Object,
    pub value: Value,
    /// Of a saved object: what its delete did outside the cluster.
    pub outside: Option<Note>,
}

impl FullObject {
    /// The type comes from outside, since a list's items have none.
    pub fn parse(resource: &Resource, text: &str) -> Result<Self, json::Error> {
        let object = Object::parse(&resource.group, &resource.kind, text)?;
        let mut value: Value = json::parse(text)?;
        value["apiVersion"] = format!("{}/{}", resource.group, resource.version).trim_start_matches('/').into();
        value["kind"] = resource.kind.as_str().into();
        Ok(Self { resource: resource.clone(), object, value, outside: None })
    }

    pub fn key(&self) -> &ObjectKey {
        &self.object.key
    }

    pub fn uid(&self) -> &str {
        &self.object.meta.uid
    }

    /// By the API server's clock, to the second.
    pub fn created(&self) -> Option<Timestamp> {
        self.object.meta.creation_timestamp
    }

    /// The string at this JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The list at this JSON pointer, or an empty one.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn phase(&self) -> &str {
        self.text("/status/phase")
    }

    /// The volume that a claim names.
    pub fn volume_name(&self) -> Option<&str> {
        Some(self.text("/spec/volumeName")).filter(|name| self.key().is_pvc() && !name.is_empty())
    }

    /// The same object as a deploy tool's record, if it is one.
    pub fn as_record(&self) -> Option<Record> {
        let mut kinds = record_kinds().filter(|kind| kind.holds(self.key()));
        kinds.find_map(|kind| kind.read(&self.object, &self.value.to_string()))
    }

    pub fn collection(&self) -> Collection {
        Collection::new(self.resource.clone(), self.key().namespace(), View::Whole)
    }
}
