# Rook. Written from its source: pkg/operator/ceph/cluster/mon/health.go, pkg/daemon/ceph/osd/remove.go and deploy/examples/osd-purge.yaml.
about: A failed monitor's claim goes, and so does a purged OSD's. The purge job's account has no right to the cluster's status.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: rook-ceph, uid: "21b48e34"}}
  - {apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {name: rook-ceph, namespace: rook-ceph, uid: "0212ac49", creationTimestamp: &old "2025-08-13T12:00:00Z"}, status: {phase: Ready}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: rook-ceph-mon-a, namespace: rook-ceph, uid: "7d49c7b4", creationTimestamp: *old, labels: {app: rook-ceph-mon, mon: a}, ownerReferences: &of-cephcluster [{apiVersion: ceph.rook.io/v1, kind: CephCluster, name: rook-ceph, uid: "0212ac49", controller: true}]}
    spec: {volumeName: pvc-7d49c7b4}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7d49c7b4}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: rook-ceph, name: rook-ceph-mon-a, uid: "7d49c7b4"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: rook-ceph-mon-d, namespace: rook-ceph, uid: "60c5bda6", creationTimestamp: *old, labels: {app: rook-ceph-mon, mon: d}, ownerReferences: *of-cephcluster}
    spec: {volumeName: pvc-60c5bda6}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-60c5bda6}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: rook-ceph, name: rook-ceph-mon-d, uid: "60c5bda6"}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: rook-ceph-mon-d-6c9f7-9wz4t, namespace: rook-ceph, uid: d3e6ad30}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: rook-ceph-mon-d}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: set1-data-0x7k2p, namespace: rook-ceph, uid: "5096b403", creationTimestamp: *old, labels: {ceph.rook.io/DeviceSet: set1, ceph.rook.io/setIndex: "0"}, ownerReferences: *of-cephcluster}
    spec: {volumeName: pvc-5096b403}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-5096b403}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: rook-ceph, name: set1-data-0x7k2p, uid: "5096b403"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: set1-data-1m4qzd, namespace: rook-ceph, uid: "67b703ce", creationTimestamp: *old, labels: {ceph.rook.io/DeviceSet: set1, ceph.rook.io/setIndex: "1"}, ownerReferences: *of-cephcluster}
    spec: {volumeName: pvc-67b703ce}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-67b703ce}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: rook-ceph, name: set1-data-1m4qzd, uid: "67b703ce"}}, status: *bound}
  - {apiVersion: v1, kind: Pod, metadata: {name: rook-ceph-osd-0-7d8b5-c6h8n, namespace: rook-ceph, uid: b86b3277}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: set1-data-0x7k2p}}]}, status: *ready}
cases:
  - {about: A monitor has failed over, as: rook-ceph/rook-ceph-system, delete: PersistentVolumeClaim/rook-ceph-mon-a, expect: allow}
  - {about: The purge job removes an OSD, as: rook-ceph/rook-ceph-purge-osd, delete: PersistentVolumeClaim/set1-data-1m4qzd, expect: allow}
  - {about: A person deletes an OSD's claim, delete: PersistentVolumeClaim/set1-data-1m4qzd, expect: deny data-loss}
  - about: The last OSD, of which a monitor's disk is no copy
    patch: {PersistentVolumeClaim/set1-data-1m4qzd: null}
    as: rook-ceph/rook-ceph-system
    delete: PersistentVolumeClaim/set1-data-0x7k2p
    expect: deny data-loss
    twin: {about: The other OSD stays, patch: {}}
