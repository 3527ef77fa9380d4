//! Argo CD. It keeps no inventory: `status.resources` is a report, written by a loop that may lag behind a sync.
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/controller/state.go>

mod application;
mod application_set;
mod hub;
mod settings;

use serde_json::{Value, json};

use self::application::{Activity, Application};
pub use self::application_set::set_at;
use self::application_set::{ApplicationSet, SETS};
pub use self::settings::{ArgoCdPolicy, HUB_ACCOUNT, OWN_SERVER, bare_url, is_same_server};
use super::{
    Advice, Advisor, Applier, Backing, Context, Declaration, Judge, Marks, Midway, ObjectStatus, OwnerStatus, Planner,
    Position, PruneStyle, Query, Reader, RecordKind, Renamed, Retry, Role, children, entries_during, helm, marked,
};
use crate::model::shell;
use crate::model::{
    Change, EntryState, Intent, Message, Object, ObjectKey, Owner, OwnerId, Record, Request, Settings, Shrinkage, Tool,
    ToolName, User, message,
};

const TOOL: Tool = Tool(&ToolName {
    id: "argocd",
    place: 3,
    owner_noun: |owner| if application_set::name_of(owner).is_some() { "Argo CD" } else { "Argo CD Application" },
});

/// How the name of the application controller's ServiceAccount ends.
const CONTROLLER: &str = "argocd-application-controller";
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
/// The tracking label in an install from Argo CD's Helm chart.
const CHART_TRACKING_LABEL: &str = "argocd.argoproj.io/instance";
const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

static APPLICATIONS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Anchor,
    group: "argoproj.io",
    kind: "Application",
    plural: "applications",
    versions: &["v1alpha1"],
    selector: "",
    name: "",
};

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&APPLICATIONS, &SETS, &settings::CLUSTERS, &settings::PROJECTS, &settings::HUB_ACCOUNTS],
    mark_annotations: &[TRACKING_ID],
    has_common_labels: true,
    announces: false,
    is_controller_account: |name| [CONTROLLER, "argocd-server", "argocd-manager"].iter().any(|own| name.ends_with(own)),
    reader: &ArgoCd,
    judge: &ArgoCd,
    planner: &ArgoCd,
    advisor: &ArgoCd,
    trackers: None,
    hub: Some(&ArgoCd),
};

struct ArgoCd;

fn application(owner: &Owner) -> Option<&Application> {
    owner.records_of().next().map(|(_, app)| app)
}

/// `app`, or `namespace_app` for an app outside Argo CD's own namespace.
#[derive(Clone, Copy)]
struct AppName<'a>(&'a str);

impl<'a> AppName<'a> {
    /// From the tracking annotation, `APP:GROUP/KIND:NAMESPACE/NAME`, unless that names another object and so was
    /// copied.
    /// <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/argo/resource_tracking.go>
    fn annotated(object: &'a Object) -> Option<Self> {
        let (app, rest) = object.annotation(TRACKING_ID)?.split_once(':')?;
        let (group_kind, place) = rest.split_once(':')?;
        let (group, kind) = group_kind.split_once('/')?;
        let (namespace, name) = place.split_once('/')?;
        object.key.is_meant_by(&ObjectKey::new(group, kind, namespace, name)).then_some(Self(app))
    }

