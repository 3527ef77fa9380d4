//! Who may call the webhook. Each caller has a loopback address of its own, and the test writes the Pods' status.

use serde_json::{Value, json};
use testkit::{Api, Guard, GuardBuilder, PooledPlane, Shell, delete_review, wait_until};

use crate::support::objects::{config_map, labelled, object, protected, with};
use crate::support::shipped_guard;

struct Network {
    guard: Guard,
    shell: Shell,
    plane: PooledPlane,
}

impl Network {
    fn start(guard: GuardBuilder) -> Option<Self> {
        let curl = testkit::program("curl")?;
        let plane = PooledPlane::take()?;
        // With the fewest rights that the chart gives.
        let guard = guard.policy("readSecrets: false").start(&plane);
        let shell = plane.shell().with_program("curl", curl);
        shell.write("review.json", delete_review(&protected(config_map("default", "kept")), "victim").to_string());
        plane.api().namespace("team");
        Some(Self { guard, shell, plane })
    }

    fn api(&self) -> &Api {
        self.plane.api()
    }

    /// One that is on a node, and has no address yet.
    fn starting_pod(&self, namespace: &str, name: &str, is_on_the_host: bool) -> Value {
        self.api().service_account_token(namespace, "default");
        let spec = json!({"nodeName": "a", "hostNetwork": is_on_the_host, "containers": [{"name": "a", "image": "a"}]});
        self.api().put(&with(object("v1", "Pod", namespace, name), "spec", spec))
    }

    fn report(&self, pod: &Value, phase: &str, address: &str) {
        self.api().set_status(pod, &json!({"phase": phase, "podIP": address, "podIPs": [{"ip": address}]}));
        let cached = format!("/api/v1/pods?resourceVersion=0&fieldSelector=status.podIP%3D{address}");
        wait_until("the API server's cache has it", || self.api().get_path(&cached).body.contains(phase));
    }

    fn is_answered(&self, address: &str) -> bool {
        let options = format!(
            "--silent --noproxy '*' --interface {address} --cacert {}",
            self.guard.identity.cert_file.display()
        );
        self.shell
            .run(&format!("curl {options} --data @review.json {}", self.guard.url()))
            .stdout
            .contains("[protected] ")
    }
}

#[test]
fn a_tenants_pod_gets_no_answer_and_leaves_no_line_and_all_that_the_api_server_may_be_is_answered() {
    let Some(network) = Network::start(shipped_guard()) else { return };
    network.report(&network.starting_pod("team", "curious", false), "Running", "127.0.0.10");
    assert!(!network.is_answered("127.0.0.10") && network.guard.audit().is_empty());
    assert!(network.guard.logs().contains("refused a connection from Pod team/curious"));
    wait_until("it is counted", || network.guard.metrics().contains("gcguard_refused_callers_total 1"));

    for (namespace, name, is_on_the_host, phase, address) in [
        ("kube-system", "konnectivity-agent", false, "Running", "127.0.0.11"),
        ("team", "on-the-api-servers-node", true, "Running", "127.0.0.12"),
        ("team", "whose-address-is-free-again", false, "Succeeded", "127.0.0.13"),
    ] {
        network.report(&network.starting_pod(namespace, name, is_on_the_host), phase, address);
        assert!(network.is_answered(address), "{name}");
    }
    assert!(network.is_answered("127.0.0.14"), "an address outside the cluster");
}

#[test]
fn a_pod_that_calls_before_its_address_is_reported_is_waited_for() {
    // A caller is waited for for half the deadline, and the test has to report the address within that time.
    let Some(network) = Network::start(shipped_guard().flag("--deadline", "25s")) else { return };
    let pod = network.starting_pod("team", "quick", false);
    let pending = "/api/v1/pods?resourceVersion=0&fieldSelector=status.podIP%3D";
    wait_until("the API server's cache has it", || network.api().get_path(pending).body.contains("quick"));
    std::thread::scope(|scope| {
        let call = scope.spawn(|| network.is_answered("127.0.0.20"));
        let is_connected = || std::fs::read_to_string("/proc/net/tcp").unwrap().contains(" 1400007F:");
        wait_until("it has connected", is_connected);
        network.report(&pod, "Running", "127.0.0.20");
        assert!(!call.join().unwrap());
    });
}

#[test]
fn an_aggregated_api_server_is_answered_and_its_neighbour_is_not() {
    let Some(network) = Network::start(shipped_guard()) else { return };
    for (name, address) in [("server", "127.0.0.30"), ("neighbour", "127.0.0.31")] {
        network.report(&network.starting_pod("team", name, false), "Running", address);
    }
    // The API server takes no loopback address for an endpoint, so this goes straight to its storage.
    let slice =
        labelled(object("discovery.k8s.io/v1", "EndpointSlice", "team", "api-1"), "kubernetes.io/service-name", "api");
    let slice = with(with(slice, "addressType", "IPv4".into()), "endpoints", json!([{"addresses": ["127.0.0.30"]}]));
    network.plane.store("endpointslices", &[slice]);
    let spec = json!({
        "group": "extra.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "team", "name": "api"}, "insecureSkipTLSVerify": true,
    });
    network.api().put(&with(
        object("apiregistration.k8s.io/v1", "APIService", "", "v1.extra.example.com"),
        "spec",
        spec,
    ));
    wait_until("it is answered", || network.is_answered("127.0.0.30"));
    assert!(!network.is_answered("127.0.0.31"));
}
