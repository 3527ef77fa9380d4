about: Config Connector.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: sql.cnrm.cloud.google.com/v1beta1
    kind: SQLInstance
    metadata: {name: orders, namespace: shop, finalizers: &finalizers [cnrm.cloud.google.com/finalizer, cnrm.cloud.google.com/deletion-defender]}
    spec: {resourceID: orders, region: europe-west1, databaseVersion: POSTGRES_17, settings: {tier: db-custom-1-3840}}
    status: {instanceType: CLOUD_SQL_INSTANCE}
  - apiVersion: sql.cnrm.cloud.google.com/v1beta1
    kind: SQLDatabase
    metadata: {name: reviews, namespace: shop, finalizers: *finalizers}
    spec: {instanceRef: {name: orders}}
  - apiVersion: sql.cnrm.cloud.google.com/v1beta1
    kind: SQLUser
    metadata: {name: web, namespace: shop, finalizers: *finalizers}
    spec: {instanceRef: {name: orders}}
  - apiVersion: bigquery.cnrm.cloud.google.com/v1beta1
    kind: BigQueryTable
    metadata: {name: sales, namespace: shop, finalizers: *finalizers}
    spec: {datasetRef: {name: shop}}
shared:
  - &abandon {metadata: {annotations: {cnrm.cloud.google.com/deletion-policy: abandon}}}
cases:
  - {about: A database with no policy, delete: SQLInstance/orders, expect: deny data-loss, says: [destroy a database, kubectl patch, abandon]}
  - {about: It is abandoned, patch: {SQLInstance/orders: *abandon}, delete: SQLInstance/orders, expect: allow}
  - {about: The annotation means nothing on a Namespace, patch: {Namespace/shop: *abandon}, delete: SQLInstance/orders, expect: deny data-loss}
  - about: Any other policy deletes
    patch: {SQLInstance/orders: {metadata: {annotations: {cnrm.cloud.google.com/deletion-policy: none}}}}
    delete: SQLInstance/orders
    expect: deny data-loss
  - {about: No controller has taken it on, patch: {SQLInstance/orders: {metadata: {finalizers: null}}}, delete: SQLInstance/orders, expect: allow}
  - about: The cloud would refuse
    patch: {SQLInstance/orders: {spec: {settings: {deletionProtectionEnabled: true}}}}
    delete: SQLInstance/orders
    expect: allow
  - {about: A read replica, patch: {SQLInstance/orders: {status: {instanceType: READ_REPLICA_INSTANCE}}}, delete: SQLInstance/orders, expect: allow}
  - about: A database on the instance
    delete: SQLDatabase/reviews
    expect: deny data-loss
    twin: {about: Its spec abandons it, patch: {SQLDatabase/reviews: {spec: {deletionPolicy: ABANDON}}}}
  - {about: A user of the instance, delete: SQLUser/web, expect: allow}
  - about: A table
    delete: BigQueryTable/sales
    expect: deny data-loss
    twin: {about: A view, patch: {BigQueryTable/sales: {spec: {view: {query: SELECT 1}}}}}
