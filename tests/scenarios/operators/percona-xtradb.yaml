# Percona's operator for XtraDB Cluster. Written from its source: pkg/k8s/cluster.go, pkg/controller/pxc/controller.go and
# pkg/controller/pxcbackup/controller.go.
about: A restore takes all claims but the first, an old backup takes its own, and a finalizer takes them all.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: pxc.percona.com/v1
    kind: PerconaXtraDBCluster
    metadata: {name: db, namespace: shop, uid: "0ff89d65", creationTimestamp: &old "2025-08-13T12:00:00Z", finalizers: [percona.com/delete-pxc-pvc]}
    spec: {pause: true, pxc: {size: 3}}
    status: {state: paused}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db-pxc, namespace: shop, uid: "0c83a9f5", creationTimestamp: *old, ownerReferences: [{apiVersion: pxc.percona.com/v1, kind: PerconaXtraDBCluster, name: db, uid: "0ff89d65", controller: true}]}
    spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: datadir}}], selector: {matchLabels: &labels {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: pxc}}}
    status: {replicas: 0, readyReplicas: 0}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: datadir-db-pxc-0, namespace: shop, uid: "08e41773", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-08e41773}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-08e41773}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: datadir-db-pxc-0, uid: "08e41773"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: datadir-db-pxc-1, namespace: shop, uid: "416585b0", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-416585b0}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-416585b0}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: datadir-db-pxc-1, uid: "416585b0"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: datadir-db-pxc-2, namespace: shop, uid: dc37e031, creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-dc37e031}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-dc37e031}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: datadir-db-pxc-2, uid: dc37e031}}, status: *bound}
cases:
  - about: A restore, with no Pod running
    patch: {PersistentVolumeClaim/datadir-db-pxc-1: &going {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}}
    as: &operator shop/percona-xtradb-cluster-operator
    delete: PersistentVolumeClaim/datadir-db-pxc-2
    expect: allow
  - about: A backup that is past its retention
    add:
      - {apiVersion: pxc.percona.com/v1, kind: PerconaXtraDBClusterBackup, metadata: {name: cron-db-fs, namespace: shop, uid: c860e155, creationTimestamp: "2026-02-22T12:00:00Z", deletionTimestamp: "2026-03-01T11:59:59Z", finalizers: [percona.com/delete-backup]}, spec: {pxcCluster: db}, status: {state: Succeeded, destination: pvc/xb-cron-db-fs-20260222030000-5e1f07ac}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: xb-cron-db-fs-20260222030000-5e1f07ac, namespace: shop, uid: "077e8d10", creationTimestamp: "2026-02-22T12:00:00Z", labels: {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator}}, spec: {volumeName: pvc-077e8d10}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-077e8d10}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: xb-cron-db-fs-20260222030000-5e1f07ac, uid: "077e8d10"}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/xb-cron-db-fs-20260222030000-5e1f07ac
    expect: allow
  - about: A person deletes a member's claim
    delete: PersistentVolumeClaim/datadir-db-pxc-2
    expect: deny data-loss
    twin: {about: The operator does, as: *operator}
  - {about: "A pipeline deletes the resource, which does not own the claims", as: ci/deployer, delete: PerconaXtraDBCluster/db, expect: deny data-loss}
  - {about: Without the finalizer the claims stay, patch: {PerconaXtraDBCluster/db: {metadata: {finalizers: null}}}, as: ci/deployer, delete: PerconaXtraDBCluster/db, expect: allow}
  - about: The operator finishes a delete that was let through
    patch: {PerconaXtraDBCluster/db: *going, PersistentVolumeClaim/datadir-db-pxc-2: null, PersistentVolumeClaim/datadir-db-pxc-1: null}
    as: *operator
    delete: PersistentVolumeClaim/datadir-db-pxc-0
    expect: allow
  - about: The last claim of a resource that stays
    patch: {PersistentVolumeClaim/datadir-db-pxc-2: null, PersistentVolumeClaim/datadir-db-pxc-1: null}
    as: *operator
    delete: PersistentVolumeClaim/datadir-db-pxc-0
    expect: deny data-loss
