//! ApplicationSets. Nothing in one announces a delete: its status is written after the run.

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
};

/// Sets and Applications share one set of owner names. No Application's has a capital.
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

pub fn deleting(object: &Object, user: &User) -> Option<OwnerId> {
    user.service_account().filter(|(_, name)| name.ends_with("applicationset-controller"))?;
    let mut references = object.meta.owner_references.iter();
    let set = references.find(|it| it.controller == Some(true) && SETS.holds(&it.key("")))?;
    Some(owner(object.key.namespace(), &set.name))
}

/// A set cannot be suspended, and takes every label and annotation off its Applications but those that it is told to
/// preserve. This is the merge patch that tells it.
pub fn sparing_suspended_apps(set: &Value) -> Value {
    let preserving = |field: &str, keys: &[&str]| {
        let mut listed = set["spec"]["preservedFields"][field].as_array().cloned().unwrap_or_default();
        listed.retain(|it| keys.iter().all(|key| it != key));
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
    let json::Body::<Generators, Status> { spec, status } =
        json::parse(json).ok().filter(|_| !object.is_terminating())?;
    let sound = status.conditions.into_iter().find(|it| it.r#type == "ErrorOccurred" && it.status == "False");
    let set = ApplicationSet {
        follows_pull_requests: spec.has_pull_requests(),
        idle_since: sound.map(|it| it.last_transition_time),
    };
    Some(Record::new(&object.key, owner(object.key.namespace(), object.key.name()), set, Ok(Vec::new())))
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
