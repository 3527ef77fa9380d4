//! A real Pod writes a file, its Namespace is deleted and restored, and the Pod reads the file.

use serde_json::json;
use testkit::{Api, Scratch, Shell, wait_until, yaml};

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: diary},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: diary}}";

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: writer, namespace: diary}, spec: {
  terminationGracePeriodSeconds: 0,
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
  containers: [{name: writer, image: 'localhost/pause:1', volumeMounts: [{name: data, mountPath: /data}], command: [/sh, -c,
    'if read -r line < /data/page; then echo found $line; else echo Monday > /data/page; echo wrote; fi; exec /sleep infinity']}]}}";

/// `shell` has `gcguard`, and the replicas have undo on.
pub fn restore_a_namespace(api: &Api, shell: &Shell) {
    let disk = Scratch::default();
    let volume = api.put(&json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "diary"},
        "spec": {
            "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": "Delete",
            "hostPath": {"path": disk.path()},
        },
    }));
    api.namespace("diary");
    api.put(&yaml(CLAIM));
    wait_until("the Pod can be made", || api.create(&yaml(POD)).is_ok());
    let says = |words: &str| wait_until(words, || shell.run("kubectl logs writer -n diary").stdout.contains(words));
    says("wrote");

    shell.run("kubectl delete namespace diary").denied("data-loss").run(shell, "kubectl annotate");
    shell.run("kubectl delete namespace diary").ok();
    wait_until("the volume is released", || api.get(&volume).ok()["status"]["phase"] == "Released");
    shell.run("gcguard undo restore $(gcguard undo list | awk '/Namespace diary/ {print $1}')").ok();
    says("found Monday");
    assert_eq!(api.get(&volume).ok()["spec"]["persistentVolumeReclaimPolicy"], "Delete");
    shell.run("gcguard undo drop --all").ok();
}
