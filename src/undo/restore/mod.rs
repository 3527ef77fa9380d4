//! A restore: [`plan`](plan::plan) is a pure function from what was saved and what is live to steps, and
//! [`execute`] carries a step out.
//!
//! [`Restore::run`] reads the cluster, plans, does the plan's first stage, and starts over, until a plan has no steps. So it
//! keeps no state, can be interrupted anywhere, and its verdict is that last plan's comparison with the cluster.

mod claims;
mod compare;
mod copies;
mod execute;
mod incident;
mod live;
mod manifest;
mod namespaces;
mod observe;
mod outcome;
mod outside;
mod plan;
mod present;
mod records;
mod selection;
mod step;
mod suspend;
#[cfg(test)]
mod tests;
mod values;
mod workloads;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};

use self::execute::{Done, StepError, execute};
pub use self::incident::{Incident, in_order};
use self::observe::observe;
pub use self::observe::suspended;
pub use self::outcome::Outcome;
pub use self::plan::{Options, Plan};
use self::plan::{Progress, plan};
pub use self::selection::Selection;
pub use self::step::Step;
use self::step::{Action, Stage};
use super::CALLS;
use super::store::{ReadError, Store};
use crate::formats::text::prose;
use crate::model::shell::{command, kubectl};
use crate::model::{Message, ObjectKey, message};

/// The shortest time between two looks at the cluster, while waiting.
const POLL: Duration = Duration::from_millis(200);
/// The same for a team, each of whose looks at a volume writes a Role.
const POLL_OF_TEAM: Duration = Duration::from_secs(1);
/// How long a controller gets to make its objects again. It may never, so this is not the whole timeout.
const REMAKE_TIME: Duration = Duration::from_secs(10);
/// How often a step is taken that has no lasting effect.
const TRIES: usize = 5;

/// It has no `Display`, since most variants advise a command, which the caller has to aim: see [`Self::message`].
#[derive(Debug)]
pub enum Error {
    Read(ReadError),
    NoSuchId {
        id: String,
        namespace: String,
    },
    NoIdMatches {
        namespace: String,
    },
    /// `--only` names something that was not saved.
    NoSuchObject {
        pick: String,
    },
    StillTerminating {
        key: ObjectKey,
    },
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::Read(error)
    }
}

impl Error {
    pub fn message(&self) -> Message {
        let list = |namespace: &str| command(["gcguard", "undo", "list", "-n", namespace]);
        match self {
            Self::Read(error) => error.to_string().into(),
            Self::NoSuchId { id, namespace } => {
                message![format!("there is no ID {}. It may have expired: see ", prose(id)), list(namespace)]
            }
            Self::NoIdMatches { namespace } => message!["no ID matches: see ", list(namespace)],
            Self::NoSuchObject { pick } => format!("this ID has no {}", prose(pick)).into(),
            Self::StillTerminating { key } => message![
                format!("{key} is still terminating, so nothing was restored. See why with "),
                kubectl("describe", key, &[])
            ],
        }
    }
}

pub struct Restore<'a> {
    pub store: &'a Store,
    pub selection: &'a Selection,
    pub options: &'a Options,
    /// For each wait.
    pub timeout: Duration,
}

