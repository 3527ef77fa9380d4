//! A hold as people are shown it: whole, or only what it has of one team's namespace.

use serde::{Deserialize, Serialize};

use super::{Hold, State};
use crate::model::RuleId;

#[derive(Serialize, Deserialize)]
pub struct Shown {
    /// Of the whole hold, which a part of it cannot tell.
    pub state: String,
    /// How many apps the whole plan has, or the whole budget has spent.
    pub apps: usize,
    #[serde(flatten)]
    pub hold: Hold,
}

impl Shown {
    pub fn of(hold: &Hold) -> Self {
        let apps = hold.weight(|item| hold.rule != RuleId::DeleteBudget || item.state == State::Spent);
        Self { state: hold.state().into(), apps, hold: hold.clone() }
    }

    pub fn is_held(&self) -> bool {
        self.state == "held"
    }

    /// `None` if no app of the hold, and none of the workloads that it names, is in the namespace.
    pub fn narrowed_to(mut self, namespace: &str) -> Option<Self> {
        // A hold stores titles, such as `Deployment shop/web` and `Namespace shop`.
        let is_here = |title: &String| match title.split_once('/') {
            Some((start, _)) => start.rsplit(' ').next() == Some(namespace),
            None => title.strip_prefix("Namespace ") == Some(namespace),
        };
        self.hold.items.retain_mut(|item| {
            let target = &mut item.target;
            if !target.takes.iter().all(is_here) {
                target.takes.retain(is_here);
                (target.workloads, target.witness) = (target.takes.len(), String::new());
            }
            is_here(&target.name) || !target.takes.is_empty()
        });
        (!self.hold.items.is_empty()).then_some(self)
    }
}
