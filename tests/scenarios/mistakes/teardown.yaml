about: A parent deletes its children. A small limit stands in for many of them.
policy: {massTeardown: {minApps: 2}, workloadLoss: {minApps: 2}}
shared:
  - &web {apiVersion: apps/v1, kind: Deployment, status: {readyReplicas: 1}}
  - &app {apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {destination: {name: in-cluster}}}
  - &meta {namespace: argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}
  - &owned {metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: fleet, uid: fleet, controller: true}]}}
  - &set {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: fleet, namespace: argocd, uid: fleet}, spec: {generators: [{list: {}}]}}
  - &in-set {Application/a: *owned, Application/b: *owned}
  - &workload {group: apps, kind: Deployment, namespace: shop, status: Synced}
  - &child {group: argoproj.io, kind: Application, namespace: argocd, status: OutOfSync, requiresPruning: true}
  - &space {kind: Namespace, name: shop, status: OutOfSync, requiresPruning: true}
  - &root {<<: *app, metadata: {<<: *meta, name: root}, status: {resources: [{<<: *child, name: a}, {<<: *child, name: b}, *space]}}
  - &kept {<<: *child, requiresPruning: false, status: Synced}
  - &flux {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {prune: true}}
  - &applying {type: Reconciling, status: "True", reason: Progressing}
  - &kustomization
    <<: *flux
    metadata: {name: root, namespace: flux-system}
    status: {conditions: [*applying], inventory: {entries: [{id: argocd_a_argoproj.io_Application}, {id: argocd_b_argoproj.io_Application}]}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {<<: *web, metadata: {name: a, namespace: shop, uid: web-a}}
  - {<<: *web, metadata: {name: b, namespace: shop, uid: web-b}}
  - {<<: *app, metadata: {<<: *meta, name: a, uid: a}, status: {resources: [{<<: *workload, name: a}]}}
  - {<<: *app, metadata: {<<: *meta, name: b, uid: b}, status: {resources: [{<<: *workload, name: b}]}}
cases:
  - about: A set's first try
    add: [*set]
    patch: *in-set
    as: &generator argocd/argocd-applicationset-controller
    delete: &a Application/a
    expect: deny mass-teardown
    says: ["ApplicationSet argocd/fleet, which has 2 apps", Deployment shop/a would go, first try]
  - {about: The policy has it warn, add: [*set], patch: *in-set, policy: {rules: {mass-teardown: warn}, massTeardown: {minApps: 2}}, as: *generator, delete: *a, expect: warn mass-teardown}
  - {about: The set is too small for any plan to be large, add: [*set], patch: *in-set, policy: {}, as: *generator, delete: *a, expect: allow}
  - {about: A person deletes one, add: [*set], patch: *in-set, delete: *a, expect: allow}
  - {about: The set follows pull requests, add: [{<<: *set, spec: {generators: [{matrix: {generators: [{list: {}}, {pullRequest: {}}]}}]}}], patch: *in-set, as: *generator, delete: *a, expect: allow}
  - {about: The set is being deleted, add: [*set], patch: {<<: *in-set, ApplicationSet/fleet: &going {metadata: {deletionTimestamp: "2026-03-01T12:00:00Z"}}}, as: *generator, delete: *a, expect: allow}
  - {about: The app preserves its resources, add: [*set], patch: {<<: *in-set, Application/a: {metadata: {finalizers: null}}}, as: *generator, delete: *a, expect: allow}
  - {about: Its workload has a keep mark, add: [*set], patch: {<<: *in-set, Deployment/a: {metadata: {annotations: {argocd.argoproj.io/sync-options: Delete=false}}}}, as: *generator, delete: *a, expect: allow}
  - about: The app is in another cluster
    add: [*set]
    patch: {Application/a: {<<: *owned, spec: {destination: {name: edge}}}, Application/b: *owned}
    as: *generator
    delete: *a
    expect: deny mass-teardown
  - about: The app is being renamed
    add: [*set, {<<: *app, metadata: {<<: *meta, name: new}, spec: &source {source: {repoURL: https://git.example.com/fleet, path: a}, destination: {name: in-cluster}}}]
    patch: {Application/a: {<<: *owned, spec: *source}, Application/b: *owned}
    as: *generator
    delete: *a
    expect: allow

  - {about: A Kustomization's first try, add: [*kustomization], as: &kustomize flux-system/kustomize-controller, delete: *a, expect: deny mass-teardown, says: [passes unaided]}
  - {about: One that is being deleted, add: [*kustomization], patch: {Kustomization/root: *going}, as: *kustomize, delete: *a, expect: allow}

  - {about: An app of apps drops both, add: [*root], as: &controller argocd/argocd-application-controller, delete: *a, expect: deny mass-teardown, says: [at least 2 apps]}
  - about: Their Namespace waits with them
    add: [*root]
    as: *controller
    delete: &shop Namespace/shop
    expect: deny mass-teardown
    twin: {about: The apps and their workloads have gone, patch: {Application/a: null, Application/b: null, Deployment/a: null, Deployment/b: null, Application/root: {status: {resources: [*space]}}}}
  - {about: It drops one and is not held, add: [{<<: *root, status: {resources: [{<<: *child, name: a}, {<<: *kept, name: b}]}}], as: *controller, delete: *a, expect: allow}
  - about: It renames both
    add: [{<<: *root, status: {resources: [{<<: *child, name: a}, {<<: *child, name: b}, {<<: *kept, name: c, status: OutOfSync}, {<<: *kept, name: d, status: OutOfSync}]}}]
    as: *controller
    delete: *a
    expect: allow

  - {about: A person deletes the set, add: [*set], patch: *in-set, delete: &fleet ApplicationSet/fleet, expect: deny workload-loss, says: ["2 running apps: Argo CD Application argocd/a and Argo CD Application argocd/b"]}
  - about: A person deletes a parent that also has its children's Namespace
    add: [{<<: *root, status: {resources: [{kind: Namespace, name: shop, status: Synced}, {<<: *kept, name: a}, {<<: *kept, name: b}]}}]
    delete: Application/root
    expect: deny workload-loss
    says: [2 running apps]
    twin: {about: Neither app runs, patch: {Deployment/a: {status: null}, Deployment/b: {status: null}}}
  - {about: One of its apps does not run, add: [*set], patch: {<<: *in-set, Deployment/b: &idle {status: null}}, delete: *fleet, expect: allow}
  - {about: The delete orphans, add: [*set], patch: *in-set, request: {options: {propagationPolicy: Orphan}}, delete: *fleet, expect: allow}
  - {about: Its apps are in an ephemeral namespace, add: [*set], patch: {<<: *in-set, *shop : {metadata: {labels: {gcguard.dev/ephemeral: "true"}}}}, delete: *fleet, expect: allow}
  - {about: It takes more than a budget at once, add: [*set], patch: *in-set, policy: {deleteBudget: {apps: 1}}, delete: *fleet, expect: deny delete-budget, says: [2 running apps for alice]}
  - {about: It takes just the budget, add: [*set], patch: *in-set, policy: {deleteBudget: {apps: 2}}, delete: *fleet, expect: allow}
