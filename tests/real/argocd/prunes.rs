//! One Application's wrong prunes, first with the guard off and then with it on.

use serde_json::{Value, json};
use testkit::Denial;

use super::fleet::{Sync, report, timed};
use super::install::Argo;
use crate::record::list;
use crate::shapes::{Edit, In, uid};

/// A Deployment whose Pods need this ConfigMap.
pub fn reading(web: &Value, config: &Value) -> Value {
    let source = json!([{"configMapRef": {"name": config["metadata"]["name"]}}]);
    web.set("/spec/template/spec/containers/0/envFrom", source)
}

#[test]
fn a_sync_with_no_refresh_prunes_everything_only_without_the_guard() {
    let argo = Argo::with_pods(&json!({}));
    assert_eq!(emptied(&argo, "unguarded", 10).1, 9);
    argo.stage.guard_on("");
    for count in [10, 200] {
        argo.later();
        let (shown, lost) = emptied(&argo, "guarded", count);
        report(&Denial::expect(&shown.unwrap_err(), "mass-prune").message);
        assert_eq!(lost, 0, "of {count}");
    }
}

/// Syncs a source that has one of its objects left. Gives how that ended, and how many were lost. With the guard on, a
/// fifth of the objects is pruned on purpose first.
fn emptied(argo: &Argo, setting: &str, count: usize) -> (Result<(), String>, usize) {
    let name = format!("{setting}-{count}");
    let ns = In(&name);
    let objects: Vec<_> = (0..count + count / 5).map(|number| ns.config(&format!("part-{number}"))).collect();
    let objects: Vec<_> = objects.iter().collect();
    let app = argo.install(&name, ns, &objects);
    argo.wait_until_synced(&app);
    let what = format!("prune {} of {} with no refresh, {setting}", count / 5, objects.len());
    let trim = || {
        argo.commit(&app, &objects[..count]);
        timed(&what, || argo.sync_with(&app, &json!({"syncOptions": ["ApplyOutOfSyncOnly=true"]})).unwrap());
        argo.stage.until_gone(&objects[count..]);
    };
    if setting == "unguarded" {
        trim();
    } else {
        argo.stage.legitimate(&what, trim);
    }
    argo.wait_until_synced(&app);
    // That prune would count towards the next for a minute.
    argo.later();
    let outcome = timed(&format!("the emptying of {name}"), || argo.deploy(&app, &objects[..1]));
    let left = list(argo.api(), &format!("/api/v1/namespaces/{name}/configmaps")).len();
    report(&format!("{name}: {} of {count} lost", count - left));
    (outcome, count - left)
}

#[test]
fn what_is_in_use_or_not_its_own_is_pruned_only_without_the_guard() {
    let argo = Argo::with_pods(&json!({"application.resourceTrackingMethod": "label"}));
    argo.play(&[unguarded]);
    argo.stage.guard_on("");
    argo.play(&[in_use, foreign]);
}

/// An Application that has dropped a ConfigMap from its source, and its Deployment, which still names it.
fn dropped_config(argo: &Argo, ns: In) -> [Value; 3] {
    let config = ns.config("settings");
    let web = reading(&ns.running("web"), &config);
    let app = argo.install(ns.0, ns, &[&web, &config]);
    argo.until_ready(&web);
    argo.commit(&app, &[&web]);
    argo.refresh(&app);
    [app, web, config]
}

/// An Application, and a Secret to which an operator has copied its label.
fn copied_label(argo: &Argo, ns: In) -> [Value; 2] {
    let app = argo.install(ns.0, ns, &[&ns.config("settings")]);
    let secret = ns.secret("generated").labelled("app.kubernetes.io/instance", ns.0);
    argo.api().apply(&secret, "fieldManager=database-operator").ok();
    argo.stage.until("Argo CD takes it for its own", || argo.status(&app).to_string().contains("requiresPruning"));
    [app, secret]
}

fn unguarded(argo: &Argo) {
    let [app, _, config] = dropped_config(argo, In("lost-config"));
    argo.sync(&app).unwrap();
    argo.stage.until_gone(&[&config]);

    let [app, secret] = copied_label(argo, In("lost-secret"));
    argo.sync(&app).unwrap();
    argo.stage.until_gone(&[&secret]);
}

/// Argo CD reads a keep mark from its cache. A sync that outruns that sends the delete again, and must be refused again.
fn sync_after_remedy(argo: &Argo, app: &Value) {
    argo.stage.until("a sync passes", || argo.sync(app).is_ok());
}

fn in_use(argo: &Argo) {
    for (ns, remedy) in [(In("kept"), "Prune=false"), (In("meant"), "allow-delete"), (In("unnamed"), "")] {
        argo.stage.new_scenario();
        let [app, _, config] = dropped_config(argo, ns);
        let traffic = argo.stage.until_denied("in-use", || drop(argo.sync(&app).unwrap_err()));
        let denial = traffic.denial("in-use");
        denial.names(&["Deployment", "web"]);
        assert!(argo.api().is_intact(&config));
        if remedy.is_empty() {
            report(&denial.message);
            let about = "A sync prunes a ConfigMap that the app's Deployment still names.";
            traffic.keep("ConfigMap/settings", "deny in-use", "config-in-use", about);
            argo.roll_out(&app, &[&ns.running("web")], Sync::AfterRefresh).unwrap();
        } else {
            denial.run(&argo.shell, remedy);
            sync_after_remedy(argo, &app);
        }
        assert_eq!(argo.api().is_intact(&config), remedy == "Prune=false");
    }
}

fn foreign(argo: &Argo) {
    for (ns, remedy) in [(In("spared"), "Prune=false"), (In("unwanted"), "allow-delete")] {
        argo.stage.new_scenario();
        let [app, secret] = copied_label(argo, ns);
        let before = uid(&argo.stage, &secret);
        let traffic = argo.stage.until_denied("foreign-prune", || drop(argo.sync(&app).unwrap_err()));
        assert_eq!(uid(&argo.stage, &secret), before);
        if remedy == "Prune=false" {
            report(&traffic.denial("foreign-prune").message);
            let about = "Argo CD tracks by label, and prunes a Secret to which an operator has copied that label.";
            traffic.keep("Secret/generated", "deny foreign-prune", "copied-label", about);
        }
        traffic.denial("foreign-prune").names(&["database-operator"]).run(&argo.shell, remedy);
        sync_after_remedy(argo, &app);
        assert_eq!(argo.api().is_intact(&secret), remedy == "Prune=false");
    }
}
