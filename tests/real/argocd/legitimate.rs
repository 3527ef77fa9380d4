//! What Argo CD and its users rightly delete.

use serde_json::json;

use super::install::{Argo, CASCADE, OPTIONS, automatic};
use crate::objects::widget_crd;
use crate::shapes::{Edit, In, uid};

#[test]
fn ordinary_work_is_never_denied() {
    let argo = Argo::start(&json!({}));
    argo.stage.guard_on("");
    for scenario in
        [pruning, prune_options, replacing, hooks, by_hand, automated, moves, deleting, containers, app_of_apps]
    {
        argo.stage.new_scenario();
        scenario(&argo);
    }
}

#[test]
fn ordinary_work_with_label_tracking_is_never_denied() {
    let argo = Argo::start(&json!({"application.resourceTrackingMethod": "label"}));
    argo.stage.guard_on("");
    let ns = In("labels");
    let (web, service, old) = (ns.deployment("web"), ns.service("web"), ns.config("old"));
    let app = argo.install("labels", ns, &[&web, &service, &old]);
    argo.wait_until_synced(&app);
    let traffic = argo.stage.legitimate("prune by label", || {
        argo.deploy(&app, &[&web]).unwrap();
        argo.stage.until_gone(&[&service, &old]);
    });
    traffic.keep("ConfigMap/old", "allow", "prune-by-label", "Argo CD prunes an object that it tracks by label.");
    argo.stage.legitimate("delete an app that tracks by label", || argo.remove(&app, &[&web]));
}

fn pruning(argo: &Argo) {
    let (ns, stage) = (In("pruning"), &argo.stage);
    let (web, service, secret) = (ns.deployment("web"), ns.service("web"), ns.secret("token"));
    let (first, second, renamed) = (ns.config("first"), ns.config("second"), ns.config("renamed"));
    let app = argo.install("pruning", ns, &[&web, &service, &secret, &first, &second]);
    argo.wait_until_synced(&app);
    let traffic = stage.legitimate("prune before any refresh", || {
        argo.deploy(&app, &[&web, &service, &secret, &second]).unwrap();
        argo.stage.until_gone(&[&first]);
    });
    let about = "A sync to a commit that no refresh has seen prunes what status.resources still lists as synced.";
    traffic.keep("ConfigMap/first", "allow", "prune-before-refresh", about);
    let mut before_rename = String::new();
    let traffic = stage.legitimate("prune after a refresh", || {
        before_rename = argo.commit(&app, &[&web, &service, &second]);
        argo.refresh(&app);
        argo.shell.run("argocd app sync pruning --prune").ok();
        argo.stage.until_gone(&[&secret]);
    });
    traffic.keep("Secret/token", "allow", "prune-after-refresh", "Argo CD prunes what it has marked requiresPruning.");
    stage.legitimate("rename an object", || {
        argo.deploy(&app, &[&web, &service, &renamed]).unwrap();
        argo.stage.until_gone(&[&second]);
    });
    argo.wait_until_synced(&app);
    let traffic = stage.legitimate("roll back", || {
        argo.sync_with(&app, &json!({"revision": before_rename})).unwrap();
        argo.stage.until_gone(&[&renamed]);
    });
    traffic.keep("ConfigMap/renamed", "allow", "rollback", "A rollback prunes what the newest commit still declares.");
    stage.legitimate("prune a Deployment and a Service with their children", || {
        argo.deploy(&app, &[&second]).unwrap();
        argo.stage.until_gone(&[&web, &service, &service.set("/kind", "Endpoints")]);
    });
    stage.legitimate("prune the last object", || {
        argo.deploy(&app, &[]).unwrap();
        argo.stage.until_gone(&[&second]);
    });
    argo.remove(&app, &[]);
}

