about: An owner deletes what a successor is about to take.
at: "2026-03-01T12:00:10Z"
shared:
  - &going {deletionTimestamp: "2026-03-01T12:00:00Z"}
  - &young {creationTimestamp: "2026-03-01T12:00:00Z"}
  - &long-ago "2026-03-01T11:45:00Z"
  - &flux {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
  - &spec {prune: true, path: ./apps/shop, sourceRef: {kind: GitRepository, name: fleet}}
  - &renamed
    - {<<: *flux, metadata: {<<: *going, name: old, namespace: flux-system}, spec: *spec, status: {inventory: {entries: [{id: shop_data__ConfigMap}]}}}
    - {<<: *flux, metadata: {<<: *young, name: new, namespace: flux-system}, spec: {<<: *spec, path: apps/shop/}}
  - &app {apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {source: {repoURL: https://git.example.com/fleet, path: shop}, destination: {name: in-cluster, namespace: shop}}}
  - &old {<<: *app, metadata: {<<: *going, name: old, namespace: argocd}, status: {resources: [{kind: ConfigMap, namespace: shop, name: data, status: Synced}]}}
  - &new {<<: *app, metadata: {<<: *young, name: new, namespace: argocd}}
  - &child {group: argoproj.io, kind: Application, namespace: argocd, status: OutOfSync}
  - &dropped {<<: *child, name: old, requiresPruning: true}
  - &root {<<: *app, metadata: {name: root, namespace: argocd}, spec: {destination: {name: in-cluster}}, status: {resources: [*dropped, {<<: *child, name: new}]}}
  - &revision {apiVersion: v1, kind: Secret}
  - &releases
    - {<<: *revision, metadata: {name: old.v1, namespace: shop, labels: {owner: helm, name: old, version: "1", status: uninstalling}}, data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}]}}}
    - {<<: *revision, metadata: {name: new.v1, namespace: shop, labels: {owner: helm, name: new, version: "1", status: deployed}}, data: {release: {manifest: []}}}
  - &marks {meta.helm.sh/release-name: new, meta.helm.sh/release-namespace: shop}
  - &writer {manager: kubectl-annotate, operation: Update, time: *long-ago, fieldsV1: {"f:metadata": {"f:annotations": {"f:meta.helm.sh/release-name": {}}}}}
  - &annotated {metadata: {annotations: *marks, managedFields: [{manager: helm, operation: Update}, *writer]}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop}}
cases:
  - {about: A renamed Kustomization, add: *renamed, as: &kustomize flux-system/kustomize-controller, delete: &data ConfigMap/data, expect: deny handover, says: [Flux Kustomization flux-system/new is about to apply]}
  - {about: The policy has it warn, add: *renamed, policy: {rules: {handover: warn}}, as: *kustomize, delete: *data, expect: warn handover}
  - {about: The successor has applied and does not want it, add: *renamed, patch: {&next Kustomization/new : {status: {lastAppliedRevision: main}}}, as: *kustomize, delete: *data, expect: allow}
  - {about: Its path is another, add: *renamed, patch: {*next : {spec: {path: apps/blog}}}, as: *kustomize, delete: *data, expect: allow}
  - {about: Its target is another, add: *renamed, patch: {*next : {spec: {targetNamespace: staging}}}, as: *kustomize, delete: *data, expect: allow}
  - {about: It is suspended, add: *renamed, patch: {*next : {spec: {suspend: true}}}, as: *kustomize, delete: *data, expect: allow}
  - {about: It has been failing for long, add: *renamed, patch: {*next : {metadata: {creationTimestamp: *long-ago}}}, as: *kustomize, delete: *data, expect: allow}
  - {about: Time is up, add: *renamed, patch: {Kustomization/old: &late {metadata: {deletionTimestamp: *long-ago}}}, as: *kustomize, delete: *data, expect: allow}
  - {about: The policy gives more time, add: *renamed, patch: {Kustomization/old: *late}, policy: {handover: {minutes: 30}}, as: *kustomize, delete: *data, expect: deny handover}

  - {about: A renamed Application, add: [*old, *new], as: &argo argocd/argocd-application-controller, delete: *data, expect: deny handover}
  - {about: Its successor has synced, add: [*old, {<<: *new, status: {operationState: {phase: Succeeded}}}], as: *argo, delete: *data, expect: allow}
  - {about: Its parent has yet to make the successor, add: [*old, *root], as: *argo, delete: *data, expect: deny handover, says: [has yet to make]}
  - {about: That is in a later wave, add: [*old, *root], patch: {Application/old: *late}, as: *argo, delete: *data, expect: allow}
  - {about: Its parent makes none, add: [*old, {<<: *root, status: {resources: [*dropped]}}], as: *argo, delete: *data, expect: allow}

  - {about: Annotated for another release, add: *releases, patch: {*data : *annotated}, delete: *data, expect: deny handover, says: [is annotated for Helm release shop/new]}
  - {about: There is no such release, add: *releases, patch: {*data : *annotated, Secret/new.v1: null}, delete: *data, expect: allow}
  - {about: It has been uninstalled, add: *releases, patch: {*data : *annotated, Secret/new.v1: {metadata: {labels: {status: uninstalled}}}}, delete: *data, expect: allow}
  - {about: That release once had it, add: *releases, patch: {*data : {metadata: {annotations: *marks, managedFields: [{<<: *writer, manager: helm}]}}}, delete: *data, expect: allow}
  - {about: It was annotated days ago, add: *releases, patch: {*data : {metadata: {annotations: *marks, managedFields: [{<<: *writer, time: "2026-02-20T12:00:00Z"}]}}}, delete: *data, expect: allow}
  - {about: Helm alone has written it, add: *releases, patch: {*data : {metadata: {annotations: *marks, managedFields: [{manager: helm, operation: Update}]}}}, delete: *data, expect: allow}
