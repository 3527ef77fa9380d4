//! All holds, and what each question does to them. No I/O.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::hold::{Hold, Item, State, VERSION};
use super::update::{
    HoldUpdate, OVERHEAD, PER_WORD, RECOUNT, counted, is_back, is_due_for_a_recount, place_of, size_of,
};
use super::{Ask, Enforcement, Error, HoldState};
use crate::formats::text::digest;
use crate::model::{Answer, Charge, Count, HoldKind, IndexView, OwnerId, Plan, Question, Retrying, Target};

/// A ConfigMap holds 1 MiB.
pub const MAX_BYTES: usize = 700 << 10;
/// So that one plan, or one requester, leaves room for the others.
const MAX_BYTES_EACH: usize = MAX_BYTES / 2;
/// A generator's pass that is under way renews `Item::refused_in_pass` at each recount. If that time is older than this,
/// the pass has broken off.
const LONGEST_PASS: SignedDuration = SignedDuration::from_secs(30);

/// All holds, by id.
#[derive(Clone, Default, PartialEq)]
pub struct HoldTable(pub BTreeMap<String, Hold>);

impl HoldTable {
    fn find(&self, ask: &Ask) -> Option<(&String, &Hold)> {
        self.0.iter().find(|(_, hold)| hold.is(ask.question.kind) && hold.subject == ask.question.subject)
    }

    /// The answer, if it needs no write and no later write could change it.
    pub fn settled(&self, ask: &Ask, index: &dyn IndexView) -> Option<Answer> {
        let hold = self.find(ask).map(|(_, hold)| hold);
        // The state in which the hold lists a target, unless that item has stopped counting.
        let state_of = |target: &Target| {
            let hold = hold?;
            let item = &hold.items[place_of(hold, target)?];
            (!hold.has_expired(item, ask.time) && !is_back(item, index, ask.time)).then_some(item.state)
        };
        let released = || Some(Answer::Released { reason: hold?.release.as_ref()?.reason.clone() });
        match &ask.question.count {
            Count::Run { .. } if hold.is_some_and(|hold| hold.state() == HoldState::Released) => released(),
            Count::Run { would_wipe_data: true, .. } if ask.enforcement == Enforcement::Enforce => None,
            Count::Run { .. } => {
                Some(hold.map_or(Answer::Passes, |hold| Answer::TooMany { counted: hold.items.len(), id: None }))
            }
            Count::Budget { charge: Charge::WaitsWithTheBudget, .. }
                if ask.enforcement == Enforcement::Observe || !hold.is_some_and(Hold::is_held) =>
            {
                Some(Answer::Passes)
            }
            Count::Budget { charge: Charge::WaitsWithItsApp { .. }, apps, .. }
                if ask.enforcement == Enforcement::Observe
                    || apps.iter().all(|app| state_of(app) != Some(State::Refused)) =>
            {
                Some(Answer::Passes)
            }
            Count::Budget { apps, .. } => {
                let states: Option<Vec<State>> = apps.iter().map(state_of).collect();
                let states = states.filter(|all| all.iter().all(|it| matches!(it, State::Spent | State::Released)))?;
                if states.contains(&State::Released) { released() } else { Some(Answer::Passes) }
            }
            Count::Plan { own: Some(own), .. } if state_of(own) == Some(State::Released) => released(),
            Count::Plan { own: None, plan: Plan::Large(all) }
                if all.iter().all(|it| state_of(it) == Some(State::Released)) =>
            {
                released()
            }
            Count::Plan { own: None, plan: Plan::Small }
                if hold.is_some_and(|hold| hold.state() == HoldState::Released) =>
            {
                released()
            }
            Count::Plan { plan: Plan::Small, .. } => Some(Answer::Passes),
            Count::Plan { plan: Plan::Large(all), .. } if ask.enforcement == Enforcement::Observe => {
                Some(Answer::TooMany { counted: all.iter().map(|target| target.weight).sum(), id: None })
            }
            Count::Plan { plan: Plan::InPasses, .. } if ask.enforcement == Enforcement::Observe => Some(Answer::NotYet),
            Count::Plan { .. } => None,
        }
    }

    /// Whether this is held, and not due to be counted afresh. The answer is then a refusal, whatever the write.
    pub fn refuses(&self, ask: &Ask) -> bool {
        let is_held = self.find(ask).is_some_and(|(_, hold)| match &ask.question.count {
            Count::Budget { .. } => hold.is_held(),
            Count::Plan { .. } => counted(hold) >= hold.limit && !is_due_for_a_recount(hold, ask.time),
            Count::Run { .. } => false,
        });
        let generator = ask.question.count.generator();
        is_held && generator.is_none_or(|generator| self.was_refused_within(RECOUNT, &generator, ask.time))
    }

