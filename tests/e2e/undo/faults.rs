//! Replicas and restores that die halfway, and rights that are missing.

use std::net::TcpListener;

use serde_json::{Value, json};
use testkit::burst::{Adoption, Pipeline};
use testkit::{ControlPlane, Helm, wait_until};

use super::stories::secret;
use super::{Cluster, Disk, UNDO, User, lenient, obstacle, obstruct};
use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{config_map, labelled, object, owned_by, service, with};
use crate::support::shipped_guard;
use crate::support::volumes::claim;

/// Refuses this operation on what has the label `blocked` for this namespace, so that a restore stops there.
fn block(plane: &ControlPlane, namespace: &str, operation: &str) -> Value {
    obstruct(
        plane.api(),
        namespace,
        &[obstacle(operation, "*", testkit::free_port(), &format!("{{blocked: {namespace}}}"))],
    )
}

#[test]
fn a_restore_that_was_stopped_at_any_step_can_be_run_again() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("stopped")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let owner = api.put(&with(
        object("v1", "PodTemplate", here, "owner"),
        "template",
        json!({"spec": {"containers": [{"name": "a", "image": "a"}]}}),
    ));
    let word = api.put(&labelled(owned_by(secret(here, "word"), &owner), "blocked", here));
    let disk = Disk::bound_to(api, &api.put(&labelled(claim(here, "data"), "blocked", here)));
    let note = api.put(&owned_by(config_map(here, "note"), &owner));
    for object in [&word, &note, &disk.claim, &owner] {
        api.delete(object).ok();
    }
    disk.wait_until("Released Retain kept");
    let probe = labelled(config_map(here, "probe"), "blocked", here);
    let can_create = || api.apply(&probe, "fieldManager=probe&dryRun=All").is_ok();

    // Between freeing the volume and making its claim. Not even its time's end wipes it now.
    block(&user.cluster.plane, here, "CREATE");
    wait_until("creates are blocked", || !can_create());
    let stopped = user.undo("restore", "");
    assert!(
        stopped.code == Some(1) && stopped.stdout.contains("it waits for") && api.is_gone(&owner),
        "{}",
        stopped.text()
    );
    disk.wait_until("Available Retain kept");

    // Between making an object and mending it.
    let registration = block(&user.cluster.plane, here, "UPDATE");
    wait_until("creates pass", can_create);
    assert_eq!(user.undo("restore", "--timeout 1s").code, Some(1));
    assert!(api.get(&word).ok()["metadata"]["ownerReferences"].is_null());

    api.delete(&registration).ok();
    wait_until("patches pass", || {
        api.patch_with(&word, &json!({"metadata": {"labels": {"a": "b"}}}), "dryRun=All").is_ok()
    });
    user.undo("restore", "").ok();
    let mended = api.get(&word).ok()["metadata"].take();
    assert_eq!(
        (&mended["ownerReferences"][0]["uid"], &mended["managedFields"][0]["manager"]),
        (&api.get(&owner).ok()["metadata"]["uid"], &"testkit".into())
    );
    // It was made in the first run, when its owner could not be.
    assert_eq!(api.get(&note).ok()["metadata"]["ownerReferences"], mended["ownerReferences"]);
    disk.wait_until("Bound Delete");
}

/// Deletes the claim through a new replica, which is killed while the API server holds back its write of this resource.
fn delete_and_kill(user: &User, disk: &Disk, resource: &str, failure_policy: &str) -> bool {
    let (plane, here) = (&user.cluster.plane, &user.namespace);
    let victim = shipped_guard().policy(&lenient(UNDO)).start(plane);
    let mut webhooks = plane.chart_webhooks(UNDO);
    for webhook in &mut webhooks {
        webhook["failurePolicy"] = failure_policy.into();
    }
    plane.register_webhooks(&webhooks, &victim.url(), &victim.identity.ca_bundle());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut stall = obstacle("*", resource, listener.local_addr().unwrap().port(), "{}");
    stall["matchConditions"] =
        json!([{"name": "replica", "expression": "request.userInfo.username.contains(':gcguard-')"}]);
    let registration =
        obstruct(user.api, here, &[stall, obstacle("CREATE", "configmaps", testkit::free_port(), "{probe: a}")]);
    let passes =
        || user.api.apply(&labelled(config_map(here, "probe"), "probe", "a"), "fieldManager=a&dryRun=All").is_ok();
    wait_until("the write will be held back", || !passes());
    let is_deleted = std::thread::scope(|scope| {
        let delete = scope.spawn(|| user.api.delete(&disk.claim).is_ok());
        let held_back = listener.accept();
        victim.process.signal("KILL");
        victim.process.wait();
        drop((held_back, listener));
        delete.join().unwrap()
    });
    user.cluster.replicas[0].register(plane);
    user.api.delete(&registration).ok();
    wait_until("writes pass", passes);
    is_deleted
}

