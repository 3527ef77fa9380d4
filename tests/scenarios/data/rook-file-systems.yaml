about: Rook's file systems.
state:
  - apiVersion: ceph.rook.io/v1
    kind: CephFilesystem
    metadata: {name: shared, namespace: rook-ceph, finalizers: [cephfilesystem.ceph.rook.io]}
    spec: {metadataPool: {replicated: {size: 3}}, dataPools: [{name: data, replicated: {size: 3}}], metadataServer: {activeCount: 1}}
cases:
  - {about: The default, delete: CephFilesystem/shared, expect: deny data-loss, says: [destroy a file system, kubectl patch, preserveFilesystemOnDelete]}
  - {about: It is preserved, patch: {CephFilesystem/shared: {spec: {preserveFilesystemOnDelete: true}}}, delete: CephFilesystem/shared, expect: allow}
  - {about: The older setting does the same, patch: {CephFilesystem/shared: {spec: {preservePoolsOnDelete: true}}}, delete: CephFilesystem/shared, expect: allow}
  - {about: Rook only serves it, patch: {CephFilesystem/shared: {spec: {dataPools: []}}}, delete: CephFilesystem/shared, expect: allow}
  - {about: Rook has not taken it on, patch: {CephFilesystem/shared: {metadata: {finalizers: null}}}, delete: CephFilesystem/shared, expect: allow}
