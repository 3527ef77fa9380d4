about: Snapshots that go with the Backup that owns them.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: example.com/v1, kind: Backup, metadata: {name: old, namespace: shop, uid: old}}
  - {apiVersion: example.com/v1, kind: Backup, metadata: {name: last, namespace: shop, uid: last}}
  - apiVersion: snapshot.storage.k8s.io/v1
    kind: VolumeSnapshot
    metadata:
      name: old
      namespace: shop
      creationTimestamp: "2026-02-01T02:00:00Z"
      ownerReferences: [{apiVersion: example.com/v1, kind: Backup, name: old, uid: old}]
    spec: {source: {persistentVolumeClaimName: data}}
    status: {boundVolumeSnapshotContentName: old}
  - apiVersion: snapshot.storage.k8s.io/v1
    kind: VolumeSnapshot
    metadata:
      name: last
      namespace: shop
      creationTimestamp: "2026-02-20T02:00:00Z"
      ownerReferences: [{apiVersion: example.com/v1, kind: Backup, name: last, uid: last}]
    spec: {source: {persistentVolumeClaimName: data}}
    status: {boundVolumeSnapshotContentName: last}
  - {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotContent, metadata: {name: old}, spec: {deletionPolicy: Delete}, status: {snapshotHandle: a}}
  - {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotContent, metadata: {name: last}, spec: {deletionPolicy: Delete}, status: {snapshotHandle: b}}
cases:
  - {about: An operator's retention, as: backups/operator, delete: Backup/old, expect: allow}
  - {about: A person deletes the same, delete: Backup/old, expect: deny data-loss}
  - {about: The operator deletes the newest, as: backups/operator, delete: Backup/last, expect: deny data-loss, says: [a snapshot (VolumeSnapshot shop/last)]}
  - about: The newest has only served a backup of a claim that is still there
    add: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}]
    patch: {VolumeSnapshot/last: {metadata: {creationTimestamp: "2026-03-01T11:00:00Z"}}}
    as: backups/operator
    delete: Backup/last
    expect: allow
