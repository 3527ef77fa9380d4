//! A release on a real control plane. It has no node, so the replicas are processes, under the chart's own flags and RBAC.

use std::net::SocketAddr;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use testkit::{Client, ControlPlane, Helm, Process, Shell, free_port, wait_for, wait_until, yaml};

use crate::CHART;
use crate::handshake::{REGISTRATION, served, trusted};

struct Release {
    shell: Shell,
    plane: ControlPlane,
}

struct Replica {
    process: Process,
    address: SocketAddr,
    health: Client,
}

impl Replica {
    fn wait_until_ready(&self) {
        wait_until("a replica is ready", || {
            self.process.assert_running();
            self.health.get("/readyz").is_ok_and(|answer| answer.is_ok())
        });
    }
}

impl Release {
    fn install(helm: Helm, values: &str) -> Option<Self> {
        let plane = ControlPlane::start()?;
        let release = Self { shell: plane.shell().with_helm(helm)?.with_env("CHART", CHART), plane };
        release.upgrade(values);
        Some(release)
    }

    fn upgrade(&self, values: &str) {
        let command = r#"helm upgrade --install gcguard "$CHART" -n gcguard --create-namespace -f -"#;
        self.shell.run_with_input(command, values).ok();
    }

    fn spawn(&self) -> Replica {
        let api = self.plane.api();
        let deployment = api.get_path("/apis/apps/v1/namespaces/gcguard/deployments/gcguard").ok();
        let config = api.get_path("/api/v1/namespaces/gcguard/configmaps/gcguard").ok();
        let policy = self
            .plane
            .folder()
            .write(&format!("{}.yaml", free_port()), config["data"]["policy.yaml"].as_str().unwrap());
        let [address, health] = [free_port(), free_port()].map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
        let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
        let args = args.iter().map(|arg| arg.as_str().unwrap()).map(|arg| match arg.split('=').next() {
            Some("--listen") => format!("--listen={address}"),
            Some("--metrics-listen") => format!("--metrics-listen={health}"),
            Some("--policy") => format!("--policy={}", policy.display()),
            _ => arg.to_owned(),
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_gcguard"));
        command.env_clear().env("KUBECONFIG", self.plane.kubeconfig_for("gcguard", "gcguard")).args(args);
        Replica { process: Process::spawn(&mut command), address, health: Client::plain(health) }
    }

    fn may(&self, verb: &str, group: &str, resource: &str) -> bool {
        let attributes = json!({"verb": verb, "group": group, "resource": resource});
        let spec = json!({"user": "system:serviceaccount:gcguard:gcguard", "resourceAttributes": attributes});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        self.plane.api().create(&review).ok()["status"]["allowed"] == true
    }
}

fn secret() -> Value {
    yaml("{apiVersion: v1, kind: Secret, metadata: {name: gcguard-tls, namespace: gcguard}}")
}

#[test]
fn replicas_agree_on_one_ca_and_mend_whatever_wipes_it() {
    let Some(release) = Release::install(Helm::V4, "") else { return };
    let api = release.plane.api();
    let replicas = [release.spawn(), release.spawn(), release.spawn()];
    replicas.iter().for_each(Replica::wait_until_ready);
    let cas = trusted(api);
    assert_eq!(cas.len(), 1);
    let leaf = served(replicas[0].address, &cas).unwrap();
    let unchanged = || trusted(api) == cas && replicas.iter().all(|one| served(one.address, &cas).unwrap() == leaf);
    assert!(unchanged());

    let bundle = |path: &str| api.get_path(path).ok()["webhooks"][0]["clientConfig"]["caBundle"].take();
    let is_shared = || bundle(&REGISTRATION.replace("validating", "mutating")) == bundle(REGISTRATION);
    wait_until("the signer has the caBundle too", is_shared);

    let stored = api.get(&secret()).ok()["data"].take();
    release.upgrade("webhook: {timeoutSeconds: 12}");
    assert!(unchanged(), "an upgrade leaves the certificates alone");

    let wipe = json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]);
    api.send("PATCH", REGISTRATION, "application/json-patch+json", &wipe).ok();
    wait_until("the caBundle is back", unchanged);

    release.shell.run("kubectl delete validatingwebhookconfiguration,mutatingwebhookconfiguration gcguard").ok();
    release.upgrade("");
    wait_until("the new registration has the caBundle", || unchanged() && is_shared());

    api.patch(&secret(), &json!({"data": null})).ok();
    wait_until("the Secret is filled again", || api.get(&secret()).ok()["data"] == stored);
    api.delete(&secret()).ok();
    wait_until("the Secret is back", || api.get(&secret()).json()["data"] == stored);
    assert!(unchanged());

    let registration = api.get_path(REGISTRATION).ok();
    let mut managers = registration["metadata"]["managedFields"].as_array().unwrap().iter();
    let ours =
        managers.find(|entry| entry["manager"] == "gcguard").unwrap()["fieldsV1"]["f:webhooks"].as_object().unwrap();
    assert!(ours.values().all(|fields| *fields == json!({"f:clientConfig": {"f:caBundle": {}}})), "{ours:?}");

