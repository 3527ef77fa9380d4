//! `unsafe-release` on uninstalls. Helm ignores the refusal of its write, so `tracked-object` has to do the rest.

use serde_json::{Value, json};
use testkit::{Denial, Helm, wait_until};

use super::{each, intact, operator};
use crate::support::helm::{Flavour, Releases, hook, with_each_helm};
use crate::support::objects::{invalid_service, job, name_of, object, with};
use crate::support::{Site, wait_for_the_next_second};

with_each_helm!(an_uninstall_whose_crd_is_in_use_deletes_nothing_and_says_why, and_storage);
fn an_uninstall_whose_crd_is_in_use_deletes_nothing_and_says_why(flavour: Flavour) {
    let Some(site) = Site::guarded("operator") else { return };
    let Some((releases, parts, instance)) = operator(&site, flavour, &[]) else { return };
    let refused = releases.helm("uninstall operator");
    refused.denied("unsafe-release").names(&["uninstall of Helm release", "crd-in-use", "orders"]);
    assert_eq!((intact(&site, &parts), releases.status("operator")), (2, "deployed".into()));

    releases.deploy("operator", &each(&parts), "").ok();
    releases.helm("rollback operator").ok();
    // Also while its last upgrade has only just failed.
    wait_for_the_next_second();
    assert!(
        !releases.deploy("operator", &[each(&parts), vec![&invalid_service(&site.namespace)]].concat(), "").is_ok()
    );
    releases.helm("uninstall operator").denied("unsafe-release");
    assert_eq!(intact(&site, &parts), 2);

    site.audited_denial("unsafe-release").run(&releases.shell, "allow-release");
    releases.helm("uninstall operator").ok();
    site.api.wait_until_gone(&parts[1]);
    assert!(site.api.is_gone(&instance) && site.api.is_gone(&parts[0]));
    site.audited("override", "crd-in-use");
}

with_each_helm!(an_uninstall_passes_once_its_own_hook_has_cleared_the_instances);
fn an_uninstall_passes_once_its_own_hook_has_cleared_the_instances(flavour: Flavour) {
    let Some(site) = Site::guarded("hooked") else { return };
    let clean_up = hook(job(&site.namespace, "clean-up"), "pre-delete", "hook-succeeded");
    let Some((releases, parts, instance)) = operator(&site, flavour, std::slice::from_ref(&clean_up)) else { return };
    // The test plays the hook's Pod.
    let uninstall = |work: &(dyn Fn() + Sync)| {
        std::thread::scope(|scope| {
            let helm = scope.spawn(|| releases.helm("uninstall operator"));
            wait_until("the hook runs", || site.api.is_intact(&clean_up) || helm.is_finished());
            work();
            wait_until("Helm has ended", || {
                site.set_pods("Succeeded");
                helm.is_finished()
            });
            helm.join().unwrap()
        })
    };
    uninstall(&|| {}).denied("unsafe-release");
    assert_eq!((intact(&site, &parts), releases.status("operator")), (2, "deployed".into()));

    site.api.wait_until_gone(&clean_up);
    uninstall(&|| drop(site.api.delete(&instance).ok())).ok();
    site.api.wait_until_gone(&parts[1]);
}

with_each_helm!(an_uninstall_is_not_stopped_for_what_helm_4_may_leave);
fn an_uninstall_is_not_stopped_for_what_helm_4_may_leave(flavour: Flavour) {
    let Some(site) = Site::guarded("unmarked") else { return };
    let Some((releases, parts, instance)) = operator(&site, flavour, &[]) else { return };
    site.api.patch(&parts[1], &json!({"metadata": {"annotations": {"meta.helm.sh/release-name": null}}})).ok();
    let plan = releases.shell.run(&format!("gcguard plan --owner helm/operator -n {} --uninstall", site.namespace));
    assert_eq!((plan.code, plan.stdout.contains("might stay")), (Some(1), flavour.0 == Helm::V4), "{}", plan.text());

    let uninstall = releases.helm("uninstall operator");
    if releases.skips_unmarked() {
        uninstall.ok();
        let is_real_denial = |line: &&Value| line["verdict"] == "deny" && line["dryRun"] == false;
        assert_eq!(site.audit().iter().find(is_real_denial), None);
    } else {
        uninstall.denied(if flavour.0 == Helm::V4 { "crd-in-use" } else { "unsafe-release" });
    }
    assert_eq!(site.api.is_gone(&parts[0]), flavour.0 == Helm::V4);
    assert!(site.api.is_intact(&parts[1]) && site.api.is_intact(&instance));
}

with_each_helm!(a_failed_atomic_install_is_taken_back);
fn a_failed_atomic_install_is_taken_back(flavour: Flavour) {
    let Some(site) = Site::guarded("atomic") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let (settings, invalid) = (site.config_map("settings"), invalid_service(&site.namespace));
    let failed = releases.deploy("web", &[&settings, &invalid], releases.rollback_flag());
    assert!(failed.text().contains("has been uninstalled") && site.api.is_gone(&settings), "{}", failed.text());
    site.assert_no_denial();
}

/// helm-controller uninstalls whatever becomes of the write, once its HelmRelease is terminating.
#[test]
fn the_delete_of_a_helm_release_stands_for_its_uninstall() {
    let Some(site) = Site::guarded("declared") else { return };
    let Some((_releases, parts, instance)) = operator(&site, Flavour(Helm::V4, "secret"), &[]) else { return };
    let declared = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &site.namespace, "operator");
    site.api.put(&declared);
    let denial: Denial = site.api.delete(&declared).denied("unsafe-release");
    denial.names(&[name_of(&parts[1]), "orders"]);

    // Three twins: one that deletes nothing, one that is meant, and one with no instance left.
    site.api.put(&with(declared.clone(), "spec", json!({"suspend": true})));
    site.api.delete(&declared).ok();
    site.api.put(&declared);
    denial.run(&site.shell, "allow-release");
    site.api.dry_delete(&declared).ok();
    site.kubectl("label secret -l owner=helm gcguard.dev/allow-release-").ok();
    site.api.dry_delete(&declared).denied("unsafe-release");
    site.api.delete(&instance).ok();
    site.api.delete(&declared).ok();
}
