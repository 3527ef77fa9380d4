//! How a task, such as a workflow or a backup, says that it is over.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::formats::json::{self, or_default};

#[derive(Deserialize)]
struct Task<'a> {
    #[serde(default, borrow, deserialize_with = "or_default")]
    status: Status<'a>,
}

/// The fields of Jobs and Tekton, Velero and Argo Workflows, which others have copied. A `phase` of `Succeeded` is no sign:
/// a VM's disk has that for life. Nor is `stoppedAt`, which a paused notebook has.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    #[serde(borrow)]
    completion_time: Option<&'a RawValue>,
    completion_timestamp: Option<&'a RawValue>,
    finished_at: Option<&'a RawValue>,
}

/// `json` is a whole object, of any kind.
pub fn has_ended(json: &str) -> bool {
    json::parse(json).is_ok_and(|Task { status }| {
        let times = [status.completion_time, status.completion_timestamp, status.finished_at];
        // Go writes the year 1 for a time that is not set.
        times
            .into_iter()
            .flatten()
            .any(|time| json::parse(time.get()).is_ok_and(|it: Timestamp| it > Timestamp::UNIX_EPOCH))
    })
}
