//! `unsafe-release` on upgrades and rollbacks.

use serde_json::Value;

use super::{each, intact, web};
use crate::support::Site;
use crate::support::helm::{Flavour, Releases, with_each_helm};
use crate::support::objects::{annotated, invalid_service, protected, reading};
use crate::support::volumes::{claim, provision, retain};

fn revisions(releases: &Releases) -> usize {
    serde_json::from_str::<Vec<Value>>(&releases.helm("history web -o json").ok()).unwrap().len()
}

with_each_helm!(an_upgrade_that_drops_most_of_a_release_fails_before_it_changes_anything, and_storage);
fn an_upgrade_that_drops_most_of_a_release_fails_before_it_changes_anything(flavour: Flavour) {
    let Some(site) = Site::guarded("typo") else { return };
    let Some((releases, parts)) = web(&site, flavour) else { return };
    let refused = releases.deploy("web", &[&parts[0]], releases.rollback_flag());
    refused.denied("unsafe-release").names(&[
        "upgrade of Helm release",
        "9 deletes that mass-prune",
        "Check the values",
    ]);
    assert!(refused.text().len() < 700 && refused.text().lines().count() == 1, "{}", refused.text());
    assert_eq!((intact(&site, &parts), releases.status("web"), revisions(&releases)), (10, "deployed".into(), 1));
    assert_eq!(site.audited("deny", "unsafe-release")["operation"], "CREATE");

    // The twin drops few, and can be taken back.
    releases.deploy("web", &each(&parts[..8]), "").ok();
    releases.helm("rollback web").ok();
    assert_eq!(intact(&site, &parts), 10);

    releases.deploy("web", &[&parts[0]], "").denied("unsafe-release").run(&releases.shell, "allow-release");
    releases.deploy("web", &[&parts[0]], "").ok();
    assert_eq!(intact(&site, &parts), 1);
    assert_eq!(site.audited("override", "mass-prune")["overrideReason"], "REASON");

    // Helm copies the label to each later revision, where it must count for nothing.
    releases.deploy("web", &each(&parts), "").ok();
    releases.deploy("web", &[&parts[0]], "").denied("unsafe-release");
    assert_eq!(intact(&site, &parts), 10);
}

with_each_helm!(a_rollback_may_undo_the_last_change_but_not_jump_past_it_unasked);
fn a_rollback_may_undo_the_last_change_but_not_jump_past_it_unasked(flavour: Flavour) {
    let Some(site) = Site::guarded("rollback") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let parts: Vec<Value> = (0..10).map(|number| site.config_map(&format!("part-{number}"))).collect();
    for count in [1, 10] {
        releases.deploy("web", &each(&parts[..count]), "").ok();
    }
    releases.helm("rollback web").ok();
    assert_eq!(intact(&site, &parts), 1);

    // `--atomic` takes back what a failed upgrade has added, however much that is.
    let invalid = invalid_service(&site.namespace);
    let failed = releases.deploy("web", &[each(&parts), vec![&invalid]].concat(), releases.rollback_flag());
    assert!(failed.text().contains("has been rolled back"), "{}", failed.text());
    assert_eq!(intact(&site, &parts), 1);
    site.assert_no_denial();

    for _ in 0..2 {
        releases.deploy("web", &each(&parts), "").ok();
    }
    let denial = releases.helm("rollback web 1").denied("unsafe-release");
    assert_eq!((intact(&site, &parts), releases.status("web")), (10, "deployed".into()));
    denial.names(&["rollback of Helm release"]).run(&releases.shell, "allow-release");
    releases.helm("rollback web 1").ok();
    assert_eq!(intact(&site, &parts), 1);
}

with_each_helm!(what_is_in_use_is_told_from_the_new_manifest);
fn what_is_in_use_is_told_from_the_new_manifest(flavour: Flavour) {
    let Some(site) = Site::guarded("named") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let [old, new] = ["settings-a1", "settings-b2"].map(|name| site.config_map(name));
    let reader = |name, settings| reading(&site.namespace, name, settings);
    releases.deploy("web", &[&old, &reader("web", "settings-a1")], "").ok();
    releases.deploy("web", &[&new, &reader("web", "settings-b2")], "").ok();
    assert!(site.api.is_gone(&old));
    site.assert_no_denial();

    // By a workload that stays, and by one that the upgrade would make.
    for name in ["web", "worker"] {
        let denial = releases.deploy("web", &[&reader(name, "settings-b2")], "").denied("unsafe-release");
        denial.names(&["in-use", &format!("named by Deployment {}/{name}.", site.namespace)]);
    }
    releases.deploy("web", &[&old, &reader("worker", "settings-a1")], "").ok();
    assert!(site.api.is_gone(&new));
}

with_each_helm!(a_volume_stops_an_upgrade_unless_it_is_retained_kept_or_taken_over);
fn a_volume_stops_an_upgrade_unless_it_is_retained_kept_or_taken_over(flavour: Flavour) {
    let Some(site) = Site::guarded("volume") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let (settings, data) = (site.config_map("settings"), claim(&site.namespace, "data"));
    releases.deploy("old", &[&settings, &data], "").ok();
    let volume = provision(site.api, &data);
    releases.deploy("old", &[&settings], "").denied("unsafe-release").names(&["data-loss", "Check the values"]);
    releases.helm("uninstall old").denied("unsafe-release").names(&["data-loss", "reclaim policy set to Retain"]);

    releases.deploy("old", &[&settings, &annotated(data.clone(), "helm.sh/resource-policy", "keep")], "").ok();
    releases.deploy("old", &[&settings], "").ok();
    releases.deploy("old", &[&settings, &data], "").ok();
    site.kubectl("annotate pvc data helm.sh/resource-policy-").ok();

    // The end of a move. The delete itself is refused, which Helm 4 reports.
    releases.deploy("new", &[&data], releases.adopt_flags()).ok();
    let moved = releases.deploy("old", &[&settings], "");
    assert!(moved.text().contains("[shared-object]") && !moved.text().contains("[unsafe-release]"), "{}", moved.text());
    assert!(site.api.is_intact(&data));

    retain(site.api, &volume);
    releases.deploy("new", &[&site.config_map("other")], "").ok();
    assert!(!site.api.is_intact(&data));
}

#[test]
fn an_override_of_the_release_does_not_lift_a_protect_label() {
    let Some(site) = Site::guarded("labelled") else { return };
    let Some(releases) = Releases::new(&site, Flavour(testkit::Helm::V3, "secret")) else { return };
    let (settings, keys) = (site.config_map("settings"), protected(site.config_map("keys")));
    releases.deploy("web", &[&settings, &keys], "").ok();
    site.kubectl("label secret sh.helm.release.v1.web.v1 gcguard.dev/allow-release=1.meant").ok();
    let denial = releases.deploy("web", &[&settings], "").denied("unsafe-release");
    denial.names(&["protected would refuse"]).run(&releases.shell, "gcguard.dev/protect-");
    releases.deploy("web", &[&settings], "").ok();
    assert!(site.api.is_gone(&keys));
}
