//! What must hold whatever the records say. Seeded, so a failure comes back on every run.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use testkit::delete_review;

use crate::scenario::{Inputs, pack};

const NOW: &str = "2026-03-01T12:00:00Z";

/// An owner of any tool, in any state, that lists the ConfigMap `shop/data`.
#[derive(Clone, Debug)]
struct Owner {
    tool: usize,
    is_busy: bool,
    generation: u8,
    /// How many older trackers or revisions it has.
    history: u8,
    others: u8,
}

fn owners() -> impl Strategy<Value = Owner> {
    (0..4_usize, any::<bool>(), 3..9_u8, 0..3_u8, 0..8_u8)
        .prop_map(|(tool, is_busy, generation, history, others)| Owner { tool, is_busy, generation, history, others })
}

impl Owner {
    fn marks(&self) -> Value {
        [
            json!({ "labels": { "app.oam.dev/name": "web", "app.oam.dev/namespace": "shop" } }),
            json!({ "annotations": { "meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop" } }),
            json!({ "labels": { "kustomize.toolkit.fluxcd.io/name": "web", "kustomize.toolkit.fluxcd.io/namespace": "shop" } }),
            json!({ "annotations": { "argocd.argoproj.io/tracking-id": "shop_web:/ConfigMap:shop/data" } }),
        ][self.tool]
            .clone()
    }

    fn records(&self, is_deleting: bool) -> Vec<Value> {
        let names = || (0..self.others).map(|n| format!("other-{n}")).chain(["data".into()]);
        let meta = json!({
            "name": "web", "namespace": "shop", "generation": self.generation, "deletionTimestamp": is_deleting.then_some(NOW),
        });
        let generations = self.generation - self.history..=self.generation;
        let mut records = match self.tool {
            0 => {
                let entries: Vec<_> = names()
                    .map(|name| json!({ "apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": name }))
                    .collect();
                let trackers = generations.map(|generation| {
                    json!({
                        "apiVersion": "core.oam.dev/v1beta1", "kind": "ResourceTracker",
                        "metadata": { "name": format!("web-v{generation}-shop"), "labels": self.marks()["labels"] },
                        "spec": {
                            "type": "versioned", "applicationGeneration": generation, "managedResources": entries,
                            "compression": { "type": (["", "gzip", "zstd"][usize::from(generation % 3)]) },
                        },
                    })
                });
                let status = json!({ "workflow": { "finished": !self.is_busy } });
                let app = json!({ "apiVersion": "core.oam.dev/v1beta1", "kind": "Application", "metadata": meta, "status": status });
                trackers.chain([app]).collect()
            }
            1 => {
                let manifest: Vec<_> = names()
                    .map(|name| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } }))
                    .collect();
                let newest = if is_deleting {
                    "uninstalling"
                } else if self.is_busy {
                    "pending-upgrade"
                } else {
                    "deployed"
                };
                let revisions = generations.map(|version| json!({
                    "apiVersion": "v1", "kind": "Secret",
                    "metadata": {
                        "name": format!("sh.helm.release.v1.web.v{version}"), "namespace": "shop",
                        "labels": { "owner": "helm", "name": "web", "version": version.to_string(), "status": if version == self.generation { newest } else { "failed" } },
                    },
                    "data": { "release": { "manifest": manifest } },
                }));
                revisions.collect()
            }
            2 => {
                let entries: Vec<_> = names().map(|name| json!({ "id": format!("shop_{name}__ConfigMap") })).collect();
                let reason = if self.is_busy { "Progressing" } else { "ProgressingWithRetry" };
                let status = json!({ "inventory": { "entries": entries }, "conditions": [{ "type": "Reconciling", "status": "True", "reason": reason }] });
                vec![
                    json!({ "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": meta, "status": status }),
                ]
            }
            _ => {
                let resources: Vec<_> = names()
                    .map(|name| json!({ "kind": "ConfigMap", "namespace": "shop", "name": name, "status": "Synced" }))
                    .collect();
                vec![json!({
                    "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": meta,
                    "spec": { "destination": { "name": "in-cluster" } },
                    "status": { "resources": resources, "operationState": { "phase": if self.is_busy { "Running" } else { "Succeeded" } } },
                })]
            }
        };
        records.iter_mut().for_each(pack);
        records
    }

    fn object(&self) -> Value {
        let mut object = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": self.marks() });
        (object["metadata"]["name"], object["metadata"]["namespace"]) = ("data".into(), "shop".into());
        object
    }
}

fn outcome(state: &[Value], object: &Value, user: &str) -> String {
    Inputs::new(state, None, Some(NOW)).judge(&delete_review(object, user)).outcome
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(7278), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_deleting_owner_is_never_blocked_by_its_own_claim(owner in owners(), user in "alice|ops/deployer") {
        let state = owner.records(true);
        let trackers = state.iter().filter(|record| record["kind"] == "ResourceTracker");
        for object in trackers.chain([&owner.object()]) {
            prop_assert_eq!(outcome(&state, object, &user), "allow");
        }
    }

    #[test]
    fn the_same_owner_at_rest_keeps_its_object(owner in owners(), user in "alice|ops/deployer") {
        let owner = Owner { is_busy: false, ..owner };
        prop_assert_eq!(outcome(&owner.records(false), &owner.object(), &user), "deny tracked-object");
    }
}
