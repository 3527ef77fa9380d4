//! Taking up a changed policy file without a restart.
//!
//! Contents are compared, not times or inodes: the kubelet updates a mounted ConfigMap by swapping a symlink above the
//! file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::document::Policy;
use super::load::{Error, parse_file, read};
use crate::formats::text::plain;
use crate::metrics::PolicyLoads;

const POLL: Duration = Duration::from_millis(500);

/// The policy in force, now and as the file changes. A bad file is an error now, and later keeps the last good policy.
pub fn follow(path: Option<&Path>, metrics: PolicyLoads) -> Result<watch::Receiver<Arc<Policy>>, Error> {
    let Some(path) = path else { return Ok(watch::channel(Arc::default()).1) };
    let text = read(path)?;
    let (sender, receiver) = watch::channel(Arc::new(parse_file(path, &text)?));
    // A pipe can be read only once.
    if path.is_file() {
        let mut follower = Follower { path: path.into(), seen: Some(text), is_handled: true, sender, metrics };
        std::thread::spawn(move || {
            while !follower.sender.is_closed() {
                std::thread::sleep(POLL);
                follower.poll();
            }
        });
    }
    Ok(receiver)
}

struct Follower {
    path: PathBuf,
    /// The text at the last poll. `None` if the file could not be read.
    seen: Option<String>,
    /// Whether `seen` has been put in force, or reported as bad.
    is_handled: bool,
    sender: watch::Sender<Arc<Policy>>,
    metrics: PolicyLoads,
}

impl Follower {
    fn poll(&mut self) {
        let contents = read(&self.path);
        let text = contents.as_ref().ok();
        // Half of a file that is being written can be a valid policy, so a change must be seen twice in a row.
        if text != self.seen.as_ref() {
            self.seen = text.cloned();
            self.is_handled = false;
            return;
        }
        if self.is_handled {
            return;
        }
        self.is_handled = true;
        match contents.and_then(|text| parse_file(&self.path, &text)) {
            Ok(policy) => {
                let mode = policy.mode.as_str();
                self.sender.send_replace(Arc::new(policy));
                tracing::info!("reloaded the policy, in mode {mode}");
                self.metrics.failed.set(0);
                self.metrics.reloads.inc();
            }
            Err(cause) => {
                tracing::error!("keeping the last good policy: {}", plain(&cause.to_string().replace('\n', "; ")));
                self.metrics.failed.set(1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Mode;

    #[test]
    fn half_of_a_file_that_is_being_written_is_never_in_force() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (sender, policy) = watch::channel(Arc::default());
        let path = file.path().into();
        let metrics = PolicyLoads::default();
        let mut follower = Follower { path, seen: None, is_handled: true, sender, metrics };
        for rest in ["", "mode: audit\n"] {
            std::fs::write(&file, format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{rest}")).unwrap();
            follower.poll();
            assert!(!policy.has_changed().unwrap());
        }
        follower.poll();
        follower.poll();
        assert_eq!((policy.borrow().mode, follower.metrics.reloads.get()), (Mode::Audit, 1));
    }
}
