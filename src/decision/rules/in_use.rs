//! `in-use`: an owner that stays is pruning what a wanted workload's template, or a wanted binding, still names.

use std::sync::Arc;

use super::{Case, Rule, way_out};
use crate::decision::claims::{Claim, Senders};
use crate::formats::text::NAMED;
use crate::model::{Detail, EntryState, Finding, Gap, Known, ObjectKey, Owner, RuleId, collect_facts, message};
use crate::tools::{Backing, PruneStyle, status};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::InUse) };

/// How many of those that name the object are read.
const MAX_USERS: usize = 4 * NAMED;

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let key = &case.object.key;
    let mut users = case.facts.index().users(key);
    // What has a controller is made again.
    if users.is_empty() || case.object.has_controller() {
        return Ok(None);
    }
    let claims = case.claims()?;
    let Some(pruner) = claims.pruning().find(|claim| is_pruning(case, claim)) else { return Ok(None) };
    users.truncate(MAX_USERS);
    let users =
        collect_facts(users.into_iter().map(|user| Ok(wanted_by(case, &user, pruner)?.map(|owner| (user, owner)))))?;
    let (users, owners): (Vec<ObjectKey>, Vec<Arc<Owner>>) = users.into_iter().flatten().unzip();
    if users.is_empty() {
        return Ok(None);
    }
    let start = format!("{} is pruning {key}, which is still named by", pruner.owner.id);
    // The API server fills a missing serviceAccountName in again from the deprecated `serviceAccount`.
    let mend = if key.is("", "ServiceAccount") { "set serviceAccountName to default" } else { "drop the reference" };
    let is_child = |owner: &Arc<Owner>| owner.anchor().is_some_and(|anchor| pruner.owner.lists(&anchor.key));
    let caveat = match case.prune_style(pruner) {
        // `mass-teardown` may be holding them.
        Some(_) if owners.iter().all(is_child) => " This ends by itself if the same prune takes their owners too.",
        Some(_) if key.is("", "Secret") => " A forced replacement passes next time.",
        _ => "",
    };
    let remedy = message![format!("Put it back, or {mend}.{caveat} "), way_out(case, claims)];
    Ok(Some(Finding {
        owners: claims.summaries(),
        ..Finding::listing(RuleId::InUse, start, &users, users.len(), remedy)
    }))
}

fn is_pruning(case: &Case, claim: &Claim) -> bool {
    let key = &case.object.key;
    let owner = &claim.owner;
    let could_be_asking = claim.backing == Backing::Leftover || case.is_by_controller();
    let is_hook = owner.records().any(|record| record.lists(key) == Some(EntryState::Hook));
    // Flux does not say what else it prunes. But by now it has deleted those workloads and bindings, unless this is a PVC.
    let users_are_final = case.prune_style(claim).is_none_or(|style| style == PruneStyle::InPasses && !key.is_pvc());
    let is_spared =
        claim.adapter().judge.spares(owner, case.object) && !case.object_status(owner.id.tool).keep_mark_may_be_missed;
    !claim.is_leaving && could_be_asking && !is_hook && users_are_final && !is_spared
}

/// An owner that wants the user as it is, if that still names the object.
fn wanted_by(case: &Case, user: &ObjectKey, pruner: &Claim) -> Known<Option<Arc<Owner>>> {
    // The owners are read first: one that is seen to have caught up has changed the user by then.
    let listers = case.facts.index().listers(user);
    let owners: Vec<_> = listers.iter().map(|id| case.facts.owners(id)).collect();
    if owners.iter().any(|owner| matches!(owner, Err(Gap::Pending))) {
        return Err(Gap::Pending);
    }
    let Some(user) = case.facts.object(user)?.filter(|user| !user.is_terminating()) else { return Ok(None) };
    if !matches!(&user.detail, Detail::Uses(usage) if usage.uses.contains(&case.object.key)) {
        return Ok(None);
    }
    let claims = case.finder.claims(&user, Senders::Nobody)?;
    if claims.is_pruned() {
        return Ok(None);
    }
    let is_final = |claim: &Claim| {
        let own = status(&claim.owner);
        // One that is behind would wait for ever if it has `dependsOn`, since a refused prune keeps the pruner from being ready.
        let is_behind = claim.owner.id != pruner.owner.id && own.is_behind(&status(&pruner.owner));
        !is_behind && !own.has_yet_to_apply(&user.key)
    };
    Ok(claims.wanting(is_final)?.first().map(|claim| claim.owner.clone()))
}
