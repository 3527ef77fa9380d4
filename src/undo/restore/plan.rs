//! From what was saved and what is live to the steps that are left, and what has become of each object. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::incident::Incident;
use super::live::Live;
use super::manifest::{manifest, old_managers, setting_managers};
use super::outcome::{NotBack, Outcome};
use super::step::{Action, Stage, Step};
use super::suspend::Suspension;
use crate::formats::text::first_few;
use crate::model::shell::{command, kubectl};
use crate::model::{Command, Message, ObjectKey, message};
use crate::undo::FullObject;
use crate::undo::contents::Item;
use crate::undo::worth::{self, Fate};

#[derive(Default)]
pub struct Options {
    /// Swap out a claim that was made since.
    pub replace: bool,
    /// Let a workload start although its volume is gone, and make an object whose outside thing is.
    pub allow_empty: bool,
    /// Namespaces that have been made again, and are the same team's.
    pub into: Vec<String>,
    /// The caller is a namespace's admin, for whom a replica writes to volumes.
    pub is_by_team: bool,
    /// The words of the command as it was given, for advice that adds a flag.
    pub words: Vec<String>,
}

impl Options {
    /// The way past a claim that is in the way. A team cannot swap one out, and has to do `by_hand`.
    pub(super) fn way_to_replace(&self, purpose: &str, by_hand: &str) -> Message {
        if self.is_by_team {
            message![format!("{by_hand}, and run "), self.command(&[])]
        } else {
            message![format!("{purpose}, run "), self.command(&["--replace"])]
        }
    }

    pub(super) fn command(&self, flags: &[&str]) -> Command {
        command(self.words.iter().map(String::as_str).chain(flags.iter().copied()))
    }
}

/// What this run has tried so far. A new run starts with none of it.
#[derive(Default)]
pub struct Progress {
    pub made: BTreeSet<ObjectKey>,
    pub failed: BTreeMap<ObjectKey, String>,
    pub tried: BTreeMap<(ObjectKey, Stage), usize>,
    pub waited_out: BTreeSet<(ObjectKey, Stage)>,
}

impl Progress {
    pub fn tries(&self, key: &ObjectKey, stage: Stage) -> usize {
        self.tried.get(&(key.clone(), stage)).copied().unwrap_or_default()
    }
}

pub struct Plan {
    /// In the order of their stages.
    pub steps: Vec<Step>,
    /// As they will be if every step succeeds.
    pub outcomes: Vec<(ObjectKey, Outcome)>,
    /// What is not back, other than single objects.
    pub missing: Vec<Message>,
    pub notes: Vec<String>,
    /// `--only` has left something out.
    is_partial: bool,
}

impl Plan {
    /// Whether all of its IDs are as they were.
    pub fn is_complete(&self) -> bool {
        !self.is_partial && self.has_all_that_was_asked_for()
    }

    pub fn has_all_that_was_asked_for(&self) -> bool {
        (self.is_partial || self.missing.is_empty()) && self.outcomes.iter().all(|(_, outcome)| outcome.is_as_it_was())
    }
}

pub(super) struct Planner<'a> {
    pub incident: &'a Incident,
    pub items: &'a [&'a Item],
    pub live: &'a Live,
    pub options: &'a Options,
    pub progress: &'a Progress,
    pub steps: Vec<Step>,
    pub outcomes: BTreeMap<ObjectKey, Outcome>,
    /// What the steps so far will make.
    pub coming: BTreeSet<ObjectKey>,
    /// The claims and Secrets that are not back, and which others have to wait for.
    pub blockers: Vec<&'a Item>,
    /// The IDs that have an object which waits for one of the `blockers`.
    pub blocked_ids: BTreeSet<&'a str>,
    /// The objects of things outside the cluster, and those on the way to them, that are not back.
    pub things_not_back: Vec<&'a Item>,
    pub suspensions: BTreeMap<ObjectKey, Suspension<'a>>,
}

pub fn plan(incident: &Incident, live: &Live, options: &Options, progress: &Progress) -> Plan {
    let items = incident.items(live);
    let mut planner = Planner {
        incident,
        items: &items,
        live,
        options,
        progress,
        steps: Vec::new(),
        outcomes: BTreeMap::new(),
        coming: BTreeSet::new(),
        blockers: Vec::new(),
        blocked_ids: BTreeSet::new(),
        things_not_back: Vec::new(),
        suspensions: BTreeMap::new(),
    };
    for item in &items {
        planner.add(item);
    }
    planner.suspend_and_resume();
    let mut notes = planner.notes_on_pruners();
    notes.extend(planner.notes_on_ids());
    notes.extend(planner.put_values_back());
    notes.extend(planner.note_on_kept_things());
    let mut missing: Vec<Message> = incident.missing.iter().map(|line| Message::from_stored(line)).collect();
    missing.extend(planner.still_uninstalled());
    let Planner { mut steps, mut outcomes, .. } = planner;
    steps.sort_by_key(|step| step.stage);
    let of_items: Vec<_> = items.iter().filter_map(|item| outcomes.remove_entry(item.key())).collect();
    let outcomes = of_items.into_iter().chain(outcomes).collect();
    Plan { steps, outcomes, missing, notes, is_partial: incident.only.is_some() }
}

impl<'a> Planner<'a> {
    pub fn step(&mut self, about: &ObjectKey, stage: Stage, action: Action) {
        self.steps.push(Step { about: about.clone(), stage, action });
    }

