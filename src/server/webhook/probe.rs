//! How `gcguard status` hears from a replica: a warning on the dry-run delete of the canary. A denial would not do,
//! since audit mode and a pause have none.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Guard;
use crate::cluster::index::{Health, Watch};
use crate::model::{Request, names};

const PREFIX: &str = "[status] ";

/// What a replica says about itself.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: String,
    /// The policy's own, whatever a pause does.
    pub mode: String,
    pub paused_until: Option<Timestamp>,
    pub is_index_fresh: bool,
}

impl Report {
    /// `None` unless the request is the probe.
    pub(super) fn answering(request: &Request, guard: &Guard, now: Timestamp) -> Option<Self> {
        let is_probe = request.dry_run && request.is_delete() && request.object.label(names::CANARY).is_some();
        is_probe.then(|| Self::of(guard, now))
    }

    pub(super) fn of(guard: &Guard, now: Timestamp) -> Self {
        let is_sound = |watch| matches!(guard.engine.source().index().health(watch), Health::Fresh | Health::Absent);
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            mode: guard.policy.borrow().mode.as_str().into(),
            paused_until: guard.pause.lasts_until(now),
            is_index_fresh: Watch::all().all(is_sound),
        }
    }

    pub(super) fn warning(&self) -> String {
        let index = if self.is_index_fresh { "fresh" } else { "stale" };
        let pause = self.paused_until.map(|end| format!(" paused-until={end}")).unwrap_or_default();
        format!("{PREFIX}version={} mode={} index={index}{pause}", self.version, self.mode)
    }

    /// From a `Warning` header. Words that a later release adds are passed over.
    pub fn heard_in(header: &str) -> Option<Self> {
        let words = header.split_once(PREFIX)?.1.split('"').next()?;
        let value = |key: &str| words.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        Some(Self {
            version: value("version")?.into(),
            mode: value("mode")?.into(),
            paused_until: value("paused-until").and_then(|end| end.parse().ok()),
            is_index_fresh: value("index") == Some("fresh"),
        })
    }
}