fn prune_options(argo: &Argo) {
    let ns = In("options");
    let (stays, goes) = (ns.config("stays"), ns.config("goes"));
    let app = argo.install("options", ns, &[&stays]);
    let policies = ["PrunePropagationPolicy=background", "PrunePropagationPolicy=orphan"];
    for option in ["PruneLast=true", "ServerSideApply=true", "ApplyOutOfSyncOnly=true"].into_iter().chain(policies) {
        argo.stage.legitimate(&format!("prune with {option}"), || {
            for objects in [&[&stays, &goes][..], &[&stays]] {
                argo.commit(&app, objects);
                argo.sync_with(&app, &json!({"syncOptions": [option]})).unwrap();
            }
            argo.stage.until_gone(&[&goes]);
        });
    }
    argo.stage.legitimate("prune one chosen resource", || {
        argo.deploy(&app, &[&stays, &goes]).unwrap();
        argo.commit(&app, &[]);
        argo.refresh(&app);
        argo.shell.run("argocd app sync options --prune --resource :ConfigMap:goes").ok();
        argo.stage.until_gone(&[&goes]);
        assert!(argo.api().is_intact(&stays));
    });
    argo.remove(&app, &[&stays]);
}

fn replacing(argo: &Argo) {
    let (ns, stage) = (In("replacing"), &argo.stage);
    let web = ns.deployment("web");
    let app = argo.install("replacing", ns, &[&web]);
    let first = uid(&argo.stage, &web);
    stage.legitimate("Replace=true", || {
        argo.deploy(&app, &[&web.annotated(OPTIONS, "Replace=true").labelled("tier", "front")]).unwrap();
        assert_eq!(uid(&argo.stage, &web), first);
    });
    let traffic = stage.legitimate("Force=true,Replace=true", || {
        argo.deploy(&app, &[&web.annotated(OPTIONS, "Force=true,Replace=true").selecting("second")]).unwrap();
        assert_ne!(uid(&argo.stage, &web), first);
    });
    let about = "Force with Replace deletes an object that the Application still wants, and makes it again.";
    traffic.keep("Deployment/web", "allow", "force-replace", about);
    argo.deploy(&app, &[&web.selecting("second")]).unwrap();
    for (flags, selector) in [("--force", "third"), ("--force --replace", "fourth")] {
        stage.legitimate(&format!("sync {flags} over an immutable field"), || {
            let before = uid(&argo.stage, &web);
            argo.commit(&app, &[&web.selecting(selector)]);
            argo.refresh(&app);
            argo.shell.run(&format!("argocd app sync replacing {flags}")).ok();
            assert_ne!(uid(&argo.stage, &web), before);
        });
    }
    argo.remove(&app, &[&web]);
}

fn hooks(argo: &Argo) {
    let (ns, stage) = (In("hooks"), &argo.stage);
    let hook = |name, phase| ns.config(name).annotated("argocd.argoproj.io/hook", phase);
    let (main, before) = (ns.config("main"), hook("before", "PreSync"));
    let after = hook("after", "PostSync").annotated("argocd.argoproj.io/hook-delete-policy", "HookSucceeded");
    let helm = ns.config("helm").annotated("helm.sh/hook", "pre-upgrade");
    let app = argo.install("hooks", ns, &[&main, &before, &helm]);
    let traffic = stage.legitimate("hooks are made again at each sync", || {
        let old = [&before, &helm].map(|object| uid(&argo.stage, object));
        argo.sync(&app).unwrap();
        assert!([&before, &helm].iter().all(|object| !old.contains(&uid(&argo.stage, object))));
    });
    traffic.keep("ConfigMap/before", "allow", "hook", "Argo CD deletes the last sync's hook before it runs it again.");
    stage.legitimate("a hook is deleted when it succeeds", || {
        argo.deploy(&app, &[&main, &before, &after]).unwrap();
        argo.stage.until_gone(&[&after]);
    });
    argo.wait_until_synced(&app);
    let traffic = stage.legitimate("delete a finished hook by hand", || {
        argo.shell.run("kubectl -n hooks delete configmap before").ok();
    });
    traffic.keep("ConfigMap/before", "allow", "hook-by-hand", "A user clears away a finished hook.");
    stage.legitimate("delete an app with PreDelete and PostDelete hooks", || {
        let (first, last) = (hook("first", "PreDelete"), hook("last", "PostDelete"));
        argo.deploy(&app, &[&main, &first, &last]).unwrap();
        argo.wait_until_synced(&app);
        argo.remove(&app, &[&main]);
    });
}

