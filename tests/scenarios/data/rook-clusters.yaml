about: Rook's clusters, whose disks are wiped only under a cleanup policy.
state:
  - apiVersion: ceph.rook.io/v1
    kind: CephCluster
    metadata: {name: main, namespace: rook-ceph, finalizers: [cephcluster.ceph.rook.io]}
    spec: {dataDirHostPath: /var/lib/rook, mon: {count: 3}, cleanupPolicy: {confirmation: yes-really-destroy-data}}
cases:
  - {about: Its disks would be wiped, delete: CephCluster/main, expect: deny data-loss, says: [destroy a Ceph cluster, kubectl patch, confirmation]}
  - {about: The default, patch: {CephCluster/main: {spec: {cleanupPolicy: null}}}, delete: CephCluster/main, expect: allow}
  - {about: The cluster is someone else's, patch: {CephCluster/main: {spec: {external: {enable: true}}}}, delete: CephCluster/main, expect: allow}
