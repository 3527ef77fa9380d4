//! `handover`: an owner is deleting what a successor is about to take, as after a rename.

use jiff::{SignedDuration, Timestamp};

use super::parent::{arriving, siblings};
use super::{Case, Rule, way_out};
use crate::decision::claims::Claim;
use crate::model::shell::to_delete_anyway;
use crate::model::{Finding, Intent, Known, Message, Object, Owner, OwnerId, Recheck, Request, RuleId, message};
use crate::tools::{Marks, PruneStyle, adapter, status};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::Handover) };

/// How long to wait for a successor that its parent has yet to make. It is short, since a parent that makes the successor in
/// a later sync wave does so only after this delete.
const EXPECTED: SignedDuration = SignedDuration::from_secs(30);
/// The same, where the parent's records do not tell whether it is making one.
const UNANNOUNCED: SignedDuration = SignedDuration::from_secs(5);
/// How long an object that a person has annotated for another release waits for it. The upgrade may need a review first.
const BY_HAND: SignedDuration = SignedDuration::from_hours(24);

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let claims = case.claims()?;
    let key = &case.object.key;
    for claim in claims.pruning().filter(|claim| claim.intent == Intent::Dropping) {
        let old = &claim.owner.id;
        let finding = |successor: String, remedy: Message| {
            let summary = format!("{old} is deleting {key}, which {successor}.");
            Finding { owners: claims.summaries(), ..Finding::new(RuleId::Handover, summary, remedy) }
        };
        if let Some(heir) = promised_to(case, claim)? {
            let remedy = message!["Upgrade that one first, to adopt it. ", way_out(case, claims)];
            return Ok(Some(finding(format!("is annotated for {heir}"), remedy)));
        }
        let Some(anchor) = claim.owner.anchor().filter(|anchor| anchor.is_terminating()) else { continue };
        if let Some(successor) = successor(case, claim, anchor)? {
            let remedy = ends(case, "once that has applied or time is up");
            return Ok(Some(finding(format!("{successor} is about to apply from the same source"), remedy)));
        }
        if let Some((parent, left)) = expecting_parent(case, anchor)? {
            // Argo CD tries a finalizer again when its error changes, and otherwise only at its next resync, minutes
            // away. So the message counts down, and the second look keeps the tries a second apart.
            let remedy = ends(case, &format!("once that has applied or in {:.1} s", left.as_secs_f64()));
            let finding = finding(format!("a child that {parent} has yet to make may take over"), remedy);
            return Ok(Some(Finding { recheck: Recheck::AfterAPause, ..finding }));
        }
    }
    for claim in claims.pruning().filter(|claim| claim.intent == Intent::Unsure && claim.marks == Marks::This) {
        if let Some(old) = predecessor(case, claim)? {
            let summary = format!("{old} may be deleting {key}, which {} has just taken over.", claim.owner.id);
            let remedy = ends(case, "once the old owner has gone or time is up");
            return Ok(Some(Finding { owners: claims.summaries(), ..Finding::new(RuleId::Handover, summary, remedy) }));
        }
    }
    Ok(None)
}

fn ends(case: &Case, when: &str) -> Message {
    message!["This ends by itself, ", when, ". ", to_delete_anyway(case.object)]
}

/// A time that is not known is taken to be now.
fn time_left(case: &Case, limit: SignedDuration, since: Option<Timestamp>) -> SignedDuration {
    since.map_or(limit, |since| limit.saturating_sub(case.now.duration_since(since)))
}

fn is_within(case: &Case, limit: SignedDuration, since: Option<Timestamp>) -> bool {
    time_left(case, limit, since).is_positive()
}

fn is_young(case: &Case, owner: &Owner) -> bool {
    let patience = case.policy.handover.patience();
    owner.anchor().is_some_and(|it| !it.is_terminating() && is_within(case, patience, it.meta.creation_timestamp))
}

