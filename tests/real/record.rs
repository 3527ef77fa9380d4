//! Turns a real tool's admission reviews into scenario files.
//!
//! The recorder is a second webhook with the guard's own rules, which allows everything. The API server calls both at
//! once and waits for both, so the tool stands still while the recorder reads the cluster.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Identity, wait_until};

use crate::server::serve;

/// Collections that a verdict may rest on. One whose tool is not installed answers 404.
const EVIDENCE: [&str; 26] = [
    "/apis/core.oam.dev/v1beta1/applications",
    "/apis/core.oam.dev/v1beta1/resourcetrackers",
    "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations",
    "/apis/helm.toolkit.fluxcd.io/v2/helmreleases",
    "/apis/fluxcd.controlplane.io/v1/resourcesets",
    "/apis/argoproj.io/v1alpha1/applications",
    "/apis/argoproj.io/v1alpha1/applicationsets",
    "/apis/volsync.backube/v1alpha1/replicationsources",
    "/apis/postgresql.cnpg.io/v1/clusters",
    "/apis/snapshot.storage.k8s.io/v1/volumesnapshots",
    "/apis/snapshot.storage.k8s.io/v1/volumesnapshotcontents",
    "/apis/postgresql.sql.crossplane.io/v1alpha1/databases",
    "/apis/postgresql.sql.m.crossplane.io/v1alpha1/databases",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/statefulsets",
    "/apis/apps/v1/daemonsets",
    "/apis/batch/v1/cronjobs",
    "/apis/rbac.authorization.k8s.io/v1/rolebindings",
    "/apis/kpt.dev/v1alpha1/resourcegroups",
    "/api/v1/secrets?labelSelector=owner%3Dhelm",
    "/api/v1/configmaps?labelSelector=owner%3Dhelm",
    "/api/v1/configmaps?labelSelector=cli-utils.sigs.k8s.io%2Finventory-id",
    "/api/v1/namespaces",
    "/api/v1/persistentvolumeclaims",
    "/api/v1/persistentvolumes",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldSelector=metadata.name%3Dwidgets.example.com",
];

/// The account that `argocd cluster add` makes. That it exists is evidence, however long ago it was made.
const HUB_ACCOUNT: &str = "/api/v1/namespaces/kube-system/serviceaccounts?fieldSelector=metadata.name%3Dargocd-manager";

/// Where scenario files go. Unset, nothing is read or written, and so the tools run at their own pace.
fn destination() -> Option<PathBuf> {
    std::env::var_os("GCGUARD_RECORD").map(PathBuf::from)
}

/// One review, and the cluster while it was open.
#[derive(Clone)]
pub struct Capture {
    pub request: Value,
    at: jiff::Timestamp,
    /// Empty unless `GCGUARD_RECORD` is set.
    pub state: Vec<Value>,
}

#[derive(Default)]
struct Tape {
    captures: Vec<Capture>,
    /// The UIDs of what the current scenario did not make.
    earlier: HashSet<Value>,
}

pub struct Recorder {
    api: Api,
    tape: Arc<Mutex<Tape>>,
}

impl Recorder {
    pub fn start(plane: &ControlPlane, webhooks: &[Value]) -> Self {
        let recorder = Self { api: plane.api().clone(), tape: Arc::default() };
        let (api, tape) = (recorder.api.clone(), recorder.tape.clone());
        let identity = Identity::new(plane.folder(), "recorder");
        let address = serve(Some(&identity), move |_, body| {
            let mut review: Value = serde_json::from_slice(body).unwrap();
            let (request, at) = (review["request"].take(), jiff::Timestamp::now());
            let response = json!({"uid": request["uid"], "allowed": true});
            let mut state = if destination().is_some() { snapshot(&api, &request) } else { Vec::new() };
            let mut tape = tape.lock();
            state.retain(|object| !tape.earlier.contains(&object["metadata"]["uid"]));
            tape.captures.push(Capture { request, at, state });
            let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
            answer.to_string().into_bytes()
        });
        let mut webhooks = webhooks.to_vec();
        for webhook in &mut webhooks {
            webhook["clientConfig"] = json!({"url": format!("https://{address}/"), "caBundle": identity.ca_bundle()});
            webhook["timeoutSeconds"] = 30.into();
        }
        plane.api().put(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "recorder"}, "webhooks": webhooks,
        }));
        let probe = plane.api().namespace("recorder-probe");
        wait_until("the recorder is called", || plane.api().dry_delete(&probe).is_ok() && recorder.position() > 0);
        recorder
    }

    /// Leaves everything that exists now out of later captures.
    pub fn forget_existing(&self) {
        let existing = EVIDENCE.iter().flat_map(|path| list(&self.api, path));
        let uids: Vec<_> = existing.map(|mut object| object["metadata"]["uid"].take()).collect();
        self.tape.lock().earlier.extend(uids);
    }

    pub fn position(&self) -> usize {
        self.tape.lock().captures.len()
    }

    pub fn since(&self, position: usize) -> Vec<Capture> {
        self.tape.lock().captures[position..].to_vec()
    }
}

