about: Cluster API's clusters and control planes.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: {name: edge, namespace: fleet, uid: c32c1ac8, finalizers: [cluster.cluster.x-k8s.io]}
    spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: edge}}
    status: {phase: Provisioned}
  - apiVersion: controlplane.cluster.x-k8s.io/v1beta2
    kind: KubeadmControlPlane
    metadata:
      name: edge
      namespace: fleet
      uid: 4be07d15
      finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
      ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: edge, uid: c32c1ac8, controller: true}]
    spec:
      replicas: 3
      version: v1.34.1
      machineTemplate: {spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: edge-2}}}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: AWSMachineTemplate
    metadata: {name: edge-1, namespace: fleet, labels: {topology.cluster.x-k8s.io/owned: ""}}
    spec: {template: {spec: {instanceType: m6i.large}}}
shared:
  - &moved {metadata: {annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: ""}}}
cases:
  - {about: A Cluster meets the built-in guardrail first, delete: Cluster/edge, expect: deny protected}
  - about: Where a policy has replaced that guardrail
    policy: {guardrails: [{name: cluster-api, kinds: [ClusterClass.cluster.x-k8s.io]}]}
    delete: Cluster/edge
    expect: deny data-loss
    says: [destroy a cluster]
    twin: {about: clusterctl has moved it, patch: {KubeadmControlPlane/edge: null, Cluster/edge: *moved}}
  - {about: clusterctl has moved it, patch: {KubeadmControlPlane/edge: null, Cluster/edge: *moved}, delete: Cluster/edge, expect: allow}
  - {about: Its control plane, delete: KubeadmControlPlane/edge, expect: deny data-loss, says: [destroy a control plane]}
  - {about: clusterctl has moved that, patch: {KubeadmControlPlane/edge: *moved}, delete: KubeadmControlPlane/edge, expect: allow}
  - {about: A pause only delays the loss, patch: {Cluster/edge: {spec: {paused: true}}}, delete: KubeadmControlPlane/edge, expect: deny data-loss}
  - about: The controller deletes the control plane of a Cluster that is going
    patch: {Cluster/edge: {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}
    as: capi-system/capi-manager
    delete: KubeadmControlPlane/edge
    expect: allow
  - {about: A ClusterClass rotates a template, as: capi-system/capi-manager, delete: AWSMachineTemplate/edge-1, expect: allow}
