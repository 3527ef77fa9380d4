# Strimzi. Written from its source: PvcReconciler.java and PersistentVolumeClaimUtils.java in cluster-operator.
about: The claim of a broker that has left goes. Its node pool owns it, but not as its controller.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: kafka, uid: "11881eed"}}
  - {apiVersion: kafka.strimzi.io/v1, kind: Kafka, metadata: {name: events, namespace: kafka, uid: a006250e, creationTimestamp: &old "2025-08-13T12:00:00Z"}, status: {conditions: [{type: Ready, status: "True"}]}}
  - apiVersion: kafka.strimzi.io/v1
    kind: KafkaNodePool
    metadata: {name: brokers, namespace: kafka, uid: "03d9fcd7", creationTimestamp: *old, labels: {strimzi.io/cluster: events}}
    spec: {replicas: 2, storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, deleteClaim: true}]}}
    status: {nodeIds: [0, 1]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: events-brokers-0, namespace: kafka, uid: "05fd9a8d"}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-0-events-brokers-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: events-brokers-1, namespace: kafka, uid: b0156de9}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-0-events-brokers-1}}]}, status: *ready}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-0-events-brokers-0, namespace: kafka, uid: a14cae96, creationTimestamp: *old, labels: &labels {strimzi.io/cluster: events, strimzi.io/pool-name: brokers}, annotations: &deletable {strimzi.io/delete-claim: "true"}, ownerReferences: &of-kafkanodepool [{apiVersion: kafka.strimzi.io/v1, kind: KafkaNodePool, name: brokers, uid: "03d9fcd7", controller: false}]}
    spec: {volumeName: pvc-a14cae96}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-a14cae96}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: kafka, name: data-0-events-brokers-0, uid: a14cae96}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-0-events-brokers-1, namespace: kafka, uid: "3b939f83", creationTimestamp: *old, labels: *labels, annotations: *deletable, ownerReferences: *of-kafkanodepool}
    spec: {volumeName: pvc-3b939f83}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-3b939f83}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: kafka, name: data-0-events-brokers-1, uid: "3b939f83"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-0-events-brokers-2, namespace: kafka, uid: "9d8a16ca", creationTimestamp: *old, labels: *labels, annotations: *deletable, ownerReferences: *of-kafkanodepool}
    spec: {volumeName: pvc-9d8a16ca}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-9d8a16ca}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: kafka, name: data-0-events-brokers-2, uid: "9d8a16ca"}}, status: *bound}
cases:
  - {about: A scale-down, as: &operator kafka/strimzi-cluster-operator, delete: PersistentVolumeClaim/data-0-events-brokers-2, expect: allow}
  - {about: A person deletes the claim, delete: PersistentVolumeClaim/data-0-events-brokers-2, expect: deny data-loss}
  - about: The last claim
    patch: {Pod/events-brokers-1: null, PersistentVolumeClaim/data-0-events-brokers-1: null, PersistentVolumeClaim/data-0-events-brokers-2: null}
    as: *operator
    delete: PersistentVolumeClaim/data-0-events-brokers-0
    expect: deny data-loss
    twin: {about: The other brokers stay, patch: {}}
  - about: A pipeline deletes the node pool
    as: ci/deployer
    delete: KafkaNodePool/brokers
    expect: deny data-loss
    twin: {about: "With deleteClaim off, it does not own the claims", patch: {PersistentVolumeClaim/data-0-events-brokers-0: &no-owner {metadata: {ownerReferences: null}}, PersistentVolumeClaim/data-0-events-brokers-1: *no-owner, PersistentVolumeClaim/data-0-events-brokers-2: *no-owner}}
