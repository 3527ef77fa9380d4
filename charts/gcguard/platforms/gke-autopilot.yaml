# Values for GKE Autopilot. docs/install.md says what is not guarded there.
#
# Autopilot refuses a webhook whose rules can match Nodes, PersistentVolumes, CertificateSigningRequests or TokenReviews, even
# through a wildcard. So this lists everything else. Add the groups of your other CRDs in a values file of your own: Helm merges the two.
webhook:
  resources:
    # Pods and Events are left out because gcguard never judges them.
    "":
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - secrets
      - serviceaccounts
      - services

    # Kubernetes' other groups.
    admissionregistration.k8s.io: ["*"]
    apiextensions.k8s.io: ["*"]
    apiregistration.k8s.io: ["*"]
    apps: ["*"]
    autoscaling: ["*"]
    batch: ["*"]
    certificates.k8s.io: [clustertrustbundles, podcertificaterequests]
    discovery.k8s.io: ["*"]
    flowcontrol.apiserver.k8s.io: ["*"]
    networking.k8s.io: ["*"]
    node.k8s.io: ["*"]
    policy: ["*"]
    rbac.authorization.k8s.io: ["*"]
    resource.k8s.io: ["*"]
    scheduling.k8s.io: ["*"]
    storage.k8s.io: ["*"]
    storagemigration.k8s.io: ["*"]

    # The deploy tools, and Cluster API for the built-in guardrail.
    argoproj.io: ["*"]
    cluster.x-k8s.io: ["*"]
    core.oam.dev: ["*"]
    fluxcd.controlplane.io: ["*"]
    helm.toolkit.fluxcd.io: ["*"]
    kpt.dev: ["*"]
    kustomize.toolkit.fluxcd.io: ["*"]
    source.toolkit.fluxcd.io: ["*"]
