//! Which requests the API server sends, and which of those it refuses when no replica answers: docs/outages.md as code.

use super::condition::{Case, Condition, all, any, either};
use super::guardrails;
use super::questions as is;
use crate::model::RuleId;
use crate::policy::Mode;

/// The entries of the registration that are called. Their selectors and rules are in the chart's webhook.yaml.
pub fn entries(case: &Case) -> Vec<String> {
    let is_delete = case.request.is_delete();
    if case.namespace.is_some_and(crate::model::Object::is_ephemeral_namespace) {
        return Vec::from_iter((is_delete && ephemeral().holds(case)).then(|| "ephemeral".into()));
    }
    let shared = [("critical", critical()), ("ordinary", ordinary()), ("claims", claims())];
    let shared = shared.into_iter().filter(|(_, condition)| condition.holds(case)).map(|(name, _)| name.into());
    let own = case.policy.guardrails().enumerate().filter(|(_, it)| {
        let is_selected = it.needs_namespace()
            && !it.is_freeze()
            && it.covers_namespace(case.namespace)
            && is::in_closed_group().holds(case);
        is_delete && is_selected && guardrail().holds(&Case { guardrail: Some(it), ..*case })
    });
    let is_asked = case.policy.undo.enabled || (case.policy.has_trail() && case.request.object.key.is_pvc());
    let followers = (is_delete && is_asked && followers().holds(case)).then(|| "followers".into());
    shared.chain(followers).chain(own.map(|(n, _)| format!("guardrail-{n}"))).collect()
}

/// The same as `intercepted` and `worth_blocking`, in the order that an ordinary request leaves soonest.
pub fn critical() -> Condition {
    with_guardrails(all([worth_blocking(), live(), any([is::delete(), suspect_update()]), !claims()]))
}

pub fn ordinary() -> Condition {
    with_guardrails(all([intercepted(), !worth_blocking(), !claims()]))
}

pub fn ephemeral() -> Condition {
    with_guardrails(all([live(), intercepted_delete()]))
}

/// With undo on, the delete of a claim whose volume may have to be kept, whoever sends it. An override is the way past an outage.
pub fn claims() -> Condition {
    let is_left_out = any([is::in_own_namespace(), is::ephemeral_claim(), is::overridden()]);
    with_undo(all([is::pvc(), is::delete(), is::not_terminating(), is::bound(), !is_left_out]))
}

fn with_undo(condition: Condition) -> Condition {
    let cel = format!(r#"{{{{ if include "gcguard.hasUndo" . }}}}{}{{{{ else }}}}false{{{{ end }}}}"#, condition.cel);
    Condition::new(cel, move |case| case.policy.undo.enabled && condition.holds(case))
}

/// The control plane's deletes that no rule is about, but that take something which no controller makes again.
pub fn followers() -> Condition {
    let is_unique = any([is::pvc(), all([is::collected(), any([is::secret(), is::uncontrolled()])])]);
    all([is::by_control_plane(), live(), is_unique, !claims(), with_guardrails(!intercepted_delete())])
}

/// For a guardrail with a `namespaceSelector`. CEL cannot see a namespace's labels, so it has an entry of its own.
pub fn guardrail() -> Condition {
    all([guardrails::this_covers(), live(), !system(), !is::trimmed_history(), !guardrails::this_is_lifted()])
}

fn with_guardrails(condition: Condition) -> Condition {
    guardrails::looked_up(&all([is::delete(), live()]), condition)
}

/// Whether a rule could refuse the request.
fn intercepted() -> Condition {
    all([live(), either(is::delete(), intercepted_delete(), all([suspect_update(), !is::by_control_plane()]))])
}

fn live() -> Condition {
    all([!is::never_intercepted(), is::not_terminating()])
}

fn intercepted_delete() -> Condition {
    // Only `protected` applies to the control plane, and a Namespace or a CRD may hold a protected object.
    let may_be_protected = any([is::labelled_protect(), is::namespace_or_crd(), guardrails::any_covers()]);
    // The canary is there to be refused in a dry run. Its real delete is part of an uninstall.
    all([any([!is::by_control_plane(), may_be_protected]), !is::real_delete_of_canary()])
}

/// What `takeover` or `foreign-metadata` could refuse.
fn suspect_update() -> Condition {
    any([all([is::owned(), !is::keeping_owner()]), is::by_second_pulumi_manager(), is::removing_metadata()])
}

fn worth_blocking() -> Condition {
    let cannot_be_undone = any([is::labelled_protect(), is::namespace_or_crd(), is::tracker(), may_wipe_data()]);
    let marked = any([all([is::delete(), cannot_be_undone]), all([is::owned(), is::uncontrolled()]), is::contested()]);
    let held = any([all([marked, !is::overridden()]), all([guardrails::any_holds(), !is::trimmed_history()])]);
    all([held, is::in_closed_group(), !system(), !is::own_cluster_object()])
}

/// The delete of a claim that `data-loss` could refuse.
fn may_wipe_data() -> Condition {
    let claim = all([is::pvc(), is::bound(), !is::ephemeral_claim()]);
    let denies = r#"include "gcguard.anyRuleDenies" (list . "data-loss")"#;
    let cel = format!("{{{{ if {denies} }}}}{}{{{{ else }}}}false{{{{ end }}}}", claim.cel);
    Condition::new(cel, move |case| {
        case.policy.mode == Mode::Enforce && case.policy.may_deny(RuleId::DataLoss) && claim.holds(case)
    })
}

/// What the cluster needs in order to bring a replica back.
fn system() -> Condition {
    any([is::by_control_plane(), is::by_node_or_system_user(), is::in_system_namespace()])
}
