//! What source-controller would do: serve a tarball, and name it in a source's status.

use std::collections::HashMap;
use std::fmt::Write;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use testkit::{Api, Scratch};

use crate::objects::{object, with};
use crate::server::serve;

pub struct Artifacts {
    address: SocketAddr,
    tarballs: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Artifacts {
    pub fn serve() -> Self {
        let tarballs = Arc::<Mutex<HashMap<String, Vec<u8>>>>::default();
        let served = tarballs.clone();
        Self { address: serve(None, move |path, _| served.lock().get(path).cloned().unwrap_or_default()), tarballs }
    }

    /// Publishes one commit of a repository, each of whose folders holds some objects. Gives its revision.
    pub fn commit(&self, api: &Api, repository: &str, folders: &[(&str, &[Value])]) -> String {
        let files = Scratch::default();
        for (folder, objects) in folders {
            files.write(&format!("{folder}/README"), "A folder may be empty.");
            for (number, object) in objects.iter().enumerate() {
                files.write(&format!("{folder}/{number}.yaml"), object.to_string());
            }
        }
        self.commit_files(api, repository, &files)
    }

    /// Publishes one commit of a repository, as it lies in `files`.
    pub fn commit_files(&self, api: &Api, repository: &str, files: &Scratch) -> String {
        let source = object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", repository);
        let source = with(source, "/spec", json!({"interval": "1h", "url": "https://git.example.com/fleet"}));
        self.publish(api, source, files, |digest| format!("main@sha256:{digest}"))
    }

    /// Publishes a chart that renders whatever its value `objects` lists.
    pub fn chart(&self, api: &Api, name: &str) {
        let files = Scratch::default();
        for (file, content) in CHART {
            files.write(&format!("objects/{file}"), content);
        }
        self.publish_chart(api, name, &files);
    }

    /// Publishes the chart in the one folder of `files`.
    pub fn publish_chart(&self, api: &Api, name: &str, files: &Scratch) {
        let source = object("source.toolkit.fluxcd.io/v1", "HelmChart", "flux-system", name);
        let spec = json!({"interval": "1h", "chart": name, "sourceRef": {"kind": "GitRepository", "name": "charts"}});
        self.publish(api, with(source, "/spec", spec), files, |_| "1.0.0".to_owned());
    }

    fn publish(&self, api: &Api, source: Value, files: &Scratch, revision: impl Fn(&str) -> String) -> String {
        let packed = Command::new("sh").args(["-c", "tar czf - *"]).current_dir(files.path()).output().unwrap();
        assert!(packed.status.success(), "{packed:?}");
        let digest = ring::digest::digest(&ring::digest::SHA256, &packed.stdout);
        let digest = digest.as_ref().iter().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        });
        let (path, revision, now) = (format!("/{digest}.tar.gz"), revision(&digest), jiff::Timestamp::now());
        self.tarballs.lock().insert(path.clone(), packed.stdout);
        let ready =
            json!({"type": "Ready", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": now});
        let artifact = json!({
            "url": format!("http://{}{path}", self.address), "path": path, "revision": revision,
            "digest": format!("sha256:{digest}"), "lastUpdateTime": now,
        });
        api.put(&with(
            source,
            "/status",
            json!({"observedGeneration": 1, "conditions": [ready], "artifact": artifact}),
        ));
        revision
    }
}

pub const CHART: [(&str, &str); 2] = [
    ("Chart.yaml", "apiVersion: v2\nname: objects\nversion: 1.0.0\n"),
    ("templates/objects.yaml", "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n"),
];
