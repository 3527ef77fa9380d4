about: The evidence that needs no operator's name.
at: "2026-03-01T12:00:00Z"
shared:
  - &database {apiVersion: example.com/v1, kind: Database, name: db, uid: database, controller: true}
  - &operator operators/any
  - &running {apiVersion: v1, kind: Pod, metadata: {name: user, namespace: shop}, spec: {volumes: [{persistentVolumeClaim: {claimName: db-1}}]}, status: {phase: Running}}
  - &reader {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: db-1}}]}}}}
  - &clone {metadata: {creationTimestamp: "2026-03-01T11:00:00Z"}, spec: {dataSource: {kind: VolumeSnapshot, name: nightly}}}
  - &ended {status: {completionTime: "2026-03-01T11:00:00Z"}}
  - &hook {metadata: {ownerReferences: null, annotations: {helm.sh/hook: pre-upgrade}}}
  - &unowned {metadata: {ownerReferences: null}}
  - &second {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-2, namespace: shop, ownerReferences: [*database]}, spec: {volumeName: other}, status: {phase: Bound}}
  - &log {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-1-wal, namespace: shop, ownerReferences: [*database]}, spec: {volumeName: other}, status: {phase: Bound}}
  - &dropping
    apiVersion: v1
    kind: Secret
    metadata: {name: db.v1, namespace: shop, labels: {owner: helm, name: db, version: "1", status: uninstalling}}
    data: {release: {manifest: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-1}}]}}
state:
  - {apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: shop, uid: database}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-1, namespace: shop, ownerReferences: [*database]}, spec: {volumeName: disk}, status: {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
cases:
  - {about: The only member, as: *operator, delete: &claim PersistentVolumeClaim/db-1, expect: deny data-loss}
  - {about: Another stays, add: [*second], as: *operator, delete: *claim, expect: allow}
  - {about: The other is going, add: [*second], patch: {PersistentVolumeClaim/db-2: {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}, as: *operator, delete: *claim, expect: deny data-loss}
  - {about: The other has no volume yet, add: [*second], patch: {PersistentVolumeClaim/db-2: {status: {phase: Pending}}}, as: *operator, delete: *claim, expect: deny data-loss}
  - {about: Only its log stays, add: [*log], as: *operator, delete: *claim, expect: deny data-loss}
  - {about: A deploy tool is no operator, add: [*second], as: flux-system/kustomize-controller, delete: *claim, expect: deny data-loss}
  - {about: Both have no owner, add: [*second], patch: &loose {*claim : *unowned, PersistentVolumeClaim/db-2: *unowned}, as: *operator, delete: *claim, expect: allow}
  - about: It is in a chart
    add: [*second, *dropping]
    patch: *loose
    as: ci/deployer
    delete: *claim
    expect: deny data-loss
    twin: {about: It is in none, add: [*second]}
  - {about: A Pod that no operator has made mounts it, add: [*second, *running], patch: *loose, as: *operator, delete: *claim, expect: deny data-loss}

  - {about: Its resource is being deleted, patch: {Database/db: {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}, as: *operator, delete: *claim, expect: allow}
  - {about: But so as to orphan it, patch: {Database/db: {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z", finalizers: [orphan]}}}, as: *operator, delete: *claim, expect: deny data-loss}

  - {about: Its owner has ended, patch: {Database/db: *ended}, delete: *claim, expect: allow}
  - {about: A workload has taken it over since, add: [*reader], patch: {Database/db: *ended}, delete: *claim, expect: deny data-loss}
  - {about: A young clone, patch: {*claim : *clone}, as: *operator, delete: *claim, expect: allow}
  - {about: A Pod mounts the clone, add: [*running], patch: {*claim : *clone}, as: *operator, delete: *claim, expect: deny data-loss}
  - {about: The clone is two days old, at: "2026-03-03T12:00:00Z", patch: {*claim : *clone}, as: *operator, delete: *claim, expect: deny data-loss}
  - {about: A hook's disk, patch: {*claim : *hook}, delete: *claim, expect: allow}
  - {about: A hook has made a workload's disk, add: [*reader], patch: {*claim : *hook}, delete: *claim, expect: deny data-loss}
  - {about: Or that of a Pod, add: [*running], patch: {*claim : *hook}, delete: *claim, expect: deny data-loss}
  - {about: Skip is no hook, patch: {*claim : {metadata: {ownerReferences: null, annotations: {argocd.argoproj.io/hook: Skip}}}}, delete: *claim, expect: deny data-loss}
  - about: A Pod goes on using the disk of an owner that has ended
    add: [*running]
    patch: {Database/db: *ended}
    delete: Database/db
    expect: deny data-loss
    twin: {about: No Pod uses it, add: []}
  - {about: A time that was never set, patch: {Database/db: {status: {finishedAt: "0001-01-01T00:00:00Z"}}}, delete: Database/db, expect: deny data-loss}
  - {about: An owner that is only stopped, patch: {Database/db: {status: {stoppedAt: "2026-03-01T11:00:00Z"}}}, delete: Database/db, expect: deny data-loss}
  - about: A Job is cancelled with its own Pod and disk
    add: &job [*running, {apiVersion: batch/v1, kind: Job, metadata: {name: fill, namespace: shop, uid: job}}]
    patch: {*claim : &of-job {metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: fill, uid: job}]}}, Pod/user: *of-job}
    delete: Job/fill
    expect: allow
  - {about: The Pod is not the Job's, add: *job, patch: {*claim : *of-job}, delete: Job/fill, expect: deny data-loss}
  - about: Another tenant's database is no member
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: tenant-17-db-0, namespace: shop}, spec: {volumeName: disk}, status: {phase: Bound}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: tenant-42-db-0, namespace: shop}, spec: {volumeName: other}, status: {phase: Bound}}
    as: *operator
    delete: PersistentVolumeClaim/tenant-17-db-0
    expect: deny data-loss
    twin:
      about: The tenant's own second claim is one
      add:
        - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: tenant-17-db-0, namespace: shop}, spec: {volumeName: disk}, status: {phase: Bound}}
        - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: tenant-17-db-1, namespace: shop}, spec: {volumeName: other}, status: {phase: Bound}}
