//! Argo CD. It keeps no inventory: `status.resources` is a report, written by a loop that may lag behind a sync.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Adapter, Context, Grip, Marks, Position, Query, RecordKind, Role, Shrinkage, lead};
use crate::json::{self, or_default};
use crate::model::{Claim, Entry, EntryState, Object, ObjectKey, Owner, OwnerId, Record, Request, Tool};
use crate::{commands, policy::Policy};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

static APPLICATIONS: RecordKind = RecordKind {
    tool: Tool::ArgoCd,
    role: Role::Anchor,
    group: "argoproj.io",
    kind: "Application",
    plural: "applications",
    versions: &["v1alpha1"],
    selector: "",
};
static KINDS: [&RecordKind; 1] = [&APPLICATIONS];

pub struct ArgoCd;

struct Application {
    operation_runs: bool,
    cascades: bool,
    fails_on_shared_resource: bool,
}

/// `app`, or `namespace_app` for an app outside Argo CD's own namespace.
#[derive(Clone, Copy)]
struct AppName<'a>(&'a str);

impl<'a> AppName<'a> {
    /// From the tracking annotation, unless that was copied here from another object.
    fn annotated(object: &'a Object) -> Option<Self> {
        let (app, rest) = object.annotation(TRACKING_ID)?.split_once(':')?;
        let (group_kind, place) = rest.split_once(':')?;
        let ((group, kind), (namespace, name)) = group_kind.split_once('/').zip(place.split_once('/'))?;
        object.key.is_meant_by(&ObjectKey::new(group, kind, namespace, name)).then_some(Self(app))
    }

    fn labelled(object: &'a Object, policy: &Policy) -> Option<Self> {
        object.label(&policy.argocd.tracking_label).map(Self)
    }

    fn names(self, owner: &OwnerId) -> bool {
        self.0.split_once('_').map_or(self.0 == &*owner.name, |(namespace, name)| owner.is(namespace, name))
    }
}

/// Charts set the tracking label to their release's name, so it is a mark only if it names an app that lists the object.
fn marks(owner: &Owner, context: &Context) -> Marks {
    let labelled = || {
        let name = AppName::labelled(context.object, context.policy)?;
        context.rivals(owner).chain([owner]).any(|app| name.names(&app.id)).then_some(name)
    };
    let annotated = AppName::annotated(context.object);
    match Marks::of(annotated.or_else(labelled), |name| name.names(&owner.id)) {
        Marks::This if annotated.is_none() && was_never_applied(context.object) => Marks::Nobody,
        marks => marks,
    }
}

/// Tracking by label, Argo CD lists, and prunes, whatever carries the app's name, such as a Helm release of that name.
fn was_never_applied(object: &Object) -> bool {
    let managers = &object.meta.managed_fields;
    !managers.is_empty() && !managers.iter().any(|manager| manager.name.starts_with("argocd"))
}

/// A delete from the UI or CLI, which records no operation.
fn is_from_server(request: &Request) -> bool {
    request.user.service_account().is_some_and(|(_, name)| name.ends_with("argocd-server"))
}

fn sync_options(object: &Object) -> impl Iterator<Item = &str> {
    object.annotation(SYNC_OPTIONS).into_iter().flat_map(|options| options.split(',')).map(str::trim)
}

/// The annotation that switches `Prune` or `Delete` off, and keeps the object's other sync options.
fn switched_off(object: &Object, option: &str) -> String {
    let others = sync_options(object).filter(|it| it.split('=').next() != Some(option));
    format!("{SYNC_OPTIONS}={}{option}=false", others.flat_map(|it| [it, ","]).collect::<String>())
}

