//! More than there is room for, and copies that are hard to remove.

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::{Api, delete_review, wait_until};

use super::stories::secret;
use super::{Cluster, User, obstacle, obstruct};
use crate::support::objects::{config_map, labelled, name_of, namespace, with};

const SAVED: &str = "gcguard.dev/saved";

/// A Secret that does not compress.
fn noise(namespace: &str, name: &str, kib: usize) -> Value {
    let bytes: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(kib << 10).collect();
    with(secret(namespace, name), "data", json!({"noise": base64::prelude::BASE64_STANDARD.encode(bytes)}))
}

/// Makes it and deletes it, and gives the warnings.
fn delete(user: &User, object: &Value) -> String {
    user.api.delete(&user.api.create(object).ok()).warnings().concat()
}

fn copies(user: &User) -> usize {
    user.shell.run("kubectl get secrets -l gcguard.dev/saved -o name").ok().lines().count()
}

/// Moves the times of all saved objects 50 s back: past the 45 s that undo gives a delete to happen, and short of the
/// minute that parts two IDs. It begins with the oldest, so that they settle in the same order as by waiting.
fn age_copies(api: &Api) {
    let listed = api.get_path(&format!("/api/v1/namespaces/default/secrets?labelSelector={SAVED}")).ok();
    let mut copies = Vec::new();
    for copy in listed["items"].as_array().unwrap() {
        let part: Value = serde_json::from_str(copy["metadata"]["annotations"][SAVED].as_str().unwrap()).unwrap();
        let time: Timestamp = part["receipt"]["time"].as_str().unwrap().parse().unwrap();
        copies.push((time, name_of(copy), part));
    }
    copies.sort_by_key(|(time, ..)| *time);
    for (time, name, mut part) in copies {
        part["receipt"]["time"] = (time - SignedDuration::from_secs(50)).to_string().into();
        let answer =
            api.patch(&secret("default", name), &json!({"metadata": {"annotations": {SAVED: part.to_string()}}}));
        // A replica may have removed it by now.
        assert!(answer.is_ok() || answer.status == 404, "{answer:?}");
    }
}

#[test]
fn the_biggest_accident_stays_and_a_noisy_tenant_pushes_out_only_its_own() {
    let Some(cluster) = Cluster::start("undo: {enabled: true, maxMiB: 1}", 2) else { return };
    let [quiet, noisy, unlucky] = ["quiet", "noisy", "unlucky"].map(|name| cluster.user(name));
    assert_eq!(delete(&quiet, &config_map(&quiet.namespace, "first")), "");
    for number in 0..120 {
        assert_eq!(delete(&unlucky, &config_map(&unlucky.namespace, &format!("tiny-{number}"))), "");
    }
    // Each is another account's, and so an ID of its own.
    let by_account = |number: u8| {
        let object = noisy.api.create(&noise(&noisy.namespace, &number.to_string(), 200)).ok();
        noisy.api.as_user(&format!("job-{number}"), &["system:masters"]).delete(&object).warnings().concat()
    };
    let flood: Vec<String> = (0..8).map(by_account).collect();
    assert!(flood[0].is_empty() && flood[7].contains("no room left"), "{flood:?}");
    assert_eq!(delete(&quiet, &config_map(&quiet.namespace, "second")), "");
    let staying = cluster.api().put(&config_map(&quiet.namespace, "staying"));
    cluster.replicas[1].review(&delete_review(&staying, "ann"));

    // Room is made once the deletes have settled, and that also removes what was saved for one that never happened.
    age_copies(cluster.api());
    wait_until("an eviction is audited", || {
        cluster.audited(&noisy.namespace).iter().any(|line| line["operation"] == "EVICT")
    });
    wait_until("the made-up review has left nothing", || {
        !quiet.shell.run("kubectl get secrets -o yaml").ok().contains("staying")
    });
    assert_eq!(quiet.items(), ["ConfigMap/first", "ConfigMap/second"]);
    assert!(unlucky.undo("restore", "").ok().starts_with("Restored 120 objects"));
}

#[test]
fn a_namespace_that_is_too_large_keeps_what_cannot_be_made_again_and_names_the_rest() {
    let Some(cluster) = Cluster::start("undo: {enabled: true, maxMiB: 1}", 1) else { return };
    let user = cluster.user("large");
    let here = &user.namespace;
    for number in 1..=6 {
        let revision = noise(here, &format!("sh.helm.release.v1.web.v{number}"), 250);
        let labels = [("owner", "helm"), ("name", "web"), ("status", "superseded")];
        user.api.create(&labels.iter().fold(revision, |it, (key, value)| labelled(it, key, value))).ok();
    }
    let by_hand = user.api.create(&noise(here, "written-by-hand", 300)).ok();
    user.shell.run(&format!("kubectl annotate namespace {here} gcguard.dev/allow-delete=test")).ok();
    assert!(user.api.delete(&namespace(here)).warnings().concat().contains("there was no room for Secret"));
    let restore = user.undo("restore", "");
    assert_eq!(user.api.get(&by_hand).ok()["data"], by_hand["data"]);
    let restored = user.shell.run(&format!("kubectl get secrets -n {here} -o name")).ok();
    for name in (1..=6).map(|number| format!("sh.helm.release.v1.web.v{number}")) {
        assert_ne!(restored.contains(&name), restore.stdout.contains(&name), "{}", restore.text());
    }
    assert!(restore.code == Some(1) && user.only()["complete"] == false);
}

#[test]
fn neither_a_guardrail_nor_one_stuck_copy_stops_expiry() {
    let guardrail = "guardrails: [{name: keys, kinds: [Secret]}]";
    let Some(mut cluster) = Cluster::start(&format!("undo: {{enabled: true}}\n{guardrail}"), 1) else { return };
    let user = cluster.user_in("dropped");
    delete(&user, &config_map("dropped", "a"));
    user.undo("drop", "").ok();
    // The twin has undo's label, and is not undo's.
    let imitation = user.api.put(&labelled(secret("dropped", "word"), "gcguard.dev/saved", "true"));
    user.api.delete(&imitation).denied("protected");

    cluster.restart(&format!("undo: {{enabled: true, keep: 20s}}\n{guardrail}"), 1);
    let mut veto = obstacle("DELETE", "secrets", testkit::free_port(), "{}");
    let is_stuck =
        "has(oldObject.metadata.annotations) && oldObject.metadata.annotations['gcguard.dev/saved'].contains('stuck')";
    veto["matchConditions"] = json!([{"name": "stuck", "expression": is_stuck}]);
    obstruct(cluster.api(), "veto", &[veto]);
    let [stuck, brief, kept] = ["stuck", "brief", "kept"].map(|name| cluster.user_in(name));
    for user in [&stuck, &kept, &brief] {
        delete(user, &config_map(&user.namespace, "a"));
        if user.namespace == "kept" {
            user.undo("keep", "").ok();
        }
    }
    wait_until("the later one has expired", || brief.list().is_empty());
    assert_eq!((copies(&stuck), kept.items()), (3, vec!["ConfigMap/a".into()]));
    let logs = cluster.replicas[0].logs();
    assert!(logs.contains("admission control refuses it") && !logs.contains("RBAC"), "{logs}");
}
