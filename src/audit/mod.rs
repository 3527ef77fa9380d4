//! The audit trail of what was found and done: lines on stdout, and with `--record`, Events and `AuditRecord`s.

mod annotations;
pub mod attribution;
mod audit_record;
mod event;
mod k8s_events;
mod line;
mod log;
mod outbox;
mod recorder;
mod store;
mod throttled;

use jiff::Timestamp;

pub use self::annotations::annotations;
pub use self::audit_record::{AuditRecord, StoredLine, collection, local_collection};
pub use self::event::{AuditEvent, PauseChange};
pub use self::line::{Line, Subject};
pub use self::log::Log;
pub use self::recorder::Recorder;
pub use self::store::Retention;
use crate::cluster::index::Index;

/// Where events go.
pub struct Trail {
    pub log: Log,
    pub recorder: Option<Recorder>,
    /// The cluster's name, which each line gets.
    pub cluster: Option<String>,
}

impl Trail {
    /// It waits for stdout, briefly, and never for the cluster. The index tells which objects stand for the owners.
    pub async fn write(&self, event: &AuditEvent<'_>, time: Timestamp, index: &Index) {
        let mut lines = event.lines(time);
        if lines.is_empty() {
            return;
        }
        for line in &mut lines {
            line.cluster.clone_from(&self.cluster);
        }
        match (&self.recorder, event) {
            (None, _) => {}
            // Allowed deletes go to stdout alone, since a busy cluster has too many to store.
            (Some(recorder), AuditEvent::Passed { .. }) => {
                lines.iter().filter(|line| line.unknown_hub).for_each(|line| recorder.note_requester(line));
            }
            (Some(recorder), _) => recorder.note(event, &lines, index),
        }
        self.log.write(&lines).await;
    }
}

/// `text` in at most `limit` bytes. An override's reason can be as long as an annotation, 256 KiB.
fn shortened(mut text: String, limit: usize) -> String {
    const MARK: &str = "...";
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit - MARK.len()));
        text.push_str(MARK);
        text.shrink_to_fit();
    }
    text
}
