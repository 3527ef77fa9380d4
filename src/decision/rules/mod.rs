//! One file a rule. A rule is pure: from the request and the facts to a finding, or to the gap that keeps it from one.

mod apps;
mod at_stake;
mod binding_sweep;
mod consent;
mod contents;
mod contested_owner;
mod copy_sweep;
mod crd_in_use;
mod current_tracker;
mod data_loss;
mod delete_budget;
mod destruction;
mod foreign_metadata;
mod foreign_prune;
mod handover;
mod in_use;
mod last_copy;
mod lost_address;
mod marked_app;
mod mass_prune;
mod mass_teardown;
mod namespace_in_use;
mod owner_mismatch;
mod parent;
mod protected;
mod protection;
mod scale_down;
mod shared_object;
mod spokes;
mod takeover;
#[cfg(test)]
mod tests;
mod tracked_object;
mod unsafe_release;
mod upkeep;
mod workload_loss;

use std::cell::OnceCell;

use jiff::Timestamp;

pub use self::consent::{consent, deleted_owners, is_covered_by_consent, owners_below};
pub use self::last_copy::{is_part_of_an_app, is_plain_scratch, is_scratch};
pub use self::lost_address::note_on_lost_addresses;
pub use self::scale_down::ScaleDown;
use crate::decision::claims::{Claim, ClaimFinder, Claims, FoundClaims, Senders};
use crate::decision::impact::{Goal, Impact};
use crate::formats::text::first_few;
use crate::model::kinds::Kinds;
use crate::model::shell::{about, to_delete_anyway};
use crate::model::{
    Decision, Facts, Finding, Gap, Intent, Known, Message, Object, ObjectKey, Recheck, Request, Right, RuleId, Tool,
    message,
};
use crate::policy::Policy;
use crate::tools::{ObjectStatus, PruneStyle, adapter, children};

pub type Check = fn(&Case) -> Known<Option<Finding>>;

/// How the engine would answer another request.
pub type Verdicts = fn(&Request, &dyn Facts, &Policy, Timestamp) -> Known<Decision>;

/// How a rule declares itself to the engine.
pub struct Rule {
    pub id: RuleId,
    on_delete: &'static [Check],
    /// For an update, and for the create of a record that begins a change.
    on_write: &'static [Check],
    /// A routine request is the control plane's, is in an ephemeral namespace, or is for what was declared to go.
    on_routine_delete: &'static [Check],
    on_routine_write: &'static [Check],
    /// It looks for data that would be wiped, so when it cannot tell, the delete of a claim or a holder is refused.
    pub guards_data: bool,
}

impl Rule {
    const fn named(id: RuleId) -> Self {
        Self { id, on_delete: &[], on_write: &[], on_routine_delete: &[], on_routine_write: &[], guards_data: false }
    }
}

/// In the order in which their questions are put to the holds.
static RULES: &[Rule] = &[
    protected::RULE,
    current_tracker::RULE,
    owner_mismatch::RULE,
    contested_owner::RULE,
    shared_object::RULE,
    tracked_object::RULE,
    namespace_in_use::RULE,
    crd_in_use::RULE,
    takeover::RULE,
    foreign_metadata::RULE,
    data_loss::RULE,
    mass_teardown::RULE,
    mass_prune::RULE,
    handover::RULE,
    in_use::RULE,
    foreign_prune::RULE,
    workload_loss::RULE,
    delete_budget::RULE,
    unsafe_release::RULE,
];

/// The checks that apply, each with its rule.
pub fn for_request(request: &Request, is_routine: bool) -> impl Iterator<Item = (&'static Rule, Check)> {
    RULES.iter().flat_map(move |rule| {
        let checks = match (request.is_delete(), is_routine) {
            (true, false) => rule.on_delete,
            (false, false) => rule.on_write,
            (true, true) => rule.on_routine_delete,
            (false, true) => rule.on_routine_write,
        };
        checks.iter().map(move |check| (rule, *check))
    })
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

    fn kinds(&self) -> Kinds<'a> {
        self.policy.kinds()
    }

    /// What one tool's marks on the request's own object say.
    fn object_status(&self, tool: Tool) -> ObjectStatus {
        adapter(tool).judge.object_status(self.object, &self.request.user, self.finder.settings())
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
        let user = &self.request.user;
        if self.policy.is_deploy_controller(user) || self.is_by_hub() { None } else { user.service_account() }
    }

    fn is_by_hub(&self) -> bool {
        self.policy.is_hub(&self.request.user)
    }

    fn is_by_controller(&self) -> bool {
        self.policy.is_controller(&self.request.user)
    }

    /// For a finding on what a Namespace or a CRD holds. A hub may have sent those deletes beside this one.
    fn recheck_of_contents(&self) -> Recheck {
        if self.is_by_hub() { Recheck::AfterAPause } else { Recheck::Live }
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
fn way_out(case: &Case, claims: &Claims) -> Message {
    let anyway = to_delete_anyway(case.object);
    // An owner that is known to be dropping the object is the likelier sender.
    match claims.pruning().min_by_key(|claim| claim.intent != Intent::Dropping) {
        Some(sender) => message![sender.adapter().advisor.way_out(&sender.owner, case.object), ". ", anyway],
        None => anyway,
    }
}

/// For an object that is wanted only by its marks.
fn if_marks_are_stale(key: &ObjectKey) -> Message {
    let unmark = about("gcguard", "unmark", key, &[]).needing([Right::Patch(key.clone())]);
    message!["If that app is gone, run ", unmark, ". "]
}
