about: A controller deletes what it never wrote.
shared:
  - &maker {manager: cert-manager, operation: Update}
  - &flux-marks {metadata: {labels: {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: flux-system}}}
state:
  - {apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: shop, labels: {app.kubernetes.io/instance: web}, managedFields: [*maker]}}
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd}
    spec: {destination: {name: in-cluster}}
    status: {resources: [{kind: Secret, namespace: shop, name: tls, status: OutOfSync, requiresPruning: true}]}
cases:
  - {about: It has a copy of the tracking label, as: &argo argocd/argocd-application-controller, delete: &tls Secret/tls, expect: deny foreign-prune, says: [made by cert-manager, Prune=false]}
  - {about: The policy has it warn, policy: {rules: {foreign-prune: warn}}, as: *argo, delete: *tls, expect: warn foreign-prune}
  - {about: Argo CD has adopted it, patch: {*tls : {metadata: {managedFields: [*maker, {manager: argocd-controller, operation: Update}]}}}, as: *argo, delete: *tls, expect: allow}
  - {about: From the UI, as: argocd/argocd-server, delete: *tls, expect: allow}
  - {about: With no managedFields, patch: {*tls : {metadata: {managedFields: null}}}, as: *argo, delete: *tls, expect: allow}
  - {about: It was restored from a backup, patch: {*tls : {metadata: {managedFields: [{manager: velero-server, operation: Update}]}}}, as: *argo, delete: *tls, expect: allow}
  - {about: A hook's place is cleared, patch: {*tls : {metadata: {annotations: {helm.sh/hook: pre-install}}}}, as: *argo, delete: *tls, expect: allow}
  - about: It is adopted by force
    patch: {&app Application/web : {operation: {sync: {syncStrategy: {apply: {force: true}}}}, status: {resources: [{kind: Secret, namespace: shop, name: tls, status: OutOfSync}]}}}
    as: *argo
    delete: *tls
    expect: allow
  - {about: Flux, patch: {*app : null, *tls : *flux-marks}, as: &flux flux-system/kustomize-controller, delete: *tls, expect: deny foreign-prune}
  - about: Flux has adopted it
    patch: {*app : null, *tls : {metadata: {labels: {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: flux-system}, managedFields: [*maker, {manager: kustomize-controller, operation: Apply}]}}}
    as: *flux
    delete: *tls
    expect: allow