    /// Plans a wait. Returns false, and plans nothing, if this wait has timed out already.
    pub fn wait(&mut self, about: &ObjectKey, stage: Stage, what: String) -> bool {
        let has_time = !self.progress.waited_out.contains(&(about.clone(), stage));
        if has_time {
            self.step(about, stage, Action::Wait(what));
        }
        has_time
    }

    fn add(&mut self, item: &'a Item) {
        let key = item.key();
        let first_step = self.steps.len();
        let outcome = match item.fate {
            Fate::Forgotten if !key.is_volume() => return,
            _ if self.is_needless_content(item) => return,
            Fate::LeftToController if self.is_remade(item) => return,
            Fate::LeftToController => Outcome::Failed("its controller has not made it again yet".into()),
            _ => self.restore(item).unwrap_or_else(Outcome::from),
        };
        if !outcome.is_back() {
            self.steps.truncate(first_step);
            self.suspensions.retain(|_, suspension| suspension.is_needed_without(key));
            if key.is_pvc() || (key.is("", "Secret") && matches!(outcome, Outcome::Failed(_))) {
                self.blockers.push(item);
            }
            if item.fate == Fate::Restored && item.saved.outside.is_some() {
                self.things_not_back.push(item);
            }
        }
        self.stop_clock(item);
        self.outcomes.insert(key.clone(), outcome);
    }

    /// Whether its controller has made it again, or still has time to.
    fn is_remade(&mut self, item: &Item) -> bool {
        let key = item.key();
        matches!(self.live.standing(key), Ok(Some(_))) || self.wait(key, Stage::Remake, format!("{key} is made again"))
    }

    fn restore(&mut self, item: &'a Item) -> Result<Outcome, NotBack> {
        let key = item.key();
        if let Some(why) = self.progress.failed.get(key) {
            return Err(NotBack::Failed(why.as_str().into()));
        }
        self.check_decided(item)?;
        self.check_namespace(item)?;
        let live = self.live.standing(key)?;
        if key.is_volume() {
            return self.volume(item, live);
        }
        if let Some(volume) = item.saved.volume_name()
            && item.saved.phase() != "Pending"
        {
            return self.claim(item, volume, live);
        }
        match live {
            Some(live) if live.uid() == item.saved.uid() => Ok(Outcome::There),
            Some(_) if item.fate == Fate::WouldRunAgain && worth::runs(key) => Ok(Outcome::There),
            _ if item.fate == Fate::WouldRunAgain => {
                Err(NotBack::LeftOut(item.caveat.as_deref().unwrap_or_default().into()))
            }
            Some(live) => {
                let compared = self.compare(item, live);
                self.change_of_thing(item, live).map_or(compared, Ok)
            }
            None => {
                self.check_things(item)?;
                self.check_not_reinstalled(item)?;
                self.check_claims(item)?;
                let outcome = self.create(item, manifest(&item.saved))?;
                // A workload whose data is gone gets this far only with `--allow-empty`.
                Ok(match self.lost_claim(item)? {
                    Some(why) if outcome.is_as_it_was() => Outcome::Differs(why.into()),
                    _ => outcome,
                })
            }
        }
    }

    /// Waits for the old one to go first, if that is still terminating.
    pub fn create(&mut self, item: &Item, value: Value) -> Result<Outcome, NotBack> {
        let key = item.key();
        if self.progress.made.contains(key) {
            return Err(NotBack::Failed("it was restored, and something has deleted it again".into()));
        }
        let stage = Stage::of_saved(&item.saved);
        let going = if matches!(stage, Stage::Container | Stage::Owner) { Stage::Ending } else { Stage::Going };
        let goes_with_namespace = self.coming.contains(&ObjectKey::of_namespace(key.namespace()));
        if self.live.get(key)?.is_some() && !goes_with_namespace && !self.wait(key, going, format!("{key} has gone")) {
            return Err(NotBack::Failed(message![
                "it is still terminating. See why with ",
                kubectl("describe", key, &[])
            ]));
        }
        let has_owners = !item.saved.object.meta.owner_references.is_empty();
        let managers = if has_owners { None } else { Some(setting_managers(old_managers(&item.saved))) };
        self.step(key, stage, Action::Create { manifest: FullObject { value, ..item.saved.clone() }, managers });
        self.coming.insert(key.clone());
        Ok(item.caveat.as_deref().map_or(Outcome::Restored, |caveat| Outcome::Differs(caveat.into())))
    }

    fn notes_on_ids(&self) -> Vec<String> {
        let is_asked_for = |id: &String| self.incident.mistakes.iter().any(|(asked, _)| asked == id);
        let mut pulled = BTreeMap::<&str, Vec<&ObjectKey>>::new();
        for item in self.items.iter().filter(|item| !is_asked_for(&item.id)) {
            pulled.entry(&item.id).or_default().push(item.key());
        }
        let mut passed_over = BTreeMap::<&str, Vec<&ObjectKey>>::new();
        for item in self.items.iter().filter(|item| self.undecided(item).is_empty()) {
            for rival in self.rivals(item) {
                passed_over.entry(&rival.id).or_default().push(rival.key());
            }
        }
        let named = |keys: Vec<&ObjectKey>| first_few(&keys, keys.len());
        let pulled = pulled.into_iter().map(|(id, keys)| format!("This also needs {}, from the ID {id}.", named(keys)));
        let passed_over =
            passed_over.into_iter().map(|(id, keys)| format!("The ID {id} keeps another {}.", named(keys)));
        pulled.chain(passed_over).collect()
    }
}
