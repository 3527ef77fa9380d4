//! A note of all that a cluster holds, to compare it with later. It shares no code with the product's own comparison.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{Api, Output, wait_for};

/// What comes and goes by itself, or is made from other objects.
const PASSING: [&str; 9] = [
    "APIService/v1.",
    "AuditRecord/",
    "ComponentStatus/",
    "ConfigMap/kube-root-ca.crt",
    "Endpoints/kubernetes",
    "Event/",
    "IPAddress/",
    "LocalAuditRecord/",
    "Secret/gcguard-undo-",
];

/// The kinds whose children Kubernetes makes again, under other names.
const PARENTS: [&str; 7] = ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "Service", "StatefulSet"];

/// What differs between any two incarnations of an object.
const INCIDENTAL: [&str; 16] = [
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/annotations/deployment.kubernetes.io~1revision",
    "/metadata/annotations/endpoints.kubernetes.io~1last-change-trigger-time",
    "/metadata/annotations/pv.kubernetes.io~1bound-by-controller",
    "/metadata/labels/controller-uid",
    "/metadata/labels/batch.kubernetes.io~1controller-uid",
    "/spec/selector/matchLabels/batch.kubernetes.io~1controller-uid",
    "/spec/template/metadata/labels/controller-uid",
    "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
    "/spec/claimRef/uid",
    "/spec/claimRef/resourceVersion",
    "/status",
];

/// By `Kind namespace/name`, as gcguard prints it.
#[derive(PartialEq)]
pub struct Census(BTreeMap<String, Value>);

impl Census {
    /// Of one namespace and all that is in none, once controllers have stopped changing that.
    pub fn of(api: &Api, namespace: &str) -> Self {
        let types = types(api);
        let mut last = Self::take(api, &types, namespace);
        wait_for("the cluster is at rest", || {
            let before = std::mem::replace(&mut last, Self::take(api, &types, namespace));
            (before == last).then_some(before)
        })
    }

    fn take(api: &Api, types: &[Type], namespace: &str) -> Self {
        let mut objects = Vec::new();
        for Type { root, plural, kind, is_namespaced } in types {
            let place = if *is_namespaced { format!("/namespaces/{namespace}") } else { String::new() };
            let list = api.get_path(&format!("{root}{place}/{plural}")).json();
            objects.extend(list["items"].as_array().into_iter().flatten().map(|item| (kind, item.clone())));
        }
        let uids: BTreeSet<String> = objects.iter().map(|(_, object)| object["metadata"]["uid"].to_string()).collect();
        let counted = objects.into_iter().filter(|(kind, object)| counts(kind, object));
        Self(counted.map(|(kind, object)| (title(kind, &object), essence(object, &uids))).collect())
    }

    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Asserts that the restore has named each object that is not as it was, and that its exit code says whether there is
    /// one. Gives their titles.
    #[track_caller]
    pub fn assert_restored(&self, after: &Self, restore: &Output) -> Vec<String> {
        let titles: BTreeSet<&String> = self.0.keys().chain(after.0.keys()).collect();
        let different: Vec<String> =
            titles.into_iter().filter(|it| self.0.get(*it) != after.0.get(*it)).cloned().collect();
        for title in &different {
            let [was, is] = [self, after].map(|census| census.0.get(title).cloned().unwrap_or_default());
            assert!(
                restore.stdout.contains(title),
                "{title} is not named in:\n{}\nwas {was}\nis  {is}",
                restore.text()
            );
        }
        assert_eq!(restore.code, Some((!different.is_empty()).into()), "{different:?} differ:\n{}", restore.text());
        different
    }
}

struct Type {
    root: String,
    plural: String,
    kind: String,
    is_namespaced: bool,
}

fn types(api: &Api) -> Vec<Type> {
    let groups = api.get_path("/apis").ok();
    let versions = groups["groups"].as_array().into_iter().flatten().map(|it| &it["preferredVersion"]["groupVersion"]);
    let roots = versions.filter_map(Value::as_str).map(|version| format!("/apis/{version}")).chain(["/api/v1".into()]);
    let mut types = Vec::new();
    for root in roots {
        let served = api.get_path(&root).json();
        let can_be_listed = |it: &&Value| it["verbs"].as_array().is_some_and(|verbs| verbs.contains(&"list".into()));
        for resource in served["resources"].as_array().into_iter().flatten().filter(can_be_listed) {
            let [plural, kind] = ["name", "kind"].map(|field| resource[field].as_str().unwrap_or_default().to_owned());
            types.push(Type { root: root.clone(), plural, kind, is_namespaced: resource["namespaced"] == true });
        }
    }
    types
}

fn title(kind: &str, object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    object["metadata"]["namespace"].as_str().map_or(format!("{kind} {name}"), |place| format!("{kind} {place}/{name}"))
}

fn counts(kind: &str, object: &Value) -> bool {
    let metadata = &object["metadata"];
    let name = format!("{kind}/{}", metadata["name"].as_str().unwrap_or_default());
    let mut owners = metadata["ownerReferences"].as_array().into_iter().flatten();
    let is_child = owners.any(|it| it["controller"] == true && PARENTS.iter().any(|parent| it["kind"] == *parent));
    let is_mirror = metadata["labels"]["endpoints.kubernetes.io/managed-by"] == "endpoint-controller"
        || metadata["labels"]["endpointslice.kubernetes.io/managed-by"] == "endpointslicemirroring-controller.k8s.io";
    (!is_child || kind == "PersistentVolumeClaim") && !is_mirror && !PASSING.iter().any(|it| name.starts_with(it))
}

fn essence(mut object: Value, live_uids: &BTreeSet<String>) -> Value {
    let address = object["status"]["loadBalancer"]["ingress"].take();
    let is_bound = object["status"]["phase"] == "Bound";
    for (parent, key) in INCIDENTAL.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        object.pointer_mut(parent).and_then(Value::as_object_mut).map(|fields| fields.remove(&key.replace("~1", "/")));
    }
    for owner in object["metadata"]["ownerReferences"].as_array_mut().into_iter().flatten() {
        owner["uid"] = live_uids.contains(&owner["uid"].to_string()).into();
    }
    if object["metadata"]["annotations"].as_object().is_some_and(serde_json::Map::is_empty) {
        object["metadata"]["annotations"].take();
    }
    // A restored revision says so in its description. Its labels show its status.
    if object["type"] == "helm.sh/release.v1" {
        object["data"].take();
        object["metadata"]["labels"]["modifiedAt"].take();
    }
    serde_json::json!({"object": object, "address": address, "isBound": is_bound})
}
