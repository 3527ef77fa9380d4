about: The claims of Argo CD Applications.
shared:
  - &entry {version: v1, kind: ConfigMap, namespace: shop, name: data, status: Synced}
  - &running {status: {operationState: {phase: Running}}}
  - &dropped {status: {resources: [{<<: *entry, status: OutOfSync, requiresPruning: true}]}}
  - &labelled {metadata: {annotations: null, labels: {app.kubernetes.io/instance: web}}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "web:/ConfigMap:shop/data"}}}
  - &app
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd}
    spec: {destination: {server: "https://kubernetes.default.svc"}}
    status: {resources: [*entry]}
cases:
  - {about: In the app's resources, delete: &data ConfigMap/data, expect: deny tracked-object, says: [Argo CD Application argocd/web, sync with pruning]}
  - {about: A destination by name, patch: {&web Application/web : {spec: {destination: {server: null, name: in-cluster}}}}, delete: *data, expect: deny tracked-object}
  - {about: A remote destination, patch: {*web : {spec: {destination: {server: "https://edge.example"}}}}, delete: *data, expect: allow}
  - {about: A remote destination by name, patch: {*web : {spec: {destination: {server: null, name: edge}}}}, delete: *data, expect: allow}
  - {about: It requires pruning, patch: {*web : *dropped}, delete: *data, expect: allow}
  - {about: A hook, patch: {*web : {status: {resources: [{<<: *entry, hook: true}]}}}, delete: *data, expect: allow}
  - {about: A copy with no status, patch: {*web : {status: {resources: [{<<: *entry, status: ""}]}}}, delete: *data, expect: allow}
  - {about: The app is deleting, patch: {*web : &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}, delete: *data, expect: allow}
  - {about: A sync is ahead of the report, patch: {*web : *running}, as: &argo argocd/argocd-application-controller, delete: *data, expect: allow}
  - {about: A sync has only been asked for, patch: {*web : {operation: {sync: {}}}}, as: *argo, delete: *data, expect: allow}
  - {about: A person during a sync, patch: {*web : *running}, delete: *data, expect: deny tracked-object}
  - {about: The controller with no operation, as: *argo, delete: *data, expect: deny tracked-object}
  - {about: A delete from the UI, as: argocd/argocd-server, delete: *data, expect: allow}
  - {about: A sync under label tracking, patch: {*web : *running, *data : *labelled}, as: *argo, delete: *data, expect: allow}
  - {about: A chart's own instance label is no mark, patch: {*web : *running, *data : {metadata: {annotations: null, labels: {app.kubernetes.io/instance: chart}}}}, as: *argo, delete: *data, expect: allow}
  - about: Nor is it one when a release of that name still lists the object
    add:
      - apiVersion: v1
        kind: Secret
        metadata: {name: chart.v1, namespace: shop, labels: {owner: helm, name: chart, version: "1", status: deployed}}
        data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}]}}
    patch: {*web : *running, *data : {metadata: {annotations: null, labels: {app.kubernetes.io/instance: chart}}}}
    as: *argo
    delete: *data
    expect: allow
  - about: A sync of an app in another namespace
    patch: {*web : {<<: *running, metadata: {namespace: team}}, *data : &in-team {metadata: {annotations: {argocd.argoproj.io/tracking-id: "team_web:/ConfigMap:shop/data"}}}}
    as: *argo
    delete: *data
    expect: allow
  - {about: A sync of that app's namesake, patch: {*web : *running, *data : *in-team}, as: *argo, delete: *data, expect: deny tracked-object}

  - about: A prune of what another app wants
    add: [&second {<<: *app, metadata: {name: api, namespace: argocd}}]
    patch: {*web : *dropped, *data : {metadata: {annotations: {argocd.argoproj.io/sync-options: Replace=true}}}}
    as: *argo
    delete: *data
    expect: deny shared-object
    says: [sync the new owner first, "sync-options=Replace=true,Prune=false"]
  - about: The same under label tracking, while the other app syncs
    add: [*second]
    patch: {*web : *dropped, *data : *labelled, Application/api: *running}
    as: *argo
    delete: *data
    expect: deny shared-object
  - {about: A deleting app takes what another wants, add: [*second], patch: {*web : *gone}, as: *argo, delete: *data, expect: deny shared-object, says: [Delete=false]}
  - about: The other app refuses to sync while the old mark stands
    add: [*second]
    patch: {*web : *dropped, Application/api: {spec: {syncPolicy: {syncOptions: [FailOnSharedResource=true]}}}}
    as: *argo
    delete: *data
    expect: warn shared-object
  - about: The app of apps has dropped the app
    add: [*second]
    patch: {Application/api: {status: {resources: [{group: argoproj.io, kind: Application, namespace: argocd, name: web, requiresPruning: true}]}}}
    delete: *data
    expect: allow
  - about: Four of five objects require pruning, and hooks do not count
    patch:
      *web :
        status: &most
          resources:
            - &pruned {<<: *entry, requiresPruning: true}
            - {<<: *pruned, name: a}
            - {<<: *pruned, name: b}
            - {<<: *pruned, name: c}
            - {<<: *entry, name: d}
            - {<<: *entry, name: e, hook: true}
    delete: *data
    expect: deny mass-prune
    owners: [web dropping]
  - {about: The same while the app is deleting, patch: {*web : {<<: *gone, status: *most}}, delete: *data, expect: allow}
