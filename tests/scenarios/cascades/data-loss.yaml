about: Deletes that would have a volume wiped.
shared:
  - &flux
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: web, namespace: flux-system}
    spec: {prune: true}
    status: {inventory: {entries: [{id: shop_db__PersistentVolumeClaim}]}}
  - &flux-marks {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: flux-system}
  - &argo
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: apps, namespace: argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}
    spec: {destination: {name: in-cluster}}
    status: {resources: [{kind: PersistentVolumeClaim, namespace: shop, name: db, status: Synced}]}
  - &helm
    - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db, namespace: shop}}
    - apiVersion: v1
      kind: Secret
      metadata: {name: db.v1, namespace: shop, labels: {owner: helm, name: db, version: "1", status: deployed}}
      data: {release: {manifest: [&doc {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db}}]}}
  - &vela-marks {app.oam.dev/name: web, app.oam.dev/namespace: shop}
  - &vela
    - {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: web, namespace: shop, generation: 1}}
    - apiVersion: core.oam.dev/v1beta1
      kind: ResourceTracker
      metadata: {name: web-v1-shop, labels: *vela-marks}
      spec: {type: versioned, applicationGeneration: 1, managedResources: [{apiVersion: v1, kind: PersistentVolumeClaim, namespace: shop, name: db}]}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: db, namespace: shop, labels: {<<: [*flux-marks, *vela-marks]}}
    spec: {volumeName: disk}
    status: {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
cases:
  - {about: A bound claim, delete: &db PersistentVolumeClaim/db, expect: deny data-loss, says: [volume disk, Retain]}
  - {about: A retained volume, patch: {PersistentVolume/disk: &retained {spec: {persistentVolumeReclaimPolicy: Retain}}}, delete: *db, expect: allow}
  - {about: An unbound claim, patch: {*db : {status: {phase: Pending}}}, delete: *db, expect: allow}
  - {about: The StatefulSet controller's retention policy, as: kube-system/statefulset-controller, delete: *db, expect: allow}
  - {about: Its Namespace, delete: Namespace/shop, expect: deny data-loss}
  - {about: Its Namespace with the volume retained, patch: {PersistentVolume/disk: *retained}, delete: Namespace/shop, expect: allow}
  - {about: Its Kustomization, add: [*flux], delete: &web Kustomization/web, expect: deny data-loss}
  - {about: A claim that is going anyway, add: [*flux], patch: {*db : &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}, delete: *web, expect: allow}
  - {about: A claim that its deleting Kustomization takes, add: [*flux], patch: {*web : *gone}, delete: *db, expect: deny data-loss, owners: [web dropping]}
  - {about: A Kustomization that does not prune, add: [*flux], patch: {*web : {spec: {prune: false}}}, delete: *web, expect: allow}
  - {about: A Kustomization that orphans, add: [*flux], patch: {*web : {spec: {deletionPolicy: Orphan}}}, delete: *web, expect: allow}
  - {about: A Kustomization that deletes all the same, add: [*flux], patch: {*web : {spec: {prune: false, deletionPolicy: Delete}}}, delete: *web, expect: deny data-loss}
  - {about: A suspended Kustomization, add: [*flux], patch: {*web : {spec: {suspend: true}}}, delete: *web, expect: allow}
  - {about: A claim that Flux is told to keep, add: [*flux], patch: {*db : {metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: Disabled}}}}, delete: *web, expect: allow}
  - about: A Kustomization that has the Namespace
    add: [*flux]
    patch: {*web : {status: {inventory: {entries: [{id: _shop__Namespace}]}}}, Namespace/shop: {metadata: {labels: *flux-marks}}}
    delete: *web
    expect: deny data-loss
  - {about: Its Argo CD app, add: [*argo], delete: &apps Application/apps, expect: deny data-loss}
  - {about: An Argo CD app that does not cascade, add: [*argo], patch: {*apps : {metadata: {finalizers: null}}}, delete: *apps, expect: allow}
  - {about: A claim that Argo CD is told to keep, add: [*argo], patch: {*db : {metadata: {annotations: {argocd.argoproj.io/sync-options: "Prune=false, Delete=false"}}}}, delete: *apps, expect: allow}
  - {about: An app that keeps all its objects, add: [*argo], patch: {*apps : &keeps {spec: {syncPolicy: {syncOptions: [Delete=false]}}}}, delete: *apps, expect: allow}
  - {about: A claim whose own option counts over that, add: [*argo], patch: {*apps : *keeps, *db : {metadata: {annotations: {argocd.argoproj.io/sync-options: Delete=confirm}}}}, delete: *apps, expect: deny data-loss}
  - {about: A claim that Argo CD is only told not to prune, add: [*argo], patch: {*db : {metadata: {annotations: {argocd.argoproj.io/sync-options: Prune=false}}}}, delete: *apps, expect: deny data-loss}
  - about: The app that has its Kustomization
    add: [*argo, *flux]
    patch: {*apps : {status: {resources: [{group: kustomize.toolkit.fluxcd.io, kind: Kustomization, namespace: flux-system, name: web, status: Synced}]}}}
    delete: *apps
    expect: deny data-loss
  - {about: Its HelmRelease, add: *helm, delete: HelmRelease/db, expect: deny data-loss}
  - {about: A suspended HelmRelease, add: *helm, patch: {HelmRelease/db: {spec: {suspend: true}}}, delete: HelmRelease/db, expect: allow}
  - about: A claim that the chart keeps
    add: *helm
    patch: {Secret/db.v1: {data: {release: {manifest: [{<<: *doc, metadata: {name: db, annotations: {helm.sh/resource-policy: keep}}}]}}}}
    delete: HelmRelease/db
    expect: allow
  - {about: Its KubeVela app, add: *vela, delete: Application/web, expect: deny data-loss}
  - {about: A KubeVela app that orphans, add: *vela, patch: {Application/web: {metadata: {finalizers: [app.oam.dev/orphan-resource]}}}, delete: Application/web, expect: allow}
  - {about: A claim that another app shares, add: *vela, patch: {*db : {metadata: {annotations: {app.oam.dev/shared-by: "shop/web,shop/api"}}}}, delete: Application/web, expect: allow}
