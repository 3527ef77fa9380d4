//! helm-controller with running Pods.

use std::process::Command;
use std::slice::from_ref;

use serde_json::json;
use testkit::Scratch;

use super::super::helm::{Release, helm_install, values};
use super::super::kustomization::Kustomization;
use super::fleet::{Fleet, Shape};
use super::{shell, turn};
use crate::objects::{config_map, deployment, name, object, service, uids, with};
use crate::path_from;
use crate::workloads::{claim, naming, running, secret, until_running, whole_app};

#[test]
fn an_upgrade_that_drops_what_its_workload_names_is_stopped() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let word = secret("mounted", "word");
    let web = naming(running("mounted", "web"), &[&word]);
    let whole = [web.clone(), word.clone()];
    stage.guard_off();
    let shop = Release::create(&flux, "mounted", "shop", &whole);
    shop.set(&values(from_ref(&web)));
    stage.until_gone(&[&word]);
    flux.ready(&shop.object, |_| true);

    stage.guard_on("rules: {unsafe-release: warn}");
    shop.set(&values(&whole));
    flux.ready(&shop.object, |_| true);
    let before = uids(api, &whole);
    let denied = stage.until_denied("in-use", || shop.set(&values(from_ref(&web))));
    let about = "helm-controller's upgrade drops a Secret that the release's Deployment mounts.";
    denied.keep("Secret/word", "deny in-use", "helm-in-use", about);
    shop.until_condition("Ready", "UpgradeFailed");
    denied.denial("in-use").run(&shell(&flux), "resource-policy");
    shop.change("upgrade after the remedy of in-use", &values(&[with(web, "/metadata/labels/try", "2")]), &[]);
    assert_eq!(uids(api, &whole), before);
}

#[test]
fn a_hashed_config_map_of_a_helm_release_rolls_over() {
    let flux = turn();
    flux.stage.api().namespace("valued");
    let (shop, parent) = (Release::declare(&flux, "valued", "shop", &[]), Kustomization::create(&flux, "valued", &[]));
    let source = |hash: &str| {
        let settings = config_map("valued", &format!("settings-{hash}"));
        let web = naming(running("valued", "web"), &[&settings]);
        [settings, with(shop.object.clone(), "/spec/values/objects", json!([web]))]
    };
    parent.deploy(&source("a1"));
    flux.ready(&shop.object, |_| true);
    parent.update("roll over a hashed ConfigMap that a HelmRelease's values name", &source("b2"), &[&source("a1")[0]]);
    flux.ready(&shop.object, |_| true);
    let dropped = [&source("b2")[0], &running("valued", "web")];
    parent.update("drop a HelmRelease with the ConfigMap that it names", &[], &dropped);
}

#[test]
fn remediation_of_running_releases_passes() {
    let flux = turn();
    let stage = &flux.stage;
    let (web, settings, data) = (running("mended", "web"), config_map("mended", "settings"), claim("mended", "data"));
    let shop = Release::create(&flux, "mended", "shop", from_ref(&web));
    let failing = [naming(web.clone(), &[&settings, &data]), settings.clone(), data.clone()];
    for (what, cleans_up, strategy, reason) in [
        ("roll back an upgrade that added what its workload names", false, "rollback", "RollbackSucceeded"),
        ("clean up what a failed upgrade's workload names", true, "rollback", "RollbackSucceeded"),
        ("uninstall a running release after a failed upgrade", false, "uninstall", "UninstallSucceeded"),
    ] {
        stage.legitimate(what, || {
            let remediation = json!({"remediateLastFailure": true, "strategy": strategy});
            let upgrade = json!({"timeout": "3s", "cleanupOnFail": cleans_up, "remediation": remediation});
            let marked = failing.clone().map(|it| with(it, "/metadata/labels/try", format!("{strategy}-{cleans_up}")));
            shop.set(&with(values(&marked), "/upgrade", upgrade));
            shop.until_condition("Remediated", reason);
            stage.until_gone(&[&settings, &data]);
        });
    }
    stage.legitimate("uninstall six failed installs whose Pods run", || {
        let install = json!({"timeout": "5s", "remediation": {"remediateLastFailure": true}});
        let releases = ["a", "b", "c", "d", "e", "f"]
            .map(|id| Release::declare(&flux, "mended", id, &[running("mended", id), claim("mended", id)]));
        for release in &releases {
            stage.api().put(&with(release.object.clone(), "/spec/install", install.clone()));
        }
        for release in &releases {
            release.until_condition("Remediated", "UninstallSucceeded");
            stage.until_gone(&[&running("mended", name(&release.object))]);
        }
    });
}

#[test]
fn running_releases_are_adopted_renamed_and_deleted() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let (web, worker) = (running("taken-on", "web"), whole_app("taken-on", "worker"));
    let rest = [web.clone(), service("taken-on", "web")];
    let _helm = helm_install(&flux, "taken-on", &[&worker[..], &rest].concat());
    until_running(stage, &[web.clone(), worker[0].clone()]);
    let (before, shop) = (uids(api, from_ref(&web)), Release::declare(&flux, "taken-on", "shop", &rest));
    stage.legitimate("adopt a running release, and drop a workload with all that it names", || {
        api.put(&shop.object);
        flux.ready(&shop.object, |_| true);
        stage.until_gone(&worker.each_ref());
    });
    assert_eq!(uids(api, from_ref(&web)), before);
    flux.delete("delete a running HelmRelease", &shop.object, &[&web]);

    let mut fleet = Fleet::create(&flux, "retitled", 5, Shape::HelmReleases);
    let before = uids(api, &fleet.workloads);
    fleet.children.iter_mut().for_each(|child| child["spec"]["releaseName"] = "shop".into());
    stage.legitimate("change the release names of five running HelmReleases", || fleet.deploy());
    assert!(uids(api, &fleet.workloads).iter().all(|uid| !before.contains(uid)));
}

#[test]
fn a_public_chart_passes_through_helm_controller() {
    let flux = turn();
    let (api, files) = (flux.stage.api(), Scratch::default());
    let copied =
        Command::new("cp").arg("-r").arg(path_from("GCGUARD_CHARTS").join("podinfo")).arg(files.path()).status();
    assert!(copied.unwrap().success());
    flux.artifacts.publish_chart(api, "podinfo", &files);
    api.namespace("podinfo");
    let mut podinfo = Release::declare(&flux, "podinfo", "podinfo", &[]);
    podinfo.object["spec"]["chartRef"]["name"] = "podinfo".into();
    podinfo.object["spec"]["values"] = json!({"redis": {"enabled": true}, "serviceAccount": {"enabled": true}});
    flux.ready(&api.put(&podinfo.object), |_| true);
    let [web, redis] = ["podinfo", "podinfo-redis"].map(|name| deployment("podinfo", name));
    let off = json!({"values": {"redis": {"enabled": false}}});
    podinfo.change("podinfo: switch Redis off", &off, &[&redis, &config_map("podinfo", "podinfo-redis")]);
    let account = object("v1", "ServiceAccount", "podinfo", "podinfo");
    let renamed = json!({"values": {"serviceAccount": {"name": "viewer"}}});
    podinfo.change("podinfo: rename its ServiceAccount", &renamed, &[&account]);
    flux.delete("podinfo: delete its HelmRelease", &podinfo.object, &[&web]);
}
