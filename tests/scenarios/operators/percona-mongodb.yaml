# Percona's operator for MongoDB. Written from its source: psmdb_controller.go and finalizers.go in pkg/controller/perconaservermongodb, and
# pkg/controller/perconaservermongodbrestore/snapshots.go.
about: A scale-down takes one member's claim. A restore from snapshots and a finalizer take them all.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: psmdb.percona.com/v1
    kind: PerconaServerMongoDB
    metadata: {name: db, namespace: shop, uid: f702152f, creationTimestamp: &old "2025-08-13T12:00:00Z", finalizers: [percona.com/delete-psmdb-pvc]}
    spec: {replsets: [{name: rs0, size: 2}]}
    status: {state: ready}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db-rs0, namespace: shop, uid: "12583f39", creationTimestamp: *old, ownerReferences: [{apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDB, name: db, uid: f702152f, controller: true}]}
    spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: mongod-data}}], selector: {matchLabels: &labels {app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/component: mongod}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-rs0-0, namespace: shop, uid: ee2182fd, ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: db-rs0, uid: "12583f39", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: mongod-data-db-rs0-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: db-rs0-1, namespace: shop, uid: "82c4b7f7", ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: mongod-data-db-rs0-1}}]}, status: *ready}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: mongod-data-db-rs0-0, namespace: shop, uid: "1ccdb9af", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-1ccdb9af}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1ccdb9af}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: mongod-data-db-rs0-0, uid: "1ccdb9af"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: mongod-data-db-rs0-1, namespace: shop, uid: "23a13028", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-23a13028}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-23a13028}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: mongod-data-db-rs0-1, uid: "23a13028"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: mongod-data-db-rs0-2, namespace: shop, uid: "8451beb0", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-8451beb0}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-8451beb0}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: mongod-data-db-rs0-2, uid: "8451beb0"}}, status: *bound}
cases:
  - {about: A scale-down, as: &operator shop/percona-server-mongodb-operator, delete: PersistentVolumeClaim/mongod-data-db-rs0-2, expect: allow}
  - about: A restore replaces the last claim too
    add: [{apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDBRestore, metadata: {name: undo, namespace: shop, uid: "4c1073da", creationTimestamp: "2026-03-01T11:57:00Z"}, spec: {clusterName: db, backupName: friday}, status: {state: running}}]
    patch: {Pod/db-rs0-0: null, Pod/db-rs0-1: null, PersistentVolumeClaim/mongod-data-db-rs0-2: null, PersistentVolumeClaim/mongod-data-db-rs0-0: &going {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}, StatefulSet/db-rs0: {spec: {replicas: 0}, status: {replicas: 0, readyReplicas: null}}}
    as: *operator
    delete: PersistentVolumeClaim/mongod-data-db-rs0-1
    expect: allow
  - {about: A person deletes a member's claim, delete: PersistentVolumeClaim/mongod-data-db-rs0-2, expect: deny data-loss}
  - {about: "A pipeline deletes the resource, which does not own the claims", as: ci/deployer, delete: PerconaServerMongoDB/db, expect: deny data-loss}
  - {about: Without the finalizer the claims stay, patch: {PerconaServerMongoDB/db: {metadata: {finalizers: null}}}, as: ci/deployer, delete: PerconaServerMongoDB/db, expect: allow}
  - about: The operator finishes a delete that was let through
    patch: {PerconaServerMongoDB/db: *going, PersistentVolumeClaim/mongod-data-db-rs0-2: null, PersistentVolumeClaim/mongod-data-db-rs0-1: null}
    as: *operator
    delete: PersistentVolumeClaim/mongod-data-db-rs0-0
    expect: allow
  - about: A job deletes the last claim of a resource that stays
    patch: {PersistentVolumeClaim/mongod-data-db-rs0-2: null, PersistentVolumeClaim/mongod-data-db-rs0-1: null}
    as: tools/cleaner
    delete: PersistentVolumeClaim/mongod-data-db-rs0-0
    expect: deny data-loss
    twin: {about: The other members stay, patch: {}}
