# werf's deploy engine, nelm. Written from its source: pkg/plan/plan_build.go and pkg/resource/metadata.go.
about: A deploy deletes an object that its pending revision lists, as the chart has asked.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: sh.helm.release.v1.web.v1, namespace: shop, uid: "45627187", creationTimestamp: &old "2025-08-13T12:00:00Z", labels: {owner: helm, name: web, version: "1", status: deployed}}
    data: &release {release: {manifest: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: worker, annotations: {werf.io/delete-policy: before-creation}}}, {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]}}
  - {apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.web.v2, namespace: shop, uid: "602a98d2", creationTimestamp: "2026-03-01T11:59:55Z", labels: {owner: helm, name: web, version: "2", status: pending-upgrade}}, data: *release}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: worker, namespace: shop, uid: "115ee2e3", creationTimestamp: *old, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop, werf.io/delete-policy: before-creation}}
    spec: {replicas: 1}
    status: {readyReplicas: 1}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop, uid: "1d31b6e1", creationTimestamp: *old, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}}}
cases:
  - {about: Before it is made again, as: &pipeline ci/deployer, delete: Deployment/worker, expect: allow}
  - about: When it cannot be changed in place
    patch: {Deployment/worker: {metadata: {annotations: {werf.io/delete-policy: before-creation-if-immutable}}}}
    as: *pipeline
    delete: Deployment/worker
    expect: allow
  - {about: After it has served, patch: {Deployment/worker: {metadata: {annotations: {werf.io/delete-policy: "failed, succeeded"}}}}, as: *pipeline, delete: Deployment/worker, expect: allow}
  - about: An object with no such policy
    as: *pipeline
    delete: ConfigMap/settings
    expect: deny tracked-object
    twin: {about: It has one, patch: {ConfigMap/settings: {metadata: {annotations: {werf.io/delete-policy: before-creation}}}}}
  - about: A person deletes it with no deploy under way
    patch: {Secret/sh.helm.release.v1.web.v2: null}
    delete: Deployment/worker
    expect: deny tracked-object
    twin: {about: A deploy is under way, patch: {}}