#[test]
fn a_replica_that_is_killed_at_each_step_leaves_no_volume_unaccounted_for() {
    let Some(mut cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user("killed");
    let [unswitched, switched, staying] = ["unswitched", "switched", "staying"].map(|name| user.disk(name));
    // As when someone has made the claims' entry fail open.
    assert!(delete_and_kill(&user, &unswitched, "persistentvolumes", "Ignore"));
    unswitched.wait_until_wiped();

    assert!(!delete_and_kill(&user, &staying, "secrets", "Fail"));
    staying.wait_until("Bound Retain kept");
    staying.age(1);
    staying.wait_until("Bound Delete");

    assert!(delete_and_kill(&user, &switched, "secrets", "Ignore"));
    switched.wait_until("Released Retain kept");
    let restore = user.undo("restore", "");
    assert!(
        restore.code == Some(1) && restore.stdout.contains("was never written.\nRestored 1 object"),
        "{}",
        restore.text()
    );
    switched.wait_until("Bound Delete");

    // After the answer, the volume's end is any later replica's to see to.
    let api = cluster.api().clone();
    drop((unswitched, switched, staying));
    let answered = Disk::bound_to(&api, &api.put(&claim(&user.namespace, "answered")));
    api.delete(&answered.claim).ok();
    cluster.restart(UNDO, 0);
    answered.wait_until("Released Retain kept");
    answered.age(25);
    cluster.restart(UNDO, 2);
    answered.wait_until_wiped();
}

#[test]
fn an_uninstall_says_what_passed_while_no_replica_answered() {
    let Some(mut cluster) = Cluster::start(UNDO, 1) else { return };
    let here = cluster.user("gap").namespace;
    let Some(releases) = Releases::on(&cluster.plane, &here, Flavour(Helm::V3, "secret")) else { return };
    let (lost, web) = (config_map(&here, "lost"), service(&here, "web"));
    releases.deploy("web", &[&lost, &web], "").ok();
    cluster.restart(UNDO, 0);
    cluster.api().delete(&lost).ok();
    cluster.restart(UNDO, 1);
    releases.helm("uninstall web").ok();
    let user = User { namespace: here, ..cluster.user("admin") };
    let restore = user.undo("restore", "");
    assert!(restore.code == Some(1) && restore.stdout.contains("/lost was not saved"), "{}", restore.text());
    assert!(user.only()["complete"] == false && user.api.is_intact(&web));

    // Helm 3 sends all deletes of a kind at once.
    let adoption = Adoption::new(&cluster.plane, &Pipeline::on(&cluster.plane), "burst", 500).unwrap();
    user.shell.run("kubectl delete secret -n burst -l name=old").ok();
    let uninstall = adoption.uninstall("new");
    assert!(uninstall.is_ok() && !uninstall.text().contains("[undo]") && adoption.left() == 0, "{}", uninstall.text());
    let user = User { namespace: "burst".into(), ..cluster.user("admin") };
    assert_eq!(user.undo("restore", "").ok(), "Restored 501 objects of Helm release burst/new.\n");
    assert_eq!(adoption.left(), 500);
}

#[test]
fn a_delete_that_cannot_be_saved_passes_with_a_warning_unless_the_policy_refuses_a_claim() {
    let Some(mut cluster) = Cluster::start("", 0) else { return };
    // The rights of an install without undo.
    let account = cluster.plane.chart_kubeconfig("", true);
    let mut veto = obstacle("CREATE", "secrets", testkit::free_port(), "{gcguard.dev/saved: 'true'}");
    veto["matchConditions"] =
        json!([{"name": "with-objects", "expression": "!object.metadata.name.endsWith('-lost')"}]);
    obstruct(cluster.api(), "veto", &[veto]);
    for (action, is_refused) in [("warn", false), ("deny", true)] {
        let policy = format!("undo: {{enabled: true, ifNotKept: {action}}}\nrules: {{data-loss: disabled}}");
        cluster.replicas = vec![shipped_guard().policy(&lenient(&policy)).kubeconfig(&account).start(&cluster.plane)];
        cluster.replicas[0].register(&cluster.plane);
        let user = cluster.user("unsaved");
        let (disk, web) = (user.disk("data"), user.api.put(&service(&user.namespace, "web")));
        let deleted = user.api.delete(&web);
        assert!(
            deleted.is_ok() && deleted.warnings()[0].contains("[undo] Allowed, with a warning: The delete of Service"),
            "{deleted:?}"
        );
        let mut deleted = user.api.delete(&disk.claim);
        if is_refused {
            deleted.denied("undo").names(&["was not kept, because RBAC forbids it"]).run(&user.shell, "allow-delete");
            deleted = user.api.delete(&disk.claim);
        }
        assert!(deleted.is_ok() && deleted.warnings().concat().contains("was not kept"), "{deleted:?}");
        disk.wait_until_wiped();
        let failures = 2 + usize::from(is_refused);
        assert_eq!(cluster.audited(&user.namespace).len(), failures);
        cluster.wait_for_metric(&format!("gcguard_undo_failures_total {failures}"));
        // It may still make Secrets, so it can say that something is missing.
        wait_until("the ID says that it is incomplete", || {
            user.list().first().is_some_and(|row| row["complete"] == false)
        });
    }
}

#[test]
fn a_policy_that_refuses_a_claim_which_is_not_kept_passes_one_that_is() {
    let Some(cluster) = Cluster::start("undo: {enabled: true, ifNotKept: deny}", 1) else { return };
    let user = cluster.user("kept");
    let disk = user.disk("data");
    let deleted = user.api.delete(&disk.claim);
    assert!(deleted.is_ok() && deleted.warnings().concat().contains("Undo puts that off"), "{deleted:?}");
    disk.wait_until("Released Retain kept");
}
