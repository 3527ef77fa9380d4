//! The checks of a row under `kinds`. Each refuses a row that would do nothing, or far more than its writer meant.

use super::{data_rows, syntax};
use crate::model::ObjectKey;
use crate::model::kinds::{ClaimSelector, Declaration, Fixed, KindName, Kinds, Mark, Pattern, Patterns, Row};

/// Labels that the claims of many unrelated apps have.
const COMMON_LABELS: [&str; 5] = ["app", "component", "instance", "name", "release"];

/// Each flaw, with the path of its field within the row.
pub fn flaws(row: &Row) -> Vec<(String, String)> {
    let mut flaws = vec![("kind".to_owned(), kind_flaw(&row.kind).or_else(|| purpose_flaw(row)))];
    if row.fixed != Fixed::default() {
        flaws.push(("fixed".into(), Some("only a built-in row can have \"fixed\"".into())));
    }
    for (n, mark) in row.marks.iter().enumerate() {
        flaws.push((format!("marks.{n}"), mark_flaw(row, mark)));
    }
    for (n, selector) in row.claims.iter().enumerate() {
        flaws.push((format!("claims.{n}"), selector_flaw(selector)));
    }
    if let Some(data) = &row.data {
        flaws.extend(data_rows::flaws(row, data));
    }
    flaws.into_iter().filter_map(|(field, cause)| Some((field, cause?))).collect()
}

fn has_built_in_row(name: &KindName) -> bool {
    syntax::built_in_kinds().any(|other| other == name)
}

fn kind_flaw(name @ KindName { group, kind }: &KindName) -> Option<String> {
    if name.is_wildcard() {
        let is_valid = group.is_empty() || syntax::is_name(group, "-.");
        return (!is_valid).then(|| format!("{group:?} is not the name of an API group"));
    }
    if ObjectKey::new(group, kind, "", "").is_never_intercepted() {
        return Some(format!("gcguard never sees the delete of a {kind}"));
    }
    // A kind can be in lower case, as Zalando's is. In any other row, that is more likely a resource's name.
    if has_built_in_row(name) {
        return None;
    }
    let text = name.to_string();
    let is_near =
        |other: &&KindName| other.kind.eq_ignore_ascii_case(kind) && (group.is_empty() || other.group == *group);
    if let Some(meant) = syntax::built_in_kinds().find(is_near) {
        return Some(format!("{text:?} is not a kind here. Did you mean {:?}?", meant.to_string()));
    }
    let lacks_group =
        || group.is_empty().then(|| format!("a row names its kind with its group, as in {kind}.example.com"));
    syntax::kind_flaw(&text).or_else(lacks_group)
}

fn purpose_flaw(row: &Row) -> Option<String> {
    let is_about_one_kind = row.role.is_some() || !row.claims.is_empty();
    let has_settings = row.churns.is_some() || row.saved.is_some() || row.data.is_some();
    let says_something = is_about_one_kind || has_settings || !row.marks.is_empty() || row.fixed != Fixed::default();
    let holds_data =
        ["PersistentVolumeClaim", "PersistentVolume", "Namespace"].iter().any(|kind| row.kind.covers("", kind));
    let cause = if row.replace && !has_built_in_row(&row.kind) {
        "there is no built-in row for this kind to replace"
    } else if !says_something && !row.replace {
        "this row says nothing: give it role, marks, claims, data, churns or saved"
    } else if row.kind.is_wildcard() && is_about_one_kind {
        "role and claims are about one kind, so this row cannot have a star"
    } else if row.kind.is_wildcard() && row.kind.group.is_empty() && has_settings {
        "a row for every kind can have only marks"
    } else if holds_data && row.saved == Some(false) {
        "undo always saves this kind. To leave some claims out, mark them as scratch"
    } else {
        return None;
    };
    Some(cause.into())
}

fn mark_flaw(row: &Row, mark: &Mark) -> Option<String> {
    let kinds = Kinds { own: std::slice::from_ref(row) };
    let holds_data =
        row.kind.covers("", "PersistentVolumeClaim") || !kinds.data_of_kind(&row.kind.group, &row.kind.kind).is_empty();
    let has_keys = !mark.labels.is_empty() || !mark.annotations.is_empty();
    let names = || [&mark.name, &mark.account].into_iter().flatten();
    let narrows = |pattern: &Pattern| pattern.text().contains(|c| c != '*' && c != '?');
    if !has_keys && !names().any(narrows) {
        return Some("this mark would fit every object: give it labels, annotations, a name or an account".into());
    }
    match mark.declares {
        Declaration::Expiry if !has_keys => {
            Some("an expiry needs the label or the annotation that holds its time".into())
        }
        Declaration::Retirement if !holds_data => {
            Some("only a PersistentVolumeClaim, or a kind that holds data, can be marked for retirement".into())
        }
        _ => names().find_map(name_flaw).or_else(|| key_flaw(&mark.labels)).or_else(|| key_flaw(&mark.annotations)),
    }
}

fn name_flaw(pattern: &Pattern) -> Option<String> {
    let text = pattern.text();
    let is_valid = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._*?".contains(c));
    (!is_valid).then(|| format!("{text:?} is not a name: write it with no namespace, and * or ? for what varies"))
}

fn selector_flaw(ClaimSelector { name_label, labels, wiped }: &ClaimSelector) -> Option<String> {
    if !syntax::is_label_key(name_label) {
        return Some(format!("{name_label:?} is not the key of a label"));
    }
    let is_common = name_label.starts_with("app.kubernetes.io/") || COMMON_LABELS.contains(&name_label.as_str());
    if is_common && labels.is_empty() {
        return Some(format!("other apps' claims have {name_label:?} too: add labels that only this operator sets"));
    }
    if wiped.iter().flat_map(|wiped| &wiped.finalizer).any(|finalizer| finalizer.text().is_empty()) {
        return Some("no finalizer has an empty name: leave it out if the operator always wipes the claims".into());
    }
    let exceptions = wiped.iter().flat_map(|wiped| [&wiped.unless_annotated, &wiped.unless_labelled]);
    [labels].into_iter().chain(exceptions).find_map(key_flaw)
}

fn key_flaw(Patterns(patterns): &Patterns) -> Option<String> {
    let key = patterns.keys().find(|key| !syntax::is_label_key(key))?;
    Some(format!("{key:?} is not the key of a label or an annotation. Only a value can be a pattern"))
}
