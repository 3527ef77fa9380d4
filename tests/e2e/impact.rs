//! Deletes that reach a volume or a CRD by way of other objects.

use std::sync::OnceLock;

use serde_json::{Value, json};
use testkit::{ControlPlane, Guard, Helm, PooledPlane, crds, wait_until};

use crate::support::objects::{
    config_map, name_of, object, owned_by, stateful_set, widget, widget_crd, with, with_finalizer,
};
use crate::support::records::{argo_application, flux_marked, kustomization};
use crate::support::volumes::{bind, claim, retain, volume_for};
use crate::support::{GCGUARD, shipped_guard, wait_until_guarded};

const CONTROLLERS: &str = "garbage-collector-controller,statefulset-controller,persistentvolume-binder-controller";

fn cluster() -> Option<&'static ControlPlane> {
    static CLUSTER: OnceLock<Option<(Guard, PooledPlane)>> = OnceLock::new();
    let start = || {
        let plane = PooledPlane::with_controllers(CONTROLLERS)?;
        let set = crds::schemaless("argoproj.io", "ApplicationSet", "Namespaced", &["v1alpha1"]);
        for crd in [crds::argo_application(), set, widget_crd("db")] {
            plane.api().install_crd(&crd);
        }
        let guard = shipped_guard().start(&plane);
        guard.register(&plane);
        Some((guard, plane))
    };
    CLUSTER.get_or_init(start).as_ref().map(|(_, plane)| &**plane)
}

#[test]
fn a_database_keeps_its_volume_through_any_chain_of_owners_and_explain_says_the_same() {
    let Some(plane) = cluster() else { return };
    let api = plane.api();
    api.namespace("chain");
    let database = api.put(&widget("db", "chain", "orders"));
    let member = api.put(&owned_by(widget("db", "chain", "orders-1"), &database));
    let volume = bind(api, owned_by(claim("chain", "data"), &member));
    wait_until_guarded(api, &database);
    for owner in [&database, &member] {
        api.delete(owner).denied("data-loss").names(&["chain/data"]);
    }
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let explained = shell.run("gcguard explain widget/orders -n chain");
    assert_eq!(explained.code, Some(1), "{}", explained.text());
    assert!(explained.stdout.contains("  PersistentVolume chain\n"), "{}", explained.stdout);

    api.delete_with(&database, &json!({"propagationPolicy": "Orphan", "dryRun": ["All"]})).ok();
    retain(api, &volume);
    api.delete(&database).ok();
}

