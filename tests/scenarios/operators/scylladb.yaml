# The ScyllaDB operator. Written from its source: pkg/controller/scylladbdatacenter/sync_services.go.
about: A node's claim goes when it leaves or is replaced.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: scylla.scylladb.com/v1alpha1, kind: ScyllaDBDatacenter, metadata: {name: db, namespace: shop, uid: "36d2c822", creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {racks: [{name: a, nodes: 2}]}, status: {nodes: 2}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db-dc1-a, namespace: shop, uid: b20a3a45, creationTimestamp: *old, ownerReferences: [{apiVersion: scylla.scylladb.com/v1alpha1, kind: ScyllaDBDatacenter, name: db, uid: "36d2c822", controller: true}]}
    spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}], selector: {matchLabels: &labels {scylla/cluster: db, scylla/datacenter: dc1, scylla/rack: a}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-dc1-a-0, namespace: shop, uid: "2113b881", ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: db-dc1-a, uid: b20a3a45, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-dc1-a-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: db-dc1-a-1, namespace: shop, uid: "3e646f88", ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-dc1-a-1}}]}, status: *ready}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-dc1-a-0, namespace: shop, uid: "971d23f5", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-971d23f5}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-971d23f5}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-db-dc1-a-0, uid: "971d23f5"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-dc1-a-1, namespace: shop, uid: "631c6399", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-631c6399}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-631c6399}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-db-dc1-a-1, uid: "631c6399"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-dc1-a-2, namespace: shop, uid: "2adf9357", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-2adf9357}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-2adf9357}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-db-dc1-a-2, uid: "2adf9357"}}, status: *bound}
cases:
  - {about: A scale-down, as: &operator scylla-operator/scylla-operator, delete: PersistentVolumeClaim/data-db-dc1-a-2, expect: allow}
  - {about: "The first node is replaced, with its Pod still there", as: *operator, delete: PersistentVolumeClaim/data-db-dc1-a-0, expect: allow}
  - {about: A person deletes the claim, delete: PersistentVolumeClaim/data-db-dc1-a-0, expect: deny data-loss}
  - about: The last claim
    patch: {Pod/db-dc1-a-1: null, PersistentVolumeClaim/data-db-dc1-a-1: null, PersistentVolumeClaim/data-db-dc1-a-2: null}
    as: *operator
    delete: PersistentVolumeClaim/data-db-dc1-a-0
    expect: deny data-loss
