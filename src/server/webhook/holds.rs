//! The tasks behind the holds: they write and audit each change, and end the holds of a parent that has recovered.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Guard;
use crate::audit::AuditEvent;
use crate::engine::RequestContext;
use crate::model::{Facts, Known, Retrying, RuleId};
use crate::policy::Policy;
use crate::state::holds::Shared;
use crate::tools::adapter;

/// How often the index is asked whether a parent has recovered.
const LOOK: Duration = Duration::from_millis(500);
/// How often the API server is, while the index cannot tell or was wrong.
const READ: Duration = Duration::from_secs(10);

pub fn keep_holds(guard: Arc<Guard>) {
    tokio::spawn(async move {
        if let Some(shared) = guard.engine.holds().shared() {
            tokio::join!(follow(&guard, shared), write(&guard, shared), end_recovered(&guard, shared));
        }
    });
}

async fn follow(guard: &Guard, shared: &Shared) {
    let counts = |policy: &Arc<Policy>| !RuleId::COUNTING.iter().all(|rule| policy.disables(*rule));
    if guard.policy.clone().wait_for(counts).await.is_ok() {
        shared.follow().await;
    }
}

async fn write(guard: &Guard, shared: &Shared) {
    loop {
        for changed in shared.write(guard.engine.source().index()).await {
            guard.audit(&AuditEvent::Hold { changed: &changed, namespace: &shared.namespace }, Timestamp::now()).await;
        }
    }
}

/// The index may be from before the pass that made the hold, so only a live read ends one.
async fn end_recovered(guard: &Guard, shared: &Shared) {
    let index = guard.engine.source().index();
    loop {
        let mut rest = LOOK;
        for parent in shared.last_seen().table.parents() {
            let last_seen = has_recovered(index, &parent);
            if last_seen == Ok(false) {
                continue;
            }
            let (policy, now) = (guard.policy.borrow().clone(), Timestamp::now());
            let ctx = RequestContext { policy: &policy, now, deadline: guard.deadline };
            match guard.engine.gather(ctx, |facts| has_recovered(facts, &parent)).await {
                Ok(true) => shared.forget(parent, now),
                Ok(false) if last_seen.is_ok() => {}
                _ => rest = READ,
            }
        }
        tokio::time::sleep(rest).await;
    }
}

/// Whether it has had a run with no refusal since it asked, or has gone.
fn has_recovered(facts: &dyn Facts, parent: &Retrying) -> Known<bool> {
    let (owners, adapter) = (facts.owners(&parent.id())?, adapter(parent.tool));
    Ok(owners.iter().all(|owner| {
        let rested = adapter.lineage.rested(owner);
        adapter.judge.is_deleting(owner) || (rested.is_some() && rested != parent.rested.as_deref())
    }))
}
