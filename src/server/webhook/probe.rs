//! A replica's report about itself, for `gcguard status`.
//!
//! The report is JSON, and travels in the answer to a dry run. The delete of the canary gets it as a warning, because
//! audit mode and a pause deny nothing. A team without access to the canary gets it inside an `Inquiry`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Guard;
use crate::cluster::index::{Health, Watch};
use crate::model::{Request, names};
use crate::policy::Mode;

const PREFIX: &str = "[status] ";

/// What a replica says about itself. Fields may be added; none may change or go.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: String,
    /// The policy's mode, also during a pause.
    pub mode: Mode,
    pub paused_until: Option<Timestamp>,
    pub is_index_fresh: bool,
}

/// A replica has answered, but not in the format of this release.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a replica answered, but it runs another release of gcguard, whose report this one cannot read. Use the gcguard \
     command of the installed release, or finish the upgrade"
)]
pub struct UnknownFormat;

impl Report {
    /// `None` unless the request is the dry-run delete of a canary.
    pub(super) fn answering(request: &Request, guard: &Guard, now: Timestamp) -> Option<Self> {
        let is_probe = request.dry_run && request.is_delete() && request.object.label(names::CANARY).is_some();
        is_probe.then(|| Self::of(guard, now))
    }

    pub(super) fn of(guard: &Guard, now: Timestamp) -> Self {
        let is_fresh = |watch| matches!(guard.engine.source().index().health(watch), Health::Fresh | Health::Absent);
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            mode: guard.policy.borrow().mode,
            paused_until: guard.pause.lasts_until(now),
            is_index_fresh: Watch::all().all(is_fresh),
        }
    }

    pub fn warning(&self) -> String {
        format!("{PREFIX}{}", serde_json::json!(self))
    }

    /// `None` if the warning's text is not a report.
    pub fn from_warning(text: &str) -> Option<Result<Self, UnknownFormat>> {
        let json = text.strip_prefix(PREFIX)?;
        Some(serde_json::from_str(json).map_err(|_| UnknownFormat))
    }
}
