about: COSI's buckets.
state:
  - apiVersion: objectstorage.k8s.io/v1alpha1
    kind: Bucket
    metadata: {name: standard-77c2, finalizers: [cosi.objectstorage.k8s.io/bucket-protection]}
    spec: {driverName: s3.example.com, bucketClassName: standard, protocols: [S3], deletionPolicy: Delete, bucketClaim: {name: photos, namespace: shop}}
    status: {bucketID: standard-77c2, bucketReady: true}
cases:
  - {about: A person deletes a bucket, delete: Bucket/standard-77c2, expect: deny data-loss, says: [destroy a bucket, kubectl patch, Retain]}
  - {about: It is retained, patch: {Bucket/standard-77c2: {spec: {deletionPolicy: Retain}}}, delete: Bucket/standard-77c2, expect: allow}
  - {about: The driver never made it, patch: {Bucket/standard-77c2: {status: null}}, delete: Bucket/standard-77c2, expect: allow}
  - about: It was there before, and is deleted all the same
    patch: {Bucket/standard-77c2: {spec: {existingBucketID: photos}, status: null}}
    delete: Bucket/standard-77c2
    expect: deny data-loss
  - about: The controller passes on the delete of its claim
    as: container-object-storage-system/container-object-storage-controller-sa
    delete: Bucket/standard-77c2
    expect: allow
