//! The loop of a stand-in.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(200);

/// Repeats a round of work on a thread of its own, until it is dropped.
pub struct Routine {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Routine {
    pub fn start(mut round: impl FnMut() + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                round();
            }
        });
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for Routine {
    /// Waits for the thread, so that no round runs once the control plane has gone.
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let has_failed = self.thread.take().is_some_and(|thread| thread.join().is_err());
        assert!(!has_failed || std::thread::panicking(), "a stand-in has failed");
    }
}
