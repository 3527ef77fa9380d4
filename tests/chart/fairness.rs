//! Which priority level the API server gives gcguard's requests.

use serde_json::Value;
use testkit::{Api, ControlPlane, Helm, wait_until};

use crate::CHART;

const LEVELS: &str = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations";

/// The level of a request, which the answer names by its UID, even if RBAC then refuses.
fn level_of(plane: &ControlPlane, requester: &Api, path: &str) -> Value {
    let answer = requester.get_path(path);
    let uid = answer.header("x-kubernetes-pf-prioritylevel-uid").unwrap_or_default();
    let levels = plane.api().get_path(LEVELS).ok();
    let mut levels = levels["items"].as_array().unwrap().iter();
    levels.find(|level| level["metadata"]["uid"] == uid).cloned().unwrap_or_default()
}

#[test]
fn gcguard_s_account_has_a_level_of_its_own_in_any_namespace_and_its_neighbours_do_not() {
    let Some(plane) = ControlPlane::builder().api_server_flag("--enable-priority-and-fairness=true").start() else {
        return;
    };
    let Some(shell) = plane.shell().with_helm(Helm::V4) else { return };
    let (api, shell) = (plane.api(), shell.with_env("CHART", CHART));
    let paths = ["/api/v1/namespaces/default/secrets/a", "/api/v1/secrets", "/api/v1/namespaces", "/apis"];
    for (namespace, stock) in [("default", "workload-low"), ("kube-system", "workload-high")] {
        let upgrade = |values| {
            shell
                .run_with_input(&format!(r#"helm upgrade --install gcguard "$CHART" -n {namespace} -f -"#), values)
                .ok()
        };
        upgrade("serviceAccount: {name: guard}");
        let [own, neighbour] = ["guard", "ci"].map(|name| api.with_token(&api.service_account_token(namespace, name)));
        let is_in =
            |requester, name| paths.iter().all(|path| level_of(&plane, requester, path)["metadata"]["name"] == name);
        wait_until("gcguard's requests are in its level", || is_in(&own, "gcguard"));
        assert!(is_in(&neighbour, stock));
        let limited = &level_of(&plane, &own, "/apis")["spec"]["limited"];
        assert!(limited["lendablePercent"] == 0 && limited["limitResponse"]["type"] == "Queue", "{limited}");

        upgrade("{serviceAccount: {name: guard}, flowControl: {enabled: false}}");
        wait_until("gcguard's requests are in the stock level", || is_in(&own, stock));
        shell.run(&format!("helm uninstall gcguard -n {namespace}")).ok();
    }
}
