//! Faults around the guard: none may bring a wrong verdict, a lost audit line or a crash.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::{Value, json};
use testkit::{Api, Client, ControlPlane, Guard, Identity, Proxy, Scratch, crds, free_port, wait_until};

use crate::support::objects::{config_map, delete_review, object, outcome, protected, with};
use crate::support::records::{flux_marked, kustomization};
use crate::support::{GCGUARD, Site};

const READER: &str = "system:serviceaccount:default:reader";

fn judge(guard: &Guard, object: &Value) -> String {
    outcome(&guard.review(&delete_review(object, "alice")))
}

fn wait_for_index(guard: &Guard, state: &str) {
    let series = format!(r#"gcguard_index_health{{tool="flux",kind="Kustomization",state="{state}"}} 1"#);
    wait_until(&format!("the index says that it is {state}"), || guard.metrics().contains(&series));
}

/// An object and the Kustomization that lists it, both called `name`.
fn deploy(api: &Api, namespace: &str, name: &str) -> Value {
    let object = flux_marked(config_map(namespace, name), namespace, name);
    api.put(&kustomization(namespace, name, std::slice::from_ref(&object)));
    object
}

fn allow_reader(api: &Api, verbs: &[&str]) {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader");
    api.put(&with(role, "rules", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}])));
    api.grant("reader", READER);
}

/// For a test that holds a live read back, and then expects its result.
fn patient() -> testkit::GuardBuilder {
    Guard::builder(GCGUARD).flag("--deadline", "2m")
}

#[test]
fn a_silent_watch_is_noticed_and_the_stale_index_allows_nothing_by_itself() {
    let Some(site) = Site::unguarded("silent") else { return };
    let proxy = Proxy::to(site.plane.address());
    let kubeconfig = site.plane.write_kubeconfig(proxy.address(), site.plane.admin_token());
    let guard = patient().kubeconfig(&kubeconfig).start(site.plane);

    proxy.stall();
    let unseen = deploy(site.api, &site.namespace, "unseen");
    wait_for_index(&guard, "stale");
    assert!(guard.is_ready());
    assert_eq!(judge(&guard, &site.config_map("plain")), "allow");
    thread::scope(|scope| {
        let held = proxy.held();
        let verdict = scope.spawn(|| judge(&guard, &unseen));
        wait_until("the guard asks the API server", || proxy.held() > held);
        proxy.open();
        assert_eq!(verdict.join().unwrap(), "deny tracked-object");
    });
    wait_for_index(&guard, "fresh");
    assert_eq!(guard.audit().len(), 1);
}

/// One cluster for both, since each mostly waits for a watch to be renewed.
#[test]
fn it_recovers_from_a_compaction_and_from_rbac_being_withdrawn() {
    // Without its cache, the API server watches etcd itself, and a quiet watch falls behind.
    let builder = ControlPlane::builder().api_server_flag("--watch-cache=false").audit_user(READER);
    let Some(plane) = builder.start() else { return };
    let api = plane.api();
    api.install_crd(&crds::kustomization());
    allow_reader(api, &["get", "list", "watch"]);
    let guard = Guard::builder(GCGUARD).kubeconfig(&plane.kubeconfig_for("default", "reader")).start(&plane);

    let is_list = |call: &&Value| call["verb"] == "list" && call["objectRef"]["resource"] == "kustomizations";
    let lists = || plane.audited_requests().iter().filter(is_list).count();
    let before = lists();
    for name in ["one", "two", "three"] {
        api.put(&config_map("default", name));
    }
    plane.compact();
    wait_until("the guard lists again", || lists() > before);
    wait_for_index(&guard, "fresh");
    // With no marks, only the watch can have led to this record.
    let unmarked = config_map("default", "unmarked");
    api.put(&kustomization("default", "after-compaction", std::slice::from_ref(&unmarked)));
    wait_until("the new watch delivers", || judge(&guard, &unmarked) == "deny tracked-object");

    allow_reader(api, &["get"]);
    wait_for_index(&guard, "stale");
    let unseen = deploy(api, "default", "unseen");
    assert_eq!(judge(&guard, &unseen), "deny tracked-object");
    api.delete(&kustomization("default", "after-compaction", &[])).ok();
    assert_eq!(judge(&guard, &unmarked), "allow");

    allow_reader(api, &["watch"]);
    wait_until("the guard may read nothing", || judge(&guard, &unseen) == "warn partial-evidence");
    assert!(guard.audit().last().unwrap()["message"].as_str().unwrap().contains("RBAC forbids it"));

    allow_reader(api, &["get", "list", "watch"]);
    wait_for_index(&guard, "fresh");
    assert_eq!(judge(&guard, &unseen), "deny tracked-object");
}

