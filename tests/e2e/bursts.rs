//! Many deletes at once, and reads that wait behind them.

use std::thread;

use serde_json::{Value, json};
use testkit::burst::{self, Adoption, Pipeline};
use testkit::{Client, ControlPlane, Guard, GuardBuilder, PooledPlane, Proxy, crds, wait_until};

use crate::support::objects::{config_map, delete_review, object, outcome, protected, widget, widget_crd, with};
use crate::support::records::{helm_marked, helm_revision, kustomization};
use crate::support::{GCGUARD, shipped_guard};

const READER: &str = "system:serviceaccount:default:reader";

fn judge(guard: &Guard, object: &Value) -> String {
    outcome(&guard.review(&delete_review(object, "alice")))
}

/// Gives the guard's metrics.
fn an_uninstall_spares_what_was_adopted_and_an_ordinary_one_passes(guard: GuardBuilder) -> Option<String> {
    const OBJECTS: usize = 500;
    let plane = PooledPlane::take()?;
    let adoption = Adoption::new(&plane, &Pipeline::on(&plane), "shop", OBJECTS)?;
    let guard = guard.start(&plane);
    guard.register(&plane);

    assert!(!adoption.uninstall("old").is_ok());
    assert_eq!(adoption.left(), OBJECTS);
    // On a busy machine the API server turns some of the deletes away before it asks.
    let denials = guard.denials();
    assert!(denials.len() > OBJECTS / 2, "{} denials", denials.len());
    assert_eq!(denials.iter().find(|line| line["rule"] != "shared-object"), None);

    adoption.uninstall("new").ok();
    assert_eq!(adoption.left(), 0);
    Some(guard.metrics())
}

#[test]
fn with_its_own_priority_level_no_read_waits_behind_a_burst() {
    // A read must only time out if it waits behind the burst, and not because the burst takes all of a small machine.
    let guard = shipped_guard().flag("--deadline", "25s");
    let Some(metrics) = an_uninstall_spares_what_was_adopted_and_an_ordinary_one_passes(guard) else {
        return;
    };
    assert!(metrics.contains(r#"gcguard_live_reads_total{fact="owner",result="timeout"} 0"#), "{metrics}");
}

#[test]
fn without_it_a_burst_still_loses_nothing() {
    let guard = Guard::builder(GCGUARD).chart_account().without_flow_schema().flag("--deadline", "2s");
    an_uninstall_spares_what_was_adopted_and_an_ordinary_one_passes(guard);
}

/// The kubeconfig of an account that may read everything, by way of this address.
fn reader(plane: &ControlPlane, address: std::net::SocketAddr) -> std::path::PathBuf {
    let (api, rules) =
        (plane.api(), json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]));
    api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader"), "rules", rules));
    api.grant("reader", READER);
    plane.write_kubeconfig(address, &api.service_account_token("default", "reader"))
}

