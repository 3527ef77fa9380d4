//! Many deletes at once from a ServiceAccount, with the chart's registration and RBAC and the default deadline.

use std::time::Instant;

use serde_json::{Value, json};
use testkit::burst::{self, Adoption, Pipeline};
use testkit::{Api, ControlPlane, Guard, gzip};

use crate::{guard, metric, plane};

const ADOPTED: usize = 500;
const NAMESPACES: usize = 50;
const TYPES: usize = 300;

pub fn report() {
    adoptions();
    mass_prunes();
    namespaces();
}

fn registered(plane: &ControlPlane, guard: testkit::GuardBuilder) -> Guard {
    let guard = guard.chart_account().start(plane);
    guard.register(plane);
    guard
}

fn adoptions() {
    println!(
        "\n| An uninstall of {ADOPTED} adopted objects | lost | denials | live reads that timed out | seconds | their owner's uninstall |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, guard) in [("with the FlowSchema", guard()), ("without it", guard().without_flow_schema())] {
        let plane = plane();
        let adoption = Adoption::new(&plane, &Pipeline::on(&plane), "shop", ADOPTED).expect("Helm 3");
        let (guard, start) = (registered(&plane, guard), Instant::now());
        drop(adoption.uninstall("old"));
        let (seconds, lost, denials) =
            (start.elapsed().as_secs_f64(), ADOPTED - adoption.left(), guard.denials().len());
        let late = metric(&guard, r#"gcguard_live_reads_total{fact="owner",result="timeout"}"#);
        let ordinary = if adoption.uninstall("new").is_ok() && adoption.left() == 0 { "passes" } else { "FAILS" };
        println!("| {name} | {lost} | {denials} | {late} | {seconds:.1} | {ordinary} |");
    }
}

/// How many LISTs the API server has answered.
fn lists(api: &Api) -> f64 {
    let metrics = api.get_path("/metrics").body;
    let lists =
        metrics.lines().filter(|line| line.starts_with("apiserver_request_total") && line.contains(r#"verb="LIST""#));
    lists.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}

fn namespaces() {
    let plane = plane();
    let (api, pipeline) = (plane.api(), Pipeline::on(&plane));
    burst::install_types(api, TYPES);
    let _guard = registered(&plane, guard());
    println!("\n| Empty Namespaces at once, among {TYPES} CRDs | refused | LISTs | seconds |\n|---|---|---|---|");
    for (round, count) in [1, NAMESPACES, NAMESPACES, NAMESPACES].into_iter().enumerate() {
        let namespaces = burst::namespaces(api, &format!("round{round}"), count);
        let (before, start) = (lists(api), Instant::now());
        let refused = pipeline.delete_at_once(&namespaces).iter().filter(|answer| !answer.is_ok()).count();
        let seconds = start.elapsed().as_secs_f64();
        println!("| {count} | {refused} | {} | {seconds:.2} |", lists(api) - before);
    }
}

/// An upgrade that renders nothing, with its pending revision stored and no delete sent yet. Gives one of its objects.
fn emptied_release(api: &Api, namespace: &str, objects: usize) -> Value {
    let map = |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("part-{n}"), "namespace": namespace}});
    let manifest =
        (0..objects).map(|n| format!("---\n{}\n# {}\n", map(n), crate::load::noise(100))).collect::<Vec<_>>().concat();
    api.namespace(namespace);
    for (version, status, manifest) in [(1, "deployed", manifest), (2, "pending-upgrade", String::new())] {
        let packed = gzip(json!({"namespace": namespace, "manifest": manifest}).to_string().as_bytes());
        api.put(&testkit::records::helm_secret(namespace, "web", version, status, &packed));
    }
    api.put(&map(0))
}

fn mass_prunes() {
    const DELETES: u32 = 500;
    let plane = plane();
    let releases = [500, 5_000].map(|objects| emptied_release(plane.api(), &format!("of-{objects}"), objects));
    println!("\n| API server CPU for a delete of a mass prune, ms | of 500 objects | of 5,000 |\n|---|---|---|");
    for (name, policy) in
        [("rule off", "rules: {mass-prune: disabled}"), ("warned", "rules: {mass-prune: warn}"), ("denied", "")]
    {
        let _guard = registered(&plane, guard().policy(policy));
        let [small, large] = releases.each_ref().map(|object| {
            let before = plane.api_server_cpu_seconds();
            for _ in 0..DELETES {
                let answer = plane.api().dry_delete(object);
                assert_eq!(format!("{answer:?}").contains("[mass-prune]"), name != "rule off", "{answer:?}");
            }
            (plane.api_server_cpu_seconds() - before) * 1e3 / f64::from(DELETES)
        });
        println!("| {name} | {small:.1} | {large:.1} |");
    }
}
