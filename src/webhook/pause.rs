//! Follows the pause's ConfigMap, and audits each start and end.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::Guard;
use crate::audit::Line;
use crate::cluster::{Api, Collection, Page};
use crate::model::{Action, Decision, Finding, Request, RuleId, Ruling, User, Verdict};
use crate::pause::{self, CONFIG_MAP, Stored};
use crate::text::prose;

/// How long a start waits to learn of a pause, and how long a read may take.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(2);
/// The shortest time between two reads, should every watch end at once.
const BREATH: Duration = Duration::from_millis(200);

/// Returns after the first look, so that a replica which starts during a pause refuses nothing.
pub async fn follow_pause(guard: Arc<Guard>, api: Api, namespace: &str) {
    let collection = pause::config_maps(namespace);
    let mut follower = Follower { guard, api, collection, stored: None, in_force: None, complaint: None };
    let mut version = follower.look().await;
    tokio::spawn(async move {
        loop {
            let now = Timestamp::now();
            let left = follower.guard.pause.lasts_until(now).map(|end| end.duration_since(now).unsigned_abs());
            drop(timeout(left.unwrap_or(Duration::MAX), follower.wait_for_change(version)).await);
            follower.settle().await;
            version = follower.look().await;
        }
    });
}

struct Follower {
    guard: Arc<Guard>,
    api: Api,
    collection: Collection,
    stored: Option<Stored>,
    /// The pause whose start has been audited, with its end.
    in_force: Option<(Stored, Timestamp)>,
    complaint: Option<String>,
}

/// A field selector, which RBAC can limit to this one name.
fn by_name() -> String {
    format!("metadata.name={CONFIG_MAP}")
}

impl Follower {
    async fn read(&self) -> Result<(Option<Stored>, String), String> {
        let mut stored = None;
        let list = async {
            let page = Page::open(&self.api, &self.collection, &[("fieldSelector", &by_name())]).await?;
            page.read(|json| stored = Some(Stored::parse(json))).await
        };
        let answer = timeout(PATIENCE, list).await.map_err(|_| "the API server did not answer in time")?;
        let version = answer.map_err(|error| error.in_detail())?.resource_version;
        Ok((stored.transpose()?, version))
    }

    /// Returns the resource version to watch from. After a failure, what was last seen stands.
    async fn look(&mut self) -> Option<String> {
        let (version, complaint) = match self.read().await {
            Ok((stored, version)) => {
                self.stored = stored;
                let flaw = self.stored.as_ref().and_then(|stored| stored.until.err());
                (Some(version), flaw.map(|flaw| format!("the ConfigMap {CONFIG_MAP} pauses nothing: {flaw}")))
            }
            Err(cause) => {
                (None, Some(format!("cannot read the ConfigMap {CONFIG_MAP}, so pause may not work: {cause}")))
            }
        };
        if let Some(new) = complaint.as_ref().filter(|_| complaint != self.complaint) {
            tracing::warn!("{new}");
        }
        self.complaint = complaint;
        self.settle().await;
        version
    }

    /// Or until the watch ends, which it does within seconds.
    async fn wait_for_change(&self, version: Option<String>) {
        let Some(version) = version else { return sleep(RETRY).await };
        sleep(BREATH).await;
        let parameters = [("fieldSelector", &*by_name()), ("resourceVersion", &version)];
        if self.api.watch(&self.collection, &parameters, |_| ControlFlow::Break(())).await.is_err() {
            sleep(RETRY).await;
        }
    }

    async fn settle(&mut self) {
        let now = Timestamp::now();
        let due = self.stored.as_ref().and_then(|stored| Some((stored.clone(), stored.lasts_until(now)?)));
        self.guard.pause.set(due.as_ref().map(|(_, end)| *end));
        let before = std::mem::replace(&mut self.in_force, due.clone());
        let mode = self.guard.policy.borrow().mode.as_str();
        match (before, due) {
            (Some((old, old_end)), Some((new, end))) if old_end == end && old.reason == new.reason => {}
            (_, Some((new, end))) => {
                let summary = format!("gcguard refuses nothing until {end}. The reason given: {}", prose(&new.reason));
                self.audit("PAUSE", &new, &new.by, summary).await;
            }
            (Some((old, end)), None) if end <= now => {
                let summary = format!("The pause ran out at {end}, and gcguard is in {mode} mode again.");
                self.audit("EXPIRE", &old, &old.by, summary).await;
            }
            (Some((old, _)), None) => {
                let by = self.stored.as_ref().filter(|new| new.until == Ok(None)).map_or("", |new| &new.by);
                self.audit(
                    "RESUME",
                    &old,
                    by,
                    format!("The pause was ended early, and gcguard is in {mode} mode again."),
                )
                .await;
            }
            (None, None) => {}
        }
    }

    async fn audit(&self, operation: &str, pause: &Stored, by: &str, summary: String) {
        tracing::warn!("{summary}");
        let user = User { name: if by.is_empty() { "unknown" } else { by }.into(), ..User::default() };
        let request = Request { version: "v1".into(), ..Request::delete(pause.object.clone(), None, user) };
        let finding = Finding::new(RuleId::Pause, summary, String::new());
        let rulings = vec![Ruling { finding, verdict: Verdict::Audit, enforced: Action::Audit }];
        let mut lines = Line::all("", &request, &Decision { rulings, ..Decision::default() }, Timestamp::now());
        for line in &mut lines {
            line.operation = operation.into();
        }
        if let Some(recorder) = &self.guard.recorder {
            recorder.note(&lines, &request, self.guard.engine.source().index());
        }
        self.guard.log.write(&lines).await;
    }
}
