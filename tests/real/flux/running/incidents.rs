//! A parent's own mistakes: first without the guard, then with it.

use serde_json::{Value, json};
use testkit::HostDisk;

use super::super::Flux;
use super::super::kustomization::Kustomization;
use super::fleet::{Fleet, Shape};
use super::{denials, plans, shell, timed, turn};
use crate::objects::{condition, config_map, name, object, uids, with};
use crate::stage::Traffic;
use crate::workloads::running;

fn claim(namespace: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    with(object("v1", "PersistentVolumeClaim", namespace, "data"), "/spec", spec)
}

/// Gives the traffic of the first refused pass.
fn an_emptied_root_is_held(flux: &Flux, id: &str, shape: Shape) -> Traffic {
    let stage = &flux.stage;
    stage.guard_off();
    let fleet = Fleet::create(flux, id, 12, shape);
    fleet.root.deploy(&[]);
    fleet.until_gone(12);

    stage.guard_on("");
    fleet.deploy();
    let before = fleet.uids();
    let first_pass = timed("the first pass is refused", || fleet.refused(&[]));
    assert_eq!(denials(&first_pass, "mass-teardown").len(), 12);
    let (first_id, _) = fleet.held(12);
    let retries = stage.watch(|| (0..2).for_each(|_| drop(flux.reconcile(&fleet.root.object))));
    assert_eq!(denials(&retries, "mass-teardown").len(), 24);
    assert_eq!(fleet.uids(), before);
    timed("a revert heals the root and ends the hold", || {
        fleet.deploy();
        stage.until("the hold has ended", || plans(flux).is_empty());
    });
    assert_eq!(fleet.uids(), before);

    // The root's next try is an hour away, so only the command can bring it on.
    fleet.refused(&[]);
    let (second_id, denial) = fleet.held(12);
    assert_ne!(second_id, first_id);
    stage.legitimate(&format!("tear down twelve apps of {id} with one release"), || {
        timed("a release tears all twelve down", || {
            assert!(denial.run(&shell(flux), "holds release").contains("Released 12 apps"));
            fleet.until_gone(12);
            flux.ready(&fleet.root.object, |_| true);
        });
    });

    fleet.deploy();
    let before = fleet.uids();
    fleet.refused(&[]);
    fleet.held(12);
    flux.reconcile(&fleet.root.object);
    assert_eq!(fleet.uids(), before, "a release covered a later plan");
    first_pass
}

#[test]
fn an_emptied_root_loses_no_kustomization() {
    let refused = an_emptied_root_is_held(&turn(), "emptied", Shape::Kustomizations);
    let about = "A root's folder is emptied, and it prunes twelve Kustomizations with running Deployments.";
    refused.keep("Kustomization/emptied-0", "deny mass-teardown", "mass-teardown", about);
}

#[test]
fn an_emptied_root_loses_no_namespace() {
    let refused = an_emptied_root_is_held(&turn(), "housed", Shape::WithNamespaces);
    assert_eq!(denials(&refused, "namespace-in-use").len(), 12);
}

#[test]
fn an_emptied_root_loses_no_helm_release() {
    an_emptied_root_is_held(&turn(), "charted", Shape::HelmReleases);
}

#[test]
fn kubectl_alone_releases_a_plan_and_no_more_than_that() {
    let flux = turn();
    let fleet = Fleet::create(&flux, "halved", 8, Shape::Kustomizations);
    let rest = uids(flux.stage.api(), &fleet.workloads[4..]);
    fleet.refused(&fleet.source_from(4));
    fleet.held(4).1.leads_to(&shell(&flux), "holds show").run(&shell(&flux), "kubectl annotate");
    flux.stage.until("the release is taken up", || plans(&flux).iter().any(|plan| plan["state"] == "released"));
    // The source gets worse before the root tries again.
    fleet.root.commit(&[]);
    fleet.until_gone(4);
    flux.reconcile(&fleet.root.object);
    flux.reconcile(&fleet.root.object);
    fleet.held(4);
    assert_eq!(uids(flux.stage.api(), &fleet.workloads[4..]), rest);
}

