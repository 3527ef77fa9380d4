//! An override that outlasts its object. It is stored as a released plan of that one object, and so ends after a day.

use jiff::Timestamp;

use super::hold::{Hold, Item, Release, State, VERSION};
use super::table::{MAX_BYTES, size};
use super::{Error, HoldTable};
use crate::formats::text::{digest, prose};
use crate::model::{Grant, HoldKind, Target};

/// The most that all inherited overrides may take, so that they leave room for what is held.
const MAX_BYTES_IN_ALL: usize = MAX_BYTES / 4;

pub struct Inheritance {
    /// The object that had the override.
    pub from: Target,
    pub grant: Grant,
    /// The uids of the owners that go with it.
    pub heirs: Vec<String>,
    pub time: Timestamp,
}

impl HoldTable {
    /// The override that one of the owners with these uids has inherited.
    pub fn inherited_by(&self, uids: &[String], now: Timestamp) -> Option<Grant> {
        let mut lasting = self.0.values().filter(|hold| hold.items.iter().any(|item| !hold.has_expired(item, now)));
        let hold = lasting.find(|hold| uids.iter().any(|uid| hold.heirs.contains(uid)))?;
        let Release { reason, by, .. } = hold.release.clone()?;
        Some(Grant { reason, by: (!by.is_empty()).then_some(by) })
    }

    /// Whether one stored override already has all these heirs, as when a child is deleted under its parent's override.
    pub(super) fn has_handed_down(&self, inheritance: &Inheritance) -> bool {
        self.0.values().any(|hold| inheritance.heirs.iter().all(|uid| hold.heirs.contains(uid)))
    }

    pub(super) fn hand_down(&mut self, inheritance: &Inheritance) -> Result<(), Error> {
        let Inheritance { from, grant, heirs, time } = inheritance;
        let time = *time;
        let hold = Hold {
            version: VERSION,
            rule: HoldKind::Teardown.rule(),
            subject: format!("{}, which had an override", from.name),
            limit: 1,
            since: time,
            counted_since: time,
            release: Some(Release {
                reason: prose(&grant.reason).into(),
                by: grant.by.clone().unwrap_or_default(),
                time,
            }),
            items: vec![Item {
                state: State::Released,
                time,
                until: None,
                refused_in_pass: None,
                target: from.clone(),
            }],
            heirs: heirs.clone(),
        };
        let used = |counts: fn(&&Hold) -> bool| self.0.values().chain([&hold]).filter(counts).map(size).sum::<usize>();
        if used(|it| it.is_inheritance()) > MAX_BYTES_IN_ALL || used(|_| true) > MAX_BYTES {
            return Err(Error::Full);
        }
        self.0.insert(format!("override-{}", digest(&[&from.name, &from.uid])), hold);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::state::holds::config_map::HoldsConfigMap;

    #[test]
    fn a_stored_override_is_for_its_heirs_alone_and_for_a_day() {
        let stored = HoldsConfigMap::parse(include_str!("../../../tests/formats/holds-v1-heirs.json")).unwrap();
        let mut table = stored.table;
        let since = table.0.values().next().unwrap().since;
        let [in_time, too_late] = [23, 25].map(|hours| since + SignedDuration::from_hours(hours));
        table.expire(in_time);
        let grant = table.inherited_by(&["other".into(), "uid-web".into()], in_time).unwrap();
        assert_eq!((grant.reason.as_str(), grant.by.as_deref()), ("INC-7", Some("alice")));
        assert!(table.inherited_by(&["other".into()], in_time).is_none());
        assert!(table.inherited_by(&["uid-web".into()], too_late).is_none());
        table.expire(too_late);
        assert!(table.0.is_empty());
    }

    #[test]
    fn overrides_take_no_more_than_their_share() {
        let mut table = HoldTable::default();
        let mut hand_down = |root: usize| {
            let heirs = (0..1_000).map(|child| format!("{root:018}{child:018}")).collect();
            let from = Target { name: format!("root-{root}"), ..Target::default() };
            table.hand_down(&Inheritance { from, grant: Grant::default(), heirs, time: Timestamp::UNIX_EPOCH })
        };
        assert_eq!([0, 1, 2, 3].map(&mut hand_down), [Ok(()), Ok(()), Ok(()), Err(Error::Full)]);
    }
}
