//! The record of what was found and done: lines on stdout, and with `--record`, Events and records in the cluster.

mod annotations;
mod events;
mod line;
mod log;
mod outbox;
mod paced;
mod record;
mod recorder;
mod store;

pub use self::annotations::annotations;
pub use self::line::Line;
pub use self::log::Log;
pub use self::record::{Entry, Record, collection};
pub use self::recorder::Recorder;
pub use self::store::Retention;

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
