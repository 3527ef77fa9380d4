//! `gcguard explain`, beside the webhook that it speaks for.

use insta::assert_snapshot;
use serde_json::{Value, json};
use testkit::Helm;

use super::{command_in, json_of, session_at};
use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{annotated, job, object, with};
use crate::support::records::{argo_application, argo_marked, flux_marked, kustomization};
use crate::support::vela::App;
use crate::support::{Site, wait_until_guarded};

fn child_of(parent: &Value, mut child: Value) -> Value {
    let (metadata, kind) = (&parent["metadata"], &parent["kind"]);
    child["metadata"]["ownerReferences"] =
        json!([{"apiVersion": parent["apiVersion"], "kind": kind, "name": metadata["name"], "uid": metadata["uid"]}]);
    child
}

#[test]
fn explain_shows_the_owners_the_verdict_and_what_else_would_go() {
    let Some(site) = Site::guarded("explain") else { return };
    let (api, here) = (site.api, site.namespace.as_str());
    let web = api.put(&flux_marked(site.config_map("web"), here, "apps"));
    let spared = annotated(
        flux_marked(site.config_map("spared"), here, "apps"),
        "kustomize.toolkit.fluxcd.io/prune",
        "disabled",
    );
    let apps = api.put(&argo_marked(kustomization(here, "apps", &[web.clone(), api.put(&spared)]), here, "root"));
    api.put(&argo_application(here, "root", &[apps]));
    let child = api.put(&child_of(&web, site.config_map("child")));
    api.put(&child_of(&child, with(object("v1", "Secret", here, "token"), "stringData", json!({"token": "hunter2"}))));
    api.put(&annotated(site.config_map("owned"), "gcguard.dev/owner", "ana"));
    let job = api.put(&argo_marked(job(here, "migrate"), here, "tasks"));
    api.put(&argo_application(here, "tasks", &[job]));
    let lines = [
        "gcguard explain cm/web -n shop",
        "gcguard explain job/migrate -n shop",
        "gcguard explain secret token -n shop",
        "gcguard explain kustomization/apps -n shop",
        "gcguard explain configmaps/owned -n shop --as ana",
        "gcguard explain ConfigMap/owned -n shop --as bo",
        "gcguard explain cm/absent -n shop",
        "gcguard explain confgmap/web -n shop",
    ];
    assert_snapshot!("explain", session_at(&site, &lines));

    let orphaning = json_of(&site.shell.run(&format!("gcguard explain cm/web -n {here} --cascade orphan -o json")));
    assert_eq!(orphaning["alsoDeletes"], json!([]));
    assert_eq!(orphaning["owners"][0]["owners"][0]["tool"], "argocd");
    wait_until_guarded(api, &web);
    assert_eq!(orphaning["findings"][0]["message"], api.delete(&web).denied("tracked-object").message);

    let line = format!("gcguard --context test explain cm/web -n {here}");
    let fix = command_in(&site.shell.run(&line).stdout, "annotate").to_owned();
    assert!(fix.starts_with("kubectl --context=test annotate "), "{fix}");
    site.shell.run(&fix).ok();
    assert!(site.shell.run(&line).ok().contains("override [tracked-object]"));
    api.delete(&web).ok();
}

#[test]
fn explain_judges_a_tracker_and_a_namespace_as_the_webhook_does() {
    let Some(site) = Site::guarded("explain") else { return };
    let (api, here) = (site.api, site.namespace.as_str());
    let app = App::create(api, here, "store");
    let tracker = api.put(&app.tracker(1, 1, &[api.put(&app.marked(site.config_map("web")))]));
    app.edit_and_revert();
    assert_snapshot!("explain_tracker", session_at(&site, &["gcguard explain resourcetracker/store-v1-shop"]));
    api.delete(&tracker).denied("current-tracker");

    // The app lives in the namespace, so the whole of it may go.
    let namespace = json_of(&site.shell.run(&format!("gcguard explain ns/{here} -o json")));
    assert_eq!(namespace["verdict"], "allow");
    let taken: Vec<&Value> =
        namespace["alsoDeletes"].as_array().unwrap().iter().map(|it| &it["object"]["name"]).collect();
    assert!(taken.contains(&&json!("web")) && taken.contains(&&json!("store")), "{taken:?}");
    api.dry_delete(&crate::support::objects::namespace(here)).ok();

    api.put(&argo_application(here, "store", &[]));
    let twice = site.shell.run(&format!("gcguard explain application/store -n {here}"));
    assert!(twice.code == Some(2) && twice.stderr.contains("TYPE.GROUP/NAME"), "{}", twice.text());
    site.shell.run(&format!("gcguard explain application.argoproj.io/store -n {here}")).ok();
}

#[test]
fn without_the_right_to_read_the_records_explain_says_that_it_cannot_tell() {
    let Some(site) = Site::unguarded("explain") else { return };
    let (api, here) = (site.api, site.namespace.as_str());
    api.put(&site.config_map("web"));
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]);
    api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", here), "rules", rules));
    let (kubeconfig, user) = (site.plane.kubeconfig_for(here, "dev"), format!("system:serviceaccount:{here}:dev"));
    api.grant(here, &user);
    testkit::wait_until("the role is in effect", || api.as_user(&user, &[]).get(&site.config_map("web")).is_ok());
    let output = site.shell.run(&format!("gcguard explain cm/web -n {here} --kubeconfig {}", kubeconfig.display()));
    assert_eq!(output.code, Some(2), "{}", output.text());
    assert!(output.stdout.starts_with("allowed, on partial evidence: "), "{}", output.text());
    assert!(output.stdout.contains("secrets of helm"), "{}", output.text());
}

#[test]
fn a_namespace_is_shown_with_the_release_that_would_go_with_it() {
    let Some(site) = Site::guarded("resident") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V4, "secret")) else { return };
    releases.deploy("web", &[&site.config_map("settings")], "").ok();
    let (namespace, explain) = (&site.namespace, |what: &str| site.shell.run(&format!("gcguard explain {what}")));
    let shown = explain(&format!("namespace/{namespace}")).ok();
    assert!(shown.contains(&format!("All records of Helm release {namespace}/web\n")), "{shown}");
    let owners = |what: String| json_of(&explain(&format!("{what} -o json")))["alsoDeletesOwners"].take();
    assert_eq!(
        owners(format!("namespace/{namespace}")),
        json!([{"tool": "helm", "namespace": namespace, "name": "web"}])
    );
    assert_eq!(owners(format!("configmap/settings -n {namespace}")), json!([]));
}
