//! Data outside the cluster, with the chart's registration and RBAC: what takes a holder along, and an operator's copies.
//! `data_rows` has each family's own settings.

use serde_json::{Value, json};
use testkit::{Api, Guard, Helm, PooledPlane, crds, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{annotated, config_map, labelled, name_of, object, owned_by, with, with_finalizer};
use crate::support::volumes::claim;
use crate::support::{GCGUARD, records, shipped_guard, wait_until_guarded};

const RDS: &str = "rds.aws.upbound.io";
const SNAPSHOTS: &str = "snapshot.storage.k8s.io";

fn database(name: &str) -> Value {
    let instance = object(&format!("{RDS}/v1"), "Instance", "", name);
    let instance = with(instance, "spec", json!({"deletionPolicy": "Delete", "managementPolicies": ["*"]}));
    with_finalizer(annotated(instance, "crossplane.io/external-name", name), "finalizer.managedresource.crossplane.io")
}

fn install_databases(api: &Api) {
    api.install_crd(&crds::schemaless(RDS, "Instance", "Cluster", &["v1"]));
}

fn guard(plane: &PooledPlane, policy: &str) -> Guard {
    let guard = shipped_guard().policy(policy).start(plane);
    guard.register(plane);
    guard
}

/// The value of the one series of a metric that starts so.
fn metric(guard: &Guard, start: &str) -> u32 {
    let metrics = guard.metrics();
    let series = metrics.lines().filter(|line| line.starts_with(start));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap()).sum()
}

