//! Objects that stand for something outside the cluster. The test plays their controllers; tests/real/data has the real ones.

use serde_json::{Value, json};
use testkit::{Api, Denial, Output, crds, wait_until};

use super::{Cluster, UNDO, User};
use crate::support::objects::{annotated, config_map, labelled, name_of, namespace, object, with, with_finalizer};

const EXTERNAL_NAME: &str = "crossplane.io/external-name";
const PLATFORM: &str = "platform.example.com";

fn define(api: &Api, group: &str, kind: &str, scope: &str) {
    // A group of Kubernetes' own needs the annotation.
    let crd = crds::schemaless(group, kind, scope, &["v1"]);
    api.install_crd(&annotated(crd, "api-approved.kubernetes.io", "unapproved, a stand-in"));
}

fn controlled_by(mut dependent: Value, owner: &Value) -> Value {
    dependent["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner), "uid": owner["metadata"]["uid"],
        "controller": true,
    }]);
    dependent
}

/// A composed RDS instance, which its delete would destroy. With no namespace, it is of Crossplane 1's kind.
fn instance(namespace: &str, name: &str, composite: &Value) -> Value {
    let version = if namespace.is_empty() { "rds.aws.upbound.io/v1" } else { "rds.aws.m.upbound.io/v1" };
    let mut instance = with(object(version, "Instance", namespace, name), "spec", json!({"managementPolicies": ["*"]}));
    instance["metadata"]["generateName"] = "orders-".into();
    let instance =
        with_finalizer(annotated(instance, EXTERNAL_NAME, "db-7QX2"), "finalizer.managedresource.crossplane.io");
    controlled_by(instance, composite)
}

fn composite(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let composite = with(object(&format!("{PLATFORM}/v1"), kind, namespace, name), "spec", spec);
    with_finalizer(composite, "composite.apiextensions.crossplane.io")
}

/// As a controller does once the object is terminating.
fn finalize(api: &Api, object: &Value) {
    wait_until("it is terminating", || api.get(object).ok()["metadata"]["deletionTimestamp"].is_string());
    api.patch(object, &json!({"metadata": {"finalizers": null}})).ok();
    api.wait_until_gone(object);
}

/// Waits until the guard warns that this delete destroys data, and gives the warning.
fn warning_on(api: &Api, object: &Value) -> Denial {
    let message = testkit::wait_for("the index has the holder", || {
        api.dry_delete(object).warnings().into_iter().find(|warning| warning.contains("[data-loss]"))
    });
    Denial { message }
}

fn keep(api: &Api, instance: &Value) {
    api.patch(instance, &json!({"spec": {"managementPolicies": ["Observe", "Create", "Update", "LateInitialize"]}}))
        .ok();
}

#[track_caller]
fn incomplete(restore: Output, words: &str) -> Denial {
    assert!(restore.code == Some(1) && restore.stdout.contains(words), "{}", restore.text());
    Denial { message: restore.stdout }
}

/// A claim, its cluster-scoped composite, and the instance that this has composed.
struct Claimed {
    claim: Value,
    composite: Value,
    instance: Value,
}

impl Claimed {
    fn new(user: &User) -> Self {
        let User { api, namespace: here, .. } = user;
        define(api, PLATFORM, "Ledger", "Namespaced");
        define(api, PLATFORM, "XLedger", "Cluster");
        define(api, "rds.aws.upbound.io", "Instance", "Cluster");
        let version = format!("{PLATFORM}/v1");
        let spec = json!({"resourceRef": {"apiVersion": version, "kind": "XLedger", "name": "orders-x"}});
        let claim = with(object(&version, "Ledger", here, "orders"), "spec", spec);
        let claim = api.put(&with_finalizer(claim, "finalizer.apiextensions.crossplane.io"));
        let spec = json!({
            "claimRef": {"apiVersion": version, "kind": "Ledger", "namespace": here, "name": "orders"},
            "resourceRefs": [{"apiVersion": "rds.aws.upbound.io/v1", "kind": "Instance", "name": "orders-1f"}],
        });
        let composite = api.put(&composite("XLedger", "", "orders-x", spec));
        let mut instance = instance("", "orders-1f", &composite);
        for (key, value) in [("claim-namespace", here.as_str()), ("claim-name", "orders"), ("composite", "orders-x")] {
            instance = labelled(instance, &format!("crossplane.io/{key}"), value);
        }
        let instance = api.put(&instance);
        warning_on(api, &claim).names(&["a database"]);
        Self { claim, composite, instance }
    }

