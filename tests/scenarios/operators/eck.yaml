# Elastic Cloud on Kubernetes. Written from its source: pvc_gc.go and pvc_owner.go in pkg/controller/elasticsearch/driver/stateful.
about: The claims of nodes that have left go. Their owner reference is not a controller's.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: search, uid: "7f6297d1"}}
  - apiVersion: elasticsearch.k8s.elastic.co/v1
    kind: Elasticsearch
    metadata: {name: logs, namespace: search, uid: "6c5abf0a", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {nodeSets: [{name: hot, count: 2}]}
    status: {phase: ApplyingChanges, health: green}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: logs-es-hot, namespace: search, uid: "68028cbc", creationTimestamp: *old, ownerReferences: [{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, name: logs, uid: "6c5abf0a", controller: true}]}
    spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: elasticsearch-data}}], selector: {matchLabels: &labels {elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/statefulset-name: logs-es-hot}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: logs-es-hot-0, namespace: search, uid: "8ab14918", ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: logs-es-hot, uid: "68028cbc", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: elasticsearch-data-logs-es-hot-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: logs-es-hot-1, namespace: search, uid: "45147557", ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: elasticsearch-data-logs-es-hot-1}}]}, status: *ready}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: elasticsearch-data-logs-es-hot-0, namespace: search, uid: "6251e8bf", creationTimestamp: *old, labels: *labels, ownerReferences: &owned [{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, name: logs, uid: "6c5abf0a"}]}
    spec: {volumeName: pvc-6251e8bf}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-6251e8bf}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: search, name: elasticsearch-data-logs-es-hot-0, uid: "6251e8bf"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: elasticsearch-data-logs-es-hot-1, namespace: search, uid: "2f9d5fb6", creationTimestamp: *old, labels: *labels, ownerReferences: *owned}, spec: {volumeName: pvc-2f9d5fb6}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-2f9d5fb6}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: search, name: elasticsearch-data-logs-es-hot-1, uid: "2f9d5fb6"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: elasticsearch-data-logs-es-hot-2, namespace: search, uid: edcea168, creationTimestamp: *old, labels: *labels, ownerReferences: *owned}, spec: {volumeName: pvc-edcea168}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-edcea168}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: search, name: elasticsearch-data-logs-es-hot-2, uid: edcea168}}, status: *bound}
cases:
  - {about: A scale-down, as: &operator elastic-system/elastic-operator, delete: PersistentVolumeClaim/elasticsearch-data-logs-es-hot-2, expect: allow}
  - about: The same with DeleteOnScaledownOnly, where claims have no owner
    patch: {PersistentVolumeClaim/elasticsearch-data-logs-es-hot-0: &no-owner {metadata: {ownerReferences: null}}, PersistentVolumeClaim/elasticsearch-data-logs-es-hot-1: *no-owner, PersistentVolumeClaim/elasticsearch-data-logs-es-hot-2: *no-owner}
    as: *operator
    delete: PersistentVolumeClaim/elasticsearch-data-logs-es-hot-2
    expect: allow
  - about: The last claim of a node set that was renamed
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: elasticsearch-data-logs-es-default-0, namespace: search, uid: "866e0026", creationTimestamp: *old, labels: {elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/statefulset-name: logs-es-default}, ownerReferences: *owned}, spec: {volumeName: pvc-866e0026}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-866e0026}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: search, name: elasticsearch-data-logs-es-default-0, uid: "866e0026"}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/elasticsearch-data-logs-es-default-0
    expect: allow
  - {about: A person deletes the claim, delete: PersistentVolumeClaim/elasticsearch-data-logs-es-hot-2, expect: deny data-loss}
  - about: The last claim
    patch: {Pod/logs-es-hot-1: null, PersistentVolumeClaim/elasticsearch-data-logs-es-hot-1: null, PersistentVolumeClaim/elasticsearch-data-logs-es-hot-2: null}
    as: *operator
    delete: PersistentVolumeClaim/elasticsearch-data-logs-es-hot-0
    expect: deny data-loss
    twin: {about: The other nodes stay, patch: {}}
  - about: A pipeline deletes the cluster
    as: ci/deployer
    delete: Elasticsearch/logs
    expect: deny data-loss
    twin: {about: "With DeleteOnScaledownOnly, the claims stay", patch: {PersistentVolumeClaim/elasticsearch-data-logs-es-hot-0: *no-owner, PersistentVolumeClaim/elasticsearch-data-logs-es-hot-1: *no-owner, PersistentVolumeClaim/elasticsearch-data-logs-es-hot-2: *no-owner}}
