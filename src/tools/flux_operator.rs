//! Flux Operator's ResourceSet and FluxInstance. They keep Flux's inventory and, like Flux, delete before they store
//! the new one, so only the `Reconciling` condition tells that one may be pruning.
//! <https://github.com/controlplaneio-fluxcd/flux-operator/blob/v0.58.1/internal/controller/resourceset_controller.go>

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::flux::{REQUESTED_AT, Status, has_setting, may_be_replaced};
use super::{
    Advice, Advisor, Backing, Context, Declaration, Judge, Marks, Midway, OwnerStatus, Planner, Position, PruneStyle,
    Query, Reader, RecordKind, Retry, Role, marked,
};
use crate::formats::json;
use crate::model::shell;
use crate::model::{
    Change, Intent, Message, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings, Tool, ToolName, User,
    message,
};

const GROUP: &str = "fluxcd.controlplane.io";
const PRUNE: &str = "fluxcd.controlplane.io/prune";
const RECONCILE: &str = "fluxcd.controlplane.io/reconcile";
/// The one name that a FluxInstance can have.
const INSTANCE: &str = "flux";

const TOOL: Tool = Tool(&ToolName {
    id: "fluxoperator",
    place: 5,
    owner_noun: |owner| {
        if kind_of(owner) == &SETS { "Flux Operator ResourceSet" } else { "Flux Operator FluxInstance" }
    },
});

const fn anchor(kind: &'static str, plural: &'static str) -> RecordKind {
    RecordKind { tool: TOOL, role: Role::Anchor, group: GROUP, kind, plural, versions: &["v1"], selector: "", name: "" }
}

static SETS: RecordKind = anchor("ResourceSet", "resourcesets");
static INSTANCES: RecordKind = anchor("FluxInstance", "fluxinstances");

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&SETS, &INSTANCES],
    mark_annotations: &[],
    has_common_labels: false,
    announces: false,
    is_controller_account: |name| name.ends_with("flux-operator"),
    reader: &FluxOperator,
    judge: &FluxOperator,
    planner: &FluxOperator,
    advisor: &FluxOperator,
    trackers: None,
    hub: None,
};

struct FluxOperator;

#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
struct State {
    /// It then neither applies nor deletes, not even when it is deleted itself.
    is_disabled: bool,
    is_applying: bool,
    has_pruned: bool,
    has_providers: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    inputs_from: Option<Vec<IgnoredAny>>,
}

fn usual_kind(name: &str) -> &'static RecordKind {
    if name == INSTANCE { &INSTANCES } else { &SETS }
}

/// The two kinds share one set of owner names. So a ResourceSet that is called `flux` is the owner `ResourceSet.flux`.
fn owner_name(kind: &RecordKind, name: &str) -> String {
    if kind == usual_kind(name) { name.into() } else { format!("{}.{name}", kind.kind) }
}

fn kind_of(owner: &OwnerId) -> &'static RecordKind {
    kind_and_name(owner).0
}

/// The reverse of [`owner_name`].
fn kind_and_name(owner: &OwnerId) -> (&'static RecordKind, &str) {
    let spelled_out = |kind: &'static RecordKind| Some((kind, owner.name.strip_prefix(kind.kind)?.strip_prefix('.')?));
    spelled_out(&SETS).or_else(|| spelled_out(&INSTANCES)).unwrap_or_else(|| (usual_kind(&owner.name), &owner.name))
}

/// Each kind has labels of its own.
fn marked_owner(object: &Object, kind: &RecordKind) -> Option<OwnerId> {
    let (namespace, name) = if kind == &SETS {
        ("resourceset.fluxcd.controlplane.io/namespace", "resourceset.fluxcd.controlplane.io/name")
    } else {
        ("fluxcd.controlplane.io/namespace", "fluxcd.controlplane.io/name")
    };
    let (namespace, name) = object.label(namespace).zip(object.label(name))?;
    marked(TOOL, (namespace, &owner_name(kind, name)))
}

fn marks(owner: &Owner, object: &Object) -> Marks {
    Marks::of(marked_owner(object, kind_of(&owner.id)), |marked| marked == owner.id)
}

