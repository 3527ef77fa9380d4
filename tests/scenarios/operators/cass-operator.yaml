# K8ssandra's cass-operator. Written from its source: decommission_node.go and reconcile_datacenter.go in pkg/reconciliation.
about: A decommissioned node's claim goes, and a finalizer takes them all.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: cassandra.datastax.com/v1beta1
    kind: CassandraDatacenter
    metadata: {name: dc1, namespace: shop, uid: "622f483f", creationTimestamp: &old "2025-08-13T12:00:00Z", finalizers: [finalizer.cassandra.datastax.com]}
    spec: {clusterName: main, size: 2}
    status: {cassandraOperatorProgress: Updating}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: main-dc1-default-sts, namespace: shop, uid: b7274371, creationTimestamp: *old, ownerReferences: [{apiVersion: cassandra.datastax.com/v1beta1, kind: CassandraDatacenter, name: dc1, uid: "622f483f", controller: true}]}
    spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: server-data}}], selector: {matchLabels: &labels {cassandra.datastax.com/cluster: main, cassandra.datastax.com/datacenter: dc1}}}
    status: {replicas: 3, readyReplicas: 3}
  - apiVersion: v1
    kind: Pod
    metadata: {name: main-dc1-default-sts-0, namespace: shop, uid: f74f7f3d, ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: main-dc1-default-sts, uid: b7274371, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: server-data-main-dc1-default-sts-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: main-dc1-default-sts-1, namespace: shop, uid: dc8c7d0a, ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: server-data-main-dc1-default-sts-1}}]}, status: *ready}
  - {apiVersion: v1, kind: Pod, metadata: {name: main-dc1-default-sts-2, namespace: shop, uid: dedadc9b, ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: server-data-main-dc1-default-sts-2}}]}, status: *ready}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: server-data-main-dc1-default-sts-0, namespace: shop, uid: "05c2c7ee", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-05c2c7ee}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-05c2c7ee}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: server-data-main-dc1-default-sts-0, uid: "05c2c7ee"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: server-data-main-dc1-default-sts-1, namespace: shop, uid: "7a265f87", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-7a265f87}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7a265f87}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: server-data-main-dc1-default-sts-1, uid: "7a265f87"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: server-data-main-dc1-default-sts-2, namespace: shop, uid: "4742cac3", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-4742cac3}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-4742cac3}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: server-data-main-dc1-default-sts-2, uid: "4742cac3"}}, status: *bound}
cases:
  - about: A decommissioned node, whose Pod is still there
    as: &operator cass-operator/cass-operator-controller-manager
    delete: PersistentVolumeClaim/server-data-main-dc1-default-sts-2
    expect: allow
  - {about: A person deletes its claim, delete: PersistentVolumeClaim/server-data-main-dc1-default-sts-2, expect: deny data-loss}
  - {about: "A pipeline deletes the resource, which does not own the claims", as: ci/deployer, delete: CassandraDatacenter/dc1, expect: deny data-loss}
  - about: It is told to leave the claims
    patch: {CassandraDatacenter/dc1: {metadata: {annotations: {cassandra.datastax.com/delete-pvc: "false"}}}}
    as: ci/deployer
    delete: CassandraDatacenter/dc1
    expect: allow
  - about: The operator finishes a delete that was let through
    patch: {CassandraDatacenter/dc1: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}, PersistentVolumeClaim/server-data-main-dc1-default-sts-2: null, PersistentVolumeClaim/server-data-main-dc1-default-sts-1: null}
    as: *operator
    delete: PersistentVolumeClaim/server-data-main-dc1-default-sts-0
    expect: allow
  - about: The last claim of a resource that stays
    patch: {PersistentVolumeClaim/server-data-main-dc1-default-sts-2: null, PersistentVolumeClaim/server-data-main-dc1-default-sts-1: null}
    as: *operator
    delete: PersistentVolumeClaim/server-data-main-dc1-default-sts-0
    expect: deny data-loss