    /// From the tracking labels. The policy's comes last: most charts set its default, `app.kubernetes.io/instance`.
    fn labelled(object: &'a Object, settings: &Settings) -> impl Iterator<Item = Self> + use<'a> {
        let policy = ArgoCdPolicy::of(settings);
        [CHART_TRACKING_LABEL, &policy.tracking_label].map(|key| object.label(key)).into_iter().flatten().map(Self)
    }

    fn owner(self, settings: &Settings) -> Option<OwnerId> {
        marked(TOOL, self.0.split_once('_').unwrap_or((&ArgoCdPolicy::of(settings).namespace, self.0)))
    }

    fn names(self, owner: &OwnerId) -> bool {
        self.0.split_once('_').map_or(self.0 == &*owner.name, |(namespace, name)| owner.is(namespace, name))
    }
}

/// Charts set the tracking label to their release's name, so it is a mark only if it names an app that lists the
/// object.
fn marks(owner: &Owner, context: &Context) -> Marks {
    let labelled = || {
        AppName::labelled(context.object, context.settings)
            .find(|name| context.rivals(owner).chain([owner]).any(|app| name.names(&app.id)))
    };
    let annotated = AppName::annotated(context.object);
    match Marks::of(annotated.or_else(labelled), |name| name.names(&owner.id)) {
        Marks::This if annotated.is_none() && was_never_applied(context.object) => Marks::Nobody,
        marks => marks,
    }
}

/// Whether Argo CD has never written the object. When it tracks by label, it still lists and prunes whatever carries
/// the app's name, such as the objects of a Helm release of that name.
fn was_never_applied(object: &Object) -> bool {
    !object.may_be_written_by(is_own_manager)
}

fn is_own_manager(manager: &str) -> bool {
    manager.starts_with("argocd")
}

impl Application {
    /// A delete from the UI or CLI records no operation. It comes from Argo CD's server, with the credentials of a
    /// cluster that was added, or as the account that the project impersonates.
    fn may_be_deleting_by_hand(&self, key: &ObjectKey, request: &Request, context: &Context) -> bool {
        let is_own = |account @ (_, name): (&str, &str)| {
            ["argocd-server", "argocd-manager"].iter().any(|own| name.ends_with(own))
                || self.destination.is_reached_as(account, key, &self.project, context.settings)
        };
        context.is_from_hub || request.user.service_account().is_some_and(is_own)
    }

    /// Whether `Prune` or `Delete` is off for the object. The object's own option takes precedence over the app's.
    fn has_switched_off(&self, object: &Object, option: &str) -> bool {
        let mut options = sync_options(object).chain(self.sync_options.iter().map(String::as_str));
        options.find_map(|written| written.strip_prefix(option)?.strip_prefix('=')) == Some("false")
    }
}

fn is_controller(user: &User) -> bool {
    user.service_account().is_some_and(|(_, name)| name.ends_with(CONTROLLER))
}

/// Whether it has another object's tracking annotation, as an operator's child has its parent's.
fn has_copied_mark(object: &Object) -> bool {
    object.annotation(TRACKING_ID).is_some() && AppName::annotated(object).is_none()
}

/// Whether its tracking annotation, or its label, came from a parent or a template and not from a sync.
fn has_inherited_mark(object: &Object) -> bool {
    has_copied_mark(object) || (object.annotation(TRACKING_ID).is_none() && was_never_applied(object))
}

fn sync_options(object: &Object) -> impl Iterator<Item = &str> {
    object.annotation(SYNC_OPTIONS).into_iter().flat_map(|options| options.split(',')).map(str::trim)
}

/// The annotation that switches `Prune`, `Delete` or both off, and keeps the object's other sync options.
fn switched_off(object: &Object, off: &[&str]) -> String {
    let others = sync_options(object).filter(|written| !off.contains(&written.split('=').next().unwrap_or_default()));
    let options: Vec<String> = others.map(Into::into).chain(off.iter().map(|name| format!("{name}=false"))).collect();
    format!("{SYNC_OPTIONS}={}", options.join(","))
}

impl Reader for ArgoCd {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        match &object.key {
            key if APPLICATIONS.holds(key) => Some(application::read(object, json)),
            key if SETS.holds(key) => application_set::read(object, json),
            _ => settings::read(object, json),
        }
    }

    fn is_local(&self, record: &Record, settings: &Settings) -> bool {
        record.state::<Application>().is_none_or(|app| app.destination.is_local(&record.key, settings))
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        match application_set::name_of(owner) {
            Some(name) => vec![SETS.get(&OwnerId::new(TOOL, &owner.namespace, name))],
            None => vec![APPLICATIONS.get(owner)],
        }
    }

    fn marked_owners(&self, object: &Object, listers: &[OwnerId], settings: &Settings) -> Vec<OwnerId> {
        let name = AppName::annotated(object).or_else(|| AppName::labelled(object, settings).next());
        let Some(name) = name else { return Vec::new() };
        if listers.iter().any(|lister| name.names(lister)) {
            return Vec::new();
        }
        Vec::from_iter(name.owner(settings))
    }

