//! The hazards that an object's own metadata shows, and that no rule is about.

use jiff::{SignedDuration, Timestamp};

use super::hazard::{Check, Hazard};
use crate::formats::text::{first_few, prose};
use crate::model::shell::{annotate, kubectl, label};
use crate::model::{End, Labels, Object, Override, message, names};

/// A deletion that takes longer than this is stuck.
pub const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(15);

pub fn hazards(object: &Object, now: Timestamp) -> Vec<Hazard> {
    if object.is_terminating() {
        return Vec::from_iter(stuck_finalizer(object, now));
    }
    // A ReplicaSet has its Deployment's annotations, and Endpoints have their Service's labels.
    if object.has_controller() || object.inherits_labels() {
        return Vec::new();
    }
    let overrides = [names::ALLOW_DELETE, names::ALLOW_UPDATE].map(|name| standing_override(object, name, now));
    overrides.into_iter().chain([standing_deleter(object), idle_protection(object)]).flatten().collect()
}

fn stuck_finalizer(object: &Object, now: Timestamp) -> Option<Hazard> {
    let since = object.meta.deletion_timestamp.filter(|since| now.duration_since(*since) > STUCK_AFTER)?;
    let key = &object.key;
    let finalizers = &object.meta.finalizers;
    let held_by = match finalizers.len() {
        0 => "what it holds".into(),
        total => first_few(finalizers.iter().map(|name| prose(name)), total),
    };
    let summary = format!("{key} has been terminating since {since}, held by {held_by}.");
    let mut fix = message!["See what it waits for with ", kubectl("describe", key, &[])];
    // Kubernetes' own finalizers wait for something real, such as a Pod that has the volume mounted.
    let is_foreign = |name: &String| {
        !name.contains("kubernetes.io/") && !name.ends_with("apiextensions.k8s.io") && name.contains(['.', '/'])
    };
    if !finalizers.is_empty() && finalizers.iter().all(is_foreign) {
        let release = kubectl("patch", key, &["--type=merge", "-p", r#"{"metadata":{"finalizers":null}}"#]);
        fix = message![fix, ". Only if its controller is gone for good, skip the clean-up with ", release];
    }
    Some(Hazard::new(Check::StuckFinalizer, key, summary, fix))
}

fn standing_override(object: &Object, annotation: &str, now: Timestamp) -> Option<Hazard> {
    let written = Override::on(object, annotation)?;
    let (state, is_warning) = match (written.end, written.flaw(now)) {
        (_, Some(flaw)) => (format!("{flaw}, yet it still counts while no replica answers"), true),
        (End::At(end), _) => (format!("lasts until {end}"), end.duration_since(now) <= Override::LONGEST),
        _ => ("has no end, so no rule guards the object".into(), false),
    };
    let summary =
        format!("The override {annotation} on {} {state}. Its reason: {}", object.key, prose(&written.grant.reason));
    // Both overrides share the end time. If the other stays, so must that, or it would last for ever.
    let is_last = [names::ALLOW_DELETE, names::ALLOW_UPDATE]
        .iter()
        .all(|name| *name == annotation || object.annotation(name).is_none());
    let ends = [names::ALLOW_UNTIL, names::ALLOW_FOR].into_iter();
    let ends = ends.filter(|name| is_last && object.meta.annotations.contains_key(*name));
    let changes: Vec<String> = [annotation].into_iter().chain(ends).map(|name| format!("{name}-")).collect();
    let fix = message!["Remove it with ", annotate(object, &changes.iter().map(String::as_str).collect::<Vec<_>>())];
    Some(Hazard { is_warning, ..Hazard::new(Check::StandingOverride, &object.key, summary, fix) })
}

/// `deleting-as` is meant to be set just before a delete. Left in place, it lets anyone delete the object.
fn standing_deleter(object: &Object) -> Option<Hazard> {
    let owner = object.annotation(names::OWNER)?;
    if object.annotation(names::DELETING_AS) != Some(owner) {
        return None;
    }
    let summary =
        format!("{} carries {}, so anyone can delete it as {}.", object.key, names::DELETING_AS, prose(owner));
    let fix = message!["Remove it with ", annotate(object, &[&format!("{}-", names::DELETING_AS)])];
    Some(Hazard::new(Check::StandingOverride, &object.key, summary, fix))
}

/// A protect label that is misspelled, has the wrong value or is written as an annotation, and so does nothing.
fn idle_protection(object: &Object) -> Option<Hazard> {
    let is_meant = |(key, value): &(&String, &String)| {
        strsim::damerau_levenshtein(&key.to_lowercase(), names::PROTECT) <= 2
            && !["false", "no", "off", "0"].contains(&value.to_lowercase().as_str())
    };
    let is_near = |(key, _): &(&String, &String)| key.len().abs_diff(names::PROTECT.len()) <= 2;
    let find = |map: &Labels| {
        map.iter().filter(is_near).find(is_meant).map(|(key, value)| format!("{}={}", prose(key), prose(value)))
    };
    if object.has_protect_label() {
        return None;
    }
    let as_label = find(&object.meta.labels).map(|written| format!("the label {written}"));
    let written =
        as_label.or_else(|| find(&object.meta.annotations).map(|written| format!("the annotation {written}")))?;
    let right = format!("{}=true", names::PROTECT);
    let summary = format!("{} has {written}, which protects nothing: only the label {right} does.", object.key);
    let fix = message!["Set the label in its source, and for now with ", label(object, &[&right])];
    Some(Hazard::new(Check::IdleProtection, &object.key, summary, fix))
}
