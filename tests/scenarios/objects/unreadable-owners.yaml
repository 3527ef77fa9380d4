about: Nobody is taken not to want an object while an owner that may want it is unreadable.
policy: {rules: {partial-evidence: deny}}
shared:
  - &kind {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &marks {kustomize.toolkit.fluxcd.io/name: new, kustomize.toolkit.fluxcd.io/namespace: ops}
  - &readable {status: {inventory: {entries: []}}}
  - &dropper {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: parent, namespace: ops}, spec: {destination: {name: in-cluster}}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, labels: *marks}}
  - {<<: *kind, metadata: {name: old, namespace: ops}, status: {inventory: {entries: [{id: shop_data__ConfigMap}]}}}
  - {<<: *kind, metadata: {name: new, namespace: ops}, status: {inventory: {entries: [{id: nonsense}]}}}
cases:
  - {about: Another owner drops it, patch: {&old Kustomization/old : *gone}, delete: &data ConfigMap/data, expect: deny partial-evidence, says: [Kustomization ops/new]}
  - {about: The same by default, patch: {*old : *gone}, policy: {}, delete: *data, expect: warn partial-evidence}
  - {about: The same with tracked-object off, patch: {*old : *gone}, policy: {rules: {tracked-object: disabled}}, delete: *data, expect: warn partial-evidence}
  - {about: The same once it can be read, patch: {*old : *gone, &new Kustomization/new : *readable}, delete: *data, expect: allow}
  - {about: A readable owner wants it, delete: *data, expect: deny tracked-object}
  - about: The only readable one that wants it would give way
    add:
      - {<<: *dropper, status: {resources: [{kind: ConfigMap, namespace: shop, name: data, requiresPruning: true}]}}
      - {<<: *dropper, metadata: {name: heir, namespace: ops}, spec: {destination: {name: in-cluster}, syncPolicy: {syncOptions: [FailOnSharedResource=true]}}, status: {resources: [{kind: ConfigMap, namespace: shop, name: data, status: OutOfSync}]}}
    patch: {*old : null, *data : {metadata: {annotations: {argocd.argoproj.io/tracking-id: "ops_parent:/ConfigMap:shop/data"}}}}
    delete: *data
    expect: deny partial-evidence
  - about: One parent drops the owner, and the other is unreadable
    add: &parent [{<<: *dropper, status: {resources: [{group: kustomize.toolkit.fluxcd.io, kind: Kustomization, namespace: ops, name: old, requiresPruning: true}]}}]
    patch: {*data : &unmarked {metadata: {labels: null}}, *old : &marked {metadata: {labels: *marks}}}
    delete: *data
    expect: deny partial-evidence
  - {about: The same once that can be read, add: *parent, patch: {*data : *unmarked, *old : *marked, *new : *readable}, delete: *data, expect: allow}
  - about: Its Namespace while another owner drops it
    patch: {*old : *gone}
    delete: Namespace/shop
    expect: deny no-evidence
    twin: {about: The same once it can be read, patch: {*old : *gone, *new : *readable}}
  - about: Its CRD while the CRD's own owner takes it along
    add: &widgets
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}]}}
      - {apiVersion: example.com/v1, kind: Widget, metadata: {name: one, namespace: shop, labels: *marks}}
    patch: {*old : &operator {<<: *gone, status: {inventory: {entries: [{id: shop_one_example.com_Widget}, {id: _widgets.example.com_apiextensions.k8s.io_CustomResourceDefinition}]}}}}
    delete: &crd CustomResourceDefinition/widgets.example.com
    expect: deny no-evidence
  - {about: The same once it can be read, add: *widgets, patch: {*old : *operator, *new : *readable}, delete: *crd, expect: allow}
