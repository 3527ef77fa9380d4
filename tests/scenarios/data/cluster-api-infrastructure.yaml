about: The networks and load balancers of Cluster API's clusters.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: {name: edge, namespace: fleet, uid: c32c1ac8, finalizers: [cluster.cluster.x-k8s.io]}
    spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: edge}}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: AWSCluster
    metadata:
      name: edge
      namespace: fleet
      uid: 90d4a6f1
      finalizers: [awscluster.infrastructure.cluster.x-k8s.io]
      ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: edge, uid: c32c1ac8, controller: true}]
    spec: {region: eu-west-1}
cases:
  - {about: While its Cluster runs, delete: AWSCluster/edge, expect: deny data-loss, says: [destroy a cluster's infrastructure]}
  - about: Another tool manages it
    patch: {AWSCluster/edge: {metadata: {annotations: {cluster.x-k8s.io/managed-by: ""}, finalizers: null}}}
    delete: AWSCluster/edge
    expect: allow
  - about: Another tool has taken it over
    patch: {AWSCluster/edge: {metadata: {annotations: {cluster.x-k8s.io/managed-by: terraform}}}}
    delete: AWSCluster/edge
    expect: allow
  - about: The controller deletes it for a Cluster that is going
    patch: {Cluster/edge: {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}
    as: capi-system/capi-manager
    delete: AWSCluster/edge
    expect: allow
