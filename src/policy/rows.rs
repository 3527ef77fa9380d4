//! The checks of a row under `kinds`. Each refuses a row that would do nothing, or far more than its writer meant.

use super::syntax;
use crate::model::ObjectKey;
use crate::model::kinds::{self, Claims, Declaration, Fixed, KindName, Mark, Patterns, Row};

/// Each flaw, with the path of its field within the row.
pub fn flaws(row: &Row) -> Vec<(String, String)> {
    let mut flaws = Vec::new();
    let mut report = |field: &str, cause: Option<String>| flaws.extend(cause.map(|cause| (field.to_owned(), cause)));
    report("kind", kind_flaw(row));
    if row.fixed != Fixed::default() {
        report("fixed", Some("only a built-in row can have \"fixed\"".into()));
    }
    for (n, mark) in row.marks.iter().enumerate() {
        report(&format!("marks.{n}"), mark_flaw(&row.kind, mark));
    }
    for (n, claims) in row.claims.iter().enumerate() {
        report(&format!("claims.{n}"), claims_flaw(claims));
    }
    flaws
}

fn kind_flaw(row: &Row) -> Option<String> {
    let KindName { group, kind } = &row.kind;
    let names_one_kind = row.role.is_some() || !row.claims.is_empty();
    let says_something = names_one_kind || !row.marks.is_empty() || row.churns.is_some() || row.saved.is_some();
    if !says_something && !row.replace && row.fixed == Fixed::default() {
        return Some("this row says nothing: give it role, marks, claims, churns or saved".into());
    }
    if !row.kind.is_wildcard() {
        let is_never_seen = ObjectKey::new(group, kind, "", "").is_never_intercepted();
        if is_never_seen {
            return Some(format!("gcguard never sees the delete of a {kind}"));
        }
        // A kind can be in lower case, as Zalando's is. In any other row, that is more likely a resource's name.
        let is_built_in = kinds::built_in().iter().any(|built_in| built_in.kind == row.kind);
        return if is_built_in { None } else { syntax::kind_flaw(&row.kind.to_string()) };
    }
    if names_one_kind {
        Some("role and claims are about one kind, so this row cannot have a star".into())
    } else if group.is_empty() {
        (row.churns.is_some() || row.saved.is_some()).then(|| "a row for every kind can have only marks".into())
    } else {
        (!syntax::is_name(group, "-.")).then(|| format!("{group:?} is not the name of an API group"))
    }
}

fn mark_flaw(kind: &KindName, mark: &Mark) -> Option<String> {
    let has_keys = !mark.labels.is_empty() || !mark.annotations.is_empty();
    let has_condition =
        has_keys || [&mark.name, &mark.account].into_iter().flatten().any(|pattern| !pattern.matches_all());
    if !has_condition {
        return Some("this mark would fit every object: give it labels, annotations, a name or an account".into());
    }
    match mark.declares {
        Declaration::Expiry if !has_keys => {
            Some("an expiry needs the label or the annotation that holds its time".into())
        }
        Declaration::Retirement if !kind.covers("", "PersistentVolumeClaim") => {
            Some("only a PersistentVolumeClaim can be marked for retirement".into())
        }
        _ => key_flaw(&mark.labels).or_else(|| key_flaw(&mark.annotations)),
    }
}

fn claims_flaw(Claims { name_label, labels, wiped }: &Claims) -> Option<String> {
    if !syntax::is_label_key(name_label) {
        return Some(format!("{name_label:?} is not the key of a label"));
    }
    let exceptions = wiped.iter().flat_map(|wiped| [&wiped.unless_annotated, &wiped.unless_labelled]);
    [labels].into_iter().chain(exceptions).find_map(key_flaw)
}

fn key_flaw(Patterns(patterns): &Patterns) -> Option<String> {
    let key = patterns.keys().find(|key| !syntax::is_label_key(key))?;
    Some(format!("{key:?} is not the key of a label or an annotation. Only a value can be a pattern"))
}
