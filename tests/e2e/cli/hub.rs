//! `plan` and `explain` with a hub's context beside a spoke's.

use serde_json::{Value, json};
use testkit::{Output, Shell};

use super::{command_in, contexts, json_of};
use crate::support::Site;
use crate::support::objects::{config_map, labelled, object, protected, with, with_finalizer};
use crate::support::records::{argo_application, argo_marked, flux_marked, helm_marked, helm_revision, kustomization};
use crate::support::volumes::{bound, claim};

/// The two shared clusters. The hub's namespace has the apps, and the spoke's their objects.
struct Fleet {
    hub: Site,
    spoke: Site,
    shell: Shell,
}

impl Fleet {
    fn new() -> Option<Self> {
        let hub = Site::unguarded("hub")?;
        let spoke = Site::guarded("spoke")?;
        let shell = contexts(spoke.plane, &[("hub", hub.plane.kubeconfig()), ("eu", spoke.plane.kubeconfig())]);
        Some(Self { hub, spoke, shell })
    }

    /// Six objects on the spoke, of which the first is protected.
    fn deploy(&self, app: &str, manager: &str, mark: impl Fn(Value) -> Value) -> Vec<Value> {
        let mut objects: Vec<Value> = (0..6).map(|number| self.spoke.config_map(&format!("{app}-{number}"))).collect();
        objects[0] = protected(objects[0].clone());
        for object in &objects {
            self.spoke.api.apply(&mark(object.clone()), &format!("fieldManager={manager}")).ok();
        }
        objects
    }

    fn put_application(&self, name: &str, destination: &Value, objects: &[Value]) -> Value {
        let app = argo_application(&self.hub.namespace, name, objects);
        let app = with(app, "spec", json!({"destination": destination}));
        self.hub.api.put(&with_finalizer(app, "resources-finalizer.argocd.argoproj.io"))
    }

    fn plan(&self, owner: &str, objects: &[Value]) -> Output {
        let line = format!(
            "gcguard plan --context eu --hub-context hub --owner {owner} -n {} -f - -o json",
            self.hub.namespace
        );
        self.shell.run_with_input(&line, &json!(objects).to_string())
    }

    fn explain(&self, target: &str, site: &Site) -> Output {
        self.shell.run(&format!("gcguard explain --context eu --hub-context hub {target} -n {}", site.namespace))
    }
}

/// The exit code, and each delete as its name and its findings.
#[track_caller]
fn outcome(output: &Output) -> (i32, Vec<String>) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |step: &Value| {
        let findings = step["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!(" {} {}", text(&it["verdict"]), text(&it["rule"])));
        text(&step["object"]["name"]) + &findings.collect::<String>()
    };
    (output.code.unwrap(), json_of(output)["deletes"].as_array().unwrap().iter().map(line).collect())
}

#[track_caller]
fn fails_with(output: &Output, words: &str) {
    assert!(output.code == Some(2) && output.stderr.contains(words), "{}", output.text());
}

