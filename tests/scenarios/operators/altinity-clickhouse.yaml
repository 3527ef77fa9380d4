# Altinity's clickhouse-operator. Written from its source: pkg/controller/chi/worker-deleter.go and pkg/model/common/volume/deleter.go.
about: Each replica has a StatefulSet of its own, so their claims differ in a number that is not the last. They have no owner.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: clickhouse.altinity.com/v1
    kind: ClickHouseInstallation
    metadata: {name: events, namespace: shop, uid: bf82874d, creationTimestamp: &old "2025-08-13T12:00:00Z", finalizers: [finalizer.clickhouseinstallation.altinity.com]}
    spec: {configuration: {clusters: [{name: main, layout: {shardsCount: 1, replicasCount: 1}}]}}
    status: {status: InProgress}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: chi-events-main-0-0, namespace: shop, uid: "6e068ce1", creationTimestamp: *old, ownerReferences: [{apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseInstallation, name: events, uid: bf82874d, controller: true}]}
    spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}], selector: {matchLabels: &labels {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: events, clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/shard: "0", clickhouse.altinity.com/replica: "0", clickhouse.altinity.com/reclaimPolicy: Delete}}}
    status: {replicas: 1, readyReplicas: 1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: chi-events-main-0-0-0, namespace: shop, uid: "7d042a0f", ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: chi-events-main-0-0, uid: "6e068ce1", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-chi-events-main-0-0-0}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-chi-events-main-0-0-0, namespace: shop, uid: "339f4cb7", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-339f4cb7}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-339f4cb7}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-chi-events-main-0-0-0, uid: "339f4cb7"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-chi-events-main-0-1-0, namespace: shop, uid: "603463ff", creationTimestamp: *old, labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: events, clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/shard: "0", clickhouse.altinity.com/replica: "1", clickhouse.altinity.com/reclaimPolicy: Delete}}
    spec: {volumeName: pvc-603463ff}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-603463ff}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-chi-events-main-0-1-0, uid: "603463ff"}}, status: *bound}
cases:
  - {about: A replica that was taken out, as: &operator clickhouse/clickhouse-operator, delete: PersistentVolumeClaim/data-chi-events-main-0-1-0, expect: allow}
  - {about: A person deletes its claim, delete: PersistentVolumeClaim/data-chi-events-main-0-1-0, expect: deny data-loss}
  - {about: "A pipeline deletes the resource, which does not own the claims", as: ci/deployer, delete: ClickHouseInstallation/events, expect: deny data-loss}
  - about: Its claims are to be retained
    patch: {ClickHouseInstallation/events: {spec: {defaults: {storageManagement: {reclaimPolicy: Retain}}}}, PersistentVolumeClaim/data-chi-events-main-0-0-0: &kept {metadata: {labels: {clickhouse.altinity.com/reclaimPolicy: Retain}}}, PersistentVolumeClaim/data-chi-events-main-0-1-0: *kept}
    as: ci/deployer
    delete: ClickHouseInstallation/events
    expect: allow
  - about: The operator finishes a delete that was let through
    patch: {ClickHouseInstallation/events: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}, PersistentVolumeClaim/data-chi-events-main-0-1-0: null}
    as: *operator
    delete: PersistentVolumeClaim/data-chi-events-main-0-0-0
    expect: allow
  - about: The last claim of a resource that stays
    patch: {PersistentVolumeClaim/data-chi-events-main-0-1-0: null}
    as: *operator
    delete: PersistentVolumeClaim/data-chi-events-main-0-0-0
    expect: deny data-loss
