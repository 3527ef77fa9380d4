about: What takes a cloud database along. The first delete is judged, and those that follow from it pass.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: blog}}
  - apiVersion: example.com/v1
    kind: Postgres
    metadata: {name: app, namespace: shop, uid: claim, finalizers: [finalizer.apiextensions.crossplane.io]}
    spec: {resourceRef: {apiVersion: example.com/v1, kind: XPostgres, name: app-7kq2x}}
  - apiVersion: example.com/v1
    kind: Network
    metadata: {name: app, namespace: shop, uid: namesake, finalizers: [finalizer.apiextensions.crossplane.io]}
    spec: {resourceRef: {apiVersion: example.com/v1, kind: XNetwork, name: app-m4z9c}}
  - apiVersion: example.com/v1
    kind: XPostgres
    metadata: {name: app-7kq2x, uid: composite, finalizers: [composite.apiextensions.crossplane.io]}
    spec: {claimRef: {apiVersion: example.com/v1, kind: Postgres, namespace: shop, name: app}}
  - apiVersion: example.com/v1
    kind: XStorage
    metadata:
      name: nested
      uid: nested
      ownerReferences: [{apiVersion: example.com/v1, kind: XPostgres, name: app-7kq2x, uid: composite, controller: true}]
  - apiVersion: rds.aws.upbound.io/v1beta3
    kind: Instance
    metadata:
      name: orders
      uid: orders
      finalizers: [finalizer.managedresource.crossplane.io]
      annotations: {crossplane.io/external-name: db-4F7A}
      labels: {crossplane.io/claim-name: app, crossplane.io/claim-namespace: shop, crossplane.io/composite: app-7kq2x}
      ownerReferences: [{apiVersion: example.com/v1, kind: XStorage, name: nested, uid: nested, controller: true}]
    spec: {deletionPolicy: Delete, managementPolicies: ["*"]}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: xpostgres.example.com
      ownerReferences: [{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, name: xpostgres.example.com, uid: xrd}]
    spec: {group: example.com, scope: Cluster, names: {kind: XPostgres, plural: xpostgres}, versions: [{name: v1, served: true, storage: true}]}
  - {apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, metadata: {name: xpostgres.example.com, uid: xrd}}
cases:
  - about: The claim
    delete: Postgres/app
    expect: deny data-loss
    says: [would destroy a database (Instance orders), '{"spec":{"deletionPolicy":"Orphan"}}']
    twin: {about: Its database is kept, patch: &kept {Instance/orders: {spec: {deletionPolicy: Orphan}}}}
  - {about: A claim of another kind with the same name, delete: Network/app, expect: allow}
  - about: The claim, where the database has none of Crossplane's labels
    patch: {Instance/orders: {metadata: {labels: null}}}
    delete: Postgres/app
    expect: deny data-loss
  - about: The claim's Namespace
    delete: Namespace/shop
    expect: deny data-loss
    says: [a database (Instance orders)]
    twin: {about: Its database is kept, patch: *kept}
  - {about: Another Namespace, delete: Namespace/blog, expect: allow}
  - about: The composite
    delete: XPostgres/app-7kq2x
    expect: deny data-loss
    twin: {about: The composite's dependents are orphaned, request: {options: {propagationPolicy: Orphan}}}
  - about: Crossplane deletes the composite of a claim that stays
    as: crossplane-system/crossplane
    delete: XPostgres/app-7kq2x
    expect: deny data-loss
    twin:
      about: The claim's delete has passed
      patch: {Postgres/app: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}}
  - about: A Composition's change drops the database
    as: crossplane-system/crossplane
    delete: Instance/orders
    expect: deny data-loss
    twin:
      about: Its composite is being deleted
      patch: {XStorage/nested: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z", finalizers: [foregroundDeletion]}}}
  - {about: The garbage collector, as: kube-system/generic-garbage-collector, delete: Instance/orders, expect: allow}
  - about: The composites' CRD
    policy: {rules: {crd-in-use: disabled}}
    delete: CustomResourceDefinition/xpostgres.example.com
    expect: deny data-loss
    twin: {about: Its database is kept, patch: *kept}
  - about: Their definition
    policy: {rules: {crd-in-use: disabled}}
    delete: CompositeResourceDefinition/xpostgres.example.com
    expect: deny data-loss
    twin: {about: Its database is kept, patch: *kept}
  - about: Crossplane deletes the composite of a definition whose delete has passed
    as: crossplane-system/crossplane
    patch: {CompositeResourceDefinition/xpostgres.example.com: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}}
    delete: XPostgres/app-7kq2x
    expect: allow
  - about: An override on the claim
    patch: {Postgres/app: {metadata: {annotations: {gcguard.dev/allow-delete: retired}}}}
    delete: Postgres/app
    expect: override data-loss
