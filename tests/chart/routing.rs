//! Where the API server sends each request under the chart's registration, with a webhook that answers and with none.

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, crds, yaml};

use crate::Rendered;
use crate::cases::Route::{Closed, ClosedTwice, Never, Open};
use crate::cases::{Cases, register_nobody};

const VALUES: &str = r#"
webhook: {systemNamespaces: [kube-system, "openshift-*"], systemUsers: ["eks:*"]}
policy:
  foreignMetadata: {managers: [kusion, acme-deploy]}
  guardrails:
    - {name: keys, kinds: [Secret], namespaces: ["prod-*"]}
    - {name: gold, selector: {matchLabels: {tier: gold}, matchExpressions: [{key: temp, operator: DoesNotExist}]}}
    - {name: zones, kinds: [ConfigMap], selector: {matchExpressions: [{key: zone, operator: In, values: [a, b]}]}}
    - {name: accounts, kinds: [ServiceAccount, Namespace], namespaceSelector: {matchLabels: {env: prod}}}
    - name: typos
      namespaceSelector: {matchLabels: {env: prod}}
      selector: {matchExpressions: [{key: stage, operator: In, values: [live, live-]}, {key: a-, operator: DoesNotExist}]}
    - {name: void, namespaceSelector: {matchLabels: {env: prod}}, selector: {matchLabels: {stage: test-}}}
"#;

const PROTECT: &str = "labels: {gcguard.dev/protect: 'true'}";
const OWNER: &str = "annotations: {gcguard.dev/owner: shop}";
const OVERRIDE: &str = "annotations: {gcguard.dev/allow-delete: moving}";
const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
const PULUMI_A: &str = "pulumi-kubernetes-0000000a";
const PULUMI_B: &str = "pulumi-kubernetes-0000000b";

fn critical_objects(cases: &mut Cases) {
    let tracker = json!({"apiVersion": "core.oam.dev/v1beta1", "kind": "ResourceTracker"});
    cases.delete(Closed, &cases.store(tracker.clone(), "", ""));
    cases.delete(Open, &cases.store(tracker, "", OVERRIDE));
    cases.delete(Closed, &crds::resource_tracker());
    cases.delete(Closed, &cases.object("Namespace", "", ""));
    cases.delete(Open, &cases.object("Namespace", "", OVERRIDE));
    let controlled = "ownerReferences: [{apiVersion: v1, kind: Secret, name: s, uid: u, controller: true}]";
    for (route, kind, metadata) in [
        (Open, "ConfigMap", String::new()),
        (Closed, "ConfigMap", PROTECT.into()),
        (Open, "ConfigMap", "labels: {gcguard.dev/protect: 'false'}".into()),
        (Open, "ConfigMap", format!("{PROTECT}, {OVERRIDE}")),
        (Closed, "ConfigMap", format!("{PROTECT}, annotations: {{gcguard.dev/allow-update: moving}}")),
        (Closed, "ConfigMap", format!("{PROTECT}, annotations: {{gcguard.dev/allow-delete: ''}}")),
        (Closed, "ConfigMap", "labels: {gcguard.dev/protect: 'true', gcguard.dev/canary: 'true'}".into()),
        (Open, "Endpoints", PROTECT.into()),
        (Closed, "ConfigMap", OWNER.into()),
        (Open, "ConfigMap", format!("{OWNER}, {controlled}")),
    ] {
        cases.delete(route, &cases.object(kind, "default", &metadata));
    }
    cases.delete(Open, &applied_by(&cases.api, "one", &[PULUMI_A, "kubectl"]));
    cases.delete(Open, &applied_by(&cases.api, "created", &["pulumi-kubernetes"]));
    cases.delete(Closed, &applied_by(&cases.api, "upserted", &["pulumi-kubernetes", PULUMI_B]));
    cases.delete(Closed, &applied_by(&cases.api, "two", &[PULUMI_A, PULUMI_B]));
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"});
    cases.delete(Open, &cases.store(role.clone(), "", ""));
    cases.delete(Closed, &cases.store(role.clone(), "", PROTECT));
    cases.delete(Open, &cases.store(role, "", "name: gcguard, labels: {tier: gold}"));
}

