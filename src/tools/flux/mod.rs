//! Flux's kustomize-controller. It deletes before it writes the new inventory, so an object that it prunes is still
//! listed, and only the `Reconciling` condition tells that it may be at work.
//! <https://github.com/fluxcd/kustomize-controller/blob/v1.9.4/internal/controller/kustomization_controller.go>

mod forgetting;
mod hub;

use serde::Deserialize;
use serde_json::{Value, json};

pub use self::forgetting::forgotten_refusal;
use super::{
    Advice, Advisor, Applier, Backing, Context, Declaration, Judge, Marks, Midway, ObjectStatus, OwnerStatus, Planner,
    Position, Progress, PruneStyle, Query, Reader, RecordKind, Renamed, Retry, Role, bare_path, fingerprint,
    inventory_id, marked,
};
use crate::formats::json::{self, or_default};
use crate::model::shell;
use crate::model::{
    Change, Entry, EntryState, Intent, Message, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings, Tool,
    ToolName, User, message,
};

const TOOL: Tool = Tool(&ToolName { id: "flux", place: 2, owner_noun: |_| "Flux Kustomization" });

const NAME_LABEL: &str = "kustomize.toolkit.fluxcd.io/name";
const NAMESPACE_LABEL: &str = "kustomize.toolkit.fluxcd.io/namespace";
const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
/// Its ServiceAccount and its field manager.
const CONTROLLER: &str = "kustomize-controller";
/// Where Flux's controllers usually run.
pub const NAMESPACE: &str = "flux-system";
/// A new value makes Flux, and Flux Operator, reconcile at once.
pub const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";

static KUSTOMIZATIONS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Anchor,
    group: "kustomize.toolkit.fluxcd.io",
    kind: "Kustomization",
    plural: "kustomizations",
    versions: &["v1", "v1beta2", "v1beta1"],
    selector: "",
    name: "",
};

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&KUSTOMIZATIONS],
    mark_annotations: &[],
    has_common_labels: false,
    announces: false,
    is_controller_account: |name| name == CONTROLLER,
    reader: &Flux,
    judge: &Flux,
    planner: &Flux,
    advisor: &Flux,
    trackers: None,
    hub: Some(&Flux),
};

struct Flux;

#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
struct Kustomization {
    may_be_pruning: bool,
    prunes: bool,
    prunes_when_deleted: bool,
    /// It deletes and remakes an object whose immutable fields have changed.
    forces: bool,
    has_pruned: bool,
    is_new: bool,
    /// Its spec has changed since its last run.
    is_outdated: bool,
    /// Its last run of this revision failed before the prune. That happens when the delete in a replacement is refused.
    has_failed_to_apply: bool,
    /// Fingerprints of the repository that it follows, and of the revision that it last began to apply. `None` while
    /// suspended.
    progress: Option<(u64, u64)>,
    target_namespace: Box<str>,
    /// It gives its objects' names a prefix or a suffix.
    renames: bool,
    /// The other cluster that its inventory is about.
    spoke: Option<String>,
}

fn state(owner: &Owner) -> Option<&Kustomization> {
    owner.records_of().next().map(|(_, state)| state)
}

/// Whether the delete may be the first half of a replacement. The mark that asks for one may be in the source alone.
pub fn may_be_replaced(request: &Request, force_mark: &str) -> bool {
    request.object.is_immutable() || has_setting(&request.object, force_mark, "enabled")
}

/// Whether the controller has yet to act on the latest spec. This holds for a HelmRelease too.
pub fn is_outdated(object: &Object, observed_generation: Option<i64>) -> bool {
    observed_generation.is_some_and(|observed| observed < object.meta.generation)
}

fn marks(object: &Object) -> Option<(&str, &str)> {
    object.label(NAMESPACE_LABEL).zip(object.label(NAME_LABEL))
}

/// Flux takes a setting from a label or from an annotation, in upper or lower case.
pub fn has_setting(object: &Object, key: &str, value: &str) -> bool {
    let mut written = object.label(key).into_iter().chain(object.annotation(key));
    written.any(|written| written.eq_ignore_ascii_case(value))
}

fn is_kept(object: &Object) -> bool {
    has_setting(object, PRUNE, "disabled")
        || has_setting(object, "kustomize.toolkit.fluxcd.io/reconcile", "disabled")
        || has_setting(object, "kustomize.toolkit.fluxcd.io/ssa", "ignore")
}

fn may_delete(owner: &Owner, object: &Object) -> bool {
    marks(object).is_some_and(|(namespace, name)| owner.id.is(namespace, name)) && !is_kept(object)
}