fn wait_for_holders(guard: &Guard, number: u32) {
    wait_until(&format!("the index has {number} holders"), || {
        metric(guard, r#"gcguard_index_records{tool="data""#) == number
            && metric(guard, r#"gcguard_index_health{tool="data",kind="*",state="fresh"}"#) == 1
    });
}

/// A claim in `shop`, its composite and the database that is composed for it.
fn claimed_database(api: &Api) -> [Value; 3] {
    api.install_crd(&crds::schemaless("example.com", "Store", "Namespaced", &["v1"]));
    api.install_crd(&crds::schemaless("example.com", "XStore", "Cluster", &["v1"]));
    let reference = |kind, name| json!({"apiVersion": "example.com/v1", "kind": kind, "name": name});
    let spec = json!({"resourceRef": reference("XStore", "orders-x1")});
    let store = with(object("example.com/v1", "Store", "shop", "orders"), "spec", spec);
    let store = api.put(&with_finalizer(store, "finalizer.apiextensions.crossplane.io"));
    let spec = json!({"claimRef": with(reference("Store", "orders"), "namespace", "shop".into())});
    let composite = with(object("example.com/v1", "XStore", "", "orders-x1"), "spec", spec);
    let composite = api.put(&with_finalizer(composite, "composite.apiextensions.crossplane.io"));
    let mut composed = owned_by(database("orders-db"), &composite);
    composed["metadata"]["ownerReferences"][0]["controller"] = true.into();
    for (key, value) in [("claim-namespace", "shop"), ("claim-name", "orders"), ("composite", "orders-x1")] {
        composed = labelled(composed, &format!("crossplane.io/{key}"), value);
    }
    [store, composite, api.put(&composed)]
}

#[test]
fn a_kind_is_watched_from_when_it_is_installed_and_the_first_delete_is_judged_with_or_without_secrets() {
    for policy in ["", "readSecrets: false"] {
        let Some(plane) = PooledPlane::take() else { return };
        let api = plane.api();
        let shop = api.namespace("shop");
        let guard = guard(&plane, policy);
        assert_eq!(metric(&guard, r#"gcguard_index_health{tool="data",kind="*",state="absent"}"#), 1);

        install_databases(api);
        let [store, composite, _] = claimed_database(api);
        wait_for_holders(&guard, 1);
        let ordinary = api.put(&config_map("shop", "ordinary"));
        let reads = metric(&guard, "gcguard_live_reads_total");
        api.delete(&ordinary).ok();
        assert_eq!(metric(&guard, "gcguard_live_reads_total"), reads);

        let crd = api.get(&crds::schemaless("example.com", "XStore", "Cluster", &["v1"])).ok();
        assert_eq!(api.delete(&crd).status, 403);
        let denials = [&shop, &store, &composite].map(|first| api.delete(first).denied("data-loss"));
        wait_until("the CRD's refusal is audited", || {
            guard.denials().iter().any(|line| line["rule"] == "data-loss" && line["object"]["name"] == name_of(&crd))
        });
        for denial in &denials {
            denial.names(&["would destroy a database (Instance orders-db)"]);
        }
        let scan = plane.shell().with_program("gcguard", GCGUARD).run("gcguard scan -n shop").ok();
        assert!(scan.contains("Instance orders-db") && scan.contains("Store shop/orders"), "{scan}");
        denials[0].run(&plane.shell(), "kubectl patch");
        for first in [&shop, &composite] {
            api.dry_delete(first).ok();
        }
        api.delete(&store).ok();
        assert!(!guard.logs().contains("cannot follow"), "{}", guard.logs());
    }
}

#[test]
fn an_override_on_a_claim_lets_crossplane_finish() {
    for policy in ["", "readSecrets: false"] {
        let Some(plane) = PooledPlane::take() else { return };
        let api = plane.api();
        api.namespace("shop");
        install_databases(api);
        let [store, composite, _] = claimed_database(api);
        let guard = guard(&plane, policy);
        wait_for_holders(&guard, 1);
        api.delete(&store).denied("data-loss").run(&plane.shell(), "kubectl annotate");
        api.delete(&store).ok();
        api.as_service_account("shop", "crossplane").delete(&composite).ok();
    }
}

#[test]
fn a_helm_upgrade_and_an_application_are_stopped_before_their_first_delete_and_the_commands_say_what_goes() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.namespace("shop");
    install_databases(api);
    api.install_crd(&crds::argo_application());
    let guard = guard(&plane, "");
    let Some(releases) = Releases::on(&plane, "shop", Flavour(Helm::V4, "secret")) else { return };
    let settings = config_map("shop", "settings");
    let orders = database("orders");
    releases.deploy("shop", &[&settings, &orders], "").ok();
    wait_for_holders(&guard, 1);

    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let plan = shell.run_with_input("gcguard plan --owner helm/shop -n shop -f -", &format!("{settings}\n"));
    assert!(
        plan.code == Some(1) && plan.stdout.contains("That destroys a database (Instance orders)."),
        "{}",
        plan.text()
    );
    let explained = shell.run("gcguard explain instance/orders");
    assert!(explained.stdout.contains("  destroys a database (Instance orders)\n"), "{}", explained.text());
    let scan: Value = serde_json::from_str(&shell.run("gcguard scan -o json").ok()).unwrap();
    let exposed = &scan["oneDeleteDestroys"];
    assert_eq!((&exposed[0]["object"]["name"], &exposed[0]["holds"]), (&json!("orders"), &json!("a database")));

    let refused = releases.deploy("shop", &[&settings], "").denied("unsafe-release");
    refused.names(&["would destroy a database"]);
    assert_eq!(releases.status("shop"), "deployed");
    refused.run(&shell, "kubectl patch");
    releases.deploy("shop", &[&settings], "").ok();
    assert!(!api.is_intact(&orders));

    let billing = api.put(&records::argo_marked(database("billing"), "shop", "billing"));
    let application = records::argo_application("shop", "billing", std::slice::from_ref(&billing));
    let application = api.put(&with_finalizer(application, "resources-finalizer.argocd.argoproj.io"));
    wait_until_guarded(api, &application);
    api.delete(&application).denied("data-loss").names(&["a database (Instance billing)"]).run(&shell, "kubectl patch");
    api.delete(&application).ok();
}

#[test]
fn a_holder_s_delete_waits_for_a_replica_unless_it_has_an_override() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    install_databases(api);
    api.install_crd(&crds::schemaless(RDS, "SubnetGroup", "Cluster", &["v1"]));
    let orders = api.put(&database("orders"));
    let subnets = api.put(&with(database("private"), "kind", "SubnetGroup".into()));
    drop(guard(&plane, ""));
    // Here every entry fails closed, so the error names the one that was called. In the chart, `ordinary` fails open.
    let goes_to = |entry: &str, object| api.delete(object).body.contains(&format!("{entry}.gcguard.dev"));
    assert!(goes_to("critical", &orders) && goes_to("ordinary", &subnets));
    api.patch(&orders, &json!({"metadata": {"annotations": {"gcguard.dev/allow-delete": "retired"}}})).ok();
    assert!(goes_to("ordinary", &orders));
}

/// Snapshots of one claim, the oldest first. Each has a content, which the index counts as a holder too.
fn snapshots(api: &Api, claim: &str, number: usize) -> Vec<Value> {
    let version = format!("{SNAPSHOTS}/v1");
    let take = |number| {
        let name = format!("{claim}-{number:02}");
        let content =
            with(object(&version, "VolumeSnapshotContent", "", &name), "spec", json!({"deletionPolicy": "Delete"}));
        api.put(&with(content, "status", json!({"snapshotHandle": name})));
        let source = json!({"source": {"persistentVolumeClaimName": claim}});
        let snapshot = with(object(&version, "VolumeSnapshot", "shop", &name), "spec", source);
        api.put(&with(snapshot, "status", json!({"boundVolumeSnapshotContentName": name})))
    };
    (0..number).map(take).collect()
}

fn with_snapshots() -> Option<(PooledPlane, Guard)> {
    let plane = PooledPlane::take()?;
    plane.api().namespace("shop");
    plane.api().install_crd(&crds::schemaless(SNAPSHOTS, "VolumeSnapshot", "Namespaced", &["v1"]));
    plane.api().install_crd(&crds::schemaless(SNAPSHOTS, "VolumeSnapshotContent", "Cluster", &["v1"]));
    let guard = guard(&plane, "");
    Some((plane, guard))
}

#[test]
fn an_operator_thins_out_a_series_and_is_held_when_it_empties_one() {
    let Some((plane, guard)) = with_snapshots() else { return };
    let api = plane.api();
    api.put(&claim("shop", "orders"));
    let orders = snapshots(api, "orders", 12);
    let logs = snapshots(api, "logs", 2);
    wait_for_holders(&guard, 28);
    let operator = api.as_service_account("shop", "scheduler");
    api.delete(&orders[0]).denied("data-loss");
    for old in &orders[..11] {
        operator.delete(old).ok();
    }

    wait_for_holders(&guard, 17);
    let held = operator.delete(&orders[11]).denied("delete-budget");
    held.names(&[name_of(&orders[11]), "has just lost 11 others"]);
    operator.delete(&logs[0]).denied("delete-budget");
    held.run(&plane.shell().with_program("gcguard", GCGUARD), "gcguard holds release");
    wait_until("the release counts", || operator.delete(&orders[11]).is_ok());
}

#[test]
fn a_backup_s_temporary_snapshots_pass_and_a_sweep_of_last_copies_is_held() {
    let Some((plane, guard)) = with_snapshots() else { return };
    let api = plane.api();
    let one_each =
        |word: &str| (0..8).flat_map(|number| snapshots(api, &format!("{word}-{number}"), 1)).collect::<Vec<_>>();
    let temporary = one_each("live");
    let last = one_each("gone");
    for number in 0..8 {
        api.put(&claim("shop", &format!("live-{number}")));
    }
    wait_for_holders(&guard, 32);
    let operator = api.as_service_account("shop", "backup");
    for snapshot in temporary.iter().chain(&last[..4]) {
        operator.delete(snapshot).ok();
    }
    for snapshot in &last[4..] {
        operator.delete(snapshot).denied("delete-budget");
    }
}
