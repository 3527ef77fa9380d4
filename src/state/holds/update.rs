//! What one question does to one hold.

use jiff::{SignedDuration, Timestamp};

use super::hold::{Hold, Item, State};
use super::{Enforcement, Error};
use crate::model::{Answer, HoldKind, IndexView, MarkedWorkload, Plan, Target};

/// A large plan may have shrunk with nothing in its parent's status to show it, so it is counted afresh this often.
pub const RECOUNT: SignedDuration = SignedDuration::from_secs(15);
/// A prune whose deletes come side by side is whole once none has come for this long.
const QUIET: SignedDuration = SignedDuration::from_millis(500);
/// Once a prune has this many deletes, the rest may be waiting for a seat in the API server, or for the client's own rate limit.
const CROWD: usize = 20;
const QUIET_IN_A_CROWD: SignedDuration = SignedDuration::from_secs(2);
/// A generator can empty a little at a time, as when cluster Secrets are relabelled one by one. So its plan is whole only
/// once it has not grown for this long.
const SETTLING: SignedDuration = SignedDuration::from_secs(5);
/// How long an owner that has been deleted takes to get to its workloads.
const TAKING_DOWN: SignedDuration = SignedDuration::from_mins(1);
/// What an item or a hold takes when it is stored, besides its names, at most.
pub const OVERHEAD: usize = 470;
/// What is allowed for the indentation and punctuation around each stored name.
pub const PER_WORD: usize = 12;

/// One hold while a question is put to it.
pub struct HoldUpdate<'a> {
    pub hold: &'a mut Hold,
    /// How many more bytes it may take.
    pub room: usize,
    pub time: Timestamp,
}

impl HoldUpdate<'_> {
    /// Gives whether there was room.
    fn add(&mut self, target: &Target, state: State, until: Option<Timestamp>) -> bool {
        let Some(left) = self.room.checked_sub(size_of(target)) else { return false };
        self.room = left;
        self.hold.items.push(Item { state, time: self.time, until, refused_in_pass: None, target: target.clone() });
        true
    }

    /// Adds the targets that the hold does not list yet. Gives whether there was room for all.
    fn add_missing(&mut self, targets: &[Target], state: State, until: Option<Timestamp>) -> bool {
        targets.iter().all(|target| place_of(self.hold, target).is_some() || self.add(target, state, until))
    }

    /// A hold that has no room for more items stays held. A release covers those that it lists, and the rest is the next plan.
    fn too_many(&self, counted: usize) -> Result<Answer, Error> {
        if self.hold.is_held() { Ok(Answer::TooMany { counted, id: None }) } else { Err(Error::Full) }
    }

    /// Counts apps against a budget.
    pub fn spend(
        &mut self,
        apps: &[Target],
        window: SignedDuration,
        enforcement: Enforcement,
        index: &dyn IndexView,
    ) -> Result<Answer, Error> {
        self.hold.items.retain(|item| !is_back(item, index, self.time));
        let more = apps.iter().filter(|app| place_of(self.hold, app).is_none()).count();
        let counted = self.hold.weight(|item| item.state != State::Released) + more;
        if enforcement == Enforcement::Enforce && (counted >= self.hold.limit || self.hold.is_held()) {
            self.add_missing(apps, State::Refused, None);
            return self.too_many(counted);
        }
        let until = self.time.checked_add(window).ok();
        match (self.add_missing(apps, State::Spent, until), counted >= self.hold.limit) {
            (_, true) => Ok(Answer::TooMany { counted, id: None }),
            (true, false) => Ok(Answer::Passes),
            (false, false) => Err(Error::Full),
        }
    }

    /// For a plan that its parent's records list. What has been added since a release is held, even if that alone is small.
    pub fn announce(&mut self, all: &[Target]) -> Result<Answer, Error> {
        self.hold.items.retain(|item| !item.is_waiting() || all.iter().any(|target| target.uid == item.target.uid));
        self.add_missing(all, State::Refused, None);
        self.hold.limit = self.hold.limit.min(self.hold.weight(Item::is_waiting).max(1));
        self.too_many(all.iter().map(|target| target.weight).sum())
    }

    /// Between two tries of one child lies a whole pass, so by the second the plan is known. A recount can begin in
    /// the middle of a pass, and then only the third try shows it.
    pub fn try_one(&mut self, own: &Target, plan: &Plan, enforcement: Enforcement) -> Result<Answer, Error> {
        if counted(self.hold) >= self.hold.limit && is_due_for_a_recount(self.hold, self.time) {
            self.hold.counted_since = self.time;
            self.hold.items.iter_mut().filter(|item| item.is_waiting()).for_each(|item| item.state = State::Earlier);
        }
        let was_large = counted(self.hold) >= self.hold.limit;
        let is_recounting = self.hold.items.iter().any(|item| item.state == State::Earlier);
        let place = place_of(self.hold, own);
        let was_refused = place.is_some_and(|place| self.hold.items[place].state == State::Refused);
        if let Some(place) = place {
            let item = &mut self.hold.items[place];
            if item.state == State::Earlier {
                item.state = State::Recounted;
                item.time = self.time;
            } else if !was_large {
                item.state = State::Refused;
            }
        } else if !self.add(own, if is_recounting { State::Recounted } else { State::Refused }, None) && !was_large {
            return Err(Error::Full);
        }
        let counted = counted(self.hold);
        let is_concurrent = matches!(plan, Plan::AllAtOnce);
        let is_whole = if is_concurrent {
            enforcement == Enforcement::Observe
                || self.is_quiet_for(if counted < CROWD { QUIET } else { QUIET_IN_A_CROWD })
        } else {
            was_refused && (own.generator().is_none() || self.is_quiet_for(SETTLING))
        };
        Ok(if counted < self.hold.limit && is_whole {
            self.hold.items.retain(|item| item.state != State::Earlier);
            Answer::Passes
        } else if counted >= self.hold.limit || (self.hold.is_held() && !is_concurrent) {
            Answer::TooMany { counted: self.hold.weight(Item::is_waiting), id: None }
        } else {
            Answer::NotYet
        })
    }

    /// Notes that the run was refused this delete. That refusal is another rule's.
    pub fn stop_run(&mut self, own: &Target) -> Result<Answer, Error> {
        if self.add_missing(std::slice::from_ref(own), State::Refused, None) {
            Ok(Answer::Passes)
        } else {
            Err(Error::Full)
        }
    }

    fn is_quiet_for(&self, quiet: SignedDuration) -> bool {
        self.hold.items.iter().all(|item| self.time.duration_since(item.time) >= quiet)
    }
}

