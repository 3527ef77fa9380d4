about: The built-in guardrail on what the cluster's own access rests on.
shared:
  - &binding {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}
  - &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  - &stock {kubernetes.io/bootstrapping: rbac-defaults}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: aws-auth, namespace: kube-system}}
  - {<<: *binding, metadata: {name: cluster-admin, labels: *stock}}
  - {<<: *binding, metadata: {name: "kubeadm:cluster-admins"}}
  - {<<: *binding, metadata: {name: "kubeadm:node-autoapprove-bootstrap"}}
  - {<<: *binding, metadata: {name: "eks:node-bootstrapper"}}
  - {<<: *binding, metadata: {name: kubelet-bootstrap-node-bootstrapper}}
  - {<<: *binding, metadata: {name: aks-cluster-admin-binding-aad}}
  - {<<: *binding, metadata: {name: "system:kube-scheduler", labels: *stock}}
  - {<<: *binding, metadata: {name: "system:basic-user", labels: *stock}}
  - {<<: *role, metadata: {name: "system:controller:job-controller", labels: *stock}}
  - {<<: *role, metadata: {name: "system:controller:operator-lifecycle-manager"}}
cases:
  - about: Terraform destroys the map of IAM roles
    delete: &aws-auth ConfigMap/aws-auth
    expect: deny protected
    says: [guardrail cluster-access]
    twin: {about: A namesake elsewhere, patch: {*aws-auth : {metadata: {namespace: shop}}}}
  - {about: The guardrail is replaced, policy: {guardrails: [{name: cluster-access, namespaces: [none]}]}, delete: *aws-auth, expect: allow}
  - about: A Kustomization would take it along
    add:
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: access, namespace: flux-system, finalizers: [finalizers.fluxcd.io]}
        spec: {prune: true}
        status: {inventory: {entries: [{id: kube-system_aws-auth__ConfigMap, v: v1}]}}
    patch: &marked {*aws-auth : {metadata: {labels: {kustomize.toolkit.fluxcd.io/name: access, kustomize.toolkit.fluxcd.io/namespace: flux-system}}}}
    delete: Kustomization/access
    expect: deny protected
    says: [guardrail cluster-access]
    twin: {about: It does not prune, patch: {<<: *marked, Kustomization/access: {spec: {prune: false}}}}

  - {about: The stock administrators, delete: ClusterRoleBinding/cluster-admin, expect: deny protected}
  - {about: Those of kubeadm, delete: "ClusterRoleBinding/kubeadm:cluster-admins", expect: deny protected}
  - {about: Hardening as kubeadm's manual has it, delete: "ClusterRoleBinding/kubeadm:node-autoapprove-bootstrap", expect: allow}
  - {about: Hardening the stock bindings, delete: "ClusterRoleBinding/system:basic-user", expect: allow}
  - {about: The scheduler's, delete: "ClusterRoleBinding/system:kube-scheduler", expect: deny protected}
  - {about: A controller's role, delete: "ClusterRole/system:controller:job-controller", expect: deny protected}
  - {about: OLM is uninstalled, delete: "ClusterRole/system:controller:operator-lifecycle-manager", expect: allow}

  - {about: The nodes of EKS, as: ci/deployer, delete: "ClusterRoleBinding/eks:node-bootstrapper", expect: deny protected, twin: {about: EKS asks, as: "eks:addon-manager"}}
  - {about: Those of GKE, delete: ClusterRoleBinding/kubelet-bootstrap-node-bootstrapper, expect: deny protected, twin: {about: GKE asks, as: "system:addon-manager"}}
  - {about: The administrators of AKS, delete: ClusterRoleBinding/aks-cluster-admin-binding-aad, expect: deny protected, twin: {about: AKS asks, as: aksService}}
  - {about: The administrator of k3s is a person, as: "system:admin", delete: ClusterRoleBinding/cluster-admin, expect: deny protected, twin: {about: The API server replaces it, as: "system:apiserver"}}
