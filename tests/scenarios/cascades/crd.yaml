about: What a CRD would take with it.
shared:
  - &widget {apiVersion: example.com/v1, kind: Widget, metadata: {name: one, namespace: shop}}
  - &crd-doc {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}}
  - &labels {owner: helm, name: operator, version: "1", status: deployed}
  - &release {apiVersion: v1, kind: Secret, metadata: {name: v1, namespace: ops, labels: *labels}, data: {release: {manifest: [*crd-doc]}}}
  - &upgrade {apiVersion: v1, kind: Secret, metadata: {name: v2, namespace: ops, labels: {<<: *labels, version: "2", status: pending-upgrade}}, data: {release: {manifest: []}}}
  - &uninstalling {metadata: {labels: {status: uninstalling}}}
  - &owned {ownerReferences: [{kind: Factory, name: main, uid: "1"}]}
  - &protect {labels: {gcguard.dev/protect: "true"}}
  - &flux {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: web, namespace: shop}, status: {inventory: {entries: [{id: shop_one_example.com_Widget}]}}}
state:
  - <<: *crd-doc
    spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true}]}
  - *widget
cases:
  - {about: An instance, delete: &crd CustomResourceDefinition/widgets.example.com, expect: deny crd-in-use, says: [Widget shop/one]}
  - about: The first few are named and the rest counted
    add: [{<<: *widget, metadata: {name: a}}, {<<: *widget, metadata: {name: b}}, {<<: *widget, metadata: {name: c}}, {<<: *widget, metadata: {name: d}}, {<<: *widget, metadata: {name: e}}, {<<: *widget, metadata: {name: f}}]
    delete: *crd
    expect: deny crd-in-use
    says: [7 objects, Widget e and 2 more]
  - {about: No instance, patch: {&one Widget/one : null}, delete: *crd, expect: allow}
  - {about: A namesake in another group, patch: {*one : {apiVersion: other.example/v1}}, delete: *crd, expect: allow}
  - {about: An instance that is stuck on a finalizer, patch: {*one : {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}, delete: *crd, expect: allow}
  - {about: An instance with an owner reference, patch: {*one : {metadata: *owned}}, delete: *crd, expect: allow}
  - {about: The same but protected, patch: {*one : {metadata: {<<: [*owned, *protect]}}}, delete: *crd, expect: deny crd-in-use}
  - {about: The same under a guardrail, patch: {*one : {metadata: *owned}}, policy: {guardrails: [{name: widgets, kinds: [Widget.example.com]}]}, delete: *crd, expect: deny crd-in-use}
  - {about: An upgrade drops the CRD, add: [*release, *upgrade], delete: *crd, expect: deny crd-in-use, says: [Helm 3 reports success]}
  - about: An upgrade drops the CRD with its own instance
    add: [*release, *upgrade]
    patch: {Secret/v1: {data: {release: {manifest: [*crd-doc, *widget]}}}}
    delete: *crd
    expect: allow
  - {about: An uninstall with a stray instance, add: [*release], patch: {Secret/v1: *uninstalling}, delete: *crd, expect: deny crd-in-use}
  - {about: An uninstall with a protected instance, add: [*release], patch: {Secret/v1: *uninstalling, *one : {metadata: *protect}}, delete: *crd, expect: deny crd-in-use}
  - {about: An uninstall with a wanted instance, add: [*release, *flux], patch: {Secret/v1: *uninstalling}, delete: *crd, expect: deny crd-in-use, says: [wanted by Flux]}
  - about: Flux prunes the CRD with its own instance
    add: [*flux]
    patch:
      Kustomization/web:
        status:
          conditions: [{type: Reconciling, status: "True", reason: Progressing}]
          inventory: {entries: [{id: shop_one_example.com_Widget}, {id: _widgets.example.com_apiextensions.k8s.io_CustomResourceDefinition}]}
    as: flux-system/kustomize-controller
    delete: *crd
    expect: allow
  - {about: The garbage collector, as: &gc kube-system/generic-garbage-collector, delete: *crd, expect: allow}
  - {about: The garbage collector and a protected instance, patch: {*one : {metadata: *protect}}, as: *gc, delete: *crd, expect: deny protected, says: [Widget shop/one]}
  - {about: No version is served, patch: {*crd : &unserved {spec: {versions: [{name: v1, served: false, storage: true}]}}, *one : null}, delete: *crd, expect: deny no-evidence, says: [serves no version]}
  - {about: The same with an instance from an earlier dump, patch: {*crd : *unserved}, delete: *crd, expect: deny crd-in-use}
  - {about: The same in an uninstall, add: [*release], patch: {*crd : *unserved, *one : null, Secret/v1: *uninstalling}, delete: *crd, expect: warn crd-in-use, says: [serves no version]}
  - {about: The same while another owner lists an instance, add: [*release, *flux], patch: {*crd : *unserved, *one : null, Secret/v1: *uninstalling}, delete: *crd, expect: deny no-evidence}
