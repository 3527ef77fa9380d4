# Argo Workflows. Written from its source: workflow/controller/operator.go.
about: The controller frees a Workflow's claim once, before it stores the status that says the Workflow has ended.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: etl, uid: "20c1a8d3"}}
  - apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    metadata: {name: nightly-8x2kq, namespace: etl, uid: cbeceef0, creationTimestamp: &started "2026-03-01T11:20:00Z"}
    spec: {volumeClaimTemplates: [{metadata: {name: work}}]}
    status: {phase: Running, startedAt: *started, finishedAt: null}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: nightly-8x2kq-work, namespace: etl, uid: b31cf8dc, creationTimestamp: *started, labels: {workflows.argoproj.io/workflow: nightly-8x2kq}, ownerReferences: &of-workflow [{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: nightly-8x2kq, uid: cbeceef0, controller: true}]}
    spec: {volumeName: pvc-b31cf8dc}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-b31cf8dc}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: etl, name: nightly-8x2kq-work, uid: b31cf8dc}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: nightly-8x2kq-load-1937465021, namespace: etl, uid: "882b53aa", ownerReferences: *of-workflow}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: nightly-8x2kq-work}}]}
    status: {phase: Succeeded}
cases:
  - {about: "Its Pods have ended, and its stored phase is still Running", as: &operator argo/argo, delete: PersistentVolumeClaim/nightly-8x2kq-work, expect: allow}
  - about: The claim of a finished Workflow
    patch: {Workflow/nightly-8x2kq: &finished {status: {phase: Succeeded, finishedAt: "2026-03-01T11:59:00Z"}}}
    as: *operator
    delete: PersistentVolumeClaim/nightly-8x2kq-work
    expect: allow
  - {about: A finished Workflow expires with its claim, patch: {Workflow/nightly-8x2kq: *finished}, as: *operator, delete: Workflow/nightly-8x2kq, expect: allow}
  - about: A person deletes the claim under a running step
    patch: {Pod/nightly-8x2kq-load-1937465021: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}}
    delete: PersistentVolumeClaim/nightly-8x2kq-work
    expect: deny data-loss
    twin: {about: The Workflow has finished, patch: {Workflow/nightly-8x2kq: *finished}}
  - about: A claim that Workflows only borrow
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: warehouse, namespace: etl, uid: a04489d8, creationTimestamp: "2025-08-13T12:00:00Z"}, spec: {volumeName: pvc-a04489d8}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-a04489d8}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: etl, name: warehouse, uid: a04489d8}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/warehouse
    expect: deny data-loss
    twin: {about: The Workflow's own claim beside it, delete: PersistentVolumeClaim/nightly-8x2kq-work}
