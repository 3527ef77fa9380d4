//! A slow or dead API server.

use serde_json::Value;
use testkit::{ControlPlane, Guard, Proxy, crds, wait_until};

use crate::support::objects::{config_map, delete_review, outcome, protected, widget_crd};
use crate::support::vela::App;
use crate::support::{GCGUARD, Site, records, shipped_guard, wait_until_guarded};

/// The proxy holds its bytes until the test is over, so any answer at all shows that the deadline ended the wait.
fn it_answers_from_what_it_knows(fail: fn(&Proxy, &Guard), of_wanted: &str) {
    let Some(site) = Site::unguarded("outage") else { return };
    let (api, namespace) = (site.api, site.namespace.as_str());
    let app = App::create(api, namespace, "shop");
    let wanted = api.put(&app.marked(site.config_map("tracked")));
    let tracker = api.put(&app.tracker(1, 1, std::slice::from_ref(&wanted)));
    api.install_crd(&widget_crd(namespace));
    let proxy = Proxy::to(site.plane.address());
    let kubeconfig = site.plane.write_kubeconfig(proxy.address(), site.plane.admin_token());
    let guard = Guard::builder(GCGUARD).kubeconfig(&kubeconfig).flag("--deadline", "1s").start(site.plane);
    let judge = |object: &Value| outcome(&guard.review(&delete_review(object, "alice")));

    fail(&proxy, &guard);
    assert_eq!(judge(&wanted), of_wanted);
    assert_eq!(judge(&tracker), "deny no-evidence");
    assert_eq!(judge(&api.namespace(namespace)), "deny no-evidence");
    assert_eq!(judge(&api.get(&widget_crd(namespace)).ok()), "deny no-evidence");
    assert_eq!(judge(&protected(site.config_map("kept"))), "deny protected");
    assert_eq!(judge(&site.config_map("plain")), "allow");
    assert!(guard.denials().iter().any(|line| line["rule"] == "no-evidence"));
    // A restart would not help, and would lose the index.
    assert_eq!(guard.health.get("/healthz").unwrap().status, 200);

    proxy.open();
    wait_until("it reads the cluster again", || judge(&tracker) == "deny current-tracker");
}

#[test]
fn with_a_stalled_api_server_it_answers_at_the_deadline_from_what_it_knows() {
    it_answers_from_what_it_knows(|proxy, _| proxy.stall(), "deny tracked-object");
}

#[test]
fn with_a_dead_api_server_it_answers_from_what_it_knows() {
    let cut = |proxy: &Proxy, guard: &Guard| {
        proxy.cut();
        let stale = r#"gcguard_index_health{tool="kubevela",kind="ResourceTracker",state="stale"} 1"#;
        wait_until("the index says that it is stale", || guard.metrics().contains(stale));
    };
    it_answers_from_what_it_knows(cut, "warn partial-evidence");
}

#[test]
fn after_the_api_server_restarts_it_catches_up_with_what_it_missed() {
    let Some(plane) = ControlPlane::start() else { return };
    let api = plane.api();
    api.install_crd(&crds::kustomization());
    let [released, adopted] = ["released", "adopted"].map(|name| [api.put(&config_map("default", name))]);
    let old = api.put(&records::kustomization("default", "old", &released));
    let proxy = Proxy::to(plane.address());
    let guard = shipped_guard().kubeconfig(&plane.write_kubeconfig(proxy.address(), plane.admin_token())).start(&plane);

    // These writes predate the new server's watch cache, so only a fresh list can show them.
    proxy.cut();
    api.delete(&old).ok();
    api.put(&records::kustomization("default", "new", &adopted));
    plane.stop_api_server();
    plane.start_api_server();
    proxy.open();

    guard.register(&plane);
    wait_until_guarded(api, &adopted[0]);
    api.delete(&adopted[0]).denied("tracked-object");
    // With no live reads, only an index that has dropped the old record can allow this without a warning.
    proxy.cut();
    let answer = api.delete(&released[0]);
    assert!(answer.is_ok() && answer.warnings().is_empty(), "{answer:?}");
}

#[test]
fn a_crd_whose_instances_nobody_has_listed_yet_is_judged_at_the_first_try() {
    let Some(site) = Site::unguarded("cold") else { return };
    let guard = Guard::builder(GCGUARD).start(site.plane);
    let crd = site.api.put(&widget_crd(&site.namespace));
    let is_established = |crd: Value| crd["status"]["conditions"].to_string().contains("InitialNamesAccepted");
    wait_until("the CRD is established", || is_established(site.api.get(&crd).ok()));
    assert_eq!(outcome(&guard.review(&delete_review(&crd, "alice"))), "allow");
}
