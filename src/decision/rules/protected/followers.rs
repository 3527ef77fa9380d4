//! What is protected and would follow the request's object: by garbage collection, a deploy tool's finalizer or a
//! StatefulSet's scale-down. Its own delete comes when nothing can be taken back, and would be refused over and over.

use super::{Case, check as check_own, take_label_off};
use crate::decision::impact::{Edge, Goal, Impact, Taken};
use crate::decision::rules::scale_down::ScaleDown;
use crate::formats::text::count;
use crate::model::shell::{kubectl, to_delete_anyway};
use crate::model::{
    Action, Finding, Known, Message, Object, ObjectKey, Request, RuleId, Summary, User, collect_facts, message,
};
use crate::tools::adapter;

/// An object whose delete would be refused, and the guardrails behind that.
struct Refused<'a> {
    object: &'a Object,
    guardrails: Vec<String>,
}

pub fn check(case: &Case) -> Known<Option<Finding>> {
    // The control plane's delete is itself one that follows.
    if case.request.user.is_control_plane() {
        return Ok(None);
    }
    if !case.request.is_delete() {
        return check_scale_down(case);
    }
    let impact = case.impact(Goal::Protected(case.now))?;
    let followers = impact.taken.values().filter(|taken| is_deleted_by_itself(case, &impact, taken));
    let refused = collect_facts(followers.map(|taken| refusal(case, &taken.object, deleter(case, taken)?)))?;
    let refused: Vec<Refused> = refused.into_iter().flatten().collect();
    let Some(first) = refused.first() else { return impact.require_complete().map(|()| None) };

    // An override on this object is gone by the time that a labelled follower is deleted, so it cannot lift the finding. Past
    // a guardrail it can, since it then takes the right to override that guardrail.
    let labelled = refused.iter().find(|it| it.guardrails.is_empty());
    let mut remedy = match labelled {
        Some(Refused { object, .. }) => take_label_off(object),
        None => message!["Delete what is protected first. ", to_delete_anyway(case.object)],
    };
    if impact.way_to(&first.object.key).last().is_some_and(|step| step.edge == Edge::OwnerReference) {
        remedy = message!["To leave what it owns in place, delete it with --cascade=orphan. ", remedy];
    }
    let finding = listing(&format!("Deleting {}", case.object.key), &refused, remedy);
    Ok(Some(Finding { is_beyond_override: labelled.is_some(), ..finding }))
}

fn check_scale_down(case: &Case) -> Known<Option<Finding>> {
    let Some(ScaleDown { claims, .. }) = ScaleDown::of(case)? else { return Ok(None) };
    let key = &case.object.key;
    let claims = claims
        .into_iter()
        .filter(|claim| Goal::Protected(case.now).may_be_met_by(claim, case.facts.index(), case.policy));
    let claims = collect_facts(claims.map(|claim| case.facts.object(&claim)))?;
    let refused = collect_facts(claims.iter().flatten().map(|claim| refusal(case, claim, User::garbage_collector())))?;
    let refused: Vec<Refused> = refused.into_iter().flatten().collect();
    if refused.is_empty() {
        return Ok(None);
    }
    let retain = r#"{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}"#;
    let remedy = message![
        "To scale down, and leave the claims for you to delete, first run ",
        kubectl("patch", key, &["-p", retain])
    ];
    Ok(Some(Finding { is_beyond_override: true, ..listing(&format!("Scaling {key} down"), &refused, remedy) }))
}

/// What goes with its Namespace or CRD is for the rules on those.
fn is_deleted_by_itself(case: &Case, impact: &Impact, Taken { object, edge, .. }: &Taken) -> bool {
    let namespace = ObjectKey::of_namespace(object.key.namespace());
    matches!(edge, Edge::OwnerReference | Edge::Deploys | Edge::Finalizer)
        && namespace != case.object.key
        && !(impact.taken.contains_key(&namespace) && *edge == Edge::OwnerReference)
}

fn deleter(case: &Case, Taken { with, edge, .. }: &Taken) -> Known<User> {
    let owner = if *edge == Edge::Deploys { case.facts.owner_behind(with, case.request)? } else { None };
    let controller = owner.and_then(|it| adapter(it.id.tool).planner.controller(&it, case.finder.settings()));
    Ok(controller.unwrap_or_else(User::garbage_collector))
}

fn refusal<'a>(case: &Case, object: &'a Object, deleter: User) -> Known<Option<Refused<'a>>> {
    let delete = Request::delete(object.clone(), None, deleter);
    let Some(finding) = check_own(&Case::new(&delete, case.facts, case.policy, case.now, None))? else {
        return Ok(None);
    };
    let namespace = case.facts.namespace(object.key.namespace())?;
    let is_overridden = delete.written_override().is_some_and(|it| it.is_valid(case.now));
    let stands = case.policy.action(&finding, &delete, namespace.as_deref()) == Action::Deny
        && !object.is_terminating()
        && !(is_overridden && finding.guardrails.is_empty());
    Ok(stands.then_some(Refused { object, guardrails: finding.guardrails }))
}

fn listing(what: &str, refused: &[Refused], remedy: Message) -> Finding {
    let start = Summary::predicting(what, format!("delete {} with it:", count(refused.len(), "protected object")));
    let names = refused.iter().map(|Refused { object, guardrails }| match guardrails.first() {
        Some(name) => format!("{} (guardrail {name})", object.key),
        None => object.key.to_string(),
    });
    let mut guardrails: Vec<String> = refused.iter().flat_map(|it| it.guardrails.clone()).collect();
    guardrails.sort_unstable();
    guardrails.dedup();
    Finding {
        at_stake: refused.iter().map(|it| it.object.key.clone()).collect(),
        takes_protected: true,
        guardrails,
        ..Finding::listing(RuleId::Protected, start, names, refused.len(), remedy)
    }
}
