//! All holds, and what each question does to them. No I/O.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::hold::{Hold, Item, State, VERSION};
use crate::model::{Count, Leads, Plan, Question, Retrying, RuleId, Target};
use crate::text::digest;

/// A large plan may have shrunk with nothing in its parent's status to show it, so it is counted afresh this often.
const RECOUNT: SignedDuration = SignedDuration::from_secs(15);
/// A prune whose deletes come side by side is whole once none has come for this long.
const QUIET: SignedDuration = SignedDuration::from_millis(500);
/// From this many on, the rest may be waiting for a seat in the API server, or for the client's own rate limit.
const CROWD: usize = 20;
const QUIET_IN_A_CROWD: SignedDuration = SignedDuration::from_secs(2);
/// A ConfigMap holds 1 MiB.
const MAX_BYTES: usize = 700 << 10;
/// So that one plan, or one requester, leaves room for the others.
const MAX_BYTES_EACH: usize = MAX_BYTES / 2;
/// What an item or a hold takes when it is stored, besides its names, at most.
const OVERHEAD: usize = 450;
const FULL: &str = "the holds are full";

#[derive(Clone)]
pub struct Ask {
    pub rule: RuleId,
    pub question: Question,
    pub stance: Stance,
    pub time: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Enforce,
    /// The delete goes through whatever the answer, so nothing is held.
    Observe,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Passes,
    Released {
        reason: String,
    },
    /// The plan is not known yet.
    NotYet,
    /// With the hold's id, if one was stored.
    TooMany {
        counted: usize,
        id: Option<String>,
    },
}

/// By id.
#[derive(Clone, Default, PartialEq)]
pub struct Book(pub BTreeMap<String, Hold>);

impl Book {
    fn find(&self, ask: &Ask) -> Option<(&String, &Hold)> {
        self.0.iter().find(|(_, hold)| hold.rule == ask.rule && hold.subject == ask.question.subject)
    }

    /// The answer, if it needs no write and no later write could change it.
    pub fn settled(&self, ask: &Ask, leads: &dyn Leads) -> Option<Answer> {
        let hold = self.find(ask).map(|(_, hold)| hold);
        let standing = |target: &Target| {
            let (hold, item) = (hold?, &hold?.items[place_of(hold?, target)?]);
            (!hold.has_expired(item, ask.time) && !is_back(item, leads)).then_some(item.state)
        };
        let released = || Some(Answer::Released { reason: hold?.release.as_ref()?.reason.clone() });
        match &ask.question.count {
            Count::Budget { apps, .. } => {
                let states: Option<Vec<State>> = apps.iter().map(standing).collect();
                let states = states.filter(|all| all.iter().all(|it| matches!(it, State::Spent | State::Released)))?;
                if states.contains(&State::Released) { released() } else { Some(Answer::Passes) }
            }
            Count::Plan { own: Some(own), .. } if standing(own) == Some(State::Released) => released(),
            Count::Plan { own: None, plan: Plan::Large(all) }
                if all.iter().all(|it| standing(it) == Some(State::Released)) =>
            {
                released()
            }
            Count::Plan { own: None, plan: Plan::Small } if hold.is_some_and(|hold| hold.state() == "released") => {
                released()
            }
            Count::Plan { plan: Plan::Small, .. } => Some(Answer::Passes),
            Count::Plan { plan: Plan::Large(all), .. } if ask.stance == Stance::Observe => {
                Some(Answer::TooMany { counted: all.iter().map(|target| target.weight).sum(), id: None })
            }
            Count::Plan { plan: Plan::InPasses, .. } if ask.stance == Stance::Observe => Some(Answer::NotYet),
            Count::Plan { .. } => None,
        }
    }

    /// Whether this is held, and not due to be counted afresh. The answer is then a refusal, whatever the write.
    pub fn refuses(&self, ask: &Ask) -> bool {
        self.find(ask).is_some_and(|(_, hold)| match &ask.question.count {
            Count::Budget { .. } => hold.is_held(),
            Count::Plan { .. } => counted(hold) >= hold.limit && !is_due_for_a_recount(hold, ask.time),
        })
    }

