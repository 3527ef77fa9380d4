about: Volume group snapshots.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: groupsnapshot.storage.k8s.io/v1
    kind: VolumeGroupSnapshot
    metadata: {name: nightly, namespace: shop, creationTimestamp: "2026-02-20T02:00:00Z"}
    spec: {volumeGroupSnapshotClassName: disks, source: {selector: {matchLabels: {app: db}}}}
    status: {boundVolumeGroupSnapshotContentName: groupsnapcontent-1, readyToUse: true}
  - apiVersion: groupsnapshot.storage.k8s.io/v1
    kind: VolumeGroupSnapshotContent
    metadata: {name: groupsnapcontent-1}
    spec: {driver: disk.example.com, deletionPolicy: Delete, source: {volumeHandles: [vol-1, vol-2]}, volumeGroupSnapshotRef: {name: nightly, namespace: shop}}
    status: {volumeGroupSnapshotHandle: group-1, readyToUse: true}
cases:
  - about: A person deletes a group
    delete: VolumeGroupSnapshot/nightly
    expect: deny data-loss
    says: [destroy a group of snapshots, kubectl patch, groupsnapcontent-1, Retain]
  - about: Its content is retained
    patch: {VolumeGroupSnapshotContent/groupsnapcontent-1: {spec: {deletionPolicy: Retain}}}
    delete: VolumeGroupSnapshot/nightly
    expect: allow
  - {about: The driver never took it, patch: {VolumeGroupSnapshotContent/groupsnapcontent-1: {status: null}}, delete: VolumeGroupSnapshot/nightly, expect: allow}
  - {about: Velero is done with it, as: velero/velero, delete: VolumeGroupSnapshot/nightly, expect: allow}
