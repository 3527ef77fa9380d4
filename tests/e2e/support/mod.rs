//! What the tests share: two long-lived clusters, and builders for objects, records and releases.

pub mod helm;
pub mod objects;
pub mod records;
pub mod vela;
pub mod volumes;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Denial, Guard, GuardBuilder, Shell, crds, wait_until};

pub const GCGUARD: &str = env!("CARGO_BIN_EXE_gcguard");

/// The policy of [`Site::guarded`].
const POLICY: &str = "scopes: [{namespaces: [halfway*], rules: {unsafe-release: warn}}, {namespaces: [warned*], rules: {data-loss: warn}}]";

pub const CONTROLLERS: &str = "namespace-controller,garbage-collector-controller,deployment-controller,\
    replicaset-controller,statefulset-controller,job-controller,ttl-after-finished-controller,endpoints-controller,\
    endpointslice-controller,persistentvolume-binder-controller,persistentvolumeclaim-protection-controller,\
    persistentvolume-protection-controller";

/// A guard as the chart runs it: with its RBAC, and the default deadline of 5 s.
pub fn shipped_guard() -> GuardBuilder {
    Guard::builder(GCGUARD).chart_account()
}

/// A number from the environment, for the tests that have a long form.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// A time relative to now, as Kubernetes writes it.
pub fn seconds_from_now(seconds: i64) -> String {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + seconds).unwrap().to_string()
}

/// Kubernetes stores times in whole seconds, so what happens within one has no order.
pub fn wait_for_the_next_second() {
    let now = seconds_from_now(0);
    wait_until("the next second", || seconds_from_now(0) > now);
}

struct Cluster {
    guard: Option<Guard>,
    plane: ControlPlane,
}

impl Cluster {
    /// With a guard if it is given a policy.
    fn start(policy: Option<&str>) -> Option<Self> {
        let plane = ControlPlane::builder().controllers(CONTROLLERS).start()?;
        crds::install_all(plane.api());
        let guard = policy.map(|policy| shipped_guard().policy(policy).start(&plane));
        if let Some(guard) = &guard {
            guard.register(&plane);
            // Otherwise "no denial" could mean that nobody was asked.
            let canary = plane.api().put(&objects::protected(objects::config_map("default", "canary")));
            plane.api().delete(&canary).denied("protected");
        }
        Some(Self { guard, plane })
    }
}

/// One test's corner of a shared cluster, which has the usual controllers and every tool's CRDs.
///
/// The test owns `namespace`, and puts that word in the name of whatever else it makes outside it.
pub struct Site {
    pub plane: &'static ControlPlane,
    pub api: &'static Api,
    pub namespace: String,
    pub shell: Shell,
    guard: Option<&'static Guard>,
}

impl Site {
    /// On the cluster where gcguard runs with its default policy. If `name` starts with `halfway`, `unsafe-release` only warns,
    /// and with `warned` so does `data-loss`.
    pub fn guarded(name: &str) -> Option<Self> {
        static CLUSTER: OnceLock<Option<Cluster>> = OnceLock::new();
        Self::on(CLUSTER.get_or_init(|| Cluster::start(Some(POLICY))).as_ref(), name)
    }

    /// On a cluster with no gcguard, to show a loss.
    pub fn unguarded(name: &str) -> Option<Self> {
        static CLUSTER: OnceLock<Option<Cluster>> = OnceLock::new();
        Self::on(CLUSTER.get_or_init(|| Cluster::start(None)).as_ref(), name)
    }

    fn on(cluster: Option<&'static Cluster>, name: &str) -> Option<Self> {
        static SITES: AtomicU32 = AtomicU32::new(0);
        let Some(Cluster { guard, plane }) = cluster else {
            testkit::skip("the shared control plane's programs are missing; scripts/test gets them");
            return None;
        };
        let namespace = format!("{name}-{:03}", SITES.fetch_add(1, Ordering::Relaxed));
        plane.api().namespace(&namespace);
        let shell = plane.shell().with_program("gcguard", GCGUARD);
        Some(Self { plane, api: plane.api(), namespace, shell, guard: guard.as_ref() })
    }

    pub fn guard(&self) -> &'static Guard {
        self.guard.expect("a guarded site")
    }

    /// Makes a command judge by the guard's policy, which is in no ConfigMap here.
    pub fn policy_flag(&self) -> String {
        format!("--policy {}", self.guard().folder.path().join("policy.yaml").display())
    }

    /// A name that is this test's across the cluster.
    pub fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.namespace)
    }

    pub fn config_map(&self, name: &str) -> Value {
        objects::config_map(&self.namespace, name)
    }

    /// Runs kubectl in this test's namespace.
    pub fn kubectl(&self, arguments: &str) -> testkit::Output {
        self.shell.run(&format!("kubectl --namespace {} {arguments}", self.namespace))
    }

    /// The audit lines about this test's objects.
    pub fn audit(&self) -> Vec<Value> {
        let is_ours = |line: &Value| line["object"].to_string().contains(&self.namespace);
        self.guard().audit().into_iter().filter(is_ours).collect()
    }

    /// The last audit line with this verdict and rule.
    #[track_caller]
    pub fn audited(&self, verdict: &str, rule: &str) -> Value {
        let lines = self.audit();
        let found = lines.iter().rfind(|line| line["verdict"] == verdict && line["rule"] == rule);
        found.unwrap_or_else(|| panic!("no `{verdict} {rule}` in the audit log: {lines:#?}")).clone()
    }

    /// The last denial by this rule, for tools that swallow it.
    #[track_caller]
    pub fn audited_denial(&self, rule: &str) -> Denial {
        Denial::expect(self.audited("deny", rule)["message"].as_str().unwrap(), rule)
    }

    #[track_caller]
    pub fn assert_no_denial(&self) {
        let denials: Vec<Value> = self.audit().into_iter().filter(|line| line["verdict"] == "deny").collect();
        assert!(denials.is_empty(), "legitimate work was denied: {denials:#?}");
    }

    /// Plays the kubelet: gives every Pod in the namespace this phase.
    pub fn set_pods(&self, phase: &str) {
        let pods = self.api.get_path(&format!("/api/v1/namespaces/{}/pods", self.namespace)).ok();
        for pod in pods["items"].as_array().unwrap().iter().filter(|pod| pod["status"]["phase"] == "Pending") {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let status = json!({"status": {"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]}});
            let path = format!("/api/v1/namespaces/{}/pods/{name}/status", self.namespace);
            self.api.send("PATCH", &path, "application/merge-patch+json", &status);
        }
    }
}

/// Waits until the guard's index has taken in a new record. Until then the cache may allow the delete, by design.
#[track_caller]
pub fn wait_until_guarded(api: &Api, object: &Value) {
    wait_until(&format!("{} is guarded", api.path(object)), || api.dry_delete(object).status == 403);
}
