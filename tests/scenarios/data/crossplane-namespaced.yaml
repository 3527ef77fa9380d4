about: Crossplane's namespaced managed resources, which have no deletionPolicy.
state:
  - apiVersion: rds.aws.m.upbound.io/v1beta1
    kind: Instance
    metadata:
      name: orders
      namespace: shop
      annotations: {crossplane.io/external-name: db-K7QW2M, crossplane.io/external-create-pending: "2025-08-13T12:00:00Z"}
      finalizers: &finalizers [finalizer.managedresource.crossplane.io]
    spec: {managementPolicies: ["*"], forProvider: {region: eu-west-1, engine: postgres, instanceClass: db.t4g.small}}
    status: {atProvider: {id: db-K7QW2M}}
  - apiVersion: iam.aws.m.upbound.io/v1beta1
    kind: RolePolicyAttachment
    metadata: {name: orders, namespace: shop, finalizers: *finalizers}
    spec: {managementPolicies: ["*"], forProvider: {role: orders, policyArn: "arn:aws:iam::111122223333:policy/orders"}}
  - apiVersion: storage.gcp.m.upbound.io/v1beta1
    kind: Bucket
    metadata: {name: invoices, namespace: shop, finalizers: *finalizers}
    spec: {managementPolicies: ["*"], forProvider: {location: EU}}
  - apiVersion: postgresql.sql.m.crossplane.io/v1alpha1
    kind: Database
    metadata: {name: reviews, namespace: shop, finalizers: *finalizers}
    spec: {managementPolicies: ["*"], forProvider: {}}
shared:
  - &kept {spec: {managementPolicies: [Observe, Create, Update, LateInitialize]}}
cases:
  - about: A database with the default policies
    delete: Instance/orders
    expect: deny data-loss
    says: [destroy a database, kubectl patch, '["Observe","Create","Update","LateInitialize"]']
  - {about: The list leaves Delete out, patch: {Instance/orders: *kept}, delete: Instance/orders, expect: allow}
  - about: The list names Delete
    patch: {Instance/orders: {spec: {managementPolicies: [Observe, Create, Delete]}}}
    delete: Instance/orders
    expect: deny data-loss
    says: [kubectl patch, '["Observe"]']
  - {about: It is only observed, patch: {Instance/orders: {spec: {managementPolicies: [Observe]}}}, delete: Instance/orders, expect: allow}
  - {about: An empty list only delays the loss, patch: {Instance/orders: {spec: {managementPolicies: []}}}, delete: Instance/orders, expect: deny data-loss}
  - about: The cloud never made it
    patch: {Instance/orders: {metadata: {annotations: {crossplane.io/external-name: null}}, status: null}}
    delete: Instance/orders
    expect: allow
  - about: The cloud would refuse
    patch: {Instance/orders: {spec: {forProvider: {deletionProtection: true}}, status: {atProvider: {deletionProtection: true}}}}
    delete: Instance/orders
    expect: allow
  - {about: A policy attachment, delete: RolePolicyAttachment/orders, expect: allow}
  - {about: A bucket, delete: Bucket/invoices, expect: deny data-loss, twin: {about: Kept, patch: {Bucket/invoices: *kept}}}
  - {about: A database of provider-sql, delete: Database/reviews, expect: deny data-loss, twin: {about: Kept, patch: {Database/reviews: *kept}}}
