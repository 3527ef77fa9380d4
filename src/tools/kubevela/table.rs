//! Whether a live app still depends on a tracker. docs/tools/kubevela.md has this as a table.
//!
//! It is not enough to ask whether the app has a current tracker. An app that dispatches nothing has none and needs
//! none. And KubeVela can collect an old tracker while the current one lists only part of the app.

use jiff::{SignedDuration, Timestamp};

use super::application::{Application, Progress, Run};
use super::tracker::Tracker;
use crate::model::{EntryState, ObjectKey, Owner, Record};

/// The controller's clock stamps a run and the API server's a tracker, both to the second.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_secs(2);

fn is_clearly_after(later: Option<Timestamp>, earlier: Option<Timestamp>) -> bool {
    later.zip(earlier).is_some_and(|(later, earlier)| later.duration_since(earlier) > CLOCK_MARGIN)
}

/// An owner whose Application exists and is readable.
pub struct App<'a> {
    pub key: &'a ObjectKey,
    pub state: &'a Application,
    pub owner: &'a Owner,
}

/// One of the app's trackers.
#[derive(Clone, Copy)]
pub struct PlacedTracker<'a> {
    pub record: &'a Record,
    pub tracker: &'a Tracker,
    pub place: Place,
}

/// How KubeVela sorts an app's trackers, in `ListApplicationResourceTrackers`:
/// <https://github.com/kubevela/kubevela/blob/v1.10.9/pkg/resourcetracker/app.go>
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Root,
    Current,
    History,
}

/// Why the app depends on a tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// It is the root tracker or the current one.
    InUse,
    /// The workflow waits for a scheduled restart, and its last run made this tracker.
    RestartScheduled,
    /// The workflow has not run since this tracker was made.
    SameRun,
    /// The latest run took over an earlier run's finished steps, and so applied nothing.
    StaleSteps,
    /// The run that may replace it has not ended.
    RunUnfinished,
}

impl PlacedTracker<'_> {
    pub fn is_newer_than(&self, other: &Self) -> bool {
        (self.tracker.generation, self.tracker.created) > (other.tracker.generation, other.tracker.created)
    }

    fn has_revision(&self, revision: &str) -> bool {
        self.tracker.revisions.contains(revision)
    }
}

impl<'a> App<'a> {
    pub fn of(owner: &'a Owner) -> Option<Self> {
        owner.records_of().next().map(|(record, state)| Self { key: &record.key, state, owner })
    }

