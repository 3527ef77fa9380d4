//! Holds and budgets: the one state that replicas share. A question that could let a delete through is answered by a
//! compare-and-swap on the stored table, so two replicas cannot both take the last place.

pub mod config_map;
mod hold;
mod inheritance;
mod migrate;
mod shared;
mod shown;
mod table;
mod teams;
#[cfg(test)]
mod tests;
mod update;

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

pub use self::hold::{Hold, HoldState, Item, Release, State};
pub use self::inheritance::Inheritance;
pub use self::shared::{Change, Changed, Shared};
pub use self::shown::{Shown, Unit};
pub use self::table::HoldTable;
pub use self::teams::TeamRelease;
use crate::cluster::api;
use crate::model::shell::{command, kubectl};
use crate::model::{Answer, Command, Grant, IndexView, Message, ObjectKey, Question, RBAC, Right, message};
use crate::team::role;

/// How long a workload's delete may take to be counted, and that to reach every replica.
const HEAD_START: Duration = Duration::from_secs(1);

/// A rule's question, as it is put to the holds.
#[derive(Clone)]
pub struct Ask {
    pub question: Question,
    pub enforcement: Enforcement,
    pub time: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Enforcement {
    Enforce,
    /// The delete goes through whatever the answer, so nothing is held.
    Observe,
}

/// Why a delete could not be counted. The words are the same each time, as they end up in a warning.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the holds are full")]
    Full,
    #[error("too many deletes are waiting to be counted")]
    QueueFull,
    #[error("{}", api::Error::late())]
    Late,
    #[error("gcguard is stopping")]
    Stopping,
    #[error("the ConfigMap {namespace}/{} could not be written: {cause}", config_map::NAME)]
    Unwritable { namespace: String, cause: api::Error },
}

pub enum Holds {
    /// For a command, or a server with no cluster. With gcguard's namespace, if the table is a copy of the one there.
    Local(Mutex<HoldTable>, Option<String>),
    Shared(Box<Shared>),
}

impl Default for Holds {
    fn default() -> Self {
        Self::Local(Mutex::default(), None)
    }
}

impl Holds {
    pub async fn ask(&self, ask: Ask, is_dry_run: bool, index: &(dyn IndexView + Sync)) -> Result<Answer, Error> {
        match self {
            Self::Local(table, None) if !is_dry_run => table.lock().ask(&ask, index),
            Self::Local(table, _) => table.lock().preview(&ask, index),
            Self::Shared(shared) if is_dry_run => shared.last_seen().table.preview(&ask, index),
            Self::Shared(shared) => {
                if ask.enforcement == Enforcement::Enforce && ask.question.count.may_come_too_early() {
                    tokio::time::sleep(HEAD_START).await;
                }
                shared.ask(ask, index).await
            }
        }
    }

    /// For a question that could not be stored: the refusal, if this replica knows enough for one.
    pub fn refusal_alone(&self, ask: &Ask, index: &dyn IndexView) -> Option<Answer> {
        if ask.enforcement == Enforcement::Observe {
            return None;
        }
        self.shared()?.count_alone(ask, index).filter(|answer| *answer != Answer::Passes)
    }

    pub async fn hand_down(&self, inheritance: Inheritance) -> Result<(), Error> {
        match self {
            Self::Local(table, None) => table.lock().hand_down(&inheritance),
            Self::Local(_, Some(_)) => Ok(()),
            Self::Shared(shared) => shared.hand_down(inheritance).await,
        }
    }

    /// The override that one of the owners with these uids has inherited. The copy may lack another replica's last write.
    pub async fn inherited_by(&self, uids: &[String], now: Timestamp) -> Option<Grant> {
        match self {
            Self::Local(table, _) => table.lock().inherited_by(uids, now),
            Self::Shared(shared) => match shared.last_seen().table.inherited_by(uids, now) {
                None => shared.read().await.ok()?.table.inherited_by(uids, now),
                found => found,
            },
        }
    }

    /// A copy to try questions on. Nothing that it counts reaches the stored table.
    pub fn scratch_copy(&self) -> Self {
        let table = match self {
            Self::Local(table, _) => table.lock().clone(),
            Self::Shared(shared) => shared.last_seen().table.clone(),
        };
        Self::Local(table.into(), None)
    }

    pub fn shared(&self) -> Option<&Shared> {
        if let Self::Shared(shared) = self { Some(shared) } else { None }
    }

    /// How to look at a hold and release it. With a `team`, the commands also work for an admin of that namespace.
    pub fn advice(&self, id: &str, team: Option<&str>) -> Message {
        let namespace = match self {
            Self::Local(_, Some(namespace)) => namespace,
            Self::Shared(shared) => &shared.namespace,
            Self::Local(_, None) => return Message::default(),
        };
        let mut place = vec!["-n", namespace];
        place.extend(team.into_iter().flat_map(|team| ["--team", team]));
        let show = command([&["gcguard", "holds", "show", id], &place[..]].concat());
        // Of a namespace's stock roles, only `admin` may write a Role.
        let written = match team {
            Some(team) => ObjectKey::new(RBAC, "Role", team, role::NAME_PREFIX),
            None => ObjectKey::new("", "ConfigMap", namespace, config_map::NAME),
        };
        message!["See ", show, ". If it is meant, run ", release_command(id, &place).needing([Right::Patch(written)])]
    }
}

/// `place` has the flags that name namespaces.
pub fn release_command(id: &str, place: &[&str]) -> Command {
    command([&["gcguard", "holds", "release", id], place, &["--reason", "REASON"]].concat())
}

pub fn release_advice(id: &str, namespace: &str) -> Message {
    let key = ObjectKey::new("", "ConfigMap", namespace, config_map::NAME);
    let annotate = kubectl("annotate", &key, &[&format!("{}{id}=REASON", config_map::RELEASE)]);
    message!["If it is meant, run ", release_command(id, &["-n", namespace]), " or ", annotate]
}
