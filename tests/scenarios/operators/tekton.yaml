# Tekton Pipelines. Written from its source: pkg/reconciler/pipelinerun/affinity_assistant.go and pkg/reconciler/volumeclaim/pvchandler.go.
about: A finished run's workspace goes. With one assistant for each run, the claim comes from a StatefulSet's template and has no owner.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: ci, uid: "7d2281ea"}}
  - apiVersion: tekton.dev/v1
    kind: PipelineRun
    metadata: {name: build-r7k2m, namespace: ci, uid: "55102b55", creationTimestamp: &started "2026-03-01T11:48:00Z"}
    spec: {workspaces: [{name: source, volumeClaimTemplate: {}}]}
    status: {startTime: *started, completionTime: "2026-03-01T11:59:59Z", conditions: [{type: Succeeded, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: pvc-83f0b6a2c4-affinity-assistant-5d1c7e90ab-0, namespace: ci, uid: "4bd0f533", creationTimestamp: *started, labels: &labels {app.kubernetes.io/component: affinity-assistant, app.kubernetes.io/instance: affinity-assistant-5d1c7e90ab, tekton.dev/pipelineRun: build-r7k2m}}
    spec: {volumeName: pvc-4bd0f533}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-4bd0f533}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: ci, name: pvc-83f0b6a2c4-affinity-assistant-5d1c7e90ab-0, uid: "4bd0f533"}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: affinity-assistant-5d1c7e90ab-0, namespace: ci, uid: "041aae17", labels: *labels}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: pvc-83f0b6a2c4-affinity-assistant-5d1c7e90ab-0}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: build-cache, namespace: ci, uid: "1d311d4a", creationTimestamp: "2025-08-13T12:00:00Z"}, spec: {volumeName: pvc-1d311d4a}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1d311d4a}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: ci, name: build-cache, uid: "1d311d4a"}}, status: *bound}
cases:
  - about: The assistant's StatefulSet
    add: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: affinity-assistant-5d1c7e90ab, namespace: ci, uid: "2163ba73", creationTimestamp: *started, labels: *labels, ownerReferences: &of-pipelinerun [{apiVersion: tekton.dev/v1, kind: PipelineRun, name: build-r7k2m, uid: "55102b55", controller: true}]}, spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: pvc-83f0b6a2c4}}]}, status: {replicas: 1, readyReplicas: 1}}]
    as: &operator tekton-pipelines/tekton-pipelines-controller
    delete: StatefulSet/affinity-assistant-5d1c7e90ab
    expect: allow
  - {about: "Its claim, which the assistant's Pod still mounts", as: *operator, delete: PersistentVolumeClaim/pvc-83f0b6a2c4-affinity-assistant-5d1c7e90ab-0, expect: allow}
  - about: A claim that the run owns
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-1be47d09f3, namespace: ci, uid: "306a2804", creationTimestamp: *started, ownerReferences: *of-pipelinerun}, spec: {volumeName: pvc-306a2804}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-306a2804}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: ci, name: pvc-1be47d09f3, uid: "306a2804"}}, status: *bound}
    patch: {PipelineRun/build-r7k2m: {metadata: {annotations: {tekton.dev/auto-cleanup-pvc: "true"}}}}
    as: *operator
    delete: PersistentVolumeClaim/pvc-1be47d09f3
    expect: allow
  - about: A pruner deletes the finished run with its claim
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-1be47d09f3, namespace: ci, uid: "306a2804", creationTimestamp: *started, ownerReferences: *of-pipelinerun}, spec: {volumeName: pvc-306a2804}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-306a2804}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: ci, name: pvc-1be47d09f3, uid: "306a2804"}}, status: *bound}
    as: ci/pruner
    delete: PipelineRun/build-r7k2m
    expect: allow
  - about: A person deletes the claim of a run that is under way
    patch: {PipelineRun/build-r7k2m: {status: {completionTime: null, conditions: [{type: Succeeded, status: Unknown}]}}}
    delete: PersistentVolumeClaim/pvc-83f0b6a2c4-affinity-assistant-5d1c7e90ab-0
    expect: deny data-loss
    twin: {about: The controller does, as: *operator}
  - {about: A claim that runs share, as: *operator, delete: PersistentVolumeClaim/build-cache, expect: deny data-loss}
