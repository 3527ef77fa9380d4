//! What the routing asks about guardrails. They are in the user's values, so the chart's `_guardrails.tpl` writes them out.

use super::condition::{Case, Condition};
use super::questions::{FULL_KIND, has_override, inheriting_labels, named};
use crate::model::names;
use crate::policy::{Guardrail, Pattern};

/// The authorization checks that fit in an expression's budget.
const MAX_CHECKS: usize = 2;
const IF_ANY: &str = r#"{{ if include "gcguard.guardrails" . | fromJsonArray }}"#;

/// Leaving aside their `namespaceSelector`s.
fn covering<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Guardrail> {
    let request = case.request;
    case.policy.guardrails().filter(move |guardrail| request.is_delete() && guardrail.may_cover(&request.object))
}

/// Gives `condition` the names of the guardrails that cover the object, as `guardrails`. A guardrail is a row of text: its
/// name, kinds, namespaces, namespace patterns and label requirements. A freeze, and one with a `namespaceSelector`, has an
/// empty name. That of one which takes two people starts with `!`.
pub fn looked_up(when: &Condition, condition: Condition) -> Condition {
    let (when, inherits, inner) = (&when.cel, inheriting_labels().cel, &condition.cel);
    let cel = format!(
        r#"{IF_ANY}[{{{{ include "gcguard.guardrails.kindTest" . }}}}{when} ?
        {{{{ include "gcguard.guardrails.rows" . }}}}.map(row, row.split(' ')).filter(row,
        (row[1] == '' ? row[4] == '' || !({inherits}) :
            row[1].contains(request.kind.kind) &&
            (request.kind.kind in row[1].split(',') || {FULL_KIND} in row[1].split(','))) &&
        (row[2] == '' && row[3] == '' || has(request.namespace) && (request.namespace in row[2].split(',') ||
            row[3] != '' && row[3].split(',').exists(pattern, request.namespace.startsWith(pattern.replace('*', ''))))) &&
        (row[4] == '' || row[4].split(';').all(text, [text.split(':')].all(label, (label[1] in ['In', 'Exists']) ==
            (has(oldObject.metadata.labels) && label[0] in oldObject.metadata.labels &&
            (label[1].contains('Exist') || oldObject.metadata.labels[label[0]] in label[2].split(',')))))))
        .map(row, row[0]) : []].all(guardrails,
        {{{{ end }}}}{inner}{IF_ANY}){{{{ end }}}}"#
    );
    Condition::new(cel, move |case| condition.holds(case))
}

fn if_any(cel: &str) -> String {
    format!("{IF_ANY}{cel}{{{{ else }}}}false{{{{ end }}}}")
}

pub fn any_covers() -> Condition {
    Condition::new(if_any("size(guardrails) > 0"), |case| covering(case).next().is_some())
}

/// Of those with no entry of their own, one covers the object, and no override lifts them all. CEL has no clock and no
/// hash, so it leaves a freeze to the replicas, and cannot tell that a second person has signed.
pub fn any_holds() -> Condition {
    let cel = format!(
        "[guardrails.filter(name, name != '')].all(names, size(names) > 0 && (size(names) > {MAX_CHECKS} ||
        !({} &&
        names.all(name, !name.startsWith('!') && {}))))",
        overridden(),
        may_override("name"),
    );
    Condition::new(if_any(&cel), |case| {
        let holding: Vec<_> = covering(case).filter(|it| !it.needs_namespace() && !it.is_freeze()).collect();
        holding.len() > MAX_CHECKS || !holding.iter().all(|guardrail| is_lifted(guardrail, case))
    })
}

/// The entry's `objectSelector` has seen to the labels.
pub fn this_covers() -> Condition {
    let (bare, full) = (named("request.kind.kind", "$bare"), named(FULL_KIND, "$full"));
    let (inherits, namespaces) = (inheriting_labels().cel, named("request.namespace", "."));
    let cel = format!(
        r#"{{{{ $bare := list }}}}{{{{ $full := list }}}}{{{{ range .guardrail.kinds -}}}}
        {{{{ if contains "." . }}}}{{{{ $full = append $full . }}}}{{{{ else }}}}{{{{ $bare = append $bare . }}}}{{{{ end }}}}
        {{{{- end }}}}{{{{ if .guardrail.kinds }}}}({bare} || {full})
        {{{{- else if include "gcguard.requirements" .guardrail.selector | fromJsonArray }}}}!({inherits})
        {{{{- else }}}}true{{{{ end }}}}
        {{{{- with .guardrail.namespaces }}}} && {namespaces}{{{{ end }}}}"#
    );
    Condition::new(cel, |case| case.guardrail.is_some_and(|guardrail| guardrail.may_cover(&case.request.object)))
}

pub fn this_is_lifted() -> Condition {
    let (overridden, may) = (overridden(), may_override("{{ toJson .guardrail.name }}"));
    let cel = format!("{{{{ if .guardrail.twoPeople }}}}false{{{{ else }}}}{overridden} &&\n{may}{{{{ end }}}}");
    Condition::new(cel, |case| case.guardrail.is_some_and(|guardrail| is_lifted(guardrail, case)))
}

fn is_lifted(guardrail: &Guardrail, case: &Case) -> bool {
    !guardrail.two_people
        && case.request.written_override().is_some()
        && Pattern::any(case.overridable, &guardrail.name)
}

fn overridden() -> String {
    has_override(&format!("'{}'", names::ALLOW_DELETE))
}

fn may_override(name: &str) -> String {
    format!("authorizer.group('gcguard.dev').resource('guardrails').name({name}).check('override').allowed()")
}
