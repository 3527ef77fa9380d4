//! Saved objects. Those of one delete are one gzip stream of JSON values, cut into as many Secrets as that takes.

use std::io::{BufReader, Read, Write as _};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Receipt;
use super::receipt::{from_annotation, to_annotation};
use crate::api::{Api, Collection, Error, View, Write};
use crate::json;
use crate::model::{Object, Resource, names};
use crate::text::NAMED;

/// A Secret holds 1 MiB.
const PART_BYTES: usize = 768 << 10;
/// The most that one delete saves, compressed.
pub const MAX_BUNDLE_MIB: usize = 16;
const MAX_UNPACKED: u64 = 1 << 30;
/// What each Secret is charged besides its data, which also bounds their number.
const OVERHEAD: usize = 16 << 10;

pub fn secrets(namespace: &str, view: View) -> Collection {
    Collection::new(Resource::new("", "v1", "Secret", "secrets"), namespace, view).matching(names::SAVED)
}

/// What one Secret says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    #[serde(skip)]
    pub name: String,
    pub receipt: Receipt,
    /// How many Secrets the stream was cut into. 0 for one that has no data, and only says what is missing.
    pub of: usize,
    pub bytes: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// Its whole mistake is being removed.
    #[serde(default)]
    pub is_end: bool,
}

impl Part {
    pub fn on(secret: &Object) -> Result<Self, String> {
        Ok(Self { name: secret.key.name().into(), ..from_annotation(secret, names::SAVED)? })
    }

    fn new(receipt: &Receipt, suffix: &str, missing: Vec<String>) -> Self {
        let name = format!("gcguard-undo-{}-{suffix}", receipt.id());
        Self { name, receipt: receipt.clone(), of: 0, bytes: 0, missing, is_end: false }
    }

    pub fn of_failure(receipt: &Receipt) -> Self {
        Self::new(receipt, "lost", Vec::new())
    }

    pub fn of_end(receipt: &Receipt) -> Self {
        Self { is_end: true, ..Self::new(receipt, "end", vec!["it is being removed".into()]) }
    }

    pub fn weight(&self) -> usize {
        self.bytes + OVERHEAD
    }

    pub async fn store(&self, api: &Api, namespace: &str, data: &[u8]) -> Result<(), Error> {
        let (labels, annotations) = (json!({names::SAVED: "true"}), json!({names::SAVED: to_annotation(self)}));
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret", "type": "gcguard.dev/undo", "immutable": true,
            "metadata": {"name": self.name, "labels": labels, "annotations": annotations},
            "data": {"objects": STANDARD.encode(data)},
        });
        match api.write(&secrets(namespace, View::Metadata), Write::Create, &secret).await?.checked() {
            Ok(_) | Err(Error::Status(409)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn remove(&self, api: &Api, namespace: &str) -> Result<(), Error> {
        match api.write(&secrets(namespace, View::Metadata), Write::Delete(&self.name), &json!({})).await?.checked() {
            Ok(_) | Err(Error::NotFound) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// `None` if the Secret has gone.
    pub async fn fetch(&self, api: &Api, namespace: &str) -> Result<Option<Vec<u8>>, Error> {
        let Some(text) = api.get(&secrets(namespace, View::Whole), &self.name).await? else { return Ok(None) };
        let secret: Value = json::parse(&text)?;
        Ok(Some(STANDARD.decode(secret["data"]["objects"].as_str().unwrap_or_default()).unwrap_or_default()))
    }
}

/// The objects of one delete, on their way in.
pub struct Bundle {
    stream: GzEncoder<Vec<u8>>,
    missing: Vec<String>,
    is_full: bool,
}

impl Default for Bundle {
    fn default() -> Self {
        Self { stream: GzEncoder::new(Vec::new(), Compression::fast()), missing: Vec::new(), is_full: false }
    }
}

impl Bundle {
    /// With the whole type, since a list's items have none, and their CRD may be gone when they are restored.
    pub fn add(&mut self, Resource { group, version, kind, plural }: &Resource, json: &str) {
        if !self.is_full && self.stream.get_ref().len() + json.len() > MAX_BUNDLE_MIB << 20 {
            self.is_full = true;
            self.note_missing(format!("all beyond {MAX_BUNDLE_MIB} MiB, compressed"));
        }
        if !self.is_full {
            let resource = json!({"group": group, "version": version, "kind": kind, "plural": plural});
            // It writes to memory.
            drop(writeln!(self.stream, r#"{{"type":{resource},"object":{}}}"#, json.trim_end()));
        }
    }

    pub fn note_missing(&mut self, what: String) {
        if self.missing.len() < NAMED {
            self.missing.push(what);
        }
    }

    pub fn missing(&self) -> &[String] {
        &self.missing
    }

    pub fn into_parts(self, receipt: &Receipt) -> Vec<(Part, Vec<u8>)> {
        let data = self.stream.finish().unwrap_or_default();
        let of = data.len().div_ceil(PART_BYTES);
        let part = |(number, data): (usize, &[u8])| {
            let part = Part::new(receipt, &format!("{number:02}"), self.missing.clone());
            (Part { of, bytes: data.len(), ..part }, data.to_vec())
        };
        data.chunks(PART_BYTES).enumerate().map(part).collect()
    }
}

/// One object as it was. It can hold a Secret's data, so it has no `Debug`.
#[derive(Clone)]
pub struct Saved {
    pub resource: Resource,
    pub object: Object,
    pub value: Value,
}

impl Saved {
    pub fn collection(&self) -> Collection {
        Collection::new(self.resource.clone(), self.object.key.namespace(), View::Whole)
    }
}

/// The objects in the joined data of one delete's parts, as far as that can be read, and whether it was whole.
pub fn unpack(data: &[u8]) -> (Vec<Saved>, bool) {
    #[derive(Deserialize)]
    struct Entry {
        r#type: Type,
        object: Value,
    }
    #[derive(Deserialize)]
    struct Type {
        group: String,
        version: String,
        kind: String,
        plural: String,
    }
    let read = |entry: serde_json::Result<Entry>| {
        let Entry { r#type: Type { group, version, kind, plural }, object: mut value } = entry.ok()?;
        let object = Object::parse(&group, &kind, &value.to_string()).ok()?;
        value["apiVersion"] = format!("{group}/{version}").trim_start_matches('/').into();
        value["kind"] = kind.as_str().into();
        Some(Saved { resource: Resource { group, version, kind, plural }, object, value })
    };
    let text = BufReader::new(GzDecoder::new(data).take(MAX_UNPACKED));
    let mut objects = Vec::new();
    for entry in serde_json::Deserializer::from_reader(text).into_iter() {
        let Some(saved) = read(entry) else { return (objects, false) };
        objects.push(saved);
    }
    (objects, true)
}
