//! Checks that need Helm alone.

use std::path::Path;

use serde_json::json;
use testkit::{Helm, Shell};

use crate::{Rendered, template};

#[test]
fn the_chart_renders_the_same_bytes_every_time_with_no_certificate_in_them() {
    for helm in [Helm::V3, Helm::V4] {
        let Some(first) = template(helm, "") else { return };
        assert_eq!(first.ok(), template(helm, "").unwrap().ok());
    }
    let chart = Rendered::with("").unwrap();
    assert!(chart.webhooks().iter().all(|webhook| webhook["clientConfig"]["caBundle"].is_null()));
    assert!(chart.find("Secret")["data"].is_null());
}

#[test]
fn the_log_level_reaches_the_replicas() {
    let Some(chart) = Rendered::with("logLevel: debug") else { return };
    let container = &chart.find("Deployment")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["env"][0]["name"], "POD_NAMESPACE");
    assert_eq!(container["env"][1], json!({"name": "GCGUARD_LOG", "value": "debug"}));
}

#[test]
fn an_application_sets_status_is_reviewed_only_where_its_deletes_can_be_held() {
    for (policy, expected) in [
        ("{}", true),
        ("{mode: warn}", false),
        ("{tools: {argocd: false}}", false),
        ("{rules: {mass-teardown: warn, delete-budget: disabled}}", false),
        ("{rules: {mass-teardown: warn}}", true),
        (
            "{rules: {mass-teardown: warn, delete-budget: warn}, scopes: [{namespaces: [argocd], rules: {mass-teardown: deny}}]}",
            true,
        ),
    ] {
        let Some(chart) = Rendered::with(&format!("policy: {policy}")) else { return };
        let entry = chart.webhooks().iter().find(|webhook| webhook["name"] == "retry.gcguard.dev");
        assert_eq!(entry.is_some_and(|entry| entry["failurePolicy"] == "Ignore"), expected, "{policy}");
    }
}

#[test]
fn undo_has_rights_and_entries_only_while_it_is_on() {
    let of = |policy: &str| {
        let chart = Rendered::with(&format!("policy: {policy}"))?;
        let rules = chart.0.iter().filter_map(|object| object["rules"].as_array()).flatten();
        let of_undo = ["claims.gcguard.dev", "kept.gcguard.dev", "secrets.gcguard.dev"];
        let added = chart.webhooks().iter().filter(|it| of_undo.iter().any(|name| it["name"] == *name));
        let added =
            added.map(|it| format!("{} {}", it["rules"][0]["resources"][0], it["failurePolicy"]).replace('"', ""));
        Some((rules.cloned().collect::<Vec<_>>(), added.collect::<Vec<_>>()))
    };
    let Some((usual, none)) = of("{trail: false}") else { return };
    assert!(none.is_empty() && usual.iter().all(|rule| rule["resources"][0] != "*" || rule["verbs"][0] == "list"));
    assert_eq!(of("{trail: false, undo: {enabled: false, keep: 1h}}").unwrap(), (usual.clone(), none.clone()));
    assert_eq!(of("{}").unwrap(), (usual.clone(), none));
    let (rules, entries) = of("{undo: {enabled: true}}").unwrap();
    let more = rules
        .iter()
        .filter(|rule| !usual.contains(rule))
        .map(|it| format!("{}{}", it["resources"], it["verbs"]).replace('"', ""));
    assert_eq!(more.collect::<Vec<_>>(), ["[persistentvolumes][patch]", "[secrets][list,watch,create,delete]"]);
    assert_eq!(entries, ["persistentvolumeclaims Fail", "persistentvolumes Ignore", "secrets Ignore"]);
    assert_eq!(of("{mode: audit, undo: {enabled: true}}").unwrap().1, entries);
}

/// The API server converts the object anew for each entry whose rules and selectors match, which is most of the chart's cost.
#[test]
fn an_unlabelled_object_s_delete_reaches_two_conditions_and_its_update_three() {
    let Some(chart) = Rendered::with("policy: {undo: {enabled: true}}") else { return };
    let reached = |operation: &str| -> Vec<&str> {
        let entries = chart.0.iter().filter_map(|object| object["webhooks"].as_array()).flatten();
        let reached = entries.filter(|entry| {
            let rule = &entry["rules"][0];
            let needs_label =
                entry["objectSelector"].is_object() || entry["namespaceSelector"]["matchLabels"].is_object();
            !needs_label
                && rule["apiGroups"] == json!(["*"])
                && rule["operations"].as_array().unwrap().contains(&json!(operation))
        });
        reached.map(|entry| entry["name"].as_str().unwrap().trim_end_matches(".gcguard.dev")).collect()
    };
    assert_eq!(reached("DELETE"), ["critical", "ordinary"]);
    assert_eq!(reached("UPDATE"), ["sign", "critical-update", "ordinary-update"]);
}

