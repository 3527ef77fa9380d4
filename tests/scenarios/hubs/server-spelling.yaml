about: Argo CD reaches its own cluster by an outside address, which has capital letters as those of EKS do.
state:
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web, namespace: argocd}
    spec: {destination: {server: "https://A1B2.eks.example"}}
    status: {resources: [{kind: ConfigMap, namespace: shop, name: data, status: Synced}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: data, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "web:/ConfigMap:shop/data"}}
cases:
  - about: The policy has that address in lower case
    policy: {argocd: {localDestinations: ["https://a1b2.eks.example:443/"]}}
    delete: ConfigMap/data
    expect: deny tracked-object
    twin: {about: It has another address, policy: {argocd: {localDestinations: ["https://c3d4.eks.example"]}}}
