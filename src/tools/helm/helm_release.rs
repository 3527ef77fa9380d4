//! Flux's HelmRelease, which stands for the release that helm-controller keeps.

use std::fmt::Write;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::TOOL;
use crate::formats::json::{self, or_default};
use crate::model::{Object, OwnerId, Record};
use crate::tools::flux::is_outdated;

const MAX_RELEASE_NAME: usize = 53;

pub struct HelmRelease {
    /// A suspended HelmRelease is deleted without an uninstall.
    /// <https://github.com/fluxcd/helm-controller/blob/v1.6.2/internal/controller/helmrelease_controller.go>
    pub suspended: bool,
    /// Its spec has changed, and the upgrade for that has not ended.
    pub is_outdated: bool,
}

pub fn read(object: &Object, json: &str) -> Option<Record> {
    let key = &object.key;
    let Wire { spec, status } = match json::parse(json) {
        Ok(wire) => wire,
        Err(fault) => return Some(Record::corrupt(key, OwnerId::named_after(TOOL, key), fault)),
    };
    if spec.kube_config.is_some() {
        return None;
    }
    // The status names the release that exists, which after an edit of the spec is the one about to be uninstalled.
    let stored_in = [&status.storage_namespace, &spec.storage_namespace].into_iter().find(|name| !name.is_empty());
    let name = match status.history.into_iter().next() {
        Some(latest) => latest.name,
        None if !spec.release_name.is_empty() => shortened(spec.release_name),
        None if !spec.target_namespace.is_empty() => shortened(format!("{}-{}", spec.target_namespace, key.name())),
        None => shortened(key.name().into()),
    };
    let owner = OwnerId::new(TOOL, stored_in.map_or(key.namespace(), String::as_str), &name);
    let is_outdated = !spec.suspend && is_outdated(object, status.observed_generation);
    Some(Record::new(key, owner, HelmRelease { suspended: spec.suspend, is_outdated }, Vec::new()))
}

/// As helm-controller fits a long name into Helm's limit: 40 characters, a dash and 12 digits of its hash.
/// <https://github.com/fluxcd/helm-controller/blob/v1.6.2/internal/release/name.go>
fn shortened(name: String) -> String {
    if name.len() <= MAX_RELEASE_NAME {
        return name;
    }
    let hash = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
    let mut short: String = name.chars().take(40).chain(['-']).collect();
    for byte in hash.as_ref().iter().take(6) {
        let _ = write!(short, "{byte:02x}");
    }
    short
}

type Wire = json::Body<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    release_name: String,
    target_namespace: String,
    storage_namespace: String,
    suspend: bool,
    /// With one, the release is in another cluster.
    kube_config: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    storage_namespace: String,
    #[serde(deserialize_with = "or_default")]
    history: Vec<Snapshot>,
}

#[derive(Deserialize)]
struct Snapshot {
    name: String,
}
