# The local static provisioner's node clean-up controller. Written from its source: pkg/node-cleanup/controller/controller.go.
about: The claim of a local disk goes when its node has gone, so that its Pod can start elsewhere.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: v1, kind: Node, metadata: {name: node-a, uid: dc2bd8db, labels: {kubernetes.io/hostname: node-a}}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: cache, namespace: shop, uid: "8819f428", creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}]}, status: {replicas: 1}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: cache-0, namespace: shop, uid: a5bfea55, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, uid: "8819f428", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-cache-0}}]}
    status: {phase: Pending}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-cache-0, namespace: shop, uid: af336104, creationTimestamp: *old}, spec: {volumeName: pvc-af336104}, status: &bound {phase: Bound}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: pvc-af336104}
    spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-cache-0, uid: af336104}, local: {path: "/mnt/disks/ssd0"}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-b]}]}]}}}
    status: *bound
cases:
  - {about: The node has gone, as: &operator default/local-volume-node-cleanup-controller, delete: PersistentVolumeClaim/data-cache-0, expect: allow}
  - about: The node is still there
    add: [{apiVersion: v1, kind: Node, metadata: {name: node-b, uid: d5d26318, labels: {kubernetes.io/hostname: node-b}}}]
    as: *operator
    delete: PersistentVolumeClaim/data-cache-0
    expect: deny data-loss
  - about: A network disk, which outlives its zone's nodes
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: shop, uid: "8973f87b", creationTimestamp: *old}, spec: {volumeName: pvc-8973f87b}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-8973f87b}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-db-0, uid: "8973f87b"}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-0a1b2c3d}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1c]}]}]}}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/data-db-0
    expect: deny data-loss
    twin: {about: The local disk beside it, delete: PersistentVolumeClaim/data-cache-0}
