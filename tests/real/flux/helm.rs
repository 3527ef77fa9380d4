//! helm-controller, and releases that pass between it, the Helm CLI and Kustomizations.

use std::slice::from_ref;

use serde_json::{Value, json};
use testkit::{Helm, Shell};

use super::kustomization::Kustomization;
use super::source::CHART;
use super::{Flux, retire, turn};
use crate::objects::{
    annotated, condition, config_map, name, namespace, object, parts, uids, widget, widget_crd, with,
};
use crate::stage::Traffic;

pub struct Release<'a> {
    flux: &'a Flux,
    pub object: Value,
}

impl<'a> Release<'a> {
    /// One that is not in the cluster yet.
    pub fn declare(flux: &'a Flux, namespace: &str, name: &str, objects: &[Value]) -> Self {
        flux.artifacts.chart(flux.stage.api(), "objects");
        let chart = json!({"kind": "HelmChart", "name": "objects", "namespace": "flux-system"});
        let spec = json!({"interval": "1h", "chartRef": chart, "values": {"objects": objects}});
        Self { flux, object: with(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", namespace, name), "/spec", spec) }
    }

    #[track_caller]
    pub fn create(flux: &'a Flux, namespace: &str, name: &str, objects: &[Value]) -> Self {
        flux.stage.api().namespace(namespace);
        let this = Self::declare(flux, namespace, name, objects);
        flux.stage.api().put(&this.object);
        flux.ready(&this.object, |_| true);
        this
    }

    pub fn set(&self, spec: &Value) {
        self.flux.stage.api().patch(&self.object, &json!({"spec": spec})).ok();
    }

    /// A legitimate change to its spec, after which the `dropped` objects must be gone.
    #[track_caller]
    pub fn change(&self, what: &str, spec: &Value, dropped: &[&Value]) -> Traffic {
        self.flux.stage.legitimate(what, || {
            self.set(spec);
            self.flux.ready(&self.object, |_| true);
            self.flux.stage.until_gone(dropped);
        })
    }

    #[track_caller]
    pub fn until_condition(&self, kind: &str, reason: &str) {
        self.flux.stage.until(&format!("{} is {kind} for {reason}", name(&self.object)), || {
            let release = self.flux.stage.api().get(&self.object).ok();
            let found = condition(&release, kind);
            found["reason"] == reason && found["observedGeneration"] == release["metadata"]["generation"]
        });
    }
}

impl Drop for Release<'_> {
    fn drop(&mut self) {
        retire(self.flux, &self.object);
    }
}

pub fn values(objects: &[Value]) -> Value {
    json!({"values": {"objects": objects}})
}

/// Installs the release `shop` with the Helm CLI.
pub fn helm_install(flux: &Flux, namespace: &str, objects: &[Value]) -> Shell {
    let helm = flux.stage.plane.shell().with_helm(Helm::V4).expect("GCGUARD_HELM4 is set");
    for (file, content) in CHART {
        helm.write(&format!("chart/{file}"), content);
    }
    helm.write("values.json", json!({"objects": objects}).to_string());
    helm.run(&format!("helm install shop ./chart -f values.json -n {namespace} --create-namespace")).ok();
    helm
}

#[test]
fn upgrades_and_uninstalls_pass() {
    let flux = turn();
    let [settings, web, front] = parts("upgrades");
    let shop = Release::create(&flux, "upgrades", "shop", &parts("upgrades"));
    let by_hand = flux.stage.watch(|| drop(flux.stage.api().delete(&web).denied("tracked-object")));
    by_hand.keep("Deployment/web", "deny tracked-object", "helm-by-hand", "A person deletes part of a HelmRelease.");
    let upgraded = shop.change("drop an object in an upgrade", &values(&[settings.clone(), web.clone()]), &[&front]);
    upgraded.keep("Service/front", "allow", "helm-upgrade", "helm-controller's upgrade deletes what it drops.");
    let hook = annotated(config_map("upgrades", "hook"), "helm.sh/hook", "pre-upgrade,pre-delete");
    shop.change("add a hook", &values(&[settings.clone(), web.clone(), hook.clone()]), &[]);
    shop.change("run a hook again", &values(&[web.clone(), hook]), &[&settings]);
    let first_revision = object("v1", "Secret", "upgrades", "sh.helm.release.v1.shop.v1");
    shop.change("trim the history", &with(values(&parts("upgrades")), "/maxHistory", 2), &[&first_revision]);
    let renamed = shop.change("rename the release", &json!({"releaseName": "store"}), &[]);
    let about = "A new release name makes helm-controller uninstall, though the HelmRelease stays.";
    renamed.keep("Deployment/web", "allow", "helm-rename", about);
    flux.stage.api().namespace("upgrades-storage");
    shop.change("move the release's storage", &json!({"storageNamespace": "upgrades-storage"}), &[]);
    let stored_elsewhere = flux.stage.watch(|| drop(flux.stage.api().delete(&web).denied("tracked-object")));
    let about = "A person deletes part of a release that is stored in another namespace.";
    stored_elsewhere.keep("Deployment/web", "deny tracked-object", "helm-storage-namespace", about);
    shop.change("upgrade a release that is stored elsewhere", &values(&[settings.clone(), web.clone()]), &[&front]);
    let deleted = flux.delete("delete a HelmRelease", &shop.object, &[&settings, &web]);
    deleted.keep("Deployment/web", "allow", "helm-uninstall", "A deleted HelmRelease uninstalls its release.");
}

#[test]
fn remediation_passes() {
    let flux = turn();
    let [settings, web, front] = parts("remediation");
    // With no nodes, a replica never becomes ready.
    let unready = with(web.clone(), "/spec/replicas", 1);
    let shop = Release::create(&flux, "remediation", "shop", from_ref(&settings));
    let fail = |what: &str, upgrade: Value, reason: &str| {
        flux.stage.legitimate(what, || {
            shop.set(&with(
                values(&[unready.clone(), with(front.clone(), "/metadata/labels/try", reason)]),
                "/upgrade",
                upgrade,
            ));
            shop.until_condition("Remediated", reason);
            flux.stage.until_gone(&[&web, &front]);
        })
    };
    let upgrade = json!({"timeout": "3s", "remediation": {"remediateLastFailure": true}});
    let rolled_back = fail("roll back a failed upgrade", upgrade.clone(), "RollbackSucceeded");
    rolled_back.keep("Deployment/web", "allow", "helm-rollback", "A rollback deletes what the failed upgrade added.");
    let cleaning = with(with(upgrade, "/cleanupOnFail", true), "/remediation/strategy", "uninstall");
    let cleaned = fail("clean up after a failed upgrade, and uninstall", cleaning, "UninstallSucceeded");
    cleaned.keep("Deployment/web", "allow", "helm-cleanup-on-fail", "A failed upgrade deletes what it created.");
    flux.stage.legitimate("uninstall a failed install", || {
        let install = json!({"timeout": "3s", "remediation": {"retries": 1, "remediateLastFailure": true}});
        shop.set(&with(values(from_ref(&unready)), "/install", install));
        shop.until_condition("Stalled", "RetriesExceeded");
        flux.stage.until_gone(&[&web]);
    });
}

#[test]
fn a_kustomization_takes_its_helm_release_apart() {
    let flux = turn();
    let (space, crd, [settings, ..]) = (namespace("stack"), widget_crd(), parts("stack"));
    for home in ["stack", "flux-system"] {
        let mut shop = Release::declare(&flux, home, "stack", &[settings.clone(), crd.clone()]);
        shop.object["spec"]["targetNamespace"] = "stack".into();
        let parent = Kustomization::create(&flux, "stack", &[]);
        // Flux deletes the HelmRelease before the instance, so `unsafe-release` costs it one retry where that denies.
        parent.configure(&json!({"retryInterval": "2s"}));
        let build = || {
            parent.deploy(&[space.clone(), shop.object.clone()]);
            flux.ready(&shop.object, |_| true);
            parent.deploy(&[space.clone(), shop.object.clone(), widget("stack", "gear")]);
        };
        build();
        let pruned =
            parent.update(&format!("prune a HelmRelease in {home} and its Namespace"), &[], &[&shop.object, &space]);
        let about = "A Kustomization prunes a Namespace and the HelmRelease that fills it.";
        pruned.keep_last(|it| it.is_about("Namespace", "stack"), &format!("helm-prune-from-{home}"), about);
        build();
        flux.delete(&format!("delete the parent of a HelmRelease in {home}"), &parent.object, &[&shop.object, &space]);
    }
    flux.stage.until_gone(&[&crd]);
}

#[test]
fn helm_controller_adopts_a_release_of_the_cli() {
    let flux = turn();
    let [settings, web, front] = parts("adopted");
    let _helm = helm_install(&flux, "adopted", &parts("adopted"));
    let before = uids(flux.stage.api(), from_ref(&web));
    let shop = Release::declare(&flux, "adopted", "shop", &[settings.clone(), web.clone()]);
    flux.stage.legitimate("adopt a release and drop an object", || {
        flux.stage.api().put(&shop.object);
        flux.ready(&shop.object, |_| true);
        flux.stage.until_gone(&[&front]);
    });
    assert_eq!(uids(flux.stage.api(), from_ref(&web)), before);
    flux.delete("delete an adopted release", &shop.object, &[&settings, &web]);
}

#[test]
fn uninstalling_a_release_that_a_kustomization_has_adopted_is_stopped() {
    let flux = turn();
    let api = flux.stage.api();
    flux.stage.guard_off();
    let helm = helm_install(&flux, "migrated-unguarded", &parts("migrated-unguarded"));
    let _unguarded = Kustomization::create(&flux, "migrated-unguarded", &parts("migrated-unguarded"));
    helm.run("helm uninstall shop -n migrated-unguarded").ok();
    flux.stage.until_gone(&parts("migrated-unguarded").each_ref());

    flux.stage.new_scenario();
    flux.stage.guard_on("");
    let [settings, web, front] = parts("migrated");
    let helm = helm_install(&flux, "migrated", &parts("migrated"));
    let shop = Kustomization::create(&flux, "migrated", &parts("migrated"));
    let kept = [settings, web];
    let pruned = shop.update("prune what a leftover release also lists", &kept, &[&front]);
    let about = "A Kustomization prunes an object that it adopted from a release nobody uninstalled.";
    pruned.keep("Service/front", "warn shared-object", "adopted-prune", about);
    let before = uids(api, &kept);
    // Helm 4 says only that it failed.
    let denied = flux.stage.watch(|| assert!(!helm.run("helm uninstall shop -n migrated").is_ok()));
    let about = "helm uninstall deletes what a Kustomization has adopted.";
    denied.keep("Deployment/web", "deny shared-object", "adopted-uninstall", about);
    flux.stage.legitimate("forget the release, as the denial says", || {
        denied.denial("shared-object").run(&helm, "owner=helm");
        assert_eq!(helm.run("helm list -q -n migrated").ok().trim(), "");
    });
    assert_eq!(uids(api, &kept), before);
}

#[test]
fn an_upgrade_that_drops_what_another_release_took_over_is_stopped() {
    let flux = turn();
    let set_up = |space: &str| {
        let [settings, web, _] = parts(space);
        (
            Release::create(&flux, space, "old", &[settings.clone(), web]),
            Release::create(&flux, space, "new", &[settings]),
        )
    };
    flux.stage.guard_off();
    let ((old, _new), [settings, web, _]) = (set_up("taken-unguarded"), parts("taken-unguarded"));
    old.set(&values(&[web]));
    flux.stage.until_gone(&[&settings]);

    flux.stage.new_scenario();
    flux.stage.guard_on("");
    let ((old, _new), [settings, web, _]) = (set_up("taken"), parts("taken"));
    let before = uids(flux.stage.api(), from_ref(&settings));
    let denied = flux.stage.until_denied("shared-object", || old.set(&values(from_ref(&web))));
    let about = "An object moves to another HelmRelease, and the old one's upgrade deletes it.";
    denied.keep("ConfigMap/settings", "deny shared-object", "helm-move", about);
    old.until_condition("Ready", "UpgradeFailed");
    denied.denial("shared-object").run(&flux.stage.plane.shell(), "resource-policy");
    old.change("upgrade after the printed remedy", &values(&[with(web, "/metadata/labels/try", "2")]), &[]);
    assert_eq!(uids(flux.stage.api(), from_ref(&settings)), before);
}
