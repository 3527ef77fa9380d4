//! How long a controller has been retrying one refused request.
//!
//! A rate of denials cannot tell that: controllers back off to one try in many minutes, and a pipeline that is refused
//! two different deletes is not stuck.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::registry::{gauge_value, register};
use crate::model::{ObjectKey, RuleId};

/// A run of denials ends after this much silence. controller-runtime backs off to 16 min 40 s:
/// <https://github.com/kubernetes-sigs/controller-runtime/blob/v0.21.0/pkg/controller/controller.go>
const SILENCE: Duration = Duration::from_mins(20);
/// How many pairs of a requester and a rule are followed.
const MAX_PAIRS: usize = 32;
/// Enough for any one controller's trouble to show, while leaving room for the others.
const MAX_RUNS_EACH: usize = 128;
const MAX_SERIES: usize = 20;
const MAX_LABEL: usize = 160;

/// The runs of denials by requester and rule, then by object.
#[derive(Default)]
pub struct Blocked(Mutex<HashMap<(String, RuleId), HashMap<ObjectKey, Run>>>);

/// The repeated denials of one request.
struct Run {
    first: Instant,
    last: Instant,
}

impl Blocked {
    pub fn note(&self, user: &str, rule: RuleId, object: &ObjectKey, now: Instant) {
        let sanitize = |c: char| if c.is_ascii_alphanumeric() || ":.-".contains(c) { c } else { '_' };
        let key = (user.chars().take(MAX_LABEL).map(sanitize).collect(), rule);
        let mut all = self.0.lock();
        if all.len() >= MAX_PAIRS && !all.contains_key(&key) {
            return;
        }
        let runs = all.entry(key).or_default();
        if runs.len() < MAX_RUNS_EACH || runs.contains_key(object) {
            let run = runs.entry(object.clone()).or_insert(Run { first: now, last: now });
            if now - run.last > SILENCE {
                run.first = now;
            }
            run.last = now;
        }
    }

    /// The longest run of each controller and rule, the longest first. Forgets the runs that have ended.
    fn longest(&self, now: Instant) -> Vec<(String, RuleId, Duration)> {
        let mut longest = Vec::new();
        self.0.lock().retain(|(user, rule), runs| {
            runs.retain(|_, run| now - run.last <= SILENCE);
            if let Some(length) = runs.values().map(|run| run.last - run.first).max() {
                longest.push((user.clone(), *rule, length));
            }
            !runs.is_empty()
        });
        longest.sort_by_key(|(.., run)| Reverse(*run));
        longest.truncate(MAX_SERIES);
        longest
    }

    pub fn register(&self, registry: &mut Registry, now: Instant) {
        let help = "From the first to the latest denial of a request that a controller keeps retrying";
        let family: Family<[(&str, String); 2], Gauge> = register(registry, "controller_blocked_seconds", help);
        for (user, rule, run) in self.longest(now) {
            let seconds = gauge_value(run.as_secs());
            family.get_or_create(&[("requester", user), ("rule", rule.to_string())]).set(seconds);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLUX: &str = "system:serviceaccount:flux-system:kustomize-controller";

    /// The minutes of each run that shows at `scrape`, after denials of `(user, object, minute)`.
    fn minutes(denials: &[(&str, &str, u64)], scrape: u64) -> Vec<u64> {
        let blocked = Blocked::default();
        let start = Instant::now();
        let at = |minute| start + Duration::from_mins(minute);
        for (user, name, minute) in denials {
            blocked.note(user, RuleId::SharedObject, &ObjectKey::of_namespace(name), at(*minute));
        }
        blocked.longest(at(scrape)).iter().map(|(.., run)| run.as_secs() / 60).collect()
    }

    #[test]
    fn retries_of_one_delete_add_up_and_different_deletes_do_not() {
        assert_eq!(minutes(&[(FLUX, "a", 0), (FLUX, "a", 10), (FLUX, "a", 27)], 30), [27]);
        assert_eq!(minutes(&[(FLUX, "a", 0), (FLUX, "b", 16)], 17), [0]);
    }

    #[test]
    fn silence_ends_a_run() {
        assert_eq!(minutes(&[(FLUX, "a", 0), (FLUX, "a", 16)], 37), [0; 0]);
        assert_eq!(minutes(&[(FLUX, "a", 0), (FLUX, "a", 21)], 22), [0]);
    }

    #[test]
    fn any_number_of_odd_names_gives_twenty_tame_series() {
        let blocked = Blocked::default();
        let now = Instant::now();
        for n in 0..100 {
            blocked.note(&format!("system:\"\n{n}"), RuleId::Protected, &ObjectKey::of_namespace("a"), now);
        }
        let series = blocked.longest(now);
        assert_eq!(series.len(), MAX_SERIES);
        assert!(series.iter().all(|(user, ..)| user.starts_with("system:__")));
    }
}
