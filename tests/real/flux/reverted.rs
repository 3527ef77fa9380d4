//! `undo restore --replace` under Flux.

use serde_json::json;

use super::Flux;
use super::helm::{Release, values};
use super::kustomization::Kustomization;
use crate::objects::with;
use crate::reverted::{UNDO, play};
use crate::stage::Stage;

#[test]
fn the_claims_are_swapped_under_a_kustomization_and_under_a_helm_release() {
    let flux = Flux::install(Stage::with_pods_and_volumes);
    let stage = &flux.stage;
    stage.guard_on(UNDO);
    let shell = stage.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
    // Each would take a suspension back at once.
    let eager = |owner| with(with(owner, "/spec/interval", "2s"), "/spec/suspend", false);

    stage.api().namespace("plain");
    let child = Kustomization::declare(&flux, "flux-system", "plain");
    child.commit(&[]);
    let root = Kustomization::create(&flux, "root", &[eager(child.object.clone())]);
    root.configure(&json!({"interval": "2s"}));
    play(stage, &shell, "plain", &[&child.object, &root.object], |objects| drop(child.commit(objects)));

    stage.api().namespace("charted");
    let release = Release::declare(&flux, "charted", "shop", &[]);
    let impatient = json!({"disableWait": true});
    let manifest =
        with(with(eager(release.object.clone()), "/spec/install", impatient.clone()), "/spec/upgrade", impatient);
    let manifest = with(manifest, "/spec/driftDetection", json!({"mode": "enabled"}));
    let parent = Kustomization::create(&flux, "releases", std::slice::from_ref(&manifest));
    play(stage, &shell, "charted", &[&release.object, &parent.object], |objects| {
        parent.commit(&[with(manifest.clone(), "/spec/values", values(objects)["values"].take())]);
    });
}
