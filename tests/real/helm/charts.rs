//! Public charts, from the folder `GCGUARD_CHARTS`. No Pod serves, so their webhooks and aggregated APIs are off.

use serde_json::{Value, json};

use super::with_each_helm;
use crate::objects::{config_map, deployment, object, service, uids, with};
use crate::path_from;
use crate::workloads::{account, claim, role, secret, until_running};

/// What is switched off, the values that have it on, and an object that goes with it.
type Feature = (&'static str, &'static str, fn(&str, &str) -> Value, &'static str);

fn cluster_role(_: &str, name: &str) -> Value {
    role("", name)
}

/// Installs all the features, switches them off one by one, rolls back and forth, and uninstalls.
fn exercise(chart: &str, base: &str, workload: &str, features: &[Feature]) {
    let folder = path_from("GCGUARD_CHARTS").join(chart);
    with_each_helm(chart, |helm| {
        let install = |features: &[Feature]| {
            let values: Vec<&str> = [base].into_iter().chain(features.iter().map(|feature| feature.1)).collect();
            helm.run(&format!("helm upgrade --install {chart} '{}' --set '{}'", folder.display(), values.join(",")));
        };
        let main = [deployment(&helm.namespace, workload)];
        let parts: Vec<Value> = features.iter().map(|(_, _, make, name)| make(&helm.namespace, name)).collect();
        install(features);
        for (number, ((what, ..), part)) in features.iter().zip(&parts).enumerate() {
            helm.legitimate(&format!("{chart}: {what}"), &[part], || install(&features[number + 1..]));
        }
        helm.legitimate(&format!("{chart}: roll back to every feature"), &[], || {
            helm.run(&format!("helm rollback {chart} 1"));
            assert!(parts.iter().all(|part| helm.stage.api().is_intact(part)));
        });
        helm.legitimate(&format!("{chart}: roll back to none"), &Vec::from_iter(&parts), || {
            helm.run(&format!("helm rollback {chart}"));
        });
        until_running(helm.stage, &main);
        helm.legitimate(&format!("{chart}: uninstall"), &[&main[0]], || {
            helm.run(&format!("helm uninstall {chart} --wait"));
        });
    });
}

#[test]
fn podinfo() {
    let autoscaler = |namespace: &str, name: &str| object("autoscaling/v2", "HorizontalPodAutoscaler", namespace, name);
    let features: [Feature; 3] = [
        ("switch Redis off", "redis.enabled=true", config_map, "podinfo-redis"),
        ("rename its ServiceAccount", "serviceAccount.name=viewer", account, "viewer"),
        ("switch autoscaling off", "hpa.enabled=true,hpa.cpu=80", autoscaler, "podinfo"),
    ];
    exercise("podinfo", "hooks.preUpgrade.job.enabled=true,serviceAccount.enabled=true", "podinfo", &features);
}

#[test]
fn grafana() {
    let features: [Feature; 7] = [
        ("switch the image renderer off", "imageRenderer.enabled=true", deployment, "grafana-image-renderer"),
        ("switch the sidecar off", "sidecar.dashboards.enabled=true", config_map, "grafana-config-dashboards"),
        ("drop its Secret of variables", "envRenderSecret.COLOUR=blue", secret, "grafana-env"),
        ("switch persistence off", "persistence.enabled=true", claim, "grafana"),
        ("rename its ServiceAccount", "serviceAccount.name=viewer", account, "viewer"),
        ("narrow its rights to one namespace", "rbac.namespaced=false", cluster_role, "grafana-clusterrole"),
        ("take an admin Secret from elsewhere", "admin.existingSecret=", secret, "grafana"),
    ];
    exercise("grafana", "rbac.namespaced=true,admin.existingSecret=admin", "grafana", &features);
}

#[test]
fn ingress_nginx() {
    let daemon_set = |namespace: &str, name: &str| object("apps/v1", "DaemonSet", namespace, name);
    let features: [Feature; 6] = [
        ("switch the default backend off", "defaultBackend.enabled=true", account, "ingress-nginx-backend"),
        ("drop a TCP service", "tcp.5432=shop/database:5432", config_map, "ingress-nginx-tcp"),
        ("switch metrics off", "controller.metrics.enabled=true", service, "ingress-nginx-controller-metrics"),
        ("drop its DH parameters", "dhParam=Ymx1ZQ==", secret, "ingress-nginx-controller"),
        ("go from a DaemonSet to a Deployment", "controller.kind=DaemonSet", daemon_set, "ingress-nginx-controller"),
        ("narrow its rights to one namespace", "rbac.scope=false", cluster_role, "ingress-nginx"),
    ];
    let base = "controller.admissionWebhooks.enabled=false,controller.scope.enabled=true,rbac.scope=true";
    exercise("ingress-nginx", base, "ingress-nginx-controller", &features);
}

#[test]
fn keda() {
    let binding = |_: &str, name: &str| object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", name);
    let budget = |namespace: &str, name: &str| object("policy/v1", "PodDisruptionBudget", namespace, name);
    let features: [Feature; 4] = [
        ("rename its ServiceAccount", "serviceAccount.operator.name=scaler", account, "scaler"),
        ("drop its aggregated roles", "rbac.aggregateToDefaultRoles=true", cluster_role, "keda:edit"),
        ("drop its disruption budget", "podDisruptionBudget.operator.minAvailable=1", budget, "keda-operator"),
        ("watch one namespace", "watchNamespace=", binding, "keda-operator"),
    ];
    let base = "webhooks.enabled=false,metricsServer.enabled=false,watchNamespace=default";
    exercise("keda", base, "keda-operator", &features);
}

#[test]
fn metrics_server() {
    let features: [Feature; 4] = [
        ("switch the resizer off", "addonResizer.enabled=true", config_map, "metrics-server-nanny-config"),
        ("stop making its certificate", "tls.type=helm", secret, "metrics-server"),
        ("rename its ServiceAccount", "serviceAccount.name=meter", account, "meter"),
        ("switch its roles off", "rbac.create=true", cluster_role, "system:metrics-server"),
    ];
    exercise("metrics-server", "apiService.create=false,rbac.create=false", "metrics-server", &features);
}

#[test]
fn keda_is_not_uninstalled_while_its_crd_is_in_use() {
    let folder = path_from("GCGUARD_CHARTS").join("keda");
    with_each_helm("scaled", |helm| {
        let (api, space) = (helm.stage.api(), &helm.namespace);
        let chart = format!("keda '{}' --set webhooks.enabled=false,metricsServer.enabled=false", folder.display());
        helm.run(&format!("helm install {chart}"));
        let operator = [deployment(space, "keda-operator")];
        until_running(helm.stage, &operator);
        let spec = json!({"scaleTargetRef": {"name": "web"}, "triggers": [{"type": "cpu", "metadata": {}}]});
        let scaled = api.put(&with(object("keda.sh/v1alpha1", "ScaledObject", "default", "web"), "/spec", spec));

        let plan = "gcguard plan --owner helm/keda -n $HELM_NAMESPACE --policy policy.yaml";
        helm.shell.write("policy.yaml", "apiVersion: gcguard.dev/v1\nkind: Policy\n");
        assert!(helm.run(&format!("helm template {chart} | {plan} -f -")).contains("would delete nothing"));
        assert_eq!(helm.shell.run(&format!("{plan} --uninstall")).code, Some(1));

        let before = uids(api, &operator);
        helm.shell.run("helm uninstall keda").denied("unsafe-release").names(&["ScaledObject default/web"]);
        assert!(helm.run("helm status keda").contains("STATUS: deployed"));
        helm.legitimate("keda: upgrade and roll back after a refused uninstall", &[], || {
            helm.run(&format!("helm upgrade {chart} && helm rollback keda"));
        });
        assert_eq!(uids(api, &operator), before);
        api.delete(&scaled).ok();
        helm.legitimate("keda: uninstall once its CRDs are unused", &[&operator[0]], || {
            helm.run("helm uninstall keda --wait");
        });
    });
}
