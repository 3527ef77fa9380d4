//! Records that are corrupt, huge or of an unknown version.

use serde_json::{Value, json};
use testkit::{Api, PooledPlane, crds, gzip, wait_until, zstd};

use crate::support::objects::{config_map, name_of, object, with};
use crate::support::records::{self, helm_secret};
use crate::support::vela::{App, compressed, packed};
use crate::support::{shipped_guard, wait_until_guarded};

const NAMESPACE: &str = "default";

/// A valid stream of half a gibibyte: a JSON prefix, then a mebibyte of blanks over and over.
fn bomb(prefix: &str, pack: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    [pack(prefix.as_bytes()), pack(&vec![b' '; 1 << 20]).repeat(512)].concat()
}

fn bad_trackers(api: &Api) -> Vec<Value> {
    let tracker = |app| App::create(api, NAMESPACE, app).tracker(1, 1, &[]);
    vec![
        packed(tracker("vela-corrupt"), "zstd", b"not zstd"),
        packed(tracker("vela-not-json"), "gzip", &gzip(b"[{")),
        packed(tracker("vela-huge"), "zstd", &bomb("[", zstd)),
        packed(tracker("vela-unknown"), "brotli", b"from a later version"),
    ]
}

fn bad_inventories() -> Vec<Value> {
    let release = |name, packed: &[u8]| helm_secret(NAMESPACE, name, 1, "deployed", packed);
    let manifest = json!({"name": "helm-yaml", "namespace": NAMESPACE, "version": 1, "manifest": "a: [1\nb: }"});
    let mut unknown = records::helm_revision(NAMESPACE, "helm-unknown", 1, "deployed", &[]);
    unknown["type"] = "helm.sh/release.v9".into();
    unknown["metadata"]["name"] = "sh.helm.release.v9.helm-unknown.v1".into();
    vec![
        release("helm-corrupt", b"\x1f\x8b\x08 hunter2"),
        release("helm-huge", &bomb("{", gzip)),
        release("helm-yaml", &gzip(manifest.to_string().as_bytes())),
        unknown,
        with(records::kustomization(NAMESPACE, "flux-corrupt", &[]), "status", json!({"inventory": {"entries": 7}})),
        with(records::argo_application(NAMESPACE, "argo-corrupt", &[]), "status", json!({"resources": "all"})),
        with(records::resource_group(NAMESPACE, "kpt-corrupt", &[]), "spec", json!({"resources": {"a": 1}})),
    ]
}

/// One healthy owner for each tool, beside the bad ones. Gives their objects.
fn neighbours(api: &Api, name: &str) -> [Value; 5] {
    let app = App::create(api, NAMESPACE, name);
    let plain = |tool| config_map(NAMESPACE, &format!("{name}-{tool}"));
    let objects = [
        app.marked(plain("kubevela")),
        records::helm_marked(plain("helm"), NAMESPACE, name),
        records::flux_marked(plain("flux"), NAMESPACE, name),
        records::argo_marked(plain("argocd"), NAMESPACE, name),
        records::kpt_marked(plain("kpt"), NAMESPACE, name),
    ];
    api.put(&compressed(app.tracker(1, 1, &objects[0..1]), "zstd"));
    api.put(&records::helm_revision(NAMESPACE, name, 1, "deployed", &objects[1..2]));
    api.put(&records::kustomization(NAMESPACE, name, &objects[2..3]));
    api.put(&records::argo_application(NAMESPACE, name, &objects[3..4]));
    api.put(&records::resource_group(NAMESPACE, name, &objects[4..5]));
    objects.map(|object| api.put(&object))
}

#[test]
fn a_bad_record_is_reported_once_by_name_and_affects_only_its_own_owner() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    crds::install_all(api);
    let (trackers, inventories) = (bad_trackers(api), bad_inventories());
    let bad: Vec<Value> = trackers.iter().chain(&inventories).map(|record| api.put(record)).collect();
    let listed = neighbours(api, "listed");
    let guard = shipped_guard().start(&plane);
    guard.register(&plane);

    // Each bad record comes again through the watch, ahead of the second set of neighbours, and again in live reads.
    for record in &bad {
        api.patch(record, &json!({"metadata": {"annotations": {"example.com/touched": "yes"}}})).ok();
    }
    let watched = neighbours(api, "watched");
    for object in listed.iter().chain(&watched) {
        wait_until_guarded(api, object);
        api.delete(object).denied("tracked-object");
    }
    for unrelated in [api.put(&config_map(NAMESPACE, "plain")), api.namespace("unrelated")] {
        let answer = api.delete(&unrelated);
        assert!(answer.is_ok() && answer.warnings().is_empty(), "{answer:?}");
    }
    let healthy_tracker = object("core.oam.dev/v1beta1", "ResourceTracker", "", "listed-v1-default");
    api.delete(&healthy_tracker).denied("current-tracker");

    // Their own owners are affected: a tracker is kept, and an object goes with a warning.
    for tracker in &trackers {
        api.delete(tracker).denied("no-evidence").names(&[name_of(tracker)]);
    }
    let answer =
        api.delete(&api.put(&records::helm_marked(config_map(NAMESPACE, "orphan"), NAMESPACE, "helm-corrupt")));
    assert!(
        answer.is_ok() && answer.warnings().iter().any(|text| text.starts_with("[partial-evidence] ")),
        "{answer:?}"
    );

    let reports = |record: &Value| guard.logs().lines().filter(|line| line.contains(name_of(record))).count();
    let counts: Vec<_> = bad.iter().map(|record| (name_of(record), reports(record))).collect();
    assert!(counts.iter().all(|(_, count)| *count == 1), "{counts:?}");
    assert_eq!(guard.logs().matches("unpacks to more than 32 MiB").count(), 2);
    assert!(!guard.logs().contains("hunter2"));

    // The way out for a tracker that cannot be read, and a record that is mended.
    api.delete(&trackers[0]).denied("no-evidence").run(&plane.shell(), "gcguard.dev/allow-delete");
    api.delete(&trackers[0]).ok();
    let mended = [api.put(&config_map(NAMESPACE, "mended"))];
    api.put(&records::kustomization(NAMESPACE, "flux-corrupt", &mended));
    wait_until("the mended record counts", || api.dry_delete(&mended[0]).body.contains("[tracked-object] "));
}
