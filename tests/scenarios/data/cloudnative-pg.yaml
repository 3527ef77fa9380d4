about: CloudNativePG's databases, which are dropped only where they say so.
state:
  - apiVersion: postgresql.cnpg.io/v1
    kind: Database
    metadata: {name: orders, namespace: shop, finalizers: [cnpg.io/deleteDatabase]}
    spec: {name: orders, owner: web, cluster: {name: db}, ensure: present, databaseReclaimPolicy: delete}
    status: {applied: true, observedGeneration: 1}
  - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: nightly, namespace: shop}, spec: {cluster: {name: db}}, status: {phase: completed}}
cases:
  - {about: It would be dropped, delete: Database/orders, expect: deny data-loss, says: [destroy a database, kubectl patch, retain]}
  - {about: The default, patch: {Database/orders: {spec: {databaseReclaimPolicy: retain}}}, delete: Database/orders, expect: allow}
  - {about: It has been dropped already, patch: {Database/orders: {spec: {ensure: absent}}}, delete: Database/orders, expect: allow}
  - about: That drop has failed
    patch: {Database/orders: {spec: {ensure: absent}, status: {applied: false}}}
    delete: Database/orders
    expect: deny data-loss
  - {about: Its cluster has gone, patch: {Database/orders: {metadata: {finalizers: null}}}, delete: Database/orders, expect: allow}
  - {about: A Backup is only a record, delete: Backup/nightly, expect: allow}
