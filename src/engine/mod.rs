//! The only place that fetches: it runs the rules, meets their needs from a source, and runs them again, under one
//! deadline. The webhook, `explain`, `plan` and `scan` all ask it, so they cannot disagree.

mod counting;
mod forecast;
mod gathered;
mod judge;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use self::forecast::{Forecast, Step};
use self::gathered::Gathered;
use self::judge::{Judgement, judge};
use crate::cluster::source::Source;
use crate::decision::claims::{ClaimFinder, FoundClaims, Senders};
use crate::model::{Decision, Facts, Finding, Intent, Request, RuleId, Ruling, Verdict};
use crate::policy::Policy;
use crate::state::holds::Holds;

/// How long a parent is given to finish the deletes that it has begun.
const TEARDOWN_PAUSE: Duration = Duration::from_secs(1);
/// How long a delete waits for the others of its prune.
const GATHERING: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Engine {
    source: Arc<Source>,
    holds: Arc<Holds>,
}

/// The circumstances of one question.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    pub policy: &'a Policy,
    /// The time that overrides and Helm's clean-up minute are measured against.
    pub now: Timestamp,
    pub deadline: Duration,
}

impl RequestContext<'_> {
    /// As they are now, having been these at `start`.
    fn after(self, start: Instant) -> Self {
        let now = self.now.checked_add(start.elapsed()).unwrap_or(self.now);
        Self { now, deadline: self.deadline.saturating_sub(start.elapsed()), ..self }
    }
}

impl Engine {
    /// With holds of its own, which start empty.
    pub fn new(source: Source) -> Self {
        Self { source: Arc::new(source), holds: Arc::default() }
    }

    pub fn with_holds(self, holds: Holds) -> Self {
        Self { holds: Arc::new(holds), ..self }
    }

    pub fn holds(&self) -> &Holds {
        &self.holds
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The rules, and then the holds. Deletes that come side by side wait for each other, so that they can be counted.
    pub async fn decide(&self, request: &Request, ctx: RequestContext<'_>) -> Decision {
        let start = Instant::now();
        let decision = self.count(request, self.apply_rules(request, ctx).await, ctx.after(start)).await;
        if !counting::is_gathering(&decision) || start.elapsed() + GATHERING > ctx.deadline / 2 {
            return decision;
        }
        tokio::time::sleep(GATHERING).await;
        self.count(request, self.apply_rules(request, ctx.after(start)).await, ctx.after(start)).await
    }

    /// The index may allow a request. Every finding is judged again on live reads, since the tool wrote its intent
    /// milliseconds before it asked, and the watch may not have that yet.
    async fn apply_rules(&self, request: &Request, ctx: RequestContext<'_>) -> Decision {
        let cached = judge(request, self.source.index(), ctx.policy, ctx.now);
        if cached.is_final && cached.decision.rulings.iter().all(is_not_worth_confirming) {
            return cached.decision;
        }
        let start = Instant::now();
        let decision = self.decide_live(request, ctx).await;
        let pause = TEARDOWN_PAUSE.min(ctx.deadline / 4);
        if !deserves_second_look(request, &decision) || start.elapsed() > pause {
            return decision;
        }
        tokio::time::sleep(pause).await;
        let second = self.decide_live(request, ctx.after(start)).await;
        if second.denial().is_none() { second } else { decision }
    }

    async fn decide_live(&self, request: &Request, ctx: RequestContext<'_>) -> Decision {
        let mut facts = Gathered::new(&self.source, ctx);
        let mut decision = facts.answer(|facts| judge(request, facts, ctx.policy, ctx.now).decision).await;
        if facts.fell_back_on_the_index() && decision.with_verdict(Verdict::Deny).all(may_be_outdated) {
            for ruling in decision.rulings.iter_mut().filter(|ruling| ruling.verdict == Verdict::Deny) {
                ruling.finding.summary.push_str(" The API server did not confirm that, so try again.");
                decision.is_provisional = true;
            }
        }
        decision
    }

    /// The decision and the claims on the object, for a report. Both are from live reads, with no second look.
    pub async fn assess(&self, request: &Request, ctx: RequestContext<'_>) -> (Decision, FoundClaims) {
        let assess = |facts: &dyn Facts| {
            let Judgement { decision, claims, .. } = judge(request, facts, ctx.policy, ctx.now);
            let find = || ClaimFinder::new(facts, ctx.policy, ctx.now).find(&request.object, Senders::Anyone(request));
            (decision, claims.or_else(|| find().ok()).unwrap_or_default())
        };
        self.gather(ctx, assess).await
    }

    /// The answer to a question about the facts, from live reads.
    pub async fn gather<T>(&self, ctx: RequestContext<'_>, question: impl Fn(&dyn Facts) -> T) -> T {
        Gathered::new(&self.source, ctx).answer(question).await
    }
}

/// `mass-prune` finds the very intent that a live read would look for, and finds it on each delete of a large prune.
fn is_not_worth_confirming(ruling: &Ruling) -> bool {
    ruling.finding.rule == RuleId::MassPrune && ruling.verdict != Verdict::Deny
}

/// Whether one write that the watch has yet to bring, the sender's own, could undo the finding. When one owner is seen
/// dropping what another wants, that write has come.
fn may_be_outdated(finding: &Finding) -> bool {
    finding.rule == RuleId::MassPrune || (finding.has_intent(Intent::Wanted) && !finding.has_intent(Intent::Dropping))
}

/// A parent deletes its children one by one, and the first one's controller may get to a Namespace or CRD before the
/// parent has got to what is in it. No record shows that yet, so only a second look tells it from a real loss.
fn deserves_second_look(request: &Request, decision: &Decision) -> bool {
    let is_contested_container = |finding: &Finding| {
        matches!(finding.rule, RuleId::NamespaceInUse | RuleId::CrdInUse)
            && finding.has_intent(Intent::Dropping)
            && finding.has_intent(Intent::Wanted)
    };
    let is_racing = |finding: &Finding| finding.deserves_second_look || is_contested_container(finding);
    request.user.service_account().is_some() && decision.with_verdict(Verdict::Deny).any(is_racing)
}
