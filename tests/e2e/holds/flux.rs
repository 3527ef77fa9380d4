//! The test plays kustomize-controller, in the order of its calls.

use serde_json::{Value, json};
use testkit::Response;

use super::{Pair, running};
use crate::support::objects::{config_map, deployment, name_of};
use crate::support::records::{flux_marked, kustomization, reconciling};
use crate::support::volumes::{bound, claim, retain};

#[test]
fn once_its_claim_is_refused_the_rest_of_a_run_is_refused_by_either_replica() {
    let Some(pair) = Pair::start("rules: {foreign-prune: disabled}") else { return };
    let api = pair.api();
    let marked = |object| flux_marked(object, "shop", "app");
    let data = bound(api, marked(claim("shop", "data")));
    let [web, settings, old] =
        [running(deployment("shop", "web", "shop:1")), config_map("shop", "settings"), config_map("shop", "old")]
            .map(|object| api.put(&marked(object)));
    let owner = kustomization("shop", "app", &[data.clone(), web.clone(), settings.clone(), old.clone()]);
    let run = |dropped: &[&Value]| -> Vec<Response> {
        api.put(&reconciling(owner.clone()));
        api.put(&kustomization("shop", &format!("last-{}", fastrand::u32(..)), &[]));
        pair.wait_until_indexed(&[super::teardown::KUSTOMIZATIONS]);
        let controller = api.as_service_account("flux-system", "kustomize-controller");
        let delete = |(turn, object): (usize, &&Value)| {
            pair.take_turns(turn);
            controller.delete(object)
        };
        let answers = dropped.iter().enumerate().map(delete).collect();
        api.put(&owner);
        answers
    };
    let answers = run(&[&data, &web, &settings]);
    answers[0].denied("data-loss");
    answers[1].denied("mass-prune").names(&["Deployment shop/web", "same run"]);
    answers[2].denied("mass-prune");

    assert!(run(&[&old])[0].is_ok(), "the claim is back in the source");
    retain(
        api,
        &json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": data["spec"]["volumeName"]}}),
    );
    assert!(run(&[&data, &web, &settings]).iter().all(Response::is_ok));
}

#[test]
fn the_status_write_with_which_old_flux_would_forget_a_held_child_is_refused() {
    let Some(pair) = Pair::start("") else { return };
    let (child, settings) = (kustomization("shop", "child", &[]), config_map("shop", "settings"));
    let both = [child.clone(), settings.clone()];
    let write = |refused: &Value, refusal: &str, inventory: &[Value]| {
        let root = pair.api().put(&kustomization("shop", "root", &both));
        let name = format!("{}/shop/{}", refused["kind"].as_str().unwrap(), name_of(refused));
        let message = format!("delete failed, errors: {name} delete failed: admission webhook {refusal} Words.;");
        let mut status = kustomization("shop", "root", inventory)["status"].take();
        status["conditions"] =
            json!([{"type": "Ready", "status": "False", "reason": "PruneFailed", "message": message}]);
        let path = format!("{}/status", pair.api().path(&root));
        pair.api().send("PATCH", &path, "application/merge-patch+json", &json!({ "status": status }))
    };
    let by = |rule: &str| format!(r#""ordinary.gcguard.dev" denied the request: [{rule}]"#);
    write(&child, &by("mass-teardown"), &[]).denied("mass-teardown").names(&["to make it try again"]);
    write(&child, &by("data-loss"), &[]).denied("data-loss");
    write(&settings, &by("mass-prune"), &[]).denied("mass-prune");
    // From 1.9, Flux keeps what was refused.
    write(&child, &by("mass-teardown"), std::slice::from_ref(&child)).ok();
    write(&settings, &by("protected"), &[]).ok();
    write(&child, r#""policy.example.com" denied the request: [mass-teardown]"#, &[]).ok();
}
