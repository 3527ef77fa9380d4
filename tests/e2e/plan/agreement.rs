//! On a real cluster, `plan` says what the real Helm then does.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testkit::{Helm, wait_until, yaml};

use super::outcome;
use crate::support::helm::{Flavour, Releases, hook, with_each_helm};
use crate::support::objects::{
    annotated, kind_of, name_of, object, protected, reading, service, widget, widget_crd, with,
};
use crate::support::records::{flux_marked, kustomization, reconciling};
use crate::support::{Site, setting, wait_until_guarded};

/// Some of a dozen objects, with the marks and references that decide their fate.
fn source(site: &Site, random: &mut fastrand::Rng) -> Vec<Value> {
    let here = &site.namespace;
    let share = random.choice([0.1, 0.7, 0.9, 0.9]).unwrap();
    let mut objects: Vec<Value> = (0..7).map(|number| site.config_map(&format!("part-{number}"))).collect();
    objects[0] = annotated(objects[0].clone(), "helm.sh/resource-policy", "keep");
    objects[1]["metadata"].as_object_mut().unwrap().remove("namespace");
    let named = format!("part-{}", random.usize(2..4));
    objects.extend([reading(here, "web", &named), service(here, "web"), widget_crd(here)]);
    objects.push(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &site.name("reader")));
    objects.retain(|_| random.f64() < share);
    let listed = objects.split_off(objects.len().saturating_sub(2));
    let list = json!({"apiVersion": "v1", "kind": "List", "metadata": {}, "items": listed});
    objects.extend((!listed.is_empty()).then_some(list));
    objects.push(hook(site.config_map("hook"), "pre-upgrade", "before-hook-creation"));
    objects.push(site.config_map("always"));
    objects
}

/// What exists of all that a source can hold, as `plan` names it.
fn present(site: &Site) -> BTreeSet<String> {
    let here = &site.namespace;
    let mut all: Vec<Value> = (0..7).map(|number| site.config_map(&format!("part-{number}"))).collect();
    all.extend([reading(here, "web", ""), service(here, "web"), widget_crd(here), site.config_map("always")]);
    all.push(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &site.name("reader")));
    let title = |it: &Value| match it["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{} {namespace}/{}", kind_of(it), name_of(it)),
        None => format!("{} {}", kind_of(it), name_of(it)),
    };
    all.iter().filter(|it| site.api.is_intact(it)).map(title).collect()
}

fn widgets(crd: &Value) -> String {
    format!("/apis/{}/v1/widgets", crd["spec"]["group"].as_str().unwrap())
}

/// Gives how many of the upgrades were refused, and how many deleted something.
fn compare(site: &Site, flavour: Flavour, seed: u64) -> Option<[usize; 2]> {
    let (releases, here) = (Releases::new(site, flavour)?, &site.namespace);
    let (mut random, mut tally) = (fastrand::Rng::with_seed(seed), [0; 2]);
    releases.deploy("web", &source(site, &mut fastrand::Rng::with_seed(0)).iter().collect::<Vec<_>>(), "").ok();
    for round in 0..setting("GCGUARD_TEST_PLANS", 12) {
        let (crd, instance) = (widget_crd(here), widget(here, here, "orders"));
        if site.api.is_intact(&crd) {
            wait_until("the CRD is served", || site.api.get_path(&format!("{}?limit=1", widgets(&crd))).is_ok());
            drop(if random.u8(..4) == 0 { site.api.create(&instance) } else { site.api.delete(&instance) });
        }
        let label = if random.u8(..6) == 0 { json!("true") } else { Value::Null };
        drop(
            site.api
                .patch(&site.config_map("part-6"), &json!({"metadata": {"labels": {"gcguard.dev/protect": label}}})),
        );
        let objects = source(site, &mut random);
        releases.shell.write("values.json", json!({"objects": objects}).to_string());
        let plan = format!("gcguard plan --owner helm/web -n {here} -f - -o json {}", site.policy_flag());
        let (code, mut steps) = outcome(&releases.helm(&format!("template web ./chart -f values.json | {plan}")));
        let (before, lines) = (present(site), site.audit().len());
        let upgrade = releases.deploy("web", &objects.iter().collect::<Vec<_>>(), "");

        let denials = site.audit().split_off(lines).into_iter().filter(|line| line["verdict"] == "deny");
        let mut happened: BTreeSet<String> = before.difference(&present(site)).cloned().collect();
        let mut refused = BTreeSet::new();
        for line in denials {
            let [kind, namespace, name] =
                ["kind", "namespace", "name"].map(|field| line["object"][field].as_str().unwrap());
            let title = format!("{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" });
            if refused.insert(title.clone()) {
                happened.insert(format!("{title} {}", line["rule"].as_str().unwrap()));
            }
        }
        match steps.iter().position(|step| step.contains("sh.helm.release")) {
            Some(_) if steps[0].ends_with(" unsafe-release") => steps.truncate(1),
            opening => drop(opening.map(|place| steps.remove(place))),
        }
        let about = format!("seed {seed}, round {round}: {}", upgrade.text());
        assert_eq!(steps.iter().cloned().collect::<BTreeSet<_>>(), happened, "{about}");
        assert_eq!(code, i32::from(!refused.is_empty()), "{about}");
        tally[usize::from(code == 0)] += usize::from(!steps.is_empty());
        if !site.api.is_intact(&crd) {
            site.api.wait_until_gone(&crd);
        }
    }
    Some(tally)
}