fn claims(cases: &mut Cases) {
    let bound = |cases: &Cases, metadata: &str| {
        cases.api.set_status(&cases.store(yaml(CLAIM), "default", metadata), &json!({"phase": "Bound"}))
    };
    cases.delete(Closed, &bound(cases, ""));
    cases.delete(Open, &bound(cases, OVERRIDE));
    cases.delete(Open, &bound(cases, "ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]"));
    cases.delete(Open, &cases.store(yaml(CLAIM), "default", ""));
    let collector = cases.api.as_service_account("kube-system", "generic-garbage-collector");
    cases.delete_as(&collector, "the garbage collector", Open, &bound(cases, ""));

    for (when_scaled, down) in [("Delete", Open), ("Retain", Never)] {
        let set = yaml(&format!(
            "{{apiVersion: apps/v1, kind: StatefulSet, spec: {{replicas: 2, selector: {{matchLabels: {{a: b}}}},
              persistentVolumeClaimRetentionPolicy: {{whenScaled: {when_scaled}}},
              template: {{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: a, image: a}}]}}}}}}}}"
        ));
        let set = cases.store(set, "default", "");
        cases.update(down, &set, "helm", "spec: {replicas: 1}");
        cases.update(Never, &set, "helm", "spec: {replicas: 3}");
    }
}

fn applied_by(api: &Api, name: &str, managers: &[&str]) -> Value {
    let metadata = json!({"name": name, "namespace": "default"});
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b"}});
    for manager in managers {
        api.apply(&object, &format!("fieldManager={manager}")).ok();
    }
    object
}

fn what_an_outage_never_blocks(cases: &mut Cases) {
    let preview = cases.object("Namespace", "", "name: preview, labels: {gcguard.dev/ephemeral: 'true', env: prod}");
    cases.delete(Open, &preview);
    cases.delete(Open, &cases.api.namespace("gcguard"));
    cases.api.namespace("openshift-dns");
    for namespace in ["preview", "gcguard", "kube-system", "openshift-dns"] {
        cases.delete(Open, &cases.object("ConfigMap", namespace, PROTECT));
    }

    let (plain, protected) =
        (cases.object("ConfigMap", "default", OWNER), cases.object("ConfigMap", "default", PROTECT));
    let guarded = cases.object("ConfigMap", "default", "labels: {tier: gold}");
    for (user, group, unprotected, otherwise) in [
        ("system:serviceaccount:kube-system:generic-garbage-collector", "x", Never, Open),
        ("system:kube-controller-manager", "x", Never, Open),
        ("system:node:a", "system:nodes", Open, Open),
        ("eks:addon-manager", "x", Open, Open),
        ("system:serviceaccount:kube-system:kustomize-controller", "x", Closed, Closed),
        ("system:serviceaccount:default:generic-garbage-collector", "x", Closed, Closed),
    ] {
        let api = cases.api.as_user(user, &[group, "system:masters"]);
        cases.delete_as(&api, user, unprotected, &plain);
        cases.delete_as(&api, user, otherwise, &protected);
        cases.delete_as(&api, user, otherwise, &guarded);
    }

    // Either may hold a protected object.
    let collector = cases.api.as_service_account("kube-system", "generic-garbage-collector");
    cases.delete_as(&collector, "the garbage collector", Open, &cases.object("Namespace", "", ""));
    cases.delete_as(&collector, "the garbage collector", Open, &preview);
    cases.delete_as(&collector, "the garbage collector", Open, &crds::resource_tracker());
    let tracker = cases.store(yaml("{apiVersion: core.oam.dev/v1beta1, kind: ResourceTracker}"), "", "");
    cases.delete_as(&collector, "the garbage collector", Never, &tracker);

    for (kind, spec) in [
        ("PriorityLevelConfiguration", "{type: Limited, limited: {limitResponse: {type: Reject}}}"),
        ("FlowSchema", "{priorityLevelConfiguration: {name: gcguard}}"),
    ] {
        let object = json!({"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": kind, "spec": yaml(spec)});
        cases.delete(Open, &cases.store(object.clone(), "", "name: gcguard, labels: {tier: gold}"));
        cases.delete(Closed, &cases.store(object, "", "labels: {tier: gold}"));
    }

    let terminating = cases.object("ConfigMap", "default", &format!("{PROTECT}, finalizers: [example.com/wait]"));
    cases.api.delete(&terminating).ok();
    cases.delete(Never, &terminating);
}

fn kinds_that_are_never_intercepted(cases: &mut Cases) {
    let marked = format!("{PROTECT}, {OWNER}");
    let pod = yaml("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}");
    let pod = cases.store(pod, "default", &marked);
    let event =
        cases.store(yaml("{apiVersion: v1, kind: Event, involvedObject: {namespace: default}}"), "default", &marked);
    let mut same_event = event.clone();
    same_event["apiVersion"] = "events.k8s.io/v1".into();
    let lease = cases.store(yaml("{apiVersion: coordination.k8s.io/v1, kind: Lease}"), "default", &marked);
    let record = cases.store(yaml("{apiVersion: gcguard.dev/v1, kind: AuditRecord}"), "", &marked);
    for object in [&pod, &event, &same_event, &lease, &record, &cases.object("Node", "", &marked)] {
        cases.delete(Never, object);
        cases.update(Never, object, "kusion", "metadata: {annotations: null}");
    }
    let (api, path) = (cases.api.clone(), format!("{}/eviction?dryRun=All", cases.api.path(&pod)));
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}});
    cases.all.push((
        "eviction".into(),
        Never,
        Box::new(move || api.send("POST", &path, "application/json", &eviction)),
    ));

    // A custom resource is not exempt for sharing a name with one of those.
    cases.delete(Closed, &cases.store(yaml("{apiVersion: example.com/v1, kind: Node}"), "default", PROTECT));
}

