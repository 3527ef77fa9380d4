about: A Flux hub that keeps the kubeconfigs of its spokes in one Secret.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: fleet}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: crds, namespace: fleet}
    spec: &remote {prune: true, kubeConfig: {secretRef: {name: spokes, key: eu}}}
    status: {inventory: {entries: [{id: _policies.example.com_apiextensions.k8s.io_CustomResourceDefinition}]}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: store, namespace: fleet}
    spec: *remote
    status: {inventory: {entries: [{id: shop_strict_example.com_Policy}]}}
cases:
  - {about: A CRD of which another app under the same key has instances, delete: Kustomization/crds, expect: deny crd-in-use, says: [on fleet/spokes/eu]}
  - about: That app uses another key, and so another cluster
    patch: {Kustomization/store: {spec: {kubeConfig: {secretRef: {key: us}}}}}
    delete: Kustomization/crds
    expect: warn crd-in-use
  - about: One app spells out the key that the other gets by default
    patch:
      Kustomization/crds: {spec: {kubeConfig: {secretRef: {key: null}}}}
      Kustomization/store: {spec: {kubeConfig: {secretRef: {key: value}}}}
    delete: Kustomization/crds
    expect: deny crd-in-use
