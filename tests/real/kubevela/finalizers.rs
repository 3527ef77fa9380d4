//! Refusing the deletes of a tracker's finalizer, and what the controller does next.

use serde_json::{Value, json};

use super::app::{App, apply_step, is_tracker, let_the_clock_move, spec, suspend_step, with_policy, with_steps};
use super::incidents::{deploy, heal, there_and_back, without_the_guard};
use super::{Vela, minor, turn};
use crate::objects::{config_map, namespace, uids, with};
use crate::record::Capture;
use crate::stage::Traffic;

/// The tracker's delete gets through while the guard is away. Only its finalizer's deletes are left to refuse.
fn doom_the_tracker(app: &App, edit: fn(&App)) -> Traffic {
    let Vela { controller, stage, .. } = app.vela;
    controller.stop();
    stage.guard_off();
    edit(app);
    app.api().delete(&app.versioned_trackers()[0]).ok();
    stage.guard_on("");
    stage.until_denied("current-tracker", || controller.start())
}

fn terminating_tracker(id: &str, about: &str, edit: fn(&App), first: fn(&App, &Traffic)) {
    let vela = turn();
    without_the_guard(&vela, id, deploy, |app| {
        vela.controller.stop();
        edit(app);
        app.api().delete(&app.versioned_trackers()[0]).ok();
        vela.controller.start();
    });
    vela.stage.new_scenario();
    let app = App::new(&vela, id, "shop");
    deploy(&app);
    let before = uids(app.api(), &app.parts());
    let denied = doom_the_tracker(&app, edit);
    denied.keep("ConfigMap/settings", "deny current-tracker", &vela.recording(id), about);
    assert_eq!(uids(app.api(), &app.parts()), before);
    first(&app, &denied);
    heal(&app, &denied);
    assert_eq!(uids(app.api(), &app.parts()), before);
    app.update("drop a component after recovery", &spec(&app.parts()[1..]), &[&app.parts()[0]]);
}

#[test]
fn a_tracker_that_is_already_terminating_takes_nothing_with_it() {
    let about = "After an edit and its reversal the only tracker is terminating, and its finalizer deletes an object.";
    terminating_tracker("terminating", about, there_and_back, |_, _| ());
}

#[test]
fn a_current_tracker_that_was_deleted_by_hand_takes_nothing_with_it() {
    let about = "Somebody deleted the current tracker, and its finalizer deletes an object.";
    terminating_tracker(
        "terminating-current",
        about,
        |_| (),
        |app, denied| {
            denied.denial("current-tracker").names(&["make any change to its spec"]);
            app.edit(&spec(&app.parts().map(|part| with(part, "/metadata/labels/edition", "2"))));
        },
    );
}

#[test]
fn a_root_tracker_that_was_deleted_by_hand_takes_nothing_with_it() {
    let vela = turn();
    let app = App::new(&vela, "terminating-root", "shop");
    let rule = json!({"selector": {"componentNames": ["settings"]}, "strategy": "onAppDelete"});
    app.deploy(&with_policy(spec(&app.parts()), "garbage-collect", &json!({"rules": [rule]})));
    let before = uids(app.api(), &app.parts());
    let root = || app.trackers().into_iter().find(|tracker| tracker["spec"]["type"] == "root");
    vela.controller.stop();
    vela.stage.guard_off();
    app.api().delete(&root().unwrap()).ok();
    vela.stage.guard_on("");
    let denial = vela.stage.until_denied("current-tracker", || vela.controller.start()).denial("current-tracker");
    vela.controller.stop();
    denial.names(&["stop every pod"]).run(&vela.stage.plane.shell(), "finalizers");
    vela.controller.start();
    denial.run(&vela.stage.plane.shell(), "--subresource=status");
    app.finish_run();
    assert!(root().is_some_and(|root| app.api().is_intact(&root)));
    assert_eq!(uids(app.api(), &app.parts()), before);
}

#[test]
fn a_restart_does_not_let_a_terminating_tracker_take_what_the_run_has_yet_to_reach() {
    let (vela, id) = (turn(), "terminating-restart");
    let app = App::new(&vela, id, "shop");
    let [first, second, third] = app.parts().map(|part| apply_step(&part));
    app.edit(&with_steps(spec(&app.parts()), &[first, suspend_step(), second, third]));
    app.reach("workflowSuspending");
    app.resume();
    app.finish_run();
    let before = uids(app.api(), &app.parts());
    doom_the_tracker(&app, there_and_back);
    let_the_clock_move();
    let is_web = |capture: &Capture| capture.is_about("Deployment", "web");
    let denied = vela.stage.watch(|| {
        app.patch_status(&json!({"workflow": null}));
        let about_web = |line: &Value| line["object"]["namespace"] == id && line["object"]["name"] == "web";
        vela.stage.until("the new run has met the finalizer", || {
            uids(app.api(), &app.parts());
            vela.stage.audit().iter().any(about_web) && app.read()["status"]["workflow"]["suspend"] == true
        });
    });
    let about = "A restart begins while the only tracker is terminating, and has not reached this object yet.";
    denied.keep_where(is_web, "deny current-tracker", &vela.recording(id), about);
    app.resume();
    app.finish_run();
    assert_eq!(uids(app.api(), &app.parts()), before);
}

