about: A hub, whose records list what is in other clusters.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: eu, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
    data: {name: ZXU=, server: aHR0cHM6Ly9ldS5leGFtcGxl}
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: db, namespace: argocd, uid: db, finalizers: &cascade [resources-finalizer.argocd.argoproj.io]}
    spec: {destination: {server: "https://eu.example"}}
    status: {resources: [{kind: PersistentVolumeClaim, namespace: data, name: db, status: Synced}]}
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd, finalizers: *cascade}
    spec: {destination: {name: eu}}
    status: {resources: [&deployment {group: apps, kind: Deployment, namespace: shop, name: web, status: Synced}]}
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: base, namespace: argocd, finalizers: *cascade}
    spec: {destination: {server: "https://eu.example"}}
    status: {resources: [&shop {kind: Namespace, name: shop, status: Synced}]}
  - {apiVersion: v1, kind: Namespace, metadata: {name: fleet}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: crds, namespace: fleet}
    spec: &remote {prune: true, kubeConfig: {secretRef: {name: eu}}}
    status: {inventory: {entries: [{id: _policies.example.com_apiextensions.k8s.io_CustomResourceDefinition}]}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: store, namespace: fleet}
    spec: *remote
    status: {inventory: {entries: [{id: shop_strict_example.com_Policy}, {id: shop_files__PersistentVolumeClaim}]}}
  - apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata: {name: vela, namespace: prod, generation: 1}
  - apiVersion: core.oam.dev/v1beta1
    kind: ResourceTracker
    metadata: {name: vela-v1-prod, labels: {app.oam.dev/name: vela, app.oam.dev/namespace: prod}}
    spec:
      type: versioned
      applicationGeneration: 1
      managedResources: [{apiVersion: v1, kind: PersistentVolumeClaim, namespace: prod, name: files, cluster: eu}]
cases:
  - {about: An app with a claim, delete: Application/db, expect: deny data-loss, says: [PersistentVolumeClaim data/db on eu, on the spoke first]}
  - {about: An app with none, delete: Application/web, expect: allow}
  - {about: It does not cascade, patch: {Application/db: {metadata: {finalizers: null}}}, delete: Application/db, expect: allow}
  - {about: It keeps all that it has, patch: {Application/db: {spec: {syncPolicy: {syncOptions: [Delete=false]}}}}, delete: Application/db, expect: allow}
  - {about: Its cluster has been removed, patch: {Application/db: {spec: {destination: {server: "https://gone.example"}}}}, delete: Application/db, expect: allow}
  - {about: The cluster Secrets cannot be read, policy: {readSecrets: false}, delete: Application/db, expect: deny data-loss, says: ["on https://eu.example"]}
  - about: Argo CD then says that the cluster has gone
    policy: {readSecrets: false}
    patch: {Application/db: {status: {conditions: [{type: InvalidSpecError}]}}}
    delete: Application/db
    expect: allow
  - {about: With an override, patch: {Application/db: {metadata: {annotations: {gcguard.dev/allow-delete: retired}}}}, delete: Application/db, expect: override data-loss}

  - about: The set that has made it
    add: &set [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: dbs, namespace: argocd, uid: dbs}}]
    patch: &generated {Application/db: {metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: dbs, uid: dbs, controller: true}]}}}
    delete: ApplicationSet/dbs
    expect: deny data-loss
    twin: {about: It leaves its apps, request: {options: {propagationPolicy: Orphan}}}
  - about: The set retires it
    add: *set
    patch: *generated
    as: argocd/argocd-applicationset-controller
    delete: Application/db
    expect: deny data-loss
    twin:
      about: A preview ends
      add: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: dbs, namespace: argocd, uid: dbs}, spec: {generators: [{pullRequest: {}}]}}]
  - about: An app of apps above it
    add:
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: root, namespace: argocd, finalizers: *cascade}
        spec: {destination: {name: in-cluster}}
        status: {resources: [{group: argoproj.io, kind: Application, namespace: argocd, name: db, status: Synced}]}
    delete: Application/root
    expect: deny data-loss
    twin: {about: The child does not cascade, patch: {Application/db: {metadata: {finalizers: null}}}}

  - about: A Namespace that another app deploys to
    delete: Application/base
    expect: deny namespace-in-use
    says: [Deployment shop/web on eu (wanted by Argo CD Application argocd/web)]
  - about: That app is going too
    patch: {Application/web: {metadata: {deletionTimestamp: "2026-03-01T12:00:00Z"}}}
    delete: Application/base
    expect: warn namespace-in-use
  - about: A parent takes both apps
    add:
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: root, namespace: argocd, finalizers: *cascade}
        spec: {destination: {name: in-cluster}}
        status:
          resources:
            - &base {group: argoproj.io, kind: Application, namespace: argocd, name: base, status: Synced}
            - {group: argoproj.io, kind: Application, namespace: argocd, name: web, status: Synced}
    delete: Application/root
    expect: warn namespace-in-use
    twin: {about: It takes only the Namespace's, patch: {Application/root: {status: {resources: [*base]}}}, expect: deny namespace-in-use}
  - about: That app is for another spoke
    add: [{apiVersion: v1, kind: Secret, metadata: {name: us, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}, data: {name: dXM=, server: dXM=}}]
    patch: {Application/web: {spec: {destination: {name: us}}}}
    delete: Application/base
    expect: warn namespace-in-use
  - about: A Namespace with a StatefulSet, whose claims no record lists
    patch: {Application/web: {status: {resources: [*shop, {group: apps, kind: StatefulSet, namespace: shop, name: web, status: Synced}]}}}
    delete: Application/web
    expect: deny data-loss
  - about: A StatefulSet alone leaves its claims
    patch: {Application/web: {status: {resources: [{group: apps, kind: StatefulSet, namespace: shop, name: web, status: Synced}]}}}
    delete: Application/web
    expect: allow
  - about: Argo CD leaves a CRD
    patch: {Application/web: {status: {resources: [{group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: policies.example.com, status: Synced}]}}}
    delete: Application/web
    expect: allow

  - {about: A Kustomization with a claim, delete: Kustomization/store, expect: deny data-loss, says: [on fleet/eu]}
  - {about: It does not prune, patch: {Kustomization/store: {spec: {prune: false}}}, delete: Kustomization/store, expect: allow}
  - {about: A CRD of which another has instances, delete: Kustomization/crds, expect: deny crd-in-use, says: [Policy shop/strict]}
  - {about: Those are in another cluster, patch: {Kustomization/store: {spec: {kubeConfig: {secretRef: {name: us}}}}}, delete: Kustomization/crds, expect: warn crd-in-use}
  - about: The hub's Namespace that holds them
    delete: Namespace/fleet
    expect: deny data-loss
    twin: {about: They do not prune, patch: {Kustomization/store: {spec: {prune: false}}, Kustomization/crds: {spec: {prune: false}}}}
  - about: A namesake of that claim on the hub is nobody's
    add: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files, namespace: shop}}]
    delete: PersistentVolumeClaim/files
    expect: allow

  - about: A KubeVela app with a claim on a spoke
    delete: Application/vela
    expect: deny data-loss
    twin:
      about: It skips that when it collects
      patch: {ResourceTracker/vela-v1-prod: {spec: {managedResources: [{apiVersion: v1, kind: PersistentVolumeClaim, namespace: prod, name: files, cluster: eu, skipGC: true}]}}}
