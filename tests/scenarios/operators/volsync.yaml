# VolSync. Written from its source: internal/controller/utils/cleanup.go and internal/controller/mover/restic/mover.go.
about: A backup ends, and its clone of the source goes.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: volsync.backube/v1alpha1
    kind: ReplicationSource
    metadata: {name: uploads, namespace: shop, uid: "1488beed", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {sourcePVC: uploads, trigger: {schedule: "0 * * * *"}, restic: {copyMethod: Snapshot}}
    status: {lastSyncTime: "2026-03-01T11:59:58Z"}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads, namespace: shop, uid: "6b22527f", creationTimestamp: *old}, spec: {volumeName: pvc-6b22527f}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-6b22527f}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: uploads, uid: "6b22527f"}}, status: *bound}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-0, namespace: shop, uid: ca08e450}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: volsync-uploads-src, namespace: shop, uid: "1d6b9491", creationTimestamp: "2026-03-01T11:51:00Z", labels: {app.kubernetes.io/created-by: volsync, volsync.backube/cleanup: "1488beed"}, ownerReferences: [{apiVersion: volsync.backube/v1alpha1, kind: ReplicationSource, name: uploads, uid: "1488beed", controller: true}]}
    spec: {volumeName: pvc-1d6b9491, dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: volsync-uploads-src}}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1d6b9491}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: volsync-uploads-src, uid: "1d6b9491"}}, status: *bound}
  - {apiVersion: v1, kind: Pod, metadata: {name: volsync-src-uploads-7xk2p, namespace: shop, uid: "47d0f1b1"}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: volsync-uploads-src}}]}, status: {phase: Succeeded}}
cases:
  - {about: The clone, as: &operator volsync-system/volsync, delete: PersistentVolumeClaim/volsync-uploads-src, expect: allow}
  - about: The clone of a first backup that took two days
    patch: {PersistentVolumeClaim/volsync-uploads-src: {metadata: {creationTimestamp: "2026-02-27T12:00:00Z"}}}
    as: *operator
    delete: PersistentVolumeClaim/volsync-uploads-src
    expect: allow
  - about: A backup is given up, with its cache
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: volsync-src-uploads-cache, namespace: shop, creationTimestamp: *old, labels: {app.kubernetes.io/created-by: volsync}, ownerReferences: [{apiVersion: volsync.backube/v1alpha1, kind: ReplicationSource, name: uploads, uid: "1488beed", controller: true}]}, spec: {volumeName: pvc-cache}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-cache}, spec: {persistentVolumeReclaimPolicy: Delete}, status: *bound}
    delete: ReplicationSource/uploads
    expect: allow
  - {about: The source, as: *operator, delete: PersistentVolumeClaim/uploads, expect: deny data-loss}
  - about: A stopped database that was restored from a snapshot long ago
    add:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db, namespace: shop, uid: "02115f03", creationTimestamp: *old}, spec: {instances: 1}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-1, namespace: shop, uid: c0c2613e, creationTimestamp: *old, ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: db, uid: "02115f03", controller: true}]}, spec: {volumeName: pvc-c0c2613e, dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: db-nightly}}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-c0c2613e}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-1, uid: c0c2613e}}, status: *bound}
    as: ops/cleanup
    delete: PersistentVolumeClaim/db-1
    expect: deny data-loss
    twin: {about: The copy was made an hour ago, patch: {PersistentVolumeClaim/db-1: {metadata: {creationTimestamp: "2026-03-01T11:00:00Z"}}}}
