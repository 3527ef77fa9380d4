about: A release whose objects someone else has taken over, or that an operator installed.
shared:
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &site {apiVersion: example.com/v1, kind: Site, metadata: {name: web, namespace: shop, uid: site}}
  - &reference {apiVersion: example.com/v1, kind: Site, name: web, uid: site}
  - &controlled {metadata: {ownerReferences: [{<<: *reference, controller: true}]}}
  - &pruning
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    status:
      conditions: [{type: Reconciling, status: "True", reason: Progressing}]
      inventory: {entries: [{id: _shop__Namespace}, {id: shop_web_example.com_Site}]}
  - &argo
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd, deletionTimestamp: "2026-03-01T11:59:00Z"}
    spec: {destination: {name: in-cluster}}
    status: {resources: [{kind: Namespace, name: shop, status: Synced}, {kind: ConfigMap, namespace: shop, name: data, status: Synced}]}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: web.v1, namespace: shop, labels: {owner: helm, name: web, version: "1", status: deployed}}
    data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}]}}
cases:
  - about: Argo CD adopted the object, and deletes its Namespace
    add: [*argo]
    patch: {&data ConfigMap/data : {metadata: {annotations: {argocd.argoproj.io/tracking-id: "web:/ConfigMap:shop/data"}}}}
    delete: &shop Namespace/shop
    expect: warn namespace-in-use
  - {about: It never adopted it, add: [*argo], delete: *shop, expect: deny namespace-in-use}

  - {about: The operator is uninstalling the release, add: [*pruning, *site], patch: {*data : *controlled, Site/web: *gone}, as: &flux flux-system/kustomize-controller, delete: *shop, expect: allow}
  - {about: Its resource has gone, add: [*pruning], patch: {*data : *controlled}, as: *flux, delete: *shop, expect: allow}
  - {about: Its resource is about to be pruned too, add: [*pruning, *site], patch: {*data : *controlled}, as: *flux, delete: *shop, expect: allow}
  - about: Its resource is someone else's, and stays
    add: [*pruning, *site]
    patch: {*data : *controlled, Kustomization/apps: {status: {inventory: {entries: [{id: _shop__Namespace}]}}}}
    as: *flux
    delete: *shop
    expect: deny namespace-in-use
  - {about: No operator installed the release, add: [*pruning, *site], patch: {Site/web: *gone}, as: *flux, delete: *shop, expect: deny namespace-in-use}

  - {about: An operator deletes what it controls, patch: {*data : *controlled}, as: &operator keda/operator, delete: *data, expect: allow}
  - {about: A person does, patch: {*data : *controlled}, delete: *data, expect: deny tracked-object}
  - {about: A deploy controller does, patch: {*data : *controlled}, as: *flux, delete: *data, expect: deny tracked-object}
  - {about: The owner reference is not a controller's, patch: {*data : {metadata: {ownerReferences: [*reference]}}}, as: *operator, delete: *data, expect: deny tracked-object}
  - about: The controller is a deploy tool's record
    patch: {*data : {metadata: {ownerReferences: [{apiVersion: core.oam.dev/v1beta1, kind: ResourceTracker, name: web, controller: true}]}}}
    as: *operator
    delete: *data
    expect: deny tracked-object
