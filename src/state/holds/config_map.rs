//! The ConfigMap that keeps the holds: one key for each, and an annotation by which a person releases one.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::hold::{Hold, Release, VERSION};
use super::migrate::migrate;
use super::table::HoldTable;
use crate::cluster::api::{Api, Collection, Error, Write};
use crate::formats::json::{self, or_default};
use crate::formats::text::prose;
use crate::model::{Labels, Object};
use crate::state::pause::config_maps;

pub const NAME: &str = "gcguard-holds";
/// Each is followed by a hold's id. They are a promise: never rename one.
pub const RELEASE: &str = "release.gcguard.dev/";
pub const RELEASED_BY: &str = "released-by.gcguard.dev/";

pub fn collection(namespace: &str) -> Collection {
    config_maps(namespace).named(NAME)
}

#[derive(Clone, Default)]
pub struct HoldsConfigMap {
    /// `None` until the first write.
    pub object: Option<Object>,
    pub table: HoldTable,
    /// The keys that this release cannot read. They are written back as they are.
    pub unreadable: Labels,
}

impl HoldsConfigMap {
    pub fn parse(text: &str) -> Result<Self, json::Error> {
        #[derive(Deserialize)]
        struct Wire {
            #[serde(default, deserialize_with = "or_default")]
            data: Labels,
        }
        let mut stored = Self { object: Some(Object::parse("", "ConfigMap", text)?), ..Self::default() };
        for (id, text) in json::parse::<Wire>(text)?.data {
            match json::parse::<Hold>(&text) {
                Ok(mut hold) if hold.version == VERSION => {
                    migrate(&mut hold);
                    stored.table.0.insert(id, hold);
                }
                _ => {
                    stored.unreadable.insert(id, text);
                }
            }
        }
        Ok(stored)
    }

    pub async fn read(api: &Api, namespace: &str) -> Result<Self, Error> {
        let text = api.get(&collection(namespace), NAME).await?;
        Ok(text.as_deref().map(Self::parse).transpose()?.unwrap_or_default())
    }

    /// The annotations that ask for a release, of holds that we can read or that have ended.
    fn requests(&self) -> impl Iterator<Item = (&str, &str)> {
        let annotations = self.object.iter().flat_map(|object| &object.meta.annotations);
        let requests = annotations.filter_map(|(key, reason)| Some((key.strip_prefix(RELEASE)?, reason.trim())));
        requests.filter(|(id, _)| !self.unreadable.contains_key(*id))
    }

    pub fn has_requests(&self) -> bool {
        self.requests().next().is_some()
    }

    /// The table with what people have asked for. A release without a reason is none.
    pub fn with_releases(&self, time: Timestamp) -> HoldTable {
        let mut table = self.table.clone();
        for (id, reason) in self.requests().filter(|(_, reason)| !reason.is_empty()) {
            let by = self.object.as_ref().and_then(|object| object.annotation(&format!("{RELEASED_BY}{id}")));
            if let Some(hold) = table.0.get_mut(id) {
                hold.release(Release { reason: prose(reason).into(), by: prose(by.unwrap_or_default()).into(), time });
            }
        }
        table
    }

    /// Stores `table` in place of this one, and takes off the annotations that it has answered. It fails with 409 if
    /// someone else has written since.
    pub async fn replace(&self, api: &Api, namespace: &str, table: &HoldTable) -> Result<Self, Error> {
        let gone = self.table.0.keys().map(|id| (id, Value::Null));
        let written = table.0.iter().map(|(id, hold)| (id, serde_json::to_string_pretty(hold).ok().into()));
        let data: BTreeMap<&String, Value> = gone.chain(written).collect();
        let answered = self
            .requests()
            .flat_map(|(id, _)| [RELEASE, RELEASED_BY].map(|prefix| (format!("{prefix}{id}"), Value::Null)));
        let (write, metadata) = match &self.object {
            Some(Object { meta, .. }) => (
                Write::MergePatch(NAME),
                json!({"resourceVersion": meta.resource_version, "annotations": answered.collect::<BTreeMap<_, _>>()}),
            ),
            None => (Write::Create, json!({"name": NAME, "labels": {"app.kubernetes.io/name": "gcguard"}})),
        };
        let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        Ok(Self::parse(&api.write(&collection(namespace), write, &body).await?.checked()?)?)
    }
}
