//! What Kusion rightly deletes and removes.

use serde_json::{Value, json};

use super::project::{INJECTED, Project, inject_labels, is_real_write};
use crate::objects::widget_crd;

use crate::shapes::{Edit, In};
use crate::stage::Stage;

#[test]
fn removing_its_own_metadata_is_never_denied() {
    let (stage, ns) = (&Stage::start("kusion"), In("own"));
    inject_labels(stage);
    stage.guard_on("");
    let project = Project::new(stage);
    let web = ns.service("web").labelled("app", "web").annotated("team", "shop");
    let apply = |object: &Value| {
        project.apply(&[&ns.namespace(), object]).ok();
        stage.api().get(object).ok()["metadata"].take()
    };
    apply(&web.labelled("tier", "front"));
    let traffic = stage.legitimate("drop a label that the create set", || {
        assert_eq!(apply(&web)["labels"], json!({"app": "web", INJECTED: "true"}));
    });
    let about = "Kusion drops a label of its own, and leaves the webhook's.";
    traffic.keep_where(is_real_write, "allow", "own-label-dropped", about);
    let owner = json!([{"apiVersion": "v1", "kind": "Namespace", "name": "own", "uid": stage.api().get(&ns.namespace()).ok()["metadata"]["uid"]}]);
    for (what, pointer, value) in [
        ("label", "/metadata/labels/later", json!("yes")),
        ("annotation", "/metadata/annotations/later", json!("yes")),
        ("finalizer", "/metadata/finalizers", json!(["example.com/hold"])),
        ("owner-reference", "/metadata/ownerReferences", owner),
    ] {
        apply(&web.set(pointer, value));
        let traffic = stage.legitimate(&format!("drop the {what} that an update set"), || {
            assert_eq!(json!({"metadata": apply(&web)}).pointer(pointer), None);
        });
        let about = format!("Kusion drops the {what} that it added in an earlier apply.");
        traffic.keep_where(is_real_write, "allow", &format!("later-{what}-dropped"), &about);
    }
    stage.legitimate("update beside another writer's label", || {
        project.shell.run("kubectl -n own label service web oncall=shop").ok();
        assert_eq!(apply(&web.set("/spec/ports/0/port", 81))["labels"]["oncall"], "shop");
    });
    stage.legitimate("remove the webhook's label with kubectl", || {
        project.shell.run(&format!("kubectl -n own label service web {INJECTED}-")).ok();
    });

    let web = ns.deployment("web");
    apply(&web.annotated("team", "shop"));
    let traffic = stage.legitimate("drop a Deployment's last annotation", || {
        stage.until("the Deployment has a revision", || stage.api().get(&web).body.contains("/revision\":\""));
        assert!(apply(&web)["annotations"]["team"].is_null());
    });
    let about =
        "Kusion drops its last annotation by removing the map, with the revision that the controller writes again.";
    traffic.keep_where(is_real_write, "allow", "last-annotation-dropped", about);
}

#[test]
fn deleting_what_left_the_spec_is_never_denied() {
    let (stage, ns, other) = (&Stage::start("kusion"), In("shop"), In("extra"));
    stage.guard_on("");
    let (api, project) = (stage.api(), Project::new(stage));
    let (namespace, web, settings, secret) =
        (ns.namespace(), ns.deployment("web"), ns.config("settings"), ns.secret("token"));
    let (crd, widget) = (widget_crd(), ns.widget("one"));
    let (extra, inside, renamed) = (other.namespace(), other.config("inside"), ns.config("renamed"));
    project.apply(&[&namespace, &web, &crd, &extra, &inside, &settings, &secret]).ok();
    project.apply(&[&namespace, &web, &crd, &widget, &extra, &inside, &settings, &secret]).ok();
    let shrink = |what: &str, objects: &[&Value], gone: &Value| {
        stage.legitimate(what, || {
            project.apply(objects).ok();
            stage.until("the object is gone", || api.is_gone(gone));
        })
    };
    shrink("remove a resource", &[&namespace, &web, &crd, &widget, &extra, &inside, &settings], &secret).keep(
        "Secret/token",
        "allow",
        "prune",
        "Kusion deletes what has left its spec.",
    );
    shrink("rename an object", &[&namespace, &web, &crd, &widget, &extra, &inside, &renamed], &settings);
    shrink("remove a Namespace with its contents", &[&namespace, &web, &crd, &widget], &extra);
    shrink("remove a CRD with its instance", &[&namespace, &web], &crd);
    let traffic = stage.legitimate("destroy", || {
        project.destroy().ok();
        stage.until("the Namespace is gone", || api.is_gone(&namespace));
    });
    traffic.keep("Namespace/shop", "allow", "destroy", "Kusion destroys a stack with its Namespace.");
}

#[test]
fn a_running_stack_is_destroyed_with_its_namespace() {
    let (stage, ns) = (&Stage::with_pods("kusion"), In("shop"));
    stage.guard_on("");
    let (api, project, namespace) = (stage.api(), Project::new(stage), ns.namespace());
    let workloads: Vec<_> =
        (0..6).map(|number| ns.deployment(&format!("web-{number}")).set("/spec/replicas", 1)).collect();
    project.apply(&[&namespace].into_iter().chain(&workloads).collect::<Vec<_>>()).ok();
    stage.until("the workloads run", || workloads.iter().all(|it| api.get(it).ok()["status"]["readyReplicas"] == 1));
    api.delete(&namespace).denied("workload-loss");
    stage.legitimate("destroy six running workloads, and then their Namespace", || {
        project.destroy().ok();
        stage.until_gone(&[&namespace]);
    });
}
