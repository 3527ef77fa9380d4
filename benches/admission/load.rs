//! The records of a busy cluster: owners of the five tools in turn, ten to a namespace.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use testkit::{ControlPlane, gzip, zstd};

pub const OBJECTS_EACH: usize = 20;
const KINDS: [(&str, &str); 4] = [("apps", "Deployment"), ("", "Service"), ("", "ConfigMap"), ("", "ServiceAccount")];

/// In the order in which owners take them.
pub const TOOLS: [&str; 5] = ["KubeVela", "Helm", "Flux", "Argo CD", "kpt"];

pub struct Reference {
    pub group: &'static str,
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
}

pub fn name(owner: usize) -> String {
    format!("payments-{owner}")
}

pub fn namespace(owner: usize) -> String {
    format!("team-{}", owner / 10)
}

/// What an owner lists. The first is a Deployment.
pub fn references(owner: usize) -> impl Iterator<Item = Reference> {
    (0..OBJECTS_EACH).map(move |n| {
        let (group, kind) = KINDS[n % KINDS.len()];
        Reference {
            group,
            kind,
            namespace: namespace(owner),
            name: format!("{}-worker-{}", name(owner), n / KINDS.len()),
        }
    })
}

/// Text that compresses about as badly as real settings do.
pub fn noise(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}

impl Reference {
    fn api_version(&self) -> String {
        format!("{}/v1", self.group).trim_start_matches('/').into()
    }

