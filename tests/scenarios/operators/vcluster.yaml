# vcluster. Written from its source: pkg/controllers/resources/persistentvolumeclaims/syncer.go and pkg/util/translate.
about: The syncer deletes the host's copy of a claim that a tenant has deleted.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: team-a, uid: "856dd064"}}
  - {apiVersion: v1, kind: Service, metadata: {name: dev, namespace: team-a, uid: c5a6a062, creationTimestamp: &old "2025-08-13T12:00:00Z"}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: dev, namespace: team-a, uid: "7c40f853", creationTimestamp: *old}
    spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}], selector: {matchLabels: &labels {app: vcluster, release: dev}}}
    status: {replicas: 1, readyReplicas: 1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: dev-0, namespace: team-a, uid: c756917c, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: dev, uid: "7c40f853", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-dev-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-dev-0, namespace: team-a, uid: "05272386", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-05272386}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-05272386}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: team-a, name: data-dev-0, uid: "05272386"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-db-0-x-shop-x-dev, namespace: team-a, uid: "7aa7d24b", creationTimestamp: *old, labels: {vcluster.loft.sh/managed-by: dev, vcluster.loft.sh/namespace: shop}, annotations: {vcluster.loft.sh/object-name: data-db-0, vcluster.loft.sh/object-namespace: shop}, ownerReferences: [{apiVersion: v1, kind: Service, name: dev, uid: c5a6a062, controller: false}]}
    spec: {volumeName: pvc-7aa7d24b}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7aa7d24b}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: team-a, name: data-db-0-x-shop-x-dev, uid: "7aa7d24b"}}, status: *bound}
cases:
  - {about: The host's copy, as: &operator team-a/vc-dev, delete: PersistentVolumeClaim/data-db-0-x-shop-x-dev, expect: allow}
  - about: While a Pod still mounts it
    add: [{apiVersion: v1, kind: Pod, metadata: {name: db-0-x-shop-x-dev, namespace: team-a, uid: e9a1562d}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0-x-shop-x-dev}}]}, status: *ready}]
    as: *operator
    delete: PersistentVolumeClaim/data-db-0-x-shop-x-dev
    expect: allow
  - {about: A person deletes it on the host, delete: PersistentVolumeClaim/data-db-0-x-shop-x-dev, expect: deny data-loss}
  - {about: A job on the host does, as: ops/cleanup, delete: PersistentVolumeClaim/data-db-0-x-shop-x-dev, expect: deny data-loss}
  - {about: The virtual cluster's own disk, as: *operator, delete: PersistentVolumeClaim/data-dev-0, expect: deny data-loss}
