//! Flux in a cluster of its own where Pods run.

mod fleet;
mod incidents;
mod references;
mod releases;
mod trees;
mod undo;
mod whole;

use std::io::Write;
use std::sync::LazyLock;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use testkit::Shell;

use super::Flux;
use crate::stage::{Stage, Traffic};
use crate::workloads::forget_holds;

/// One scenario's turn. It starts with the guard on, and as if ten minutes had passed since the last.
fn turn() -> MutexGuard<'static, Flux> {
    static FLUX: LazyLock<Mutex<Flux>> = LazyLock::new(|| Mutex::new(Flux::install(Stage::with_pods_and_volumes)));
    let flux = FLUX.lock();
    flux.stage.new_scenario();
    flux.stage.guard_on("");
    forget_holds(flux.stage.api());
    flux
}

fn shell(flux: &Flux) -> Shell {
    flux.stage.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"))
}

/// The plans that `gcguard holds` lists.
fn plans(flux: &Flux) -> Vec<Value> {
    let listed: Value = serde_json::from_str(&shell(flux).run("gcguard holds -n default -o json").ok()).unwrap();
    listed["holds"].as_array().unwrap().iter().filter(|hold| hold["rule"] == "mass-teardown").cloned().collect()
}

fn denials<'a>(traffic: &'a Traffic, rule: &str) -> Vec<&'a Value> {
    traffic.audit.iter().filter(|line| line["verdict"] == "deny" && line["rule"] == rule).collect()
}

fn timed<T>(what: &str, action: impl FnOnce() -> T) -> T {
    let (began, result) = (Instant::now(), action());
    let _ = writeln!(std::io::stderr(), "TIME flux: {what}, {:.1?}", began.elapsed());
    result
}
