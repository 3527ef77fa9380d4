# actions-runner-controller. Written from its source: controllers/actions.summerwind.net/sync_volumes.go.
about: A RunnerSet drops a runner's StatefulSet after its job, and then its claim, which has no owner.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: runners, uid: "6e757092"}}
  - apiVersion: actions.summerwind.dev/v1alpha1
    kind: RunnerSet
    metadata: {name: linux, namespace: runners, uid: "38c3f48d", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: work}}]}
    status: {replicas: 0}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: work-linux-x7k2p-0, namespace: runners, uid: faca5cfc, creationTimestamp: &started "2026-03-01T11:42:00Z", labels: {runner-statefulset-name: linux-x7k2p}}
    spec: {volumeName: pvc-faca5cfc}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-faca5cfc, labels: {pending-cleanup: linux-x7k2p}}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: runners, name: work-linux-x7k2p-0, uid: faca5cfc}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-registry-0, namespace: runners, uid: "7a034dd4", creationTimestamp: *old}, spec: {volumeName: pvc-7a034dd4}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7a034dd4}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: runners, name: data-registry-0, uid: "7a034dd4"}}, status: *bound}
cases:
  - about: The StatefulSet
    add: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: linux-x7k2p, namespace: runners, uid: "71ebad9d", creationTimestamp: *started, ownerReferences: [{apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerSet, name: linux, uid: "38c3f48d", controller: true}]}, spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: work}}]}, status: {replicas: 1}}]
    as: &operator actions-runner-system/actions-runner-controller
    delete: StatefulSet/linux-x7k2p
    expect: allow
  - {about: "The claim, once the StatefulSet has gone", as: *operator, delete: PersistentVolumeClaim/work-linux-x7k2p-0, expect: allow}
  - {about: The claim of another StatefulSet that has gone, as: *operator, delete: PersistentVolumeClaim/data-registry-0, expect: deny data-loss}
