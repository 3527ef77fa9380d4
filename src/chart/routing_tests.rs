//! The chart's registration on a real API server, held to `routing` over users, kinds, places and marks.
//!
//! One more entry, the oracle, gets every review, and answers with the entries that `routing` expects for it. Each of the
//! chart's entries answers with its name. Both come back to the client as warnings.

#[path = "../../tests/real/server.rs"]
mod server;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Helm, Identity, Response, crds, wait_until, yaml};

use super::condition::{Case, Settings};
use super::overwrites::SecretCase;
use super::routing;
use crate::model::{Object, Request};
use crate::policy::{Pattern, Policy};
use crate::server::webhook::review;

const DEFAULTS: &str = include_str!("../../charts/gcguard/values.yaml");

const TUNED: &str = r#"
webhook:
  systemNamespaces: [kube-public, "kube-sys*"]
  systemUsers: ["eks:*"]
  failClosedGroups: ["", apiextensions.k8s.io, cluster.x-k8s.io, core.oam.dev, discovery.k8s.io, rbac.authorization.k8s.io]
policy:
  undo: {enabled: true}
  tools: {kubevela: false}
  foreignMetadata: {managers: [acme]}
  guardrails:
    - {name: keys, kinds: [Secret, Namespace], namespaces: ["pro*", other]}
    - {name: gold, selector: {matchLabels: {tier: gold}, matchExpressions: [{key: temp, operator: DoesNotExist}]}}
    - name: zones
      kinds: [ConfigMap, Endpoints, Secret, Node.example.com]
      selector: {matchExpressions: [{key: tier, operator: Exists}, {key: zone, operator: NotIn, values: [a, ""]}]}
    - {name: here, namespaces: [default], selector: {matchExpressions: [{key: zone, operator: In, values: ["", b]}]}}
    - {name: live, namespaceSelector: {matchLabels: {env: prod}}, selector: {matchLabels: {tier: gold}}}
    - {name: pairs, kinds: [PersistentVolumeClaim], namespaces: [default], twoPeople: true}
    - {name: frozen, kinds: [ClusterRole], timeZone: UTC, during: [{from: Mon, to: Fri}]}
    - {name: maps-frozen, kinds: [Endpoints], namespaceSelector: {matchLabels: {env: prod}}, timeZone: UTC, during: [{from: Mon, to: Fri}]}
    - {name: pairs-there, kinds: [PersistentVolumeClaim], namespaceSelector: {matchLabels: {env: prod}}, twoPeople: true}
    - name: maps
      kinds: [ConfigMap, Cluster.cluster.x-k8s.io]
      namespaces: ["*"]
      namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}
"#;

const NAMESPACES: [(&str, &str); 5] = [
    ("default", "{}"),
    ("prod", "{env: prod}"),
    ("preview", "{env: prod, gcguard.dev/ephemeral: 'true'}"),
    ("kube-system", "{env: prod}"),
    ("gcguard", "{}"),
];

const NAMESPACED: [&str; 10] = [
    "{apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    "{apiVersion: v1, kind: ConfigMap}",
    "{apiVersion: v1, kind: Secret}",
    "{apiVersion: v1, kind: Endpoints}",
    "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}",
    "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}",
    "{apiVersion: v1, kind: Event, involvedObject: {namespace: default}}",
    "{apiVersion: coordination.k8s.io/v1, kind: Lease}",
    "{apiVersion: cluster.x-k8s.io/v1, kind: Cluster}",
    "{apiVersion: example.com/v1, kind: Node}",
];

const CLUSTER_SCOPED: [&str; 5] = [
    "{apiVersion: v1, kind: Namespace}",
    "{apiVersion: v1, kind: Node}",
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}",
    "{apiVersion: core.oam.dev/v1beta1, kind: ResourceTracker}",
    "{apiVersion: gcguard.dev/v1, kind: AuditRecord}",
];

