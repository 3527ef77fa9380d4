//! What real Helm deletes today, and what the guard makes of it.

use serde_json::Value;
use testkit::Helm;

use crate::support::helm::{Flavour, Releases, with_each_helm};
use crate::support::objects::{self, name_of, object, widget, widget_crd};
use crate::support::{Site, wait_until_guarded};

/// Release `old` holds `own` and `moved`; release `new` has since adopted `moved`.
struct Move {
    releases: Releases,
    own: Value,
    moved: Value,
}

fn adopt(site: &Site, flavour: Flavour) -> Option<Move> {
    let releases = Releases::new(site, flavour)?;
    let (own, moved) = (site.config_map("own"), site.config_map("moved"));
    releases.deploy("old", &[&own, &moved], "").ok();
    releases.deploy("new", &[&moved], releases.adopt_flags()).ok();
    Some(Move { releases, own, moved })
}

with_each_helm!(an_upgrade_may_not_drop_what_another_release_adopted, and_storage);
fn an_upgrade_may_not_drop_what_another_release_adopted(flavour: Flavour) {
    let Some(site) = Site::unguarded("drop") else { return };
    let Some(Move { releases, own, moved }) = adopt(&site, flavour) else { return };
    releases.deploy("old", &[&own], "").ok();
    assert!(site.api.is_gone(&moved), "Helm no longer has this fault");

    let Some(site) = Site::guarded("drop") else { return };
    let Some(Move { releases, own, moved }) = adopt(&site, flavour) else { return };
    let upgrade = releases.deploy("old", &[&own], "");
    let denial = site.audited_denial("shared-object");
    denial.names(&["moved", "/old", "/new"]);
    assert!(site.api.is_intact(&moved));
    match flavour.0 {
        // It forgets the object, which is just what was meant.
        Helm::V3 => drop(upgrade.ok()),
        Helm::V4 => {
            upgrade.denied("shared-object").run(&releases.shell, "helm.sh/resource-policy=keep");
            releases.deploy("old", &[&own], "").ok();
        }
    }
    assert!(site.api.is_intact(&moved));
    assert_eq!(releases.status("old"), "deployed");

    // The twin: the release that has it now may let it go.
    releases.helm("uninstall new").ok();
    assert!(site.api.is_gone(&moved));
}

with_each_helm!(an_uninstall_may_not_take_what_another_release_adopted, and_storage);
fn an_uninstall_may_not_take_what_another_release_adopted(flavour: Flavour) {
    let Some(site) = Site::unguarded("uninstall") else { return };
    let Some(Move { releases, moved, .. }) = adopt(&site, flavour) else { return };
    releases.helm("uninstall old").ok();
    assert_eq!(site.api.is_intact(&moved), releases.skips_unmarked());

    let Some(site) = Site::guarded("uninstall") else { return };
    let Some(Move { releases, own, moved }) = adopt(&site, flavour) else { return };
    assert_eq!(releases.helm("uninstall old").is_ok(), releases.skips_unmarked());
    assert!(site.api.is_intact(&moved) && site.api.is_gone(&own));

    if releases.skips_unmarked() {
        site.assert_no_denial();
    } else {
        // Helm would try the object again for ever, so the way out drops what is left of the release.
        site.audited_denial("shared-object").run(&releases.shell, "owner=helm");
    }
    assert!(releases.helm("status old").text().contains("not found"));
    assert!(site.api.is_intact(&moved));
    releases.helm("uninstall new").ok();
    assert!(site.api.is_gone(&moved));
}

/// An operator's release with a CRD, and an instance that someone else made.
fn operator(site: &Site, flavour: Flavour) -> Option<(Releases, Value)> {
    let releases = Releases::new(site, flavour)?;
    releases.deploy("operator", &[&site.config_map("operator"), &widget_crd(&site.namespace)], "").ok();
    Some((releases, site.api.put(&widget(&site.namespace, &site.namespace, "orders"))))
}

