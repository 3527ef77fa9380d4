# TiDB Operator 2. Written from its source: pkg/updater/actor.go and pkg/controllers/tikv/tasks.
about: Each store is a resource of its own that owns its claim, so a scale-in deletes that resource.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: core.pingcap.com/v1alpha1, kind: TiKVGroup, metadata: {name: kv, namespace: shop, uid: "5bd1be62", creationTimestamp: &old "2025-08-13T12:00:00Z"}, spec: {cluster: {name: db}, replicas: 1}, status: {replicas: 2}}
  - apiVersion: core.pingcap.com/v1alpha1
    kind: TiKV
    metadata: {name: kv-x7k2pa, namespace: shop, uid: "967fcc33", creationTimestamp: *old, ownerReferences: &of-tikvgroup [{apiVersion: core.pingcap.com/v1alpha1, kind: TiKVGroup, name: kv, uid: "5bd1be62", controller: true}]}
    spec: {cluster: {name: db}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: kv-tikv-x7k2pa, namespace: shop, uid: "868ea360", ownerReferences: &of-x7k2pa [{apiVersion: core.pingcap.com/v1alpha1, kind: TiKV, name: kv-x7k2pa, uid: "967fcc33", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-kv-tikv-x7k2pa}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-kv-tikv-x7k2pa, namespace: shop, uid: "6620209c", creationTimestamp: *old, labels: {pingcap.com/cluster: db, pingcap.com/component: tikv, pingcap.com/group: kv, pingcap.com/instance: kv-x7k2pa}, ownerReferences: *of-x7k2pa}
    spec: {volumeName: pvc-6620209c}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-6620209c}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-kv-tikv-x7k2pa, uid: "6620209c"}}, status: *bound}
  - {apiVersion: core.pingcap.com/v1alpha1, kind: TiKV, metadata: {name: kv-m4qzdb, namespace: shop, uid: "038bf6b6", creationTimestamp: *old, ownerReferences: *of-tikvgroup}, spec: {cluster: {name: db}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: kv-tikv-m4qzdb, namespace: shop, uid: "0034f011", ownerReferences: &of-m4qzdb [{apiVersion: core.pingcap.com/v1alpha1, kind: TiKV, name: kv-m4qzdb, uid: "038bf6b6", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-kv-tikv-m4qzdb}}]}
    status: *ready
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-kv-tikv-m4qzdb, namespace: shop, uid: ef452537, creationTimestamp: *old, labels: {pingcap.com/cluster: db, pingcap.com/component: tikv, pingcap.com/group: kv, pingcap.com/instance: kv-m4qzdb}, ownerReferences: *of-m4qzdb}
    spec: {volumeName: pvc-ef452537}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-ef452537}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-kv-tikv-m4qzdb, uid: ef452537}}, status: *bound}
cases:
  - {about: A scale-in, as: &operator tidb-admin/tidb-operator, delete: TiKV/kv-m4qzdb, expect: allow}
  - about: The store's finalizer deletes its claim
    patch: {TiKV/kv-m4qzdb: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}, Pod/kv-tikv-m4qzdb: null}
    as: *operator
    delete: PersistentVolumeClaim/data-kv-tikv-m4qzdb
    expect: allow
  - about: A person deletes its claim
    delete: PersistentVolumeClaim/data-kv-tikv-m4qzdb
    expect: deny data-loss
    twin: {about: Its volume is retained, patch: {PersistentVolume/pvc-ef452537: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
  - about: The last store
    patch: {TiKV/kv-m4qzdb: null, Pod/kv-tikv-m4qzdb: null, PersistentVolumeClaim/data-kv-tikv-m4qzdb: null}
    as: *operator
    delete: TiKV/kv-x7k2pa
    expect: deny data-loss
    twin: {about: The other store stays, patch: {}}
  - about: A pipeline deletes the group
    as: ci/deployer
    delete: TiKVGroup/kv
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-6620209c: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-ef452537: *retained}}