    // As after a rollback: a later release wrote the Secret. It is served, and not touched even on request.
    let newer = json!({"data": {"format": BASE64_STANDARD.encode("2")}, "metadata": {"annotations": {"gcguard.dev/rotate": "leaf"}}});
    let written = api.patch(&secret(), &newer).ok();
    let older = release.spawn();
    older.wait_until_ready();
    assert_eq!(served(older.address, &cas).unwrap(), leaf);
    assert!(older.process.stderr().contains("from a newer gcguard"));
    assert_eq!(api.get(&secret()).ok(), written);

    assert!(replicas.iter().all(|one| !one.process.stderr().contains("PRIVATE KEY")));
}

#[test]
fn certificates_rotate_by_age_and_no_handshake_fails() {
    let values = "tls: {managed: {caValidity: 30s, certValidity: 12s, caOverlap: 4s}}";
    let Some(release) = Release::install(Helm::V3, values) else { return };
    let api = release.plane.api();
    let replicas = [release.spawn(), release.spawn()];
    replicas.iter().for_each(Replica::wait_until_ready);
    let first = trusted(api).remove(0);
    let (mut leaves, mut overlapped) = (Vec::new(), false);
    wait_for("the first CA is gone", || {
        for replica in &replicas {
            let leaf = served(replica.address, &trusted(api)).expect("a good handshake");
            leaves.extend((!leaves.contains(&leaf)).then_some(leaf));
        }
        let cas = trusted(api);
        overlapped |= cas.len() == 2;
        (!cas.contains(&first)).then_some(())
    });
    assert!(overlapped && leaves.len() >= 3, "{} leaves", leaves.len());
}

#[test]
fn rbac_follows_the_policy_and_each_set_of_rights_is_enough() {
    let Some(release) = Release::install(Helm::V4, "") else { return };
    let api = release.plane.api();
    for crd in testkit::crds::all() {
        api.install_crd(&crd);
    }
    let watched = [
        ("", "secrets"),
        ("", "configmaps"),
        ("core.oam.dev", "resourcetrackers"),
        ("kustomize.toolkit.fluxcd.io", "kustomizations"),
        ("argoproj.io", "applications"),
        ("kpt.dev", "resourcegroups"),
    ];
    for (policy, expected) in [
        ("{}", "secrets configmaps resourcetrackers kustomizations applications resourcegroups"),
        ("{readSecrets: false}", "configmaps resourcetrackers kustomizations applications resourcegroups"),
        ("{tools: {kubevela: false, argocd: false, kpt: false}}", "secrets configmaps kustomizations"),
        ("{tools: {helm: false, flux: false, kpt: false}}", "secrets configmaps resourcetrackers applications"),
        (
            "{tools: {helm: false, flux: false, kpt: false, argocd: false, kapp: false, applyset: false}, rules: {protected: disabled}}",
            "resourcetrackers",
        ),
    ] {
        release.upgrade(&format!("policy: {policy}"));
        wait_until(&format!("{policy} gives watches on just {expected}"), || {
            let granted = watched.iter().filter(|(group, resource)| release.may("watch", group, resource));
            granted.map(|(_, resource)| *resource).eq(expected.split(' '))
        });
        assert_eq!(release.may("list", "", "secrets"), !policy.contains("readSecrets"), "{policy}");
        for (group, resource) in watched {
            assert!(!["update", "patch", "delete"].iter().any(|verb| release.may(verb, group, resource)));
        }
        let replica = release.spawn();
        replica.wait_until_ready();
        assert!(!replica.process.stderr().to_lowercase().contains("forbidden"), "{}", replica.process.stderr());
    }
}

#[test]
fn with_no_replica_ever_running_a_release_installs_and_uninstalls_even_under_a_guardrail_on_itself() {
    let Some(plane) = ControlPlane::start() else { return };
    let api = plane.api();
    let bystander = api.namespace("bystander");
    for helm in [Helm::V3, Helm::V4] {
        let Some(shell) = plane.shell().with_helm(helm) else { return };
        let shell = shell.with_env("CHART", CHART);
        let values = "policy: {guardrails: [{name: all, selector: {matchLabels: {app.kubernetes.io/name: gcguard}}}]}";
        shell.run_with_input(r#"helm install gcguard "$CHART" -n gcguard --create-namespace -f -"#, values).ok();
        wait_until("the registration is in effect", || {
            api.dry_delete(&bystander).body.contains("failed calling webhook")
        });
        shell.run("helm uninstall gcguard -n gcguard").ok();
        wait_until("nothing blocks", || api.dry_delete(&bystander).is_ok());
        let kinds =
            "clusterroles,clusterrolebindings,priorityclasses,flowschemas,prioritylevelconfigurations,secrets,cm";
        let left = shell.run(&format!("kubectl get {kinds} -A -o name")).ok();
        assert!(!left.contains("/gcguard"), "{left}");
    }
}
