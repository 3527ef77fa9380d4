# Apache Spark. Written from its source: KubernetesClusterSchedulerBackend.scala, ExecutorPodsAllocator.scala and
# MountVolumesFeatureStep.scala.
about: A driver that is stopping deletes all its executors' claims, while it and they still run.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: etl, uid: "20c1a8d3"}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: report-driver, namespace: etl, uid: b36a61bd, creationTimestamp: &started "2026-03-01T07:00:00Z", labels: &app {spark-app-selector: spark-4f1c9a7be0d2435c}}
    spec: {serviceAccountName: spark}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: report-7d3e91-exec-1, namespace: etl, uid: b023c3e0, labels: *app, ownerReferences: &of-pod [{apiVersion: v1, kind: Pod, name: report-driver, uid: b36a61bd, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: report-7d3e91-exec-1-pvc-0}}]}
    status: *ready
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: report-7d3e91-exec-1-pvc-0, namespace: etl, uid: "7e32bb0f", creationTimestamp: *started, labels: *app, ownerReferences: *of-pod}
    spec: {volumeName: pvc-7e32bb0f}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7e32bb0f}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: etl, name: report-7d3e91-exec-1-pvc-0, uid: "7e32bb0f"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: warehouse, namespace: etl, uid: a04489d8, creationTimestamp: "2025-08-13T12:00:00Z"}, spec: {volumeName: pvc-a04489d8}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-a04489d8}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: etl, name: warehouse, uid: a04489d8}}, status: *bound}
cases:
  - {about: The last executor's claim, as: &driver etl/spark, delete: PersistentVolumeClaim/report-7d3e91-exec-1-pvc-0, expect: allow}
  - {about: The Spark operator stops a running driver, as: spark-operator/spark-operator-controller, delete: Pod/report-driver, expect: allow}
  - about: A person clears a driver that has failed
    patch: {Pod/report-driver: {status: {phase: Failed, conditions: null}}, Pod/report-7d3e91-exec-1: null}
    delete: Pod/report-driver
    expect: allow
  - {about: A claim that jobs only borrow, as: *driver, delete: PersistentVolumeClaim/warehouse, expect: deny data-loss}
