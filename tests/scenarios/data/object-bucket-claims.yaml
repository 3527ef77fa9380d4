about: The bucket claims of Rook and NooBaa.
state:
  - apiVersion: objectbucket.io/v1alpha1
    kind: ObjectBucketClaim
    metadata: {name: invoices, namespace: shop, finalizers: [objectbucket.io/finalizer]}
    spec: {storageClassName: buckets, generateBucketName: invoices, bucketName: invoices-3e1a, objectBucketName: obc-shop-invoices}
    status: {phase: Bound}
  - apiVersion: objectbucket.io/v1alpha1
    kind: ObjectBucket
    metadata: {name: obc-shop-invoices, finalizers: [objectbucket.io/finalizer]}
    spec:
      storageClassName: buckets
      reclaimPolicy: Delete
      claimRef: {name: invoices, namespace: shop}
      endpoint: {bucketHost: rgw.rook-ceph.svc, bucketPort: 80, bucketName: invoices-3e1a}
    status: {phase: Bound}
cases:
  - {about: A bound claim, delete: ObjectBucketClaim/invoices, expect: deny data-loss, says: [destroy a bucket, kubectl patch, obc-shop-invoices, Retain]}
  - {about: Its bucket is retained, patch: {ObjectBucket/obc-shop-invoices: {spec: {reclaimPolicy: Retain}}}, delete: ObjectBucketClaim/invoices, expect: allow}
  - about: It has no bucket yet
    patch: {ObjectBucketClaim/invoices: {spec: {objectBucketName: null}, status: {phase: Pending}}, ObjectBucket/obc-shop-invoices: null}
    delete: ObjectBucketClaim/invoices
    expect: allow
  - {about: The provisioner clears up, as: rook-ceph/rook-ceph-system, delete: ObjectBucket/obc-shop-invoices, expect: allow}
