//! The Secrets that hold saved objects. Those of one delete are one stream, cut into as many parts as that takes.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::receipt::{from_annotation, to_annotation};
use super::{Error, Receipt};
use crate::cluster::api::{self, Api, Collection, View, Write};
use crate::formats::json;
use crate::model::{Object, Resource, names};

pub const NAME_PREFIX: &str = "gcguard-undo-";
/// What ends the name of the marker that has its whole mistake removed.
pub const END_SUFFIX: &str = "end";
/// What a Secret takes besides its data: its metadata in etcd, and its receipt in each replica.
const OVERHEAD: usize = 4 << 10;

pub fn secrets(namespace: &str, view: View) -> Collection {
    Collection::new(Resource::new("", "v1", "Secret", "secrets"), namespace, view).matching(names::SAVED)
}

/// The annotation on one of those Secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    #[serde(skip)]
    pub name: String,
    pub receipt: Arc<Receipt>,
    /// How many Secrets the stream was cut into. 0 for a marker, which has no data: see `of_failure`, `of_end`, `of_keep`.
    pub of: usize,
    pub bytes: usize,
    /// How many objects the whole stream has for a restore to make. `None` in version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objects: Option<usize>,
    /// What was not saved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// What was saved, and cannot come back as it was. A restore finds that out by itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Its whole mistake is being removed.
    #[serde(default)]
    pub is_end: bool,
    /// Its whole mistake stays until it is dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_wanted: bool,
    /// Its Secret has the protect label, which also makes it wanted.
    #[serde(skip)]
    pub is_protected: bool,
}

impl Part {
    /// From a Secret's JSON. Its metadata is enough.
    pub fn parse(secret: &str) -> Result<Self, Error> {
        Self::on(&Object::parse("", "Secret", secret)?)
    }

    pub fn on(secret: &Object) -> Result<Self, Error> {
        let part: Self = from_annotation(secret, names::SAVED)?;
        let is_protected = secret.has_protect_label();
        Ok(Self { name: secret.key.name().into(), is_wanted: part.is_wanted || is_protected, is_protected, ..part })
    }

    pub(super) fn new(receipt: &Arc<Receipt>, suffix: &str) -> Self {
        Self {
            name: format!("{NAME_PREFIX}{}-{suffix}", receipt.id()),
            receipt: receipt.clone(),
            of: 0,
            bytes: 0,
            objects: None,
            missing: Vec::new(),
            caveats: Vec::new(),
            is_end: false,
            is_wanted: false,
            is_protected: false,
        }
    }

    pub fn of_failure(receipt: &Arc<Receipt>) -> Self {
        Self::new(receipt, "lost")
    }

    pub fn of_end(receipt: &Arc<Receipt>) -> Self {
        Self { is_end: true, missing: vec!["it is being removed".into()], ..Self::new(receipt, END_SUFFIX) }
    }

    pub fn of_keep(receipt: &Arc<Receipt>) -> Self {
        Self { is_wanted: true, ..Self::new(receipt, "keep") }
    }

    /// The bytes that it counts for against the caps.
    pub fn weight(&self) -> usize {
        let texts = self.missing.iter().chain(&self.caveats).chain(self.receipt.takes.iter().flatten());
        let keys = self.receipt.change.iter().flat_map(|change| &change.keys);
        self.bytes + OVERHEAD + texts.chain(keys).map(String::len).sum::<usize>()
    }

    pub async fn store(&self, api: &Api, namespace: &str, data: &[u8]) -> Result<(), api::Error> {
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret", "type": "gcguard.dev/undo", "immutable": true,
            "metadata": {
                "name": self.name,
                "labels": {names::SAVED: "true"},
                "annotations": {names::SAVED: to_annotation(self)},
            },
            "data": {"objects": STANDARD.encode(data)},
        });
        match api.write(&secrets(namespace, View::Metadata), Write::Create, &secret).await?.checked() {
            Ok(_) | Err(api::Error::Status(409)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn remove(&self, api: &Api, namespace: &str) -> Result<(), api::Error> {
        match api.write(&secrets(namespace, View::Metadata), Write::Delete(&self.name), &json!({})).await?.checked() {
            Ok(_) | Err(api::Error::NotFound) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Empty if the Secret has gone.
    pub async fn fetch(&self, api: &Api, namespace: &str) -> Result<Vec<u8>, api::Error> {
        let Some(text) = api.get(&secrets(namespace, View::Whole), &self.name).await? else { return Ok(Vec::new()) };
        Self::data_in(&text)
    }

    /// From a whole Secret's JSON.
    pub fn data_in(secret: &str) -> Result<Vec<u8>, api::Error> {
        let secret: Value = json::parse(secret)?;
        Ok(STANDARD.decode(secret["data"]["objects"].as_str().unwrap_or_default()).unwrap_or_default())
    }
}
