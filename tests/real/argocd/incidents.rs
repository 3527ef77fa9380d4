//! Wrong deletes, first with the guard off and then with it on.

use serde_json::{Value, json};
use testkit::Denial;

use super::install::Argo;
use crate::shapes::{Edit, In, uid};

/// Two Applications that have both looked at one commit, which moves an object from the first to the second.
fn half_moved(argo: &Argo, ns: In) -> [Value; 3] {
    let (ours, theirs, moved) = (ns.config("ours"), ns.config("theirs"), ns.config("moved"));
    let from = argo.install(&format!("{}-from", ns.0), ns, &[&ours, &moved]);
    let to = argo.install(&format!("{}-to", ns.0), ns, &[&theirs]);
    argo.commit(&from, &[&ours]);
    argo.commit(&to, &[&theirs, &moved]);
    argo.refresh(&from);
    argo.refresh(&to);
    [from, to, moved]
}

/// A platform Application that has dropped a Namespace from its source, and a tenant that still has an object in it.
fn dropped_namespace(argo: &Argo) -> [Value; 3] {
    let (home, ns) = (In("default"), In("shared"));
    let (anchor, orders) = (home.config("anchor"), ns.config("orders"));
    let platform = argo.install("platform", home, &[&anchor, &ns.namespace()]);
    let tenant = argo.install("tenant", home, &[&orders]);
    argo.wait_until_synced(&tenant);
    argo.commit(&platform, &[&anchor]);
    [platform, tenant, orders]
}

#[test]
fn without_the_guard_one_app_deletes_what_another_wants() {
    let argo = Argo::start(&json!({}));
    let [from, _, moved] = half_moved(&argo, In("move"));
    argo.sync(&from).unwrap();
    argo.stage.until_gone(&[&moved]);

    let [platform, _, orders] = dropped_namespace(&argo);
    argo.sync(&platform).unwrap();
    argo.stage.until_gone(&[&orders]);
}

#[test]
fn with_the_guard_nothing_is_lost_and_each_remedy_works() {
    let argo = Argo::start(&json!({}));
    argo.stage.guard_on("");
    for scenario in
        [stray_delete, broken_source, move_with_the_old_app_first, app_renamed, shared_namespace, emptied_source]
    {
        argo.stage.new_scenario();
        scenario(&argo);
    }
}

fn stray_delete(argo: &Argo) {
    let ns = In("stray");
    let web = ns.deployment("web");
    let app = argo.install("stray", ns, &[&web]);
    argo.wait_until_synced(&app);
    let delete = "kubectl -n stray delete deployment web";
    let traffic = argo.stage.until_denied("tracked-object", || drop(argo.shell.run(delete).denied("tracked-object")));
    traffic.keep("Deployment/web", "deny tracked-object", "stray-delete", "kubectl deletes what an Application wants.");
    assert!(argo.api().is_intact(&web));
    traffic.denial("tracked-object").run(&argo.shell, "allow-delete");
    argo.shell.run(delete).ok();
    argo.remove(&app, &[&web]);
}

fn broken_source(argo: &Argo) {
    let ns = In("broken");
    let web = ns.deployment("web");
    let app = argo.install("broken", ns, &[&web]);
    argo.wait_until_synced(&app);
    argo.commit(&app, &[&web, &json!("not an object")]);
    argo.shell.run("argocd app get broken --refresh").ok();
    argo.stage.until("the source fails to render", || argo.status(&app)["sync"]["status"] == "Unknown");

    let delete = || drop(argo.shell.run("kubectl -n broken delete deployment web").denied("tracked-object"));
    let about = "While its source cannot be rendered, Argo CD reports every object as requiresPruning.";
    argo.stage.until_denied("tracked-object", delete).keep(
        "Deployment/web",
        "deny tracked-object",
        "broken-source",
        about,
    );
    argo.stage.legitimate("delete an app whose source is broken", || argo.remove(&app, &[&web]));
}

fn move_with_the_old_app_first(argo: &Argo) {
    let [from, to, moved] = half_moved(argo, In("move"));
    let before = uid(&argo.stage, &moved);
    let mut shown = String::new();
    let traffic = argo.stage.until_denied("shared-object", || shown = argo.sync(&from).unwrap_err());
    let about = "An object moves between Applications, and the old one syncs first.";
    traffic.keep("ConfigMap/moved", "deny shared-object", "move-old-app-first", about);
    Denial::expect(&shown, "shared-object").names(&["move-to", "sync the new owner first"]);
    argo.stage.legitimate("finish a move by syncing the new app, then the old", || {
        argo.sync(&to).unwrap();
        argo.sync(&from).unwrap();
    });
    assert_eq!(uid(&argo.stage, &moved), before);
    argo.remove(&from, &[]);
    argo.remove(&to, &[&moved]);
}

