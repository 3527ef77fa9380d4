//! Taking up a changed policy file without a restart.
//!
//! Contents are compared, not times or inodes: the kubelet updates a mounted ConfigMap by swapping a symlink above the
//! file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::Policy;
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
        let mut follower = Follower { path: path.into(), seen: Ok(text), is_judged: true, sender, metrics };
        std::thread::spawn(move || {
            while !follower.sender.is_closed() {
                std::thread::sleep(POLL);
                follower.look();
            }
        });
    }
    Ok(receiver)
}

struct Follower {
    path: PathBuf,
    /// The text at the last look, or why there was none.
    seen: Result<String, String>,
    is_judged: bool,
    sender: watch::Sender<Arc<Policy>>,
    metrics: PolicyLoads,
}

impl Follower {
    fn look(&mut self) {
        let now = read(&self.path).map_err(|error| error.to_string());
        // Half of a file that is being written can be a valid policy, so a change must stand for two looks.
        if now != self.seen {
            (self.seen, self.is_judged) = (now, false);
            return;
        }
        if std::mem::replace(&mut self.is_judged, true) {
            return;
        }
        match now.and_then(|text| parse_file(&self.path, &text).map_err(|error| error.to_string())) {
            Ok(policy) => {
                let mode = policy.mode.as_str();
                self.sender.send_replace(Arc::new(policy));
                tracing::info!("reloaded the policy, in mode {mode}");
                self.metrics.failed.set(0);
                self.metrics.reloads.inc();
            }
            Err(cause) => {
                tracing::error!("keeping the last good policy: {}", plain(&cause.replace('\n', "; ")));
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
        let (path, metrics) = (file.path().into(), PolicyLoads::default());
        let mut follower = Follower { path, seen: Ok(String::new()), is_judged: true, sender, metrics };
        for rest in ["", "mode: audit\n"] {
            std::fs::write(&file, format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{rest}")).unwrap();
            follower.look();
            assert!(!policy.has_changed().unwrap());
        }
        follower.look();
        follower.look();
        assert_eq!((policy.borrow().mode, follower.metrics.reloads.get()), (Mode::Audit, 1));
    }
}
