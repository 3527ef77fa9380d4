//! A LoadBalancer's address that is not reserved.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testkit::{Guard, Helm, PooledPlane, crds, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{namespace, service, with_finalizer};
use crate::support::records::{flux_marked, kustomization};
use crate::support::{GCGUARD, Site, shipped_guard};

fn load_balancer(namespace: &str) -> Value {
    let mut service = service(namespace, "web");
    service["spec"]["type"] = "LoadBalancer".into();
    service["spec"]["allocateLoadBalancerNodePorts"] = false.into();
    service
}

fn address() -> Value {
    json!({"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}})
}

fn live_reads(guard: &Guard) -> BTreeSet<String> {
    guard.metrics().lines().filter(|line| line.starts_with("gcguard_live_reads")).map(String::from).collect()
}

#[test]
fn an_upgrade_that_drops_an_address_is_told_so_by_its_plan_and_by_a_warning_and_passes() {
    let Some(site) = Site::guarded("address") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V3, "secret")) else { return };
    let here = &site.namespace;
    let web = load_balancer(here);
    let settings = site.config_map("settings");
    releases.deploy("web", &[&web, &settings], "").ok();
    site.api.set_status(&web, &address());

    let plan = format!("gcguard plan --owner helm/web -n {here} -f - {}", site.policy_flag());
    let plan = site.shell.run_with_input(&plan, &format!("{settings}\n")).ok();
    assert!(plan.contains("warn [data-loss]") && plan.contains("its address 203.0.113.7"), "{plan}");
    let warning = site.api.dry_delete(&namespace(here)).warnings().concat();
    assert!(warning.contains("[data-loss]") && warning.contains("203.0.113.7"), "{warning}");

    let upgrade = releases.deploy("web", &[&settings], "");
    assert!(upgrade.is_ok() && upgrade.stderr.contains("will give up its address 203.0.113.7"), "{}", upgrade.text());
    assert!(site.api.is_gone(&web));
    site.assert_no_denial();
}

#[test]
fn an_owner_s_address_is_named_by_explain_and_its_deletes_cost_no_read() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    crds::install_all(api);
    api.namespace("shop");
    let web = api.apply(&flux_marked(load_balancer("shop"), "shop", "app"), "fieldManager=kustomize-controller").ok();
    api.set_status(&web, &address());
    let owner =
        api.put(&with_finalizer(kustomization("shop", "app", std::slice::from_ref(&web)), "finalizers.fluxcd.io"));
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let explained = shell.run("gcguard explain kustomization/app -n shop").ok();
    assert!(explained.contains("is lost with its Service: 203.0.113.7 (Service shop/web)."), "{explained}");

    api.delete(&owner).ok();
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);
    wait_until("the owner is indexed", || guard.metrics().contains(r#"kind="Kustomization"} 1"#));
    let before = live_reads(&guard);
    let answer = api.as_service_account("flux-system", "kustomize-controller").delete(&web);
    assert!(answer.is_ok() && answer.warnings().concat().contains("[data-loss]"), "{answer:?}");
    assert_eq!(live_reads(&guard), before);
}