fn updates(cases: &mut Cases) {
    let bare = cases.object("ConfigMap", "default", "");
    let owned = cases.object("ConfigMap", "default", &format!("{PROTECT}, {OWNER}"));
    let lifted =
        cases.object("ConfigMap", "default", "annotations: {gcguard.dev/owner: a, gcguard.dev/allow-update: x}");
    let pulumi = applied_by(&cases.api, "updated", &[PULUMI_A]);
    let references = "ownerReferences: [{apiVersion: v1, kind: Secret, name: s, uid: u}]";
    let full = format!("labels: {{a: b}}, annotations: {{a: b}}, finalizers: [example.com/a], {references}");
    let full = cases.object("ConfigMap", "default", &full);

    for object in [&bare, &owned, &pulumi, &full] {
        for manager in ["", "kubectl-edit", "kusion", PULUMI_A] {
            cases.update(Never, object, manager, "{data: {a: c}, metadata: {labels: {new: x}}}");
        }
    }
    cases.update(Never, &cases.object("Namespace", "", ""), "helm", "metadata: {labels: {a: b}}");
    cases.update(Never, &bare, "helm", &format!("metadata: {{{OWNER}}}"));
    // Setting an override must work during an outage.
    cases.update(Never, &owned, "gcguard", &format!("metadata: {{{OVERRIDE}}}"));

    cases.update(Closed, &owned, "helm", "metadata: {annotations: {gcguard.dev/owner: other}}");
    cases.update(Closed, &owned, "", "metadata: {annotations: null}");
    cases.update(Open, &lifted, "helm", "metadata: {annotations: null}");
    cases.update(Open, &pulumi, PULUMI_B, "{}");
    for field in ["labels", "annotations", "finalizers", "ownerReferences"] {
        let patch = format!("metadata: {{{field}: null}}");
        cases.update(Open, &full, "kusion", &patch);
        cases.update(Open, &full, "acme-deploy", &patch);
        cases.update(Never, &full, "kubectl-edit", &patch);
    }
}

fn helm_records(cases: &mut Cases) {
    let labels = |status: &str| format!("labels: {{owner: helm, status: {status}}}");
    for kind in ["Secret", "ConfigMap"] {
        for (route, namespace, metadata) in [
            (Open, "default", labels("pending-upgrade")),
            (Open, "default", labels("pending-rollback")),
            (Never, "default", labels("pending-install")),
            (Never, "default", labels("deployed")),
            (Never, "default", "labels: {status: pending-upgrade}".into()),
            (Never, "preview", labels("pending-upgrade")),
        ] {
            cases.create(route, kind, namespace, &metadata);
        }
        for (route, from, to) in [
            (Open, "deployed", "uninstalling"),
            (Never, "deployed", "superseded"),
            (Never, "pending-upgrade", "deployed"),
            (Never, "uninstalling", "uninstalling"),
        ] {
            let record = cases.object(kind, "default", &labels(from));
            cases.update(route, &record, "helm", &format!("metadata: {{{}}}", labels(to)));
        }
    }
}