    /// A label only groups: it is also what is left once the annotation has been taken off. A CRD gets no mark.
    fn applier(&self, object: &Object, settings: &Settings) -> Option<Applier> {
        let is_annotated = object.annotation(TRACKING_ID).is_some();
        let name = match (is_annotated, object.key.is_crd()) {
            (true, _) => AppName::annotated(object)?,
            (false, false) => AppName::labelled(object, &Settings::default()).next()?,
            (false, true) => return None,
        };
        // Most charts set the label, so here a dump that lacks the managers proves nothing.
        if !is_annotated && object.meta.managed_fields.is_empty() {
            return None;
        }
        let mut applier = Applier::written_by(name.owner(settings)?, object, is_own_manager)?;
        applier.is_binding = is_annotated && !object.is_marked_as_hook();
        Some(applier)
    }

    fn suspension(&self, record: &Value) -> Option<Value> {
        Some(if record["kind"] == SETS.kind {
            application_set::sparing_suspended_apps(record)
        } else {
            json!({"metadata": {"annotations": {SKIP_RECONCILE: "true"}}})
        })
    }
}

impl Judge for ArgoCd {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let (record, app) = owner.records_of::<Application>().next()?;
        let marks = marks(owner, context);
        let may_be_pruning = (app.activity.is_operation() && context.sent_by_controller(marks))
            || context.sent_by(marks).is_some_and(|request| app.may_be_deleting_by_hand(&record.key, request, context));
        let intent = match record.lists(&context.object.key)? {
            EntryState::Hook => return None,
            // When the source fails to render, even what only inherited the app's mark is given a status.
            _ if has_inherited_mark(context.object) && app.unknown.binary_search(&context.object.key).is_ok() => {
                return None;
            }
            EntryState::Dropped => Intent::Dropping,
            _ if self.owner_status(owner).is_deleting => Intent::Dropping,
            _ if may_be_pruning => Intent::Unsure,
            _ => Intent::Wanted,
        };
        let fails_on_shared = app.sync_options.iter().any(|option| option == "FailOnSharedResource=true");
        let backing = if fails_on_shared && marks == Marks::Other { Backing::Waiting } else { Backing::Reconciled };
        Some(Position { intent, marks, backing })
    }

    /// A sync with no refresh before it prunes objects that `status.resources` still shows as wanted.
    /// <https://github.com/argoproj/argo-cd/blob/v3.4.3/gitops-engine/pkg/sync/sync_context.go>
    fn prune_style(&self, owner: &Owner, request: &Request) -> PruneStyle {
        let is_by_hand = request.user.service_account().is_some_and(|(_, name)| name.ends_with("argocd-server"));
        let is_forced = sync_options(&request.object).any(|option| option == "Force=true");
        // An object that has `Force` only in the source shows it by how it is deleted: in the background.
        let prunes = application(owner).is_some_and(|app| {
            app.activity == Activity::Pruning && (app.prunes_in_background || !request.is_in_background)
        });
        if prunes && !is_by_hand && !is_forced { PruneStyle::AllAtOnce } else { PruneStyle::Unknown }
    }

    fn object_status(&self, object: &Object, user: &User, settings: &Settings) -> ObjectStatus {
        let is_kept = sync_options(object).any(|option| matches!(option, "Prune=false" | "Delete=false"))
            || helm::has_keep_mark(object);
        let is_marked =
            object.annotation(TRACKING_ID).is_some() || AppName::labelled(object, settings).next().is_some();
        // Before Argo CD creates a hook, it deletes any object of that name, whoever made it.
        let is_hook = object.is_marked_as_hook();
        let is_applied = AppName::annotated(object).is_some() && !was_never_applied(object);
        ObjectStatus {
            // Argo CD leaves a CRD behind when the app is deleted.
            is_prunable: is_applied && !is_hook && !is_kept && !object.key.is_crd(),
            is_pruned_unwritten: is_controller(user) && is_marked && was_never_applied(object) && !is_hook,
            keep_mark_may_be_missed: is_controller(user),
            pruned_by_generator: application_set::deleting(object, user),
            ..ObjectStatus::default()
        }
    }

    fn owner_status<'a>(&self, owner: &'a Owner) -> OwnerStatus<'a> {
        let plain = OwnerStatus { retries: true, cascades: false, ..OwnerStatus::plain(owner) };
        if let Some((_, set)) = owner.records_of::<ApplicationSet>().next() {
            return OwnerStatus {
                makes_previews: set.follows_pull_requests,
                idle_since: set.idle_since.as_deref(),
                ..plain
            };
        }
        let Some(app) = application(owner) else { return plain };
        let is_idle = app.activity == Activity::Idle && children(owner).all(|child| child.state != EntryState::Dropped);
        OwnerStatus {
            cascades: app.cascades,
            prune_began: app.sync_began,
            idle_since: is_idle.then_some(""),
            is_new: app.is_new,
            unapplied: &app.out_of_sync,
            ..plain
        }
    }

    /// See `shouldBeDeleted` in
    /// <https://github.com/argoproj/argo-cd/blob/v3.4.3/controller/appcontroller.go>
    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        application(owner).is_some_and(|app| app.cascades && !app.has_switched_off(object, "Delete"))
            && !object.key.is_crd()
            && !helm::has_keep_mark(object)
    }

    fn spares(&self, owner: &Owner, object: &Object) -> bool {
        application(owner).is_some_and(|app| app.has_switched_off(object, "Prune"))
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        Some(Shrinkage::marked_in(owner))
    }
}

