# CloudNativePG. Written from its source: internal/controller/cluster_scale.go and pkg/reconciler/majorupgrade/reconciler.go.
about: A database of three instances, each with a data disk and a WAL disk, loses replicas.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: postgresql.cnpg.io/v1
    kind: Cluster
    metadata: {name: db, namespace: shop, uid: "02115f03", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {instances: 2, walStorage: {size: "10Gi"}}
    status: {instances: 3, currentPrimary: db-1, phase: Cluster in healthy state}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-1, namespace: shop, uid: "69c16348", ownerReferences: &of-cluster [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: db, uid: "02115f03", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: db-1}}, {name: data-1, persistentVolumeClaim: {claimName: db-1-wal}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-1, namespace: shop, uid: c0c2613e, creationTimestamp: *old, labels: {cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_DATA}, ownerReferences: *of-cluster}
    spec: {volumeName: pvc-c0c2613e}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-c0c2613e}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-1, uid: c0c2613e}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-1-wal, namespace: shop, uid: dc8d8156, creationTimestamp: *old, labels: {cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_WAL}, ownerReferences: *of-cluster}
    spec: {volumeName: pvc-dc8d8156}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-dc8d8156}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-1-wal, uid: dc8d8156}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-2, namespace: shop, uid: f4d0c422, ownerReferences: *of-cluster}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: db-2}}, {name: data-1, persistentVolumeClaim: {claimName: db-2-wal}}]}
    status: *ready
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-2, namespace: shop, uid: c6ca2cf9, creationTimestamp: *old, labels: {cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_DATA}, ownerReferences: *of-cluster}
    spec: {volumeName: pvc-c6ca2cf9}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-c6ca2cf9}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-2, uid: c6ca2cf9}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-2-wal, namespace: shop, uid: "6f0037a8", creationTimestamp: *old, labels: {cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_WAL}, ownerReferences: *of-cluster}
    spec: {volumeName: pvc-6f0037a8}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-6f0037a8}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-2-wal, uid: "6f0037a8"}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-3, namespace: shop, uid: d4e058be, ownerReferences: *of-cluster}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: db-3}}, {name: data-1, persistentVolumeClaim: {claimName: db-3-wal}}]}
    status: *ready
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-3, namespace: shop, uid: "7784e501", creationTimestamp: *old, labels: {cnpg.io/cluster: db, cnpg.io/instanceName: db-3, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_DATA}, ownerReferences: *of-cluster}
    spec: {volumeName: pvc-7784e501}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7784e501}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-3, uid: "7784e501"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db-3-wal, namespace: shop, uid: bf694351, creationTimestamp: *old, labels: {cnpg.io/cluster: db, cnpg.io/instanceName: db-3, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_WAL}, ownerReferences: *of-cluster}
    spec: {volumeName: pvc-bf694351}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-bf694351}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-3-wal, uid: bf694351}}, status: *bound}
cases:
  - {about: A scale-down takes the claim while its Pod still runs, as: &operator cnpg-system/cnpg-manager, delete: PersistentVolumeClaim/db-3, expect: allow}
  - about: And then its WAL
    patch: {PersistentVolumeClaim/db-3: &going {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}}
    as: *operator
    delete: PersistentVolumeClaim/db-3-wal
    expect: allow
  - about: A major upgrade takes the last replica with no Pod running
    patch: {Pod/db-1: null, Pod/db-2: null, Pod/db-3: null, PersistentVolumeClaim/db-2: *going, PersistentVolumeClaim/db-2-wal: *going, Cluster/db: {spec: {instances: 3}, status: {phase: Upgrading Postgres major version}}}
    as: *operator
    delete: PersistentVolumeClaim/db-3
    expect: allow
  - {about: A person deletes a replica's claim, delete: PersistentVolumeClaim/db-3, expect: deny data-loss}
  - about: The last instance, whose WAL is no other copy
    patch: {Pod/db-2: null, Pod/db-3: null, PersistentVolumeClaim/db-2: null, PersistentVolumeClaim/db-2-wal: null, PersistentVolumeClaim/db-3: null, PersistentVolumeClaim/db-3-wal: null}
    as: *operator
    delete: PersistentVolumeClaim/db-1
    expect: deny data-loss
    twin: {about: The other instances stay, patch: {}}
  - about: A pipeline deletes the database
    as: ci/deployer
    delete: Cluster/db
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-c0c2613e: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-dc8d8156: *retained, PersistentVolume/pvc-c6ca2cf9: *retained, PersistentVolume/pvc-6f0037a8: *retained, PersistentVolume/pvc-7784e501: *retained, PersistentVolume/pvc-bf694351: *retained}}
