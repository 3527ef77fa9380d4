//! KubeVela, from v1.5. An Application's objects are listed in ResourceTrackers, whose finalizer deletes them.

mod application;
mod remedy;
mod table;
mod tracker;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::application::{Application, Progress};
use self::table::{App, Listing, Place};
use super::{Adapter, Context, Grip, Marks, Position, Query, RecordKind, Role, is_label_value, lead};
use crate::model::{
    Claim, EntryState, Facts, Finding, Known, Object, ObjectKey, Owner, OwnerId, Record, Shrinkage, Tool,
};
use crate::{commands, policy::Policy};

const APP_NAME: &str = "app.oam.dev/name";
const APP_NAMESPACE: &str = "app.oam.dev/namespace";
const SHARED_BY: &str = "app.oam.dev/shared-by";
const PUBLISH_VERSION: &str = "app.oam.dev/publishVersion";

const fn oam(role: Role, kind: &'static str, plural: &'static str) -> RecordKind {
    RecordKind { tool: Tool::KubeVela, role, group: "core.oam.dev", kind, plural, versions: &["v1beta1"], selector: "" }
}

static APPLICATIONS: RecordKind = oam(Role::Anchor, "Application", "applications");
static TRACKERS: RecordKind = oam(Role::Tracker, "ResourceTracker", "resourcetrackers");
static KINDS: [&RecordKind; 2] = [&APPLICATIONS, &TRACKERS];

pub struct KubeVela;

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

/// How the app holds on to an object that it lists, or `None` if it is letting go.
fn grip(app: &App, context: &Context) -> Option<Grip> {
    let key = &context.object.key;
    let listings: Vec<(Listing, EntryState)> =
        app.trackers().filter_map(|it| Some((it, it.record.lists(key)?))).collect();
    // A tombstone is void once a later generation has applied the object again.
    let is_revived = |grave: &Listing| {
        let is_later = |it: &Listing| grave.place == Place::History && it.is_newer_than(grave);
        listings.iter().any(|(it, state)| *state != EntryState::Dropped && is_later(it))
    };
    if listings.iter().any(|(it, state)| *state == EntryState::Dropped && !is_revived(it)) {
        return None;
    }
    let mut grip = None;
    for (listing, _) in listings.iter().filter(|(_, state)| *state != EntryState::Dropped) {
        if !listing.tracker.is_terminating() {
            if listing.place != Place::History || !app.would_collect(listing) {
                return Some(Grip::Reconciled);
            }
        } else if !listing.tracker.is_overridden(context.now) && app.dependence(listing).is_some() {
            grip = Some(Grip::Doomed { tracker: listing.record.key.clone(), remedy: remedy::rescue(app, listing) });
        }
    }
    grip
}

impl Adapter for KubeVela {
    fn record_kinds(&self) -> &'static [&'static RecordKind] {
        &KINDS
    }

    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        if TRACKERS.holds(&object.key) { tracker::read(object, json) } else { Some(application::read(object, json)) }
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        let trackers = is_label_value(&owner.name)
            .then(|| TRACKERS.list("", format!("{APP_NAME}={},{APP_NAMESPACE}={}", owner.name, owner.namespace)));
        trackers.into_iter().chain([APPLICATIONS.get(owner)]).collect()
    }

    fn mark_annotations(&self) -> &'static [&'static str] {
        &[SHARED_BY]
    }

    /// A tracker has its app's labels too, but no tracker lists it.
    fn leads(&self, object: &Object, _: &[OwnerId], _: &Policy) -> Vec<OwnerId> {
        marked_apps(object)
            .filter(|_| !TRACKERS.holds(&object.key))
            .filter_map(|app| lead(Tool::KubeVela, app))
            .collect()
    }

    /// Trackers that have outlived their app hold nothing, readable or not.
    fn fault<'a>(&self, owner: &'a Owner) -> Option<&'a Record> {
        owner.anchor()?;
        App::of(owner).map_or_else(|| owner.records().find(|record| record.fault.is_some()), |app| app.fault())
    }

    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let app = App::of(owner)?;
        app.trackers().find(|listing| listing.record.lists(&context.object.key).is_some())?;
        let marks = marks(owner, context.object);
        let Some(grip) = grip(&app, context).filter(|_| !self.is_deleting(owner)) else {
            return Some(Position { claim: Claim::Dropping, marks, grip: Grip::Reconciled });
        };
        let state: &Application = app.state;
        let may_be_pruning = grip == Grip::Reconciled
            && ((context.sent_by(marks).is_some()
                && (state.progress == Progress::Running || state.may_recreate(context.object)))
                || (context.sent_by_controller(marks) && state.run_is_due()));
        // The entry is written before the apply, which fails for as long as another app's labels stand.
        let is_sharer = marked_apps(context.object).any(|(namespace, name)| owner.id.is(namespace, name));
        let is_waiting = marks == Marks::Other && !is_sharer && state.is_refused_a_takeover;
        Some(Position {
            claim: if may_be_pruning { Claim::Unsure } else { Claim::Wanted },
            marks,
            grip: if is_waiting { Grip::Waiting } else { grip },
        })
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        let app = App::of(owner).filter(|app| !app.state.keeps_legacy_resources)?;
        let had = app.trackers().filter(|it| it.place != Place::Current).flat_map(|it| it.record.entries());
        let had: BTreeSet<&ObjectKey> =
            had.filter(|entry| entry.state != EntryState::Dropped).map(|entry| &entry.key).collect();
        let is_kept = |key| app.trackers().any(|it| it.place != Place::History && it.record.lists(key).is_some());
        Some(Shrinkage::tally(had.into_iter().map(|key| !is_kept(key))))
    }

    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        App::of(owner).is_some_and(|app| !app.state.orphans_when_deleted)
            && !owner.records().any(|record| record.lists(&object.key) == Some(EntryState::Kept))
            && marks(owner, object) == Marks::This
            && marked_apps(object).all(|(namespace, name)| owner.id.is(namespace, name))
    }

    fn spares(&self, owner: &Owner, object: &Object) -> bool {
        marks(owner, object) == Marks::Nobody
    }

    fn way_out(&self, _: &Owner, object: &Object) -> String {
        let disown = commands::label(&object.key, &[&format!("{APP_NAME}-"), &format!("{APP_NAMESPACE}-")]);
        format!(
            "KubeVela retries for as long as the object has the app's labels. To make it leave the object in place, run {disown}"
        )
    }

    fn retry(&self, _: &OwnerId) -> String {
        "it tries again by itself, which can take some minutes.".into()
    }

    fn proper_delete(&self) -> &'static str {
        "remove its component or trait from the Application"
    }

    fn collects(&self, owner: &Owner, tracker: &ObjectKey) -> bool {
        App::of(owner)
            .is_some_and(|app| app.trackers().any(|it| it.record.key == *tracker && it.place == Place::History))
    }

    fn is_controller_account(&self, name: &str) -> bool {
        name.ends_with("vela-core")
    }

    fn judge_tracker(&self, tracker: &Arc<Record>, object: &Object, facts: &dyn Facts) -> Known<Option<Finding>> {
        table::judge_delete(tracker, object, facts)
    }
}