    /// Not those of an earlier app of the same name, which the controller wants deleted by hand.
    pub fn trackers(&self) -> impl Iterator<Item = PlacedTracker<'a>> {
        let app = self.state;
        let own = self
            .owner
            .records_of::<Tracker>()
            .filter(|(_, tracker)| tracker.app_uid.as_ref().is_none_or(|uid| *uid == app.uid));
        own.map(move |(record, tracker)| {
            let is_current = match &app.publish_version {
                Some(_) => tracker.publish_version == app.publish_version,
                None => tracker.generation == app.generation,
            };
            let versioned = if is_current { Place::Current } else { Place::History };
            PlacedTracker { record, tracker, place: if tracker.is_root { Place::Root } else { versioned } }
        })
    }

    pub fn fault(&self) -> Option<&'a Record> {
        self.trackers().map(|placed| placed.record).find(|record| record.fault.is_some())
    }

    /// What the tracker's finalizer would delete, with the cluster of each: empty for this one.
    pub fn at_risk(&self, placed: &PlacedTracker<'a>) -> impl Iterator<Item = (&'a str, &'a ObjectKey)> {
        let outlasts = |other: &PlacedTracker| {
            !other.tracker.is_terminating() && (other.place != Place::History || other.is_newer_than(placed))
        };
        let successors: Vec<PlacedTracker> =
            self.trackers().filter(|other| other.record.key != placed.record.key && outlasts(other)).collect();
        let local = placed.record.entries().iter().map(|entry| ("", &entry.key, entry.state));
        let remote = placed.tracker.remote.iter().map(|(cluster, key, state)| (cluster.as_str(), key, *state));
        let doomed = local.chain(remote).filter(|(.., state)| *state == EntryState::Live);
        doomed
            .map(|(cluster, key, _)| (cluster, key))
            .filter(move |(cluster, key)| !successors.iter().any(|other| lists(other, cluster, key)))
    }

    /// Whether the workflow ran again after the tracker was made, and so chose to drop what it did not apply again.
    fn ran_again(&self, placed: &PlacedTracker<'a>) -> bool {
        let Some(run) = &self.state.run else { return true };
        if !is_clearly_after(run.started, placed.tracker.created) {
            return self.left_out(run, placed);
        }
        // A restart within one generation reuses its tracker, and edits made after that restart have not been run. A
        // write during a run may be no edit at all; then the run has made a current tracker. A policy makes one later.
        let made_current = self
            .trackers()
            .any(|other| other.place == Place::Current && !is_clearly_after(other.tracker.created, run.last_step));
        made_current || !is_clearly_after(self.state.spec_written, run.started)
    }

    /// Whether the run left out all of the tracker's objects. This decides when the timestamps are too close to
    /// compare: v1.5 runs an edited workflow under the old revision, but lists what it applied.
    fn left_out(&self, run: &Run, placed: &PlacedTracker<'a>) -> bool {
        let Some(applied) = &run.applied else { return false };
        let was_applied =
            |key: &ObjectKey| applied.iter().any(|entry| key.is_meant_by(entry) || entry.is_meant_by(key));
        self.state.spec_written.is_some_and(|edit| Some(edit) <= run.started)
            && run.started >= placed.tracker.created
            && !self.at_risk(placed).any(|(_, key)| was_applied(key))
    }

    /// Whether it was deleted after a newer tracker was made. What later runs do has no bearing on it then.
    fn was_superseded(&self, placed: &PlacedTracker) -> bool {
        let deleted = placed.tracker.deleted;
        deleted.is_some()
            && self.trackers().any(|other| other.is_newer_than(placed) && other.tracker.created <= deleted)
    }

    /// A tracker that was deleted with no successor, before the latest run, was not collected for that run's sake.
    /// Its finalizer works through every pass, so it would outrun the steps that are about to apply its objects again.
    fn awaits_run(&self, placed: &PlacedTracker<'a>) -> bool {
        let app = self.state;
        let deleted = placed.tracker.deleted;
        let has_run = app.run.is_some() && !app.run_is_due() && self.may_collect();
        let is_older_than_run = deleted < app.spec_written || app.run.as_ref().is_none_or(|run| deleted < run.started);
        deleted.is_some() && !has_run && !self.was_superseded(placed) && is_older_than_run
    }

    /// Why the app still needs the tracker, if it does. The checks are the rows of the docs' table, from "nothing at
    /// risk" on, and the first match wins.
    pub fn dependence(&self, placed: &PlacedTracker<'a>) -> Option<Dependence> {
        let app = self.state;
        let has_objects_at_risk = self.at_risk(placed).next().is_some();
        if !has_objects_at_risk {
            return None;
        }
        if placed.place != Place::History {
            return Some(Dependence::InUse);
        }
        if app.keeps_legacy_resources || app.is_empty {
            return None;
        }
        let applied_nothing = |run: &Run| run.has_stale_steps && app.due_revision() == Some(&run.revision);
        if app.run.as_ref().is_some_and(applied_nothing) && !self.was_superseded(placed) {
            return Some(Dependence::StaleSteps);
        }
        // A retry that began before the restart may still be under way, with nothing applied since.
        let is_stale_retry = app.run.is_none() && app.is_retrying_a_refusal && !self.was_superseded(placed);
        if is_stale_retry || self.awaits_run(placed) {
            return Some(Dependence::RunUnfinished);
        }
        if app.publish_version != placed.tracker.publish_version {
            return None;
        }
        if app.restart_is_scheduled && app.run.as_ref().is_some_and(|run| placed.has_revision(&run.revision)) {
            return Some(Dependence::RestartScheduled);
        }
        if app.latest_revision.as_ref().is_some_and(|latest| !placed.has_revision(latest)) || self.ran_again(placed) {
            return None;
        }
        Some(Dependence::SameRun)
    }

    /// Whether the controller may collect old trackers. Their objects serve the app until a workflow succeeds.
    fn may_collect(&self) -> bool {
        match self.state.progress {
            Progress::Succeeded => true,
            Progress::Failed => self.state.collects_after_failure,
            Progress::Running | Progress::Suspended => false,
        }
    }

    pub fn would_collect(&self, placed: &PlacedTracker<'a>) -> bool {
        (self.may_collect() || self.state.keeps_legacy_resources) && self.dependence(placed).is_none()
    }
}

/// Old trackers give cluster-scoped objects a namespace, and newer ones do not.
fn lists(placed: &PlacedTracker, cluster: &str, key: &ObjectKey) -> bool {
    let unscoped = || key.without_namespace();
    if cluster.is_empty() {
        let entries = placed.record.entries();
        return placed.record.lists(key).is_some()
            || entries.binary_search_by_key(&&unscoped(), |entry| &entry.key).is_ok();
    }
    let same_name = placed.tracker.remote.range((cluster.to_owned(), unscoped(), EntryState::Dropped)..);
    let mut same_name = same_name.take_while(|(other, entry, _)| other == cluster && unscoped().is_meant_by(entry));
    same_name.any(|(_, entry, _)| key.is_meant_by(entry) || entry.is_meant_by(key))
}
