image:
  # Build the image, push it where your nodes can pull it, and name it here.
  repository: gcguard
  # Defaults to the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Written into audit lines, records and alerts, to tell the clusters of a fleet apart.
clusterName: ""

# The policy file, without its apiVersion and kind. Replicas reload it without a restart.
# The registration and RBAC follow it, so change it here and not in the ConfigMap.
policy:
  # enforce, warn or audit. Only enforce ever fails closed.
  mode: enforce
  # A tool that is switched off is not watched. One that is not named here is on: docs/tools.md has them all.
  tools:
    kubevela: true
    helm: true
    flux: true
    argocd: true
    kpt: true
    fluxoperator: true
    kapp: true
    applyset: true
  # true lets gcguard read EVERY SECRET in the cluster: Helm keeps its releases in Secrets, and RBAC cannot grant
  # "every kind but Secrets" for looking into a Namespace. docs/security.md says what false gives up.
  readSecrets: true
  # Saves what is deleted, and keeps volumes that would be wiped. It needs more rights: see docs/undo.md.
  # undo: {enabled: true, keep: 24h}

webhook:
  # Requests in these namespaces, and in gcguard's own, are judged but pass when no replica answers. Only their Pods, and
  # aggregated API servers, may call the webhook. A name may end in *.
  systemNamespaces: [kube-system, kube-public, kube-node-lease]
  # The same for these requesters, besides the control plane and the nodes. A name may end in *.
  systemUsers: []
  # Empty guards every resource. For a cluster that refuses wildcard rules, list the resources of each API group instead, as
  # {"": [configmaps, namespaces], apps: ["*"]}. Nothing else is then guarded. platforms/gke-autopilot.yaml has a full list.
  resources: {}
  # The API groups in which an outage may refuse a request; "" is the core group. A registration cannot leave a group out,
  # so to spare an old aggregated API server, list all the others: docs/outages.md has a command for that.
  failClosedGroups: ["*"]
  # How long the API server waits. gcguard answers within half of it.
  timeoutSeconds: 10
  # A mutating webhook writes on each override who set it. Without it, only `gcguard allow` does.
  signOverrides: true
  annotations: {}

tls:
  # managed: the replicas make and rotate their own certificates.
  # certManager: cert-manager issues them.
  # existing: you supply a Secret.
  source: managed
  managed:
    caValidity: 8760h
    certValidity: 2160h
    # How long a new CA is trusted before it is used, and an old one after.
    caOverlap: 10m
  certManager:
    # An issuer that fills in ca.crt, as {kind: ClusterIssuer, name: internal}. Empty makes a private CA.
    issuerRef: {}
  existing:
    # Holds tls.crt and tls.key, for the name SERVICE.NAMESPACE.svc.
    secretName: ""
    # The PEM certificates of its CA: --set-file tls.existing.caBundle=ca.crt
    caBundle: ""
  # PEM. When set, only clients with a certificate from this CA can call the webhook.
  clientCA: ""

rbac:
  create: true
  # With policy.readSecrets false: more API groups that gcguard may list, to look into Namespaces and CRDs.
  extraGroups: []

serviceAccount:
  create: true
  # Defaults to the release's name.
  name: ""
  annotations: {}

replicas: 2

# For a control plane that cannot reach pod addresses. Needs another ports.webhook, and a node for each replica.
hostNetwork: false
# "[::]" on an IPv6 cluster.
listenAddress: 0.0.0.0
ports:
  # The control plane of a private GKE cluster reaches only 443 and 10250.
  webhook: 10250
  metrics: 8080

# How long a stopping replica keeps answering, while API servers learn that it is leaving.
drainSeconds: 10

# For up to about 100,000 tracked objects. docs/performance.md has the sizes beyond.
resources:
  requests:
    cpu: 50m
    memory: 96Mi
  # No CPU limit: throttling would slow every delete in the cluster.
  limits:
    memory: 512Mi

# Empty makes a PriorityClass just below the system ones.
priorityClassName: ""

# A FlowSchema and a priority level for gcguard's own requests, so that they never queue behind the deletes that it judges.
flowControl:
  enabled: true
  # Its share of each API server's seats. The stock levels have 245 between them.
  shares: 20
  # The lowest number wins. The stock schemas for ServiceAccounts have 900 and 9000.
  precedence: 850

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # NetworkPolicy peers. Empty admits any address, since the API server's is not known here.
  # Besides the control plane, webhookFrom must admit the pods of aggregated API servers: `gcguard status` lists them.
  webhookFrom: []
  metricsFrom: []
  # NetworkPolicy egress rules. Empty leaves egress alone; gcguard calls nothing but the API server.
  egress: []

# Empty spreads replicas over nodes and zones where it can.
topologySpreadConstraints: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

# On OpenShift, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

# warn, info or debug. At debug each review says why it was allowed or refused: see docs/monitoring.md.
logLevel: info
extraArgs: []
fullnameOverride: ""

audit:
  # Keep findings in the cluster as Events and AuditRecords, as well as on stdout.
  record: true
  # An AuditRecord goes this long after its last repeat, or when there are more than maxCount.
  maxAge: 720h
  maxCount: 2000

# The first two need the Prometheus Operator's CRDs. Set labels to what your Prometheus selects.
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    # Alert when the certificate has fewer days left than this.
    certificateDays: 7
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
