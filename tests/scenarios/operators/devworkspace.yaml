# Eclipse Che's DevWorkspace operator. Written from its source: pkg/provision/storage/commonStorage.go and shared.go.
about: A user's workspaces share one claim, which the finalizer of the last one deletes.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: maria-che, uid: "549cec5a"}}
  - apiVersion: workspace.devfile.io/v1alpha2
    kind: DevWorkspace
    metadata: {name: shop, namespace: maria-che, uid: "967f92e0", creationTimestamp: &old "2025-08-13T12:00:00Z", finalizers: [storage.controller.devfile.io]}
    spec: {started: false}
    status: {phase: Stopped}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: claim-devworkspace, namespace: maria-che, uid: "353b8a8c", creationTimestamp: *old, labels: {controller.devfile.io/devworkspace_pvc_type: per-user}}
    spec: {volumeName: pvc-353b8a8c}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-353b8a8c}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: maria-che, name: claim-devworkspace, uid: "353b8a8c"}}, status: *bound}
cases:
  - about: The last workspace is being deleted
    patch: {DevWorkspace/shop: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}, status: {phase: Terminating}}}
    as: devworkspace-controller/devworkspace-controller-serviceaccount
    delete: PersistentVolumeClaim/claim-devworkspace
    expect: allow
  - about: A person deletes the claim of a stopped workspace
    delete: PersistentVolumeClaim/claim-devworkspace
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-353b8a8c: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
  - about: A job does
    as: ops/cleanup
    delete: PersistentVolumeClaim/claim-devworkspace
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-353b8a8c: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