fn guardrails(cases: &mut Cases) {
    cases.api.namespace("prod-eu");
    let labelled = cases.object("Namespace", "", "name: labelled, labels: {env: prod}");
    cases.delete(ClosedTwice, &labelled);
    for (route, kind, namespace, metadata) in [
        (Closed, "Secret", "prod-eu", ""),
        (Open, "Secret", "default", ""),
        (Open, "ConfigMap", "prod-eu", ""),
        (Closed, "Secret", "default", "labels: {tier: gold}"),
        (Open, "Secret", "default", "labels: {tier: gold, temp: ''}"),
        (Closed, "ConfigMap", "default", "labels: {zone: b}"),
        (Open, "ConfigMap", "default", "labels: {zone: c}"),
        (ClosedTwice, "ServiceAccount", "labelled", ""),
        (Open, "ConfigMap", "labelled", ""),
        (ClosedTwice, "ConfigMap", "labelled", "labels: {stage: live}"),
        (Open, "ConfigMap", "labelled", "labels: {stage: test}"),
        // Endpoints inherit their Service's labels, so no selector covers them.
        (Open, "Endpoints", "default", "labels: {tier: gold}"),
        (Open, "Endpoints", "labelled", "labels: {stage: live}"),
        (Open, "ServiceAccount", "default", ""),
        (Open, "ServiceAccount", "preview", ""),
    ] {
        cases.delete(route, &cases.object(kind, namespace, metadata));
    }
    cases.delete(Closed, &cases.store(yaml("{apiVersion: cluster.x-k8s.io/v1, kind: Cluster}"), "default", ""));
    cases.delete(Open, &cases.store(yaml("{apiVersion: example.com/v1, kind: Cluster}"), "default", ""));

    // Dana may delete anything, and override the guardrail `keys` alone.
    cases.api.put(&yaml(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: dana}, rules: [
          {apiGroups: [''], resources: ['*'], verbs: [delete]},
          {apiGroups: [gcguard.dev], resources: [guardrails], resourceNames: [keys], verbs: [override]}]}",
    ));
    cases.api.grant("dana", "dana");
    let dana = cases.api.as_user("dana", &[]);
    let both = cases.object("Secret", "prod-eu", &format!("{OVERRIDE}, labels: {{tier: gold}}"));
    let account = cases.object("ServiceAccount", "labelled", OVERRIDE);
    cases.delete_as(&dana, "dana", Open, &cases.object("Secret", "prod-eu", OVERRIDE));
    cases.delete_as(&dana, "dana", Closed, &both);
    cases.delete_as(&dana, "dana", ClosedTwice, &account);
    cases.delete(Open, &both);
    cases.delete(Open, &account);
}

#[test]
fn each_request_reaches_the_webhook_or_not_and_fails_open_or_closed_as_documented() {
    let (Some(chart), Some(plane)) = (Rendered::with(VALUES), ControlPlane::start()) else { return };
    let api = plane.api();
    api.install_crd(&crds::resource_tracker());
    api.install_crd(&crds::schemaless("gcguard.dev", "AuditRecord", "Cluster", &["v1"]));
    let mut clusters = crds::schemaless("cluster.x-k8s.io", "Cluster", "Namespaced", &["v1"]);
    clusters["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved"});
    api.install_crd(&clusters);
    for kind in ["Cluster", "Node"] {
        api.install_crd(&crds::schemaless("example.com", kind, "Namespaced", &["v1"]));
    }
    api.service_account_token("default", "default");

    let mut cases = Cases::new(api);
    critical_objects(&mut cases);
    claims(&mut cases);
    what_an_outage_never_blocks(&mut cases);
    kinds_that_are_never_intercepted(&mut cases);
    updates(&mut cases);
    helm_records(&mut cases);
    guardrails(&mut cases);
    cases.check_routes(&plane, chart.webhooks());

    for mode in ["warn", "audit"] {
        register_nobody(&plane, Rendered::with(&format!("{VALUES}  mode: {mode}")).unwrap().webhooks());
        cases.check(|_, answer| answer.is_ok());
    }

    // With no trail and no undo, the control plane's delete of a claim is of no interest.
    let mut cases = Cases::new(api);
    let claim = cases.store(yaml(CLAIM), "default", "");
    let collector = api.as_service_account("kube-system", "generic-garbage-collector");
    cases.delete_as(&collector, "the garbage collector", Never, &claim);
    cases.delete(Open, &claim);
    cases.check_routes(&plane, Rendered::with("policy: {trail: false}").unwrap().webhooks());
}

#[test]
fn the_signer_is_sent_just_the_updates_that_change_an_override_or_its_signature() {
    let (Some(chart), Some(plane)) = (Rendered::with(""), ControlPlane::start()) else { return };
    let mut cases = Cases::new(plane.api());
    let bare = cases.object("ConfigMap", "default", "");
    let overridden =
        cases.object("ConfigMap", "default", &format!("{OVERRIDE}, labels: {{gcguard.dev/allow-seal: a}}"));
    let lease = cases.store(yaml("{apiVersion: coordination.k8s.io/v1, kind: Lease}"), "default", "");
    for (route, object, metadata) in [
        (Never, &bare, ""),
        (Never, &bare, "labels: {a: b}, annotations: {a: b}"),
        (Open, &bare, OVERRIDE),
        (Open, &bare, "labels: {gcguard.dev/allow-release: moving}"),
        (Never, &overridden, OVERRIDE),
        (Never, &overridden, "labels: {a: b}, annotations: {a: b}"),
        (Open, &overridden, "annotations: {gcguard.dev/allow-delete: other}"),
        (Open, &overridden, "annotations: null"),
        (Open, &overridden, "labels: null"),
        (Never, &lease, OVERRIDE),
    ] {
        cases.update(route, object, "kubectl", &format!("metadata: {{{metadata}}}"));
    }
    // A validating entry has the same fields, and is matched in the same way.
    let signer = &chart.find("MutatingWebhookConfiguration")["webhooks"][0];
    cases.check_routes(&plane, std::slice::from_ref(signer));
}
