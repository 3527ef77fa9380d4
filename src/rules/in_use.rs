//! `in-use`: an owner that stays is pruning what a wanted workload's template, or a wanted binding, still names.

use super::contents::all;
use super::{Case, way_out};
use crate::claims::{Claim, Senders};
use crate::model::{Detail, EntryState, Finding, Known, ObjectKey, RuleId};
use crate::text::{NAMED, first_few};
use crate::tools::{Backing, Pace};

/// How many of those that name the object are read.
const MAX_USERS: usize = 4 * NAMED;

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let (key, mut users) = (&case.object.key, case.facts.leads().users(&case.object.key));
    // What has a controller is made again.
    if users.is_empty() || case.object.has_controller() {
        return Ok(None);
    }
    let claims = case.claims()?;
    let Some(pruner) = claims.pruning().find(|claim| is_pruning(case, claim)) else { return Ok(None) };
    users.truncate(MAX_USERS);
    let users = all(users.into_iter().map(|user| Ok(still_needs_it(case, &user)?.then_some(user))))?;
    let users: Vec<ObjectKey> = users.into_iter().flatten().collect();
    if users.is_empty() {
        return Ok(None);
    }
    let names = first_few(&users, users.len());
    let summary = format!("{} is pruning {key}, which is still named by {names}.", pruner.owner.id);
    let remedy = format!("Put it back in the source, or take the reference out. {}", way_out(case, claims));
    Ok(Some(Finding { owners: claims.summaries(), ..Finding::new(RuleId::InUse, summary, remedy) }))
}

fn is_pruning(case: &Case, claim: &Claim) -> bool {
    let (key, owner) = (&case.object.key, &claim.owner);
    let could_be_asking = claim.backing == Backing::Leftover || case.request.user.service_account().is_some();
    let is_hook = owner.records().any(|record| record.lists(key) == Some(EntryState::Hook));
    // Flux does not say what else it prunes. But by now it has deleted those workloads and bindings, unless this is a PVC.
    let users_are_final = case.pace(claim).is_none_or(|pace| pace == Pace::InPasses && !key.is_pvc());
    !claim.is_leaving
        && could_be_asking
        && !is_hook
        && users_are_final
        && !claim.adapter().judge.spares(owner, case.object)
}

fn still_needs_it(case: &Case, user: &ObjectKey) -> Known<bool> {
    let Some(user) = case.facts.object(user)?.filter(|user| !user.is_terminating()) else { return Ok(false) };
    if !matches!(&user.detail, Detail::Uses(usage) if usage.uses.contains(&case.object.key)) {
        return Ok(false);
    }
    let claims = case.finder.claims(&user, Senders::Nobody)?;
    let is_final = |claim: &Claim| !claim.adapter().judge.has_yet_to_apply(&claim.owner, &user.key);
    Ok(!claims.is_pruned() && !claims.wanting(is_final)?.is_empty())
}
