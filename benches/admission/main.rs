//! The benchmark: gcguard beside a webhook that always allows, on a real API server. See docs/performance.md.

mod bursts;
mod floor;
mod footprint;
mod holders;
mod kyverno;
mod latency;
mod load;
mod opa;
mod soak;
mod spoke;
mod throughput;
mod undo;
mod upgrades;
mod webhook;

use std::time::Duration;

use testkit::{ControlPlane, Guard, GuardBuilder, crds};

/// The usual load. Each owner has 20 objects.
const OWNERS: usize = 5_000;

fn guard() -> GuardBuilder {
    // Another build, to compare with.
    Guard::builder(std::env::var("GCGUARD_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_gcguard").into()))
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let number = |text: &str| text.parse::<u32>().expect("a whole number");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => measure(1),
        ["latency"] => measure_latency(),
        ["bursts"] => bursts::report(),
        ["holders"] => holders::report(),
        ["spoke"] => spoke::report(),
        ["undo"] => undo::report(),
        ["upgrades"] => upgrades::report(),
        ["scale", times] => measure(number(times) as usize),
        ["soak", minutes] => soak::run(&plane(), Duration::from_mins(number(minutes).into())),
        ["floor", address, cert, key] => floor::serve(address, cert, key),
        _ => {
            eprintln!(
                "usage: scripts/bench [latency | bursts | upgrades | undo | holders | spoke | scale TIMES | soak MINUTES]"
            );
            std::process::exit(2);
        }
    }
}

fn plane() -> ControlPlane {
    let plane = ControlPlane::start().expect("the control plane's programs: run scripts/bench");
    crds::install_all(plane.api());
    plane
}

fn measure(scale: usize) {
    let (plane, owners) = (plane(), OWNERS * scale);
    let empty = guard().start(&plane).process.resident();
    load::store(&plane, owners);
    println!("\n# {} tracked objects of {owners} owners", owners * load::OBJECTS_EACH);
    footprint::report(&plane, empty, owners);
    let (guard, floor) = (guard().start(&plane), floor::start());
    let peers: Vec<_> = [opa::start(owners), kyverno::start(owners)].into_iter().flatten().collect();
    throughput::report(&guard, &floor, &peers);
    latency::report(&plane, &guard, &floor, &peers);
}

/// The last part of `measure`, with no peers.
fn measure_latency() {
    let plane = plane();
    load::store(&plane, OWNERS);
    latency::report(&plane, &guard().start(&plane), &floor::start(), &[]);
}

/// The value below which this percentage of the samples lie.
fn percentile<T: Copy + PartialOrd>(samples: &[T], percent: usize) -> T {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|one, other| one.partial_cmp(other).expect("no NaN"));
    sorted[(sorted.len() - 1) * percent / 100]
}

/// The sum of a metric's series.
fn metric(guard: &Guard, name: &str) -> f64 {
    let metrics = guard.metrics();
    let series = metrics.lines().filter(|line| line.starts_with(name));
    series.map(|line| line.rsplit(' ').next().and_then(|value| value.parse::<f64>().ok()).expect("a number")).sum()
}
