//! Which holds a team can release: a budget that has counted only apps of its own namespaces.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::hold::{Hold, Release, State};
use super::table::HoldTable;
use crate::formats::text::NAMED;
use crate::model::{Answer, HoldKind, ObjectKey};

/// A replica's answer to a team that asks for a release.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TeamRelease {
    /// With only the items that it has released.
    Done(Box<Hold>),
    /// The request has to be stored in these namespaces too.
    AlsoIn(Vec<String>),
}

impl Hold {
    /// Where a budget's apps and their workloads are. Those that were spent count, since a release forgets them. `None` for
    /// any other hold, and if that is not known.
    pub fn namespaces_of_apps(&self) -> Option<BTreeSet<String>> {
        if !self.is(HoldKind::Budget) {
            return None;
        }
        let mut namespaces = BTreeSet::new();
        for target in self.items.iter().filter(|item| item.state != State::Released).map(|item| &item.target) {
            let named: BTreeSet<&str> = target.takes.iter().map(ObjectKey::namespace).collect();
            let may_have_more = named.len() >= NAMED && target.workloads > named.len();
            if named.is_empty() || may_have_more {
                return None;
            }
            namespaces.extend(named.into_iter().map(String::from));
            namespaces.insert(target.namespace.clone()?);
        }
        (!namespaces.contains("")).then_some(namespaces)
    }
}

impl HoldTable {
    /// Releases the hold, unless it has come to count an app outside these namespaces.
    pub(super) fn release_within(&mut self, id: &str, namespaces: &BTreeSet<String>, release: &Release) -> Answer {
        match self.0.get_mut(id) {
            Some(hold) if hold.is_held() && hold.namespaces_of_apps().is_some_and(|all| all.is_subset(namespaces)) => {
                hold.release(release.clone());
                Answer::Released { reason: release.reason.clone() }
            }
            _ => Answer::NotYet,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::super::hold::{Item, VERSION};
    use super::*;
    use crate::model::{RuleId, Target};

    /// An app of `shop`, with a workload in each of these namespaces.
    fn app(state: State, namespaces: &[&str]) -> Item {
        let workloads: Vec<_> =
            namespaces.iter().map(|name| ObjectKey::new("apps", "Deployment", name, "web")).collect();
        let target = Target { namespace: Some("shop".into()), weight: 1, ..Target::default() }.taking(&workloads);
        Item { state, time: Timestamp::UNIX_EPOCH, until: None, refused_in_pass: None, target }
    }

    fn is_released_by(admin_of: &[&str], rule: RuleId, other: Item) -> bool {
        let time = Timestamp::UNIX_EPOCH;
        let items = vec![app(State::Refused, &["shop"]), other];
        let subject = "ci".into();
        let hold = Hold {
            version: VERSION,
            rule,
            subject,
            limit: 1,
            since: time,
            counted_since: time,
            release: None,
            heirs: Vec::new(),
            items,
        };
        let mut table = HoldTable([("id".into(), hold)].into());
        let release = Release { reason: "ours".into(), by: "ann".into(), time };
        let answer = table.release_within("id", &admin_of.iter().map(ToString::to_string).collect(), &release);
        assert_eq!(answer == Answer::NotYet, table.0["id"].is_held());
        !table.0["id"].is_held()
    }

    #[test]
    fn a_team_releases_only_a_budget_that_has_counted_nothing_but_its_own_apps() {
        let by_shop = |other| is_released_by(&["shop"], RuleId::DeleteBudget, other);
        assert!(by_shop(app(State::Spent, &["shop"; 8])));
        assert!(by_shop(app(State::Released, &["bank"])));
        assert!(!by_shop(app(State::Spent, &["bank"])));
        assert!(!by_shop(app(State::Refused, &["shop", "shop", "shop", "shop", "shop", "bank"])));
        assert!(!by_shop(app(State::Refused, &[])), "a binding is no app");
        assert!(!is_released_by(&["shop"], RuleId::MassTeardown, app(State::Refused, &["shop"])));
    }

    #[test]
    fn an_app_in_more_namespaces_than_a_hold_names_is_no_team_s() {
        let five = ["shop", "b", "c", "d", "e"];
        assert!(is_released_by(&five, RuleId::DeleteBudget, app(State::Refused, &five)));
        assert!(!is_released_by(&five, RuleId::DeleteBudget, app(State::Refused, &["shop", "b", "c", "d", "e", "f"])));
    }
}
