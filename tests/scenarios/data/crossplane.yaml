about: Crossplane's cluster-scoped managed resources.
state:
  - apiVersion: rds.aws.upbound.io/v1beta3
    kind: Instance
    metadata:
      name: orders
      annotations: {crossplane.io/external-name: db-K7QW2M, crossplane.io/external-create-pending: "2025-08-13T12:00:00Z"}
      finalizers: &finalizers [finalizer.managedresource.crossplane.io]
    spec:
      deletionPolicy: Delete
      managementPolicies: ["*"]
      forProvider: {region: eu-west-1, engine: postgres, instanceClass: db.t4g.small}
    status: {atProvider: {id: db-K7QW2M}}
  - apiVersion: s3.aws.upbound.io/v1beta2
    kind: Bucket
    metadata: {name: invoices, annotations: {crossplane.io/external-name: invoices}, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {region: eu-west-1}}
  - apiVersion: s3.aws.upbound.io/v1beta1
    kind: BucketPolicy
    metadata: {name: invoices, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {region: eu-west-1, bucket: invoices, policy: "{}"}}
  - apiVersion: rds.aws.upbound.io/v1beta1
    kind: ClusterInstance
    metadata: {name: reader, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {region: eu-west-1, engine: aurora-postgresql, instanceClass: db.r6g.large}}
  - apiVersion: dynamodb.aws.upbound.io/v1beta2
    kind: Table
    metadata: {name: carts, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {region: eu-west-1}}
  - apiVersion: bigquery.gcp.upbound.io/v1beta2
    kind: Table
    metadata: {name: sales, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {datasetId: shop}}
    status: {atProvider: {type: TABLE}}
  - apiVersion: sql.gcp.upbound.io/v1beta2
    kind: DatabaseInstance
    metadata: {name: stock, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {region: europe-west1, databaseVersion: POSTGRES_17}}
    status: {atProvider: {instanceType: CLOUD_SQL_INSTANCE}}
  - apiVersion: cloudplatform.gcp.upbound.io/v1beta1
    kind: Project
    metadata: {name: shop, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {name: shop, projectId: shop-4711, deletionPolicy: DELETE}}
  - apiVersion: azure.upbound.io/v1beta1
    kind: ResourceGroup
    metadata: {name: shop, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {location: westeurope}}
  - apiVersion: postgresql.sql.crossplane.io/v1alpha1
    kind: Database
    metadata: {name: reviews, annotations: {crossplane.io/external-name: reviews}, finalizers: *finalizers}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"], forProvider: {}}
shared:
  - &orphan {spec: {deletionPolicy: Orphan}}
cases:
  - {about: A database with the default policies, delete: Instance/orders, expect: deny data-loss, says: [destroy a database, kubectl patch, Orphan]}
  - {about: It is orphaned, patch: {Instance/orders: *orphan}, delete: Instance/orders, expect: allow}
  - about: Orphan does not count where the list names Delete
    patch: {Instance/orders: {spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Create, Update, Delete]}}}
    delete: Instance/orders
    expect: deny data-loss
    says: [kubectl patch, '["Observe","Create","Update","LateInitialize"]']
  - about: The patch does not let Crossplane write to what it only observed
    patch: {Instance/orders: {spec: {managementPolicies: [Observe, Delete]}}}
    delete: Instance/orders
    expect: deny data-loss
    says: [kubectl patch, '["Observe"]']
  - about: The list leaves Delete out
    patch: {Instance/orders: {spec: {managementPolicies: [Observe, Create, Update, LateInitialize]}}}
    delete: Instance/orders
    expect: allow
  - {about: It is only observed, patch: {Instance/orders: {spec: {managementPolicies: [Observe]}}}, delete: Instance/orders, expect: allow}
  - {about: An empty list only delays the loss, patch: {Instance/orders: {spec: {managementPolicies: []}}}, delete: Instance/orders, expect: deny data-loss}
  - about: So does a pause
    patch: {Instance/orders: {metadata: {annotations: {crossplane.io/paused: "true"}}}}
    delete: Instance/orders
    expect: deny data-loss
  - {about: No provider has taken it on, patch: {Instance/orders: {metadata: {finalizers: null}}}, delete: Instance/orders, expect: allow}
  - about: The cloud never made it
    patch: {Instance/orders: {metadata: {annotations: {crossplane.io/external-name: null}}, status: null}}
    delete: Instance/orders
    expect: allow
  - about: It has come from a backup, and has no status yet
    patch: {Instance/orders: {status: null}}
    delete: Instance/orders
    expect: deny data-loss
  - about: The cloud would refuse
    patch: {Instance/orders: {spec: {forProvider: {deletionProtection: true}}, status: {atProvider: {deletionProtection: true}}}}
    delete: Instance/orders
    expect: allow
  - about: The protection has not reached the cloud
    patch: {Instance/orders: {spec: {forProvider: {deletionProtection: true}}, status: {atProvider: {deletionProtection: false}}}}
    delete: Instance/orders
    expect: deny data-loss
  - {about: A read replica, patch: {Instance/orders: {status: {atProvider: {replicateSourceDb: primary}}}}, delete: Instance/orders, expect: allow}
  - {about: An instance of an Aurora cluster, delete: ClusterInstance/reader, expect: allow}
  - {about: A bucket, delete: Bucket/invoices, expect: deny data-loss, says: [destroy a bucket], twin: {about: Orphaned, patch: {Bucket/invoices: *orphan}}}
  - {about: The bucket's policy, delete: BucketPolicy/invoices, expect: allow}
  - about: A DynamoDB table
    delete: Table/carts
    expect: deny data-loss
    twin:
      about: Protected
      patch: {Table/carts: {spec: {forProvider: {deletionProtectionEnabled: true}}, status: {atProvider: {deletionProtectionEnabled: true}}}}
  - about: A BigQuery table
    delete: Table/sales
    expect: deny data-loss
    twin: {about: A view, patch: {Table/sales: {status: {atProvider: {type: VIEW}}}}}
  - about: A Cloud SQL instance
    delete: DatabaseInstance/stock
    expect: deny data-loss
    twin: {about: A read replica, patch: {DatabaseInstance/stock: {status: {atProvider: {instanceType: READ_REPLICA_INSTANCE}}}}}
  - {about: A Google Cloud project, delete: Project/shop, expect: deny data-loss, says: [destroy a cloud project]}
  - {about: The provider would abandon it, patch: {Project/shop: {spec: {forProvider: {deletionPolicy: ABANDON}}}}, delete: Project/shop, expect: allow}
  - {about: The provider would refuse, patch: {Project/shop: {spec: {forProvider: {deletionPolicy: PREVENT}}}}, delete: Project/shop, expect: allow}
  - {about: An Azure resource group, delete: ResourceGroup/shop, expect: deny data-loss, twin: {about: Orphaned, patch: {ResourceGroup/shop: *orphan}}}
  - {about: A database of provider-sql, delete: Database/reviews, expect: deny data-loss, twin: {about: Orphaned, patch: {Database/reviews: *orphan}}}
