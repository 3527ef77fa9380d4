//! Change freezes, and what an upgrade has to delete under one. `tests/scenarios` has their hours.

use serde_json::Value;
use testkit::{Helm, Kubelet, PooledPlane, wait_until};

use crate::support::helm::{Flavour, Releases, hook};
use crate::support::objects::{config_map, deployment, job};
use crate::support::{CONTROLLERS, shipped_guard};

const POLICY: &str = "
guardrails:
  - {name: now, namespaces: [prod-frozen-*], timeZone: Asia/Kolkata, during: [{from: 2020-01-01, to: 2999-01-01}]}
  - {name: over, namespaces: [prod-*], timeZone: UTC, during: [{from: 2020-01-01, to: 2020-01-02}]}
  - {name: always, namespaces: [prod-guarded-*]}";

#[test]
fn upgrades_with_hooks_and_a_short_history_pass_and_a_delete_of_the_app_s_own_does_not() {
    let Some(plane) = PooledPlane::with_controllers(CONTROLLERS) else { return };
    let (api, guard, _kubelet) =
        (plane.api(), shipped_guard().policy(POLICY).start(&plane), Kubelet::start(plane.api()));
    guard.register(&plane);
    let count = |path: String| api.get_path(&path).ok()["items"].as_array().unwrap().len();
    for (namespace, helm) in [("prod-frozen-3", Helm::V3), ("prod-frozen-4", Helm::V4), ("prod-guarded-4", Helm::V4)] {
        let Some(releases) = Releases::on(&plane, namespace, Flavour(helm, "secret")) else { return };
        api.namespace(namespace);
        let [script, migration] = [config_map(namespace, "script"), job(namespace, "migrate")];
        let hooks =
            [hook(script, "pre-upgrade", "before-hook-creation"), hook(migration, "pre-upgrade", "hook-succeeded")];
        for image in ["shop:1", "shop:2", "shop:3", "shop:4"] {
            releases
                .deploy("web", &[&deployment(namespace, "web", image), &hooks[0], &hooks[1]], "--history-max 2")
                .ok();
        }
        assert_eq!(count(format!("/api/v1/namespaces/{namespace}/secrets")), 2);
        wait_until("old ReplicaSets are gone", || {
            count(format!("/apis/apps/v1/namespaces/{namespace}/replicasets")) == 1
        });
        assert_eq!(guard.denials().iter().find(|line| line["object"]["namespace"] == namespace), None::<&Value>);

        releases.helm("uninstall web").denied("unsafe-release").names(&["that protected would refuse"]);
        assert!(api.is_intact(&deployment(namespace, "web", "")));
    }
    api.namespace("prod-thawed");
    api.delete(&api.put(&config_map("prod-thawed", "old"))).ok();

    let frozen = api.put(&config_map("prod-frozen-3", "old"));
    api.delete(&frozen).denied("protected").names(&["change freeze now"]).run(&plane.shell(), "allow-delete");
    api.delete(&frozen).ok();
}
