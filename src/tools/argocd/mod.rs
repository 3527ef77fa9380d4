//! Argo CD. It keeps no inventory: `status.resources` is a report, written by a loop that may lag behind a sync.

mod settings;

use serde::Deserialize;
use serde::de::IgnoredAny;

use self::settings::Destination;
pub use self::settings::ToolPolicy;
use super::{Advisor, Backing, Context, Declaration, Judge, Marks, Position, Query, Reader, RecordKind, Role, lead};
use crate::json::{self, or_default};
use crate::model::{
    Entry, EntryState, Intent, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings, Shrinkage, Tool, ToolName,
};
use crate::shell;

const TOOL: Tool = Tool(&ToolName { id: "argocd", place: 3, owner_noun: |_| "Argo CD Application" });

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
/// The tracking label in an install from Argo CD's Helm chart.
const CHART_TRACKING_LABEL: &str = "argocd.argoproj.io/instance";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

static APPLICATIONS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Anchor,
    group: "argoproj.io",
    kind: "Application",
    plural: "applications",
    versions: &["v1alpha1"],
    selector: "",
};

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&APPLICATIONS, &settings::CLUSTERS, &settings::PROJECTS],
    mark_annotations: &[TRACKING_ID],
    has_common_labels: true,
    is_controller_account: |name| {
        ["argocd-application-controller", "argocd-server", "argocd-manager"].iter().any(|own| name.ends_with(own))
    },
    is_added_later: false,
    reader: &ArgoCd,
    judge: &ArgoCd,
    advisor: &ArgoCd,
};

struct ArgoCd;

struct Application {
    operation_runs: bool,
    cascades: bool,
    destination: Destination,
    project: String,
    sync_options: Vec<String>,
    /// The entries that may be neither in its source nor its to prune, in order.
    unknown: Box<[ObjectKey]>,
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

    /// The policy's label comes last, since most charts set its default.
    fn labelled(object: &'a Object, policy: &ToolPolicy) -> impl Iterator<Item = Self> + use<'a> {
        [CHART_TRACKING_LABEL, &policy.tracking_label].map(|key| object.label(key)).into_iter().flatten().map(Self)
    }

    fn names(self, owner: &OwnerId) -> bool {
        self.0.split_once('_').map_or(self.0 == &*owner.name, |(namespace, name)| owner.is(namespace, name))
    }
}

/// Charts set the tracking label to their release's name, so it is a mark only if it names an app that lists the object.
fn marks(owner: &Owner, context: &Context) -> Marks {
    let labelled = || {
        AppName::labelled(context.object, context.policy)
            .find(|name| context.rivals(owner).chain([owner]).any(|app| name.names(&app.id)))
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

impl Application {
    /// A delete from the UI or CLI records no operation. It comes from Argo CD's server, with the credentials of a
    /// cluster that was added, or as the account that the project impersonates.
    fn may_be_deleting_by_hand(&self, key: &ObjectKey, request: &Request, context: &Context) -> bool {
        request.user.service_account().is_some_and(|account @ (_, name)| {
            ["argocd-server", "argocd-manager"].iter().any(|own| name.ends_with(own))
                || self.destination.is_reached_as(account, key, &self.project, context.settings, context.policy)
        })
    }

    /// Whether `Prune` or `Delete` is off for the object. Its own value counts over the app's.
    fn has_switched_off(&self, object: &Object, option: &str) -> bool {
        let mut options = sync_options(object).chain(self.sync_options.iter().map(String::as_str));
        options.find_map(|it| it.strip_prefix(option)?.strip_prefix('=')) == Some("false")
    }
}

/// Whether it has another object's tracking annotation, as an operator's child has its parent's.
fn has_copied_mark(object: &Object) -> bool {
    object.annotation(TRACKING_ID).is_some() && AppName::annotated(object).is_none()
}

fn sync_options(object: &Object) -> impl Iterator<Item = &str> {
    object.annotation(SYNC_OPTIONS).into_iter().flat_map(|options| options.split(',')).map(str::trim)
}

/// The annotation that switches `Prune` or `Delete` off, and keeps the object's other sync options.
fn switched_off(object: &Object, option: &str) -> String {
    let others = sync_options(object).filter(|it| it.split('=').next() != Some(option));
    format!("{SYNC_OPTIONS}={}{option}=false", others.flat_map(|it| [it, ","]).collect::<String>())
}

impl Reader for ArgoCd {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        if !APPLICATIONS.holds(&object.key) {
            return settings::read(object, json);
        }
        let owner = OwnerId::named_after(TOOL, &object.key);
        let Wire { spec, operation, status } = match json::parse(json) {
            Ok(wire) => wire,
            Err(fault) => return Some(Record::corrupt(&object.key, owner, fault)),
        };
        let unknown = status.resources.iter().filter(|it| it.status == "Unknown" && !it.requires_pruning);
        let mut unknown: Box<[ObjectKey]> = unknown.map(Reported::key).collect();
        unknown.sort_unstable();
        let state = Application {
            operation_runs: operation.is_some()
                || matches!(status.operation_state.phase.as_str(), "Running" | "Terminating"),
            cascades: object
                .meta
                .finalizers
                .iter()
                .any(|name| name.starts_with("resources-finalizer.argocd.argoproj.io")),
            destination: spec.destination,
            project: spec.project,
            sync_options: spec.sync_policy.sync_options,
            unknown,
        };
        Some(Record::new(&object.key, owner, state, Ok(status.resources.iter().filter_map(Reported::entry).collect())))
    }

    fn is_local(&self, record: &Record, settings: &Settings, policy: &ToolPolicy) -> bool {
        record.state::<Application>().is_none_or(|app| app.destination.is_local(&record.key, settings, policy))
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        vec![APPLICATIONS.get(owner)]
    }

    fn leads(&self, object: &Object, listers: &[OwnerId], policy: &ToolPolicy) -> Vec<OwnerId> {
        let name = AppName::annotated(object).or_else(|| AppName::labelled(object, policy).next());
        let unknown = name.filter(|name| !listers.iter().any(|lister| name.names(lister)));
        let place = unknown.map(|AppName(name)| name.split_once('_').unwrap_or((&policy.namespace, name)));
        Vec::from_iter(place.and_then(|place| lead(TOOL, place)))
    }
}

impl Judge for ArgoCd {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let (record, app) = owner.records_of::<Application>().next()?;
        let marks = marks(owner, context);
        let may_be_pruning = (app.operation_runs && context.sent_by_controller(marks))
            || context.sent_by(marks).is_some_and(|request| app.may_be_deleting_by_hand(&record.key, request, context));
        let intent = match record.lists(&context.object.key)? {
            EntryState::Hook => return None,
            // When the source fails to render, even what only inherited the app's mark is given a status.
            _ if has_copied_mark(context.object) && app.unknown.binary_search(&context.object.key).is_ok() => {
                return None;
            }
            EntryState::Dropped => Intent::Dropping,
            _ if self.is_deleting(owner) => Intent::Dropping,
            _ if may_be_pruning => Intent::Unsure,
            _ => Intent::Wanted,
        };
        let fails_on_shared = app.sync_options.iter().any(|option| option == "FailOnSharedResource=true");
        let backing = if fails_on_shared && marks == Marks::Other { Backing::Waiting } else { Backing::Reconciled };
        Some(Position { intent, marks, backing })
    }

    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        owner.records_of::<Application>().any(|(_, app)| app.cascades && !app.has_switched_off(object, "Delete"))
            && !object.key.is_crd()
            && object.annotation("helm.sh/resource-policy") != Some("keep")
    }