    pub fn ask(&mut self, ask: &Ask, leads: &dyn Leads) -> Result<Answer, String> {
        if let Some(answer) = self.settled(ask, leads) {
            return Ok(answer);
        }
        // What only warns is kept apart from what can be held.
        let rule = if ask.stance == Stance::Observe && ask.rule == RuleId::MassTeardown {
            RuleId::MassPrune
        } else {
            ask.rule
        };
        let (ask, used) = (&Ask { rule, ..ask.clone() }, self.0.values().map(size).sum::<usize>());
        let Question { subject, limit, count } = &ask.question;
        let id = self.find(ask).map_or_else(|| new_id(ask), |(id, _)| id.clone());
        let hold = self.0.entry(id.clone()).or_insert_with(|| Hold {
            version: VERSION,
            rule,
            subject: subject.clone(),
            limit: *limit,
            since: ask.time,
            counted_since: ask.time,
            release: None,
            items: Vec::new(),
        });
        hold.expire(ask.time);
        let room = MAX_BYTES.saturating_sub(used + OVERHEAD).min(MAX_BYTES_EACH.saturating_sub(size(hold)));
        let mut page = Page { hold, room, time: ask.time };
        page.hold.limit = *limit;
        let answer = match count {
            Count::Budget { apps, window } => page.spend(apps, *window, ask.stance, leads),
            Count::Plan { plan: Plan::Large(all), .. } => page.announce(all),
            Count::Plan { own: Some(own), plan } => page.try_one(own, plan, ask.stance),
            Count::Plan { own: None, .. } => Ok(Answer::Passes),
        };
        let id = page.hold.is_held().then_some(id);
        self.0.retain(|_, hold| !hold.items.is_empty());
        answer.map(
            |answer| {
                if let Answer::TooMany { counted, .. } = answer { Answer::TooMany { counted, id } } else { answer }
            },
        )
    }

