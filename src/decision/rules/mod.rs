//! One file a rule. A rule is pure: from the request and the facts to a finding, or to the gap that keeps it from one.

mod apps;
mod at_stake;
mod consent;
mod contents;
mod contested_owner;
mod crd_in_use;
mod current_tracker;
mod data_loss;
mod delete_budget;
mod foreign_metadata;
mod foreign_prune;
mod handover;
mod in_use;
mod last_copy;
mod mass_prune;
mod mass_teardown;
mod namespace_in_use;
mod owner_mismatch;
mod parent;
mod protected;
mod protection;
mod scale_down;
mod shared_object;
mod takeover;
#[cfg(test)]
mod tests;
mod tracked_object;
mod unsafe_release;
mod upkeep;
mod workload_loss;

use std::cell::OnceCell;

use jiff::Timestamp;

pub use self::consent::{consent, is_covered_by_consent};
pub use self::last_copy::{is_plain_scratch, is_scratch};
use crate::decision::claims::{Claim, ClaimFinder, Claims, FoundClaims, Senders};
use crate::decision::impact::{Goal, Impact};
use crate::formats::text::first_few;
use crate::model::{Decision, Facts, Finding, Gap, Intent, Known, Object, Request, RuleId};
use crate::policy::Policy;
use crate::tools::{PruneStyle, adapter, all_tools, children};

pub type Check = fn(&Case) -> Known<Option<Finding>>;

/// How the engine would answer another request.
pub type Verdicts = fn(&Request, &dyn Facts, &Policy, Timestamp) -> Known<Decision>;

const ON_DELETE: &[(RuleId, Check)] = &[
    (RuleId::Protected, protected::check),
    (RuleId::Protected, protected::followers::check),
    (RuleId::CurrentTracker, current_tracker::check),
    (RuleId::OwnerMismatch, owner_mismatch::check),
    (RuleId::ContestedOwner, contested_owner::check),
    (RuleId::SharedObject, shared_object::check),
    (RuleId::TrackedObject, tracked_object::check),
    (RuleId::NamespaceInUse, namespace_in_use::check),
    (RuleId::CrdInUse, crd_in_use::check),
    (RuleId::DataLoss, data_loss::check),
    (RuleId::MassTeardown, mass_teardown::check),
    (RuleId::MassPrune, mass_prune::check),
    (RuleId::Handover, handover::check),
    (RuleId::InUse, in_use::check),
    (RuleId::ForeignPrune, foreign_prune::check),
    (RuleId::WorkloadLoss, workload_loss::check),
    (RuleId::DeleteBudget, delete_budget::check),
    (RuleId::UnsafeRelease, unsafe_release::check),
];

/// For control-plane controllers, for an ephemeral namespace and its contents, and for what was declared to go.
const ON_ROUTINE_DELETE: &[(RuleId, Check)] =
    &[(RuleId::Protected, protected::check_with_contents), (RuleId::Protected, protected::followers::check)];

const ON_ROUTINE_WRITE: &[(RuleId, Check)] = &[(RuleId::Protected, protected::followers::check)];

const ON_WRITE: &[(RuleId, Check)] = &[
    (RuleId::Protected, protected::followers::check),
    (RuleId::Takeover, takeover::check),
    (RuleId::ForeignMetadata, foreign_metadata::check),
    (RuleId::DataLoss, data_loss::check_scale_down),
    (RuleId::DeleteBudget, delete_budget::check),
    (RuleId::UnsafeRelease, unsafe_release::check),
];

/// The rules that apply. A routine request is one that only `protected` may stand in the way of.
pub fn for_request(request: &Request, is_routine: bool) -> &'static [(RuleId, Check)] {
    match (request.is_delete(), is_routine) {
        (true, false) => ON_DELETE,
        (true, true) => ON_ROUTINE_DELETE,
        (false, false) => ON_WRITE,
        (false, true) => ON_ROUTINE_WRITE,
    }
}

/// All that a rule may look at.
pub struct Case<'a> {
    pub request: &'a Request,
    pub object: &'a Object,
    pub facts: &'a dyn Facts,
    pub policy: &'a Policy,
    pub now: Timestamp,
    /// `None` for a delete that is itself being rehearsed.
    verdicts: Option<Verdicts>,
    finder: ClaimFinder<'a>,
    claims: OnceCell<Known<Claims>>,
}

impl<'a> Case<'a> {
    pub fn new(
        request: &'a Request,
        facts: &'a dyn Facts,
        policy: &'a Policy,
        now: Timestamp,
        verdicts: Option<Verdicts>,
    ) -> Self {
        let finder = ClaimFinder::new(facts, policy, now);
        Self { request, object: &request.object, facts, policy, now, verdicts, finder, claims: OnceCell::new() }
    }

    /// The claims on the request's own object.
    pub fn claims(&self) -> Known<&Claims> {
        let claims = self.claims.get_or_init(|| self.finder.claims(self.object, Senders::Anyone(self.request)));
        claims.as_ref().map_err(Clone::clone)
    }

    /// What an owner that is unsure of the object would be doing, had it sent the delete.
    fn prune_style(&self, claim: &Claim) -> Option<PruneStyle> {
        (claim.intent == Intent::Unsure).then(|| claim.adapter().judge.prune_style(&claim.owner, self.request))
    }

    /// The requester's ServiceAccount, unless it is a deploy controller's: Flux deploys its own account, and prunes with it
    /// for every Kustomization.
    fn ordinary_account(&self) -> Option<(&'a str, &'a str)> {
        self.request.user.service_account().filter(|(namespace, name)| {
            !all_tools().any(|tool| (adapter(tool).is_controller_account)(name))
                && !self.policy.is_deploy_account(namespace, name)
        })
    }

    pub fn into_claims(self) -> Option<FoundClaims> {
        Some(self.claims.into_inner()?.ok()?.into())
    }

    /// What the delete takes with it, once the walk has all that it asked for.
    pub fn impact(&self, goal: Goal) -> Known<Impact> {
        let impact = Impact::of(self.request, self.facts, self.policy, goal);
        if impact.is_pending() { Err(Gap::Pending) } else { Ok(impact) }
    }
}

fn owner_names<'a>(claims: impl Iterator<Item = &'a Claim>) -> String {
    let owners: Vec<_> = claims.map(|claim| &claim.owner.id).collect();
    first_few(&owners, owners.len())
}

/// For a Namespace that a parent prunes in the same pass as children that `mass-teardown` may be holding.
fn unless_held(case: &Case, claims: &Claims) -> &'static str {
    let is_parent =
        |it: &Claim| case.prune_style(it) == Some(PruneStyle::InPasses) && children(&it.owner).next().is_some();
    if claims.pruning().any(is_parent) { "This ends by itself if the same prune takes their owners too. " } else { "" }
}

/// The way out for the tool that was refused, if it is one that keeps records, and the override for everyone.
fn way_out(case: &Case, claims: &Claims) -> String {
    let anyway = crate::model::shell::to_delete_anyway(case.object);
    // An owner that is known to be dropping the object is the likelier sender.
    match claims.pruning().min_by_key(|claim| claim.intent != Intent::Dropping) {
        Some(sender) => format!("{}. {anyway}", sender.adapter().advisor.way_out(&sender.owner, case.object)),
        None => anyway,
    }
}