#[test]
fn a_hub_s_application_is_judged_as_its_own_spoke_would_judge_it() {
    let Some(fleet) = Fleet::new() else { return };
    let Fleet { hub, spoke, shell } = &fleet;
    let objects = fleet.deploy("web", "argocd-controller", |it| argo_marked(it, &hub.namespace, "web"));
    let app = fleet.put_application("web", &json!({"name": hub.name("eu")}), &objects);
    fleet.put_application("web-us", &json!({"name": hub.name("us")}), &objects);

    assert_eq!(outcome(&fleet.plan("argocd/web", &objects[..5])), (0, vec!["web-5".into()]));
    let refused = fleet.plan("argocd/web", &objects[1..]);
    assert_eq!(outcome(&refused), (1, vec!["web-0 deny protected".into()]));
    let (code, emptied) = outcome(&fleet.plan("argocd/web", &objects[..1]));
    assert_eq!((code, &*emptied[0], emptied.len()), (0, "web-1 warn mass-prune", 5));
    let manager = spoke.api.as_user("system:serviceaccount:kube-system:argocd-manager", &["system:masters"]);
    manager.dry_delete(&objects[0]).denied("protected");
    manager.dry_delete(&objects[1]).ok();
    fails_with(&fleet.plan("argocd/web-us", &objects[1..]), "is not known to be for this spoke");
    for context in ["hub", "eu"] {
        let alone = format!("gcguard plan --context {context} --owner argocd/web -n {} --uninstall", hub.namespace);
        fails_with(&shell.run(&alone), "--hub-context");
    }

    let shown = fleet.explain("cm/web-1", spoke).text();
    assert!(shown.contains("/web wants it (from the hub: listed in") && !shown.contains("web-us"), "{shown}");
    assert!(!shown.contains("outlived"), "{shown}");
    spoke.api.put(&argo_marked(spoke.config_map("old"), &hub.namespace, "gone"));
    assert!(
        fleet.explain("cm/old", spoke).text().contains("has outlived its app: this hub has no Argo CD Application")
    );

    shell.write("hubs.yaml", "apiVersion: gcguard.dev/v1\nkind: Policy\nhubs: {users: ['role/*']}\n");
    let prune = fleet.plan("argocd/web --policy hubs.yaml", &objects[..5]);
    assert_eq!(outcome(&prune), (0, vec!["web-5".into()]));
    assert_eq!(json_of(&prune)["deletes"][0]["user"], "role/hub");
    fleet.explain("cm/web-5 --policy hubs.yaml", spoke).denied("tracked-object");

    // Each refusal's command must lift it, in whichever cluster that is.
    hub.api.patch(&app, &json!({"metadata": {"labels": {"gcguard.dev/protect": "true"}}})).ok();
    let shown = fleet.explain("application.argoproj.io/web", hub).text();
    assert!(shown.starts_with("refused: uninstalling") && shown.contains("would delete 6 objects"), "{shown}");
    assert_eq!(shown.matches("deny [protected]").count(), 2, "{shown}");
    for context in ["hub", "eu"] {
        shell.run(command_in(&shown, &format!("--context={context}"))).ok();
    }
    assert!(fleet.explain("application.argoproj.io/web", hub).ok().starts_with("allowed"));

    let claim = argo_marked(claim(&spoke.namespace, "data"), &hub.namespace, "db");
    spoke.api.apply(&claim, "fieldManager=argocd-controller").ok();
    fleet.put_application("db", &json!({"name": hub.name("eu")}), &[bound(spoke.api, claim)]);
    let shown = fleet.explain("application.argoproj.io/db", hub).text();
    assert_eq!(shown.matches("deny [data-loss]").count(), 2, "{shown}");
    assert!(shown.contains("takes along PersistentVolume"), "{shown}");

    let server = json!({"server": format!("https://{}/", spoke.plane.address())});
    let unmarked = fleet.deploy("bare", "kubectl", |it| it);
    fleet.put_application("bare", &server, &unmarked);
    assert_eq!(outcome(&fleet.plan("argocd/bare", &unmarked[1..])), (1, vec!["bare-0 deny protected".into()]));
    let moved = fleet.deploy("moved", "argocd-controller", |it| argo_marked(it, &hub.namespace, "moved"));
    fleet.put_application("moved", &json!({"server": "https://us.example.com"}), &moved);
    fails_with(&fleet.plan("argocd/moved", &moved[1..]), "is not known to be for this spoke");
}

#[test]
fn flux_s_remote_records_are_matched_to_the_spoke_by_their_marks() {
    let Some(fleet) = Fleet::new() else { return };
    let Fleet { hub, spoke, .. } = &fleet;
    let remote = |mut record: Value, secret: &str| {
        record["spec"]["kubeConfig"] = json!({"secretRef": {"name": secret}});
        hub.api.put(&record)
    };
    let objects = fleet.deploy("web", "kustomize-controller", |it| flux_marked(it, &hub.namespace, "web"));
    remote(kustomization(&hub.namespace, "web", &objects), "eu");
    remote(kustomization(&hub.namespace, "web-us", &objects), "us");
    hub.api.put(&kustomization(&hub.namespace, "own", &[config_map(&hub.namespace, "own")]));
    assert_eq!(outcome(&fleet.plan("flux/web", &objects[..5])), (0, vec!["web-5".into()]));
    assert_eq!(outcome(&fleet.plan("flux/web", &objects[1..])), (1, vec!["web-0 deny protected".into()]));
    fails_with(&fleet.plan("flux/web-us", &objects), "is not known to be for this spoke");
    fails_with(&fleet.plan("flux/own", &objects), "deploys to the hub itself");

    let objects = fleet.deploy("db", "helm-controller", |it| {
        let named = labelled(helm_marked(it, &spoke.namespace, "db"), "helm.toolkit.fluxcd.io/name", "db-eu");
        labelled(named, "helm.toolkit.fluxcd.io/namespace", &hub.namespace)
    });
    spoke.api.put(&helm_revision(&spoke.namespace, "db", 1, "deployed", &objects));
    for cluster in ["eu", "us"] {
        let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &hub.namespace, &format!("db-{cluster}"));
        remote(with(release, "spec", json!({"releaseName": "db", "storageNamespace": spoke.namespace})), cluster);
    }
    assert_eq!(outcome(&fleet.plan("helm/db-eu", &objects[..5])), (0, vec!["db-5".into()]));
    let refused = fleet.plan("helm/db-eu", &objects[1..]);
    assert_eq!(
        (refused.code, &json_of(&refused)["opening"]["findings"][0]["rule"]),
        (Some(1), &json!("unsafe-release"))
    );
    fails_with(&fleet.plan("helm/db-us", &objects), "is not known to be for this spoke");
}
