//! The test plays the controllers, in the order of calls that the drivers in tests/real see from the real ones.

use std::ops::Range;

use serde_json::{Value, json};
use testkit::{Denial, Response, wait_until};

use super::{Pair, holds_map, running};
use crate::support::objects::{config_map, deployment, object, owned_by, with};
use crate::support::records::{argo_application, argo_marked, flux_marked, kustomization, reconciling};

pub const KUSTOMIZATIONS: (&str, &str, &str) =
    ("flux", "Kustomization", "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations");
const APPLICATIONS: (&str, &str, &str) = ("argocd", "Application", "/apis/argoproj.io/v1alpha1/applications");
const SETS: (&str, &str, &str) = ("argocd", "ApplicationSet", "/apis/argoproj.io/v1alpha1/applicationsets");
const ARGO: &str = "argocd/argocd-application-controller";

fn applied_by(pair: &Pair, manager: &str, object: &Value) -> Value {
    pair.api().apply(object, &format!("fieldManager={manager}")).ok();
    pair.api().put(object)
}

/// A root Kustomization, whose children each have a running Deployment.
struct Root<'a> {
    pair: &'a Pair,
    object: Value,
    children: Vec<Value>,
}

impl<'a> Root<'a> {
    fn new(pair: &'a Pair, numbers: Range<usize>) -> Self {
        let child = |name: String| {
            let web = pair.api().put(&flux_marked(running(deployment("shop", &name, "shop:1")), "shop", &name));
            applied_by(pair, "kustomize-controller", &flux_marked(kustomization("shop", &name, &[web]), "shop", "root"))
        };
        let children: Vec<Value> = numbers.map(|n| format!("app-{n}")).map(child).collect();
        let object = kustomization("shop", "root", &children);
        pair.api().put(&object);
        pair.api().put(&kustomization("shop", &format!("last-{}", fastrand::u32(..)), &[]));
        pair.wait_until_indexed(&[KUSTOMIZATIONS]);
        pair.wait_until_workloads_are_seen();
        Self { pair, object, children }
    }

    /// One run that prunes these children, each through the other replica. Gives the refusals.
    fn prune(&self, dropped: Range<usize>) -> Vec<Response> {
        let (api, mut refusals) = (self.pair.api(), Vec::new());
        api.put(&reconciling(self.object.clone()));
        for (turn, child) in self.children[dropped].iter().enumerate() {
            self.pair.take_turns(turn);
            let answer = api.as_service_account("flux-system", "kustomize-controller").delete(child);
            refusals.extend((!answer.is_ok()).then_some(answer));
        }
        let mut after = self.object.clone();
        if !refusals.is_empty() {
            after["status"]["conditions"] = json!([{"type": "Ready", "status": "False", "reason": "PruneFailed"}]);
        }
        api.put(&after);
        refusals
    }
}

