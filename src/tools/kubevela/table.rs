//! When a live app still depends on a tracker. "It has no current tracker" is wrong both ways: an app that dispatches
//! nothing has none, and the bug can strike with one that holds only part of the app. The rows are in docs/tools/kubevela.md.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Root,
    Current,
    History,
}

/// Why the app depends on a tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    InUse,
    RestartScheduled,
    SameRun,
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
        let own =
            self.owner.records_of::<Tracker>().filter(|(_, it)| it.app_uid.as_ref().is_none_or(|uid| *uid == app.uid));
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
        let outlasts = |it: &PlacedTracker| {
            !it.tracker.is_terminating() && (it.place != Place::History || it.is_newer_than(placed))
        };
        let heirs: Vec<PlacedTracker> =
            self.trackers().filter(|it| it.record.key != placed.record.key && outlasts(it)).collect();
        let local = placed.record.entries().iter().map(|entry| ("", &entry.key, entry.state));
        let remote = placed.tracker.remote.iter().map(|(cluster, key, state)| (cluster.as_str(), key, *state));
        let doomed = local.chain(remote).filter(|(.., state)| *state == EntryState::Live);
        doomed
            .map(|(cluster, key, _)| (cluster, key))
            .filter(move |(cluster, key)| !heirs.iter().any(|it| lists(it, cluster, key)))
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
            .any(|it| it.place == Place::Current && !is_clearly_after(it.tracker.created, run.last_step));
        made_current || !is_clearly_after(self.state.spec_written, run.started)
    }

    /// For times too close to tell: v1.5 runs an edit to the workflow under the old revision, but lists what it applied.
    fn left_out(&self, run: &Run, placed: &PlacedTracker<'a>) -> bool {
        let Some(applied) = &run.applied else { return false };
        let was_applied = |key: &ObjectKey| applied.iter().any(|it| key.is_meant_by(it) || it.is_meant_by(key));
        self.state.spec_written.is_some_and(|edit| Some(edit) <= run.started)
            && run.started >= placed.tracker.created
            && !self.at_risk(placed).any(|(_, key)| was_applied(key))
    }

    /// Whether it was deleted after a newer tracker was made. What later runs do has no bearing on it then.
    fn was_succeeded(&self, placed: &PlacedTracker) -> bool {
        let deleted = placed.tracker.deleted;
        deleted.is_some() && self.trackers().any(|it| it.is_newer_than(placed) && it.tracker.created <= deleted)
    }

    /// A tracker that was deleted with no successor, before the latest run, was not collected for that run's sake.
    /// Its finalizer works through every pass, so it would outrun the steps that are about to apply its objects again.
    fn awaits_run(&self, placed: &PlacedTracker<'a>) -> bool {
        let (app, deleted) = (self.state, placed.tracker.deleted);
        let has_run = app.run.is_some() && !app.run_is_due() && self.may_collect();
        let is_older_than_run = deleted < app.spec_written || app.run.as_ref().is_none_or(|run| deleted < run.started);
        deleted.is_some() && !has_run && !self.was_succeeded(placed) && is_older_than_run
    }

    /// The table from "nothing at risk" on. The first match wins.
    pub fn dependence(&self, placed: &PlacedTracker<'a>) -> Option<Dependence> {
        let app = self.state;
        self.at_risk(placed).next()?;
        if placed.place != Place::History {
            return Some(Dependence::InUse);
        }
        if app.keeps_legacy_resources || app.is_empty {
            return None;
        }
        let is_void = |run: &Run| run.has_stale_steps && app.due_revision() == Some(&run.revision);
        if app.run.as_ref().is_some_and(is_void) && !self.was_succeeded(placed) {
            return Some(Dependence::StaleSteps);
        }
        // A retry that began before the restart may still be under way, with nothing applied since.
        let is_stale_retry = app.run.is_none() && app.is_retrying_a_refusal && !self.was_succeeded(placed);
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

    /// History is what serves the app until a workflow succeeds, so only then is it the controller's to collect.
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
    let namesakes = placed.tracker.remote.range((cluster.to_owned(), unscoped(), EntryState::Dropped)..);
    let mut namesakes = namesakes.take_while(|(other, entry, _)| other == cluster && unscoped().is_meant_by(entry));
    namesakes.any(|(_, entry, _)| key.is_meant_by(entry) || entry.is_meant_by(key))
}