/// Each is an object's metadata. `appliedBy` stands for `managedFields`.
const MARKS: [&str; 20] = [
    "{}",
    "{name: sh.helm.release.v1.web.v1, labels: {tier: gold, status: superseded}}",
    "{name: sh.helm.release.v1.web.v2, labels: {tier: gold, status: deployed}}",
    "{name: gcguard, labels: {gcguard.dev/protect: 'true', gcguard.dev/canary: 'true'}}",
    "{labels: {gcguard.dev/protect: 'false', tier: gold, temp: '', zone: a}, annotations: {gcguard.dev/owner: ''}}",
    "{labels: {gcguard.dev/protect: 'true'}, annotations: {gcguard.dev/allow-delete: why}}",
    "{labels: {gcguard.dev/protect: 'true'}, annotations: {gcguard.dev/allow-delete: ' '}}",
    "{labels: {gcguard.dev/protect: 'true'}, finalizers: [a.io/terminating]}",
    "{labels: {gcguard.dev/ephemeral: 'true', zone: ''}}",
    "{labels: {tier: gold, env: prod}}",
    "{labels: {tier: gold, zone: a}, annotations: {gcguard.dev/allow-delete: why}}",
    "{labels: {tier: gold, zone: b}, annotations: {gcguard.dev/allow-delete: why}}",
    "{annotations: {gcguard.dev/owner: a}, finalizers: [a.io/b], ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a}]}",
    "{annotations: {gcguard.dev/owner: a}, ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a, controller: true}]}",
    "{annotations: {gcguard.dev/owner: a, gcguard.dev/allow-update: why}}",
    "{appliedBy: [pulumi-kubernetes-0000000a, helm]}",
    "{appliedBy: [pulumi-kubernetes-0000000a, pulumi-kubernetes-0000000b]}",
    "{appliedBy: [pulumi-kubernetes, pulumi-kubernetes-0000000b]}",
    "{name: web-0-scratch, ownerReferences: [{apiVersion: v1, kind: Pod, name: web-0, uid: a}]}",
    "{name: data-web-0, ownerReferences: [{apiVersion: v1, kind: Pod, name: web-0, uid: a}]}",
];

/// A name and a group. All may do anything, but Dana may override only the guardrail `gold`.
const USERS: [(&str, &str); 7] = [
    ("ann", "system:masters"),
    ("dana", "staff"),
    ("system:serviceaccount:kube-system:generic-garbage-collector", "system:masters"),
    ("system:serviceaccount:kube-system:kustomize-controller", "system:masters"),
    ("system:kube-controller-manager", "system:masters"),
    ("system:node:a", "system:nodes"),
    ("eks:addon-manager", "system:masters"),
];

/// A field manager and its patch.
const UPDATES: [(&str, &str); 8] = [
    ("", "{labels: {new: a}}"),
    ("", "{annotations: {gcguard.dev/owner: b}}"),
    ("pulumi-kubernetes-0000000a", "{}"),
    ("kusion", "{labels: {new: a, zone: c}, annotations: {new: a}}"),
    ("kusion", "{labels: {tier: null}, finalizers: [a.io/terminating]}"),
    ("acme", "{annotations: null}"),
    ("acme", "{ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a, blockOwnerDeletion: true}]}"),
    ("acme", "{ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: b}]}"),
];

pub(super) fn prepare(api: &Api) {
    let mut clusters = crds::schemaless("cluster.x-k8s.io", "Cluster", "Namespaced", &["v1"]);
    clusters["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved"});
    let records = crds::schemaless("gcguard.dev", "AuditRecord", "Cluster", &["v1"]);
    for crd in
        [clusters, records, crds::resource_tracker(), crds::schemaless("example.com", "Node", "Namespaced", &["v1"])]
    {
        api.install_crd(&crd);
    }
    for (name, labels) in NAMESPACES {
        api.put(&namespace(name, labels));
    }
    api.service_account_token("default", "default");
    api.put(&yaml(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: staff}, rules: [
          {apiGroups: ['*'], resources: ['*'], verbs: [delete, patch]},
          {apiGroups: [gcguard.dev], resources: [guardrails], resourceNames: [gold], verbs: [override]}]}",
    ));
    for user in ["dana", "system:node:a"] {
        api.grant("staff", user);
    }
}

fn namespace(name: &str, labels: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": yaml(labels)}})
}