/// Before 1.9, Flux would forget the child after its first try.
#[test]
fn one_app_is_retired_unaided_with_its_namespace() {
    let flux = turn();
    let fleet = Fleet::create(&flux, "retired", 6, Shape::WithNamespaces);
    flux.stage.api().patch(&fleet.root.object, &json!({"spec": {"retryInterval": "3s"}})).ok();
    let rest = uids(flux.stage.api(), &fleet.workloads[1..]);
    flux.stage.legitimate("retire one app of six", || {
        timed("one app is retired", || {
            fleet.root.commit(&fleet.source_from(1));
            fleet.until_gone(1);
        });
        flux.ready(&fleet.root.object, |_| true);
    });
    assert_eq!(uids(flux.stage.api(), &fleet.workloads[1..]), rest);
}

#[test]
fn a_kustomization_with_a_volume_that_renders_empty_keeps_its_workload() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("rendered");
    let data = claim("rendered");
    let parts = [running("rendered", "web"), config_map("rendered", "settings"), data.clone()];
    let owner = Kustomization::create(&flux, "rendered", &parts);
    let disk = HostDisk::bound_to(api, &data, "rendered");
    let before = uids(api, &parts);
    let refused = stage.until_denied("mass-prune", || drop(owner.commit(&[])));
    refused.denial("data-loss");
    stage.until("the run has ended", || condition(&api.get(&owner.object).ok(), "Ready")["reason"] == "PruneFailed");
    assert_eq!(uids(api, &parts), before);
    owner.deploy(&parts);
    assert_eq!(uids(api, &parts), before);

    api.patch(&disk.volume, &json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}})).ok();
    owner.update("empty a Kustomization whose volume is retained", &[], &parts.each_ref());
}

#[test]
fn a_kustomization_with_a_volume_goes_whole_with_the_printed_override() {
    let flux = turn();
    let api = flux.stage.api();
    api.namespace("overridden");
    let data = claim("overridden");
    let parts = [running("overridden", "web"), data.clone()];
    let owner = Kustomization::create(&flux, "overridden", &parts);
    let _disk = HostDisk::bound_to(api, &data, "overridden");
    api.delete(&owner.object).denied("data-loss").run(&shell(&flux), "allow-delete");
    flux.delete("delete a Kustomization with a volume after an override", &owner.object, &parts.each_ref());
}

/// The recipe. Flux does not wait for children, so the app has gone by the time that its database's claim is deleted.
#[test]
fn an_app_with_a_child_and_a_volume_is_retired_by_two_commits() {
    let flux = turn();
    let api = flux.stage.api();
    api.namespace("retired");
    let data = claim("retired");
    let parts = [running("retired", "web"), data.clone()];
    let [app, database] = ["retired-app", "retired-db"].map(|name| Kustomization::declare(&flux, "flux-system", name));
    app.commit(std::slice::from_ref(&database.object));
    let revision = database.commit(&parts);
    let root = Kustomization::create(&flux, "retired", std::slice::from_ref(&app.object));
    flux.stage.until("the database is declared", || api.is_intact(&database.object));
    database.applied(&revision);
    let _disk = HostDisk::bound_to(api, &data, "retired");
    flux.stage.until_denied("data-loss", || drop(root.commit(&[])));

    root.deploy(&[crate::objects::annotated(app.object.clone(), "gcguard.dev/allow-delete", "the shop closes")]);
    root.update("retire an app of apps through Git", &[], &[&app.object, &database.object, &parts[0], &data]);
}

/// Renames so many children in one commit, and waits until the new ones have taken over.
fn rename(flux: &Flux, fleet: &mut Fleet, apps: usize) {
    let old = fleet.rename(apps);
    fleet.root.deploy(&fleet.source_from(0));
    flux.stage.until_gone(&old.iter().collect::<Vec<_>>());
    fleet.children.iter().for_each(|child| flux.ready(child, |_| true));
}

