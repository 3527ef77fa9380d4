//! Who set an object's overrides. The name is an annotation, and a label seals it to this object and these overrides.
//!
//! The seal is no secret. What makes the name true is the chart's registration, by which a write that changes either of
//! the two can name only its own requester. So a made-up review signs nothing.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{End, Labels, Object, names};
use crate::formats::text::digest;

/// The labels and annotations that a signature covers, and the two that it consists of.
pub const KEYS: [&str; 7] = [
    names::ALLOW_DELETE,
    names::ALLOW_UPDATE,
    names::ALLOW_RELEASE,
    names::ALLOW_UNTIL,
    names::ALLOW_FOR,
    names::ALLOWED_BY,
    names::ALLOW_SEAL,
];

/// The values that a signature covers: the three overrides, their end and their length.
fn signed_values(object: &Object) -> [&str; 5] {
    let [delete, update, until, length] =
        [names::ALLOW_DELETE, names::ALLOW_UPDATE, names::ALLOW_UNTIL, names::ALLOW_FOR]
            .map(|key| object.annotation(key).unwrap_or_default());
    let length = if length.is_empty() { object.label(names::ALLOW_FOR).unwrap_or_default() } else { length };
    [delete, update, object.label(names::ALLOW_RELEASE).unwrap_or_default(), until, length]
}

pub fn changes_overrides(old: &Object, new: &Object) -> bool {
    signed_values(old) != signed_values(new)
}

fn has_override(object: &Object) -> bool {
    signed_values(object)[..3].iter().any(|reason| !reason.is_empty())
}

/// The format's version, and a digest. The uid keeps a signature from being copied, or written into a manifest beforehand.
fn seal(object: &Object, name: &str) -> String {
    format!("1.{}", digest(&[&[&*object.meta.uid, name][..], &signed_values(object)].concat()))
}

pub fn signer(object: &Object) -> Option<&str> {
    let (name, written) = written(object)?;
    (written == seal(object, name)).then_some(name)
}

fn written(object: &Object) -> Option<(&str, &str)> {
    object.annotation(names::ALLOWED_BY).zip(object.label(names::ALLOW_SEAL))
}

/// Whether this update puts someone else's name on the object.
pub fn is_forged(old: &Object, new: &Object, requester: &str) -> bool {
    written(new).is_some_and(|(name, _)| name != requester) && written(new) != written(old)
}

/// `new` as it is to be stored. Whoever changes the overrides signs them, and any other write keeps the signature.
pub fn signed(old: &Object, new: &Object, requester: &str, now: Timestamp) -> Object {
    let mut signed = new.clone();
    // A replacement need not name the uid.
    signed.meta.uid.clone_from(&old.meta.uid);
    let is_kept = |key| old.annotation(key) == new.annotation(key);
    let is_changed = changes_overrides(old, new);
    let until = new.annotation(names::ALLOW_UNTIL);
    // The end that an earlier override has left behind is not this one's.
    let has_passed = until.and_then(|until| until.parse::<Timestamp>().ok()).is_some_and(|until| until <= now);
    let needs_end = until.is_none() || (is_kept(names::ALLOW_UNTIL) && (has_passed || !is_kept(names::ALLOW_FOR)));
    if let Some(End::At(end)) = new.annotation(names::ALLOW_FOR).map(|length| End::after(now, length))
        && is_changed
        && needs_end
        && has_override(new)
    {
        signed.meta.annotations.insert(names::ALLOW_UNTIL.into(), format!("{end:.0}"));
    }
    signed.meta.annotations.remove(names::ALLOWED_BY);
    signed.meta.labels.remove(names::ALLOW_SEAL);
    // Helm wipes a revision's annotations as an uninstall begins.
    if let Some(reason) = old.annotation(names::RELEASE_REASON)
        && !is_changed
    {
        signed.meta.annotations.entry(names::RELEASE_REASON.into()).or_insert_with(|| reason.into());
    }
    let name = if is_changed { Some(requester) } else { signer(old) };
    if let Some(name) = name
        && has_override(new)
    {
        signed.meta.labels.insert(names::ALLOW_SEAL.into(), seal(&signed, name));
        signed.meta.annotations.insert(names::ALLOWED_BY.into(), name.into());
    }
    signed
}

/// What to set, and with `None` to remove, to make `after` of `before`.
pub fn changes<'a>(before: &Labels, after: &'a Labels) -> BTreeMap<&'static str, Option<&'a String>> {
    let keys = KEYS.into_iter().chain([names::RELEASE_REASON]);
    keys.filter(|key| before.get(*key) != after.get(*key)).map(|key| (key, after.get(key))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = include_str!("../../tests/formats/signature-v1.json");

    fn stored_with(old: &str, new: &str) -> Object {
        Object::parse("", "ConfigMap", &STORED.replace(old, new)).unwrap()
    }

    #[test]
    fn a_stored_signature_counts_for_its_own_object_name_and_terms_alone() {
        assert_eq!(signer(&stored_with("", "")), Some("approver"));
        for (old, new) in [
            ("6f1c", "7f1c"),
            ("approver", "other"),
            ("INC-7", "INC-8"),
            ("T13", "T14"),
            ("allow-delete", "allow-update"),
        ] {
            assert_eq!(signer(&stored_with(old, new)), None, "{new}");
        }
    }

    #[test]
    fn a_new_reason_gets_a_new_end_only_once_the_old_end_has_passed() {
        let with_reason = |reason: &str| {
            let annotations = serde_json::json!({
                names::ALLOW_DELETE: reason, names::ALLOW_FOR: "1h", names::ALLOW_UNTIL: "2026-03-01T13:00:00Z",
            });
            let json = serde_json::json!({"metadata": {"name": "web", "annotations": annotations}});
            Object::parse("", "ConfigMap", &json.to_string()).unwrap()
        };
        let end = |reason: &str, now: &str| {
            let stored = signed(&with_reason("first"), &with_reason(reason), "alice", now.parse().unwrap());
            stored.annotation(names::ALLOW_UNTIL).unwrap().to_owned()
        };
        assert_eq!(end("second", "2026-03-02T09:00:00Z"), "2026-03-02T10:00:00Z");
        assert_eq!(end("second", "2026-03-01T12:30:00Z"), "2026-03-01T13:00:00Z");
        assert_eq!(end("first", "2026-03-02T09:00:00Z"), "2026-03-01T13:00:00Z");
    }

    #[test]
    fn a_replacement_that_names_no_uid_and_drops_the_name_keeps_the_signature() {
        let (old, mut new) = (stored_with("", ""), stored_with("allowed-by", "other"));
        new.meta.uid.clear();
        assert_eq!(signer(&signed(&old, &new, "helm", Timestamp::UNIX_EPOCH)), Some("approver"));
    }
}
