//! `unsafe-release`: the request begins an upgrade, a rollback or an uninstall, by any tool, that another rule would stop halfway.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::parent::Initiator;
use super::{Case, Rule, Verdicts};
use crate::decision::reader::is_reader;
use crate::decision::rehearsal::{Fate, Rehearsal};
use crate::formats::text::{NAMED, count, first_few};
use crate::model::shell::{allow, command, kubectl, target};
use crate::model::{
    Change, Command, Decision, Finding, Gap, Intent, Known, Message, ObjectKey, Owner, OwnerClaim, OwnerId, Right,
    RuleId, Ruling, message, names,
};
use crate::tools::{PruneStyle, adapter, advice, status};

pub const RULE: Rule = Rule { on_delete: &[check], on_write: &[check], ..Rule::named(RuleId::UnsafeRelease) };

/// The rules that it speaks for. An override of the change as a whole lifts all but the first.
pub const FORESEEN: [RuleId; 7] = [
    RuleId::Protected,
    RuleId::NamespaceInUse,
    RuleId::CrdInUse,
    RuleId::DataLoss,
    RuleId::MassPrune,
    RuleId::InUse,
    RuleId::WorkloadLoss,
];
/// How many deletes of one change are judged. Each is one read, and those that can take the most with them come first.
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
    if status(&owner).is_deleting {
        return Ok(None);
    }
    let Some(rehearsal) = Rehearsal::of(&change, &owner, case.facts, case.now) else { return Ok(None) };
    let announcement = rehearsal.announcement.as_ref();
    if announcement.is_some_and(|it| it.is_repair) {
        return Ok(None);
    }
    // The write of a record comes from whoever will send the deletes. An anchor's delete leaves them to a controller,
    // which would take an override that does not count for a supervised requester.
    let is_delegated = case.request.is_delete() && !case.policy.supervises(&case.request.user);
    let controller = if is_delegated { tool.planner.controller(&owner, case.finder.settings()) } else { None };
    let sender = controller.as_ref().unwrap_or(&case.request.user);

    let mut keys: Vec<&ObjectKey> =
        rehearsal.dropped.iter().filter(|key| announcement.is_some() || holds_others(key)).collect();
    let holds_data = |key: &ObjectKey| key.is_pvc() || case.kinds().is_data_kind(key);
    keys.sort_by_cached_key(|key| !(holds_others(key) || holds_data(key) || key.is_workload()));
    let mut refused = Vec::new();
    let mut outcome = Ok(());
    for key in keys.into_iter().take(MAX_REHEARSED) {
        let judged = rehearsal.fate(key, sender).and_then(|fate| match fate {
            Fate::Deleted(delete) if rehearsal.doubt(&delete.object).is_some() => Ok(None),
            Fate::Deleted(delete) => Ok(Some((verdicts(&delete, &rehearsal, case.policy, case.now)?, delete))),
            Fate::Spared | Fate::Missing | Fate::Unaffected => Ok(None),
        });
        match judged {
            Ok(Some((decision, delete))) => {
                let has_finalizer = announcement.is_some() && case.request.is_delete();
                refused.extend(causes(decision, has_finalizer).map(|it| (it, delete.object.key.clone())));
            }
            Err(Gap::Pending) => outcome = Err(Gap::Pending),
            Ok(None) | Err(Gap::Unreadable(_)) => {}
        }
    }
    outcome?;
    for update in rehearsal.scalings(sender)? {
        let decision = verdicts(&update, &rehearsal, case.policy, case.now)?;
        refused.extend(causes(decision, false).map(|it| (it, update.object.key.clone())));
    }
    refused.sort_by_key(|(cause, _)| (!is_beyond_override(cause), !cause.is_about_protection(), cause.rule));
    let Some((gravest, first)) = refused.first() else { return Ok(None) };
    let rules: BTreeSet<RuleId> = refused.iter().map(|(cause, _)| cause.rule).collect();
    let at_stake: BTreeSet<ObjectKey> = refused.iter().map(|(_, key)| key.clone()).collect();
    let summary = format!(
        "The {} of {} has {} that {} would refuse. {}",
        announcement.map_or("deletion", |it| it.noun),
        owner.id,
        count(at_stake.len(), "delete"),
        first_few(&rules, rules.len()),
        gravest.summary,
    );
    let parents = if case.request.is_delete() { Some(case.claims()?) } else { None };
    let is_in_a_pass =
        parents.is_some_and(|it| it.pruning().any(|parent| case.prune_style(parent) == Some(PruneStyle::InPasses)));
    let caveat = if is_in_a_pass && gravest.rule == RuleId::CrdInUse {
        "This ends by itself if the same prune takes the instances too. "
    } else {
        ""
    };
    let remedy =
        past_guardrails(case, &refused, &owner.id).unwrap_or_else(|| remedy(case, gravest, &change, &rehearsal.owner));
    let remedy = message![caveat, "Nothing has changed. ", remedy];
    let mut named = BTreeSet::from([first]);
    let others: Vec<&ObjectKey> = refused.iter().map(|(_, key)| key).filter(|key| named.insert(key)).collect();
    let finding = match others.len() {
        0 => Finding::new(RuleId::UnsafeRelease, summary, remedy),
        total => Finding::listing(RuleId::UnsafeRelease, format!("{summary} Also in the way:"), others, total, remedy),
    };
    Ok(Some(Finding {
        owners: vec![OwnerClaim { owner: owner.id.clone(), intent: Intent::Dropping }],
        at_stake: at_stake.into_iter().collect(),
        takes_protected: refused.iter().any(|(cause, _)| cause.is_about_protection()),
        is_beyond_override: case.request.is_delete() && is_beyond_override(gravest),
        ..finding
    }))
}

