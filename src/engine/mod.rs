//! The only place that fetches: it runs the rules, meets their needs from a source, and runs them again, under one
//! deadline. The webhook, `explain` and `scan` all ask it, so they cannot disagree.

mod gathered;
mod judge;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use self::gathered::Gathered;
use crate::claims::Claims;
use crate::cluster::Source;
use crate::model::{Claim, Decision, Facts, Finding, Known, Request, RuleId, Verdict};
use crate::policy::Policy;
use crate::rules::Case;

/// How long a parent is given to finish the deletes that it has begun.
const TEARDOWN_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Engine {
    source: Arc<Source>,
}

/// The circumstances of one question.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub policy: &'a Policy,
    /// The time that overrides and Helm's clean-up minute are measured against.
    pub now: Timestamp,
    pub deadline: Duration,
}

impl Engine {
    pub fn new(source: Source) -> Self {
        Self { source: Arc::new(source) }
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The cache may allow a request. Every finding is judged again on live reads, since the tool wrote its intent
    /// milliseconds before it asked, and the watch may not have that yet.
    pub async fn decide(&self, request: &Request, terms: Terms<'_>) -> Decision {
        let judge = |facts: &dyn Facts| judge::judge(request, facts, terms.policy, terms.now);
        if let Some(decision) = judge(self.source.index()).filter(|decision| decision.rulings.is_empty()) {
            return decision;
        }
        let start = Instant::now();
        let decision = self.gather(terms, judge).await.unwrap_or_default();
        let pause = TEARDOWN_PAUSE.min(terms.deadline / 4);
        if !may_have_outrun_a_teardown(request, &decision) || start.elapsed() > pause {
            return decision;
        }
        tokio::time::sleep(pause).await;
        let terms = Terms { deadline: terms.deadline.saturating_sub(start.elapsed()), ..terms };
        self.gather(terms, judge).await.filter(|second| second.denial().is_none()).unwrap_or(decision)
    }

    /// The claims on the request's object, from live reads.
    pub async fn claims(&self, request: &Request, terms: Terms<'_>) -> Known<Claims> {
        self.gather(terms, |facts| Case::new(request, facts, terms.policy, terms.now).claims().cloned()).await
    }

    /// Runs `question` until it asks for no fact that it has not had. Past the deadline every need is answered as
    /// unreadable, so it does end.
    pub async fn gather<T>(&self, terms: Terms<'_>, question: impl Fn(&dyn Facts) -> T) -> T {
        let mut facts = Gathered::new(&self.source, terms);
        loop {
            let needs = {
                let answer = question(&facts);
                let needs = facts.take_needs();
                if needs.is_empty() {
                    return answer;
                }
                needs
            };
            facts.meet(needs).await;
        }
    }
}

/// A parent deletes its children one by one, and the first one's controller may get to a Namespace or CRD before the
/// parent has got to what is in it. No record shows that yet, so only a second look tells it from a real loss.
fn may_have_outrun_a_teardown(request: &Request, decision: &Decision) -> bool {
    let is_contested_container = |finding: &Finding| {
        let has = |claim| finding.owners.iter().any(|owner| owner.claim == claim);
        matches!(finding.rule, RuleId::NamespaceInUse | RuleId::CrdInUse) && has(Claim::Dropping) && has(Claim::Wanted)
    };
    request.user.service_account().is_some() && decision.with_verdict(Verdict::Deny).any(is_contested_container)
}
