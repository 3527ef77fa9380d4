//! What could only be refused halfway is judged at the request that begins it.

use serde_json::{Value, json};
use testkit::{Helm, PooledPlane, crds, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{
    config_map, deployment, object, owned_by, protected, widget, widget_crd, with, with_finalizer,
};
use crate::support::records::{flux_marked, kustomization};
use crate::support::volumes::{bound, claim, provision, wiping_set};
use crate::support::{Site, shipped_guard, wait_until_guarded};

#[test]
fn a_parent_is_refused_for_its_protected_child_until_that_loses_its_label_and_an_override_does_not_do() {
    let Some(site) = Site::guarded("parent") else { return };
    let here = &site.namespace;
    let children = [object("v1", "Secret", here, "key"), claim(here, "data"), deployment(here, "web", "shop:1")];
    for (n, child) in children.into_iter().enumerate() {
        let parent = site.api.put(&site.config_map(&format!("parent-{n}")));
        let between = site.api.put(&owned_by(site.config_map(&format!("between-{n}")), &parent));
        let child = site.api.put(&protected(owned_by(child, &between)));
        wait_until_guarded(site.api, &parent);
        site.api.delete_with(&parent, &json!({"propagationPolicy": "Orphan", "dryRun": ["All"]})).ok();
        site.kubectl(&format!("annotate configmap parent-{n} gcguard.dev/allow-delete=meant")).ok();
        site.api.delete(&parent).denied("protected").names(&["--cascade=orphan"]).run(&site.shell, "kubectl label");
        site.api.delete(&parent).ok();
        site.api.wait_until_gone(&child);
    }
    assert!(site.audit().iter().all(|line| line["user"]["name"] == "admin"), "the garbage collector was refused");
}

#[test]
fn a_child_of_any_kind_is_found_and_so_is_one_under_a_guardrail() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&widget_crd("any"));
    let [labelled, guarded, plain] = ["labelled", "guarded", "plain"].map(|name| api.put(&config_map("default", name)));
    api.put(&protected(owned_by(widget("any", "default", "kept"), &labelled)));
    api.put(&owned_by(object("v1", "Secret", "default", "key"), &guarded));
    api.put(&owned_by(widget("any", "default", "other"), &plain));
    let guard =
        shipped_guard().policy("guardrails: [{name: keys, kinds: [Secret], namespaces: [default]}]").start(&plane);
    guard.register(&plane);
    wait_until_guarded(api, &labelled);
    api.delete(&labelled).denied("protected").names(&["Widget default/kept"]);
    api.delete(&guarded).denied("protected").names(&["Secret default/key (guardrail keys)"]);
    api.delete(&plain).ok();
    let explained = plane.shell().with_program("gcguard", crate::support::GCGUARD).run("gcguard explain cm/labelled");
    assert!(explained.code == Some(1) && explained.stdout.contains("[protected]"), "{}", explained.text());
}

#[test]
fn a_scale_down_that_would_take_guarded_claims_is_refused_in_either_form_until_they_are_retained() {
    let Some(plane) = PooledPlane::with_controllers("statefulset-controller") else { return };
    let (api, shell) = (plane.api(), plane.shell());
    let policy = "guardrails: [{name: disks, kinds: [PersistentVolumeClaim], namespaces: [guarded]}]";
    let guard = shipped_guard().policy(policy).start(&plane);
    guard.register(&plane);
    for namespace in ["guarded", "free"] {
        api.namespace(namespace);
        api.service_account_token(namespace, "default");
        api.put(&wiping_set(namespace, 2));
        wait_until("the claims are made", || api.is_intact(&claim(namespace, "data-db-1")));
    }
    shell.run("kubectl -n free scale statefulset db --replicas=0").ok();
    shell.run("kubectl -n guarded scale statefulset db --replicas=3").ok();
    shell.run(r#"kubectl -n guarded patch statefulset db -p '{"spec": {"replicas": 1}}'"#).denied("protected");
    shell
        .run(r#"kubectl -n guarded patch statefulset db -p '{"spec": {"ordinals": {"start": 1}}}'"#)
        .denied("protected");
    let scale = "kubectl -n guarded scale statefulset db --replicas=0";
    shell.run(scale).denied("protected").names(&["guarded/data-db-0 (guardrail disks)"]).run(&shell, "kubectl patch");
    shell.run(scale).ok();
}

#[test]
fn an_upgrade_that_would_scale_a_protected_claim_away_is_refused_before_it_begins() {
    let Some(site) = Site::guarded("scaled") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V4, "secret")) else { return };
    let deploy = |replicas| releases.deploy("db", &[&wiping_set(&site.namespace, replicas)], "");
    deploy(3).ok();
    let kept = claim(&site.namespace, "data-db-1");
    wait_until("the claims are made", || site.api.is_intact(&kept));
    site.kubectl("label pvc data-db-1 gcguard.dev/protect=true").ok();
    let scale = "scale statefulset db --replicas=1 --dry-run=server";
    wait_until("the label is seen", || !site.kubectl(scale).is_ok());
    deploy(1).denied("unsafe-release").names(&["data-db-1"]);
    assert_eq!(releases.status("db"), "deployed");
    deploy(2).ok();
}

