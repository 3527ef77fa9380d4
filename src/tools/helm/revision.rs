//! One stored revision of a release: a Secret or a ConfigMap. Its chart and values are skipped, never kept.
//! <https://github.com/helm/helm/blob/v3.19.0/pkg/storage/driver/secrets.go>

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::TOOL;
use super::{SECRETS, manifest};
use crate::formats::json::{self, or_default};
use crate::model::{Entry, Object, Override, OwnerId, Record, names};
use crate::tools::unpack;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("its status label is not one that Helm writes")]
    UnknownStatus,
    #[error("its type is a version other than helm.sh/release.v1")]
    UnknownType,
    #[error(transparent)]
    ParseJson(#[from] json::Error),
    #[error(transparent)]
    Unpack(#[from] unpack::Error),
    #[error(transparent)]
    ReadManifest(#[from] manifest::Error),
}

#[derive(Clone)]
pub struct Revision {
    pub number: u64,
    pub status: Status,
    /// The release's namespace, which need not be the one that it is stored in.
    pub namespace: String,
    pub first_deployed: Option<Timestamp>,
    /// The revision that a rollback has copied.
    pub copy_of: Option<u64>,
    /// An override for the change that replaces this revision.
    pub consent: Option<Box<Override>>,
    /// Its label `allow-for`, which it may have inherited.
    pub consent_length: Option<Box<str>>,
    /// Helm 4 wrote it: only that version stores an `apply_method`.
    pub is_by_helm_4: bool,
    pub created: Option<Timestamp>,
    /// When it was last written, by the client's clock and by the API server's.
    pub written: [Option<Timestamp>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Deployed,
    Failed,
    PendingInstall,
    PendingUpgrade,
    PendingRollback,
    Uninstalling,
    Uninstalled,
    Unknown,
}

impl Status {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::PendingInstall | Self::PendingUpgrade | Self::PendingRollback)
    }
}

pub fn read(object: &Object, json: &str) -> Option<Record> {
    read_with_manifest(object, json).map(|(record, _)| record)
}

/// The manifest holds the data of the release's Secrets, so it must not outlive the request.
pub fn read_with_manifest(object: &Object, json: &str) -> Option<(Record, String)> {
    if object.label("owner") != Some("helm") {
        return None;
    }
    let name = object.label("name")?;
    let number = object.label("version")?.parse().ok()?;
    let status = match object.label("status")? {
        "superseded" => return None,
        label => label.parse().unwrap_or(Status::Unknown),
    };
    let by_client = object.label("modifiedAt").and_then(|seconds| Timestamp::from_second(seconds.parse().ok()?).ok());
    let by_server =
        object.meta.managed_fields.iter().map(|manager| manager.time).chain([object.meta.creation_timestamp]);
    let mut revision = Revision {
        number,
        status,
        namespace: object.key.namespace().into(),
        first_deployed: None,
        copy_of: None,
        consent: Override::on_revision(object).map(Box::new),
        consent_length: object.label(names::ALLOW_FOR).map(Into::into),
        is_by_helm_4: false,
        created: object.meta.creation_timestamp,
        written: [by_client, by_server.flatten().max()],
    };
    let read = match status {
        Status::Uninstalled => Ok(Default::default()),
        Status::Unknown => Err(ReadError::UnknownStatus),
        _ => unwrap_release(object, json).and_then(|release| revision.read_release(&release)),
    };
    let (entries, manifest) = match read {
        Ok((entries, manifest)) => (Ok(entries), manifest),
        Err(fault) => (Err(fault), String::new()),
    };
    let owner = OwnerId::new(TOOL, object.key.namespace(), name);
    Some((Record::from_result(&object.key, owner, revision, entries), manifest))
}

/// The release's JSON. Helm gzips it, unless it is very old, and encodes it as base64. A Secret adds its own base64.
/// <https://github.com/helm/helm/blob/v3.19.0/pkg/storage/driver/util.go>
pub fn unwrap_release(object: &Object, json: &str) -> Result<String, ReadError> {
    let ReleaseJson { r#type, data } = json::parse(json)?;
    if r#type.starts_with("helm.sh/release.") && r#type != "helm.sh/release.v1" {
        return Err(ReadError::UnknownType);
    }
    let mut packed = unpack::base64(data.release.as_bytes())?;
    if SECRETS.holds(&object.key) {
        packed = unpack::base64(&packed)?;
    }
    let is_gzip = packed.starts_with(&[0x1f, 0x8b, 0x08]);
    Ok(if is_gzip { unpack::gzip(packed)? } else { unpack::utf8(packed)? })
}

impl Revision {
    fn read_release(&mut self, json: &str) -> Result<(Vec<Entry>, String), ReadError> {
        let release: Release = json::parse(json)?;
        if !release.namespace.is_empty() {
            self.namespace = release.namespace;
        }
        self.first_deployed = release.info.first_deployed.parse().ok();
        let described = || release.info.description.strip_prefix("Rollback to ")?.parse().ok();
        self.copy_of = release.info.rollback_revision.or_else(described);
        self.is_by_helm_4 = release.apply_method.is_some();
        let mut reader = manifest::Reader::new(&self.namespace);
        reader.add(&release.manifest)?;
        for hook in &release.hooks {
            reader.add_hook(&hook.manifest)?;
        }
        Ok((reader.finish(), release.manifest))
    }
}

#[derive(Deserialize)]
struct ReleaseJson<'a> {
    #[serde(default)]
    r#type: String,
    #[serde(borrow)]
    data: Data<'a>,
}

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow)]
    release: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Release {
    #[serde(default)]
    namespace: String,
    #[serde(default, deserialize_with = "or_default")]
    info: Info,
    #[serde(default)]
    manifest: String,
    #[serde(default, deserialize_with = "json::list")]
    hooks: Vec<Hook>,
    apply_method: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    #[serde(deserialize_with = "or_default")]
    first_deployed: String,
    #[serde(deserialize_with = "or_default")]
    description: String,
    /// From Helm 4.3, where `rollback --description` can replace the words that say the same.
    rollback_revision: Option<u64>,
}

#[derive(Deserialize)]
struct Hook {
    #[serde(default)]
    manifest: String,
}
