//! Starting, stopping, and a cluster that changes underneath.

use std::io::Write;
use std::net::TcpStream;

use serde_json::Value;
use testkit::{ControlPlane, PooledPlane, Proxy, crds, wait_until};

use crate::support::objects::{config_map, delete_review, outcome};
use crate::support::vela::App;
use crate::support::{Site, records, shipped_guard, wait_until_guarded};

/// A ConfigMap that a Kustomization wants.
fn tracked(site: &Site) -> Value {
    let object = site.api.put(&site.config_map("tracked"));
    site.api.put(&records::kustomization(&site.namespace, "shop", std::slice::from_ref(&object)));
    object
}

#[test]
fn it_is_alive_at_once_and_ready_only_when_its_index_is_filled() {
    let Some(site) = Site::unguarded("ready") else { return };
    let review = delete_review(&tracked(&site), "alice");
    let proxy = Proxy::to(site.plane.address());
    proxy.stall();
    let guard =
        shipped_guard().kubeconfig(&site.plane.write_kubeconfig(proxy.address(), site.plane.admin_token())).spawn();

    wait_until("it is waiting for the API server", || proxy.held() > 0);
    assert_eq!(guard.health.get("/healthz").unwrap().status, 200);
    assert_eq!(guard.health.get("/readyz").unwrap().status, 503);

    proxy.open();
    // No pause between tries: the very first "ready" must already be true.
    let start = std::time::Instant::now();
    while !guard.is_ready() {
        assert!(start.elapsed() < testkit::PATIENCE, "never ready");
    }
    assert_eq!(outcome(&guard.review(&review)), "deny tracked-object");
}

#[test]
fn on_sigterm_it_turns_unready_answers_the_review_in_flight_and_exits_cleanly() {
    let Some(site) = Site::unguarded("drain") else { return };
    let review = delete_review(&tracked(&site), "alice");
    let proxy = Proxy::to(site.plane.address());
    let kubeconfig = site.plane.write_kubeconfig(proxy.address(), site.plane.admin_token());
    let guard = shipped_guard().kubeconfig(&kubeconfig).flag("--drain-delay", "0s").start(site.plane);
    // Neither a client that never speaks nor one that stops halfway may hold up the exit for ever.
    let _silent = TcpStream::connect(guard.webhook.address()).unwrap();
    let mut halfway = TcpStream::connect(guard.health.address()).unwrap();
    halfway.write_all(b"GET /healthz HT").unwrap();

    proxy.stall();
    let request = guard.webhook.request("POST", "/validate", &[], review.to_string().as_bytes());
    let answer = guard.webhook.send_and(&request, || {
        wait_until("the review is waiting for a live read", || proxy.held() > 0);
        guard.terminate();
        wait_until("it is unready", || !guard.is_ready());
        proxy.open();
    });
    assert_eq!(outcome(&answer.unwrap().ok()["response"]), "deny tracked-object");
    assert!(guard.process.wait().success());
    assert_eq!(guard.denials().len(), 1);
}

#[test]
fn during_the_drain_delay_it_still_answers_and_asks_clients_to_reconnect() {
    let state = testkit::Scratch::default();
    let file = state.write("state.json", config_map("shop", "plain").to_string());
    let guard = shipped_guard().flag("--state", file).flag("--drain-delay", "25s").spawn();
    guard.wait_until_ready();
    let review = delete_review(&config_map("shop", "plain"), "alice").to_string();
    assert_eq!(guard.post(review.as_bytes()).unwrap().header("connection"), None);

    guard.terminate();
    wait_until("it is unready", || !guard.is_ready());
    guard.webhook.disconnect();
    let answer = guard.post(review.as_bytes()).unwrap();
    assert_eq!(outcome(&answer.ok()["response"]), "allow");
    // The API server would otherwise keep sending to this pod over the idle connection.
    assert_eq!(answer.header("connection"), Some("close"));
}

#[test]
fn tools_may_be_absent_then_installed_removed_and_installed_again_while_it_runs() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);
    let namespace = api.namespace("shop");
    let objects = ["kubevela", "flux", "argocd", "kpt"].map(|name| config_map("shop", name));
    api.put(&objects[0]);
    api.put(&records::flux_marked(objects[1].clone(), "default", "shop"));
    api.put(&records::argo_marked(objects[2].clone(), "default", "shop"));
    api.put(&records::kpt_marked(objects[3].clone(), "default", "shop"));
    let all_pass = || {
        for object in objects.iter().chain([&namespace]) {
            let answer = api.dry_delete(object);
            assert!(answer.is_ok() && answer.warnings().is_empty(), "an absent tool is not unreadable: {answer:?}");
        }
    };
    all_pass();

    for _ in 0..2 {
        crds::install_all(api);
        let app = App::create(api, "default", "shop");
        api.put(&app.tracker(1, 1, &[api.put(&app.marked(config_map("shop", "kubevela")))]));
        api.put(&records::kustomization("default", "shop", &objects[1..2]));
        api.put(&records::argo_application("default", "shop", &objects[2..3]));
        api.put(&records::resource_group("default", "shop", &objects[3..4]));
        for object in &objects {
            wait_until_guarded(api, object);
            api.dry_delete(object).denied("tracked-object");
        }

        for crd in crds::all() {
            api.put(&crate::support::objects::annotated(crd.clone(), "gcguard.dev/allow-delete", "removing the tool"));
            api.delete(&crd).ok();
        }
        for crd in crds::all() {
            api.wait_until_gone(&crd);
        }
        all_pass();
        assert!(guard.is_ready());
    }
    assert!(!guard.logs().contains("answered 500"), "the wait for a CRD must work on an old etcd: {}", guard.logs());
}

#[test]
fn an_ordinary_allowed_delete_makes_no_api_call() {
    const USER: &str = "system:serviceaccount:default:counted";
    let Some(plane) = ControlPlane::builder().audit_user(USER).start() else { return };
    let api = plane.api();
    crds::install_all(api);
    let tracked = [api.put(&config_map("default", "tracked"))];
    api.put(&records::kustomization("default", "shop", &tracked));
    api.put(&records::helm_revision("default", "shop", 1, "deployed", &[config_map("default", "other")]));
    api.grant("cluster-admin", USER);
    let guard = shipped_guard().kubeconfig(&plane.kubeconfig_for("default", "counted")).start(&plane);
    guard.register(&plane);
    let reads = || -> Vec<Value> {
        let requests = plane.audited_requests().into_iter().filter(|request| request["verb"] != "watch");
        requests.map(|mut request| request["requestURI"].take()).collect()
    };

    let before = reads().len();
    for number in 0..50 {
        let plain = config_map("default", &format!("plain-{number}"));
        // Half of them carry copied marks, as Endpoints and operators' children do.
        let copy = records::flux_marked(records::helm_marked(plain.clone(), "default", "shop"), "default", "shop");
        api.delete(&api.put(if number % 2 == 0 { &plain } else { &copy })).ok();
    }
    assert_eq!(reads()[before..], [] as [Value; 0]);

    // A denial is confirmed on live reads, which shows that calls are counted.
    api.delete(&tracked[0]).denied("tracked-object");
    assert!(reads().len() > before);
}
