//! `crd-in-use`: the delete takes a CRD that has instances, not counting those that are terminating or leave with the
//! CRD's own owner. When that owner is being uninstalled, only instances that are protected, wanted or made by
//! others deny.

use std::sync::Arc;

use super::at_stake::AtStake;
use super::contents::{claims_on, loses_its_owners};
use super::protection::Protection;
use super::{Case, Rule, way_out};
use crate::decision::claims::Claims;
use crate::decision::impact::{Edge, Goal, Impact};
use crate::model::{Detail, Finding, Gap, Known, Object, ObjectKey, Owner, Resource, RuleId, collect_facts, message};

pub const RULE: Rule = Rule { on_delete: &[check, super::spokes::check_crds], ..Rule::named(RuleId::CrdInUse) };

/// How many instances are followed up one by one: those that records list beyond a list that was cut short, and those
/// whose owner references have to be read.
const MAX_FETCHED: usize = 64;

pub fn check(case: &Case) -> Known<Option<Finding>> {
    // Asked for first, so that both are fetched in one round.
    let own_claims = case.claims();
    let impact = case.impact(Goal::Instances)?;
    if impact.taken.is_empty() && impact.gaps.is_empty() && impact.unread == 0 {
        return Ok(None);
    }
    let own_claims = own_claims?;
    let is_uninstall = own_claims.pruning().any(|claim| claim.is_leaving);
    let mut tracked = Vec::new();
    if is_uninstall && let Detail::Defines(resource) = &case.object.detail {
        let mut unseen = listed_by_others(case, resource, own_claims, &impact).peekable();
        if impact.unread > 0 {
            tracked = collect_facts(unseen.take(MAX_FETCHED).map(|key| case.facts.object(&key)))?;
        } else if !resource.is_served() && impact.taken.is_empty() && unseen.peek().is_none() {
            return Ok(Some(unserved(case, own_claims)));
        }
    }
    let tracked = tracked.iter().flatten().filter(|object| !object.is_terminating());
    let instances = impact.by(Edge::Instances).map(|taken| &taken.object).chain(tracked).map(Arc::as_ref);

    let mut at_stake = AtStake::of(&impact);
    let mut dependents = Vec::new();
    let mut has_foreign = false;
    for (object, claims) in claims_on(case, instances)? {
        let leaves_too =
            claims.pruning().any(|it| it.is_leaving || own_claims.pruning().any(|own| own.owner.id == it.owner.id));
        if let Some(protection) = Protection::of(case, object)? {
            at_stake.add_protected(object, &protection);
        } else if !object.meta.owner_references.is_empty() {
            dependents.push(object);
        } else if let Some(claim) =
            at_stake.known(claims.wanting(|it| !claims.gives_way(it))).unwrap_or_default().first()
        {
            at_stake.add_wanted(object, claim);
        } else if !leaves_too {
            at_stake.add_present(object);
            has_foreign |= !own_claims.pruning().any(|own| has_made(&own.owner, object));
        }
    }
    // An operator's children go with its CRDs, and its other resources make them again. But a CRD that is itself a
    // dependent was made for others to use, as Crossplane's are: their resources cannot do without it.
    if !case.object.key.is_crd() {
        add_those_whose_owners_stay(case, &impact, &dependents, &mut at_stake);
    }
    if impact.unread > 0 && !is_uninstall {
        at_stake.add_gap(too_many());
    }
    let remedy = message!["Delete the instances first. ", way_out(case, own_claims)];
    let is_weak = is_uninstall && !at_stake.has_protected_or_wanted() && !has_foreign;
    at_stake.finding(RuleId::CrdInUse, case, is_weak, remedy)
}

/// It is one of the owner's hooks, or only the owner's operator has written it. An operator's field manager is its
/// program's name, which is mostly that of its workload or its ServiceAccount.
fn has_made(owner: &Owner, instance: &Object) -> bool {
    let own = || owner.workloads().chain(owner.entries_of_kind("", "ServiceAccount"));
    let managers = &instance.meta.managed_fields;
    let is_operator = |name: &str| !name.is_empty() && own().any(|entry| entry.key.name().ends_with(name));
    owner.lists(&instance.key) || (!managers.is_empty() && managers.iter().all(|manager| is_operator(&manager.name)))
}

fn too_many() -> Gap {
    Gap::Unreadable("its instances are too many to read in time".into())
}

fn add_those_whose_owners_stay(case: &Case, impact: &Impact, dependents: &[&Object], at_stake: &mut AtStake) {
    let is_taken = |key: &ObjectKey| *key == case.object.key || impact.taken.contains_key(key);
    for object in dependents.iter().take(MAX_FETCHED) {
        if at_stake.known(loses_its_owners(case, object, &is_taken)) == Some(false) {
            at_stake.add_present(object);
        }
    }
    if dependents.len() > MAX_FETCHED {
        at_stake.add_gap(too_many());
    }
}

/// The instances that the walk did not see, and that a record lists whose owner is not pruning the CRD.
fn listed_by_others<'a>(
    case: &Case,
    resource: &Resource,
    own_claims: &'a Claims,
    impact: &'a Impact,
) -> impl Iterator<Item = ObjectKey> + use<'a> {
    let listed = case.facts.index().listed(resource).into_iter();
    listed.filter(|key| !impact.taken.contains_key(key) && !own_claims.pruning().any(|own| own.owner.lists(key)))
}

/// An uninstall is not held up by instances that nobody wants, and so not by ones that nobody can see either.
fn unserved(case: &Case, own_claims: &Claims) -> Finding {
    let summary = format!("{} serves no version, so whatever is stored under it goes unseen.", case.object.key);
    let finding = Finding::new(RuleId::CrdInUse, summary, way_out(case, own_claims));
    Finding { owners: own_claims.summaries(), ..finding }.weak_if(true)
}
