//! Memory, and the time from start to ready.

use std::time::{Duration, Instant};

use serde::Deserialize;
use testkit::{Api, ControlPlane, Guard, Proxy, wait_until};

use crate::{guard, load, metric, percentile};

const STARTS: usize = 7;

/// What gcguard has to list.
const COLLECTIONS: [&str; 9] = [
    "/apis/apps/v1/statefulsets?",
    "/api/v1/persistentvolumeclaims?",
    "/api/v1/namespaces?",
    "/api/v1/secrets?labelSelector=owner%3Dhelm,status!%3Dsuperseded&",
    "/apis/core.oam.dev/v1beta1/applications?",
    "/apis/core.oam.dev/v1beta1/resourcetrackers?",
    "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations?",
    "/apis/argoproj.io/v1alpha1/applications?",
    "/apis/kpt.dev/v1alpha1/resourcegroups?",
];

/// Lists every collection at once, in pages of kubectl's size, and does nothing with it.
fn just_list(api: &Api) {
    #[derive(Deserialize)]
    struct Page {
        metadata: Meta,
    }
    #[derive(Deserialize)]
    struct Meta {
        r#continue: Option<String>,
    }
    let list = |path: &str| {
        let mut token = Some(String::new());
        while let Some(from) = token {
            let page = api.get_path(&format!("{path}limit=500&continue={from}"));
            // A cache that is still filling says "too many requests".
            token = if page.status == 429 {
                Some(from)
            } else {
                serde_json::from_str::<Page>(&page.body).unwrap().metadata.r#continue
            };
            assert!(page.is_ok() || page.status == 429, "{page:?}");
            token = token.filter(|next| page.status == 429 || !next.is_empty());
        }
    };
    std::thread::scope(|scope| COLLECTIONS.iter().for_each(|path| drop(scope.spawn(|| list(path)))));
}

fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

/// The test kit's own wait backs off, which would round the time up.
fn start_closely_watched(plane: &ControlPlane) -> Guard {
    let (guard, start) = (guard().kubeconfig(plane.kubeconfig()).spawn(), Instant::now());
    while !guard.is_ready() {
        assert!(start.elapsed() < Duration::from_mins(10), "{}", guard.logs());
        std::thread::sleep(Duration::from_millis(10));
    }
    guard
}

pub fn report(plane: &ControlPlane, empty: f64, owners: usize) {
    // The first round fills the API server's caches, and does not count.
    let round = |_| {
        let (listing, (starting, guard)) =
            (seconds(|| just_list(plane.api())).0, seconds(|| start_closely_watched(plane)));
        [listing, starting, guard.process.cpu_seconds(), guard.process.resident()]
    };
    let rounds: Vec<[f64; 4]> = (0..=STARTS).map(round).collect();
    let figure =
        |column: usize, percent| percentile(&rounds[1..].iter().map(|it| it[column]).collect::<Vec<_>>(), percent);
    let [listing, starting, cpu] = [0, 1, 2].map(|column| figure(column, 50));
    println!(
        "\nStart to ready: {starting:.2} s, with {cpu:.2} s of CPU. Just listing: {listing:.2} s. Ratio: {:.2}",
        starting / listing
    );
    println!("Resident once ready, in {STARTS} starts: {:.1} to {:.1} MiB", figure(3, 0), figure(3, 100));

    let proxy = Proxy::to(plane.address());
    let guard = guard().kubeconfig(&plane.write_kubeconfig(proxy.address(), plane.admin_token())).start(plane);
    assert_eq!(metric(&guard, "gcguard_index_tracked_objects").to_string(), (owners * load::OBJECTS_EACH).to_string());
    // The owners above the claims are read after the replica is ready.
    let mut used = f64::NAN;
    wait_until("the guard is at rest", || {
        std::thread::sleep(Duration::from_secs(2));
        (std::mem::replace(&mut used, guard.process.cpu_seconds()) - used).abs() < 0.015
    });
    let filled = guard.process.resident();
    let stale =
        || guard.metrics().lines().filter(|line| line.contains(r#"state="stale""#) && line.ends_with(" 1")).count();
    proxy.cut();
    wait_until("the index is stale", || stale() >= COLLECTIONS.len());
    proxy.open();
    wait_until("the index has been listed again", || stale() == 0);
    let peak = guard.process.peak_resident();
    println!(
        "Resident: {empty:.1} MiB empty, {filled:.1} MiB filled, {peak:.1} MiB at the peak of a relist ({:.2}x)",
        peak / filled
    );
}
