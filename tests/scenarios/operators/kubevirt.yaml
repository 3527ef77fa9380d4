# KubeVirt. Written from its source: pkg/storage/backend-storage/backend-storage.go and pkg/storage/snapshot/restore.go.
about: A live migration leaves a VM's old TPM state behind, and a restore its old disk.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: vms, uid: "667c7cec"}}
  - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: ledger, namespace: vms, uid: "4157d35b", creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {runStrategy: Always}, status: {printableStatus: Running, ready: true}}
  - apiVersion: cdi.kubevirt.io/v1beta1
    kind: DataVolume
    metadata: {name: ledger-root, namespace: vms, uid: b7010be0, creationTimestamp: *old, ownerReferences: &of-virtualmachine [{apiVersion: kubevirt.io/v1, kind: VirtualMachine, name: ledger, uid: "4157d35b", controller: true}]}
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: ledger-root, namespace: vms, uid: "3442e821", creationTimestamp: *old, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: ledger-root, uid: b7010be0, controller: true}]}
    spec: {volumeName: pvc-3442e821}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-3442e821}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: vms, name: ledger-root, uid: "3442e821"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: persistent-state-for-ledger-x7k2p, namespace: vms, uid: "877a50f4", creationTimestamp: *old, labels: &state {persistent-state-for: ledger}, ownerReferences: *of-virtualmachine}
    spec: {volumeName: pvc-877a50f4}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-877a50f4}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: vms, name: persistent-state-for-ledger-x7k2p, uid: "877a50f4"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: persistent-state-for-ledger-m4qzd, namespace: vms, uid: "4e114f65", creationTimestamp: "2026-03-01T11:58:00Z", labels: *state, ownerReferences: *of-virtualmachine}
    spec: {volumeName: pvc-4e114f65}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-4e114f65}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: vms, name: persistent-state-for-ledger-m4qzd, uid: "4e114f65"}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: virt-launcher-ledger-9wz4t, namespace: vms, uid: df96e980}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: ledger-root}}, {name: data-1, persistentVolumeClaim: {claimName: persistent-state-for-ledger-m4qzd}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
cases:
  - {about: The state that the migration has copied, as: &operator kubevirt/kubevirt-controller, delete: PersistentVolumeClaim/persistent-state-for-ledger-x7k2p, expect: allow}
  - about: The disk that a restore has replaced
    add: [{apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: undo, namespace: vms, uid: "133d320d", creationTimestamp: "2026-03-01T11:59:00Z"}, spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: ledger}, virtualMachineSnapshotName: friday}, status: {complete: false, deletedDataVolumes: [ledger-root]}}]
    patch: {Pod/virt-launcher-ledger-9wz4t: null, VirtualMachine/ledger: {spec: {runStrategy: Halted}, status: {printableStatus: Stopped, ready: null, restoreInProgress: undo}}}
    as: *operator
    delete: DataVolume/ledger-root
    expect: allow
  - about: A job deletes the only state
    patch: {PersistentVolumeClaim/persistent-state-for-ledger-x7k2p: null}
    as: tools/cleaner
    delete: PersistentVolumeClaim/persistent-state-for-ledger-m4qzd
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolumeClaim/persistent-state-for-ledger-x7k2p: null, PersistentVolume/pvc-4e114f65: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
  - about: A person deletes the disk
    delete: DataVolume/ledger-root
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-3442e821: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
  - about: A pipeline deletes the VM
    as: ci/deployer
    delete: VirtualMachine/ledger
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-3442e821: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-877a50f4: *retained, PersistentVolume/pvc-4e114f65: *retained}}
