about: A cloud's snapshots, which a job makes each night.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: ec2.aws.upbound.io/v1beta1
    kind: EBSSnapshot
    metadata: {name: monday, creationTimestamp: "2026-02-23T01:00:00Z", finalizers: [finalizer.managedresource.crossplane.io]}
  - apiVersion: ec2.aws.upbound.io/v1beta1
    kind: EBSSnapshot
    metadata: {name: sunday, creationTimestamp: "2026-03-01T01:00:00Z", finalizers: [finalizer.managedresource.crossplane.io]}
cases:
  - about: A person deletes one
    delete: EBSSnapshot/monday
    expect: deny data-loss
    twin: {about: The job's retention, as: backups/nightly}
