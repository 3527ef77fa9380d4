about: What Rook deletes only once it is empty, unless it is forced.
state:
  - apiVersion: ceph.rook.io/v1
    kind: CephBlockPool
    metadata: {name: disks, namespace: rook-ceph, annotations: &forced {rook.io/force-deletion: "true"}, finalizers: [cephblockpool.ceph.rook.io]}
    spec: {replicated: {size: 3}}
  - apiVersion: ceph.rook.io/v1
    kind: CephFilesystemSubVolumeGroup
    metadata: {name: csi, namespace: rook-ceph, annotations: *forced, finalizers: [cephfilesystemsubvolumegroup.ceph.rook.io]}
    spec: {filesystemName: shared}
  - apiVersion: ceph.rook.io/v1
    kind: CephObjectStore
    metadata: {name: buckets, namespace: rook-ceph, annotations: *forced, finalizers: [cephobjectstore.ceph.rook.io]}
    spec: {metadataPool: {replicated: {size: 3}}, dataPool: {replicated: {size: 3}}, gateway: {port: 80, instances: 1}}
cases:
  - {about: A pool whose delete is forced, delete: CephBlockPool/disks, expect: deny data-loss, says: [destroy a pool's volumes, kubectl patch]}
  - {about: Rook would wait until it is empty, patch: {CephBlockPool/disks: {metadata: {annotations: null}}}, delete: CephBlockPool/disks, expect: allow}
  - about: A group of subvolumes whose delete is forced
    delete: CephFilesystemSubVolumeGroup/csi
    expect: deny data-loss
    twin: {about: It is not forced, patch: {CephFilesystemSubVolumeGroup/csi: {metadata: {annotations: {rook.io/force-deletion: "false"}}}}}
  - {about: An object store waits for its buckets even so, delete: CephObjectStore/buckets, expect: allow}
