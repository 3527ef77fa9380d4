//! Many deletes at once, for the tests and the benchmark. They come from a ServiceAccount, since an administrator is
//! exempt from priority and fairness.

use std::path::PathBuf;
use std::sync::Barrier;

use serde_json::{Value, json};

use crate::{Api, ControlPlane, Helm, Output, Response, Shell, crds, wait_until};

/// A pipeline's account, which may do anything.
pub struct Pipeline {
    api: Api,
    kubeconfig: PathBuf,
}

impl Pipeline {
    pub fn on(plane: &ControlPlane) -> Self {
        plane.api().grant("cluster-admin", "system:serviceaccount:default:ci");
        let token = plane.api().service_account_token("default", "ci");
        let api = plane.api().with_token(&token);
        wait_until("the pipeline has its rights", || api.get_path("/api/v1/namespaces").is_ok());
        Self { api, kubeconfig: plane.write_kubeconfig(plane.address(), &token) }
    }

    /// Deletes each on a connection of its own.
    pub fn delete_at_once(&self, objects: &[Value]) -> Vec<Response> {
        let start = Barrier::new(objects.len());
        std::thread::scope(|scope| {
            let delete = |object| {
                let (path, start) = (self.api.path(object), &start);
                scope.spawn(move || {
                    start.wait();
                    self.api.send("DELETE", &path, "application/json", &Value::Null)
                })
            };
            let deletes: Vec<_> = objects.iter().map(delete).collect();
            deletes.into_iter().map(|delete| delete.join().expect("an answer")).collect()
        })
    }
}

/// A namespace in which the release `new` has adopted all of the ConfigMaps of the release `old`. Helm 3 sends all of
/// an uninstall's deletes of one kind at once.
pub struct Adoption {
    shell: Shell,
    api: Api,
    namespace: String,
}

impl Adoption {
    pub fn new(plane: &ControlPlane, pipeline: &Pipeline, namespace: &str, objects: usize) -> Option<Self> {
        let shell = plane.shell().with_helm(Helm::V3)?.with_env("KUBECONFIG", &pipeline.kubeconfig);
        shell.write("chart/Chart.yaml", "apiVersion: v2\nname: maps\nversion: 1.0.0\n");
        let map = |n| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part-{n}\n");
        shell.write("chart/templates/all.yaml", (0..objects).map(map).collect::<String>());
        plane.api().namespace(namespace);
        for release in ["old", "new"] {
            let flags = "--take-ownership --disable-openapi-validation --qps 1000 --burst-limit 1000";
            shell.run(&format!("helm install {release} ./chart -n {namespace} {flags}")).ok();
        }
        Some(Self { shell, api: plane.api().clone(), namespace: namespace.into() })
    }

    pub fn uninstall(&self, release: &str) -> Output {
        self.shell.run(&format!("helm uninstall {release} -n {}", self.namespace))
    }

    /// How many of the ConfigMaps are there.
    pub fn left(&self) -> usize {
        let maps = self.api.get_path(&format!("/api/v1/namespaces/{}/configmaps", self.namespace)).ok();
        let is_part = |map: &&Value| map["metadata"]["name"].as_str().is_some_and(|name| name.starts_with("part-"));
        maps["items"].as_array().expect("a list").iter().filter(is_part).count()
    }
}

/// Installs this many namespaced types, ten to a group.
pub fn install_types(api: &Api, count: usize) {
    let crd = |n| crds::schemaless(&format!("group{}.example.com", n / 10), &format!("Kind{n}"), "Namespaced", &["v1"]);
    // All are stored first, so that the API server sets them up together.
    (0..count).for_each(|n| drop(api.put(&crd(n))));
    (0..count).for_each(|n| api.install_crd(&crd(n)));
}

/// Creates the Namespaces `PREFIX-0` and on.
pub fn namespaces(api: &Api, prefix: &str, count: usize) -> Vec<Value> {
    let namespace = |n| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("{prefix}-{n}")}});
    (0..count).map(|n| api.put(&namespace(n))).collect()
}
