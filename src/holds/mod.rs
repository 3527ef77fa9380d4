//! Holds and budgets: the one state that replicas share. A question that could let a delete through is answered by a
//! compare-and-swap on the stored book, so two replicas cannot both take the last place.

mod book;
pub mod config_map;
mod hold;
mod page;
mod shared;
mod shown;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use parking_lot::Mutex;

pub use self::book::Book;
pub use self::hold::{Hold, Item, State};
pub use self::shared::{Change, Changed, Shared};
pub use self::shown::Shown;
use crate::model::{Leads, ObjectKey, Question, RuleId};
use crate::shell::{command, kubectl};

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

pub enum Holds {
    /// For a command, or a server with no cluster. With gcguard's namespace, if the book is a copy of the one there.
    Local(Mutex<Book>, Option<String>),
    Shared(Box<Shared>),
}

impl Default for Holds {
    fn default() -> Self {
        Self::Local(Mutex::default(), None)
    }
}

impl Holds {
    /// The error is a cause, in words that are the same each time.
    pub async fn ask(&self, ask: Ask, is_dry_run: bool, leads: &(dyn Leads + Sync)) -> Result<Answer, String> {
        match self {
            Self::Local(book, None) if !is_dry_run => book.lock().ask(&ask, leads),
            Self::Local(book, _) => book.lock().preview(&ask, leads),
            Self::Shared(shared) if is_dry_run => shared.last_seen().book.preview(&ask, leads),
            Self::Shared(shared) => shared.ask(ask, leads).await,
        }
    }

    /// For a question that could not be stored: the refusal, if this replica knows enough for one.
    pub fn refusal_alone(&self, ask: &Ask, leads: &dyn Leads) -> Option<Answer> {
        let shared = self.shared().filter(|_| ask.stance == Stance::Enforce)?;
        shared.count_alone(ask, leads).filter(|answer| *answer != Answer::Passes)
    }

    /// One to try questions on, of which nothing is stored.
    pub fn scratch_copy(&self) -> Self {
        let book = match self {
            Self::Local(book, _) => book.lock().clone(),
            Self::Shared(shared) => shared.last_seen().book.clone(),
        };
        Self::Local(book.into(), None)
    }

    pub fn shared(&self) -> Option<&Shared> {
        if let Self::Shared(shared) = self { Some(shared) } else { None }
    }

    /// How to look at a hold and release it.
    pub fn advice(&self, id: &str) -> String {
        let namespace = match self {
            Self::Local(_, Some(namespace)) => namespace,
            Self::Shared(shared) => &shared.namespace,
            Self::Local(_, None) => return String::new(),
        };
        let show = command(["gcguard", "holds", "show", id, "-n", namespace]);
        format!("See {show}. If it is meant, run {}", release_command(id, namespace))
    }
}

fn release_command(id: &str, namespace: &str) -> String {
    command(["gcguard", "holds", "release", id, "-n", namespace, "--reason", "REASON"])
}

pub fn release_advice(id: &str, namespace: &str) -> String {
    let key = ObjectKey::new("", "ConfigMap", namespace, config_map::NAME);
    let annotate = kubectl("annotate", &key, &[&format!("{}{id}=REASON", config_map::RELEASE)]);
    format!("If it is meant, run {} or {annotate}", release_command(id, namespace))
}
