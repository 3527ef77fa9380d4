//! `namespace-in-use`: the Namespace holds a protected object, or objects wanted by a staying owner, when that owner
//! lives elsewhere or an owner is pruning the Namespace. A preview namespace with its own release inside is fine.

use super::at_stake::AtStake;
use super::contents::{claims_on, loses_its_owners};
use super::protection::Protection;
use super::{Case, Rule, unless_held, way_out};
use crate::decision::claims::Claim;
use crate::decision::impact::{Edge, Goal};
use crate::model::{Finding, Intent, Known, OwnerId, RuleId, message};
use crate::tools::Backing;

pub const RULE: Rule =
    Rule { on_delete: &[check, super::spokes::check_namespaces], ..Rule::named(RuleId::NamespaceInUse) };

pub fn check(case: &Case) -> Known<Option<Finding>> {
    if !case.object.key.is_namespace() {
        return Ok(None);
    }
    // Asked for first, so that both are fetched in one round.
    let own_claims = case.claims();
    let impact = case.impact(Goal::Contents)?;
    let own_claims = own_claims?;
    // Every Namespace review looks like kpt's own, so an owner that is merely unsure does not count against itself.
    let is_pruned_under = |owner: &OwnerId| {
        own_claims.pruning().any(|pruner| pruner.owner.id != *owner || pruner.intent == Intent::Dropping)
    };
    let stays = |owner: &OwnerId, home: &str| home != case.object.key.name() || is_pruned_under(owner);

    let mut at_stake = AtStake::of(&impact);
    for (object, claims) in claims_on(case, impact.by(Edge::Contents).map(|taken| &*taken.object))? {
        if let Some(protection) = Protection::of(case, object)? {
            at_stake.add_protected(object, &protection);
            continue;
        }
        // An owner that is known by its marks lives on a hub, whatever its namespace is called there.
        let counts = |claim: &Claim| claim.backing == Backing::Marks || stays(&claim.owner.id, claim.owner.home());
        let firm = claims.wanting_among(|id| stays(id, &id.namespace), |it| counts(it) && !claims.gives_way(it));
        let Some(firm) = at_stake.known(firm) else { continue };
        // An operator that installs a chart for its custom resource keeps the release until its finalizer has run.
        let is_being_uninstalled = !firm.is_empty()
            && firm.iter().all(|claim| claim.backing == Backing::Leftover)
            && at_stake.known(loses_its_owners(case, object, &|_| false)) == Some(true);
        if let Some(claim) = firm.first()
            && !is_being_uninstalled
        {
            at_stake.add_wanted(object, claim);
        } else if firm.is_empty() && claims.wanting(counts).is_ok_and(|yielding| !yielding.is_empty()) {
            at_stake.add_present(object);
        }
    }
    let remedy = message![unless_held(case, own_claims), "Move or uninstall them first. ", way_out(case, own_claims)];
    let is_weak = !at_stake.has_protected_or_wanted();
    at_stake.finding(RuleId::NamespaceInUse, case, is_weak, remedy)
}
