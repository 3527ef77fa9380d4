//! ApplicationSets. Nothing in one announces a delete: its status is written after the run.
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/applicationset/controllers/applicationset_controller.go>

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{SKIP_RECONCILE, TOOL};
use crate::formats::json;
use crate::model::{Object, ObjectKey, OwnerId, Record, User, names};
use crate::tools::{RecordKind, Role};

pub static SETS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Generator,
    group: "argoproj.io",
    kind: "ApplicationSet",
    plural: "applicationsets",
    versions: &["v1alpha1"],
    selector: "",
    name: "",
};

/// Starts a set's owner name, to keep it apart from an Application's. An object's name cannot have a capital letter.
const PREFIX: &str = "ApplicationSet.";

pub struct ApplicationSet {
    pub follows_pull_requests: bool,
    /// When its last run of failures ended, unless it is failing now.
    pub idle_since: Option<String>,
}

fn owner(namespace: &str, name: &str) -> OwnerId {
    OwnerId::new(TOOL, namespace, &format!("{PREFIX}{name}"))
}

/// The owner that an object stands for, if it is a set.
pub fn set_at(key: &ObjectKey) -> Option<OwnerId> {
    SETS.holds(key).then(|| owner(key.namespace(), key.name()))
}

/// The set's own name, if this owner is one.
pub fn name_of(owner: &OwnerId) -> Option<&str> {
    owner.name.strip_prefix(PREFIX)
}

/// The set that made this Application, if the ApplicationSet controller is the one deleting it.
pub fn deleting(object: &Object, user: &User) -> Option<OwnerId> {
    let (_, account) = user.service_account()?;
    if !account.ends_with("applicationset-controller") {
        return None;
    }
    let mut references = object.meta.owner_references.iter();
    let set = references.find(|reference| reference.controller == Some(true) && SETS.holds(&reference.key("")))?;
    Some(owner(object.key.namespace(), &set.name))
}

/// A set cannot be suspended, and takes every label and annotation off its Applications but those that it is told to
/// preserve. This is the merge patch that tells it.
pub fn sparing_suspended_apps(set: &Value) -> Value {
    let preserving = |field: &str, keys: &[&str]| {
        let mut listed = set["spec"]["preservedFields"][field].as_array().cloned().unwrap_or_default();
        listed.retain(|present| keys.iter().all(|key| present != key));
        listed.extend(keys.iter().map(|key| json!(key)));
        listed
    };
    json!({"spec": {"preservedFields": {
        "annotations": preserving("annotations", &[SKIP_RECONCILE, names::SUSPENDED]),
        "labels": preserving("labels", &[names::SUSPENDED]),
    }}})
}

/// `None` for one that is being deleted: its Applications then go on purpose.
pub fn read(object: &Object, json: &str) -> Option<Record> {
    if object.is_terminating() {
        return None;
    }
    let json::Body::<Generators, Status> { spec, status } = json::parse(json).ok()?;
    let no_error = status
        .conditions
        .into_iter()
        .find(|condition| condition.r#type == "ErrorOccurred" && condition.status == "False");
    let set = ApplicationSet {
        follows_pull_requests: spec.has_pull_requests(),
        idle_since: no_error.map(|condition| condition.last_transition_time),
    };
    Some(Record::new(&object.key, owner(object.key.namespace(), object.key.name()), set, Vec::new()))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Generators {
    #[serde(deserialize_with = "json::list")]
    generators: Vec<Generator>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Generator {
    pull_request: Option<IgnoredAny>,
    matrix: Option<Generators>,
    merge: Option<Generators>,
}

impl Generators {
    fn has_pull_requests(&self) -> bool {
        self.generators.iter().any(|Generator { pull_request, matrix, merge }| {
            pull_request.is_some() || matrix.iter().chain(merge).any(Self::has_pull_requests)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "json::list")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_transition_time: String,
}
