about: Cluster API's node pools, of which a cluster must keep one.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineDeployment
    metadata: {name: edge-small, namespace: fleet, labels: &edge {cluster.x-k8s.io/cluster-name: edge}, finalizers: [cluster.x-k8s.io/machinedeployment]}
    spec: &spec
      clusterName: edge
      replicas: 3
      selector: {matchLabels: *edge}
      template: &template
        spec:
          clusterName: edge
          bootstrap: {dataSecretName: join}
          infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: small}
  - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: edge-large, namespace: fleet, labels: *edge}, spec: *spec}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachinePool
    metadata: {name: lab, namespace: fleet, labels: {cluster.x-k8s.io/cluster-name: lab}, finalizers: [machinepool.cluster.x-k8s.io]}
    spec: {clusterName: lab, replicas: 2, template: *template}
shared:
  - &in-topology {MachineDeployment/edge-large: null, MachineDeployment/edge-small: {metadata: {labels: {topology.cluster.x-k8s.io/owned: ""}}}}
cases:
  - {about: The last pool, patch: {MachineDeployment/edge-large: null}, delete: MachineDeployment/edge-small, expect: deny data-loss, says: [destroy a node pool]}
  - {about: Another stays, delete: MachineDeployment/edge-small, expect: allow}
  - about: The other is going already
    patch: {MachineDeployment/edge-large: {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z", finalizers: [cluster.x-k8s.io/machinedeployment]}}}
    delete: MachineDeployment/edge-small
    expect: deny data-loss
  - {about: The other has no machines, patch: {MachineDeployment/edge-large: {spec: {replicas: 0}}}, delete: MachineDeployment/edge-small, expect: deny data-loss}
  - about: The other is of another cluster
    patch: {MachineDeployment/edge-large: {metadata: {labels: {cluster.x-k8s.io/cluster-name: core}}}}
    delete: MachineDeployment/edge-small
    expect: deny data-loss
  - {about: The last pool has been taken out of the topology, patch: *in-topology, as: capi-system/capi-manager, delete: MachineDeployment/edge-small, expect: allow}
  - {about: A person deletes that pool, patch: *in-topology, delete: MachineDeployment/edge-small, expect: deny data-loss}
  - about: The only MachinePool
    delete: MachinePool/lab
    expect: deny data-loss
    twin: {about: It has been scaled to nothing, patch: {MachinePool/lab: {spec: {replicas: 0}}}}