#[test]
fn nothing_needs_a_hook_or_a_finalizer_to_install_or_uninstall() {
    let Some(chart) = Rendered::with("") else { return };
    for object in &chart.0 {
        let hook = &object["metadata"]["annotations"]["helm.sh/hook"];
        assert!(hook.is_null() || hook == "test", "{object}");
        assert!(object["metadata"]["finalizers"].is_null(), "{object}");
    }
}

#[test]
fn the_defaults_survive_a_rollout_a_private_gke_cluster_and_aks() {
    let Some(chart) = Rendered::with("") else { return };
    let deployment = &chart.find("Deployment")["spec"];
    assert_eq!(deployment["replicas"], 2);
    assert_eq!(deployment["strategy"]["rollingUpdate"]["maxUnavailable"], 0);
    assert_eq!(chart.find("PodDisruptionBudget")["spec"]["maxUnavailable"], 1);
    assert_eq!(chart.pod()["priorityClassName"], chart.find("PriorityClass")["metadata"]["name"]);

    let container = &chart.pod()["containers"][0];
    assert_eq!(container["readinessProbe"]["httpGet"]["path"], "/readyz");
    assert!(container["args"].as_array().unwrap().contains(&json!("--drain-delay=10s")));
    assert!(container["resources"]["limits"]["memory"].is_string());
    assert_eq!(container["ports"][0]["containerPort"], 10250);
    assert_eq!(
        chart.find("NetworkPolicy")["spec"]["ingress"][0],
        json!({"ports": [{"protocol": "TCP", "port": 10250}]})
    );

    let annotations = &chart.find("ValidatingWebhookConfiguration")["metadata"]["annotations"];
    assert_eq!(annotations["admissions.enforcer/disabled"], "true");
}

#[test]
fn a_change_of_policy_restarts_no_pod() {
    let Some(chart) = Rendered::with("policy: {mode: audit, rules: {mass-prune: deny}}") else { return };
    assert_eq!(chart.find("Deployment"), Rendered::with("").unwrap().find("Deployment"));
    let policy = testkit::yaml(chart.find("ConfigMap")["data"]["policy.yaml"].as_str().unwrap());
    assert_eq!((&policy["kind"], &policy["rules"]), (&json!("Policy"), &json!({"mass-prune": "deny"})));
}

#[test]
fn values_that_would_leave_no_replica_answering_are_refused_with_their_cause() {
    for (values, cause) in [
        ("hostNetwork: true", "clashes with the kubelet"),
        ("ports: {metrics: 10250}", "must differ"),
        ("ports: {webhook: 443}", "/ports/webhook"),
        ("tls: {source: existing}", "tls.existing.secretName"),
        ("tls: {managed: {caValidity: 365d}}", "caValidity"),
        ("tls: {managed: {caValidity: 30m}}", "a sixth"),
        ("tls: {clientCA: ca.crt}", "clientCA"),
        ("replicaCount: 3", "replicaCount"),
        ("rbac: {extraGroups: ['*']}", "extraGroups"),
        ("webhook: {resources: {apps: [deployments/scale]}}", "/webhook/resources/apps"),
        ("webhook: {resources: {apps: []}}", "/webhook/resources/apps"),
    ] {
        let Some(output) = template(Helm::V4, values) else { return };
        assert!(!output.is_ok() && output.stderr.contains(cause), "{values}: {}", output.stderr);
    }
    let chart = Rendered::with("{hostNetwork: true, ports: {webhook: 10260}}").unwrap();
    assert_eq!(chart.pod()["hostNetwork"], true);
}

