//! What follows the verdict on a real request that passes: the trail and undo. And the task behind undo.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Guard;
use crate::api::Error;
use crate::attribution::Attribution;
use crate::audit::AuditEvent;
use crate::engine::Terms;
use crate::model::{Decision, Request, RuleId, Ruling};
use crate::undo::{Notice, Undo};

const ROUND: Duration = Duration::from_secs(3);
/// While undo is off, and volumes are left from when it was on.
const IDLE_ROUND: Duration = Duration::from_secs(30);

/// Undo can add a ruling. `terms` has all the time that the API server will wait.
pub async fn before_it_passes(guard: &Guard, uid: &str, request: &Request, decision: &mut Decision, terms: Terms<'_>) {
    let undo = guard.undo.as_ref().filter(|_| terms.policy.undo.enabled);
    if request.dry_run || decision.denial().is_some() || (undo.is_none() && !terms.policy.has_trail()) {
        return;
    }
    if let Some(undo) = undo {
        decision.rulings.extend(undo.heed(request, terms).await);
    }
    if request.is_delete() {
        let whose = Attribution::of(request, guard.engine.source().index(), terms.policy, terms.now);
        if let Some(undo) = undo {
            let failure = undo.prepare(request, &whose, &guard.engine, terms).await;
            let is_loss = |it: &&mut Ruling| failure.is_none() && it.finding.rule == RuleId::DataLoss;
            if let Some(loss) = decision.rulings.iter_mut().find(is_loss) {
                loss.finding.summary += " Undo puts that off: see `gcguard undo list`.";
            }
            decision.rulings.extend(failure);
        }
        decision.sort();
        if terms.policy.has_trail() && decision.denial().is_none() {
            guard.audit(&AuditEvent::Passed { uid, request, whose: &whose }, terms.now).await;
        }
    }
}

pub fn sweep_undo(guard: Arc<Guard>) {
    tokio::spawn(async move {
        let (Some(undo), mut policy) = (&guard.undo, guard.policy.clone()) else { return };
        loop {
            let is_on = policy.borrow().undo.enabled;
            // A policy that is not a file never changes, which disables that branch.
            let switched = async { policy.wait_for(|it| it.undo.enabled != is_on).await.is_ok() };
            tokio::select! {
                () = while_on(&guard, undo), if is_on => {}
                () = while_off(&guard, undo), if !is_on => {}
                true = switched => {}
            }
        }
    });
}

async fn while_on(guard: &Guard, undo: &Undo) {
    let rounds = async {
        let mut last_error = None;
        loop {
            let policy = guard.policy.borrow().clone();
            let outcomes = [
                undo.sweep_volumes().await,
                undo.store_losses().await.map(|()| Vec::new()),
                undo.sweep_objects(&policy.undo).await,
            ];
            let mut error = None;
            for outcome in outcomes {
                error = audit(guard, outcome).await.or(error);
            }
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!("undo cannot tidy up: {}", error.in_detail());
            }
            last_error = error;
            tokio::time::sleep(ROUND).await;
        }
    };
    tokio::join!(undo.follow(), rounds);
}

/// One list, unless it finds volumes. Those are seen to their end if the rights are still there, and else counted as overdue.
async fn while_off(guard: &Guard, undo: &Undo) {
    loop {
        let (error, figures) = (audit(guard, undo.sweep_volumes().await).await, undo.figures());
        if matches!(error, None | Some(Error::Forbidden)) && figures.kept + figures.overdue + figures.left == 0 {
            return std::future::pending().await;
        }
        tokio::time::sleep(IDLE_ROUND).await;
    }
}

async fn audit(guard: &Guard, outcome: Result<Vec<Notice>, Error>) -> Option<Error> {
    for Notice { operation, object, summary } in outcome.as_deref().unwrap_or_default() {
        guard.audit(&AuditEvent::Undo { operation, object, summary }, Timestamp::now()).await;
    }
    outcome.err()
}
