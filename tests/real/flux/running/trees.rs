//! Everyday changes to a root's children, none of which may need a person.

use std::slice::from_ref;

use serde_json::{Value, json};

use super::super::Flux;
use super::super::kustomization::Kustomization;
use super::fleet::{Fleet, Shape, kustomization};
use super::{denials, plans, timed, turn};
use crate::objects::{annotated, config_map, namespace, uids, with};
use crate::stage::Traffic;
use crate::workloads::{forget_holds, naming, running, secret, until_running};

/// One whose root tries again soon.
fn fleet<'a>(flux: &'a Flux, id: &str, size: usize, shape: Shape) -> Fleet<'a> {
    let fleet = Fleet::create(flux, id, size, shape);
    fleet.root.configure(&json!({"retryInterval": "2s"}));
    fleet
}

/// Leaves the apps from `first` on.
#[track_caller]
fn retire(flux: &Flux, fleet: &Fleet, what: &str, first: usize) -> Traffic {
    let rest = uids(flux.stage.api(), &fleet.workloads[first..]);
    let traffic = flux.stage.legitimate(what, || {
        timed(what, || fleet.root.deploy(&fleet.source_from(first)));
        fleet.until_gone(first);
        flux.stage.until("no plan is left", || plans(flux).is_empty());
    });
    assert_eq!(uids(flux.stage.api(), &fleet.workloads[first..]), rest);
    traffic
}

#[test]
fn retiring_one_child_of_six_takes_one_retry() {
    let flux = turn();
    for (id, shape, kind) in
        [("six", Shape::Kustomizations, "Kustomization"), ("six-charts", Shape::HelmReleases, "HelmRelease")]
    {
        let fleet = fleet(&flux, id, 6, shape);
        let retired = retire(&flux, &fleet, &format!("retire one {kind} of six"), 1);
        assert_eq!(denials(&retired, "mass-teardown").len(), 1);
        assert_eq!(retired.captures.iter().filter(|review| review.is_about(kind, &format!("{id}-0"))).count(), 2);
        let retired = retire(&flux, &fleet, &format!("retire two {kind}s of five"), 3);
        assert_eq!(denials(&retired, "mass-teardown").len(), 2);
        // One account prunes for every root, and its fourth app is the last of its budget.
        let retired = retire(&flux, &fleet, &format!("retire one {kind} of three, with no hold"), 4);
        assert_eq!(denials(&retired, "mass-teardown").len(), 0);
        // As if ten minutes had passed.
        forget_holds(flux.stage.api());
    }
}

#[test]
fn a_child_is_retired_with_its_namespace() {
    let flux = turn();
    let fleet = fleet(&flux, "lodged", 5, Shape::WithNamespaces);
    let retired = retire(&flux, &fleet, "retire one child of five with its Namespace", 1);
    assert_eq!(retired.captures.iter().filter(|review| review.is_about("Namespace", "lodged-0")).count(), 2);
}

#[test]
fn a_child_is_retired_with_the_secret_that_its_root_gives_it() {
    let flux = turn();
    let mut fleet = fleet(&flux, "given", 5, Shape::HelmReleases);
    let word = secret("given-0", "word");
    fleet.children[0]["spec"]["values"]["objects"] = json!([naming(fleet.workloads[0].clone(), &[&word])]);
    fleet.root.deploy(&[fleet.source_from(0), vec![word.clone()]].concat());
    flux.ready(&fleet.children[0], |_| true);
    let retired = retire(&flux, &fleet, "retire one HelmRelease of five with the Secret that it names", 1);
    assert_eq!(denials(&retired, "in-use").len(), 1);
    assert!(flux.stage.api().is_gone(&word));
}

