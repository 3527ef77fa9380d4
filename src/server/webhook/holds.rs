//! The tasks behind the holds: they write and audit each change, and end the holds of a parent that has recovered.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Guard;
use crate::audit::AuditEvent;
use crate::engine::RequestContext;
use crate::model::{Facts, HoldKind, Known, Retrying};
use crate::policy::Policy;
use crate::state::holds::Shared;
use crate::tools::{OwnerStatus, status};

/// How often the index is asked whether a parent has recovered.
const LOOK: Duration = Duration::from_millis(500);
/// How often the API server is asked instead, while the index cannot tell or a live read fails.
const READ: Duration = Duration::from_secs(10);

pub fn keep_holds(guard: Arc<Guard>) {
    tokio::spawn(async move {
        if let Some(shared) = guard.engine.holds().shared() {
            tokio::join!(follow(&guard, shared), write(&guard, shared), end_recovered(&guard, shared));
        }
    });
}

async fn follow(guard: &Guard, shared: &Shared) {
    let counts = |policy: &Arc<Policy>| !HoldKind::ALL.iter().all(|kind| policy.disables(kind.rule()));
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
            let policy = guard.policy.borrow().clone();
            let now = Timestamp::now();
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
    Ok(facts.owners(&parent.id())?.iter().all(|owner| {
        let OwnerStatus { is_deleting, idle_since, .. } = status(owner);
        is_deleting || (idle_since.is_some() && idle_since != parent.idle_since.as_deref())
    }))
}
