//! The only place that fetches: it runs the rules, meets their needs from a source, and runs them again, under one
//! deadline. The webhook, `explain`, `plan` and `scan` all ask it, so they cannot disagree.

mod counting;
mod forecast;
mod gathered;
mod inheritance;
mod rights;
mod team_view;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tracing::debug;

pub use self::forecast::{Forecast, Step};
use self::gathered::Gathered;
use crate::cluster::source::Source;
use crate::decision::claims::{ClaimFinder, FoundClaims, Senders};
use crate::decision::judge::{Judgement, judge};
use crate::decision::verdict::Assessment;
use crate::model::{Decision, Facts, Recheck, Request, Ruling, Verdict};
use crate::policy::Policy;
use crate::state::holds::Holds;

/// How long another controller is given to finish what it has begun, for a finding that asks for that.
const SECOND_LOOK_AFTER: Duration = Duration::from_secs(1);
/// How long a delete waits for the others of its prune.
const GATHERING: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Engine {
    source: Arc<Source>,
    holds: Arc<Holds>,
}

/// The policy, the time and the deadline under which one request is judged.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    pub policy: &'a Policy,
    /// The time that overrides and Helm's clean-up minute are measured against.
    pub now: Timestamp,
    pub deadline: Duration,
}

impl RequestContext<'_> {
    /// With the time that has passed since `start` added to the clock, and taken off the deadline.
    pub fn after(self, start: Instant) -> Self {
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

    pub async fn decide(&self, request: &Request, ctx: RequestContext<'_>) -> Decision {
        let mut assessment = self.assess(request, ctx).await;
        self.review_rights(request, &mut assessment, ctx).await;
        assessment.decision()
    }

    /// The rules, and then the holds. Deletes that come side by side wait for each other, so that they can be counted.
    pub async fn assess(&self, request: &Request, ctx: RequestContext<'_>) -> Assessment {
        let start = Instant::now();
        let assessment = self.assess_once(request, ctx).await;
        if !assessment.is_gathering() || start.elapsed() + GATHERING > ctx.deadline / 2 {
            return assessment;
        }
        debug!("waiting for the rest of its prune");
        tokio::time::sleep(GATHERING).await;
        self.assess_once(request, ctx.after(start)).await
    }

    async fn assess_once(&self, request: &Request, ctx: RequestContext<'_>) -> Assessment {
        let start = Instant::now();
        let mut assessment = self.apply_rules(request, ctx).await;
        self.inherit(request, &mut assessment, ctx.after(start)).await;
        self.count(request, &mut assessment, ctx.after(start)).await;
        self.hand_down(request, &mut assessment, ctx.after(start)).await;
        assessment
    }

    /// The index may allow a request. A finding is judged again on live reads, since the tool wrote its intent
    /// milliseconds before it asked, and the watch may not have that yet.
    async fn apply_rules(&self, request: &Request, ctx: RequestContext<'_>) -> Assessment {
        debug!("judging by the index");
        let Judgement { assessment, is_final, .. } = judge(request, self.source.index(), ctx.policy, ctx.now);
        if is_final && !assessment.decision().rulings.iter().any(needs_live_reads) {
            return assessment;
        }
        let start = Instant::now();
        let first = self.judge_live(request, ctx).await;
        let pause = SECOND_LOOK_AFTER.min(ctx.deadline / 4);
        if !deserves_second_look(request, ctx.policy, &first.decision()) || start.elapsed() > pause {
            return first;
        }
        debug!("waiting for a second look");
        tokio::time::sleep(pause).await;
        let second = self.judge_live(request, ctx.after(start)).await;
        if second.decision().denial().is_none() { second } else { first }
    }

    async fn judge_live(&self, request: &Request, ctx: RequestContext<'_>) -> Assessment {
        let mut facts = Gathered::new(&self.source, ctx);
        let judge_again = |facts: &dyn Facts| {
            debug!("judging by live reads");
            judge(request, facts, ctx.policy, ctx.now).assessment
        };
        let mut assessment = facts.answer(judge_again).await;
        assessment.is_unconfirmed = facts.fell_back_on_the_index();
        assessment
    }

    /// The decision and the claims on the object, for a report. Both are from live reads, with no second look and no count.
    pub async fn survey(&self, request: &Request, ctx: RequestContext<'_>) -> (Decision, FoundClaims) {
        let survey = |facts: &dyn Facts| {
            let Judgement { assessment, claims, .. } = judge(request, facts, ctx.policy, ctx.now);
            let find = || ClaimFinder::new(facts, ctx.policy, ctx.now).find(&request.object, Senders::Anyone(request));
            (assessment.decision(), claims.or_else(|| find().ok()).unwrap_or_default())
        };
        self.gather(ctx, survey).await
    }

    /// The answer to a question about the facts, from live reads.
    pub async fn gather<T>(&self, ctx: RequestContext<'_>, question: impl Fn(&dyn Facts) -> T) -> T {
        Gathered::new(&self.source, ctx).answer(question).await
    }
}

fn needs_live_reads(ruling: &Ruling) -> bool {
    ruling.finding.recheck != Recheck::IfItRefuses || ruling.verdict == Verdict::Deny
}

/// Only a controller can be racing another.
fn deserves_second_look(request: &Request, policy: &Policy, decision: &Decision) -> bool {
    policy.is_controller(&request.user)
        && decision.with_verdict(Verdict::Deny).any(|finding| finding.recheck == Recheck::AfterAPause)
}