/// Every kind with every mark. The first two kinds are in every namespace, and the rest where it can matter.
fn store_objects(api: &Api) -> Vec<Value> {
    let everywhere = NAMESPACED[..2].iter().flat_map(|kind| NAMESPACES.map(|(name, _)| (*kind, name)));
    let elsewhere = NAMESPACED[2..].iter().map(|kind| (*kind, "default")).chain([(NAMESPACED[2], "prod")]);
    let places = everywhere.chain(elsewhere).chain(CLUSTER_SCOPED.map(|kind| (kind, "")));
    let mut objects = vec![crds::resource_tracker()];
    for (kind, namespace) in places {
        for (n, marks) in MARKS.iter().enumerate() {
            if marks.contains("sh.helm") && kind.contains("Namespace") {
                continue;
            }
            let mut object = yaml(kind);
            let mut marks = yaml(marks);
            let managers = marks.as_object_mut().unwrap().remove("appliedBy").unwrap_or(json!(["testkit"]));
            marks["name"] = marks.get("name").cloned().unwrap_or(format!("case-{n}").into());
            marks["namespace"] = namespace.into();
            object["metadata"] = marks;
            // A manager with no field has no entry.
            for manager in managers.as_array().unwrap().iter().filter_map(Value::as_str) {
                if manager != "testkit" {
                    object["metadata"]["labels"] = json!({"applied": "yes"});
                }
                api.apply(&object, &format!("fieldManager={manager}")).ok();
            }
            if object["kind"] == "PersistentVolumeClaim" && n % 5 != 1 {
                api.set_status(&object, &json!({"phase": "Bound"}));
            }
            if object["metadata"]["finalizers"][0] == "a.io/terminating" {
                api.delete(&object).ok();
                // The API server answers a second delete of a Namespace before admission.
                if object["kind"] == "Namespace" {
                    continue;
                }
            }
            objects.push(object);
        }
    }
    objects
}

/// What `routing` expects for a request, under these values.
fn expected_entries(values: &Value) -> impl Fn(&Request, Option<&SecretCase>) -> Vec<String> + use<> {
    let mut policy = json!({"apiVersion": "gcguard.dev/v1", "kind": "Policy"});
    policy.as_object_mut().unwrap().extend(values["policy"].as_object().unwrap().clone());
    let policy: Policy = serde_json::from_value(policy).unwrap();
    let settings: Settings = serde_json::from_value(values["webhook"].clone()).unwrap();
    move |request, secret| {
        let key = &request.object.key;
        let enclosing = NAMESPACES.iter().find(|(name, _)| *name == key.namespace());
        let enclosing =
            enclosing.map(|(name, labels)| Object::parse("", "Namespace", &namespace(name, labels).to_string()));
        let enclosing = enclosing.transpose().unwrap();
        let namespace = if key.is_namespace() { Some(&request.object) } else { enclosing.as_ref() };
        let is_admin = request.user.groups.iter().any(|group| group == "system:masters");
        let overridable: [Pattern; 1] = serde_json::from_value(json!([if is_admin { "*" } else { "gold" }])).unwrap();
        routing::entries(&Case {
            request,
            namespace,
            policy: &policy,
            settings: &settings,
            overridable: &overridable,
            guardrail: None,
            secret,
        })
    }
}

