//! What someone would want back, what a controller makes again by itself, and what cannot come back as it was.

use serde::Deserialize;
use serde_json::Value;

use crate::decision::rules::is_part_of_an_app;
use crate::formats::json;
use crate::formats::text::prose;
use crate::model::kinds::{self, Declaration, Kinds};
use crate::model::{Detail, IndexView, Object, ObjectKey, User, task};
use crate::tools::{Role, is_tracker, record_kinds, record_status};

/// What a restore does with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Restored,
    /// An operator makes it again. A restore only looks whether it has.
    LeftToController,
    /// Making it would do its work a second time. A restore names it.
    WouldRunAgain,
    /// Kubernetes makes it again, or nobody would miss it.
    Forgotten,
}

impl Fate {
    /// Whether such an object is one of those that an ID is said to have.
    pub fn counts(self) -> bool {
        matches!(self, Self::Restored | Self::WouldRunAgain)
    }
}

/// The order in which objects get room, when not all fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The deleted object itself, and claims.
    Essential,
    /// Even one that a tool has deployed may hold a password that it generated. The object of a thing outside the cluster ranks
    /// with these, since it may be all that names the thing.
    Secret,
    HandMade,
    /// Its source has it too.
    Deployed,
    /// Old Helm revisions, and what a restore would not make.
    Dispensable,
}

/// `is_listed` says whether a deploy tool's record lists it.
pub fn priority(object: &Object, fate: Fate, is_listed: bool) -> Priority {
    if fate != Fate::Restored || record_status(object).is_history {
        Priority::Dispensable
    } else if object.key.is_pvc() {
        Priority::Essential
    } else if object.key.is("", "Secret") {
        Priority::Secret
    } else if is_listed {
        Priority::Deployed
    } else {
        Priority::HandMade
    }
}

/// Whether the table of kinds says not to save it. Only saving asks: whatever has been saved is restored, even if the policy's
/// rows have changed since.
pub fn is_disposable(kinds: Kinds, index: &dyn IndexView, object: &Object) -> bool {
    let is_marked = kinds.declares(Declaration::Scratch, object, &User::default());
    !kinds.is_worth_saving(&object.key) || (is_marked && !is_part_of_an_app(index, object))
}

/// Its [`fate`] as far as the metadata tells. The body can only make an object less worth restoring.
pub fn likely_fate(object: &Object) -> Fate {
    let key = &object.key;
    if object.is_terminating() || object.is_ephemeral_claim() || is_tracker(key) {
        return Fate::Forgotten;
    }
    // An operator makes its Secret again, but with another password.
    if key.is_pvc() || key.is("", "Secret") || key.is_namespace() || key.is_crd() {
        return Fate::Restored;
    }
    let is_made_by_kubernetes = match (key.group(), key.kind(), key.name()) {
        ("", "ConfigMap", "kube-root-ca.crt") => true,
        ("", "Endpoints", _) => object.meta.managed_fields.iter().all(|it| it.name == "kube-controller-manager"),
        ("", "Pod", _) | ("apps", "ControllerRevision", _) => object.has_controller(),
        _ => false,
    };
    let controller = object.meta.owner_references.iter().find(|it| it.controller == Some(true)).map(|it| it.key(""));
    match controller {
        _ if is_made_by_kubernetes => Fate::Forgotten,
        Some(controller) if kinds::fixed(&controller).remakes_children => Fate::Forgotten,
        Some(_) => Fate::LeftToController,
        None => Fate::Restored,
    }
}

/// What a restore does with the object, given whole.
pub fn fate(object: &Object, json: &str) -> Fate {
    let key = &object.key;
    let Body { metadata, status } = json::parse(json).unwrap_or_default();
    match likely_fate(object) {
        // The new one will have another name, so nobody could tell whether it is back.
        Fate::LeftToController if !metadata.generate_name.is_empty() || is_named_by_uid(object) => Fate::Forgotten,
        Fate::LeftToController if has_finished(key, json, &status) => Fate::Forgotten,
        Fate::Restored if is_bare_default_account(object, json) || is_wiped(object, &status) => Fate::Forgotten,
        Fate::Restored
            if has_finished(key, json, &status) || is_snapshot(key) || (runs(key) && object.is_marked_as_hook()) =>
        {
            Fate::WouldRunAgain
        }
        fate => fate,
    }
}

