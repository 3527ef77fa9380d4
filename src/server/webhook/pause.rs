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
use crate::cluster::api::{Api, CallError, Change, Start};
use crate::formats::json;
use crate::formats::text::prose;
use crate::state::pause::{self, CONFIG_MAP, PauseConfigMap};

/// A pause ends by the wall clock, which can jump while a timer runs.
const CLOCK_CHECK: Duration = Duration::from_secs(15);

/// Why the pause's ConfigMap could not be read.
#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error(transparent)]
    Watch(CallError),
    #[error(transparent)]
    Parse(#[from] json::Error),
}

/// Returns after the first read, so that a replica which starts during a pause refuses nothing.
pub async fn follow_pause(guard: Arc<Guard>, api: Api, namespace: &str) {
    let (sender, mut stored) = watch::channel(None);
    tokio::spawn(follow_config_map(api, namespace.to_owned(), sender));
    let mut state = State { guard, in_force: None };
    let _ = stored.changed().await;
    state.apply(&mut stored).await;
    tokio::spawn(async move {
        loop {
            if let Ok(Err(_)) = timeout(state.time_to_next_check(), stored.changed()).await {
                return;
            }
            state.apply(&mut stored).await;
        }
    });
}

/// Sends after every read. A read that fails leaves the value as it was.
async fn follow_config_map(api: Api, namespace: String, sender: watch::Sender<Option<PauseConfigMap>>) -> Infallible {
    let mut listed = None;
    let mut last_complaint = None;
    let each = |change: Change| {
        let seen = match change {
            Change::ListBegan | Change::Expired => {
                listed = None;
                return ControlFlow::Continue(());
            }
            Change::Listed(json) => {
                listed = Some(PauseConfigMap::parse(json));
                return ControlFlow::Continue(());
            }
            Change::ListEnded(_) => listed.take().transpose().map_err(ReadError::Parse),
            Change::Applied(json) => PauseConfigMap::parse(json).map(Some).map_err(ReadError::Parse),
            Change::Deleted(_) => Ok(None),
            Change::Failed { error, .. } => Err(ReadError::Watch(error.clone().into())),
        };
        let complaint = match &seen {
            Ok(stored) => {
                let flaw = stored.as_ref().and_then(|stored| stored.until.err());
                flaw.map(|flaw| format!("the ConfigMap {CONFIG_MAP} pauses nothing: {flaw}"))
            }
            Err(cause) => Some(format!("cannot read the ConfigMap {CONFIG_MAP}, so pause may not work: {cause}")),
        };
        if complaint != last_complaint
            && let Some(new) = &complaint
        {
            tracing::warn!("{new}");
        }
        last_complaint = complaint;
        sender.send_modify(|stored| {
            if let Ok(seen) = seen {
                *stored = seen;
            }
        });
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
    fn time_to_next_check(&self) -> Duration {
        let Some((_, end)) = &self.in_force else { return CLOCK_CHECK };
        let left = Duration::try_from(end.duration_since(Timestamp::now())).unwrap_or_default();
        left.min(CLOCK_CHECK)
    }

    /// Switches the pause on or off as the ConfigMap and the clock say, and audits the change.
    async fn apply(&mut self, stored: &mut watch::Receiver<Option<PauseConfigMap>>) {
        let stored = stored.borrow_and_update().clone();
        let now = Timestamp::now();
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
