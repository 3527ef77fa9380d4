//! An Application, reduced to what tells whether its trackers are still needed.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::PUBLISH_VERSION;
use super::TOOL;
use crate::formats::json::{self, or_default};
use crate::model::{Object, ObjectKey, OwnerId, Record, RuleId};

#[expect(clippy::struct_excessive_bools, reason = "independent facts about the app, not states of one thing")]
pub struct Application {
    pub uid: String,
    pub generation: i64,
    pub publish_version: Option<String>,
    pub latest_revision: Option<String>,
    /// The stored workflow run. A restart clears it.
    pub run: Option<Run>,
    pub progress: Progress,
    /// The last write by a manager that owns part of the spec.
    pub spec_written: Option<Timestamp>,
    pub restart_is_scheduled: bool,
    pub is_empty: bool,
    pub keeps_legacy_resources: bool,
    pub collects_after_failure: bool,
    pub orphans_when_deleted: bool,
    /// A step is failing because an object belongs to another app.
    pub is_refused_a_takeover: bool,
    /// The controller has stored our refusal, and is retrying. A restart leaves that condition in place.
    pub is_retrying_a_refusal: bool,
    recreated: Vec<Selector>,
}

pub struct Run {
    /// The revision that it ran, or the publishVersion.
    pub revision: String,
    pub started: Option<Timestamp>,
    /// When its last step last ran.
    pub last_step: Option<Timestamp>,
    /// It has an earlier run's steps, which count as done though they have applied nothing.
    pub has_stale_steps: bool,
    /// What it has applied. Only v1.5 keeps that list true: later versions leave an old one, or copy a tracker's.
    pub applied: Option<Vec<ObjectKey>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    Suspended,
    Failed,
    Succeeded,
}

impl Application {
    /// What the next run will be called.
    pub fn due_revision(&self) -> Option<&str> {
        self.publish_version.as_deref().or(self.latest_revision.as_deref())
    }

    /// Whether the stored run is of an older revision. A new one may be under way all the same: a run that fits in one
    /// reconcile is stored only after it has done its deletes.
    pub fn run_is_due(&self) -> bool {
        !self.restart_is_scheduled
            && self.run.as_ref().zip(self.due_revision()).is_some_and(|(run, due)| run.revision != due)
    }

    /// Whether a `resource-update` policy lets the controller delete the object in order to create it again.
    /// <https://github.com/kubevela/kubevela/blob/v1.10.9/pkg/utils/apply/apply.go>
    pub fn may_recreate(&self, object: &Object) -> bool {
        self.recreated.iter().any(|selector| selector.matches(object))
    }
}

pub fn read(object: &Object, json: &str) -> Record {
    let owner = OwnerId::named_after(TOOL, &object.key);
    let Wire { spec, status } = match json::parse(json) {
        Ok(wire) => wire,
        Err(fault) => return Record::corrupt(&object.key, owner, fault),
    };
    let collection = spec.policies_of("garbage-collect").collect::<Vec<_>>();
    let rules = spec.policies_of("resource-update").flat_map(|properties| properties.rules);
    let spec_writers =
        object.meta.managed_fields.iter().filter(|manager| manager.is_main() && manager.below(&[]).contains("f:spec"));
    let refusal = format!("[{}]", RuleId::CurrentTracker);
    let app = Application {
        uid: object.meta.uid.clone(),
        generation: object.meta.generation,
        publish_version: object.annotation(PUBLISH_VERSION).map(Into::into),
        progress: status.progress(),
        run: status
            .workflow
            .as_ref()
            .map(|workflow| workflow.run(object.annotation(PUBLISH_VERSION), &status.applied_resources)),
        is_refused_a_takeover: status.workflow.as_ref().is_some_and(Workflow::is_refused_a_takeover),
        is_retrying_a_refusal: status.conditions.iter().any(|condition| condition.message.contains(&refusal)),
        latest_revision: status.latest_revision.map(|revision| revision.name).filter(|name| !name.is_empty()),
        spec_written: spec_writers.filter_map(|manager| manager.time).max(),
        restart_is_scheduled: status.workflow_restart_scheduled_at.is_some(),
        is_empty: spec.components.is_empty() && spec.workflow.r#ref.is_empty() && spec.workflow.steps.is_empty(),
        keeps_legacy_resources: collection.iter().any(|policy| policy.keep_legacy_resource),
        collects_after_failure: collection.iter().any(|policy| policy.continue_on_failure),
        orphans_when_deleted: object.meta.finalizers.iter().any(|name| name == "app.oam.dev/orphan-resource"),
        recreated: rules.filter(|rule| !rule.strategy.recreate_fields.is_empty()).map(|rule| rule.selector).collect(),
    };
    Record::new(&object.key, owner, app, Vec::new())
}

type Wire = json::Body<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    components: Vec<IgnoredAny>,
    #[serde(deserialize_with = "or_default")]
    policies: Vec<AppPolicy>,
    #[serde(deserialize_with = "or_default")]
    workflow: WorkflowSpec,
}