/// Registers the chart's entries and the oracle. `round` tells their answers from those of earlier registrations.
pub(super) fn register(plane: &ControlPlane, values: &str, round: &'static str) -> Option<()> {
    let shell = plane.shell().with_helm(Helm::V4)?.with_env("ROOT", env!("CARGO_MANIFEST_DIR"));
    let line = r#"helm template gcguard "$ROOT/charts/gcguard" -n gcguard --kube-version 1.34.0 -s templates/webhook.yaml -f -"#;
    let mut registration = yaml(&shell.run_with_input(line, values).ok());
    let expected = expected_entries(&yaml(values));
    let identity = Identity::new(plane.folder(), "webhook");
    let address = server::serve(Some(&identity), move |path, body| {
        let review = review::parse(body).unwrap();
        let warning = match path.split(['/', '.']).nth(1).unwrap() {
            "all" => format!(
                "{round} expects {}",
                expected(&review.request.unwrap(), SecretCase::of(body).as_ref()).join(" ")
            ),
            entry => format!("called {entry}"),
        };
        let response = json!({"uid": review.uid, "allowed": true, "warnings": [warning]});
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string().into()
    });
    let mut oracle_entry = plane.default_webhooks().remove(0);
    oracle_entry["matchConditions"].take();
    let webhooks = registration["webhooks"].as_array_mut().unwrap();
    webhooks.push(oracle_entry);
    for webhook in webhooks {
        let url = format!("https://{address}/{}", webhook["name"].as_str().unwrap());
        webhook["clientConfig"] = json!({"url": url, "caBundle": identity.ca_bundle()});
        // An error in a condition must not look like a request that is not sent.
        webhook["failurePolicy"] = "Fail".into();
        webhook["timeoutSeconds"] = 30.into();
    }
    plane.api().put(&registration);
    wait_until("the registration is in effect", || {
        plane.api().dry_delete(&crds::resource_tracker()).warnings().iter().any(|warning| warning.starts_with(round))
    });
    Some(())
}

/// The entries that were called, if they are the ones that the oracle expected.
pub(super) fn agreed(answer: &Response) -> Option<BTreeSet<String>> {
    let warnings = answer.warnings();
    let called = warnings.iter().filter_map(|warning| warning.strip_prefix("called "));
    let called: BTreeSet<String> = called.map(Into::into).collect();
    let (_, expected) = warnings.iter().find_map(|warning| warning.split_once(" expects"))?;
    let expected: BTreeSet<String> = expected.split_whitespace().map(Into::into).collect();
    (answer.is_ok() && called == expected).then_some(called)
}

pub(super) fn summary(answer: &Response) -> String {
    format!("{:?}, {:.200}", answer.warnings(), answer.body)
}

#[test]
fn the_api_server_calls_the_entries_that_the_routing_names() {
    let Some(plane) = ControlPlane::start() else { return };
    let api = plane.api();
    prepare(api);
    let objects = store_objects(api);
    let users = USERS.map(|(name, group)| (name, api.as_user(name, &[group])));
    let mut seen = BTreeSet::new();
    let mut wrong = Vec::new();
    for (round, values, users) in [("defaults", DEFAULTS, &users[..3]), ("tuned", TUNED, &users)] {
        let Some(()) = register(&plane, values, round) else { return };
        let mut check = |about: String, answer: Response| match agreed(&answer) {
            Some(called) => seen.extend(called),
            None => wrong.push(format!("{round}: {about}: {}", summary(&answer))),
        };
        for object in &objects {
            for (name, user) in users {
                check(format!("{name} deletes {object}"), user.dry_delete(object));
            }
        }
        let ann = &users[0];
        let collector = &users[2];
        for (kind, namespace, (name, user)) in [
            ("ConfigMap", "default", ann),
            ("ConfigMap", "default", collector),
            ("ConfigMap", "preview", ann),
            ("ConfigMap", "kube-system", ann),
            ("Lease", "default", ann),
            ("ClusterRole", "", ann),
        ] {
            let updated =
                objects.iter().filter(|object| object["kind"] == kind && object["metadata"]["namespace"] == namespace);
            for (object, (manager, patch)) in updated.flat_map(|object| UPDATES.map(|update| (object, update))) {
                let query = format!("dryRun=All&fieldManager={manager}");
                let answer = user.patch_with(object, &json!({"metadata": yaml(patch)}), &query);
                check(format!("{name}, as {manager:?}, patches {object} with {patch}"), answer);
            }
        }
    }
    for canary in objects.iter().filter(|object| object["kind"] == "Secret" && object["metadata"]["name"] == "gcguard")
    {
        let answer = api.delete(canary);
        if agreed(&answer).is_none() {
            wrong.push(format!("a real delete of {canary}: {}", summary(&answer)));
        }
    }
    assert!(wrong.is_empty(), "{} disagree, such as:\n{}", wrong.len(), wrong[..wrong.len().min(20)].join("\n"));
    let entries =
        "claims critical critical-update ephemeral guardrail-4 guardrail-8 guardrail-9 ordinary ordinary-update";
    assert_eq!(Vec::from_iter(seen).join(" "), entries);
}