fn app_renamed(argo: &Argo) {
    for (ns, sync_first) in [(In("rename"), true), (In("rename-kept"), false)] {
        let orders = ns.config("orders");
        let old = argo.install("old-name", ns, &[&orders]);
        let before = uid(&argo.stage, &orders);
        let new = argo.declare(&argo.manifest("new-name", ns), &[&orders]);
        let traffic = argo.stage.until_denied("shared-object", || drop(argo.api().delete(&old).ok()));
        if sync_first {
            let about = "An Application is renamed, and the old one's finalizer runs before the new one has synced.";
            traffic.keep("ConfigMap/orders", "deny shared-object", "app-renamed", about);
            argo.sync(&new).unwrap();
        } else {
            traffic.denial("shared-object").run(&argo.shell, "Delete=false");
        }
        argo.stage.until_gone(&[&old]);
        assert_eq!(uid(&argo.stage, &orders), before);
        argo.remove(&new, &[]);
    }
}

fn shared_namespace(argo: &Argo) {
    let [platform, tenant, orders] = dropped_namespace(argo);
    let traffic = argo.stage.until_denied("namespace-in-use", || drop(argo.sync(&platform).unwrap_err()));
    let about = "One Application prunes a Namespace that holds another's object.";
    traffic.keep("Namespace/shared", "deny namespace-in-use", "namespace-in-use", about);
    assert!(argo.api().is_intact(&orders));

    traffic.denial("namespace-in-use").run(&argo.shell, "allow-delete");
    argo.sync(&platform).unwrap();
    argo.stage.until_gone(&[&orders]);
    argo.remove(&tenant, &[]);
    argo.remove(&platform, &[]);
}

fn emptied_source(argo: &Argo) {
    argo.stage.guard_on("rules: {mass-prune: warn}");
    let ns = In("emptied");
    let objects = ["a", "b", "c", "d", "e", "f"].map(|name| ns.config(name));
    let app = argo.install("emptied", ns, &objects.each_ref());
    argo.commit(&app, &[]);
    argo.refresh(&app);
    let traffic = argo.stage.watch(|| argo.sync(&app).unwrap());
    let first = |capture: &crate::record::Capture| capture.request["operation"] == "DELETE";
    traffic.keep_where(first, "warn mass-prune", "emptied-source", "A source is emptied, and the sync prunes it all.");
    argo.remove(&app, &objects.each_ref());
}

/// Charts put the release's name in the very label that Argo CD tracks by.
#[test]
fn label_tracking_prunes_a_helm_release_of_the_same_name_only_without_the_guard() {
    let argo = Argo::start(&json!({"application.resourceTrackingMethod": "label"}));
    let helm = argo.stage.plane.shell().with_program("helm", crate::path_from("GCGUARD_HELM4"));
    let ns = In("collision");
    let victim = ns.config("from-helm").labelled("app.kubernetes.io/instance", "shop");
    helm.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    helm.write("chart/templates/config.yaml", victim.to_string());
    let app = argo.install("shop", ns, &[&ns.config("from-argo")]);
    let collide = || {
        helm.run("helm upgrade --install shop ./chart -n collision").ok();
        argo.stage.until("Argo CD takes the object for its own", || {
            argo.status(&app)["resources"].to_string().contains("requiresPruning")
        });
    };
    collide();
    argo.sync(&app).unwrap();
    argo.stage.until_gone(&[&victim]);
    argo.wait_until_synced(&app);

    argo.stage.guard_on("");
    collide();
    let traffic = argo.stage.until_denied("shared-object", || drop(argo.sync(&app).unwrap_err()));
    let about = "Argo CD tracks by label, and prunes the object of a Helm release with the Application's name.";
    traffic.keep("ConfigMap/from-helm", "deny shared-object", "label-collision", about);
    traffic.denial("shared-object").run(&argo.shell, "Prune=false");
    argo.sync(&app).unwrap();
    assert!(argo.api().is_intact(&victim));

    let adopted = ns.config("adopted");
    helm.write("legacy/Chart.yaml", "{apiVersion: v2, name: legacy, version: 1.0.0}");
    helm.write("legacy/templates/config.yaml", adopted.to_string());
    helm.run("helm install legacy ./legacy -n collision").ok();
    argo.deploy(&app, &[&ns.config("from-argo"), &adopted]).unwrap();
    argo.refresh(&app);
    let traffic = argo.stage.legitimate("prune what was adopted from a Helm release", || {
        argo.deploy(&app, &[&ns.config("from-argo")]).unwrap();
        argo.stage.until_gone(&[&adopted]);
    });
    let about = "Argo CD has adopted an object by label, and prunes it while the old Helm release still lists it.";
    traffic.keep("ConfigMap/adopted", "warn shared-object", "adopted-from-helm", about);
}
