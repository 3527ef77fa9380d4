about: A Namespace with running workloads.
shared:
  - &release
    apiVersion: v1
    kind: Secret
    metadata: {name: web.v1, namespace: default, labels: {owner: helm, name: web, version: "1", status: uninstalling}}
    data: {release: {manifest: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}, {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}}]}}
  - &entries [{kind: Namespace, name: shop}, {group: apps, kind: Deployment, namespace: shop, name: web}]
  - &pruned {strategy: Delete, actuation: Pending}
  - &inventory
    apiVersion: kpt.dev/v1alpha1
    kind: ResourceGroup
    metadata: {name: web, namespace: default, labels: {cli-utils.sigs.k8s.io/inventory-id: web-id}}
    spec: {resources: *entries}
    status: {resourceStatuses: [{<<: *pruned, kind: Namespace, name: shop}]}
  - &applied {metadata: {annotations: {config.k8s.io/owning-inventory: web-id}}}
  - &kpt {options: {preconditions: {uid: "1"}}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, status: {readyReplicas: 2}}
cases:
  - {about: With a Deployment, delete: &shop Namespace/shop, expect: deny workload-loss, says: ["1 running workload: Deployment shop/web", gcguard.dev/ephemeral=true]}
  - {about: The policy has it warn, policy: {rules: {workload-loss: warn}}, delete: *shop, expect: warn workload-loss}
  - {about: With a DaemonSet, patch: {&web Deployment/web : {kind: DaemonSet, status: {readyReplicas: null, numberReady: 1}}}, delete: *shop, expect: deny workload-loss}
  - {about: No Pod is ready, patch: {*web : {status: {readyReplicas: 0, replicas: 2}}}, delete: *shop, expect: allow}
  - {about: It is empty, patch: {*web : null}, delete: *shop, expect: allow}
  - {about: It is ephemeral, patch: {*shop : {metadata: {labels: {gcguard.dev/ephemeral: "true"}}}}, delete: *shop, expect: allow}
  - {about: The workload leaves with the same owner, add: [*release], delete: *shop, expect: allow}
  - {about: Its operator's resource has gone, patch: {*web : {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: web, uid: gone}]}}}, delete: *shop, expect: allow}
  - {about: kpt prunes the Namespace and still applies its contents, add: [*inventory], patch: {*web : *applied}, request: *kpt, delete: *shop, expect: deny namespace-in-use}
  - about: kpt prunes both
    add: [{<<: *inventory, status: {resourceStatuses: [{<<: *pruned, kind: Namespace, name: shop}, {<<: *pruned, group: apps, kind: Deployment, namespace: shop, name: web}]}}]
    patch: {*web : *applied}
    request: *kpt
    delete: *shop
    expect: allow
