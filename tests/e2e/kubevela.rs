//! Incident 1, with the controller's requests replayed: tests/real runs the controller itself.

use serde_json::{Value, json};
use testkit::Api;

use crate::support::objects::{deployment, name_of, with_finalizer};
use crate::support::vela::{App, CONTROLLER, compressed};
use crate::support::{Site, wait_until_guarded};

struct Shop {
    app: App,
    web: Value,
    tracker: Value,
    controller: Api,
}

fn shop(site: &Site) -> Shop {
    let app = App::create(site.api, &site.namespace, "shop");
    let web = site.api.put(&app.marked(deployment(&site.namespace, "web", "shop:a")));
    let tracker = compressed(app.tracker(1, 1, std::slice::from_ref(&web)), "zstd");
    let tracker = site.api.put(&with_finalizer(tracker, "resourcetracker.core.oam.dev/finalizer"));
    Shop { app, web, tracker, controller: site.api.as_service_account(CONTROLLER.0, CONTROLLER.1) }
}

#[test]
fn without_the_guard_an_edit_and_its_revert_let_the_only_tracker_and_the_app_go() {
    let Some(site) = Site::unguarded("aba") else { return };
    let Shop { app, web, tracker, controller } = shop(&site);
    app.edit_and_revert();
    controller.delete(&tracker).ok();
    controller.delete(&web).ok();
    assert!(!site.api.is_intact(&tracker) && site.api.is_gone(&web));
}

#[test]
fn after_an_edit_and_its_revert_the_only_tracker_is_kept_and_the_denial_is_audited() {
    let Some(site) = Site::guarded("aba") else { return };
    let Shop { app, web, tracker, controller } = shop(&site);
    app.edit_and_revert();

    let denial = controller.delete(&tracker).denied("current-tracker");
    denial.names(&["shop", "web"]);
    assert!(site.api.is_intact(&tracker) && site.api.is_intact(&web));
    // KubeVela copies the text into a status, and would reconcile for ever if it changed.
    assert_eq!(controller.delete(&tracker).denied("current-tracker"), denial);

    let line = site.audited("deny", "current-tracker");
    assert_eq!(
        (&line["schemaVersion"], &line["operation"], &line["dryRun"]),
        (&json!(1), &json!("DELETE"), &json!(false))
    );
    line["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(line["user"]["name"], "system:serviceaccount:vela-system:kubevela-vela-core");
    assert!(line["user"]["groups"].as_array().unwrap().contains(&json!("system:serviceaccounts")));
    assert_eq!(
        (&line["object"]["group"], &line["object"]["kind"]),
        (&json!("core.oam.dev"), &json!("ResourceTracker"))
    );
    assert_eq!(
        (&line["object"]["name"], &line["object"]["uid"]),
        (&json!(name_of(&tracker)), &tracker["metadata"]["uid"])
    );
    assert_eq!(
        line["owners"],
        json!([{"tool": "kubevela", "namespace": site.namespace, "name": "shop", "claim": "wanted"}])
    );
    assert_eq!(line["message"], denial.message);
}

#[test]
fn the_printed_command_reruns_the_workflow_and_then_the_old_tracker_may_go() {
    let Some(site) = Site::guarded("aba-remedy") else { return };
    let Shop { app, web, tracker, controller } = shop(&site);
    app.edit_and_revert();
    controller.delete(&tracker).denied("current-tracker").run(&site.shell, "kubectl patch");

    // With no stored run, the controller runs the workflow again, which makes the missing tracker.
    assert!(site.api.get(&app.object).ok()["status"]["workflow"].is_null());
    controller.put(&app.tracker(3, 1, std::slice::from_ref(&web)));
    app.finish_revision(1);
    controller.delete(&tracker).ok();
    site.api.delete(&web).denied("tracked-object");
}

#[test]
fn an_ordinary_update_collects_its_old_tracker_and_the_objects_that_it_dropped() {
    let Some(site) = Site::guarded("update") else { return };
    let Shop { app, web, tracker, controller } = shop(&site);
    let api_server = site.api.put(&app.marked(deployment(&site.namespace, "api", "shop:b")));
    app.edit("shop:b");
    controller.put(&compressed(app.tracker(2, 2, std::slice::from_ref(&api_server)), "gzip"));
    app.finish_revision(2);

    controller.delete(&tracker).ok();
    controller.delete(&web).ok();
    site.assert_no_denial();
    wait_until_guarded(site.api, &api_server);
    site.api.delete(&api_server).denied("tracked-object");
}

#[test]
fn a_deleted_app_takes_its_current_tracker_and_its_objects() {
    let Some(site) = Site::guarded("delete-app") else { return };
    let Shop { app, web, tracker, controller } = shop(&site);
    controller.delete(&tracker).denied("current-tracker");
    let finalizers = json!({"metadata": {"finalizers": ["app.oam.dev/resource-tracker-finalizer"]}});
    site.api.patch(&app.object, &finalizers).ok();

    site.api.delete(&app.object).ok();
    controller.delete(&tracker).ok();
    controller.delete(&web).ok();
}

#[test]
fn an_object_that_one_app_drops_is_kept_for_the_other_app_that_wants_it() {
    let Some(site) = Site::guarded("two-apps") else { return };
    let Shop { app, web, tracker, controller } = shop(&site);
    let other = App::create(site.api, &site.namespace, "outlet");
    let others_tracker = site.api.put(&other.tracker(1, 1, std::slice::from_ref(&web)));
    app.edit("shop:b");
    controller.put(&app.tracker(2, 2, &[]));
    app.finish_revision(2);
    controller.delete(&tracker).ok();

    wait_until_guarded(&controller, &web);
    controller.delete(&web).denied("shared-object").names(&["shop", "outlet"]);
    site.api.patch(&others_tracker, &json!({"spec": {"managedResources": []}})).ok();
    controller.delete(&web).ok();
}

#[test]
fn a_tracker_delete_sent_right_after_the_deciding_write_gets_the_right_verdict_every_time() {
    let Some(site) = Site::guarded("race") else { return };
    let api = site.api;
    let web = [site.config_map("web")];
    let app = App::create(api, &site.namespace, "shop");
    app.edit_and_revert();
    let (old, current) = (app.tracker(1, 1, &web), app.tracker(3, 1, &web));
    let entries = &current["spec"]["managedResources"];
    api.put(&app.tracker(3, 1, &[]));

    // Either record can decide: the app moves to a new revision, or the current tracker takes the object over.
    let write = |through_app: bool, safe: bool| {
        if through_app {
            app.finish_revision(if safe { 2 } else { 1 });
        } else {
            api.patch(&current, &json!({"spec": {"managedResources": if safe { entries.clone() } else { json!([]) }}}))
                .ok();
        }
    };
    for round in 0..60 {
        let (through_app, safe) = (round % 4 < 2, round % 2 == 0);
        api.put(&old);
        write(through_app, !safe);
        // Also gives the watch time to deliver the state that is about to be stale.
        assert_eq!(api.dry_delete(&old).is_ok(), !safe, "round {round}, before the write");

        write(through_app, safe);
        let answer = api.delete(&old);
        if safe {
            assert!(answer.is_ok(), "round {round}: {}", answer.body);
            write(through_app, false);
        } else {
            answer.denied("current-tracker");
        }
    }
}
