//! The checks of a row's `data`.

use super::syntax;
use crate::model::kinds::{self, Data, Fate, KindName, Kinds, Place, Row, Test};

const MAX_HOLDS: usize = 60;
const MAX_STEPS: usize = 10;

/// Each flaw, with the path of its field within the row.
pub fn flaws(row: &Row, data: &Data) -> Vec<(String, Option<String>)> {
    let mut flaws = vec![("data".to_owned(), purpose_flaw(row, data)), ("data.like".to_owned(), like_flaw(data))];
    if !data.routine.is_empty() {
        flaws.push(("data.routine".into(), Some("give the row \"marks\" instead".into())));
    }
    let via = data.via.as_ref();
    let single =
        [("copyOf", data.copy_of.as_ref()), ("partOf", data.part_of.as_ref()), ("via", via.map(|via| &via.name))];
    for (field, place) in single {
        flaws.push((format!("data.{field}"), place.and_then(|place| place_flaw(&row.kind, place))));
    }
    let settings_on = via.map_or(&row.kind, |via| &via.kind);
    for (n, place) in data.identity.iter().enumerate() {
        flaws.push((format!("data.identity.{n}"), place_flaw(settings_on, place)));
    }
    for (n, clause) in data.when.iter().enumerate() {
        let is_empty = || clause.tests.is_empty().then(|| "this clause has no test: use \"otherwise\"".into());
        let flaw = clause.tests.iter().find_map(|test| test_flaw(settings_on, test)).or_else(is_empty);
        flaws.push((format!("data.when.{n}"), flaw));
    }
    flaws
}

fn purpose_flaw(row: &Row, data: &Data) -> Option<String> {
    let KindName { group, kind } = &row.kind;
    let built_in = if row.replace { Vec::new() } else { Kinds::default().data_of_kind(group, kind) };
    // A row with a label adds only to a built-in row that has the same label.
    let has_built_in = built_in.iter().any(|other| data.label.is_none() || other.label == data.label);
    let patches = [&data.keep, &data.adopt].into_iter().chain(data.when.iter().map(|clause| &clause.keep));
    let cause = if row.kind.is_wildcard() && group.is_empty() {
        "a row for every kind can have only marks"
    } else if data.label.is_some() && built_in.iter().any(|other| other.label.is_none()) {
        "the built-in row covers this kind whatever its labels: to narrow it, add replace: true"
    } else if data.holds.is_empty() && !has_built_in && !row.kind.is_wildcard() {
        "say what this kind holds, as in holds: a database"
    } else if data.holds.chars().count() > MAX_HOLDS {
        "holds takes a few words, as in holds: a database"
    } else if comes_with_kubernetes(&row.kind) && !(row.kind.is("", "Secret") || row.kind.is("", "ConfigMap")) {
        "of Kubernetes' own kinds, only Secrets and ConfigMaps can have \"data\""
    } else if comes_with_kubernetes(&row.kind) && data.label.is_none() {
        "give the label of the few that hold data"
    } else if data.label.as_ref().is_some_and(|label| !syntax::is_label_key(label)) {
        "label takes the key of a label, with no value"
    } else if data.finalizer.as_deref() == Some("") {
        "no finalizer has an empty name: leave it out if the delete always destroys"
    } else if row.kind.is_wildcard() && is_only_an_ending(group) {
        "a star stands for the kinds of one whole group, as in *.s3.services.k8s.aws"
    } else if data.keep.is_some() && data.like.is_none() && !has_built_in && !row.kind.is_wildcard() && !can_keep(data)
    {
        "nothing under when is kept, so the delete would be refused after that patch too"
    } else if data.copy_of.is_some() && data.part_of.is_some() {
        "a kind has copyOf or partOf, and not both"
    } else if patches.flatten().any(|patch| !patch.is_object()) {
        "keep and adopt take a merge patch, as in {spec: {deletionPolicy: Retain}}"
    } else {
        return None;
    };
    Some(cause.into())
}

/// Whether this is only the end of the names of built-in groups, as `services.k8s.aws` is of `s3.services.k8s.aws`.
fn is_only_an_ending(group: &str) -> bool {
    let ending = format!(".{group}");
    !Kinds::default().has_data_in(group) && kinds::built_in_data_kinds().any(|name| name.group.ends_with(&ending))
}

fn can_keep(data: &Data) -> bool {
    data.when.iter().map(|clause| clause.then).chain(data.otherwise).any(|fate| fate != Fate::Destroyed)
}

fn comes_with_kubernetes(name: &KindName) -> bool {
    !name.group.contains('.')
}

fn like_flaw(data: &Data) -> Option<String> {
    let name = data.like.as_deref().filter(|name| kinds::family(name).is_none())?;
    let names: Vec<&str> = kinds::families().iter().map(|family| family.name.as_str()).collect();
    Some(format!("there is no family {name:?}. The families are {}", names.join(", ")))
}

fn test_flaw(kind: &KindName, test: &Test) -> Option<String> {
    if test.is.is_some() && test.is_absent {
        return Some("a test has \"is\" or \"absent\", and not both".into());
    }
    if let Some(value) = test.is.as_ref().filter(|value| *value != "*" && value.contains(['*', '?'])) {
        return Some(format!("\"is\" takes an exact value, and {value:?} looks like a pattern"));
    }
    let place = test.place();
    match &test.namespace_annotation {
        Some(_) if !place.name().is_empty() => Some("a test is of one place: write a second test".into()),
        Some(key) => key_flaw(key),
        None => place_flaw(kind, &place),
    }
}

fn place_flaw(kind: &KindName, place: &Place) -> Option<String> {
    if [&place.field, &place.annotation, &place.label].into_iter().flatten().count() != 1 {
        return Some("give one of field, annotation and label".into());
    }
    let Some(path) = place.field() else { return key_flaw(place.name()) };
    if comes_with_kubernetes(kind) {
        return Some(format!("gcguard reads no field of a {}: use a label or an annotation", kind.kind));
    }
    let is_step = |step: &str| !step.is_empty() && step.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let is_path = path.split('.').all(is_step) && path.split('.').count() <= MAX_STEPS;
    (!is_path).then(|| format!("{path:?} is not a path of up to {MAX_STEPS} keys, such as spec.deletionPolicy"))
}

fn key_flaw(key: &str) -> Option<String> {
    let is_valid = syntax::is_label_key(&key.replace("GROUP", "example.com"));
    (!is_valid).then(|| format!("{key:?} is not the key of a label or an annotation"))
}
