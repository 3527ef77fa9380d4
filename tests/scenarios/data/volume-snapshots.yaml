about: Volume snapshots, and the operators that make and drop them all day.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: snapshot.storage.k8s.io/v1
    kind: VolumeSnapshot
    metadata:
      name: nightly
      namespace: shop
      creationTimestamp: "2026-02-20T02:00:00Z"
      finalizers: &finalizers [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
    spec: {source: {persistentVolumeClaimName: data}}
    status: {boundVolumeSnapshotContentName: snapcontent-1, readyToUse: true}
  - apiVersion: snapshot.storage.k8s.io/v1
    kind: VolumeSnapshotContent
    metadata: {name: snapcontent-1}
    spec: {driver: disk.example.com, deletionPolicy: Delete, source: {volumeHandle: vol-1}, volumeSnapshotRef: {name: nightly, namespace: shop}}
    status: {snapshotHandle: snap-1, readyToUse: true}
shared:
  - &newer
    - apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshot
      metadata: {name: newer, namespace: shop, creationTimestamp: "2026-03-01T02:00:00Z", finalizers: *finalizers}
      spec: {source: {persistentVolumeClaimName: data}}
      status: {boundVolumeSnapshotContentName: snapcontent-2, readyToUse: true}
    - apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshotContent
      metadata: {name: snapcontent-2}
      spec: {driver: disk.example.com, deletionPolicy: Delete, source: {volumeHandle: vol-1}, volumeSnapshotRef: {name: newer, namespace: shop}}
      status: {snapshotHandle: snap-2, readyToUse: true}
  # It names no claim, so it is of no series.
  - &imported
    VolumeSnapshot/nightly: {spec: {source: {persistentVolumeClaimName: null, volumeSnapshotContentName: snapcontent-1}}}
    VolumeSnapshotContent/snapcontent-1: {spec: {source: {volumeHandle: null, snapshotHandle: snap-1}}, status: null}
  - &boot-image {VolumeSnapshot/nightly: {metadata: {labels: {cdi.kubevirt.io/dataImportCron: fedora}}}}
  - &clone-source
    apiVersion: snapshot.storage.k8s.io/v1
    kind: VolumeSnapshot
    metadata: {name: tmp-snapshot-5f0c, namespace: shop, labels: {cdi.kubevirt.io/OwnedByUID: 5f0c}, finalizers: *finalizers}
    spec: {source: {persistentVolumeClaimName: template}}
    status: {boundVolumeSnapshotContentName: snapcontent-1, readyToUse: true}
cases:
  - {about: A person deletes a snapshot, delete: VolumeSnapshot/nightly, expect: deny data-loss, says: [destroy a snapshot, kubectl patch, snapcontent-1, Retain]}
  - {about: Its content is retained, patch: {VolumeSnapshotContent/snapcontent-1: {spec: {deletionPolicy: Retain}}}, delete: VolumeSnapshot/nightly, expect: allow}
  - {about: It was never bound, patch: {VolumeSnapshot/nightly: {status: null}}, delete: VolumeSnapshot/nightly, expect: allow}
  - about: The driver never took it
    patch: {VolumeSnapshotContent/snapcontent-1: {status: {snapshotHandle: null, readyToUse: false}}}
    delete: VolumeSnapshot/nightly
    expect: allow
  - about: A member of a group, which goes only with the group
    patch: {VolumeSnapshotContent/snapcontent-1: {status: {volumeGroupSnapshotHandle: group-1}}}
    delete: VolumeSnapshot/nightly
    expect: allow
  - {about: A snapshot that was imported by its handle, patch: *imported, delete: VolumeSnapshot/nightly, expect: deny data-loss}
  - {about: Velero's data mover has read such a one, patch: *imported, as: velero/velero-server, delete: VolumeSnapshot/nightly, expect: allow}
  - {about: KubeVirt passes on the delete of a machine's snapshot, as: kubevirt/kubevirt-controller, delete: VolumeSnapshot/nightly, expect: allow}
  - {about: Kasten retires one that has a newer one, add: *newer, as: kasten-io/executor-svc, delete: VolumeSnapshot/nightly, expect: allow}
  - {about: A person deletes that one, add: *newer, delete: VolumeSnapshot/nightly, expect: deny data-loss}
  - about: VolSync has marked it for cleanup
    patch: {VolumeSnapshot/nightly: {metadata: {labels: {volsync.backube/cleanup: 9b2e}}}}
    delete: VolumeSnapshot/nightly
    expect: allow
  - about: The image that a VolSync destination would restore from
    patch: {VolumeSnapshot/nightly: {metadata: {labels: {app.kubernetes.io/created-by: volsync}}}}
    delete: VolumeSnapshot/nightly
    expect: deny data-loss
  - {about: CDI's source of a clone, add: [*clone-source], delete: VolumeSnapshot/tmp-snapshot-5f0c, expect: allow}
  - {about: CDI drops a boot image, patch: *boot-image, as: cdi/cdi-sa, delete: VolumeSnapshot/nightly, expect: allow}
  - {about: A person drops it, patch: *boot-image, delete: VolumeSnapshot/nightly, expect: deny data-loss}
