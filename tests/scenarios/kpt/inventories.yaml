about: The claims of kpt and cli-utils inventories.
shared:
  - &entry {kind: ConfigMap, namespace: shop, name: data}
  - &kpt {options: {preconditions: {uid: "1"}}}
  - &pruning {status: {resourceStatuses: [{<<: *entry, strategy: Delete, actuation: Pending}]}}
  - &map
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: inventory, namespace: shop, labels: {cli-utils.sigs.k8s.io/inventory-id: web-id}}
    data: {shop_data__ConfigMap: ""}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, annotations: {config.k8s.io/owning-inventory: web-id}}}
  - &group
    apiVersion: kpt.dev/v1alpha1
    kind: ResourceGroup
    metadata: {name: web, namespace: shop, labels: {cli-utils.sigs.k8s.io/inventory-id: web-id}}
    spec: {resources: [*entry]}
cases:
  - {about: In a ResourceGroup, delete: &data ConfigMap/data, expect: deny tracked-object, says: [kpt inventory shop/web, run kpt live apply]}
  - {about: In a ConfigMap, add: [*map], patch: {&web ResourceGroup/web : null}, delete: *data, expect: deny tracked-object}
  - {about: An announced prune, patch: {*web : *pruning}, delete: *data, expect: allow}
  - about: An announced prune in a ConfigMap
    add: [*map]
    patch: {*web : null, ConfigMap/inventory: {data: {shop_data__ConfigMap: '{"strategy":"Delete","actuation":"Pending"}'}}}
    delete: *data
    expect: allow
  - about: An announced prune of everything
    patch: {*web : *pruning}
    policy: {massPrune: {minObjects: 1}}
    delete: *data
    expect: deny mass-prune
  - {about: A destroy, request: *kpt, delete: *data, expect: allow}
  - {about: A leftover inventory, patch: {*data : {metadata: {annotations: null}}}, delete: *data, expect: allow}
  - {about: The inventory itself, delete: *web, expect: allow}
  - about: Another inventory prunes it with force-adopt
    add: [&old {<<: [*group, *pruning], metadata: {name: old, namespace: shop, labels: {cli-utils.sigs.k8s.io/inventory-id: old-id}}}]
    request: *kpt
    delete: *data
    expect: deny shared-object
    says: [cli-utils.sigs.k8s.io/on-remove=keep]
  - about: A destroy after the other inventory skipped its prune
    add: [*old]
    patch: {ResourceGroup/old: {status: {resourceStatuses: [{<<: *entry, strategy: Delete, actuation: Skipped}]}}}
    request: *kpt
    delete: *data
    expect: allow
