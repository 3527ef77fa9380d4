about: COSI's bucket claims.
state:
  - apiVersion: objectstorage.k8s.io/v1alpha1
    kind: BucketClaim
    metadata: {name: invoices, namespace: shop, finalizers: [cosi.objectstorage.k8s.io/bucketclaim-protection]}
    spec: {bucketClassName: standard, protocols: [S3]}
    status: {bucketName: standard-3e1a, bucketReady: true}
  - apiVersion: objectstorage.k8s.io/v1alpha1
    kind: Bucket
    metadata: {name: standard-3e1a, finalizers: [cosi.objectstorage.k8s.io/bucket-protection]}
    spec: {driverName: s3.example.com, bucketClassName: standard, protocols: [S3], deletionPolicy: Delete, bucketClaim: {name: invoices, namespace: shop}}
    status: {bucketID: standard-3e1a, bucketReady: true}
cases:
  - {about: A bound claim, delete: BucketClaim/invoices, expect: deny data-loss, says: [destroy a bucket, kubectl patch, standard-3e1a, Retain]}
  - {about: Its bucket is retained, patch: {Bucket/standard-3e1a: {spec: {deletionPolicy: Retain}}}, delete: BucketClaim/invoices, expect: allow}
  - {about: The driver never made the bucket, patch: {Bucket/standard-3e1a: {status: null}}, delete: BucketClaim/invoices, expect: allow}
  - {about: It is not bound, patch: {BucketClaim/invoices: {status: null}}, delete: BucketClaim/invoices, expect: allow}
