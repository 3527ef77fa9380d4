about: AWS Controllers for Kubernetes.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: rds.services.k8s.aws/v1alpha1
    kind: DBInstance
    metadata: {name: orders, namespace: shop, finalizers: [finalizers.rds.services.k8s.aws/DBInstance]}
    spec: {dbInstanceIdentifier: orders, dbInstanceClass: db.t4g.small, engine: postgres}
    status: {ackResourceMetadata: {arn: "arn:aws:rds:eu-west-1:111122223333:db:orders", ownerAccountID: "111122223333", region: eu-west-1}}
  - apiVersion: rds.services.k8s.aws/v1alpha1
    kind: DBCluster
    metadata: {name: stock, namespace: shop, finalizers: [finalizers.rds.services.k8s.aws/DBCluster]}
    spec: {dbClusterIdentifier: stock, engine: aurora-postgresql}
  - apiVersion: rds.services.k8s.aws/v1alpha1
    kind: DBSubnetGroup
    metadata: {name: private, namespace: shop, finalizers: [finalizers.rds.services.k8s.aws/DBSubnetGroup]}
    spec: {name: private, description: The databases' subnets, subnetIDs: [subnet-0a1b]}
  - apiVersion: dynamodb.services.k8s.aws/v1alpha1
    kind: Table
    metadata: {name: carts, namespace: shop, finalizers: [finalizers.dynamodb.services.k8s.aws/Table]}
    spec: {tableName: carts, attributeDefinitions: [{attributeName: id, attributeType: S}], keySchema: [{attributeName: id, keyType: HASH}]}
shared:
  - &retain {metadata: {annotations: {services.k8s.aws/deletion-policy: retain}}}
  - &retain-rds {metadata: {annotations: {rds.services.k8s.aws/deletion-policy: retain}}}
cases:
  - {about: A database with no policy, delete: DBInstance/orders, expect: deny data-loss, says: [destroy a database, kubectl patch, retain]}
  - {about: It is retained, patch: {DBInstance/orders: *retain}, delete: DBInstance/orders, expect: allow}
  - about: It is read-only, whatever its policy
    patch: {DBInstance/orders: {metadata: {annotations: {services.k8s.aws/read-only: "true", services.k8s.aws/deletion-policy: delete}}}}
    delete: DBInstance/orders
    expect: allow
  - about: It says that it is not read-only
    patch: {DBInstance/orders: {metadata: {annotations: {services.k8s.aws/read-only: "false"}}}}
    delete: DBInstance/orders
    expect: deny data-loss
  - {about: Its Namespace retains for this service, patch: {Namespace/shop: *retain-rds}, delete: DBInstance/orders, expect: allow}
  - {about: That says nothing of another service, patch: {Namespace/shop: *retain-rds}, delete: Table/carts, expect: deny data-loss}
  - {about: The object's annotation means nothing on a Namespace, patch: {Namespace/shop: *retain}, delete: DBInstance/orders, expect: deny data-loss}
  - about: Its Namespace deletes
    patch: {Namespace/shop: {metadata: {annotations: {rds.services.k8s.aws/deletion-policy: delete}}}}
    delete: DBInstance/orders
    expect: deny data-loss
  - about: Its own policy counts over its Namespace's
    patch: {Namespace/shop: *retain-rds, DBInstance/orders: {metadata: {annotations: {services.k8s.aws/deletion-policy: delete}}}}
    delete: DBInstance/orders
    expect: deny data-loss
    says: [kubectl patch]
  - about: The database was there before, so ACK has not taken it on
    patch: {DBInstance/orders: {metadata: {finalizers: null}}}
    delete: DBInstance/orders
    expect: allow
  - {about: AWS would refuse, patch: {DBInstance/orders: {spec: {deletionProtection: true}}}, delete: DBInstance/orders, expect: allow}
  - {about: So it would for a table, patch: {Table/carts: {spec: {deletionProtectionEnabled: true}}}, delete: Table/carts, expect: allow}
  - about: A read replica
    patch: {DBInstance/orders: {status: {readReplicaSourceDBInstanceIdentifier: primary}}}
    delete: DBInstance/orders
    expect: allow
  - {about: An instance of an Aurora cluster, patch: {DBInstance/orders: {spec: {dbClusterIdentifier: stock}}}, delete: DBInstance/orders, expect: allow}
  - {about: The Aurora cluster itself, delete: DBCluster/stock, expect: deny data-loss, twin: {about: Retained, patch: {DBCluster/stock: *retain}}}
  - {about: A subnet group, delete: DBSubnetGroup/private, expect: allow}
