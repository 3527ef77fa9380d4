about: The content of a snapshot that was imported, and that no VolumeSnapshot is bound to.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: snapshot.storage.k8s.io/v1
    kind: VolumeSnapshotContent
    metadata: {name: imported, creationTimestamp: "2026-03-01T11:59:00Z"}
    spec: {driver: disk.example.com, deletionPolicy: Delete, source: {snapshotHandle: snap-1}, volumeSnapshotRef: {name: imported, namespace: shop}}
cases:
  - {about: A person tidies up, delete: &it VolumeSnapshotContent/imported, expect: deny data-loss, says: [destroy a snapshot, kubectl patch]}
  - {about: It is retained, patch: {*it : {spec: {deletionPolicy: Retain}}}, delete: *it, expect: allow}
  - {about: It is bound, patch: {*it : {spec: {volumeSnapshotRef: {uid: "1"}}}}, delete: *it, expect: allow}
  - {about: A backup tool has made it to remove an expired snapshot, as: backups/server, delete: *it, expect: allow}