/// The index of the hold's item for this target. A budget knows apps by name alone, since a Helm release has no uid.
pub fn place_of(hold: &Hold, target: &Target) -> Option<usize> {
    let is_budget = hold.is(HoldKind::Budget);
    hold.items.iter().position(|Item { target: known, .. }| {
        let shares_namespace = known.covers_namespace && target.covers_namespace && known.namespace == target.namespace;
        shares_namespace || (known.name == target.name && (is_budget || known.uid == target.uid))
    })
}

/// An app whose workload is there again was replaced, and one whose workload has stayed was handed over. Neither was taken
/// down. The same goes for a binding.
pub fn is_back(item: &Item, index: &dyn IndexView, now: Timestamp) -> bool {
    let Target { uid, sample_workload, marks, .. } = &item.target;
    let has_survived = item.state == State::Spent && now.duration_since(item.time) > TAKING_DOWN;
    let is_there = || index.uid_of(sample_workload).is_some_and(|present| has_survived || present != *uid);
    // The successor of a renamed workload is made a moment before or after the delete.
    let is_successor = |other: &MarkedWorkload| {
        let is_new = other.created.is_some_and(|created| item.time.duration_since(created) < TAKING_DOWN);
        is_new && other.key.as_str() != sample_workload
    };
    let has_successor = |marks: &String| index.workloads_with_marks(marks).iter().any(is_successor);
    (!uid.is_empty() && is_there()) || marks.as_ref().is_some_and(has_successor)
}

/// The apps of the current count.
pub fn counted(hold: &Hold) -> usize {
    hold.weight(|item| matches!(item.state, State::Refused | State::Recounted))
}

pub fn is_due_for_a_recount(hold: &Hold, now: Timestamp) -> bool {
    hold.is(HoldKind::Teardown) && now.duration_since(hold.counted_since) > RECOUNT
}

/// An upper bound on the bytes that an item with this target takes in the ConfigMap.
pub fn size_of(Target { name, namespace, uid, takes, sample_workload, marks, parent, .. }: &Target) -> usize {
    let takes: Vec<String> = takes.iter().map(ToString::to_string).collect();
    let of_parent =
        parent.iter().flat_map(|parent| [&parent.namespace, &parent.name].into_iter().chain(&parent.idle_since));
    let words = [name, uid, sample_workload].into_iter().chain(namespace).chain(marks).chain(&takes).chain(of_parent);
    OVERHEAD + words.map(|word| serde_json::Value::from(word.as_str()).to_string().len() + PER_WORD).sum::<usize>()
}
