about: A spoke, which has a hub's marks and none of its records.
policy: {hubs: {users: ["arn:aws:sts::1:assumed-role/hub/*"], groups: [hubs]}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: v1
    kind: Service
    metadata:
      name: web
      namespace: shop
      annotations: {argocd.argoproj.io/tracking-id: "web:/Service:shop/web"}
      managedFields: &argo [{manager: argocd-controller, operation: Update, time: "2026-01-02T00:00:00Z"}]
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: migrate, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "web:/ServiceAccount:shop/migrate"}, managedFields: *argo}
  - {apiVersion: v1, kind: Namespace, metadata: {name: team}}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: flux
      namespace: team
      labels: &flux {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: team}
      managedFields: &kustomize [{manager: kustomize-controller, operation: Apply, time: "2026-01-01T00:00:00Z"}]
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: vela
      namespace: default
      labels: {app.oam.dev/name: web, app.oam.dev/namespace: prod, app.oam.dev/cluster: eu}
      managedFields: [{manager: kubevela, operation: Update}]
cases:
  - about: A person deletes what Argo CD has deployed
    delete: Service/web
    expect: deny tracked-object
    says: [has the marks of Argo CD Application argocd/web, "`gcguard unmark service/web -n shop`"]
    owners: [web wanted]
  - {about: The hub prunes it, as: &hub "arn:aws:sts::1:assumed-role/hub/1700000000", delete: Service/web, expect: allow}
  - {about: A hub that is named by its group, request: {userInfo: {groups: [hubs]}}, delete: Service/web, expect: allow}
  - {about: The account that Argo CD makes, as: kube-system/argocd-manager, delete: Service/web, expect: allow}
  - {about: A pipeline, as: ci/deployer, delete: Service/web, expect: deny tracked-object}
  - {about: An account that the app has deployed, as: shop/migrate, delete: Service/web, expect: allow}
  - {about: The hub's user is not known, policy: {}, delete: Service/web, expect: allow}
  - about: It is known, since the account exists
    policy: {}
    add: &account [{apiVersion: v1, kind: ServiceAccount, metadata: {name: argocd-manager, namespace: kube-system}}]
    delete: Service/web
    expect: deny tracked-object
  - about: A namesake of that account
    policy: {}
    add: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: argocd-manager, namespace: shop}}]
    delete: Service/web
    expect: allow
  - {about: That account says nothing of who Flux is, policy: {}, add: *account, delete: ConfigMap/flux, expect: allow}
  - {about: The tool is switched off, policy: {hubs: {groups: [hubs]}, tools: {argocd: false}}, delete: Service/web, expect: allow}
  - about: A mark that names another object
    patch: {Service/web: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "web:/Service:shop/api"}}}}
    delete: Service/web
    expect: allow
  - about: A mark that Argo CD has not written
    patch: {Service/web: {metadata: {managedFields: &kubectl [{manager: kubectl-client-side-apply, operation: Update}]}}}
    delete: Service/web
    expect: allow
  - {about: A hook, patch: {Service/web: {metadata: {annotations: {argocd.argoproj.io/hook: PreSync}}}}, delete: Service/web, expect: allow}
  - about: The chart's label is left once the mark is off
    patch: {Service/web: {metadata: {annotations: null, labels: {app.kubernetes.io/instance: web}}}}
    delete: Service/web
    expect: allow
  - about: A tool here has adopted it, and prunes it
    add:
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: here, namespace: flux-system}
        spec: {prune: true}
        status:
          inventory: {entries: [{id: shop_web__Service}]}
          conditions: [{type: Reconciling, status: "True", reason: Progressing}]
    as: flux-system/kustomize-controller
    delete: Service/web
    expect: allow
  - about: It has moved from Flux to Argo CD
    patch:
      Service/web:
        metadata:
          labels: *flux
          managedFields:
            - {manager: kustomize-controller, operation: Apply, time: "2026-01-01T00:00:00Z"}
            - {manager: argocd-controller, operation: Update, time: "2026-01-02T00:00:00Z"}
    delete: Service/web
    expect: deny tracked-object
    says: [Argo CD Application]

  - {about: A person deletes what Flux has deployed, delete: ConfigMap/flux, expect: deny tracked-object, says: [Flux Kustomization team/apps]}
  - {about: Flux prunes it, as: *hub, delete: ConfigMap/flux, expect: allow}
  - {about: Flux's labels on a copy, patch: {ConfigMap/flux: {metadata: {managedFields: *kubectl}}}, delete: ConfigMap/flux, expect: allow}
  - about: The Kustomization is here, and has let go of it
    add: [{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: team}}]
    delete: ConfigMap/flux
    expect: allow

  - {about: A person deletes what KubeVela has deployed, delete: ConfigMap/vela, expect: deny tracked-object, says: [KubeVela Application prod/web]}
  - {about: KubeVela collects it, as: *hub, delete: ConfigMap/vela, expect: allow}
  - about: KubeVela has left it behind in its own cluster
    patch: {ConfigMap/vela: {metadata: {labels: {app.oam.dev/cluster: local}}}}
    delete: ConfigMap/vela
    expect: allow

  - {about: A person deletes the Namespace, delete: Namespace/shop, expect: deny namespace-in-use, says: [Service shop/web, gcguard unmark]}
  - {about: The hub deletes it, as: *hub, delete: Namespace/shop, expect: allow}
  - {about: With no hub known, policy: {}, delete: Namespace/shop, expect: allow}
  - {about: The owner's namespace on the hub has the same name, delete: Namespace/team, expect: deny namespace-in-use}
  - {about: The hub deletes that one, as: *hub, delete: Namespace/team, expect: allow}
  - about: The Namespace itself has the marks
    add: &own [{apiVersion: v1, kind: Namespace, metadata: {name: empty, labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: empty}, managedFields: *kustomize}}]
    delete: Namespace/empty
    expect: deny tracked-object
    twin: {about: The hub prunes it, as: *hub}
  - about: The hub prunes a Namespace in which an app goes on running
    add:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "web:apps/Deployment:shop/web"}, managedFields: *argo}
        status: {readyReplicas: 1}
    as: *hub
    delete: Namespace/shop
    expect: deny workload-loss
  - about: A hub is no operator, whose word would do for one claim of several
    add:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "web:/PersistentVolumeClaim:shop/data"}, managedFields: *argo}
        spec: {volumeName: disk}
        status: {phase: Bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {persistentVolumeReclaimPolicy: Delete}}
    as: *hub
    delete: PersistentVolumeClaim/data
    expect: deny data-loss
    says: ["Prune=false,Delete=false"]
    twin: {about: Its volume is retained, patch: {PersistentVolume/disk: {spec: {persistentVolumeReclaimPolicy: Retain}}}}
