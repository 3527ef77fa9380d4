# Koperator. Written from its source: kafka.go and pvc.go in pkg/resources/kafka.
about: A removed broker's claim goes just after its Pod. Claims have generated names.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: kafka, uid: "11881eed"}}
  - {apiVersion: kafka.banzaicloud.io/v1beta1, kind: KafkaCluster, metadata: {name: events, namespace: kafka, uid: da15974d, creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {brokers: [{id: 0}]}, status: {state: ClusterReconciling}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: events-0-9wz4t, namespace: kafka, uid: "4a9e653e", ownerReferences: &of-kafkacluster [{apiVersion: kafka.banzaicloud.io/v1beta1, kind: KafkaCluster, name: events, uid: da15974d, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: events-0-storage-0-x7k2p}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: events-1-c6h8n, namespace: kafka, uid: "10da92a7", ownerReferences: *of-kafkacluster, deletionTimestamp: "2026-03-01T11:59:59Z"}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: events-1-storage-0-m4qzd}}]}
    status: *ready
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: events-0-storage-0-x7k2p, namespace: kafka, uid: "2d88115b", creationTimestamp: *old, labels: {app: kafka, kafka_cr: events, brokerId: "0"}, ownerReferences: *of-kafkacluster}
    spec: {volumeName: pvc-2d88115b}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-2d88115b}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: kafka, name: events-0-storage-0-x7k2p, uid: "2d88115b"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: events-1-storage-0-m4qzd, namespace: kafka, uid: "47bdef1a", creationTimestamp: *old, labels: {app: kafka, kafka_cr: events, brokerId: "1"}, ownerReferences: *of-kafkacluster}
    spec: {volumeName: pvc-47bdef1a}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-47bdef1a}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: kafka, name: events-1-storage-0-m4qzd, uid: "47bdef1a"}}, status: *bound}
cases:
  - {about: A scale-down, as: &operator kafka/kafka-operator, delete: PersistentVolumeClaim/events-1-storage-0-m4qzd, expect: allow}
  - {about: A person deletes the claim, delete: PersistentVolumeClaim/events-1-storage-0-m4qzd, expect: deny data-loss}
  - about: The last claim
    patch: {Pod/events-1-c6h8n: null, PersistentVolumeClaim/events-1-storage-0-m4qzd: null}
    as: *operator
    delete: PersistentVolumeClaim/events-0-storage-0-x7k2p
    expect: deny data-loss
    twin: {about: The other broker's claim stays, patch: {}}
  - about: A pipeline deletes the cluster
    as: ci/deployer
    delete: KafkaCluster/events
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-2d88115b: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-47bdef1a: *retained}}