impl Adapter for ArgoCd {
    fn record_kinds(&self) -> &'static [&'static RecordKind] {
        &KINDS
    }

    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        let owner = OwnerId::named_after(Tool::ArgoCd, &object.key);
        let Wire { spec, operation, status } = match json::parse(json) {
            Ok(wire) => wire,
            Err(fault) => return Some(Record::corrupt(&object.key, owner, fault)),
        };
        if !spec.destination.is_local() {
            return None;
        }
        let state = Application {
            operation_runs: operation.is_some()
                || matches!(status.operation_state.phase.as_str(), "Running" | "Terminating"),
            cascades: object
                .meta
                .finalizers
                .iter()
                .any(|name| name.starts_with("resources-finalizer.argocd.argoproj.io")),
            fails_on_shared_resource: spec.sync_policy.sync_options.iter().any(|o| o == "FailOnSharedResource=true"),
        };
        Some(Record::new(&object.key, owner, state, Ok(status.resources.iter().filter_map(Reported::entry).collect())))
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        vec![APPLICATIONS.get(owner)]
    }

    fn mark_annotations(&self) -> &'static [&'static str] {
        &[TRACKING_ID]
    }

    fn leads(&self, object: &Object, listers: &[OwnerId], policy: &Policy) -> Vec<OwnerId> {
        let name = AppName::annotated(object).or_else(|| AppName::labelled(object, policy));
        let unknown = name.filter(|name| !listers.iter().any(|lister| name.names(lister)));
        let place = unknown.map(|AppName(name)| name.split_once('_').unwrap_or((&policy.argocd.namespace, name)));
        Vec::from_iter(place.and_then(|place| lead(Tool::ArgoCd, place)))
    }

    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let (record, app) = owner.records_of::<Application>().next()?;
        let marks = marks(owner, context);
        let may_be_pruning = (app.operation_runs && context.sent_by_controller(marks))
            || context.sent_by(marks).is_some_and(is_from_server);
        let claim = match record.lists(&context.object.key)? {
            EntryState::Hook => return None,
            EntryState::Dropped => Claim::Dropping,
            _ if self.is_deleting(owner) => Claim::Dropping,
            _ if may_be_pruning => Claim::Unsure,
            _ => Claim::Wanted,
        };
        let grip = if app.fails_on_shared_resource && marks == Marks::Other { Grip::Waiting } else { Grip::Reconciled };
        Some(Position { claim, marks, grip })
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        Some(Shrinkage::marked_in(owner))
    }

    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        owner.records_of::<Application>().any(|(_, app)| app.cascades)
            && !object.key.is_crd()
            && !sync_options(object).any(|option| option == "Delete=false")
            && object.annotation("helm.sh/resource-policy") != Some("keep")
    }

    fn way_out(&self, owner: &Owner, object: &Object) -> String {
        let (option, outcome, then) = if self.is_deleting(owner) {
            ("Delete", "Argo CD retries the app's deletion until it succeeds", "")
        } else {
            ("Prune", "The sync fails, and an automated one gives up after five retries", ", then sync the app again")
        };
        let keep = commands::annotate(&object.key, &[&switched_off(object, option)]);
        format!(
            "{outcome}. If it is moving to another Application, sync that one first. To make Argo CD leave it in place \
             for good, run {keep}{then}"
        )
    }

    fn keep_mark(&self, object: &Object) -> Option<String> {
        Some(switched_off(object, "Prune"))
    }

    fn retry(&self, owner: &OwnerId) -> String {
        let app = format!("{}/{}", owner.namespace, owner.name);
        format!("run {}", commands::command(["argocd", "app", "sync", &app, "--prune"]))
    }

    fn proper_delete(&self) -> &'static str {
        "remove it from the Application's source and sync with pruning"
    }

    fn is_controller_account(&self, name: &str) -> bool {
        ["argocd-application-controller", "argocd-server", "argocd-manager"].iter().any(|own| name.ends_with(own))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
    operation: Option<IgnoredAny>,
    #[serde(deserialize_with = "or_default")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    destination: Destination,
    #[serde(deserialize_with = "or_default")]
    sync_policy: SyncPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Destination {
    server: String,
    name: String,
}

impl Destination {
    fn is_local(&self) -> bool {
        let server = self.server.trim_end_matches('/').trim_end_matches(":443").trim_end_matches(".cluster.local");
        server == "https://kubernetes.default.svc" || (server.is_empty() && self.name == "in-cluster")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SyncPolicy {
    #[serde(deserialize_with = "or_default")]
    sync_options: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    operation_state: OperationState,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Reported>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OperationState {
    phase: String,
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
    fn entry(&self) -> Option<Entry> {
        let state = match (self.hook, self.requires_pruning) {
            (true, _) => EntryState::Hook,
            // When Argo CD cannot render the source it compares with nothing, and so flags every object.
            (_, true) if self.status != "Unknown" => EntryState::Dropped,
            // An operator's child that inherited the app's mark is reported with no status.
            _ if self.status.is_empty() => return None,
            _ => EntryState::Live,
        };
        Some(Entry { key: ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name), state })
    }
}
