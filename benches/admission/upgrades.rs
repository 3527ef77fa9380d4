//! A real Helm upgrade, with and without the entry that `unsafe-release` needs.

use std::time::Instant;

use testkit::{ControlPlane, Helm, Shell};

use crate::{guard, percentile, plane};

const OBJECTS: usize = 200;
const ROUNDS: usize = 21;
const TEMPLATE: &str = "{{- range until (int .Values.count) }}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  \
    name: part-{{ . }}\ndata:\n  round: '{{ $.Values.round }}'\n  text: {{ randAlphaNum 500 | quote }}\n{{- end }}\n";

pub fn report() {
    let plane = plane();
    let guard = guard().chart_account().start(&plane);
    // One registration serves both arms, so that they can take turns.
    let mut webhooks = plane.chart_webhooks("");
    let entry = webhooks.iter_mut().find(|it| it["name"] == "releases.gcguard.dev").expect("the entry");
    entry["objectSelector"]["matchLabels"]["name"] = "with".into();
    plane.register_webhooks(&webhooks, &guard.url(), &guard.identity.ca_bundle());
    println!("\n| An upgrade of {OBJECTS} objects, {ROUNDS} each | p50 s without the entry | with it | ratio |");
    println!("|---|---|---|---|");
    for (name, version) in [("Helm 3", Helm::V3), ("Helm 4", Helm::V4)] {
        let shell = plane.shell().with_helm(version).expect("Helm");
        shell.write("chart/Chart.yaml", "apiVersion: v2\nname: maps\nversion: 1.0.0\n");
        shell.write("chart/templates/all.yaml", TEMPLATE);
        let [without, with] = compare(&plane, &shell, &name.to_lowercase().replace(' ', "-"));
        println!("| {name} | {without:.3} | {with:.3} | {:.3}x |", with / without);
    }
    let judged = crate::metric(&guard, r#"gcguard_requests_total{operation="CREATE""#);
    assert!(judged > 0.0 && guard.audit().is_empty(), "{judged} upgrades were judged");
}

/// Each upgrade changes every object, and drops one.
fn compare(plane: &ControlPlane, shell: &Shell, prefix: &str) -> [f64; 2] {
    let mut arms = ["without", "with"].map(|release| (release, Vec::new()));
    for round in 0..=ROUNDS {
        arms.reverse();
        for (release, times) in &mut arms {
            let (namespace, count) = (format!("{prefix}-{release}"), OBJECTS + ROUNDS / 2 - round);
            plane.api().namespace(&namespace);
            // With no limit on its rate, Helm is at its fastest, and the entry's share at its largest.
            let flags = format!("-n {namespace} --set count={count},round={round} --qps 1000 --burst-limit 1000");
            let start = Instant::now();
            shell.run(&format!("helm upgrade --install {release} ./chart {flags}")).ok();
            times.extend((round > 0).then(|| start.elapsed().as_secs_f64()));
        }
    }
    arms.sort_by_key(|(release, _)| *release == "with");
    arms.map(|(_, times)| percentile(&times, 50))
}