/// What a run tells as it goes.
pub enum Event<'a> {
    Begins(&'a Step),
    /// What it has done to an object that was live. It is told at once, since the run may not get to its end.
    Changed(&'a str),
}

pub struct Report {
    pub incident: Incident,
    /// Of a real run, it has no steps left.
    pub plan: Plan,
    /// What was done to objects that were live, in words.
    pub changes: Vec<String>,
}

impl Restore<'_> {
    pub async fn dry_run(&self) -> Result<Report, Error> {
        let incident = Incident::read(self.store, self.selection).await?;
        let live = observe(self.store, &incident, self.options).await;
        let plan = plan(&incident, &live, self.options, &Progress::default());
        Ok(Report { incident, plan, changes: Vec::new() })
    }

    /// The volumes whose clock a restore would stop.
    pub async fn expiring_volumes(&self) -> Result<Vec<String>, Error> {
        let mut volumes = Vec::new();
        for step in self.dry_run().await?.plan.steps {
            if let Action::StopClock { volume } = step.action {
                volumes.push(volume);
            }
        }
        Ok(volumes)
    }

    pub async fn run(&self, tell: impl Fn(Event)) -> Result<Report, Error> {
        let mut incident = Incident::read(self.store, self.selection).await?;
        let mut run = Run::default();
        let mut was_ending = false;
        loop {
            let began = Instant::now();
            let live = observe(self.store, &incident, self.options).await;
            let plan = plan(&incident, &live, self.options, &run.progress);
            let stage = plan.steps.first().map(|step| step.stage);
            // More is saved while a Namespace or an owner is terminating, so the incident is read again once that is over.
            let is_ending = stage == Some(Stage::Ending);
            let has_just_ended = was_ending && !is_ending;
            was_ending = is_ending;
            if has_just_ended {
                incident = Incident::read(self.store, self.selection).await?;
                continue;
            }
            let steps = plan.steps.iter().filter(|step| Some(step.stage) == stage);
            let (waits, work): (Vec<&Step>, Vec<&Step>) =
                steps.partition(|step| matches!(step.action, Action::Wait(_)));
            if !work.is_empty() {
                run.work(self.store, work, &tell).await;
            } else if let Some(first) = waits.first() {
                tell(Event::Begins(first));
                run.wait(&waits, self.timeout)?;
                let pause = if self.options.is_by_team { POLL_OF_TEAM } else { POLL };
                tokio::time::sleep(pause.max(began.elapsed())).await;
            } else {
                return Ok(Report { incident, plan, changes: run.changes });
            }
        }
    }
}

#[derive(Default)]
struct Run {
    progress: Progress,
    waiting_since: BTreeMap<(ObjectKey, Stage), Instant>,
    changes: Vec<String>,
}

impl Run {
    async fn work(&mut self, store: &Store, steps: Vec<&Step>, tell: &impl Fn(Event)) {
        let tries: Vec<usize> = steps.iter().map(|step| self.progress.tries(&step.about, step.stage)).collect();
        let calls = steps.iter().zip(&tries).map(async |(step, tries)| {
            if *tries >= TRIES {
                return Err(StepError::KeepsBeingUndone { step: step.to_string() });
            }
            tell(Event::Begins(step));
            execute(store, step).await
        });
        let outcomes: Vec<_> = stream::iter(calls).buffered(CALLS).collect().await;
        for ((step, tries), outcome) in steps.into_iter().zip(tries).zip(outcomes) {
            self.progress.tried.insert((step.about.clone(), step.stage), tries + 1);
            match outcome {
                Ok(Done::Made) => {
                    self.progress.made.insert(step.about.clone());
                }
                Ok(Done::Rewritten(what)) => {
                    self.progress.made.insert(step.about.clone());
                    tell(Event::Changed(&what));
                    self.changes.push(what);
                }
                Ok(Done::Changed(what)) if !self.changes.contains(&what) => {
                    tell(Event::Changed(&what));
                    self.changes.push(what);
                }
                Ok(Done::Changed(_) | Done::Nothing) => {}
                Err(error) => {
                    self.progress.failed.entry(step.about.clone()).or_insert_with(|| error.to_string());
                }
            }
        }
    }

    /// Notes the waits whose time is up. The next plan says what follows from that.
    fn wait(&mut self, waits: &[&Step], timeout: Duration) -> Result<(), Error> {
        for Step { about, stage, .. } in waits {
            let limit = if *stage == Stage::Remake { timeout.min(REMAKE_TIME) } else { timeout };
            let since = self.waiting_since.entry((about.clone(), *stage)).or_insert_with(Instant::now);
            if since.elapsed() < limit {
                continue;
            }
            if *stage == Stage::Ending {
                return Err(Error::StillTerminating { key: about.clone() });
            }
            self.progress.waited_out.insert((about.clone(), *stage));
        }
        Ok(())
    }
}
