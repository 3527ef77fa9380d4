//! The annotations by which a person says "I mean it".

use jiff::{SignedDuration, Timestamp};

use super::fields::Manager;
use super::{Object, names, signature};

/// An override as it is written on an object. It may have ended.
#[derive(Clone, Debug)]
pub struct Override {
    pub grant: Grant,
    pub end: End,
}

/// Why findings are lifted, and on whose word.
#[derive(Clone, Debug, Default)]
pub struct Grant {
    pub reason: String,
    /// `None` unless the API server has vouched for the name.
    pub by: Option<String>,
}

impl Grant {
    /// For a reason that is written on this object.
    pub fn on(object: &Object, reason: &str) -> Self {
        Self { reason: reason.into(), by: signature::signer(object).map(Into::into) }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum End {
    Never,
    At(Timestamp),
    /// Voids the override: a typo must not turn an hour into forever.
    Malformed,
}

impl End {
    /// `length` is a value of `allow-for`.
    pub fn after(start: Timestamp, length: &str) -> Self {
        let end = length.trim().parse::<SignedDuration>().ok().and_then(|length| start.checked_add(length).ok());
        end.map_or(Self::Malformed, Self::At)
    }

    /// Where no replica has written the end down, `managedFields` tell when the override was set.
    pub fn counted(object: &Object, length: Option<&String>, has_set_it: impl Fn(&Manager) -> bool) -> Self {
        let Some(length) = length else { return Self::Never };
        let times = object.meta.managed_fields.iter().filter(|it| has_set_it(it)).filter_map(|it| it.time);
        times.max().map_or(Self::Never, |start| Self::after(start, length))
    }
}

impl Override {
    /// The longest that `gcguard allow` grants, and that `gcguard scan` takes for a passing one.
    pub const LONGEST: SignedDuration = SignedDuration::from_hours(7 * 24);

    /// Reads `annotation`, one of the two overrides. One without a reason is none.
    pub fn on(object: &Object, annotation: &str) -> Option<Self> {
        let reason = object.annotation(annotation).map(str::trim).filter(|reason| !reason.is_empty())?;
        let end = match object.meta.annotations.get(names::ALLOW_UNTIL) {
            None => End::counted(object, object.meta.annotations.get(names::ALLOW_FOR), |it| {
                it.has_annotation(names::ALLOW_FOR)
            }),
            Some(time) => time.trim().parse().map_or(End::Malformed, End::At),
        };
        Some(Self { grant: Grant::on(object, reason), end })
    }

    pub fn is_valid(&self, now: Timestamp) -> bool {
        self.flaw(now).is_none()
    }

    /// Why it does not count, to follow the words "the override".
    pub fn flaw(&self, now: Timestamp) -> Option<&'static str> {
        match self.end {
            End::Never => None,
            End::At(end) => (end <= now).then_some("has expired"),
            End::Malformed => Some("is void: allow-until takes an RFC 3339 time, and allow-for a length such as 1h"),
        }
    }
}
