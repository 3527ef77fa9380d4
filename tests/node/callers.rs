//! Real Pods that call a replica as soon as they start, each with a made-up review.

use serde_json::{Value, json};
use testkit::{Api, Shell, delete_review, wait_for, wait_until, yaml};

use crate::shop::config_map;

/// Gives whether the Pod got an answer. It runs this machine's curl.
fn is_answered(api: &Api, shell: &Shell, url: &str, mut pod: Value, retries: u32) -> bool {
    let [namespace, name] = ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap().to_owned());
    let review =
        delete_review(&config_map("made-up", "labels: {gcguard.dev/protect: 'true'}"), &format!("named-by-{name}"));
    let curl =
        format!("/usr/bin/curl --silent --insecure --retry {retries} --retry-delay 1 --retry-all-errors {url} --data");
    let command: Vec<String> = curl.split(' ').map(Into::into).chain([review.to_string()]).collect();
    let folders: Vec<&str> =
        ["usr", "lib", "lib64"].into_iter().filter(|it| std::path::Path::new("/").join(it).exists()).collect();
    let mounts: Vec<_> =
        folders.iter().map(|it| json!({"name": it, "mountPath": format!("/{it}"), "readOnly": true})).collect();
    pod["spec"]["volumes"] =
        folders.iter().map(|it| json!({"name": it, "hostPath": {"path": format!("/{it}")}})).collect();
    pod["spec"]["containers"] =
        json!([{"name": "curl", "image": "localhost/pause:1", "command": command, "volumeMounts": mounts}]);
    pod["spec"]["restartPolicy"] = "Never".into();
    let pod = wait_for("its ServiceAccount is there", || Some(api.create(&pod)).filter(testkit::Response::is_ok)).ok();
    let exit = wait_for("curl has ended", || {
        api.get(&pod).ok()["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"].as_i64()
    });
    let answer = shell.run(&format!("kubectl -n {namespace} logs {name}")).ok();
    // 35 is a handshake that failed, so it did connect.
    assert!(exit == 35 || answer.contains("[protected] "), "curl exited {exit}: {answer}");
    api.delete(&pod).ok();
    exit == 0
}

pub fn only_what_may_be_the_api_server_is_answered(api: &Api, shell: &Shell, replica: &Value) {
    let url = format!("https://{}:10250/validate", replica["status"]["podIP"].as_str().unwrap());
    let pod = |namespace: &str, name: &str, spec: &str| {
        yaml(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{namespace: {namespace}, name: {name}, labels: {{app: {name}}}}}, spec: {{{spec}}}}}"
        ))
    };
    api.namespace("team");
    assert!(!is_answered(api, shell, &url, pod("team", "tenant", ""), 0));
    assert!(is_answered(api, shell, &url, pod("kube-system", "tunnel", ""), 0));
    assert!(is_answered(api, shell, &url, pod("team", "on-the-node", "hostNetwork: true"), 0));

    let service = "{apiVersion: v1, kind: Service, metadata: {namespace: team, name: api}, spec: {selector: {app: aggregated}, ports: [{port: 443}]}}";
    api.put(&yaml(service));
    let aggregated = api.put(&yaml(
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.extra.example.com},
          spec: {group: extra.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
            service: {namespace: team, name: api}, insecureSkipTLSVerify: true}}",
    ));
    // A real one gets no request to ask about until it is an endpoint.
    assert!(is_answered(api, shell, &url, pod("team", "aggregated", ""), 30));
    api.delete(&aggregated).ok();

    let logs = || shell.run("kubectl -n gcguard logs -l app.kubernetes.io/component=webhook --tail=-1").ok();
    wait_until("the last review is in the log", || logs().contains("named-by-aggregated"));
    assert!(!logs().contains("named-by-tenant") && logs().contains("refused a connection from Pod team/tenant"));
}
