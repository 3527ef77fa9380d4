//! The trail and undo, with two replicas, the real controller manager, and real files in the volumes.

mod churn;
mod differential;
mod faults;
mod incidents;
mod objects;
mod outside;
mod property;
mod room;
mod stories;
mod teardown;
mod trail;
mod values;
mod volumes;
mod waiting;
mod wipes;

use std::ops::Deref;
use std::sync::OnceLock;

use serde_json::{Value, json};
use testkit::{Api, Guard, Helm, HostDisk, Output, PooledPlane, Shell, crds, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{name_of, namespace_of, object, with};
use crate::support::{CONTROLLERS, GCGUARD, shipped_guard};

const UNDO: &str = "undo: {enabled: true}";
const KEPT: &str = "gcguard.dev/kept";

/// Undo is for what gets past the rules. So those that would stop a test's accident only warn, unless it sets them.
fn lenient(policy: &str) -> String {
    let mut policy = testkit::yaml(if policy.is_empty() { "{}" } else { policy });
    for rule in
        ["data-loss", "mass-prune", "unsafe-release", "workload-loss", "delete-budget", "in-use", "foreign-prune"]
    {
        if policy["rules"][rule].is_null() {
            policy["rules"][rule] = "warn".into();
        }
    }
    policy.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join("\n")
}

struct Cluster {
    replicas: Vec<Guard>,
    plane: PooledPlane,
}

impl Cluster {
    fn start(policy: &str, replicas: usize) -> Option<Self> {
        let plane = PooledPlane::with_controllers(CONTROLLERS)?;
        crds::install_all(plane.api());
        let mut cluster = Self { replicas: Vec::new(), plane };
        cluster.restart(policy, replicas);
        Some(cluster)
    }

    /// The API server calls the first replica, and both sweep.
    fn shared() -> Option<&'static Self> {
        static CLUSTER: OnceLock<Option<Cluster>> = OnceLock::new();
        let cluster = CLUSTER.get_or_init(|| Self::start(UNDO, 2)).as_ref();
        if cluster.is_none() {
            testkit::skip("the shared control plane's programs are missing; scripts/test gets them");
        }
        cluster
    }

    /// Kills the replicas, and starts others with the chart's rights for this policy.
    fn restart(&mut self, policy: &str, replicas: usize) {
        self.replicas.clear();
        self.replicas.extend((0..replicas).map(|_| shipped_guard().policy(&lenient(policy)).start(&self.plane)));
        match self.replicas.first() {
            Some(first) => first.register(&self.plane),
            None => self.plane.unregister(),
        }
    }

    fn api(&self) -> &Api {
        self.plane.api()
    }

    /// With a new namespace of about this name.
    fn user(&self, name: &str) -> User<'_> {
        self.user_in(&format!("{name}-{:05}", fastrand::u32(..100_000)))
    }

    fn user_in(&self, namespace: &str) -> User<'_> {
        self.api().namespace(namespace);
        let shell = self.plane.shell().with_program("gcguard", GCGUARD).with_env("POD_NAMESPACE", "default");
        User { cluster: self, api: self.api(), namespace: namespace.into(), shell }
    }

    /// All replicas' lines by the rule `undo` that name this.
    fn audited(&self, name: &str) -> Vec<Value> {
        let lines = self.replicas.iter().flat_map(Guard::audit);
        lines.filter(|line| line["rule"] == "undo" && line["message"].to_string().contains(name)).collect()
    }

    fn wait_for_metric(&self, sample: &str) {
        wait_until(sample, || self.replicas.iter().all(|replica| replica.metrics().lines().any(|line| line == sample)));
    }
}

struct User<'a> {
    cluster: &'a Cluster,
    api: &'a Api,
    namespace: String,
    shell: Shell,
}