fn promised_to(case: &Case, claim: &Claim) -> Known<Option<OwnerId>> {
    // helm-controller can store a release in another namespace than the one that the annotation names.
    if claim.marks != Marks::Other {
        return Ok(None);
    }
    let Some((heir, since)) = case.object_status(claim.owner.id.tool).promised_to else { return Ok(None) };
    let is_waiting = |owner: &Owner| status(owner).can_adopt && !owner.lists(&case.object.key);
    let exists = is_within(case, BY_HAND, since) && case.facts.owners(&heir)?.iter().any(|it| is_waiting(it));
    Ok(exists.then_some(heir))
}

fn successor(case: &Case, claim: &Claim, anchor: &Object) -> Known<Option<OwnerId>> {
    if !is_within(case, case.policy.handover.patience(), anchor.meta.deletion_timestamp) {
        return Ok(None);
    }
    let Some(record) = claim.owner.records().find(|record| record.source.is_some()) else { return Ok(None) };
    case.facts.departure(&claim.owner.id)?;
    for sibling in siblings(case.facts.index(), record) {
        for owner in case.facts.owners(&sibling.owner)? {
            let may_take_it = owner.entries().next().is_none() || owner.lists(&case.object.key);
            let is_due = status(&owner).is_new || only_seems_to_leave(case, &owner)?;
            if is_young(case, &owner) && may_take_it && is_due {
                return Ok(Some(owner.id.clone()));
            }
        }
    }
    Ok(None)
}

/// After a sync with no refresh, Argo CD compares the parent with the commit before, and so reports the new child as one
/// to prune. That child's claim then stops nothing.
fn only_seems_to_leave(case: &Case, owner: &Owner) -> Known<bool> {
    let is_dropped_by_parent = case.claims()?.pruning().any(|claim| claim.owner.id == owner.id && claim.is_leaving);
    Ok(is_dropped_by_parent && !adapter(owner.id.tool).judge.drops(owner, &case.object.key))
}

/// Argo CD's finalizer works from a cache, so it can delete what the successor marked a moment ago. While that one's sync
/// is still running, the delete looks like its own prune.
fn predecessor(case: &Case, claim: &Claim) -> Known<Option<OwnerId>> {
    if !is_young(case, &claim.owner) {
        return Ok(None);
    }
    let source = claim.owner.records().find_map(|record| record.source);
    let is_leaving = |anchor: &Object| {
        anchor.is_terminating() && is_within(case, case.policy.handover.patience(), anchor.meta.deletion_timestamp)
    };
    let records = source.map(|source| case.facts.index().with_source(source)).unwrap_or_default();
    for record in records.iter().filter(|record| record.anchor.as_ref().is_some_and(is_leaving)) {
        if case.facts.owners(&record.owner)?.iter().any(|old| status(old).cascades) {
            return Ok(Some(record.owner.clone()));
        }
    }
    Ok(None)
}

/// Argo CD deletes the old child before it makes the new one. Gives the parent, and how much longer it is waited for.
fn expecting_parent(case: &Case, anchor: &Object) -> Known<Option<(OwnerId, SignedDuration)>> {
    let index = case.facts.index();
    let since = anchor.meta.deletion_timestamp;
    if !is_within(case, EXPECTED, since) {
        return Ok(None);
    }
    for id in &index.listers(&anchor.key) {
        for parent in case.facts.owners(id)? {
            let judge = adapter(id.tool).judge;
            let of_child = Request::delete(anchor.clone(), None, case.request.user.clone());
            let is_blind =
                judge.prune_style(&parent, &of_child) == PruneStyle::AllAtOnce && !judge.drops(&parent, &anchor.key);
            let limit = if arriving(index, &parent) > 0 { Some(EXPECTED) } else { is_blind.then_some(UNANNOUNCED) };
            let left = limit.map(|limit| time_left(case, limit, since)).filter(SignedDuration::is_positive);
            if let Some(left) = left
                && !status(&parent).is_deleting
            {
                return Ok(Some((id.clone(), left)));
            }
        }
    }
    Ok(None)
}