    /// The object, with `settings` environment variables or data keys.
    pub fn manifest(&self, settings: usize) -> Value {
        let labels = json!({"app.kubernetes.io/name": self.name, "app.kubernetes.io/version": "1.24.3"});
        let mut object = json!({
            "apiVersion": self.api_version(), "kind": self.kind,
            "metadata": {"name": self.name, "namespace": self.namespace, "labels": labels},
        });
        let settings = (0..settings).map(|n| (format!("SETTING_{n}"), noise(16)));
        match self.kind {
            "Deployment" => {
                let container = json!({
                    "name": "main", "image": "registry.example/payments:1.24.3", "ports": [{"containerPort": 8080}],
                    "env": settings.map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>(),
                    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
                    "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
                });
                let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
                object["spec"] = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": template});
            }
            "Service" => object["spec"] = json!({"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}),
            "ConfigMap" => object["data"] = settings.collect(),
            _ => {}
        }
        object
    }

    fn fields(&self) -> Value {
        json!({"group": self.group, "kind": self.kind, "namespace": self.namespace, "name": self.name})
    }
}

/// The object with the marks that its owner's tool would put on it.
pub fn marked(mut object: Value, owner: usize) -> Value {
    let (name, namespace) = (name(owner), namespace(owner));
    let tracking_id =
        format!("{namespace}_{name}:apps/Deployment:{namespace}/{}", object["metadata"]["name"].as_str().unwrap());
    let (field, marks) = match TOOLS[owner % TOOLS.len()] {
        "KubeVela" => ("labels", vec![("app.oam.dev/name", name), ("app.oam.dev/namespace", namespace)]),
        "Helm" => {
            ("annotations", vec![("meta.helm.sh/release-name", name), ("meta.helm.sh/release-namespace", namespace)])
        }
        "Flux" => (
            "labels",
            vec![("kustomize.toolkit.fluxcd.io/name", name), ("kustomize.toolkit.fluxcd.io/namespace", namespace)],
        ),
        "Argo CD" => ("annotations", vec![("argocd.argoproj.io/tracking-id", tracking_id)]),
        _ => ("annotations", vec![("config.k8s.io/owning-inventory", name)]),
    };
    for (key, value) in marks {
        object["metadata"][field][key] = value.into();
    }
    object
}

/// An owner's records, each with its place in etcd.
pub fn records(owner: usize) -> Vec<(&'static str, Value)> {
    let record = |api_version: &str, kind: &str, spec: Value, status: Value| {
        let metadata = json!({"name": name(owner), "namespace": namespace(owner), "generation": 1});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
    };
    let listed = |extra: Value| -> Vec<Value> {
        let extend = |mut fields: Value| {
            fields.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
            fields
        };
        references(owner).map(|it| extend(it.fields())).collect()
    };
    match TOOLS[owner % TOOLS.len()] {
        "KubeVela" => {
            let components: Vec<_> = (0..5)
                .map(|n| json!({"name": n.to_string(), "type": "webservice", "properties": {"x": noise(200)}}))
                .collect();
            let revision = format!("{}-v1", name(owner));
            let status =
                json!({"latestRevision": {"name": revision}, "workflow": {"appRevision": revision, "finished": true}});
            let app = record("core.oam.dev/v1beta1", "Application", json!({"components": components}), status);
            vec![("core.oam.dev/applications", app), ("core.oam.dev/resourcetrackers", tracker(owner))]
        }
        "Helm" => (1..=3).map(|version| ("secrets", revision(owner, version))).collect(),
        "Flux" => {
            let ids = references(owner)
                .map(|it| json!({"id": format!("{}_{}_{}_{}", it.namespace, it.name, it.group, it.kind), "v": "v1"}));
            let ready =
                json!({"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded", "message": noise(60)});
            let status = json!({"conditions": [ready], "inventory": {"entries": ids.collect::<Vec<_>>()}});
            let kustomization =
                record("kustomize.toolkit.fluxcd.io/v1", "Kustomization", json!({"prune": true}), status);
            vec![("kustomize.toolkit.fluxcd.io/kustomizations", kustomization)]
        }
        "Argo CD" => {
            let result =
                json!({"resources": listed(json!({"status": "Synced", "message": "configured", "syncPhase": "Sync"}))});
            let status = json!({
                "resources": listed(json!({"version": "v1", "status": "Synced"})),
                "operationState": {"phase": "Succeeded", "syncResult": result},
            });
            let spec = json!({"destination": {"server": "https://kubernetes.default.svc"}});
            vec![("argoproj.io/applications", record("argoproj.io/v1alpha1", "Application", spec, status))]
        }
        _ => {
            let statuses = listed(json!({"strategy": "Apply", "actuation": "Succeeded", "reconcile": "Succeeded"}));
            let spec = json!({"resources": listed(json!({}))});
            let mut group = record("kpt.dev/v1alpha1", "ResourceGroup", spec, json!({"resourceStatuses": statuses}));
            group["metadata"]["labels"] = json!({"cli-utils.sigs.k8s.io/inventory-id": name(owner)});
            vec![("kpt.dev/resourcegroups", group)]
        }
    }
}

/// With raw manifests. Three in four are packed with zstd, as KubeVela's chart does by default.
pub fn tracker(owner: usize) -> Value {
    let entries = references(owner).map(|it| {
        let raw = marked(it.manifest(15), owner);
        json!({"apiVersion": it.api_version(), "kind": it.kind, "namespace": it.namespace, "name": it.name, "raw": raw})
    });
    let (entries, mut spec) = (entries.collect::<Value>(), json!({"type": "versioned", "applicationGeneration": 1}));
    if owner % 4 == 3 {
        spec["managedResources"] = entries;
    } else {
        let packed = zstd(entries.to_string().as_bytes());
        spec["compression"] = json!({"type": "zstd", "data": BASE64_STANDARD.encode(packed)});
    }
    let metadata = json!({"name": format!("{}-v1-{}", name(owner), namespace(owner))});
    marked(
        json!({"apiVersion": "core.oam.dev/v1beta1", "kind": "ResourceTracker", "metadata": metadata, "spec": spec}),
        owner,
    )
}

/// The third is deployed, and the two before it are history.
fn revision(owner: usize, version: u32) -> Value {
    let documents = references(owner).map(|it| format!("---\n{}", serde_saphyr::to_string(&it.manifest(15)).unwrap()));
    let manifest = documents.collect::<Vec<_>>().concat();
    let chart = json!({"templates": [{"name": "all.yaml", "data": BASE64_STANDARD.encode(&manifest[..8_000])}]});
    let release = json!({"name": name(owner), "namespace": namespace(owner), "manifest": manifest, "chart": chart});
    let packed = gzip(release.to_string().as_bytes());
    let status = if version == 3 { "deployed" } else { "superseded" };
    testkit::records::helm_secret(&namespace(owner), &name(owner), version, status, &packed)
}

/// For each owner, two running StatefulSets of a database. Each names three objects, and has a bound claim that it
/// would delete.
fn volumes(owner: usize) -> impl Iterator<Item = (&'static str, Value)> {
    (0..2).flat_map(move |n| {
        let (name, namespace) = (format!("{}-db-{n}", name(owner)), namespace(owner));
        let child_of = |api_version: &str, kind: &str, uid: String| {
            let reference = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid});
            json!({"name": name, "namespace": namespace, "ownerReferences": [reference]})
        };
        let deployment = references(owner).next().unwrap().manifest(15);
        let metadata = child_of("example.com/v1", "Database", name.clone());
        let (mut spec, status) = (deployment["spec"].clone(), json!({"replicas": 2, "readyReplicas": 2}));
        let pod = &mut spec["template"]["spec"];
        pod["serviceAccountName"] = name.as_str().into();
        pod["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": name}}, {"secretRef": {"name": name}}]);
        let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec, "status": status});
        let metadata = child_of("apps/v1", "StatefulSet", format!("/registry/statefulsets/{namespace}/{name}"));
        let (spec, status) = (json!({"volumeName": name}), json!({"phase": "Bound"}));
        let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec, "status": status});
        [("statefulsets", set), ("persistentvolumeclaims", claim)]
    })
}

pub fn store(plane: &ControlPlane, owners: usize) {
    const BATCH: usize = 100;
    fastrand::seed(1);
    plane.stop_api_server();
    for first in (0..owners).step_by(BATCH) {
        let mut batches: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for owner in first..owners.min(first + BATCH) {
            let home = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace(owner)}});
            let home = (owner % 10 == 0).then_some(("namespaces", home));
            for (resource, record) in records(owner).into_iter().chain(home).chain(volumes(owner)) {
                batches.entry(resource).or_default().push(record);
            }
        }
        for (resource, objects) in &batches {
            plane.store(resource, objects);
        }
    }
    plane.start_api_server();
}