#[test]
fn children_that_take_nothing_along_go_at_once() {
    let flux = turn();
    let api = flux.stage.api();
    let fleet = fleet(&flux, "spared", 5, Shape::Kustomizations);
    let before = uids(api, &fleet.workloads);
    let spare = |what: &str, pointer: &str, value: Value| {
        let changed = fleet.children.iter().map(|child| with(child.clone(), pointer, value.clone()));
        fleet.root.deploy(&changed.collect::<Vec<_>>());
        let dropped = fleet.root.update(what, &[], &fleet.children.iter().collect::<Vec<_>>());
        assert_eq!(denials(&dropped, "mass-teardown").len(), 0);
        assert_eq!(uids(api, &fleet.workloads), before);
        fleet.deploy();
    };
    spare("drop five children that do not prune", "/spec/prune", false.into());
    spare("drop five children whose policy orphans", "/spec/deletionPolicy", "Orphan".into());
    spare("drop five suspended children", "/spec/suspend", true.into());

    let keep = |web: &Value| [annotated(web.clone(), "kustomize.toolkit.fluxcd.io/prune", "disabled")];
    let kept: Vec<_> = fleet.workloads.iter().map(keep).collect();
    let folders = kept.iter().map(|web| (web[0]["metadata"]["namespace"].as_str().unwrap(), &web[..]));
    let revision = flux.artifacts.commit(api, "spared-apps", &folders.collect::<Vec<_>>());
    fleet.children.iter().for_each(|child| flux.ready(child, |status| status["lastAppliedRevision"] == revision));
    fleet.root.update("drop five children whose workloads are marked to stay", &[], &Vec::from_iter(&fleet.children));
    assert_eq!(uids(api, &fleet.workloads), before);

    let names = ["pages-0", "pages-1", "pages-2", "pages-3", "pages-4", "pages-5"];
    let pages = names.map(|name| [config_map("spared-0", name)]);
    flux.artifacts.commit(api, "pages", &names.into_iter().zip(pages.iter().map(|it| &it[..])).collect::<Vec<_>>());
    let children = names.map(|name| kustomization(name, "pages", name));
    fleet.root.deploy(&children);
    for child in &children {
        flux.ready(child, |_| true);
    }
    fleet.root.update("drop six children with no workloads", &[], &Vec::from_iter(pages.as_flattened()));
}

#[test]
fn children_move_and_merge() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let fleet = fleet(&flux, "moved", 5, Shape::Kustomizations);
    let before = fleet.uids();
    let heir = Kustomization::create(&flux, "moved-heir", &[]);
    stage.legitimate("move five children to another root", || {
        heir.deploy(&fleet.children);
        fleet.root.deploy(&[]);
    });
    assert_eq!(fleet.uids(), before);
    stage.legitimate("rename a root by hand, the new one first", || {
        fleet.root.deploy(&fleet.children);
        api.delete(&heir.object).ok();
        stage.until_gone(&[&heir.object]);
    });
    assert_eq!(fleet.uids(), before);
    let (before, merged) = (uids(api, &fleet.workloads), Kustomization::create(&flux, "merged", &fleet.workloads));
    fleet.root.update("drop five children after merging their objects", &[], &Vec::from_iter(&fleet.children));
    assert_eq!(uids(api, &fleet.workloads), before);
    flux.delete("delete one Kustomization with five workloads", &merged.object, &Vec::from_iter(&fleet.workloads));
}

#[test]
fn previews_and_small_trees_go() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    let mut previews = fleet(&flux, "previews", 6, Shape::WithNamespaces);
    for space in &mut previews.namespaces {
        space["metadata"]["labels"] = json!({"gcguard.dev/ephemeral": "true"});
    }
    previews.deploy();
    retire(&flux, &previews, "drop six previews with their ephemeral Namespaces", 6);
    previews.deploy();
    flux.delete("delete the root of six previews", &previews.root.object, &Vec::from_iter(&previews.namespaces));

    let small = fleet(&flux, "small", 3, Shape::WithNamespaces);
    flux.delete("delete a root with three apps", &small.root.object, &Vec::from_iter(&small.namespaces));

    let (space, web) = (namespace("single"), running("single", "web"));
    let shop = Kustomization::create(&flux, "single", &[space.clone(), web.clone()]);
    until_running(stage, from_ref(&web));
    shop.update("prune a Namespace with its own running Deployment", &[], &[&web, &space]);

    api.namespace("many");
    let workloads: Vec<Value> = (0..8).map(|number| running("many", &format!("web-{number}"))).collect();
    shop.deploy(&workloads);
    until_running(stage, &workloads);
    shop.update("prune six running Deployments of one app", &workloads[6..], &Vec::from_iter(&workloads[..6]));
}
