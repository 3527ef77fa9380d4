# mariadb-operator. Written from its source: mariadb_controller_init.go and mariadb_controller_replica_recovery.go in internal/controller.
about: A restore's staging disk goes, and a broken replica's disk is made again.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: k8s.mariadb.com/v1alpha1, kind: MariaDB, metadata: {name: db, namespace: shop, uid: "76bf7dac", creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {replicas: 2, replication: {enabled: true}}, status: {currentPrimary: db-1}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: shop, uid: c841cf11, creationTimestamp: *old, ownerReferences: &of-mariadb [{apiVersion: k8s.mariadb.com/v1alpha1, kind: MariaDB, name: db, uid: "76bf7dac", controller: true}]}
    spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: storage}}], selector: {matchLabels: &labels {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: db}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-0, namespace: shop, uid: "42ade327", ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: c841cf11, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: storage-db-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: db-1, namespace: shop, uid: "69c16348", ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: storage-db-1}}]}, status: *ready}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: storage-db-0, namespace: shop, uid: "713236be", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-713236be}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-713236be}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: storage-db-0, uid: "713236be"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: storage-db-1, namespace: shop, uid: f2ab9763, creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-f2ab9763}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-f2ab9763}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: storage-db-1, uid: f2ab9763}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-bootstrap-staging, namespace: shop, uid: "663f333b", creationTimestamp: "2026-03-01T11:10:00Z", ownerReferences: *of-mariadb}, spec: {volumeName: pvc-663f333b}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-663f333b}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-bootstrap-staging, uid: "663f333b"}}, status: *bound}
cases:
  - {about: "The staging disk, the only claim that the database owns", as: &operator mariadb-system/mariadb-operator, delete: PersistentVolumeClaim/db-bootstrap-staging, expect: allow}
  - {about: A replica that is to be recovered, as: *operator, delete: PersistentVolumeClaim/storage-db-0, expect: allow}
  - {about: A person deletes the replica's claim, delete: PersistentVolumeClaim/storage-db-0, expect: deny data-loss}
  - about: The last claim with data
    patch: {Pod/db-0: null, PersistentVolumeClaim/storage-db-0: null}
    as: *operator
    delete: PersistentVolumeClaim/storage-db-1
    expect: deny data-loss
    twin: {about: The other replica stays, patch: {}}
