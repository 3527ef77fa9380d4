//! An override on a whole change, which covers the deletes that are a part of it.

use std::collections::BTreeSet;

use super::Case;
use crate::decision::claims::{Claims, Senders};
use crate::model::{Finding, Grant, Intent, Known, ObjectKey, Override, Owner, Proof, Recheck, RuleId, names};
use crate::tools::{Marks, children, status};

/// How many parents up to look for the one whose delete had the override.
const MAX_ANCESTORS: usize = 8;

/// Whether an override of the whole change would lift the finding.
pub fn is_covered_by_consent(finding: &Finding) -> bool {
    let is_about_the_change = super::unsafe_release::FORESEEN.contains(&finding.rule)
        || matches!(finding.rule, RuleId::UnsafeRelease | RuleId::DeleteBudget);
    // Looking for the override can take a read, which a mere remark is not worth.
    let is_remark = finding.proof == Proof::Weak && finding.recheck == Recheck::IfItRefuses;
    is_about_the_change && !is_remark && !finding.is_about_protection()
}

/// The override on the change that this delete is a part of, or begins.
pub fn consent(case: &Case) -> Known<Option<Grant>> {
    let claims = case.claims()?;
    let given_to = |owner: &Owner| status(owner).valid_consent(case.now).cloned();
    let of_pruner = || {
        let mut dropping =
            claims.pruning().filter(|claim| claim.intent == Intent::Dropping && claim.marks == Marks::This);
        dropping.find_map(|claim| given_to(&claim.owner))
    };
    let of_own_owner = || {
        let owner = case.facts.owner_behind(&case.request.record.as_ref()?.key, case.request);
        given_to(&owner.ok().flatten()?)
    };
    let of_uninstall = || {
        let change = case.request.change.as_ref().filter(|change| change.is_uninstall())?;
        given_to(case.facts.owners(&change.owner).ok()?.last()?)
    };
    // A scale-down is an update of what the release goes on wanting.
    let of_updater = || {
        let updating = claims.wanting(|claim| !case.request.is_delete() && claim.marks == Marks::This).ok()?;
        updating.iter().find_map(|claim| given_to(&claim.owner))
    };
    match of_pruner().or_else(of_own_owner).or_else(of_uninstall).or_else(of_updater) {
        Some(grant) => Ok(Some(grant)),
        None => of_a_deleted_owner(case, claims, MAX_ANCESTORS),
    }
}

/// An owner whose delete was let through must be able to finish, or its finalizer would leave it half deleted.
fn of_a_deleted_owner(case: &Case, claims: &Claims, depth: usize) -> Known<Option<Grant>> {
    if depth == 0 {
        return Ok(None);
    }
    for anchor in claims.pruning().filter_map(|claim| claim.owner.anchor()) {
        let Some(deleted) = anchor.meta.deletion_timestamp else { continue };
        // The index keeps few of an owner's annotations.
        let Some(anchor) = case.facts.object(&anchor.key)? else { continue };
        if let Some(written) = Override::on(&anchor, names::ALLOW_DELETE).filter(|it| it.is_valid(deleted)) {
            return Ok(Some(written.grant));
        }
        if case.kinds().is_due_to_go(&anchor, &case.request.user, deleted) {
            return Ok(Some(Grant { reason: format!("{} was declared to go", anchor.key), by: None }));
        }
        if let Some(grant) = of_a_deleted_owner(case, &case.finder.claims(&anchor, Senders::Nobody)?, depth - 1)? {
            return Ok(Some(grant));
        }
    }
    Ok(None)
}

/// The uids of the terminating owners that are deleting the object.
pub fn deleted_owners(case: &Case) -> Vec<String> {
    let anchors = case.claims().into_iter().flat_map(Claims::pruning).filter_map(|claim| claim.owner.anchor());
    anchors.filter(|anchor| anchor.is_terminating()).map(|anchor| anchor.meta.uid.clone()).collect()
}

/// The uids of the owners that may go with the object. Their finalizers can run after it has gone, and its override with it.
pub fn owners_below(case: &Case) -> Vec<String> {
    let index = case.facts.index();
    let mut seen = BTreeSet::from([case.object.key.clone()]);
    let mut open = vec![case.object.key.clone()];
    let mut uids = Vec::new();
    while let Some(key) = open.pop() {
        let mut below: Vec<ObjectKey> = index.dependents(&key);
        if key.is_namespace() {
            below.extend(index.anchors_in(key.name()));
        }
        if let Some(owner) = index.anchored_at(&key) {
            if key != case.object.key {
                uids.extend(owner.anchor().map(|anchor| anchor.meta.uid.clone()));
            }
            if status(&owner).cascades {
                below.extend(children(&owner).chain(owner.entries_of_kind("", "Namespace")).map(|it| it.key.clone()));
            }
        }
        open.extend(below.into_iter().filter(|key| seen.insert(key.clone())));
    }
    uids
}
