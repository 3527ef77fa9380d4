//! A control plane with a guard that can be switched on and off, and a count of what went through it.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use testkit::{Api, ControlPlane, Denial, Guard, Kubelet, PlaneBuilder, wait_until};

use crate::record::{Capture, Recorder};

/// The controllers whose deletes and copies a real cluster would add to a tool's own.
const CONTROLLERS: &str = "namespace-controller,garbage-collector-controller,\
    endpoints-controller,endpointslice-controller,persistentvolumeclaim-protection-controller";
const VOLUME_CONTROLLERS: &str = "persistentvolume-binder-controller,persistentvolume-protection-controller";

#[derive(Default)]
struct Tally {
    operations: usize,
    reviews: usize,
    warnings: usize,
    holds: usize,
    denials: usize,
}

pub struct Stage {
    /// The folder of its recordings.
    tool: &'static str,
    /// The guard and its policy.
    guard: Mutex<Option<(Guard, String)>>,
    /// How many audit lines there were when the legitimate operation under way began.
    legitimate_since: Mutex<Option<usize>>,
    tally: Mutex<Tally>,
    recorder: Recorder,
    /// The cluster that this one's tools deploy to, if it is a hub.
    spoke: Option<Arc<Stage>>,
    _kubelet: Option<Kubelet>,
    pub plane: ControlPlane,
}

impl Stage {
    /// Starts a control plane. The guard is off.
    pub fn start(tool: &'static str) -> Self {
        Self::with_controllers(tool, ControlPlane::builder(), "deployment-controller")
    }

    /// The same, and the Pods of Deployments, StatefulSets and Jobs are made and reported as running.
    pub fn with_pods(tool: &'static str) -> Self {
        Self::with_kubelet(tool, ControlPlane::builder(), "job-controller")
    }

    /// The same as [`Self::start`], and claims are bound to volumes and released.
    pub fn with_volumes(tool: &'static str) -> Self {
        Self::with_controllers(tool, ControlPlane::builder(), VOLUME_CONTROLLERS)
    }

    pub fn with_pods_and_volumes(tool: &'static str) -> Self {
        Self::with_kubelet(tool, ControlPlane::builder(), &format!("job-controller,{VOLUME_CONTROLLERS}"))
    }

    /// A cluster with Pods and volumes, which accepts the client certificates of this CA.
    pub fn spoke(client_ca: &Path) -> Self {
        let plane = ControlPlane::builder().api_server_flag(&format!("--client-ca-file={}", client_ca.display()));
        Self::with_kubelet("spoke", plane, &format!("job-controller,{VOLUME_CONTROLLERS}"))
    }

    pub fn hub_of(spoke: Arc<Self>) -> Self {
        Self { spoke: Some(spoke), ..Self::start("hub") }
    }

    fn with_kubelet(tool: &'static str, plane: PlaneBuilder, more: &str) -> Self {
        let stage = Self::with_controllers(tool, plane, &format!("{},{more}", Kubelet::CONTROLLERS));
        Self { _kubelet: Some(Kubelet::start(stage.api())), ..stage }
    }

    fn with_controllers(tool: &'static str, plane: PlaneBuilder, more: &str) -> Self {
        let plane = plane.controllers(&format!("{CONTROLLERS},{more}")).start();
        let plane = plane.expect("KUBEBUILDER_ASSETS is set");
        let recorder = Recorder::start(&plane, &plane.chart_webhooks(""));
        recorder.forget_existing();
        Self {
            tool,
            guard: Mutex::default(),
            legitimate_since: Mutex::default(),
            tally: Mutex::default(),
            recorder,
            spoke: None,
            _kubelet: None,
            plane,
        }
    }

    pub fn api(&self) -> &Api {
        self.plane.api()
    }

    /// Begins a scenario on a stage that others have used: its recordings leave out what exists now.
    pub fn new_scenario(&self) {
        self.legitimate_since.lock().take();
        self.recorder.forget_existing();
    }

