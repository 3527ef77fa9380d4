//! A real Kubernetes control plane on loopback, for gcguard's tests.
//!
//! Everything is synchronous, and panics with the cause when it cannot do its job. Nothing reads or writes the user's
//! kubeconfig, cluster or Helm home. Every process ends when its handle is dropped, or when the test process dies.
//!
//! ```no_run
//! use testkit::{ControlPlane, Guard, Helm};
//!
//! let Some(plane) = ControlPlane::builder().controllers("namespace-controller").start() else { return };
//! let guard = Guard::builder("target/debug/gcguard").start(&plane);
//! guard.register(&plane);
//! let Some(helm) = plane.shell().with_helm(Helm::V4) else { return };
//! helm.run("helm install shop ./chart").ok();
//! let denial = helm.run("kubectl delete configmap shop").denied("tracked-object");
//! ```

mod api;
pub mod burst;
mod census;
mod chart;
pub mod crds;
mod denial;
mod disk;
mod etcd;
mod guard;
mod http;
mod install;
mod kubelet;
pub mod manual;
mod pack;
mod plane;
mod pool;
mod process;
mod programs;
mod proxy;
pub mod records;
mod registration;
mod review;
mod shell;
mod tls;

use std::time::{Duration, Instant};

pub use api::Api;
pub use census::Census;
pub use denial::Denial;
pub use disk::HostDisk;
pub use guard::{Guard, GuardBuilder};
pub use http::{Client, Response};
pub use kubelet::Kubelet;
pub use pack::{gzip, zstd};
pub use plane::{ControlPlane, PlaneBuilder};
pub use pool::PooledPlane;
pub use process::{Process, Scratch, capped, free_port};
pub use programs::{Helm, program, skip};
pub use proxy::Proxy;
pub use registration::point_at;
pub use review::delete_review;
pub use shell::{Output, Shell};
pub use tls::Identity;

/// How long anything may take. Generous, because it only matters on a loaded machine or in a failing test.
pub const PATIENCE: Duration = Duration::from_mins(3);

/// Polls until `condition` holds. Panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Polls until `attempt` gives a value. Panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(250));
    }
}

/// Parses one YAML document.
#[track_caller]
pub fn yaml(text: &str) -> serde_json::Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}