#[test]
fn an_uninstall_of_a_stateful_set_that_deletes_its_claims_is_refused_and_of_one_that_retains_them_is_not() {
    let Some(plane) = cluster() else { return };
    let (api, Some(shell)) = (plane.api(), plane.shell().with_helm(Helm::V4)) else { return };
    for (namespace, when_deleted) in [("wiped", "Delete"), ("retained", "Retain")] {
        api.namespace(namespace);
        let volume = volume_for(api, namespace, "data-db-0");
        let (mut set, mut template) = (stateful_set(namespace, "db"), claim("", "data"));
        template["spec"]["volumeName"] = name_of(&volume).into();
        set["spec"]["volumeClaimTemplates"] = json!([template]);
        set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenDeleted": when_deleted});
        shell.write("chart/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
        shell.write("chart/templates/set.yaml", set.to_string());
        shell.run(&format!("helm install db ./chart -n {namespace} --disable-openapi-validation")).ok();
        let data = claim(namespace, "data-db-0");
        wait_until("the claim is bound", || api.get(&data).json()["status"]["phase"] == "Bound");
        if when_deleted == "Delete" {
            let shell = plane.shell().with_program("gcguard", GCGUARD);
            wait_until("the set owns its claim", || {
                shell.run("gcguard explain sts/db -n wiped").stdout.contains("[data-loss]")
            });
        }
        let uninstall = shell.run(&format!("helm uninstall db -n {namespace}"));
        assert_eq!((uninstall.is_ok(), api.is_intact(&set)), (when_deleted == "Retain", when_deleted == "Delete"));
        assert!(api.is_intact(&data));
    }
    api.delete(&crate::support::objects::namespace("wiped")).denied("data-loss");
}

#[test]
fn an_object_that_owns_a_crd_in_use_is_kept_until_the_instances_and_their_owners_have_gone() {
    let Some(plane) = cluster() else { return };
    let api = plane.api();
    api.install_crd(&crds::schemaless("example.com", "Definition", "Cluster", &["v1"]));
    let definition = api.put(&object("example.com/v1", "Definition", "", "widgets"));
    api.install_crd(&owned_by(widget_crd("defined"), &definition));
    api.dry_delete(&definition).ok();

    let stack = api.put(&with_finalizer(config_map("default", "stack"), "example.com/wait"));
    api.put(&owned_by(widget("defined", "default", "part"), &stack));
    wait_until_guarded(api, &definition);
    api.delete(&definition).denied("crd-in-use").names(&["Widget default/part"]);

    api.delete(&stack).ok();
    api.delete(&definition).ok();
}

#[test]
fn an_application_set_and_its_namespace_answer_for_their_apps_volumes_elsewhere() {
    let Some(plane) = cluster() else { return };
    let api = plane.api();
    let (home, _) = (api.namespace("fleet"), api.namespace("tenant"));
    let volume = bind(api, claim("tenant", "data"));
    let set = api.put(&object("argoproj.io/v1alpha1", "ApplicationSet", "fleet", "tenants"));
    let app = owned_by(argo_application("fleet", "tenant", &[claim("tenant", "data")]), &set);
    api.put(&with_finalizer(app, "resources-finalizer.argocd.argoproj.io"));
    wait_until_guarded(api, &set);
    for parent in [&set, &home] {
        api.delete(parent).denied("data-loss").names(&["tenant/data"]);
    }
    retain(api, &volume);
    for parent in [&set, &home] {
        api.dry_delete(parent).ok();
    }
}

#[test]
fn a_nested_owner_is_read_at_the_version_that_is_served_and_not_at_all_if_its_tool_is_off() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&crds::schemaless("kustomize.toolkit.fluxcd.io", "Kustomization", "Namespaced", &["v1beta2"]));
    api.install_crd(&crds::argo_application());
    let old = |it: Value| with(it, "apiVersion", "kustomize.toolkit.fluxcd.io/v1beta2".into());
    let data = flux_marked(claim("default", "data"), "default", "child");
    let volume = bind(api, data.clone());
    let child = api.put(&flux_marked(old(kustomization("default", "child", &[data])), "default", "root"));
    let app = api.put(&flux_marked(argo_application("default", "app", &[]), "default", "root"));
    let root = api.put(&old(kustomization("default", "root", &[child, app])));
    let policy = "readSecrets: false\ntools: {argocd: false}\nrules: {partial-evidence: deny}";
    let guard = shipped_guard().policy(policy).start(&plane);
    guard.register(&plane);

    api.delete(&root).denied("data-loss").names(&["default/data"]);
    retain(api, &volume);
    api.delete(&root).ok();
    assert_eq!(guard.audit().len(), 1);
}

#[test]
fn a_delete_that_leads_to_nothing_costly_reads_nothing() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.install_crd(&widget_crd("db"));
    api.install_crd(&crds::kustomization());
    let [database, other] = ["orders", "other"].map(|name| api.put(&widget("db", "default", name)));
    bind(api, owned_by(claim("default", "data"), &database));
    let set = api.put(&owned_by(stateful_set("default", "other"), &other));
    let apps = api.put(&kustomization("default", "apps", &[config_map("default", "settings")]));
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);
    let has_read =
        || guard.metrics().lines().any(|line| line.starts_with("gcguard_live_reads") && !line.ends_with(" 0"));

    for ordinary in [&set, &other, &apps] {
        api.delete(ordinary).ok();
    }
    assert!(!has_read(), "{}", guard.metrics());
    api.delete(&database).denied("data-loss");
    assert!(has_read());
}