#[test]
fn five_hundred_callers_share_their_live_reads_and_hold_up_no_allowed_delete() {
    const CALLERS: usize = 500;
    let Some(plane) = ControlPlane::builder().audit_user(READER).start() else { return };
    let api = plane.api();
    api.install_crd(&crds::kustomization());
    allow_reader(api, &["get", "list", "watch"]);
    let wanted = deploy(api, "default", "wanted");
    let proxy = Proxy::to(plane.address());
    let kubeconfig = plane.write_kubeconfig(proxy.address(), &api.service_account_token("default", "reader"));
    let guard = patient().kubeconfig(&kubeconfig).start(&plane);

    proxy.stall();
    let arrived = std::sync::Barrier::new(CALLERS + 1);
    thread::scope(|scope| {
        let retry = || {
            arrived.wait();
            [(); 2].map(|()| judge(&guard, &wanted))
        };
        let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(retry)).collect();
        arrived.wait();
        wait_until("a live read is held up", || proxy.held() > 0);
        assert_eq!(judge(&guard, &config_map("default", "plain")), "allow");
        assert_eq!(guard.audit().len(), 0, "a denial did not wait for its live read");
        proxy.open();
        for caller in callers {
            assert_eq!(caller.join().unwrap(), ["deny tracked-object"; 2]);
        }
    });
    assert_eq!(guard.denials().len(), 2 * CALLERS);
    let is_read = |call: &&Value| call["verb"] == "get" && call["objectRef"]["name"] == "wanted";
    let reads = plane.audited_requests().iter().filter(is_read).count();
    assert!((2..CALLERS / 2).contains(&reads), "{reads} reads for {} denials", 2 * CALLERS);
}

fn state(folder: &Scratch) -> std::path::PathBuf {
    folder.write("state.json", config_map("shop", "a").to_string())
}

#[test]
fn slow_half_open_and_non_tls_clients_hold_up_nobody_and_are_let_go() {
    let folder = Scratch::default();
    let guard = Guard::builder(GCGUARD).flag("--state", state(&folder)).spawn();
    let connect = |first_words: &[u8]| {
        let mut socket = TcpStream::connect(guard.webhook.address()).unwrap();
        socket.set_read_timeout(Some(testkit::PATIENCE)).unwrap();
        socket.write_all(first_words).unwrap();
        socket
    };
    let (silent, half_a_handshake, plain_http) =
        (&b""[..], &b"\x16\x03\x01\x02\x00\x01"[..], &b"GET / HTTP/1.1\r\n\r\n"[..]);
    let sockets: Vec<_> = [silent, half_a_handshake, plain_http].repeat(50).into_iter().map(connect).collect();
    thread::scope(|scope| {
        let half_a_body = b"POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n{";
        let slow = scope.spawn(|| guard.webhook.send_raw(half_a_body).unwrap());
        assert_eq!(judge(&guard, &protected(config_map("shop", "kept"))), "deny protected");
        assert_eq!(slow.join().unwrap().status, 408);
    });
    for mut socket in sockets {
        let end = socket.read_to_end(&mut Vec::new());
        assert!(
            end.is_ok() || end.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionReset),
            "{end:?}"
        );
    }
    guard.webhook.disconnect();
    assert_eq!(judge(&guard, &config_map("shop", "plain")), "allow");
}

/// The test kit's guards write to files, and this one must write to a pipe.
struct Piped(Child);

impl Drop for Piped {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

#[test]
fn a_stdout_that_nobody_reads_stalls_no_answer_and_each_lost_line_is_counted() {
    const DENIALS: usize = 5_000;
    let folder = Scratch::default();
    let identity = Identity::new(&folder, "webhook");
    let [listen, metrics] = [(); 2].map(|()| std::net::SocketAddr::from(([127, 0, 0, 1], free_port())));
    let mut command = Command::new(GCGUARD);
    command.args(["serve", "--listen", &listen.to_string(), "--metrics-listen", &metrics.to_string()]);
    command.arg("--state").arg(state(&folder)).arg("--tls-cert").arg(&identity.cert_file);
    command.arg("--tls-key").arg(&identity.key_file).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut guard = Piped(command.spawn().unwrap());
    let (webhook, health) = (Client::tls(listen, &identity.cert_pem), Client::plain(metrics));
    wait_until("gcguard is ready", || health.get("/readyz").is_ok_and(|answer| answer.is_ok()));

    let review = delete_review(&protected(config_map("shop", "kept")), "alice").to_string();
    for _ in 0..DENIALS {
        let answer = webhook.send("POST", "/validate", &[], review.as_bytes()).unwrap().ok();
        assert_eq!(outcome(&answer["response"]), "deny protected");
    }
    let metrics = health.get("/metrics").unwrap().body;
    let lost = metrics.lines().find_map(|line| line.strip_prefix("gcguard_audit_lines_lost_total ")).unwrap();
    let lost: usize = lost.parse().unwrap();
    assert!((1..DENIALS).contains(&lost), "{lost}");

    // What was not counted as lost is still to be had, and nothing more is.
    let mut lines = BufReader::new(guard.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.by_ref().take(DENIALS - lost).all(|line| line.contains(r#""name":"kept""#)));
    let marker = delete_review(&protected(config_map("shop", "last")), "alice").to_string();
    webhook.send("POST", "/validate", &[], marker.as_bytes()).unwrap().ok();
    assert!(lines.next().unwrap().contains(r#""name":"last""#));
}
