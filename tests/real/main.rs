//! Drives the real deploy tools against a real API server, with the guard and without it.
//!
//! CI does not run this, because it has none of those tools. docs/real-tools.md says how to.

// Helpers of a test fail by panicking, as the test itself does.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod argocd;
mod controller;
mod data;
mod flux;
mod flux_operator;
mod helm;
mod hub;
mod kpt;
mod kubevela;
mod kusion;
mod objects;
mod operators;
mod pulumi;
mod record;
mod reverted;
mod routine;
mod server;
mod shapes;
mod stage;
mod storage;
mod workloads;

use std::path::PathBuf;

/// The file or folder that an environment variable names. A driver fails without it, and is never skipped.
#[track_caller]
fn path_from(variable: &str) -> PathBuf {
    let Some(path) = std::env::var_os(variable) else { panic!("{variable} is not set; see docs/real-tools.md") };
    std::fs::canonicalize(&path).unwrap_or_else(|error| panic!("{variable} names {}: {error}", path.display()))
}

/// For a controller that listens on every interface.
fn assert_only_loopback() {
    let devices = std::fs::read_to_string("/proc/self/net/dev").unwrap();
    let names: Vec<_> = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(names, ["lo"], "run this driver in `unshare -n`; see docs/real-tools.md");
}