#[test]
fn with_other_certificates_gcguard_mounts_them_and_cannot_touch_its_registration() {
    let existing = "tls: {source: existing, existing: {secretName: mine, caBundle: '-----BEGIN CERTIFICATE-----'}}";
    let (Some(mine), Some(issued)) = (Rendered::with(existing), Rendered::with("tls: {source: certManager}")) else {
        return;
    };
    assert_eq!(mine.pod()["volumes"][1]["secret"]["secretName"], "mine");
    assert!(mine.webhooks().iter().all(|webhook| webhook["clientConfig"]["caBundle"].is_string()));

    let certificate = issued.find("Certificate");
    assert_eq!(issued.pod()["volumes"][1]["secret"]["secretName"], certificate["spec"]["secretName"]);
    assert_eq!(certificate["spec"]["dnsNames"], json!(["gcguard.gcguard.svc"]));
    let annotations = &issued.find("ValidatingWebhookConfiguration")["metadata"]["annotations"];
    assert_eq!(annotations["cert-manager.io/inject-ca-from"], "gcguard/gcguard");

    for chart in [mine, issued] {
        assert!(!chart.find("ClusterRole").to_string().contains("validatingwebhookconfigurations"));
        assert!(!chart.find("Role").to_string().contains("secrets"));
    }
}

/// Running replicas would keep their last good policy, and the mistake would show only when they next restart.
#[test]
fn helm_refuses_the_common_mistakes_in_a_policy_that_a_replica_would_refuse() {
    let everything = "{preset: production, rules: {mass-prune: warn}, argocd: {namespace: cd, trackingLabel: a.io/b},
        deployAccounts: [ci/deployer, 'ci/*'], owners: [{groups: ['oidc:Shop Team'], owns: ['shop/*']}],
        secondPulumiManager: deny, foreignMetadata: {managers: [kusion.exe]}, massPrune: {percent: 50, minObjects: 2},
        scopes: [{rules: {tracked-object: warn}, namespaces: ['dev-*'], kinds: [Deployment.apps], tools: [helm]}],
        exemptions: [{serviceAccounts: ['*'], rules: [data-loss], namespaceSelector: {matchLabels: {env: dev}}}],
        providers: [eks], guardrails: [{name: db, kinds: [Cluster.postgresql.cnpg.io, Secrets.example.com, Cluster.v2ray.io],
          namespaceSelector: {}, message: Ask first,
          selector: {matchExpressions: [{key: tier, operator: NotIn, values: [test]}]}}]}";
    let mistakes = [
        "{mode: enforcing}",
        "{rules: {tracked-objects: warn}}",
        "{deployAccounts: ['system:serviceaccount:ci:deployer']}",
        "{foreignMetadata: {managers: ['kusion*']}}",
        "{owners: [{users: [ann]}]}",
        "{scopes: [{namespaces: [dev]}]}",
        "{exemptions: [{namespaces: [dev]}]}",
        "{guardrails: [{name: all}]}",
        "{guardrails: [{name: all, selector: {matchLabels: {}}}]}",
        "{guardrails: [{name: a, kinds: [Ingress.extensions]}]}",
        "{guardrails: [{name: a, kinds: [CronJobs.batch]}]}",
        "{guardrails: [{name: a, selector: {matchLabels: {a: 'b c'}}}]}",
        "{guardrails: [{name: a, selector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}]}",
        "{argocd: {namespace: Argo}}",
        "{owners: [{users: ['a*b'], owns: [a]}]}",
        "{guardrails: [{name: Keys, kinds: [Secret]}]}",
        "{guardrails: [{name: a, kind: [Secret]}]}",
        "{guardrails: [{name: a, kinds: [secrets]}]}",
        "{guardrails: [{name: a, kinds: [Secrets]}]}",
        "{guardrails: [{name: a, kinds: [Deployment.v1.apps]}]}",
        "{guardrails: [{name: a, kinds: [Pod]}]}",
        "{guardrails: [{name: a, namespaces: ['*-prod']}]}",
        "{guardrails: [{name: a, selector: {matchExpressions: [{key: a, operator: In}]}}]}",
        "{guardrails: [{name: a, kinds: [Secret]}, {name: a, kinds: [Service]}]}",
    ];
    let shell = Shell::new(Path::new("/nonexistent")).with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
    for policy in mistakes.into_iter().chain([everything]) {
        let Some(helm) = template(Helm::V4, &format!("policy: {policy}")) else { return };
        shell.write("policy.yaml", format!("{{apiVersion: gcguard.dev/v1, kind: Policy, {}", &policy[1..]));
        let check = shell.run("gcguard policy check policy.yaml");
        let is_good = policy == everything;
        assert_eq!((helm.is_ok(), check.is_ok()), (is_good, is_good), "{policy}: {}{}", helm.stderr, check.text());
    }
}
