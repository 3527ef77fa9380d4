//! What Flux makes of a restore.

use serde_json::Value;

use super::super::Flux;
use super::super::helm::{Release, values};
use super::super::kustomization::Kustomization;
use super::{shell, turn};
use crate::objects::{config_map, namespace, service, uids};
use crate::workloads::{running, secret};

fn restore(flux: &Flux, what: &str) -> String {
    let rows: Vec<Value> = serde_json::from_str(&shell(flux).run("gcguard undo -n default -o json").ok()).unwrap();
    assert_eq!(rows[0]["what"], what, "{rows:#?}");
    shell(flux).run(&format!("gcguard undo restore {} -n default", rows[0]["id"])).ok()
}

#[test]
fn a_restored_owner_takes_its_objects_up_again() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    stage.guard_on("undo: {enabled: true}");
    let parts = |space| [running(space, "web"), service(space, "web"), secret(space, "word"), config_map(space, "old")];

    let charted = parts("revived");
    let shop = Release::create(&flux, "revived", "shop", &charted);
    flux.delete("delete a HelmRelease with undo on", &shop.object, &charted.each_ref());
    assert_eq!(restore(&flux, "Helm release revived/shop"), "Restored 6 objects of Helm release revived/shop.\n");
    let before = uids(api, &charted[..3]);
    flux.ready(&shop.object, |_| true);
    shop.change("upgrade a restored HelmRelease", &values(&charted[..3]), &[&charted[3]]);
    assert_eq!(uids(api, &charted[..3]), before);

    api.put(&namespace("remade"));
    let plain = parts("remade");
    let owner = Kustomization::create(&flux, "remade", &plain);
    flux.delete("delete a Kustomization with undo on", &owner.object, &plain.each_ref());
    restore(&flux, "Flux Kustomization flux-system/remade");
    let before = uids(api, &plain[..3]);
    flux.ready(&owner.object, |_| true);
    owner.update("prune from a restored Kustomization", &plain[..3], &[&plain[3]]);
    assert_eq!(uids(api, &plain[..3]), before);

    assert!(restore(&flux, "part of Flux Kustomization flux-system/remade").contains("no longer lists them"));
    flux.reconcile(&owner.object);
    assert!(api.is_intact(&plain[3]));
}