/// Why a restore cannot give the object back as it was, if it cannot.
pub fn caveat(object: &Object, json: &str) -> Option<String> {
    if fate(object, json) == Fate::WouldRunAgain {
        let why = if is_snapshot(&object.key) {
            "making it again would take a new snapshot under the old name"
        } else {
            "it has had its turn, and making it again would run it a second time"
        };
        return Some(why.into());
    }
    if object.key.is("", "Secret") && object.annotation("kubernetes.io/service-account.uid").is_some() {
        return Some("Kubernetes puts a new token in it, and the old one no longer works".into());
    }
    let mut finalizers = object.meta.finalizers.iter();
    let finalizer = match record_kinds().find(|kind| kind.holds(&object.key) && kind.role != Role::Inventory) {
        // A deploy tool's finalizer only sends deletes, each of which is saved by itself if it is sent to this cluster.
        Some(kind) if kind.read(object, json).is_some() => None,
        Some(kind) if kind.role == Role::Anchor => finalizers.next(),
        _ => finalizers.find(|name| !is_harmless(name)),
    }?;
    Some(format!("its finalizer {} has run, and undo cannot bring back what that removed", prose(finalizer)))
}

/// Whether its name has its owner's UID in it, as that of a Crossplane `ProviderConfigUsage` does.
fn is_named_by_uid(object: &Object) -> bool {
    object.meta.owner_references.iter().any(|owner| !owner.uid.is_empty() && object.key.name().contains(&owner.uid))
}

/// The ServiceAccount that Kubernetes gives each Namespace, with nothing added.
fn is_bare_default_account(object: &Object, json: &str) -> bool {
    let is_bare = |account: Value| {
        ["imagePullSecrets", "secrets", "automountServiceAccountToken"].iter().all(|field| account[field].is_null())
    };
    object.key.is("", "ServiceAccount")
        && object.key.name() == "default"
        && object.meta.labels.is_empty()
        && object.meta.annotations.is_empty()
        && json::parse(json).is_ok_and(is_bare)
}

/// A provisioner destroys the disk first, and then deletes the volume.
fn is_wiped(volume: &Object, status: &Value) -> bool {
    matches!(volume.detail, Detail::Reclaimed { .. }) && (status["phase"] == "Released" || status["phase"] == "Failed")
}

/// Whether making the object runs something once, as a Job or a Pod does.
pub fn runs(key: &ObjectKey) -> bool {
    key.is("batch", "Job") || key.is("", "Pod")
}

pub fn is_snapshot(key: &ObjectKey) -> bool {
    key.group().ends_with("snapshot.storage.k8s.io") && !key.kind().ends_with("Class")
}

/// Whether it is a task that is over, such as a backup.
pub fn has_run(object: &Object, json: &str) -> bool {
    let Body { status, .. } = json::parse(json).unwrap_or_default();
    has_finished(&object.key, json, &status)
}

fn has_finished(key: &ObjectKey, json: &str, status: &Value) -> bool {
    let is_end = |word: &Value| ["Complete", "Succeeded", "Failed"].iter().any(|end| word == end);
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    // `stoppedAt` is how CloudNativePG's backups say it.
    task::has_ended(json)
        || status["stoppedAt"].is_string()
        || (runs(key)
            && (is_end(&status["phase"]) || conditions.any(|it| is_end(&it["type"]) && it["status"] == "True")))
}

/// Whether the finalizer destroys nothing. Kubernetes' own finalizers only wait, or remove what comes back with the object.
/// So does that of Flux's sources.
fn is_harmless(finalizer: &str) -> bool {
    let Some((domain, _)) = finalizer.split_once('/') else {
        let own =
            ["foregroundDeletion", "orphan", "customresourcecleanup.apiextensions.k8s.io", "finalizers.fluxcd.io"];
        return own.contains(&finalizer);
    };
    [".kubernetes.io", ".k8s.io"].iter().any(|own| format!(".{domain}").ends_with(own)) || domain == "external-attacher"
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    metadata: Metadata,
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    generate_name: String,
}