    /// Registers a guard with this policy body, which may be empty.
    pub fn guard_on(&self, policy: &str) {
        let mut running = self.guard.lock();
        if running.as_ref().is_none_or(|(_, current)| current != policy) {
            let guard = Guard::builder(env!("CARGO_BIN_EXE_gcguard")).policy(policy).chart_account().start(&self.plane);
            guard.register(&self.plane);
            *running = Some((guard, policy.to_owned()));
        }
    }

    pub fn guard_off(&self) {
        self.plane.unregister();
        self.guard.lock().take();
    }

    /// The audit lines of the guard that is on.
    pub fn audit(&self) -> Vec<Value> {
        self.guard.lock().as_ref().map(|(guard, _)| guard.audit()).unwrap_or_default()
    }

    /// The same with its trail, as `kubectl logs` would print them.
    pub fn log(&self) -> String {
        self.guard.lock().as_ref().map(|(guard, _)| guard.process.stdout()).unwrap_or_default()
    }

    /// Gives what the API server asked, and what the guard said, while `action` ran.
    pub fn watch(&self, action: impl FnOnce()) -> Traffic {
        let (position, lines) = (self.recorder.position(), self.audit().len());
        action();
        let policy = self.guard.lock().as_ref().map(|(_, policy)| policy.clone()).unwrap_or_default();
        Traffic {
            tool: self.tool,
            policy,
            captures: self.recorder.since(position),
            audit: self.audit().split_off(lines),
        }
    }

    /// Runs `action`, then waits until the guard denies something by `rule`, and the recorder has that review too.
    pub fn until_denied(&self, rule: &str, action: impl FnOnce()) -> Traffic {
        let (position, lines) = (self.recorder.position(), self.audit().len());
        self.watch(|| {
            action();
            wait_until(&format!("{rule} denies something"), || {
                let captures = self.recorder.since(position);
                let on_tape = |line: &Value| {
                    captures.iter().any(|seen| seen.request["oldObject"]["metadata"]["uid"] == line["object"]["uid"])
                };
                self.audit()[lines..].iter().any(|line| is_denial(line) && line["rule"] == rule && on_tape(line))
            });
        })
    }

    /// Counts one thing that a user may rightly do, and fails if the guard denies any part of it, but for a hold that
    /// ends by itself.
    /// `action` does it, waits for its end with [`Self::until`], and asserts its effect.
    #[track_caller]
    pub fn legitimate(&self, what: &str, action: impl FnOnce()) -> Traffic {
        assert!(self.guard.lock().is_some(), "{what} proves nothing with the guard off");
        *self.legitimate_since.lock() = Some(self.audit().len());
        let traffic = self.watch(action);
        self.legitimate_since.lock().take();
        let count = |counts: fn(&Value) -> bool| traffic.audit.iter().filter(|line| counts(line)).count();
        let mut tally = self.tally.lock();
        tally.operations += 1;
        tally.reviews += traffic.captures.len();
        tally.warnings += count(|line| line["verdict"] == "warn");
        tally.holds += count(is_passing_hold);
        tally.denials += count(is_refusal);
        let Tally { operations, reviews, warnings, holds, denials } = *tally;
        // The test harness captures `eprintln!`, but not the stream itself.
        let _ = writeln!(
            std::io::stderr(),
            "LEGITIMATE {}: {what}, {} reviews (so far {operations} operations, {reviews} reviews, {warnings} warnings, {holds} holds, {denials} denials)",
            self.tool,
            traffic.captures.len()
        );
        assert_eq!(count(is_refusal), 0, "{what} was denied:\n{}", messages(&traffic.audit));
        traffic
    }

