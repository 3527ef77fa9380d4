//! A ResourceTracker, reduced to keys and to what tells its place among the app's trackers.
//! <https://github.com/kubevela/kubevela/blob/v1.10.9/apis/core.oam.dev/v1beta1/resourcetracker_types.go>

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::TOOL;
use super::{PUBLISH_VERSION, labelled_app};
use crate::formats::json::{self, or_default};
use crate::model::{End, Entry, EntryState, Grant, Object, ObjectKey, Override, OwnerId, Record, names};
use crate::tools::unpack;

#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error(transparent)]
    ParseJson(#[from] json::Error),
    #[error(transparent)]
    Unpack(#[from] unpack::Error),
    #[error("its type is not one that KubeVela writes")]
    UnknownType,
    #[error("its compression is neither gzip nor zstd")]
    UnknownCompression,
}

#[derive(Clone, Default)]
pub struct Tracker {
    pub is_root: bool,
    pub generation: i64,
    pub app_uid: Option<String>,
    pub publish_version: Option<String>,
    /// The app revisions that it holds. Its own label names only the first, so the others are read from its manifests.
    pub revisions: BTreeSet<String>,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
    /// Entries for other clusters, by cluster. They make no claim here, but go with the tracker all the same.
    pub remote: BTreeSet<(String, ObjectKey, EntryState)>,
    allow_delete: Option<Override>,
}

impl Tracker {
    pub fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }

    /// This tracker as it will be after the next successful run: superseded, and deleted by the controller.
    pub fn collected(&self) -> Self {
        let allow_delete = Some(Override { grant: Grant::default(), end: End::Never });
        Self { generation: -1, publish_version: None, deleted: Some(Timestamp::MIN), allow_delete, ..self.clone() }
    }

    /// The current one of this generation and publish version.
    pub fn current(generation: i64, publish_version: Option<String>) -> Self {
        Self { generation, publish_version, ..Self::default() }
    }

    pub fn is_overridden(&self, now: Timestamp) -> bool {
        self.allow_delete.as_ref().is_some_and(|written| written.is_valid(now))
    }
}

pub fn read(object: &Object, json: &str) -> Option<Record> {
    let (namespace, name) = labelled_app(object)?;
    let spec = json::parse::<Wire>(json).map(|wire| wire.spec);
    let mut tracker = Tracker {
        is_root: false,
        generation: 0,
        app_uid: object.label("app.oam.dev/uid").map(Into::into),
        publish_version: object.annotation(PUBLISH_VERSION).map(Into::into),
        revisions: object.label("app.oam.dev/appRevision").map(Into::into).into_iter().collect(),
        created: object.meta.creation_timestamp,
        deleted: object.meta.deletion_timestamp,
        remote: BTreeSet::new(),
        allow_delete: Override::on(object, names::ALLOW_DELETE),
    };
    let entries = match spec {
        // Legacy trackers have no type, and component revisions are not the app's objects.
        Ok(spec) if matches!(spec.r#type.as_str(), "" | "component-revision") => return None,
        Ok(spec) => tracker.read_spec(spec),
        Err(fault) => Err(fault.into()),
    };
    Some(Record::from_result(&object.key, OwnerId::new(TOOL, namespace, name), tracker, entries))
}

impl Tracker {
    fn read_spec(&mut self, spec: Spec) -> Result<Vec<Entry>, ReadError> {
        self.generation = spec.application_generation;
        self.is_root = match spec.r#type.as_str() {
            "root" => true,
            "versioned" => false,
            _ => return Err(ReadError::UnknownType),
        };
        let packed = || unpack::base64(spec.compression.data.as_bytes());
        let unpacked = match spec.compression.r#type.as_str() {
            "" => return Ok(self.read_entries(spec.managed_resources)),
            "gzip" => unpack::gzip(packed()?)?,
            "zstd" => unpack::zstd(&packed()?)?,
            _ => return Err(ReadError::UnknownCompression),
        };
        Ok(self.read_entries(json::parse::<json::List<_>>(&unpacked)?.0))
    }

    fn read_entries(&mut self, resources: Vec<Managed>) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(resources.len());
        for resource in resources {
            let key =
                ObjectKey::from_api_version(&resource.api_version, &resource.kind, &resource.namespace, &resource.name);
            let state = match (resource.deleted, resource.skip_gc) {
                (true, _) => EntryState::Dropped,
                (_, true) => EntryState::Kept,
                _ => EntryState::Live,
            };
            self.revisions.extend(resource.raw.metadata.labels.revision);
            if matches!(resource.cluster.as_str(), "" | "local") {
                entries.push(Entry { key, state });
            } else {
                self.remote.insert((resource.cluster, key, state));
            }
        }
        entries
    }
}

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    spec: Spec<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    r#type: String,
    application_generation: i64,
    #[serde(deserialize_with = "json::list")]
    managed_resources: Vec<Managed>,
    #[serde(borrow, deserialize_with = "or_default")]
    compression: Compression<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Compression<'a> {
    r#type: String,
    #[serde(borrow)]
    data: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Managed {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    cluster: String,
    deleted: bool,
    #[serde(rename = "skipGC")]
    skip_gc: bool,
    #[serde(deserialize_with = "or_default")]
    raw: Raw,
}

#[derive(Default, Deserialize)]
struct Raw {
    #[serde(default, deserialize_with = "or_default")]
    metadata: RawMetadata,
}

#[derive(Default, Deserialize)]
struct RawMetadata {
    #[serde(default, deserialize_with = "or_default")]
    labels: RawLabels,
}

#[derive(Default, Deserialize)]
struct RawLabels {
    #[serde(rename = "app.oam.dev/appRevision")]
    revision: Option<String>,
}
