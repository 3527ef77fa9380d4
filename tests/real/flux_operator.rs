//! Flux Operator, with a ResourceSet. A FluxInstance pulls its manifests from a registry, so none is run.

use serde_json::{Value, json};

use crate::controller::{Controller, install_crds};
use crate::objects::{
    annotated, condition, config_map, deployment, immutable, name, namespace, object, service, uids, with,
};
use crate::path_from;
use crate::stage::Stage;

fn resource_set(name: &str, resources: &[&Value]) -> Value {
    with(object("fluxcd.controlplane.io/v1", "ResourceSet", "default", name), "/spec/resources", json!(resources))
}

/// Stores the set, and waits for the end of the pass over it.
#[track_caller]
fn apply(stage: &Stage, set: &Value) {
    let generation = stage.api().put(set)["metadata"]["generation"].take();
    stage.until("the ResourceSet is ready", || {
        let set = stage.api().get(set).json();
        let ready = condition(&set, "Ready");
        ready["status"] == "True"
            && ready["observedGeneration"] == generation
            && condition(&set, "Reconciling").is_null()
    });
}

fn start() -> (Stage, Controller) {
    let (binary, crds) = (path_from("GCGUARD_FLUX_OPERATOR"), path_from("GCGUARD_FLUX_OPERATOR_CRDS"));
    let stage = Stage::start("fluxoperator");
    install_crds(&stage, &crds);
    let flags = ["--web-server-port=0", "--enable-leader-election=false"];
    let operator = Controller::new(&stage, binary, "flux-system", "flux-operator", &flags);
    operator.start();
    stage.guard_on("");
    (stage, operator)
}

#[test]
fn a_resource_set_is_guarded_and_does_its_own_work() {
    let (stage, _operator) = start();
    let api = stage.api();

    let (home, web, front) = (namespace("shop"), deployment("shop", "web"), service("shop", "front"));
    let forced = |colour| annotated(immutable("shop", "fixed", colour), "fluxcd.controlplane.io/force", "enabled");
    let shop = resource_set("shop", &[&home, &web, &front, &forced("blue")]);
    apply(&stage, &shop);
    stage.until_denied("tracked-object", || drop(api.delete(&web).denied("tracked-object"))).keep(
        "Deployment/web",
        "deny tracked-object",
        "hand-delete",
        "A person deletes what a ResourceSet wants.",
    );

    let dropped = stage.legitimate("drop a resource", || {
        apply(&stage, &resource_set("shop", &[&home, &web, &forced("blue")]));
        stage.until_gone(&[&front]);
    });
    dropped.keep("Service/front", "allow", "prune", "A ResourceSet prunes what was taken out of it.");
    stage.legitimate("change an immutable object by force", || {
        apply(&stage, &resource_set("shop", &[&home, &web, &forced("red")]));
        assert_eq!(api.get(&forced("red")).ok()["data"]["colour"], "red");
    });

    // The last one to apply has its labels on the object, and prunes it though the first still wants it.
    let (shared, own) = (config_map("shop", "shared"), config_map("shop", "own"));
    apply(&stage, &resource_set("first", &[&shared]));
    apply(&stage, &resource_set("second", &[&shared, &own]));
    let before = uids(api, std::slice::from_ref(&shared));
    let refused = stage.until_denied("shared-object", || drop(api.put(&resource_set("second", &[&own]))));
    refused.keep("ConfigMap/shared", "deny shared-object", "shared-prune", "One set prunes what another wants.");
    refused.denial("shared-object").run(&stage.plane.shell(), "prune=disabled");
    stage.legitimate("the retry after the printed remedy", || apply(&stage, &resource_set("second", &[&own])));
    assert_eq!(uids(api, std::slice::from_ref(&shared)), before);

    for (set, objects) in [("second", vec![&own]), ("first", vec![]), ("shop", vec![&web, &home])] {
        let set = resource_set(set, &[]);
        stage.legitimate("delete a ResourceSet", || {
            api.delete(&set).ok();
            stage.until_gone(&[&set]);
            stage.until_gone(&objects);
        });
    }
}

#[test]
fn a_hashed_config_map_rolls_out_and_one_that_is_still_named_is_kept() {
    let (stage, _operator) = start();
    let settings = |hash: u32| config_map("default", &format!("settings-{hash}"));
    let web = |hash: u32| {
        let mut web = deployment("default", "web");
        let source = json!([{"configMapRef": {"name": name(&settings(hash))}}]);
        web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = source;
        web
    };
    apply(&stage, &resource_set("shop", &[&settings(1), &web(1)]));
    for hash in 2..=4 {
        let rolled = stage.legitimate("roll out a hashed ConfigMap", || {
            apply(&stage, &resource_set("shop", &[&settings(hash), &web(hash)]));
            stage.until_gone(&[&settings(hash - 1)]);
        });
        if hash == 2 {
            let about = "A ResourceSet prunes a hashed ConfigMap, after it has given the Deployment the next one.";
            rolled.keep("ConfigMap/settings-1", "allow", "hashed-rollout", about);
        }
    }

    let before = uids(stage.api(), &[settings(4)]);
    let refused = stage.until_denied("in-use", || drop(stage.api().put(&resource_set("shop", &[&web(4)]))));
    let about = "A ResourceSet prunes a ConfigMap that its Deployment still names.";
    refused.keep("ConfigMap/settings-4", "deny in-use", "in-use", about);
    apply(&stage, &resource_set("shop", &[&settings(4), &web(4)]));
    assert_eq!(uids(stage.api(), &[settings(4)]), before);
    stage.legitimate("drop a ConfigMap with its Deployment", || {
        apply(&stage, &resource_set("shop", &[&service("default", "front")]));
        stage.until_gone(&[&settings(4), &web(4)]);
    });
}
