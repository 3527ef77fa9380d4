about: The claims of Flux Kustomizations, alone and against other tools.
shared:
  - &inventory {inventory: {entries: [{id: shop_data__ConfigMap, v: v1}]}}
  - &busy {status: {conditions: [{type: Reconciling, status: "True", reason: Progressing, message: Detecting drift for revision}]}}
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &kind {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
  - &second {<<: *kind, metadata: {name: api, namespace: flux-system}, status: *inventory}
  - &parent
    <<: *kind
    metadata: {name: apps, namespace: flux-system}
    status: {inventory: {entries: [{id: flux-system_web_kustomize.toolkit.fluxcd.io_Kustomization}]}}
  - &release
    apiVersion: v1
    kind: Secret
    metadata: {name: old.v1, namespace: shop, labels: {owner: helm, name: old, version: "1", status: deployed}}
    data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}]}}
  - &helm-marks {metadata: {annotations: {meta.helm.sh/release-name: old, meta.helm.sh/release-namespace: shop}}}
state:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: data, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: flux-system}}
  - {<<: *kind, metadata: {name: web, namespace: flux-system}, spec: {prune: true}, status: *inventory}
cases:
  - {about: In the inventory, delete: &data ConfigMap/data, expect: deny tracked-object, says: [Flux Kustomization flux-system/web, next reconcile], owners: [web wanted]}
  - {about: At an old API version, patch: {&web Kustomization/web : {apiVersion: kustomize.toolkit.fluxcd.io/v1beta2}}, delete: *data, expect: deny tracked-object}
  - {about: Labels alone prove nothing, patch: {*web : {status: {inventory: null}}}, delete: *data, expect: allow}
  - {about: The inventory is of another cluster, patch: {*web : {spec: {kubeConfig: {secretRef: {name: edge}}}}}, delete: *data, expect: allow}
  - {about: A prune, patch: {*web : *busy}, as: &flux flux-system/kustomize-controller, delete: *data, expect: allow}
  - {about: A person during a reconcile, patch: {*web : *busy}, delete: *data, expect: deny tracked-object}
  - {about: A controller while it is at rest, as: *flux, delete: *data, expect: deny tracked-object}
  - about: Health checks have started
    patch: {*web : {status: {conditions: [{type: Reconciling, status: "True", reason: Progressing, message: Running health checks for revision}]}}}
    as: *flux
    delete: *data
    expect: deny tracked-object
  - about: A failing Kustomization still wants
    patch: {*web : {status: {conditions: [{type: Reconciling, status: "True", reason: ProgressingWithRetry}]}}}
    as: *flux
    delete: *data
    expect: deny tracked-object
  - {about: A suspended one still wants, patch: {*web : {<<: *busy, spec: {suspend: true}}}, as: *flux, delete: *data, expect: deny tracked-object}
  - about: A prune by a controller from before the Reconciling condition
    patch: {*web : {status: {conditions: [{type: Ready, status: Unknown, reason: Progressing, message: reconciliation in progress}]}}}
    as: *flux
    delete: *data
    expect: allow
  - {about: The Kustomization is deleting, patch: {*web : *gone}, delete: *data, expect: allow}
  - about: Flux's own account does not act for the Kustomization that deploys it
    patch: {*web : {status: {inventory: {entries: [{id: shop_data__ConfigMap}, {id: flux-system_kustomize-controller__ServiceAccount}]}}}}
    as: *flux
    delete: *data
    expect: deny tracked-object
  - {about: A malformed inventory, patch: {*web : {status: {inventory: {entries: [{id: nonsense}]}}}}, delete: *data, expect: warn partial-evidence}

  - about: A prune of what another Kustomization lists
    add: [*second]
    patch: {*web : *busy}
    as: *flux
    delete: *data
    expect: deny shared-object
    says: [may be pruning, kustomize.toolkit.fluxcd.io/prune=disabled, --field-manager=gcguard]
  - {about: The other one is reconciling too, add: [*second], patch: {*web : *busy, Kustomization/api: *busy}, as: *flux, delete: *data, expect: deny shared-object}
  - {about: The other one is deleting, add: [*second], patch: {*web : *busy, Kustomization/api: *gone}, as: *flux, delete: *data, expect: allow}

  - {about: Its parent stays, add: [*parent], delete: *data, expect: deny tracked-object}
  - {about: Its parent is only reconciling, add: [*parent], patch: {Kustomization/apps: *busy}, as: *flux, delete: *data, expect: deny tracked-object}
  - {about: It leaves with its parent, add: [*parent], patch: {Kustomization/apps: *gone}, delete: *data, expect: allow}
  - about: It leaves with its grandparent
    add: [*parent, {<<: *second, status: {inventory: {entries: [{id: flux-system_apps_kustomize.toolkit.fluxcd.io_Kustomization}]}}}]
    patch: {Kustomization/api: *gone}
    delete: *data
    expect: allow
  - about: One parent is deleting and another wants it
    add: [*parent, {<<: *parent, metadata: {name: more, namespace: flux-system}}]
    patch: {Kustomization/apps: *gone}
    delete: *data
    expect: deny tracked-object
  - about: One parent is deleting and a Helm release wants it
    add: [*parent, *release]
    patch:
      Kustomization/apps: *gone
      *web : *helm-marks
      Secret/old.v1: {data: {release: {manifest: [{<<: *kind, metadata: {name: web, namespace: flux-system}}]}}}
    delete: *data
    expect: deny tracked-object
  - about: Owners that list each other stay
    add: [*parent]
    patch: {*web : {status: {inventory: {entries: [{id: shop_data__ConfigMap}, {id: flux-system_apps_kustomize.toolkit.fluxcd.io_Kustomization}]}}}}
    delete: *data
    expect: deny tracked-object

  - about: Uninstalling the release that Flux adopted it from
    add: [*release]
    patch: {*data : *helm-marks, Secret/old.v1: {metadata: {labels: {status: uninstalling}}}}
    delete: *data
    expect: deny shared-object
  - about: The way out is for the owner that is dropping it, not for one that only may be
    add: [*release, *second]
    patch: {*data : *helm-marks, *web : *busy, Secret/old.v1: {metadata: {labels: {status: uninstalling}}}}
    as: *flux
    delete: *data
    expect: deny shared-object
    says: [stays uninstalling]
    owners: [old dropping, api wanted, web unsure]
  - about: Flux prunes what a leftover release still lists
    add: [*release]
    patch: {*data : *helm-marks, *web : *busy}
    as: *flux
    delete: *data
    expect: warn shared-object
  - about: Flux prunes what a HelmRelease keeps
    add: [*release, {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: old, namespace: shop}}]
    patch: {*data : *helm-marks, *web : *busy}
    as: *flux
    delete: *data
    expect: deny shared-object