#[test]
fn an_emptied_root_loses_nothing_heals_on_a_revert_and_goes_with_one_release() {
    let Some(pair) = Pair::start("") else { return };
    let root = Root::new(&pair, 0..12);
    root.prune(0..12)[0].denied("mass-teardown").names(&["The first try is refused"]);
    let refusals = root.prune(0..12);
    assert_eq!(refusals.len(), 12);
    let first = refusals[11].denied("mass-teardown");
    first.names(&["Kustomization shop/root, which has 12 apps", "Deployment shop/app-11"]);
    pair.wait_for_metric(r#"gcguard_holds{rule="mass-teardown",state="held"} 1"#);
    let by_kubectl = first.leads_to(&pair.shell, "holds show");

    assert!(root.prune(0..0).is_empty());
    wait_until("the hold ends", || pair.holds().is_empty() && pair.audited("END").len() == 1);

    assert_eq!([root.prune(0..1).len(), root.prune(0..1).len()], [1, 0], "one app is retired on the first retry");
    wait_until("its plan is over", || pair.holds().iter().all(|hold| hold["rule"] == "delete-budget"));

    let second = root.prune(1..12).pop().unwrap().denied("mass-teardown");
    assert!(pair.shell.run(first.command("holds release")).text().contains("there is no hold"));
    by_kubectl.run(&pair.shell, "kubectl annotate");
    wait_until("the old release is dropped", || pair.api().get(&holds_map()).ok()["metadata"]["annotations"].is_null());
    assert_eq!(root.prune(1..12).len(), 11, "a release of the last plan is none of this one");
    wait_until("the whole plan is listed", || pair.holds()[0]["items"].as_array().unwrap().len() == 11);

    assert!(
        second.run(&pair.shell, "holds release").contains("Flux Kustomization shop/root has been asked to try again")
    );
    assert!(
        pair.api().get(&root.object).ok()["metadata"]["annotations"]["reconcile.fluxcd.io/requestedAt"].is_string()
    );
    assert!(root.prune(1..12).is_empty() && root.children.iter().all(|child| pair.api().is_gone(child)));
    let overridden = pair.audited("DELETE").into_iter().filter(|line| line["verdict"] == "override");
    assert_eq!(overridden.filter(|line| line["overrideReason"] == "REASON").count(), 11);

    let next = Root::new(&pair, 0..12);
    assert_eq!([next.prune(0..12).len(), next.prune(0..12).len()], [12, 12]);
}

#[test]
fn a_teardown_that_only_warns_keeps_no_hold_and_the_summary_suggests_its_size() {
    let Some(pair) = Pair::start("rules: {mass-teardown: warn, delete-budget: disabled}") else { return };
    assert!(Root::new(&pair, 0..12).prune(0..6).is_empty());
    assert!(pair.api().is_gone(&holds_map()));
    assert!(pair.audited("DELETE").iter().all(|line| line["verdict"] == "warn" && line["rule"] == "mass-teardown"));
    let summary = pair.summary();
    assert!(summary.contains("\nmassTeardown: {minApps: 7}\n"), "{summary}");
}

fn applications(pair: &Pair, count: usize, adopt: impl Fn(Value) -> Value) -> Vec<Value> {
    let application = |name: String| {
        let web = pair.api().put(&argo_marked(running(deployment("shop", &name, "shop:1")), "shop", &name));
        let mut app = adopt(argo_application("shop", &name, &[web]));
        app["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
        applied_by(pair, "argocd-controller", &app)
    };
    let apps = (0..count).map(|n| format!("app-{n}")).map(application).collect();
    pair.wait_until_workloads_are_seen();
    apps
}

fn generated_by(app: Value, set: &Value) -> Value {
    let mut app = owned_by(app, set);
    app["metadata"]["ownerReferences"][0]["controller"] = true.into();
    app
}

/// Stores an Application, and waits until both replicas have that and all before it.
fn store(pair: &Pair, app: &Value) {
    pair.api().put(app);
    pair.api().put(&argo_application("shop", &format!("last-{}", fastrand::u32(..)), &[]));
    pair.wait_until_indexed(&[APPLICATIONS, SETS]);
}

#[test]
fn an_emptied_set_stays_held_across_a_restart_and_kubectl_alone_shows_and_releases_it() {
    let Some(mut pair) = Pair::start("") else { return };
    let set = pair.api().put(&object("argoproj.io/v1alpha1", "ApplicationSet", "shop", "fleet"));
    let apps = applications(&pair, 12, |app| generated_by(app, &set));
    store(&pair, &argo_application("shop", "other", &[]));
    let pass = |pair: &Pair| pair.review_at_once(&apps, "argocd/argocd-applicationset-controller");
    for _ in 0..3 {
        assert_eq!(pass(&pair), ["deny mass-teardown"; 12]);
    }
    wait_until("the whole plan is listed", || pair.holds()[0]["items"].as_array().unwrap().len() == 12);
    pair.restart();
    assert_eq!(pass(&pair), ["deny mass-teardown"; 12]);

    let described = pair.shell.run("kubectl describe configmap gcguard-holds -n default").ok();
    assert!(
        ["ApplicationSet shop/fleet", "Application shop/app-11", "Deployment shop/app-11"]
            .iter()
            .all(|it| described.contains(it))
    );
    Denial::expect(pair.replicas[1].denials()[0]["message"].as_str().unwrap(), "mass-teardown")
        .leads_to(&pair.shell, "holds show")
        .run(&pair.shell, "kubectl annotate");
    pair.wait_for_metric(r#"gcguard_holds{rule="mass-teardown",state="released"} 1"#);
    assert_eq!(pass(&pair), ["allow"; 12]);
    wait_until("the release is audited", || pair.audited("RELEASE").len() == 1);
}

/// Up to Argo CD 3.4, a set tries a refused delete again only if the write of its status fails too.
#[test]
fn the_status_write_that_ends_a_sets_pass_is_refused_while_its_plan_needs_another() {
    let Some(pair) = Pair::start("") else { return };
    let [set, other] =
        ["fleet", "other"].map(|name| pair.api().put(&object("argoproj.io/v1alpha1", "ApplicationSet", "shop", name)));
    let apps = applications(&pair, 6, |app| generated_by(app, &set));
    store(&pair, &argo_application("shop", "other", &[]));
    let controller = pair.api().as_service_account("argocd", "argocd-applicationset-controller");
    let write = |set: &Value, status: Value| {
        let path = format!("{}/status", controller.path(set));
        controller.send("PATCH", &path, "application/merge-patch+json", &json!({ "status": status }))
    };
    let end = |set| write(set, json!({"resourcesCount": 6}));
    // One replica gets the deletes, and the other the write.
    let pass = |dropped: &[Value]| {
        pair.take_turns(0);
        let refusals = dropped.iter().map(|app| controller.delete(app)).filter(|answer| !answer.is_ok()).collect();
        pair.take_turns(1);
        refusals
    };
    end(&set).ok();

    let refusals: Vec<Response> = pass(&apps[..1]);
    refusals[0].denied("mass-teardown").names(&["The first try is refused"]);
    end(&set).denied("mass-teardown").names(&["to make it try again"]);
    end(&other).ok();
    write(&set, json!({"conditions": [{"type": "ErrorOccurred", "status": "True"}]})).ok();
    write(&set, json!({"applicationStatus": [{"application": "app-1"}]})).ok();
    wait_until("the plan has settled", || pass(&apps[..1]).is_empty() || end(&set).is_ok());
    end(&set).ok();
    assert!(!pair.api().is_intact(&apps[0]) && pair.holds().iter().all(|hold| hold["rule"] == "delete-budget"));

    // The generator empties, and comes back.
    assert_eq!(pass(&apps[1..]).len(), 5);
    end(&set).denied("mass-teardown");
    end(&set).ok();
    assert!(pair.holds().iter().all(|hold| hold["rule"] == "delete-budget"));

    let denial = pass(&apps[1..])[4].denied("mass-teardown");
    wait_until("the whole plan is listed", || pair.holds()[0]["items"].as_array().unwrap().len() == 5);
    denial.run(&pair.shell, "holds release");
    end(&set).denied("mass-teardown");
    assert!(pass(&apps[1..]).is_empty(), "a release in the middle of a pass is kept for the next");
    end(&set).ok();
    assert!(pair.audited("UPDATE").is_empty());
}

#[test]
fn one_release_of_an_app_of_apps_covers_its_later_waves_and_mass_prune() {
    let Some(pair) = Pair::start("") else { return };
    let mut dropped = applications(&pair, 6, |app| argo_marked(app, "shop", "root"));
    dropped.push(applied_by(&pair, "argocd-controller", &argo_marked(config_map("shop", "settings"), "shop", "root")));
    let mut root = argo_application("shop", "root", &dropped);
    root["status"]["resources"].as_array_mut().unwrap().iter_mut().for_each(|it| it["requiresPruning"] = true.into());
    store(&pair, &root);
    let controller = pair.api().as_service_account("argocd", "argocd-application-controller");
    let denial = controller.delete(&dropped[6]).denied("mass-teardown");
    let released = denial.names(&["at least 6 apps"]).run(&pair.shell, "holds release");
    assert!(
        released.contains("Released 6 apps") && released.contains("`argocd app sync shop/root --prune`"),
        "{released}"
    );
    for object in &dropped {
        controller.delete(object).ok();
    }
}

#[test]
fn a_sync_with_no_refresh_is_judged_by_how_many_deletes_come_at_once() {
    let Some(pair) = Pair::start("") else { return };
    // The syncs of one app are counted apart, however soon one follows another.
    let syncs = [("emptied", 10, "deny mass-prune"), ("trimmed", 4, "allow"), ("trimmed", 4, "allow")];
    for (sync, (name, pruned, expected)) in syncs.into_iter().enumerate() {
        let part = |n| {
            applied_by(
                &pair,
                "argocd-controller",
                &argo_marked(config_map("shop", &format!("{name}-{sync}-{n}")), "shop", name),
            )
        };
        let parts: Vec<Value> = (0..10).map(part).collect();
        let mut app = with(argo_application("shop", name, &parts), "operation", json!({"sync": {"prune": true}}));
        app["status"]["operationState"] =
            json!({"phase": "Running", "startedAt": format!("2026-03-01T12:00:0{sync}Z")});
        store(&pair, &app);
        // On a busy machine some are told to try again, as client-go then does.
        let is_counting =
            || pair.audited("DELETE").iter().filter(|it| it["message"].to_string().contains("being counted")).count();
        let outcomes = testkit::wait_for("the prune has been counted", || {
            let (before, outcomes) = (is_counting(), pair.review_at_once(&parts[..pruned], ARGO));
            (is_counting() == before).then_some(outcomes)
        });
        assert_eq!(outcomes, vec![expected; pruned]);
    }
    assert_eq!(pair.holds(), Vec::<Value>::new());
}

#[test]
fn a_replica_that_has_seen_a_large_prune_refuses_it_though_the_count_cannot_be_stored() {
    let Some(pair) = Pair::start("") else { return };
    pair.api().put(&with(holds_map(), "immutable", true.into()));
    let part = |n| argo_marked(config_map("shop", &format!("part-{n}")), "shop", "shop");
    let parts: Vec<Value> = (0..10).map(|n| applied_by(&pair, "argocd-controller", &part(n))).collect();
    store(&pair, &with(argo_application("shop", "shop", &parts), "operation", json!({"sync": {"prune": true}})));
    // Each replica gets them all.
    let twice: Vec<Value> = parts.iter().flat_map(|part| [part.clone(), part.clone()]).collect();
    wait_until("the prune is refused", || pair.review_at_once(&twice, ARGO) == ["deny mass-prune"; 20]);
}