#[test]
fn a_scale_down_that_would_wipe_the_last_member_is_refused_to_people_and_upgrades_and_not_to_an_autoscaler() {
    let Some(site) = Site::guarded("last-member") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V4, "secret")) else { return };
    let deploy = |replicas| releases.deploy("db", &[&wiping_set(&site.namespace, replicas)], "");
    deploy(2).ok();
    let data = claim(&site.namespace, "data-db-0");
    wait_until("the claim is made", || site.api.is_intact(&data));
    provision(site.api, &data);
    deploy(1).ok();

    let to_zero = "scale statefulset db --replicas=0 --dry-run=server";
    let by_hand = site.kubectl(to_zero).denied("data-loss");
    site.kubectl(&format!("{to_zero} --as=system:serviceaccount:keda:keda --as-group=system:masters")).ok();
    by_hand.run(&site.shell, "allow-update");
    site.kubectl(to_zero).ok();
    site.kubectl("annotate statefulset db gcguard.dev/allow-update-").ok();

    deploy(0).denied("unsafe-release").names(&["data-db-0"]).run(&site.shell, "allow-release");
    deploy(0).ok();
}

fn deployed_by_flux(site: &Site, objects: &[Value]) -> Value {
    let owner = kustomization(&site.namespace, "app", objects);
    site.api.put(&with_finalizer(owner, "finalizers.fluxcd.io"))
}

#[test]
fn an_override_on_an_owner_lets_its_finalizer_take_the_claim() {
    let Some(site) = Site::guarded("finalizer") else { return };
    let data = bound(site.api, flux_marked(claim(&site.namespace, "data"), &site.namespace, "app"));
    let marks = flux_marked(object("v1", "PersistentVolumeClaim", &site.namespace, "data"), &site.namespace, "app");
    site.api.apply(&marks, "fieldManager=kustomize-controller").ok();
    let owner = deployed_by_flux(&site, std::slice::from_ref(&data));
    site.api.delete(&owner).denied("data-loss").run(&site.shell, "kubectl annotate");
    site.api.delete(&owner).ok();
    site.api.as_service_account("flux-system", "kustomize-controller").delete(&data).ok();
    assert_eq!(site.audited("override", "data-loss")["object"]["name"], "data");
}

#[test]
fn an_owner_is_refused_for_what_its_finalizer_would_be_refused() {
    let Some(site) = Site::guarded("halfway-owner") else { return };
    let here = &site.namespace;
    let kept = site.api.put(&protected(flux_marked(site.config_map("kept"), here, "app")));
    let owner = deployed_by_flux(&site, std::slice::from_ref(&kept));
    wait_until_guarded(site.api, &owner);
    site.api.delete(&owner).denied("protected").run(&site.shell, "kubectl label");
    site.api.dry_delete(&owner).ok();

    let Some(site) = Site::guarded("operator-owner") else { return };
    let crd = flux_marked(
        crds::schemaless(&format!("{}.example.com", site.namespace), "Widget", "Namespaced", &["v1"]),
        &site.namespace,
        "app",
    );
    site.api.install_crd(&crd);
    let instance = site.api.put(&widget(&site.namespace, &site.namespace, "one"));
    let owner = deployed_by_flux(&site, &[with(crd, "spec", Value::Null)]);
    wait_until_guarded(site.api, &owner);
    site.api.delete(&owner).denied("unsafe-release").names(&["crd-in-use"]);
    site.api.delete(&instance).ok();
    site.api.delete(&owner).ok();
}
