# OpenEBS's dynamic NFS provisioner. Written from its source: provisioner/helper_kernel_nfs_server.go.
about: An NFS volume is served from a second claim, which goes once the first has been deleted.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: openebs, uid: "8fe2f634"}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7d4dd8cd}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: shared, uid: "7d4dd8cd"}}, status: {phase: Released}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: nfs-pvc-7d4dd8cd, namespace: openebs, uid: b61593fc, creationTimestamp: &old "2025-08-13T12:00:00Z", labels: {persistent-volume: pvc-7d4dd8cd, openebs.io/cas-type: nfs-kernel, nfs.openebs.io/nfs-pvc-name: shared, nfs.openebs.io/nfs-pvc-namespace: shop, nfs.openebs.io/nfs-pvc-uid: "7d4dd8cd"}}
    spec: {volumeName: pvc-b61593fc}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-b61593fc}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: openebs, name: nfs-pvc-7d4dd8cd, uid: b61593fc}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: nfs-pvc-7d4dd8cd-6c9f7-9wz4t, namespace: openebs, uid: "3a07b608", deletionTimestamp: "2026-03-01T11:59:59Z"}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: nfs-pvc-7d4dd8cd}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
cases:
  - {about: The volume that it served is released, as: openebs/openebs-maya-operator, delete: PersistentVolumeClaim/nfs-pvc-7d4dd8cd, expect: allow}
  - about: A person deletes it while that volume is bound
    add: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared, namespace: shop, uid: "7d4dd8cd", creationTimestamp: *old}, spec: {volumeName: pvc-7d4dd8cd}, status: *bound}]
    patch: {PersistentVolume/pvc-7d4dd8cd: {status: *bound}}
    delete: PersistentVolumeClaim/nfs-pvc-7d4dd8cd
    expect: deny data-loss
    twin: {about: Its own volume is retained, patch: {PersistentVolume/pvc-7d4dd8cd: {status: *bound}, PersistentVolume/pvc-b61593fc: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