impl Reader for Flux {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        let owner = OwnerId::named_after(TOOL, &object.key);
        let Wire { spec, status } = match json::parse(json) {
            Ok(wire) => wire,
            Err(fault) => return Some(Record::corrupt(&object.key, owner, fault)),
        };
        let spoke = spec.kube_config.as_ref().map(|config| config.spoke(object.key.namespace()));
        let policy_deletes = match spec.deletion_policy.as_str() {
            "Delete" | "WaitForTermination" => true,
            "Orphan" => false,
            _ => spec.prune,
        };
        let repository = spec.source_ref.as_ref().map(|SourceRef { kind, name, namespace }| {
            fingerprint((kind, name, namespace.as_deref().unwrap_or(object.key.namespace())))
        });
        let progress = match repository {
            Some(repository) if !spec.suspend => Some((repository, fingerprint(&status.last_attempted_revision))),
            _ => None,
        };
        let state = Kustomization {
            // A suspended Kustomization keeps whatever condition it had.
            may_be_pruning: !spec.suspend && status.is_applying(),
            prunes: spec.prune,
            prunes_when_deleted: policy_deletes && !spec.suspend,
            forces: spec.force,
            has_pruned: status.has_pruned(),
            is_new: !spec.suspend && status.last_applied_revision.is_empty() && status.inventory.entries.is_empty(),
            is_outdated: !spec.suspend && is_outdated(object, status.observed_generation),
            has_failed_to_apply: status.has_failed_to_apply(),
            progress,
            target_namespace: spec.target_namespace.as_str().into(),
            renames: !spec.name_prefix.is_empty() || !spec.name_suffix.is_empty(),
            spoke: spoke.clone(),
        };
        let mut record = Record::from_result(&object.key, owner, state, status.entries());
        record.source = repository
            .map(|repository| fingerprint((repository, bare_path(&spec.path), &spec.target_namespace, spoke)));
        Some(record)
    }

    fn is_local(&self, record: &Record, _: &Settings) -> bool {
        record.state::<Kustomization>().is_none_or(|state| state.spoke.is_none())
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        vec![KUSTOMIZATIONS.get(owner)]
    }

    fn marked_owners(&self, object: &Object, _: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        Vec::from_iter(marks(object).and_then(|marks| marked(TOOL, marks)))
    }

    fn applier(&self, object: &Object, _: &Settings) -> Option<Applier> {
        Applier::written_by(marked(TOOL, marks(object)?)?, object, |manager| manager == CONTROLLER)
    }

    fn suspension(&self, _: &Value) -> Option<Value> {
        Some(json!({"spec": {"suspend": true}}))
    }
}

impl Judge for Flux {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let state = state(owner)?;
        let marks = Marks::of(marks(context.object), |(namespace, name)| owner.id.is(namespace, name));
        let intent = if self.owner_status(owner).is_deleting {
            Intent::Dropping
        } else if state.may_be_pruning && context.sent_by_controller(marks) {
            Intent::Unsure
        } else {
            Intent::Wanted
        };
        Some(Position { intent, marks, backing: Backing::Reconciled })
    }

    fn prune_style(&self, owner: &Owner, request: &Request) -> PruneStyle {
        // A Secret's type is immutable, so Flux replaces a Secret whose type changes if the source has the force mark.
        // The live object shows neither. The only sign is that the last apply failed.
        let may_be_retyped = |state: &Kustomization| state.has_failed_to_apply && request.object.key.is("", "Secret");
        let only_prunes = state(owner).is_some_and(|state| state.prunes && !state.forces && !may_be_retyped(state));
        // A child is never replaced, as none of its fields is immutable.
        let is_child = request.record.is_some() && state(owner).is_some_and(|state| state.prunes);
        if is_child || (only_prunes && !may_be_replaced(request, "kustomize.toolkit.fluxcd.io/force")) {
            PruneStyle::InPasses
        } else {
            PruneStyle::Unknown
        }
    }

    fn object_status(&self, object: &Object, user: &User, _: &Settings) -> ObjectStatus {
        if marks(object).is_none() {
            return ObjectStatus::default();
        }
        // What kubectl made under a listed name, labels and all, is Flux's own object put back. Flux finds no drift in
        // it, and so never writes it.
        let is_foreign = |manager: &str| manager != CONTROLLER && !manager.starts_with("kubectl");
        let is_by_controller = user.service_account().is_some_and(|(_, name)| name == CONTROLLER);
        ObjectStatus {
            is_prunable: !is_kept(object) && object.may_be_written_by(|manager| manager == CONTROLLER),
            is_pruned_unwritten: is_by_controller
                && object.meta.managed_fields.iter().all(|manager| is_foreign(&manager.name)),
            ..ObjectStatus::default()
        }
    }

    fn owner_status<'a>(&self, owner: &'a Owner) -> OwnerStatus<'a> {
        let plain = OwnerStatus { retries: true, ..OwnerStatus::plain(owner) };
        let Some(state) = state(owner) else { return OwnerStatus { cascades: false, ..plain } };
        OwnerStatus {
            cascades: state.prunes_when_deleted,
            idle_since: state.has_pruned.then_some(""),
            is_new: state.is_new,
            is_outdated: state.is_outdated,
            progress: state.progress.map(|(repository, revision)| Progress {
                repository,
                revision,
                is_applying: state.may_be_pruning,
            }),
            ..plain
        }
    }

    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        self.owner_status(owner).cascades && may_delete(owner, object)
    }

    fn spares(&self, owner: &Owner, object: &Object) -> bool {
        is_kept(object) || state(owner).is_some_and(|state| !state.prunes)
    }
}

