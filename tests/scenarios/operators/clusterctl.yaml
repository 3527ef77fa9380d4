# Cluster API's clusterctl move. Written from its source: cmd/clusterctl/client/cluster/mover.go.
about: A person moves a cluster that Flux deploys. Each object gets an annotation with an empty value just before its delete.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: fleet, uid: "01837d47"}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: clusters, namespace: flux-system, uid: dbaeb813, creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {prune: true}
    status: {inventory: {entries: [{id: fleet_edge_cluster.x-k8s.io_Cluster}, {id: fleet_edge-workers_cluster.x-k8s.io_MachineDeployment}]}}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: {name: edge, namespace: fleet, uid: c32c1ac8, creationTimestamp: *old, labels: &flux {kustomize.toolkit.fluxcd.io/name: clusters, kustomize.toolkit.fluxcd.io/namespace: flux-system}, finalizers: [cluster.cluster.x-k8s.io]}
    spec: {paused: true}
    status: {phase: Provisioned}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineDeployment
    metadata: {name: edge-workers, namespace: fleet, uid: "873c362c", creationTimestamp: *old, labels: *flux, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: edge, uid: c32c1ac8}]}
    spec: {clusterName: edge, replicas: 3}
cases:
  - about: A child goes first
    patch: {MachineDeployment/edge-workers: &moved {metadata: {annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: ""}}}}
    delete: MachineDeployment/edge-workers
    expect: allow
  - {about: Then the paused Cluster, patch: {MachineDeployment/edge-workers: null, Cluster/edge: *moved}, delete: Cluster/edge, expect: allow}
  - {about: A child that is not being moved, delete: MachineDeployment/edge-workers, expect: deny tracked-object}
