# Zalando's postgres-operator. Written from its source: pkg/cluster/resources.go and pkg/cluster/volumes.go.
about: When its resource has gone, the operator deletes the claims that it finds by label. By default there is no finalizer and no owner reference.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-db, namespace: shop, uid: "1181b422", creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {numberOfInstances: 2}, status: {PostgresClusterStatus: Running}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: acid-db, namespace: shop, uid: e0091ed4, creationTimestamp: *old}
    spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: pgdata}}], selector: {matchLabels: &labels {application: spilo, cluster-name: acid-db}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: acid-db-0, namespace: shop, uid: "50dc17a4", ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: acid-db, uid: e0091ed4, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: pgdata-acid-db-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: acid-db-1, namespace: shop, uid: e15f0ccc, ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: pgdata-acid-db-1}}]}, status: *ready}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pgdata-acid-db-0, namespace: shop, uid: ca97967f, creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-ca97967f}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-ca97967f}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: pgdata-acid-db-0, uid: ca97967f}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pgdata-acid-db-1, namespace: shop, uid: ea8ce525, creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-ea8ce525}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-ea8ce525}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: pgdata-acid-db-1, uid: ea8ce525}}, status: *bound}
cases:
  - about: The operator replaces the StatefulSet, and leaves its Pods
    request: {options: {propagationPolicy: Orphan}}
    as: &operator default/postgres-operator
    delete: StatefulSet/acid-db
    expect: allow
  - about: A pipeline deletes the database
    as: ci/deployer
    delete: postgresql/acid-db
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-ca97967f: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-ea8ce525: *retained}}
  - about: The operator finishes a delete that was let through
    patch: {postgresql/acid-db: null, StatefulSet/acid-db: null, Pod/acid-db-0: null, Pod/acid-db-1: null, PersistentVolumeClaim/pgdata-acid-db-1: null}
    as: *operator
    delete: PersistentVolumeClaim/pgdata-acid-db-0
    expect: allow
  - about: A person deletes a member's claim
    delete: PersistentVolumeClaim/pgdata-acid-db-1
    expect: deny data-loss
    twin: {about: The operator does, as: *operator}
  - about: The last claim of a database that stays
    patch: {Pod/acid-db-1: null, PersistentVolumeClaim/pgdata-acid-db-1: null}
    as: *operator
    delete: PersistentVolumeClaim/pgdata-acid-db-0
    expect: deny data-loss