fn by_hand(argo: &Argo) {
    let (ns, stage) = (In("by-hand"), &argo.stage);
    let (wanted, extra, copy) = (ns.config("wanted"), ns.config("extra"), ns.config("copy"));
    let kept = ns.config("kept").annotated(OPTIONS, "Prune=false");
    let app = argo.install("by-hand", ns, &[&wanted, &extra, &kept]);
    argo.commit(&app, &[&wanted]);
    argo.refresh(&app);
    let traffic = stage.legitimate("delete by hand what requires pruning", || {
        argo.shell.run("kubectl -n by-hand delete configmap extra").ok();
    });
    traffic.keep("ConfigMap/extra", "allow", "extraneous-by-hand", "A user deletes what has left the source.");
    stage.legitimate("delete by hand what Prune=false has left", || {
        stage.until("Argo CD has seen it go", || !argo.status(&app)["resources"].to_string().contains("extra"));
        argo.sync(&app).unwrap();
        argo.shell.run("kubectl -n by-hand delete configmap kept").ok();
    });
    let traffic = stage.legitimate("delete a copy that carries the tracking id", || {
        let mark = argo.api().get(&wanted).ok()["metadata"]["annotations"].take();
        argo.api().put(&copy.set("/metadata/annotations", mark));
        stage.until("the copy is listed", || argo.status(&app)["resources"].to_string().contains("copy"));
        argo.shell.run("kubectl -n by-hand delete configmap copy").ok();
    });
    let about = "A copy carries another object's tracking id, so Argo CD lists it without wanting it.";
    traffic.keep("ConfigMap/copy", "allow", "copied-mark", about);
    let traffic = stage.legitimate("delete a resource through Argo CD's server", || {
        argo.shell.run("argocd app delete-resource by-hand --kind ConfigMap --resource-name wanted").ok();
        argo.stage.until_gone(&[&wanted]);
    });
    let about = "The UI and the CLI delete a wanted object through argocd-server, with no operation recorded.";
    traffic.keep("ConfigMap/wanted", "allow", "delete-through-server", about);
    stage.legitimate("delete an app without its objects, then the objects", || {
        argo.sync(&app).unwrap();
        argo.shell.run("argocd app delete by-hand --cascade=false --yes").ok();
        argo.stage.until_gone(&[&app]);
        argo.shell.run("kubectl -n by-hand delete configmap wanted").ok();
    });
}

fn automated(argo: &Argo) {
    let (ns, stage) = (In("automated"), &argo.stage);
    argo.api().namespace("team");
    argo.api().put(&ns.namespace());
    for home in ["argocd", "team"] {
        let (stays, goes) = (ns.config("stays"), ns.config("goes"));
        let app = automatic(&argo.manifest("automated", ns)).set("/metadata/namespace", home);
        argo.wait_until_synced(&argo.declare(&app, &[&stays, &goes]));
        let traffic = stage.legitimate(&format!("automated prune by an Application in {home}"), || {
            argo.commit(&app, &[&stays]);
            argo.wait_until_synced(&app);
            argo.stage.until_gone(&[&goes]);
        });
        let about = format!("An automated sync of an Application in the namespace {home} prunes.");
        traffic.keep("ConfigMap/goes", "allow", &format!("automated-prune-{home}"), &about);
        stage.legitimate(&format!("delete an automated Application in {home}"), || argo.remove(&app, &[&stays]));
    }
}

fn moves(argo: &Argo) {
    let (ns, stage) = (In("moves"), &argo.stage);
    let (ours, theirs, moved) = (ns.config("ours"), ns.config("theirs"), ns.config("moved"));
    let (from, to) = (argo.install("from", ns, &[&ours, &moved]), argo.install("to", ns, &[&theirs]));
    let before = uid(&argo.stage, &moved);
    stage.legitimate("move an object, the new app first", || {
        argo.deploy(&to, &[&theirs, &moved]).unwrap();
        argo.deploy(&from, &[&ours]).unwrap();
        assert_eq!(uid(&argo.stage, &moved), before);
    });
    argo.wait_until_synced(&from);
    stage.legitimate("prune the moved object from its new app", || {
        argo.deploy(&to, &[&theirs]).unwrap();
        argo.stage.until_gone(&[&moved]);
    });
    stage.legitimate("delete one of two apps in a namespace", || argo.remove(&from, &[&ours]));
    argo.remove(&to, &[&theirs]);
}