with_each_helm!(an_upgrade_may_not_drop_a_crd_that_has_instances);
fn an_upgrade_may_not_drop_a_crd_that_has_instances(flavour: Flavour) {
    let Some(site) = Site::unguarded("drop-crd") else { return };
    let Some((releases, instance)) = operator(&site, flavour) else { return };
    releases.deploy("operator", &[&site.config_map("operator")], "").ok();
    site.api.wait_until_gone(&instance);

    let Some(site) = Site::guarded("halfway-crd") else { return };
    let Some((releases, instance)) = operator(&site, flavour) else { return };
    let (crd, settings) = (widget_crd(&site.namespace), site.config_map("operator"));
    assert_eq!(releases.deploy("operator", &[&settings], "").is_ok(), flavour.0 == Helm::V3);
    site.audited_denial("crd-in-use").names(&[name_of(&crd), "orders"]);
    assert!(site.api.is_intact(&crd) && site.api.is_intact(&instance));

    // The twin: the same upgrade once no instance is left.
    site.api.delete(&instance).ok();
    releases.deploy("operator", &[&settings, &crd], "").ok();
    releases.deploy("operator", &[&settings], "").ok();
    site.api.wait_until_gone(&crd);
}

/// Release `platform` made a Namespace, and release `shop`, which lives elsewhere, put a workload in it.
fn tenant(site: &Site, flavour: Flavour) -> Option<(Releases, Value, Value)> {
    let releases = Releases::new(site, flavour)?;
    let namespace = objects::namespace(&site.name("tenant"));
    let workload = objects::deployment(name_of(&namespace), "web", "shop:1");
    releases.deploy("platform", &[&site.config_map("platform"), &namespace], "").ok();
    releases.deploy("shop", &[&workload], "").ok();
    Some((releases, namespace, workload))
}

with_each_helm!(an_upgrade_may_not_prune_a_namespace_with_someone_elses_workloads);
fn an_upgrade_may_not_prune_a_namespace_with_someone_elses_workloads(flavour: Flavour) {
    let Some(unguarded) = Site::unguarded("drop-ns") else { return };
    let Some((releases, _, lost)) = tenant(&unguarded, flavour) else { return };
    releases.deploy("platform", &[&unguarded.config_map("platform")], "").ok();

    let Some(site) = Site::guarded("halfway-ns") else { return };
    let Some((releases, namespace, workload)) = tenant(&site, flavour) else { return };
    let settings = site.config_map("platform");
    assert_eq!(releases.deploy("platform", &[&settings], "").is_ok(), flavour.0 == Helm::V3);
    site.audited_denial("namespace-in-use").names(&["web", "/shop"]);
    assert!(site.api.is_intact(&namespace) && site.api.is_intact(&workload));

    // The twin: the same upgrade once the tenant has left.
    releases.helm("uninstall shop").ok();
    releases.deploy("platform", &[&settings, &namespace], "").ok();
    releases.deploy("platform", &[&settings], "").ok();
    assert!(!site.api.is_intact(&namespace));
    unguarded.api.wait_until_gone(&lost);
}

const QUIRKS: &str = r#"
# A document of comments only.
---
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: no-namespace
  labels:
    tier: first
    tier: repeated
immutable: no
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ .Release.Namespace }}:reader"
  namespace: {{ .Release.Namespace }}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: &identity {name: in-a-list}
    automountServiceAccountToken: off
  - apiVersion: v1
    kind: Secret
    metadata: *identity
    stringData:
      password: hunter2-never-printed
      script: |
        ---
        kind: ConfigMap
        metadata: {name: only-text}
"#;

with_each_helm!(every_object_of_an_untidy_manifest_is_guarded_and_no_secret_is_printed, and_storage);
fn every_object_of_an_untidy_manifest_is_guarded_and_no_secret_is_printed(flavour: Flavour) {
    let Some(site) = Site::guarded("quirks") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    releases.shell.write("chart/templates/quirks.yaml", QUIRKS);
    releases.deploy("untidy", &[], "").ok();
    let rendered = [
        site.config_map("no-namespace"),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &format!("{}:reader", site.namespace)),
        object("v1", "ServiceAccount", &site.namespace, "in-a-list"),
        object("v1", "Secret", &site.namespace, "in-a-list"),
    ];
    wait_until_guarded(site.api, &rendered[0]);
    for object in &rendered {
        site.api.delete(object).denied("tracked-object").names(&[name_of(object), "untidy"]);
    }
    // Marks get copied, and prove nothing.
    let copy = crate::support::records::helm_marked(site.config_map("only-text"), &site.namespace, "untidy");
    site.api.delete(&site.api.put(&copy)).ok();

    releases.helm("uninstall untidy").ok();
    assert!(rendered.iter().all(|object| site.api.is_gone(object)));
    let printed = site.guard().process.stdout() + &site.guard().logs();
    assert!(!printed.contains("hunter2") && !printed.contains("aHVudGVyMi1u"));
}
