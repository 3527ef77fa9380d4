//! The values files for managed clusters that refuse the defaults. No such cluster takes part.

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Helm, crds, yaml};

use crate::cases::Cases;
use crate::cases::Route::{Closed, ClosedTwice, Never, Open};
use crate::{Rendered, template};

const AUTOPILOT: &str = include_str!("../../charts/gcguard/platforms/gke-autopilot.yaml");
const FARGATE: &str = include_str!("../../charts/gcguard/platforms/eks-fargate.yaml");

/// The groups and resources that no rule may match, from
/// <https://cloud.google.com/kubernetes-engine/docs/concepts/autopilot-security>.
const REFUSED_BY_AUTOPILOT: [(&str, &str); 4] = [
    ("", "nodes"),
    ("", "persistentvolumes"),
    ("certificates.k8s.io", "certificatesigningrequests"),
    ("authentication.k8s.io", "tokenreviews"),
];

/// A policy under which the chart renders every entry that it has.
const EVERY_ENTRY: &str =
    "{undo: {enabled: true}, guardrails: [{name: prod, namespaceSelector: {matchLabels: {env: prod}}}]}";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether a rule of this entry matches the resource or one of its subresources.
fn can_match(webhook: &Value, group: &str, resource: &str) -> bool {
    items(&webhook["rules"]).any(|rule| {
        let has_group = items(&rule["apiGroups"]).any(|listed| listed == "*" || listed == group);
        let mut resources = items(&rule["resources"]).filter_map(|path| path.as_str()?.split('/').next());
        has_group && resources.any(|listed| listed == "*" || listed == resource)
    })
}

fn entries_refused_by_autopilot(chart: &Rendered) -> Vec<&Value> {
    let entries = chart.0.iter().flat_map(|object| items(&object["webhooks"]));
    let is_refused = |entry: &&Value| REFUSED_BY_AUTOPILOT.iter().any(|(group, name)| can_match(entry, group, name));
    entries.filter(is_refused).map(|entry| &entry["name"]).collect()
}

#[test]
fn with_autopilot_s_values_no_entry_has_a_rule_that_it_refuses() {
    let mut values = yaml(AUTOPILOT);
    values["policy"] = yaml(EVERY_ENTRY);
    values["webhook"]["failClosedGroups"] = json!(["", "apps"]);
    let Some(chart) = Rendered::with(&values.to_string()) else { return };
    assert_eq!(entries_refused_by_autopilot(&chart), [&Value::Null; 0]);

    values["webhook"].as_object_mut().unwrap().remove("resources");
    let with_wildcards = Rendered::with(&values.to_string()).unwrap();
    let refused = entries_refused_by_autopilot(&with_wildcards);
    for name in ["critical", "ordinary-update", "kept", "other-signature", "guardrail-0", "sign"] {
        assert!(refused.contains(&&json!(format!("{name}.gcguard.dev"))), "{name} is not in {refused:?}");
    }
}

#[test]
fn helm_3_and_4_render_the_same_rules_from_a_list_of_resources() {
    let rules = |helm| {
        let manifest = template(helm, AUTOPILOT)?.ok();
        Some(manifest.lines().filter(|line| line.contains("operations:")).collect::<Vec<_>>().join("\n"))
    };
    let (Some(old), Some(new)) = (rules(Helm::V3), rules(Helm::V4)) else { return };
    assert!(old.contains("persistentvolumeclaims/*"), "{old}");
    assert_eq!(old, new);
}

/// The group and name of each resource that the API server can delete.
fn deletable_resources(api: &Api) -> Vec<(String, String)> {
    let mut paths = vec![(String::new(), "/api/v1".to_owned())];
    for group in items(&api.get_path("/apis").ok()["groups"]) {
        let version = group["preferredVersion"]["groupVersion"].as_str().unwrap();
        paths.push((group["name"].as_str().unwrap().to_owned(), format!("/apis/{version}")));
    }
    let mut found = Vec::new();
    for (group, path) in paths {
        for resource in items(&api.get_path(&path).ok()["resources"]) {
            let name = resource["name"].as_str().unwrap();
            if !name.contains('/') && items(&resource["verbs"]).any(|verb| verb == "delete") {
                found.push((group.clone(), name.to_owned()));
            }
        }
    }
    found
}