    /// Waits for a condition. Within a legitimate operation, a denial here or on the spoke ends the wait at once.
    #[track_caller]
    pub fn until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        wait_until(what, || {
            self.assert_nothing_legitimate_is_refused(what);
            if let Some(spoke) = &self.spoke {
                spoke.assert_nothing_legitimate_is_refused(what);
            }
            condition()
        });
    }

    #[track_caller]
    fn assert_nothing_legitimate_is_refused(&self, awaited: &str) {
        let Some(since) = *self.legitimate_since.lock() else { return };
        if let Some(denial) = self.audit().into_iter().skip(since).find(is_refusal) {
            self.tally.lock().denials += 1;
            panic!("denied while waiting until {awaited}:\n{}", messages(&[denial]));
        }
    }

    #[track_caller]
    pub fn until_gone(&self, objects: &[&Value]) {
        for object in objects {
            self.until(&format!("{} is gone", self.api().path(object)), || self.api().is_gone(object));
        }
    }
}

fn is_denial(line: &Value) -> bool {
    line["verdict"] == "deny"
}

/// A denial that the tool's next tries get past, with nobody's help.
fn is_passing_hold(line: &Value) -> bool {
    let signs = ["The first try is refused", "is still being counted", "This ends by itself"];
    is_denial(line) && signs.iter().any(|sign| line["message"].as_str().is_some_and(|message| message.contains(sign)))
}

fn is_refusal(line: &Value) -> bool {
    is_denial(line) && !is_passing_hold(line)
}

/// Audit lines, for a failing test.
pub fn messages(audit: &[Value]) -> String {
    let mut lines: Vec<_> = audit.iter().map(|line| format!("{} {}", line["verdict"], line["message"])).collect();
    lines.dedup();
    lines.join("\n")
}

/// The reviews and audit lines of one stretch of time.
pub struct Traffic {
    tool: &'static str,
    policy: String,
    pub captures: Vec<Capture>,
    pub audit: Vec<Value>,
}

impl Traffic {
    /// The first denial by this rule.
    #[track_caller]
    pub fn denial(&self, rule: &str) -> Denial {
        let line = self.audit.iter().find(|line| is_denial(line) && line["rule"] == rule);
        let line = line.unwrap_or_else(|| panic!("no denial by {rule} in:\n{}", messages(&self.audit)));
        let message = line["message"].as_str().unwrap();
        let prefix = format!("[{rule}] ");
        Denial { message: format!("{prefix}{}", message.trim_start_matches(&prefix)) }
    }

    /// Keeps the first review of an object, given as `Kind/name`, as the scenario file `name`.
    #[track_caller]
    pub fn keep(&self, object: &str, expect: &str, name: &str, about: &str) -> &Self {
        let (kind, object_name) = object.split_once('/').expect("Kind/name");
        self.keep_where(|capture| capture.is_about(kind, object_name), expect, name, about)
    }

    /// Keeps the last review that `chosen` accepts, as one that passed: the retry that ended a run of denials.
    #[track_caller]
    pub fn keep_last(&self, chosen: impl Fn(&Capture) -> bool, name: &str, about: &str) {
        let capture = self.captures.iter().rfind(|capture| chosen(capture)).expect("a review to keep");
        capture.write(self.tool, name, about, &self.policy, "allow");
    }

    /// Keeps the first review that `chosen` accepts, and asserts that the live guard said `expect` of that object.
    #[track_caller]
    pub fn keep_where(&self, chosen: impl Fn(&Capture) -> bool, expect: &str, name: &str, about: &str) -> &Self {
        let Some(capture) = self.captures.iter().find(|capture| chosen(capture)) else {
            let seen =
                self.captures.iter().map(|seen| format!("{} {}", seen.request["kind"]["kind"], seen.request["name"]));
            panic!("no review for {name} among {:?}", seen.collect::<Vec<_>>());
        };
        let uid = &capture.request["oldObject"]["metadata"]["uid"];
        let lines = self.audit.iter().filter(|line| line["object"]["uid"] == *uid);
        let said: Vec<_> = lines.map(|line| format!("{} {}", line["verdict"], line["rule"]).replace('"', "")).collect();
        let agrees = if expect == "allow" { said.is_empty() } else { said.iter().any(|verdict| verdict == expect) };
        assert!(agrees, "{name}: expected {expect}, but the guard said:\n{}", messages(&self.audit));
        capture.write(self.tool, name, about, &self.policy, expect);
        self
    }
}
