//! KubeVela, from v1.5. An Application's objects are listed in ResourceTrackers, whose finalizer deletes them.
//! <https://github.com/kubevela/kubevela/blob/v1.10.9/pkg/resourcekeeper/gc.go>

mod application;
mod collection;
mod hub;
mod planner;
mod remedy;
mod table;
mod tracker;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use self::application::{Application, Progress};
use self::table::{App, Place, PlacedTracker};
use super::{
    Advice, Advisor, Applier, Backing, Context, Declaration, Judge, Marks, OwnerStatus, Position, Query, Reader,
    RecordKind, Retry, Role, Trackers, is_label_value, marked,
};
use crate::model::shell;
use crate::model::{
    EntryState, Facts, Finding, Intent, Known, Message, Object, ObjectKey, Owner, OwnerId, Record, Settings, Shrinkage,
    Tool, ToolName, message,
};

const TOOL: Tool = Tool(&ToolName { id: "kubevela", place: 0, owner_noun: |_| "KubeVela Application" });

const APP_NAME: &str = "app.oam.dev/name";
const APP_NAMESPACE: &str = "app.oam.dev/namespace";
const SHARED_BY: &str = "app.oam.dev/shared-by";
const PUBLISH_VERSION: &str = "app.oam.dev/publishVersion";

const fn oam(role: Role, kind: &'static str, plural: &'static str) -> RecordKind {
    RecordKind { tool: TOOL, role, group: "core.oam.dev", kind, plural, versions: &["v1beta1"], selector: "", name: "" }
}

static APPLICATIONS: RecordKind = oam(Role::Anchor, "Application", "applications");
static TRACKERS: RecordKind = oam(Role::Tracker, "ResourceTracker", "resourcetrackers");

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&APPLICATIONS, &TRACKERS],
    mark_annotations: &[SHARED_BY],
    has_common_labels: false,
    announces: false,
    is_controller_account: |name| name.ends_with("vela-core"),
    reader: &KubeVela,
    judge: &KubeVela,
    planner: &KubeVela,
    advisor: &KubeVela,
    trackers: Some(&KubeVela),
    hub: Some(&KubeVela),
};

struct KubeVela;

fn labelled_app(object: &Object) -> Option<(&str, &str)> {
    object.label(APP_NAMESPACE).zip(object.label(APP_NAME))
}

/// The app in the labels, then the apps that share the object.
fn marked_apps(object: &Object) -> impl Iterator<Item = (&str, &str)> {
    let sharers = object.annotation(SHARED_BY).into_iter().flat_map(|sharers| sharers.split(','));
    labelled_app(object).into_iter().chain(sharers.filter_map(|sharer| sharer.trim().split_once('/')))
}

/// Only the labels count: an app that merely shares an object lets go of it with an UPDATE.
fn marks(owner: &Owner, object: &Object) -> Marks {
    Marks::of(marked_apps(object).next(), |(namespace, name)| owner.id.is(namespace, name))
}

fn may_delete(owner: &Owner, object: &Object) -> bool {
    !owner.records().any(|record| record.lists(&object.key) == Some(EntryState::Kept))
        && marks(owner, object) == Marks::This
        && marked_apps(object).all(|(namespace, name)| owner.id.is(namespace, name))
}

/// How the app holds on to an object that it lists, or `None` if it is letting go.
fn backing(app: &App, context: &Context) -> Option<Backing> {
    let key = &context.object.key;
    let trackers: Vec<(PlacedTracker, EntryState)> =
        app.trackers().filter_map(|placed| Some((placed, placed.record.lists(key)?))).collect();
    // An entry that is marked as deleted no longer counts once a later generation has applied the object again.
    let is_applied_again = |deleted_in: &PlacedTracker| {
        deleted_in.place == Place::History
            && trackers.iter().any(|(other, state)| *state != EntryState::Dropped && other.is_newer_than(deleted_in))
    };
    if trackers.iter().any(|(placed, state)| *state == EntryState::Dropped && !is_applied_again(placed)) {
        return None;
    }
    let mut backing = None;
    for (placed, _) in trackers.iter().filter(|(_, state)| *state != EntryState::Dropped) {
        if !placed.tracker.is_terminating() {
            if placed.place != Place::History || !app.would_collect(placed) {
                return Some(Backing::Reconciled);
            }
        } else if !placed.tracker.is_overridden(context.now) && app.dependence(placed).is_some() {
            backing = Some(Backing::Doomed { tracker: placed.record.key.clone(), remedy: remedy::rescue(app, placed) });
        }
    }
    backing
}

