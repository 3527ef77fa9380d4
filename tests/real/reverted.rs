//! A commit drops an app with its claims, and is reverted before anyone thinks of undo. Each tool plays the same story.

use serde_json::{Value, json};
use testkit::{Denial, HostDisk, Shell};

use crate::objects::{config_map, name, with};
use crate::stage::Stage;
use crate::workloads::{claim, naming, running, stateful_set, until_running};

/// The accident has to get past the rules.
pub const UNDO: &str = "undo: {enabled: true}\nrules: {data-loss: warn, unsafe-release: warn}";

/// What stays in the source, and then what the bad commit drops.
pub fn app(namespace: &str) -> [Value; 4] {
    let uploads = claim(namespace, "uploads");
    let web = naming(running(namespace, "web"), &[&uploads]);
    let template = json!([{"metadata": {"name": "data"}, "spec": uploads["spec"]}]);
    let db = with(stateful_set(namespace, "db"), "/spec/volumeClaimTemplates", template);
    let db = with(
        db,
        "/spec/persistentVolumeClaimRetentionPolicy",
        json!({"whenDeleted": "Delete", "whenScaled": "Delete"}),
    );
    [config_map(namespace, "settings"), uploads, web, db]
}

/// `commit` makes these objects the app's whole source, and need not wait. `owners` are all that have to be suspended.
pub fn play(stage: &Stage, shell: &Shell, namespace: &str, owners: &[&Value], commit: impl Fn(&[Value])) {
    let api = stage.api();
    let app = app(namespace);
    let claims = [app[1].clone(), claim(namespace, "data-db-0")];
    let deploy = |suffix: &str| {
        commit(&app);
        let disks =
            claims.each_ref().map(|it| HostDisk::bound_to(api, it, &format!("{namespace}-{}-{suffix}", name(it))));
        until_running(stage, &app[2..]);
        disks
    };
    let volume = |disk: &HostDisk| api.get(&disk.volume).ok();
    let old = deploy("old");
    stage.until("the set owns its claim", || api.get(&claims[1]).ok()["metadata"]["ownerReferences"].is_array());
    commit(&app[..1]);
    stage.until("both are released", || old.iter().all(|disk| volume(disk)["status"]["phase"] == "Released"));
    let empty = deploy("empty");
    let specs =
        || owners.iter().copied().chain(&app[2..]).map(|it| api.get(it).ok()["spec"].take()).collect::<Vec<_>>();
    let before = specs();

    let refused = shell.run(&format!("gcguard undo restore --in {namespace} -n default"));
    assert_eq!(refused.code, Some(1), "{}", refused.text());
    let traffic = stage.legitimate("restore --replace after a revert", || {
        let replaced = shell.run(Denial { message: refused.stdout }.command("--replace"));
        replaced.ok();
        let output = replaced.stderr;
        for owner in owners.iter().copied().chain(&app[2..]) {
            let resumed = format!("Resumed {} ", owner["kind"].as_str().unwrap());
            assert!(output.lines().any(|it| it.starts_with(&resumed) && it.contains(name(owner))), "{output}");
        }
    });
    assert!(traffic.audit.iter().any(|line| line["verdict"] == "override"));
    until_running(stage, &app[2..]);
    assert_eq!(specs(), before);

    // The tool is at work again, and leaves the claims as they are.
    let marker = config_map(namespace, "later");
    commit(&[&app[..], std::slice::from_ref(&marker)].concat());
    stage.until("a later commit is applied", || api.is_intact(&marker));
    for ((claim, old), empty) in claims.iter().zip(&old).zip(&empty) {
        assert_eq!(api.get(claim).ok()["spec"]["volumeName"], name(&old.volume));
        assert_eq!(
            [old, empty].map(|it| volume(it)["spec"]["persistentVolumeReclaimPolicy"].take()),
            ["Delete", "Retain"]
        );
        assert!(old.has_its_file() && empty.has_its_file());
    }
}