fn deleting(argo: &Argo) {
    let (ns, stage) = (In("deleting"), &argo.stage);
    let (web, service) = (ns.deployment("web"), ns.service("web"));
    for propagation in ["foreground", "background"] {
        let app = argo.install("deleting", ns, &[&web, &service]);
        argo.api().put(&app.set("/metadata/finalizers", json!([format!("{CASCADE}/{propagation}")])));
        let traffic = stage.legitimate(&format!("delete an app in the {propagation}"), || {
            argo.remove(&app, &[&web, &service]);
        });
        let about = format!("An Application's finalizer deletes its objects in the {propagation}.");
        traffic.keep("Deployment/web", "allow", &format!("delete-app-{propagation}"), &about);
    }
    let kept = ns.config("kept").annotated(OPTIONS, "Delete=false");
    let app = argo.install("deleting", ns, &[&web, &kept]);
    stage.legitimate("delete an app with the CLI, then what Delete=false has left", || {
        argo.shell.run("argocd app delete deleting --yes").ok();
        argo.stage.until_gone(&[&web, &app]);
        argo.shell.run("kubectl -n deleting delete configmap kept").ok();
    });
}

fn containers(argo: &Argo) {
    let (ns, stage) = (In("containers"), &argo.stage);
    let (home, other) = (In("default"), In("containers-2"));
    let (anchor, namespace, config) = (home.config("anchor"), ns.namespace(), ns.config("inside"));
    let (crd, widget) = (widget_crd(), ns.widget("one"));
    let app = argo.install("containers", home, &[&anchor, &namespace, &config, &crd, &widget]);
    argo.wait_until_synced(&app);
    let traffic = stage.legitimate("prune a CRD's instances, then delete the CRD by hand", || {
        argo.deploy(&app, &[&anchor, &namespace, &config]).unwrap();
        argo.stage.until_gone(&[&widget]);
        argo.wait_until_synced(&app);
        argo.shell.run("kubectl delete crd widgets.example.com").ok();
    });
    let about = "Argo CD does not mark a CRD, and so never prunes one: a user deletes it once it has left the source.";
    traffic.keep("CustomResourceDefinition/widgets.example.com", "allow", "crd-by-hand", about);
    argo.wait_until_synced(&app);
    let traffic = stage.legitimate("prune a Namespace with its contents", || {
        argo.deploy(&app, &[&anchor]).unwrap();
        argo.stage.until_gone(&[&namespace]);
    });
    traffic.keep("Namespace/containers", "allow", "prune-namespace", "One sync prunes a Namespace and its contents.");
    let namespace = other.namespace();
    argo.deploy(&app, &[&anchor, &namespace, &other.config("inside")]).unwrap();
    stage.legitimate("delete an app that holds its Namespace", || argo.remove(&app, &[&anchor, &namespace]));
}

fn app_of_apps(argo: &Argo) {
    let (ns, stage) = (In("family"), &argo.stage);
    let [(first, one), (second, two), (third, three)] = ["first", "second", "third"].map(|name| {
        let (child, config) = (automatic(&argo.manifest(name, ns)), ns.config(name));
        argo.commit(&child, &[&config]);
        (child, config)
    });
    let namespace = ns.namespace();
    let root = argo.install("root", In("argocd"), &[&namespace, &first, &second, &third]);
    for app in [&first, &second, &third, &root] {
        argo.wait_until_synced(app);
    }
    let traffic = stage.legitimate("an app of apps prunes a child", || {
        argo.deploy(&root, &[&namespace, &second, &third]).unwrap();
        argo.stage.until_gone(&[&first, &one]);
    });
    traffic.keep("Application/first", "allow", "prune-child-app", "An app of apps prunes a child.");
    let traffic = stage.legitimate("delete an app of apps that holds its children's Namespace", || {
        argo.remove(&root, &[&second, &third, &two, &three, &namespace]);
    });
    let about = "An app of apps is deleted with the Namespace that its children deploy into.";
    traffic.keep("Namespace/family", "allow", "delete-app-of-apps-namespace", about);
    traffic.keep("Application/second", "allow", "delete-app-of-apps", "An app of apps is deleted with its children.");
}