impl Reader for KubeVela {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        if TRACKERS.holds(&object.key) { tracker::read(object, json) } else { Some(application::read(object, json)) }
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        let mut queries = Vec::new();
        if is_label_value(&owner.name) {
            queries.push(TRACKERS.list("", format!("{APP_NAME}={},{APP_NAMESPACE}={}", owner.name, owner.namespace)));
        }
        queries.push(APPLICATIONS.get(owner));
        queries
    }

    /// A tracker has its app's labels too, but no tracker lists it.
    fn marked_owners(&self, object: &Object, _: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        if TRACKERS.holds(&object.key) {
            return Vec::new();
        }
        marked_apps(object).filter_map(|app| marked(TOOL, app)).collect()
    }

    /// KubeVela notes the cluster on each object, so its marks in its own cluster are never taken for a hub's.
    /// <https://github.com/kubevela/kubevela/blob/v1.10.9/pkg/multicluster/utils.go>
    fn applier(&self, object: &Object, _: &Settings) -> Option<Applier> {
        if object.label("app.oam.dev/cluster")? == "local" {
            return None;
        }
        Applier::written_by(marked(TOOL, labelled_app(object)?)?, object, |manager| manager == "kubevela")
    }

    /// Trackers that have outlived their app hold nothing, readable or not.
    fn fault<'a>(&self, owner: &'a Owner) -> Option<&'a Record> {
        owner.anchor()?;
        match App::of(owner) {
            Some(app) => app.fault(),
            None => owner.records().find(|record| record.fault.is_some()),
        }
    }

    fn suspension(&self, _: &Value) -> Option<Value> {
        Some(json!({"metadata": {"labels": {"controller.core.oam.dev/pause": "true"}}}))
    }
}

impl Judge for KubeVela {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let app = App::of(owner)?;
        if app.trackers().all(|placed| placed.record.lists(&context.object.key).is_none()) {
            return None;
        }
        let marks = marks(owner, context.object);
        let backing = if self.owner_status(owner).is_deleting { None } else { backing(&app, context) };
        let Some(backing) = backing else {
            return Some(Position { intent: Intent::Dropping, marks, backing: Backing::Reconciled });
        };
        let state: &Application = app.state;
        let may_be_in_a_run = context.sent_by(marks).is_some()
            && (state.progress == Progress::Running || state.may_recreate(context.object));
        let may_be_in_an_unstored_run = context.sent_by_controller(marks) && state.run_is_due();
        let may_be_pruning = backing == Backing::Reconciled && (may_be_in_a_run || may_be_in_an_unstored_run);
        // The entry is written before the apply, which fails for as long as another app's labels stand.
        // <https://github.com/kubevela/kubevela/blob/v1.10.9/pkg/resourcekeeper/dispatch.go>
        let is_sharer = marked_apps(context.object).any(|(namespace, name)| owner.id.is(namespace, name));
        let is_waiting = marks == Marks::Other && !is_sharer && state.is_refused_a_takeover;
        Some(Position {
            intent: if may_be_pruning { Intent::Unsure } else { Intent::Wanted },
            marks,
            backing: if is_waiting { Backing::Waiting } else { backing },
        })
    }

    fn owner_status<'a>(&self, owner: &'a Owner) -> OwnerStatus<'a> {
        let cascades = App::of(owner).is_some_and(|app| !app.state.orphans_when_deleted);
        OwnerStatus { cascades, ..OwnerStatus::plain(owner) }
    }

    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        self.owner_status(owner).cascades && may_delete(owner, object)
    }

    fn spares(&self, owner: &Owner, object: &Object) -> bool {
        marks(owner, object) == Marks::Nobody
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        let app = App::of(owner).filter(|app| !app.state.keeps_legacy_resources)?;
        let had =
            app.trackers().filter(|placed| placed.place != Place::Current).flat_map(|placed| placed.record.entries());
        let had: BTreeSet<&ObjectKey> =
            had.filter(|entry| entry.state != EntryState::Dropped).map(|entry| &entry.key).collect();
        let is_kept =
            |key| app.trackers().any(|placed| placed.place != Place::History && placed.record.lists(key).is_some());
        Some(Shrinkage::tally(had.into_iter().map(|key| !is_kept(key))))
    }
}

impl Trackers for KubeVela {
    fn is_garbage(&self, owner: &Owner, tracker: &ObjectKey) -> bool {
        let is_history = |placed: PlacedTracker| placed.record.key == *tracker && placed.place == Place::History;
        App::of(owner).is_some_and(|app| app.trackers().any(is_history))
    }

    fn judge_delete(&self, tracker: &Arc<Record>, object: &Object, facts: &dyn Facts) -> Known<Option<Finding>> {
        collection::judge_delete(tracker, object, facts)
    }
}

impl Advisor for KubeVela {
    fn way_out(&self, _: &Owner, object: &Object) -> Message {
        let disown = shell::label(object, &[&format!("{APP_NAME}-"), &format!("{APP_NAMESPACE}-")]);
        message!["To make KubeVela leave it, run ", disown]
    }

    fn advice(&self, _: &Owner) -> Advice {
        Advice::new("take its component or trait out of the Application", "wait for KubeVela's next resync")
    }

    fn retry(&self, _: &OwnerId) -> Retry {
        Retry::by_hand("it tries again by itself, which can take some minutes.")
    }
}
