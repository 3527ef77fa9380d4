//! Aggregated API servers read the registration with their own library, which may be older than the cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testkit::{ControlPlane, Identity, crds, wait_until, yaml};

use crate::cases::Route::{Closed, ClosedTwice, Open};
use crate::cases::{Cases, register_nobody};
use crate::{Rendered, server};

const VALUES: &str = r#"
webhook: {failClosedGroups: ["", apiextensions.k8s.io], systemUsers: [a, "b*"]}
policy:
  rules: {mass-teardown: deny}
  guardrails:
    - {name: gold, selector: {matchLabels: {tier: gold}}}
    - {name: prod, namespaces: ["prod*"], namespaceSelector: {matchLabels: {env: prod}}}
"#;

/// Each of these is in k8s.io/apiserver 0.27, the first that reads conditions. Check there before adding one.
const FUNCTIONS: &str = "has size all exists filter map contains startsWith endsWith split substring replace trim \
    group resource name check allowed";

#[test]
fn the_conditions_use_nothing_that_the_first_library_with_conditions_lacks() {
    let Some(chart) = Rendered::with(VALUES) else { return };
    for webhook in chart.webhooks() {
        let expression = webhook["matchConditions"][0]["expression"].as_str().unwrap();
        assert!(!expression.contains(".?") && !expression.contains("[?"), "optional syntax in {expression}");
        let called =
            expression.split('(').rev().skip(1).filter_map(|text| text.rsplit(|c| !char::is_alphanumeric(c)).next());
        let known = |name: &&str| name.is_empty() || FUNCTIONS.split(' ').any(|function| function == *name);
        assert_eq!(called.filter(|name| !known(name)).collect::<BTreeSet<_>>(), [].into());
    }
}

#[test]
fn a_group_that_is_not_listed_is_still_judged_and_never_fails_closed_even_where_conditions_are_ignored() {
    let (Some(chart), Some(plane)) = (Rendered::with(VALUES), ControlPlane::start()) else { return };
    plane.api().install_crd(&crds::schemaless("example.com", "Widget", "Namespaced", &["v1"]));
    let mut cases = Cases::new(plane.api());
    cases.object("Namespace", "", "name: prod, labels: {env: prod}");
    for (listed, namespace, metadata) in [
        (Closed, "default", "labels: {gcguard.dev/protect: 'true'}"),
        (Closed, "default", "labels: {tier: gold}"),
        (ClosedTwice, "prod", ""),
    ] {
        cases.delete(listed, &cases.object("ConfigMap", namespace, metadata));
        cases.delete(Open, &cases.store(yaml("{apiVersion: example.com/v1, kind: Widget}"), namespace, metadata));
    }
    cases.check_routes(&plane, chart.webhooks());

    // What k8s.io/apiserver 0.26 sees.
    let mut webhooks = chart.webhooks().to_vec();
    for webhook in &mut webhooks {
        webhook["matchConditions"] = Value::Null;
    }
    register_nobody(&plane, &webhooks);
    cases.check(|route, answer| answer.is_ok() == (route == Open));
}

#[test]
fn status_names_the_aggregated_apis_that_take_writes_and_whether_they_fail_closed() {
    let Some(plane) = ControlPlane::start() else { return };
    let (api, shell) = (plane.api(), plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")));
    let address = server::serve(Some(&Identity::new(plane.folder(), "aggregated")), |path, _| {
        let verbs = if path.contains("metrics") { ["get", "list"] } else { ["get", "delete"] };
        json!({"resources": [{"name": "things", "kind": "Thing", "verbs": verbs}]}).to_string().into()
    });
    api.put(&yaml(
        "{apiVersion: v1, kind: Service, metadata: {name: api, namespace: default},
          spec: {type: ExternalName, externalName: localhost}}",
    ));
    for group in ["metrics.example.com", "network.example.com"] {
        let spec = json!({
            "group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": true,
            "service": {"namespace": "default", "name": "api", "port": address.port()},
        });
        let metadata = json!({"name": format!("v1.{group}")});
        api.put(&json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}));
        wait_until("the aggregated API answers", || api.get_path(&format!("/apis/{group}/v1")).is_ok());
    }
    api.namespace("gcguard");
    Cases::new(api).object("ConfigMap", "gcguard", "labels: {gcguard.dev/canary: 'true'}");
    for (values, fails_closed) in [("", true), (VALUES, false)] {
        let Some(chart) = Rendered::with(values) else { return };
        register_nobody(&plane, chart.webhooks());
        let expected = json!({"name": "v1.network.example.com", "service": "default/api", "failsClosed": fails_closed});
        assert_eq!(yaml(&shell.run("gcguard status -o json").stdout)["aggregatedApis"], json!([expected]));
        assert_eq!(shell.run("gcguard status").stdout.contains("webhook.failClosedGroups"), fails_closed);
    }
}
