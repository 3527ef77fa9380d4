//! Follows the pause's ConfigMap, and audits each start and end.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::timeout;

use super::Guard;
use crate::audit::{AuditEvent, PauseChange};
use crate::cluster::api::{Api, Change, Start};
use crate::formats::text::prose;
use crate::state::pause::{self, CONFIG_MAP, PauseConfigMap};

/// A pause ends by the wall clock, which can jump while a timer runs.
const CLOCK_CHECK: Duration = Duration::from_secs(15);

/// Returns after the first look, so that a replica which starts during a pause refuses nothing.
pub async fn follow_pause(guard: Arc<Guard>, api: Api, namespace: &str) {
    let (sender, mut stored) = watch::channel(None);
    tokio::spawn(follow_config_map(api, namespace.to_owned(), sender));
    let mut state = State { guard, in_force: None };
    drop(stored.changed().await);
    state.settle(&mut stored).await;
    tokio::spawn(async move {
        loop {
            let left = state.in_force.as_ref().map(|(_, end)| end.duration_since(Timestamp::now()));
            let left = left.map_or(CLOCK_CHECK, |left| Duration::try_from(left).unwrap_or_default().min(CLOCK_CHECK));
            if let Ok(Err(_)) = timeout(left, stored.changed()).await {
                return;
            }
            state.settle(&mut stored).await;
        }
    });
}

/// Sends after every look. After one that fails, what was last seen stands.
async fn follow_config_map(api: Api, namespace: String, sender: watch::Sender<Option<PauseConfigMap>>) -> Infallible {
    let (mut listed, mut last_complaint) = (None, None);
    let each = |change: Change| {
        let seen = match change {
            Change::ListBegan | Change::Listed(_) | Change::Expired => {
                listed = if let Change::Listed(json) = change { Some(PauseConfigMap::parse(json)) } else { None };
                return ControlFlow::Continue(());
            }
            Change::ListEnded(_) => listed.take().transpose(),
            Change::Applied(json) => PauseConfigMap::parse(json).map(Some),
            Change::Deleted(_) => Ok(None),
            Change::Failed { error, .. } => Err(error.in_detail()),
        };
        let complaint = match &seen {
            Ok(stored) => {
                let flaw = stored.as_ref().and_then(|stored| stored.until.err());
                flaw.map(|flaw| format!("the ConfigMap {CONFIG_MAP} pauses nothing: {flaw}"))
            }
            Err(cause) => Some(format!("cannot read the ConfigMap {CONFIG_MAP}, so pause may not work: {cause}")),
        };
        if let Some(new) = complaint.as_ref().filter(|_| complaint != last_complaint) {
            tracing::warn!("{new}");
        }
        last_complaint = complaint;
        sender.send_modify(|stored| *stored = seen.unwrap_or_else(|_| stored.take()));
        ControlFlow::Continue(())
    };
    api.follow(&pause::config_maps(&namespace).named(CONFIG_MAP), Start::List, each).await
}

struct State {
    guard: Arc<Guard>,
    /// The pause whose start has been audited, with its end.
    in_force: Option<(PauseConfigMap, Timestamp)>,
}

impl State {
    async fn settle(&mut self, stored: &mut watch::Receiver<Option<PauseConfigMap>>) {
        let (stored, now) = (stored.borrow_and_update().clone(), Timestamp::now());
        let due = stored.as_ref().and_then(|stored| Some((stored.clone(), stored.lasts_until(now)?)));
        self.guard.pause.set(due.as_ref().map(|(_, end)| *end));
        let before = std::mem::replace(&mut self.in_force, due.clone());
        let mode = self.guard.policy.borrow().mode.as_str();
        match (before, due) {
            (Some((old, old_end)), Some((new, end))) if old_end == end && old.reason == new.reason => {}
            (_, Some((new, end))) => {
                let summary = format!("gcguard refuses nothing until {end}. The reason given: {}", prose(&new.reason));
                self.audit(PauseChange::Started, &new, &new.by, &summary).await;
            }
            (Some((old, end)), None) if end <= now => {
                let summary = format!("The pause ran out at {end}, and gcguard is in {mode} mode again.");
                self.audit(PauseChange::Expired, &old, &old.by, &summary).await;
            }
            (Some((old, _)), None) => {
                let by = stored.as_ref().filter(|new| new.until == Ok(None)).map_or("", |new| &new.by);
                let summary = format!("The pause was ended early, and gcguard is in {mode} mode again.");
                self.audit(PauseChange::Resumed, &old, by, &summary).await;
            }
            (None, None) => {}
        }
    }

    async fn audit(&self, change: PauseChange, pause: &PauseConfigMap, by: &str, summary: &str) {
        tracing::warn!("{summary}");
        self.guard.audit(&AuditEvent::Pause { change, config_map: &pause.object, by, summary }, Timestamp::now()).await;
    }
}