with_each_helm!(a_plan_agrees_with_the_upgrade);
fn a_plan_agrees_with_the_upgrade(flavour: Flavour) {
    // Refused as a whole, and an object at a time.
    for (place, name) in (0..).zip(["planned", "halfway"]) {
        let Some(site) = Site::guarded(name) else { return };
        let seed = setting("GCGUARD_TEST_SEED", 1) * 4 + place * 2 + u64::from(flavour.0 == Helm::V4);
        let Some([refused, deleting]) = compare(&site, flavour, seed) else { return };
        assert!(refused > 0 && deleting > 0, "the seed {seed} tries too little: {refused} and {deleting}");
    }
}

/// The first block of the manual's page that has this text.
fn documented(text: &str) -> &'static str {
    let mut blocks = include_str!("../../../docs/plan.md").split("```").skip(1).step_by(2);
    blocks.find(|block| block.contains(text)).unwrap().split_once('\n').unwrap().1
}

#[test]
fn the_documented_role_is_enough_and_less_is_never_a_pass() {
    let Some(site) = Site::unguarded("reader") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V4, "secret")) else { return };
    let (here, settings) = (&site.namespace, site.config_map("settings"));
    releases.deploy("web", &[&settings, &protected(site.config_map("keys")), &service(here, "web")], "").ok();
    let account = site.plane.kubeconfig_for(here, "plan");
    let shell = site.plane.shell().with_program("gcguard", crate::support::GCGUARD).with_env("KUBECONFIG", account);
    let plan = |objects: &[&Value]| {
        shell.run_with_input(
            &format!("gcguard plan --owner helm/web -n {here} -f - -o json"),
            &json!(objects).to_string(),
        )
    };
    let role = with(yaml(documented("kind: ClusterRole")), "metadata", json!({"name": here}));
    site.api.put(&with(role.clone(), "rules", json!([])));
    site.api.grant(here, &format!("system:serviceaccount:{here}:plan"));
    let blind = plan(&[&settings]);
    assert!(blind.code == Some(2) && blind.stderr.contains("RBAC"), "{}", blind.text());

    site.api.put(&role);
    wait_until("the role is in effect", || plan(&[&settings]).code == Some(1));
    assert_eq!(
        outcome(&plan(&[&settings])).1[1..],
        [format!("ConfigMap {here}/keys protected"), format!("Service {here}/web")]
    );
    assert_eq!(outcome(&plan(&[&settings, &site.config_map("keys")])), (0, vec![format!("Service {here}/web")]));
}

/// Flux can change an immutable ConfigMap only by deleting it, so that delete is no prune.
#[test]
fn explain_and_plan_read_from_the_cluster_whether_a_config_map_is_immutable() {
    let Some(site) = Site::guarded("immutable") else { return };
    let here = &site.namespace;
    let flux = site.api.as_service_account("flux-system", "kustomize-controller");
    for (name, is_immutable) in [("mutable", false), ("immutable", true)] {
        let map = with(site.config_map(name), "immutable", json!(is_immutable));
        let objects = [map, reading(here, name, name)].map(|object| flux_marked(object, here, name));
        for object in &objects {
            site.api.apply(object, "fieldManager=kustomize-controller").ok();
        }
        site.api.put(&reconciling(kustomization(here, name, &objects)));
        let [map, deployment] = &objects;
        wait_until_guarded(site.api, deployment);
        if is_immutable {
            flux.dry_delete(map).ok();
        } else {
            wait_until_guarded(&flux, map);
            flux.dry_delete(map).denied("in-use");
        }
        let flags = format!("-n {here} {}", site.policy_flag());
        let explain = format!(
            "gcguard explain configmap/{name} --as system:serviceaccount:flux-system:kustomize-controller {flags}"
        );
        let plan = format!("gcguard plan --owner flux/{name} -f - {flags}");
        for output in [site.shell.run(&explain), site.shell.run_with_input(&plan, &deployment.to_string())] {
            assert_eq!(output.code, Some(i32::from(!is_immutable)), "{}", output.text());
            assert_eq!(output.stdout.contains("[in-use]"), !is_immutable, "{}", output.text());
        }
    }
}
