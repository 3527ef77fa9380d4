about: The claims of Flux Operator's ResourceSets and FluxInstances.
shared:
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &busy {status: {conditions: [{type: Reconciling, status: "True", reason: Progressing, message: Reconciliation in progress}]}}
  - &disabled {metadata: {annotations: {fluxcd.controlplane.io/reconcile: Disabled}}}
  - &inventory {inventory: {entries: [{id: shop_data__ConfigMap}]}}
  - &marks {resourceset.fluxcd.controlplane.io/name: web, resourceset.fluxcd.controlplane.io/namespace: ops}
  - &instance {apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: ops}, status: *inventory}
  - &flux {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: ops}, spec: {prune: true}, status: *inventory}
  - &volume
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db, namespace: shop, labels: *marks}, spec: {volumeName: disk}, status: {phase: Bound}}
    - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
  - &has-claim {status: {inventory: {entries: [{id: shop_db__PersistentVolumeClaim}]}}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, labels: *marks}}
  - {apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: web, namespace: ops}, status: *inventory}
cases:
  - {about: In a ResourceSet's inventory, delete: &data ConfigMap/data, expect: deny tracked-object, says: [Flux Operator ResourceSet ops/web]}
  - {about: It is pruning, patch: {&web ResourceSet/web : *busy}, as: &operator flux-system/flux-operator, delete: *data, expect: allow}
  - {about: A person meanwhile, patch: {*web : *busy}, delete: *data, expect: deny tracked-object}
  - {about: Its controller at rest, as: *operator, delete: *data, expect: deny tracked-object}
  - {about: It was disabled in the middle of a run, patch: {*web : {<<: [*busy, *disabled]}}, as: *operator, delete: *data, expect: deny tracked-object}
  - {about: It is being deleted, patch: {*web : *gone}, as: *operator, delete: *data, expect: allow}
  - {about: The tool is switched off, policy: {tools: {fluxoperator: false}}, delete: *data, expect: allow}
  - {about: In a FluxInstance's inventory, add: [*instance], patch: {*web : null}, delete: *data, expect: deny tracked-object, says: [Flux Operator FluxInstance ops/flux]}
  - {about: That is pruning, add: [*instance], patch: {*web : null, FluxInstance/flux: *busy}, as: *operator, delete: *data, expect: allow}
  - about: A ResourceSet with the FluxInstance's name is another owner
    add: [*instance]
    patch: {*web : {metadata: {name: flux, deletionTimestamp: "2026-03-01T11:59:00Z"}}}
    delete: *data
    expect: deny shared-object
    owners: [ResourceSet.flux dropping, flux wanted]
    twin: {about: No FluxInstance wants the object, add: []}
  - {about: It prunes what a Kustomization wants, add: [*flux], patch: {*web : *busy}, as: *operator, delete: *data, expect: deny shared-object, says: [fluxcd.controlplane.io/prune=disabled]}
  - {about: It would take a volume along, add: *volume, patch: {*web : *has-claim}, delete: *web, expect: deny data-loss}
  - {about: Not while it is disabled, add: *volume, patch: {*web : {<<: [*has-claim, *disabled]}}, delete: *web, expect: allow}
  - {about: Nor one that it is told to keep, add: *volume, patch: {*web : *has-claim, PersistentVolumeClaim/db: {metadata: {annotations: {fluxcd.controlplane.io/prune: disabled}}}}, delete: *web, expect: allow}
  - about: A FluxInstance leaves what its Kustomization deploys
    add:
      - {<<: *instance, status: {inventory: {entries: [{id: ops_apps_kustomize.toolkit.fluxcd.io_Kustomization}]}}}
      - {<<: [*has-claim, *flux], metadata: {name: apps, namespace: ops, labels: {fluxcd.controlplane.io/name: flux, fluxcd.controlplane.io/namespace: ops}}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: ops}}, spec: {volumeName: disk}, status: {phase: Bound}}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
    delete: FluxInstance/flux
    expect: allow

  - {about: It would take a volume, add: *volume, patch: {*web : *has-claim}, delete: *web, expect: deny data-loss}
  - about: A Namespace holds what it wants
    delete: Namespace/shop
    expect: deny namespace-in-use
    twin: {about: It is being deleted, patch: {*web : *gone}}
  - {about: It is unreadable, patch: {*web : &corrupt {status: {inventory: {entries: [{id: nonsense}]}}}}, delete: Namespace/shop, expect: deny no-evidence}
  - {about: Another tool prunes what it wants, add: [*flux], patch: {Kustomization/apps: *gone}, delete: *data, expect: deny shared-object}
  - {about: It prunes what another tool wants, add: [*flux], patch: {*web : *busy}, as: *operator, delete: *data, expect: deny shared-object}
  - about: Its account does not act for the release that installs it
    add:
      - apiVersion: v1
        kind: Secret
        metadata: {name: operator.v1, namespace: shop, labels: {owner: helm, name: operator, version: "1", status: deployed}}
        data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}, {apiVersion: v1, kind: ServiceAccount, metadata: {name: flux-operator}}]}}
    patch: {*web : null, *data : {metadata: {annotations: {meta.helm.sh/release-name: operator, meta.helm.sh/release-namespace: shop}}}}
    as: shop/flux-operator
    delete: *data
    expect: deny tracked-object
    twin: {about: No release lists the object, add: []}