#[test]
fn autopilot_s_values_guard_every_built_in_resource_that_they_may_and_every_tool_s_records() {
    let (Some(chart), Some(plane)) = (Rendered::with(AUTOPILOT), ControlPlane::start()) else { return };
    let mut resources = deletable_resources(plane.api());
    for rule in items(&chart.find("ClusterRole")["rules"]) {
        // The groups that hold data are listed with the cluster's other CRDs, where they are installed.
        if items(&rule["verbs"]).any(|verb| verb == "watch") && rule["resources"][0] != "*" {
            let group = rule["apiGroups"][0].as_str().unwrap();
            resources.extend(items(&rule["resources"]).map(|name| (group.into(), name.as_str().unwrap().into())));
        }
    }
    assert!(resources.contains(&("kpt.dev".into(), "resourcegroups".into())));

    let critical = chart.webhook("critical");
    resources.retain(|(group, name)| !can_match(critical, group, name));
    let mut left_out: Vec<_> = resources.iter().map(|(_, name)| name.as_str()).collect();
    left_out.sort_unstable();
    left_out.dedup();
    // gcguard judges these nowhere.
    left_out.retain(|name| !["auditrecords", "localauditrecords", "events", "leases", "nodes", "pods"].contains(name));
    assert_eq!(left_out, ["certificatesigningrequests", "persistentvolumes"]);
}

#[test]
fn listed_resources_take_their_usual_routes_and_no_other_is_sent() {
    const PROTECT: &str = "labels: {gcguard.dev/protect: 'true'}";
    let mut values = yaml(AUTOPILOT);
    values["policy"] = yaml(EVERY_ENTRY);
    values["webhook"]["resources"]["open.example.com"] = json!(["widgets"]);
    values["webhook"]["resources"]["closed.example.com"] = json!(["*"]);
    values["webhook"]["failClosedGroups"] = json!(["", "closed.example.com", "unlisted.example.com"]);
    let (Some(chart), Some(plane)) = (Rendered::with(&values.to_string()), ControlPlane::start()) else { return };

    let mut cases = Cases::new(plane.api());
    for (route, name) in [(Open, "open"), (Closed, "closed"), (Never, "unlisted")] {
        let group = format!("{name}.example.com");
        plane.api().install_crd(&crds::schemaless(&group, "Widget", "Namespaced", &["v1"]));
        let widget = json!({"apiVersion": format!("{group}/v1"), "kind": "Widget"});
        cases.delete(route, &cases.store(widget, "default", PROTECT));
    }
    cases.delete(Open, &cases.object("ConfigMap", "default", ""));
    cases.delete(Closed, &cases.object("ConfigMap", "default", PROTECT));
    cases.delete(ClosedTwice, &cases.object("Namespace", "", "name: prod, labels: {env: prod}"));
    cases.delete(ClosedTwice, &cases.object("Secret", "prod", ""));
    let volume = yaml(
        "{apiVersion: v1, kind: PersistentVolume,
          spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}}",
    );
    cases.delete(Never, &cases.store(volume, "", PROTECT));

    let owned = cases.object("ConfigMap", "default", "annotations: {gcguard.dev/owner: shop}");
    cases.update(Never, &owned, "helm", "data: {a: b}");
    cases.update(Closed, &owned, "helm", "metadata: {annotations: null}");
    let forgery = "metadata: {annotations: {gcguard.dev/allowed-by: another}, labels: {gcguard.dev/allow-seal: a}}";
    // The entry for the other groups is called too.
    cases.update(ClosedTwice, &owned, "helm", forgery);
    cases.check_routes(&plane, chart.webhooks());
}

#[test]
fn with_fargate_s_values_nothing_uses_the_kubelet_s_port() {
    let Some(manifest) = template(Helm::V4, FARGATE) else { return };
    assert!(!manifest.ok().contains("10250"));

    let chart = Rendered::with(FARGATE).unwrap();
    let container = &chart.pod()["containers"][0];
    let port = &container["ports"][0];
    assert_eq!(port["containerPort"], 10260);
    assert!(items(&container["args"]).any(|argument| argument == "--listen=0.0.0.0:10260"));
    assert_eq!(chart.find("Service")["spec"]["ports"][0]["targetPort"], port["name"]);
    assert_eq!(chart.find("NetworkPolicy")["spec"]["ingress"][0]["ports"][0]["port"], 10260);
    assert_eq!(container["resources"]["requests"]["memory"], container["resources"]["limits"]["memory"]);
}
