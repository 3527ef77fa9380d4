//! `unsafe-release`: the request begins an upgrade, a rollback or an uninstall that another rule would stop halfway.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Case, Verdicts};
use crate::model::{
    Change, Decision, Finding, Gap, Grant, Intent, Known, ObjectKey, Owner, OwnerClaim, RuleId, Ruling,
};
use crate::rehearsal::{Fate, Rehearsal};
use crate::text::{count, first_few};
use crate::tools::{Marks, Pace, adapter};

/// The rules that it speaks for. An override of the change as a whole lifts all but the first.
const RULES: [RuleId; 5] = [RuleId::Protected, RuleId::CrdInUse, RuleId::DataLoss, RuleId::MassPrune, RuleId::InUse];
/// Each is one read. Those that can take the most with them come first.
const MAX_REHEARSED: usize = 1_000;

/// What cannot be read is passed over: each delete is still judged when it comes.
pub fn check(case: &Case) -> Known<Option<Finding>> {
    let Some(verdicts) = case.verdicts else { return Ok(None) };
    match rehearse(case, verdicts) {
        Err(Gap::Unreadable(_)) => Ok(None),
        outcome => outcome,
    }
}

fn rehearse(case: &Case, verdicts: Verdicts) -> Known<Option<Finding>> {
    let Some((change, owner)) = begun(case)? else { return Ok(None) };
    let tool = adapter(owner.id.tool);
    let rehearsal = Rehearsal::of(&change, &owner, case.facts, case.now).filter(|_| !tool.judge.is_deleting(&owner));
    let Some(rehearsal) = rehearsal else { return Ok(None) };
    let Some(announcement) = rehearsal.announcement.as_ref().filter(|it| !it.is_repair) else { return Ok(None) };
    let controller = tool.planner.controller(&owner, &case.policy.argocd).filter(|_| case.request.is_delete());
    let sender = controller.as_ref().unwrap_or(&case.request.user);

    let mut keys: Vec<&ObjectKey> = rehearsal.dropped.iter().collect();
    keys.sort_by_key(|key| !(key.is_crd() || key.is_pvc() || key.is_namespace() || key.is_workload()));
    let (mut refused, mut outcome) = (Vec::new(), Ok(()));
    for key in keys.into_iter().take(MAX_REHEARSED) {
        let judged = rehearsal.fate(key, sender).and_then(|fate| match fate {
            Fate::Deleted(delete) => Ok(Some((verdicts(&delete, &rehearsal, case.policy, case.now)?, delete))),
            Fate::Spared | Fate::Missing | Fate::Unaffected => Ok(None),
        });
        match judged {
            Ok(Some((decision, delete))) => refused.extend(causes(decision).map(|it| (it, delete.object.key.clone()))),
            Err(Gap::Pending) => outcome = Err(Gap::Pending),
            Ok(None) | Err(Gap::Unreadable(_)) => {}
        }
    }
    outcome?;
    let Some((gravest, _)) = refused.iter().min_by_key(|(cause, _)| (!is_protection(cause), cause.rule)) else {
        return Ok(None);
    };
    let rules: BTreeSet<RuleId> = refused.iter().map(|(cause, _)| cause.rule).collect();
    let at_stake: BTreeSet<ObjectKey> = refused.iter().map(|(_, key)| key.clone()).collect();
    let summary = format!(
        "The {} of {} has {} that {} would refuse. {}",
        announcement.noun,
        owner.id,
        count(at_stake.len(), "delete"),
        first_few(&rules, rules.len()),
        gravest.summary,
    );
    let parents = if case.request.is_delete() { Some(case.claims()?) } else { None };
    let is_in_a_pass = parents.is_some_and(|it| it.pruning().any(|parent| case.pace(parent) == Some(Pace::InPasses)));
    let caveat = if is_in_a_pass && gravest.rule == RuleId::CrdInUse {
        "This ends by itself if the same prune takes the instances too. "
    } else {
        ""
    };
    let remedy = format!("{caveat}Nothing has changed. {}", remedy(gravest, &change, &rehearsal.owner));
    Ok(Some(Finding {
        owners: vec![OwnerClaim { owner: owner.id.clone(), intent: Intent::Dropping }],
        at_stake: at_stake.into_iter().collect(),
        ..Finding::new(RuleId::UnsafeRelease, summary, remedy)
    }))
}

/// The change that the request begins, and its owner as it is now.
fn begun(case: &Case) -> Known<Option<(Arc<Change>, Arc<Owner>)>> {
    // Once a HelmRelease is terminating, its release cannot be kept.
    let of_anchor = || {
        let id = &case.request.record.as_ref().filter(|record| record.anchor.is_some())?.owner;
        adapter(id.tool).planner.announces().then(|| Arc::new(Change::uninstall(id.clone())))
    };
    let change = case.request.change.clone().or_else(of_anchor);
    let Some(change) = change.filter(|change| case.policy.reads(change.owner.tool)) else { return Ok(None) };
    // The change before it may have ended a moment ago.
    case.facts.require_live()?;
    let owner = match &case.request.record {
        Some(anchor) => case.facts.owner_behind(&anchor.key, case.request)?.map(Arc::new),
        None => case.facts.owners(&change.owner)?.pop(),
    };
    Ok(owner.map(|owner| (change, owner)))
}

/// None for an object that another owner has taken, or is about to. It stays whatever else is found, and letting go of
/// it is how a move ends.
fn causes(decision: Decision) -> impl Iterator<Item = Finding> {
    let denials: Vec<Finding> =
        decision.rulings.into_iter().filter(Ruling::denies_when_enforced).map(|it| it.finding).collect();
    let is_moving = denials.iter().any(|it| matches!(it.rule, RuleId::SharedObject | RuleId::Handover));
    denials.into_iter().filter(move |denial| !is_moving && RULES.contains(&denial.rule))
}

fn is_protection(finding: &Finding) -> bool {
    finding.rule == RuleId::Protected || finding.takes_protected
}

fn remedy(cause: &Finding, change: &Change, owner: &Owner) -> String {
    let first = match cause.rule {
        RuleId::Protected => return cause.remedy.clone(),
        _ if cause.takes_protected => return "Delete or move what is protected first.".into(),
        RuleId::CrdInUse => "Delete the instances first",
        RuleId::DataLoss if change.is_uninstall() => "To keep the data, set the volume to Retain",
        _ => "Check the values",
    };
    let consent = adapter(owner.id.tool).advisor.give_consent(owner);
    let consent = consent.map(|command| format!(" If it is meant, first run {command}")).unwrap_or_default();
    format!("{first}.{consent}")
}

/// Whether an override of the whole change would lift the finding.
pub fn is_covered_by_consent(finding: &Finding) -> bool {
    RULES.contains(&finding.rule) && !is_protection(finding)
}

/// The override on the change that this delete is a part of, or begins.
pub fn consent(case: &Case) -> Option<Grant> {
    let of = |owner: &Owner| adapter(owner.id.tool).planner.consent(owner, case.now).cloned();
    let as_anchor = || of(&case.facts.owner_behind(&case.request.record.as_ref()?.key, case.request).ok()??);
    let mut dropping =
        case.claims().ok()?.pruning().filter(|it| it.intent == Intent::Dropping && it.marks == Marks::This);
    dropping.find_map(|claim| of(&claim.owner)).or_else(as_anchor)
}
