# The Vitess operator. Written from its source: vitessbackupschedule/vitessbackupschedule_controller.go, vitessshard/reconcile_backup_job.go
# and vitessshard/reconcile_tablets.go in pkg/controller.
about: A backup's working disk goes after its Job, and a tablet's after its Pod.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - {apiVersion: planetscale.com/v2, kind: VitessShard, metadata: {name: main-commerce-x-x-0f5afee6, namespace: shop, uid: fc344150, creationTimestamp: &old "2025-08-13T12:00:00Z"}, status: {hasMaster: "True"}}
  - {apiVersion: planetscale.com/v2, kind: VitessBackupSchedule, metadata: {name: main-vbsc-daily-7c1e09ab, namespace: shop, uid: ffda4e98, creationTimestamp: *old}, spec: {schedule: "0 3 * * *", successfulJobsHistoryLimit: 0}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: main-vttablet-zone1-2469782763-bfadd780, namespace: shop, uid: "7a186b8a", ownerReferences: &of-vitessshard [{apiVersion: planetscale.com/v2, kind: VitessShard, name: main-commerce-x-x-0f5afee6, uid: fc344150, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: main-vttablet-zone1-2469782763-bfadd780}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: main-vttablet-zone1-2469782763-bfadd780, namespace: shop, uid: "4c7a32e6", creationTimestamp: *old, labels: &vttablet {planetscale.com/cluster: main, planetscale.com/component: vttablet, planetscale.com/keyspace: commerce, planetscale.com/shard: x-x}, ownerReferences: *of-vitessshard}
    spec: {volumeName: pvc-4c7a32e6}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-4c7a32e6}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: main-vttablet-zone1-2469782763-bfadd780, uid: "4c7a32e6"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: main-vttablet-zone1-2548885007-46a852d0, namespace: shop, uid: "76ef8ea1", creationTimestamp: *old, labels: *vttablet, ownerReferences: *of-vitessshard}
    spec: {volumeName: pvc-76ef8ea1}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-76ef8ea1}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: main-vttablet-zone1-2548885007-46a852d0, uid: "76ef8ea1"}}, status: *bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: main-vbsc-daily-commerce-x-x-51d0c3e8, namespace: shop, uid: f4fcbbfd, creationTimestamp: "2026-03-01T03:00:00Z", labels: &vtbackup {planetscale.com/cluster: main, planetscale.com/component: vtbackup, planetscale.com/keyspace: commerce, planetscale.com/shard: x-x}, ownerReferences: [{apiVersion: planetscale.com/v2, kind: VitessBackupSchedule, name: main-vbsc-daily-7c1e09ab, uid: ffda4e98, controller: true}]}
    spec: {volumeName: pvc-f4fcbbfd}
    status: *bound
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-f4fcbbfd}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: main-vbsc-daily-commerce-x-x-51d0c3e8, uid: f4fcbbfd}}, status: *bound}
cases:
  - {about: A scheduled backup's disk, as: &operator shop/vitess-operator, delete: PersistentVolumeClaim/main-vbsc-daily-commerce-x-x-51d0c3e8, expect: allow}
  - about: The first backup's disk
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: main-commerce-x-x-vtbackup-init-c6db73c9, namespace: shop, uid: "797a51b7", creationTimestamp: "2026-03-01T11:56:00Z", labels: *vtbackup, ownerReferences: *of-vitessshard}, spec: {volumeName: pvc-797a51b7}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-797a51b7}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: main-commerce-x-x-vtbackup-init-c6db73c9, uid: "797a51b7"}}, status: *bound}
    as: *operator
    delete: PersistentVolumeClaim/main-commerce-x-x-vtbackup-init-c6db73c9
    expect: allow
  - {about: A tablet that was turned down, as: *operator, delete: PersistentVolumeClaim/main-vttablet-zone1-2548885007-46a852d0, expect: allow}
  - {about: A person deletes a tablet's claim, delete: PersistentVolumeClaim/main-vttablet-zone1-2548885007-46a852d0, expect: deny data-loss}
  - about: The last tablet's claim
    patch: {PersistentVolumeClaim/main-vttablet-zone1-2548885007-46a852d0: null}
    as: *operator
    delete: PersistentVolumeClaim/main-vttablet-zone1-2469782763-bfadd780
    expect: deny data-loss
    twin: {about: The other tablet stays, patch: {}}
  - about: A pipeline deletes the shard
    as: ci/deployer
    delete: VitessShard/main-commerce-x-x-0f5afee6
    expect: deny data-loss
    twin: {about: Its volumes are retained, patch: {PersistentVolume/pvc-4c7a32e6: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}, PersistentVolume/pvc-76ef8ea1: *retained}}
