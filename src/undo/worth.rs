//! What someone would want back, and what a controller makes again by itself.

use serde::Deserialize;

use crate::json;
use crate::model::{Object, ObjectKey};
use crate::tools::is_tracker;

/// Kinds that only mirror the state of nodes, or of a request that is long over.
const PASSING: [(&str, &str); 8] = [
    ("apps", "ControllerRevision"),
    ("certificates.k8s.io", "CertificateSigningRequest"),
    ("gcguard.dev", "AuditRecord"),
    ("networking.k8s.io", "IPAddress"),
    ("storage.k8s.io", "CSINode"),
    ("storage.k8s.io", "CSIStorageCapacity"),
    ("storage.k8s.io", "VolumeAttachment"),
    ("resource.k8s.io", "ResourceSlice"),
];

/// As far as the metadata tells.
pub fn may_be_worth_saving(object: &Object) -> bool {
    let key = &object.key;
    if key.is_pvc() {
        return !is_ephemeral_claim(object);
    }
    // An operator makes its Secret again, but with another password. A hook may be what has generated one.
    if key.is("", "Secret") || key.is_namespace() || key.is_crd() {
        return true;
    }
    let is_made_by_kubernetes = match (key.group(), key.kind(), key.name()) {
        ("", "ConfigMap", "kube-root-ca.crt") => true,
        ("", "Endpoints", _) | ("", "ServiceAccount", "default") => {
            object.meta.managed_fields.iter().all(|manager| manager.name == "kube-controller-manager")
        }
        (group, kind, _) => PASSING.contains(&(group, kind)),
    };
    !(is_made_by_kubernetes || object.is_marked_as_hook() || object.has_controller() || is_tracker(key))
}

pub fn is_worth_saving(object: &Object, json: &str) -> bool {
    may_be_worth_saving(object) && !object.is_terminating() && !has_finished(&object.key, json)
}

/// A Pod's ephemeral volume is named `POD-VOLUME`. A StatefulSet that scales down also gives a claim to its Pod, but that
/// one is named `VOLUME-POD`.
fn is_ephemeral_claim(claim: &Object) -> bool {
    let (name, mut owners) = (claim.key.name(), claim.meta.owner_references.iter());
    owners.any(|owner| owner.kind == "Pod" && !name.ends_with(&format!("-{}", owner.name)))
}

/// Such a Job or Pod would run again.
fn has_finished(key: &ObjectKey, json: &str) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        phase: String,
        conditions: Vec<Condition>,
    }
    #[derive(Deserialize)]
    struct Condition {
        r#type: String,
        status: String,
    }
    #[derive(Deserialize)]
    struct Body {
        status: Status,
    }
    let is_end = |word: &str| ["Complete", "Succeeded", "Failed"].contains(&word);
    (key.is("batch", "Job") || key.is("", "Pod"))
        && json::parse(json).is_ok_and(|Body { status }| {
            is_end(&status.phase) || status.conditions.iter().any(|it| is_end(&it.r#type) && it.status == "True")
        })
}
