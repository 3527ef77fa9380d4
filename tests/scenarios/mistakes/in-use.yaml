about: An owner prunes what a wanted workload or binding still names.
shared:
  - &marks {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}
  - &meta {name: it, namespace: shop, annotations: *marks}
  - &users
    - &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}
    - &binding {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}}
  - &labels {owner: helm, name: web}
  - &no-helm {Secret/web.v1: null, Secret/web.v2: null}
  - &entry {namespace: shop, status: Synced}
  - &dropped {<<: *entry, kind: ConfigMap, name: it, status: OutOfSync, requiresPruning: true}
  - &app
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd}
    spec: {destination: {name: in-cluster}}
    status: {resources: [*dropped, {<<: *entry, group: apps, kind: Deployment, name: web}]}
  - &kustomization
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: web, namespace: flux-system}
    spec: {prune: true}
    status:
      conditions: [{type: Reconciling, status: "True", reason: Progressing}]
      inventory: {entries: [{id: shop_it__ConfigMap}, {id: shop_it__PersistentVolumeClaim}, {id: shop_web_apps_Deployment}]}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: *meta}
  - {apiVersion: v1, kind: Secret, metadata: *meta}
  - {apiVersion: v1, kind: ServiceAccount, metadata: *meta}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: *meta}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: *meta}
  - {<<: *binding, metadata: {<<: *meta, name: web}, roleRef: {kind: Role, name: it}}
  - <<: *web
    metadata: {<<: *meta, name: web}
    spec:
      template:
        spec:
          serviceAccountName: it
          volumes: [{persistentVolumeClaim: {claimName: it}}]
          containers: [{envFrom: [{configMapRef: {name: it}}], env: [{name: A, valueFrom: {secretKeyRef: {name: it, key: a}}}]}]
  - apiVersion: v1
    kind: Secret
    metadata: {name: web.v1, namespace: shop, labels: {<<: *labels, version: "1", status: deployed}}
    data:
      release:
        manifest:
          - *web
          - *binding
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: it}}
          - {apiVersion: v1, kind: Secret, metadata: {name: it}}
          - {apiVersion: v1, kind: ServiceAccount, metadata: {name: it}}
          - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: it}}
          - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: it}}
  - {apiVersion: v1, kind: Secret, metadata: {name: web.v2, namespace: shop, labels: {<<: *labels, version: "2", status: pending-upgrade}}, data: {release: {manifest: *users}}}
cases:
  - {about: A ConfigMap, delete: &map ConfigMap/it, expect: deny in-use, says: [Helm release shop/web is pruning ConfigMap shop/it, Deployment shop/web]}
  - {about: A Secret, delete: &secret Secret/it, expect: deny in-use}
  - about: A ServiceAccount
    delete: ServiceAccount/it
    expect: deny in-use
    twin: {about: The workload has another now, patch: {Deployment/web: {spec: {template: {spec: {serviceAccountName: it-2}}}}}}
  - about: A PVC
    delete: &claim PersistentVolumeClaim/it
    expect: deny in-use
    twin: {about: The workload mounts it no longer, patch: {Deployment/web: {spec: {template: {spec: {volumes: null}}}}}}
  - {about: A role, delete: &role Role/it, expect: deny in-use, says: [RoleBinding shop/web]}
  - {about: The policy has it warn, policy: {rules: {in-use: warn}}, delete: *map, expect: warn in-use}
  - {about: The binding is to a cluster role of that name, patch: {RoleBinding/web: {roleRef: {kind: ClusterRole}}}, delete: *role, expect: allow}
  - {about: The template names its successor, patch: {&user Deployment/web : {spec: {template: {spec: {containers: [{envFrom: [{configMapRef: {name: it-2}}]}]}}}}}, delete: *map, expect: allow}
  - {about: The reference is optional, patch: {*user : {spec: {template: {spec: {containers: [{envFrom: [{configMapRef: {name: it, optional: true}}]}]}}}}}, delete: *map, expect: allow}
  - {about: A volume, patch: {*user : {spec: {template: {spec: {containers: null, volumes: [{secret: {secretName: it}}]}}}}}, delete: *secret, expect: deny in-use}
  - {about: A projected volume, patch: {*user : {spec: {template: {spec: {containers: null, volumes: [{projected: {sources: [{secret: {name: it}}]}}]}}}}}, delete: *secret, expect: deny in-use}
  - {about: A pull secret, patch: {*user : {spec: {template: {spec: {containers: null, imagePullSecrets: [{name: it}]}}}}}, delete: *secret, expect: allow}
  - {about: The workload is dropped too, patch: {Secret/web.v2: {data: {release: {manifest: [*binding]}}}}, policy: {massPrune: {percent: 100}}, delete: *map, expect: allow}
  - {about: An uninstall, patch: {Secret/web.v2: null, Secret/web.v1: {metadata: {labels: {status: uninstalling}}}}, delete: *map, expect: allow}
  - {about: A controller has taken the Secret over, patch: {*secret : {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Vault, name: it, uid: v, controller: true}]}}}, delete: *secret, expect: allow}
  - {about: A person rotates a Secret that no owner has, patch: *no-helm, add: [*app], delete: *secret, expect: allow}

  - {about: Argo CD with the workload in sync, patch: *no-helm, add: [*app], as: &argo argocd/argocd-application-controller, delete: *map, expect: deny in-use}
  - {about: A person deletes what it would prune, patch: *no-helm, add: [*app], delete: *map, expect: allow}
  - about: Argo CD's cache has yet to show it the keep mark
    patch: &just-kept {<<: *no-helm, ConfigMap/it: {metadata: {annotations: {argocd.argoproj.io/sync-options: Prune=false}}}}
    add: [*app]
    as: *argo
    delete: *map
    expect: deny in-use
  - {about: Someone deletes what it keeps from its UI, patch: *just-kept, add: [*app], as: argocd/argocd-server, delete: *map, expect: allow}
  - about: Argo CD has yet to roll the workload out
    patch: *no-helm
    add: [{<<: *app, status: {resources: [*dropped, {<<: *entry, group: apps, kind: Deployment, name: web, status: OutOfSync}]}}]
    as: *argo
    delete: *map
    expect: allow

  - {about: Flux, patch: *no-helm, add: [*kustomization], as: &flux flux-system/kustomize-controller, delete: *map, expect: deny in-use}
  - {about: Flux prunes a PVC before the workload, patch: *no-helm, add: [*kustomization], as: *flux, delete: *claim, expect: allow}
  - {about: Flux replaces by force, patch: *no-helm, add: [{<<: *kustomization, spec: {prune: true, force: true}}], as: *flux, delete: *map, expect: allow}
  - {about: Flux replaces an immutable one, patch: {<<: *no-helm, *map : {immutable: true}}, add: [*kustomization], as: *flux, delete: *map, expect: allow}