impl User<'_> {
    fn releases(&self, helm: Helm, driver: &'static str) -> Option<Releases> {
        Releases::on(&self.cluster.plane, &self.namespace, Flavour(helm, driver))
    }

    /// The IDs in this namespace, the newest first.
    fn list(&self) -> Vec<Value> {
        let all: Vec<Value> = serde_json::from_str(&self.shell.run("gcguard undo list -o json").ok()).unwrap();
        all.into_iter().filter(|row| row["namespace"] == *self.namespace).collect()
    }

    #[track_caller]
    fn only(&self) -> Value {
        let mut rows = self.list();
        assert_eq!(rows.len(), 1, "{rows:#?}");
        rows.remove(0)
    }

    /// A command on the newest ID.
    fn undo(&self, verb: &str, flags: &str) -> Output {
        self.shell.run(&format!("gcguard undo {verb} {} {flags}", self.list()[0]["id"].as_str().unwrap()))
    }

    /// As `Kind/name`.
    fn items(&self) -> Vec<String> {
        let shown: Value = serde_json::from_str(&self.undo("show", "-o json").ok()).unwrap();
        let title = |it: &Value| format!("{}/{}", it["kind"].as_str().unwrap(), it["name"].as_str().unwrap());
        shown["items"].as_array().unwrap().iter().map(title).collect()
    }

    /// A claim that is bound to a new disk.
    fn disk(&self, name: &str) -> Disk<'_> {
        let claim = self.api.put(&crate::support::volumes::claim(&self.namespace, name));
        Disk::bound_to(self.api, &claim)
    }

    /// A disk whose claim has been deleted.
    fn released(&self, name: &str) -> Disk<'_> {
        let disk = self.disk(name);
        self.api.delete(&disk.claim).ok();
        disk.wait_until("Released Retain kept");
        disk
    }

    /// What the list says of it.
    fn volume(&self, disk: &Disk) -> Value {
        let volumes = self.list().into_iter().flat_map(|row| row["volumes"].as_array().unwrap().clone());
        volumes.into_iter().find(|volume| volume["name"] == name_of(&disk.volume)).unwrap()
    }
}

struct Disk<'a> {
    api: &'a Api,
    host: HostDisk,
}

impl Deref for Disk<'_> {
    type Target = HostDisk;

    fn deref(&self) -> &HostDisk {
        &self.host
    }
}

impl<'a> Disk<'a> {
    fn bound_to(api: &'a Api, claim: &Value) -> Self {
        let name = format!("{}-{}-{}", namespace_of(claim), name_of(claim), fastrand::u16(..));
        Self { api, host: HostDisk::bound_to(api, claim, &name) }
    }

    /// Its phase, its reclaim policy, and whether it is marked as kept.
    fn state(&self) -> String {
        let volume = self.api.get(&self.volume).json();
        let kept = if volume["metadata"]["labels"][KEPT].is_null() { "" } else { " kept" };
        format!("{} {}{kept}", volume["status"]["phase"], volume["spec"]["persistentVolumeReclaimPolicy"])
            .replace('"', "")
    }

    #[track_caller]
    fn wait_until(&self, state: &str) {
        wait_until(&format!("the volume is {state}"), || self.state() == state);
        assert!(self.has_its_file());
    }

    #[track_caller]
    fn wait_until_wiped(&self) {
        self.api.wait_until_gone(&self.volume);
        assert!(!self.has_its_file());
    }

    /// Moves all its times so many hours back, which also gives it an ID of its own.
    fn age(&self, hours: i64) {
        let times = ["/mark/reviewed", "/mark/receipt/time", "/mark/receipt/until", "/status/lastPhaseTransitionTime"];
        move_back(self.api, &self.volume, &times, hours);
    }

    fn expire(&self) {
        expire(self.api, &self.volume);
    }
}

/// Ends a kept volume's time.
fn expire(api: &Api, volume: &Value) {
    move_back(api, volume, &["/mark/receipt/until"], 25);
}

/// It writes through the status, which no webhook takes for a person's interest in the volume.
fn move_back(api: &Api, volume: &Value, times: &[&str], hours: i64) {
    wait_until("the volume is aged", || {
        let mut volume = api.get(volume).ok();
        volume["mark"] = serde_json::from_str(volume["metadata"]["annotations"][KEPT].as_str().unwrap()).unwrap();
        for pointer in times {
            let time = volume.pointer_mut(pointer).unwrap();
            let then = time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
            *time = (then - jiff::SignedDuration::from_hours(hours)).to_string().into();
        }
        let metadata = json!({"resourceVersion": volume["metadata"]["resourceVersion"], "annotations": {KEPT: volume["mark"].to_string()}});
        let patch = json!({"metadata": metadata, "status": volume["status"]});
        api.send("PATCH", &format!("{}/status", api.path(&volume)), "application/merge-patch+json", &patch).is_ok()
    });
}

/// Another webhook's entry, which fails closed on what has these labels, since nothing at that port answers.
fn obstacle(operation: &str, resource: &str, port: u16, labels: &str) -> Value {
    json!({
        "name": format!("port-{port}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": format!("https://127.0.0.1:{port}/")}, "timeoutSeconds": 30,
        "rules": [{"operations": [operation], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}],
        "objectSelector": {"matchLabels": testkit::yaml(labels)},
    })
}

fn obstruct(api: &Api, name: &str, obstacles: &[Value]) -> Value {
    let registration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", name);
    api.put(&with(registration, "webhooks", obstacles.into()))
}
