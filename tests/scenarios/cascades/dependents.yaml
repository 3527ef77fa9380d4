about: Volumes that go by way of owner references.
shared:
  - &database {apiVersion: example.com/v1, kind: Database, name: db, uid: database}
  - &set {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: set}
  - &backup {apiVersion: example.com/v1, kind: Backup, metadata: {name: nightly, namespace: shop, uid: backup}}
  - &shared-claim {metadata: {ownerReferences: [*set, {apiVersion: example.com/v1, kind: Backup, name: nightly, uid: backup}]}}
  - &retained {spec: {persistentVolumeReclaimPolicy: Retain}}
  - &unowned {metadata: {ownerReferences: null}}
  - &apps
    - {apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
    - {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: fleet, namespace: argocd, uid: fleet}}
    - apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata:
        name: shop
        namespace: argocd
        finalizers: [resources-finalizer.argocd.argoproj.io]
        ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: fleet, uid: fleet}]
      spec: {destination: {name: in-cluster}}
      status: {resources: [{group: example.com, kind: Database, namespace: shop, name: db, status: Synced}]}
  - &release
    apiVersion: v1
    kind: Secret
    metadata: {name: db.v1, namespace: shop, labels: {owner: helm, name: db, version: "1", status: uninstalling}}
    data: {release: {manifest: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}}]}}
state:
  - {apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: shop, uid: database}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop, uid: set, ownerReferences: [*database]}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, uid: claim, ownerReferences: [*set]}, spec: {volumeName: disk}, status: {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
cases:
  - about: A database that owns its claim through a StatefulSet
    delete: &db Database/db
    expect: deny data-loss
    says: [PersistentVolumeClaim shop/data (volume disk)]
    takes: [PersistentVolume/disk, PersistentVolumeClaim/data, StatefulSet/db]
  - {about: One that owns it itself, patch: {&claim PersistentVolumeClaim/data : {metadata: {ownerReferences: [*database]}}}, delete: *db, expect: deny data-loss}
  - {about: The volume is retained, patch: {&disk PersistentVolume/disk : *retained}, delete: *db, expect: allow, takes: [PersistentVolumeClaim/data, StatefulSet/db]}
  - {about: The delete orphans, request: {options: {propagationPolicy: Orphan}}, delete: *db, expect: allow, takes: []}
  - {about: The reference is to an earlier namesake, patch: {*db : {metadata: {uid: another}}}, delete: *db, expect: allow, takes: []}
  - {about: The claim has another owner, add: [*backup], patch: {*claim : *shared-claim}, delete: *db, expect: allow, takes: [StatefulSet/db]}
  - {about: That owner has gone, patch: {*claim : *shared-claim}, delete: *db, expect: deny data-loss}
  - {about: That owner goes too, add: [*backup], patch: {*claim : *shared-claim, Backup/nightly: {metadata: {ownerReferences: [*database]}}}, delete: *db, expect: deny data-loss}
  - about: A Pod's ephemeral volume
    add: [{apiVersion: v1, kind: Pod, metadata: {name: db-0, namespace: shop, uid: pod, ownerReferences: [*set]}}]
    patch: {*claim : {metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: db-0, uid: pod}]}}}
    delete: *db
    expect: allow
  - {about: The garbage collector follows a delete that was let through, as: kube-system/generic-garbage-collector, delete: &sts StatefulSet/db, expect: allow}

  - {about: An uninstall of a StatefulSet that deletes its claims, add: [*release], delete: *sts, expect: deny data-loss, owners: [db dropping]}
  - {about: Of one that retains them, add: [*release], patch: {*claim : *unowned}, delete: *sts, expect: allow}

  - {about: An ApplicationSet, add: *apps, delete: &fleet ApplicationSet/fleet, expect: deny data-loss}
  - {about: One that preserves resources, add: *apps, patch: {&app Application/shop : &preserved {metadata: {finalizers: null}}}, delete: *fleet, expect: allow, takes: [Application/shop]}
  - {about: One whose app is in another cluster, add: *apps, patch: {*app : &remote {spec: {destination: {name: edge}}}}, delete: *fleet, expect: allow}
  - {about: That app itself, add: *apps, patch: {*app : *remote}, delete: *app, expect: allow, takes: []}
  - {about: The Namespace of Applications, add: *apps, delete: &argocd Namespace/argocd, expect: deny data-loss}
  - {about: The same with the volume retained, add: *apps, patch: {*disk : *retained}, delete: *argocd, expect: allow}
  - {about: The same with Argo CD switched off, add: *apps, policy: {tools: {argocd: false}}, delete: *argocd, expect: allow}

  - about: An uninstall takes the database's CRD
    policy: &past-the-crd {rules: {crd-in-use: warn}}
    add: &operator
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.example.com}, spec: {group: example.com, names: {kind: Database}, versions: [{name: v1, served: true}]}}
      - {<<: *release, data: {release: {manifest: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.example.com}}]}}}
    delete: &crd CustomResourceDefinition/databases.example.com
    expect: deny data-loss
  - {about: The same when the claim is not the database's, policy: *past-the-crd, add: *operator, patch: {*claim : *unowned}, delete: *crd, expect: warn crd-in-use}
