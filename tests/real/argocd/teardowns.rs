//! A parent that takes down many running apps, first with the guard off and then with it on.

use serde_json::json;
use testkit::Denial;

use super::fleet::{Sync, apps, report, timed};
use super::install::Argo;
use crate::record::Capture;
use crate::shapes::In;

fn is_child(capture: &Capture) -> bool {
    capture.request["kind"]["kind"] == "Application"
}

#[test]
fn an_emptied_parent_loses_its_apps_only_without_the_guard() {
    let argo = Argo::with_pods(&json!({}));
    argo.play(&[unguarded]);
    argo.stage.guard_on("");
    argo.play(&[emptied_set, emptied_after_refresh, emptied_without_refresh, emptied_automated, deleted_by_hand]);
}

fn unguarded(argo: &Argo) {
    let ns = In("lost-set");
    let members = argo.members(ns, 12);
    let set = argo.generate(ns, &members);
    argo.until_running(&members);
    argo.generate(ns, &[]);
    argo.until_retired(&members);

    let members = &members[..4];
    argo.generate(ns, members);
    argo.until_running(members);
    argo.remove(&set, &[]);
    argo.until_retired(members);

    let ns = In("lost-root");
    let members = argo.members(ns, 4);
    for sync in [Sync::AfterRefresh, Sync::WithoutRefresh] {
        argo.roll_out(&argo.root(ns, &members), &[], sync).unwrap();
        argo.until_retired(&members);
    }
    argo.remove(&argo.root(ns, &members), &[]);
    argo.until_retired(&members);
}

fn emptied_set(argo: &Argo) {
    let ns = In("set");
    let members = argo.members(ns, 12);
    argo.generate(ns, &members);
    argo.until_running(&members);
    let before = argo.uids(&members);
    let empty = |count| argo.until_held(count, || drop(argo.generate(ns, &[])));

    let (traffic, denial) = empty(12);
    report(&denial.message);
    traffic.keep_where(is_child, "deny mass-teardown", "set-emptied", "An ApplicationSet's generator returns nothing.");
    timed("the end of a set's hold after a revert", || {
        argo.generate(ns, &members);
        argo.until_no_plan();
    });
    assert!(apps(&members).iter().all(|app| argo.api().is_intact(app)));
    assert_eq!(argo.uids(&members), before);

    empty(12);
    let (back, missing) = members.split_at(11);
    timed("the end of a set's hold when 11 of 12 come back", || {
        argo.generate(ns, back);
        argo.until_retired(missing);
    });
    argo.until_no_plan();
    assert_eq!(argo.uids(back), before[..11]);

    argo.generate(ns, &members);
    argo.until_running(&members);
    let (_, denial) = empty(12);
    timed("a set's teardown after its release", || {
        denial.run(&argo.shell, "holds release");
        argo.until_retired(&members);
    });

    let again = &members[..6];
    argo.generate(ns, again);
    argo.until_running(again);
    let before = argo.uids(again);
    let (_, denial) = empty(6);
    assert_eq!(argo.uids(again), before);
    timed("a set's teardown after a release with kubectl", || {
        denial.leads_to(&argo.shell, "holds show").run(&argo.shell, "kubectl");
        argo.until_retired(again);
    });
}

fn emptied_after_refresh(argo: &Argo) {
    emptied_root(argo, In("refreshed"), Sync::AfterRefresh);
}

fn emptied_without_refresh(argo: &Argo) {
    emptied_root(argo, In("unrefreshed"), Sync::WithoutRefresh);
}

fn emptied_root(argo: &Argo, ns: In, sync: Sync) {
    let members = argo.members(ns, 12);
    let root = argo.root(ns, &members);
    let before = argo.uids(&members);
    let mut shown = String::new();
    let (traffic, _) = argo.until_held(12, || shown = argo.roll_out(&root, &[], sync).unwrap_err());
    report(&Denial::expect(&shown, "mass-teardown").message);
    if sync == Sync::AfterRefresh {
        traffic.keep_where(is_child, "deny mass-teardown", "app-of-apps-emptied", "An app of apps renders nothing.");
    }
    timed(&format!("the end of a hold on an app of apps after a revert ({sync:?})"), || {
        argo.commit(&root, &apps(&members));
        // A report from the very second in which the sync failed does not count, so it may take the next one.
        argo.stage.until("the hold has ended", || {
            argo.shell.run(&format!("argocd app get {} --refresh", ns.0)).ok();
            argo.plans().is_empty()
        });
    });
    assert!(apps(&members).iter().all(|app| argo.api().is_intact(app)));
    assert_eq!(argo.uids(&members), before);

    let (_, denial) = argo.until_held(12, || drop(argo.roll_out(&root, &[], sync).unwrap_err()));
    let next_step = Denial { message: denial.run(&argo.shell, "holds release") };
    next_step.run(&argo.shell, "argocd app sync");
    argo.until_retired(&members);

    let again = &members[..6];
    argo.root(ns, again);
    let before = argo.uids(again);
    argo.until_held(6, || drop(argo.roll_out(&root, &[], sync).unwrap_err()));
    assert_eq!(argo.uids(again), before);
}

/// One survivor gets past Argo CD's own refusal to prune everything.
fn emptied_automated(argo: &Argo) {
    let ns = In("automated");
    let members = argo.members(ns, 6);
    let root = argo.root(ns, &members);
    let (before, (kept, dropped)) = (argo.uids(&members), members.split_at(1));
    let (_, denial) = argo.until_held(5, || argo.roll_out(&root, &apps(kept), Sync::Automated).unwrap());
    assert_eq!(argo.uids(&members), before);
    timed("an automated teardown after its release", || {
        denial.run(&argo.shell, "holds release");
        argo.until_retired(dropped);
    });
    assert_eq!(argo.uids(kept), before[..1]);
}

fn deleted_by_hand(argo: &Argo) {
    for (ns, kind, file) in
        [(In("by-hand-set"), "ApplicationSet", "set"), (In("by-hand-root"), "Application", "app-of-apps")]
    {
        argo.stage.new_scenario();
        argo.later();
        let members = argo.members(ns, 6);
        let parent = if kind == "Application" { argo.root(ns, &members) } else { argo.generate(ns, &members) };
        argo.until_running(&members);
        let (before, delete) = (argo.uids(&members), format!("kubectl -n argocd delete {kind} {} --wait=false", ns.0));
        let traffic = argo.stage.until_denied("workload-loss", || report(&argo.shell.run(&delete).text()));
        let about = format!("A person deletes an {kind} with six running apps.");
        let is_delete = |capture: &Capture| capture.is_about(kind, ns.0) && capture.request["operation"] == "DELETE";
        traffic.keep_where(is_delete, "deny workload-loss", &format!("{file}-deleted-by-hand"), &about);
        assert!(argo.api().is_intact(&parent));
        assert_eq!(argo.uids(&members), before);
        let cascade = argo.stage.legitimate(&format!("delete an {kind} with six apps after an override"), || {
            traffic.denial("workload-loss").run(&argo.shell, "allow-delete");
            argo.shell.run(&delete).ok();
            argo.until_retired(&members);
            argo.stage.until_gone(&[&parent]);
        });
        if kind == "Application" {
            cascade.keep_last(
                is_child,
                "cascade-after-override",
                "An app of apps that is meant to go deletes a child.",
            );
        }
    }
}
