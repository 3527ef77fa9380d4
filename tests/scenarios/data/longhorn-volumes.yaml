about: Longhorn's volumes.
state:
  - apiVersion: longhorn.io/v1beta2
    kind: Volume
    metadata: {name: pvc-3e1a, namespace: longhorn-system, finalizers: [longhorn.io]}
    spec: {size: "10737418240", numberOfReplicas: 3, frontend: blockdev}
    status: {state: attached, kubernetesStatus: {pvName: pvc-3e1a, pvStatus: Bound, namespace: shop, pvcName: data}}
  - apiVersion: longhorn.io/v1beta2
    kind: Replica
    metadata: {name: pvc-3e1a-r-90d4, namespace: longhorn-system, finalizers: [longhorn.io]}
    spec: {volumeName: pvc-3e1a, nodeID: node-1}
cases:
  - {about: A person deletes a volume, delete: Volume/pvc-3e1a, expect: deny data-loss, says: [destroy a volume]}
  - about: Retain on its PersistentVolume does not save it
    add: [{apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-3e1a}, spec: {persistentVolumeReclaimPolicy: Retain}}]
    delete: Volume/pvc-3e1a
    expect: deny data-loss
    twin: {about: Longhorn's own delete, as: longhorn-system/longhorn-service-account}
  - {about: The CSI plugin passes on the delete of its claim, as: longhorn-system/longhorn-service-account, delete: Volume/pvc-3e1a, expect: allow}
  - {about: The uninstaller finds it still there, as: longhorn-system/longhorn-uninstall-service-account, delete: Volume/pvc-3e1a, expect: deny data-loss}
  - {about: One of its replicas, delete: Replica/pvc-3e1a-r-90d4, expect: allow}
