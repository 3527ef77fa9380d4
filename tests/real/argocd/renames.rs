//! A parent replaces a child with one of another name and the same source.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fleet::{Member, Sync, apps, report, timed};
use super::install::{Argo, OPTIONS, WAVE};
use crate::objects::name;
use crate::shapes::In;
use crate::stage::{Traffic, messages};

const SYNCS: [(Sync, &str); 3] =
    [(Sync::Automated, "automated"), (Sync::AfterRefresh, "refreshed"), (Sync::WithoutRefresh, "unrefreshed")];

#[test]
fn a_renamed_app_loses_its_workload_only_without_the_guard() {
    let argo = Argo::with_pods(&json!({}));
    argo.play(&[unguarded]);
    argo.stage.guard_on("");
    argo.play(&[in_an_app_of_apps, in_a_set, into_a_later_wave, with_prune_last]);
}

/// Runs `rename` to its end. Gives the traffic, and how many of the Deployments were made anew.
fn replace(argo: &Argo, what: &str, old: &[Member], new: &[Member], rename: impl FnOnce()) -> (Traffic, usize) {
    let before = argo.uids(old);
    let traffic = argo.stage.watch(|| {
        timed(what, || {
            rename();
            argo.stage.until_gone(&apps(old));
            argo.until_running(new);
        });
    });
    let lost = before.iter().zip(argo.uids(new)).filter(|(before, after)| *before != after).count();
    let rules: BTreeSet<_> = denials(&traffic).map(|line| line["rule"].as_str().unwrap()).collect();
    report(&format!("{what}: {lost} of {} lost, {} denials by {rules:?}", old.len(), denials(&traffic).count()));
    // A rename is no teardown, and spends no budget.
    assert!(rules.is_subset(&["handover", "shared-object"].into()), "{}", messages(&traffic.audit));
    (traffic, lost)
}

fn denials(traffic: &Traffic) -> impl Iterator<Item = &Value> {
    traffic.audit.iter().filter(|line| line["verdict"] == "deny")
}

/// `edit` gives the first of two children before and after.
fn rename_child(argo: &Argo, ns: &str, sync: Sync, edit: impl Fn(&Member) -> [Member; 2]) -> (Traffic, usize) {
    argo.stage.new_scenario();
    let members = argo.members(In(ns), 2);
    let [old, new] = edit(&members[0]).map(|first| [first, members[1].clone()]);
    let root = argo.root(In(ns), &old);
    let outcome = replace(argo, &format!("the rename in {ns}"), &old[..1], &new[..1], || {
        argo.roll_out(&root, &apps(&new), sync).unwrap();
    });
    argo.wait_until_synced(&root);
    outcome
}

fn plainly(member: &Member) -> [Member; 2] {
    [member.clone(), member.renamed()]
}

fn unguarded(argo: &Argo) {
    for (sync, word) in SYNCS {
        assert_eq!(rename_child(argo, &format!("lost-{word}"), sync, plainly).1, 1);
    }
    let ns = In("lost-set");
    let old = argo.members(ns, 12);
    argo.generate(ns, &old);
    argo.until_running(&old);
    let new: Vec<_> = old.iter().map(Member::renamed).collect();
    // It is a race, which a few of the new apps may win.
    assert_ne!(replace(argo, "an unguarded rename in a set", &old, &new, || drop(argo.generate(ns, &new))).1, 0);
}

fn in_an_app_of_apps(argo: &Argo) {
    for (sync, word) in SYNCS {
        let (traffic, lost) = rename_child(argo, word, sync, plainly);
        assert_eq!(lost, 0);
        if sync == Sync::AfterRefresh {
            let about = "An app of apps prunes a child before it makes the one that replaces it.";
            traffic.keep(&format!("Application/{word}-00"), "allow", "renamed-child", about);
        }
    }
}

fn in_a_set(argo: &Argo) {
    let ns = In("set");
    let mut members = argo.members(ns, 12);
    argo.generate(ns, &members);
    argo.until_running(&members);
    for count in [1, 12] {
        let old = members[..count].to_vec();
        members.splice(..count, old.iter().map(Member::renamed));
        let what = format!("the rename of {count} in a set");
        let (traffic, lost) = replace(argo, &what, &old, &members[..count], || drop(argo.generate(ns, &members)));
        assert_eq!(lost, 0);
        if count == 1 {
            let about = "An ApplicationSet deletes an Application whose successor it has just made.";
            traffic.keep(&format!("Application/{}", name(&old[0].app)), "allow", "set-renamed", about);
        }
    }
}

/// The parent makes the new child only once the old one has gone, so nothing can save the workload. The hold must end.
fn into_a_later_wave(argo: &Argo) {
    for (sync, word) in &SYNCS[1..] {
        let later = |member: &Member| [member.clone(), member.renamed().annotated(WAVE, "1")];
        let (traffic, lost) = rename_child(argo, &format!("later-{word}"), *sync, later);
        assert_eq!(lost, 1);
        report(&traffic.denial("handover").message);
        if *sync == Sync::AfterRefresh {
            let about = "A renamed child's finalizer runs before the parent has made its successor.";
            traffic.keep(&format!("Deployment/later-{word}-00"), "deny handover", "successor-unborn", about);
        }
    }
}

fn with_prune_last(argo: &Argo) {
    for (sync, word) in &SYNCS[1..] {
        let later =
            |member: &Member| [member.annotated(OPTIONS, "PruneLast=true"), member.renamed().annotated(WAVE, "1")];
        assert_eq!(rename_child(argo, &format!("last-{word}"), *sync, later).1, 0);
    }
}