impl Spec {
    /// Properties have no schema. The controller cannot act on ones that do not parse, so those are passed over.
    fn policies_of(&self, r#type: &str) -> impl Iterator<Item = Properties> {
        let policies = self.policies.iter().filter(move |policy| policy.r#type == r#type);
        policies.filter_map(|policy| json::parse(policy.properties.as_ref()?.get()).ok())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkflowSpec {
    r#ref: String,
    #[serde(deserialize_with = "or_default")]
    steps: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AppPolicy {
    r#type: String,
    properties: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Properties {
    keep_legacy_resource: bool,
    continue_on_failure: bool,
    #[serde(deserialize_with = "or_default")]
    rules: Vec<PolicyRule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PolicyRule {
    selector: Selector,
    #[serde(deserialize_with = "strategy")]
    strategy: Strategy,
}

/// In a garbage-collect policy the same key holds a string.
fn strategy<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Strategy, D::Error> {
    Ok(json::parse(<&RawValue>::deserialize(input)?.get()).unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    recreate_fields: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    component_names: Option<Vec<String>>,
    component_types: Option<Vec<String>>,
    oam_types: Option<Vec<String>>,
    trait_types: Option<Vec<String>>,
    resource_types: Option<Vec<String>>,
    resource_names: Option<Vec<String>>,
}

impl Selector {
    /// As in KubeVela: every condition that is set must hold, and an empty selector picks nothing.
    /// <https://github.com/kubevela/kubevela/blob/v1.10.9/apis/core.oam.dev/v1alpha1/resource_policy_types.go>
    fn matches(&self, object: &Object) -> bool {
        let conditions = [
            (&self.component_names, object.label("app.oam.dev/component")),
            (&self.component_types, object.label("workload.oam.dev/type")),
            (&self.oam_types, object.label("app.oam.dev/resourceType")),
            (&self.trait_types, object.label("trait.oam.dev/type")),
            (&self.resource_types, Some(object.key.kind())),
            (&self.resource_names, Some(object.key.name())),
        ];
        let outcomes = conditions.into_iter().filter_map(|(allowed, value)| {
            let allowed = allowed.as_ref().filter(|allowed| !allowed.is_empty())?;
            Some(allowed.iter().any(|one| Some(one.as_str()) == value))
        });
        outcomes.reduce(|all, holds| all && holds).unwrap_or(false)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(rename = "status")]
    phase: String,
    latest_revision: Option<Revision>,
    workflow: Option<Workflow>,
    workflow_restart_scheduled_at: Option<IgnoredAny>,
    #[serde(deserialize_with = "or_default")]
    applied_resources: Vec<Applied>,
    #[serde(deserialize_with = "or_default")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Applied {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
}

impl Applied {
    fn key(&self) -> ObjectKey {
        ObjectKey::from_api_version(&self.api_version, &self.kind, &self.namespace, &self.name)
    }
}

impl Status {
    fn progress(&self) -> Progress {
        match (&self.workflow, self.phase.as_str()) {
            (_, "workflowFailed" | "workflowTerminated") => Progress::Failed,
            (Some(workflow), _) if workflow.terminated || workflow.status == "failed" => Progress::Failed,
            (Some(workflow), _) if workflow.suspend => Progress::Suspended,
            (Some(workflow), _) if !workflow.finished => Progress::Running,
            (None, "starting" | "rendering" | "generatingPolicy" | "runningWorkflow") => Progress::Running,
            _ => Progress::Succeeded,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Revision {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Workflow {
    app_revision: String,
    status: String,
    finished: bool,
    terminated: bool,
    suspend: bool,
    start_time: Option<Timestamp>,
    #[serde(deserialize_with = "or_default")]
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Step {
    first_execute_time: Option<Timestamp>,
    last_execute_time: Option<Timestamp>,
    message: String,
    #[serde(deserialize_with = "or_default")]
    sub_steps: Vec<Step>,
}

impl Workflow {
    fn run(&self, publish_version: Option<&str>, applied: &[Applied]) -> Run {
        let id = self.app_revision.as_str();
        // v1.5 adds a hash of the spec, and v1.11 one of the values that a chart reads.
        let without_hash = id.split(':').next().unwrap_or(id);
        let bare =
            without_hash.rsplit_once("-vf-").filter(|(_, hash)| hash.len() == 32).map_or(without_hash, |(id, _)| id);
        let is_stale =
            |step: &Step| step.first_execute_time.is_some_and(|ran| self.start_time.is_none_or(|start| ran < start));
        // A later version keeps the id of a run that v1.5 began, and adds its own `status`.
        let is_v1_5 = without_hash != id && self.status.is_empty();

        Run {
            revision: if publish_version == Some(id) { id } else { bare }.into(),
            started: self.start_time,
            last_step: self.steps.iter().filter_map(|step| step.last_execute_time).max(),
            has_stale_steps: self.steps.iter().any(is_stale),
            applied: is_v1_5.then(|| applied.iter().map(Applied::key).collect()),
        }
    }

    /// The step's message is the only trace. Its wording is from
    /// <https://github.com/kubevela/kubevela/blob/v1.10.9/pkg/utils/apply/apply.go>
    fn is_refused_a_takeover(&self) -> bool {
        let mut steps = self.steps.iter().flat_map(|step| step.sub_steps.iter().chain([step]));
        steps.any(|step| step.message.contains("is managed by other application"))
    }
}
