# KubeVirt's Containerized Data Importer. Written from its source: dataimportcron-controller.go, util.go, clone/planner.go and
# populators/populator-base.go in pkg/controller.
about: Old boot images go, and so do the claims that an import or a clone needed on its way.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: images, uid: "077d9cf3"}}
  - apiVersion: cdi.kubevirt.io/v1beta1
    kind: DataImportCron
    metadata: {name: fedora, namespace: images, uid: "0f6133fa", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {garbageCollect: Outdated, importsToKeep: 1, managedDataSource: fedora}
    status: {currentImports: [{DataVolumeName: fedora-c81d64e0a97b}]}
  - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: fedora-3f9a1c07be52, namespace: images, uid: "280fa753", creationTimestamp: *old, labels: &imported {cdi.kubevirt.io/dataImportCron: fedora}}, status: {phase: Succeeded}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: fedora-3f9a1c07be52, namespace: images, uid: "8b4bc42a", creationTimestamp: *old, labels: *imported, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: fedora-3f9a1c07be52, uid: "280fa753", controller: true}]}
    spec: {volumeName: pvc-8b4bc42a}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-8b4bc42a}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: images, name: fedora-3f9a1c07be52, uid: "8b4bc42a"}}, status: *bound}
  - {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: fedora-c81d64e0a97b, namespace: images, uid: "7392dab1", creationTimestamp: &today "2026-03-01T11:52:00Z", labels: *imported}, status: {phase: Succeeded}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: fedora-c81d64e0a97b, namespace: images, uid: f5473fd2, creationTimestamp: *today, labels: *imported, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: fedora-c81d64e0a97b, uid: "7392dab1", controller: true}]}
    spec: {volumeName: pvc-f5473fd2}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-f5473fd2}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: images, name: fedora-c81d64e0a97b, uid: f5473fd2}}, status: *bound}
  - {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: ledger, namespace: images, uid: "4157d35b", creationTimestamp: *old}, spec: {runStrategy: Halted}, status: {printableStatus: Stopped}}
  - apiVersion: cdi.kubevirt.io/v1beta1
    kind: DataVolume
    metadata: {name: ledger-root, namespace: images, uid: b7010be0, creationTimestamp: *old, ownerReferences: [{apiVersion: kubevirt.io/v1, kind: VirtualMachine, name: ledger, uid: "4157d35b", controller: true}]}
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: ledger-root, namespace: images, uid: "3442e821", creationTimestamp: *old, ownerReferences: [{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, name: ledger-root, uid: b7010be0, controller: true}]}
    spec: {volumeName: pvc-3442e821, dataSource: {kind: PersistentVolumeClaim, name: fedora-3f9a1c07be52}}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-3442e821}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: images, name: ledger-root, uid: "3442e821"}}, status: *bound}
cases:
  - {about: "The oldest image, by its DataVolume", as: &operator cdi/cdi-sa, delete: DataVolume/fedora-3f9a1c07be52, expect: allow}
  - about: By its claim, where the DataVolume has gone
    patch: {DataVolume/fedora-3f9a1c07be52: null, PersistentVolumeClaim/fedora-3f9a1c07be52: {metadata: {ownerReferences: null}}}
    as: *operator
    delete: PersistentVolumeClaim/fedora-3f9a1c07be52
    expect: allow
  - about: The only image, once it is kept as a snapshot
    add: [{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: fedora-c81d64e0a97b, namespace: images, uid: "0f23ae9c", creationTimestamp: "2026-03-01T11:54:00Z", labels: *imported}, spec: {source: {persistentVolumeClaimName: fedora-c81d64e0a97b}}, status: {readyToUse: true}}]
    patch: {DataVolume/fedora-3f9a1c07be52: null, PersistentVolumeClaim/fedora-3f9a1c07be52: null}
    as: *operator
    delete: DataVolume/fedora-c81d64e0a97b
    expect: allow
  - about: An importer's Pod, with its scratch claim
    add:
      - {apiVersion: v1, kind: Pod, metadata: {name: importer-debian, namespace: images, uid: "1bd86d99", creationTimestamp: "2026-03-01T11:54:00Z"}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: debian-scratch}}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: debian-scratch, namespace: images, uid: "9c5c4aad", creationTimestamp: "2026-03-01T11:54:00Z", labels: {app: containerized-data-importer}, ownerReferences: [{apiVersion: v1, kind: Pod, name: importer-debian, uid: "1bd86d99", controller: true}]}, spec: {volumeName: pvc-9c5c4aad}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-9c5c4aad}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: images, name: debian-scratch, uid: "9c5c4aad"}}, status: *bound}
    as: *operator
    delete: Pod/importer-debian
    expect: allow
  - about: A clone's temporary source, which has no owner
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: tmp-source-pvc-6b0e41d7, namespace: images, uid: "8b2de3ab", creationTimestamp: "2026-03-01T11:54:00Z", labels: {cdi.kubevirt.io/OwnedByUID: "6b0e41d7"}}, spec: {volumeName: pvc-8b2de3ab, dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: fedora-c81d64e0a97b}}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-8b2de3ab}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: images, name: tmp-source-pvc-6b0e41d7, uid: "8b2de3ab"}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/tmp-source-pvc-6b0e41d7
    expect: allow
  - about: A populator's claim, after its volume has gone to the real one
    add: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: prime-6b0e41d7, namespace: images, uid: "3139b4e4", creationTimestamp: "2026-03-01T11:54:00Z"}, spec: {volumeName: pvc-3442e821}, status: {phase: Lost}}]
    as: *operator
    delete: PersistentVolumeClaim/prime-6b0e41d7
    expect: allow
  - about: A person deletes a stopped VM's disk
    delete: DataVolume/ledger-root
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-3442e821: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
  - about: A job deletes its claim
    as: ops/cleanup
    delete: PersistentVolumeClaim/ledger-root
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-3442e821: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
