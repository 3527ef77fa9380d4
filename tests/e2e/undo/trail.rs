//! Who deleted what, for deletes that no rule minded.

use serde_json::Value;
use testkit::Helm;

use super::Cluster;
use crate::support::objects::{config_map, namespace, owned_by, protected};
use crate::support::volumes::claim;

#[test]
fn the_trail_names_each_real_delete_that_matters_and_makes_no_call() {
    let Some(mut cluster) = Cluster::start("", 1) else { return };
    let user = cluster.user("trail");
    let (api, here, guard) = (user.api, user.namespace.clone(), &cluster.replicas[0]);
    let Some(releases) = user.releases(Helm::V4, "secret") else { return };
    let settings = config_map(&here, "settings");
    releases.deploy("web", &[&settings], "").ok();
    crate::support::wait_until_guarded(api, &settings);
    let (owner, kept) = (api.put(&config_map(&here, "owner")), api.put(&protected(config_map("default", "kept"))));
    let data = api.put(&owned_by(claim(&here, "data"), &owner));
    api.delete(&kept).denied("protected");
    api.dry_delete(&data).ok();
    api.delete(&owner).ok();
    api.wait_until_gone(&data);
    releases.helm("uninstall web").ok();
    api.delete(&namespace(&here)).ok();

    let brief = |line: &Value| {
        let words = [&line["object"]["name"], &line["user"]["name"], &line["owners"][0]["name"]];
        words.map(|word| word.as_str().unwrap_or("-").rsplit(':').next().unwrap()).join(" ")
    };
    let expected = [
        "data generic-garbage-collector -",
        "settings admin web",
        "sh.helm.release.v1.web.v1 admin web",
        &format!("{here} admin -"),
    ];
    assert_eq!(guard.trail().iter().map(brief).collect::<Vec<_>>(), expected);
    user.shell.write("audit.jsonl", guard.process.stdout());
    let shown = user.shell.run("gcguard audit --verdict allow audit.jsonl").ok();
    assert!(shown.lines().count() == 5 && shown.contains("ConfigMap/settings"), "{shown}");
    assert!(user.shell.run("gcguard audit --summary audit.jsonl").ok().starts_with("1 finding "));

    // With undo off nothing is saved, and the trail itself reads nothing.
    let (idle, reads) = (api.put(&claim("default", "idle")), || {
        guard.metrics().lines().filter(|it| it.contains("live_reads")).collect::<String>()
    });
    let before = reads();
    api.delete(&idle).ok();
    assert_eq!(
        (reads(), guard.trail().len(), user.shell.run("kubectl get secrets -o name").ok()),
        (before, 5, String::new())
    );

    cluster.restart("trail: false", 1);
    cluster.api().delete(&cluster.api().put(&claim("default", "quiet"))).ok();
    assert_eq!(cluster.replicas[0].trail(), [Value::Null; 0]);
}