#[test]
fn an_edit_does_not_let_a_terminating_tracker_take_the_application() {
    let vela = turn();
    let app = App::new(&vela, "terminating-edit", "shop");
    deploy(&app);
    let before = uids(app.api(), &app.parts());
    doom_the_tracker(&app, there_and_back);
    let_the_clock_move();
    let edited = spec(&app.parts().map(|part| with(part, "/metadata/labels/edition", "2")));
    let traffic = vela.stage.watch(|| {
        app.edit(&edited);
        app.reach("running");
    });
    if minor(&vela.version) <= 5 {
        // The refusal makes v1.5 keep the old run's steps, so it applies nothing and the remedy is still needed.
        let about = "After an edit, v1.5 finalizes the terminating tracker before the new run has applied anything.";
        let is_new_run =
            |capture: &Capture| capture.state.iter().all(|it| it["status"]["latestRevision"]["revision"] != 1);
        traffic.keep_where(is_new_run, "deny current-tracker", &vela.recording("terminating-edit"), about);
        heal(&app, &traffic);
    }
    app.finish_run();
    assert_eq!(uids(app.api(), &app.parts()), before);
}

/// One application drops a Namespace that another deploys into, and is refused.
fn refuse_a_namespace<'a>(vela: &'a Vela, id: &str) -> (App<'a>, App<'a>, Traffic) {
    let (owner, guest) = (App::new(vela, id, "spaces"), App::new(vela, id, "shop"));
    let (rented, own) = (format!("{id}-rented"), config_map(id, "settings"));
    owner.deploy(&spec(&[own.clone(), namespace(&rented)]));
    guest.deploy(&spec(&[config_map(&rented, "settings")]));
    let denied = vela.stage.until_denied("namespace-in-use", || owner.edit(&spec(&[own])));
    (owner, guest, denied)
}

#[test]
fn a_namespace_that_another_application_deploys_into_is_kept() {
    let vela = turn();
    let (owner, _guest, denied) = refuse_a_namespace(&vela, "landlord");
    let about = "One application drops a Namespace that another deploys into.";
    denied.keep("Namespace/landlord-rented", "deny namespace-in-use", &vela.recording("namespace-in-use"), about);
    denied.denial("namespace-in-use").run(&vela.stage.plane.shell(), "kubectl label");
    owner.settle();
    uids(owner.api(), &[config_map("landlord-rented", "settings")]);
}

/// On v1.5, any error in collecting while a run begins leaves the old steps in place. The run then counts as done
/// without having applied anything, and the last good tracker is collected. Our own refusal can be that error.
#[test]
fn an_edit_during_a_refusal_loses_nothing() {
    let vela = turn();
    let edit = |owner: &App| {
        let_the_clock_move();
        owner.edit(&spec(&[with(config_map(&owner.namespace, "settings"), "/data/colour", "green")]));
    };
    if minor(&vela.version) <= 5 {
        vela.stage.guard_on("rules: {current-tracker: disabled}");
        let (owner, _guest, denied) = refuse_a_namespace(&vela, "stale-unguarded");
        edit(&owner);
        vela.stage.until("the last good tracker is terminating", || {
            owner.versioned_trackers().iter().all(|tracker| tracker["metadata"]["deletionTimestamp"].is_string())
        });
        denied.denial("namespace-in-use").run(&vela.stage.plane.shell(), "kubectl label");
        vela.stage.until_gone(&[&config_map("stale-unguarded", "settings")]);
    }
    vela.stage.new_scenario();
    vela.stage.guard_on("");
    let (owner, _guest, refused) = refuse_a_namespace(&vela, "stale");
    let settings = [config_map("stale", "settings")];
    let before = uids(owner.api(), &settings);
    let release = || refused.denial("namespace-in-use").run(&vela.stage.plane.shell(), "kubectl label");
    if minor(&vela.version) <= 5 {
        let denied = vela.stage.until_denied("current-tracker", || edit(&owner));
        let about = "A refusal made v1.5 keep the old run's steps, so the new run applied nothing.";
        denied.keep_where(is_tracker, "deny current-tracker", &vela.recording("stale-steps"), about);
        release();
        heal(&owner, &denied);
    } else {
        edit(&owner);
        release();
        owner.settle();
    }
    assert_eq!(uids(owner.api(), &settings), before);
    assert_eq!(owner.api().get(&settings[0]).ok()["data"]["colour"], "green");
}
