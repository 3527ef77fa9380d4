# prometheus-operator. Written from its source: pkg/k8s/statefulset.go and pkg/prometheus/server/operator.go.
about: The operator deletes a StatefulSet to drop a shard, and also to change a field that cannot be updated.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: monitoring, uid: "32369ea5"}}
  - apiVersion: monitoring.coreos.com/v1
    kind: Prometheus
    metadata: {name: main, namespace: monitoring, uid: "8562a1e8", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {shards: 1, persistentVolumeClaimRetentionPolicy: &policy {whenDeleted: Delete, whenScaled: Retain}}
    status: {shards: 2}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: prometheus-main, namespace: monitoring, uid: d6677333, creationTimestamp: *old, labels: &shard-0 {operator.prometheus.io/name: main, operator.prometheus.io/shard: "0"}, ownerReferences: &of-prometheus [{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, name: main, uid: "8562a1e8", controller: true}]}
    spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: prometheus-main-db}}], persistentVolumeClaimRetentionPolicy: *policy}
    status: {replicas: 1, readyReplicas: 1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: prometheus-main-0, namespace: monitoring, uid: "7d8ef525", ownerReferences: &of-shard-0 [{apiVersion: apps/v1, kind: StatefulSet, name: prometheus-main, uid: d6677333, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: prometheus-main-db-prometheus-main-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: prometheus-main-db-prometheus-main-0, namespace: monitoring, uid: "1e450650", creationTimestamp: *old, labels: *shard-0, ownerReferences: *of-shard-0}
    spec: {volumeName: pvc-1e450650}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1e450650}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: monitoring, name: prometheus-main-db-prometheus-main-0, uid: "1e450650"}}, status: *bound}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: prometheus-main-shard-1, namespace: monitoring, uid: a86876c8, creationTimestamp: *old, labels: &shard-1 {operator.prometheus.io/name: main, operator.prometheus.io/shard: "1"}, ownerReferences: *of-prometheus}
    spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: prometheus-main-db}}], persistentVolumeClaimRetentionPolicy: *policy}
    status: {replicas: 1, readyReplicas: 1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: prometheus-main-shard-1-0, namespace: monitoring, uid: "8c891497", ownerReferences: &of-shard-1 [{apiVersion: apps/v1, kind: StatefulSet, name: prometheus-main-shard-1, uid: a86876c8, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: prometheus-main-db-prometheus-main-shard-1-0}}]}
    status: *ready
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: prometheus-main-db-prometheus-main-shard-1-0, namespace: monitoring, uid: e5bbc63e, creationTimestamp: *old, labels: *shard-1, ownerReferences: *of-shard-1}
    spec: {volumeName: pvc-e5bbc63e}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-e5bbc63e}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: monitoring, name: prometheus-main-db-prometheus-main-shard-1-0, uid: e5bbc63e}}, status: *bound}
cases:
  - about: A shard that is dropped has the only copy of its series
    request: &foreground {options: {propagationPolicy: Foreground}}
    as: &operator monitoring/prometheus-operator
    delete: StatefulSet/prometheus-main-shard-1
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-e5bbc63e: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
  - about: It makes the StatefulSet again, and the claims stay
    request: *foreground
    patch: {StatefulSet/prometheus-main: {spec: {persistentVolumeClaimRetentionPolicy: null}}, PersistentVolumeClaim/prometheus-main-db-prometheus-main-0: {metadata: {ownerReferences: null}}}
    as: *operator
    delete: StatefulSet/prometheus-main
    expect: allow
  - about: It makes the only StatefulSet again, and the claims would go
    request: *foreground
    patch: {StatefulSet/prometheus-main-shard-1: null, Pod/prometheus-main-shard-1-0: null, PersistentVolumeClaim/prometheus-main-db-prometheus-main-shard-1-0: null}
    as: *operator
    delete: StatefulSet/prometheus-main
    expect: deny data-loss
  - about: A person deletes the shard
    delete: StatefulSet/prometheus-main-shard-1
    expect: deny data-loss
    twin: {about: The delete orphans its claim, request: {options: {propagationPolicy: Orphan}}}
