//! The condition of the entry on which undo hears that a Secret's key is changed. Its `rules` have picked the updates of
//! Secrets. The notes at the top of `questions` hold here too.

use serde_json::{Map, Value};

use super::condition::{Condition, all, any};
use super::questions as is;
use crate::server::webhook::review::parse_secret_update;
use crate::undo::overwritten::SecretUpdate;

/// The most keys that are compared one by one. Any change to the data of a Secret with more is sent.
const MAX_KEYS: usize = 1_000;
/// Helm's revisions, and the tokens that Kubernetes fills in.
const ROUTINE_TYPES: [&str; 2] = ["helm.sh/release.v1", "kubernetes.io/service-account-token"];
/// The label of Terraform's state, which is rewritten all through an apply, whoever runs that.
const TERRAFORM_STATE: &str = "tfstate";
/// The annotation on what cert-manager issues.
const CERTIFICATE: &str = "cert-manager.io/certificate-name";

/// An update that loses a value, unless the request alone shows it to be routine. The replica sorts the rest.
pub fn overwrite() -> Condition {
    let is_renewal = all([by_service_account(), any([!is::uncontrolled(), has_mark("annotations", CERTIFICATE)])]);
    let is_routine = any([
        dry_run(),
        of_routine_type(),
        has_mark("labels", TERRAFORM_STATE),
        is_renewal,
        is::in_own_namespace(),
        is::by_control_plane(),
        is::by_node_or_system_user(),
    ]);
    all([!is_routine, losing_a_value()])
}

fn dry_run() -> Condition {
    Condition::new("has(request.dryRun) && request.dryRun", |case| case.request.dry_run)
}

fn by_service_account() -> Condition {
    let cel = "request.userInfo.username.startsWith('system:serviceaccount:') && has(request.userInfo.username)";
    Condition::new(cel, |case| case.request.user.service_account().is_some())
}

fn of_routine_type() -> Condition {
    Condition::new(format!("has(oldObject.type) && oldObject.type in {ROUTINE_TYPES:?}"), |case| {
        case.secret.is_some_and(|secret| ROUTINE_TYPES.contains(&&*secret.update.secret_type))
    })
}

/// `part` is `labels` or `annotations`.
fn has_mark(part: &'static str, key: &'static str) -> Condition {
    Condition::new(format!("has(oldObject.metadata.{part}) && '{key}' in oldObject.metadata.{part}"), move |case| {
        let meta = &case.request.object.meta;
        if part == "labels" { meta.labels.contains_key(key) } else { meta.annotations.contains_key(key) }
    })
}

fn losing_a_value() -> Condition {
    let cel = format!(
        "has(oldObject.data) && (!has(object.data) || object.data != oldObject.data &&
        (size(oldObject.data) > {MAX_KEYS} ||
        oldObject.data.exists(key, !(key in object.data) || object.data[key] != oldObject.data[key])))"
    );
    Condition::new(cel, |case| {
        case.secret.is_some_and(|SecretCase { update, old_data, new_data }| {
            !update.keys.is_empty() || (old_data.len() > MAX_KEYS && old_data != new_data)
        })
    })
}

/// What the condition reads of a Secret's update, beyond the metadata.
pub struct SecretCase {
    update: SecretUpdate,
    old_data: Map<String, Value>,
    new_data: Map<String, Value>,
}

impl SecretCase {
    /// `None` unless the review is that of a Secret's update.
    pub fn of(review: &[u8]) -> Option<Self> {
        let update = parse_secret_update(review).unwrap().1?;
        let review: Value = serde_json::from_slice(review).unwrap();
        let data = |object: &str| review["request"][object]["data"].as_object().cloned().unwrap_or_default();
        Some(Self { update, old_data: data("oldObject"), new_data: data("object") })
    }
}
