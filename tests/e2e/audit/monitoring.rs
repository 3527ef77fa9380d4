//! The chart's alerts and dashboard, held against what gcguard and the API server really export.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use testkit::{ControlPlane, Helm, program, yaml};

use super::{CHART, metric, protected_role};
use crate::support::objects::config_map;
use crate::support::shipped_guard;

const ALERT_TESTS: &str = include_str!("alerts.yaml");
/// What Prometheus adds to each series.
const TARGET_LABELS: [&str; 3] = ["job", "namespace", "pod"];

#[test]
fn the_alerts_fire_when_they_should_and_every_query_names_series_that_are_really_exported() {
    let Some(promtool) = program("promtool") else { return };
    let Some(plane) = ControlPlane::start() else { return };
    let Some(shell) = plane.shell().with_env("CHART", CHART).with_helm(Helm::V4) else { return };
    let shell = shell.with_program("promtool", promtool);
    let values = "clusterName: eu-1\nmonitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}}";
    let manifest =
        shell.run_with_input(r#"helm template gcguard "$CHART" -n gcguard --kube-version 1.34.0 -f -"#, values);
    let objects: Vec<Value> = serde_saphyr::from_multiple(&manifest.ok()).unwrap();
    let find = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap();

    let (monitor, service) = (&find("ServiceMonitor")["spec"], find("Service"));
    for (key, value) in monitor["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(&service["metadata"]["labels"][key], value);
    }
    assert!(
        service["spec"]["ports"].as_array().unwrap().iter().any(|it| it["name"] == monitor["endpoints"][0]["port"])
    );

    let alerts = find("PrometheusRule")["spec"]["groups"][0]["rules"].as_array().unwrap();
    shell.write("rules.json", find("PrometheusRule")["spec"].to_string());
    shell.write("tests.yaml", ALERT_TESTS);
    shell.run("promtool check rules rules.json; promtool test rules tests.yaml").ok();
    for alert in alerts {
        assert_eq!(alert["labels"]["cluster"], "eu-1");
        assert!(
            ALERT_TESTS.contains(&format!("alertname={}", alert["alert"])),
            "{} is never seen to fire",
            alert["alert"]
        );
    }

    let dashboard = objects.iter().find_map(|object| object["data"]["gcguard.json"].as_str()).unwrap();
    let dashboard: Value = serde_json::from_str(dashboard).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries: Vec<String> =
        targets.map(|it| it["expr"].as_str().unwrap().replace("$__rate_interval", "2m")).collect();
    let as_rules: Vec<Value> =
        queries.iter().enumerate().map(|(n, it)| json!({"record": format!("q{n}"), "expr": it})).collect();
    shell.write("dashboard.json", json!({"groups": [{"name": "dashboard", "rules": as_rules}]}).to_string());
    shell.run("promtool check rules dashboard.json").ok();

    let scrapes = real_scrapes(&plane);
    let exported: Vec<_> = scrapes.lines().flat_map(selectors).collect();
    let tests = yaml(ALERT_TESTS);
    let inputs = tests["tests"].as_array().unwrap().iter().flat_map(|test| test["input_series"].as_array().unwrap());
    let named = inputs.map(|input| &input["series"]).chain(alerts.iter().map(|alert| &alert["expr"]));
    let named = named.map(|text| text.as_str().unwrap()).chain(queries.iter().map(String::as_str));
    let used: Vec<_> = named.flat_map(selectors).collect();
    assert!(used.len() > 40, "{used:?}");
    for (name, labels) in used {
        let has = |real: &BTreeMap<&str, &str>| {
            labels.iter().all(|(key, value)| TARGET_LABELS.contains(key) || real.get(key) == Some(value))
        };
        assert!(exported.iter().any(|(real, all)| *real == name && has(all)), "nothing exports {name}{labels:?}");
    }
}

/// From a guard that has refused a controller, and an API server that has then failed to call it, open and closed.
fn real_scrapes(plane: &ControlPlane) -> String {
    let api = plane.api();
    let guard = shipped_guard().start(plane);
    guard.register(plane);
    let role = api.put(&protected_role("reader"));
    api.as_service_account("ci", "pruner").delete(&role).denied("protected");
    api.dry_delete(&role).denied("protected");
    api.delete(&api.put(&config_map("default", "scratch"))).ok();
    assert_eq!(guard.post(b"{}").unwrap().status, 400);
    for (series, value) in [
        (r#"gcguard_requests_total{operation="DELETE",verdict="deny"}"#, 2),
        (r#"gcguard_requests_total{operation="DELETE",verdict="allow"}"#, 1),
        (r#"gcguard_request_duration_seconds_count{verdict="allow"}"#, 1),
        (r#"gcguard_findings_total{rule="protected",verdict="deny",dry_run="false"}"#, 1),
        (r#"gcguard_findings_total{rule="protected",verdict="deny",dry_run="true"}"#, 1),
        (r#"gcguard_live_reads_total{fact="object",result="ok"}"#, 0),
        (r#"gcguard_index_health{tool="helm",kind="Secret",state="fresh"}"#, 1),
        (r#"gcguard_index_health{tool="flux",kind="Kustomization",state="absent"}"#, 1),
        (r#"gcguard_index_records{tool="kubernetes",kind="Namespace"}"#, 4),
        (r#"gcguard_mode{mode="enforce"}"#, 1),
        ("gcguard_invalid_requests_total", 1),
    ] {
        assert_eq!(metric(&guard, series), value, "{series}");
    }
    api.delete(&api.put(&crate::support::objects::protected(config_map("default", "kept")))).denied("protected");
    assert_eq!(metric(&guard, r#"gcguard_live_reads_total{fact="object",result="ok"}"#), 1);
    assert_eq!(
        metric(&guard, r#"gcguard_person_denials_total{rule="protected"}"#),
        1,
        "not the account, nor the dry run"
    );
    let (ours, url, ca) = (guard.metrics(), guard.url(), guard.identity.ca_bundle());
    drop(guard);

    let mut webhooks = plane.chart_webhooks("");
    webhooks
        .iter_mut()
        .filter(|it| it["name"] == "ordinary.gcguard.dev")
        .for_each(|it| it["failurePolicy"] = "Ignore".into());
    plane.register_webhooks(&webhooks, &url, &ca);
    api.delete(&api.put(&config_map("default", "scratch"))).ok();
    assert!(api.delete(&role).body.contains("failed calling webhook"));
    ours + &api.get_path("/metrics").body
}

/// The metrics of gcguard and of admission that a query or a sample names, each with the labels that it sets with `=`.
fn selectors(text: &str) -> Vec<(&str, BTreeMap<&str, &str>)> {
    let starts = text.match_indices("gcguard_").chain(text.match_indices("apiserver_admission_"));
    let selector = |(start, _)| {
        let rest: &str = &text[start..];
        let (name, rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(rest.len()));
        let inside = rest.strip_prefix('{').and_then(|rest| rest.split('}').next()).unwrap_or_default();
        let pairs = inside.split(',').filter_map(|pair| pair.trim().strip_suffix('"')?.split_once("=\""));
        (name, pairs.filter(|(key, _)| !key.ends_with('!')).collect())
    };
    starts.filter(|_| !text.starts_with('#')).map(selector).collect()
}
