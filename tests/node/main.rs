//! The image and the chart on a real one-node cluster. Needs Linux and root: `scripts/test --node`.
//!
//! It builds the image, then runs itself again inside sandbox.sh. The steps share one installation, so they run in order.

mod callers;
mod cluster;
#[path = "../chart/handshake.rs"]
mod handshake;
mod shop;
mod steps;
mod traffic;
mod undo;

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use testkit::{Helm, Scratch, program};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/node");
/// Set inside the sandbox, to the work folder.
const INSIDE: &str = "GCGUARD_NODE_WORK";
/// A binary to wrap in an image, in place of the Dockerfile's slow build.
const BINARY: &str = "GCGUARD_NODE_BINARY";
const PROGRAMS: &str = "etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl \
    containerd ctr runc buildah busybox curl ip unshare";

fn main() {
    if let Some(work) = env::var_os(INSIDE) {
        return steps::run(&step("a one-node cluster starts", || cluster::Cluster::start(Path::new(&work))));
    }
    // Asked for by name, so it fails and does not skip.
    let found = PROGRAMS.split_whitespace().all(|name| program(name).is_some());
    assert!(found && Helm::V3.binary().and(Helm::V4.binary()).is_some(), "a program is missing");
    assert!(Command::new("unshare").args(["--net", "true"]).status().unwrap().success(), "this suite needs root");

    let work = Scratch::default();
    step("the image builds", || build_image(work.path()));
    let mut sandbox = Command::new(format!("{HERE}/sandbox.sh"));
    sandbox.arg(work.path()).arg(env::current_exe().unwrap()).env(INSIDE, work.path()).env("TMPDIR", work.path());
    assert!(sandbox.status().unwrap().success(), "the one-node suite failed");
}

fn step<T>(name: &str, body: impl FnOnce() -> T) -> T {
    println!("step: {name}");
    let start = Instant::now();
    let result = body();
    println!("    ok in {:.0?}", start.elapsed());
    result
}

fn build_image(work: &Path) {
    let binary = env::var_os(BINARY);
    let mut build = Command::new("unshare");
    build.arg("--mount").arg(format!("{HERE}/images.sh")).arg(work);
    build.arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/image-cache")).args(&binary);
    assert!(build.status().unwrap().success(), "the image does not build");
    if binary.is_some() {
        return testkit::skip(&format!("{BINARY} is set, so the Dockerfile is not built or checked"));
    }
    assert_eq!(fs::read_to_string(work.join("gcguard.user")).unwrap().trim(), "65532:65532");
    assert_eq!(fs::read_to_string(work.join("gcguard.files")).unwrap(), "LICENSE\ngcguard\n");
}
