about: Rows with `data` in the policy.
at: "2026-03-01T12:00:00Z"
policy:
  kinds:
    - kind: Archive.example.com
      data:
        holds: an archive
        finalizer: example.com/purge
        when: [{if: [{field: spec.onDelete, is: Keep}], then: kept}]
        keep: {spec: {onDelete: Keep}}
    - {kind: Queue.sqs.aws.example.io, data: {holds: a queue, like: crossplane}}
state:
  - {apiVersion: example.com/v1, kind: Archive, metadata: {name: invoices, namespace: shop, finalizers: [example.com/purge]}, spec: {onDelete: Purge}}
  - apiVersion: sqs.aws.example.io/v1
    kind: Queue
    metadata: {name: jobs, finalizers: [finalizer.managedresource.crossplane.io], annotations: {crossplane.io/external-name: jobs}}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"]}
  - apiVersion: s3.aws.upbound.io/v1beta2
    kind: Bucket
    metadata: {name: cache, labels: {tier: cache}, finalizers: [finalizer.managedresource.crossplane.io], annotations: {crossplane.io/external-name: cache}}
    spec: {deletionPolicy: Delete, managementPolicies: ["*"]}
cases:
  - about: A kind of one's own
    delete: Archive/invoices
    expect: deny data-loss
    says: [would destroy an archive. To keep it, '{"spec":{"onDelete":"Keep"}}']
    twin: {about: It is kept, patch: {Archive/invoices: {spec: {onDelete: Keep}}}}
  - {about: Without its finalizer, patch: {Archive/invoices: {metadata: {finalizers: null}}}, delete: Archive/invoices, expect: allow}
  - {about: With no row, policy: {}, delete: Archive/invoices, expect: allow}
  - about: One more kind of a built-in family
    delete: Queue/jobs
    expect: deny data-loss
    says: [would destroy a queue]
    twin: {about: It is kept, patch: {Queue/jobs: {spec: {deletionPolicy: Orphan}}}}
  - {about: A built-in kind, delete: Bucket/cache, expect: deny data-loss}
  - about: A row that replaces the built-in one
    policy: {kinds: [{kind: Bucket.s3.aws.upbound.io, replace: true}]}
    delete: Bucket/cache
    expect: allow
  - about: A clause for its whole group
    policy: {kinds: [{kind: "*.s3.aws.upbound.io", data: {when: [{if: [{label: tier, is: cache}], then: kept}]}}]}
    delete: Bucket/cache
    expect: allow
  - about: A mark
    policy: {kinds: [{kind: Bucket.s3.aws.upbound.io, marks: [{declares: scratch, labels: {tier: cache}}]}]}
    delete: Bucket/cache
    expect: allow