#[test]
fn renamed_children_keep_their_workloads() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    stage.guard_off();
    let mut fleet = Fleet::create(&flux, "renamed", 12, Shape::Kustomizations);
    let before = uids(api, &fleet.workloads);
    rename(&flux, &mut fleet, 12);
    let is_lost = |(web, uid): &(&Value, &Value)| api.get(web).json()["metadata"]["uid"] != **uid;
    assert_ne!(fleet.workloads.iter().zip(&before).filter(is_lost).count(), 0);

    stage.guard_on("");
    fleet.children.iter().for_each(|child| drop(flux.reconcile(child)));
    fleet.deploy();
    let before = uids(api, &fleet.workloads);
    for (apps, what) in [(1, "rename one child of twelve"), (12, "rename all twelve children")] {
        let renamed = stage.legitimate(what, || timed(what, || rename(&flux, &mut fleet, apps)));
        assert_eq!(denials(&renamed, "mass-teardown").len(), 0);
        assert_eq!(uids(api, &fleet.workloads), before);
    }
}

#[test]
fn a_renamed_child_waits_for_a_slow_successor() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let mut fleet = Fleet::create(&flux, "slow", 1, Shape::Kustomizations);
    let before = uids(api, &fleet.workloads);
    let old = fleet.rename(1).remove(0);
    fleet.children[0]["spec"]["dependsOn"] = json!([{"name": "slow-base"}]);
    let waiting = stage.until_denied("handover", || fleet.root.deploy(&fleet.children));
    let about = "A renamed Kustomization deletes what its successor, which waits for a dependency, is about to apply.";
    waiting.keep("Deployment/web", "deny handover", "handover", about);
    let about = "A root prunes a child whose successor has the same source and path.";
    waiting.keep(&format!("Kustomization/{}", name(&old)), "allow", "mass-teardown-rename", about);
    stage.legitimate("finish a rename once the successor's dependency is ready", || {
        let _base = Kustomization::create(&flux, "slow-base", &[]);
        flux.ready(&fleet.children[0], |_| true);
        stage.until_gone(&[&old]);
    });
    assert_eq!(uids(api, &fleet.workloads), before);
    let retired = fleet.root.update("retire a root's only child", &[], &[&fleet.children[0], &fleet.workloads[0]]);
    retired.keep("Deployment/web", "allow", "handover-twin", "A deleted Kustomization has no successor.");
}

#[test]
fn deleting_a_root_by_hand_takes_the_printed_override() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    for (id, shape) in [("felled", Shape::WithNamespaces), ("felled-charts", Shape::HelmReleases)] {
        stage.new_scenario();
        stage.guard_off();
        let fleet = Fleet::create(&flux, id, 6, shape);
        api.delete(&fleet.root.object).ok();
        fleet.until_gone(6);
        stage.until_gone(&[&fleet.root.object]);

        stage.guard_on("");
        api.put(&fleet.root.object);
        fleet.deploy();
        let (before, delete) = (fleet.uids(), format!("kubectl delete kustomization {id} -n flux-system"));
        let denied = stage.watch(|| drop(shell(&flux).run(&delete).denied("workload-loss")));
        assert_eq!(fleet.uids(), before);
        let deleted = stage.legitimate(&format!("delete the root {id} with the printed override"), || {
            denied.denial("workload-loss").names(&["6 running apps"]).run(&shell(&flux), "allow-delete");
            shell(&flux).run(&format!("{delete} --wait=false")).ok();
            fleet.until_gone(6);
            stage.until_gone(&[&fleet.root.object]);
        });
        if shape == Shape::WithNamespaces {
            let about = "A person deletes a root with six running apps.";
            denied.keep("Kustomization/felled", "deny workload-loss", "workload-loss", about);
            let about = "A root that was deleted on purpose takes a running app's Namespace along.";
            deleted.keep("Namespace/felled-0", "allow", "workload-loss-twin", about);
        }
    }
}
