//! An upgrade that lowers the replicas of a StatefulSet with `whenScaled: Delete`.

use serde_json::{Value, json};
use testkit::wait_until;

use super::Offline;
use crate::support::Site;
use crate::support::helm::{Flavour, Releases, with_each_helm};
use crate::support::objects::{annotated, labelled, object, with};
use crate::support::records::{
    argo_application, argo_marked, flux_marked, helm_marked, helm_revision, kpt_marked, kustomization, resource_group,
};
use crate::support::volumes::{bound, claim, wiping_set};

fn given_up(plan: &str) -> Vec<String> {
    let plan: Value = serde_json::from_str(plan).unwrap();
    let taken = plan["scaleDowns"].as_array().unwrap().iter().flat_map(|it| it["alsoDeletes"].as_array().unwrap());
    taken.map(|taken| taken["object"]["name"].as_str().unwrap().to_owned()).collect()
}

with_each_helm!(plan_shows_the_claims_that_helm_then_takes_and_the_last_is_refused);
fn plan_shows_the_claims_that_helm_then_takes_and_the_last_is_refused(flavour: Flavour) {
    let Some(site) = Site::guarded("plan-scale") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let here = &site.namespace;
    let claims = [0, 1, 2].map(|ordinal| bound(site.api, claim(here, &format!("data-db-{ordinal}"))));
    let deploy = |replicas| releases.deploy("db", &[&wiping_set(here, replicas)], "");
    let plan = |replicas, format: &str| {
        releases.shell.write("next.json", json!({"objects": [wiping_set(here, replicas)]}).to_string());
        let plan = format!("gcguard plan --owner helm/db -n {here} -f - -o {format} {}", site.policy_flag());
        releases.shell.run(&format!("helm template db ./chart -n {here} -f next.json | {plan}"))
    };
    deploy(3).ok();
    wait_until("the last member is made", || site.api.is_intact(&object("v1", "Pod", here, "db-2")));
    assert!(plan(4, "text").ok().contains("would delete nothing."));

    let volume = site.name("data-db-2");
    let text = plan(2, "text").ok();
    assert!(text.contains("would delete 1 claim by scaling down, which wipes 1 volume."), "{text}");
    let taken = format!("PersistentVolume {volume} and PersistentVolumeClaim {here}/data-db-2");
    let markdown = plan(2, "markdown").ok();
    let row = format!("| allow | `StatefulSet {here}/db, scaled from 3 to 2` |  | `{taken}` |");
    assert!(text.contains(&taken) && markdown.contains(&row), "{text}{markdown}");
    assert_eq!(given_up(&plan(2, "json").ok()), [&volume, "data-db-2"]);
    site.set_pods("Running");
    deploy(2).ok();
    site.api.wait_until_gone(&claims[2]);

    plan(0, "text").denied("unsafe-release");
    deploy(0).denied("unsafe-release").names(&["data-loss", "no member"]);
    assert!(releases.status("db") == "deployed" && claims[..2].iter().all(|claim| site.api.is_intact(claim)));
}

/// Two claims of the set `db`. The volume of the first is retained.
fn disks() -> Vec<Value> {
    let disk = |(ordinal, policy): (usize, &str)| {
        let name = format!("disk-{ordinal}");
        let spec = json!({"persistentVolumeReclaimPolicy": policy});
        let claim = with(claim("shop", &format!("data-db-{ordinal}")), "spec", json!({"volumeName": name}));
        [
            with(claim, "status", json!({"phase": "Bound"})),
            with(object("v1", "PersistentVolume", "", &name), "spec", spec),
        ]
    };
    ["Retain", "Delete"].into_iter().enumerate().flat_map(disk).collect()
}

#[test]
fn each_tool_s_plan_shows_a_scale_down_and_only_the_volumes_that_are_wiped() {
    let live = [annotated(wiping_set("shop", 2), "gcguard.dev/owner", "team")];
    let set = || live[0].clone();
    let of_flux = kustomization("shop", "db", &live);
    let resource_set = object("fluxcd.controlplane.io/v1", "ResourceSet", "shop", "db");
    let of_vela = |it| labelled(labelled(it, "app.oam.dev/name", "db"), "app.oam.dev/namespace", "shop");
    let entry = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "namespace": "shop", "name": "db"});
    let tracker = json!({"type": "versioned", "applicationGeneration": 1, "managedResources": [entry]});
    let tracker = with(object("core.oam.dev/v1beta1", "ResourceTracker", "", "db-v1-shop"), "spec", tracker);
    let mut app =
        with(object("core.oam.dev/v1beta1", "Application", "shop", "db"), "spec", json!({"components": [{}]}));
    app["metadata"]["generation"] = 1.into();
    for (tool, state) in [
        ("helm", vec![helm_marked(set(), "shop", "db"), helm_revision("shop", "db", 1, "deployed", &live)]),
        ("fluxoperator", vec![set(), with(resource_set, "status", of_flux["status"].clone())]),
        ("flux", vec![flux_marked(set(), "shop", "db"), of_flux]),
        ("argocd", vec![argo_marked(set(), "shop", "db"), argo_application("shop", "db", &live)]),
        ("kpt", vec![kpt_marked(set(), "shop", "db"), resource_group("shop", "db", &live)]),
        ("kubevela", vec![of_vela(set()), of_vela(tracker), app]),
    ] {
        let cluster = Offline::of(&[state, disks()].concat());
        let plan = |set: Value| {
            let output = cluster.run(&format!("--owner {tool}/db -f - -o json"), &json!([set]).to_string());
            (output.code, given_up(&output.stdout).join(" "))
        };
        assert_eq!(plan(wiping_set("", 2)), (Some(0), String::new()), "{tool}");
        assert_eq!(plan(wiping_set("", 1)), (Some(0), "disk-1 data-db-1".into()), "{tool}");
        assert_eq!(plan(wiping_set("", 0)), (Some(1), "disk-1 data-db-0 data-db-1".into()), "{tool}");
        let mut retaining = wiping_set("", 0);
        retaining["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] = "Retain".into();
        assert_eq!(plan(retaining), (Some(0), String::new()), "{tool}");
    }
}