    /// `meanwhile` runs while the instance is terminating.
    fn delete(&self, api: &Api, meanwhile: impl FnOnce()) {
        api.delete(&self.claim).ok();
        api.as_service_account("crossplane-system", "crossplane").delete(&self.composite).ok();
        finalize(api, &self.claim);
        finalize(api, &self.composite);
        wait_until("the instance is collected", || !api.is_intact(&self.instance));
        meanwhile();
        finalize(api, &self.instance);
    }

    fn all(&self) -> [&Value; 3] {
        [&self.claim, &self.composite, &self.instance]
    }
}

#[test]
fn a_kept_database_comes_back_before_its_composite_and_its_claim() {
    let Some(cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user("kept");
    let api = user.api;
    let claimed = Claimed::new(&user);
    let password = controlled_by(object("v1", "Secret", &user.namespace, "password"), &claimed.instance);
    let password = api.put(&password);
    keep(api, &claimed.instance);
    claimed.delete(api, || {});
    api.wait_until_gone(&password);

    let all: Vec<Value> = serde_json::from_str(&user.shell.run("gcguard undo list -o json").ok()).unwrap();
    assert!(all.len() == 1 && all[0]["complete"] == true && all[0]["objects"] == 4, "{all:#?}");
    assert!(user.undo("show", "").ok().contains("Instance orders-1f has left a database (db-7QX2) in place."));
    let planned: Value = serde_json::from_str(&user.undo("restore", "--dry-run --only ledger -o json").ok()).unwrap();
    let last = format!("create Ledger {}/orders", user.namespace);
    assert_eq!(planned["steps"], json!(["create Instance orders-1f", "create XLedger orders-x", last]));

    assert!(user.undo("restore", "").ok().contains("Instance orders-1f adopts a database (db-7QX2)"));
    let [claim, composite, instance] = claimed.all().map(|object| api.get(object).ok());
    assert_eq!(instance["metadata"]["annotations"][EXTERNAL_NAME], "db-7QX2");
    assert_eq!(instance["metadata"]["ownerReferences"][0]["uid"], composite["metadata"]["uid"]);
    assert!(claim["spec"] == claimed.claim["spec"] && composite["spec"] == claimed.composite["spec"]);
    assert!(api.is_intact(&password));

    api.patch(&instance, &json!({"metadata": {"annotations": {EXTERNAL_NAME: "db-NEW"}}})).ok();
    incomplete(user.undo("restore", ""), "a database (db-7QX2) is kept, but this stands for another, db-NEW");
}

#[test]
fn a_destroyed_database_is_said_to_be_gone_and_nothing_makes_an_empty_one_unasked() {
    let Some(cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user("gone");
    let api = user.api;
    let claimed = Claimed::new(&user);
    let settings = api.put(&config_map(&user.namespace, "settings"));
    claimed.delete(api, || {
        incomplete(user.undo("restore", "--dry-run"), "its controller tries to destroy a database (db-7QX2)");
    });
    api.delete(&settings).ok();

    let gone = "its delete destroyed a database (db-7QX2), which is gone";
    assert!(user.only()["complete"] == false && user.undo("show", "").ok().contains(gone));
    incomplete(user.undo("restore", "--dry-run"), gone);
    let advice = incomplete(user.undo("restore", ""), gone);
    advice.names(&["Making it again gives a new, empty one", "XLedger orders-x: it waits for Instance orders-1f"]);
    assert!(claimed.all().iter().all(|object| api.is_gone(object)) && api.is_intact(&settings));

    incomplete(user.shell.run(advice.command("--allow-empty")), "which is gone. This is a new one");
    assert!(claimed.all().iter().all(|object| api.is_intact(object)));
    incomplete(user.undo("restore", ""), gone);
}

#[test]
fn a_namespace_brings_back_a_composed_database_and_names_what_is_composed_anew() {
    let Some(cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user("whole");
    let User { api, namespace: here, .. } = &user;
    define(api, PLATFORM, "Store", "Namespaced");
    define(api, "rds.aws.m.upbound.io", "Instance", "Namespaced");
    let references = json!([{"kind": "Instance", "name": "orders-1f"}, {"kind": "SubnetGroup", "name": "orders-2e"}]);
    let store = api.put(&composite("Store", here, "orders", json!({"crossplane": {"resourceRefs": references}})));
    let database = api.put(&instance(here, "orders-1f", &store));
    warning_on(api, &store);

    // The composite's own controller destroys what its composition has dropped, which is not saved.
    let dropped = api.put(&instance(here, "orders-3d", &store));
    api.as_service_account("crossplane-system", "crossplane").delete(&dropped).ok();
    finalize(api, &dropped);
    assert_eq!(user.list(), [Value::Null; 0]);

    keep(api, &database);
    api.delete(&namespace(here)).ok();
    finalize(api, &store);
    finalize(api, &database);
    api.wait_until_gone(&namespace(here));

    let steps = user.undo("restore", "--dry-run").stdout;
    assert!(steps.find("create Instance").unwrap() < steps.find("create Store").unwrap(), "{steps}");
    incomplete(user.undo("restore", ""), "it had also composed SubnetGroup orders-2e, which Crossplane makes anew")
        .names(&["Restored 2 objects"]);
    assert_eq!(api.get(&database).ok()["metadata"]["annotations"][EXTERNAL_NAME], "db-7QX2");
}

#[test]
fn a_retained_bucket_is_told_to_adopt_and_is_back_once_its_status_names_the_old_one() {
    let Some(cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user("adopt");
    let api = user.api;
    define(api, "s3.services.k8s.aws", "Bucket", "Namespaced");
    let bucket =
        with(object("s3.services.k8s.aws/v1", "Bucket", &user.namespace, "logs"), "spec", json!({"name": "logs"}));
    let bucket = annotated(bucket, "services.k8s.aws/deletion-policy", "retain");
    api.put(&with_finalizer(bucket.clone(), "finalizers.s3.services.k8s.aws/Bucket"));
    let report = |arn: &str| api.set_status(&bucket, &json!({"ackResourceMetadata": {"arn": arn}}));
    report("arn:aws:s3:::logs");
    api.delete(&bucket).ok();
    finalize(api, &bucket);

    incomplete(
        user.undo("restore", "--timeout 1s"),
        "a bucket (arn:aws:s3:::logs) is kept, but this has not adopted it",
    );
    let metadata = api.get(&bucket).ok()["metadata"].take();
    assert_eq!(metadata["annotations"]["services.k8s.aws/adoption-policy"], "adopt-or-create");
    assert!(metadata["finalizers"].is_null());

    report("arn:aws:s3:::other");
    incomplete(user.undo("restore", ""), "this stands for another, arn:aws:s3:::other");
    report("arn:aws:s3:::logs");
    api.patch(&bucket, &json!({"metadata": {"annotations": {"services.k8s.aws/adopted": "true"}}})).ok();
    user.undo("restore", "").ok();
}

#[test]
fn a_retained_snapshot_gets_a_new_content_with_the_old_handle() {
    let Some(cluster) = Cluster::start(UNDO, 1) else { return };
    let user = cluster.user("snapshot");
    let User { api, namespace: here, .. } = &user;
    define(api, "snapshot.storage.k8s.io", "VolumeSnapshot", "Namespaced");
    define(api, "snapshot.storage.k8s.io", "VolumeSnapshotContent", "Cluster");
    let content = |name: &str| object("snapshot.storage.k8s.io/v1", "VolumeSnapshotContent", "", name);
    let snapshot = object("snapshot.storage.k8s.io/v1", "VolumeSnapshot", here, "nightly");
    let spec = json!({"source": {"persistentVolumeClaimName": "data"}});
    let old = api.put(&with(snapshot.clone(), "spec", spec));
    api.set_status(&snapshot, &json!({"boundVolumeSnapshotContentName": "first", "readyToUse": true}));
    let spec = json!({
        "deletionPolicy": "Retain", "driver": "disk.example.com", "source": {"volumeHandle": "vol-1"},
        "volumeSnapshotRef": {"namespace": here, "name": "nightly", "uid": old["metadata"]["uid"]},
    });
    api.put(&with(content("first"), "spec", spec));
    api.set_status(&content("first"), &json!({"snapshotHandle": "snap-1"}));
    api.delete(&snapshot).ok();

    incomplete(user.undo("restore", "--timeout 1s"), "it is not ready to use, so a snapshot (snap-1) may be gone");
    let name = format!("restored-{}", old["metadata"]["uid"].as_str().unwrap());
    assert_eq!(api.get(&snapshot).ok()["spec"], json!({"source": {"volumeSnapshotContentName": name}}));
    let expected = json!({
        "deletionPolicy": "Retain", "driver": "disk.example.com", "source": {"snapshotHandle": "snap-1"},
        "volumeSnapshotRef": {"namespace": here, "name": "nightly"},
    });
    assert_eq!(api.get(&content(&name)).ok()["spec"], expected);

    api.set_status(&snapshot, &json!({"readyToUse": true}));
    incomplete(
        user.undo("restore", ""),
        &format!("spec.source has to name a new VolumeSnapshotContent for it, {name}"),
    );
}
