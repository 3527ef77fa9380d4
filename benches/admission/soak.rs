//! Memory over time, while owners come and go and deletes are refused.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::Value;
use testkit::ControlPlane;

use crate::{OWNERS, guard, load, metric};

/// Each step adds an owner, removes an older one, and is refused one delete.
const STEP: Duration = Duration::from_millis(200);
const YOUNG_OWNERS: usize = 50;

pub fn run(plane: &ControlPlane, duration: Duration) {
    load::store(plane, OWNERS);
    let (api, guard) = (plane.api(), guard().flag("--deadline", "25s").start(plane));
    guard.register(plane);
    let tracked: Vec<Value> = (0..5)
        .map(|owner| api.put(&load::marked(load::references(owner).next().unwrap().manifest(15), owner)))
        .collect();
    let (start, mut young, mut minute) = (Instant::now(), VecDeque::new(), 0);
    println!("| minute | owners made | tracked objects | resident MiB |\n|---|---|---|---|");
    for owner in OWNERS.. {
        api.namespace(&load::namespace(owner));
        let records: Vec<Value> = load::records(owner).into_iter().map(|(_, record)| record).collect();
        for record in &records {
            api.put(record);
        }
        young.push_back(records);
        if young.len() > YOUNG_OWNERS {
            for record in young.pop_front().unwrap() {
                api.delete(&record).ok();
            }
        }
        api.dry_delete(&tracked[owner % tracked.len()]).denied("tracked-object");
        if start.elapsed() >= Duration::from_mins(minute) {
            let (objects, resident) = (metric(&guard, "gcguard_index_tracked_objects"), guard.process.resident());
            println!("| {minute} | {} | {objects} | {resident:.1} |", owner - OWNERS);
            if Duration::from_mins(minute) >= duration {
                return;
            }
            minute += 1;
        }
        std::thread::sleep(STEP);
    }
}