/// Whether an override of the change's first request would only put the refusal off, to when its owner is terminating.
fn is_beyond_override(cause: &Finding) -> bool {
    let is_labelled = cause.is_about_protection() && cause.guardrails.is_empty();
    is_labelled || cause.is_beyond_override || cause.rule == RuleId::SharedObject
}

/// The change that the request begins, and its owner as it is now.
fn begun(case: &Case) -> Known<Option<(Arc<Change>, Arc<Owner>)>> {
    let change = case.request.change.clone().map_or_else(|| of_anchor(case), |change| Ok(Some(change)))?;
    let Some(change) = change.filter(|change| case.policy.reads(change.owner.tool)) else { return Ok(None) };
    // The change before it may have ended a moment ago.
    case.facts.require_live()?;
    let owner = match &case.request.record {
        Some(anchor) => case.facts.owner_behind(&anchor.key, case.request)?.map(Arc::new),
        None => case.facts.owners(&change.owner)?.pop(),
    };
    Ok(owner.map(|owner| (change, owner)))
}

/// Once an owner is terminating, nothing of it can be kept.
fn of_anchor(case: &Case) -> Known<Option<Arc<Change>>> {
    let Some(record) = case.request.record.as_ref().filter(|record| record.anchor.is_some()) else { return Ok(None) };
    // For the other tools, `protected` and `data-loss` see all that goes but what a Namespace or a CRD holds. And a parent
    // that deletes such an owner may be about to delete that too, and may not try again.
    let has_containers = || {
        let owner = case.facts.index().anchored_at(&record.key);
        owner.is_some_and(|owner| owner.entries().any(|entry| holds_others(&entry.key)))
    };
    let is_rehearsed = adapter(record.owner.tool).announces
        || (has_containers() && matches!(Initiator::of(case)?, Initiator::Requester));
    Ok(is_rehearsed.then(|| Arc::new(Change::uninstall(record.owner.clone()))))
}

fn holds_others(key: &ObjectKey) -> bool {
    key.is_namespace() || key.is_crd()
}