impl Planner for ArgoCd {
    fn place(&self, owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, Renamed> {
        let namespace = application(owner).map_or("", |app| &app.destination.namespace);
        Ok((!rendered.is_marked_as_hook()).then(|| rendered.key.or_in(namespace)))
    }

    /// A sync with pruning, after a refresh.
    fn midway(&self, owner: &Owner, change: &Change) -> Option<Midway> {
        let (record, app) = owner.records_of::<Application>().next()?;
        let Some(manifest) = &change.manifest else { return Some(Midway::of(owner.clone())) };
        let is_new = |key: &ObjectKey| record.lists(key).or(record.lists(&key.without_namespace())).is_none();
        let new: Vec<_> = manifest.entries().filter(|entry| is_new(&entry.key)).collect();
        let out_of_sync = new.iter().map(|entry| entry.key.clone()).collect();
        let syncing = Application { activity: Activity::Pruning, unknown: [].into(), out_of_sync, ..app.clone() };
        Some(Midway::of(owner.with(record.rewritten(syncing, entries_during(change, record).chain(new)))))
    }

    fn deletes(&self, midway: &Owner, change: &Change, object: &Object) -> bool {
        let is_own = AppName::annotated(object).is_none_or(|name| name.names(&midway.id)) && !has_copied_mark(object);
        if !is_own {
            return false;
        }
        if change.is_uninstall() { self.takes_along(midway, object) } else { !self.spares(midway, object) }
    }

    fn controller(&self, _: &Owner, settings: &Settings) -> Option<User> {
        Some(User::of_account(&ArgoCdPolicy::of(settings).namespace, CONTROLLER))
    }
}

impl Advisor for ArgoCd {
    fn way_out(&self, owner: &Owner, object: &Object) -> Message {
        let (options, then): (&[&str], _) = match owner.records().next() {
            // A spoke cannot tell a prune from the app's deletion.
            None => (&["Prune", "Delete"], ""),
            Some(_) if self.owner_status(owner).is_deleting => (&["Delete"], ""),
            Some(_) => (&["Prune"], " and sync"),
        };
        message!["To make Argo CD leave it, run ", shell::annotate(object, &[&switched_off(object, options)]), then]
    }

    fn advice(&self, _: &Owner) -> Advice {
        Advice {
            after_undo: "prunes them again at its next sync with pruning, which an automated one begins at once. First put \
                         them back in its source, or switch its automated sync off.",
            ..Advice::new("take it out of the app's source and sync with pruning", "sync the app")
        }
    }

    fn retry(&self, owner: &OwnerId) -> Retry {
        if application_set::name_of(owner).is_some() {
            return Retry {
                advice: "it tries again by itself, which can take 17 minutes.".into(),
                wake_mark: Some("argocd.argoproj.io/application-set-refresh"),
            };
        }
        let app = format!("{}/{}", owner.namespace, owner.name);
        Retry::by_hand(message!["run ", shell::command(["argocd", "app", "sync", &app, "--prune"])])
    }

    fn keep_mark(&self, object: &Object) -> Option<String> {
        Some(switched_off(object, &["Prune"]))
    }
}
