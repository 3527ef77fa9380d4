//! What the routing asks about guardrails. They are in the user's values, so the chart's `_guardrails.tpl` writes them out.

use super::condition::{Case, Condition, if_policy};
use super::questions::{FULL_KIND, inheriting_labels, named, overridden_for_delete};
use crate::policy::{Guardrail, Pattern, Policy};

/// How many authorization checks fit in an expression's cost budget. Each costs 350,000 of 1,000,000:
/// <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/cel/library/cost.go>.
const MAX_CHECKS: usize = 2;
const HAS_GUARDRAILS: &str = r#"include "gcguard.guardrails" . | fromJsonArray"#;

/// The guardrails that the registration knows.
pub fn registered(policy: &Policy) -> impl Iterator<Item = &Guardrail> {
    policy.guardrails().filter(|guardrail| !guardrail.is_about_access())
}

/// Those of them that cover the object, leaving aside their `namespaceSelector`s.
fn covering<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Guardrail> {
    let object = &case.request.object;
    registered(case.policy).filter(move |guardrail| guardrail.may_cover(object))
}

/// Gives `condition` the CEL variable `guardrails`: the names of those that cover the object. CEL has no `let`, so the
/// variable is bound by `[VALUE].all(guardrails, CONDITION)`.
///
/// The chart writes each guardrail as a row of five words: its name, kinds, namespaces, namespace patterns and label
/// requirements. A freeze has an empty name, and so has a guardrail with a `namespaceSelector`. The name of one that takes two
/// people starts with `!`.
pub fn looked_up(condition: Condition) -> Condition {
    let inherits_labels = inheriting_labels().cel;
    let kind_matches = format!(
        "(row[1] == '' ? row[4] == '' || !({inherits_labels}) :
        row[1].contains(request.kind.kind) &&
        (request.kind.kind in row[1].split(',') || {FULL_KIND} in row[1].split(',')))"
    );
    let namespace_matches =
        "(row[2] == '' && row[3] == '' || has(request.namespace) && (request.namespace in row[2].split(',') ||
        row[3] != '' && row[3].split(',').exists(pattern, request.namespace.startsWith(pattern.replace('*', '')))))";
    // Each requirement is KEY:OPERATOR:VALUES.
    let labels_match =
        "(row[4] == '' || row[4].split(';').all(text, [text.split(':')].all(label, (label[1] in ['In', 'Exists']) ==
        (has(oldObject.metadata.labels) && label[0] in oldObject.metadata.labels &&
        (label[1].contains('Exist') || oldObject.metadata.labels[label[0]] in label[2].split(','))))))";

    let may_name_kind = r#"{{ include "gcguard.guardrails.kindTest" . }}"#;
    let rows = r#"{{ include "gcguard.guardrails.rows" . }}"#;
    let if_any = format!("{{{{ if {HAS_GUARDRAILS} }}}}");
    let end_if = "{{ end }}";
    let inner = &condition.cel;
    let cel = format!(
        "{if_any}[{may_name_kind} ?
        {rows}.map(row, row.split(' ')).filter(row,
        {kind_matches} &&
        {namespace_matches} &&
        {labels_match})
        .map(row, row[0]) : []].all(guardrails,
        {end_if}{inner}{if_any}){end_if}"
    );
    Condition::new(cel, move |case| condition.holds(case))
}

fn if_any_exists(condition: Condition) -> Condition {
    if_policy(HAS_GUARDRAILS, |policy| registered(policy).next().is_some(), condition)
}

/// Only for use inside [`looked_up`].
pub fn any_covers() -> Condition {
    if_any_exists(Condition::new("size(guardrails) > 0", |case| covering(case).next().is_some()))
}

/// A guardrail with no entry of its own covers the object, and the requester's override does not lift it. Only for use inside
/// [`looked_up`].
///
/// CEL has no clock, so freezes are left to the replicas. It has no hash either, so it cannot check a second person's signature.
pub fn any_holds() -> Condition {
    let has_override = overridden_for_delete().cel;
    let is_authorized = may_override("name");
    let cel = format!(
        "size(guardrails) > 0 &&
        [guardrails.filter(name, name != '')].all(names, size(names) > 0 && (size(names) > {MAX_CHECKS} ||
        !({has_override} &&
        names.all(name, !name.startsWith('!') && {is_authorized}))))"
    );
    if_any_exists(Condition::new(cel, |case| {
        let holding: Vec<_> =
            covering(case).filter(|guardrail| !guardrail.needs_namespace() && !guardrail.is_freeze()).collect();
        holding.len() > MAX_CHECKS || !holding.iter().all(|guardrail| is_lifted(guardrail, case))
    }))
}

/// In a guardrail's own entry: its kinds and namespaces cover the object. The entry's `objectSelector` has checked the labels.
pub fn this_covers() -> Condition {
    let split_kinds = r#"{{ $bare := list }}{{ $full := list }}{{ range .guardrail.kinds -}}
        {{ if contains "." . }}{{ $full = append $full . }}{{ else }}{{ $bare = append $bare . }}{{ end }}
        {{- end }}"#;
    let has_bare_kind = named("request.kind.kind", "$bare");
    let has_full_kind = named(FULL_KIND, "$full");
    let inherits_labels = inheriting_labels().cel;
    let in_namespaces = named("request.namespace", ".");
    let cel = format!(
        r#"{split_kinds}{{{{ if .guardrail.kinds }}}}({has_bare_kind} || {has_full_kind})
        {{{{- else if include "gcguard.requirements" .guardrail.selector | fromJsonArray }}}}!({inherits_labels})
        {{{{- else }}}}true{{{{ end }}}}
        {{{{- with .guardrail.namespaces }}}} && {in_namespaces}{{{{ end }}}}"#
    );
    Condition::new(cel, |case| case.guardrail.is_some_and(|guardrail| guardrail.may_cover(&case.request.object)))
}

/// In a guardrail's own entry: the object has an override, and RBAC lets the requester use it.
pub fn this_is_lifted() -> Condition {
    let has_override = overridden_for_delete().cel;
    let is_authorized = may_override("{{ toJson .guardrail.name }}");
    let cel =
        format!("{{{{ if .guardrail.twoPeople }}}}false{{{{ else }}}}{has_override} &&\n{is_authorized}{{{{ end }}}}");
    Condition::new(cel, |case| case.guardrail.is_some_and(|guardrail| is_lifted(guardrail, case)))
}

fn is_lifted(guardrail: &Guardrail, case: &Case) -> bool {
    !guardrail.two_people
        && case.request.written_override().is_some()
        && Pattern::any(case.overridable, &guardrail.name)
}

/// `name` is CEL for the guardrail's name.
fn may_override(name: &str) -> String {
    format!("authorizer.group('gcguard.dev').resource('guardrails').name({name}).check('override').allowed()")
}
