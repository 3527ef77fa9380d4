//! What comes and goes all day takes neither disks nor room.

use serde_json::json;
use testkit::wait_until;

use super::{Cluster, Disk};
use crate::support::objects::{deployment, job, labelled, namespace, object, owned_by, widget, widget_crd, with};
use crate::support::volumes::claim;

#[test]
fn scratch_is_not_kept_and_a_members_disk_is() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("churn");
    let (api, here) = (user.api, &user.namespace);
    let operator = api.as_service_account(here, "operator");
    api.install_crd(&widget_crd(here));
    let ended = api.put(&with(widget(here, here, "etl"), "status", json!({"finishedAt": "2026-03-01T12:00:00Z"})));
    let task = api.put(&job(here, "runner"));
    let scratch = [
        labelled(claim(here, "clone"), "volsync.backube/cleanup", "1"),
        owned_by(claim(here, "work"), &ended),
        owned_by(claim(here, "cache"), &task),
    ];
    for claim in scratch {
        let disk = Disk::bound_to(api, &api.put(&claim));
        operator.delete(&disk.claim).ok();
        disk.wait_until_wiped();
    }
    let secret = |name| object("v1", "Secret", here, name);
    let key = labelled(secret("key"), "cert-manager.io/next-private-key", "true");
    for passing in [api.put(&key), api.put(&owned_by(secret("token"), &task)), ended] {
        operator.delete(&passing).ok();
    }
    assert_eq!(user.list(), Vec::<serde_json::Value>::new());

    let database = api.put(&widget(here, here, "db"));
    let [_, leaving] =
        ["db-1", "db-2"].map(|name| Disk::bound_to(api, &api.put(&owned_by(claim(here, name), &database))));
    assert_eq!(operator.delete(&leaving.claim).warnings(), [""; 0]);
    leaving.wait_until("Released Retain kept");
    operator.delete(&api.put(&owned_by(secret("password"), &database))).ok();
    assert_eq!(user.items().iter().filter(|item| *item == "Secret/password").count(), 1);
}

#[test]
fn a_claim_that_a_workload_names_is_kept_whatever_mark_it_has() {
    let Some(cluster) = Cluster::shared() else { return };
    for (name, by_namespace) in [("marked", false), ("marked-inside", true)] {
        let user = cluster.user(name);
        let (api, here) = (user.api, &user.namespace);
        let marked = labelled(claim(here, "cache"), "volsync.backube/cleanup", "1");
        let disk = Disk::bound_to(api, &api.put(&marked));
        let mut web = deployment(here, "web", "web:1");
        web["spec"]["replicas"] = 0.into();
        web["spec"]["template"]["spec"]["volumes"] =
            json!([{"name": "cache", "persistentVolumeClaim": {"claimName": "cache"}}]);
        api.put(&web);
        let deleted = if by_namespace { namespace(here) } else { disk.claim.clone() };
        wait_until("it is taken for data", || api.dry_delete(&disk.claim).warnings().concat().contains("[data-loss]"));
        api.delete(&deleted).ok();
        disk.wait_until("Released Retain kept");
    }
}