/// The items of a collection, each with the type that a list leaves out.
pub fn list(api: &Api, path: &str) -> Vec<Value> {
    let response =
        testkit::wait_for("a list is not throttled", || Some(api.get_path(path)).filter(|it| it.status != 429));
    if response.status == 404 {
        return Vec::new();
    }
    let mut list = response.ok();
    let mut items: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap_or_default();
    for item in &mut items {
        item["apiVersion"] = list["apiVersion"].clone();
        item["kind"] = list["kind"].as_str().unwrap().trim_end_matches("List").into();
    }
    items
}

fn snapshot(api: &Api, request: &Value) -> Vec<Value> {
    let old = &request["oldObject"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let contents = match old["kind"].as_str() {
        Some("Namespace") => namespace_contents(api, &text(&old["metadata"]["name"])),
        Some("CustomResourceDefinition") => {
            let spec = &old["spec"];
            let parts = [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]].map(text);
            list(api, &format!("/apis/{}", parts.join("/")))
        }
        _ => Vec::new(),
    };
    // Metadata is all that a rule reads of these, and the rest may be a tool's own code, as in an ApplicationRevision.
    let contents = contents.into_iter().map(
        |object| json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]}),
    );
    let evidence = EVIDENCE.iter().chain([&HUB_ACCOUNT]).flat_map(|path| list(api, path));
    let place = |object: &Value| {
        ["/kind", "/metadata/namespace", "/metadata/name", "/metadata/uid"].map(|field| object.pointer(field).map(text))
    };
    let objects = contents.chain([old.clone()]).chain(evidence).chain(pods_beside(api, old));
    let objects = objects.filter(|object| !object.is_null());
    objects.map(|object| (place(&object), object)).collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The verdict on a claim may rest on the Pods that mount it.
fn pods_beside(api: &Api, object: &Value) -> Vec<Value> {
    if object["kind"] != "PersistentVolumeClaim" {
        return Vec::new();
    }
    list(api, &format!("/api/v1/namespaces/{}/pods", object["metadata"]["namespace"].as_str().unwrap()))
}

fn namespace_contents(api: &Api, namespace: &str) -> Vec<Value> {
    let groups = api.get_path("/apis").ok();
    let versions = groups["groups"].as_array().unwrap().iter().map(|group| &group["preferredVersion"]["groupVersion"]);
    let roots = versions.map(|version| format!("/apis/{}", version.as_str().unwrap())).chain(["/api/v1".to_owned()]);
    let mut contents = Vec::new();
    for root in roots {
        let served = api.get_path(&root);
        let served = if served.is_ok() { served.json() } else { Value::Null };
        for resource in served["resources"].as_array().into_iter().flatten() {
            let can_list = resource["verbs"].as_array().is_some_and(|verbs| verbs.contains(&"list".into()));
            if resource["namespaced"] == true && can_list && resource["kind"] != "Event" {
                let plural = resource["name"].as_str().unwrap();
                contents.extend(list(api, &format!("{root}/namespaces/{namespace}/{plural}")));
            }
        }
    }
    contents
}

impl Capture {
    pub fn is_about(&self, kind: &str, name: &str) -> bool {
        self.request["kind"]["kind"] == kind && self.request["oldObject"]["metadata"]["name"] == name
    }

    /// Writes `TOOL/NAME.json`, if `GCGUARD_RECORD` asks for it. One object a line keeps it small and easy to compare.
    pub fn write(&self, tool: &str, name: &str, about: &str, policy: &str, expect: &str) {
        let Some(folder) = destination().map(|folder| folder.join(tool)) else { return };
        let mut request = self.request.clone();
        for side in ["object", "oldObject"] {
            redact(&mut request[side]);
        }
        // Holds the id of the requester's token.
        request["userInfo"].as_object_mut().unwrap().remove("extra");
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let state = self.state.iter().cloned().map(|mut object| {
            redact(&mut object);
            // Of these, only the time of the last edit to a KubeVela Application is evidence, and on a spoke who wrote a mark.
            let is_vela_app = object["kind"] == "Application" && object["apiVersion"] == "core.oam.dev/v1beta1";
            if !is_vela_app && tool != "spoke" {
                object["metadata"].as_object_mut().unwrap().remove("managedFields");
            }
            format!("    {object}")
        });
        let mut fields = vec![("about", json!(about).to_string()), ("expect", json!(expect).to_string())];
        fields.push(("at", json!(self.at).to_string()));
        if !policy.is_empty() {
            fields.push(("policy", testkit::yaml(policy).to_string()));
        }
        fields.push(("review", review.to_string()));
        fields.push(("state", format!("[\n{}\n  ]", state.collect::<Vec<_>>().join(",\n"))));
        let fields: Vec<_> = fields.iter().map(|(key, value)| format!("  \"{key}\": {value}")).collect();
        let text = without_local_paths(&format!("{{\n{}\n}}\n", fields.join(",\n")));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("{name}.json")), text).unwrap();
    }
}

/// Drops a Secret's data, unless it is Helm's record of one of our own charts.
fn redact(object: &mut Value) {
    if object["kind"] == "Secret" && object["type"] != "helm.sh/release.v1" {
        object.as_object_mut().unwrap().remove("data");
        if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
            annotations.retain(|key, _| !key.contains("last-applied"));
        }
    }
}

fn without_local_paths(text: &str) -> String {
    let text = text.replace(std::env::temp_dir().join("gcguard-test-").to_str().unwrap(), "/scratch/");
    assert!(!text.contains(env!("CARGO_MANIFEST_DIR")), "a recording holds a path of this machine:\n{text}");
    text
}