    pub fn ask(&mut self, ask: &Ask, index: &dyn IndexView) -> Result<Answer, Error> {
        if let Some(answer) = self.settled(ask, index) {
            return Ok(answer);
        }
        // A teardown that is only observed goes through, so it is counted as a prune is, and never held.
        let mut ask = ask.clone();
        if ask.enforcement == Enforcement::Observe && ask.question.kind == HoldKind::Teardown {
            ask.question.kind = HoldKind::Prune;
        }
        let ask = &ask;
        let used: usize = self.0.values().map(size).sum();
        let Question { kind, subject, limit, count, .. } = &ask.question;
        let id = self.find(ask).map_or_else(|| new_id(ask), |(id, _)| id.clone());
        let hold = self.0.entry(id.clone()).or_insert_with(|| Hold {
            version: VERSION,
            rule: kind.rule(),
            subject: subject.clone(),
            limit: *limit,
            since: ask.time,
            counted_since: ask.time,
            release: None,
            items: Vec::new(),
            heirs: Vec::new(),
        });
        hold.expire(ask.time);
        let room = MAX_BYTES.saturating_sub(used + OVERHEAD).min(MAX_BYTES_EACH.saturating_sub(size(hold)));
        let mut update = HoldUpdate { hold, room, time: ask.time };
        update.hold.limit = *limit;
        let answer = match count {
            Count::Run { own, .. } => update.stop_run(own),
            Count::Budget { apps, window, .. } => update.spend(apps, *window, ask.enforcement, index),
            Count::Plan { plan: Plan::Large(all), .. } => update.announce(all),
            Count::Plan { own: Some(own), plan } => update.try_one(own, plan, ask.enforcement),
            Count::Plan { own: None, .. } => Ok(Answer::Passes),
        };
        let id = update.hold.is_held().then_some(id);
        self.0.retain(|_, hold| !hold.items.is_empty());
        if ask.enforcement == Enforcement::Enforce
            && matches!(answer, Ok(Answer::NotYet | Answer::TooMany { .. }))
            && let Some(generator) = count.generator()
        {
            self.note_refusal(&generator, ask.time);
        }
        match answer? {
            Answer::TooMany { counted, .. } => Ok(Answer::TooMany { counted, id }),
            answer => Ok(answer),
        }
    }

    /// The answer that `ask` would give. It names no hold that does not exist, and waits for no other deletes.
    pub fn preview(&self, ask: &Ask, index: &dyn IndexView) -> Result<Answer, Error> {
        if let Some(answer) = self.settled(ask, index) {
            return Ok(answer);
        }
        Ok(match self.clone().ask(ask, index)? {
            Answer::TooMany { counted, id } => {
                Answer::TooMany { counted, id: id.filter(|id| self.0.get(id).is_some_and(Hold::is_held)) }
            }
            Answer::NotYet if ask.question.count.is_concurrent() => Answer::Passes,
            answer => answer,
        })
    }

    pub fn expire(&mut self, now: Timestamp) {
        self.0.values_mut().for_each(|hold| hold.expire(now));
        self.0.retain(|_, hold| !hold.items.is_empty());
    }

    /// The parents that are still trying a delete, or were when it was released.
    pub fn parents(&self) -> Vec<Retrying> {
        let items = self.0.values().flat_map(|hold| &hold.items).filter(|item| item.state != State::Spent);
        let mut parents = Vec::new();
        for parent in items.filter_map(|item| item.target.parent.as_ref()) {
            if !parents.contains(parent) {
                parents.push(parent.clone());
            }
        }
        parents
    }

    fn was_refused_within(&self, span: SignedDuration, generator: &OwnerId, now: Timestamp) -> bool {
        let own = self.0.values().flat_map(|hold| &hold.items).filter(|item| item.is_of(generator));
        own.filter_map(|item| item.refused_in_pass).any(|time| now.duration_since(time) < span)
    }

    fn items_of(&mut self, parent: &OwnerId) -> impl Iterator<Item = &mut Item> {
        self.0.values_mut().flat_map(|hold| &mut hold.items).filter(|item| item.is_of(parent))
    }

    fn note_refusal(&mut self, generator: &OwnerId, now: Timestamp) {
        if !self.was_refused_within(RECOUNT, generator, now)
            && let Some(item) =
                self.items_of(generator).find(|item| item.state == State::Refused || item.state == State::Recounted)
        {
            item.refused_in_pass = Some(now);
        }
    }

    /// Gives whether a delete of the pass was refused. If none was, the generator's plan is over.
    pub fn end_pass(&mut self, generator: &OwnerId) -> bool {
        let was_refused = self.items_of(generator).filter_map(|item| item.refused_in_pass.take()).count() > 0;
        if !was_refused {
            self.remove(|item| item.is_of(generator));
        }
        was_refused
    }

    /// The parent was seen idle at this time, so what it had tried by then is no longer its plan. A generator's
    /// status tells of an earlier pass, and not of the one that is under way.
    pub fn forget(&mut self, parent: &Retrying, time: Timestamp) {
        if !self.was_refused_within(LONGEST_PASS, &parent.id(), time) {
            self.remove(|item| item.time < time && item.target.parent.as_ref() == Some(parent));
        }
    }

    /// Removes the items that `is_over` picks, but for those that still count against a budget.
    fn remove(&mut self, is_over: impl Fn(&Item) -> bool) {
        self.0.values_mut().for_each(|hold| hold.items.retain(|item| item.state == State::Spent || !is_over(item)));
        self.0.retain(|_, hold| !hold.items.is_empty());
    }
}

/// It differs from one hold of a parent to its next, so that a release cannot be for a later plan.
fn new_id(Ask { question, time, .. }: &Ask) -> String {
    let digits: String = digest(&[&question.subject, &time.to_string()]).chars().take(8).collect();
    format!("{}-{digits}", question.kind.rule().as_str().rsplit('-').next().unwrap_or_default())
}

/// An upper bound on the bytes that a hold takes in the ConfigMap.
pub fn size(hold: &Hold) -> usize {
    let release = hold.release.as_ref().map_or(0, |release| release.reason.len() + release.by.len());
    let heirs: usize = hold.heirs.iter().map(|uid| uid.len() + PER_WORD).sum();
    OVERHEAD
        + 2 * (hold.subject.len() + release)
        + heirs
        + hold.items.iter().map(|item| size_of(&item.target)).sum::<usize>()
}
