# Crunchy Data's PGO. Written from its source: internal/controller/postgrescluster/instance.go.
about: A scale-down takes an instance's claim. Instances have random names, and the backups' claim has the same owner.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: postgres-operator.crunchydata.com/v1beta1
    kind: PostgresCluster
    metadata: {name: db, namespace: shop, uid: "6c797a52", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {instances: [{name: main, replicas: 1}]}
    status: {instances: [{name: main, replicas: 2, readyReplicas: 2}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-main-x7k2-0, namespace: shop, uid: "86e527be"}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: db-main-x7k2-pgdata}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: db-main-qzdm-0, namespace: shop, uid: d040b564}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: db-main-qzdm-pgdata}}]}, status: *ready}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-main-x7k2-pgdata, namespace: shop, uid: "7303fc86", creationTimestamp: *old, labels: {postgres-operator.crunchydata.com/cluster: db, postgres-operator.crunchydata.com/instance: db-main-x7k2, postgres-operator.crunchydata.com/role: pgdata}, ownerReferences: &of-postgrescluster [{apiVersion: postgres-operator.crunchydata.com/v1beta1, kind: PostgresCluster, name: db, uid: "6c797a52", controller: true}]}
    spec: {volumeName: pvc-7303fc86}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7303fc86}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-main-x7k2-pgdata, uid: "7303fc86"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-main-qzdm-pgdata, namespace: shop, uid: bd1e1efe, creationTimestamp: *old, labels: {postgres-operator.crunchydata.com/cluster: db, postgres-operator.crunchydata.com/instance: db-main-qzdm, postgres-operator.crunchydata.com/role: pgdata}, ownerReferences: *of-postgrescluster}
    spec: {volumeName: pvc-bd1e1efe}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-bd1e1efe}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-main-qzdm-pgdata, uid: bd1e1efe}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-repo1, namespace: shop, uid: "384baa67", creationTimestamp: *old, labels: {postgres-operator.crunchydata.com/cluster: db, postgres-operator.crunchydata.com/pgbackrest-repo: repo1}, ownerReferences: *of-postgrescluster}
    spec: {volumeName: pvc-384baa67}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-384baa67}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-repo1, uid: "384baa67"}}, status: *bound}
cases:
  - {about: "A scale-down, while the Pod still runs", as: postgres-operator/pgo, delete: PersistentVolumeClaim/db-main-qzdm-pgdata, expect: allow}
  - {about: A person deletes the claim, delete: PersistentVolumeClaim/db-main-qzdm-pgdata, expect: deny data-loss}
  - about: A job deletes the last instance's claim
    patch: {Pod/db-main-qzdm-0: null, PersistentVolumeClaim/db-main-qzdm-pgdata: null}
    as: ops/cleanup
    delete: PersistentVolumeClaim/db-main-x7k2-pgdata
    expect: deny data-loss
    twin: {about: The other instance stays, patch: {}}
  - about: A pipeline deletes the database
    as: ci/deployer
    delete: PostgresCluster/db
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-7303fc86: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-bd1e1efe: *retained, PersistentVolume/pvc-384baa67: *retained}}