impl Reader for FluxOperator {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        let key = &object.key;
        let kind = if SETS.holds(key) { &SETS } else { &INSTANCES };
        let owner = OwnerId::new(TOOL, key.namespace(), &owner_name(kind, key.name()));
        let json::Body::<Spec, Status> { spec, status } = match json::parse(json) {
            Ok(body) => body,
            Err(fault) => return Some(Record::corrupt(key, owner, fault)),
        };
        let is_disabled = object.annotation(RECONCILE).is_some_and(|value| value.eq_ignore_ascii_case("disabled"));
        let has_providers = spec.inputs_from.is_some_and(|providers| !providers.is_empty());
        let state =
            State { is_disabled, is_applying: status.is_applying(), has_pruned: status.has_pruned(), has_providers };
        Some(Record::from_result(key, owner, state, status.entries()))
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        let (kind, name) = kind_and_name(owner);
        vec![kind.get(&OwnerId::new(TOOL, &owner.namespace, name))]
    }

    fn marked_owners(&self, object: &Object, _: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        [&SETS, &INSTANCES].into_iter().filter_map(|kind| marked_owner(object, kind)).collect()
    }

    fn suspension(&self, _: &Value) -> Option<Value> {
        Some(json!({"metadata": {"annotations": {RECONCILE: "disabled"}}}))
    }
}

impl Judge for FluxOperator {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let (_, state) = owner.records_of::<State>().next()?;
        let marks = marks(owner, context.object);
        let may_be_pruning = state.is_applying && !state.is_disabled && context.sent_by_controller(marks);
        let intent = if may_be_pruning { Intent::Unsure } else { Intent::Wanted };
        Some(Position { intent, marks, backing: Backing::Reconciled })
    }

    fn prune_style(&self, _: &Owner, request: &Request) -> PruneStyle {
        if may_be_replaced(request, "fluxcd.controlplane.io/force") {
            PruneStyle::Unknown
        } else {
            PruneStyle::InPasses
        }
    }

    fn owner_status<'a>(&self, owner: &'a Owner) -> OwnerStatus<'a> {
        let state = owner.records_of::<State>().next().map(|(_, state)| state);
        OwnerStatus {
            cascades: state.is_some_and(|state| !state.is_disabled),
            // A FluxInstance forgets what it could not delete.
            // <https://github.com/controlplaneio-fluxcd/flux-operator/blob/v0.58.1/internal/controller/fluxinstance_controller.go>
            retries: kind_of(&owner.id) == &SETS,
            // Most input providers list pull requests. Only the provider's own object says so, and that is not read.
            makes_previews: state.is_some_and(|state| state.has_providers),
            idle_since: state.is_some_and(|state| state.has_pruned).then_some(""),
            ..OwnerStatus::plain(owner)
        }
    }

    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        // A FluxInstance takes the finalizer off its Kustomization first, so that what that deploys stays.
        // <https://github.com/controlplaneio-fluxcd/flux-operator/blob/v0.58.1/internal/controller/fluxinstance_uninstaller.go>
        let loses_finalizer = |key: &ObjectKey| kind_of(&owner.id) == &INSTANCES && key.kind() == "Kustomization";
        self.owner_status(owner).cascades
            && marks(owner, object) == Marks::This
            && !self.spares(owner, object)
            && !loses_finalizer(&object.key)
    }

    fn spares(&self, _: &Owner, object: &Object) -> bool {
        has_setting(object, PRUNE, "disabled")
    }
}

impl Planner for FluxOperator {
    fn midway(&self, owner: &Owner, _: &Change) -> Option<Midway> {
        let (record, state) = owner.records_of::<State>().next()?;
        Some(Midway::of(owner.with(record.rewritten(State { is_applying: true, ..*state }, record.entries().to_vec()))))
    }

    fn deletes(&self, midway: &Owner, _: &Change, object: &Object) -> bool {
        self.owner_status(midway).cascades && marks(midway, object) == Marks::This && !self.spares(midway, object)
    }

    fn controller(&self, _: &Owner, _: &Settings) -> Option<User> {
        Some(User::of_account(super::flux::NAMESPACE, "flux-operator"))
    }
}

impl Advisor for FluxOperator {
    fn way_out(&self, owner: &Owner, object: &Object) -> Message {
        if self.owner_status(owner).is_deleting || kind_of(&owner.id) == &INSTANCES {
            return "Flux Operator carries on and forgets the object, which stays in place".into();
        }
        let keep = shell::annotate(object, &[&format!("{PRUNE}=disabled")]);
        message!["To make the ResourceSet leave it, run ", keep]
    }

    fn advice(&self, _: &Owner) -> Advice {
        Advice::new("take it out of that owner's spec or inputs", "wait for Flux Operator's next reconcile")
    }

    fn retry(&self, _: &OwnerId) -> Retry {
        let advice = "a ResourceSet tries again by itself. A FluxInstance has forgotten the object: delete it by hand.";
        Retry { advice: advice.into(), wake_mark: Some(REQUESTED_AT) }
    }

    fn keep_mark(&self, _: &Object) -> Option<String> {
        Some(format!("{PRUNE}=disabled"))
    }
}
