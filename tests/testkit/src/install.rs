//! The chart as Helm installs it, and the teams that then use the cluster.

use std::path::Path;

use serde_json::json;

use crate::chart::CHART;
use crate::registration::{MUTATING, VALIDATING, configuration};
use crate::{ControlPlane, Guard, Shell, wait_until};

impl ControlPlane {
    /// Installs the release `gcguard` with this policy, for the cluster `test`. There is no node, so its one replica is a
    /// process under the chart's ServiceAccount, and the chart's registrations are made again with that address.
    pub fn install(&self, binary: impl AsRef<Path>, policy: &str) -> Guard {
        let shell = self.shell().with_program("helm", &self.helm).with_env("CHART", CHART);
        let install = r#"helm install gcguard "$CHART" -n gcguard --create-namespace -f -"#;
        shell.run_with_input(install, &json!({"policy": crate::yaml(policy)}).to_string()).ok();
        shell.run("kubectl wait --for condition=established crd -l app.kubernetes.io/name=gcguard").ok();
        self.unregister();
        let guard = Guard::builder(binary).policy(policy).kubeconfig(&self.kubeconfig_for("gcguard", "gcguard"));
        let guard = guard
            .flag("--namespace", "gcguard")
            .flag("--record", "--cluster-name=test")
            .flag("--deadline", "25s")
            .start(self);
        guard.register(self);
        // From 4.3, Helm uninstalls only what has its marks.
        let marks = json!({"metadata": {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {"meta.helm.sh/release-name": "gcguard", "meta.helm.sh/release-namespace": "gcguard"},
        }});
        for kind in [VALIDATING, MUTATING] {
            self.api().patch(&configuration(kind), &marks).ok();
        }
        guard
    }

    /// The shell of a ServiceAccount that has a stock role in one namespace, and no other right. It needs the controller
    /// `clusterrole-aggregation-controller`.
    pub fn team(&self, namespace: &str, role: &str) -> Shell {
        self.api().namespace(namespace);
        let shell =
            self.shell().with_program("helm", &self.helm).with_env("KUBECONFIG", self.kubeconfig_for(namespace, role));
        let bind = format!(
            "kubectl create rolebinding {role} -n {namespace} --clusterrole {role} --serviceaccount {namespace}:{role}"
        );
        self.shell().run(&bind).ok();
        wait_until("the role is in effect", || {
            shell.run(&format!("kubectl get localauditrecords,configmaps -n {namespace}")).is_ok()
        });
        shell
    }
}