impl Planner for Flux {
    /// The output of `flux build kustomization` has the marks, and already has its final names and namespaces.
    fn place(&self, owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, Renamed> {
        let key = &rendered.key;
        if marks(rendered).is_some() {
            return Ok(Some(key.clone()));
        }
        let Some(state) = state(owner) else { return Ok(Some(key.clone())) };
        if state.renames || key.as_str().contains("${") {
            return Err(Renamed { owner: owner.id.clone(), key: key.clone(), renderer: "flux build kustomization" });
        }
        Ok(Some(match &*state.target_namespace {
            "" => key.clone(),
            target if key.is_namespace() => ObjectKey::of_namespace(target),
            target => key.in_namespace(target),
        }))
    }

    fn midway(&self, owner: &Owner, _: &Change) -> Option<Midway> {
        let (record, state) = owner.records_of::<Kustomization>().next()?;
        let applied =
            Kustomization { may_be_pruning: true, is_outdated: false, has_failed_to_apply: false, ..state.clone() };
        Some(Midway::of(owner.with(record.rewritten(applied, record.entries().to_vec()))))
    }

    fn deletes(&self, midway: &Owner, change: &Change, object: &Object) -> bool {
        let prunes =
            |state: &Kustomization| if change.is_uninstall() { state.prunes_when_deleted } else { state.prunes };
        state(midway).is_some_and(prunes) && may_delete(midway, object)
    }

    fn controller(&self, _: &Owner, _: &Settings) -> Option<User> {
        Some(User::of_account(NAMESPACE, CONTROLLER))
    }
}

impl Advisor for Flux {
    fn way_out(&self, _: &Owner, object: &Object) -> Message {
        message!["To make Flux leave it, run ", shell::annotate(object, &[&format!("{PRUNE}=disabled")])]
    }

    fn advice(&self, _: &Owner) -> Advice {
        Advice::new("take it out of the Kustomization's source", "wait for Flux's next reconcile")
    }

    fn retry(&self, owner: &OwnerId) -> Retry {
        let reconcile = shell::command(["flux", "reconcile", "kustomization", &owner.name, "-n", &owner.namespace]);
        Retry { advice: message!["run ", reconcile], wake_mark: Some(REQUESTED_AT) }
    }

    fn keep_mark(&self, _: &Object) -> Option<String> {
        Some(format!("{PRUNE}=disabled"))
    }
}

type Wire = json::Body<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    prune: bool,
    suspend: bool,
    force: bool,
    deletion_policy: String,
    source_ref: Option<SourceRef>,
    path: String,
    target_namespace: String,
    name_prefix: String,
    name_suffix: String,
    /// With one, the inventory describes another cluster.
    kube_config: Option<hub::KubeConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SourceRef {
    kind: String,
    name: String,
    namespace: Option<String>,
}

/// Flux Operator writes the same.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    observed_generation: Option<i64>,
    last_applied_revision: String,
    last_attempted_revision: String,
    /// Newest first.
    #[serde(deserialize_with = "or_default")]
    history: Vec<Run>,
    #[serde(deserialize_with = "or_default")]
    conditions: Vec<Condition>,
    #[serde(deserialize_with = "or_default")]
    inventory: Inventory,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Run {
    last_reconciled_status: String,
    #[serde(deserialize_with = "or_default")]
    metadata: RunMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RunMetadata {
    revision: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
}

impl Condition {
    fn is_past_pruning(&self) -> bool {
        self.r#type == "Ready" && (self.status == "True" || self.reason == "HealthCheckFailed")
    }

    fn is_applying(&self) -> bool {
        match (self.r#type.as_str(), self.status.as_str(), self.reason.as_str()) {
            // Pruning is over, and the new inventory is stored, once health checks start.
            ("Reconciling", "True", "Progressing") => !self.message.starts_with("Running health checks"),
            // Controllers from before the Reconciling condition say it this way.
            ("Ready", "Unknown", "Progressing") => self.message == "reconciliation in progress",
            _ => false,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Inventory {
    #[serde(deserialize_with = "or_default")]
    entries: Vec<InventoryEntry>,
}

#[derive(Deserialize)]
struct InventoryEntry {
    id: String,
}

impl Status {
    pub fn is_applying(&self) -> bool {
        self.conditions.iter().any(Condition::is_applying)
    }

    /// Whether its last run got past pruning.
    pub fn has_pruned(&self) -> bool {
        !self.is_applying() && self.conditions.iter().any(Condition::is_past_pruning)
    }

    fn has_failed_to_apply(&self) -> bool {
        self.history.first().is_some_and(|run| {
            run.last_reconciled_status == "ReconciliationFailed"
                && run.metadata.revision == self.last_attempted_revision
        })
    }

    pub fn entries(&self) -> Result<Vec<Entry>, inventory_id::Malformed> {
        let mut entries = Vec::with_capacity(self.inventory.entries.len());
        for entry in &self.inventory.entries {
            inventory_id::push(&mut entries, &entry.id, EntryState::Live)?;
        }
        Ok(entries)
    }
}
