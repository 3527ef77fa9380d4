//! The labels, annotations and names by which an object's author declares, in advance, that it is meant to go.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Kinds;
use super::pattern::{Pattern, Patterns};
use crate::model::{Object, User};

/// How far the deleter's clock may be ahead of ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(1);

/// What a mark says about its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Declaration {
    // The mark's value is a time, or a length of time from the object's creation. After that a controller may delete it.
    Expiry,
    // It has been copied to another cluster.
    Move,
    // Its deploy tool deletes it in the course of a change, and makes it again.
    Recreation,
    // It holds nothing that anyone would want back.
    Scratch,
    // It holds data, which its operator gives up on purpose.
    Retirement,
}

/// An object has the mark if all that this names matches.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "KindMark")]
pub struct Mark {
    pub declares: Declaration,
    #[serde(default, skip_serializing_if = "Patterns::is_empty")]
    pub labels: Patterns,
    #[serde(default, skip_serializing_if = "Patterns::is_empty")]
    pub annotations: Patterns,
    /// The object's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Pattern")]
    pub name: Option<Pattern>,
    /// The name of the ServiceAccount that deletes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Pattern")]
    pub account: Option<Pattern>,
}

impl Mark {
    fn fits(&self, object: &Object, user: &User) -> bool {
        let is_asking = |account: &Pattern| user.service_account().is_some_and(|(_, name)| account.matches(name));
        self.labels.fit(&object.meta.labels)
            && self.annotations.fit(&object.meta.annotations)
            && self.name.as_ref().is_none_or(|name| name.matches(object.key.name()))
            && self.account.as_ref().is_none_or(is_asking)
    }

    fn values<'a>(&self, object: &'a Object) -> impl Iterator<Item = &'a str> {
        let labels = self.labels.0.keys().filter_map(|key| object.label(key));
        labels.chain(self.annotations.0.keys().filter_map(|key| object.annotation(key)))
    }
}

impl<'a> Kinds<'a> {
    fn marks(self, declaration: Declaration, object: &Object, user: &User) -> impl Iterator<Item = &'a Mark> {
        let all = self.rows_for(&object.key).flat_map(|row| &row.marks);
        all.filter(move |mark| mark.declares == declaration && mark.fits(object, user))
    }

    /// `user` is the one who deletes it.
    pub fn declares(self, declaration: Declaration, object: &Object, user: &User) -> bool {
        let fits = |mark: &Mark| mark.declares == declaration && mark.fits(object, user);
        self.marks(declaration, object, user).next().is_some()
            || self.data_of(object).is_some_and(|data| data.routine.iter().any(fits))
    }

    /// The labels and annotations by which an object of any kind is declared to expire or to have moved.
    #[cfg(test)]
    pub fn general_keys_of_going(self) -> Vec<&'a String> {
        let marks = self.rows().filter(|row| row.kind.covers("", "")).flat_map(|row| &row.marks);
        let going = marks.filter(|mark| matches!(mark.declares, Declaration::Expiry | Declaration::Move));
        going.flat_map(|mark| mark.labels.0.keys().chain(mark.annotations.0.keys())).collect()
    }

    /// Whether it has been moved, or a controller deletes it after it has expired.
    pub fn is_due_to_go(self, object: &Object, user: &User, now: Timestamp) -> bool {
        let has_expired = || {
            let values = self.marks(Declaration::Expiry, object, user).flat_map(|mark| mark.values(object));
            let mut ends = values.filter_map(|value| expiry(value, object.meta.creation_timestamp));
            ends.any(|end| end.duration_since(now) <= CLOCK_SKEW)
        };
        self.declares(Declaration::Move, object, user) || (user.service_account().is_some() && has_expired())
    }
}

/// A time with no offset is in UTC. `None` for anything but a time or a length, such as `forever`.
fn expiry(value: &str, created: Option<Timestamp>) -> Option<Timestamp> {
    if let Ok(time) = value.parse::<Timestamp>() {
        return Some(time);
    }
    if let Ok(time) = value.trim_end_matches('Z').parse::<civil::DateTime>() {
        return TimeZone::UTC.to_timestamp(time).ok();
    }
    let length = value.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    created?.checked_add(length).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expiry_is_read_in_each_form_that_kyverno_and_kube_janitor_take() {
        let created = "2026-03-01T00:00:00Z".parse().ok();
        let forms = [
            ("90s", "2026-03-01T00:01:30Z"),
            ("1h30m", "2026-03-01T01:30:00Z"),
            ("2d", "2026-03-03T00:00:00Z"),
            ("1w", "2026-03-08T00:00:00Z"),
            ("2026-04-01", "2026-04-01T00:00:00Z"),
            ("2026-04-01T10:20", "2026-04-01T10:20:00Z"),
            ("2026-04-01T02:20:30-08:00", "2026-04-01T10:20:30Z"),
            ("2026-04-01T102030Z", "2026-04-01T10:20:30Z"),
            ("2026-04-01T10:20:30Z", "2026-04-01T10:20:30Z"),
        ];
        for (value, end) in forms {
            assert_eq!(expiry(value, created), end.parse().ok(), "{value}");
        }
        for value in ["forever", "", "7", "99999999999999w"] {
            assert_eq!(expiry(value, created), None, "{value}");
        }
    }
}