/// The denials of one rehearsed delete that speak against the whole change.
///
/// There are none for an object that another owner has taken, or is about to. It stays whatever else is found, and letting go of
/// it is how a move ends. But helm-controller's finalizer cannot let go, and would be refused for ever.
fn causes(decision: Decision, has_finalizer: bool) -> impl Iterator<Item = Finding> {
    let denials: Vec<Finding> =
        decision.rulings.into_iter().filter(Ruling::denies_when_enforced).map(|it| it.finding).collect();
    let is_moving = denials.iter().any(|it| matches!(it.rule, RuleId::SharedObject | RuleId::Handover));
    denials.into_iter().filter(move |denial| match denial.rule {
        RuleId::SharedObject => has_finalizer,
        rule => !is_moving && FORESEEN.contains(&rule),
    })
}

/// One command for a change that has several refusals, if a guardrail is behind any. Each object under one needs an
/// override of its own.
fn past_guardrails(case: &Case, refused: &[(Finding, ObjectKey)], owner: &OwnerId) -> Option<Message> {
    let guardrails: Vec<&String> = refused.iter().flat_map(|(cause, _)| &cause.guardrails).collect();
    if refused.len() == 1 || guardrails.is_empty() || refused.iter().any(|(cause, _)| is_beyond_override(cause)) {
        return None;
    }
    let guarded: BTreeSet<&ObjectKey> =
        refused.iter().filter(|(cause, _)| cause.is_about_protection()).map(|(_, key)| key).collect();
    let whole = format!("{}/{}", owner.tool.id(), owner.name);
    let is_near = |key: &&ObjectKey| ["", &owner.namespace].contains(&key.namespace());
    let targets: Vec<String> = if guarded.len() <= NAMED && guarded.iter().all(is_near) {
        let has_more = refused.iter().any(|(_, key)| !guarded.contains(key));
        guarded.into_iter().map(target).chain(has_more.then_some(whole)).collect()
    } else {
        vec!["--owner".into(), whole]
    };
    let words = ["gcguard", "allow"].into_iter().chain(targets.iter().map(String::as_str));
    let mut allow = command(words.chain(["-n", &owner.namespace, "--reason", "REASON"]));
    if is_reader(&case.request.user, case.policy) {
        allow = allow.needing(guardrails.iter().map(|name| Right::Override((*name).clone())));
    }
    let takes_two = case.policy.guardrails().any(|it| it.two_people && guardrails.contains(&&it.name));
    let who = if takes_two { "another person first runs " } else { "first run " };
    Some(message!["If you may override that guardrail, ", who, allow])
}

fn remedy(case: &Case, gravest: &Finding, change: &Change, owner: &Owner) -> Message {
    let first = match gravest.rule {
        RuleId::Protected => return gravest.remedy.clone(),
        _ if gravest.takes_protected => return "Delete or move what is protected first.".into(),
        RuleId::SharedObject => {
            let suspend = kubectl("patch", &case.object.key, &["--type=merge", "-p", r#"{"spec":{"suspend":true}}"#]);
            return message!["Take it out of this chart first. To go without an uninstall, first run ", suspend];
        }
        RuleId::CrdInUse => "Delete the instances first",
        RuleId::NamespaceInUse | RuleId::WorkloadLoss => "Move or uninstall those first",
        RuleId::DataLoss if !gravest.destroys.is_empty() => {
            return message![gravest.to_keep.clone(), "If it is meant, first run ", consent(case, owner)];
        }
        RuleId::DataLoss if change.is_uninstall() => "To keep the data, have the volume's reclaim policy set to Retain",
        _ => "Check the values",
    };
    message![first, ". If it is meant, first run ", consent(case, owner)]
}

fn consent(case: &Case, owner: &Owner) -> Command {
    advice(owner).give_consent.unwrap_or_else(|| allow(case.object, names::ALLOW_DELETE))
}