    fn spares(&self, owner: &Owner, object: &Object) -> bool {
        owner.records_of::<Application>().any(|(_, app)| app.has_switched_off(object, "Prune"))
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        Some(Shrinkage::marked_in(owner))
    }
}

impl Advisor for ArgoCd {
    fn way_out(&self, owner: &Owner, object: &Object) -> String {
        let (option, outcome, then) = if self.is_deleting(owner) {
            ("Delete", "Argo CD retries the app's deletion until it succeeds", "")
        } else {
            ("Prune", "The sync fails, and an automated one gives up after five retries", ", then sync the app again")
        };
        let keep = shell::annotate(&object.key, &[&switched_off(object, option)]);
        format!(
            "{outcome}. If it is moving to another Application, sync that one first. To make Argo CD leave it in place \
             for good, run {keep}{then}"
        )
    }

    fn proper_delete(&self) -> &'static str {
        "remove it from the Application's source and sync with pruning"
    }

    fn retry(&self, owner: &OwnerId) -> String {
        let app = format!("{}/{}", owner.namespace, owner.name);
        format!("run {}", shell::command(["argocd", "app", "sync", &app, "--prune"]))
    }

    fn keep_mark(&self, object: &Object) -> Option<String> {
        Some(switched_off(object, "Prune"))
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
    project: String,
    #[serde(deserialize_with = "or_default")]
    sync_policy: SyncPolicy,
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
    fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
    }

    fn entry(&self) -> Option<Entry> {
        let state = match (self.hook, self.requires_pruning) {
            (true, _) => EntryState::Hook,
            // When Argo CD cannot render the source it compares with nothing, and so flags every object.
            (_, true) if self.status != "Unknown" => EntryState::Dropped,
            // An operator's child that inherited the app's mark is reported with no status.
            _ if self.status.is_empty() => return None,
            _ => EntryState::Live,
        };
        Some(Entry { key: self.key(), state })
    }
}
