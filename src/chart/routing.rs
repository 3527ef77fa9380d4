//! Which requests the API server sends, and which of those it refuses when no replica answers: docs/outages.md as code.
//!
//! Each public condition belongs to one entry of the chart's webhook.yaml, whose `rules` have already picked the operation.
//! Deletes and updates have separate entries because up to Kubernetes 1.33 a request pays for the whole length of a condition,
//! even for the branches that it does not take:
//! <https://github.com/google/cel-go/blob/v0.23.2/cel/program.go> (`progGen`).

use super::condition::{Case, Condition, all, any, either, if_policy};
use super::guardrails;
use super::overwrites::overwrite;
use super::questions as is;
use crate::model::{Object, RuleId};
use crate::policy::{Mode, Policy};

/// The names of the entries that the API server should call. This stands in for their `rules` and selectors too.
pub fn entries(case: &Case) -> Vec<String> {
    let is_ephemeral = case.namespace.is_some_and(Object::is_ephemeral_namespace);
    let candidates = match (case.request.is_delete(), is_ephemeral) {
        (true, false) => vec![("critical", critical_delete()), ("ordinary", ordinary_delete()), ("claims", claims())],
        (true, true) => vec![("ephemeral", ephemeral_delete())],
        (false, false) => vec![("critical-update", critical_update()), ("ordinary-update", ordinary_update())],
        (false, true) => Vec::new(),
    };
    let matching = candidates.into_iter().filter(|(_, condition)| condition.holds(case));
    let mut names: Vec<String> = matching.map(|(name, _)| name.into()).collect();
    if case.request.is_delete() && !is_ephemeral && is::in_closed_group().holds(case) {
        names.extend(guardrail_entries(case));
    }
    if case.secret.is_some() && case.policy.undo.enabled && !is_ephemeral && overwrite().holds(case) {
        names.push("secrets".into());
    }
    names
}

fn guardrail_entries(case: &Case) -> Vec<String> {
    let mut names = Vec::new();
    for (position, candidate) in case.policy.guardrails().enumerate() {
        let has_entry = candidate.needs_namespace() && !candidate.is_freeze();
        let for_entry = Case { guardrail: Some(candidate), ..*case };
        if has_entry && candidate.covers_namespace(case.namespace) && guardrail().holds(&for_entry) {
            names.push(format!("guardrail-{position}"));
        }
    }
    names
}

/// A delete that is refused in an outage.
pub fn critical_delete() -> Condition {
    all([reviewable(), guardrails::looked_up(all([risky_delete(), may_fail_closed()])), !claims()])
}

/// Every other delete that a rule could refuse, or that the trail or undo has to see.
pub fn ordinary_delete() -> Condition {
    let is_sent = either(
        is::by_control_plane(),
        any([may_be_protected(), lost_in_a_cascade()]),
        !all([risky_delete(), in_fail_closed_scope()]),
    );
    all([reviewable(), !is::real_delete_of_canary(), guardrails::looked_up(is_sent), !claims()])
}

/// A delete in an ephemeral namespace, where nothing fails closed.
pub fn ephemeral_delete() -> Condition {
    let is_sent = any([!is::by_control_plane(), may_be_protected()]);
    all([reviewable(), !is::real_delete_of_canary(), guardrails::looked_up(is_sent)])
}

/// With undo on, the delete of a claim whose volume may have to be kept, whoever sends it. It is refused in an outage, unless
/// the claim has an override.
pub fn claims() -> Condition {
    let is_left_out = any([is::in_own_namespace(), is::ephemeral_claim(), is::overridden_for_delete()]);
    with_undo(all([is::pvc(), is::not_terminating(), is::bound(), !is_left_out]))
}

/// For a guardrail with a `namespaceSelector`. CEL cannot see a namespace's labels, so it has an entry of its own.
pub fn guardrail() -> Condition {
    all([
        guardrails::this_covers(),
        reviewable(),
        !is::by_control_plane(),
        !needed_for_recovery(),
        !is::trimmed_history(),
        !guardrails::this_is_lifted(),
    ])
}

/// An update that is refused in an outage.
pub fn critical_update() -> Condition {
    all([suspect_update(), reviewable(), risky_update(), may_fail_closed()])
}

/// Every other update that a rule could refuse.
pub fn ordinary_update() -> Condition {
    all([suspect_update(), reviewable(), !is::by_control_plane(), !all([risky_update(), in_fail_closed_scope()])])
}

fn reviewable() -> Condition {
    all([!is::never_intercepted(), is::not_terminating()])
}

/// Only `protected` applies to the control plane, and a Namespace or a CRD may hold a protected object.
fn may_be_protected() -> Condition {
    any([is::labelled_protect(), is::namespace_or_crd(), guardrails::any_covers()])
}

/// What the control plane deletes after another delete, and no controller makes again. The trail records such claims, and
/// undo also saves the Secrets and the uncontrolled objects that are garbage collected.
fn lost_in_a_cascade() -> Condition {
    let is_recorded = r#"or (include "gcguard.hasUndo" .) (dig "trail" true .Values.policy)"#;
    any([
        if_policy(is_recorded, |policy| policy.undo.enabled || policy.has_trail(), is::pvc()),
        with_undo(all([is::collected(), any([is::secret(), is::uncontrolled()])])),
    ])
}

/// What `takeover` or `foreign-metadata` could refuse. Nearly every update fails this, so it is tested first.
fn suspect_update() -> Condition {
    any([all([is::owned(), !is::keeping_owner()]), is::by_second_pulumi_manager(), is::removing_metadata()])
}

/// A delete that is worse to let through unjudged than to delay.
fn risky_delete() -> Condition {
    let is_marked = any([is::labelled_protect(), is::namespace_or_crd(), is::tracker(), may_wipe_data(), claimed()]);
    any([all([is_marked, !is::overridden_for_delete()]), all([guardrails::any_holds(), !is::trimmed_history()])])
}

fn risky_update() -> Condition {
    all([claimed(), !is::overridden_for_update()])
}

/// The object's own metadata shows that a rule may refuse the requester: it names an owner, or two Pulumi resources manage it.
fn claimed() -> Condition {
    any([all([is::owned(), is::uncontrolled()]), is::contested()])
}

/// The delete of a claim or a holder that `data-loss` could refuse.
fn may_wipe_data() -> Condition {
    if_policy(
        r#"include "gcguard.anyRuleDenies" (list . "data-loss")"#,
        |policy| policy.mode == Mode::Enforce && policy.may_deny(RuleId::DataLoss),
        any([all([is::pvc(), is::bound(), !is::ephemeral_claim()]), is::holder()]),
    )
}

/// An outage never blocks the control plane.
fn may_fail_closed() -> Condition {
    all([!is::by_control_plane(), in_fail_closed_scope()])
}

fn in_fail_closed_scope() -> Condition {
    all([is::in_closed_group(), !needed_for_recovery(), !is::own_cluster_object()])
}

/// The requests, besides the control plane's, that the cluster needs in order to bring a replica back.
fn needed_for_recovery() -> Condition {
    any([is::by_node_or_system_user(), is::in_system_namespace()])
}

fn with_undo(condition: Condition) -> Condition {
    if_policy(r#"include "gcguard.hasUndo" ."#, |policy: &Policy| policy.undo.enabled, condition)
}
