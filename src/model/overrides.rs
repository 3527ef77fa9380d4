//! The annotations by which a person says "I mean it".

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::fields::Manager;
use super::{Object, names, signature};

/// Helm's label for a revision's number.
const REVISION_NUMBER: &str = "version";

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

    /// The override on a Helm revision, for the change that replaces it.
    ///
    /// It is a label, since Helm wipes a revision's annotations when an uninstall begins. Helm also copies labels to the
    /// next revision, so the value starts with the number of the one that it is meant for.
    pub fn on_revision(revision: &Object) -> Option<Self> {
        let (meant, label) = revision.label(names::ALLOW_RELEASE)?.split_once('.')?;
        if revision.label(REVISION_NUMBER) != Some(meant) {
            return None;
        }
        // The signature covers only the label, so the annotation counts only if it says the same.
        let in_full = revision.annotation(names::RELEASE_REASON).filter(|reason| as_label(reason) == label);
        let has_set_it = |it: &Manager| it.has_label(names::ALLOW_RELEASE) || it.has_label(names::ALLOW_FOR);
        let end = End::counted(revision, revision.meta.labels.get(names::ALLOW_FOR), has_set_it);
        Some(Self { grant: Grant::on(revision, in_full.unwrap_or(label)), end })
    }

    /// Writes what [`Self::on_revision`] reads.
    pub fn put_on_revision(revision: &mut Object, reason: &str, length: Duration) {
        let value = format!("{}.{}", revision.label(REVISION_NUMBER).unwrap_or_default(), as_label(reason));
        let mut length = format!("{}s", length.as_secs());
        // A write that changes nothing would not start the time again.
        if revision.label(names::ALLOW_FOR) == Some(&length) {
            length.insert_str(0, "0h");
        }
        revision.meta.labels.extend([(names::ALLOW_RELEASE.into(), value), (names::ALLOW_FOR.into(), length)]);
        revision.meta.annotations.insert(names::RELEASE_REASON.into(), reason.into());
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

/// As much of a reason as fits into a label's value, after a revision's number.
fn as_label(reason: &str) -> String {
    const LONGEST: usize = 50;
    let words = reason.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)).filter(|it| !it.is_empty());
    let joined: String = words.collect::<Vec<_>>().join("_").chars().take(LONGEST).collect();
    match joined.trim_end_matches(['-', '.', '_']) {
        "" => "reason".into(),
        label => label.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn revision_with(reason: &str) -> Object {
        let json = r#"{"metadata": {"name": "web.v12", "labels": {"version": "12"}}}"#;
        let mut revision = Object::parse("", "Secret", json).unwrap();
        Override::put_on_revision(&mut revision, reason, Duration::from_mins(1));
        revision
    }

    #[test]
    fn any_reason_makes_a_valid_label_and_is_read_back_whole() {
        let long = "a ".repeat(200);
        let cut = format!("12.{}a", "a_".repeat(24));
        for (reason, label) in [("INC-7: it closes.", "12.INC-7_it_closes"), ("終了", "12.reason"), (&long, &cut)] {
            let revision = revision_with(reason);
            assert_eq!(revision.label(names::ALLOW_RELEASE), Some(label));
            assert_eq!(Override::on_revision(&revision).unwrap().grant.reason, reason);
        }
    }

    #[test]
    fn a_reason_that_is_not_the_label_s_is_ignored() {
        let mut revision = revision_with("the first");
        revision.meta.labels.insert(names::ALLOW_RELEASE.into(), "12.second".into());
        assert_eq!(Override::on_revision(&revision).unwrap().grant.reason, "second");
    }

    #[test]
    fn the_same_length_is_spelled_anew() {
        let mut revision = revision_with("again");
        Override::put_on_revision(&mut revision, "again", Duration::from_mins(1));
        let length = revision.label(names::ALLOW_FOR).unwrap();
        assert_ne!(length, "60s");
        assert_eq!(length.parse::<SignedDuration>().unwrap().as_secs(), 60);
    }
}
