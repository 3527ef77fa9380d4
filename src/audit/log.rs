//! Audit lines on stdout, written before the answer is sent, unless nobody reads stdout: that must not stall admission.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::Line;
use crate::formats::text::json_for_terminals;

/// How many requests' lines wait for a stalled stdout before more are lost.
const QUEUE: usize = 4_096;
/// How long an answer waits for its lines. Once that has run out, none waits until stdout moves again.
const TIMEOUT: Duration = Duration::from_millis(500);

struct PendingLines {
    text: String,
    lines: u64,
    written: oneshot::Sender<()>,
}

#[derive(Default)]
struct Status {
    is_stalled: AtomicBool,
    lost: AtomicU64,
}

#[derive(Clone)]
pub struct Log {
    queue: mpsc::Sender<PendingLines>,
    status: Arc<Status>,
}

impl Log {
    pub fn start(mut out: impl Write + Send + 'static) -> Self {
        let (queue, mut waiting) = mpsc::channel::<PendingLines>(QUEUE);
        let status = Arc::new(Status::default());
        let shared = status.clone();
        std::thread::spawn(move || {
            while let Some(pending) = waiting.blocking_recv() {
                if out.write_all(pending.text.as_bytes()).and_then(|()| out.flush()).is_err() {
                    shared.lost.fetch_add(pending.lines, Ordering::Relaxed);
                }
                if waiting.is_empty() {
                    shared.is_stalled.store(false, Ordering::Relaxed);
                }
                let _ = pending.written.send(());
            }
        });
        Self { queue, status }
    }

    pub async fn write(&self, lines: &[Line]) {
        let text = lines
            .iter()
            .filter_map(|line| serde_json::to_string(line).ok())
            .map(|json| json_for_terminals(json) + "\n")
            .collect();
        let (written, done) = oneshot::channel();
        if let Err(refused) = self.queue.try_send(PendingLines { text, lines: lines.len() as u64, written }) {
            self.status.lost.fetch_add(refused.into_inner().lines, Ordering::Relaxed);
            return;
        }
        if self.status.is_stalled.load(Ordering::Relaxed) {
            return;
        }
        if tokio::time::timeout(TIMEOUT, done).await.is_err() {
            self.status.is_stalled.store(true, Ordering::Relaxed);
        }
    }

    /// How many lines never reached stdout.
    pub fn lost(&self) -> u64 {
        self.status.lost.load(Ordering::Relaxed)
    }
}
