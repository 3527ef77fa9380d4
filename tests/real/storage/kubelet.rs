//! Plays the kubelet for local-path-provisioner's Pods: it runs their script on the host, and reports how that ended.

use std::path::{Component, Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testkit::Api;

use super::provisioner::NAMESPACE;
use crate::objects::object;
use crate::routine::Routine;

/// It runs no script for a folder that is not below `root`.
pub fn start(api: &Api, root: PathBuf) -> Routine {
    let api = api.clone();
    let pending = format!("/api/v1/namespaces/{NAMESPACE}/pods?fieldSelector=status.phase%3DPending");
    Routine::start(move || {
        for pod in api.get_path(&pending).ok()["items"].as_array().unwrap() {
            run(&api, pod, &root);
        }
    })
}

fn run(api: &Api, pod: &Value, root: &Path) {
    let folder = Path::new(named(&pod["spec"]["containers"][0]["env"], "VOL_DIR")["value"].as_str().unwrap());
    assert!(is_below(folder, root), "{} is outside the scratch folder", folder.display());

    let mut command = Command::new("/bin/sh");
    command.args(["-ec", &script_of(api, pod)]).current_dir(root);
    command.env_clear().env("PATH", "/usr/bin:/bin").env("VOL_DIR", folder);
    let phase = if command.status().unwrap().success() { "Succeeded" } else { "Failed" };
    let name = pod["metadata"]["name"].as_str().unwrap();
    api.set_status(&object("v1", "Pod", NAMESPACE, name), &json!({"phase": phase}));
}

/// The Pod's command ends with a file of the ConfigMap that it mounts.
fn script_of(api: &Api, pod: &Value) -> String {
    let command = pod["spec"]["containers"][0]["command"].as_array().unwrap();
    let key = command.last().and_then(Value::as_str).and_then(|file| file.strip_prefix("/script/")).unwrap();
    let config_map = named(&pod["spec"]["volumes"], "script")["configMap"]["name"].as_str().unwrap();
    api.get(&object("v1", "ConfigMap", NAMESPACE, config_map)).ok()["data"][key].as_str().unwrap().to_owned()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

fn is_below(folder: &Path, root: &Path) -> bool {
    let Ok(rest) = folder.strip_prefix(root) else { return false };
    folder != root && rest.components().all(|part| matches!(part, Component::Normal(_)))
}
