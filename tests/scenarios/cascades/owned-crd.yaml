about: A CRD that the garbage collector would delete with the object that owns it.
shared:
  - &definition {apiVersion: example.com/v1, kind: Definition, name: buckets, uid: definition}
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &stack {apiVersion: example.com/v1, kind: Stack, metadata: {name: shop, namespace: shop, uid: stack}}
  - &composed {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Stack, name: shop, uid: stack}]}}
state:
  - {apiVersion: example.com/v1, kind: Definition, metadata: {name: buckets, uid: definition}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: buckets.cloud.example, uid: crd, ownerReferences: [*definition]}
    spec: {group: cloud.example, names: {kind: Bucket, plural: buckets}, versions: [{name: v1, served: true}]}
  - {apiVersion: cloud.example/v1, kind: Bucket, metadata: {name: photos, namespace: shop, uid: bucket}}
cases:
  - about: It has an instance
    delete: &buckets Definition/buckets
    expect: deny crd-in-use
    says: [Bucket shop/photos]
    takes: [CustomResourceDefinition/buckets.cloud.example, Bucket/photos]
  - {about: It has none, patch: {&photos Bucket/photos : null}, delete: *buckets, expect: allow}
  - {about: The delete orphans, request: {options: {propagationPolicy: Orphan}}, delete: *buckets, expect: allow}
  - {about: The instance has an owner that stays, add: [*stack], patch: {*photos : *composed}, delete: *buckets, expect: deny crd-in-use}
  - {about: That owner is terminating, add: [*stack], patch: {*photos : *composed, Stack/shop: *gone}, delete: *buckets, expect: allow}
  - about: That owner's release is being uninstalled
    add:
      - *stack
      - apiVersion: v1
        kind: Secret
        metadata: {name: shop.v1, namespace: shop, labels: {owner: helm, name: shop, version: "1", status: uninstalling}}
        data: {release: {manifest: [*stack]}}
    patch: {*photos : *composed}
    delete: *buckets
    expect: allow
  - {about: The instance is the definition's own, patch: {*photos : {metadata: {ownerReferences: [*definition]}}}, delete: *buckets, expect: allow}
  - about: A newer revision owns the CRD too
    add: [{apiVersion: example.com/v1, kind: Definition, metadata: {name: newer, uid: newer}}]
    patch: {CustomResourceDefinition/buckets.cloud.example: {metadata: {ownerReferences: [*definition, {<<: *definition, name: newer, uid: newer}]}}}
    delete: *buckets
    expect: allow
  - about: The package that owns the definition
    add: [{apiVersion: example.com/v1, kind: Package, metadata: {name: cloud, uid: package}}]
    patch: {*buckets : {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Package, name: cloud, uid: package}]}}}
    delete: Package/cloud
    expect: deny crd-in-use
    twin: {about: The definition is not its own, patch: {}}
