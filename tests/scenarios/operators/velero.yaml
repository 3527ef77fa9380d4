# Velero. Written from its source: csi_snapshot.go, generic_restore.go and cache_volume.go in pkg/exposer, and pkg/util/kube/pvc_pv.go.
about: The data mover clears its claim before it records that the upload has ended.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: velero, uid: "66bc2c4a"}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: velero.io/v2alpha1
    kind: DataUpload
    metadata: {name: nightly-20260301-x7k2p, namespace: velero, uid: "8734dbeb", creationTimestamp: &started "2026-03-01T11:35:00Z"}
    spec: {snapshotType: CSI, sourceNamespace: shop, sourcePVC: uploads}
    status: {phase: InProgress, startTimestamp: *started}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: nightly-20260301-x7k2p, namespace: velero, uid: ed06a82a, creationTimestamp: *started, ownerReferences: &of-dataupload [{apiVersion: velero.io/v2alpha1, kind: DataUpload, name: nightly-20260301-x7k2p, uid: "8734dbeb", controller: true}]}
    spec: {volumeName: pvc-ed06a82a, dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly-20260301-x7k2p}}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-ed06a82a}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: velero, name: nightly-20260301-x7k2p, uid: ed06a82a}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: nightly-20260301-x7k2p, namespace: velero, uid: "745b92ac", ownerReferences: *of-dataupload, deletionTimestamp: "2026-03-01T11:59:59Z"}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: nightly-20260301-x7k2p}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: uploads, namespace: shop, uid: "6b22527f", creationTimestamp: "2025-08-13T12:00:00Z"}
    spec: {volumeName: pvc-6b22527f, dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: uploads-before-move}}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-6b22527f}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: uploads, uid: "6b22527f"}}, status: *bound}
cases:
  - {about: "The claim made from the snapshot, while its Pod stops", as: &operator velero/velero, delete: PersistentVolumeClaim/nightly-20260301-x7k2p, expect: allow}
  - about: The same after an upload of nine hours
    patch: {PersistentVolumeClaim/nightly-20260301-x7k2p: {metadata: {creationTimestamp: "2026-03-01T03:00:00Z"}}}
    as: *operator
    delete: PersistentVolumeClaim/nightly-20260301-x7k2p
    expect: allow
  - about: The half-filled claim of a cancelled restore
    add:
      - {apiVersion: velero.io/v2alpha1, kind: DataDownload, metadata: {name: drill-q4m8z, namespace: velero, uid: "60903f45", creationTimestamp: *started}, spec: {cancel: true}, status: {phase: Canceling}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: drill-q4m8z, namespace: velero, uid: "898eb82e", creationTimestamp: *started, ownerReferences: &of-datadownload [{apiVersion: velero.io/v2alpha1, kind: DataDownload, name: drill-q4m8z, uid: "60903f45", controller: true}]}, spec: {volumeName: pvc-898eb82e}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-898eb82e}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: velero, name: drill-q4m8z, uid: "898eb82e"}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/drill-q4m8z
    expect: allow
  - about: A restore's cache
    add:
      - {apiVersion: velero.io/v2alpha1, kind: DataDownload, metadata: {name: drill-q4m8z, namespace: velero, uid: "60903f45", creationTimestamp: *started}, spec: {}, status: {phase: InProgress}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: drill-q4m8z-cache, namespace: velero, uid: "7f66f63c", creationTimestamp: *started, ownerReferences: *of-datadownload}, spec: {volumeName: pvc-7f66f63c}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7f66f63c}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: velero, name: drill-q4m8z-cache, uid: "7f66f63c"}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/drill-q4m8z-cache
    expect: allow
  - {about: "The claim that is backed up, itself made from a snapshot long ago", as: *operator, delete: PersistentVolumeClaim/uploads, expect: deny data-loss}
