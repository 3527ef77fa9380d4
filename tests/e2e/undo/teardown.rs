//! Before a cluster is torn down, each kept disk is wiped or named.

use serde_json::{Value, json};

use super::{Cluster, UNDO};
use crate::support::objects::{name_of, with_finalizer};
use crate::support::volumes::claim;

#[test]
fn a_teardown_waits_for_the_kept_disks_and_names_those_that_stay() {
    let Some(mut cluster) = Cluster::start(UNDO, 1) else { return };
    let api = &cluster.api().clone();
    let user = cluster.user("teardown");
    let disk = |claim: &Value| super::Disk::bound_to(api, &api.put(claim));
    let [plain, pinned, late] = ["plain", "pinned", "late"].map(|name| disk(&claim(&user.namespace, name)));
    let held = disk(&with_finalizer(claim(&user.namespace, "held"), "example.com/hold"));
    for released in [&plain, &pinned] {
        api.delete(&released.claim).ok();
        released.wait_until("Released Retain kept");
    }
    api.delete(&held.claim).ok();
    api.patch(&pinned.volume, &json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}})).ok();

    let shell = user.shell;
    let paused = shell.run("gcguard pause --for 1m --reason teardown").ok();
    for words in ["goes on keeping", "3 kept volumes, of 3.00 GiB", "gcguard undo drop --all --wait"] {
        assert!(paused.contains(words), "{paused}");
    }
    let early = shell.run("gcguard undo drop --all --wait --timeout 1s");
    assert!(early.code == Some(1) && early.stdout.contains("Undo is still on"), "{}", early.text());
    assert!(early.stdout.contains("/held has not gone") && held.has_its_file(), "{}", early.text());

    // A claim that goes after a drop is kept like any other, and the next drop needs no replica.
    api.delete(&late.claim).ok();
    late.wait_until("Released Retain kept");
    cluster.restart(UNDO, 0);
    api.patch(&held.claim, &json!({"metadata": {"finalizers": null}})).ok();
    let waited = shell.run("gcguard undo drop --all --wait -o json");
    let remaining = serde_json::from_str::<Value>(&waited.stdout).unwrap()["remaining"].take();
    let expected = json!([{"name": name_of(&pinned.volume), "bytes": 1 << 30, "because": "it is protected, or someone has changed it"}]);
    assert_eq!((waited.code, remaining), (Some(1), expected));
    assert_eq!([&plain, &held, &late, &pinned].map(|disk| disk.has_its_file()), [false, false, false, true]);

    shell.run(&format!("kubectl label pv {} gcguard.dev/kept-", name_of(&pinned.volume))).ok();
    assert!(shell.run("gcguard undo drop --all --wait").ok().ends_with("No disk that undo kept is left.\n"));
}