/// Leaves the reader's gets and lists no seat, as a burst does, until the result is dropped. Its watches go on.
fn starve_reads(plane: &ControlPlane) -> Client {
    let (api, kind) = (plane.api(), |kind| object("flowcontrol.apiserver.k8s.io/v1", kind, "", "starved"));
    let limited =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    api.put(&with(kind("PriorityLevelConfiguration"), "spec", json!({"type": "Limited", "limited": limited})));
    let calls = json!({"verbs": ["get", "list", "create"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true});
    let rules = json!([{"subjects": [{"kind": "User", "user": {"name": READER}}], "resourceRules": [calls]}]);
    let spec = json!({"matchingPrecedence": 100, "priorityLevelConfiguration": {"name": "starved"}, "rules": rules});
    let uid = api.put(&with(kind("FlowSchema"), "spec", spec))["metadata"]["uid"].take();
    let read = || api.as_user(READER, &[]).get_path("/api/v1/namespaces/default/secrets");
    wait_until("the FlowSchema is in effect", || read().header("x-kubernetes-pf-flowschema-uid") == uid.as_str());

    // Even a level with no seats runs one request. This one never sends its body, and is asked for that once it has the seat.
    let (client, token) =
        (Client::tls(plane.address(), plane.ca_pem()), api.service_account_token("default", "reader"));
    let head = format!(
        "POST /apis/authentication.k8s.io/v1/selfsubjectreviews HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n\
         Content-Type: application/json\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"
    );
    wait_until("it has the seat", || client.send_raw(head.as_bytes()).is_ok_and(|answer| answer.status == 100));
    assert_eq!(read().status, 429);
    client
}

#[test]
fn when_no_read_gets_through_a_fresh_index_decides_and_asks_for_a_retry_if_it_may_be_behind() {
    let Some(plane) = ControlPlane::builder().api_server_flag("--request-timeout=10m").start() else { return };
    let api = plane.api();
    let [own, adopted] =
        ["own", "adopted"].map(|name| api.put(&helm_marked(config_map("default", name), "default", "web")));
    let revision = |release, status, objects: &[&Value]| {
        api.put(&helm_revision(
            "default",
            release,
            1,
            status,
            &objects.iter().map(|it| (*it).clone()).collect::<Vec<_>>(),
        ))
    };
    revision("web", "deployed", &[&own, &adopted]);
    revision("old", "uninstalling", &[&adopted]);
    let guard =
        Guard::builder(GCGUARD).kubeconfig(&reader(&plane, plane.address())).flag("--deadline", "1s").start(&plane);
    guard.register(&plane);
    let _seat = starve_reads(&plane);

    api.delete(&adopted).denied("shared-object");
    let answer = api.delete(&own);
    assert_eq!((answer.status, answer.header("retry-after")), (429, Some("2")), "{answer:?}");
    assert!(answer.body.contains("[tracked-object] ") && api.is_intact(&own), "{answer:?}");

    // The twin: the same delete from the owner, whose intent the watch brings only after the first try.
    let denials = guard.denials().len();
    thread::scope(|scope| {
        let delete = scope.spawn(|| plane.shell().run("kubectl delete configmap own --wait=false"));
        wait_until("the first try is refused", || guard.denials().len() > denials);
        revision("web", "uninstalling", &[&own, &adopted]);
        delete.join().unwrap().ok();
    });
    assert!(api.is_gone(&own));
}

#[test]
fn namespaces_that_are_deleted_together_share_their_lists_and_each_gets_its_own_verdict() {
    const NAMESPACES: usize = 50;
    let Some(plane) = ControlPlane::builder().audit_user(READER).start() else { return };
    let api = plane.api();
    burst::install_types(api, 20);
    api.install_crd(&widget_crd("shop"));
    api.install_crd(&crds::kustomization());
    let namespaces = burst::namespaces(api, "preview", NAMESPACES);
    api.put(&protected(widget("shop", "preview-1", "kept")));
    // Too many for one list of the whole cluster, and the one that matters comes last.
    plane.store("configmaps", &(0..1_100).map(|n| config_map("default", &format!("filler-{n}"))).collect::<Vec<_>>());
    api.put(&kustomization("default", "apps", &[api.put(&config_map("preview-2", "wanted"))]));
    let proxy = Proxy::to(plane.address());
    // The reads that are held up below must not time out.
    let guard =
        Guard::builder(GCGUARD).kubeconfig(&reader(&plane, proxy.address())).flag("--deadline", "2m").start(&plane);

    let lists = || plane.audited_requests().iter().filter(|call| call["verb"] == "list").count();
    let before = lists();
    assert_eq!(judge(&guard, &namespaces[0]), "allow");
    let alone = lists() - before;

    // Held up until all have come, as they do at once on a machine that has nothing else to do.
    proxy.stall();
    let held = proxy.held();
    let verdicts: Vec<String> = thread::scope(|scope| {
        let callers: Vec<_> = namespaces.iter().map(|namespace| scope.spawn(|| judge(&guard, namespace))).collect();
        wait_until("most have asked", || proxy.held() >= held + 30);
        proxy.open();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    });
    let expected = (0..NAMESPACES).map(|n| if n == 1 || n == 2 { "deny namespace-in-use" } else { "allow" });
    assert_eq!(verdicts, expected.collect::<Vec<_>>());
    let together = lists() - before - alone;
    assert!(together < alone * NAMESPACES / 5, "{together} lists, and {alone} for one Namespace alone");
}

#[test]
fn a_mass_prune_does_not_read_its_record_again_for_each_delete() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let named = |_| config_map("default", &std::iter::repeat_with(fastrand::lowercase).take(40).collect::<String>());
    let objects: Vec<Value> = (0..2_000).map(named).collect();
    let size = api.put(&helm_revision("default", "web", 1, "deployed", &objects)).to_string().len();
    let pending = |objects| api.put(&helm_revision("default", "web", 2, "pending-upgrade", objects));
    pending(&[]);
    for (policy, expected, most) in
        [("rules: {mass-prune: warn}", "warn mass-prune", size / 10), ("", "deny mass-prune", size * 2)]
    {
        let proxy = Proxy::to(plane.address());
        let guard = shipped_guard().policy(policy).kubeconfig(&reader(&plane, proxy.address())).start(&plane);
        let before = proxy.received();
        objects[..20].iter().for_each(|object| assert_eq!(judge(&guard, object), expected));
        let read = proxy.received() - before;
        assert!(read < most, "{read} bytes for 20 deletes, with a record of {size}");
        if !policy.is_empty() {
            continue;
        }
        // The twin. A record that has changed is read, whether or not the watch has brought it.
        pending(&objects[1..]);
        assert_eq!(judge(&guard, &objects[0]), "allow");
    }
}