    /// The answer that `ask` would give. It names no hold that does not exist, and waits for no other deletes.
    pub fn preview(&self, ask: &Ask, leads: &dyn Leads) -> Result<Answer, String> {
        let is_gathered = matches!(ask.question.count, Count::Plan { plan: Plan::AllAtOnce, .. });
        Ok(match self.clone().ask(ask, leads)? {
            Answer::TooMany { counted, id } => {
                Answer::TooMany { counted, id: id.filter(|id| self.0.get(id).is_some_and(Hold::is_held)) }
            }
            Answer::NotYet if is_gathered => Answer::Passes,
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

    /// The parent was seen at rest at this time, so what it had tried by then is no longer its plan.
    pub fn forget(&mut self, parent: &Retrying, time: Timestamp) {
        let is_over =
            |it: &Item| it.state != State::Spent && it.time < time && it.target.parent.as_ref() == Some(parent);
        self.0.values_mut().for_each(|hold| hold.items.retain(|item| !is_over(item)));
        self.0.retain(|_, hold| !hold.items.is_empty());
    }
}

/// It differs from one hold of a parent to its next, so that a release cannot be for a later plan.
fn new_id(Ask { rule, question, time, .. }: &Ask) -> String {
    let digits: String = digest(&[&question.subject, &time.to_string()]).chars().take(8).collect();
    format!("{}-{digits}", rule.as_str().rsplit('-').next().unwrap_or_default())
}

/// A budget counts apps by their names, since a release has no uid.
fn place_of(hold: &Hold, target: &Target) -> Option<usize> {
    let is_budget = hold.rule == RuleId::DeleteBudget;
    hold.items.iter().position(|item| item.target.name == target.name && (is_budget || item.target.uid == target.uid))
}

/// An app that runs again was replaced, and not taken down.
fn is_back(item: &Item, leads: &dyn Leads) -> bool {
    !item.target.uid.is_empty() && leads.running(&item.target.witness).is_some_and(|uid| uid != item.target.uid)
}

fn counted(hold: &Hold) -> usize {
    hold.weight(|item| matches!(item.state, State::Refused | State::Recounted))
}

fn is_due_for_a_recount(hold: &Hold, now: Timestamp) -> bool {
    hold.rule == RuleId::MassTeardown && now.duration_since(hold.counted_since) > RECOUNT
}

fn size_of(Target { name, uid, takes, witness, parent, .. }: &Target) -> usize {
    let of_parent = parent.iter().flat_map(|it| [&it.namespace, &it.name].into_iter().chain(&it.rested));
    let words = [name, uid, witness].into_iter().chain(takes).chain(of_parent);
    OVERHEAD + words.map(|word| serde_json::Value::from(word.as_str()).to_string().len() + 12).sum::<usize>()
}

fn size(hold: &Hold) -> usize {
    let release = hold.release.as_ref().map_or(0, |release| release.reason.len() + release.by.len());
    OVERHEAD + 2 * (hold.subject.len() + release) + hold.items.iter().map(|item| size_of(&item.target)).sum::<usize>()
}

/// One hold while a question is put to it.
struct Page<'a> {
    hold: &'a mut Hold,
    /// How many more bytes it may take.
    room: usize,
    time: Timestamp,
}

impl Page<'_> {
    /// Gives whether there was room.
    fn add(&mut self, target: &Target, state: State, until: Option<Timestamp>) -> bool {
        let Some(left) = self.room.checked_sub(size_of(target)) else { return false };
        self.room = left;
        self.hold.items.push(Item { state, time: self.time, until, target: target.clone() });
        true
    }

    fn add_missing(&mut self, targets: &[Target], state: State, until: Option<Timestamp>) -> bool {
        targets.iter().all(|target| place_of(self.hold, target).is_some() || self.add(target, state, until))
    }

    /// What is held stays so when it is full. A release then covers what is listed, and the rest is the next plan.
    fn too_many(&self, counted: usize) -> Result<Answer, String> {
        if self.hold.is_held() { Ok(Answer::TooMany { counted, id: None }) } else { Err(FULL.into()) }
    }

    fn spend(
        &mut self,
        apps: &[Target],
        window: SignedDuration,
        stance: Stance,
        leads: &dyn Leads,
    ) -> Result<Answer, String> {
        self.hold.items.retain(|item| !is_back(item, leads));
        let more = apps.iter().filter(|app| place_of(self.hold, app).is_none()).count();
        let counted = self.hold.weight(|item| item.state != State::Released) + more;
        if stance == Stance::Enforce && (counted >= self.hold.limit || self.hold.is_held()) {
            self.add_missing(apps, State::Refused, None);
            return self.too_many(counted);
        }
        let until = self.time.checked_add(window).ok();
        match (self.add_missing(apps, State::Spent, until), counted >= self.hold.limit) {
            (_, true) => Ok(Answer::TooMany { counted, id: None }),
            (true, false) => Ok(Answer::Passes),
            (false, false) => Err(FULL.into()),
        }
    }

    /// It is large as a whole, however little of it has yet to be released.
    fn announce(&mut self, all: &[Target]) -> Result<Answer, String> {
        let is_whole = self.add_missing(all, State::Refused, None);
        let waiting = self.hold.weight(Item::is_waiting);
        self.hold.limit = self.hold.limit.min(waiting.max(1));
        if is_whole || waiting > 0 {
            self.too_many(all.iter().map(|target| target.weight).sum())
        } else {
            Err(FULL.into())
        }
    }

    fn try_one(&mut self, own: &Target, plan: &Plan, stance: Stance) -> Result<Answer, String> {
        if counted(self.hold) >= self.hold.limit && is_due_for_a_recount(self.hold, self.time) {
            self.hold.counted_since = self.time;
            self.hold.items.iter_mut().filter(|item| item.is_waiting()).for_each(|item| item.state = State::Earlier);
        }
        let (place, was_large) = (place_of(self.hold, own), counted(self.hold) >= self.hold.limit);
        let before = place.map(|place| self.hold.items[place].state);
        match (place.map(|place| &mut self.hold.items[place]), before) {
            (Some(item), Some(State::Earlier)) => (item.state, item.time) = (State::Recounted, self.time),
            (Some(item), Some(State::Recounted)) if !was_large => item.state = State::Refused,
            (Some(_), _) => {}
            // A recount is under way, so this may not be the start of a pass either.
            (None, _) => {
                let state = if self.hold.items.iter().any(|it| it.state == State::Earlier) {
                    State::Recounted
                } else {
                    State::Refused
                };
                if !self.add(own, state, None) && !was_large {
                    return Err(FULL.into());
                }
            }
        }
        let counted = counted(self.hold);
        if counted >= self.hold.limit {
            return Ok(Answer::TooMany { counted: self.hold.weight(Item::is_waiting), id: None });
        }
        let is_whole = match plan {
            Plan::AllAtOnce => stance == Stance::Observe || self.is_quiet(counted),
            _ => before == Some(State::Refused),
        };
        if is_whole {
            self.hold.items.retain(|item| item.state != State::Earlier);
            Ok(Answer::Passes)
        } else if self.hold.is_held() && matches!(plan, Plan::InPasses) {
            Ok(Answer::TooMany { counted: self.hold.weight(Item::is_waiting), id: None })
        } else {
            Ok(Answer::NotYet)
        }
    }

    fn is_quiet(&self, counted: usize) -> bool {
        let quiet = if counted < CROWD { QUIET } else { QUIET_IN_A_CROWD };
        self.hold.items.iter().all(|item| self.time.duration_since(item.time) >= quiet)
    }
}
