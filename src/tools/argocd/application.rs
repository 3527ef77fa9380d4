//! What is kept of an Application.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::TOOL;
use super::settings::Destination;
use crate::formats::json::{self, or_default};
use crate::model::{Entry, EntryState, Object, ObjectKey, OwnerId, Record};
use crate::tools::{bare_path, fingerprint};

#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Application {
    pub activity: Activity,
    pub cascades: bool,
    /// The sync under way prunes with background propagation. The default is foreground.
    pub prunes_in_background: bool,
    /// When the latest sync began.
    pub sync_began: Option<Timestamp>,
    /// It has never been synced, and is not in sync.
    pub is_new: bool,
    /// Argo CD cannot use its spec, as when its cluster has been removed.
    pub is_invalid: bool,
    pub destination: Destination,
    pub project: String,
    pub sync_options: Vec<String>,
    /// The entries with the status `Unknown`, sorted. Argo CD could not tell whether they are in its source.
    pub unknown: Box<[ObjectKey]>,
    /// The entries that the next sync creates or changes, sorted.
    pub out_of_sync: Box<[ObjectKey]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Idle,
    /// A sync has failed, and its report may be from before that.
    Failed,
    /// A sync that prunes, and replaces nothing by force.
    Pruning,
    Other,
}

impl Activity {
    pub fn is_operation(self) -> bool {
        matches!(self, Self::Pruning | Self::Other)
    }
}

pub fn read(object: &Object, json: &str) -> Record {
    let owner = OwnerId::named_after(TOOL, &object.key);
    let Wire { spec, operation, status } = match json::parse(json) {
        Ok(wire) => wire,
        Err(fault) => return Record::corrupt(&object.key, owner, fault),
    };
    let keys_of = |is_meant: fn(&&Reported) -> bool| {
        let mut keys: Box<[ObjectKey]> = status.resources.iter().filter(is_meant).map(Reported::key).collect();
        keys.sort_unstable();
        keys
    };
    let OperationState { phase, started_at, finished_at } = &status.operation_state;
    let mut options = operation.iter().flat_map(|operation| &operation.sync.options);
    let prunes_in_background = options.any(|option| option == "PrunePropagationPolicy=background");
    let activity = match (operation, phase.as_str()) {
        (Some(Operation { sync }), _) if sync.only_prunes(&spec.sync_policy) => Activity::Pruning,
        (Some(_), _) | (None, "Running" | "Terminating") => Activity::Other,
        (None, "Failed" | "Error") if status.reconciled_at <= *finished_at => Activity::Failed,
        (None, _) => Activity::Idle,
    };
    let sources: Vec<_> = spec.source.iter().chain(&spec.sources).map(Source::identity).collect();
    let source = (!sources.is_empty()).then(|| fingerprint((sources, &spec.destination)));
    let state = Application {
        activity,
        prunes_in_background,
        sync_began: *started_at,
        cascades: object.meta.finalizers.iter().any(|name| name.starts_with("resources-finalizer.argocd.argoproj.io")),
        is_new: status.history.is_empty()
            && phase != "Succeeded"
            && (activity.is_operation() || status.sync.status != "Synced"),
        is_invalid: status.conditions.iter().any(|condition| condition.r#type == "InvalidSpecError"),
        destination: spec.destination,
        project: spec.project,
        sync_options: spec.sync_policy.sync_options,
        unknown: keys_of(|resource| resource.status == "Unknown"),
        out_of_sync: keys_of(|resource| resource.status == "OutOfSync" && !resource.requires_pruning),
    };
    let entries = status.resources.iter().filter_map(Reported::entry).collect();
    let mut record = Record::new(&object.key, owner, state, entries);
    record.source = source;
    record
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
    operation: Option<Operation>,
    #[serde(deserialize_with = "or_default")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    source: Option<Source>,
    #[serde(deserialize_with = "json::list")]
    sources: Vec<Source>,
    destination: Destination,
    project: String,
    #[serde(deserialize_with = "or_default")]
    sync_policy: SyncPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    #[serde(rename = "repoURL")]
    repository: String,
    path: String,
    chart: String,
}

impl Source {
    fn identity(&self) -> [&str; 3] {
        [self.repository.trim_end_matches('/').trim_end_matches(".git"), bare_path(&self.path), &self.chart]
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SyncPolicy {
    #[serde(deserialize_with = "or_default")]
    sync_options: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    #[serde(deserialize_with = "or_default")]
    sync: Sync,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sync {
    prune: bool,
    #[serde(rename = "syncOptions", deserialize_with = "or_default")]
    options: Vec<String>,
    #[serde(rename = "syncStrategy", deserialize_with = "or_default")]
    strategy: Strategies,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strategies {
    apply: Option<Strategy>,
    hook: Option<Strategy>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strategy {
    force: bool,
}

impl Sync {
    fn only_prunes(&self, policy: &SyncPolicy) -> bool {
        let Strategies { apply, hook } = &self.strategy;
        self.prune
            && !apply.iter().chain(hook).any(|strategy| strategy.force)
            && !self.options.iter().chain(&policy.sync_options).any(|option| option == "Force=true")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    operation_state: OperationState,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Reported>,
    #[serde(deserialize_with = "or_default")]
    history: Vec<IgnoredAny>,
    #[serde(deserialize_with = "or_default")]
    sync: SyncStatus,
    reconciled_at: Option<Timestamp>,
    #[serde(deserialize_with = "json::list")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncStatus {
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OperationState {
    phase: String,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reported {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    status: String,
    hook: bool,
    requires_pruning: bool,
}

impl Reported {
    fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
    }

    fn entry(&self) -> Option<Entry> {
        let state = match (self.hook, self.requires_pruning) {
            (true, _) => EntryState::Hook,
            // When Argo CD cannot render the source it compares with nothing, and so flags every object.
            // <https://github.com/argoproj/argo-cd/blob/v3.4.3/controller/state.go>
            (_, true) if self.status != "Unknown" => EntryState::Dropped,
            // An operator's child that inherited the app's mark is reported with no status.
            _ if self.status.is_empty() => return None,
            _ => EntryState::Live,
        };
        Some(Entry { key: self.key(), state })
    }
}
