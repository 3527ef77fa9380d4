//! Holds and budgets: the one state that replicas share. A question that could let a delete through is answered by a
//! compare-and-swap on the stored book, so two replicas cannot both take the last place.

mod book;
pub mod config_map;
mod hold;
mod shared;
#[cfg(test)]
mod tests;

use parking_lot::Mutex;

pub use self::book::{Answer, Ask, Book, Stance};
pub use self::hold::{Hold, Item, State};
pub use self::shared::{Change, Changed, Shared};
use crate::model::{Leads, ObjectKey};
use crate::shell::{annotate, command};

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
        let preview = |book: &Book| book.settled(&ask, leads).map_or_else(|| book.preview(&ask, leads), Ok);
        match self {
            Self::Local(book, None) if !is_dry_run => book.lock().ask(&ask, leads),
            Self::Local(book, _) => preview(&book.lock()),
            Self::Shared(shared) if is_dry_run => preview(&shared.last_seen().book),
            Self::Shared(shared) => shared.ask(ask, leads).await,
        }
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
        format!("To see all that is held, run {show}. {}", release_advice(id, namespace))
    }
}

pub fn release_advice(id: &str, namespace: &str) -> String {
    let release = command(["gcguard", "holds", "release", id, "-n", namespace, "--reason", "REASON"]);
    let key = ObjectKey::new("", "ConfigMap", namespace, config_map::NAME);
    format!("If it is meant, run {release} or {}", annotate(&key, &[&format!("{}{id}=REASON", config_map::RELEASE)]))
}
