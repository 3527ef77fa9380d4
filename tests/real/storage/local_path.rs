//! local-path-provisioner, which makes and removes each folder through a Pod on the volume's node.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use testkit::{Api, Shell};

use super::kubelet;
use super::provisioner::{ACCOUNT, Backend, CLASS, NAMESPACE, NODE, make_root};
use crate::objects::{annotated, object, with};
use crate::path_from;
use crate::routine::Routine;

/// The StorageClass in which a claim that is made again gets the folder of the one before it.
pub const CLASS_BY_NAME: &str = "by-name";
const PROVISIONER_NAME: &str = "example.com/local-path";
const SETTINGS: &str = "settings";

pub struct LocalPath {
    _kubelet: Routine,
}

impl LocalPath {
    pub fn install(api: &Api, shell: &Shell) -> Self {
        let root = make_root(shell.folder());
        // The provisioner asks for each Pod's log. Since the Node has no address, the API server dials nothing for it.
        api.put(&with(object("v1", "Node", "", NODE), "/metadata/labels/kubernetes.io~1hostname", NODE));

        let container = json!({"name": "script", "image": "example.com/shell:1"});
        let pod = with(object("v1", "Pod", "", "folder"), "/spec/containers", json!([container]));
        let settings = json!({
            "config.json": json!({"nodePathMap": [{"node": NODE, "paths": [root]}]}).to_string(),
            "helperPod.yaml": pod.to_string(),
            "setup": r#"mkdir -p -- "${VOL_DIR:?}""#,
            "teardown": r#"rm -rf -- "${VOL_DIR:?}""#,
        });
        api.put(&with(object("v1", "ConfigMap", NAMESPACE, SETTINGS), "/data", settings));

        api.put(&class(CLASS));
        api.put(&with(class(CLASS_BY_NAME), "/parameters/pathPattern", "{{ .PVC.Namespace }}/{{ .PVC.Name }}/"));
        Self { _kubelet: kubelet::start(api, root) }
    }
}

fn class(name: &str) -> Value {
    let class = with(object("storage.k8s.io/v1", "StorageClass", "", name), "/provisioner", PROVISIONER_NAME);
    with(class, "/volumeBindingMode", "WaitForFirstConsumer")
}

impl Backend for LocalPath {
    fn command(&self, shell: &Shell) -> Command {
        let mut command = shell.command(path_from("GCGUARD_LOCAL_PATH_PROVISIONER"));
        command.args(["start", "--provisioner-name", PROVISIONER_NAME, "--configmap-name", SETTINGS]);
        command.args(["--namespace", NAMESPACE, "--service-account-name", ACCOUNT]);
        // Its health server takes every interface, and has no switch. Given no valid port, it goes on without one.
        command.arg("--health-port=-1");
        command
    }

    fn folder_of(&self, volume: &Value) -> PathBuf {
        volume["spec"]["hostPath"]["path"].as_str().unwrap().into()
    }

    fn scheduled(&self, claim: Value) -> Value {
        annotated(claim, "volume.kubernetes.io/selected-node", NODE)
    }
}
