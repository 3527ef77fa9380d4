//! Public charts are deleted in each way and restored, and the cluster is compared with what it was.

use std::io::Write;

use testkit::{Census, Helm, HostDisk};

use crate::objects::{deployment, name, namespace, object};
use crate::path_from;
use crate::reverted::UNDO;
use crate::stage::Stage;
use crate::workloads::until_running;

/// Each with the values under which no webhook and no aggregated API of its own has to answer, and its claim.
const CHARTS: [(&str, &str, Option<&str>); 6] = [
    (
        "podinfo",
        "redis.enabled=true,hpa.enabled=true,hpa.cpu=80,ingress.enabled=true,hooks.postInstall.job.enabled=true",
        None,
    ),
    ("grafana", "persistence.enabled=true,persistence.size=1Gi,imageRenderer.enabled=true", Some("grafana")),
    ("ingress-nginx", "controller.admissionWebhooks.enabled=false,defaultBackend.enabled=true", None),
    ("keda", "webhooks.enabled=false,metricsServer.enabled=false", None),
    ("metrics-server", "apiService.create=false", None),
    ("alertmanager", "persistence.size=1Gi", Some("storage-alertmanager-0")),
];

#[test]
fn public_charts_come_back_as_they_were_or_the_difference_is_named() {
    let stage = Stage::with_pods_and_volumes("helm");
    // What is tested here is the way back, so nothing stands in the way of a delete.
    stage.guard_on(&format!("{UNDO}\nmode: warn"));
    let api = stage.api();
    for (number, (chart, values, claim)) in CHARTS.into_iter().enumerate() {
        let shell = stage.plane.shell().with_helm([Helm::V3, Helm::V4][number % 2]).unwrap();
        let shell = shell.with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")).with_env("POD_NAMESPACE", "default");
        let folder = path_from("GCGUARD_CHARTS").join(chart);
        let upgrade = format!(
            "helm upgrade --install {chart} '{}' -n {chart} --create-namespace --set '{values}'",
            folder.display()
        );
        shell.run(&upgrade).ok();
        let disk = claim.map(|it| HostDisk::bound_to(api, &object("v1", "PersistentVolumeClaim", chart, it), chart));
        let deployments = api.get_path(&api.collection(&deployment(chart, ""))).ok()["items"].take();
        until_running(
            &stage,
            &deployments.as_array().unwrap().iter().map(|it| deployment(chart, name(it))).collect::<Vec<_>>(),
        );
        for way in [
            format!("helm uninstall {chart} -n {chart} --wait; kubectl delete pvc --all -n {chart}"),
            format!("helm get manifest {chart} -n {chart} | kubectl delete -f -"),
            format!("kubectl delete namespace {chart}"),
        ] {
            let before = Census::of(api, chart);
            shell.run(&format!("kubectl config set-context --current --namespace {chart}; {way}")).ok();
            let restore = shell.run("gcguard undo restore --since 1h --timeout 30s");
            let different = before.assert_restored(&Census::of(api, chart), &restore);
            let _ = writeln!(
                std::io::stderr(),
                "RESTORED {way}: {} Named: {different:?}",
                restore.stdout.lines().last().unwrap()
            );
            assert!(api.is_intact(&namespace(chart)) && disk.as_ref().is_none_or(HostDisk::has_its_file));
            shell.run("gcguard undo drop --all").ok();
        }
        shell.run(&upgrade).ok();
    }
}
