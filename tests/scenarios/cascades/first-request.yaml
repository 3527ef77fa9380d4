about: An owner's delete is judged by what its finalizer would be refused, and an override on it lets that finish.
at: "2026-03-01T12:00:00Z"
shared:
  - &flux {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: ops}
  - &helm {meta.helm.sh/release-name: cart, meta.helm.sh/release-namespace: shop}
  - &protect {metadata: {labels: {gcguard.dev/protect: "true"}}}
  - &going {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &overridden {metadata: {deletionTimestamp: "2026-03-01T11:00:00Z", annotations: {gcguard.dev/allow-delete: retired, gcguard.dev/allow-until: "2026-03-01T11:30:00Z"}}}
  - &retained {spec: {persistentVolumeReclaimPolicy: Retain}}
  - &controller flux-system/kustomize-controller
  - &rates {apiVersion: v1, kind: ConfigMap, metadata: {name: rates}}
  - &heir
    apiVersion: v1
    kind: Secret
    metadata: {name: heir.v1, namespace: shop, labels: {owner: helm, name: heir, version: "1", status: deployed}}
    data: {release: {manifest: [*rates]}}
  - &root
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: root, namespace: ops}
    spec: {prune: true}
    status: {inventory: {entries: [{id: ops_web_kustomize.toolkit.fluxcd.io_Kustomization}]}}
  - &cache {apiVersion: apps/v1, kind: Deployment, metadata: {name: cache, namespace: cart}, status: {readyReplicas: 1}}
  - &with-namespace {data: {release: {manifest: [{apiVersion: v1, kind: Namespace, metadata: {name: cart}}]}}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: cart, annotations: *helm}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: web, namespace: ops}
    spec: {prune: true}
    status: {inventory: {entries: [{id: shop_data__PersistentVolumeClaim}, {id: shop_keys__Secret}]}}
  - {apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: shop, labels: *flux}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, labels: *flux}, spec: {volumeName: disk}, status: {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
  - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: cart, namespace: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: rates, namespace: shop, annotations: *helm}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: cart.v1, namespace: shop, labels: {owner: helm, name: cart, version: "1", status: deployed}}
    data: {release: {manifest: [*rates]}}
cases:
  - {about: It has a protected object, patch: {Secret/keys: *protect, PersistentVolume/disk: *retained}, delete: &web Kustomization/web, expect: deny protected, says: [Secret shop/keys]}
  - {about: It has none, patch: {PersistentVolume/disk: *retained}, delete: *web, expect: allow}
  - about: Flux is told to leave that object
    patch: {Secret/keys: {metadata: {labels: {gcguard.dev/protect: "true", kustomize.toolkit.fluxcd.io/prune: disabled}}}, PersistentVolume/disk: *retained}
    delete: *web
    expect: allow
  - about: The policy lets Flux past the label
    policy: {exemptions: [{serviceAccounts: [*controller], rules: [protected]}]}
    patch: {Secret/keys: *protect, PersistentVolume/disk: *retained}
    delete: *web
    expect: allow

  - {about: The finalizer of an owner that went with no override, patch: {*web : *going}, as: *controller, delete: &data PersistentVolumeClaim/data, expect: deny data-loss}
  - {about: Its override held when it was deleted, patch: {*web : *overridden}, as: *controller, delete: *data, expect: override data-loss}
  - about: That does not lift a label
    patch: {*web : *overridden, Secret/keys: *protect}
    as: *controller
    delete: Secret/keys
    expect: deny protected
    twin: {about: The Secret has no label, patch: {*web : *overridden}}
  - about: Its override had ended by then
    patch: {*web : {metadata: {deletionTimestamp: "2026-03-01T11:45:00Z", annotations: {gcguard.dev/allow-delete: retired, gcguard.dev/allow-until: "2026-03-01T11:30:00Z"}}}}
    as: *controller
    delete: *data
    expect: deny data-loss
  - {about: Its parent had the override, add: [*root], patch: {*web : *going, Kustomization/root: *overridden}, as: *controller, delete: *data, expect: override data-loss}
  - about: It had expired
    patch: {*web : {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z", labels: {cleanup.kyverno.io/ttl: "2026-02-28"}}}}
    as: *controller
    delete: *data
    expect: override data-loss

  - {about: A HelmRelease, delete: &cart HelmRelease/cart, expect: allow}
  - about: Another release has adopted its object
    add: [*heir]
    patch: &adopted {ConfigMap/rates: {metadata: {annotations: {meta.helm.sh/release-name: heir}}}}
    delete: *cart
    expect: deny unsafe-release
    says: [shared-object, suspend]
  - {about: It is suspended first, add: [*heir], patch: {<<: *adopted, *cart : {spec: {suspend: true}}}, delete: *cart, expect: allow}
  - {about: Its Namespace has a workload that is not its own, add: [*cache], patch: {Secret/cart.v1: *with-namespace}, delete: *cart, expect: deny unsafe-release, says: [workload-loss]}
  - {about: Its Namespace is empty, patch: {Secret/cart.v1: *with-namespace}, delete: *cart, expect: allow}
  - about: An override would leave its finalizer refused for ever
    add: [*heir]
    patch: {<<: *adopted, *cart : &meant {metadata: {annotations: {gcguard.dev/allow-delete: retired}}}}
    delete: *cart
    expect: deny unsafe-release
    twin: {about: Its objects are its own, add: [], patch: {*cart : *meant}, expect: override override}
  - about: An override does not reach what is protected in its Namespace
    add: [{apiVersion: v1, kind: Secret, metadata: {name: kept, namespace: cart, labels: {gcguard.dev/protect: "true"}}}]
    patch: {Secret/cart.v1: *with-namespace, *cart : *meant}
    delete: *cart
    expect: deny unsafe-release
    says: [Secret cart/kept]
    twin: {about: It reaches a workload there, add: [*cache], expect: override override}
