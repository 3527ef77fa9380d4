//! Workloads that run, and the objects that they name.

use serde_json::{Value, json};
use testkit::Api;

use crate::objects::{config_map, deployment, job, name, object, with};
use crate::stage::Stage;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub fn running(namespace: &str, name: &str) -> Value {
    with(deployment(namespace, name), "/spec/replicas", 1)
}

pub fn stateful_set(namespace: &str, name: &str) -> Value {
    with(running(namespace, name), "/kind", "StatefulSet")
}

pub fn cron_job(namespace: &str, name: &str) -> Value {
    let template = job(namespace, name, "example.com/report:1")["spec"].take();
    let spec = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": template}});
    with(object("batch/v1", "CronJob", namespace, name), "/spec", spec)
}

pub fn secret(namespace: &str, name: &str) -> Value {
    with(object("v1", "Secret", namespace, name), "/data/word", "Ymx1ZQ==")
}

pub fn account(namespace: &str, name: &str) -> Value {
    object("v1", "ServiceAccount", namespace, name)
}

/// Nothing binds it, so a tool that waits for it fails.
pub fn claim(namespace: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    with(object("v1", "PersistentVolumeClaim", namespace, name), "/spec", spec)
}

pub fn role(namespace: &str, name: &str) -> Value {
    object(RBAC, if namespace.is_empty() { "ClusterRole" } else { "Role" }, namespace, name)
}

pub fn binding(namespace: &str, binding: &str, role: &Value) -> Value {
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": role["kind"], "name": name(role)});
    with(object(RBAC, kind, namespace, binding), "/roleRef", role)
}

/// Makes a workload's template name these ConfigMaps, Secrets, PVCs and this ServiceAccount.
pub fn naming(mut workload: Value, named: &[&Value]) -> Value {
    let pointer = if workload["kind"] == "CronJob" { "/spec/jobTemplate/spec/template" } else { "/spec/template" };
    let pod = &mut workload.pointer_mut(pointer).unwrap()["spec"];
    let mut volumes = Vec::new();
    for object in named {
        let (volume, name) = (format!("volume-{}", volumes.len()), name(object));
        match object["kind"].as_str().unwrap() {
            "ConfigMap" => volumes.push(json!({"name": volume, "configMap": {"name": name}})),
            "Secret" => volumes.push(json!({"name": volume, "secret": {"secretName": name}})),
            "ServiceAccount" => pod["serviceAccountName"] = name.into(),
            _ => volumes.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": name}})),
        }
    }
    pod["volumes"] = volumes.into();
    workload
}

/// Makes a Deployment take variables from a ConfigMap and a Secret, if they exist.
pub fn optionally_naming(mut workload: Value, config_map: &Value, secret: &Value) -> Value {
    workload["spec"]["template"]["spec"]["containers"][0]["envFrom"] = json!([
        {"configMapRef": {"name": name(config_map), "optional": true}},
        {"secretRef": {"name": name(secret), "optional": true}},
    ]);
    workload
}

/// A Deployment, then its ConfigMap, Secret, PVC and ServiceAccount, a Role, and the binding of that.
pub fn whole_app(namespace: &str, name: &str) -> [Value; 7] {
    let [settings, word, data, account, role] =
        [config_map, secret, claim, account, role].map(|it| it(namespace, name));
    let web = naming(running(namespace, name), &[&settings, &word, &data, &account]);
    let binding = binding(namespace, name, &role);
    [web, settings, word, data, account, role, binding]
}

#[track_caller]
pub fn until_running(stage: &Stage, workloads: &[Value]) {
    for workload in workloads {
        stage.until(&format!("{} runs", stage.api().path(workload)), || {
            stage.api().get(workload).json()["status"]["readyReplicas"].as_u64() > Some(0)
        });
    }
}

/// Empties every budget and hold, as if their time had passed.
pub fn forget_holds(api: &Api) {
    let holds = object("v1", "ConfigMap", "default", "gcguard-holds");
    api.delete(&holds);
    assert!(api.is_gone(&holds));
}
