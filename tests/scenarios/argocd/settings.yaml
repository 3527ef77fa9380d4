about: What Argo CD's own configuration changes about a claim.
shared:
  - &cluster {apiVersion: v1, kind: Secret, metadata: {name: cluster, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}}
  # "prod", at https://kubernetes.default.svc and at https://prod.example.
  - &inside {<<: *cluster, data: {name: cHJvZA==, server: aHR0cHM6Ly9rdWJlcm5ldGVzLmRlZmF1bHQuc3Zj}}
  - &outside {<<: *cluster, data: {name: cHJvZA==, server: aHR0cHM6Ly9wcm9kLmV4YW1wbGU=}}
  - &by-name {spec: {destination: {server: null, name: prod}}}
  - &by-url {spec: {destination: {server: "https://prod.example/"}}}
  - &project
    apiVersion: argoproj.io/v1alpha1
    kind: AppProject
    metadata: {name: team, namespace: argocd}
    spec: {destinationServiceAccounts: [{server: "*", namespace: shop, defaultServiceAccount: deployer}, {server: "*", namespace: "*", defaultServiceAccount: "ops:fallback"}]}
  - &entry {kind: ConfigMap, namespace: shop, name: data}
  - &copied {metadata: {annotations: {argocd.argoproj.io/tracking-id: "web:example.com/Parent:shop/main"}}}
  - &release
    apiVersion: v1
    kind: Secret
    metadata: {name: chart.v1, namespace: shop, labels: {owner: helm, name: chart, version: "1", status: deployed}}
    data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}]}}
  - &from-chart
    annotations: {argocd.argoproj.io/tracking-id: null, meta.helm.sh/release-name: chart, meta.helm.sh/release-namespace: shop}
    managedFields: [{manager: argocd-controller, operation: Update}]
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "web:/ConfigMap:shop/data"}}}
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd}
    spec: {project: team, destination: {server: "https://kubernetes.default.svc", namespace: shop}}
    status: {resources: [{<<: *entry, status: Synced}]}
cases:
  - {about: A cluster Secret names this cluster, add: [*inside], patch: {&web Application/web : *by-name}, delete: &data ConfigMap/data, expect: deny tracked-object}
  - {about: It names another, add: [*outside], patch: {*web : *by-name}, delete: *data, expect: allow}
  - {about: A tenant's Secret says nothing of another namespace's app, add: [*inside], patch: {*web : *by-name, Secret/cluster: {metadata: {namespace: shop}}}, delete: *data, expect: allow}
  - {about: Nor does a Secret without the label, add: [*inside], patch: {*web : *by-name, Secret/cluster: {metadata: {labels: null}}}, delete: *data, expect: allow}
  - about: An app outside Argo CD's namespace
    add: [*inside]
    patch: {*web : {<<: *by-name, metadata: {namespace: team}}}
    delete: *data
    expect: deny tracked-object
  - about: An Argo CD that is not where the policy says
    add: [*inside]
    patch: {*web : {<<: *by-name, metadata: &gitops {namespace: gitops}}, Secret/cluster: {metadata: *gitops}}
    delete: *data
    expect: deny tracked-object
  - about: A Secret has given the name in-cluster to another
    add: [*outside]
    patch: {*web : {spec: {destination: {server: null, name: in-cluster}}}, Secret/cluster: {data: {name: aW4tY2x1c3Rlcg==}}}
    delete: *data
    expect: allow
  - {about: Secrets may not be read, add: [*inside], patch: {*web : *by-name}, policy: {readSecrets: false}, delete: *data, expect: allow}
  - about: The policy names it then
    patch: {*web : *by-name}
    policy: {readSecrets: false, argocd: &named {localDestinations: [prod]}}
    delete: *data
    expect: deny tracked-object
    twin: {about: It does not name it, policy: {readSecrets: false}}
  - {about: The policy has its outside address, patch: {*web : *by-url}, policy: &address {argocd: {localDestinations: ["https://prod.example:443"]}}, delete: *data, expect: deny tracked-object}
  - {about: The policy has the address and the app the name, add: [*outside], patch: {*web : *by-name}, policy: *address, delete: *data, expect: deny tracked-object}
  - {about: The policy has the name and the app the address, add: [*outside], patch: {*web : *by-url}, policy: {argocd: *named}, delete: *data, expect: deny tracked-object}
  - {about: The policy names another, patch: {*web : *by-url}, policy: {argocd: *named}, delete: *data, expect: allow}

  - {about: A delete from the UI with an added cluster's credentials, as: kube-system/argocd-manager, delete: *data, expect: allow}
  - {about: As the project's account, add: [*project], as: shop/deployer, delete: *data, expect: allow}
  - {about: As one that the project names with its namespace, add: [*project], as: ops/fallback, delete: *data, expect: allow}
  - {about: That account's namesake, add: [*project], as: ci/deployer, delete: *data, expect: deny tracked-object}
  - {about: Another project's account, add: [*project], patch: {*web : {spec: {project: other}}}, as: shop/deployer, delete: *data, expect: deny tracked-object}

  - {about: An operator's child while the source fails, patch: {*web : &unknown {status: {resources: [{<<: *entry, status: Unknown}]}}, *data : *copied}, delete: *data, expect: allow}
  - about: A StatefulSet's claim that has inherited the tracking label, while the source fails
    patch:
      *web : &failing {status: {resources: [{<<: *entry, status: Unknown, requiresPruning: true}]}}
      *data : {metadata: {annotations: null, labels: &label {app.kubernetes.io/instance: web}, managedFields: [{manager: kube-controller-manager, operation: Update}]}}
    delete: *data
    expect: allow
  - about: What Argo CD has applied under that label, while the source fails
    patch:
      *web : *failing
      *data : {metadata: {annotations: null, labels: *label, managedFields: [{manager: argocd-controller, operation: Update}]}}
    delete: *data
    expect: deny tracked-object
  - {about: The app's own object while a diff fails, patch: {*web : *unknown}, delete: *data, expect: deny tracked-object}
  - {about: The app's own object while the source fails, patch: {*web : {status: {resources: [{<<: *entry, status: Unknown, requiresPruning: true}]}}}, delete: *data, expect: deny tracked-object}
  - {about: An object of the source whose mark was overwritten, patch: {*data : *copied}, delete: *data, expect: deny tracked-object}

  - about: Argo CD's chart tracks by a label of its own, so the app has adopted what a release still lists
    add: [*release]
    patch:
      *web : &pruning {status: {resources: [{<<: *entry, status: OutOfSync, requiresPruning: true}]}}
      *data : {metadata: {<<: *from-chart, labels: {argocd.argoproj.io/instance: web, app.kubernetes.io/instance: chart}}}
    delete: *data
    expect: warn shared-object
  - about: Without that label it has not
    add: [*release]
    patch: {*web : *pruning, *data : {metadata: {<<: *from-chart, labels: {app.kubernetes.io/instance: chart}}}}
    delete: *data
    expect: deny shared-object
