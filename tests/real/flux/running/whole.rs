//! A change that is judged as a whole, before its first delete: by `unsafe-release`, and by `gcguard plan`.

use std::slice::from_ref;

use serde_json::{Value, json};
use testkit::{Denial, crds};

use super::super::helm::{Release, values};
use super::super::kustomization::Kustomization;
use super::{shell, turn};
use crate::objects::{condition, config_map, namespace, object, uids, with};

#[test]
fn a_typo_in_a_helm_releases_values_changes_nothing_and_is_not_remediated() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let parts: Vec<Value> = (0..10).map(|number| config_map("typo", &format!("part-{number}"))).collect();
    let shop = Release::create(&flux, "typo", "shop", &parts);
    let before = uids(api, &parts);
    let revision = |number: u8| object("v1", "Secret", "typo", &format!("sh.helm.release.v1.shop.v{number}"));
    let refuse = |strategy: &str| {
        let remediation = json!({"retries": 1, "remediateLastFailure": true, "strategy": strategy});
        let typo = with(values(&parts[..1]), "/upgrade/remediation", remediation);
        shop.set(&typo);
        shop.until_condition("Released", "UpgradeFailed");
        let status = flux.reconcile(&shop.object);
        assert!(condition(&status, "Remediated").is_null(), "{}", status["status"]);
        assert_eq!(uids(api, &parts), before);
        Denial::expect(condition(&status, "Released")["message"].as_str().unwrap(), "unsafe-release")
    };
    refuse("rollback");
    refuse("uninstall");
    assert!(api.is_gone(&revision(2)) && api.get(&revision(1)).ok()["metadata"]["labels"]["status"] == "deployed");
    shop.change("mend a typo that unsafe-release has refused", &values(&parts), &[]);
    assert_eq!(uids(api, &parts), before);

    let denial = refuse("rollback");
    stage.legitimate("drop most of a HelmRelease with the printed override", || {
        denial.run(&shell(&flux), "allow-release");
        flux.reconcile(&shop.object);
        flux.ready(&shop.object, |_| true);
        stage.until_gone(&Vec::from_iter(&parts[1..]));
    });
}

#[test]
fn a_helm_release_whose_crd_is_in_use_is_not_deleted() {
    let flux = turn();
    let api = flux.stage.api();
    let parts =
        [config_map("operated", "operator"), crds::schemaless("operated.example.com", "Order", "Namespaced", &["v1"])];
    let operator = Release::create(&flux, "operated", "operator", &parts);
    let orders = api.put(&object("operated.example.com/v1", "Order", "operated", "first"));
    let before = uids(api, &parts);
    let denial = api.delete(&operator.object).denied("unsafe-release");
    operator.change("upgrade a HelmRelease whose delete was refused", &json!({"maxHistory": 3}), &[]);
    assert_eq!(uids(api, &parts), before);

    denial.run(&shell(&flux), "allow-release");
    flux.delete("delete a HelmRelease with the printed override", &operator.object, &[&parts[0], &parts[1], &orders]);

    let operator = Release::create(&flux, "operated", "operator", &parts);
    flux.delete("delete a HelmRelease whose CRD is unused", &operator.object, &parts.each_ref());
}

#[test]
fn a_plan_agrees_with_a_kustomization_that_has_a_target_namespace() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let source = [namespace("base"), config_map("base", "settings"), config_map("", "old")];
    let owner = Kustomization::declare(&flux, "flux-system", "aimed");
    let revision = owner.commit(&source);
    api.put(&with(owner.object.clone(), "/spec/targetNamespace", "aimed"));
    owner.applied(&revision);
    let plan = |objects: &[Value]| {
        let line = "gcguard plan --owner flux/aimed -n flux-system -f - -o json";
        let plan = shell(&flux).run_with_input(line, &json!(objects).to_string()).ok();
        let deletes = serde_json::from_str::<Value>(&plan).unwrap()["deletes"].take();
        deletes.as_array().unwrap().iter().map(|step| step["title"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(plan(&source), [Value::Null; 0]);
    assert_eq!(plan(&source[..2]), ["ConfigMap aimed/old"]);
    let staying = [namespace("aimed"), config_map("aimed", "settings")];
    let (before, old) = (uids(api, &staying), config_map("aimed", "old"));
    owner.update("prune what a plan has named", &source[..2], from_ref(&&old));
    assert_eq!(uids(stage.api(), &staying), before);
}
