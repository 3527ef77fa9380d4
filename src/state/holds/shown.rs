//! A hold as people are shown it: whole, or only what it has of one team's namespace.

use serde::{Deserialize, Serialize};

use super::{Hold, HoldState, State};
use crate::formats::text::count;
use crate::model::HoldKind;

#[derive(Serialize, Deserialize)]
pub struct Shown {
    /// Of the whole hold, which a part of it cannot tell.
    pub state: HoldState,
    /// How many apps the whole plan has, or the whole budget has spent.
    pub apps: usize,
    /// What that number counts.
    #[serde(default)]
    pub unit: Unit,
    #[serde(flatten)]
    pub hold: Hold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    #[default]
    App,
    /// Of a budget whose subject says what is being deleted, as "alice, deleting bindings" does.
    Item,
}

impl Unit {
    /// An app in a budget always has a workload.
    pub fn of(hold: &Hold) -> Self {
        let has_no_app = hold.is(HoldKind::Budget) && hold.items.iter().all(|item| item.target.workloads == 0);
        if has_no_app { Self::Item } else { Self::App }
    }

    pub fn count(self, number: usize) -> String {
        count(number, self.into())
    }
}

impl Shown {
    pub fn of(hold: &Hold) -> Self {
        let apps = hold.weight(|item| !hold.is(HoldKind::Budget) || item.state == State::Spent);
        Self { state: hold.state(), apps, unit: Unit::of(hold), hold: hold.clone() }
    }

    pub fn is_held(&self) -> bool {
        self.state == HoldState::Held
    }

    /// `None` if no app of the hold, and none of the workloads that it names, is in the namespace.
    pub fn narrowed_to(mut self, namespace: &str) -> Option<Self> {
        self.hold.items.retain_mut(|item| {
            let target = &mut item.target;
            if target.takes.iter().any(|workload| workload.namespace() != namespace) {
                target.takes.retain(|workload| workload.namespace() == namespace);
                target.workloads = target.takes.len();
                target.sample_workload.clear();
            }
            target.namespace.as_deref() == Some(namespace) || !target.takes.is_empty()
        });
        (!self.hold.items.is_empty()).then_some(self)
    }
}
